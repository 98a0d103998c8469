#include "engine/iterations.h"

#include <stdlib.h>

#include "engine/agreement.h"
#include "engine/credits.h"
#include "engine/loop.h"
#include "engine/output_check.h"
#include "engine/post.h"
#include "engine/retire.h"

#define SHORTEST_PAUSE FM_MILLISECOND

enum { REASSURANCES_PER_TIMEOUT = 8 };

_Static_assert(sizeof(struct fm_agreement) <= FM_AGREEMENT_BYTES, "it has room in the buffer");

/* A short batch has a short agreement, which a slow link does not hold up. */
static const uint32_t agreement_sizes[] = {1, 32, FM_LONGEST_BATCH};

enum stage {
	STAGE_IDLE,
	STAGE_WRITE, /* The input, with --verify. */
	STAGE_MEET,  /* Until this rank's other rails are ready to agree. */
	STAGE_AGREE,
	STAGE_LEARN, /* What the first rail has agreed. */
	STAGE_RUN,
	STAGE_JOIN, /* Until the other rails have ended the iteration. */
	STAGE_CHECK,
};

struct iterations {
	enum stage stage;
	struct fm_chunks chunks;
	struct fm_step_list steps, agreements[FM_COUNT(agreement_sizes)];
	struct fm_batch_plan plan;
	uint32_t done; /* Of this batch. */
	uint64_t started_at, batch_began_at, began_at;
	uint64_t batches, meetings;
	uint64_t timed_ns, paused_ns, reassure_at;
	uint64_t working_until; /* Less the time spent reducing. */
	struct fm_pass pass;
	struct fm_agreement agreement;
};

static size_t agreement_bytes(uint32_t count)
{
	return offsetof(struct fm_agreement, durations) + count * sizeof(uint64_t);
}

static void reach_meeting(const struct fm_thread *thread, struct iterations *own, enum stage stage)
{
	own->stage = stage;
	if (thread->setup->rails) {
		own->meetings += thread->setup->task->rails;
		thread->setup->rails->arrivals++;
	}
}

static bool rails_have_met(const struct fm_thread *thread, const struct iterations *own)
{
	return !thread->setup->rails || thread->setup->rails->arrivals >= own->meetings;
}

static void end_batch(const struct fm_thread *thread, struct iterations *own)
{
	struct fm_random random = fm_random_stream(thread->settings->seed, own->batches);

	own->chunks.salt = (uint32_t)fm_random_next(&random) + thread->setup->task->rail;
	if (thread->shape.iterated.checks)
		own->stage = STAGE_WRITE;
	else
		reach_meeting(thread, own, STAGE_MEET);
}

static void begin_agreement(struct fm_thread *thread, struct iterations *own)
{
	size_t size = 0;

	own->stage = thread->setup->task->rail == 0 ? STAGE_AGREE : STAGE_LEARN;
	if (own->stage == STAGE_LEARN)
		return;
	while (size + 1 < FM_COUNT(agreement_sizes) && agreement_sizes[size] < own->plan.count)
		size++;
	own->agreement.outcome.stop = fm_stop_requested(thread->setup);
	own->agreement.outcome.elapsed_ns = thread->now - FM_MIN(own->started_at, thread->now);
	thread->shape.memory->copy_in(own->chunks.buffer, &own->agreement,
				      agreement_bytes(own->plan.count));
	fm_chunks_begin(thread, &own->chunks, &own->agreements[size]);
}

/* The agreement shows that every rank has received all of the batch. */
static void count_batch(struct fm_thread *thread, struct iterations *own)
{
	uint32_t count = own->plan.count;

	own->timed_ns += own->agreement.outcome.span_ns;
	thread->meter->end = thread->now;
	for (uint32_t i = 0; i < thread->initiating; i++) {
		struct fm_peer_counts *counts = &thread->peers[i]->counts;

		counts->window->offered += count;
		counts->window->completed += count;
		counts->window->received += count;
		counts->closed_at = thread->now;
	}
	for (const struct fm_running_step *step = own->steps.steps;
	     step < own->steps.steps + own->steps.count; step++)
		if (step->move.sends && step->move.use != FM_MOVE_SIGNAL)
			step->peer->counts.window->bytes += step->move.length * count;
	if (thread->shape.iterated.rank > 0 || thread->setup->task->rail > 0)
		return;
	thread->records.iterations += count;
	for (uint32_t i = 0; i < count; i++)
		fm_histogram_add(thread->meter->latency, own->agreement.durations[i]);
}

static void begin_iteration(struct fm_thread *thread, struct iterations *own)
{
	own->stage = STAGE_RUN;
	own->began_at = thread->now;
	fm_chunks_begin(thread, &own->chunks, &own->steps);
}

static void begin_batch(struct fm_thread *thread, struct iterations *own)
{
	own->batches++;
	if (own->plan.kind == FM_BATCH_MEASURED)
		count_batch(thread, own);
	fm_batch_plan_next(&own->plan, thread->settings, &own->agreement.outcome);
	if (own->plan.kind == FM_BATCH_NONE) {
		own->stage = STAGE_IDLE;
		return;
	}
	own->done = 0;
	own->chunks.measured = own->plan.kind == FM_BATCH_MEASURED;
	own->batch_began_at = thread->now = fm_clock_now(&thread->clock);
	own->working_until = thread->now - own->chunks.reducing_ns;
	if (own->chunks.measured && thread->meter->begin == 0)
		thread->meter->begin = thread->now;
	begin_iteration(thread, own);
}

static void end_agreement(struct fm_thread *thread, struct iterations *own)
{
	struct fm_rail_meeting *rails = thread->setup->rails;

	thread->shape.memory->copy_out(&own->agreement, own->chunks.buffer,
				       agreement_bytes(own->plan.count));
	if (rails) {
		rails->outcome = own->agreement.outcome;
		rails->agreements++;
	}
	begin_batch(thread, own);
}

static void end_iteration(struct fm_thread *thread, struct iterations *own)
{
	bool last = own->done + 1 == own->plan.count;

	/* Otherwise the time since the last poll goes to the next iteration. */
	if (last || thread->setup->rails)
		thread->now = fm_clock_now(&thread->clock);
	own->agreement.durations[own->done++] = thread->now - own->began_at;
	if (!last) {
		begin_iteration(thread, own);
		return;
	}
	own->agreement.outcome.span_ns = thread->now - own->batch_began_at;
	own->chunks.measured = false;
	if (thread->shape.iterated.checks)
		own->stage = STAGE_CHECK;
	else
		end_batch(thread, own);
}

/* Returns whether the stage is over. */
static bool take_stage(struct fm_thread *thread, struct iterations *own)
{
	switch (own->stage) {
	case STAGE_IDLE:
		return false;
	case STAGE_RUN:
	case STAGE_AGREE:
		fm_chunks_work(thread, &own->chunks);
		return fm_chunks_done(&own->chunks);
	case STAGE_LEARN:
		return thread->setup->rails->agreements > own->batches;
	case STAGE_WRITE:
		return fm_rank_write_input(thread, &own->chunks, &own->pass);
	case STAGE_CHECK:
		return fm_rank_check_output(thread, &own->chunks, &own->pass);
	default:
		return rails_have_met(thread, own);
	}
}

static void leave_stage(struct fm_thread *thread, struct iterations *own)
{
	switch (own->stage) {
	case STAGE_WRITE:
		reach_meeting(thread, own, STAGE_MEET);
		break;
	case STAGE_MEET:
		begin_agreement(thread, own);
		break;
	case STAGE_AGREE:
		end_agreement(thread, own);
		break;
	case STAGE_LEARN:
		own->agreement.outcome = thread->setup->rails->outcome;
		begin_batch(thread, own);
		break;
	case STAGE_RUN:
		reach_meeting(thread, own, STAGE_JOIN);
		break;
	case STAGE_JOIN:
		end_iteration(thread, own);
		break;
	default:
		end_batch(thread, own);
	}
}

static void feed(struct fm_thread *thread, struct iterations *own)
{
	if (thread->generator.refused)
		fm_post_retry_refused(thread);
	for (int stages = 0; stages < FM_BURST && take_stage(thread, own); stages++) {
		leave_stage(thread, own);
		thread->busy = true;
	}
	/* No completion announces the end of any other stage. */
	thread->busy |=
		own->stage != STAGE_IDLE && own->stage != STAGE_RUN && own->stage != STAGE_AGREE;
}

static void note_pause(const struct fm_thread *thread, struct iterations *own)
{
	uint64_t working = thread->now - own->chunks.reducing_ns;

	if (FM_UNLIKELY(working - own->working_until >= SHORTEST_PAUSE) && own->chunks.measured &&
	    !thread->queues.descriptors)
		own->paused_ns += working - own->working_until;
	own->working_until = working;
}

/* While the ranks iterate, the phases need attention only for the timers and the intervals. */
static void run(struct fm_thread *thread)
{
	struct iterations *own = thread->generator.state;
	uint64_t until = thread->setup->shares_thread
				 ? 0
				 : FM_MIN(thread->timers.due_at, thread->meter->next_edge);

	do {
		ssize_t count = fm_thread_poll(thread, false);

		thread->now = fm_clock_now(&thread->clock);
		note_pause(thread, own);
		if (count > 0)
			fm_chunks_take(thread, &own->chunks, (size_t)count);
		else if (FM_UNLIKELY(count != FM_AGAIN && count != 0))
			fm_thread_poll_failed(thread, count);
		if (thread->phase == FM_PHASE_FAILED)
			return;
		feed(thread, own);
		if (fm_thread_owes(thread))
			fm_controls_flush(thread);
		if (FM_UNLIKELY(thread->patient))
			fm_thread_pause(thread, count > 0);
	} while (thread->now < until && thread->phase == FM_PHASE_ROUNDS &&
		 own->stage != STAGE_IDLE);
}

static void start(struct fm_thread *thread, uint64_t at)
{
	struct iterations *own = thread->generator.state;

	own->started_at = at;
	end_batch(thread, own);
}

static bool advance(struct fm_thread *thread)
{
	struct iterations *own = thread->generator.state;
	uint64_t period = thread->settings->timeout_ns / REASSURANCES_PER_TIMEOUT;

	if (thread->now >= own->reassure_at) {
		own->reassure_at = thread->now + period;
		fm_chunks_reassure(thread, &own->chunks, period);
	}
	return own->plan.kind == FM_BATCH_NONE;
}

/* The peer waits for another rank, so the watchdog must not name it. */
static void told(struct fm_thread *thread, struct fm_peer *peer, const struct fm_control *what)
{
	(void)what;
	peer->watchdog.quiet_since = thread->now;
}

static void free_iterations(void *state)
{
	struct iterations *own = state;

	fm_chunks_free(&own->chunks);
	free(own->steps.steps);
	for (size_t i = 0; i < FM_COUNT(own->agreements); i++)
		free(own->agreements[i].steps);
	free(own);
}

void fm_iterations_prepare(struct fm_thread *thread)
{
	struct iterations *own = thread->generator.state = fm_alloc(1, sizeof(*own));

	thread->hooks = (struct fm_generator_hooks){
		.told = told, .start = start, .advance = advance, .free = free_iterations};
	thread->run = run;
	fm_chunks_prepare(thread, &own->chunks);
	own->steps = fm_step_list_of_task(thread, &own->chunks);
	for (size_t i = 0; i < FM_COUNT(own->agreements); i++)
		own->agreements[i] = fm_step_list_of_agreement(thread, &own->chunks,
							       agreement_bytes(agreement_sizes[i]));
}

void fm_iterations_report(const struct fm_thread *thread, struct fm_report_exchange *report)
{
	const struct iterations *own = thread->generator.state;

	if (!own)
		return;
	report->iterations = (int64_t)own->plan.measured;
	report->timed_ns = (int64_t)own->timed_ns;
	report->reducing_ns = (int64_t)own->chunks.reducing_ns;
	report->paused_ns = (int64_t)own->paused_ns;
	for (uint32_t i = 0; i < thread->all_peer_count; i++) {
		const struct fm_chunk_flow *flow = &own->chunks.flows[i];

		if (!thread->all_peers[i].outgoing)
			*FM_APPEND(fm_report_inflow, &report->inflows) = (struct fm_report_inflow){
				thread->all_peers[i].plan->flow, (int64_t)flow->busy_ns,
				(int64_t)flow->bytes};
	}
}
