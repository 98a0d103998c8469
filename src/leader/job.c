#include "leader/job.h"

#include <stdarg.h>
#include <stdlib.h>

#include "diagnosis/inquiry.h"
#include "fabmark/clock.h"

struct fm_job *fm_job_new(const struct fm_point *point)
{
	struct fm_job *job = fm_alloc(1, sizeof(*job));

	job->point = *point;
	job->culprit = SIZE_MAX;
	job->witnesses =
		(struct fm_witness **)fm_alloc(point->entry_count, sizeof(struct fm_witness *));
	job->mishap =
		(struct fm_mishap){.phase = FM_REPEAT_RUN, .agent = FM_UNKNOWN, .peer = FM_UNKNOWN};
	job->records = fm_alloc(point->entry_count, sizeof(*job->records));
	for (size_t i = 0; i < point->entry_count; i++)
		fm_record_init(&job->records[i], &point->entries[i]);
	return job;
}

void fm_job_free(struct fm_job *job)
{
	if (!job)
		return;
	for (size_t i = 0; i < job->point.entry_count; i++) {
		fm_witnesses_free(job->witnesses[i], job->records[i].end_count);
		fm_record_free(&job->records[i]);
	}
	json_decref(job->precision);
	free((void *)job->witnesses);
	for (size_t i = 0; i < job->mishap.testimony_count; i++)
		json_decref(job->mishap.testimonies[i].resources);
	free(job->mishap.testimonies);
	json_decref(job->mishap.complaint);
	json_decref(job->diagnosis);
	free(job->cause);
	free(job->records);
	free(job);
}

void fm_job_stay_beside(struct fm_job *job, const struct fm_offer *const *offers)
{
	job->beside = offers;
}

void fm_job_forbid_probes(struct fm_job *job)
{
	job->no_probes = true;
}

void fm_job_notice(struct fm_job *job, const char *code, const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < job->point.entry_count; i++)
		fm_notices_add(job->records[i].notices, code, "%s", text);
}

void fm_job_halt(struct fm_job *job, const struct fm_error *error)
{
	if (job->error.fault != FM_NO_FAULT)
		return;
	job->error = *error;
	for (size_t i = 0; i < job->point.entry_count; i++)
		job->records[i].cut_short = true;
}

struct fm_testimony *fm_job_testimony(struct fm_job *job, uint32_t agent)
{
	struct fm_mishap *mishap = &job->mishap;

	for (size_t i = 0; i < mishap->testimony_count; i++)
		if (mishap->testimonies[i].agent == agent)
			return &mishap->testimonies[i];
	mishap->testimonies = fm_resize(mishap->testimonies, mishap->testimony_count + 1,
					sizeof(*mishap->testimonies));
	mishap->testimonies[mishap->testimony_count] = (struct fm_testimony){.agent = agent};
	return &mishap->testimonies[mishap->testimony_count++];
}

const struct fm_error *fm_job_error(const struct fm_job *job)
{
	return &job->error;
}

json_t *fm_job_row(const struct fm_job *job, size_t entry)
{
	const struct fm_record *record = &job->records[entry];
	struct fm_error error = job->error;
	bool interrupted = error.fault == FM_INTERRUPTED && fm_record_measured(record);

	/* An interruption, or another entry's figures, are no failure of this one. */
	if (interrupted || job->culprit != SIZE_MAX) {
		error.fault = FM_NO_FAULT;
		fm_record_judge(record, &error);
		if (job->culprit == entry && job->cause)
			fm_error_advise(&error, "%s", job->cause);
	} else if (error.fault != FM_NO_FAULT && fm_record_measured(record)) {
		error.fault = FM_FAILED;
	}

	json_t *row = fm_record_row(record, &error);
	json_t *notices = json_object_get(row, "notices");

	if (interrupted)
		fm_notices_add(notices, "interrupted", "the figures are of what ran until then");
	else if (job->culprit != SIZE_MAX && error.fault == FM_NO_FAULT)
		fm_notices_add(notices, "beside-failure", "it ran beside %s, which failed",
			       job->point.entries[job->culprit].name);
	json_object_set(row, "diagnosis",
			error.fault && job->diagnosis ? job->diagnosis : json_null());
	json_object_set(row, "sweep", job->point.sweep ? job->point.sweep : json_null());
	json_object_set(row, "precision", job->precision ? job->precision : json_null());
	return row;
}

void fm_job_add_rows(const struct fm_job *job, json_t *result)
{
	for (size_t i = 0; i < job->point.entry_count; i++)
		json_array_append_new(json_object_get(result, "results"), fm_job_row(job, i));
}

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
	fm_repeat_conclude(repeat);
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

		if (repeat->player_count == 0)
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
	struct fm_player *player = session->agents[event.agent].player;

	if (player && !player->gone) {
		if (event.kind == FM_EVENT_MESSAGE)
			fm_repeat_hear(player, event.message);
		else
			fm_repeat_lose(player, &event.error);
		review(round, player->repeat);
	}
	json_decref(event.message);
}

void fm_session_run(struct fm_session *session, struct fm_job *const *jobs, size_t count)
{
	struct round round = {
		.repeats = fm_alloc(count, sizeof(*round.repeats)),
		.count = count,
		.wake_at = FM_NEVER,
		.failed = fm_alloc(count, sizeof(struct fm_job *)),
	};

	fm_repeats_cast(session, jobs, count, round.repeats);
	for (size_t i = 0; i < count; i++) {
		if (round.repeats[i].player_count == 0)
			continue;
		round.running++;
		fm_repeat_begin(&round.repeats[i]);
		review(&round, &round.repeats[i]);
	}
	while (round.running > 0)
		take_event(session, &round);
	if (round.failed_count > 0)
		fm_jobs_diagnose(session, round.failed, round.failed_count);
	free(round.failed);
	free(round.repeats);
}
