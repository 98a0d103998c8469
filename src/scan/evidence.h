/* What has been measured between the hosts of one rail, in eight bytes per case. Pure. */
#ifndef FABMARK_SCAN_EVIDENCE_H
#define FABMARK_SCAN_EVIDENCE_H

#include "scan/rounds.h"
#include "scan/signs.h"

enum fm_scan_metric {
	FM_SCAN_LATENCY,   /* The median, in nanoseconds. */
	FM_SCAN_BANDWIDTH, /* Bytes per second. */
	FM_SCAN_LOSS,	   /* A share of the packets. The other two cases give its first figure. */
	FM_SCAN_METRICS,
};

/* A pair has a cell for each metric and direction. The first shows whether data passes. */
enum { FM_PAIR_CASES = 2 * FM_SCAN_LOSS, FM_PAIR_CELLS = 2 * FM_SCAN_METRICS };

struct fm_way {
	uint32_t from, to;
	enum fm_scan_metric metric;
};

enum fm_cell_state {
	FM_CELL_UNTRIED,
	FM_CELL_MEASURED,
	FM_CELL_FAILED,
	FM_CELL_REFUSED,  /* A fault only if other pairs could be measured. */
	FM_CELL_GIVEN_UP, /* It would have failed. */
};

/* What makes a pair unlike the rest. Only the plainest kind on a rail is held to a median. */
enum { FM_PAIR_CROWDED = 1, FM_PAIR_ON_ONE_HOST = 2, FM_PAIR_TIMED_ONE_WAY = 4 };

enum { FM_SENDER_BUSY = 1, FM_RECEIVER_BUSY = 2 };

/* A case's best try. Noise and congestion only make a path look worse, so that is the truest. */
struct fm_scan_cell {
	float value;
	unsigned state : 3, oddities : 3, retries : 3;
	unsigned preempted : 7; /* The percentage of the time in which an end had no CPU. */
	unsigned busy : 2;	/* The ends that account for that. */
	unsigned missed_slo : 1;
	unsigned gentle : 1; /* Of loss: the traffic was too light to fill a queue. */
	unsigned has_row : 1;
	unsigned finding : 3; /* Set by fm_evidence_grade. */
};

struct fm_scan_pair {
	uint16_t a, b; /* a < b */
	struct fm_scan_cell cells[FM_PAIR_CELLS];

	/* Set by fm_evidence_grade. */
	uint8_t finding; /* The worst of its cells'. */
	bool clear;	 /* It is well within the limits. */
};

struct fm_scan_host {
	uint32_t *pairs; /* Its places in the list of pairs. */
	uint32_t pair_count;
	const char *switches; /* Such as "core.leaf3", or "". */
	bool lost;
	bool carries_most; /* Under load, its group proved to be the one that is not cut off. */

	/* Hosts whose uplink the scan's own rounds have filled share a number other than 0. */
	uint32_t congested;
	bool excused; /* They have too many slow cases to measure each again. */
};

/* What a pair is held to. NAN where nothing was measured. */
struct fm_scan_norm {
	double median[FM_SCAN_METRICS], limit[FM_SCAN_METRICS];
	double tolerance; /* The share of the median bandwidth that a pair may lack. */
	unsigned plainest;
	uint32_t fast_hosts; /* Those with a pair far above the median, if that is the measure. */
};

struct fm_evidence {
	uint32_t size;
	struct fm_scan_host *hosts;
	FM_LIST(struct fm_scan_pair) pairs;
	double asked[FM_SCAN_METRICS]; /* The user's limits; 0 to go by the median. */
	struct fm_scan_norm norm;      /* Set by fm_evidence_grade. */
};

/* One try of one case. */
struct fm_scan_reading {
	enum fm_cell_state state;
	double value;
	unsigned oddities;
	bool missed_slo;
	struct fm_scan_signs signs;
};

void fm_evidence_init(struct fm_evidence *evidence, uint32_t size);
void fm_evidence_free(struct fm_evidence *evidence);

/* Both give a place in the list of pairs. The first takes only a pair that is not there yet. */
#define FM_NO_PAIR UINT32_MAX
uint32_t fm_evidence_add(struct fm_evidence *evidence, uint32_t a, uint32_t b);
uint32_t fm_evidence_find(const struct fm_evidence *evidence, uint32_t a, uint32_t b);

/* Puts each host's pairs in the order of its peers. */
void fm_evidence_sort(struct fm_evidence *evidence);

/* Returns whether the reading is the best of its cell so far. */
bool fm_evidence_take(struct fm_evidence *evidence, uint32_t pair, unsigned cell,
		      const struct fm_scan_reading *reading);

/* Sets the norm, and by it the finding of each cell and pair. */
void fm_evidence_grade(struct fm_evidence *evidence);

/* Whether preemption may be what slows a cell, even though others as preempted were faster. */
bool fm_cell_is_doubtful(const struct fm_evidence *evidence, const struct fm_scan_cell *cell,
			 enum fm_scan_metric metric);

/* Sorts the values and returns the one that this share of them lies below; NAN of none. */
double fm_scan_quantile(double *values, size_t count, double share);

/* The middle value, or the better of the middle two. */
static inline double fm_scan_median(enum fm_scan_metric metric, double *values, size_t count)
{
	return fm_scan_quantile(values, count, metric == FM_SCAN_BANDWIDTH ? 0.5 : 0.5 - 1e-9);
}

static inline bool fm_scan_is_better(enum fm_scan_metric metric, double a, double b)
{
	return metric == FM_SCAN_BANDWIDTH ? a > b : a < b;
}

static inline enum fm_scan_metric fm_cell_metric(unsigned cell)
{
	return (enum fm_scan_metric)(cell / 2);
}

static inline unsigned fm_cell_from(const struct fm_scan_pair *pair, uint32_t from,
				    enum fm_scan_metric metric)
{
	return 2 * metric + (from != pair->a);
}

static inline struct fm_way fm_pair_way(const struct fm_scan_pair *pair, unsigned cell)
{
	return (struct fm_way){cell % 2 ? pair->b : pair->a, cell % 2 ? pair->a : pair->b,
			       fm_cell_metric(cell)};
}

static inline uint32_t fm_pair_peer(const struct fm_scan_pair *pair, uint32_t host)
{
	return pair->a == host ? pair->b : pair->a;
}

static inline bool fm_pair_is_live(const struct fm_evidence *evidence,
				   const struct fm_scan_pair *pair)
{
	return !evidence->hosts[pair->a].lost && !evidence->hosts[pair->b].lost;
}

/* Whether its first ping-pong failed, or would have. */
static inline bool fm_pair_is_silent(const struct fm_scan_pair *pair)
{
	return pair->cells[0].state == FM_CELL_FAILED || pair->cells[0].state == FM_CELL_GIVEN_UP;
}

/* Both directions. */
static inline const struct fm_scan_cell *fm_pair_streams(const struct fm_scan_pair *pair)
{
	return &pair->cells[fm_cell_from(pair, pair->a, FM_SCAN_BANDWIDTH)];
}

/* The slower direction's bandwidth; 0 unless both were measured. */
static inline double fm_pair_bandwidth(const struct fm_scan_pair *pair)
{
	const struct fm_scan_cell *both = fm_pair_streams(pair);

	return FM_MIN(both[0].value, both[1].value);
}

static inline bool fm_finding_is_bad(unsigned finding)
{
	return finding > FM_FINDING_INCONCLUSIVE;
}

static inline struct fm_scan_pair *fm_host_pair_at(const struct fm_evidence *evidence,
						   uint32_t host, uint32_t index)
{
	return &evidence->pairs.items[evidence->hosts[host].pairs[index]];
}

/* A port's errors count as this much loss at least, which is past the limit. */
#define FM_LOSS_LIMIT 1e-4
#define FM_LOSS_OF_ERRORS (2 * FM_LOSS_LIMIT)

#endif
