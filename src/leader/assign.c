/* From a job to its agents' `open` requests: their tasks, devices and CPUs. */
#include <stdlib.h>

#include "fabmark/clock.h"
#include "fabmark/json.h"
#include "leader/repeat.h"

/* One request and one list of tasks to each entry of the jobs that can run. */
struct batch {
	struct fm_session *session;
	struct fm_place_request *requests;
	struct fm_task **tasks;
	size_t count;
};

static int compare_agents(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

/* Sorted, each once. It reads the entry and not the fleet, of which a pair is a small part. */
static struct fm_agent_list agents_of(const struct fm_entry *entry)
{
	size_t count = 0;
	uint32_t *agents = fm_alloc(2 * entry->flow_count + entry->members.count, sizeof(*agents));
	struct fm_agent_list list = {agents, 0};

	for (size_t i = 0; i < entry->flow_count; i++) {
		agents[count++] = entry->flows[i].from;
		agents[count++] = entry->flows[i].to;
	}
	for (size_t i = 0; i < entry->members.count; i++)
		agents[count++] = entry->members.agents[i];
	qsort(agents, count, sizeof(*agents), compare_agents);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || agents[i] != agents[list.count - 1])
			agents[list.count++] = agents[i];
	return list;
}

static int check_agents(const struct fm_session *session, const struct fm_entry *entry,
			struct fm_error *error)
{
	struct fm_agent_list list = agents_of(entry);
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

static void add_request(struct batch *batch, const struct fm_job *job, const struct fm_entry *entry)
{
	struct fm_task *tasks = fm_entry_tasks(entry, fm_session_size(batch->session));
	struct fm_agent_list list = agents_of(entry);
	struct fm_place_request *request = &batch->requests[batch->count];
	const struct fm_offer *const *given = job->pinned ? job->pinned : job->beside;
	const struct fm_offer **by_position =
		given ? fm_alloc(list.count, sizeof(const struct fm_offer *)) : NULL;

	batch->tasks[batch->count++] = tasks;
	request->settings = &entry->settings;
	request->ops = entry->settings.pattern == FM_PATTERN_SST ? FM_OP_BIT(FM_OP_SEND)
								 : fm_entry_ops(entry);
	*(job->pinned ? &request->pinned : &request->beside) = by_position;
	request->no_probes = job->no_probes;
	request->placements = fm_alloc(list.count, sizeof(*request->placements));
	for (size_t i = 0; i < list.count; i++) {
		uint32_t agent = list.agents[i];

		if (tasks[agent].threads == 0)
			continue;
		if (by_position)
			by_position[request->agent_count] = given[agent];
		request->placements[request->agent_count++] = (struct fm_placement){
			.site = fm_session_site(batch->session, agent),
			.agent = agent,
			.threads = tasks[agent].threads,
		};
	}
	free(list.agents);
}

static void free_batch(struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		struct fm_place_request *request = &batch->requests[i];

		for (size_t placement = 0; placement < request->agent_count; placement++)
			free(request->placements[placement].cpus);
		free(request->placements);
		free((void *)request->beside);
		free((void *)request->pinned);
		fm_tasks_free(batch->tasks[i], fm_session_size(batch->session));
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
	fm_record_placement(record, ref.end, placement, task,
			    fm_session_summary(repeat->session, placement->agent)->host);
	participant->tasks = fm_resize(participant->tasks, participant->task_count + 1,
				       sizeof(*participant->tasks));
	participant->tasks[participant->task_count++] = ref;

	struct fm_open_task *open = FM_APPEND(fm_open_task, &participant->open.tasks);

	open->task = fm_task_to_json(task);
	open->offer = fm_offer_to_json(placement->offer);
	for (uint32_t i = 0; i < placement->threads; i++)
		fm_counts_add(&open->cpus, placement->cpus[i]);
	open->node = placement->node;
	open->crowded = placement->crowded;
	open->watch = fm_path_end_watch(path_end, record->end_count);
	for (size_t i = 0; i < task->peer_count; i++)
		add_name(repeat->session, &participant->open, task->peers[i].peer);
	for (size_t i = 0; i < task->members.count; i++)
		add_name(repeat->session, &participant->open, task->members.agents[i]);
}

static bool placed(struct fm_job *job, const struct fm_place_request *requests)
{
	for (size_t i = 0; i < job->point.entry_count; i++) {
		struct fm_error error = requests[i].error;

		if (error.fault == FM_NO_FAULT)
			continue;
		if (job->point.entry_count > 1)
			fm_error_locate(&error, "%s", job->point.entries[i].name);
		fm_job_halt(job, &error);
	}
	return job->error.fault == FM_NO_FAULT;
}

/* The job's entries are those of the batch from `first` on. */
static void assign(struct fm_repeat *repeat, const struct batch *batch, size_t first)
{
	struct fm_job *job = repeat->job;
	const struct fm_place_request *requests = &batch->requests[first];
	struct fm_error error = {0};
	size_t placements = 0;

	/* Placement asks the agents, so meanwhile one may have been lost. */
	if (!can_run(repeat->session, job) || !placed(job, requests))
		return;
	if (fm_job_check_memory(repeat->session, job, requests, &batch->tasks[first], &error) < 0) {
		fm_job_halt(job, &error);
		return;
	}
	for (size_t i = 0; i < job->point.entry_count; i++)
		placements += requests[i].agent_count;
	repeat->participants = fm_alloc(placements, sizeof(*repeat->participants));
	for (size_t i = 0; i < job->point.entry_count; i++) {
		const struct fm_place_request *request = &requests[i];

		repeat->timeout_ns = FM_MAX(repeat->timeout_ns, request->settings->timeout_ns);
		fm_record_begin(&job->records[i], request->agent_count);
		if (!job->path_ends[i])
			job->path_ends[i] =
				fm_alloc(request->agent_count, sizeof(struct fm_path_end));
		fm_record_add_notices(&job->records[i], &request->notices);
		for (size_t end = 0; end < request->agent_count; end++)
			add_task(repeat, (struct fm_task_ref){i, end}, &request->placements[end],
				 &batch->tasks[first + i][request->placements[end].agent]);
	}
}

void fm_repeats_assign(struct fm_session *session, struct fm_job *const *jobs, size_t count,
		       struct fm_repeat *repeats)
{
	struct batch batch = {.session = session};
	size_t entries = 0;

	for (size_t i = 0; i < count; i++)
		entries += jobs[i]->point.entry_count;
	batch.requests = fm_alloc(entries, sizeof(*batch.requests));
	batch.tasks = (struct fm_task **)fm_alloc(entries, sizeof(struct fm_task *));
	for (size_t i = 0; i < count; i++) {
		if (!can_run(session, jobs[i]))
			continue;
		repeats[i] = (struct fm_repeat){
			.session = session, .job = jobs[i], .settle_at = FM_NEVER};
		for (size_t entry = 0; entry < jobs[i]->point.entry_count; entry++)
			add_request(&batch, jobs[i], &jobs[i]->point.entries[entry]);
	}
	if (batch.count > 0)
		fm_place(batch.requests, batch.count);
	for (size_t i = 0, first = 0; i < count; i++) {
		if (repeats[i].job) {
			assign(&repeats[i], &batch, first);
			first += jobs[i]->point.entry_count;
		}
		fm_session_refuse(session, &jobs[i]->error);
	}
	free_batch(&batch);
}

int fm_session_place_pair(const struct fm_session *session, const struct fm_settings *settings,
			  const struct fm_offer *const *beside, const struct fm_offer *offers[2],
			  struct fm_error *error)
{
	struct fm_placement placements[2] = {0};
	struct fm_place_request request = {
		.settings = settings,
		.ops = FM_OP_BIT(settings->op),
		.beside = beside,
		.placements = placements,
		.agent_count = FM_COUNT(placements),
	};

	if (fm_session_size(session) < FM_COUNT(placements))
		return fm_fail(error, FM_BAD_INPUT,
			       "the case needs two agents, but there is only one");
	for (uint32_t i = 0; i < FM_COUNT(placements); i++)
		placements[i] = (struct fm_placement){
			.site = fm_session_site(session, i), .agent = i, .threads = 1};
	fm_place(&request, 1);
	for (size_t i = 0; i < FM_COUNT(placements); i++) {
		offers[i] = request.error.fault ? NULL : placements[i].offer;
		free(placements[i].cpus);
	}
	return request.error.fault ? fm_fail(error, request.error.fault, "%s", request.error.text)
				   : 0;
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
