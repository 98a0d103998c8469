/*
 * A lane's way from the probe to the end of its window. A closed loop drains at both edges of the
 * window, so that all that it counts was both offered and delivered inside it. With several flows
 * it waits only briefly at the first edge, or their windows would not overlap.
 */
#include "engine/lane.h"

#define CHORE_PERIOD FM_MILLISECOND
#define WAKE_EARLY (3 * FM_MILLISECOND)
#define LINGER (20 * FM_MILLISECOND)
#define LONGEST_SETTLING (10 * FM_MILLISECOND)
/* A target's last answer may need its polls to leave, or a question may be asked again. */
#define WAKEFUL (20 * FM_MILLISECOND)
/* How long an open loop goes on posting its backlog after its schedule, unless told. */
#define BACKLOG_GRACE FM_SECOND

static void enter(struct fm_lane *lane, enum fm_phase phase, uint64_t ends)
{
	lane->phase = phase;
	lane->phase_ends = ends;
	lane->asked = false;
}

static bool stopped(const struct fm_lane *lane)
{
	return atomic_load_explicit(&lane->setup->signals->stop, memory_order_relaxed);
}

static bool time_is_up(const struct fm_lane *lane)
{
	return lane->now >= lane->phase_ends || stopped(lane);
}

uint64_t fm_lane_window_end(const struct fm_lane *lane, uint64_t begin)
{
	const struct fm_settings *settings = lane->settings;

	return settings->iterations || !settings->duration_ns ? FM_NEVER
							      : begin + settings->duration_ns;
}

/* Returns whether all that was offered has completed, and every target has said so. */
static bool quiesce(struct fm_lane *lane, enum fm_note_kind question)
{
	if (!lane->asked && lane->batch.left == 0 && lane->schedule.count == 0 && !lane->pinged) {
		for (uint32_t i = 0; i < lane->initiating; i++)
			fm_link_ask(lane, lane->links[i], question);
		lane->asked = true;
	}
	return lane->asked && lane->unconfirmed == 0;
}

static uint64_t probe_deadline(const struct fm_lane *lane)
{
	return lane->now + lane->settings->timeout_ns / 10 * 9;
}

static void begin_probe(struct fm_lane *lane)
{
	for (uint32_t i = 0; i < lane->link_count; i++)
		if (lane->links[i]->outgoing)
			fm_link_ask(lane, lane->links[i], FM_NOTE_SYNC);
	enter(lane, FM_PHASE_PROBE, probe_deadline(lane));
}

/* Some providers connect on the first message, and a peer may be busy connecting others. */
static void renew_probe(struct fm_lane *lane)
{
	struct fm_signals *signals = lane->setup->signals;
	uint32_t unprobed = lane->unconfirmed + lane->incoming - lane->heard[FM_NOTE_SYNC];

	if (unprobed < lane->unprobed)
		signals->progress++;
	lane->unprobed = unprobed;

	uint64_t progress = signals->progress;

	if (progress != lane->seen_progress)
		lane->phase_ends = probe_deadline(lane);
	lane->seen_progress = progress;
}

/* A target gives up first, since only it can tell which way the data failed to go. */
static void probe(struct fm_lane *lane)
{
	uint64_t head_start = lane->settings->timeout_ns / 10;

	renew_probe(lane);
	if (lane->unprobed == 0) {
		enter(lane, FM_PHASE_WAIT, FM_NEVER);
		return;
	}
	for (uint32_t i = 0; lane->now + head_start >= lane->phase_ends && i < lane->link_count;
	     i++) {
		const struct fm_link *link = lane->links[i];

		if (link->outgoing ? link->unconfirmed && lane->now >= lane->phase_ends
				   : !link->heard)
			fm_lane_fail_silent(lane, link);
	}
}

static void open_window(struct fm_lane *lane)
{
	for (uint32_t i = 0; i < lane->initiating; i++) {
		struct fm_link *link = lane->links[i];

		if (lane->phase == FM_PHASE_SETTLE && (!lane->asked || link->unconfirmed))
			fm_link_open_loaded(lane, link);
		link->tally = link->window;
	}
	/* However long the warm-up ran, the window draws the same operations. */
	fm_lane_reset_draws(lane);
	fm_meter_usage_begin(lane->meter, lane->now);
	lane->meter->begin = lane->now = fm_clock_now(&lane->clock);
	for (uint32_t i = 0; lane->shape.concurrent && i < lane->initiating; i++)
		fm_link_open_progress(lane, lane->links[i]);
	lane->quota = lane->window_quota;
	enter(lane, FM_PHASE_MEASURE, fm_lane_window_end(lane, lane->now));
}

static void begin_traffic(struct fm_lane *lane, uint64_t at)
{
	lane->origin = at + lane->settings->warmup_ns;
	if (lane->initiating > 0)
		fm_meter_start(lane->meter, lane->origin);
	for (uint32_t i = 0; lane->shape.concurrent && i < lane->initiating; i++)
		fm_progress_restart(&lane->links[i]->arrivals, lane->now, 0);
	if (lane->shape.drive == FM_DRIVE_ROUNDS) {
		lane->quota = UINT64_MAX;
		enter(lane, FM_PHASE_ROUNDS, FM_NEVER);
	} else if (lane->initiating == 0) {
		enter(lane, FM_PHASE_SERVE, FM_NEVER);
	} else if (lane->shape.drive == FM_DRIVE_OPEN) {
		fm_schedule_start(lane, at);
		enter(lane, FM_PHASE_PACE, FM_NEVER);
	} else if (lane->settings->warmup_ns > 0 || (lane->shape.ops & FM_OPS_ATOMIC)) {
		lane->quota = UINT64_MAX;
		enter(lane, FM_PHASE_WARM, lane->origin);
	} else {
		open_window(lane);
	}
}

static void wait_for_start(struct fm_lane *lane)
{
	uint64_t start_at = atomic_load(&lane->setup->signals->start_at);
	uint64_t at = start_at + lane->settings->delay_ns;

	lane->resting = start_at == 0 || lane->now + WAKE_EARLY < at;
	if (stopped(lane) && lane->shape.drive != FM_DRIVE_ROUNDS)
		enter(lane, FM_PHASE_SERVE, FM_NEVER);
	else if (start_at != 0 && (lane->now >= at || stopped(lane)))
		begin_traffic(lane, at);
}

static uint64_t settling_deadline(const struct fm_lane *lane)
{
	const struct fm_shape *shape = &lane->shape;
	uint64_t duration = fm_lane_window_end(lane, 0);

	/* A question that is left on its way needs a spare receive, and must not be lost. */
	if (!shape->concurrent || shape->one_at_a_time || shape->lossy || shape->spare == 0)
		return FM_NEVER;
	return lane->now + FM_MIN(LONGEST_SETTLING, duration / 8);
}

static void warm(struct fm_lane *lane)
{
	/* A wrong atomic shows only when a word is fetched again, so some word has to be. */
	uint64_t fewest = lane->shape.ops & FM_OPS_ATOMIC ? lane->shape.depth + 1 : 0;

	if (!time_is_up(lane) || (lane->links[0]->posted < fewest && !stopped(lane)))
		return;
	lane->quota = 0;
	enter(lane, FM_PHASE_SETTLE, settling_deadline(lane));
}

static void settle(struct fm_lane *lane)
{
	if (!quiesce(lane, FM_NOTE_OPEN) && (lane->now < lane->phase_ends || stopped(lane)))
		return;
	if (stopped(lane))
		enter(lane, FM_PHASE_SERVE, FM_NEVER);
	else
		open_window(lane);
}

static void begin_close(struct fm_lane *lane)
{
	uint64_t drain_ns = lane->settings->drain_ns;
	bool counted = lane->settings->iterations != 0;

	lane->quota = 0;
	lane->drain_ends = drain_ns ? lane->now + drain_ns : FM_NEVER;
	enter(lane, FM_PHASE_CLOSE, drain_ns || counted ? FM_NEVER : lane->now + BACKLOG_GRACE);
}

static void measure(struct fm_lane *lane)
{
	/* If nothing is in flight, as between two batches, no completion marks this time. */
	if (lane->shape.drive == FM_DRIVE_CLOSED && lane->quota > 0 &&
	    lane->now >= lane->phase_ends)
		lane->meter->end = lane->phase_ends;
	if (lane->quota == 0 || time_is_up(lane))
		begin_close(lane);
}

static void pace(struct fm_lane *lane)
{
	if (stopped(lane))
		fm_schedule_stop(lane);
	if (lane->schedule.stage == FM_ENDED)
		begin_close(lane);
}

static void rounds(struct fm_lane *lane)
{
	if (fm_incast_is_over(lane))
		begin_close(lane);
}

/* A plain write counts as delivered once it has completed, which only the target can bear out. */
static void demand_word_of_writes(struct fm_lane *lane)
{
	if (!fm_op_in(FM_OP_WRITE, lane->shape.ops) || lane->shape.level == FM_LEVEL_DELIVERY ||
	    lane->shape.drive == FM_DRIVE_ECHO || lane->settings->allow_unfinished)
		return;
	for (uint32_t i = 0; i < lane->initiating; i++)
		if (lane->links[i]->unconfirmed || !lane->asked)
			fm_lane_fail(lane, lane->links[i],
				     "%s had not confirmed the writes when the drain ended, so the "
				     "rate may be too high; try a longer --drain",
				     fm_lane_peer_name(lane, lane->links[i]));
}

static void end_window(struct fm_lane *lane)
{
	bool cools = lane->settings->cooldown_ns > 0 && lane->unconfirmed == 0 && !stopped(lane) &&
		     (lane->shape.drive == FM_DRIVE_CLOSED || lane->shape.drive == FM_DRIVE_ECHO);

	fm_lane_close_window(lane);
	demand_word_of_writes(lane);
	if (lane->phase == FM_PHASE_FAILED)
		return;
	lane->quota = cools ? UINT64_MAX : 0;
	enter(lane, cools ? FM_PHASE_COOL : FM_PHASE_SERVE,
	      cools ? lane->now + lane->settings->cooldown_ns : FM_NEVER);
}

static void close_window(struct fm_lane *lane)
{
	if (time_is_up(lane))
		fm_schedule_abandon(lane);
	if (lane->in_flight == 0 && lane->batch.left == 0 && lane->drained_at == 0)
		lane->drained_at = lane->now;
	if (!quiesce(lane, FM_NOTE_CLOSE) && lane->now < lane->drain_ends)
		return;
	fm_lane_time_window(lane);
	if (lane->initiating > 0)
		fm_meter_usage_end(lane->meter, lane->now);

	struct fm_tally total = fm_lane_tally(lane);

	if (lane->shape.lossy && lane->unconfirmed == 0 &&
	    total.received + total.lost < total.completed)
		enter(lane, FM_PHASE_LINGER, lane->now + LINGER);
	else
		end_window(lane);
}

static void linger(struct fm_lane *lane)
{
	if (lane->now >= lane->phase_ends)
		enter(lane, FM_PHASE_RECOUNT, FM_NEVER);
}

static void recount(struct fm_lane *lane)
{
	if (quiesce(lane, FM_NOTE_CLOSE))
		end_window(lane);
}

static void cool(struct fm_lane *lane)
{
	if (!time_is_up(lane))
		return;
	lane->quota = 0;
	enter(lane, FM_PHASE_FINISH, FM_NEVER);
}

static void finish(struct fm_lane *lane)
{
	if (quiesce(lane, FM_NOTE_SYNC))
		enter(lane, FM_PHASE_SERVE, FM_NEVER);
}

static void serve(struct fm_lane *lane)
{
	bool all_closed = lane->heard[FM_NOTE_CLOSE] == lane->incoming &&
			  lane->settings->cooldown_ns == 0 &&
			  lane->now >= lane->questioned_at + WAKEFUL;

	lane->resting = lane->shape.drive != FM_DRIVE_ROUNDS && (lane->incoming == 0 || all_closed);
}

static void stay_failed(struct fm_lane *lane)
{
	(void)lane;
}

static const struct {
	void (*advance)(struct fm_lane *lane);
	bool eager; /* It waits for an event rather than a time. */
	enum fm_thread_state state;
} phases[] = {
	[FM_PHASE_NEW] = {begin_probe, true, FM_THREAD_PROBING},
	[FM_PHASE_PROBE] = {probe, true, FM_THREAD_PROBING},
	[FM_PHASE_WAIT] = {wait_for_start, true, FM_THREAD_READY},
	[FM_PHASE_WARM] = {warm, false, FM_THREAD_READY},
	[FM_PHASE_SETTLE] = {settle, true, FM_THREAD_READY},
	[FM_PHASE_MEASURE] = {measure, false, FM_THREAD_READY},
	[FM_PHASE_PACE] = {pace, false, FM_THREAD_READY},
	[FM_PHASE_ROUNDS] = {rounds, true, FM_THREAD_READY},
	[FM_PHASE_CLOSE] = {close_window, true, FM_THREAD_READY},
	[FM_PHASE_LINGER] = {linger, false, FM_THREAD_READY},
	[FM_PHASE_RECOUNT] = {recount, true, FM_THREAD_READY},
	[FM_PHASE_COOL] = {cool, false, FM_THREAD_READY},
	[FM_PHASE_FINISH] = {finish, true, FM_THREAD_READY},
	[FM_PHASE_SERVE] = {serve, false, FM_THREAD_DONE},
	[FM_PHASE_FAILED] = {stay_failed, true, FM_THREAD_FAILED},
};

/* A closed loop's initiator reads its CPU time at its own edges; all others go by the notes. */
static void follow_usage(struct fm_lane *lane)
{
	bool own_edges = lane->shape.drive == FM_DRIVE_CLOSED || lane->shape.drive == FM_DRIVE_ECHO;

	if (lane->origin == 0 || lane->now < lane->origin || (lane->initiating > 0 && own_edges))
		return;
	if (lane->usage_note < FM_NOTE_SYNC) {
		lane->usage_note = FM_NOTE_SYNC;
		fm_meter_usage_begin(lane->meter, lane->now);
	}
	if (lane->initiating > 0)
		return;
	if (lane->usage_note < FM_NOTE_CLOSE && lane->heard[FM_NOTE_CLOSE] == lane->incoming) {
		lane->usage_note = FM_NOTE_CLOSE;
		fm_meter_usage_end(lane->meter, lane->now);
	} else if (lane->usage_note < FM_NOTE_OPEN && lane->heard[FM_NOTE_OPEN] == lane->incoming) {
		lane->usage_note = FM_NOTE_OPEN;
		fm_meter_usage_begin(lane->meter, lane->now);
	}
}

static void attend(struct fm_lane *lane)
{
	if (lane->now >= lane->meter->next_edge) {
		struct fm_tally so_far = fm_lane_tally(lane);

		fm_meter_advance(lane->meter, lane->now, &so_far);
	}
	if (lane->now >= lane->chores_at) {
		lane->chores_at = lane->now + CHORE_PERIOD;
		fm_lane_chores(lane);
	}
	if (lane->shape.drive == FM_DRIVE_ROUNDS && lane->origin != 0)
		fm_incast_attend(lane);
	for (enum fm_phase before = FM_PHASE_FAILED; lane->phase != before;) {
		before = lane->phase;
		phases[before].advance(lane);
	}
	follow_usage(lane);

	bool eager = phases[lane->phase].eager || lane->shape.drive == FM_DRIVE_ROUNDS;
	uint64_t due = FM_MIN(lane->phase_ends, lane->meter->next_edge);

	lane->attention_at = eager ? 0 : FM_MIN(lane->chores_at, due);
	lane->patient = lane->always_patient || lane->resting || lane->phase <= FM_PHASE_WAIT;
}

enum fm_thread_state fm_lane_step(struct fm_lane *lane)
{
	if (lane->phase == FM_PHASE_NEW) {
		lane->clock = *lane->setup->clock;
		lane->now = fm_clock_now(&lane->clock);
	} else if (lane->phase != FM_PHASE_FAILED) {
		lane->run(lane);
	}
	if (lane->phase != FM_PHASE_FAILED)
		attend(lane);
	return phases[lane->phase].state;
}
