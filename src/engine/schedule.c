#include "engine/schedule.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/account.h"
#include "engine/post.h"

/* Arrivals to a turn, so that catching up never keeps the thread from polling. */
enum { ARRIVALS_PER_TURN = 256 };

/* An arrival that is due exactly at the end of a stage belongs to the next. */
#define ALL_BUT_ROUNDING (1 - 1e-14)

static double mean_size(const struct fm_shape *shape)
{
	double size = 0;
	double before = 0;

	for (size_t i = 0; i < shape->part_count; i++) {
		size += (shape->parts[i].weight_so_far - before) * (double)shape->parts[i].size;
		before = shape->parts[i].weight_so_far;
	}
	return size;
}

void fm_schedule_prepare(struct fm_thread *thread)
{
	const struct fm_rate *rate = &thread->settings->rate;
	double ops_per_second =
		rate->per_second / (rate->in_bits ? 8 * mean_size(&thread->shape) : 1);
	struct fm_schedule *schedule = thread->schedule = fm_alloc(1, sizeof(*schedule));

	*schedule = (struct fm_schedule){
		.arrival = thread->settings->arrival,
		.stage = FM_ENDED,
		.next_at = FM_NEVER,
		.gap = 1e9 * thread->shape.batch * thread->ranks / ops_per_second,
		.capacity = FM_MAX(thread->settings->backlog / thread->shape.batch, 1U),
	};
	schedule->backlog = fm_alloc(schedule->capacity, sizeof(*schedule->backlog));
	explicit_bzero(schedule->backlog, schedule->capacity * sizeof(*schedule->backlog));
}

/* Moves on by `count` arrivals. More than one stand for their mean. */
static void advance(struct fm_thread *thread, uint64_t count)
{
	struct fm_schedule *schedule = thread->schedule;
	double gaps = (double)count;

	schedule->arrivals += count;
	if (schedule->arrival == FM_ARRIVAL_FIXED) {
		/* Multiplied, as adding would drift. The threads of an agent take turns. */
		schedule->offset = schedule->gap * ((double)schedule->arrivals +
						    (double)thread->rank / thread->ranks);
	} else {
		if (count <= 1 && schedule->arrival == FM_ARRIVAL_POISSON)
			gaps = -log(1 - fm_random_unit(&thread->random));
		else if (count <= 1)
			gaps = 2 * fm_random_unit(&thread->random);
		schedule->offset += schedule->gap * gaps;
	}
	schedule->next_at =
		schedule->origin + (uint64_t)llround(fmin(schedule->offset, schedule->length));
}

static void begin_stage(struct fm_thread *thread, uint64_t at, double length)
{
	struct fm_schedule *schedule = thread->schedule;

	schedule->origin = at;
	schedule->length = length;
	schedule->offset = 0;
	schedule->arrivals = 0;
	thread->quota = UINT64_MAX;
	advance(thread, 0);
}

void fm_schedule_start(struct fm_thread *thread, uint64_t at)
{
	thread->schedule->stage = FM_WARMING;
	begin_stage(thread, at, (double)thread->settings->warmup_ns);
}

static void end_stage(struct fm_thread *thread, uint64_t at)
{
	struct fm_schedule *schedule = thread->schedule;

	if (schedule->stage == FM_WARMING) {
		/* In overload the window would be spent on the warm-up's backlog, which is not
		 * counted. */
		schedule->head = schedule->count = 0;
		schedule->stage = FM_MEASURING;
		thread->meter->begin = at;
		begin_stage(thread, at,
			    (double)FM_MIN(fm_window_end(thread->settings, 0), INT64_MAX / 2U));
		thread->quota = thread->window.quota;
	} else if (schedule->stage == FM_MEASURING) {
		schedule->stage = FM_COOLING;
		thread->meter->end = at;
		begin_stage(thread, at, (double)thread->settings->cooldown_ns);
	} else {
		fm_schedule_stop(thread);
	}
}

void fm_schedule_stop(struct fm_thread *thread)
{
	if (thread->schedule->stage == FM_MEASURING)
		thread->meter->end = thread->now;
	thread->schedule->stage = FM_ENDED;
	thread->schedule->next_at = FM_NEVER;
	thread->attention_at = 0;
}

/* At a rate beyond what could even be counted singly, one draw stands for many drops. */
static uint64_t drops_at_once(const struct fm_thread *thread)
{
	const struct fm_schedule *schedule = thread->schedule;
	double behind = fmin((double)(thread->now - schedule->next_at),
			     schedule->length - schedule->offset);

	return (uint64_t)fmax(behind / schedule->gap / ARRIVALS_PER_TURN, 1);
}

static struct fm_batch *backlog_at(const struct fm_schedule *schedule, uint64_t place)
{
	place += schedule->head;
	return &schedule->backlog[place < schedule->capacity ? place : place - schedule->capacity];
}

static void admit(struct fm_thread *thread)
{
	struct fm_schedule *schedule = thread->schedule;
	bool full = schedule->count == schedule->capacity;
	uint64_t arrivals = full ? drops_at_once(thread) : 1;
	uint64_t ops = FM_MIN(arrivals * thread->shape.batch, thread->quota);
	struct fm_batch batch = {.scheduled = schedule->next_at,
				 .left = (uint32_t)ops,
				 .measured = schedule->stage == FM_MEASURING};

	batch.peer = fm_draw_peer(thread);
	batch.part = fm_draw_part(thread);

	struct fm_tally *tally = fm_batch_tally(&batch);

	tally->offered += ops;
	thread->quota -= ops;
	if (full)
		tally->dropped += ops;
	else
		*backlog_at(schedule, schedule->count++) = batch;
	advance(thread, arrivals);
}

static struct fm_batch take_oldest(struct fm_schedule *schedule)
{
	struct fm_batch oldest = *backlog_at(schedule, 0);

	schedule->count--;
	/* Starting again at the front keeps a short backlog in the cache. */
	if (++schedule->head == schedule->capacity || schedule->count == 0)
		schedule->head = 0;
	return oldest;
}

/* Returns what is left of the budget. */
static uint32_t post_backlog(struct fm_thread *thread, uint32_t budget)
{
	struct fm_schedule *schedule = thread->schedule;

	while (fm_post_batch(thread)) {
		if (budget == 0 || schedule->count == 0)
			return budget;
		if (!fm_post_has_room(thread, backlog_at(schedule, 0)))
			break;
		thread->batch = take_oldest(schedule);
		budget--;
	}
	return 0;
}

void fm_schedule_feed(struct fm_thread *thread)
{
	struct fm_schedule *schedule = thread->schedule;
	uint32_t budget = post_backlog(thread, FM_BURST);

	for (int i = 0; i < ARRIVALS_PER_TURN && schedule->next_at <= thread->now; i++) {
		thread->busy = true;
		if (thread->quota == 0 || schedule->offset >= schedule->length * ALL_BUT_ROUNDING) {
			end_stage(thread, schedule->next_at);
			continue;
		}
		admit(thread);
		if (budget > 0)
			budget = post_backlog(thread, budget);
	}
}

void fm_schedule_abandon(struct fm_thread *thread)
{
	while (thread->schedule && thread->schedule->count > 0) {
		struct fm_batch batch = take_oldest(thread->schedule);

		fm_batch_tally(&batch)->dropped += batch.left;
	}
}

void fm_schedule_free(struct fm_schedule *schedule)
{
	if (schedule)
		free(schedule->backlog);
	free(schedule);
}
