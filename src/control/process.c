#include "control/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fabmark/offer.h"
#include "fabmark/sysfs.h"

#define TERM_GRACE_NS (200 * FM_MILLISECOND)
/* Unpinning much memory is slow, and a process stuck in a driver may never go. */
#define KILL_GRACE_NS (5 * FM_SECOND)

static void close_all_but(int keep, int also_keep)
{
	DIR *open_files = opendir("/proc/self/fd");

	/* Every descriptor is taken, so trying them all is no slower. */
	if (!open_files && errno == EMFILE)
		for (int each = STDERR_FILENO + 1; each < getdtablesize(); each++)
			if (each != keep && each != also_keep)
				close(each);
	if (!open_files)
		return;
	for (struct dirent *entry; (entry = readdir(open_files));) {
		int descriptor = (int)strtol(entry->d_name, NULL, 10);

		if (descriptor > STDERR_FILENO && descriptor != keep && descriptor != also_keep &&
		    descriptor != dirfd(open_files))
			close(descriptor);
	}
	closedir(open_files);
}

static void detach_standard_streams(void)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (nothing > STDERR_FILENO) {
		dup2(nothing, STDIN_FILENO);
		close(nothing);
	}
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* It ends by way of SIGTERM, on which providers remove their files. */
static void on_dismissal(int number)
{
	sigset_t term;

	(void)number;
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	pthread_sigmask(SIG_UNBLOCK, &term, NULL);
	raise(SIGTERM);
}

/* Ignoring them would not do: providers install handlers of their own. */
void fm_process_block_interrupts(void)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGINT);
	sigaddset(&blocked, SIGHUP);
	sigaddset(&blocked, SIGTERM);
	sigaction(FM_SIGNAL_DISMISS, &(struct sigaction){.sa_handler = on_dismissal}, NULL);
	sigaction(SIGTERM, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}

pid_t fm_process_fork(int keep, int also_keep)
{
	pid_t parent = getpid();

	fflush(NULL);

	pid_t child = fork();

	if (child != 0)
		return child;
	fm_process_block_interrupts();
	prctl(PR_SET_PDEATHSIG, FM_SIGNAL_DISMISS);
	if (getppid() != parent)
		_exit(1);
	close_all_but(keep, also_keep);
	detach_standard_streams();
	return 0;
}

void fm_process_yield_memory(void)
{
	FILE *score = fopen("/proc/self/oom_score_adj", "we");

	if (!score)
		return;
	fputs("1000", score);
	fclose(score);
}

bool fm_process_await(pid_t child, uint64_t deadline, struct fm_channel *channel)
{
	for (uint64_t pause = 50 * FM_MICROSECOND;; pause = FM_MIN(2 * pause, 4 * FM_MILLISECOND)) {
		siginfo_t state = {0};

		/* What is not our child counts as ended, and so is never sent a signal. */
		if (waitid(P_PID, (id_t)child, &state, WEXITED | WNOHANG | WNOWAIT) < 0 ||
		    state.si_pid)
			return true;
		if (fm_monotonic() >= deadline)
			return false;
		if (channel)
			fm_channel_beat(channel);
		fm_sleep(pause);
	}
}

int fm_process_exit_status(pid_t child)
{
	siginfo_t state = {0};

	waitid(P_PID, (id_t)child, &state, WEXITED | WNOHANG | WNOWAIT);
	return state.si_pid && state.si_code == CLD_EXITED ? state.si_status : -1;
}

/* The kernel's letter for the state of the process or thread that has this folder in /proc. */
static char state_in(const char *folder)
{
	struct fm_sysfs_line status = fm_sysfs_read("%s/stat", folder);
	const char *name_end = strrchr(status.text, ')');

	if (!name_end || !name_end[1])
		return '\0';
	return name_end[2];
}

bool fm_process_is_stopped(pid_t process)
{
	char folder[32];

	fm_print(folder, sizeof(folder), "/proc/%d", process);

	char state = state_in(folder);

	return state == 'T' || state == 't';
}

struct fm_cpu_demand fm_process_demand(pid_t process)
{
	struct fm_cpu_demand demand = {.at = fm_monotonic()};
	glob_t threads;
	size_t count = fm_sysfs_find(&threads, "/proc/%d/task/*", process);

	for (size_t i = 0; i < count; i++) {
		struct fm_sysfs_line times = fm_sysfs_read("%s/schedstat", threads.gl_pathv[i]);
		char state = state_in(threads.gl_pathv[i]);
		char *rest = NULL;

		demand.ran_ns += strtoll(times.text, &rest, 10);
		demand.waited_ns += strtoll(rest, NULL, 10);
		demand.busy |= state == 'R' || state == 'D';
	}
	globfree(&threads);
	return demand;
}

bool fm_demand_is_starved(const struct fm_cpu_demand *before, const struct fm_cpu_demand *after)
{
	int64_t elapsed_ns = (int64_t)(after->at - before->at);
	int64_t ran_ns = after->ran_ns - before->ran_ns;
	/* The kernel counts a wait only once it is over. */
	int64_t wanted_ns =
		FM_MAX(ran_ns + after->waited_ns - before->waited_ns, after->busy ? elapsed_ns : 0);

	return wanted_ns > elapsed_ns / 2 && ran_ns < wanted_ns / 4;
}

static void describe(int status, char *fate)
{
	if (WIFSIGNALED(status))
		fm_print(fate, FM_FATE_SIZE, "was ended by signal %d (%s)%s", WTERMSIG(status),
			 strsignal(WTERMSIG(status)),
			 WTERMSIG(status) == SIGKILL ? ", perhaps for lack of memory" : "");
	else
		fm_print(fate, FM_FATE_SIZE, "exited with status %d", WEXITSTATUS(status));
}

bool fm_process_end(pid_t child, uint64_t deadline, struct fm_channel *channel, char *fate)
{
	bool by_itself = fm_process_await(child, deadline, channel);
	int status = 0;

	if (!by_itself) {
		kill(child, FM_SIGNAL_DISMISS);
		kill(child, SIGCONT);
	}
	if (!fm_process_await(child, fm_monotonic() + TERM_GRACE_NS, channel)) {
		kill(child, SIGKILL);
		fm_process_await(child, fm_monotonic() + KILL_GRACE_NS, channel);
	}
	/* Until it is reaped, no other process can have its number. */
	fm_fabric_clean_up_after(child);
	waitpid(child, &status, WNOHANG);
	if (fate)
		describe(status, fate);
	return by_itself;
}
