#include "engine/schedule.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/credits.h"
#include "engine/post.h"

enum {
	/* So that catching up never keeps the thread from polling. */
	ARRIVALS_PER_TURN = 256,
	/* Arrivals that are overdue beyond a full backlog, before they are counted in bulk. */
	FAR_BEHIND = 1 << 16,
};

/* An arrival that is due exactly at the end of a stage belongs to the next. */
#define ALL_BUT_ROUNDING (1 - 1e-14)

/* Times count from `origin`. The next arrival is the generator's `due_at`. */
struct schedule {
	enum fm_arrival arrival;
	enum { WARMING, MEASURING, COOLING, ENDED } stage;
	uint64_t origin;
	double gap, offset, length; /* The stage ends before an offset of `length`. */
	uint64_t arrivals;
	struct fm_batch *backlog; /* The rings of all peers. */
	uint64_t capacity, count;
	char margin[FM_CACHE_LINE]; /* What follows may be another thread's. */
};

/* Moves on by `count` arrivals. More than one stand for their mean. */
static void move_on(struct fm_thread *thread, uint64_t count)
{
	struct schedule *schedule = thread->generator.state;
	double gaps = (double)count;

	schedule->arrivals += count;
	if (schedule->arrival == FM_ARRIVAL_FIXED) {
		/* Multiplied, as adding would drift. The threads of an agent take turns. */
		schedule->offset =
			schedule->gap * ((double)schedule->arrivals +
					 (double)thread->generator.rank / thread->generator.ranks);
	} else {
		if (count <= 1 && schedule->arrival == FM_ARRIVAL_POISSON)
			gaps = -log(1 - fm_random_unit(&thread->generator.draws.random));
		else if (count <= 1)
			gaps = 2 * fm_random_unit(&thread->generator.draws.random);
		schedule->offset += schedule->gap * gaps;
	}
	thread->generator.due_at =
		schedule->origin + (uint64_t)llround(fmin(schedule->offset, schedule->length));
}

static void begin_stage(struct fm_thread *thread, uint64_t at, double length)
{
	struct schedule *schedule = thread->generator.state;

	schedule->origin = at;
	schedule->length = length;
	schedule->offset = 0;
	schedule->arrivals = 0;
	thread->quota = UINT64_MAX;
	move_on(thread, 0);
}

static void start(struct fm_thread *thread, uint64_t at)
{
	struct schedule *schedule = thread->generator.state;

	schedule->stage = WARMING;
	begin_stage(thread, at, (double)thread->settings->warmup_ns);
}

static void stop(struct fm_thread *thread)
{
	struct schedule *schedule = thread->generator.state;

	if (schedule->stage == MEASURING)
		thread->meter->end = thread->now;
	schedule->stage = ENDED;
	thread->generator.due_at = FM_NEVER;
	thread->attention_at = 0;
}

static bool has_ended(struct fm_thread *thread)
{
	const struct schedule *schedule = thread->generator.state;

	if (fm_stop_requested(thread->setup))
		stop(thread);
	return schedule->stage == ENDED;
}

static bool peek(struct fm_thread *thread, struct fm_peer *peer, struct fm_batch *next)
{
	(void)thread;
	if (peer->queue.count > 0)
		*next = peer->queue.backlog[peer->queue.head];
	return peer->queue.count > 0;
}

static void take(struct fm_thread *thread, struct fm_peer *peer, const struct fm_batch *next)
{
	struct schedule *schedule = thread->generator.state;
	struct fm_peer_queue *queue = &peer->queue;

	(void)next;
	schedule->count--;
	/* Starting again at the front keeps a short backlog in the cache. */
	if (--queue->count == 0 || ++queue->head == queue->capacity)
		queue->head = 0;
}

static void abandon(struct fm_thread *thread)
{
	const struct schedule *schedule = thread->generator.state;

	for (uint32_t i = 0; schedule->count > 0; i++) {
		struct fm_peer *peer = thread->generator.peers[i];

		for (struct fm_batch batch; peek(thread, peer, &batch); take(thread, peer, &batch))
			fm_batch_tally(peer, &batch)->dropped += batch.left;
		if (peer->queue.probe)
			fm_peer_probe_when_posted(thread, peer, peer->queue.probe);
	}
}

static void end_stage(struct fm_thread *thread, uint64_t at)
{
	struct schedule *schedule = thread->generator.state;

	if (schedule->stage == WARMING) {
		/* In overload the window would be spent on the warm-up's backlog. */
		for (uint32_t i = 0; schedule->count > 0; i++) {
			struct fm_peer_queue *queue = &thread->generator.peers[i]->queue;

			schedule->count -= queue->count;
			queue->head = queue->count = 0;
		}
		schedule->stage = MEASURING;
		thread->meter->begin = at;
		begin_stage(thread, at,
			    (double)FM_MIN(fm_window_end(thread->settings, 0), INT64_MAX / 2U));
		thread->quota = thread->window.quota;
	} else if (schedule->stage == MEASURING) {
		schedule->stage = COOLING;
		thread->meter->end = at;
		begin_stage(thread, at, (double)thread->settings->cooldown_ns);
	} else {
		stop(thread);
	}
}

/* At a rate beyond what could even be counted singly, one draw stands for many arrivals. */
static uint64_t arrivals_at_once(const struct fm_thread *thread)
{
	const struct schedule *schedule = thread->generator.state;
	double late = (double)(thread->now - thread->generator.due_at);

	if (schedule->count < schedule->capacity &&
	    late < schedule->gap * (double)(schedule->capacity + FAR_BEHIND))
		return 1;
	late = fmin(late, schedule->length - schedule->offset);
	return (uint64_t)fmax(late / schedule->gap / ARRIVALS_PER_TURN, 1);
}

static void admit(struct fm_thread *thread)
{
	struct schedule *schedule = thread->generator.state;
	uint64_t arrivals = arrivals_at_once(thread);
	uint64_t ops = FM_MIN(arrivals * thread->shape.batch, thread->quota);
	struct fm_peer *peer = fm_draw_peer(thread);
	struct fm_peer_queue *queue = &peer->queue;
	struct fm_batch batch = {.scheduled = thread->generator.due_at,
				 .part = fm_draw_part(thread),
				 .measured = schedule->stage == MEASURING};
	struct fm_tally *tally = fm_batch_tally(peer, &batch);

	batch.place = fm_draw_place(thread);
	if (queue->count < queue->capacity) {
		uint32_t place = queue->head + queue->count++;

		batch.left = (uint32_t)FM_MIN(ops, thread->shape.batch);
		queue->backlog[place < queue->capacity ? place : place - queue->capacity] = batch;
		schedule->count++;
		fm_peer_wake(thread, peer);
	}
	tally->offered += ops;
	tally->dropped += ops - batch.left;
	thread->quota -= ops;
	move_on(thread, arrivals);
}

void fm_schedule_feed(struct fm_thread *thread)
{
	const struct schedule *schedule = thread->generator.state;
	const uint64_t *due_at = &thread->generator.due_at;

	fm_post_retry_refused(thread);
	for (uint32_t i = 0, budget = FM_BURST;; i++) {
		budget = fm_post_turns(thread, budget, peek, take);
		if (i == ARRIVALS_PER_TURN || *due_at > thread->now)
			return;
		thread->busy = true;
		if (thread->quota == 0 || schedule->offset >= schedule->length * ALL_BUT_ROUNDING)
			end_stage(thread, *due_at);
		else
			admit(thread);
	}
}

static void free_schedule(void *state)
{
	struct schedule *schedule = state;

	free(schedule->backlog);
	free(schedule);
}

/* Equal parts, so that a stalled peer fills only its own. */
static void divide_backlog(struct fm_thread *thread, struct schedule *schedule)
{
	uint32_t peers = thread->generator.peer_count;

	schedule->capacity = FM_MAX(thread->settings->backlog / thread->shape.batch, peers);
	schedule->backlog = fm_alloc(schedule->capacity, sizeof(*schedule->backlog));
	explicit_bzero(schedule->backlog, schedule->capacity * sizeof(*schedule->backlog));
	for (uint64_t i = 0, used = 0; i < peers; i++) {
		struct fm_peer_queue *queue = &thread->generator.peers[i]->queue;

		queue->backlog = schedule->backlog + used;
		queue->capacity = (uint32_t)((schedule->capacity - used) / (peers - i));
		used += queue->capacity;
	}
	if (peers > 1 && schedule->capacity * thread->shape.batch > thread->settings->backlog)
		fm_notice(thread->setup->notices, "backlog-raised",
			  "--backlog %ju was raised to %ju, so that each flow can hold one batch",
			  (uintmax_t)thread->settings->backlog,
			  (uintmax_t)(schedule->capacity * thread->shape.batch));
}

void fm_schedule_prepare(struct fm_thread *thread)
{
	const struct fm_rate *rate = &thread->settings->rate;
	double ops_per_second = rate->per_second /
				(rate->in_bits ? 8 * fm_task_mean_bytes(thread->setup->task) : 1);
	struct schedule *schedule = thread->generator.state = fm_alloc(1, sizeof(*schedule));

	*schedule = (struct schedule){
		.arrival = thread->settings->arrival,
		.stage = ENDED,
		.gap = 1e9 * thread->shape.batch * thread->generator.ranks / ops_per_second,
	};
	divide_backlog(thread, schedule);
	thread->hooks = (struct fm_generator_hooks){
		.start = start, .advance = has_ended, .abandon = abandon, .free = free_schedule};
}
