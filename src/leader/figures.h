/* Counts and latencies as the leader keeps them: small, mergeable, and shown in one way. */
#ifndef FABMARK_LEADER_FIGURES_H
#define FABMARK_LEADER_FIGURES_H

#include "fabmark/histogram.h"

#include "fabmark/protocol.h"
#include "fabmark/tally.h"
#include "fabmark/terms.h"

/* A histogram without its empty buckets, as there is one per flow. All zeros is empty. */
struct fm_samples {
	uint64_t count, min, max;
	double sum;
	struct fm_bucket {
		uint64_t index, count;
	} * buckets;
	size_t bucket_count;
};

/* Adds a histogram in the form that agents send. Returns -1 if it is malformed. */
int fm_samples_add_json(struct fm_samples *into, const json_t *histogram);
void fm_samples_free(struct fm_samples *samples);

/* Sets a latency that is absent, if there are samples. `missing` operations rank above them all. */
void fm_samples_describe(const struct fm_samples *samples, const char *kind, uint64_t missing,
			 struct fm_latency *latency);
void fm_samples_add_buckets(const struct fm_samples *samples, struct fm_latency *latency);

struct fm_amount {
	double ops, bytes;
};

struct fm_figures {
	struct fm_tally tally;
	struct fm_amount outside; /* What was delivered outside the span of the rates. */
	struct fm_samples latency;
};

/* Returns -1 if what an agent measured is malformed. */
int fm_figures_add(struct fm_figures *into, const struct fm_measured *measured);
void fm_figures_merge(struct fm_figures *into, const struct fm_figures *from);
/* Leaves them empty. */
void fm_figures_free(struct fm_figures *figures);

/* Per second, over a span of this length. */
struct fm_amount fm_figures_rate(const struct fm_figures *figures, uint64_t span_ns);

/* What all the figures of one row have in common. */
struct fm_reading {
	enum fm_latency_kind kind;
	bool arrivals_seen; /* The target counts what it receives. */
};

static inline const char *fm_reading_kind(const struct fm_reading *reading)
{
	return reading->kind == FM_LATENCY_NONE ? NULL : fm_latency_kind_names[reading->kind];
}

/* Those that rank above every sample. A lost datagram has no true response time. */
static inline uint64_t fm_missing(const struct fm_reading *reading, const struct fm_tally *tally)
{
	return tally->dropped + tally->unfinished +
	       (reading->kind == FM_LATENCY_RESPONSE || reading->kind == FM_LATENCY_ROUND_TRIP
			? tally->lost
			: 0);
}

/* Sets figures that are absent. Rates are taken over `span_ns`. */
void fm_figures_describe(const struct fm_figures *figures, uint64_t window_ns, uint64_t span_ns,
			 const struct fm_reading *reading, struct fm_row_figures *out);

#endif
