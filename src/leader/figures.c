#include "leader/figures.h"

#include <math.h>
#include <stdlib.h>

#include "fabmark/json.h"

static const struct percentile {
	const char *name;
	double fraction;
} percentiles[] = {
	{"p50_ns", 0.5},    {"p90_ns", 0.9},	  {"p99_ns", 0.99},
	{"p999_ns", 0.999}, {"p9999_ns", 0.9999},
};

json_t *fm_json_text(const char *text)
{
	return text && *text ? fm_json_string(text) : json_null();
}

uint64_t fm_json_unsigned(const json_t *object, const char *key)
{
	json_int_t value = json_integer_value(json_object_get(object, key));

	return value > 0 ? (uint64_t)value : 0;
}

json_t *fm_json_member(const json_t *object, const char *key)
{
	json_t *member = json_object_get(object, key);

	return member ? json_incref(member) : json_null();
}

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

static json_t *buckets_to_json(const struct fm_samples *samples)
{
	json_t *buckets = json_array();

	for (size_t i = 0; i < samples->bucket_count; i++) {
		const struct fm_bucket *bucket = &samples->buckets[i];

		json_array_append_new(
			buckets,
			json_pack("[III]", (json_int_t)fm_histogram_lower_bound(bucket->index),
				  (json_int_t)fm_histogram_lower_bound(bucket->index + 1),
				  (json_int_t)bucket->count));
	}
	return buckets;
}

json_t *fm_samples_to_json(const struct fm_samples *samples, const char *kind, uint64_t missing,
			   bool with_histogram)
{
	if (samples->count == 0)
		return json_null();

	struct fm_histogram histogram = {0};
	json_t *uncertain = json_array();
	json_t *json = json_pack("{ss? sI sI so}", "kind", kind, "count",
				 (json_int_t)samples->count, "min_ns", (json_int_t)samples->min,
				 "mean_ns", fm_json_number(samples->sum / (double)samples->count));

	unpack_onto(&histogram, samples);
	for (size_t i = 0; i < FM_COUNT(percentiles); i++) {
		bool doubtful = false;
		double value = fm_histogram_percentile(&histogram, percentiles[i].fraction, missing,
						       &doubtful);

		json_object_set_new(json, percentiles[i].name, json_real(value));
		if (doubtful)
			json_array_append_new(uncertain, json_string(percentiles[i].name));
	}
	json_object_set_new(json, "max_ns", fm_json_count(samples->max));
	json_object_set_new(json, "uncertain", uncertain);
	if (with_histogram)
		json_object_set_new(json, "histogram", buckets_to_json(samples));
	return json;
}

int fm_figures_add_json(struct fm_figures *into, const json_t *message)
{
	fm_tally_merge_json(&into->tally, json_object_get(message, "tally"));
	return fm_samples_add_json(&into->latency, json_object_get(message, "latency"));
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

static json_t *ops_to_json(const struct fm_tally *tally, bool measured, bool arrivals_seen)
{
	const struct {
		const char *name;
		uint64_t count;
		bool known;
	} counts[] = {
		{"offered", tally->offered, true},
		{"completed", tally->completed, true},
		{"failed", tally->failed, true},
		{"dropped", tally->dropped, true},
		{"unfinished", tally->unfinished, true},
		{"received", tally->received, arrivals_seen},
		{"lost", tally->lost, arrivals_seen},
		{"duplicates", tally->duplicates, arrivals_seen},
		{"reordered", tally->reordered, arrivals_seen},
		{"retries", tally->retries, true},
	};
	json_t *json = json_object();

	for (size_t i = 0; i < FM_COUNT(counts); i++)
		json_object_set_new(json, counts[i].name,
				    measured && counts[i].known ? fm_json_count(counts[i].count)
								: json_null());
	return json;
}

struct fm_amount fm_figures_rate(const struct fm_figures *figures, uint64_t span_ns)
{
	double seconds = span_ns ? (double)span_ns / 1e9 : NAN;

	return (struct fm_amount){
		fmax((double)figures->tally.delivered - figures->outside.ops, 0) / seconds,
		fmax((double)figures->tally.bytes - figures->outside.bytes, 0) / seconds};
}

void fm_figures_write(const struct fm_figures *figures, uint64_t window_ns, uint64_t span_ns,
		      const struct fm_reading *reading, json_t *object)
{
	static const struct fm_figures nothing;
	const struct fm_figures *shown = figures ? figures : &nothing;
	const struct fm_tally *tally = &shown->tally;
	double seconds = figures && window_ns ? (double)window_ns / 1e9 : NAN;
	struct fm_amount rate = fm_figures_rate(shown, figures ? span_ns : 0);

	json_object_set_new(object, "seconds", fm_json_number(seconds));
	json_object_set_new(object, "ops_per_second", fm_json_number(rate.ops));
	json_object_set_new(object, "bytes_per_second", fm_json_number(rate.bytes));
	json_object_set_new(object, "ops", ops_to_json(tally, figures, reading->arrivals_seen));
	json_object_set_new(object, "latency",
			    fm_samples_to_json(&shown->latency, fm_reading_kind(reading),
					       fm_missing(reading, tally), false));
}
