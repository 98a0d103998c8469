/* The intervals of one entry in one repeat, merged over its agents, in bounded memory. */
#ifndef FABMARK_LEADER_TIMELINE_H
#define FABMARK_LEADER_TIMELINE_H

#include "leader/figures.h"

/* Past this many, neighbours are merged. */
enum { FM_TIMELINE_KEPT = 1024 };

struct fm_timeline {
	uint64_t interval_ns, repeat;
	const struct fm_reading *reading;
	uint64_t begin_ns; /* From the grid's origin to the window, after the warm-up drained. */
	uint64_t settled;  /* The intervals before this one have been given out. */
	struct fm_figures *pending, *kept;
	size_t pending_count, kept_count;
	uint64_t stride; /* Intervals in each kept one. */
	uint64_t idle;
	struct fm_row_interval worst;
};

void fm_timeline_init(struct fm_timeline *timeline, uint64_t interval_ns, uint64_t repeat,
		      const struct fm_reading *reading);
void fm_timeline_free(struct fm_timeline *timeline);

/* Returns -1 for an index that is absurdly far ahead. */
int fm_timeline_add(struct fm_timeline *timeline, uint64_t index, const struct fm_figures *figures);

/* Settles the whole intervals before `limit`, and appends them to `settled` unless it is NULL. */
void fm_timeline_settle(struct fm_timeline *timeline, uint64_t limit,
			struct fm_row_intervals *settled);

/*
 * Settles the rest, up to a window's end counted from the grid's origin, and appends all that it
 * keeps to `intervals`.
 */
void fm_timeline_finish(struct fm_timeline *timeline, uint64_t end_ns,
			struct fm_row_intervals *settled, struct fm_row_intervals *intervals);

/* Keeps the one with the higher p99 or, if untimed, the lower rate. Either may be absent. */
void fm_interval_keep_worse(struct fm_row_interval *worst, const struct fm_row_interval *interval);

#endif
