#include "topology/layout.h"

#include <stdlib.h>
#include <string.h>

#include <hwloc.h>

static bool is_cpu_number(int number)
{
	return number >= 0 && number < FM_MAX_CPUS;
}

static bool read_cpus(const json_t *cpus, struct fm_layout *layout)
{
	layout->allowed.cpus = fm_alloc(json_array_size(cpus), sizeof(struct fm_cpu));
	layout->inherited.cpus = fm_alloc(json_array_size(cpus), sizeof(struct fm_cpu));
	for (size_t i = 0; i < json_array_size(cpus); i++) {
		struct fm_cpu cpu = {0};
		int inherited;

		if (json_unpack(json_array_get(cpus, i), "[iiib]", &cpu.number, &cpu.core,
				&cpu.node, &inherited) ||
		    !is_cpu_number(cpu.number) || !is_cpu_number(cpu.core))
			return false;
		layout->allowed.cpus[layout->allowed.count++] = cpu;
		if (inherited)
			layout->inherited.cpus[layout->inherited.count++] = cpu;
		layout->cpu_limit = FM_MAX(layout->cpu_limit, FM_MAX(cpu.number, cpu.core) + 1);
	}
	return layout->inherited.count > 0;
}

static void mark_efficiency_cpu(struct fm_cpu_set *set, int number)
{
	for (size_t i = 0; i < set->count; i++)
		set->cpus[i].efficiency |= set->cpus[i].number == number;
}

static bool mark_efficiency_cpus(const char *text, struct fm_layout *layout)
{
	struct fm_cpu_list list = {0};
	struct fm_error error;

	if (*text && fm_cpu_list_parse(text, &list, &error))
		return false;
	for (size_t i = 0; i < list.count; i++) {
		mark_efficiency_cpu(&layout->allowed, list.cpus[i]);
		mark_efficiency_cpu(&layout->inherited, list.cpus[i]);
	}
	free(list.cpus);
	return true;
}

static int *read_numbers(const json_t *array)
{
	int *numbers = fm_alloc(json_array_size(array), sizeof(*numbers));

	for (size_t i = 0; i < json_array_size(array); i++) {
		json_int_t number = json_integer_value(json_array_get(array, i));

		numbers[i] = (int)FM_MIN(FM_MAX(number, 0), FM_MAX_DISTANCE);
	}
	return numbers;
}

int fm_layout_from_json(const json_t *json, struct fm_layout *layout, struct fm_error *error)
{
	const char *machine, *network, *processes, *shm;
	const char *efficiency = "";
	json_t *cpus, *nodes, *distances;

	*layout = (struct fm_layout){.memory_node = FM_UNKNOWN};
	if (json_unpack((json_t *)json, "{ss ss ss ss so so so s?i s?s}", "machine", &machine,
			"network", &network, "processes", &processes, "shm", &shm, "cpus", &cpus,
			"nodes", &nodes, "distances", &distances, "memory_node",
			&layout->memory_node, "efficiency_cpus", &efficiency) ||
	    !read_cpus(cpus, layout) || !mark_efficiency_cpus(efficiency, layout))
		return fm_fail(error, FM_FAILED, "its description of its CPUs is malformed");

	fm_copy(layout->machine, sizeof(layout->machine), machine);
	fm_print(layout->network, sizeof(layout->network), "%s %s", machine, network);
	/* Providers name regions, and reach into each other, by process number. */
	fm_print(layout->memory, sizeof(layout->memory), "%s %s %s", machine, processes, shm);
	layout->has_memory_policy = json_object_get(json, "memory_node") != NULL;
	layout->nodes = read_numbers(nodes);
	layout->node_count = json_array_size(nodes);
	if (json_array_size(distances) == layout->node_count * layout->node_count)
		layout->distances = read_numbers(distances);
	return 0;
}

void fm_layout_free(struct fm_layout *layout)
{
	free(layout->allowed.cpus);
	free(layout->inherited.cpus);
	free(layout->nodes);
	free(layout->distances);
}

static size_t node_index(const struct fm_layout *layout, int node)
{
	size_t i = 0;

	while (i < layout->node_count && layout->nodes[i] != node)
		i++;
	return i;
}

int fm_layout_distance(const struct fm_layout *layout, int cpu_node, int device_node)
{
	if (layout->node_count == 1)
		return FM_LOCAL;
	if (device_node == FM_UNKNOWN)
		return FM_UNKNOWN;

	size_t from = node_index(layout, cpu_node), to = node_index(layout, device_node);

	if (layout->distances && FM_MAX(from, to) < layout->node_count)
		return layout->distances[from * layout->node_count + to];
	return cpu_node == device_node ? FM_LOCAL : FM_REMOTE;
}

static const struct fm_cpu *find_cpu(const struct fm_cpu_set *set, int number)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->cpus[i].number == number)
			return &set->cpus[i];
	return NULL;
}

/* "0-3,8" */
static void show_cpus(const struct fm_cpu_set *set, char *text, size_t size)
{
	static const char cut[] = "...";
	hwloc_bitmap_t numbers = hwloc_bitmap_alloc();

	for (size_t i = 0; i < set->count; i++)
		hwloc_bitmap_set(numbers, (unsigned)set->cpus[i].number);
	if (hwloc_bitmap_list_snprintf(text, size, numbers) >= (int)size)
		memcpy(text + size - sizeof(cut), cut, sizeof(cut));
	hwloc_bitmap_free(numbers);
}

static int look_up(const struct fm_layout *layout, const struct fm_cpu_list *list,
		   struct fm_cpu *cpus, struct fm_error *error)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct fm_cpu *cpu = find_cpu(&layout->allowed, list->cpus[i]);
		char allowed[256];

		if (cpu) {
			cpus[i] = *cpu;
			continue;
		}
		show_cpus(&layout->allowed, allowed, sizeof(allowed));
		return fm_fail(error, FM_BAD_INPUT, "--cpus names CPU %d, but only %s can be used",
			       list->cpus[i], allowed);
	}
	return 0;
}

static void append_kind(const struct fm_cpu_set *from, bool efficiency, struct fm_cpu_set *set)
{
	for (size_t i = 0; i < from->count; i++)
		if (from->cpus[i].efficiency == efficiency)
			set->cpus[set->count++] = from->cpus[i];
}

int fm_layout_select(const struct fm_layout *layout, const char *list, struct fm_cpu_set *set,
		     struct fm_error *error)
{
	struct fm_cpu_list named;

	if (!*list) {
		*set = (struct fm_cpu_set){fm_alloc(layout->inherited.count, sizeof(*set->cpus)),
					   0};
		append_kind(&layout->inherited, false, set);
		append_kind(&layout->inherited, true, set);
		return 0;
	}
	if (fm_cpu_list_parse(list, &named, error))
		return -1;

	struct fm_cpu *cpus = fm_alloc(named.count, sizeof(*cpus));
	int status = look_up(layout, &named, cpus, error);

	if (status)
		free(cpus);
	else
		*set = (struct fm_cpu_set){cpus, named.count};
	free(named.cpus);
	return status;
}

struct fm_nearness fm_layout_nearness(const struct fm_layout *layout, const struct fm_cpu_set *from,
				      int device_node)
{
	/* The mean counts in sixteenths, and never outweighs a step in the nearest distance. */
	enum { MEAN_SCALE = 16, STEP = (FM_MAX_DISTANCE + 1) * MEAN_SCALE };
	const int64_t last = (int64_t)STEP * (FM_MAX_DISTANCE + 1);
	struct fm_nearness nearness = {FM_UNKNOWN, FM_UNKNOWN, last, last};
	int64_t sum = 0;
	int distance = FM_UNKNOWN;

	for (size_t i = 0; i < from->count; i++) {
		if (i == 0 || from->cpus[i].node != from->cpus[i - 1].node)
			distance = fm_layout_distance(layout, from->cpus[i].node, device_node);
		nearness.nearest = i == 0 ? distance : FM_MIN(nearness.nearest, distance);
		nearness.farthest = FM_MAX(nearness.farthest, distance);
		sum += distance;
	}
	if (from->count == 0 || nearness.nearest == FM_UNKNOWN)
		return nearness;
	nearness.cost_to_move = (int64_t)nearness.nearest * STEP;
	nearness.cost = nearness.cost_to_move + sum * MEAN_SCALE / (int64_t)from->count;
	return nearness;
}

void fm_layout_explain(const struct fm_layout *layout, const struct fm_cpu_set *from,
		       int device_node, char *text, size_t size)
{
	struct fm_nearness nearness = fm_layout_nearness(layout, from, device_node);
	const char *noun = from->count == 1 ? "CPU" : "CPUs";
	const char *caveat = layout->distances ? "" : " (no distance matrix)";
	char cpus[48];

	show_cpus(from, cpus, sizeof(cpus));
	if (layout->node_count == 1)
		fm_copy(text, size, "the machine has one NUMA node");
	else if (device_node == FM_UNKNOWN)
		fm_copy(text, size, "its NUMA node is unknown");
	else if (nearness.nearest == nearness.farthest)
		fm_print(text, size, "on node %d, at distance %d from %s %s%s", device_node,
			 nearness.nearest, noun, cpus, caveat);
	else
		fm_print(text, size, "on node %d, at distance %d to %d from %s %s%s", device_node,
			 nearness.nearest, nearness.farthest, noun, cpus, caveat);
}
