/* Where a result's agents were, and how they were started. */
#ifndef FABMARK_REPORT_HOSTS_H
#define FABMARK_REPORT_HOSTS_H

#include "report/text.h"

/* For a result without `launch`, it goes by the agents' names, which rarely tell of ssh. */
enum fm_launch fm_result_launch(const json_t *result);

/* A new array with the host of each agent that has one, as the user or the launcher named it. */
json_t *fm_result_named_hosts(const json_t *result);

/* "a, b, c and 5 more", from an array of texts. */
struct fm_phrase fm_list_some(const json_t *names);

/* Whether a row's data stayed within hosts or went between them. */
enum fm_reach { FM_REACH_LOCAL = 1, FM_REACH_REMOTE, FM_REACH_BOTH };
enum fm_reach fm_row_reach(const json_t *result, const json_t *row);

/* The end of a row that is an agent's, or NULL. */
const json_t *fm_row_end(const json_t *row, double agent);

#endif
