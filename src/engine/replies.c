#include "engine/replies.h"

#include "engine/post.h"

bool fm_call_send(struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot,
		  const struct fm_call_message *message)
{
	const struct fm_shape *shape = &thread->shape;
	unsigned variant = fm_call_is_injected(shape, message->size) ? FM_VARIANT_QUIET : 0;
	struct fm_transfer *transfer = &peer->tx.transfers[message->part * FM_VARIANTS + variant];
	const struct fm_stamp stamp = {.sequence = message->sequence,
				       .handle = peer->remote.handle,
				       .part = message->part};

	transfer->length = transfer->prefix + message->size;
	transfer->data = fm_call_to_data(&stamp, peer->remote.control_bits);

	char *buffer = fm_post_load(thread, peer, slot, transfer, &stamp);

	if (peer->outgoing)
		slot->posted = fm_clock_now(&thread->clock);

	ssize_t result = fm_post(transfer, buffer, slot);

	thread->busy = true;
	peer->tx.refused = false;
	peer->tx.posted += result == 0;
	if (FM_LIKELY(result == 0))
		return true;
	fm_thread_refused(thread, peer, peer->outgoing ? slot->tally : peer->counts.tally, result);
	fm_peer_owe(thread, peer, FM_OWES_VOLLEY);
	return false;
}

bool fm_call_verify(struct fm_thread *thread, const struct fm_peer *peer, const char *payload,
		    const struct fm_call_message *message)
{
	const struct fm_stamp stamp = {
		.sequence = message->sequence, .handle = peer->handle, .part = message->part};

	return !thread->shape.verify || fm_verify(thread, peer, payload, message->size, &stamp);
}

void fm_replies_prepare(const struct fm_thread *thread, struct fm_peer *peer)
{
	peer->calls.capacity = thread->shape.receives + thread->shape.spare;
	peer->calls.replies = fm_alloc(peer->calls.capacity, sizeof(*peer->calls.replies));
}

/* Returns whether the request is a new one. */
static bool count_request(const struct fm_shape *shape, struct fm_peer *peer, uint64_t sequence)
{
	if (!shape->lossy) {
		peer->position++;
		return true;
	}

	enum fm_order order = fm_sequencer_take(peer->receiver.sequencer, sequence);

	peer->position = peer->receiver.sequencer->frontier;
	return order != FM_DUPLICATE;
}

void fm_replies_take_request(struct fm_thread *thread, struct fm_peer *peer, const char *payload,
			     struct fm_call_message request)
{
	const struct fm_shape *shape = &thread->shape;
	struct fm_peer_calls *calls = &peer->calls;

	if (!fm_shape_part_holds(shape, request.part, request.size)) {
		fm_thread_reject(thread, peer, "has the wrong length or header");
		return;
	}
	if (!fm_call_verify(thread, peer, payload, &request) ||
	    !count_request(shape, peer, request.sequence))
		return;
	/* Late datagrams come on top of the credits. One that does not fit is lost. */
	if (calls->count == calls->capacity) {
		if (!shape->lossy)
			fm_thread_reject(thread, peer, "is a request for which it had no credit");
		return;
	}
	request.size = fm_reply_size(shape, request.part, request.size);
	calls->replies[(calls->head + calls->count++) % calls->capacity] = request;
	/* The reply promises a receive, so it waits until this one has been posted again. */
	fm_peer_owe(thread, peer, FM_OWES_VOLLEY);
}

void fm_replies_send(struct fm_thread *thread, struct fm_peer *peer)
{
	struct fm_peer_calls *calls = &peer->calls;
	struct fm_peer_tx *tx = &peer->tx;

	for (; calls->count > 0; calls->count--) {
		const struct fm_call_message *reply = &calls->replies[calls->head];
		struct fm_slot *slot = tx->free;

		if (!slot || tx->in_flight >= thread->shape.tx_size ||
		    !fm_call_send(thread, peer, slot, reply))
			return;
		if (!fm_call_is_injected(&thread->shape, reply->size)) {
			tx->free = slot->next;
			tx->in_flight++;
		}
		calls->head++;
		if (calls->head == calls->capacity)
			calls->head = 0;
	}
	peer->owed &= ~(unsigned)FM_OWES_VOLLEY;
}
