/* Where a result's agents were, and how they were started. */
#ifndef FABMARK_REPORT_LAUNCH_H
#define FABMARK_REPORT_LAUNCH_H

#include "report/text.h"

/* Whether the leader started it on its own host. False for NULL. */
bool fm_agent_is_local(const struct fm_result_agent *agent);

/* For a result without `launch`, this goes by the agents' names, which rarely show ssh. */
enum fm_launch fm_launch_of(const struct fm_result *result);

/* A new list with the host of each agent that has one, as the user or the launcher named it. */
struct fm_texts fm_named_hosts(const struct fm_result *result);

/* Its host as the user wrote it, without a user or a port; or else as it calls itself; or "". */
struct fm_phrase fm_agent_host(const struct fm_result_agent *agent);

#endif
