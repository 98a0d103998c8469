/* The client's half of a call. */
#include "engine/calls.h"

#include <stdlib.h>

#include "engine/account.h"
#include "engine/overlap.h"
#include "engine/post.h"
#include "engine/replies.h"

FM_HOT bool send_request(struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot,
			 bool bare)
{
	slot->waits = fm_call_is_injected(&thread->shape, slot->size) ? 1 : 2;
	return fm_call_send(thread, peer, slot,
			    (struct fm_call_message){slot->sequence, slot->size, slot->part},
			    (struct fm_call_way){.request = true, .bare = bare});
}

/* Posts the requests that wait, in order, or leaves them owed. */
static void send_requests(struct fm_thread *thread, struct fm_peer *peer)
{
	struct fm_peer_calls *calls = &peer->calls;

	peer->owed &= ~(unsigned)FM_OWES_VOLLEY;
	while (calls->unposted &&
	       send_request(thread, peer, calls->unposted, thread->shape.bare_calls))
		calls->unposted = calls->unposted->next;
}

FM_HOT struct fm_slot *take_slot(struct fm_peer *peer, const struct fm_batch *batch)
{
	struct fm_slot *slot = peer->tx.free;

	peer->tx.free = slot->next;
	peer->tx.in_flight++;
	slot->next = NULL;
	slot->call = NULL;
	slot->tally = fm_batch_tally(peer, batch);
	slot->scheduled = batch->scheduled;
	slot->part = batch->part;
	slot->lost = false;
	return slot;
}

FM_HOT void request(struct fm_thread *thread, struct fm_peer *peer, const struct fm_batch *batch,
		    struct fm_slot *call, bool plain)
{
	struct fm_peer_calls *calls = &peer->calls;
	struct fm_slot *slot = take_slot(peer, batch);

	slot->call = call;
	slot->sequence = peer->sender.sent++;
	slot->size = plain ? (uint32_t)thread->shape.parts->size
			   : fm_batch_size(&thread->shape, batch, slot->sequence);
	*(calls->oldest ? &calls->newest->next : &calls->oldest) = slot;
	calls->newest = slot;
	if (!calls->unposted &&
	    !send_request(thread, peer, slot, plain || thread->shape.bare_calls))
		calls->unposted = slot;
}

bool fm_calls_are_plain(const struct fm_thread *thread)
{
	const struct fm_shape *shape = &thread->shape;

	return shape->bare_calls && shape->drive == FM_DRIVE_CLOSED && !shape->sizes &&
	       shape->part_count == 1 && shape->batch == 1 && shape->fan_out == 1 &&
	       !thread->generator.draws.at_random;
}

void fm_calls_feed(struct fm_thread *thread)
{
	const struct fm_shape *shape = &thread->shape;
	uint64_t budget = FM_MIN(shape->total_depth - thread->in_flight, (uint32_t)FM_BURST);

	for (budget = FM_MIN(budget, thread->quota); budget > 0 && thread->first_ready;) {
		struct fm_peer *peer = thread->first_ready;
		const struct fm_batch one = {.measured = peer->counts.tally == peer->counts.window};
		uint64_t room = fm_peer_room(shape, peer, true);
		uint64_t count = FM_MIN(room, thread->initiating == 1 ? budget : 1);

		fm_thread_pop_ready(thread);
		for (uint64_t i = 0; i < count; i++)
			request(thread, peer, &one, NULL, true);
		fm_batch_tally(peer, &one)->offered += count;
		thread->in_flight += (uint32_t)count;
		thread->quota -= count;
		budget -= count;
		if (thread->quota == 0)
			thread->attention_at = 0;
		if (count < room)
			fm_peer_wake(thread, peer);
	}
}

static bool call_one(struct fm_thread *thread, struct fm_peer *peer)
{
	thread->in_flight++;
	request(thread, peer, &peer->queue.batch, NULL, false);
	return true;
}

/* Moves the next call's servers to the front. */
static void choose_servers(struct fm_thread *thread)
{
	struct fm_fan_out *fan_out = &thread->fan_out;
	uint32_t all = thread->initiating;

	for (uint32_t i = 0; thread->shape.fan_out < all && i < thread->shape.fan_out; i++) {
		if (thread->settings->choice == FM_CHOICE_ROUND_ROBIN) {
			fan_out->servers[i] = thread->peers[fan_out->turn++ % all];
			continue;
		}

		uint32_t drawn = i + fm_random_below(&fan_out->random, all - i);
		struct fm_peer *server = fan_out->servers[drawn];

		fan_out->servers[drawn] = fan_out->servers[i];
		fan_out->servers[i] = server;
	}
}

/* A call waits until all its servers have room, so that its requests leave together. */
static bool call_several(struct fm_thread *thread, struct fm_peer *caller)
{
	struct fm_peer **servers = thread->fan_out.servers;
	struct fm_batch one = caller->queue.batch;

	one.left = 1;
	for (uint32_t i = 0; i < thread->shape.fan_out; i++)
		if (!fm_post_has_room(&thread->shape, servers[i], &one))
			return false;

	struct fm_slot *call = take_slot(caller, &one);

	thread->in_flight++;
	call->word = thread->shape.fan_out;
	call->posted = fm_clock_now(&thread->clock);
	for (uint32_t i = 0; i < thread->shape.fan_out; i++) {
		fm_batch_tally(servers[i], &one)->offered++;
		request(thread, servers[i], &one, call, false);
	}
	choose_servers(thread);
	return true;
}

FM_HOT void record(struct fm_thread *thread, const struct fm_slot *slot)
{
	const struct fm_peer *peer = slot->peer;
	uint64_t ns = thread->now -
		      (thread->shape.drive == FM_DRIVE_OPEN ? slot->scheduled : slot->posted);

	if (slot->call)
		fm_histogram_add(peer->counts.flow_latency, ns);
	else
		fm_record(thread, peer, slot, ns);
}

FM_HOT void finish(struct fm_thread *thread, struct fm_slot *slot)
{
	struct fm_peer *peer = slot->peer;

	peer->tx.in_flight--;
	thread->in_flight -= !slot->call;
	fm_slot_release(slot);
	fm_peer_wake(thread, peer);
	slot->tally->completed++;
	slot->tally->lost += slot->lost;
	slot->tally->received += !slot->lost;
	if (!fm_peer_measures(peer, slot->tally))
		return;
	peer->counts.closed_at = thread->now;
	if (!slot->lost)
		record(thread, slot);
}

static void finish_one_of_several(struct fm_thread *thread, struct fm_slot *call, bool lost)
{
	call->lost |= lost;
	if (--call->word == 0)
		finish(thread, call);
}

FM_HOT void retire(struct fm_thread *thread, struct fm_slot *slot)
{
	if (--slot->waits > 0)
		return;
	if (!slot->lost)
		slot->tally->bytes +=
			slot->size + fm_reply_size(&thread->shape, slot->part, slot->size);
	finish(thread, slot);
	if (slot->call)
		finish_one_of_several(thread, slot->call, slot->lost);
}

void fm_call_retire(struct fm_thread *thread, struct fm_slot *slot)
{
	retire(thread, slot);
}

/* Takes a call off its peer's list of unanswered ones. `before` is NULL for the oldest. */
FM_HOT void settle(struct fm_thread *thread, struct fm_slot *before, struct fm_slot *slot)
{
	struct fm_peer *peer = slot->peer;
	struct fm_peer_calls *calls = &peer->calls;

	*(before ? &before->next : &calls->oldest) = slot->next;
	if (calls->newest == slot)
		calls->newest = before;
	peer->position = calls->oldest ? calls->oldest->sequence : peer->sender.sent;
	fm_peer_wake(thread, peer);
	retire(thread, slot);
}

FM_HOT void take_reply(struct fm_thread *thread, struct fm_peer *peer, const char *payload,
		       struct fm_call_message reply, bool bare)
{
	const struct fm_shape *shape = &thread->shape;
	struct fm_slot *before = NULL;
	struct fm_slot *slot = peer->calls.oldest;

	for (; slot != peer->calls.unposted && slot->sequence != reply.sequence; slot = slot->next)
		before = slot;
	if (slot == peer->calls.unposted && shape->lossy) {
		peer->counts.tally->duplicates++;
		return;
	}
	if (slot == peer->calls.unposted) {
		fm_thread_reject(thread, peer, "answers no request");
		return;
	}
	reply.part = slot->part;
	if (reply.size != fm_reply_size(shape, slot->part, slot->size)) {
		fm_thread_reject(thread, peer, "is a reply of the wrong length");
		return;
	}
	if (!bare && shape->verify && !fm_call_verify(thread, peer, payload, reply))
		return;
	/* An earlier call may be lost. Asking at once keeps it from holding up later ones. */
	if (!bare && before && shape->lossy && !peer->sender.awaiting && !peer->sender.unconfirmed)
		fm_peer_owe(thread, peer, 1U << FM_CONTROL_SYNC);
	settle(thread, before, slot);
}

/* A server replies to all that it has before it acknowledges a probe. */
static void give_up_on_probed(struct fm_thread *thread, struct fm_peer *peer)
{
	struct fm_peer_calls *calls = &peer->calls;

	while (calls->oldest != calls->unposted && calls->oldest->sequence < calls->probed) {
		calls->oldest->lost = true;
		settle(thread, NULL, calls->oldest);
	}
}

static void take_message(struct fm_thread *thread, struct fm_peer *peer, const char *payload,
			 struct fm_call_message message)
{
	if (peer->outgoing)
		take_reply(thread, peer, payload, message, false);
	else
		fm_replies_take_request(thread, peer, payload, message);
}

const struct fm_completion *fm_calls_receive(struct fm_thread *thread,
					     const struct fm_completion *first)
{
	const struct fm_completion *next = first;

	do {
		struct fm_peer *peer = fm_call_sender(thread, next);

		if (FM_LIKELY(peer && peer->outgoing))
			take_reply(thread, peer, NULL, fm_call_in_data(&thread->shape, peer, next),
				   true);
		else if (peer)
			fm_replies_take_request(thread, peer, NULL,
						fm_call_in_data(&thread->shape, peer, next));
		fm_repost(thread, next->context);
	} while (fm_is_bare_call(++next));
	return next;
}

static void send_owed(struct fm_thread *thread, struct fm_peer *peer)
{
	(peer->outgoing ? send_requests : fm_replies_send)(thread, peer);
}

static struct fm_peer *new_caller(struct fm_thread *thread)
{
	struct fm_peer *caller = fm_alloc(1, sizeof(*caller));
	struct fm_peer_tx *tx = &caller->tx;

	*caller = (struct fm_peer){.credits = INT64_MAX,
				   .outgoing = true,
				   .sender.allowance = UINT64_MAX,
				   .plan = thread->peers[0]->plan,
				   .thread = thread};
	fm_peer_make_tallies(caller, &thread->shape);
	fm_peer_prepare_progress(thread, caller);
	tx->slot_count = thread->shape.depth;
	tx->slots = fm_alloc(tx->slot_count, sizeof(*tx->slots));
	for (uint32_t i = 0; i < tx->slot_count; i++) {
		tx->slots[i] = (struct fm_slot){.kind = FM_SLOT_CALL, .peer = caller};
		fm_slot_release(&tx->slots[i]);
	}
	return caller;
}

void fm_calls_prepare_fan_out(struct fm_thread *thread)
{
	struct fm_fan_out *fan_out = &thread->fan_out;

	fan_out->caller = new_caller(thread);
	fan_out->random = fm_random_stream(thread->settings->seed, thread->setup->task->agent);
	fan_out->servers = fm_alloc(thread->initiating, sizeof(struct fm_peer *));
	for (uint32_t i = 0; i < thread->initiating; i++) {
		fan_out->servers[i] = thread->peers[i];
		/* It counts as ready, so that nothing puts it in line. */
		thread->peers[i]->sender.ready = true;
	}
	choose_servers(thread);
	thread->generator.peers = &fan_out->caller;
	thread->generator.peer_count = 1;
}

void fm_calls_prepare(struct fm_thread *thread)
{
	thread->hooks.post = thread->fan_out.caller ? call_several : call_one;
	thread->hooks.called = take_message;
	thread->hooks.retry = send_owed;
	thread->hooks.lost = give_up_on_probed;
	for (uint32_t i = thread->initiating; i < thread->peer_count; i++)
		fm_replies_prepare(thread, thread->peers[i]);
}

void fm_calls_free(struct fm_thread *thread)
{
	if (thread->fan_out.caller)
		fm_peer_free(thread->fan_out.caller);
	free(thread->fan_out.caller);
	free(thread->fan_out.servers);
}
