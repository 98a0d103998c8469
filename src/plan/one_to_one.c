/* The patterns in which an agent streams to at most one other, and hears from at most one. */
#include <stdlib.h>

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

int fm_lay_out_bisection(struct fm_entry *entry, const struct fm_agent_sets *sets,
			 struct fm_error *error)
{
	const struct fm_agent_list *all = &sets->participants;
	size_t half = all->count / 2;
	int status = check_count(entry, all, error);

	for (size_t i = 0; i < half && status == 0; i++)
		status = fm_entry_add_flow(entry, all->agents[i], all->agents[i + half],
					   entry->settings.endpoints, error);
	if (status == 0 && all->count % 2)
		fm_notice(fm_entry_notices(entry), "odd-agent",
			  "%zu agents do not make two equal halves, so agent %u is idle",
			  all->count, all->agents[all->count - 1]);
	return status;
}
