/* An agent as its parent sees it. The parent cleans up after an agent that is killed or frozen. */
#ifndef FABMARK_CONTROL_AGENT_H
#define FABMARK_CONTROL_AGENT_H

#include "control/process.h"
#include "fabmark/fleet.h"

/* Starts zeroed, and is so again once it has been ended. */
struct fm_agent {
	pid_t pid;
	struct fm_vitals *vitals; /* In memory that the two processes share. */
};

/* Forks an agent that serves the leader on these descriptors. The caller still closes its own. */
int fm_agent_start(struct fm_agent *agent, int input, int output, uint64_t timeout_ns,
		   fm_worker_main_fn *worker_main, struct fm_error *error);

/* Until when the agent is known not to be frozen. It moves on with every heartbeat. */
uint64_t fm_agent_deadline(const struct fm_agent *agent);

/* Whether it has ended or is frozen. */
bool fm_agent_is_over(const struct fm_agent *agent);

/*
 * Ends the agent, as fm_process_end does, and any worker that it left. `fate` says how it went, and
 * is "" if the run came to its proper end.
 */
void fm_agent_end(struct fm_agent *agent, uint64_t deadline, char *fate);

/* Closes the channel, and sees an agent through one whole run on it. Fails if the run broke off. */
int fm_agent_run(struct fm_loop *loop, struct fm_channel *channel, uint64_t timeout_ns,
		 fm_worker_main_fn *worker_main, struct fm_error *error);

#endif
