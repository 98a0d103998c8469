/* From the messages of a repeat to its job's records. */
#include "fabmark/clock.h"
#include "leader/repeat.h"

/* Lets the agents' intervals gather, and the `done` after a last one arrive. */
#define STRAGGLERS (100 * FM_MILLISECOND)

int fm_repeat_take_interval(struct fm_participant *participant, const json_t *message)
{
	struct fm_repeat *repeat = participant->repeat;
	struct fm_interval_message interval;
	int status = -1;

	FM_READ(fm_interval_message, &interval, message);
	if (interval.task >= 0 && (size_t)interval.task < participant->task_count) {
		const struct fm_task_ref *task = &participant->tasks[interval.task];

		if (!repeat->job->is_probe)
			repeat->settle_at = FM_MIN(repeat->settle_at, fm_monotonic() + STRAGGLERS);
		status = fm_record_add_interval(&repeat->job->records[task->entry], task->end,
						&interval);
	}
	FM_CLEAR(fm_interval_message, &interval);
	return status;
}

static int add_reports(struct fm_participant *participant, const struct fm_report_message *reports)
{
	const struct fm_job *job = participant->repeat->job;

	if (participant->reported || reports->tasks.count != participant->task_count)
		return -1;
	participant->reported = true;
	for (size_t i = 0; i < participant->task_count; i++) {
		const struct fm_task_ref *task = &participant->tasks[i];
		const struct fm_report *report = &reports->tasks.items[i];

		if (!FM_PRESENT(fm_report, report) ||
		    fm_record_add_report(&job->records[task->entry], task->end, report) < 0)
			return -1;
	}
	return 0;
}

int fm_repeat_take_report(struct fm_participant *participant, const json_t *message)
{
	struct fm_report_message reports;

	FM_READ(fm_report_message, &reports, message);

	int status = add_reports(participant, &reports);

	FM_CLEAR(fm_report_message, &reports);
	return status;
}

/* Only with its next interval is it certain that all of an agent's threads have told of one. */
static uint64_t told_in_full(const struct fm_end *end)
{
	return end->next_interval - (end->next_interval > 0 && end->cpus.count > 1);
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
	struct fm_row_intervals settled = {0};

	repeat->settle_at = FM_NEVER;
	for (size_t i = 0; repeat->phase == FM_REPEAT_RUN && i < job->point.entry_count; i++) {
		struct fm_record *record = &job->records[i];

		fm_record_settle(record, whole_intervals(repeat, record), &settled);
		fm_display_intervals(&repeat->session->display, record, &settled, true);
	}
	fm_display_update_metrics(&repeat->session->display);
}

void fm_repeat_finish(struct fm_repeat *repeat)
{
	struct fm_job *job = repeat->job;
	struct fm_row_intervals settled = {0};

	for (size_t i = 0; i < job->point.entry_count; i++) {
		struct fm_record *record = &job->records[i];
		struct fm_error error = {0};

		fm_record_finish(record, job->is_probe ? NULL : &settled);
		fm_record_prove_path(record, job->path_ends[i]);

		fm_display_intervals(&repeat->session->display, record, &settled, false);
		if (!job->error.fault && fm_record_check(record, &error) < 0) {
			job->error = error;
			job->failed_entry = i;
		}
	}
	job->repeats_run++;
}
