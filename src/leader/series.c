/* Jobs one after another, with their repeats interleaved so that drift touches all alike. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/clock.h"
#include "fabmark/result.h"
#include "leader/job.h"

enum {
	/* One hang may be a peer's bad luck, but two in a row are the stack's. */
	HANGS_TO_GIVE_UP = 2,
	/* The fewest that give a confidence interval. */
	REPEATS_FOR_PRECISION = 6,
};

struct series {
	struct fm_session *session;
	struct fm_job *const *jobs;
	size_t count;
	const struct fm_series_rules *rules;
	double precision;
	uint64_t time_limit_ns, began_at;
	double planned, done; /* In expected seconds. */
	const struct fm_job *last_hung;
	unsigned hangs;
};

static const struct fm_settings *settings_of(const struct fm_job *job)
{
	return &job->point.entries[0].settings;
}

static uint64_t repeats_planned(const struct series *series, const struct fm_job *job)
{
	uint64_t repeats = series->precision > 0 ? REPEATS_FOR_PRECISION : 1;

	for (size_t i = 0; i < job->point.entry_count; i++)
		repeats = FM_MAX(repeats, job->point.entries[i].settings.repeat);
	return repeats;
}

static double expected_seconds(const struct fm_point *point)
{
	uint64_t longest = 0;

	for (size_t i = 0; i < point->entry_count; i++) {
		const struct fm_settings *settings = &point->entries[i].settings;

		longest = FM_MAX(longest, settings->delay_ns + settings->warmup_ns +
						  settings->duration_ns + settings->cooldown_ns);
	}
	return (double)(longest + 50 * FM_MILLISECOND) / 1e9;
}

/* That of its least precise row. */
static double precision_of(const struct fm_job *job)
{
	double worst = 0;

	for (size_t i = 0; i < job->point.entry_count; i++) {
		struct fm_row row;

		fm_job_row(job, i, &row);
		worst = fmax(worst, fm_row_reached_precision(&row));
		FM_CLEAR(fm_row, &row);
	}
	return worst;
}

static bool wants_repeat(const struct series *series, const struct fm_job *job)
{
	if (job->error.fault || job->retired)
		return false;
	if (series->precision > 0 && job->repeats_run > 0 &&
	    fm_monotonic() - series->began_at >= series->time_limit_ns)
		return false;
	if (job->repeats_run < repeats_planned(series, job))
		return true;
	return series->precision > 0 && precision_of(job) > series->precision;
}

static bool same_stack(const struct fm_job *one, const struct fm_job *other)
{
	const struct fm_settings *a = settings_of(one);
	const struct fm_settings *b = settings_of(other);

	return strcmp(a->provider, b->provider) == 0 && a->endpoint == b->endpoint &&
	       strcmp(a->device, b->device) == 0;
}

static bool same_work(const struct fm_job *one, const struct fm_job *other)
{
	return same_stack(one, other) &&
	       fm_entry_ops(one->point.entries) == fm_entry_ops(other->point.entries);
}

/* What a job has measured stands, and one that has measured nothing shares the failure. */
static void retire(struct fm_job *job, const struct fm_job *failed)
{
	struct fm_error error = {0};

	if (job->error.fault)
		return;
	if (job->repeats_run > 0) {
		job->retired = true;
		fm_job_notice(job, "repeats-cut",
			      "the remaining repeats were skipped after this failure: %s",
			      failed->error.text);
		return;
	}
	fm_error_set(&error, FM_FAILED, "this case was not tried after an earlier failure: %s",
		     failed->error.text);
	fm_job_halt(job, &error);
}

static void spare_the_rest(struct series *series, const struct fm_job *job)
{
	bool failed = job->error.fault == FM_FAILED;
	bool again = series->last_hung && same_work(series->last_hung, job);

	series->hangs = failed && job->hung ? 1 + (again ? series->hangs : 0) : 0;
	series->last_hung = series->hangs > 0 ? job : NULL;

	bool whole_stack = failed && series->rules->one_chance && fm_job_hung_or_crashed(job);

	for (size_t i = 0; (whole_stack || series->hangs >= HANGS_TO_GIVE_UP) && i < series->count;
	     i++) {
		struct fm_job *other = series->jobs[i];

		if (whole_stack ? same_stack(other, job)
				: same_work(other, job) && other->repeats_run == 0)
			retire(other, job);
	}
}

static char *describe(const struct fm_job *job)
{
	struct fm_row row;

	FM_INIT(fm_row, &row);
	fm_record_identify(job->records, &row);
	row.sweep = json_incref(job->point.sweep);

	char *words = fm_row_describe(&row);

	FM_CLEAR(fm_row, &row);
	return words;
}

static void announce(const struct series *series, const struct fm_job *job)
{
	const struct fm_series_rules *rules = series->rules;
	uint64_t planned = repeats_planned(series, job);
	double done = series->done / series->planned;
	char repeat[64] = "";
	char *words = describe(job);

	if (job->repeats_run >= planned)
		done = (double)(fm_monotonic() - series->began_at) / (double)series->time_limit_ns;
	if (planned > 1)
		fm_print(repeat, sizeof(repeat), ", repeat %llu",
			 (unsigned long long)job->repeats_run + 1);
	done = rules->done_before + fmin(done, 1) * (rules->done_after - rules->done_before);
	fm_session_progress(series->session, done, "%s%s", words, repeat);
	free(words);
}

static bool run_pass(struct series *series)
{
	bool ran = false;

	for (size_t i = 0; i < series->count; i++) {
		struct fm_job *job = series->jobs[i];

		if (wants_repeat(series, job)) {
			announce(series, job);
			fm_session_run(series->session, &job, 1);
			spare_the_rest(series, job);
			series->done += expected_seconds(&job->point);
			ran = true;
		}
	}
	return ran;
}

static bool out_of_budget(const struct series *series)
{
	if (!series->rules->budget_ns ||
	    fm_monotonic() - series->began_at < series->rules->budget_ns)
		return false;
	for (size_t i = 0; i < series->count; i++)
		if (wants_repeat(series, series->jobs[i]))
			fm_job_notice(series->jobs[i], "repeats-cut",
				      "time ran out after %llu repeats; use --repeat to run more",
				      (unsigned long long)series->jobs[i]->repeats_run);
	return true;
}

static void set_precision(const struct series *series, struct fm_job *job)
{
	double reached = precision_of(job);
	bool met = reached <= series->precision;
	unsigned long long repeats = job->repeats_run;

	job->precision = (struct fm_row_precision){series->precision, reached, met};
	if (met)
		fm_job_notice(job, "precision-met",
			      "the result is precise to within %.2g%% after %llu repeats",
			      100 * reached, repeats);
	else if (!job->error.fault && !job->retired)
		fm_job_notice(job, "precision-not-met",
			      "time ran out after %llu repeats, before the precision reached %g%%; "
			      "try a longer --time-limit",
			      repeats, 100 * series->precision);
}

static void run(struct series *series)
{
	const struct fm_series_rules *rules = series->rules;

	series->began_at = fm_monotonic();
	for (size_t i = 0; i < series->count; i++)
		series->planned += (double)repeats_planned(series, series->jobs[i]) *
				   expected_seconds(&series->jobs[i]->point);
	if (rules->done_before == 0 && rules->done_after > 0)
		series->session->display.ends_at =
			series->began_at +
			(uint64_t)(fmin(series->planned / rules->done_after, 1e9) * 1e9);
	while (run_pass(series) && !out_of_budget(series))
		continue;
	for (size_t i = 0; series->precision > 0 && i < series->count; i++)
		set_precision(series, series->jobs[i]);
}

void fm_session_run_series(struct fm_session *session, struct fm_job *const *jobs, size_t count,
			   const struct fm_series_rules *rules)
{
	run(&(struct series){
		.session = session,
		.jobs = jobs,
		.count = count,
		.rules = rules,
		.precision = session->options->precision,
		.time_limit_ns = session->options->time_limit_ns,
	});
}

static void cross_switches(struct fm_plan *plan, const struct fm_result *result)
{
	const char **paths = (const char **)fm_alloc(plan->agent_count, sizeof(char *));

	for (size_t i = 0; i < plan->agent_count; i++)
		paths[i] = i < result->agents.count ? result->agents.items[i].switches : "";
	fm_plan_cross_switches(plan, paths);
	free((void *)paths);
}

void fm_session_run_plan(struct fm_session *session, struct fm_plan *plan, struct fm_result *result)
{
	struct fm_job **jobs =
		(struct fm_job **)fm_alloc(plan->point_count, sizeof(struct fm_job *));
	/* For progress. How many rails "all" stands for is not known yet. */
	double together = plan->rails_alone ? 0.25 : 1;

	json_decref(result->settings);
	result->settings = json_incref(plan->settings);
	for (size_t i = 0; plan->aliases && i < FM_MIN(plan->agent_count, result->agents.count);
	     i++)
		fm_set_text(&result->agents.items[i].alias, plan->aliases[i]);
	cross_switches(plan, result);
	for (size_t i = 0; i < plan->point_count; i++)
		jobs[i] = fm_job_new(&plan->points[i]);
	run(&(struct series){
		.session = session,
		.jobs = jobs,
		.count = plan->point_count,
		.rules = &(struct fm_series_rules){.done_after = together},
		.precision = plan->precision,
		.time_limit_ns = plan->time_limit_ns,
	});
	if (plan->rails_alone)
		fm_session_run_rails_alone(session, jobs, plan->point_count, together);
	for (size_t i = 0; i < plan->point_count; i++) {
		fm_job_add_rows(jobs[i], &result->results);
		fm_job_free(jobs[i]);
	}
	free((void *)jobs);
}
