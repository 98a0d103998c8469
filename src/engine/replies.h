/* The server's half of a call, and how either end sends and checks its message. */
#ifndef FABMARK_ENGINE_REPLIES_H
#define FABMARK_ENGINE_REPLIES_H

#include "engine/arrive.h"

void fm_replies_prepare(const struct fm_thread *thread, struct fm_peer *peer);
void fm_replies_take_request(struct fm_thread *thread, struct fm_peer *peer, const char *payload,
			     struct fm_call_message request);
/* As fm_calls_receive, on a thread that only serves. */
const struct fm_completion *fm_replies_receive(struct fm_thread *thread,
					       const struct fm_completion *first);
/* Sends the replies that the peer has room for, and leaves the rest owed. */
void fm_replies_send(struct fm_thread *thread, struct fm_peer *peer);

/* As fm_post_load. */
char *fm_call_load(struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot,
		   struct fm_transfer *transfer, struct fm_call_message message);
/* Fails the thread, and says so, if the payload is wrong. */
bool fm_call_verify(struct fm_thread *thread, const struct fm_peer *peer, const char *payload,
		    struct fm_call_message message);

FM_HOT bool fm_call_is_injected(const struct fm_shape *shape, size_t size)
{
	return size <= shape->inject_limit;
}

/* What the caller knows, mostly when it is compiled. */
struct fm_call_way {
	bool request, bare;
};

/* Posts a request or a reply from the slot. If the provider refuses, the peer is left owed it. */
FM_HOT bool fm_call_send(struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot,
			 struct fm_call_message message, struct fm_call_way way)
{
	unsigned variant = fm_call_is_injected(&thread->shape, message.size) ? FM_VARIANT_QUIET : 0;
	struct fm_transfer *transfer = &peer->tx.transfers[message.part * FM_VARIANTS + variant];
	const struct fm_stamp stamp = {
		.sequence = message.sequence, .handle = peer->remote.handle, .part = message.part};

	transfer->length = transfer->prefix + message.size;
	transfer->data = fm_call_to_data(&stamp, peer->remote.control_bits);

	char *buffer =
		way.bare ? peer->tx.source : fm_call_load(thread, peer, slot, transfer, message);

	if (way.request)
		slot->posted = fm_clock_now(&thread->clock);

	ssize_t result = fm_post(transfer, buffer, slot);

	thread->busy = true;
	peer->tx.refused = false;
	if (FM_LIKELY(result == 0)) {
		peer->tx.posted++;
		return true;
	}
	fm_thread_refused(thread, peer, way.request ? slot->tally : peer->counts.tally, result);
	fm_peer_owe(thread, peer, FM_OWES_VOLLEY);
	return false;
}

/* A poll's completions end with a remote write, which is none. */
FM_HOT bool fm_is_bare_call(const struct fm_completion *completion)
{
	return !(completion->flags & FM_DONE_REMOTE_WRITE) &&
	       ((const struct fm_slot *)completion->context)->kind == FM_SLOT_PLAIN_RECEIVE &&
	       !fm_is_control(completion);
}

#endif
