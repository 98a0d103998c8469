/*
 * What generators share: posting batches within each peer's room, and drawing peers and parts.
 * Each peer has its own queue, so one that is stalled or that the provider refuses stops no other.
 */
#ifndef FABMARK_ENGINE_POST_H
#define FABMARK_ENGINE_POST_H

#include "engine/thread.h"

/* Makes a payload ready and aims the transfer. Returns the buffer to post. */
char *fm_post_load(struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot,
		   struct fm_transfer *transfer, const struct fm_stamp *stamp);
/* Posts the rest of the peer's batch. If the provider refuses, the peer is set aside. */
void fm_post_batch(struct fm_thread *thread, struct fm_peer *peer);
/* The `post` hook of a stream whose sizes are drawn. */
bool fm_post_drawn(struct fm_thread *thread, struct fm_peer *peer);
/* Puts those peers back in line. A generator calls it once per poll. */
void fm_post_retry_refused(struct fm_thread *thread);
/* All that was allowed has been posted to the peer. */
void fm_post_allowance_spent(struct fm_thread *thread, struct fm_peer *peer);

uint8_t fm_draw_part(struct fm_thread *thread);
/* Where an operation falls within its class of sizes. */
FM_HOT uint16_t fm_draw_place(struct fm_thread *thread)
{
	return FM_UNLIKELY(thread->shape.sizes != NULL)
		       ? (uint16_t)fm_random_next(&thread->generator.draws.parts)
		       : 0;
}

struct fm_peer *fm_draw_peer(struct fm_thread *thread);
/* Starts the random draws and the rotation over peers from their beginning. */
void fm_thread_reset_draws(struct fm_thread *thread);

/* Until fm_post_retry_refused. It counts as ready, so that nothing puts it in line meanwhile. */
FM_HOT void fm_post_set_aside(struct fm_thread *thread, struct fm_peer *peer)
{
	peer->sender.ready = true;
	peer->sender.next_ready = thread->generator.refused;
	thread->generator.refused = peer;
}

FM_HOT bool fm_post_has_room(const struct fm_shape *shape, const struct fm_peer *peer,
			     const struct fm_batch *batch)
{
	return fm_peer_room(shape, peer, shape->parts[batch->part].seen) >= batch->left &&
	       !fm_peer_probes_block(shape, peer, batch->left);
}

/*
 * Posts one batch to each ready peer in turn, up to `budget` batches, and returns what is left of
 * that. `peek` gives a peer's next batch, if it has one, and `take` follows if the batch fits.
 */
FM_HOT uint32_t fm_post_turns(struct fm_thread *thread, uint32_t budget,
			      bool (*peek)(struct fm_thread *thread, struct fm_peer *peer,
					   struct fm_batch *next),
			      void (*take)(struct fm_thread *thread, struct fm_peer *peer,
					   const struct fm_batch *next))
{
	while (budget > 0 && thread->first_ready) {
		struct fm_peer *peer = thread->first_ready;
		struct fm_batch next = peer->queue.batch;
		bool begun = next.left > 0;
		bool fits = (begun || peek(thread, peer, &next)) &&
			    fm_post_has_room(&thread->shape, peer, &next);

		if (fits && thread->shape.total_depth - thread->in_flight < next.left)
			return 0;
		fm_thread_pop_ready(thread);
		if (!fits)
			continue;
		if (!begun)
			take(thread, peer, &next);
		peer->queue.batch = next;
		fm_post_batch(thread, peer);
		budget--;
	}
	return budget;
}

#endif
