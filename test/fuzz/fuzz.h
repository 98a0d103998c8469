/* Each file here is one libFuzzer target; `make fuzz` builds and runs them. */
#ifndef FABMARK_TEST_FUZZ_H
#define FABMARK_TEST_FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fabmark/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds)
{
	if (!holds)
		abort();
}

/* Bad input must be called that, with a cause. */
static inline void require_refusal(const struct fm_error *error)
{
	require(error->fault == FM_BAD_INPUT && error->text[0] != '\0');
}

/* The input as a file in memory, to be closed. */
struct input_file {
	int descriptor;
	char path[32];
};

static inline struct input_file input_file(const uint8_t *data, size_t size)
{
	struct input_file file = {.descriptor = memfd_create("input", 0)};

	require(pwrite(file.descriptor, data, size, 0) == (ssize_t)size);
	fm_print(file.path, sizeof(file.path), "/proc/self/fd/%d", file.descriptor);
	return file;
}

/* What a plan asks of an agent must be acceptable to that agent. */
static inline void require_sound_plan(const struct fm_plan *plan)
{
	require(plan->point_count > 0);

	const struct fm_entry *entry = plan->points[plan->point_count - 1].entries;
	struct fm_task *tasks = fm_entry_tasks(entry, plan->agent_count);

	for (uint32_t agent = 0; agent < FM_MIN(plan->agent_count, 4U); agent++) {
		struct fm_task received;
		struct fm_error error;

		if (tasks[agent].threads == 0 || tasks[agent].peer_count > 1000)
			continue;

		json_t *wire = fm_task_to_json(&tasks[agent]);

		require(fm_task_from_json(wire, &received, &error) == 0);
		fm_task_free(&received);
		json_decref(wire);
	}
	fm_tasks_free(tasks, plan->agent_count);
	if (plan->point_count * plan->agent_count < 100)
		fm_plan_print(stdout, plan);
}

#endif
