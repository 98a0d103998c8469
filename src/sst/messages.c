/* Carries rings in messages that may be lost, repeated or reordered. */
#include "sst/replica.h"

static void repost(struct fm_sst *table, struct fm_slot *slot)
{
	if (fm_post(slot->transfer, slot->buffer, slot) == 0)
		return;
	slot->next = table->unposted;
	table->unposted = slot;
}

static bool send_frame(struct fm_sst *table, struct fm_sst_peer *peer, uint32_t sequence,
		       struct fm_sst_frame frame)
{
	struct fm_slot *slot = peer->free_slots;
	size_t prefix = table->view.grant->tx_prefix;
	struct fm_sst_header header = {
		.token = peer->token,
		.row = table->view.self,
		.consumed = peer->consumed,
		.ack = peer->ack,
		.position = frame.position,
		.sequence = sequence,
		.length = frame.length,
	};

	if (!slot)
		return false;
	memcpy(slot->buffer + prefix, &header, sizeof(header));
	fm_ring_copy_out(&peer->out, frame.position, slot->buffer + prefix + sizeof(header),
			 frame.length);
	peer->signalled.length = prefix + sizeof(header) + frame.length;
	/* An error may pass, as loss does. If it lasts, the peers freeze each other. */
	if (fm_post(&peer->signalled, slot->buffer, slot) != 0) {
		table->view.retries++;
		return false;
	}
	peer->free_slots = slot->next;
	fm_sst_gave_credit(peer);
	peer->heartbeat_due = false;
	return true;
}

static void send_heartbeat(struct fm_sst *table, struct fm_sst_peer *peer)
{
	send_frame(table, peer, 0, (struct fm_sst_frame){0});
}

static void flush(struct fm_sst *table, struct fm_sst_peer *peer)
{
	struct fm_frames *frames = &peer->frames;

	for (uint32_t sequence = 0; fm_frames_due(frames, &sequence);) {
		if (!send_frame(table, peer, sequence, *fm_frames_at(frames, sequence)))
			return;
		fm_frames_repeated(frames, sequence);
		table->view.retransmissions++;
	}
	while (peer->sent < peer->staged && !fm_frames_full(frames)) {
		uint64_t size = FM_MIN(peer->staged - peer->sent, peer->frame_bytes);
		struct fm_sst_frame frame = {peer->sent, (uint32_t)size};

		if (!send_frame(table, peer, frames->next, frame))
			return;
		fm_frames_sent(frames, frame, table->view.now);
		peer->sent += size;
	}
}

static void run_timers(struct fm_sst *table, struct fm_sst_peer *peer)
{
	struct fm_slot *refused = table->unposted;

	table->unposted = NULL;
	for (struct fm_slot *next = NULL; refused; refused = next) {
		next = refused->next;
		repost(table, refused);
	}
	fm_frames_check_timer(&peer->frames, table->view.now);
	if (peer->uncredited > 0 && table->view.now - peer->uncredited_since >= FM_ACK_DELAY)
		peer->heartbeat_due = true;
}

static void land(struct fm_sst *table, struct fm_sst_peer *peer, const struct fm_sst_header *header,
		 const char *bytes)
{
	bool fits = header->position - peer->consumed <= peer->in.size - header->length;
	bool is_new = fits && fm_frame_ack_add(&peer->ack, header->sequence);

	if (is_new)
		fm_ring_copy_in(&peer->in, header->position, bytes, header->length);
	if (peer->uncredited++ == 0)
		peer->uncredited_since = table->view.now;
	/* A repeat means that an acknowledgement was lost, and a gap that a frame may have been. */
	if (!is_new || peer->ack.beyond != 0)
		peer->heartbeat_due = true;
}

static void take_message(struct fm_sst *table, const char *message, size_t size)
{
	struct fm_sst_header header;

	memcpy(&header, message, sizeof(header));
	if (header.token != table->token || header.row >= table->view.members ||
	    header.length > FM_MIN(size - sizeof(header), table->frame_bytes))
		return;

	struct fm_sst_peer *peer = &table->peers[header.row];

	if (!peer->live)
		return;
	peer->heard = true;
	fm_sst_take_credit(peer, (uint32_t)header.consumed);
	fm_frames_take_ack(&peer->frames, header.ack, table->view.now);
	if (header.length > 0)
		land(table, peer, &header, message + sizeof(header));
	table->unsettled = true;
}

/* The first peer of the endpoint that posted a receive, or NULL if the context is no receive. */
static struct fm_sst_peer *receiver_of(const struct fm_sst *table, const void *context)
{
	for (const struct fm_ep *ep = table->eps; ep < table->eps + table->view.endpoints; ep++)
		if (fm_pool_has_slot(&ep->own_pool, context))
			return &table->peers[ep->load.first];
	return NULL;
}

static void finished(struct fm_sst *table, void *context, const struct fm_completion *completion,
		     const struct fm_cq_fault *fault)
{
	size_t prefix = table->view.grant->rx_prefix;
	struct fm_sst_peer *sent_to = fm_sst_release_slot(table, context);
	struct fm_sst_peer *peer = sent_to ? sent_to : receiver_of(table, context);
	struct fm_slot *slot = context;

	if (!peer)
		return;
	if (!completion && fault->fatal && table->view.grant->connected) {
		fm_sst_freeze(table, peer, fault->cause);
	} else if (!sent_to) {
		if (completion && completion->length >= prefix + sizeof(struct fm_sst_header))
			take_message(table, slot->buffer + prefix, completion->length - prefix);
		repost(table, slot);
	}
}

const struct fm_sst_transport fm_sst_messages = {flush, send_heartbeat, run_timers, finished};
