#include "engine/incast.h"

#include <stdlib.h>

#include "engine/credits.h"
#include "engine/steps.h"

struct source {
	struct fm_peer **peers;
	uint32_t peer_count;
};

struct incast {
	struct source *sources; /* Of this agent as a sink; a round's come first. */
	struct fm_peer **peers;
	uint32_t source_count, degree;
	struct fm_step *list;
	struct fm_steps steps;
	struct fm_peer *next_sink;
	uint64_t finished_sinks; /* In a row, before the turn came here. */
	bool is_sink, has_turn, owes_turn, in_round, finished;
	uint64_t round, measured_rounds, most_rounds, began_at, rest_until;
	uint32_t sinks_to_stop; /* Peers from which this agent, as a source, still awaits a STOP. */
};

static bool sink_reads(const struct fm_thread *thread)
{
	return (thread->shape.ops & FM_OPS_FETCH) != 0;
}

static void find_sources(struct fm_thread *thread)
{
	struct incast *incast = thread->generator.state;
	uint32_t found = 0;

	incast->sources = fm_alloc(thread->peer_count, sizeof(*incast->sources));
	incast->peers = fm_alloc(thread->peer_count, sizeof(struct fm_peer *));
	for (uint32_t i = 0; i < thread->peer_count; i++) {
		struct fm_peer *peer = thread->peers[i];

		if (!fm_peer_carries_data(peer)) {
			if (peer->outgoing)
				incast->next_sink = peer;
		} else if (peer->outgoing == sink_reads(thread)) {
			if (peer->plan->ordinal == 0)
				incast->sources[incast->source_count++].peers =
					&incast->peers[found];
			incast->sources[incast->source_count - 1].peer_count++;
			incast->peers[found++] = peer;
		} else if (peer->outgoing) {
			incast->sinks_to_stop++;
		}
	}
}

/* A sink counts rounds, and --max-ops the operations of each initiator. */
static uint64_t most_rounds(const struct fm_thread *thread)
{
	const struct fm_settings *settings = thread->settings;
	const struct incast *incast = thread->generator.state;
	uint64_t peers = sink_reads(thread) ? incast->degree : thread->setup->task->members.count;
	uint64_t rounds = settings->iterations ? settings->iterations : UINT64_MAX;

	if (settings->max_ops == 0 || peers == 0)
		return rounds;
	return FM_MIN(rounds, FM_MAX(settings->max_ops / peers / settings->batch, 1U));
}

static void told(struct fm_thread *thread, struct fm_peer *peer, const struct fm_control *what)
{
	struct incast *incast = thread->generator.state;
	const struct fm_step round = {FM_STEP_POST, peer, thread->settings->batch};

	if (what->type == FM_CONTROL_GO) {
		fm_steps_advance(thread,
				 &(struct fm_steps){&round, &round + 1, what->sequence != 0});
	} else if (what->type == FM_CONTROL_STOP) {
		incast->sinks_to_stop--;
	} else {
		incast->has_turn = true;
		incast->finished_sinks = what->sequence;
	}
}

/* Draws a round's sources. All are started before any is waited for. */
static void list_steps(struct fm_thread *thread)
{
	struct incast *incast = thread->generator.state;
	bool reads = sink_reads(thread);

	for (uint32_t i = 0; i < incast->degree; i++) {
		uint32_t drawn = i + fm_random_below(&thread->generator.draws.random,
						     incast->source_count - i);
		struct source source = incast->sources[drawn];
		struct fm_peer *peer = source.peers[incast->round % source.peer_count];

		incast->sources[drawn] = incast->sources[i];
		incast->sources[i] = source;
		incast->list[i] = (struct fm_step){reads ? FM_STEP_POST : FM_STEP_INVITE, peer,
						   thread->settings->batch};
		incast->list[incast->degree + i] =
			(struct fm_step){reads ? FM_STEP_DRAIN : FM_STEP_AWAIT, peer, 0};
	}
}

static void begin_round(struct fm_thread *thread, bool measured)
{
	struct incast *incast = thread->generator.state;

	incast->in_round = true;
	incast->round++;
	list_steps(thread);
	incast->steps = (struct fm_steps){incast->list, incast->list + 2 * (size_t)incast->degree,
					  measured};
	fm_steps_advance(thread, &incast->steps);
	incast->began_at = thread->now = fm_clock_now(&thread->clock);
	if (measured && thread->meter->begin == 0)
		thread->meter->begin = thread->now;
	fm_controls_flush(thread);
}

static void end_round(struct fm_thread *thread)
{
	struct incast *incast = thread->generator.state;

	incast->in_round = false;
	incast->owes_turn = true;
	incast->rest_until = thread->now + thread->settings->rest_ns;
	if (!incast->steps.measured)
		return;
	fm_histogram_add(thread->records.round_times, thread->now - incast->began_at);
	incast->measured_rounds++;
	thread->meter->end = thread->now;
}

static void pass_turn(struct fm_thread *thread)
{
	struct incast *incast = thread->generator.state;
	uint64_t finished = incast->finished ? incast->finished_sinks + 1 : 0;

	incast->owes_turn = false;
	if (!incast->next_sink && !incast->finished)
		return;
	incast->has_turn = false;
	if (!incast->next_sink || finished >= thread->setup->task->members.count)
		return;
	incast->next_sink->argument = finished;
	fm_peer_probe(thread, incast->next_sink, FM_CONTROL_TURN);
}

static void finish(struct fm_thread *thread)
{
	struct incast *incast = thread->generator.state;

	incast->finished = true;
	for (uint32_t i = 0; !sink_reads(thread) && i < thread->peer_count; i++) {
		struct fm_peer *peer = thread->peers[i];

		if (!peer->outgoing && fm_peer_carries_data(peer)) {
			peer->receiver.expecting = true;
			fm_peer_owe(thread, peer, 1U << FM_CONTROL_STOP);
		}
	}
}

static void take_turn(struct fm_thread *thread)
{
	struct incast *incast = thread->generator.state;
	/* The last round of the warm-up may outlast the whole window. */
	bool in_time = thread->now < fm_window_end(thread->settings, thread->origin) ||
		       !incast->measured_rounds;
	bool in_window = in_time && incast->measured_rounds < incast->most_rounds;
	uint64_t window_end = incast->measured_rounds ? thread->meter->end : thread->origin;

	if (incast->finished) {
		pass_turn(thread);
	} else if (fm_stop_requested(thread->setup) || incast->degree == 0 ||
		   (!in_window && thread->now >= window_end + thread->settings->cooldown_ns)) {
		finish(thread);
		pass_turn(thread);
	} else {
		begin_round(thread, in_window && thread->now >= thread->origin);
	}
}

static void start(struct fm_thread *thread, uint64_t at)
{
	(void)at;
	/* A sink may have started first, and invited this agent while it could not yet post. */
	for (uint32_t i = 0; i < thread->initiating; i++)
		fm_peer_wake(thread, thread->peers[i]);
	thread->quota = UINT64_MAX;
}

static bool advance(struct fm_thread *thread)
{
	struct incast *incast = thread->generator.state;

	if (incast->in_round && fm_steps_advance(thread, &incast->steps))
		end_round(thread);

	bool rests = thread->now < incast->rest_until && !fm_stop_requested(thread->setup);

	thread->generator.due_at = rests ? incast->rest_until : FM_NEVER;
	if (!incast->in_round && !rests && incast->owes_turn)
		pass_turn(thread);
	if (!incast->in_round && !rests && incast->has_turn)
		take_turn(thread);
	return (!incast->is_sink || incast->finished) && incast->sinks_to_stop == 0;
}

static void free_incast(void *state)
{
	struct incast *incast = state;

	free(incast->sources);
	free(incast->peers);
	free(incast->list);
	free(incast);
}

void fm_incast_prepare(struct fm_thread *thread)
{
	const struct fm_task *task = thread->setup->task;
	struct incast *incast = thread->generator.state = fm_alloc(1, sizeof(*incast));

	thread->hooks = (struct fm_generator_hooks){
		.told = told, .start = start, .advance = advance, .free = free_incast};
	find_sources(thread);
	incast->is_sink = incast->source_count > 0 || incast->next_sink;
	incast->has_turn = task->members.count > 0 && task->members.agents[0] == task->agent;
	incast->degree = incast->source_count;
	if (task->settings.degree > 0)
		incast->degree = (uint32_t)FM_MIN(task->settings.degree, incast->source_count);
	incast->most_rounds = most_rounds(thread);
	incast->list = fm_alloc(2 * (size_t)incast->degree, sizeof(*incast->list));
	if (incast->is_sink)
		thread->records.round_times = fm_alloc(1, sizeof(struct fm_histogram));
}
