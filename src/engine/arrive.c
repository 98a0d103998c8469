/* Arrivals that take more than counting: notes, stamped messages and writes with data. */
#include <string.h>

#include "engine/lane.h"

bool fm_verify(struct fm_lane *lane, const struct fm_link *link, const char *payload, size_t size,
	       const struct fm_stamp *stamp)
{
	size_t good = fm_payload_check(payload, size, stamp, link->secret);

	if (good == size) {
		lane->verified_bytes += size;
		return true;
	}
	fm_lane_fail(lane, link,
		     "verification failed: byte %zu of %zu from %s is wrong, so the data was "
		     "corrupted, stale or never written",
		     good, size, fm_lane_peer_name(lane, link));
	lane->spoilt = true;
	return false;
}

void fm_repost_refused(struct fm_lane *lane, struct fm_slot *slot, ssize_t result)
{
	if (result != FM_AGAIN) {
		fm_lane_fail(lane, slot->link, "posting a receive for %s failed: %s",
			     fm_lane_peer_name(lane, slot->link), fm_fabric_strerror(result));
		return;
	}
	slot->next = lane->unposted;
	lane->unposted = slot;
}

static void reject(struct fm_lane *lane, const struct fm_link *link, const char *what)
{
	fm_lane_fail(lane, link, "verification failed: a message from %s %s",
		     fm_lane_peer_name(lane, link), what);
	lane->spoilt = true;
}

static struct fm_link *link_by_handle(struct fm_lane *lane, uint64_t handle)
{
	if (handle < lane->all_link_count && lane->all_links[handle].lane == lane)
		return &lane->all_links[handle];
	reject(lane, NULL, "names no sender of this traffic");
	return NULL;
}

static uint64_t expected_sequence(const struct fm_link *link)
{
	return link->outgoing ? link->sent - 1 : link->position;
}

/* Each of these returns whether the arrival is a new one. */
static bool number_pong(struct fm_lane *lane, struct fm_link *link, const struct fm_stamp *stamp)
{
	if (lane->pinged == link && stamp->sequence == link->sent - 1)
		return true;
	if (lane->shape.lossy)
		link->tally->duplicates++;
	else
		reject(lane, link, "answers another ping than the last");
	return false;
}

static bool number_datagram(struct fm_link *link, const struct fm_stamp *stamp)
{
	enum fm_order order = fm_sequencer_take(link->sequencer, stamp->sequence);

	link->position = link->sequencer->frontier;
	if (stamp->measured) {
		link->next_note.received[stamp->part] += order != FM_DUPLICATE;
		link->next_note.duplicates += order == FM_DUPLICATE;
		link->next_note.reordered += order == FM_REORDERED;
	}
	return order == FM_IN_ORDER;
}

static bool number_reliable(struct fm_lane *lane, struct fm_link *link,
			    const struct fm_stamp *stamp)
{
	if (stamp->sequence >= link->position + link->credits) {
		reject(lane, link, "bears a sequence number that was never sent");
		return false;
	}
	if (fm_sequencer_take(link->sequencer, stamp->sequence) == FM_DUPLICATE) {
		reject(lane, link, "repeats the sequence number of an earlier one");
		return false;
	}
	link->position = fm_sequencer_first_gap(link->sequencer, link->position);
	return true;
}

static bool take_stamped(struct fm_lane *lane, struct fm_link *link, const char *payload,
			 struct fm_stamp stamp)
{
	const struct fm_shape *shape = &lane->shape;

	/* Put what the stamp has to say, so that a wrong one fails the check like any byte. */
	stamp.handle = link->handle;
	stamp.measured &= shape->lossy;
	if (shape->verify && !fm_verify(lane, link, payload, shape->parts[stamp.part].size, &stamp))
		return false;
	if (link->outgoing)
		return number_pong(lane, link, &stamp);
	return shape->lossy ? number_datagram(link, &stamp) : number_reliable(lane, link, &stamp);
}

static void respond(struct fm_lane *lane, struct fm_link *link)
{
	if (lane->shape.drive == FM_DRIVE_ECHO)
		fm_echo_arrived(lane, link);
	else
		fm_link_consider_credit(lane, link);
}

/* A short stamp lacks the part, which its length then tells well enough. */
static bool identify_part(const struct fm_shape *shape, size_t length, struct fm_stamp *stamp)
{
	if (length < FM_STAMP_BYTES)
		for (stamp->part = 0; stamp->part < shape->part_count; stamp->part++)
			if (shape->parts[stamp->part].size == length &&
			    fm_op_in(shape->parts[stamp->part].op, FM_OPS_MESSAGE))
				break;
	return stamp->part < shape->part_count && shape->parts[stamp->part].size == length;
}

/* Returns the link if the message calls for a response. */
static struct fm_link *take_data(struct fm_lane *lane, struct fm_link *link, const char *payload,
				 size_t length)
{
	if (!link)
		link = link_by_handle(lane, fm_stamp_read(payload, length, 0).handle);
	if (!link)
		return NULL;
	if (!lane->shape.stamped) {
		link->position += !link->outgoing;
		return link;
	}
	struct fm_stamp stamp = fm_stamp_read(payload, length, expected_sequence(link));

	if (identify_part(&lane->shape, length, &stamp))
		return take_stamped(lane, link, payload, stamp) ? link : NULL;
	reject(lane, link, "has the wrong length or heading");
	return NULL;
}

static void take_note(struct fm_lane *lane, struct fm_link *link, const char *payload,
		      size_t length)
{
	struct fm_note note = {0};

	memcpy(&note, payload, FM_MIN(length, sizeof(note)));
	if (!link)
		link = link_by_handle(lane, note.handle);
	if (link)
		fm_note_hear(lane, link, (enum fm_note_kind)(length - lane->shape.note_length),
			     &note);
}

static void repost(struct fm_lane *lane, struct fm_slot *slot)
{
	struct fm_inbox *inbox = slot->group;

	if (inbox->rotates)
		slot->buffer = inbox->memory.start + fm_area_at(&inbox->buffers, inbox->turn++);
	fm_repost(lane, slot);
}

void fm_arrive_message(struct fm_lane *lane, struct fm_slot *slot,
		       const struct fm_completion *completion)
{
	const struct fm_shape *shape = &lane->shape;
	bool slab = slot->kind == FM_SLOT_SLAB;
	const char *payload = (slab ? completion->buffer : slot->buffer) + shape->rx_prefix;
	size_t length = completion->length - shape->rx_prefix;
	/* With a receive to spare, a pong need not wait for this one to be replaced. */
	bool respond_first = shape->receives > 1;
	struct fm_link *link = NULL;

	if (fm_is_note(shape, completion))
		take_note(lane, slot->link, payload, length);
	else if (length > 0) /* A slab may be given back in an entry of its own. */
		link = take_data(lane, slot->link, payload, length);
	if (link && respond_first)
		respond(lane, link);
	if (!slab || (completion->flags & FM_DONE_SLAB_FULL))
		repost(lane, slot);
	if (link && !respond_first)
		respond(lane, link);
}

void fm_arrive_landed(struct fm_lane *lane, struct fm_link *link, struct fm_stamp stamp)
{
	const char *payload =
		link->memory.start + fm_area_at(&link->layout.landing, stamp.sequence);

	if (stamp.part >= lane->shape.part_count)
		reject(lane, link, "has the wrong heading");
	else if (take_stamped(lane, link, payload, stamp))
		respond(lane, link);
}

void fm_arrive_write(struct fm_lane *lane, const struct fm_completion *completion)
{
	/* Some providers also report plain writes, which carry no data and take no credit. */
	if (!(completion->flags & FM_DONE_WITH_DATA))
		return;
	if (lane->shape.write_data_takes_receive)
		fm_repost(lane, completion->context);

	struct fm_link *link = link_by_handle(lane, fm_data_handle(completion->data));

	if (link && lane->shape.stamped) {
		fm_arrive_landed(
			lane, link,
			fm_stamp_from_data((uint32_t)completion->data, expected_sequence(link)));
	} else if (link) {
		link->position += !link->outgoing;
		respond(lane, link);
	}
}
