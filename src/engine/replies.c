#include "engine/replies.h"

#include "engine/post.h"

char *fm_call_load(struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot,
		   struct fm_transfer *transfer, struct fm_call_message message)
{
	const struct fm_stamp stamp = {
		.sequence = message.sequence, .handle = peer->remote.handle, .part = message.part};

	return fm_post_load(thread, peer, slot, transfer, &stamp);
}

bool fm_call_verify(struct fm_thread *thread, const struct fm_peer *peer, const char *payload,
		    struct fm_call_message message)
{
	const struct fm_stamp stamp = {
		.sequence = message.sequence, .handle = peer->handle, .part = message.part};

	return fm_verify(thread, peer, payload, message.size, &stamp);
}

void fm_replies_prepare(const struct fm_thread *thread, struct fm_peer *peer)
{
	peer->calls.capacity = thread->shape.receives + thread->shape.spare;
	peer->calls.replies = fm_alloc(peer->calls.capacity, sizeof(*peer->calls.replies));
}

/* Returns whether the request is a new one. */
static bool count_datagram(struct fm_peer *peer, uint64_t sequence)
{
	enum fm_order order = fm_sequencer_take(peer->receiver.sequencer, sequence);

	peer->position = peer->receiver.sequencer->frontier;
	return order != FM_DUPLICATE;
}

FM_HOT bool send_reply(struct fm_thread *thread, struct fm_peer *peer, struct fm_call_message reply,
		       bool bare)
{
	struct fm_peer_tx *tx = &peer->tx;
	struct fm_slot *slot = tx->free;
	bool injected = fm_call_is_injected(&thread->shape, reply.size);

	if (!slot || tx->in_flight >= thread->shape.tx_size ||
	    !fm_call_send(thread, peer, slot, reply, (struct fm_call_way){.bare = bare}))
		return false;
	if (!injected) {
		tx->free = slot->next;
		tx->in_flight++;
	}
	return true;
}

static void queue_reply(struct fm_thread *thread, struct fm_peer *peer,
			struct fm_call_message reply)
{
	struct fm_peer_calls *calls = &peer->calls;

	/* Late datagrams come on top of the credits. One that does not fit is lost. */
	if (calls->count == calls->capacity) {
		if (!thread->shape.lossy)
			fm_thread_reject(thread, peer, "is a request for which it had no credit");
		return;
	}
	calls->replies[(calls->head + calls->count++) % calls->capacity] = reply;
	fm_peer_owe(thread, peer, FM_OWES_VOLLEY);
}

FM_HOT void take_request(struct fm_thread *thread, struct fm_peer *peer, const char *payload,
			 struct fm_call_message message, bool bare)
{
	const struct fm_shape *shape = &thread->shape;

	if (!fm_shape_part_holds(shape, message.part, message.size)) {
		fm_thread_reject(thread, peer, "has the wrong length or header");
		return;
	}
	if (!bare && shape->verify && !fm_call_verify(thread, peer, payload, message))
		return;
	if (bare || !shape->lossy)
		peer->position++;
	else if (!count_datagram(peer, message.sequence))
		return;
	message.size = fm_reply_size(shape, message.part, message.size);
	if (!shape->replies_first || peer->calls.count > 0 || thread->controls.unposted ||
	    !send_reply(thread, peer, message, bare))
		queue_reply(thread, peer, message);
}

void fm_replies_take_request(struct fm_thread *thread, struct fm_peer *peer, const char *payload,
			     struct fm_call_message request)
{
	take_request(thread, peer, payload, request, false);
}

const struct fm_completion *fm_replies_receive(struct fm_thread *thread,
					       const struct fm_completion *first)
{
	const struct fm_completion *next = first;

	do {
		struct fm_peer *peer = fm_call_sender(thread, next);

		if (FM_LIKELY(peer != NULL))
			take_request(thread, peer, NULL,
				     fm_call_in_data(&thread->shape, peer, next), true);
		fm_repost(thread, next->context);
	} while (fm_is_bare_call(++next));
	return next;
}

void fm_replies_send(struct fm_thread *thread, struct fm_peer *peer)
{
	struct fm_peer_calls *calls = &peer->calls;

	for (; calls->count > 0; calls->count--) {
		if (!send_reply(thread, peer, calls->replies[calls->head],
				thread->shape.bare_calls))
			return;
		calls->head++;
		if (calls->head == calls->capacity)
			calls->head = 0;
	}
	peer->owed &= ~(unsigned)FM_OWES_VOLLEY;
}
