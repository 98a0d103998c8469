#include "fabmark/limit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

static void advise_on_processes(struct fm_error *error)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	getrlimit(RLIMIT_NPROC, &limit);
	if (limit.rlim_cur == RLIM_INFINITY)
		fm_error_advise(error, "a limit on processes and threads is reached, but it is not "
				       "`ulimit -u`; check the cgroup's pids.max");
	else
		fm_error_advise(error,
				"a limit on processes and threads is reached; raise `ulimit -u`, "
				"which is %ju, or else the cgroup's pids.max",
				(uintmax_t)limit.rlim_cur);
}

void fm_limit_explain(struct fm_error *error, const char *aim, int failure)
{
	struct rlimit files;

	fm_error_set(error, FM_FAILED, "cannot %s: %s", aim, strerror(failure));
	if (failure == EMFILE && getrlimit(RLIMIT_NOFILE, &files) == 0)
		fm_error_advise(error, "raise `ulimit -n`, which is %ju",
				(uintmax_t)files.rlim_cur);
	else if (failure == ENFILE)
		fm_error_advise(error, "raise the machine's fs.file-max");
	else if (failure == EAGAIN)
		advise_on_processes(error);
}

int fm_limit_check_descriptors(int count, const char *aim, struct fm_error *error)
{
	int *held = fm_alloc((size_t)count, sizeof(*held));
	int opened = 0;

	while (opened < count && (held[opened] = eventfd(0, EFD_CLOEXEC)) >= 0)
		opened++;

	int status = opened < count ? fm_limit_fail(error, aim, errno) : 0;

	while (opened > 0)
		close(held[--opened]);
	free(held);
	return status;
}
