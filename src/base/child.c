#include "fabmark/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fabmark/clock.h"
#include "fabmark/limit.h"

enum { BEAT_MS = 100 };

int fm_child_start(struct fm_child *child, struct fm_error *error)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return fm_limit_fail(error, "make a pipe", errno);
	child->pid = fork();
	if (child->pid < 0) {
		fm_limit_fail(error, "start a process", errno);
		close(ends[0]);
		close(ends[1]);
		return -1;
	}
	if (child->pid == 0)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	child->pipe = ends[child->pid == 0];
	close(ends[child->pid != 0]);
	return 0;
}

void fm_child_tell(const struct fm_child *child, const void *record, size_t size)
{
	if (write(child->pipe, record, size) != (ssize_t)size)
		_exit(1);
}

const char *fm_child_hear(const struct fm_child *child, void *record, size_t size,
			  uint64_t deadline)
{
	do {
		if (child->beat)
			child->beat(child->argument);
		if (poll(&(struct pollfd){.fd = child->pipe, .events = POLLIN}, 1, BEAT_MS) > 0)
			return read(child->pipe, record, size) == (ssize_t)size ? NULL : "crashed";
	} while (fm_monotonic() <= deadline);
	return "hung";
}

void fm_child_end(const struct fm_child *child)
{
	uint64_t deadline = fm_monotonic() + FM_SECOND;

	kill(child->pid, SIGKILL);
	close(child->pipe);
	while (waitpid(child->pid, NULL, WNOHANG) == 0 && fm_monotonic() < deadline)
		fm_sleep(FM_MILLISECOND / 4);
}
