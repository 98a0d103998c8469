/* Each agent's task in an entry, and its form on the wire. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "entry.h"
#include "table.h"

/* The first pass only counts each agent's peers. The second stores them. */
static void add_peer(struct fm_task *task, struct fm_peer_plan plan)
{
	if (task->peers)
		task->peers[task->peer_count] = plan;
	task->peer_count++;
}

static void add_stream(struct fm_task *tasks, uint32_t from, uint32_t to, struct fm_peer_plan plan)
{
	plan.peer = to;
	plan.outgoing = true;
	add_peer(&tasks[from], plan);
	plan.peer = from;
	plan.outgoing = false;
	add_peer(&tasks[to], plan);
}

static void add_streams(const struct fm_entry *entry, struct fm_task *tasks)
{
	const struct fm_agent_list *sinks = &entry->members;
	uint32_t id = 0;

	for (uint32_t i = 0; i < entry->flow_count; i++)
		for (uint32_t ordinal = 0; ordinal < entry->flows[i].endpoints; ordinal++)
			add_stream(tasks, entry->flows[i].from, entry->flows[i].to,
				   (struct fm_peer_plan){.id = id++,
							 .flow = i,
							 .ordinal = ordinal,
							 .bytes = entry->flows[i].bytes});
	if (entry->settings.pattern != FM_PATTERN_INCAST || sinks->count < 2)
		return;
	for (size_t i = 0; i < sinks->count; i++)
		add_stream(tasks, sinks->agents[i], sinks->agents[(i + 1) % sinks->count],
			   (struct fm_peer_plan){.id = id++, .flow = FM_NO_FLOW});
}

static bool has_endpoint_per_thread(const struct fm_entry *entry)
{
	if (entry->settings.endpoint_per != FM_ENDPOINT_PER_AUTO)
		return entry->settings.endpoint_per == FM_ENDPOINT_PER_THREAD;
	for (size_t i = 0; i < entry->flow_count; i++)
		if (entry->flows[i].endpoints > 1)
			return false;
	return !fm_settings_imply_endpoint_per_flow(&entry->settings);
}

static void fill_task(const struct fm_entry *entry, uint32_t agent, struct fm_task *task)
{
	enum fm_pattern pattern = entry->settings.pattern;
	bool one_thread = pattern == FM_PATTERN_INCAST || pattern == FM_PATTERN_SST ||
			  fm_pattern_is_exchange(pattern);

	task->agent = agent;
	task->settings = entry->settings;
	task->concurrent = fm_entry_is_concurrent(entry, 1);
	task->part_count = entry->part_count;
	for (size_t part = 0; part < entry->part_count; part++) {
		task->parts[part] = entry->parts[part];
		if (entry->initiators[part].count)
			task->parts[part].weight = 0;
	}
	task->members = fm_agent_list_copy(&entry->members);
	task->threads =
		one_thread ? 1 : (uint32_t)FM_MIN(entry->settings.threads, task->peer_count);
	task->peers = fm_alloc(task->peer_count, sizeof(*task->peers));
	task->peer_count = 0;
}

/* A scan calls this for each pair of a large fleet, so the tasks of idle agents stay untouched. */
struct fm_task *fm_entry_tasks(const struct fm_entry *entry, uint32_t agent_count)
{
	struct fm_task *tasks = fm_alloc(agent_count, sizeof(*tasks));
	bool per_thread = has_endpoint_per_thread(entry);

	add_streams(entry, tasks);
	for (uint32_t agent = 0; agent < agent_count; agent++) {
		if (!tasks[agent].peer_count)
			continue;
		fill_task(entry, agent, &tasks[agent]);
		tasks[agent].endpoint_per_thread = per_thread;
	}
	add_streams(entry, tasks);
	/* One thread has to see all the replies to a call. */
	for (uint32_t agent = 0; entry->settings.pattern == FM_PATTERN_RPC && agent < agent_count;
	     agent++)
		if (fm_task_fan_out(&tasks[agent]) > 1)
			tasks[agent].threads = 1;
	for (size_t i = 0; entry->settings.pattern == FM_PATTERN_SST && i < entry->members.count;
	     i++)
		fill_task(entry, entry->members.agents[i], &tasks[entry->members.agents[i]]);
	for (size_t part = 0; part < entry->part_count; part++)
		for (size_t i = 0; i < entry->initiators[part].count; i++)
			tasks[entry->initiators[part].agents[i]].parts[part] = entry->parts[part];
	return tasks;
}

void fm_task_free(struct fm_task *task)
{
	free(task->peers);
	free(task->members.agents);
	fm_distribution_free(task->own_distribution);
	*task = (struct fm_task){0};
}

void fm_tasks_free(struct fm_task *tasks, uint32_t agent_count)
{
	for (uint32_t agent = 0; tasks && agent < agent_count; agent++)
		if (tasks[agent].threads)
			fm_task_free(&tasks[agent]);
	free(tasks);
}

json_t *fm_task_to_json(const struct fm_task *task)
{
	const struct fm_distribution *distribution = task->settings.distribution;
	json_t *parts = json_array();
	json_t *peers = json_array();
	json_t *members = json_array();

	for (const struct fm_part *part = task->parts; part < task->parts + task->part_count;
	     part++)
		json_array_append_new(parts, json_pack("[sIfI]", fm_op_names[part->op],
						       (json_int_t)part->size, part->weight,
						       (json_int_t)part->reply_size));
	for (size_t i = 0; i < task->peer_count; i++) {
		const struct fm_peer_plan *plan = &task->peers[i];

		json_array_append_new(
			peers, json_pack("[IIIIbI]", (json_int_t)plan->id, (json_int_t)plan->flow,
					 (json_int_t)plan->peer, (json_int_t)plan->ordinal,
					 plan->outgoing, (json_int_t)plan->bytes));
	}
	for (size_t i = 0; i < task->members.count; i++)
		json_array_append_new(members, json_integer(task->members.agents[i]));
	return json_pack("{sIsIsososososbsbsisiso*}", "agent", (json_int_t)task->agent, "threads",
			 (json_int_t)task->threads, "settings",
			 fm_settings_to_json(&task->settings), "parts", parts, "peers", peers,
			 "members", members, "concurrent", task->concurrent, "endpoint_per_thread",
			 task->endpoint_per_thread, "rail", (int)task->rail, "rails",
			 (int)task->rails, "distribution",
			 distribution ? fm_distribution_to_json(distribution) : NULL);
}

static bool read_up_to(const json_t *json, uint32_t most, uint32_t *number)
{
	json_int_t value = json_integer_value(json);

	*number = (uint32_t)value;
	return json_is_integer(json) && value >= 0 && value <= most;
}

static bool read_parts(const json_t *parts, struct fm_task *task)
{
	uint64_t limit = fm_size_limit(task->settings.pattern == FM_PATTERN_COLLECTIVE);

	task->part_count = json_array_size(parts);
	if (task->part_count == 0 || task->part_count > FM_MAX_PARTS)
		return false;
	for (size_t i = 0; i < task->part_count; i++) {
		const json_t *part = json_array_get(parts, i);
		int op = fm_name_index(fm_op_names, json_string_value(json_array_get(part, 0)));
		double weight = json_number_value(json_array_get(part, 2));
		uint64_t size = (uint64_t)json_integer_value(json_array_get(part, 1));
		uint32_t reply_size = 0;

		if (op < 0 || weight < 0 || weight > FM_MAX_WEIGHT || size == 0 ||
		    FM_MAX(size, task->settings.size) > limit ||
		    !read_up_to(json_array_get(part, 3),
				(uint32_t)fm_setting_find("reply-size")->max, &reply_size))
			return false;
		task->parts[i] = (struct fm_part){(enum fm_op)op, size, weight, reply_size};
	}
	return true;
}

static bool read_peers(const json_t *peers, struct fm_task *task)
{
	task->peer_count = json_array_size(peers);
	task->peers = fm_alloc(task->peer_count, sizeof(*task->peers));
	for (size_t i = 0; i < task->peer_count; i++) {
		const json_t *json = json_array_get(peers, i);
		struct fm_peer_plan *plan = &task->peers[i];

		if (!read_up_to(json_array_get(json, 0), UINT32_MAX, &plan->id) ||
		    !read_up_to(json_array_get(json, 1), FM_NO_FLOW, &plan->flow) ||
		    !read_up_to(json_array_get(json, 2), FM_MAX_AGENTS - 1, &plan->peer) ||
		    !read_up_to(json_array_get(json, 3), (uint32_t)i, &plan->ordinal))
			return false;
		plan->outgoing = json_is_true(json_array_get(json, 4));
		plan->bytes = (uint64_t)json_integer_value(json_array_get(json, 5));
		if (plan->bytes > FM_MAX_PAIR_BYTES)
			return false;
	}
	return json_is_array(peers);
}

static bool read_members(const json_t *json, struct fm_agent_list *members)
{
	members->count = json_array_size(json);
	members->agents = fm_alloc(members->count, sizeof(*members->agents));
	for (size_t i = 0; i < members->count; i++)
		if (!read_up_to(json_array_get(json, i), FM_MAX_AGENTS - 1, &members->agents[i]))
			return false;
	return json_is_array(json);
}

/* The parts must be its classes, since they decide how large the buffers are. */
static bool read_distribution(const json_t *json, struct fm_task *task)
{
	struct fm_error malformed;

	if (!json)
		return true;

	struct fm_distribution *distribution = fm_distribution_from_json(json, &malformed);

	task->settings.distribution = task->own_distribution = distribution;
	if (!distribution || distribution->class_count != task->part_count)
		return false;
	for (size_t i = 0; i < task->part_count; i++)
		if (task->parts[i].size != distribution->classes[i].whole.most)
			return false;
	return true;
}

int fm_task_from_json(const json_t *json, struct fm_task *task, struct fm_error *error)
{
	*task = (struct fm_task){
		.concurrent = json_is_true(json_object_get(json, "concurrent")),
		.endpoint_per_thread = json_is_true(json_object_get(json, "endpoint_per_thread"))};
	if (fm_settings_from_json(json_object_get(json, "settings"), &task->settings, error))
		return -1;
	if (read_up_to(json_object_get(json, "agent"), FM_MAX_AGENTS - 1, &task->agent) &&
	    read_up_to(json_object_get(json, "rails"), UINT16_MAX, &task->rails) &&
	    read_up_to(json_object_get(json, "rail"), FM_MAX(task->rails, 1U) - 1, &task->rail) &&
	    read_up_to(json_object_get(json, "threads"), (uint32_t)task->settings.threads,
		       &task->threads) &&
	    read_parts(json_object_get(json, "parts"), task) &&
	    read_distribution(json_object_get(json, "distribution"), task) &&
	    read_peers(json_object_get(json, "peers"), task) &&
	    read_members(json_object_get(json, "members"), &task->members))
		return 0;
	fm_task_free(task);
	return fm_fail(error, FM_BAD_INPUT, "an agent's task is malformed");
}
