/* Which switches each agent of a result is behind. */
#ifndef FABMARK_LEADER_AGENT_SWITCHES_H
#define FABMARK_LEADER_AGENT_SWITCHES_H

#include "fabmark/leader.h"
#include "fabmark/switches.h"

/*
 * From the file of --switches, unless `file` is NULL; or else from the result that runs again; or
 * else from Slurm. Fails if the file has none of the hosts.
 */
int fm_agents_set_switches(struct fm_result *result, const struct fm_session *session,
			   const struct fm_switches *file, struct fm_error *error);

#endif
