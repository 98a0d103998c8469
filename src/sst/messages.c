/* Carries rings in messages that may be lost, repeated or reordered. */
#include "sst/table.h"

static void post_receives(struct fm_sst_link *link)
{
	while (link->unposted &&
	       fm_post(&link->receive, link->unposted->buffer, link->unposted) == 0)
		link->unposted = link->unposted->next;
}

static void prepare(struct fm_sst *table, struct fm_sst_link *link)
{
	struct fm_transfer_spec spec = {
		.op = FM_OP_SEND,
		.size = sizeof(struct fm_sst_envelope) + table->frame_bytes,
		.peer = link->peer,
		.descriptor = link->region.descriptor,
	};

	/* No injects: on some devices only completions show that the send queue has room. */
	fm_transfer_prepare(&link->signalled, link->endpoint, &spec);
	fm_transfer_prepare_receive(&link->receive, link->endpoint, FM_RECEIVE_MESSAGE, &spec);
	post_receives(link);
}

static bool send_frame(struct fm_sst *table, struct fm_sst_link *link, uint32_t sequence,
		       struct fm_sst_frame frame)
{
	struct fm_sst_slot *slot = link->free_slots;
	size_t prefix = table->view.grant->tx_prefix;
	struct fm_sst_envelope envelope = {
		.token = link->token,
		.row = table->view.self,
		.consumed = link->consumed,
		.receipt = link->receipt,
		.position = frame.position,
		.sequence = sequence,
		.length = frame.length,
	};

	if (!slot)
		return false;
	memcpy(slot->buffer + prefix, &envelope, sizeof(envelope));
	fm_ring_copy_out(&link->out, frame.position, slot->buffer + prefix + sizeof(envelope),
			 frame.length);
	link->signalled.length = prefix + sizeof(envelope) + frame.length;
	/* An error may pass, as loss does. If it lasts, the peers freeze each other. */
	if (fm_post(&link->signalled, slot->buffer, slot) != 0) {
		table->view.retries++;
		return false;
	}
	link->free_slots = slot->next;
	link->told = link->consumed;
	link->untold = 0;
	link->must_tell = false;
	return true;
}

static void tell(struct fm_sst *table, struct fm_sst_link *link)
{
	send_frame(table, link, 0, (struct fm_sst_frame){0});
}

static void flush(struct fm_sst *table, struct fm_sst_link *link)
{
	struct fm_frames *frames = &link->frames;

	for (uint32_t sequence = 0; fm_frames_due(frames, &sequence);) {
		if (!send_frame(table, link, sequence, *fm_frames_at(frames, sequence)))
			return;
		fm_frames_repeated(frames, sequence);
		table->view.retransmissions++;
	}
	while (link->sent < link->staged && !fm_frames_full(frames)) {
		uint64_t size = FM_MIN(link->staged - link->sent, link->frame_bytes);
		struct fm_sst_frame frame = {link->sent, (uint32_t)size};

		if (!send_frame(table, link, frames->next, frame))
			return;
		fm_frames_sent(frames, frame, table->view.now);
		link->sent += size;
	}
}

static void tend(struct fm_sst *table, struct fm_sst_link *link)
{
	post_receives(link);
	fm_frames_check_timer(&link->frames, table->view.now);
	if (link->untold > 0 && table->view.now - link->untold_since >= FM_RECEIPT_DELAY)
		link->must_tell = true;
}

static void land(struct fm_sst *table, struct fm_sst_link *link,
		 const struct fm_sst_envelope *envelope, const char *bytes)
{
	bool fits = envelope->position - link->consumed <= link->in.size - envelope->length;
	bool is_new = fits && fm_receipt_add(&link->receipt, envelope->sequence);

	if (is_new)
		fm_ring_copy_in(&link->in, envelope->position, bytes, envelope->length);
	if (link->untold++ == 0)
		link->untold_since = table->view.now;
	/* A repeat means that a receipt was lost, and a gap that a frame may have been. */
	if (!is_new || link->receipt.beyond != 0)
		link->must_tell = true;
}

static void open_envelope(struct fm_sst *table, const char *message, size_t size)
{
	struct fm_sst_envelope envelope;

	memcpy(&envelope, message, sizeof(envelope));
	if (envelope.token != table->token || envelope.row >= table->view.members ||
	    envelope.length > FM_MIN(size - sizeof(envelope), table->frame_bytes))
		return;

	struct fm_sst_link *link = &table->links[envelope.row];

	if (!link->live)
		return;
	link->heard = true;
	fm_sst_take_credit(link, (uint32_t)envelope.consumed);
	fm_frames_take_receipt(&link->frames, envelope.receipt, table->view.now);
	if (envelope.length > 0)
		land(table, link, &envelope, message + sizeof(envelope));
	table->unsettled = true;
}

/* A receive belongs to the link that posted it, but takes any peer's message. */
static void finished(struct fm_sst *table, struct fm_sst_slot *slot,
		     const struct fm_completion *completion, const struct fm_cq_fault *fault)
{
	size_t prefix = table->view.grant->rx_prefix;

	if (!completion && fault->fatal && table->view.grant->connected) {
		fm_sst_freeze_link(table, slot->link, fault->cause);
		return;
	}
	if (!slot->receives) {
		fm_sst_push_slot(&slot->link->free_slots, slot);
		return;
	}
	if (completion && completion->length >= prefix + sizeof(struct fm_sst_envelope))
		open_envelope(table, slot->buffer + prefix, completion->length - prefix);
	fm_sst_push_slot(&slot->link->unposted, slot);
	post_receives(slot->link);
}

const struct fm_sst_carrier fm_sst_messages = {prepare, flush, tell, tend, finished};
