/* The buffers that a plan needs. Only the engine knows their layout, so this file asks it. */
#include <stdlib.h>

#include "entry.h"
#include "fabmark/engine.h"

uint64_t fm_task_memory(const struct fm_task *task)
{
	const struct fm_settings *s = &task->settings;

	if (s->pattern != FM_PATTERN_SST)
		return fm_traffic_memory(task);
	return task->members.count *
	       (s->workload == FM_WORKLOAD_MULTICAST ? s->slots * s->size : s->row_size);
}

uint64_t *fm_entries_memory(const struct fm_entry *entries, size_t count, uint32_t agent_count)
{
	uint64_t *bytes = fm_alloc(agent_count, sizeof(*bytes));

	for (size_t i = 0; i < count; i++) {
		struct fm_task *tasks = fm_entry_tasks(&entries[i], agent_count);

		for (uint32_t agent = 0; agent < agent_count; agent++)
			bytes[agent] += fm_task_memory(&tasks[agent]);
		fm_tasks_free(tasks, agent_count);
	}
	return bytes;
}

struct fm_text fm_show_memory(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	double value = (double)bytes;
	struct fm_text shown;
	size_t unit = 0;

	for (; value >= 999.5; unit++)
		value /= 1024;
	fm_print(shown.text, sizeof(shown.text), "%.3g %s", value, units[unit]);
	return shown;
}

int fm_entries_check_memory(const struct fm_entry *entries, size_t count, uint32_t agent_count,
			    struct fm_error *error)
{
	uint64_t *bytes = fm_entries_memory(entries, count, agent_count);
	int status = 0;

	for (uint32_t agent = 0; agent < agent_count && status == 0; agent++)
		if (bytes[agent] > FM_MAX_BUFFERS)
			status = fm_fail(error, FM_BAD_INPUT,
					 "agent %u would need about %s of buffer memory with its "
					 "bookkeeping, and the limit is %s; lower size, depth, "
					 "endpoints or working-set",
					 agent, fm_show_memory(bytes[agent]).text,
					 fm_show_size(FM_MAX_BUFFERS).text);
	free(bytes);
	return status;
}
