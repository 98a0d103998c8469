#include "leader/job_rails.h"

#include <stdlib.h>
#include <string.h>

#include "leader/job.h"

/* The least that the settings table takes. */
static const double least_rate = 1e-3;

void fm_entry_rails_free(struct fm_entry_rails *rails)
{
	fm_rail_list_free(&rails->list);
	free(rails->figures);
}

const struct fm_entry_rails *fm_job_rails(const struct fm_job *job, size_t entry)
{
	return &(job->all_rails ? job->all_rails : job)->rails[entry];
}

/* Among the first `count`. */
static size_t count_working(const struct fm_rail_list *list, size_t count)
{
	size_t working = 0;

	for (size_t i = 0; i < count; i++)
		working += !*list->items[i].failure;
	return working;
}

bool fm_job_runs_rail(const struct fm_job *job, size_t entry, size_t rail)
{
	const struct fm_rail_list *list = &fm_job_rails(job, entry)->list;

	if (job->all_rails)
		return rail == job->only_rail;
	if (job->point.entries[entry].settings.first_rail_only && count_working(list, rail) > 0)
		return false;
	return !*list->items[rail].failure;
}

size_t fm_job_running_rails(const struct fm_job *job, size_t entry)
{
	size_t count = 0;

	for (size_t i = 0; i < fm_job_rails(job, entry)->list.count; i++)
		count += fm_job_runs_rail(job, entry, i);
	return count;
}

/* The last one stays, so that the case fails with a diagnosis of its own. */
static void fail_rail(struct fm_rail_list *list, size_t rail, const char *reason)
{
	if (!*list->items[rail].failure && count_working(list, list->count) > 1)
		fm_copy(list->items[rail].failure, sizeof(list->items[rail].failure), reason);
}

static bool is_dead(const struct fm_rail_ports *rail, const struct fm_place_request *request,
		    const struct fm_dead_rail *dead)
{
	bool same_port = false, has_peer = false;

	for (size_t i = 0; !*rail->failure && i < request->agent_count; i++) {
		has_peer |= request->placements[i].agent == dead->peer;
		same_port |= rail->offers[i] == dead->offer;
	}
	return same_port && has_peer;
}

static void weigh_by_speed(struct fm_entry_rails *rails, size_t agent_count)
{
	bool all_known = true;

	for (size_t i = 0; i < rails->list.count; i++) {
		const struct fm_rail_ports *rail = &rails->list.items[i];
		uint64_t slowest = UINT64_MAX;

		for (size_t agent = 0; !*rail->failure && agent < agent_count; agent++)
			slowest = FM_MIN(slowest, rail->offers[agent]->link_speed);
		rails->figures[i] = (struct fm_rail_figures){(double)slowest, NAN};
		all_known &= slowest > 0;
	}
	for (size_t i = 0; !all_known && i < rails->list.count; i++)
		rails->figures[i].weight = 1;
}

/* The other job had the same settings and agents, and so the same list. */
static void weigh_like(struct fm_entry_rails *rails, const struct fm_job *other)
{
	struct fm_row row;

	fm_job_row(other, 0, &row);
	for (size_t i = 0; row.rails.count == rails->list.count && i < row.rails.count; i++) {
		if (row.rails.items[i].status == FM_ROW_FAILED)
			fail_rail(&rails->list, i, row.rails.items[i].reason);
		rails->figures[i].weight = fmax(row.rails.items[i].bytes_per_second, 1);
	}
	FM_CLEAR(fm_row, &row);
}

void fm_job_choose_rails(const struct fm_session *session, struct fm_job *job, size_t entry,
			 struct fm_place_request *request)
{
	struct fm_entry_rails *rails = &job->rails[entry];

	rails->list = fm_rails_choose(request);
	rails->figures = fm_alloc(rails->list.count, sizeof(*rails->figures));
	fm_record_add_notices(&job->records[entry], &request->notices);
	for (size_t i = 0; i < rails->list.count; i++)
		for (size_t dead = 0; dead < session->dead_rail_count; dead++)
			if (is_dead(&rails->list.items[i], request, &session->dead_rails[dead]))
				fail_rail(&rails->list, i, session->dead_rails[dead].reason);
	weigh_by_speed(rails, request->agent_count);
	if (job->rates_like)
		weigh_like(rails, job->rates_like);
}

void fm_job_share_rate_like(struct fm_job *job, const struct fm_job *other)
{
	job->rates_like = other;
}

static uint64_t share_count(struct fm_record *record, const char *flag, uint64_t total,
			    size_t ordinal, size_t count)
{
	char code[32];

	if (total == 0 || total >= count)
		return total / count + (ordinal < total % count);
	fm_print(code, sizeof(code), "%s-raised", flag);
	fm_row_notices_add(&record->row.notices, code,
			   "--%s %ju was raised to %zu, so that each rail has one", flag,
			   (uintmax_t)total, count);
	return 1;
}

void fm_job_share_out(struct fm_job *job, size_t entry, size_t rail, struct fm_settings *settings)
{
	const struct fm_entry_rails *rails = fm_job_rails(job, entry);
	struct fm_record *record = &job->records[entry];
	size_t count = count_working(&rails->list, rails->list.count);
	size_t ordinal = count_working(&rails->list, rail);
	double weights = 0;

	if (settings->first_rail_only)
		return;
	for (size_t i = 0; i < rails->list.count; i++)
		weights += *rails->list.items[i].failure ? 0 : rails->figures[i].weight;
	if (settings->rate.per_second > 0)
		settings->rate.per_second =
			fmax(settings->rate.per_second * rails->figures[rail].weight / weights,
			     least_rate);
	settings->iterations =
		share_count(record, "iterations", settings->iterations, ordinal, count);
	settings->max_ops = share_count(record, "max-ops", settings->max_ops, ordinal, count);
}

static bool has_lost_operations(const struct fm_record *record, size_t rail)
{
	size_t agents = fm_record_agent_count(record);
	bool allowed = record->entry->settings.allow_unfinished;

	for (size_t i = rail * agents; i < (rail + 1) * agents; i++) {
		const struct fm_tally *tally = &record->ends[i].figures.tally;

		if (tally->failed > 0 || (tally->unfinished > 0 && !allowed))
			return true;
	}
	return false;
}

/* What all rails suffer from is the case's failure, and not a rail's. */
void fm_job_find_failed_rail(struct fm_job *job)
{
	if (job->failed_entry == SIZE_MAX)
		return;

	const struct fm_record *record = &job->records[job->failed_entry];
	size_t count = 0;

	job->failure.entry = job->failed_entry;
	for (size_t rail = 0; rail < record->rail_count; rail++) {
		if (has_lost_operations(record, rail)) {
			job->failure.rail = (int64_t)rail;
			count++;
		}
	}
	if (count == record->rail_count)
		job->failure.rail = FM_UNKNOWN;
}

static void remember(struct fm_session *session, const struct fm_job *job)
{
	const struct fm_job_failure *failure = &job->failure;
	const struct fm_record *record = &job->records[failure->entry];
	const struct fm_end *end =
		fm_record_end(record, (size_t)failure->rail, (uint32_t)failure->agent);

	session->dead_rails = fm_resize(session->dead_rails, session->dead_rail_count + 1,
					sizeof(*session->dead_rails));
	session->dead_rails[session->dead_rail_count++] = (struct fm_dead_rail){
		.peer = (uint32_t)failure->peer,
		.offer = job->path_ends[failure->entry][end - record->ends].offer,
		.reason = fm_format("in an earlier case, %s", job->error.text),
	};
}

bool fm_job_drop_failed_rail(struct fm_session *session, struct fm_job *job)
{
	const struct fm_job_failure *failure = &job->failure;
	struct fm_rail_list *list = &job->rails[failure->entry].list;
	size_t rail = 0;

	if (job->error.fault != FM_FAILED || failure->rail == FM_UNKNOWN || failure->lost ||
	    job->crashed || count_working(list, list->count) < 2 || fm_session_interrupted(session))
		return false;
	for (size_t i = 0; i < job->point.entry_count; i++)
		if (job->records[i].spoilt)
			return false;
	while (count_working(list, rail + 1) <= (size_t)failure->rail)
		rail++;
	fail_rail(list, rail, job->error.text);
	if (job->unconnected && failure->stalled && failure->peer != FM_UNKNOWN)
		remember(session, job);
	fm_job_restart(job);
	return true;
}
