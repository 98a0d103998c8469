/* Runs one repeat of several jobs at once, and hands each of the fleet's events to its repeat. */
#include <stdlib.h>

#include "fabmark/clock.h"
#include "leader/repeat.h"

/* The repeats that run together. `wake_at` is never later than the earliest time due in them. */
struct round {
	struct fm_repeat *repeats;
	size_t count, running;
	uint64_t wake_at;
	struct fm_job **failed;
	size_t failed_count;
};

/* Follows each call that may have moved a repeat on. */
static void review(struct round *round, struct fm_repeat *repeat)
{
	if (repeat->phase != FM_REPEAT_OVER) {
		round->wake_at =
			FM_MIN(round->wake_at, FM_MIN(repeat->deadline, repeat->settle_at));
		return;
	}
	fm_repeat_finish(repeat);
	fm_job_find_failed_rail(repeat->job);
	if (repeat->job->error.fault == FM_FAILED && !repeat->job->is_probe)
		round->failed[round->failed_count++] = repeat->job;
	fm_repeat_free(repeat);
	round->running--;
}

static void review_all(struct round *round, bool interrupted)
{
	uint64_t now = fm_monotonic();

	round->wake_at = FM_NEVER;
	for (size_t i = 0; i < round->count; i++) {
		struct fm_repeat *repeat = &round->repeats[i];

		if (repeat->participant_count == 0)
			continue;
		if (now >= repeat->settle_at)
			fm_repeat_settle(repeat);
		if (interrupted)
			fm_repeat_interrupt(repeat);
		else if (now >= repeat->deadline)
			fm_repeat_expire(repeat);
		review(round, repeat);
	}
}

static void take_event(struct fm_session *session, struct round *round)
{
	struct fm_event event = {0};

	fm_fleet_next(session->fleet, round->wake_at, &event);
	if (event.kind == FM_EVENT_INTERRUPT || event.kind == FM_EVENT_DEADLINE) {
		session->interrupts += event.kind == FM_EVENT_INTERRUPT;
		review_all(round, event.kind == FM_EVENT_INTERRUPT);
		return;
	}
	struct fm_participant *participant = session->agents[event.agent].participant;

	if (participant && !participant->gone) {
		if (event.kind == FM_EVENT_MESSAGE)
			fm_repeat_receive(participant, event.message);
		else
			fm_repeat_lose(participant, &event.error);
		review(round, participant->repeat);
	}
	json_decref(event.message);
}

/* Returns how many of the jobs have dropped a rail, and puts those in `again`. */
static size_t run_round(struct fm_session *session, struct fm_job *const *jobs, size_t count,
			struct fm_job **again)
{
	struct round round = {
		.repeats = fm_alloc(count, sizeof(*round.repeats)),
		.count = count,
		.wake_at = FM_NEVER,
		.failed = fm_alloc(count, sizeof(struct fm_job *)),
	};

	fm_repeats_assign(session, jobs, count, round.repeats);
	for (size_t i = 0; i < count; i++) {
		if (round.repeats[i].participant_count == 0)
			continue;
		round.running++;
		fm_repeat_begin(&round.repeats[i]);
		review(&round, &round.repeats[i]);
	}
	while (round.running > 0)
		take_event(session, &round);
	if (round.failed_count > 0)
		fm_jobs_diagnose(session, round.failed, round.failed_count);
	count = 0;
	for (size_t i = 0; i < round.failed_count; i++)
		if (fm_job_drop_failed_rail(session, round.failed[i]))
			again[count++] = round.failed[i];
	free(round.failed);
	free(round.repeats);
	return count;
}

void fm_session_run(struct fm_session *session, struct fm_job *const *jobs, size_t count)
{
	struct fm_job **again = fm_alloc(count, sizeof(struct fm_job *));

	for (count = run_round(session, jobs, count, again); count > 0;)
		count = run_round(session, again, count, again);
	free((void *)again);
}
