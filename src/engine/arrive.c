#include "engine/arrive.h"

#include "engine/credits.h"
#include "engine/retire.h"

struct fm_peer *fm_arrive_unknown(struct fm_thread *thread)
{
	if (thread->shape.sharing.demux == FM_DEMUX_SOURCE)
		fm_thread_fail(thread, NULL,
			       "the provider gave a message's source as an address that no peer "
			       "has; try --endpoint-per flow");
	else
		fm_thread_reject(thread, NULL, "does not name any sender of this traffic");
	return NULL;
}

static uint64_t expected_sequence(const struct fm_peer *peer)
{
	return peer->outgoing ? peer->sender.sent - 1 : peer->position;
}

/* Each of these returns whether the arrival is a new one. */
static bool number_pong(struct fm_thread *thread, struct fm_peer *peer,
			const struct fm_stamp *stamp)
{
	if (thread->pinged == peer && stamp->sequence == peer->sender.sent - 1)
		return true;
	if (thread->shape.lossy)
		peer->counts.tally->duplicates++;
	else
		fm_thread_reject(thread, peer, "does not answer the latest ping");
	return false;
}

static bool number_datagram(const struct fm_shape *shape, struct fm_peer *peer,
			    const struct fm_stamp *stamp, size_t size)
{
	enum fm_order order = fm_sequencer_take(peer->receiver.sequencer, stamp->sequence);

	peer->position = peer->receiver.sequencer->frontier;
	if (stamp->measured) {
		peer->receiver.losses->received[stamp->part] += order != FM_DUPLICATE;
		if (shape->sizes && order != FM_DUPLICATE)
			peer->receiver.losses->received[shape->part_count + stamp->part] += size;
		peer->receiver.losses->duplicates += order == FM_DUPLICATE;
		peer->receiver.losses->reordered += order == FM_REORDERED;
	}
	return order == FM_IN_ORDER;
}

static bool number_reliable(struct fm_thread *thread, struct fm_peer *peer,
			    const struct fm_stamp *stamp)
{
	if (stamp->sequence >= peer->position + peer->credits) {
		fm_thread_reject(thread, peer, "has a sequence number that was never sent");
		return false;
	}
	if (fm_sequencer_take(peer->receiver.sequencer, stamp->sequence) == FM_DUPLICATE) {
		fm_thread_reject(thread, peer, "repeats the sequence number of an earlier one");
		return false;
	}
	peer->position = fm_sequencer_first_gap(peer->receiver.sequencer, peer->position);
	return true;
}

static bool take_stamped(struct fm_thread *thread, struct fm_peer *peer, const char *payload,
			 size_t size, struct fm_stamp stamp)
{
	const struct fm_shape *shape = &thread->shape;

	/* Put what the stamp has to say, so that a wrong one fails the check like any byte. */
	stamp.handle = peer->handle;
	stamp.measured &= shape->lossy;
	stamp.type = FM_CONTROL_NONE;
	if (shape->verify && !fm_verify(thread, peer, payload, size, &stamp))
		return false;
	if (peer->outgoing)
		return number_pong(thread, peer, &stamp);
	return shape->lossy ? number_datagram(shape, peer, &stamp, size)
			    : number_reliable(thread, peer, &stamp);
}

static void respond(struct fm_thread *thread, struct fm_peer *peer)
{
	if (thread->hooks.arrived)
		thread->hooks.arrived(thread, peer);
	else
		fm_peer_consider_credit(thread, peer);
}

/* A short stamp lacks the part, which its length then tells well enough. */
static bool identify_part(const struct fm_shape *shape, size_t length, struct fm_stamp *stamp)
{
	if (length < FM_STAMP_BYTES)
		for (stamp->part = 0; stamp->part < shape->part_count; stamp->part++)
			if (fm_shape_part_holds(shape, stamp->part, length) &&
			    fm_op_in(shape->parts[stamp->part].op, FM_OPS_MESSAGE))
				break;
	return fm_shape_part_holds(shape, stamp->part, length);
}

/* A message as it arrived. Its head is a copy of its first bytes, if messages are stamped. */
struct message {
	const struct fm_completion *completion;
	const struct fm_slot *slot;
	const char *payload;
	size_t length;
	char head[FM_STAMP_BYTES];
};

static void copy_out(const struct message *message, void *to, size_t offset, size_t size)
{
	const struct fm_pool *pool = message->slot->group;

	pool->buffer.kind->copy_out(to, message->payload + offset, size);
}

static struct fm_peer *find_sender(struct fm_thread *thread, const struct message *message)
{
	const struct fm_completion *completion = message->completion;

	if (message->slot->peer)
		return message->slot->peer;
	if (thread->shape.sharing.demux == FM_DEMUX_STAMP)
		return fm_arrive_by_handle(thread,
					   fm_stamp_read(message->head, message->length, 0).handle);
	if (thread->shape.sharing.demux == FM_DEMUX_SOURCE)
		return fm_arrive_by_source(thread, completion);
	if (thread->shape.sharing.demux == FM_DEMUX_CQ_DATA &&
	    (completion->flags & FM_DONE_WITH_DATA))
		return fm_arrive_by_handle(thread, fm_data_handle(completion->data));
	return fm_arrive_unknown(thread);
}

static struct fm_call_message call_in_stamp(const struct fm_peer *sender,
					    const struct message *message)
{
	struct fm_stamp stamp = fm_stamp_read(message->head, message->length, sender->position);

	/* A stamp that is cut short belongs to the first part. */
	return (struct fm_call_message){stamp.sequence, (uint32_t)message->length,
					message->length < FM_STAMP_BYTES ? 0 : stamp.part};
}

/* A request or a reply has its number and part in CQ data, or else in its stamp. */
static void take_call(struct fm_thread *thread, const struct message *message)
{
	const struct fm_shape *shape = &thread->shape;
	struct fm_peer *peer = shape->control_in_header
				       ? find_sender(thread, message)
				       : fm_call_sender(thread, message->completion);

	if (peer)
		thread->hooks.called(thread, peer, message->payload,
				     shape->control_in_header
					     ? call_in_stamp(peer, message)
					     : fm_call_in_data(shape, peer, message->completion));
}

/* Returns the peer if the message calls for a response. */
static struct fm_peer *take_data(struct fm_thread *thread, const struct message *message)
{
	if (FM_UNLIKELY(thread->shape.calls)) {
		take_call(thread, message);
		return NULL;
	}

	struct fm_peer *peer = find_sender(thread, message);

	if (!peer)
		return NULL;
	if (!thread->shape.stamped) {
		peer->position += !peer->outgoing;
		return peer;
	}
	struct fm_stamp stamp =
		fm_stamp_read(message->head, message->length, expected_sequence(peer));

	if (identify_part(&thread->shape, message->length, &stamp))
		return take_stamped(thread, peer, message->payload, message->length, stamp) ? peer
											    : NULL;
	fm_thread_reject(thread, peer, "has the wrong length or header");
	return NULL;
}

/* Verifies and counts the write with this stamp. */
static void take_write(struct fm_thread *thread, struct fm_peer *peer, struct fm_stamp stamp)
{
	const struct fm_shape *shape = &thread->shape;

	if (stamp.part >= shape->part_count) {
		fm_thread_reject(thread, peer, "has the wrong header");
		return;
	}

	const char *payload = fm_peer_buffer(peer, FM_LANDING, stamp.sequence);
	uint32_t size = fm_written_size(shape, &stamp, peer->outgoing);

	if (shape->calls)
		thread->hooks.called(thread, peer, payload,
				     (struct fm_call_message){stamp.sequence, size, stamp.part});
	else if (take_stamped(thread, peer, payload, size, stamp))
		respond(thread, peer);
}

static bool is_expected(const struct fm_thread *thread, const struct fm_peer *peer,
			enum fm_control_type type)
{
	if (type == FM_CONTROL_CHECK)
		return !peer->outgoing && thread->shape.verify && peer->areas[FM_LANDING].count > 0;
	return type < FM_CONTROL_TYPES && peer->outgoing == (type < FM_CONTROL_SYNC) &&
	       (thread->hooks.told || !fm_control_is_for_generator(type));
}

FM_HOT void take_control(struct fm_thread *thread, struct fm_control *control, size_t length,
			 const struct fm_loss_report *report)
{
	struct fm_peer *peer = fm_arrive_by_handle(thread, control->flow);

	if (!peer)
		return;
	if (FM_UNLIKELY(length != thread->shape.control_length ||
			!is_expected(thread, peer, control->type))) {
		fm_thread_reject(thread, peer,
				 "is neither data nor a control message of this traffic");
		return;
	}
	if (!fm_control_is_for_generator(control->type))
		control->sequence = fm_sequence_widen(control->sequence, control->sequence_bits,
						      peer->position);
	if (control->type == FM_CONTROL_CHECK)
		take_write(thread, peer,
			   (struct fm_stamp){.sequence = control->sequence, .part = control->part});
	else
		fm_control_hear(thread, peer, control, report);
}

/* Returns false if the message has no header with a type, and so is data. */
static bool take_header(struct fm_thread *thread, const struct message *message)
{
	struct fm_control control = fm_control_from_header(message->head);
	struct fm_loss_report report;

	if (message->length < FM_STAMP_BYTES || control.type == FM_CONTROL_NONE)
		return false;
	copy_out(message, &report, FM_STAMP_BYTES, thread->shape.control_length - FM_STAMP_BYTES);
	take_control(thread, &control, message->length, &report);
	return true;
}

static void repost(struct fm_thread *thread, const struct fm_completion *completion)
{
	struct fm_slot *slot = completion->context;
	struct fm_pool *pool = slot->group;

	if (pool->layout.rotates)
		slot->buffer = fm_pool_next_buffer(pool);
	if (slot->kind != FM_SLOT_MULTI_RECEIVE || (completion->flags & FM_DONE_BUFFER_FULL))
		fm_repost(thread, slot);
}

static void take_empty_control(struct fm_thread *thread, const struct fm_completion *completion)
{
	struct fm_control control =
		fm_control_from_data(completion->data, thread->shape.control_bits);

	take_control(thread, &control, completion->length - thread->shape.rx_prefix, NULL);
	repost(thread, completion);
}

void fm_arrive_credit(struct fm_thread *thread, const struct fm_completion *completion)
{
	unsigned flow_bits = thread->shape.control_bits.flow;
	struct fm_peer *peer =
		fm_arrive_by_handle(thread, (uint32_t)fm_low_bits(completion->data, flow_bits));

	if (FM_UNLIKELY(!peer || !peer->outgoing ||
			completion->length != thread->shape.rx_prefix)) {
		take_empty_control(thread, completion);
		return;
	}
	fm_repost(thread, completion->context);
	fm_peer_credit(thread, peer,
		       fm_sequence_widen(completion->data >> flow_bits,
					 FM_CONTROL_TYPE_SHIFT - flow_bits, peer->position));
}

void fm_arrive_message(struct fm_thread *thread, const struct fm_completion *completion)
{
	const struct fm_shape *shape = &thread->shape;
	const struct fm_slot *slot = completion->context;
	const char *buffer =
		slot->kind == FM_SLOT_MULTI_RECEIVE ? completion->buffer : slot->buffer;
	struct message message = {
		completion, slot, NULL, completion->length - shape->rx_prefix, {0}};
	/* With a receive to spare, a pong need not wait for this one to be replaced. */
	bool respond_first = shape->receives > 1;
	struct fm_peer *peer = NULL;

	if (!shape->control_in_header && fm_is_control(completion)) {
		take_empty_control(thread, completion);
		return;
	}
	/* A multi-receive buffer may be given back in an entry of its own, which is empty. */
	if (completion->length > shape->rx_prefix) {
		message.payload = buffer + shape->rx_prefix;
		if (shape->stamped)
			copy_out(&message, message.head, 0,
				 FM_MIN(message.length, sizeof(message.head)));
		if (!shape->control_in_header || !take_header(thread, &message))
			peer = take_data(thread, &message);
	}
	if (peer && respond_first)
		respond(thread, peer);
	repost(thread, completion);
	if (peer && !respond_first)
		respond(thread, peer);
}

void fm_arrive_write(struct fm_thread *thread, const struct fm_completion *completion)
{
	/* Some providers also report plain writes, which carry no data and take no credit. */
	if (!(completion->flags & FM_DONE_WITH_DATA))
		return;
	if (thread->shape.write_data_takes_receive)
		fm_repost(thread, completion->context);

	struct fm_peer *peer = fm_arrive_by_handle(thread, fm_data_handle(completion->data));

	if (peer && (thread->shape.stamped || thread->shape.calls)) {
		take_write(thread, peer,
			   fm_stamp_from_data((uint32_t)completion->data, expected_sequence(peer)));
	} else if (peer) {
		peer->position += !peer->outgoing;
		respond(thread, peer);
	}
}
