/* Which hosts and links are bad, given what was measured between all pairs. Pure. */
#ifndef FABMARK_SCAN_VERDICT_H
#define FABMARK_SCAN_VERDICT_H

#include "fabmark/row.h"

enum fm_scan_metric {
	FM_SCAN_LATENCY,   /* The median, in nanoseconds. */
	FM_SCAN_BANDWIDTH, /* Bytes per second. */
	FM_SCAN_METRICS,
};

enum fm_cell_state {
	FM_CELL_UNTRIED,
	FM_CELL_MEASURED,
	FM_CELL_FAILED,
	FM_CELL_REFUSED, /* A fault only if other pairs could be measured. */
};

/* What makes a pair unlike the rest. Only the plainest kind in a matrix is held to a median. */
enum { FM_PAIR_CROWDED = 1, FM_PAIR_ON_ONE_HOST = 2, FM_PAIR_TIMED_ONE_WAY = 4 };

struct fm_scan_cell {
	enum fm_cell_state state;
	double value;
	unsigned oddities;
	enum fm_finding finding; /* Set by fm_matrix_classify. */
};

struct fm_matrix_host {
	bool lost;

	/* The rest is set by fm_matrix_classify. */
	enum fm_finding finding;
	uint32_t round; /* In which it was marked bad, from 1. Earlier ones are not its peers. */
};

struct fm_scan_matrix {
	uint32_t size;
	struct fm_scan_cell *cells;
	struct fm_matrix_host *hosts;
	double asked[FM_SCAN_METRICS]; /* The user's limits; 0 to go by the median. */

	/* Set by fm_matrix_classify; NAN where nothing was measured. */
	double median[FM_SCAN_METRICS], limit[FM_SCAN_METRICS];
	unsigned plainest;
};

void fm_matrix_init(struct fm_scan_matrix *matrix, uint32_t size);
void fm_matrix_free(struct fm_scan_matrix *matrix);

static inline size_t fm_matrix_index(const struct fm_scan_matrix *matrix, uint32_t from,
				     uint32_t to, enum fm_scan_metric metric)
{
	return ((size_t)from * matrix->size + to) * FM_SCAN_METRICS + metric;
}

static inline struct fm_scan_cell *fm_matrix_cell(const struct fm_scan_matrix *matrix,
						  uint32_t from, uint32_t to,
						  enum fm_scan_metric metric)
{
	return &matrix->cells[fm_matrix_index(matrix, from, to, metric)];
}

static inline bool fm_scan_is_better(enum fm_scan_metric metric, double a, double b)
{
	return metric == FM_SCAN_LATENCY ? a < b : a > b;
}

/* The middle value, or the better of the middle two; NAN of none. Sorts the values. */
double fm_scan_median(enum fm_scan_metric metric, double *values, size_t count);

void fm_matrix_classify(struct fm_scan_matrix *matrix);

/* Whether a host's links to a peer count for or against it. */
bool fm_matrix_peer_counts(const struct fm_scan_matrix *matrix, uint32_t host, uint32_t peer);

/* Whether a link is bad with no bad host to explain it, and in which metric. */
bool fm_matrix_is_bad_link(const struct fm_scan_matrix *matrix, uint32_t from, uint32_t to,
			   enum fm_scan_metric *metric);

#endif
