/* What is particular to calls: who serves whom, how far a call fans out, and what cannot be. */
#include <inttypes.h>

#include "entry.h"

int fm_entry_check_calls(const struct fm_entry *entry, struct fm_error *error)
{
	for (size_t i = 0; i < entry->part_count; i++)
		if (!fm_op_in(entry->parts[i].op, FM_OPS_SEEN))
			return fm_fail(error, FM_BAD_INPUT,
				       "a server cannot see a %s, so it cannot reply; use send, "
				       "send-data, tagged or write-data with --pattern rpc",
				       fm_op_names[entry->parts[i].op]);
	return 0;
}

int fm_entry_check_fan_out(const struct fm_entry *entry, struct fm_error *error)
{
	uint64_t degree = entry->settings.degree;
	uint32_t servers[FM_MAX_AGENTS] = {0};

	for (size_t i = 0; i < entry->flow_count; i++)
		servers[entry->flows[i].from]++;
	for (const struct fm_flow *flow = entry->flows; flow < entry->flows + entry->flow_count;
	     flow++) {
		uint32_t count = servers[flow->from];

		if (count < degree)
			return fm_fail(error, FM_BAD_INPUT,
				       "client %u has %u server%s, too few for a degree of %" PRIu64
				       "; add agents or lower degree",
				       flow->from, count, fm_plural(count), degree);
		if (count > 1 && degree != 1 && flow->endpoints > 1)
			return fm_fail(
				error, FM_BAD_INPUT,
				"a call that fans out uses one endpoint per server; leave out "
				"--endpoints, or use --degree 1");
	}
	return 0;
}

uint32_t fm_task_fan_out(const struct fm_task *task)
{
	uint32_t servers = 0;

	if (task->settings.pattern != FM_PATTERN_RPC)
		return 1;
	for (size_t i = 0; i < task->peer_count; i++)
		servers += task->peers[i].outgoing && task->peers[i].ordinal == 0;
	return task->settings.degree && task->settings.degree < servers
		       ? (uint32_t)task->settings.degree
		       : FM_MAX(servers, 1U);
}

double fm_task_mean_bytes(const struct fm_task *task)
{
	const struct fm_distribution *distribution = task->settings.distribution;
	double weight = 0;
	double bytes = 0;

	for (size_t i = 0; i < task->part_count; i++) {
		const struct fm_part *part = &task->parts[i];
		double size = distribution ? distribution->classes[i].mean : (double)part->size;

		if (task->settings.pattern == FM_PATTERN_RPC)
			size += part->reply_size ? (double)part->reply_size : size;
		weight += part->weight;
		bytes += part->weight * size;
	}
	return weight > 0 ? bytes / weight * fm_task_fan_out(task) : 0;
}
