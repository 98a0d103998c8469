/*
 * --staged. Payloads are in a GPU's memory, and the provider sees only a pinned mirror of it. A
 * stage stands in for a thread's transfers and completion queues, so the loops above it are those
 * of any other traffic. It holds each post until the payload has been copied out of the GPU, and
 * each arrival until it has been copied in. Copies overlap with other messages' transfers.
 *
 * A target cannot see a read, so the initiator first sends it a FETCH for some number of reads. The
 * target copies that many buffers out, and answers FETCHED.
 */
#ifndef FABMARK_ENGINE_STAGE_H
#define FABMARK_ENGINE_STAGE_H

#include "engine/thread.h"
#include "fabmark/gpu_device.h"

typedef ssize_t fm_post_fn(const struct fm_transfer *transfer, void *buffer, void *context);

struct fm_held_post {
	struct fm_transfer transfer;
	char *buffer;
	struct fm_slot *slot;
	uint64_t copy, read; /* The numbers that it waits for, or 0. */
};

struct fm_stage_peer {
	struct fm_staging *stage;
	struct fm_peer *peer;
	fm_post_fn **calls, *control_call; /* The provider's. */
	char **read_into;		   /* By slot: where its read belongs, or NULL. */

	struct fm_held_post *posts; /* A ring, so that they keep their order. */
	uint32_t capacity, head, count;
	bool active; /* It is in the stage's list of those with work. */
	struct fm_stage_peer *next;

	struct fm_slot message; /* Its one FETCH or FETCHED. */
	bool message_in_flight;
	/* As an initiator of reads from a GPU. */
	bool fetches;
	uint64_t reads, asked, granted;
	/* As their target. `answer_after` is the copy that an owed FETCHED waits for, or 0. */
	uint64_t served, answer_after;
};

struct fm_held_completion {
	struct fm_completion completion;
	uint64_t source, copy;
};

struct fm_stage_queue {
	struct fm_staging *stage;
	struct fm_cq_reader reader; /* The provider's. */
};

enum { FM_HELD_COMPLETIONS = 1024 };

struct fm_staging {
	struct fm_thread *thread;
	struct fm_copier *in, *out; /* NULL at an agent whose payloads are in host memory. */
	struct fm_stage_peer *peers, *first_active;
	struct fm_stage_queue *queues;
	struct fm_held_completion held[FM_HELD_COMPLETIONS];
	uint32_t head, count;
};

/* Takes a prepared thread, and does nothing unless its traffic is staged. Close it in any case. */
int fm_stage_open(struct fm_thread *thread, struct fm_error *error);
/* Before the buffers are freed. */
void fm_stage_close(struct fm_thread *thread);

/* In stage_posts.c. */
ssize_t fm_stage_post(const struct fm_transfer *transfer, void *buffer, void *context);
/* Posts what is no longer waiting for a copy or for a peer. */
void fm_stage_advance(struct fm_staging *stage);
void fm_stage_hear(struct fm_stage_peer *staged, const struct fm_control *control);

#endif
