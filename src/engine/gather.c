#include "engine/gather.h"

#include "fabmark/clock.h"

enum {
	LARGEST_MESSAGE = 1024,
	FEWEST_GATHERED = 8,
	MOST_GATHERED = 32,
	DENSE_ROUNDS = 8,
	SHORTEST_STEP_NS = 32,
};

#define LONGEST_REST (32 * FM_MICROSECOND)
/* An open loop's responses include the rests. */
#define LONGEST_TIMED_REST (2 * FM_MICROSECOND)

struct fm_gatherer fm_gather_plan(const struct fm_shape *shape, enum fm_window window)
{
	/* So few that the sender has room to go on meanwhile. */
	uint32_t room = FM_MIN(shape->depth, shape->total_depth);
	uint64_t goal = FM_MIN(room / 4, shape->receives / 16);
	bool open = shape->drive == FM_DRIVE_OPEN;
	bool slides = shape->drive == FM_DRIVE_CLOSED && window == FM_WINDOW_SLIDING &&
		      !fm_shape_timed(shape) && shape->level != FM_LEVEL_DELIVERY &&
		      shape->level != FM_LEVEL_TRANSMIT;

	/* Reads, atomics and plain writes may need the target's polls to make progress. */
	if (!shape->polls_slow_sender || !(open || slides) || (shape->ops & ~FM_OPS_SEEN) ||
	    shape->largest > LARGEST_MESSAGE || goal < FEWEST_GATHERED)
		return (struct fm_gatherer){0};
	return (struct fm_gatherer){.longest = open ? LONGEST_TIMED_REST : LONGEST_REST,
				    .goal = FM_MIN(goal, (uint64_t)MOST_GATHERED)};
}

void fm_gather_restart(struct fm_gatherer *gatherer)
{
	gatherer->dense_rounds = gatherer->rest = 0;
}

uint64_t fm_gather_rest(struct fm_gatherer *gatherer, uint64_t count, uint64_t now)
{
	gatherer->taken += count;
	/* A provider may give only so many to a poll, so only a lesser one shows an empty queue. */
	if (count >= gatherer->fullest_poll) {
		gatherer->fullest_poll = count;
		return 0;
	}
	if (gatherer->taken == 0) {
		if (now > gatherer->rested_until + gatherer->longest)
			fm_gather_restart(gatherer);
		return 0;
	}
	if (++gatherer->dense_rounds > DENSE_ROUNDS && gatherer->taken < gatherer->goal)
		gatherer->rest += gatherer->rest / 8 + SHORTEST_STEP_NS;
	else
		gatherer->rest -= gatherer->rest / 8;
	gatherer->rest = FM_MIN(gatherer->rest, gatherer->longest);
	gatherer->taken = 0;
	gatherer->rested_until = now + gatherer->rest;
	return gatherer->rest;
}
