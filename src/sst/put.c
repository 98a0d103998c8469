/* A put stages a record in the ring of each peer, and waits where there is no room. */
#include "sst/replica.h"

static inline bool try_to_stage(struct fm_sst *table, struct fm_sst_peer *peer,
				struct fm_sst_range range)
{
	uint64_t end = peer->staged + fm_ring_record_size(range.length);
	struct fm_ring_record record = {range.offset, range.length, (uint32_t)peer->consumed};

	if (FM_UNLIKELY(end - peer->confirmed > peer->out.size))
		return false;
	fm_ring_stage(&peer->out, peer->staged, &record, table->peers[table->view.self].row);
	peer->staged = end;
	peer->staged_credit = peer->consumed;
	if (FM_LIKELY(!table->holding))
		table->transport->flush(table, peer);
	table->unsettled |= peer->sent < end;
	return true;
}

static void wait_for_room(struct fm_sst *table, struct fm_sst_range range)
{
	uint64_t deadline =
		fm_clock_now(table->spec.setup->clock) + 2 * table->spec.failure_timeout_ns;

	for (bool waiting = true; waiting;) {
		fm_sst_keep_moving(table);
		waiting = false;
		FM_EACH_LIVE_PEER(peer, table) {
			peer->awaited = peer->awaited && !try_to_stage(table, peer, range);
			if (peer->awaited && table->view.now >= deadline)
				fm_sst_freeze(table, peer, "it did not take a put in time");
			waiting |= peer->awaited;
		}
	}
}

static inline void put(struct fm_sst *table, struct fm_sst_range range, uint32_t first,
		       uint32_t end)
{
	bool staged = true;

	for (struct fm_sst_peer *peer = table->peers + first; peer < table->peers + end; peer++) {
		if (peer->live && FM_UNLIKELY(!try_to_stage(table, peer, range))) {
			peer->awaited = true;
			staged = false;
		}
	}
	if (FM_UNLIKELY(!staged))
		wait_for_room(table, range);
}

void fm_sst_put(struct fm_sst *table, struct fm_sst_range range)
{
	put(table, range, 0, table->view.members);
}

void fm_sst_put_to(struct fm_sst *table, struct fm_sst_range range, uint32_t row)
{
	put(table, range, row, row + 1);
}
