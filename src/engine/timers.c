#include "engine/timers.h"

#include "engine/overlap.h"

/* A few peers at a time, so that the cost does not grow with their number. */
enum { PEERS_PER_SWEEP = 8 };

/* Slow traffic is credited by time, so that intervals and the watchdog see it arrive. */
#define CREDIT_PERIOD (10 * FM_MILLISECOND)
#define PROMPT_CREDIT_BYTES (UINT64_C(256) << 10)
/* How long a datagram peer may be silent before it is probed. It doubles up to the limit. */
#define FIRST_PATIENCE (2 * FM_MILLISECOND)
#define PATIENCE_LIMIT (100 * FM_MILLISECOND)

static bool waits_for_peer(const struct fm_shape *shape, const struct fm_peer *peer)
{
	if (peer->outgoing && shape->drive != FM_DRIVE_ECHO &&
	    fm_peer_probes_block(shape, peer, shape->batch))
		return true;
	return peer->tx.in_flight > peer->tx.quiet || peer->sender.unconfirmed ||
	       peer->tx.refused || peer->owed || peer->receiver.expecting ||
	       (peer->outgoing && peer->sender.sent > peer->position);
}

static uint64_t progress_of(const struct fm_peer *peer)
{
	/* Probes are left out: they may go on flowing while the data does not. */
	uint64_t retired = peer->tx.posted - (peer->tx.in_flight - peer->tx.controls_out);

	return peer->tx.posted + retired + peer->position + peer->sender.confirmations +
	       (peer->receiver.expecting ? peer->receiver.probes : 0);
}

/* Operations that have not completed, or that the target has not confirmed. */
static uint64_t outstanding(const struct fm_peer *peer)
{
	uint64_t unconfirmed = peer->outgoing ? peer->sender.sent - peer->position : 0;

	return FM_MAX(unconfirmed, (uint64_t)(peer->tx.in_flight - peer->tx.controls_out));
}

static const char *what_is_awaited(const struct fm_peer *peer)
{
	if (peer->tx.refused)
		return "the provider refuses every post";
	if (peer->receiver.expecting)
		return "its messages for this round have not arrived";
	return peer->outgoing ? "it has not acknowledged the last operations"
			      : "a reply to it has not completed";
}

static const char *what_has_passed(const struct fm_shape *shape, const struct fm_peer *peer)
{
	bool counted = shape->drive == FM_DRIVE_ECHO || (shape->ops & FM_OPS_SEEN);

	if (counted ? peer->position == 0 : peer->tx.posted <= outstanding(peer))
		return "a small first message had passed, but no operation since";
	/* A plain write may complete as soon as it is buffered. */
	return counted || !fm_op_in(FM_OP_WRITE, shape->ops) ? "earlier ones had arrived"
							     : "a small first message had passed";
}

static void give_up(struct fm_thread *thread, const struct fm_peer *peer)
{
	const struct fm_shape *shape = &thread->shape;
	const char *name = fm_thread_name_of(thread, peer);
	struct fm_text waited = fm_show_time((double)thread->settings->timeout_ns);
	uint64_t count = outstanding(peer);

	if (count == 0) {
		fm_thread_fail_stalled(thread, peer,
				       "traffic with %s has made no progress for %s: %s", name,
				       waited.text, what_is_awaited(peer));
		return;
	}
	fm_thread_fail_stalled(
		thread, peer,
		"%s has confirmed nothing for %s, with %ju operation%s of %s%s outstanding; %s%s",
		name, waited.text, (uintmax_t)count, fm_plural(count),
		shape->part_count > 1 ? "up to " : "", fm_show_size(shape->largest).text,
		what_has_passed(shape, peer),
		shape->sharing.coupled && thread->initiating > 1
			? "; on this provider another peer can hold these up, and "
			  "--endpoint-per flow shows which"
			: "");
}

/* Probes again, in case the data, a credit, the probe or its acknowledgement was lost. */
static void nudge(struct fm_thread *thread, struct fm_peer *peer)
{
	if (thread->now < peer->watchdog.nudge_at ||
	    (peer->sender.unconfirmed && peer->sender.acknowledged))
		return;
	peer->watchdog.patience = FM_MIN(peer->watchdog.patience * 2, PATIENCE_LIMIT);
	peer->watchdog.nudge_at = thread->now + peer->watchdog.patience;
	fm_peer_owe(thread, peer,
		    1U << (peer->sender.unconfirmed ? peer->sender.probe : FM_CONTROL_SYNC));
}

static void watch(struct fm_thread *thread, struct fm_peer *peer)
{
	uint64_t progress = progress_of(peer);

	if (progress != peer->watchdog.progress || !peer->watchdog.was_waiting) {
		peer->watchdog.progress = progress;
		peer->watchdog.quiet_since = thread->now;
		peer->watchdog.patience =
			FM_MAX(FIRST_PATIENCE, FM_MIN(2 * thread->round_trip, PATIENCE_LIMIT));
		peer->watchdog.nudge_at = thread->now + peer->watchdog.patience;
	}
	peer->watchdog.was_waiting = waits_for_peer(&thread->shape, peer);
	if (!peer->watchdog.was_waiting)
		return;
	if (thread->now - peer->watchdog.quiet_since > thread->settings->timeout_ns)
		give_up(thread, peer);
	else if (thread->shape.lossy && peer->outgoing)
		nudge(thread, peer);
}

/* Longer with many peers, whose timed credits would otherwise become traffic of their own. */
static uint64_t credit_period(const struct fm_thread *thread)
{
	uint64_t longest = FM_MIN(thread->settings->interval_ns, thread->settings->timeout_ns) / 8;

	return FM_MAX(CREDIT_PERIOD, FM_MIN(thread->incoming * FM_MILLISECOND, longest));
}

static void credit_late(struct fm_thread *thread, struct fm_peer *peer)
{
	const struct fm_shape *shape = &thread->shape;
	uint64_t owed = peer->position - peer->receiver.credited;
	/* With several flows, rates need to know closely when bytes arrived. */
	bool prompt = shape->concurrent && owed * shape->largest >= PROMPT_CREDIT_BYTES;

	if (!shape->replies && owed > 0 &&
	    (prompt || thread->now - peer->receiver.credited_at >= credit_period(thread)))
		fm_peer_owe(thread, peer, 1U << FM_CONTROL_CREDIT);
}

void fm_timers_run(struct fm_thread *thread)
{
	for (uint32_t i = 0; i < FM_MIN(thread->peer_count, (uint32_t)PEERS_PER_SWEEP); i++) {
		struct fm_peer *peer = thread->peers[thread->timers.next_peer];

		thread->timers.next_peer = thread->timers.next_peer + 1 == thread->peer_count
						   ? 0
						   : thread->timers.next_peer + 1;
		watch(thread, peer);
		if (peer->outgoing)
			fm_peer_sample_progress(thread, peer);
		else
			credit_late(thread, peer);
	}
}
