/* The parts of a result, in the words that every rendering uses for them. */
#ifndef FABMARK_REPORT_WORDING_H
#define FABMARK_REPORT_WORDING_H

#include "fabmark/metric.h"
#include "report/groups.h"
#include "report/text.h"

/* The metric of --metric, or NULL if `name` is. Fails with FM_BAD_INPUT and the list of names. */
int fm_choose_metric(const char *name, const struct fm_metric **metric, struct fm_error *error);

enum fm_unit fm_metric_unit(const struct fm_metric *metric);

/* Both mark a percentile that is uncertain. */
struct fm_text fm_show_percentile(const struct fm_metric *time, const struct fm_latency *latency);
struct fm_text fm_show_metric(enum fm_units units, const struct fm_metric *metric,
			      const struct fm_row_figures *figures);

/* " or 94% of the link", to follow a bandwidth; "" if the share is not known. */
struct fm_phrase fm_link_share_words(double share);

/* "tcp+rxm/rdm", as --provider takes it. */
struct fm_phrase fm_stack_words(const char *provider, const char *endpoint);

static inline struct fm_phrase fm_stack_of(const struct fm_row *row)
{
	return fm_stack_words(row->provider, row->endpoint);
}

/* "host", "cuda" or "cuda staged", as in its key. */
struct fm_phrase fm_row_memory(const struct fm_row *row);
bool fm_row_is_staged(const struct fm_row *row);

/* What the row's latency is, such as "half a round trip". */
const char *fm_row_timed(const struct fm_row *row);

/* NULL if there is no such agent. */
const struct fm_result_agent *fm_agent_at(const struct fm_result *result, int64_t agent);

/* As the user named it. */
struct fm_phrase fm_agent_name(const struct fm_result *result, int64_t agent);

/* "fabmark latency between a and b" */
struct fm_phrase fm_result_title(const struct fm_result *result);

/* "a, b, c and 5 more" */
struct fm_phrase fm_list_some(const struct fm_texts *names);
struct fm_phrase fm_list_some_keys(const struct fm_groups *groups);

/* All of the keys. */
struct fm_phrase fm_join_keys(const struct fm_groups *groups, const char *separator);

#endif
