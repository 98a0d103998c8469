/* Which hosts carry the load, and in which groups. */
#include <stdlib.h>

#include "scan/uplinks.h"

/* Agents on one host share its card, and would look like a group with a weak uplink. */
void fm_uplinks_list_hosts(struct fm_uplink_level *level, const bool *unfit, bool one_agent_each)
{
	const struct fm_planner *planner = level->planner;
	json_t *seen = json_object();

	for (uint32_t i = 0; i < planner->evidence.size; i++) {
		uint32_t agent = planner->order[i];

		if (unfit[agent])
			continue;

		const char *host = planner->measurer->host_of(planner->context, agent);

		if (!one_agent_each || !json_object_get(seen, host))
			level->hosts[level->host_count++] = agent;
		json_object_set_new_nocheck(seen, host, json_true());
	}
	json_decref(seen);
}

static void add_uplink(struct fm_uplink_level *level, uint32_t first, uint32_t end)
{
	const struct fm_causes *causes = &level->planner->causes;
	struct fm_uplink *uplink = &level->uplinks[level->count];

	*uplink = (struct fm_uplink){.span = {level->hosts + first, end - first}};
	for (uint32_t i = first; i < end; i++)
		uplink->is_cut |= causes->hosts[level->hosts[i]].side != causes->rest;
	level->count += end > first;
}

/* The length of a path without its last `height` switches. */
static size_t path_length(const char *path, unsigned height)
{
	size_t length = strlen(path);

	while (height > 0 && length > 0)
		height -= path[--length] == '.';
	return length;
}

void fm_uplinks_group_by_switch(struct fm_uplink_level *level, unsigned height)
{
	const struct fm_scan_host *hosts = level->planner->evidence.hosts;

	level->count = 0;
	for (uint32_t first = 0, end = 0; first < level->host_count; first = end) {
		const char *path = hosts[level->hosts[first]].switches;
		size_t length = path_length(path, height);

		for (end = first + 1; end < level->host_count; end++) {
			const char *other = hosts[level->hosts[end]].switches;

			if (path_length(other, height) != length ||
			    strncmp(other, path, length) != 0)
				break;
		}
		if (length > 0)
			add_uplink(level, first, end);
	}
}

static int by_label(const void *left, const void *right, void *labels)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const uint32_t *of = labels;

	return of[a] != of[b] ? (of[a] > of[b]) - (of[a] < of[b]) : (a > b) - (a < b);
}

static void group_by_label(struct fm_uplink_level *level, uint32_t *labels)
{
	qsort_r(level->hosts, level->host_count, sizeof(*level->hosts), by_label, labels);
	level->count = 0;
	for (uint32_t first = 0, end = 0; first < level->host_count; first = end) {
		while (end < level->host_count &&
		       labels[level->hosts[end]] == labels[level->hosts[first]])
			end++;
		add_uplink(level, first, end);
	}
}

void fm_uplinks_group_by_measurement(struct fm_uplink_level *level, bool search)
{
	const struct fm_causes *causes = &level->planner->causes;
	uint32_t size = causes->evidence->size, count = 0;
	uint32_t *labels = fm_alloc(3 * (size_t)size, sizeof(*labels));
	uint32_t *rest = labels + size, *found = rest + size;

	for (uint32_t i = 0; i < level->host_count; i++) {
		uint32_t host = level->hosts[i], side = causes->hosts[host].side;

		labels[host] = side == causes->rest ? size : side;
		if (side == causes->rest)
			rest[count++] = host;
	}
	if (search && count >= 4)
		fm_uplinks_find_groups(level->planner, (struct fm_host_span){rest, count}, found,
				       &level->usual);
	for (uint32_t i = 0; i < count; i++)
		labels[rest[i]] += found[i];
	group_by_label(level, labels);
	free(labels);
}
