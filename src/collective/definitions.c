/* The collectives' sizes and factors, and the table of their algorithms. */
#include "collective/algorithms.h"

enum {
	SHARE_ALIGNMENT = 16,
	PAGE = 4096,
	LONGEST_CHUNK = 512 << 10,
	/* Each flow has buffers for a few chunks, and pairwise has a flow per rank. */
	LONGEST_PAIRWISE_CHUNK = 128 << 10,
	/* Shorter chunks cost more in posts than they hide in latency. */
	SHORTEST_CHUNK = 64 << 10,
	CHUNKS_PER_STEP = 4,
	/* A rank that forwards delays the rest by one chunk, so there they are shorter. */
	SHORTEST_FORWARDED = 16 << 10,
	CHUNKS_PER_HOP = 32,
};

static const struct fm_algorithm_kind *const kinds[] = {
	[FM_ALGORITHM_RING] = &fm_ring_algorithm,
	[FM_ALGORITHM_TREE] = &fm_tree_algorithm,
	[FM_ALGORITHM_RECURSIVE_DOUBLING] = &fm_doubling_algorithm,
	[FM_ALGORITHM_PAIRWISE] = &fm_pairwise_algorithm,
};

bool fm_algorithm_applies(enum fm_algorithm algorithm, enum fm_collective collective)
{
	return kinds[algorithm] && (kinds[algorithm]->collectives & 1U << collective);
}

enum fm_algorithm fm_algorithm_default(enum fm_collective collective)
{
	if (collective == FM_COLLECTIVE_BARRIER)
		return FM_ALGORITHM_RECURSIVE_DOUBLING;
	return collective == FM_COLLECTIVE_ALL_TO_ALL ? FM_ALGORITHM_PAIRWISE : FM_ALGORITHM_RING;
}

uint32_t fm_algorithm_targets(enum fm_algorithm algorithm, uint32_t ranks, uint32_t rank,
			      uint32_t *targets)
{
	return ranks > 1 ? kinds[algorithm]->targets(ranks, rank, targets) : 0;
}

bool fm_collective_reduces(enum fm_collective collective)
{
	return collective == FM_COLLECTIVE_ALL_REDUCE || collective == FM_COLLECTIVE_REDUCE_SCATTER;
}

static bool has_shares(enum fm_collective collective)
{
	return collective == FM_COLLECTIVE_REDUCE_SCATTER ||
	       collective == FM_COLLECTIVE_ALL_GATHER || collective == FM_COLLECTIVE_ALL_TO_ALL;
}

double fm_collective_bus_factor(enum fm_collective collective, uint32_t ranks)
{
	double others = (double)(ranks - 1) / ranks;

	if (collective == FM_COLLECTIVE_ALL_REDUCE)
		return 2 * others;
	return has_shares(collective) ? others : collective == FM_COLLECTIVE_BROADCAST;
}

uint64_t fm_collective_size(enum fm_collective collective, uint32_t ranks, uint64_t asked)
{
	uint64_t shares = has_shares(collective) ? ranks : 1;
	uint64_t share = FM_MAX(asked / shares, (uint64_t)FM_ELEMENT_BYTES);
	uint64_t unit = shares > 1 && share >= SHARE_ALIGNMENT ? SHARE_ALIGNMENT : FM_ELEMENT_BYTES;

	return collective == FM_COLLECTIVE_BARRIER ? 0 : share / unit * unit * shares;
}

uint64_t fm_rail_share(uint64_t count, uint32_t rail, uint32_t rails)
{
	return count / rails + (rail < count % rails);
}

struct fm_collective_spec fm_collective_on_rail(enum fm_collective collective,
						enum fm_algorithm algorithm, uint32_t ranks,
						uint64_t asked, uint32_t rail, uint32_t rails)
{
	uint64_t unit = (uint64_t)FM_ELEMENT_BYTES * (has_shares(collective) ? ranks : 1);
	uint64_t units = fm_collective_size(collective, ranks, asked) / unit;

	units = collective == FM_COLLECTIVE_BARRIER ? 1 : fm_rail_share(units, rail, rails);
	return (struct fm_collective_spec){collective, algorithm, ranks, FM_ELEMENT_BYTES,
					   units * unit};
}

uint64_t fm_collective_buffer_bytes(const struct fm_collective_spec *spec)
{
	return spec->size * (spec->collective == FM_COLLECTIVE_ALL_TO_ALL ? 2 : 1);
}

/* How many ranks a byte may pass through on its way down a chain or a tree. */
static uint64_t hops(const struct fm_collective_spec *spec)
{
	if (spec->algorithm == FM_ALGORITHM_TREE)
		return 30U - (unsigned)__builtin_clz(FM_MAX(spec->ranks, 2U));
	return spec->collective == FM_COLLECTIVE_BROADCAST ? spec->ranks - 2 : 0;
}

uint64_t fm_collective_chunk(const struct fm_collective_spec *spec)
{
	bool in_blocks =
		spec->collective != FM_COLLECTIVE_BROADCAST &&
		(spec->algorithm == FM_ALGORITHM_RING || spec->algorithm == FM_ALGORITHM_PAIRWISE);
	uint64_t step = in_blocks ? spec->size / spec->ranks : spec->size;
	uint64_t chunk = hops(spec) > 0 ? FM_MAX(step / CHUNKS_PER_HOP / hops(spec),
						 (uint64_t)SHORTEST_FORWARDED)
					: FM_MAX(step / CHUNKS_PER_STEP, (uint64_t)SHORTEST_CHUNK);
	uint64_t longest = spec->algorithm == FM_ALGORITHM_PAIRWISE && spec->ranks > 2
				   ? LONGEST_PAIRWISE_CHUNK
				   : LONGEST_CHUNK;

	return FM_MIN(FM_MIN(fm_round_up(chunk, PAGE), longest), spec->size);
}

void fm_collective_steps(const struct fm_collective_spec *spec, uint32_t rank,
			 struct fm_moves *moves)
{
	if (spec->ranks > 1 && spec->size > 0)
		kinds[spec->algorithm]->steps(
			&(struct fm_collective_rank){spec, rank, spec->ranks, moves});
}
