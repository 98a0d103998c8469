/* The end of an operation: its completion, its receipt, or its error. */
#include <string.h>

#include "engine/lane.h"

static bool check_atomic(struct fm_lane *lane, struct fm_slot *slot)
{
	struct fm_atomic_words words;

	memcpy(&words, slot->buffer, sizeof(words));
	if (words.result == slot->word++) {
		lane->verified_bytes += sizeof(words.result);
		return true;
	}
	fm_lane_fail(lane, slot->link,
		     "%s on %s fetched %ju where %ju was due, so this provider's atomics are wrong "
		     "and no figure is given; try a newer libfabric, or a stack with rxm",
		     fm_op_names[lane->shape.parts[slot->part].op],
		     fm_lane_peer_name(lane, slot->link), (uintmax_t)words.result,
		     (uintmax_t)(slot->word - 1));
	lane->spoilt = true;
	return false;
}

static bool fetched_right(struct fm_lane *lane, struct fm_slot *slot)
{
	const struct fm_shaped_part *part = &lane->shape.parts[slot->part];

	if (fm_op_in(part->op, FM_OPS_ATOMIC))
		return check_atomic(lane, slot);
	if (part->op != FM_OP_READ || !lane->shape.verify)
		return true;

	struct fm_stamp stamp =
		fm_readable_stamp(&slot->link->peer_layout.readable, slot->sequence);

	return fm_verify(lane, slot->link, slot->buffer, part->size, &stamp);
}

static void release(struct fm_lane *lane, struct fm_slot *slot)
{
	slot->link->in_flight--;
	lane->in_flight--;
	slot->checking = false;
	fm_slot_release(slot);
	fm_link_wake(lane, slot->link);
}

/* One of the things that the operation waits for has come. */
static void retire(struct fm_lane *lane, struct fm_slot *slot)
{
	if (--slot->waits > 0)
		return;
	release(lane, slot);
	if (!fetched_right(lane, slot)) {
		slot->tally->failed++;
		return;
	}
	slot->tally->completed++;
	if (!fm_link_measures(slot->link, slot->tally))
		return;
	slot->link->closed_at = lane->now;
	if (lane->shape.drive == FM_DRIVE_OPEN)
		fm_record(lane, slot->link, slot, lane->now - slot->scheduled);
	else if (fm_shape_timed(&lane->shape))
		fm_record(lane, slot->link, slot, lane->now - slot->posted);
}

static void retire_covered(struct fm_lane *lane, struct fm_slot *slot)
{
	slot->link->in_flight -= slot->injects;
	lane->in_flight -= slot->injects;
	slot->injects = 0;
	while (slot->unsignalled) {
		struct fm_slot *earlier = slot->unsignalled;

		slot->unsignalled = earlier->next;
		retire(lane, earlier);
	}
}

static void complete_op(struct fm_lane *lane, struct fm_slot *slot)
{
	struct fm_link *link = slot->link;

	retire_covered(lane, slot);
	if (FM_LIKELY(!lane->shape.parts[slot->part].checked || slot->checking)) {
		retire(lane, slot);
		return;
	}
	slot->checking = true;
	slot->next = link->checks;
	link->checks = slot;
	fm_link_owe(lane, link, 1U << FM_NOTE_CHECK);
}

static void complete_note(struct fm_lane *lane, struct fm_slot *slot)
{
	struct fm_link *link = slot->link;

	retire_covered(lane, slot);
	link->in_flight--;
	link->notes_out--;
	slot->next = link->free_notes;
	link->free_notes = slot;
	if (fm_link_initiates(link))
		fm_link_wake(lane, link);
}

static void complete_warm_op(struct fm_lane *lane, struct fm_slot *slot)
{
	retire_covered(lane, slot);
	slot->tally->completed++;
	fm_slot_make_plain(slot);
	release(lane, slot);
}

void fm_lane_complete(struct fm_lane *lane, const struct fm_completion *completion)
{
	struct fm_slot *slot = completion->context;

	if (slot->kind == FM_SLOT_OP) {
		complete_op(lane, slot);
	} else if (slot->kind == FM_SLOT_PING) {
		slot->link->in_flight--;
		fm_slot_release(slot);
	} else if (slot->kind < FM_SLOT_NOTE) {
		fm_arrive_message(lane, slot, completion);
	} else if (slot->kind == FM_SLOT_NOTE) {
		complete_note(lane, slot);
	} else if (slot->kind == FM_SLOT_MARKER) {
		fm_link_marker_landed(lane, slot);
	} else {
		complete_warm_op(lane, slot);
	}
}

void fm_link_credit(struct fm_lane *lane, struct fm_link *link, uint64_t position)
{
	position = FM_MIN(position, link->sent);
	if (position <= link->position)
		return;
	fm_link_wake(lane, link);
	if (FM_UNLIKELY(link->position < link->warm_sent)) {
		uint64_t warm = FM_MIN(position, link->warm_sent) - link->position;

		link->unmeasured->received += warm;
		link->position += warm;
	}
	if (!link->awaited) {
		link->tally->received += position - link->position;
		link->position = position;
	}
	for (; link->position < position; link->position++) {
		const struct fm_sent *sent = &link->awaited[link->position & link->awaited_mask];

		/* On a lossy link the position also passes what was lost. */
		sent->tally->received += !lane->shape.lossy;
		if (fm_link_measures(link, sent->tally))
			link->closed_at = lane->now;
		if (sent->waiting)
			retire(lane, sent->waiting);
	}
}

/* An error entry's context need not be one of ours: an inject has none. */
static struct fm_slot *find_slot(const struct fm_lane *lane, const void *context,
				 struct fm_link **owner)
{
	for (uint32_t i = 0; i < lane->link_count; i++) {
		struct fm_link *link = lane->links[i];
		uintptr_t sending =
			((uintptr_t)context - (uintptr_t)link->slots) / sizeof(*link->slots);
		uintptr_t receiving =
			((uintptr_t)context - (uintptr_t)link->inbox.slots) / sizeof(*link->slots);

		if (sending < link->slot_count + link->layout.notes.count ||
		    receiving < link->inbox.slot_count) {
			*owner = link;
			return sending < link->slot_count ? &link->slots[sending] : NULL;
		}
	}
	*owner = lane->link_count == 1 ? lane->links[0] : NULL;
	return NULL;
}

/* Returns whether the link can go on without the operation. */
static bool fail_op(struct fm_lane *lane, struct fm_slot *slot, const char *cause)
{
	struct fm_link *link = slot->link;
	const struct fm_shaped_part *part = &lane->shape.parts[slot->part];
	struct fm_tally *tally = slot->kind == FM_SLOT_OP ? slot->tally : link->tally;

	if (slot->kind == FM_SLOT_PING || slot->kind == FM_SLOT_WARM_OP || lane->shape.unsignalled)
		return false;
	tally->failed++;
	if (fm_link_measures(link, tally))
		fm_lane_count_cause(lane, cause);
	retire_covered(lane, slot);
	release(lane, slot);
	if (slot->kind == FM_SLOT_PLAIN_OP && part->seen)
		link->sent--;
	/* Otherwise a numbered message, or a word's value, would be missing from now on. */
	return slot->kind == FM_SLOT_PLAIN_OP || !(part->seen || fm_op_in(part->op, FM_OPS_ATOMIC));
}

void fm_lane_poll_failed(struct fm_lane *lane, ssize_t result)
{
	struct fm_cq_fault fault;
	struct fm_link *link = NULL;

	if (result != FM_ERROR_ENTRY) {
		fm_lane_fail(lane, NULL, "reading the completion queue failed: %s",
			     fm_fabric_strerror(result));
		return;
	}
	if (!fm_cq_take_fault(lane->cqs[lane->cq_turn], &fault))
		return;

	struct fm_slot *slot = find_slot(lane, fault.context, &link);

	if (slot && fail_op(lane, slot, fault.cause) && !fault.fatal)
		return;
	fm_lane_fail(lane, link, "%s %s: %s",
		     fault.fatal ? "lost the connection to" : "a transfer failed with",
		     fm_lane_peer_name(lane, link), fault.cause);
}
