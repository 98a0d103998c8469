/*
 * Incast in rounds. A sink tells some sources to go, or reads from them, and times the round on its
 * own clock. Several sinks take turns, which they pass round a ring.
 */
#include "engine/lane.h"

static bool sink_reads(const struct fm_lane *lane)
{
	return (lane->shape.ops & FM_OPS_FETCH) != 0;
}

static void find_sources(struct fm_lane *lane)
{
	struct fm_incast *incast = &lane->incast;
	uint32_t found = 0;

	incast->sources = fm_alloc(lane->link_count, sizeof(*incast->sources));
	incast->links = fm_alloc(lane->link_count, sizeof(struct fm_link *));
	for (uint32_t i = 0; i < lane->link_count; i++) {
		struct fm_link *link = lane->links[i];

		if (!fm_link_carries_data(link)) {
			if (link->outgoing)
				incast->next_sink = link;
		} else if (link->outgoing == sink_reads(lane)) {
			if (link->plan->ordinal == 0)
				incast->sources[incast->source_count++].links =
					&incast->links[found];
			incast->sources[incast->source_count - 1].link_count++;
			incast->links[found++] = link;
		} else if (link->outgoing) {
			incast->sinks_to_stop++;
		}
	}
}

/* A sink counts rounds, and --max-ops the operations of each initiator. */
static uint64_t most_rounds(const struct fm_lane *lane)
{
	const struct fm_settings *settings = lane->settings;
	uint64_t peers = sink_reads(lane) ? lane->incast.degree : lane->setup->share->members.count;
	uint64_t rounds = settings->iterations ? settings->iterations : UINT64_MAX;

	if (settings->max_ops == 0 || peers == 0)
		return rounds;
	return FM_MIN(rounds, FM_MAX(settings->max_ops / peers / settings->batch, 1U));
}

void fm_incast_prepare(struct fm_lane *lane)
{
	const struct fm_share *share = lane->setup->share;
	struct fm_incast *incast = &lane->incast;

	find_sources(lane);
	incast->is_sink = incast->source_count > 0 || incast->next_sink;
	incast->has_turn = share->members.count > 0 && share->members.agents[0] == share->agent;
	incast->degree = incast->source_count;
	if (share->settings.degree > 0)
		incast->degree = (uint32_t)FM_MIN(share->settings.degree, incast->source_count);
	incast->most_rounds = most_rounds(lane);
	if (incast->is_sink)
		incast->round_times = fm_alloc(1, sizeof(*incast->round_times));
}

static void note_measured_start(struct fm_lane *lane)
{
	if (lane->meter->begin == 0)
		lane->meter->begin = lane->now;
}

static void release_round(struct fm_lane *lane, struct fm_link *link, bool measured)
{
	link->allowance += lane->settings->batch;
	link->tally = measured && !lane->window_closed ? link->window : link->unmeasured;
	if (measured)
		note_measured_start(lane);
	fm_link_wake(lane, link);
}

void fm_incast_hear(struct fm_lane *lane, struct fm_link *link, enum fm_note_kind kind,
		    const struct fm_note *note)
{
	if (kind == FM_NOTE_GO) {
		release_round(lane, link, note->detail != 0);
	} else if (kind == FM_NOTE_STOP) {
		lane->incast.sinks_to_stop--;
	} else {
		lane->incast.has_turn = true;
		lane->incast.finished_sinks = note->detail;
	}
}

static struct fm_link *link_in_round(const struct fm_incast *incast, uint32_t place)
{
	const struct fm_source *source = &incast->sources[place];

	return source->links[incast->round % source->link_count];
}

/* Sources say when their plain writes have landed; anything else the sink counts itself. */
static uint64_t round_progress(const struct fm_lane *lane, const struct fm_link *link)
{
	return fm_op_in(FM_OP_WRITE, lane->shape.ops) ? link->questions : link->position;
}

static void order(struct fm_lane *lane, struct fm_link *link)
{
	if (sink_reads(lane)) {
		release_round(lane, link, lane->incast.measured);
		return;
	}
	link->round_goal = round_progress(lane, link) +
			   (fm_op_in(FM_OP_WRITE, lane->shape.ops) ? 1 : lane->settings->batch);
	link->expecting = true;
	link->detail = lane->incast.measured;
	fm_link_owe(lane, link, 1U << FM_NOTE_GO);
}

static void begin_round(struct fm_lane *lane, bool measured)
{
	struct fm_incast *incast = &lane->incast;

	incast->in_round = true;
	incast->measured = measured;
	incast->arrived = 0;
	incast->round++;
	for (uint32_t i = 0; i < incast->degree; i++) {
		uint32_t drawn = i + fm_random_below(&lane->random, incast->source_count - i);
		struct fm_source source = incast->sources[drawn];

		incast->sources[drawn] = incast->sources[i];
		incast->sources[i] = source;
		order(lane, link_in_round(incast, i));
	}
	incast->began_at = lane->now = fm_clock_now(&lane->clock);
	if (measured)
		note_measured_start(lane);
	fm_notes_flush(lane);
}

static bool all_arrived(struct fm_lane *lane)
{
	struct fm_incast *incast = &lane->incast;

	for (; incast->arrived < incast->degree; incast->arrived++) {
		struct fm_link *link = link_in_round(incast, incast->arrived);

		if (sink_reads(lane) ? link->allowance > 0 || link->in_flight > 0
				     : round_progress(lane, link) < link->round_goal)
			return false;
		link->expecting = false;
	}
	return true;
}

static void end_round(struct fm_lane *lane)
{
	struct fm_incast *incast = &lane->incast;

	incast->in_round = false;
	incast->owes_turn = true;
	incast->rest_until = lane->now + lane->settings->rest_ns;
	if (!incast->measured)
		return;
	fm_histogram_add(incast->round_times, lane->now - incast->began_at);
	incast->measured_rounds++;
	lane->meter->end = lane->now;
}

static void pass_turn(struct fm_lane *lane)
{
	struct fm_incast *incast = &lane->incast;
	uint64_t finished = incast->finished ? incast->finished_sinks + 1 : 0;

	incast->owes_turn = false;
	if (!incast->next_sink && !incast->finished)
		return;
	incast->has_turn = false;
	if (!incast->next_sink || finished >= lane->setup->share->members.count)
		return;
	incast->next_sink->detail = finished;
	fm_link_ask(lane, incast->next_sink, FM_NOTE_TURN);
}

static void finish(struct fm_lane *lane)
{
	struct fm_incast *incast = &lane->incast;

	incast->finished = true;
	for (uint32_t i = 0; !sink_reads(lane) && i < lane->link_count; i++) {
		struct fm_link *link = lane->links[i];

		if (!link->outgoing && fm_link_carries_data(link)) {
			link->expecting = true;
			fm_link_owe(lane, link, 1U << FM_NOTE_STOP);
		}
	}
}

static void take_turn(struct fm_lane *lane)
{
	struct fm_incast *incast = &lane->incast;
	/* The last round of the warm-up may outlast the whole window. */
	bool in_time =
		lane->now < fm_lane_window_end(lane, lane->origin) || !incast->measured_rounds;
	bool in_window = in_time && incast->measured_rounds < incast->most_rounds;
	uint64_t window_end = incast->measured_rounds ? lane->meter->end : lane->origin;

	if (incast->finished) {
		pass_turn(lane);
	} else if (lane->setup->signals->stop || incast->degree == 0 ||
		   (!in_window && lane->now >= window_end + lane->settings->cooldown_ns)) {
		finish(lane);
		pass_turn(lane);
	} else {
		begin_round(lane, in_window && lane->now >= lane->origin);
	}
}

void fm_incast_attend(struct fm_lane *lane)
{
	struct fm_incast *incast = &lane->incast;

	if (incast->in_round && all_arrived(lane))
		end_round(lane);
	if (incast->in_round || (lane->now < incast->rest_until && !lane->setup->signals->stop))
		return;
	if (incast->owes_turn)
		pass_turn(lane);
	if (incast->has_turn)
		take_turn(lane);
}

bool fm_incast_is_over(const struct fm_lane *lane)
{
	return (!lane->incast.is_sink || lane->incast.finished) && lane->incast.sinks_to_stop == 0;
}
