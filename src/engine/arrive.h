/* Arrivals that take more than counting: control messages, stamps and writes with data. */
#ifndef FABMARK_ENGINE_ARRIVE_H
#define FABMARK_ENGINE_ARRIVE_H

#include "engine/thread.h"

/* Takes any completed receive. */
void fm_arrive_message(struct fm_thread *thread, const struct fm_completion *completion);
/* A short way for the commonest control message: a credit in CQ data, in a plain receive. */
void fm_arrive_credit(struct fm_thread *thread, const struct fm_completion *completion);
void fm_arrive_write(struct fm_thread *thread, const struct fm_completion *completion);
/* Fails the thread for a message from no known peer, and returns NULL. */
struct fm_peer *fm_arrive_unknown(struct fm_thread *thread);

/* Only where control messages are in CQ data. */
FM_HOT bool fm_is_control(const struct fm_completion *received)
{
	return (received->flags & FM_DONE_WITH_DATA) &&
	       fm_control_type_of(received->data) != FM_CONTROL_NONE;
}

FM_HOT struct fm_peer *fm_arrive_by_handle(struct fm_thread *thread, uint32_t handle)
{
	if (FM_LIKELY(handle < thread->all_peer_count &&
		      thread->all_peers[handle].thread == thread))
		return &thread->all_peers[handle];
	return fm_arrive_unknown(thread);
}

/* These two read a request or a reply that is named in CQ data. */
FM_HOT struct fm_peer *fm_call_sender(struct fm_thread *thread,
				      const struct fm_completion *received)
{
	if (FM_UNLIKELY(!(received->flags & FM_DONE_WITH_DATA)))
		return fm_arrive_unknown(thread);
	return fm_arrive_by_handle(
		thread, fm_call_from_data(received->data, thread->shape.control_bits).flow);
}

FM_HOT struct fm_call_message fm_call_in_data(const struct fm_shape *shape,
					      const struct fm_peer *sender,
					      const struct fm_completion *received)
{
	struct fm_control named = fm_call_from_data(received->data, shape->control_bits);

	return (struct fm_call_message){
		fm_sequence_widen(named.sequence, named.sequence_bits, sender->position),
		(uint32_t)(received->length - shape->rx_prefix), named.part};
}

/* The completion is one of the thread's own array. */
FM_HOT struct fm_peer *fm_arrive_by_source(struct fm_thread *thread,
					   const struct fm_completion *received)
{
	const struct fm_slot *slot = received->context;
	struct fm_peer *peer =
		fm_pool_sender(slot->group, thread->sources[received - thread->completions]);

	return FM_LIKELY(peer != NULL) ? peer : fm_arrive_unknown(thread);
}

#endif
