/* From the messages of a repeat to its job's records. */
#include "fabmark/clock.h"
#include "leader/repeat.h"

/* Lets the agents' intervals gather, and the `done` after a last one arrive. */
#define STRAGGLERS (100 * FM_MILLISECOND)

int fm_repeat_take_interval(struct fm_participant *participant, const json_t *message)
{
	struct fm_repeat *repeat = participant->repeat;
	uint64_t ordinal = fm_json_unsigned(message, "task");

	if (ordinal >= participant->task_count)
		return -1;
	if (!repeat->job->is_probe)
		repeat->settle_at = FM_MIN(repeat->settle_at, fm_monotonic() + STRAGGLERS);
	return fm_record_add_interval(&repeat->job->records[participant->tasks[ordinal].entry],
				      participant->tasks[ordinal].end, message);
}

int fm_repeat_take_report(struct fm_participant *participant, const json_t *message)
{
	const json_t *tasks = json_object_get(message, "tasks");

	if (participant->reported || json_array_size(tasks) != participant->task_count)
		return -1;
	participant->reported = true;
	for (size_t i = 0; i < participant->task_count; i++) {
		const struct fm_job *job = participant->repeat->job;
		const struct fm_task_ref *ref = &participant->tasks[i];
		const json_t *report = json_array_get(tasks, i);

		if (fm_record_add_report(&job->records[ref->entry], ref->end, report) < 0)
			return -1;
		fm_path_end_add_traffic(&job->path_ends[ref->entry][ref->end],
					json_object_get(report, "traffic"), job->repeats_run == 0);
	}
	return 0;
}

/* Only with its next interval is it certain that all of an agent's threads have told of one. */
static uint64_t told_in_full(const struct fm_end *end)
{
	return end->next_interval - (end->next_interval > 0 && fm_count_at(end->facts, "cpus") > 1);
}

/* How many intervals are whole. The last of a window waits for the reports to give its length. */
static uint64_t whole_intervals(const struct fm_repeat *repeat, const struct fm_record *record)
{
	const struct fm_settings *settings = &record->entry->settings;
	uint64_t origin = repeat->start_at + fm_record_origin(record) + STRAGGLERS;
	uint64_t now = fm_monotonic();
	uint64_t limit = FM_NEVER;

	for (const struct fm_end *end = record->ends; end < record->ends + record->end_count; end++)
		if (end->initiates && fm_repeat_participant(repeat, end->agent)->awaited)
			limit = FM_MIN(limit, told_in_full(end));
	if (limit == FM_NEVER || now < origin)
		return 0;
	if (settings->duration_ns > 0)
		limit = FM_MIN(limit, (settings->duration_ns - 1) / settings->interval_ns);
	return FM_MIN(limit, (now - origin) / settings->interval_ns);
}

void fm_repeat_settle(struct fm_repeat *repeat)
{
	struct fm_job *job = repeat->job;
	json_t *settled = json_array();

	repeat->settle_at = FM_NEVER;
	for (size_t i = 0; repeat->phase == FM_REPEAT_RUN && i < job->point.entry_count; i++) {
		struct fm_record *record = &job->records[i];

		fm_record_settle(record, whole_intervals(repeat, record), settled);
		fm_display_intervals(&repeat->session->display, record->entry->key,
				     record->entry->name, settled, true);
	}
	json_decref(settled);
}

void fm_repeat_finish(struct fm_repeat *repeat)
{
	struct fm_job *job = repeat->job;
	json_t *settled = json_array();

	for (size_t i = 0; i < job->point.entry_count; i++) {
		struct fm_record *record = &job->records[i];
		struct fm_error error = {0};

		fm_record_finish(record, settled);
		fm_record_prove_path(record, job->path_ends[i]);
		if (job->is_probe)
			json_array_clear(settled);
		fm_display_intervals(&repeat->session->display, record->entry->key,
				     record->entry->name, settled, false);
		if (!job->error.fault && fm_record_check(record, &error) < 0) {
			job->error = error;
			job->failed_entry = i;
		}
	}
	job->repeats_run++;
	json_decref(settled);
}
