/* Heartbeats, and freezing the members whose heartbeats stop. */
#include "sst/table.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

void fm_sst_freeze_link(struct fm_sst *table, struct fm_sst_link *link, const char *cause)
{
	if (!link->live)
		return;
	link->live = false;
	link->awaited = false;
	link->upcall_due = true;
	fm_copy(link->cause, sizeof(link->cause), cause);
	table->view.frozen[link - table->links] = true;
	table->upcalls_due = true;
}

void fm_sst_freeze(struct fm_sst *table, uint32_t row)
{
	if (row < table->view.members)
		fm_sst_freeze_link(table, &table->links[row], "it was declared failed");
}

void fm_sst_abandon_port(struct fm_sst *table, struct fm_sst_port *port)
{
	port->wedged = true;
#ifdef __SANITIZE_ADDRESS__
	/* It stays open on purpose: closing it would wait for locks that the call left taken. */
	__lsan_ignore_object(port->domain);
#endif
	fm_sst_freeze_link(table, port->only, "it stopped while holding a lock of the provider's");
}

void fm_sst_make_upcalls(struct fm_sst *table)
{
	fm_sst_tend(table);
	table->upcalls_due = false;
	for (uint32_t row = 0; row < table->view.members; row++) {
		struct fm_sst_link *link = &table->links[row];

		if (!link->upcall_due)
			continue;

		struct fm_sst_failure failure = {
			.row = row,
			.silence_ns = table->view.now - link->heard_at,
			.cause = link->cause,
			.excluded = table->view.now < table->excluded_until,
		};

		link->upcall_due = false;
		if (table->spec.upcall)
			table->spec.upcall(&failure, table->spec.argument);
	}
}

/* Time in which this member did not listen is not held against the others. */
static void allow_for_absence(struct fm_sst *table, uint64_t absence)
{
	uint64_t timeout = table->spec.failure_timeout_ns;

	if (absence < timeout / 8)
		return;
	FM_EACH_LIVE_LINK(link, table)
		link->suspect_at += absence;
	/* If they froze it meanwhile, their silence will show within one more timeout. */
	if (absence >= timeout - 2 * timeout / FM_SST_HEARTBEATS)
		table->excluded_until = table->view.now + 2 * timeout;
}

void fm_sst_tend(struct fm_sst *table)
{
	uint64_t timeout = table->spec.failure_timeout_ns;
	uint64_t before = table->view.now;
	uint64_t reading = fm_clock_now(table->spec.clock);
	uint64_t now = FM_MAX(reading, before);
	bool beats = now >= table->next_heartbeat;

	table->view.now = now;
	if (table->watching)
		allow_for_absence(table, now - before);
	if (beats)
		table->next_heartbeat = now + timeout / FM_SST_HEARTBEATS;
	FM_EACH_LIVE_LINK(link, table) {
		table->carrier->tend(table, link);
		link->must_tell |= beats;
		table->unsettled |= link->must_tell || link->frames.due != 0;
		if (link->heard) {
			link->heard = false;
			link->heard_at = now;
			link->suspect_at = now + timeout;
		} else if (table->watching && now >= link->suspect_at) {
			fm_sst_freeze_link(table, link, "its heartbeats stopped");
		}
	}
}

int fm_sst_watch(struct fm_sst *table, struct fm_error *error)
{
	uint64_t timeout = table->spec.failure_timeout_ns;

	fm_sst_tend(table);
	FM_EACH_LIVE_LINK(link, table)
		link->suspect_at = table->view.now + timeout;
	table->watching = true;
	if (!table->isolated || table->guard.armed)
		return 0;
	/* A wedged member sends no heartbeats, so it must get free well before it is missed. */
	return fm_guard_arm(&table->guard, timeout / 4, error);
}
