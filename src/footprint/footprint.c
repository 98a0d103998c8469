#include "fabmark/footprint.h"

#include <stdlib.h>

#include "fabmark/engine.h"
#include "fabmark/rails.h"
#include "fabmark/sst.h"

#define MOST_BYTES (UINT64_C(64) << 30) /* On one agent at one time. */

/* An endpoint type that is left open takes the most as msg, and the least if it is shared. */
enum bound { AT_LEAST, AT_MOST };

static enum fm_endpoint_type assumed_type(const struct fm_settings *settings, enum bound bound)
{
	if (bound == AT_MOST && settings->endpoint == FM_ENDPOINT_AUTO &&
	    settings->endpoint_per != FM_ENDPOINT_PER_THREAD)
		return FM_ENDPOINT_MSG;
	return settings->endpoint;
}

static struct fm_demand table_demand(const struct fm_task *task, enum fm_endpoint_type type,
				     const struct fm_offer *offer)
{
	const struct fm_settings *s = &task->settings;
	uint64_t row = s->workload == FM_WORKLOAD_MULTICAST ? s->slots * s->size : s->row_size;
	bool per_peer = type == FM_ENDPOINT_MSG || (offer && fm_sst_isolates_peers(offer));

	return (struct fm_demand){
		.bytes = task->members.count * row,
		.endpoints = per_peer ? task->members.count - 1 : 1,
	};
}

/* A cost that a survey left out is none. */
static uint64_t times(uint64_t count, int64_t cost)
{
	return cost > 0 ? count * (uint64_t)cost : 0;
}

static struct fm_footprint estimate(const struct fm_task *task, const struct fm_offer *offer,
				    enum bound bound)
{
	if (task->threads == 0)
		return (struct fm_footprint){0};

	enum fm_endpoint_type type = offer ? offer->endpoint : assumed_type(&task->settings, bound);
	struct fm_memory_cost cost = offer ? offer->memory : (struct fm_memory_cost){0};
	bool table = task->settings.pattern == FM_PATTERN_SST;
	uint64_t peers = table ? task->members.count - 1 : task->peer_count;
	struct fm_demand demand =
		table ? table_demand(task, type, offer) : fm_traffic_demand(task, type, offer);

	return (struct fm_footprint){
		.own = demand.bytes,
		.provider = times(task->threads, cost.per_thread) +
			    times(demand.endpoints, cost.per_endpoint) +
			    times(peers, cost.per_peer) + times(demand.receives, cost.per_receive),
		.endpoints = demand.endpoints,
	};
}

struct fm_footprint fm_task_footprint(const struct fm_task *task, const struct fm_offer *offer)
{
	return estimate(task, offer, AT_MOST);
}

static uint64_t *own_bytes(const struct fm_point *point, uint32_t agent_count, enum bound bound)
{
	uint64_t *bytes = fm_alloc(agent_count, sizeof(*bytes));

	for (size_t i = 0; i < point->entry_count; i++) {
		struct fm_task *tasks = fm_entry_tasks(&point->entries[i], agent_count);
		const char *rails = point->entries[i].settings.rails;
		size_t copies = *rails ? FM_MAX(fm_rails_asked_for(rails), 1U) : 1;

		for (uint32_t agent = 0; agent < agent_count; agent++)
			bytes[agent] += copies * estimate(&tasks[agent], NULL, bound).own;
		fm_tasks_free(tasks, agent_count);
	}
	return bytes;
}

uint64_t *fm_point_footprint(const struct fm_point *point, uint32_t agent_count)
{
	return own_bytes(point, agent_count, AT_MOST);
}

int fm_point_check_footprint(const struct fm_point *point, uint32_t agent_count,
			     struct fm_error *error)
{
	uint64_t *bytes = own_bytes(point, agent_count, AT_LEAST);
	int status = 0;

	for (uint32_t agent = 0; agent < agent_count && status == 0; agent++)
		if (bytes[agent] > MOST_BYTES)
			status = fm_fail(error, FM_BAD_INPUT,
					 "agent %u would need about %s of buffer memory, and the "
					 "limit is %s; lower size, depth, endpoints or working-set",
					 agent, fm_show_memory(bytes[agent]).text,
					 fm_show_size(MOST_BYTES).text);
	free(bytes);
	return status;
}

int fm_plan_check_footprint(struct fm_plan *plan, struct fm_error *error)
{
	for (size_t i = 0; i < plan->point_count; i++) {
		if (fm_point_check_footprint(&plan->points[i], plan->agent_count, error) == 0)
			continue;
		fm_error_locate(error, "%s", plan->points[i].entries[0].key);
		if (plan->origin)
			fm_error_locate(error, "%s", plan->origin);
		fm_plan_free(plan);
		return -1;
	}
	return 0;
}
