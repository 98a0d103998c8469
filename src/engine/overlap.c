#include "engine/overlap.h"

#include "engine/account.h"

enum {
	POINTS_PER_AGENT = 4096,
	FEWEST_POINTS = 8,
	MOST_POINTS = 256,
	MARKERS_PER_DEPTH = 8,
	BYTES_PER_MARKER = 16 << 10,
};

#define MARKER_PERIOD FM_MILLISECOND

void fm_peer_prepare_progress(const struct fm_thread *thread, struct fm_peer *peer)
{
	uint32_t points =
		FM_MAX(POINTS_PER_AGENT / thread->all_peer_count, (uint32_t)FEWEST_POINTS);

	fm_progress_init(&peer->overlap.arrivals, FM_MIN(points, (uint32_t)MOST_POINTS));
	peer->overlap.delivered_at_opening =
		fm_alloc(2 * thread->shape.part_count, sizeof(uint64_t));
	peer->overlap.marker_period = MARKER_PERIOD;
}

static uint64_t bytes_arrived(const struct fm_shape *shape, const struct fm_peer *peer)
{
	uint64_t bytes = 0;
	uint64_t buffered = 0;

	for (size_t part = 0; part < shape->part_count; part++) {
		uint64_t delivered = fm_peer_delivered_bytes(peer, part);

		if (shape->buffers_writes && shape->parts[part].op == FM_OP_WRITE)
			buffered += delivered;
		else
			bytes += delivered;
	}
	return bytes + FM_MIN(buffered, peer->overlap.landed_bytes);
}

void fm_peer_sample_progress(const struct fm_thread *thread, struct fm_peer *peer)
{
	if (peer->overlap.arrivals.count == 0 || thread->window.closed)
		return;

	uint64_t bytes = bytes_arrived(&thread->shape, peer);

	/* Only a change tells when bytes arrived. */
	if (bytes == peer->overlap.sampled_bytes)
		return;
	peer->overlap.sampled_bytes = bytes;
	if (thread->now < thread->origin)
		fm_progress_restart(&peer->overlap.arrivals, thread->now, bytes);
	else
		fm_progress_add(&peer->overlap.arrivals, thread->now, bytes);
}

void fm_peer_end_progress(const struct fm_thread *thread, struct fm_peer *peer)
{
	/* An open loop cools down before it closes its window. */
	bool cooled = thread->shape.drive == FM_DRIVE_OPEN && thread->settings->cooldown_ns > 0;
	bool measured = peer->counts.closed_at > thread->meter->begin;

	if (peer->overlap.arrivals.count > 0)
		fm_progress_end(&peer->overlap.arrivals,
				measured && !cooled ? peer->counts.closed_at : thread->now,
				bytes_arrived(&thread->shape, peer));
}

/* Plain operations have no tally of their own, so those in flight are set apart. */
static void set_warm_ops_apart(struct fm_peer *peer)
{
	for (struct fm_slot *slot = peer->tx.slots; slot < peer->tx.slots + peer->tx.slot_count;
	     slot++) {
		slot->kind = FM_SLOT_WARM_OP;
		slot->group = NULL;
		slot->tally = peer->counts.warm;
	}
	for (struct fm_slot *slot = peer->tx.free; slot; slot = slot->next)
		fm_slot_make_plain(slot);
	peer->overlap.warm_sent = peer->sender.sent;
}

void fm_peer_open_loaded(struct fm_thread *thread, struct fm_peer *peer)
{
	peer->overlap.loaded = true;
	for (size_t part = 0, parts = thread->shape.part_count; part < parts; part++) {
		peer->overlap.delivered_at_opening[part] = fm_peer_delivered(peer, part);
		peer->overlap.delivered_at_opening[parts + part] =
			fm_peer_delivered_bytes(peer, part);
	}
	if (thread->shape.plain)
		set_warm_ops_apart(peer);
	thread->probes.deferred -= peer->queue.probe != FM_CONTROL_NONE;
	peer->queue.probe = FM_CONTROL_NONE;
	/* A batch window that is spent still needs its acknowledgement. */
	if (peer->sender.unconfirmed && peer->sender.allowance > 0) {
		peer->sender.unconfirmed = false;
		peer->owed &= ~(unsigned)FM_OWES_PROBES;
		thread->probes.unconfirmed--;
	}
}

void fm_peer_open_progress(const struct fm_thread *thread, struct fm_peer *peer)
{
	if (peer->overlap.loaded)
		return;
	peer->overlap.drained_at = peer->sender.confirmed_at;
	peer->overlap.sampled_bytes = bytes_arrived(&thread->shape, peer);
	fm_progress_add(&peer->overlap.arrivals, thread->now, peer->overlap.sampled_bytes);
}

uint64_t fm_peer_written_bytes(const struct fm_shape *shape, const struct fm_peer *peer)
{
	uint64_t bytes = 0;

	for (size_t part = 0; part < shape->part_count; part++)
		if (shape->parts[part].op == FM_OP_WRITE)
			bytes += (peer->counts.warm[part].offered +
				  peer->counts.window[part].offered) *
				 shape->parts[part].size;
	return bytes;
}

uint64_t fm_marker_stride(const struct fm_shape *shape)
{
	uint64_t ops = FM_MAX(shape->depth / MARKERS_PER_DEPTH, BYTES_PER_MARKER / shape->largest);

	return (ops / shape->batch + 1) * shape->batch;
}

void fm_peer_post_marker(struct fm_thread *thread, struct fm_peer *peer)
{
	struct fm_slot *slot = peer->overlap.free_markers;
	/* The first depth is posted at once, however long it will take to arrive. */
	bool due = peer->tx.posted <= thread->shape.depth ||
		   thread->now >= peer->overlap.marked_at + peer->overlap.marker_period;

	peer->sender.allowance = thread->generator.allowance;
	fm_peer_wake(thread, peer);
	if (!due || !slot)
		return;

	ssize_t result = fm_post(&peer->overlap.marker, slot->buffer, slot);

	if (result == 0) {
		slot->word = fm_peer_written_bytes(&thread->shape, peer);
		peer->overlap.free_markers = slot->next;
		slot->posted = peer->overlap.marked_at = thread->now;
	} else if (result != FM_AGAIN) {
		fm_thread_refused(thread, peer, peer->counts.unmeasured, result);
	}
}

void fm_peer_marker_landed(const struct fm_thread *thread, struct fm_slot *slot)
{
	struct fm_peer *peer = slot->peer;

	peer->overlap.landed_bytes = FM_MAX(peer->overlap.landed_bytes, slot->word);
	/* Spaced so that they do not run out, however long the queue is. */
	peer->overlap.marker_period =
		FM_MAX(MARKER_PERIOD, (thread->now - slot->posted) / thread->shape.markers);
	slot->next = peer->overlap.free_markers;
	peer->overlap.free_markers = slot;
}
