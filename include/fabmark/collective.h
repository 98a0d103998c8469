/* Collectives as pure functions: what each rank sends, to whom, and after what. */
#ifndef FABMARK_COLLECTIVE_H
#define FABMARK_COLLECTIVE_H

#include "fabmark/base.h"
#include "fabmark/terms.h"

/* Elements are unsigned 32-bit integers, whose sums are exact in any order. */
enum { FM_ELEMENT_BYTES = 4 };

bool fm_algorithm_applies(enum fm_algorithm algorithm, enum fm_collective collective);
enum fm_algorithm fm_algorithm_default(enum fm_collective collective);
bool fm_collective_reduces(enum fm_collective collective);

/* busbw over algbw, as nccl-tests defines them. 0 for a barrier. */
double fm_collective_bus_factor(enum fm_collective collective, uint32_t ranks);

/*
 * The size that is moved when `asked` is given. As in nccl-tests, it is rounded down to whole
 * elements, and a rank's share to 16 bytes, but here never to nothing. 0 for a barrier.
 */
uint64_t fm_collective_size(enum fm_collective collective, uint32_t ranks, uint64_t asked);

/*
 * Lists the ranks that this one has a flow to, in `targets`, which has room for `ranks`, and
 * returns their number. They are the same for every collective and size.
 */
uint32_t fm_algorithm_targets(enum fm_algorithm algorithm, uint32_t ranks, uint32_t rank,
			      uint32_t *targets);

struct fm_collective_spec {
	enum fm_collective collective;
	enum fm_algorithm algorithm;
	uint32_t ranks;
	uint32_t element; /* Bytes that are never split. */
	uint64_t size;	  /* Of the buffer. A barrier sums one element. */
};

/* The collective that one of several rails runs, on its equal share of the buffer. */
struct fm_collective_spec fm_collective_on_rail(enum fm_collective collective,
						enum fm_algorithm algorithm, uint32_t ranks,
						uint64_t asked, uint32_t rail, uint32_t rails);
uint64_t fm_rail_share(uint64_t count, uint32_t rail, uint32_t rails);

/* A rank's buffer. An all-to-all has its output after its input, and the others work in place. */
uint64_t fm_collective_buffer_bytes(const struct fm_collective_spec *spec);
/* The longest message that its steps are best cut into. */
uint64_t fm_collective_chunk(const struct fm_collective_spec *spec);

/* What the receiver does with the bytes of a move. */
enum fm_move_use {
	FM_MOVE_STORE,	/* They belong at `target` in its buffer. */
	FM_MOVE_ADD,	/* They are added to what is there. */
	FM_MOVE_TAKE,	/* They need only arrive. */
	FM_MOVE_SIGNAL, /* Likewise, and they are not payload. */
};

#define FM_AFTER_NOTHING UINT32_MAX
#define FM_AFTER_ALL (UINT32_MAX - 1) /* Of the earlier steps. */

/*
 * One step of a rank: its end of a move of bytes between two ranks. The steps of one flow run in
 * the order of their list, and all others at once, each chunk as soon as fm_move_may_reach allows.
 */
struct fm_move {
	bool sends;
	enum fm_move_use use;
	uint32_t peer;	 /* A rank. */
	uint32_t after;	 /* The earlier step that it depends on. */
	uint64_t offset; /* In this rank's buffer. */
	uint64_t target; /* In the receiver's. */
	uint64_t length;
};

/* Starts zeroed. Free `items`. */
struct fm_moves {
	struct fm_move *items;
	uint32_t count;
};

/* Appends a step and returns its number. An empty one is left out, and gives its own `after`. */
uint32_t fm_moves_add(struct fm_moves *moves, struct fm_move move);

/* Appends a rank's steps, of which there are at most four per rank. */
void fm_collective_steps(const struct fm_collective_spec *spec, uint32_t rank,
			 struct fm_moves *moves);

/* Appends the steps by which no rank goes on until all have done their earlier ones. */
void fm_tree_fence_steps(uint32_t ranks, uint32_t rank, struct fm_moves *moves);

/*
 * Whether a step may go on to its first `reach` bytes, when the one that it depends on has done
 * `done`. It follows that one byte for byte if it lies within it, and otherwise waits for its end.
 */
static inline bool fm_move_may_reach(const struct fm_move *move, uint64_t reach,
				     const struct fm_move *earlier, uint64_t done)
{
	return done == earlier->length ||
	       (move->offset >= earlier->offset &&
		move->offset + move->length <= earlier->offset + earlier->length &&
		move->offset + reach <= earlier->offset + done);
}

#endif
