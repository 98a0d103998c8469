#include "engine/closed_loop.h"

#include "engine/credits.h"
#include "engine/post.h"

/* So that looking for the one peer that has room never keeps the thread from polling. */
enum { DRAWS_PER_TURN = 256 };

/* A drawn part is kept until it is taken, so that the seed alone decides the mix. */
static bool peek(struct fm_thread *thread, struct fm_peer *peer, struct fm_batch *next)
{
	struct fm_draws *draws = &thread->generator.draws;
	uint64_t count = FM_MIN(thread->shape.batch, thread->quota);

	if (draws->at_random)
		count = FM_MIN(count, peer->queue.drawn);
	if (count == 0)
		return false;
	if (!draws->has_part) {
		draws->part = fm_draw_part(thread);
		draws->place = fm_draw_place(thread);
	}
	draws->has_part = true;
	/* A batch window need not hold a whole number of batches. */
	*next = (struct fm_batch){
		.left = (uint32_t)FM_MIN(count, FM_MAX(peer->sender.allowance, 1U)),
		.part = draws->part,
		.place = draws->place,
		.measured = peer->counts.tally == peer->counts.window,
	};
	return true;
}

static void take(struct fm_thread *thread, struct fm_peer *peer, const struct fm_batch *next)
{
	struct fm_draws *draws = &thread->generator.draws;

	draws->has_part = false;
	fm_batch_tally(peer, next)->offered += next->left;
	thread->quota -= next->left;
	if (thread->quota == 0)
		thread->attention_at = 0;
	if (!draws->at_random)
		return;
	draws->waiting_ops -= next->left;
	peer->queue.drawn -= next->left;
	draws->waiting_peers -= peer->queue.drawn == 0;
}

/*
 * Operations that are drawn for a peer without room wait for that peer alone. So the seed decides
 * each peer's share of a count, and a slow peer holds back no other.
 */
static void draw_batch(struct fm_thread *thread)
{
	struct fm_draws *draws = &thread->generator.draws;
	struct fm_peer *peer = fm_draw_peer(thread);
	uint64_t count = FM_MIN(thread->shape.batch, thread->quota - draws->waiting_ops);

	if (peer->queue.drawn == 0) {
		draws->waiting_peers++;
		fm_peer_wake(thread, peer);
	}
	peer->queue.drawn += count;
	draws->waiting_ops += count;
	thread->busy = true;
	/* The whole count is dealt out, so each flow ends as soon as its own share is done. */
	for (uint32_t i = 0; draws->waiting_ops == thread->quota && i < thread->initiating; i++)
		fm_peer_probe_when_posted(thread, thread->peers[i], FM_CONTROL_CLOSE);
}

static bool needs_draw(const struct fm_thread *thread)
{
	const struct fm_draws *draws = &thread->generator.draws;

	return draws->at_random && draws->waiting_peers < thread->initiating &&
	       draws->waiting_ops < thread->quota;
}

void fm_closed_loop_feed(struct fm_thread *thread)
{
	uint32_t budget = (FM_BURST + thread->shape.batch - 1) / thread->shape.batch;

	fm_post_retry_refused(thread);
	for (int draws = 0;; draws++) {
		budget = fm_post_turns(thread, budget, peek, take);
		if (budget == 0 || draws == DRAWS_PER_TURN || !needs_draw(thread))
			return;
		draw_batch(thread);
	}
}
