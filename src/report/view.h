/* A view shows one kind of result, in sentences and tables, on any page. */
#ifndef FABMARK_REPORT_VIEW_H
#define FABMARK_REPORT_VIEW_H

#include <string.h>

#include "report/traits.h"

typedef void fm_view_fn(struct fm_page *page, const struct fm_result *result);

struct fm_view {
	bool (*suits)(const struct fm_result *result);
	fm_view_fn *summary; /* What the result says, in a few sentences. */
	fm_view_fn *tables;
	bool concludes;		/* The tables need the summary beneath them, even in a terminal. */
	const char *own_notice; /* The code of a notice that it shows in its own way, or NULL. */
};

extern const struct fm_view fm_view_compare, fm_view_load, fm_view_tune, fm_view_scan, fm_view_rows;

const struct fm_view *fm_view_of(const struct fm_result *result);

/* All that a terminal shows of a result. */
fm_view_fn fm_write_result;

/* Why cases failed or were skipped, and their notices, each said once. */
fm_view_fn fm_write_notes;

fm_view_fn fm_write_rows_summary;

/* Follows the tables of any view. It writes nothing if no row has rails. */
fm_view_fn fm_write_rails;

/* Which limits were met and missed. It writes nothing if the rows have none. */
fm_view_fn fm_write_limits;

/* An experiment's own name and description, and the result's tags. */
fm_view_fn fm_write_description;

static inline bool fm_result_is_of(const struct fm_result *result, enum fm_command command)
{
	return strcmp(result->command, fm_command_names[command]) == 0;
}

static inline bool fm_row_is_named(const struct fm_row *row, const char *name)
{
	return strcmp(row->name, name) == 0;
}

static inline bool fm_row_is_unreliable(const struct fm_row *row)
{
	return strcmp(row->endpoint, fm_endpoint_names[FM_ENDPOINT_DGRAM]) == 0;
}

/* Only then may a ratio or a difference be taken between their latencies. */
static inline bool fm_rows_time_alike(const struct fm_row *one, const struct fm_row *other)
{
	return strcmp(one->figures.latency.kind, other->figures.latency.kind) == 0;
}

/* Whether its rate says nothing new, because it is only the inverse of its latency. */
bool fm_row_is_about_time(const struct fm_row *row);

/* Whether it has enough intervals to show a change over time. */
bool fm_row_has_course(const struct fm_row *row);

/* The row that ran and has the best value of a metric, or the worst; or NULL. */
const struct fm_row *fm_rows_extreme(const struct fm_selection *rows,
				     const struct fm_metric *metric, bool best);

/* Two sentences on the steps of a load curve that did not reach their rate, or "". */
struct fm_phrase fm_curve_shortfall(const struct fm_result *result,
				    const struct fm_load_curve *curve);

/* The traits of a result's load curves. */
struct fm_traits fm_curve_traits(const struct fm_result *result);

/* A step's percentiles as a latency, which borrows from the step. */
struct fm_latency fm_step_latency(const struct fm_load_step *step);

#endif
