/* Setting a link up: its memory, what it tells the other end, and its transfers. */
#include "engine/link.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/random.h"

enum { FILLER = 0x5a, CREDIT_STEPS = 4 };

static enum fm_slot_kind op_slot_kind(const struct fm_shape *shape)
{
	if (shape->drive == FM_DRIVE_ECHO)
		return FM_SLOT_PING;
	return shape->plain ? FM_SLOT_PLAIN_OP : FM_SLOT_OP;
}

static void make_slots(struct fm_link *link, const struct fm_shape *shape)
{
	const struct fm_layout *layout = &link->layout;

	link->slot_count = layout->sources.count ? shape->depth : 0;
	link->slots = fm_alloc(link->slot_count + layout->notes.count, sizeof(*link->slots));
	for (uint32_t i = link->slot_count + layout->notes.count; i-- > 0;) {
		bool is_note = i >= link->slot_count;
		struct fm_slot **list = is_note ? &link->free_notes : &link->free;

		link->slots[i] = (struct fm_slot){
			.kind = is_note ? FM_SLOT_NOTE : op_slot_kind(shape),
			.link = link,
			.group = is_note ? NULL : link,
			.buffer = link->memory.start +
				  fm_area_at(is_note ? &layout->notes : &layout->sources, i),
			.next = *list,
		};
		*list = &link->slots[i];
	}
}

/* Zeros could be compressed or shared on the way, so the buffers that are sent hold none. */
static void fill_buffers(struct fm_link *link, const struct fm_shape *shape)
{
	const struct fm_area *sources = &link->layout.sources;
	const struct fm_area *readable = &link->layout.readable;

	memset(link->memory.start + sources->offset, FILLER, sources->stride * sources->count);
	for (uint32_t i = 0; i < readable->count; i++) {
		struct fm_stamp stamp = fm_readable_stamp(readable, i);

		fm_payload_fill(link->memory.start + fm_area_at(readable, i), shape->largest,
				&stamp, link->secret);
	}
	link->source = link->memory.start + sources->offset;
	if (shape->watched)
		link->watched = (uint8_t *)link->memory.start + link->layout.landing.offset +
				shape->largest - 1;
}

static void make_records(struct fm_link *link, const struct fm_shape *shape)
{
	/* One more, to keep another thread's tallies off the last one's cache line. */
	link->warm = fm_alloc(3 * shape->part_count + 1, sizeof(*link->warm));
	link->scrap = link->warm + shape->part_count;
	link->window = link->scrap + shape->part_count;
	link->tally = link->unmeasured = link->warm;
	if (shape->stamped && !link->outgoing)
		link->sequencer = fm_alloc(1, sizeof(*link->sequencer));
	if (link->outgoing && !shape->plain && shape->drive != FM_DRIVE_ECHO) {
		while (link->awaited_mask + 1 < shape->receives)
			link->awaited_mask = link->awaited_mask * 2 + 1;
		link->awaited = fm_alloc(link->awaited_mask + 1, sizeof(*link->awaited));
	}
}

int fm_link_allocate(struct fm_link *link, const struct fm_share *share,
		     const struct fm_shape *shape, struct fm_error *error)
{
	link->outgoing = link->plan->outgoing;
	link->secret = fm_random_stream(share->settings.seed, link->plan->id).state;
	link->layout = fm_layout_plan(share, shape, link->plan);
	if (fm_memory_map(link->layout.size, share->settings.huge_pages, &link->memory, error))
		return -1;
	fill_buffers(link, shape);
	make_slots(link, shape);
	make_records(link, shape);

	link->region_count = (uint32_t)FM_MAX(share->settings.regions, 1U);
	link->regions = fm_alloc(link->region_count, sizeof(*link->regions));
	for (uint32_t i = 0; i < link->region_count; i++)
		if (fm_region_register(link->endpoint, link->memory.start, link->memory.size,
				       &link->regions[i], error))
			return -1;
	return 0;
}

/* Two versions of a provider could lead the ends to expect different things of each other. */
static int conduct(const struct fm_shape *shape)
{
	return (int)shape->drive << 3 | shape->lossy << 2 | shape->receipts << 1 | shape->watched;
}

static json_t *area_to_json(const struct fm_area *area)
{
	return json_pack("[III]", (json_int_t)area->offset, (json_int_t)area->stride,
			 (json_int_t)area->count);
}

static struct fm_area area_from_json(const json_t *json)
{
	return (struct fm_area){(size_t)json_integer_value(json_array_get(json, 0)),
				(size_t)json_integer_value(json_array_get(json, 1)),
				(uint32_t)json_integer_value(json_array_get(json, 2))};
}

int fm_link_card(struct fm_link *link, const struct fm_shape *shape, json_t **card,
		 struct fm_error *error)
{
	const struct fm_layout *layout = &link->layout;
	json_t *address = NULL;

	if (fm_endpoint_address(link->endpoint, &address, error))
		return -1;
	*card = json_pack("{sI sI sI sI si so}", "id", (json_int_t)link->plan->id, "handle",
			  (json_int_t)link->handle, "receives", (json_int_t)shape->receives,
			  "batch", (json_int_t)shape->batch, "conduct", conduct(shape), "address",
			  address);
	if (layout->landing.count + layout->readable.count + layout->words.count == 0)
		return 0;

	json_t *regions = json_array();

	for (uint32_t i = 0; i < link->region_count; i++)
		json_array_append_new(regions,
				      json_pack("[II]", (json_int_t)link->regions[i].key,
						(json_int_t)link->regions[i].remote_start));
	json_object_set_new(*card, "regions", regions);
	json_object_set_new(*card, "landing", area_to_json(&layout->landing));
	json_object_set_new(*card, "readable", area_to_json(&layout->readable));
	json_object_set_new(*card, "words", area_to_json(&layout->words));
	return 0;
}

static void learn_peer_memory(struct fm_link *link, const json_t *card)
{
	link->peer_layout.landing = area_from_json(json_object_get(card, "landing"));
	link->peer_layout.readable = area_from_json(json_object_get(card, "readable"));
	link->peer_layout.words = area_from_json(json_object_get(card, "words"));
	link->peer_regions = fm_alloc(link->region_count, sizeof(*link->peer_regions));
	for (uint32_t i = 0; i < link->region_count; i++) {
		const json_t *region = json_array_get(json_object_get(card, "regions"), i);

		link->peer_regions[i] = (struct fm_region){
			.key = (uint64_t)json_integer_value(json_array_get(region, 0)),
			.remote_start = (uint64_t)json_integer_value(json_array_get(region, 1)),
		};
	}
}

static uint64_t credit_step(const struct fm_link *link, const struct fm_shape *shape,
			    uint64_t peer_batch)
{
	/* An initiator that lacks room for a batch must have a credit coming. */
	uint64_t room = link->credits > peer_batch ? link->credits - peer_batch + 1 : 1;

	return shape->receipts ? 1 : FM_MIN(FM_MAX(link->credits / CREDIT_STEPS, 1U), room);
}

int fm_link_meet(struct fm_link *link, const struct fm_shape *shape, const json_t *card,
		 struct fm_error *error)
{
	json_int_t receives = json_integer_value(json_object_get(card, "receives"));

	if (link->peer_regions || receives < 1 ||
	    json_integer_value(json_object_get(card, "conduct")) != conduct(shape))
		return fm_fail(error, FM_FAILED,
			       "the provider behaves differently at the two ends; use the same "
			       "version of libfabric on both");
	link->peer_handle = (uint32_t)json_integer_value(json_object_get(card, "handle"));
	link->credits = FM_MIN((uint64_t)receives, shape->receives);
	link->credit_step = credit_step(
		link, shape, (uint64_t)json_integer_value(json_object_get(card, "batch")));
	link->credit_due = shape->drive == FM_DRIVE_ECHO ? UINT64_MAX : link->credit_step;
	learn_peer_memory(link, card);
	return fm_endpoint_connect(link->endpoint, json_object_get(card, "address"), &link->peer,
				   error);
}

static void prepare_part(struct fm_link *link, const struct fm_shape *shape, size_t index)
{
	const struct fm_shaped_part *part = &shape->parts[index];
	const struct fm_area *remote =
		part->op == FM_OP_READ ? &link->peer_layout.readable : &link->peer_layout.landing;
	unsigned quiet_style = part->injected ? FM_STYLE_INJECT : FM_STYLE_UNSIGNALLED;
	struct fm_transfer_spec spec = {
		.op = part->op,
		.size = part->size,
		.level = shape->level,
		.segments = shape->segments,
		.peer = link->peer,
		.descriptor = link->regions[0].descriptor,
	};

	if (part->checked)
		spec.level = FM_LEVEL_DELIVERY;
	else if (part->seen && shape->receipts)
		spec.level = FM_LEVEL_AUTO;
	for (unsigned variant = 0; variant < FM_VARIANTS; variant++) {
		struct fm_transfer *transfer = &link->transfers[index * FM_VARIANTS + variant];

		spec.style = (variant & FM_VARIANT_QUIET ? quiet_style : 0) |
			     (variant & FM_VARIANT_MORE ? FM_STYLE_MORE : 0);
		fm_transfer_prepare(transfer, link->endpoint, &spec);
		transfer->remote_address = link->peer_regions[0].remote_start + remote->offset;
		transfer->key = link->peer_regions[0].key;
		transfer->data = fm_stamp_to_data(&(struct fm_stamp){.handle = link->peer_handle});
	}
}

static void prepare_markers(struct fm_link *link, const struct fm_shape *shape)
{
	fm_transfer_prepare(&link->marker, link->endpoint,
			    &(struct fm_transfer_spec){.op = FM_OP_WRITE,
						       .size = 1,
						       .level = FM_LEVEL_DELIVERY,
						       .peer = link->peer,
						       .descriptor = link->regions[0].descriptor});
	link->marker.remote_address =
		link->peer_regions[0].remote_start + link->peer_layout.landing.offset;
	link->marker.key = link->peer_regions[0].key;
	link->markers = fm_alloc(shape->markers, sizeof(*link->markers));
	for (uint32_t i = 0; i < shape->markers; i++) {
		link->markers[i] =
			(struct fm_slot){.kind = FM_SLOT_MARKER,
					 .link = link,
					 .buffer = link->memory.start + link->layout.marker.offset,
					 .next = link->free_markers};
		link->free_markers = &link->markers[i];
	}
}

void fm_link_arm(struct fm_link *link, const struct fm_shape *shape)
{
	fm_transfer_prepare(&link->note, link->endpoint,
			    &(struct fm_transfer_spec){.op = FM_OP_SEND,
						       .peer = link->peer,
						       .descriptor = link->regions[0].descriptor});
	if (link->slot_count == 0)
		return;
	link->transfers = fm_alloc(shape->part_count * FM_VARIANTS, sizeof(*link->transfers));
	for (size_t i = 0; i < shape->part_count; i++)
		prepare_part(link, shape, i);
	if (link->layout.marker.count > 0)
		prepare_markers(link, shape);
}

void fm_link_free(struct fm_link *link)
{
	fm_inbox_free(&link->inbox);
	fm_memory_unmap(&link->memory);
	free(link->transfers);
	free(link->awaited);
	free(link->warm);
	free(link->markers);
	free(link->delivered_at_opening);
	fm_progress_free(&link->arrivals);
	free(link->sequencer);
	free(link->regions);
	free(link->peer_regions);
	free(link->slots);
}
