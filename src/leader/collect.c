/* From the messages of a repeat to its job's records. */
#include "fabmark/clock.h"
#include "leader/job.h"

/* Lets the agents' intervals gather, and the `done` after a last one arrive. */
#define STRAGGLERS (100 * FM_MILLISECOND)

int fm_repeat_take_interval(struct fm_player *player, const json_t *message)
{
	struct fm_repeat *repeat = player->repeat;
	uint64_t ordinal = fm_json_unsigned(message, "task");

	if (ordinal >= player->role_count)
		return -1;
	if (!repeat->job->is_probe)
		repeat->settle_at = FM_MIN(repeat->settle_at, fm_monotonic() + STRAGGLERS);
	return fm_record_add_interval(&repeat->job->records[player->roles[ordinal].entry],
				      player->roles[ordinal].end, message);
}

int fm_repeat_take_report(struct fm_player *player, const json_t *message)
{
	const json_t *tasks = json_object_get(message, "tasks");

	if (player->reported || json_array_size(tasks) != player->role_count)
		return -1;
	player->reported = true;
	for (size_t i = 0; i < player->role_count; i++) {
		const struct fm_job *job = player->repeat->job;
		const struct fm_role *role = &player->roles[i];
		const json_t *report = json_array_get(tasks, i);

		if (fm_record_add_report(&job->records[role->entry], role->end, report) < 0)
			return -1;
		fm_witness_add_traffic(&job->witnesses[role->entry][role->end],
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
		if (end->initiates && fm_repeat_player(repeat, end->agent)->awaited)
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
	json_t *news = json_array();

	repeat->settle_at = FM_NEVER;
	for (size_t i = 0; repeat->phase == FM_REPEAT_RUN && i < job->point.entry_count; i++) {
		struct fm_record *record = &job->records[i];

		fm_record_settle(record, whole_intervals(repeat, record), news);
		fm_display_intervals(&repeat->session->display, record->entry->key,
				     record->entry->name, news, true);
	}
	json_decref(news);
}

void fm_repeat_conclude(struct fm_repeat *repeat)
{
	struct fm_job *job = repeat->job;
	json_t *news = json_array();

	for (size_t i = 0; i < job->point.entry_count; i++) {
		struct fm_record *record = &job->records[i];
		struct fm_error error = {0};

		fm_record_finish(record, news);
		fm_record_prove_path(record, job->witnesses[i]);
		if (job->is_probe)
			json_array_clear(news);
		fm_display_intervals(&repeat->session->display, record->entry->key,
				     record->entry->name, news, false);
		if (!job->error.fault && fm_record_judge(record, &error) < 0) {
			job->error = error;
			job->culprit = i;
		}
	}
	job->repeats_run++;
	json_decref(news);
}
