/* What the algorithms share. Each appends one rank's steps. */
#ifndef FABMARK_COLLECTIVE_ALGORITHMS_H
#define FABMARK_COLLECTIVE_ALGORITHMS_H

#include "fabmark/collective.h"

struct fm_collective_rank {
	const struct fm_collective_spec *spec;
	uint32_t self, count;
	struct fm_moves *moves;
};

struct fm_extent {
	uint64_t offset, length;
};

/* The buffer has one block per rank, as equal as whole elements allow. These are [first, end). */
struct fm_extent fm_rank_blocks(const struct fm_collective_rank *rank, uint32_t first,
				uint32_t end);

static inline struct fm_extent fm_rank_block(const struct fm_collective_rank *rank, uint32_t block)
{
	return fm_rank_blocks(rank, block % rank->count, block % rank->count + 1);
}

static inline struct fm_extent fm_rank_buffer(const struct fm_collective_rank *rank)
{
	return (struct fm_extent){0, rank->spec->size};
}

#define FM_SIGNAL ((struct fm_extent){0, FM_ELEMENT_BYTES})

/* Each returns what a step that needs this one has to depend on. */
uint32_t fm_rank_send(const struct fm_collective_rank *rank, uint32_t to, enum fm_move_use use,
		      struct fm_extent bytes, uint32_t after);
uint32_t fm_rank_receive(const struct fm_collective_rank *rank, uint32_t from, enum fm_move_use use,
			 struct fm_extent bytes, uint32_t after);

struct fm_algorithm_kind {
	void (*steps)(const struct fm_collective_rank *rank);
	uint32_t (*targets)(uint32_t ranks, uint32_t rank, uint32_t *targets);
	unsigned collectives; /* A bit for each that it applies to. */
};

#define FM_COLLECTIVE_BIT(name) (1U << FM_COLLECTIVE_##name)

extern const struct fm_algorithm_kind fm_ring_algorithm, fm_tree_algorithm, fm_doubling_algorithm,
	fm_pairwise_algorithm;

#endif
