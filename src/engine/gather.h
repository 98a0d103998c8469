/*
 * On some providers a target that polls for every small message takes locks and cache lines from
 * the sender each time, which can halve the rate. So in a dense stream it rests whenever it has
 * emptied its queue, for about as long as a few messages take to come.
 */
#ifndef FABMARK_ENGINE_GATHER_H
#define FABMARK_ENGINE_GATHER_H

#include "engine/shape.h"

struct fm_gatherer {
	uint64_t longest; /* Of a rest, and of the gaps in a dense stream. 0 to never rest. */
	uint64_t goal;	  /* Arrivals from one rest to the next. */

	uint64_t rest, taken;
	uint64_t fullest_poll;
	uint64_t dense_rounds, rested_until;
};

/* For a lane that initiates nothing. */
struct fm_gatherer fm_gather_plan(const struct fm_shape *shape, enum fm_window window);

/* Forgets the pace, so that a window does not inherit the rests of its warm-up. */
void fm_gather_restart(struct fm_gatherer *gatherer);

/* Returns how long to rest after a poll that gave `count` completions. */
uint64_t fm_gather_rest(struct fm_gatherer *gatherer, uint64_t count, uint64_t now);

#endif
