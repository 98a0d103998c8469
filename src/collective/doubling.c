/*
 * Recursive doubling, and halving for a reduce-scatter. A power of two of the ranks take part, as
 * the corners of a hypercube. Each of the others folds into the rank after it: it gives that one
 * its input, and gets its result from it.
 */
#include "collective/algorithms.h"

struct cube {
	uint32_t corners, folded;
	uint32_t own; /* The corner that this rank is, or folds into. */
	bool paired, folds;
};

static struct cube cube_of(uint32_t ranks, uint32_t rank)
{
	uint32_t corners = 1U << (31 - __builtin_clz(ranks));
	uint32_t folded = ranks - corners;
	bool paired = rank < 2 * folded;

	return (struct cube){corners, folded, paired ? rank / 2 : rank - folded, paired,
			     paired && rank % 2 == 0};
}

static uint32_t first_rank(const struct cube *cube, uint32_t corner)
{
	return corner + FM_MIN(corner, cube->folded);
}

static uint32_t partner(const struct cube *cube, uint32_t distance)
{
	return first_rank(cube, (cube->own ^ distance) + 1) - 1;
}

/* The blocks of the `width` aligned corners that include this one. */
static struct fm_extent blocks_near(const struct fm_collective_rank *rank, const struct cube *cube,
				    uint32_t corner, uint32_t width)
{
	uint32_t first = corner & ~(width - 1);

	return fm_rank_blocks(rank, first_rank(cube, first), first_rank(cube, first + width));
}

/* A rank adds to no byte until it has sent it. */
static uint32_t swap_sums(const struct fm_collective_rank *rank, const struct cube *cube,
			  uint32_t after)
{
	for (uint32_t distance = 1; distance < cube->corners; distance *= 2) {
		uint32_t peer = partner(cube, distance);

		after = fm_rank_send(rank, peer, FM_MOVE_ADD, fm_rank_buffer(rank), after);
		after = fm_rank_receive(rank, peer, FM_MOVE_ADD, fm_rank_buffer(rank), after);
	}
	return after;
}

static uint32_t halve(const struct fm_collective_rank *rank, const struct cube *cube,
		      uint32_t after)
{
	for (uint32_t distance = cube->corners / 2; distance > 0; distance /= 2) {
		uint32_t peer = partner(cube, distance);

		fm_rank_send(rank, peer, FM_MOVE_ADD,
			     blocks_near(rank, cube, cube->own ^ distance, distance), after);
		after = fm_rank_receive(rank, peer, FM_MOVE_ADD,
					blocks_near(rank, cube, cube->own, distance), after);
	}
	return after;
}

static uint32_t gather(const struct fm_collective_rank *rank, const struct cube *cube,
		       uint32_t after)
{
	for (uint32_t distance = 1; distance < cube->corners; distance *= 2) {
		uint32_t peer = partner(cube, distance);

		fm_rank_send(rank, peer, FM_MOVE_STORE,
			     blocks_near(rank, cube, cube->own, distance), after);
		after = fm_rank_receive(rank, peer, FM_MOVE_STORE,
					blocks_near(rank, cube, cube->own ^ distance, distance),
					after);
	}
	return after;
}

/* What the folded rank of a pair gives, and the one or two ranges that it gets back. */
struct fold {
	enum fm_move_use use;
	struct fm_extent input, result[2];
};

static struct fold fold_of(const struct fm_collective_rank *rank, uint32_t folded)
{
	struct fm_extent all = fm_rank_buffer(rank);
	struct fm_extent own = fm_rank_block(rank, folded);

	if (rank->spec->collective == FM_COLLECTIVE_ALL_GATHER)
		return (struct fold){FM_MOVE_STORE,
				     own,
				     {fm_rank_blocks(rank, 0, folded),
				      fm_rank_blocks(rank, folded + 1, rank->count)}};
	return (struct fold){FM_MOVE_ADD,
			     all,
			     {rank->spec->collective == FM_COLLECTIVE_REDUCE_SCATTER ? own : all}};
}

static void steps(const struct fm_collective_rank *rank)
{
	struct cube cube = cube_of(rank->count, rank->self);
	struct fold fold = fold_of(rank, rank->self & ~1U);
	uint32_t mate = rank->self ^ 1;
	uint32_t after = FM_AFTER_NOTHING;

	if (cube.folds) {
		fm_rank_send(rank, mate, fold.use, fold.input, after);
		for (size_t i = 0; i < FM_COUNT(fold.result); i++)
			fm_rank_receive(rank, mate, FM_MOVE_STORE, fold.result[i], after);
		return;
	}
	if (cube.paired)
		after = fm_rank_receive(rank, mate, fold.use, fold.input, after);
	if (rank->spec->collective == FM_COLLECTIVE_ALL_GATHER)
		after = gather(rank, &cube, after);
	else if (rank->spec->collective == FM_COLLECTIVE_REDUCE_SCATTER)
		after = halve(rank, &cube, after);
	else
		after = swap_sums(rank, &cube, after);
	for (size_t i = 0; cube.paired && i < FM_COUNT(fold.result); i++)
		fm_rank_send(rank, mate, FM_MOVE_STORE, fold.result[i], after);
}

static uint32_t list_targets(uint32_t ranks, uint32_t rank, uint32_t *targets)
{
	struct cube cube = cube_of(ranks, rank);
	uint32_t count = 0;

	if (cube.paired)
		targets[count++] = rank ^ 1;
	for (uint32_t distance = 1; !cube.folds && distance < cube.corners; distance *= 2)
		targets[count++] = partner(&cube, distance);
	return count;
}

const struct fm_algorithm_kind fm_doubling_algorithm = {
	steps, list_targets, ~(FM_COLLECTIVE_BIT(ALL_TO_ALL) | FM_COLLECTIVE_BIT(BROADCAST))};
