#include "fabmark/histogram.h"

#include <math.h>
#include <string.h>

/* With fewer samples than this beyond it, a percentile is mostly chance. */
enum { SAMPLES_BEYOND = 10 };

/* Only the buckets from first to last can hold anything. */
static uint64_t first_bucket(const struct fm_histogram *histogram)
{
	return fm_histogram_bucket(fm_histogram_min(histogram));
}

static uint64_t last_bucket(const struct fm_histogram *histogram)
{
	return fm_histogram_bucket(histogram->max);
}

void fm_histogram_clear(struct fm_histogram *histogram)
{
	for (uint64_t i = first_bucket(histogram); i <= last_bucket(histogram); i++)
		histogram->buckets[i] = 0;
	memset(histogram, 0, offsetof(struct fm_histogram, buckets));
}

void fm_histogram_merge(struct fm_histogram *into, const struct fm_histogram *from)
{
	for (uint64_t i = first_bucket(from); i <= last_bucket(from); i++)
		into->buckets[i] += from->buckets[i];
	into->count += from->count;
	into->sum += from->sum;
	into->max = FM_MAX(into->max, from->max);
	into->inverted_min = FM_MAX(into->inverted_min, from->inverted_min);
}

uint64_t fm_histogram_lower_bound(uint64_t bucket)
{
	uint64_t shift = FM_MAX(bucket >> FM_HISTOGRAM_PRECISION, 1U) - 1;

	return (bucket - (shift << FM_HISTOGRAM_PRECISION)) << shift;
}

static double value_at_rank(const struct fm_histogram *histogram, uint64_t rank)
{
	uint64_t min = fm_histogram_min(histogram);
	uint64_t bucket = first_bucket(histogram);

	if (rank >= histogram->count)
		return (double)histogram->max;
	if (rank <= 1)
		return (double)min;
	for (uint64_t seen = 0; bucket < last_bucket(histogram); bucket++) {
		seen += histogram->buckets[bucket];
		if (seen >= rank)
			break;
	}
	uint64_t lowest = FM_MAX(fm_histogram_lower_bound(bucket), min);
	uint64_t highest = FM_MIN(fm_histogram_lower_bound(bucket + 1) - 1, histogram->max);

	return (double)(lowest + highest) / 2;
}

double fm_histogram_percentile(const struct fm_histogram *histogram, double fraction,
			       uint64_t missing, bool *uncertain)
{
	uint64_t total = histogram->count + missing;
	/* The small step down keeps 0.99 * 100 from rounding up to rank 100. */
	uint64_t rank = (uint64_t)ceil(fraction * (double)total * (1 - 1e-14));

	*uncertain = rank > histogram->count || total - rank < SAMPLES_BEYOND;
	return value_at_rank(histogram, rank);
}

json_t *fm_histogram_to_json(const struct fm_histogram *histogram)
{
	if (!histogram || histogram->count == 0)
		return json_null();

	json_t *buckets = json_array();

	for (uint64_t i = first_bucket(histogram); i <= last_bucket(histogram); i++) {
		if (histogram->buckets[i] == 0)
			continue;
		json_array_append_new(buckets, json_integer((json_int_t)i));
		json_array_append_new(buckets, json_integer((json_int_t)histogram->buckets[i]));
	}
	return json_pack("{sI sI sf so}", "min", (json_int_t)fm_histogram_min(histogram), "max",
			 (json_int_t)histogram->max, "sum", histogram->sum, "buckets", buckets);
}

static bool buckets_lie_within(const json_t *buckets, uint64_t min, uint64_t max)
{
	for (size_t i = 0; i < json_array_size(buckets); i += 2) {
		uint64_t bucket = (uint64_t)json_integer_value(json_array_get(buckets, i));

		if (bucket < fm_histogram_bucket(min) || bucket > fm_histogram_bucket(max) ||
		    json_integer_value(json_array_get(buckets, i + 1)) <= 0)
			return false;
	}
	return json_array_size(buckets) > 0;
}

int fm_histogram_merge_json(struct fm_histogram *into, const json_t *json)
{
	if (!json || json_is_null(json))
		return 0;

	json_int_t min = json_integer_value(json_object_get(json, "min"));
	json_int_t max = json_integer_value(json_object_get(json, "max"));
	const json_t *buckets = json_object_get(json, "buckets");

	if (min < 0 || max < min || !buckets_lie_within(buckets, (uint64_t)min, (uint64_t)max))
		return -1;
	for (size_t i = 0; i < json_array_size(buckets); i += 2) {
		uint64_t count = (uint64_t)json_integer_value(json_array_get(buckets, i + 1));

		into->buckets[json_integer_value(json_array_get(buckets, i))] += count;
		into->count += count;
	}
	into->sum += json_number_value(json_object_get(json, "sum"));
	into->max = FM_MAX(into->max, (uint64_t)max);
	into->inverted_min = FM_MAX(into->inverted_min, ~(uint64_t)min);
	return 0;
}
