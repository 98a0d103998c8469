/* Heartbeats, and freezing the members whose heartbeats stop. */
#include "sst/replica.h"

void fm_sst_freeze(struct fm_sst *table, struct fm_sst_peer *peer, const char *cause)
{
	if (!peer->live)
		return;
	peer->live = false;
	peer->awaited = false;
	peer->upcall_due = true;
	fm_copy(peer->cause, sizeof(peer->cause), cause);
	table->view.frozen[peer - table->peers] = true;
	table->view.upcalls_due = true;
}

void fm_sst_abandon(struct fm_sst *table, struct fm_sst_peer *peer)
{
	fm_domains_abandon(&table->domains, peer->queue->domain);
	fm_sst_freeze(table, peer, "it stopped while it held a lock in the provider");
}

void fm_sst_make_upcalls(struct fm_sst *table)
{
	fm_sst_run_timers(table);
	table->view.upcalls_due = false;
	for (uint32_t row = 0; row < table->view.members; row++) {
		struct fm_sst_peer *peer = &table->peers[row];

		if (!peer->upcall_due)
			continue;

		struct fm_sst_failure failure = {
			.row = row,
			.silence_ns = table->view.now - peer->heard_at,
			.cause = peer->cause,
			.excluded = table->view.now < table->excluded_until,
		};

		peer->upcall_due = false;
		table->spec.upcall(&failure, table->spec.argument);
	}
}

/* Time in which this member did not listen is not held against the others. */
static void allow_for_absence(struct fm_sst *table, uint64_t absence)
{
	uint64_t timeout = table->spec.failure_timeout_ns;

	if (absence < timeout / 8)
		return;
	FM_EACH_LIVE_PEER(peer, table)
		peer->suspect_at += absence;
	/* If they froze it meanwhile, their silence will show within one more timeout. */
	if (absence >= timeout - 2 * timeout / FM_SST_HEARTBEATS)
		table->excluded_until = table->view.now + 2 * timeout;
}

void fm_sst_run_timers(struct fm_sst *table)
{
	uint64_t timeout = table->spec.failure_timeout_ns;
	uint64_t before = table->view.now;
	uint64_t reading = fm_clock_now(table->spec.setup->clock);
	uint64_t now = FM_MAX(reading, before);
	bool beats = now >= table->next_heartbeat;

	table->view.now = now;
	if (table->watching)
		allow_for_absence(table, now - before);
	if (beats)
		table->next_heartbeat = now + timeout / FM_SST_HEARTBEATS;
	FM_EACH_LIVE_PEER(peer, table) {
		table->transport->run_timers(table, peer);
		peer->heartbeat_due |= beats;
		table->unsettled |= peer->heartbeat_due || peer->frames.due != 0;
		if (peer->heard) {
			peer->heard = false;
			peer->heard_at = now;
			peer->suspect_at = now + timeout;
		} else if (table->watching && now >= peer->suspect_at) {
			fm_sst_freeze(table, peer, "its heartbeats stopped");
		}
	}
}

int fm_sst_watch(struct fm_sst *table, struct fm_error *error)
{
	uint64_t timeout = table->spec.failure_timeout_ns;

	fm_sst_run_timers(table);
	FM_EACH_LIVE_PEER(peer, table)
		peer->suspect_at = table->view.now + timeout;
	table->watching = true;
	if (!table->isolated || table->guard.armed)
		return 0;
	/* A wedged member sends no heartbeats, so it must get free well before it is missed. */
	return fm_guard_arm(&table->guard, timeout / 4, error);
}
