#include "engine/phases.h"

#include "engine/account.h"
#include "engine/credits.h"
#include "engine/overlap.h"
#include "engine/post.h"
#include "engine/timers.h"
#include "engine/window.h"

#define TIMER_PERIOD FM_MILLISECOND
#define WAKE_EARLY (3 * FM_MILLISECOND)
#define LINGER (20 * FM_MILLISECOND)
#define LONGEST_SETTLING (10 * FM_MILLISECOND)
/* A target's last acknowledgement may need its polls to leave, or a probe may come again. */
#define WAKEFUL (20 * FM_MILLISECOND)
/* How long an open loop goes on posting its backlog after its schedule, unless told. */
#define BACKLOG_GRACE FM_SECOND

static void enter(struct fm_thread *thread, enum fm_thread_phase phase, uint64_t ends)
{
	thread->phase = phase;
	thread->phase_ends = ends;
	thread->probes.sent = false;
}

static bool stopped(const struct fm_thread *thread)
{
	return fm_stop_requested(thread->setup);
}

static bool time_is_up(const struct fm_thread *thread)
{
	return thread->now >= thread->phase_ends || stopped(thread);
}

/* Until it ends, a call that fans out may yet go to any server. */
static bool is_fanning_out(const struct fm_thread *thread)
{
	const struct fm_peer *caller = thread->fan_out.caller;

	return caller && caller->tx.in_flight + caller->queue.count + caller->queue.batch.left > 0;
}

/* Returns whether all that was offered has completed, and every target has said so. */
static bool quiesce(struct fm_thread *thread, enum fm_control_type type)
{
	if (!thread->probes.sent && !thread->pinged && !is_fanning_out(thread)) {
		for (uint32_t i = 0; i < thread->initiating; i++) {
			struct fm_peer *peer = thread->peers[i];

			/* A flow that was done before the others has been probed already. */
			if (thread->phase != FM_PHASE_CLOSE || peer->sender.probe != type)
				fm_peer_probe_when_posted(thread, peer, type);
		}
		thread->probes.sent = true;
	}
	return fm_thread_is_confirmed(thread);
}

static void begin_probe(struct fm_thread *thread)
{
	for (uint32_t i = 0; i < thread->peer_count; i++)
		if (thread->peers[i]->outgoing)
			fm_peer_probe(thread, thread->peers[i], FM_CONTROL_SYNC);
	enter(thread, FM_PHASE_PROBE, FM_NEVER);
}

/* A target gives up first, since only it can tell which way the data failed to go. */
static void probe(struct fm_thread *thread)
{
	uint64_t head_start = thread->settings->timeout_ns / 10;
	uint32_t unprobed = thread->probes.unconfirmed + thread->incoming -
			    thread->probes.heard[FM_CONTROL_SYNC];

	thread->phase_ends =
		fm_probe_deadline(&thread->probes.first, thread->setup, unprobed, thread->now);
	if (unprobed == 0) {
		enter(thread, FM_PHASE_WAIT, FM_NEVER);
		return;
	}
	for (uint32_t i = 0;
	     thread->now + head_start >= thread->phase_ends && i < thread->peer_count; i++) {
		const struct fm_peer *peer = thread->peers[i];

		if (peer->outgoing ? peer->sender.unconfirmed && thread->now >= thread->phase_ends
				   : !peer->receiver.heard)
			fm_thread_fail_silent(thread, peer);
	}
}

static void open_peer(struct fm_thread *thread, struct fm_peer *peer)
{
	if (thread->phase == FM_PHASE_SETTLE && !fm_peer_is_confirmed(thread, peer))
		fm_peer_open_loaded(thread, peer);
	peer->counts.tally = peer->counts.window;
}

static void open_window(struct fm_thread *thread)
{
	for (uint32_t i = 0; i < thread->initiating; i++)
		open_peer(thread, thread->peers[i]);
	if (thread->fan_out.caller)
		open_peer(thread, thread->fan_out.caller);
	/* However long the warm-up ran, the window draws the same operations. */
	fm_thread_reset_draws(thread);
	fm_meter_usage_begin(thread->meter, thread->now);
	thread->meter->begin = thread->now = fm_clock_now(&thread->clock);
	for (uint32_t i = 0; thread->shape.concurrent && i < thread->initiating; i++)
		fm_peer_open_progress(thread, thread->peers[i]);
	thread->quota = thread->window.quota;
	enter(thread, FM_PHASE_MEASURE, fm_window_end(thread->settings, thread->now));
}

static void run_unmeasured(struct fm_thread *thread, enum fm_thread_phase phase, uint64_t ends)
{
	fm_thread_reset_draws(thread);
	thread->quota = UINT64_MAX;
	enter(thread, phase, ends);
}

static void begin_traffic(struct fm_thread *thread, uint64_t at)
{
	thread->origin = at + thread->settings->warmup_ns;
	if (thread->initiating > 0)
		fm_meter_start(thread->meter, thread->origin);
	for (uint32_t i = 0; thread->shape.concurrent && i < thread->initiating; i++)
		fm_progress_restart(&thread->peers[i]->overlap.arrivals, thread->now, 0);
	if (thread->hooks.start) {
		thread->hooks.start(thread, at);
		enter(thread,
		      thread->shape.drive == FM_DRIVE_STEPS ? FM_PHASE_ROUNDS : FM_PHASE_PACE,
		      FM_NEVER);
	} else if (thread->initiating == 0) {
		enter(thread, FM_PHASE_SERVE, FM_NEVER);
	} else if (thread->settings->warmup_ns > 0 || (thread->shape.ops & FM_OPS_ATOMIC)) {
		run_unmeasured(thread, FM_PHASE_WARM, thread->origin);
	} else {
		open_window(thread);
	}
}

static void wait_for_start(struct fm_thread *thread)
{
	uint64_t at = fm_warmup_start(thread->setup);
	bool early = thread->now + WAKE_EARLY < at;

	if (thread->resting && !early)
		fm_meter_expect_start(thread->meter);
	thread->resting = early;
	if (stopped(thread) && thread->shape.drive != FM_DRIVE_STEPS)
		enter(thread, FM_PHASE_SERVE, FM_NEVER);
	else if (at != FM_NEVER && (thread->now >= at || stopped(thread)))
		begin_traffic(thread, at);
}

static uint64_t settling_deadline(const struct fm_thread *thread)
{
	const struct fm_shape *shape = &thread->shape;
	uint64_t duration = fm_window_end(thread->settings, 0);

	/* A probe that is left on its way needs a spare receive, and must not be lost. */
	if (!shape->concurrent || shape->one_at_a_time || shape->lossy || shape->spare == 0)
		return FM_NEVER;
	return thread->now + FM_MIN(LONGEST_SETTLING, duration / 8);
}

static void warm(struct fm_thread *thread)
{
	/* A wrong atomic shows only when a word is fetched again, so some word has to be. */
	uint64_t fewest = thread->shape.ops & FM_OPS_ATOMIC ? thread->shape.depth + 1 : 0;

	if (!time_is_up(thread) || (thread->peers[0]->tx.posted < fewest && !stopped(thread)))
		return;
	thread->quota = 0;
	enter(thread, FM_PHASE_SETTLE, settling_deadline(thread));
}

static void settle(struct fm_thread *thread)
{
	if (!quiesce(thread, FM_CONTROL_OPEN) &&
	    (thread->now < thread->phase_ends || stopped(thread)))
		return;
	if (stopped(thread))
		enter(thread, FM_PHASE_SERVE, FM_NEVER);
	else
		open_window(thread);
}

static void begin_close(struct fm_thread *thread)
{
	uint64_t drain_ns = thread->settings->drain_ns;
	bool counted = thread->settings->iterations != 0;

	thread->quota = 0;
	thread->window.drain_ends = drain_ns ? thread->now + drain_ns : FM_NEVER;
	enter(thread, FM_PHASE_CLOSE, drain_ns || counted ? FM_NEVER : thread->now + BACKLOG_GRACE);
}

static void measure(struct fm_thread *thread)
{
	/* What is left of the warm-up can hold a thread back for the whole window. */
	if (thread->quota == thread->window.quota && thread->quota > 0 &&
	    thread->settings->drain_ns == 0 && !stopped(thread))
		return;
	/* If nothing is in flight, as between two batches, no completion marks this time. */
	if (thread->shape.drive == FM_DRIVE_CLOSED && thread->quota > 0 &&
	    thread->now >= thread->phase_ends)
		thread->meter->end = thread->phase_ends;
	if (thread->quota == 0 || time_is_up(thread))
		begin_close(thread);
}

static void pace(struct fm_thread *thread)
{
	if (thread->generator.ended)
		begin_close(thread);
}

/* A plain write counts as delivered once it has completed, which only the target can bear out. */
static void require_ack_of_writes(struct fm_thread *thread)
{
	if (!fm_op_in(FM_OP_WRITE, thread->shape.ops) || thread->shape.level == FM_LEVEL_DELIVERY ||
	    thread->shape.drive == FM_DRIVE_ECHO || thread->settings->allow_unfinished)
		return;
	for (uint32_t i = 0; i < thread->initiating; i++)
		if (!fm_peer_is_confirmed(thread, thread->peers[i]))
			fm_thread_fail(
				thread, thread->peers[i],
				"%s had not confirmed the writes when the drain ended, so the "
				"rate may be too high; try a longer --drain",
				fm_thread_name_of(thread, thread->peers[i]));
}

static void end_window(struct fm_thread *thread)
{
	bool cools =
		thread->settings->cooldown_ns > 0 && fm_thread_is_confirmed(thread) &&
		!stopped(thread) &&
		(thread->shape.drive == FM_DRIVE_CLOSED || thread->shape.drive == FM_DRIVE_ECHO);

	fm_thread_close_window(thread);
	require_ack_of_writes(thread);
	if (thread->phase == FM_PHASE_FAILED)
		return;
	if (cools)
		run_unmeasured(thread, FM_PHASE_COOL, thread->now + thread->settings->cooldown_ns);
	else
		enter(thread, FM_PHASE_SERVE, FM_NEVER);
}

static void close_window(struct fm_thread *thread)
{
	if (time_is_up(thread) && thread->hooks.abandon)
		thread->hooks.abandon(thread);
	if (thread->in_flight == 0 && thread->window.drained_at == 0)
		thread->window.drained_at = thread->now;
	if (!quiesce(thread, FM_CONTROL_CLOSE) && thread->now < thread->window.drain_ends)
		return;
	fm_thread_time_window(thread);
	if (thread->initiating > 0)
		fm_meter_usage_end(thread->meter, thread->now);

	struct fm_tally total = fm_thread_tally(thread);

	if (thread->shape.lossy && fm_thread_is_confirmed(thread) &&
	    total.received + total.lost < total.completed)
		enter(thread, FM_PHASE_LINGER, thread->now + LINGER);
	else
		end_window(thread);
}

static void linger(struct fm_thread *thread)
{
	if (thread->now >= thread->phase_ends)
		enter(thread, FM_PHASE_RECOUNT, FM_NEVER);
}

static void recount(struct fm_thread *thread)
{
	if (quiesce(thread, FM_CONTROL_CLOSE))
		end_window(thread);
}

static void cool(struct fm_thread *thread)
{
	if (!time_is_up(thread))
		return;
	thread->quota = 0;
	enter(thread, FM_PHASE_FINISH, FM_NEVER);
}

static void finish(struct fm_thread *thread)
{
	if (quiesce(thread, FM_CONTROL_SYNC))
		enter(thread, FM_PHASE_SERVE, FM_NEVER);
}

static void serve(struct fm_thread *thread)
{
	bool all_closed = thread->probes.heard[FM_CONTROL_CLOSE] == thread->incoming &&
			  thread->settings->cooldown_ns == 0 &&
			  thread->now >= thread->probes.heard_at + WAKEFUL;

	thread->resting =
		thread->shape.drive != FM_DRIVE_STEPS && (thread->incoming == 0 || all_closed);
}

static void stay_failed(struct fm_thread *thread)
{
	(void)thread;
}

static const struct {
	void (*advance)(struct fm_thread *thread);
	bool eager; /* It waits for an event rather than a time. */
} phases[] = {
	[FM_PHASE_NEW] = {begin_probe, true},	  [FM_PHASE_PROBE] = {probe, true},
	[FM_PHASE_WAIT] = {wait_for_start, true}, [FM_PHASE_WARM] = {warm, false},
	[FM_PHASE_SETTLE] = {settle, true},	  [FM_PHASE_MEASURE] = {measure, false},
	[FM_PHASE_PACE] = {pace, false},	  [FM_PHASE_ROUNDS] = {pace, true},
	[FM_PHASE_CLOSE] = {close_window, true},  [FM_PHASE_LINGER] = {linger, false},
	[FM_PHASE_RECOUNT] = {recount, true},	  [FM_PHASE_COOL] = {cool, false},
	[FM_PHASE_FINISH] = {finish, true},	  [FM_PHASE_SERVE] = {serve, false},
	[FM_PHASE_FAILED] = {stay_failed, true},
};

/* A closed loop's initiator reads its CPU time at its own edges; all others go by the probes. */
static void follow_usage(struct fm_thread *thread)
{
	bool own_edges =
		thread->shape.drive == FM_DRIVE_CLOSED || thread->shape.drive == FM_DRIVE_ECHO;

	if (thread->origin == 0 || thread->now < thread->origin ||
	    (thread->initiating > 0 && own_edges))
		return;
	if (thread->probes.usage < FM_CONTROL_SYNC) {
		thread->probes.usage = FM_CONTROL_SYNC;
		fm_meter_usage_begin(thread->meter, thread->now);
	}
	if (thread->initiating > 0)
		return;
	if (thread->probes.usage < FM_CONTROL_CLOSE &&
	    thread->probes.heard[FM_CONTROL_CLOSE] == thread->incoming) {
		thread->probes.usage = FM_CONTROL_CLOSE;
		fm_meter_usage_end(thread->meter, thread->now);
	} else if (thread->probes.usage < FM_CONTROL_OPEN &&
		   thread->probes.heard[FM_CONTROL_OPEN] == thread->incoming) {
		thread->probes.usage = FM_CONTROL_OPEN;
		fm_meter_usage_begin(thread->meter, thread->now);
	}
}

static void attend(struct fm_thread *thread)
{
	if (thread->now >= thread->meter->next_edge) {
		struct fm_tally so_far = fm_thread_tally(thread);

		fm_meter_advance(thread->meter, thread->now, &so_far);
	}
	if (thread->now >= thread->timers.due_at) {
		thread->timers.due_at = thread->now + TIMER_PERIOD;
		fm_timers_run(thread);
	}
	if (thread->hooks.advance && thread->origin != 0)
		thread->generator.ended = thread->hooks.advance(thread);
	for (enum fm_thread_phase before = FM_PHASE_FAILED; thread->phase != before;) {
		before = thread->phase;
		phases[before].advance(thread);
	}
	follow_usage(thread);

	bool eager = phases[thread->phase].eager || thread->shape.drive == FM_DRIVE_STEPS ||
		     thread->setup->shares_thread;
	uint64_t due = FM_MIN(thread->phase_ends, thread->meter->next_edge);

	thread->attention_at = eager ? 0 : FM_MIN(thread->timers.due_at, due);
	thread->patient =
		thread->always_patient || thread->resting || thread->phase <= FM_PHASE_WAIT;
}

enum fm_thread_state fm_thread_step(struct fm_thread *thread)
{
	if (thread->phase == FM_PHASE_NEW) {
		thread->clock = *thread->setup->clock;
		thread->now = fm_clock_now(&thread->clock);
	} else if (thread->phase != FM_PHASE_FAILED) {
		thread->run(thread);
	}
	if (thread->phase != FM_PHASE_FAILED)
		attend(thread);
	return fm_phase_state(thread->phase);
}
