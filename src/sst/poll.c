/* One turn of a table: take in what has landed, react, and send what is left to send. */
#include <sched.h>

#include "sst/table.h"

enum {
	COMPLETIONS = 16,
	/* Reading the clock in every poll would slow the reaction to a put. */
	EFFORT_PER_TENDING = 64,
	BYTES_PER_EFFORT = 1024,
	PREDICATES_PER_EFFORT = 16,
};

/* An injected write's error names no slot. Its peer's silence will tell instead. */
static struct fm_sst_slot *slot_of(const struct fm_sst *table, void *context)
{
	uintptr_t offset = (uintptr_t)context - (uintptr_t)table->slots;

	return offset < table->slot_count * sizeof(*table->slots) ? context : NULL;
}

static void take_outcome(struct fm_sst *table, struct fm_sst_port *port, ssize_t count,
			 const struct fm_completion *completions)
{
	struct fm_cq_fault fault;

	for (ssize_t i = 0; i < count; i++) {
		struct fm_sst_slot *slot = slot_of(table, completions[i].context);

		if (slot)
			table->carrier->finished(table, slot, &completions[i], NULL);
	}
	if (count == FM_WEDGED)
		fm_sst_abandon_port(table, port);
	if (count == FM_ERROR_ENTRY && fm_cq_take_fault(port->cq, &fault) &&
	    slot_of(table, fault.context))
		table->carrier->finished(table, fault.context, NULL, &fault);
}

static inline bool drain(struct fm_sst *table, struct fm_sst_port *port)
{
	struct fm_completion completions[COMPLETIONS];

	if (port->only && !port->only->live)
		return false;

	ssize_t count = table->guard.armed
				? fm_guarded_poll(&port->reader, completions, COMPLETIONS)
				: fm_cq_poll(&port->reader, completions, COMPLETIONS);

	if (FM_LIKELY(count == FM_AGAIN))
		return false;
	take_outcome(table, port, count, completions);
	return count > 0;
}

static inline bool publish(struct fm_sst *table, struct fm_sst_link *link)
{
	uint64_t before = link->consumed;
	struct fm_ring_record record;

	while (fm_ring_publish(&link->in, link->consumed, link->row, table->spec.layout.size,
			       &record)) {
		link->consumed += fm_ring_record_size(record.length);
		link->untold += !table->view.over_messages;
		link->must_tell |= (record.flags & FM_RECORD_CONFIRM) != 0;
		link->barriers_in += (record.flags & FM_RECORD_BARRIER) != 0;
		fm_sst_take_credit(link, record.credit);
	}
	if (link->consumed == before)
		return false;
	link->heard = true;
	table->effort += (link->consumed - before) / BYTES_PER_EFFORT;
	table->unsettled = true;
	return true;
}

static inline bool take_in(struct fm_sst *table)
{
	bool busy = false;

	for (uint32_t i = 0; i < table->port_count; i++)
		busy |= drain(table, &table->ports[i]);
	FM_EACH_LIVE_LINK(link, table)
		busy |= publish(table, link);
	return busy;
}

/* Credit rides on puts. Only when there are too few does it need a heartbeat of its own. */
static bool owes_heartbeat(const struct fm_sst_link *link)
{
	return link->live && (link->must_tell || link->untold >= link->frames.limit / 2 ||
			      link->consumed - link->told >= link->in.size / 4);
}

static bool has_unsent(const struct fm_sst_link *link)
{
	return link->live && (link->sent < link->staged || link->frames.due != 0);
}

static void settle(struct fm_sst *table)
{
	table->unsettled = false;
	FM_EACH_LIVE_LINK(link, table) {
		if (has_unsent(link))
			table->carrier->flush(table, link);
		if (owes_heartbeat(link))
			table->carrier->tell(table, link);
		table->unsettled |= has_unsent(link) || owes_heartbeat(link);
	}
}

void fm_sst_keep_moving(struct fm_sst *table)
{
	bool busy = take_in(table);

	fm_sst_tend(table);
	settle(table);
	if (!busy && table->spec.crowded)
		sched_yield();
}

bool fm_sst_poll(struct fm_sst *table)
{
	bool busy = take_in(table);

	if (FM_UNLIKELY(table->upcalls_due))
		fm_sst_make_upcalls(table);
	busy |= fm_sst_predicates_evaluate(&table->predicates);
	table->effort += 1 + table->predicates.count / PREDICATES_PER_EFFORT;
	if (FM_UNLIKELY(table->effort >= EFFORT_PER_TENDING)) {
		/* Polls that yield can be far apart. */
		table->effort = table->spec.crowded ? EFFORT_PER_TENDING : 0;
		fm_sst_tend(table);
	}
	if (table->unsettled)
		settle(table);
	if (!busy && table->spec.crowded)
		sched_yield();
	return busy;
}

void fm_sst_hold(struct fm_sst *table)
{
	table->holding = true;
}

void fm_sst_release(struct fm_sst *table)
{
	table->holding = false;
	settle(table);
}

struct fm_sst_predicates *fm_sst_predicates(struct fm_sst *table)
{
	return &table->predicates;
}

const struct fm_sst_view *fm_sst_view(const struct fm_sst *table)
{
	return &table->view;
}
