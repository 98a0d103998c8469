/* The ring: each rank sends only to the next. */
#include "collective/algorithms.h"

enum { LONGEST_SWAP = 32 << 10 };

/* Sends `block`, and then each that comes in. Returns the last receive. */
static uint32_t go_round(const struct fm_collective_rank *rank, enum fm_move_use use,
			 uint32_t block, uint32_t after)
{
	uint32_t n = rank->count;

	for (uint32_t step = 0; step + 1 < n; step++, block = (block + n - 1) % n) {
		fm_rank_send(rank, rank->self + 1, use, fm_rank_block(rank, block), after);
		after = fm_rank_receive(rank, rank->self + n - 1, use,
					fm_rank_block(rank, block + n - 1), FM_AFTER_NOTHING);
	}
	return after;
}

/* The last rank tells the root, which would otherwise run ahead into the next broadcast. */
static void broadcast(const struct fm_collective_rank *rank)
{
	uint32_t last = rank->count - 1;
	uint32_t received = FM_AFTER_NOTHING;

	if (rank->self > 0)
		received = fm_rank_receive(rank, rank->self - 1, FM_MOVE_STORE,
					   fm_rank_buffer(rank), FM_AFTER_NOTHING);
	if (rank->self < last)
		fm_rank_send(rank, rank->self + 1, FM_MOVE_STORE, fm_rank_buffer(rank), received);
	else
		fm_rank_send(rank, 0, FM_MOVE_SIGNAL, FM_SIGNAL, FM_AFTER_ALL);
	if (rank->self == 0)
		fm_rank_receive(rank, last, FM_MOVE_SIGNAL, FM_SIGNAL, FM_AFTER_NOTHING);
}

static void steps(const struct fm_collective_rank *rank)
{
	enum fm_collective collective = rank->spec->collective;
	bool sums_all =
		collective == FM_COLLECTIVE_ALL_REDUCE || collective == FM_COLLECTIVE_BARRIER;
	uint32_t reduced = FM_AFTER_NOTHING;

	if (collective == FM_COLLECTIVE_BROADCAST) {
		broadcast(rank);
		return;
	}
	/* Two ranks that swap their buffers put the same bytes on each link, in one trip. */
	if (sums_all && rank->count == 2 && rank->spec->size <= LONGEST_SWAP) {
		fm_doubling_algorithm.steps(rank);
		return;
	}
	if (collective != FM_COLLECTIVE_ALL_GATHER)
		reduced = go_round(rank, FM_MOVE_ADD, rank->self + rank->count - 1, reduced);
	if (collective != FM_COLLECTIVE_REDUCE_SCATTER)
		go_round(rank, FM_MOVE_STORE, rank->self, reduced);
}

static uint32_t list_targets(uint32_t ranks, uint32_t rank, uint32_t *targets)
{
	targets[0] = (rank + 1) % ranks;
	return 1;
}

const struct fm_algorithm_kind fm_ring_algorithm = {steps, list_targets,
						    ~FM_COLLECTIVE_BIT(ALL_TO_ALL)};
