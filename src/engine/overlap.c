/*
 * What a link does when its entry has several flows. Their rates are taken over the time in which
 * all of them ran, so it records when its bytes arrived, and does not let a slow drain of the
 * warm-up hold back its window.
 */
#include "engine/lane.h"

enum {
	POINTS_PER_AGENT = 4096,
	FEWEST_POINTS = 8,
	MOST_POINTS = 256,
	MARKERS_PER_DEPTH = 8,
	BYTES_PER_MARKER = 16 << 10,
};

#define MARKER_PERIOD FM_MILLISECOND

void fm_link_prepare_progress(const struct fm_lane *lane, struct fm_link *link)
{
	uint32_t points = FM_MAX(POINTS_PER_AGENT / lane->all_link_count, (uint32_t)FEWEST_POINTS);

	fm_progress_init(&link->arrivals, FM_MIN(points, (uint32_t)MOST_POINTS));
	link->delivered_at_opening = fm_alloc(lane->shape.part_count, sizeof(uint64_t));
	link->marker_period = MARKER_PERIOD;
}

static uint64_t bytes_arrived(const struct fm_shape *shape, const struct fm_link *link)
{
	uint64_t bytes = 0;
	uint64_t buffered = 0;

	for (size_t part = 0; part < shape->part_count; part++) {
		uint64_t delivered = fm_link_delivered(link, part) * shape->parts[part].size;

		if (shape->buffers_writes && shape->parts[part].op == FM_OP_WRITE)
			buffered += delivered;
		else
			bytes += delivered;
	}
	return bytes + FM_MIN(buffered, link->landed_bytes);
}

void fm_link_sample_progress(const struct fm_lane *lane, struct fm_link *link)
{
	if (link->arrivals.count == 0 || lane->window_closed)
		return;

	uint64_t bytes = bytes_arrived(&lane->shape, link);

	/* Only a change tells when bytes arrived. */
	if (bytes == link->sampled_bytes)
		return;
	link->sampled_bytes = bytes;
	if (lane->now < lane->origin)
		fm_progress_restart(&link->arrivals, lane->now, bytes);
	else
		fm_progress_add(&link->arrivals, lane->now, bytes);
}

void fm_link_end_progress(const struct fm_lane *lane, struct fm_link *link)
{
	/* An open loop cools down before it closes its window. */
	bool cooled = lane->shape.drive == FM_DRIVE_OPEN && lane->settings->cooldown_ns > 0;
	bool measured = link->closed_at > lane->meter->begin;

	if (link->arrivals.count > 0)
		fm_progress_end(&link->arrivals, measured && !cooled ? link->closed_at : lane->now,
				bytes_arrived(&lane->shape, link));
}

/* Plain operations have no tally of their own, so those in flight are set apart. */
static void set_warm_ops_apart(struct fm_link *link)
{
	for (struct fm_slot *slot = link->slots; slot < link->slots + link->slot_count; slot++) {
		slot->kind = FM_SLOT_WARM_OP;
		slot->group = NULL;
		slot->tally = link->warm;
	}
	for (struct fm_slot *slot = link->free; slot; slot = slot->next)
		fm_slot_make_plain(slot);
	link->warm_sent = link->sent;
}

void fm_link_open_loaded(struct fm_lane *lane, struct fm_link *link)
{
	link->loaded = true;
	for (size_t part = 0; part < lane->shape.part_count; part++)
		link->delivered_at_opening[part] = fm_link_delivered(link, part);
	if (lane->shape.plain)
		set_warm_ops_apart(link);
	/* A batch window that is spent still needs its answer. */
	if (link->unconfirmed && link->allowance > 0) {
		link->unconfirmed = false;
		link->owed &= ~(unsigned)FM_OWES_QUESTIONS;
		lane->unconfirmed--;
	}
}

void fm_link_open_progress(const struct fm_lane *lane, struct fm_link *link)
{
	if (link->loaded)
		return;
	link->drained_at = link->confirmed_at;
	link->sampled_bytes = bytes_arrived(&lane->shape, link);
	fm_progress_add(&link->arrivals, lane->now, link->sampled_bytes);
}

uint64_t fm_link_written_bytes(const struct fm_shape *shape, const struct fm_link *link)
{
	uint64_t bytes = 0;

	for (size_t part = 0; part < shape->part_count; part++)
		if (shape->parts[part].op == FM_OP_WRITE)
			bytes += (link->warm[part].offered + link->window[part].offered) *
				 shape->parts[part].size;
	return bytes;
}

uint64_t fm_marker_stride(const struct fm_shape *shape)
{
	uint64_t ops = FM_MAX(shape->depth / MARKERS_PER_DEPTH, BYTES_PER_MARKER / shape->largest);

	return (ops / shape->batch + 1) * shape->batch;
}

void fm_link_post_marker(struct fm_lane *lane, struct fm_link *link)
{
	struct fm_slot *slot = link->free_markers;
	/* The first depth is posted at once, however long it will take to arrive. */
	bool due = link->posted <= lane->shape.depth ||
		   lane->now >= link->marked_at + link->marker_period;

	link->allowance = lane->allowance;
	fm_link_wake(lane, link);
	if (!due || !slot)
		return;

	ssize_t result = fm_post(&link->marker, slot->buffer, slot);

	if (result == 0) {
		slot->word = fm_link_written_bytes(&lane->shape, link);
		link->free_markers = slot->next;
		slot->posted = link->marked_at = lane->now;
	} else if (result != FM_AGAIN) {
		fm_lane_refused(lane, link, link->unmeasured, result);
	}
}

void fm_link_marker_landed(const struct fm_lane *lane, struct fm_slot *slot)
{
	struct fm_link *link = slot->link;

	link->landed_bytes = FM_MAX(link->landed_bytes, slot->word);
	/* Spaced so that they do not run out, however long the queue is. */
	link->marker_period =
		FM_MAX(MARKER_PERIOD, (lane->now - slot->posted) / lane->shape.markers);
	slot->next = link->free_markers;
	link->free_markers = slot;
}
