/* One turn of a table: take in what has landed, react, and send what is left to send. */
#include <sched.h>

#include "sst/replica.h"

enum {
	COMPLETIONS = 16,
	/* Reading the clock in every poll would slow the reaction to a put. */
	EFFORT_PER_TIMER_RUN = 64,
	BYTES_PER_EFFORT = 1024,
	PREDICATES_PER_EFFORT = 16,
};

static void take_outcome(struct fm_sst *table, struct fm_sst_queue *queue, ssize_t count,
			 const struct fm_completion *completions)
{
	struct fm_cq_fault fault;

	for (ssize_t i = 0; i < count; i++)
		table->transport->finished(table, completions[i].context, &completions[i], NULL);
	if (count == FM_WEDGED)
		fm_sst_abandon(table, queue->only);
	if (count == FM_ERROR_ENTRY && fm_cq_take_fault(queue->cq, &fault))
		table->transport->finished(table, fault.context, NULL, &fault);
}

static inline bool drain(struct fm_sst *table, struct fm_sst_queue *queue)
{
	struct fm_completion completions[COMPLETIONS];

	if (queue->only && !queue->only->live)
		return false;

	ssize_t count = table->guard.armed
				? fm_guarded_poll(&queue->reader, completions, COMPLETIONS)
				: fm_cq_poll(&queue->reader, completions, COMPLETIONS);

	if (FM_LIKELY(count == FM_AGAIN))
		return false;
	take_outcome(table, queue, count, completions);
	return count > 0;
}

static inline bool publish(struct fm_sst *table, struct fm_sst_peer *peer)
{
	uint64_t before = peer->consumed;
	struct fm_ring_record record;

	while (fm_ring_publish(&peer->in, peer->consumed, peer->row, table->spec.layout.size,
			       &record)) {
		peer->consumed += fm_ring_record_size(record.length);
		peer->uncredited += !table->view.over_messages;
		fm_sst_take_credit(peer, record.credit);
	}
	if (peer->consumed == before)
		return false;
	peer->heard = true;
	table->effort += (peer->consumed - before) / BYTES_PER_EFFORT;
	table->unsettled = true;
	return true;
}

static inline bool take_in(struct fm_sst *table)
{
	bool busy = false;

	for (uint32_t i = 0; i < table->queue_count; i++)
		busy |= drain(table, &table->queues[i]);
	FM_EACH_LIVE_PEER(peer, table)
		busy |= publish(table, peer);
	return busy;
}

/* Credit rides on puts. Only when there are too few does it need a heartbeat of its own. */
static bool owes_heartbeat(const struct fm_sst_peer *peer)
{
	return peer->live && (peer->heartbeat_due || peer->uncredited >= peer->frames.limit / 2 ||
			      peer->consumed - peer->credited >= peer->in.size / 4);
}

static bool has_unsent(const struct fm_sst_peer *peer)
{
	return peer->live && (peer->sent < peer->staged || peer->frames.due != 0);
}

static void settle(struct fm_sst *table)
{
	table->unsettled = false;
	FM_EACH_LIVE_PEER(peer, table) {
		if (has_unsent(peer))
			table->transport->flush(table, peer);
		if (owes_heartbeat(peer))
			table->transport->send_heartbeat(table, peer);
		table->unsettled |= has_unsent(peer) || owes_heartbeat(peer);
	}
}

void fm_sst_keep_moving(struct fm_sst *table)
{
	bool busy = take_in(table);

	fm_sst_run_timers(table);
	settle(table);
	if (!busy && table->crowded)
		sched_yield();
}

static inline bool evaluate(struct fm_sst *table)
{
	const struct fm_sst_predicate *predicates = table->predicates;
	void *argument = table->spec.argument;
	bool fired = false;

	for (size_t i = 0, count = table->predicate_count; i < count; i++) {
		if (predicates[i].test(argument)) {
			predicates[i].trigger(argument);
			fired = true;
		}
	}
	return fired;
}

void fm_sst_poll(struct fm_sst *table)
{
	bool busy = take_in(table);

	if (FM_UNLIKELY(table->view.upcalls_due))
		fm_sst_make_upcalls(table);
	busy |= evaluate(table);
	table->effort += 1 + table->predicate_count / PREDICATES_PER_EFFORT;
	if (FM_UNLIKELY(table->effort >= EFFORT_PER_TIMER_RUN)) {
		/* Polls that yield can be far apart. */
		table->effort = table->crowded ? EFFORT_PER_TIMER_RUN : 0;
		fm_sst_run_timers(table);
	}
	if (table->unsettled)
		settle(table);
	if (!busy && table->crowded)
		sched_yield();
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

void fm_sst_set_predicates(struct fm_sst *table, const struct fm_sst_predicate *predicates,
			   size_t count)
{
	table->predicates = predicates;
	table->predicate_count = count;
}

const struct fm_sst_view *fm_sst_view(const struct fm_sst *table)
{
	return &table->view;
}
