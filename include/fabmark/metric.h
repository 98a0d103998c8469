/* The figures that can be chosen by name, to be shown, compared or held to a limit. */
#ifndef FABMARK_METRIC_H
#define FABMARK_METRIC_H

#include "fabmark/estimate.h"
#include "fabmark/row.h"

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
	const char *name;      /* As shown. */
	struct fm_field field; /* In struct fm_latency for a time, else in struct fm_row_figures. */
	double fraction;       /* Of a percentile; otherwise 0. */
};

extern const struct fm_metric fm_metrics[FM_METRIC_COUNT];

static inline bool fm_metric_is_time(const struct fm_metric *metric)
{
	return metric >= &fm_metrics[FM_METRIC_MIN];
}

/* By name or key, in any letter case; or NULL. */
const struct fm_metric *fm_metric_named(const char *name);

/* NAN if it was not measured. */
double fm_metric_value(const struct fm_metric *metric, const struct fm_row_figures *figures);
double fm_latency_value(const struct fm_metric *time, const struct fm_latency *latency);

/* Whether a list of uncertain percentiles has it. */
bool fm_metric_uncertain(const struct fm_metric *metric, const struct fm_texts *uncertain);

void fm_latency_set_percentile(struct fm_latency *latency, const struct fm_metric *percentile,
			       double value, bool uncertain);

/* Whether it is of a collective or a matrix. */
static inline bool fm_row_is_exchange(const struct fm_row *row)
{
	return *row->collective.name != '\0';
}

/* Whether its slowest host is the one with the highest p99, rather than the lowest rate. */
bool fm_row_hosts_go_by_latency(const struct fm_row *row);

/* A collective or a matrix that is run for its bandwidth, which goes by the mean time. */
bool fm_row_is_large_exchange(const struct fm_row *row);

/* What a row was run to find out: the median latency, the rate or, if large, the bandwidth. */
const struct fm_metric *fm_row_main_metric(const struct fm_row *row);

/* The metric in each of a row's repeats that has it. The caller frees the values. */
struct fm_sample fm_row_values(const struct fm_row *row, const struct fm_metric *metric);

/* The median of those values and their spread. Absent unless there are several. */
struct fm_row_estimate fm_row_estimate_of(const struct fm_row *row, const struct fm_metric *metric);

#endif
