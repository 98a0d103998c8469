#include "leader/figures.h"

#include <math.h>
#include <stdlib.h>

#include "fabmark/metric.h"

static void unpack_onto(struct fm_histogram *histogram, const struct fm_samples *samples)
{
	if (samples->count == 0)
		return;
	for (size_t i = 0; i < samples->bucket_count; i++)
		histogram->buckets[samples->buckets[i].index] += samples->buckets[i].count;
	histogram->count += samples->count;
	histogram->sum += samples->sum;
	histogram->max = FM_MAX(histogram->max, samples->max);
	histogram->inverted_min = FM_MAX(histogram->inverted_min, ~samples->min);
}

/* Adds `samples` to the histogram, and keeps the sum in them. */
static void absorb(struct fm_samples *samples, struct fm_histogram *histogram)
{
	if (histogram->count == 0)
		return;
	unpack_onto(histogram, samples);

	uint64_t first = fm_histogram_bucket(fm_histogram_min(histogram));
	uint64_t last = fm_histogram_bucket(histogram->max);
	size_t used = 0;

	for (uint64_t i = first; i <= last; i++)
		used += histogram->buckets[i] != 0;
	*samples = (struct fm_samples){
		.count = histogram->count,
		.min = fm_histogram_min(histogram),
		.max = histogram->max,
		.sum = histogram->sum,
		.buckets = fm_resize(samples->buckets, used, sizeof(*samples->buckets)),
	};
	for (uint64_t i = first; i <= last; i++)
		if (histogram->buckets[i] != 0)
			samples->buckets[samples->bucket_count++] =
				(struct fm_bucket){i, histogram->buckets[i]};
}

int fm_samples_add_json(struct fm_samples *into, const json_t *histogram)
{
	if (!histogram || json_is_null(histogram))
		return 0;

	struct fm_histogram added = {0};

	if (fm_histogram_merge_json(&added, histogram) < 0)
		return -1;
	absorb(into, &added);
	return 0;
}

void fm_samples_free(struct fm_samples *samples)
{
	free(samples->buckets);
	*samples = (struct fm_samples){0};
}

void fm_samples_add_buckets(const struct fm_samples *samples, struct fm_latency *latency)
{
	for (size_t i = 0; i < samples->bucket_count; i++) {
		const struct fm_bucket *bucket = &samples->buckets[i];

		*FM_APPEND(fm_latency_bucket, &latency->histogram) = (struct fm_latency_bucket){
			(int64_t)fm_histogram_lower_bound(bucket->index),
			(int64_t)fm_histogram_lower_bound(bucket->index + 1),
			(int64_t)bucket->count};
	}
}

void fm_samples_describe(const struct fm_samples *samples, const char *kind, uint64_t missing,
			 struct fm_latency *latency)
{
	if (samples->count == 0)
		return;

	struct fm_histogram histogram = {0};

	fm_set_text(&latency->kind, kind);
	latency->count = (int64_t)samples->count;
	latency->min_ns = (int64_t)samples->min;
	latency->mean_ns = samples->sum / (double)samples->count;
	latency->max_ns = (int64_t)samples->max;
	unpack_onto(&histogram, samples);
	for (const struct fm_metric *metric = fm_metrics; metric < fm_metrics + FM_METRIC_COUNT;
	     metric++) {
		if (metric->fraction == 0)
			continue;

		bool uncertain = false;
		double value =
			fm_histogram_percentile(&histogram, metric->fraction, missing, &uncertain);

		fm_latency_set_percentile(latency, metric, value, uncertain);
	}
}

int fm_figures_add(struct fm_figures *into, const struct fm_measured *measured)
{
	fm_tally_merge_json(&into->tally, measured->tally);
	return fm_samples_add_json(&into->latency, measured->latency);
}

void fm_figures_merge(struct fm_figures *into, const struct fm_figures *from)
{
	fm_tally_merge(&into->tally, &from->tally);
	into->outside.ops += from->outside.ops;
	into->outside.bytes += from->outside.bytes;
	if (from->latency.count == 0)
		return;

	struct fm_histogram added = {0};

	unpack_onto(&added, &from->latency);
	absorb(&into->latency, &added);
}

void fm_figures_free(struct fm_figures *figures)
{
	fm_samples_free(&figures->latency);
	*figures = (struct fm_figures){0};
}

static void describe_ops(const struct fm_tally *tally, bool arrivals_seen, struct fm_ops *ops)
{
	ops->offered = (int64_t)tally->offered;
	ops->completed = (int64_t)tally->completed;
	ops->failed = (int64_t)tally->failed;
	ops->dropped = (int64_t)tally->dropped;
	ops->unfinished = (int64_t)tally->unfinished;
	ops->retries = (int64_t)tally->retries;
	if (!arrivals_seen)
		return;
	ops->received = (int64_t)tally->received;
	ops->lost = (int64_t)tally->lost;
	ops->duplicates = (int64_t)tally->duplicates;
	ops->reordered = (int64_t)tally->reordered;
}

struct fm_amount fm_figures_rate(const struct fm_figures *figures, uint64_t span_ns)
{
	double seconds = span_ns ? (double)span_ns / 1e9 : NAN;

	return (struct fm_amount){
		fmax((double)figures->tally.delivered - figures->outside.ops, 0) / seconds,
		fmax((double)figures->tally.bytes - figures->outside.bytes, 0) / seconds};
}

void fm_figures_describe(const struct fm_figures *figures, uint64_t window_ns, uint64_t span_ns,
			 const struct fm_reading *reading, struct fm_row_figures *out)
{
	struct fm_amount rate = fm_figures_rate(figures, span_ns);

	out->seconds = window_ns ? (double)window_ns / 1e9 : NAN;
	out->ops_per_second = rate.ops;
	out->bytes_per_second = rate.bytes;
	describe_ops(&figures->tally, reading->arrivals_seen, &out->ops);
	fm_samples_describe(&figures->latency, fm_reading_kind(reading),
			    fm_missing(reading, &figures->tally), &out->latency);
}
