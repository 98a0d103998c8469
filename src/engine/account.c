/* What a lane's window comes to. */
#include <string.h>

#include "engine/lane.h"

static void trace(struct fm_lane *lane, const struct fm_link *link, const struct fm_slot *slot)
{
	uint64_t posted = slot ? slot->posted : lane->now - lane->round_trip;

	lane->trace[lane->traced++] = (struct fm_traced){
		.scheduled = slot && lane->service ? slot->scheduled : posted,
		.posted = posted,
		.completed = lane->now,
		.flow = link->plan->flow,
		.part = slot ? slot->part : 0,
	};
}

void fm_record_details(struct fm_lane *lane, const struct fm_link *link, const struct fm_slot *slot,
		       uint64_t ns)
{
	if (link->flow_latency)
		fm_histogram_add(link->flow_latency, ns);
	if (slot && lane->part_latency)
		fm_histogram_add(&lane->part_latency[slot->part], ns);
	if (slot && lane->service)
		fm_histogram_add(lane->service, lane->now - slot->posted);
	if (lane->traced < lane->trace_limit)
		trace(lane, link, slot);
}

static bool is_counted_on_arrival(const struct fm_shape *shape, size_t part)
{
	return shape->drive == FM_DRIVE_ECHO || fm_op_in(shape->parts[part].op, FM_OPS_SEEN);
}

static uint64_t delivered_in(const struct fm_shape *shape, size_t part,
			     const struct fm_tally *tallies)
{
	return is_counted_on_arrival(shape, part) ? tallies[part].received
						  : tallies[part].completed;
}

uint64_t fm_link_delivered(const struct fm_link *link, size_t part)
{
	const struct fm_shape *shape = &link->lane->shape;
	uint64_t count =
		delivered_in(shape, part, link->warm) + delivered_in(shape, part, link->window);

	/* In a mix, markers do not tell whose bytes have landed. */
	if (shape->markers > 0 && shape->part_count == 1)
		return FM_MIN(count, link->landed_bytes / shape->largest);
	return count;
}

void fm_link_add_part(const struct fm_link *link, size_t part, struct fm_tally *total)
{
	const struct fm_shape *shape = &link->lane->shape;
	struct fm_tally tally = link->window[part];
	uint64_t delivered = fm_link_delivered(link, part);
	/* What was left of the warm-up took the link's time in the window, so rates count it. */
	uint64_t before = link->loaded ? link->delivered_at_opening[part]
				       : delivered_in(shape, part, link->warm);

	if (!is_counted_on_arrival(shape, part))
		tally.received = shape->one_at_a_time ? tally.completed : 0;
	tally.delivered = delivered - FM_MIN(before, delivered);
	tally.bytes = tally.delivered * shape->parts[part].size;
	fm_tally_merge(total, &tally);
}

void fm_link_add_parts(const struct fm_link *link, struct fm_tally *total)
{
	for (size_t part = 0; part < link->lane->shape.part_count; part++)
		fm_link_add_part(link, part, total);
}

struct fm_tally fm_lane_tally(const struct fm_lane *lane)
{
	struct fm_tally total = {0};

	for (uint32_t i = 0; i < lane->initiating; i++)
		fm_link_add_parts(lane->links[i], &total);
	return total;
}

void fm_lane_count_cause(struct fm_lane *lane, const char *cause)
{
	size_t i = 0;

	while (i < FM_MAX_CAUSES - 1 && lane->causes[i].count &&
	       strcmp(lane->causes[i].text, cause) != 0)
		i++;
	if (lane->causes[i].count++ == 0)
		fm_copy(lane->causes[i].text, sizeof(lane->causes[i].text),
			i < FM_MAX_CAUSES - 1 ? cause : "other causes");
}

/* When the last of a link's window was known to have arrived. */
static uint64_t link_end(const struct fm_lane *lane, const struct fm_link *link)
{
	const struct fm_shape *shape = &lane->shape;
	bool completion_is_proof =
		shape->level == FM_LEVEL_DELIVERY || !(shape->ops & ~FM_OPS_FETCH);
	bool cooled = shape->drive != FM_DRIVE_CLOSED && lane->settings->cooldown_ns > 0;

	if (link->unconfirmed || !lane->asked)
		return lane->now;
	if (shape->drive == FM_DRIVE_ECHO)
		return lane->last_measured_at;
	if (shape->plain && completion_is_proof)
		return FM_MIN(lane->drained_at, link->confirmed_at);
	if (completion_is_proof || cooled || shape->drive == FM_DRIVE_ROUNDS)
		return link->closed_at;
	return link->confirmed_at;
}

void fm_lane_time_window(struct fm_lane *lane)
{
	uint64_t scheduled_end = lane->shape.drive == FM_DRIVE_ROUNDS ? 0 : lane->meter->end;

	for (uint32_t i = 0; i < lane->initiating; i++) {
		lane->links[i]->closed_at = FM_MAX(link_end(lane, lane->links[i]), scheduled_end);
		lane->meter->end = FM_MAX(lane->meter->end, lane->links[i]->closed_at);
	}
	lane->window_timed = true;
}

/* Counted from the slots that are out, so that a lost count would upset the balance. */
static void count_unfinished(struct fm_lane *lane, struct fm_link *link)
{
	for (struct fm_slot *slot = link->free; slot; slot = slot->next)
		slot->idle = true;
	for (uint32_t i = 0; i < link->slot_count; i++) {
		struct fm_slot *slot = &link->slots[i];

		if (!slot->idle && slot->kind != FM_SLOT_PING)
			(slot->kind == FM_SLOT_PLAIN_OP ? link->tally : slot->tally)->unfinished++;
		slot->tally = link->scrap;
	}
	if (lane->pinged == link)
		link->tally->unfinished++;
	for (uint64_t i = 0; link->awaited && i <= link->awaited_mask; i++)
		link->awaited[i].tally = link->scrap;
	link->tally = link->unmeasured = link->scrap;
}

static void count_lost(const struct fm_lane *lane, struct fm_link *link)
{
	/* Without the target's last word, what has not been received may still be on its way. */
	if (!lane->shape.lossy || link->unconfirmed || !lane->asked)
		return;
	for (struct fm_tally *tally = link->window; tally < link->window + lane->shape.part_count;
	     tally++)
		tally->lost = tally->completed - FM_MIN(tally->received, tally->completed);
}

void fm_lane_close_window(struct fm_lane *lane)
{
	if (lane->window_closed)
		return;
	lane->window_closed = true;
	if (!lane->window_timed) {
		lane->asked = false;
		fm_lane_time_window(lane);
	}
	fm_schedule_abandon(lane);
	if (lane->batch.left > 0)
		fm_batch_tally(&lane->batch)->unfinished += lane->batch.left;
	lane->batch.measured = false;
	for (uint32_t i = 0; i < lane->initiating; i++) {
		fm_link_end_progress(lane, lane->links[i]);
		count_lost(lane, lane->links[i]);
		count_unfinished(lane, lane->links[i]);
	}

	struct fm_tally total = fm_lane_tally(lane);

	fm_meter_finish(lane->meter, &total);
	if (total.lost > 0 && total.received == 0)
		fm_lane_fail_stalled(
			lane, lane->links[0],
			"none of %ju messages of %s reached %s, though shorter ones did",
			(uintmax_t)total.lost, fm_show_size(lane->shape.largest).text,
			fm_lane_peer_name(lane, lane->links[0]));
}
