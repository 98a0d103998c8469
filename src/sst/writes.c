/* Carries rings by one-sided writes. */
#include "sst/replica.h"

static void refused(struct fm_sst *table, struct fm_sst_peer *peer, ssize_t result)
{
	if (result == FM_AGAIN)
		table->view.retries++;
	else if (result == FM_WEDGED)
		fm_sst_abandon(table, peer);
	else
		fm_sst_freeze(table, peer, fm_fabric_strerror(result));
}

/* Writes to the offset that `to` has here: both ends lay out a peer's part alike. */
static inline bool write_to(struct fm_sst *table, struct fm_sst_peer *peer, const void *to,
			    void *from, size_t size)
{
	bool injects = size <= table->inject_limit;
	struct fm_transfer *transfer = injects ? &peer->inject : &peer->signalled;
	struct fm_slot *slot = injects ? NULL : peer->free_slots;

	if (!injects && !slot)
		return false;
	transfer->length = size;
	transfer->remote_address =
		peer->remote_start + (uint64_t)((const char *)to - peer->in.bytes);

	ssize_t result = table->guard.armed ? fm_guarded_post(transfer, from, slot)
					    : fm_post(transfer, from, slot);

	if (FM_UNLIKELY(result != 0)) {
		refused(table, peer, result);
		return false;
	}
	if (slot)
		peer->free_slots = slot->next;
	return true;
}

static uint64_t checksum(uint64_t beat, uint64_t consumed)
{
	return fm_ring_sum_first(0, beat, consumed, 0);
}

/* Heartbeats take turns at several places, so that a late one does not hide a newer one. */
static void read_heartbeats(struct fm_sst *table, struct fm_sst_peer *peer)
{
	(void)table;
	for (const struct fm_sst_heartbeat *heartbeat = peer->beats_in;
	     heartbeat < peer->beats_in + FM_SST_HEARTBEAT_PLACES; heartbeat++) {
		uint64_t beat = fm_landed(&heartbeat->beat);
		uint64_t consumed = fm_landed(&heartbeat->consumed);

		if (beat <= peer->beat_in ||
		    fm_landed(&heartbeat->check) != checksum(beat, consumed))
			continue;
		peer->beat_in = beat;
		peer->heard = true;
		fm_sst_take_credit(peer, (uint32_t)consumed);
	}
}

static void send_heartbeat(struct fm_sst *table, struct fm_sst_peer *peer)
{
	uint64_t beat = peer->beat_out + 1;
	struct fm_sst_heartbeat *heartbeat = &peer->beats_out[beat % FM_SST_HEARTBEAT_PLACES];

	*heartbeat =
		(struct fm_sst_heartbeat){checksum(beat, peer->consumed), beat, peer->consumed, 0};
	if (!write_to(table, peer, &peer->beats_in[beat % FM_SST_HEARTBEAT_PLACES], heartbeat,
		      sizeof(*heartbeat)))
		return;
	peer->beat_out = beat;
	fm_sst_gave_credit(peer);
	peer->heartbeat_due = false;
}

static bool has_credit(struct fm_sst *table, struct fm_sst_peer *peer)
{
	if (FM_LIKELY(!fm_frames_full(&peer->frames)))
		return true;
	read_heartbeats(table, peer);
	fm_frames_retire(&peer->frames, peer->confirmed);
	return !fm_frames_full(&peer->frames);
}

static void flush(struct fm_sst *table, struct fm_sst_peer *peer)
{
	while (peer->sent < peer->staged) {
		uint64_t offset = fm_ring_offset(&peer->out, peer->sent);
		uint64_t size = FM_MIN(peer->staged - peer->sent, peer->out.size - offset);

		size = FM_MIN(size, peer->frame_bytes);
		if (!has_credit(table, peer) ||
		    !write_to(table, peer, peer->in.bytes + offset, peer->out.bytes + offset, size))
			return;
		fm_frames_add(&peer->frames, (struct fm_sst_frame){peer->sent, (uint32_t)size});
		peer->sent += size;
	}
	fm_frames_retire(&peer->frames, peer->confirmed);
	if (peer->staged_credit == peer->consumed)
		fm_sst_gave_credit(peer);
}

/* An injected write's error names no slot. Its peer's silence will show the failure instead. */
static void finished(struct fm_sst *table, void *context, const struct fm_completion *completion,
		     const struct fm_cq_fault *fault)
{
	struct fm_sst_peer *peer = fm_sst_release_slot(table, context);

	if (peer && !completion)
		fm_sst_freeze(table, peer, fault->cause);
}

const struct fm_sst_transport fm_sst_writes = {flush, send_heartbeat, read_heartbeats, finished};
