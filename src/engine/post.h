/* Posting operations that differ from each other, or that have to be followed one by one. */
#ifndef FABMARK_ENGINE_POST_H
#define FABMARK_ENGINE_POST_H

#include "engine/thread.h"

/* The closed loop's generator, for any operations. */
void fm_post_closed_loop(struct fm_thread *thread);
/* Makes a payload ready and aims the transfer. Returns the buffer to post. */
char *fm_post_load(struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot,
		   struct fm_transfer *transfer, const struct fm_stamp *stamp);
bool fm_post_has_room(const struct fm_thread *thread, const struct fm_batch *batch);
/* Posts the rest of thread->batch, and says whether it could. */
bool fm_post_batch(struct fm_thread *thread);
/* All that was allowed has been posted to the peer. */
void fm_post_allowance_spent(struct fm_thread *thread, struct fm_peer *peer);

uint8_t fm_draw_part(struct fm_thread *thread);
struct fm_peer *fm_draw_peer(struct fm_thread *thread);
/* Starts the random draws and the rotation over peers from their beginning. */
void fm_thread_reset_draws(struct fm_thread *thread);

#endif
