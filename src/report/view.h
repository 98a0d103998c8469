/* A view shows one kind of result, in words and tables, on any page. */
#ifndef FABMARK_REPORT_VIEW_H
#define FABMARK_REPORT_VIEW_H

#include "report/metric.h"
#include "report/traits.h"

typedef void fm_view_fn(struct fm_page *page, const json_t *result);

struct fm_view {
	bool (*suits)(const json_t *result);
	fm_view_fn *finding; /* What the result says, in a few sentences. */
	fm_view_fn *tables;
	bool concludes;		/* The tables need the finding beneath them, even in a terminal. */
	const char *own_notice; /* The code of one that it tells in its own way, or NULL. */
};

extern const struct fm_view fm_view_compare, fm_view_load, fm_view_tune, fm_view_scan, fm_view_rows;

const struct fm_view *fm_view_of(const json_t *result);

/* What rows have in common, and how they ran. */
void fm_write_conditions(struct fm_page *page, const json_t *rows);

/* Why cases failed or were skipped, and their notices, each said once. */
fm_view_fn fm_write_notes;

fm_view_fn fm_write_rows_finding;

/* An experiment's own name and description. */
fm_view_fn fm_write_description;

/* "fabmark latency between a and b" */
struct fm_phrase fm_result_title(const json_t *result);

/* A new object of the agents by their host. */
json_t *fm_result_hosts(const json_t *result);

/* As the user named it. */
struct fm_phrase fm_agent_name(const json_t *result, double agent);

/* What a latency of the row is: "half a round trip". */
const char *fm_row_timed(const json_t *row);

/* Only then may a ratio or a difference be taken between their latencies. */
static inline bool fm_rows_time_alike(const json_t *one, const json_t *other)
{
	return fm_text_is(one, "latency.kind", fm_text_at(other, "latency.kind"));
}

/* Whether its rate is no finding, being only the inverse of its latency. */
bool fm_row_is_about_time(const json_t *row);

/* Whether it has enough intervals to show a course over time. */
bool fm_row_has_course(const json_t *row);

/* The result's rows of one name, as a new array. */
json_t *fm_rows_named(const json_t *result, const char *name);

/* Two sentences on the steps of a load curve that did not reach their rate, or "". */
struct fm_phrase fm_curve_shortfall(const json_t *result, const json_t *curve);

/* A new array of {op, baseline, results}: a comparison, cut into one for each operation. */
json_t *fm_comparisons_of(const json_t *result);

/* The row that ran and has the best value of a metric, or the worst; or NULL. */
const json_t *fm_rows_extreme(const json_t *rows, const struct fm_metric *metric, bool best);

#endif
