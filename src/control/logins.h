/* Logging in to many hosts, without overrunning an sshd or a gateway that they share. */
#ifndef FABMARK_CONTROL_LOGINS_H
#define FABMARK_CONTROL_LOGINS_H

#include "control/member.h"

/*
 * Starts an agent by ssh for each host, as the member of the same index. Returns when all have
 * joined or are lost, or when the fleet must give up. Each login has the timeout, from its own
 * start.
 */
void fm_logins_run(struct fm_member *members, struct fm_hosts *hosts);

#endif
