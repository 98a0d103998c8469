/* A fixed-size, mergeable histogram of nanoseconds, with exact count, sum, minimum and maximum. */
#ifndef FABMARK_HISTOGRAM_H
#define FABMARK_HISTOGRAM_H

#include <jansson.h>

#include "fabmark/base.h"

enum {
	/* 128 buckets to each doubling: the middle of one is within 0.4% of all that is in it. */
	FM_HISTOGRAM_PRECISION = 7,
	/* The last bucket also takes whatever is past 2^44 ns, nearly five hours. */
	FM_HISTOGRAM_RANGE = 44,
	FM_HISTOGRAM_BUCKETS = (FM_HISTOGRAM_RANGE - FM_HISTOGRAM_PRECISION + 1)
			       << FM_HISTOGRAM_PRECISION,
};

/* All zeros is an empty histogram. */
struct fm_histogram {
	uint64_t count, max;
	uint64_t inverted_min; /* ~min, so that zero can mean "none yet". */
	double sum;
	uint64_t buckets[FM_HISTOGRAM_BUCKETS];
};

static inline uint64_t fm_histogram_bucket(uint64_t ns)
{
	uint64_t top_bit = 63U ^ (unsigned)__builtin_clzll(ns | 1U << FM_HISTOGRAM_PRECISION);
	uint64_t shift = top_bit - FM_HISTOGRAM_PRECISION;
	uint64_t bucket = (shift << FM_HISTOGRAM_PRECISION) + (ns >> shift);

	return FM_MIN(bucket, FM_HISTOGRAM_BUCKETS - 1U);
}

static inline void fm_histogram_add(struct fm_histogram *histogram, uint64_t ns)
{
	histogram->buckets[fm_histogram_bucket(ns)]++;
	histogram->count++;
	histogram->sum += (double)(int64_t)ns;
	if (FM_UNLIKELY(ns > histogram->max))
		histogram->max = ns;
	if (FM_UNLIKELY(~ns > histogram->inverted_min))
		histogram->inverted_min = ~ns;
}

static inline uint64_t fm_histogram_min(const struct fm_histogram *histogram)
{
	return ~histogram->inverted_min;
}

void fm_histogram_clear(struct fm_histogram *histogram);
void fm_histogram_merge(struct fm_histogram *into, const struct fm_histogram *from);

/* A bucket holds the values from its own lower bound up to, but not including, the next one's. */
uint64_t fm_histogram_lower_bound(uint64_t bucket);

/*
 * The value at a fraction of the ranks (0.99 for p99) of a histogram that is not empty. The
 * `missing` operations never completed and rank above every sample. The value is uncertain if
 * they reach that rank, which makes it a lower bound, or if too few samples lie beyond it.
 */
double fm_histogram_percentile(const struct fm_histogram *histogram, double fraction,
			       uint64_t missing, bool *uncertain);

/* The sparse form that agents send: JSON null for an empty histogram or NULL. */
json_t *fm_histogram_to_json(const struct fm_histogram *histogram);
/* Adds that form to a histogram. Returns -1 if it is malformed. */
int fm_histogram_merge_json(struct fm_histogram *into, const json_t *json);

#endif
