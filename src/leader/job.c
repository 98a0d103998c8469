#include "leader/job.h"

#include <stdarg.h>
#include <stdlib.h>

#include "fabmark/objective.h"
#include "leader/link_share.h"

static void start(struct fm_job *job)
{
	job->error.fault = FM_NO_FAULT;
	job->failed_entry = SIZE_MAX;
	job->repeats_run = 0;
	job->hung = job->crashed = job->unconnected = false;
	job->failure = (struct fm_job_failure){.phase = FM_REPEAT_RUN,
					       .rail = FM_UNKNOWN,
					       .agent = FM_UNKNOWN,
					       .peer = FM_UNKNOWN};
	FM_INIT(fm_error_message, &job->failure.message);
	job->diagnosis = NULL;
	job->cause = NULL;
}

static void free_failure(struct fm_job *job)
{
	for (size_t i = 0; i < job->failure.agent_count; i++)
		FM_CLEAR(fm_host_resources, &job->failure.agents[i].resources);
	free(job->failure.agents);
	FM_CLEAR(fm_error_message, &job->failure.message);
	if (job->diagnosis)
		FM_CLEAR(fm_failure_facts, job->diagnosis);
	free(job->diagnosis);
	free(job->cause);
}

struct fm_job *fm_job_new(const struct fm_point *point)
{
	struct fm_job *job = fm_alloc(1, sizeof(*job));

	job->point = *point;
	FM_INIT(fm_row_precision, &job->precision);
	job->path_ends =
		(struct fm_path_end **)fm_alloc(point->entry_count, sizeof(struct fm_path_end *));
	job->rails = fm_alloc(point->entry_count, sizeof(*job->rails));
	job->records = fm_alloc(point->entry_count, sizeof(*job->records));
	for (size_t i = 0; i < point->entry_count; i++)
		fm_record_init(&job->records[i], &point->entries[i]);
	start(job);
	for (size_t i = 0; i < point->entry_count; i++)
		if (point->entries[i].refusal)
			fm_error_set(&job->error, FM_UNSUPPORTED, "%s", point->entries[i].refusal);
	return job;
}

void fm_job_free(struct fm_job *job)
{
	if (!job)
		return;
	for (size_t i = 0; i < job->point.entry_count; i++) {
		free(job->path_ends[i]);
		fm_entry_rails_free(&job->rails[i]);
		fm_record_free(&job->records[i]);
	}
	free((void *)job->path_ends);
	free_failure(job);
	free(job->rails);
	free(job->records);
	free(job);
}

void fm_job_restart(struct fm_job *job)
{
	for (size_t i = 0; i < job->point.entry_count; i++) {
		struct fm_record old = job->records[i];
		struct fm_record *record = &job->records[i];

		fm_record_init(record, old.entry);
		record->expected = old.expected;
		for (size_t j = 0; j < job->rails[i].notice_count; j++)
			fm_row_notices_add(&record->row.notices, old.row.notices.items[j].code,
					   "%s", old.row.notices.items[j].text);
		fm_record_free(&old);
		free(job->path_ends[i]);
		job->path_ends[i] = NULL;
	}
	free_failure(job);
	start(job);
}

void fm_job_stay_beside(struct fm_job *job, const struct fm_offer *const *offers)
{
	job->beside = offers;
}

void fm_job_expect_offer(struct fm_job *job, const struct fm_offer *offer)
{
	for (size_t i = 0; i < job->point.entry_count; i++)
		job->records[i].expected = offer;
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
		fm_row_notices_add(&job->records[i].row.notices, code, "%s", text);
}

void fm_job_halt(struct fm_job *job, const struct fm_error *error)
{
	if (job->error.fault != FM_NO_FAULT)
		return;
	job->error = *error;
	for (size_t i = 0; i < job->point.entry_count; i++)
		job->records[i].cut_short = true;
}

struct fm_agent_facts *fm_job_agent_facts(struct fm_job *job, uint32_t agent)
{
	struct fm_job_failure *failure = &job->failure;

	for (size_t i = 0; i < failure->agent_count; i++)
		if (failure->agents[i].agent == agent)
			return &failure->agents[i];
	failure->agents =
		fm_resize(failure->agents, failure->agent_count + 1, sizeof(*failure->agents));
	failure->agents[failure->agent_count] = (struct fm_agent_facts){.agent = agent};
	FM_INIT(fm_host_resources, &failure->agents[failure->agent_count].resources);
	return &failure->agents[failure->agent_count++];
}

const struct fm_error *fm_job_error(const struct fm_job *job)
{
	return &job->error;
}

bool fm_job_hung_or_crashed(const struct fm_job *job)
{
	return job->hung || job->crashed;
}

void fm_job_row(const struct fm_job *job, size_t entry, struct fm_row *row)
{
	const struct fm_record *record = &job->records[entry];
	const struct fm_settings *settings = &record->entry->settings;
	struct fm_error error = job->error;
	bool interrupted = error.fault == FM_INTERRUPTED && fm_record_measured(record);

	/* An interruption, or another entry's figures, are no failure of this one. */
	if (interrupted || job->failed_entry != SIZE_MAX) {
		error.fault = FM_NO_FAULT;
		fm_record_check(record, &error);
		if (job->failed_entry == entry && job->cause)
			fm_error_advise(&error, "%s", job->cause);
	} else if (error.fault != FM_NO_FAULT && fm_record_measured(record)) {
		error.fault = FM_FAILED;
	}
	fm_record_row(record, &error, row);
	fm_job_describe_rails(job, entry, row);
	if (interrupted)
		fm_row_notices_add(
			&row->notices, "interrupted",
			"the run was interrupted, so the figures cover only the time until then");
	else if (job->failed_entry != SIZE_MAX && error.fault == FM_NO_FAULT)
		fm_row_notices_add(&row->notices, "beside-failure",
				   "this case ran at the same time as %s, which failed",
				   job->point.entries[job->failed_entry].name);
	if (error.fault && job->diagnosis) {
		row->diagnosis = FM_NEW(fm_failure_facts);
		FM_COPY(fm_failure_facts, row->diagnosis, job->diagnosis);
	}
	row->sweep = json_incref(job->point.sweep);
	row->precision = job->precision;
	fm_row_judge(row, settings,
		     settings->min_bandwidth.link_share > 0
			     ? fm_record_total_link_share(record, row)
			     : NAN);
}

void fm_job_add_rows(const struct fm_job *job, struct fm_rows *rows)
{
	for (size_t i = 0; i < job->point.entry_count; i++)
		fm_job_row(job, i, FM_APPEND(fm_row, rows));
}
