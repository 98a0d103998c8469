/* A binary tree with rank 0 at its root: sums go up it, and results come down. */
#include "collective/algorithms.h"

static uint32_t parent_of(uint32_t rank)
{
	return (rank - 1) / 2;
}

static uint32_t children_end(uint32_t ranks, uint32_t rank)
{
	return FM_MIN(2 * rank + 3, ranks);
}

/* Returns the step after which a rank has all that lies below it. */
static uint32_t go_up(const struct fm_collective_rank *rank, enum fm_move_use use,
		      struct fm_extent bytes, uint32_t after)
{
	for (uint32_t child = 2 * rank->self + 1; child < children_end(rank->count, rank->self);
	     child++)
		after = fm_rank_receive(rank, child, use, bytes, after);
	if (rank->self > 0)
		fm_rank_send(rank, parent_of(rank->self), use, bytes, after);
	return after;
}

static void go_down(const struct fm_collective_rank *rank, enum fm_move_use use,
		    struct fm_extent bytes, uint32_t after)
{
	if (rank->self > 0)
		after = fm_rank_receive(rank, parent_of(rank->self), use, bytes, FM_AFTER_NOTHING);
	for (uint32_t child = 2 * rank->self + 1; child < children_end(rank->count, rank->self);
	     child++)
		fm_rank_send(rank, child, use, bytes, after);
}

static void steps(const struct fm_collective_rank *rank)
{
	struct fm_extent all = fm_rank_buffer(rank);

	if (rank->spec->collective != FM_COLLECTIVE_BROADCAST) {
		go_down(rank, FM_MOVE_STORE, all, go_up(rank, FM_MOVE_ADD, all, FM_AFTER_NOTHING));
		return;
	}
	go_down(rank, FM_MOVE_STORE, all, FM_AFTER_NOTHING);
	/* The root would otherwise run ahead into the next broadcast. */
	go_up(rank, FM_MOVE_SIGNAL, FM_SIGNAL, FM_AFTER_ALL);
}

void fm_tree_fence_steps(uint32_t ranks, uint32_t rank, struct fm_moves *moves)
{
	const struct fm_collective_rank own = {.self = rank, .count = ranks, .moves = moves};

	go_down(&own, FM_MOVE_SIGNAL, FM_SIGNAL,
		go_up(&own, FM_MOVE_SIGNAL, FM_SIGNAL, FM_AFTER_ALL));
}

static uint32_t list_targets(uint32_t ranks, uint32_t rank, uint32_t *targets)
{
	uint32_t count = 0;

	if (rank > 0)
		targets[count++] = parent_of(rank);
	for (uint32_t child = 2 * rank + 1; child < children_end(ranks, rank); child++)
		targets[count++] = child;
	return count;
}

const struct fm_algorithm_kind fm_tree_algorithm = {
	steps, list_targets,
	FM_COLLECTIVE_BIT(ALL_REDUCE) | FM_COLLECTIVE_BIT(BROADCAST) | FM_COLLECTIVE_BIT(BARRIER)};
