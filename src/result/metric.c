#include "fabmark/metric.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LARGE_MESSAGE = 1024, LARGE_EXCHANGE = 64 * 1024 };

const struct fm_metric fm_metrics[FM_METRIC_COUNT] = {
	[FM_METRIC_RATE] = {"rate", FM_FIELD(fm_row_figures, ops_per_second), 0},
	[FM_METRIC_BANDWIDTH] = {"bandwidth", FM_FIELD(fm_row_figures, bytes_per_second), 0},
	[FM_METRIC_MIN] = {"min", FM_FIELD(fm_latency, min_ns), 0},
	[FM_METRIC_P50] = {"p50", FM_FIELD(fm_latency, p50_ns), 0.5},
	[FM_METRIC_MEAN] = {"mean", FM_FIELD(fm_latency, mean_ns), 0},
	[FM_METRIC_P90] = {"p90", FM_FIELD(fm_latency, p90_ns), 0.9},
	[FM_METRIC_P99] = {"p99", FM_FIELD(fm_latency, p99_ns), 0.99},
	[FM_METRIC_P999] = {"p99.9", FM_FIELD(fm_latency, p999_ns), 0.999},
	[FM_METRIC_P9999] = {"p99.99", FM_FIELD(fm_latency, p9999_ns), 0.9999},
	[FM_METRIC_MAX] = {"max", FM_FIELD(fm_latency, max_ns), 0},
};

static bool answers_to(const struct fm_metric *metric, const char *name)
{
	const char *key = metric->field.key;
	size_t length = strlen(name);

	return strcasecmp(name, metric->name) == 0 ||
	       (strncasecmp(name, key, length) == 0 &&
		(!key[length] || strcmp(key + length, "_ns") == 0));
}

const struct fm_metric *fm_metric_named(const char *name)
{
	if (strncasecmp(name, "latency.", strlen("latency.")) == 0)
		name += strlen("latency.");
	if (strcasecmp(name, "median") == 0 || strcasecmp(name, "latency") == 0)
		return &fm_metrics[FM_METRIC_P50];
	for (size_t i = 0; i < FM_METRIC_COUNT; i++)
		if (answers_to(&fm_metrics[i], name))
			return &fm_metrics[i];
	return NULL;
}

static double value_in(const struct fm_metric *metric, const void *object)
{
	const void *member = (const char *)object + metric->field.offset;

	return metric->field.kind == FM_KIND_COUNT ? fm_real(*(const int64_t *)member)
						   : *(const double *)member;
}

double fm_latency_value(const struct fm_metric *time, const struct fm_latency *latency)
{
	return value_in(time, latency);
}

double fm_metric_value(const struct fm_metric *metric, const struct fm_row_figures *figures)
{
	return fm_metric_is_time(metric) ? value_in(metric, &figures->latency)
					 : value_in(metric, figures);
}

bool fm_metric_uncertain(const struct fm_metric *metric, const struct fm_texts *uncertain)
{
	FM_FOR(name, *uncertain)
		if (answers_to(metric, *name))
			return true;
	return false;
}

void fm_latency_set_percentile(struct fm_latency *latency, const struct fm_metric *percentile,
			       double value, bool uncertain)
{
	memcpy((char *)latency + percentile->field.offset, &value, sizeof(value));
	if (uncertain)
		fm_texts_add(&latency->uncertain, percentile->field.key);
}

static const struct fm_metric *headline_of(const struct fm_row *row)
{
	const struct fm_latency *latency = &row->figures.latency;
	/* In a stream, the time to a completion only reflects the depth. */
	bool by_rate = isnan(latency->p50_ns) ||
		       (fm_row_has_pattern(row, FM_PATTERN_RPC) && row->depth > 1 &&
			fm_latency_has_kind(latency, FM_LATENCY_ROUND_TRIP)) ||
		       (fm_latency_has_kind(latency, FM_LATENCY_COMPLETION) &&
			!fm_row_has_pattern(row, FM_PATTERN_PINGPONG));

	return &fm_metrics[by_rate && !fm_row_is_exchange(row) ? FM_METRIC_RATE : FM_METRIC_P50];
}

bool fm_row_hosts_go_by_latency(const struct fm_row *row)
{
	/* All sources of an incast have the same rate, and so have the servers of a fan-out. */
	if (fm_row_has_pattern(row, FM_PATTERN_INCAST) || row->fan_out > 1)
		return !isnan(row->figures.latency.p99_ns);
	return fm_metric_is_time(headline_of(row)) && !fm_row_is_exchange(row);
}

bool fm_row_is_large_exchange(const struct fm_row *row)
{
	return fm_row_is_exchange(row) && row->collective.bytes >= LARGE_EXCHANGE;
}

static double largest_size(const struct fm_row *row)
{
	return fmax(fmax(fm_real(row->size), fm_real(row->reply_size)),
		    row->size_distribution.mean_size);
}

const struct fm_metric *fm_row_main_metric(const struct fm_row *row)
{
	const struct fm_metric *headline = headline_of(row);
	bool large = largest_size(row) >= LARGE_MESSAGE && !fm_row_has_pattern(row, FM_PATTERN_SST);

	return large && !fm_metric_is_time(headline) ? &fm_metrics[FM_METRIC_BANDWIDTH] : headline;
}

struct fm_sample fm_row_values(const struct fm_row *row, const struct fm_metric *metric)
{
	struct fm_sample sample = {fm_alloc(row->repeats.count, sizeof(double)), 0};

	FM_FOR(repeat, row->repeats) {
		double value = fm_metric_value(metric, &repeat->figures);

		if (value >= 0)
			sample.values[sample.count++] = value;
	}
	return sample;
}

struct fm_row_estimate fm_row_estimate_of(const struct fm_row *row, const struct fm_metric *metric)
{
	struct fm_sample sample = fm_row_values(row, metric);
	struct fm_row_estimate found = {NAN, NAN, NAN, NAN};

	if (sample.count > 1) {
		struct fm_estimate estimate = fm_estimate_median(sample.values, sample.count);
		double range = sample.values[sample.count - 1] - sample.values[0];

		found = (struct fm_row_estimate){estimate.median, estimate.low, estimate.high,
						 estimate.median > 0 ? range / estimate.median
								     : NAN};
	}
	free(sample.values);
	return found;
}

void fm_row_set_confidence(struct fm_row *row)
{
	struct fm_row_confidence *confidence = &row->confidence;

	if (row->repeats.count < 2)
		return;
	confidence->level = 0.95;
	confidence->repeats = (int64_t)row->repeats.count;
	fm_set_text(&confidence->headline, headline_of(row)->field.key);
	confidence->ops_per_second = fm_row_estimate_of(row, &fm_metrics[FM_METRIC_RATE]);
	confidence->bytes_per_second = fm_row_estimate_of(row, &fm_metrics[FM_METRIC_BANDWIDTH]);
	confidence->p50_ns = fm_row_estimate_of(row, &fm_metrics[FM_METRIC_P50]);
	confidence->p99_ns = fm_row_estimate_of(row, &fm_metrics[FM_METRIC_P99]);
}

double fm_row_reached_precision(const struct fm_row *row)
{
	struct fm_row_estimate estimate = fm_row_estimate_of(row, headline_of(row));

	if (isnan(estimate.low) || estimate.median <= 0)
		return INFINITY;
	return (estimate.high - estimate.low) / 2 / estimate.median;
}
