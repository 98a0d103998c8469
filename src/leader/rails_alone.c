/* Each rail of a job on its own, to compare with all of them at once. */
#include <stdlib.h>

#include "leader/job.h"

/* In bytes per second, or NAN with a notice. */
static double measure_alone(struct fm_session *session, struct fm_job *whole, size_t rail)
{
	struct fm_entry entry = whole->point.entries[0];

	entry.settings.min_completions = 0;

	struct fm_job *job = fm_job_new(&(struct fm_point){.entries = &entry, .entry_count = 1});

	job->all_rails = whole;
	job->only_rail = rail;
	job->is_probe = true;
	for (uint64_t i = 0; i < entry.settings.repeat && !job->error.fault; i++)
		fm_session_run(session, &job, 1);

	double rate = job->error.fault ? NAN : fm_record_rail_rate(job->records, 0).bytes;

	if (job->error.fault && job->error.fault != FM_INTERRUPTED)
		fm_job_notice(whole, FM_RAIL_ALONE_FAILED,
			      "rail %s could not be measured alone: %s",
			      whole->rails->list.items[rail].name.text, job->error.text);
	fm_job_free(job);
	return rate;
}

/* One per end of the record. Free the list. */
static struct fm_rail_end *list_ends(const struct fm_job *job)
{
	const struct fm_record *record = job->records;
	struct fm_rail_end *ends = fm_alloc(record->end_count, sizeof(*ends));
	double *as_target = fm_alloc(record->end_count, sizeof(*as_target));

	for (size_t i = 0; i < fm_record_flow_count(record); i++)
		as_target[fm_record_flow_ends(record, i).to - record->ends] +=
			fm_figures_rate(&record->flows[i], record->span_ns).bytes;
	for (size_t i = 0; i < record->end_count; i++) {
		const struct fm_end *end = &record->ends[i];

		ends[i] = (struct fm_rail_end){
			job->path_ends[0][i].site, &end->offer, (int)end->cpus.items[0], end->node,
			fmax(as_target[i], fm_figures_rate(&end->figures, record->span_ns).bytes)};
	}
	free(as_target);
	return ends;
}

static void compare_with_alone(struct fm_job *job)
{
	const struct fm_entry_rails *rails = job->rails;
	struct fm_record *record = job->records;
	struct fm_rail_reading *readings = fm_alloc(rails->list.count, sizeof(*readings));
	struct fm_rail_end *ends = list_ends(job);
	size_t agents = fm_record_agent_count(record), running = 0, count = 0;
	struct fm_error words;

	for (size_t i = 0; i < rails->list.count; i++) {
		if (!fm_job_runs_rail(job, 0, i))
			continue;
		readings[count] = (struct fm_rail_reading){
			rails->list.items[i].name.text, fm_record_rail_rate(record, running).bytes,
			rails->figures[i].alone, &ends[running * agents]};
		count += rails->figures[i].alone > 0;
		running++;
	}
	if (fm_rails_fall_short(readings, count, agents, record->span_doubt, &words))
		fm_row_notices_add(&record->row.notices, "rails-share-limit", "%s", words.text);
	free(readings);
	free(ends);
}

/* In a counted incast or an exchange, every rail's rate is taken over the window of the slowest. */
static bool can_be_compared(const struct fm_settings *settings)
{
	return !fm_pattern_is_exchange(settings->pattern) &&
	       (settings->pattern != FM_PATTERN_INCAST ||
		!(settings->iterations || settings->max_ops));
}

static void run_alone(struct fm_session *session, struct fm_job *job, double done, double share)
{
	struct fm_entry_rails *rails = job->rails;

	for (size_t i = 0; i < rails->list.count; i++) {
		if (!fm_job_runs_rail(job, 0, i))
			continue;
		fm_session_progress(session, done + share * (double)i / (double)rails->list.count,
				    "%s alone", rails->list.items[i].name.text);
		rails->figures[i].alone = job->records->rail_count == 1
						  ? fm_record_rail_rate(job->records, 0).bytes
						  : measure_alone(session, job, i);
	}
	if (can_be_compared(&job->point.entries->settings))
		compare_with_alone(job);
}

void fm_session_run_rails_alone(struct fm_session *session, struct fm_job *const *jobs,
				size_t count, double done_before)
{
	double share = (1 - done_before) / (double)count;

	for (size_t i = 0; i < count && !fm_session_interrupted(session); i++)
		if (!jobs[i]->error.fault && fm_record_measured(jobs[i]->records))
			run_alone(session, jobs[i], done_before + share * (double)i, share);
}
