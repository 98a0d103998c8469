/* The part of a shape that is for collectives and matrices, whose ranks iterate together. */
#ifndef FABMARK_ENGINE_ITERATED_H
#define FABMARK_ENGINE_ITERATED_H

#include "fabmark/collective.h"
#include "fabmark/fabric.h"
#include "fabmark/plan.h"

enum {
	/* A rank's buffer starts with this much room for what the ranks agree on. */
	FM_AGREEMENT_BYTES = 12 << 10,
	FM_AGREEMENT_CHUNK = 2 << 10,
	/* A chunk's CQ data, below the type: the time since the last chunk, sequence, flow. */
	FM_CHUNK_GAP_BITS = 10,
	FM_CHUNK_GAP_SHIFT = 18,
};

struct fm_iterated {
	bool on, is_matrix;
	bool applies; /* What arrives is added or put in its place, and not just counted. */
	bool checks;
	uint32_t rank;
	uint32_t inflows;
	uint32_t receives;		/* That each inflow should have. */
	struct fm_collective_spec spec; /* Of a matrix: its ranks, tree and longest outflow. */
	uint64_t chunk;			/* The same at all ranks. */
	uint64_t largest;		/* Of this rank's messages. */
};

struct fm_iterated fm_iterated_make(const struct fm_task *task, const struct fm_grant *grant);
/* Fails with FM_UNSUPPORTED if the grant or a setting rules the task out. */
int fm_iterated_check(const struct fm_task *task, const struct fm_grant *grant,
		      struct fm_error *error);

/* This rail's share of a pair's bytes. */
static inline uint64_t fm_matrix_bytes(const struct fm_task *task, const struct fm_peer_plan *plan)
{
	return fm_rail_share(plan->bytes, task->rail, FM_MAX(task->rails, 1U));
}

#endif
