/*
 * Between a leader and `fabmark agent`. The leader writes a line with a one-time key, a blank and
 * the run's timeout in nanoseconds. The agent writes this mark, which tells its output from a login
 * script's. The handshake follows.
 */
#ifndef FABMARK_CONTROL_SSH_H
#define FABMARK_CONTROL_SSH_H

#define FM_AGENT_MARK "\002fabmark agent\n"

#endif
