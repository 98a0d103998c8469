/* Setting a peer up: its part of the endpoint's buffers, its slots and its transfers. */
#include "engine/peer.h"

#include <stdlib.h>

#include "fabmark/random.h"

static enum fm_slot_kind op_slot_kind(const struct fm_peer *peer, const struct fm_shape *shape)
{
	if (shape->calls && peer->outgoing)
		return FM_SLOT_CALL;
	if (shape->replies)
		return FM_SLOT_PING;
	return shape->plain ? FM_SLOT_PLAIN_OP : FM_SLOT_OP;
}

static void add_slot(struct fm_slot *slot, struct fm_slot **list, struct fm_slot value)
{
	*slot = value;
	slot->next = *list;
	*list = slot;
}

static void make_slots(struct fm_peer *peer, const struct fm_place *place,
		       const struct fm_shape *shape)
{
	struct fm_peer_tx *tx = &peer->tx;
	size_t stride = fm_control_area(shape, &peer->tx_ep->load).stride;
	char *controls = peer->tx_ep->controls.memory.start + place->first_control * stride;

	tx->slot_count = peer->areas[FM_SOURCES].count ? shape->depth : 0;
	tx->control_count = fm_control_slots(shape, peer->plan);
	tx->slots = fm_alloc(tx->slot_count + tx->control_count, sizeof(*tx->slots));
	for (uint32_t i = tx->slot_count; i-- > 0;)
		add_slot(&tx->slots[i], &tx->free,
			 (struct fm_slot){.kind = op_slot_kind(peer, shape),
					  .peer = peer,
					  .group = peer,
					  .buffer = fm_peer_buffer(peer, FM_SOURCES, i)});
	for (uint32_t i = tx->control_count; i-- > 0;)
		add_slot(&tx->slots[tx->slot_count + i], &tx->free_controls,
			 (struct fm_slot){.kind = FM_SLOT_CONTROL,
					  .peer = peer,
					  .buffer = controls + i * stride});
	tx->control_stride = stride;
	peer->sender.check_buffers = controls + tx->control_count * stride;
}

static void take_areas(struct fm_peer *peer, const struct fm_place *place,
		       const struct fm_shape *shape)
{
	const struct fm_ep *ep = peer->outgoing ? peer->tx_ep : peer->rx_ep;

	peer->payloads = &ep->payloads;
	for (enum fm_use use = 0; use < FM_USES; use++) {
		bool sends = use == FM_SOURCES;

		if (!(sends ? fm_shape_sends_data : fm_shape_takes_data)(shape, peer->plan))
			continue;
		peer->areas[use] = ep->layout.areas[use];
		peer->areas[use].offset +=
			ep->layout.steps[use] * (sends ? place->sender : place->taker);
	}
	if (peer->areas[FM_SOURCES].count)
		peer->tx.source = fm_peer_buffer(peer, FM_SOURCES, 0);
	if (shape->watched)
		peer->pingpong.watched = fm_peer_buffer(peer, FM_LANDING, 0) + shape->largest - 1;
}

static void fill_readable(const struct fm_peer *peer, const struct fm_shape *shape)
{
	const struct fm_area *readable = &peer->areas[FM_READABLE];

	for (uint32_t i = 0; i < readable->count; i++) {
		struct fm_stamp stamp = fm_readable_stamp(readable, i);

		shape->memory->fill(fm_peer_buffer(peer, FM_READABLE, i), shape->largest, &stamp,
				    peer->secret);
	}
}

void fm_peer_make_tallies(struct fm_peer *peer, const struct fm_shape *shape)
{
	struct fm_peer_counts *counts = &peer->counts;

	/* One more, to keep another thread's tallies off the last one's cache line. */
	counts->warm = fm_alloc(3 * shape->part_count + 1, sizeof(*counts->warm));
	counts->scrap = counts->warm + shape->part_count;
	counts->window = counts->scrap + shape->part_count;
	counts->tally = counts->unmeasured = counts->warm;
}

static void make_records(struct fm_peer *peer, const struct fm_shape *shape)
{
	struct fm_sender *sender = &peer->sender;

	fm_peer_make_tallies(peer, shape);
	if (shape->stamped && !peer->outgoing)
		peer->receiver.sequencer = fm_alloc(1, sizeof(struct fm_sequencer));
	if (shape->lossy && !peer->outgoing)
		peer->receiver.losses = fm_alloc(1, sizeof(struct fm_loss_report));
	if (peer->outgoing && !shape->plain && !shape->replies && !shape->iterated.on) {
		while (sender->awaited_mask + 1 < shape->receives)
			sender->awaited_mask = sender->awaited_mask * 2 + 1;
		sender->awaited = fm_alloc(sender->awaited_mask + 1, sizeof(*sender->awaited));
	}
}

void fm_peer_allocate(struct fm_peer *peer, const struct fm_place *place,
		      const struct fm_task *task, const struct fm_shape *shape)
{
	peer->outgoing = peer->plan->outgoing;
	peer->secret = fm_random_stream(task->settings.seed, peer->plan->id).state;
	take_areas(peer, place, shape);
	if (place->taker == 0 || peer->rx_ep->layout.steps[FM_READABLE])
		fill_readable(peer, shape);
	make_slots(peer, place, shape);
	make_records(peer, shape);
}

static void prepare_remote(const struct fm_peer *peer, struct fm_transfer_spec spec,
			   struct fm_transfer *transfer)
{
	const struct fm_remote *remote = &peer->remote;

	spec.peer = remote->address;
	spec.descriptor = peer->payloads->regions->descriptor;
	fm_transfer_prepare(transfer, peer->tx_ep->endpoint, &spec);
	transfer->remote_address =
		remote->regions->remote_start +
		remote->areas[spec.op == FM_OP_READ ? FM_READABLE : FM_LANDING].offset;
	transfer->key = remote->regions->key;
	transfer->data = fm_stamp_to_data(&(struct fm_stamp){.handle = remote->handle});
}

static void prepare_part(struct fm_peer *peer, const struct fm_shape *shape, size_t index)
{
	const struct fm_shaped_part *part = &shape->parts[index];
	unsigned quiet_style = part->injected ? FM_STYLE_INJECT : FM_STYLE_UNSIGNALLED;
	bool named = (peer->remote.wants_cq_data || (shape->calls && !shape->control_in_header)) &&
		     fm_op_in(part->op, FM_OPS_MESSAGE);
	struct fm_transfer_spec spec = {
		.op = part->op,
		.size = part->shortest, /* Where lengths vary, each post sets its own. */
		.level = shape->level,
		.segments = shape->segments,
	};

	if (part->checked)
		spec.level = FM_LEVEL_DELIVERY;
	else if (part->seen && shape->receipts)
		spec.level = FM_LEVEL_AUTO;
	for (unsigned variant = 0; variant < FM_VARIANTS; variant++) {
		spec.style = (variant & FM_VARIANT_QUIET ? quiet_style : 0) |
			     (variant & FM_VARIANT_MORE ? FM_STYLE_MORE : 0) |
			     (named ? FM_STYLE_WITH_DATA : 0);
		prepare_remote(peer, spec, &peer->tx.transfers[index * FM_VARIANTS + variant]);
	}
}

static void prepare_markers(struct fm_peer *peer, const struct fm_shape *shape)
{
	struct fm_peer_overlap *overlap = &peer->overlap;

	prepare_remote(
		peer,
		(struct fm_transfer_spec){.op = FM_OP_WRITE, .size = 1, .level = FM_LEVEL_DELIVERY},
		&overlap->marker);
	overlap->markers = fm_alloc(shape->markers, sizeof(*overlap->markers));
	for (uint32_t i = 0; i < shape->markers; i++)
		add_slot(&overlap->markers[i], &overlap->free_markers,
			 (struct fm_slot){
				 .kind = FM_SLOT_MARKER, .peer = peer, .buffer = peer->tx.source});
}

void fm_peer_arm(struct fm_peer *peer, const struct fm_shape *shape)
{
	fm_transfer_prepare(&peer->tx.control, peer->tx_ep->endpoint,
			    &(struct fm_transfer_spec){
				    .op = shape->control_in_header ? FM_OP_SEND : FM_OP_SEND_DATA,
				    .size = shape->control_length,
				    .peer = peer->remote.address,
				    .descriptor = peer->tx_ep->controls.regions->descriptor});
	if (peer->tx.slot_count == 0)
		return;
	peer->tx.transfers = fm_alloc(shape->part_count * FM_VARIANTS, sizeof(struct fm_transfer));
	for (size_t i = 0; i < shape->part_count; i++)
		prepare_part(peer, shape, i);
	if (shape->markers > 0)
		prepare_markers(peer, shape);
}

void fm_peer_free(struct fm_peer *peer)
{
	free(peer->tx.transfers);
	free(peer->tx.slots);
	free(peer->sender.awaited);
	free(peer->calls.replies);
	free(peer->receiver.sequencer);
	free(peer->receiver.losses);
	free(peer->counts.warm);
	free(peer->overlap.markers);
	free(peer->overlap.delivered_at_opening);
	fm_progress_free(&peer->overlap.arrivals);
	free(peer->remote.regions);
}
