/*
 * Pairwise exchange: in round d a rank sends to the one d after it and receives from the one d
 * before it. A round starts when the last one's data has come in.
 */
#include "collective/algorithms.h"

static uint32_t scatter_sums(const struct fm_collective_rank *rank, uint32_t after)
{
	for (uint32_t round = 1; round < rank->count; round++) {
		uint32_t to = rank->self + round;

		fm_rank_send(rank, to, FM_MOVE_ADD, fm_rank_block(rank, to), after);
		after = fm_rank_receive(rank, rank->self + rank->count - round, FM_MOVE_ADD,
					fm_rank_block(rank, rank->self), after);
	}
	return after;
}

static void gather(const struct fm_collective_rank *rank, uint32_t after)
{
	for (uint32_t round = 1; round < rank->count; round++) {
		uint32_t from = rank->self + rank->count - round;

		fm_rank_send(rank, rank->self + round, FM_MOVE_STORE,
			     fm_rank_block(rank, rank->self), after);
		after = fm_rank_receive(rank, from, FM_MOVE_STORE, fm_rank_block(rank, from),
					after);
	}
}

static void transpose(const struct fm_collective_rank *rank)
{
	uint64_t output = rank->spec->size;
	uint32_t after = FM_AFTER_NOTHING;

	for (uint32_t round = 1; round < rank->count; round++) {
		uint32_t to = rank->self + round;
		uint32_t from = rank->self + rank->count - round;
		struct fm_extent incoming = fm_rank_block(rank, from);
		uint32_t sent =
			fm_rank_send(rank, to, FM_MOVE_STORE, fm_rank_block(rank, to), after);

		rank->moves->items[sent].target = output + fm_rank_block(rank, rank->self).offset;
		incoming.offset += output;
		after = fm_rank_receive(rank, from, FM_MOVE_STORE, incoming, after);
	}
}

static void steps(const struct fm_collective_rank *rank)
{
	enum fm_collective collective = rank->spec->collective;
	uint32_t after = FM_AFTER_NOTHING;

	if (fm_collective_reduces(collective))
		after = scatter_sums(rank, after);
	if (collective == FM_COLLECTIVE_ALL_TO_ALL)
		transpose(rank);
	else if (collective != FM_COLLECTIVE_REDUCE_SCATTER)
		gather(rank, after);
}

static uint32_t list_targets(uint32_t ranks, uint32_t rank, uint32_t *targets)
{
	for (uint32_t round = 1; round < ranks; round++)
		targets[round - 1] = (rank + round) % ranks;
	return ranks - 1;
}

const struct fm_algorithm_kind fm_pairwise_algorithm = {
	steps, list_targets, ~(FM_COLLECTIVE_BIT(BROADCAST) | FM_COLLECTIVE_BIT(BARRIER))};
