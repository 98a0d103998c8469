/* One login, which starts an agent with ssh. */
#ifndef FABMARK_CONTROL_SSH_H
#define FABMARK_CONTROL_SSH_H

#include "control/member.h"

/*
 * Between a leader and `fabmark agent`. The leader writes a line with a one-time key, a blank and
 * the run's timeout in nanoseconds. The agent writes this mark, which tells its output from a login
 * script's. The handshake follows.
 */
#define FM_AGENT_MARK "\002fabmark agent\n"

enum fm_ssh_outcome {
	FM_SSH_JOINED,
	FM_SSH_UNREACHED,   /* ssh could not connect. */
	FM_SSH_DROPPED,	    /* The connection was closed before the login. */
	FM_SSH_UNEXPLAINED, /* ssh failed silently, as it does with -q. */
	FM_SSH_FAILED,
};

/* Called once, from the loop. After a failure ssh is gone, and the member is still awaited. */
typedef void fm_ssh_done_fn(void *owner, enum fm_ssh_outcome outcome, struct fm_error *cause);

/* The port may be 0. The owner keeps the deadline. */
int fm_ssh_start(struct fm_member *member, const char *host, uint16_t port, fm_ssh_done_fn *done,
		 void *owner, struct fm_error *error);

/* Ends a login that is not done, and adds what is known of it to the cause. */
void fm_ssh_abandon(struct fm_member *member, struct fm_error *cause);

#endif
