/* The patterns in which an agent streams to at most one other, and hears from at most one. */
#include <stdlib.h>
#include <string.h>

#include "entry.h"
#include "fabmark/random.h"

static int check_count(const struct fm_entry *entry, const struct fm_agent_list *all,
		       struct fm_error *error)
{
	if (all->count >= 2)
		return 0;
	return fm_fail(error, FM_BAD_INPUT, "pattern %s needs at least two participants",
		       fm_pattern_names[entry->settings.pattern]);
}

int fm_lay_out_ring(struct fm_entry *entry, const struct fm_agent_sets *sets,
		    struct fm_error *error)
{
	const struct fm_agent_list *all = &sets->participants;
	int status = check_count(entry, all, error);

	for (size_t i = 0; i < all->count && status == 0; i++)
		status = fm_entry_add_flow(entry, all->agents[i], all->agents[(i + 1) % all->count],
					   entry->settings.endpoints, error);
	return status;
}

/* Returns whether every place has moved, as it has in about one shuffle of three. */
static bool shuffle(uint32_t *places, uint32_t count, struct fm_random *random)
{
	bool all_moved = true;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t other = fm_random_below(random, i + 1);

		places[i] = places[other];
		places[other] = i;
	}
	for (uint32_t i = 0; i < count; i++)
		all_moved &= places[i] != i;
	return all_moved;
}

int fm_lay_out_permutation(struct fm_entry *entry, const struct fm_agent_sets *sets,
			   struct fm_error *error)
{
	const struct fm_agent_list *all = &sets->participants;

	if (check_count(entry, all, error))
		return -1;

	struct fm_random random = fm_random_stream(entry->settings.seed, UINT64_MAX);
	uint32_t *places = fm_alloc(all->count, sizeof(*places));
	int status = 0;

	while (!shuffle(places, (uint32_t)all->count, &random))
		continue;
	for (size_t i = 0; i < all->count && status == 0; i++)
		status = fm_entry_add_flow(entry, all->agents[i], all->agents[places[i]],
					   entry->settings.endpoints, error);
	free(places);
	return status;
}

/* Sets the ends of its flows, and of their reverses if it has any. An odd last agent is idle. */
static void pair_halves(struct fm_entry *entry, const struct fm_agent_list *all)
{
	size_t half = all->count / 2;

	for (size_t i = 0; i < entry->flow_count; i++) {
		struct fm_flow *flow = &entry->flows[i];

		flow->from = all->agents[i];
		flow->to = all->agents[i < half ? i + half : i - half];
	}
	if (all->count % 2 == 0)
		return;

	/* It is the entry's first notice, so it can be reworded in place. */
	struct fm_notices *notices = fm_entry_notices(entry);

	notices->count = FM_MAX(notices->count, 1U);
	fm_copy(notices->items->code, sizeof(notices->items->code), "odd-agent");
	fm_print(notices->items->text, sizeof(notices->items->text),
		 "%zu agents do not make two equal halves, so agent %u is idle", all->count,
		 all->agents[all->count - 1]);
}

int fm_lay_out_bisection(struct fm_entry *entry, const struct fm_agent_sets *sets,
			 struct fm_error *error)
{
	const struct fm_agent_list *all = &sets->participants;
	int status = check_count(entry, all, error);

	entry->members = fm_agent_list_copy(all);
	for (size_t i = 0; i < all->count / 2 && status == 0; i++)
		status = fm_entry_add_flow(entry, 0, 0, entry->settings.endpoints, error);
	if (status == 0)
		pair_halves(entry, all);
	return status;
}

static int by_path(const void *a, const void *b, void *context)
{
	const char *const *paths = context;
	uint32_t one = *(const uint32_t *)a;
	uint32_t other = *(const uint32_t *)b;
	int order = strcmp(paths[one], paths[other]);

	return order ? order : (int)one - (int)other;
}

/* Sorted by path, the hosts below any one switch are adjacent, at every level of the tree. */
static void cross_switches(struct fm_entry *entry, const char *const *paths)
{
	struct fm_agent_list *all = &entry->members;
	size_t half = all->count / 2;
	size_t within = 0;

	qsort_r(all->agents, all->count, sizeof(*all->agents), by_path, (void *)paths);
	if (all->count % 2) {
		uint32_t middle = all->agents[half];

		memmove(&all->agents[half], &all->agents[half + 1], half * sizeof(middle));
		all->agents[all->count - 1] = middle;
	}
	pair_halves(entry, all);
	for (size_t i = 0; i < half; i++)
		within += strcmp(paths[all->agents[i]], paths[all->agents[i + half]]) == 0;
	if (within == 0)
		fm_notice(fm_entry_notices(entry), "bisection-switches",
			  "the pairs were chosen so that every pair is on two different switches");
	else
		fm_notice(
			fm_entry_notices(entry), "bisection-switches",
			"%zu of the %zu pairs stay within one switch, which has more than half of "
			"the agents",
			within, half);
}

static void use_switches(struct fm_entry *entry, const char *const *paths)
{
	const struct fm_agent_list *all = &entry->members;
	const uint32_t *unknown = NULL;
	bool any_known = false;

	for (size_t i = all->count; i-- > 0;) {
		unknown = *paths[all->agents[i]] ? unknown : &all->agents[i];
		any_known |= *paths[all->agents[i]] != '\0';
	}
	if (!unknown)
		cross_switches(entry, paths);
	else if (any_known)
		fm_notice(
			fm_entry_notices(entry), "bisection-switches",
			"the switch of agent %u is not known, so the pairs go by the agents' order",
			*unknown);
}

void fm_plan_cross_switches(struct fm_plan *plan, const char *const *paths)
{
	for (struct fm_point *point = plan->points; point < plan->points + plan->point_count;
	     point++)
		for (size_t i = 0; i < point->entry_count; i++)
			if (point->entries[i].settings.pattern == FM_PATTERN_BISECTION)
				use_switches(&point->entries[i], paths);
}
