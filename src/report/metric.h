/* The figures that a row, a repeat, a flow and an interval have in common. */
#ifndef FABMARK_REPORT_METRIC_H
#define FABMARK_REPORT_METRIC_H

#include "report/text.h"

enum fm_metric_id {
	FM_METRIC_RATE,
	FM_METRIC_BANDWIDTH,
	FM_METRIC_MIN,
	FM_METRIC_P50,
	FM_METRIC_MEAN,
	FM_METRIC_P90,
	FM_METRIC_P99,
	FM_METRIC_P999,
	FM_METRIC_P9999,
	FM_METRIC_MAX,
	FM_METRIC_COUNT,
};

struct fm_metric {
	const char *name;  /* As shown. */
	const char *field; /* Its key, which for a time is inside `latency`. */
	enum fm_unit unit;
};

extern const struct fm_metric fm_json_metrics[FM_METRIC_COUNT];

static inline bool fm_metric_is_time(const struct fm_metric *metric)
{
	return metric->unit == FM_UNIT_NS;
}

/* By name or field, in any letter case; or NULL. */
const struct fm_metric *fm_json_metric_named(const char *name);

/* What a row was run to find out: the median latency, the rate or, if large, the bandwidth. */
const struct fm_metric *fm_row_shown_headline(const json_t *row);

double fm_json_metric_value(const struct fm_metric *metric, const json_t *figures);
bool fm_json_metric_uncertain(const struct fm_metric *metric, const json_t *latency);

/* A time out of a latency object, or any metric out of its figures, marked if it is uncertain. */
struct fm_text fm_show_percentile(const struct fm_metric *metric, const json_t *latency);
struct fm_text fm_show_metric(const struct fm_metric *metric, const json_t *figures);

/* The metric in each of a row's repeats that has it. The caller frees the values. */
struct fm_sample fm_row_sample(const json_t *row, const struct fm_metric *metric);

/* The range of the repeats over their median, or NAN if there are not several. */
double fm_row_spread(const json_t *row, const struct fm_metric *metric);

#endif
