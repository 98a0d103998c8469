/* Children that hold nothing of their parent's, do not outlive it, and can always be ended. */
#ifndef FABMARK_CONTROL_PROCESS_H
#define FABMARK_CONTROL_PROCESS_H

#include <sys/types.h>

#include "control/channel.h"

/*
 * Like fork. The child keeps only standard error and the two descriptors; its standard output goes
 * to standard error. SIGINT, SIGTERM and SIGHUP are blocked, and it is dismissed when the parent
 * dies. That ends it, unless it has a loop open.
 */
pid_t fm_process_fork(int keep, int also_keep);

/* The signal handling of such a child, for one that has since executed a program. */
void fm_process_block_interrupts(void);

/* Makes this process the kernel's first victim when memory runs out. */
void fm_process_yield_memory(void);

/*
 * Whether the child has ended by the deadline. It stays to be reaped. The channel, if there is one,
 * gets its heartbeats meanwhile.
 */
bool fm_process_await(pid_t child, uint64_t deadline, struct fm_channel *channel);

/* Of a child that has exited and is not yet reaped; otherwise -1. */
int fm_process_exit_status(pid_t child);

/* What all threads of a process have had of the CPUs so far. */
struct fm_cpu_demand {
	uint64_t at;
	int64_t ran_ns, waited_ns;
	bool busy; /* A thread wants a CPU or a lock in the kernel, and is not asleep or stopped. */
};

struct fm_cpu_demand fm_process_demand(pid_t process);
/* Whether it wanted to run for most of the time in between, and got under a quarter of that. */
bool fm_demand_is_starved(const struct fm_cpu_demand *before, const struct fm_cpu_demand *after);

/* By a signal or a debugger. */
bool fm_process_is_stopped(pid_t process);

enum { FM_FATE_SIZE = 96 };

/*
 * Lets the child end by itself until the deadline, then dismisses and soon kills it. Removes
 * what its providers left, and reaps it. `fate`, unless NULL, gets words like "exited with status
 * 1". Returns whether it had ended by itself.
 */
bool fm_process_end(pid_t child, uint64_t deadline, struct fm_channel *channel, char *fate);

#endif
