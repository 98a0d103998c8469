/* The server's half of a call, and how either end sends and checks its message. */
#ifndef FABMARK_ENGINE_REPLIES_H
#define FABMARK_ENGINE_REPLIES_H

#include "engine/thread.h"

void fm_replies_prepare(const struct fm_thread *thread, struct fm_peer *peer);
void fm_replies_take_request(struct fm_thread *thread, struct fm_peer *peer, const char *payload,
			     struct fm_call_message request);
/* Sends the replies that the peer has room for, and leaves the rest owed. */
void fm_replies_send(struct fm_thread *thread, struct fm_peer *peer);

/* Posts a request or a reply from the slot. If the provider refuses, the peer is left owed it. */
bool fm_call_send(struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot,
		  const struct fm_call_message *message);
/* Fails the thread, and says so, if payloads are checked and this one is wrong. */
bool fm_call_verify(struct fm_thread *thread, const struct fm_peer *peer, const char *payload,
		    const struct fm_call_message *message);

FM_HOT bool fm_call_is_injected(const struct fm_shape *shape, size_t size)
{
	return size <= shape->inject_limit;
}

#endif
