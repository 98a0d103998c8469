/* From a job to its agents' `open` requests: their tasks, devices and CPUs. */
#include <stdlib.h>

#include "fabmark/clock.h"
#include "fabmark/gpu_host.h"
#include "fabmark/json.h"
#include "leader/repeat.h"

/* One request and one list of tasks per entry and rail of the jobs that can run. */
struct batch {
	struct fm_session *session;
	struct fm_place_request *requests;
	struct fm_task **tasks;
	size_t count;
};

static int check_agents(const struct fm_session *session, const struct fm_entry *entry,
			struct fm_error *error)
{
	struct fm_agent_list list = fm_entry_agents(entry);
	int status = list.count > 0
			     ? 0
			     : fm_fail(error, FM_UNSUPPORTED, "no agent takes part in this case");

	for (size_t i = 0; status == 0 && i < list.count; i++) {
		if (list.agents[i] >= fm_session_size(session))
			status = fm_fail(error, FM_BAD_INPUT,
					 "the case needs %u agents, but there are only %u",
					 list.agents[list.count - 1] + 1, fm_session_size(session));
		else if (fm_session_loss(session, list.agents[i]))
			status = fm_fail(error, FM_FAILED, "%s",
					 fm_session_loss(session, list.agents[i]));
	}
	free(list.agents);
	return status;
}

static bool can_run(const struct fm_session *session, struct fm_job *job)
{
	struct fm_error error = {0};

	if (fm_session_interrupted(session))
		fm_error_set(&error, FM_INTERRUPTED,
			     "the command was interrupted before this case ran");
	for (size_t i = 0; !error.fault && i < job->point.entry_count; i++)
		check_agents(session, &job->point.entries[i], &error);
	if (error.fault)
		fm_job_halt(job, &error);
	return job->error.fault == FM_NO_FAULT;
}

static struct fm_place_request make_request(const struct fm_session *session,
					    const struct fm_job *job, const struct fm_entry *entry,
					    const struct fm_task *tasks, size_t count)
{
	const struct fm_offer *const *given = job->pinned ? job->pinned : job->beside;
	const struct fm_offer **by_position =
		given ? fm_alloc(count, sizeof(const struct fm_offer *)) : NULL;
	struct fm_place_request request = {
		.settings = &entry->settings,
		.ops = entry->settings.pattern == FM_PATTERN_SST ? FM_OP_BIT(FM_OP_SEND)
								 : fm_entry_ops(entry),
		.no_probes = job->no_probes,
		.placements = fm_alloc(count, sizeof(*request.placements)),
		.agent_count = count,
	};

	*(job->pinned ? &request.pinned : &request.beside) = by_position;
	for (size_t i = 0; i < count; i++) {
		if (by_position)
			by_position[i] = given[tasks[i].agent];
		request.placements[i] = (struct fm_placement){
			.site = fm_session_site(session, tasks[i].agent),
			.agent = tasks[i].agent,
			.threads = tasks[i].threads,
		};
	}
	return request;
}

static void free_request(struct fm_place_request *request)
{
	for (size_t i = 0; i < request->agent_count; i++)
		free(request->placements[i].cpus);
	free(request->placements);
	free((void *)request->beside);
	if (!request->is_rail)
		free((void *)request->pinned);
}

/* `share` is the entry, or one rail's share of it. */
static struct fm_place_request *add_request(struct batch *batch, const struct fm_job *job,
					    const struct fm_entry *entry,
					    const struct fm_entry *share)
{
	size_t at = batch->count++, count = 0;

	if ((at & (at - 1)) == 0) {
		batch->requests = fm_resize(batch->requests, 2 * at + 1, sizeof(*batch->requests));
		batch->tasks = (struct fm_task **)fm_resize((void *)batch->tasks, 2 * at + 1,
							    sizeof(struct fm_task *));
	}
	batch->tasks[at] = fm_entry_active_tasks(share, fm_session_size(batch->session), &count);
	batch->requests[at] = make_request(batch->session, job, entry, batch->tasks[at], count);
	return &batch->requests[at];
}

static void add_rail(struct batch *batch, struct fm_job *job, size_t index, size_t rail)
{
	const struct fm_entry *entry = &job->point.entries[index];
	struct fm_entry share = *entry;
	/* The rails of an exchange share each iteration's bytes, and not the count. */
	bool together = fm_pattern_is_exchange(entry->settings.pattern);
	uint32_t ordinal = 0;

	if (!together)
		fm_job_share_out(job, index, rail, &share.settings);
	for (size_t i = 0; together && i < rail; i++)
		ordinal += fm_job_runs_rail(job, index, i);

	struct fm_place_request *request = add_request(batch, job, entry, &share);

	request->pinned = fm_job_rails(job, index)->list.items[rail].offers;
	request->is_rail = true;
	for (size_t i = 0; i < request->agent_count; i++) {
		struct fm_task *task = &batch->tasks[batch->count - 1][i];

		task->concurrent = fm_entry_is_concurrent(entry, job->records[index].rail_count);
		task->rail = ordinal;
		task->rails = together ? (uint32_t)job->records[index].rail_count : 0;
	}
}

static void add_entry(struct batch *batch, struct fm_job *job, size_t index)
{
	const struct fm_entry *entry = &job->point.entries[index];
	size_t running = fm_job_running_rails(job, index);

	if (running == 0)
		add_request(batch, job, entry, entry);
	else if (job->records[index].end_count == 0)
		fm_record_set_rails(&job->records[index], running);
	for (size_t rail = 0; rail < fm_job_rails(job, index)->list.count; rail++)
		if (fm_job_runs_rail(job, index, rail))
			add_rail(batch, job, index, rail);
}

static void refuse(struct fm_job *job, size_t entry, struct fm_error error)
{
	if (error.fault == FM_NO_FAULT)
		return;
	if (job->point.entry_count > 1)
		fm_error_locate(&error, "%s", job->point.entries[entry].name);
	fm_job_halt(job, &error);
}

/* Only once, so that all repeats run on the same rails. Returns whether the job can run. */
static bool choose_rails(const struct fm_session *session, struct fm_job *job)
{
	for (size_t i = 0; i < job->point.entry_count && !job->rails[i].chosen; i++) {
		const struct fm_entry *entry = &job->point.entries[i];

		if (*entry->settings.rails && !job->all_rails) {
			size_t count = 0;
			struct fm_task *tasks =
				fm_entry_active_tasks(entry, fm_session_size(session), &count);
			struct fm_place_request request =
				make_request(session, job, entry, tasks, count);

			fm_job_choose_rails(session, job, i, &request);
			refuse(job, i, request.error);
			free_request(&request);
			fm_tasks_free(tasks, (uint32_t)count);
		}
		job->rails[i].chosen = true;
		job->rails[i].notice_count = job->records[i].row.notices.count;
	}
	return job->error.fault == FM_NO_FAULT;
}

static void free_batch(struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		free_request(&batch->requests[i]);
		fm_tasks_free(batch->tasks[i], (uint32_t)batch->requests[i].agent_count);
	}
	free(batch->requests);
	free((void *)batch->tasks);
}

static void add_name(const struct fm_session *session, struct fm_open_request *open, uint32_t agent)
{
	char number[16];

	fm_print(number, sizeof(number), "%u", agent);
	json_object_set_new(open->names, number, fm_json_string(fm_session_name(session, agent)));
}

static struct fm_participant *add_participant(struct fm_repeat *repeat, uint32_t agent)
{
	struct fm_participant *participant = fm_repeat_participant(repeat, agent);

	if (participant)
		return participant;
	participant = &repeat->participants[repeat->participant_count++];
	*participant = (struct fm_participant){
		.repeat = repeat,
		.agent = agent,
		.open.names = json_object(),
	};
	add_name(repeat->session, &participant->open, agent);
	repeat->session->agents[agent].participant = participant;
	return participant;
}

static void add_task(struct fm_repeat *repeat, struct fm_task_ref ref,
		     const struct fm_placement *placement, const struct fm_task *task)
{
	struct fm_record *record = &repeat->job->records[ref.entry];
	struct fm_participant *participant = add_participant(repeat, placement->agent);

	struct fm_path_end *path_end = &repeat->job->path_ends[ref.entry][ref.end];

	*path_end = (struct fm_path_end){placement->site, placement->offer, placement->route,
					 placement->device_named,
					 .counters = &record->ends[ref.end].counters};
	path_end->gpu = fm_placement_gpu(placement);
	fm_record_placement(record, ref.end, placement, task,
			    fm_session_summary(repeat->session, placement->agent)->host);
	record->ends[ref.end].name = fm_session_name(repeat->session, placement->agent);
	participant->tasks = fm_resize(participant->tasks, participant->task_count + 1,
				       sizeof(*participant->tasks));
	participant->tasks[participant->task_count++] = ref;

	struct fm_open_task *open = FM_APPEND(fm_open_task, &participant->open.tasks);

	open->task = fm_task_to_json(task);
	open->offer = fm_offer_to_json(placement->offer);
	for (uint32_t i = 0; i < placement->threads; i++)
		fm_counts_add(&open->cpus, placement->cpus[i]);
	open->gpu = placement->gpu.ordinal;
	open->node = placement->node;
	open->crowded = placement->crowded;
	open->share_thread = placement->thread_rails > 0;
	open->watch = fm_path_end_watch(path_end, record->end_count);
	for (size_t i = 0; i < task->peer_count; i++)
		add_name(repeat->session, &participant->open, task->peers[i].peer);
	for (size_t i = 0; i < task->members.count; i++)
		add_name(repeat->session, &participant->open, task->members.agents[i]);
}

static void assign_entry(struct fm_repeat *repeat, size_t entry,
			 const struct fm_place_request *requests, struct fm_task *const *tasks)
{
	struct fm_job *job = repeat->job;
	struct fm_record *record = &job->records[entry];
	size_t agents = requests->agent_count;

	repeat->timeout_ns = FM_MAX(repeat->timeout_ns, requests->settings->timeout_ns);
	fm_record_begin(record, record->rail_count * agents);
	if (!job->path_ends[entry])
		job->path_ends[entry] = fm_alloc(record->end_count, sizeof(struct fm_path_end));
	for (size_t rail = 0; rail < record->rail_count; rail++) {
		fm_record_add_notices(record, &requests[rail].notices);
		for (size_t i = 0; i < agents; i++) {
			const struct fm_placement *placement = &requests[rail].placements[i];

			add_task(repeat, (struct fm_task_ref){entry, rail * agents + i, rail},
				 placement, &tasks[rail][i]);
		}
	}
}

/* The job's requests come first in the lists. Returns how many it has. */
static size_t assign(struct fm_repeat *repeat, const struct fm_place_request *requests,
		     struct fm_task *const *tasks)
{
	struct fm_job *job = repeat->job;
	struct fm_error error = {0};
	size_t count = 0, placements = 0;

	/* Placement asks the agents, so meanwhile one may have been lost. */
	can_run(repeat->session, job);
	for (size_t i = 0; i < job->point.entry_count; i++) {
		for (size_t rail = 0; rail < job->records[i].rail_count; rail++, count++) {
			refuse(job, i, requests[count].error);
			placements += requests[count].agent_count;
		}
	}
	if (!job->error.fault &&
	    fm_job_check_memory(repeat->session, requests, tasks, count, &error) < 0)
		fm_job_halt(job, &error);
	if (job->error.fault)
		return count;
	repeat->participants = fm_alloc(placements, sizeof(*repeat->participants));
	for (size_t i = 0, first = 0; i < job->point.entry_count;
	     first += job->records[i++].rail_count)
		assign_entry(repeat, i, &requests[first], &tasks[first]);
	return count;
}

static bool uses_gpus(const struct fm_job *job)
{
	for (size_t i = 0; i < job->point.entry_count; i++)
		if (fm_memory_list_has_gpu(job->point.entries[i].settings.memory))
			return true;
	return false;
}

void fm_repeats_assign(struct fm_session *session, struct fm_job *const *jobs, size_t count,
		       struct fm_repeat *repeats)
{
	struct batch batch = {session, fm_alloc(0, sizeof(*batch.requests)),
			      (struct fm_task **)fm_alloc(0, sizeof(struct fm_task *)), 0};

	for (size_t i = 0; i < count; i++)
		if (uses_gpus(jobs[i]) && !fm_session_interrupted(session))
			fm_session_list_gpus(session);
	for (size_t i = 0; i < count; i++) {
		if (!can_run(session, jobs[i]) || !choose_rails(session, jobs[i]))
			continue;
		repeats[i] = (struct fm_repeat){
			.session = session, .job = jobs[i], .settle_at = FM_NEVER};
		for (size_t entry = 0; entry < jobs[i]->point.entry_count; entry++)
			add_entry(&batch, jobs[i], entry);
	}
	if (batch.count > 0)
		fm_place(batch.requests, batch.count);
	for (size_t i = 0, first = 0; i < count; i++) {
		if (repeats[i].job)
			first += assign(&repeats[i], &batch.requests[first], &batch.tasks[first]);
		fm_session_refuse(session, &jobs[i]->error);
	}
	free_batch(&batch);
}

void fm_repeat_free(struct fm_repeat *repeat)
{
	for (size_t i = 0; i < repeat->participant_count; i++) {
		struct fm_participant *participant = &repeat->participants[i];

		repeat->session->agents[participant->agent].participant = NULL;
		FM_CLEAR(fm_open_request, &participant->open);
		fm_participant_drop_addresses(participant);
		free(participant->tasks);
	}
	json_decref(repeat->addresses);
	repeat->addresses = NULL;
	free(repeat->participants);
	repeat->participants = NULL;
	repeat->participant_count = 0;
}

struct fm_participant *fm_repeat_participant(const struct fm_repeat *repeat, uint64_t agent)
{
	if (agent >= fm_session_size(repeat->session))
		return NULL;

	struct fm_participant *participant = repeat->session->agents[agent].participant;

	return participant && participant->repeat == repeat ? participant : NULL;
}
