/* Posting operations that differ from each other, or that have to be followed one by one. */
#include <string.h>

#include "engine/lane.h"

enum { POISON = 0xa5 };

uint8_t fm_draw_part(struct fm_lane *lane)
{
	const struct fm_shape *shape = &lane->shape;
	uint8_t part = 0;

	if (shape->part_count == 1)
		return 0;
	for (double drawn = fm_random_unit(&lane->random);
	     drawn >= shape->parts[part].weight_so_far && part + 1U < shape->part_count;)
		part++;
	return part;
}

struct fm_link *fm_draw_link(struct fm_lane *lane)
{
	if (lane->at_random)
		return lane->links[fm_random_below(&lane->random, lane->initiating)];
	if (lane->turn == lane->initiating)
		lane->turn = 0;
	return lane->links[lane->turn++];
}

static void aim(const struct fm_link *link, struct fm_transfer *transfer,
		const struct fm_area *area, uint64_t turn)
{
	uint64_t region = link->region_count > 1 ? link->posted % link->region_count : 0;

	transfer->descriptor = link->regions[region].descriptor;
	transfer->key = link->peer_regions[region].key;
	transfer->remote_address = link->peer_regions[region].remote_start + fm_area_at(area, turn);
}

static void write_payload(const struct fm_lane *lane, const struct fm_link *link, char *payload,
			  const struct fm_stamp *stamp)
{
	size_t size = lane->shape.parts[stamp->part].size;

	if (lane->shape.filled)
		fm_payload_fill(payload, size, stamp, link->secret);
	else if (lane->shape.stamped)
		fm_stamp_write(payload, size, stamp);
}

char *fm_post_load(struct fm_lane *lane, struct fm_link *link, struct fm_slot *slot,
		   struct fm_transfer *transfer, const struct fm_stamp *stamp)
{
	const struct fm_shape *shape = &lane->shape;
	const struct fm_layout *remote = &link->peer_layout;
	char *buffer = shape->private_tx ? slot->buffer
					 : link->memory.start +
						   fm_area_at(&link->layout.sources, link->posted);

	if (fm_op_in(transfer->op, FM_OPS_ATOMIC)) {
		struct fm_atomic_words words = {transfer->op == FM_OP_FETCH_ADD ? 1
										: slot->word + 1,
						slot->word, ~slot->word};

		memcpy(buffer, &words, sizeof(words));
		aim(link, transfer, &remote->words, (uint64_t)(slot - link->slots));
	} else if (transfer->op == FM_OP_READ) {
		if (shape->verify)
			memset(buffer, POISON, transfer->length);
		aim(link, transfer, &remote->readable, stamp->sequence);
	} else {
		write_payload(lane, link, buffer + transfer->prefix, stamp);
		aim(link, transfer, &remote->landing, stamp->sequence);
		if (transfer->op == FM_OP_WRITE_DATA)
			transfer->data = fm_stamp_to_data(stamp);
	}
	return buffer;
}

void fm_post_allowance_spent(struct fm_lane *lane, struct fm_link *link)
{
	if (lane->shape.markers > 0) {
		fm_link_post_marker(lane, link);
		return;
	}
	/* A sink counts a round's arrivals itself, but it cannot see plain writes. */
	if (lane->shape.drive != FM_DRIVE_ROUNDS || fm_op_in(FM_OP_WRITE, lane->shape.ops))
		fm_link_ask(lane, link, FM_NOTE_SYNC);
}

/* Returns whether the operation will wait for a receipt. */
static bool book_sent(const struct fm_lane *lane, struct fm_link *link, struct fm_slot *slot,
		      const struct fm_shaped_part *part)
{
	bool awaits_receipt = lane->shape.receipts && !part->checked;

	if (!part->seen)
		return false;
	link->awaited[link->sent++ & link->awaited_mask] =
		(struct fm_sent){slot->tally, awaits_receipt ? slot : NULL};
	return awaits_receipt;
}

static void book(struct fm_lane *lane, struct fm_link *link, struct fm_slot *slot, bool quiet)
{
	const struct fm_shaped_part *part = &lane->shape.parts[slot->part];

	slot->waits = 1 + book_sent(lane, link, slot, part);
	link->in_flight++;
	lane->in_flight++;
	link->posted++;
	link->refused = false;
	if (quiet && part->injected) {
		slot->tally->completed++;
		link->quiet++;
		return;
	}
	link->free = slot->next;
	if (quiet) {
		slot->next = link->unsignalled;
		link->unsignalled = slot;
		link->quiet++;
	} else {
		fm_slot_cover(&lane->shape, slot);
	}
}

static bool post_one(struct fm_lane *lane, const struct fm_batch *batch)
{
	const struct fm_shape *shape = &lane->shape;
	const struct fm_shaped_part *part = &shape->parts[batch->part];
	struct fm_link *link = batch->link;
	struct fm_slot *slot = link->free;
	bool quiet = link->quiet + 1 < shape->run && (part->injected || shape->unsignalled);
	struct fm_transfer *transfer =
		&link->transfers[batch->part * FM_VARIANTS + (quiet ? FM_VARIANT_QUIET : 0) +
				 (batch->left > 1 ? FM_VARIANT_MORE : 0)];
	struct fm_stamp stamp = {part->seen ? link->sent : link->posted, link->peer_handle,
				 batch->part, shape->lossy && batch->measured};
	char *buffer = fm_post_load(lane, link, slot, transfer, &stamp);

	slot->tally = fm_batch_tally(batch);
	slot->part = batch->part;
	slot->sequence = stamp.sequence;
	slot->scheduled = batch->scheduled;
	if (fm_shape_timed(shape))
		slot->posted = fm_clock_now(&lane->clock);

	ssize_t result = fm_post(transfer, buffer, slot);

	lane->busy = true;
	if (FM_UNLIKELY(result != 0)) {
		fm_lane_refused(lane, link, slot->tally, result);
		return false;
	}
	book(lane, link, slot, quiet);
	if (--link->allowance == 0)
		fm_post_allowance_spent(lane, link);
	return true;
}

bool fm_post_batch(struct fm_lane *lane)
{
	for (; lane->batch.left > 0; lane->batch.left--)
		if (!post_one(lane, &lane->batch))
			return false;
	return true;
}

bool fm_post_has_room(const struct fm_lane *lane, const struct fm_batch *batch)
{
	const struct fm_shape *shape = &lane->shape;

	return fm_link_room(shape, batch->link, shape->parts[batch->part].seen) >= batch->left &&
	       shape->total_depth - lane->in_flight >= batch->left &&
	       !fm_link_questions_block(shape, batch->link, batch->left);
}

/* A drawn batch is kept until it fits, so that the seed alone decides the order and the mix. */
static bool find_room(struct fm_lane *lane, struct fm_batch *next)
{
	if (next->left == 0) {
		next->part = fm_draw_part(lane);
		next->link = lane->at_random ? fm_draw_link(lane) : NULL;
	}
	next->left = lane->shape.batch;
	while (lane->at_random || lane->first_ready) {
		if (!lane->at_random)
			next->link = lane->first_ready;

		/* A batch window need not hold a whole number of batches. */
		uint64_t allowed = FM_MIN(lane->quota, FM_MAX(next->link->allowance, 1U));

		next->left = (uint32_t)FM_MIN(lane->shape.batch, allowed);
		if (fm_post_has_room(lane, next))
			return true;
		if (lane->at_random || lane->shape.total_depth - lane->in_flight < next->left)
			return false;
		fm_lane_pop_ready(lane);
	}
	return false;
}

void fm_post_closed_loop(struct fm_lane *lane)
{
	struct fm_batch *next = &lane->drawn;

	for (uint32_t posted = 0; fm_post_batch(lane) && posted < FM_BURST;
	     posted += lane->shape.batch) {
		if (lane->quota == 0 || !find_room(lane, next))
			return;
		next->measured = next->link->tally == next->link->window;
		fm_batch_tally(next)->offered += next->left;
		lane->quota -= next->left;
		if (lane->quota == 0)
			lane->attention_at = 0;
		if (!lane->at_random) {
			fm_lane_pop_ready(lane);
			fm_link_wake(lane, next->link);
		}
		lane->batch = *next;
		next->left = 0;
	}
}
