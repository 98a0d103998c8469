/* The agents that take part in an entry, and their tasks, without a walk over the fleet. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/plan.h"

static int compare_agents(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

struct fm_agent_list fm_entry_agents(const struct fm_entry *entry)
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

static uint32_t position_of(const struct fm_agent_list *list, uint32_t agent)
{
	const uint32_t *found =
		bsearch(&agent, list->agents, list->count, sizeof(agent), compare_agents);

	return (uint32_t)(found - list->agents);
}

/* Plans the flows as if their agents were the whole fleet, or a round of pairs would cost N^2. */
static struct fm_task *tasks_of_flows(const struct fm_entry *entry,
				      const struct fm_agent_list *list)
{
	struct fm_entry local = *entry;

	local.flows = fm_alloc(entry->flow_count, sizeof(*local.flows));
	for (size_t i = 0; i < entry->flow_count; i++) {
		local.flows[i] = entry->flows[i];
		local.flows[i].from = position_of(list, entry->flows[i].from);
		local.flows[i].to = position_of(list, entry->flows[i].to);
	}

	struct fm_task *tasks = fm_entry_tasks(&local, (uint32_t)list->count);

	for (struct fm_task *task = tasks; task < tasks + list->count; task++) {
		task->agent = list->agents[task->agent];
		for (size_t i = 0; i < task->peer_count; i++)
			task->peers[i].peer = list->agents[task->peers[i].peer];
	}
	free(local.flows);
	return tasks;
}

struct fm_task *fm_entry_active_tasks(const struct fm_entry *entry, uint32_t agent_count,
				      size_t *count)
{
	struct fm_agent_list list = fm_entry_agents(entry);
	bool only_flows = entry->members.count == 0;

	for (size_t part = 0; part < entry->part_count; part++)
		only_flows &= entry->initiators[part].count == 0;

	struct fm_task *tasks =
		only_flows ? tasks_of_flows(entry, &list) : fm_entry_tasks(entry, agent_count);

	*count = 0;
	for (size_t i = 0; i < list.count; i++) {
		const struct fm_task *task = &tasks[only_flows ? i : list.agents[i]];

		if (task->threads > 0)
			memmove(&tasks[(*count)++], task, sizeof(*task));
	}
	free(list.agents);
	return tasks;
}
