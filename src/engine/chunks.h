/*
 * Runs a rank's steps in chunks, each as soon as what it depends on allows and its flow has a
 * credit. A chunk that comes early waits in its receive, and is credited once it has been used.
 */
#ifndef FABMARK_ENGINE_CHUNKS_H
#define FABMARK_ENGINE_CHUNKS_H

#include "engine/elements.h"
#include "engine/thread.h"
#include "engine/transit.h"

#define FM_NO_STEP UINT32_MAX

struct fm_running_step {
	struct fm_move move;
	struct fm_peer *peer;
	uint64_t done; /* Bytes that have been used, or whose sends have completed. */
	bool opens_flow;
	uint32_t next_of_flow, first_dependent, next_dependent;
};

/* Steps that are ready to be run, any number of times. */
struct fm_step_list {
	struct fm_running_step *steps;
	uint32_t count;
	uint64_t base; /* Of their offsets, in the buffer. */
	uint64_t chunk;
	fm_combine_fn *add; /* NULL if what arrives is only counted. */
};

/* A chunk that has arrived, or whose send has completed. */
struct fm_chunk {
	bool there;
	uint16_t gap;
	uint32_t length;
	uint64_t at;
	struct fm_slot *slot; /* Its receive, if it is in one. */
};

struct fm_chunk_flow {
	uint32_t step;	       /* Of the next chunk to be used, or to complete. */
	uint32_t posting;      /* The step of the next to be posted, */
	uint64_t posted;       /* and how much of that has been. */
	uint64_t completed;    /* Sends, without a gap. */
	struct fm_chunk *ring; /* By sequence number. */
	struct fm_transit transit;
	uint64_t busy_ns, bytes; /* Of an inflow, while measuring. */
};

struct fm_chunks {
	struct fm_chunk_flow *flows; /* By handle. */
	struct fm_peer **by_rank;    /* Each rank's inflow and outflow, or NULL. */
	uint32_t mask;		     /* Of the rings. */
	char *buffer;

	struct fm_step_list *list;
	uint32_t finished; /* Its steps before this one are. */
	bool measured;
	uint32_t salt; /* Of this iteration's elements. */
	uint64_t reducing_ns;
};

void fm_chunks_prepare(struct fm_thread *thread, struct fm_chunks *chunks);
void fm_chunks_free(struct fm_chunks *chunks);
/* Both fail the thread if a step has no flow. Free `steps`. */
struct fm_step_list fm_step_list_of_task(struct fm_thread *thread, const struct fm_chunks *chunks);
/* Gives every rank the maximum of each 64-bit word at the start of the ranks' buffers. */
struct fm_step_list fm_step_list_of_agreement(struct fm_thread *thread,
					      const struct fm_chunks *chunks, size_t bytes);

void fm_chunks_begin(struct fm_thread *thread, struct fm_chunks *chunks, struct fm_step_list *list);
/* Takes the completions of a poll. */
void fm_chunks_take(struct fm_thread *thread, struct fm_chunks *chunks, size_t count);
/* Posts and uses chunks, but not so many that the next poll is long delayed. */
void fm_chunks_work(struct fm_thread *thread, struct fm_chunks *chunks);
/* Tells each sender whose chunk has waited this long for another step that this rank is alive. */
void fm_chunks_reassure(struct fm_thread *thread, const struct fm_chunks *chunks, uint64_t held_ns);

static inline bool fm_chunks_done(const struct fm_chunks *chunks)
{
	return chunks->finished == chunks->list->count;
}

#endif
