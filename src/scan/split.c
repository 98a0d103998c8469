/* Splits a group in two by local search for the cut with the most slow pairs, and so on. */
#include "scan/split.h"

#include <stdlib.h>
#include <string.h>

enum { SEEDS = 8, PASSES = 3, MOST_GROUPS = 64 };

struct neighbour {
	uint32_t host;
	int worth; /* Of having the two on different sides. */
};

struct search {
	uint32_t size;
	uint32_t *groups;
	size_t *starts; /* By host, in `neighbours`, and one more. */
	struct neighbour *neighbours;
	int *gains; /* By host: what the cut would gain if it changed sides. */
	bool *moved;
};

static void index_pairs(struct search *search, const struct fm_loaded_pairs *pairs, double slow,
			int weight)
{
	search->starts = fm_alloc(search->size + 1, sizeof(*search->starts));
	search->neighbours = fm_alloc(2 * pairs->count, sizeof(*search->neighbours));
	FM_FOR(pair, *pairs) {
		search->starts[pair->a]++;
		search->starts[pair->b]++;
	}
	for (uint32_t host = 1; host <= search->size; host++)
		search->starts[host] += search->starts[host - 1];
	FM_FOR(pair, *pairs) {
		int worth = pair->bytes_per_second < slow ? weight : -1;

		search->neighbours[--search->starts[pair->a]] = (struct neighbour){pair->b, worth};
		search->neighbours[--search->starts[pair->b]] = (struct neighbour){pair->a, worth};
	}
}

#define FOR_NEIGHBOURS(each, search, own) \
	for (const struct neighbour *(each) = (search)->neighbours + (search)->starts[own]; \
	     (each) < (search)->neighbours + (search)->starts[(own) + 1]; (each)++) \
		if ((search)->groups[(each)->host] == (search)->groups[own])

static void reset(struct search *search)
{
	for (uint32_t host = 0; host < search->size; host++) {
		search->moved[host] = false;
		search->gains[host] = 0;
		FOR_NEIGHBOURS(each, search, host)
		search->gains[host] += each->worth;
	}
}

static int move(struct search *search, uint32_t host)
{
	int gain = search->gains[host];

	search->moved[host] = !search->moved[host];
	search->gains[host] = -gain;
	FOR_NEIGHBOURS(each, search, host)
	search->gains[each->host] +=
		(search->moved[each->host] == search->moved[host] ? 2 : -2) * each->worth;
	return gain;
}

/* The host of a group with the most to gain, of those not passed over; or `size`. */
static uint32_t keenest(const struct search *search, uint32_t group, const bool *passed_over)
{
	uint32_t best = search->size;

	for (uint32_t host = 0; host < search->size; host++)
		if (search->groups[host] == group && !(passed_over && passed_over[host]) &&
		    (best == search->size || search->gains[host] > search->gains[best]))
			best = host;
	return best;
}

/* Returns the worth of the cut. */
static int climb(struct search *search, uint32_t group, uint32_t seed)
{

	int worth = move(search, seed);

	for (uint32_t host; search->gains[host = keenest(search, group, NULL)] > 0;)
		worth += move(search, host);
	return worth;
}

static bool split(struct search *search, uint32_t group, uint32_t new_group)
{
	bool *seeded = fm_alloc(2 * (size_t)search->size, sizeof(bool)),
	     *best = seeded + search->size;
	int most = 0;

	for (int i = 0; i < SEEDS; i++) {
		reset(search);

		uint32_t seed = keenest(search, group, seeded);

		if (seed == search->size)
			break;
		seeded[seed] = true;

		int worth = climb(search, group, seed);

		if (worth > most) {
			most = worth;
			memcpy(best, search->moved, search->size * sizeof(*best));
		}
	}
	for (uint32_t host = 0; host < search->size; host++)
		if (best[host])
			search->groups[host] = new_group;
	free(seeded);
	return most > 0;
}

/*
 * A split of three groups may cut through one, so hosts move to the group that suits them best. A
 * pair may also be slow by chance, so it is enough that most pairs with that group are fast.
 */
static void regroup(struct search *search, uint32_t count)
{
	int *strains = fm_alloc(2 * (size_t)count, sizeof(*strains)), *votes = strains + count;

	for (uint32_t host = 0; host < search->size; host++) {
		const struct neighbour *first = search->neighbours + search->starts[host];
		const struct neighbour *end = search->neighbours + search->starts[host + 1];
		uint32_t best = search->groups[host];

		for (const struct neighbour *each = first; each < end; each++) {
			strains[search->groups[each->host]] += each->worth;
			votes[search->groups[each->host]] += each->worth < 0 ? 1 : -1;
		}
		for (const struct neighbour *each = first; each < end; each++)
			if (strains[search->groups[each->host]] < strains[best] &&
			    votes[search->groups[each->host]] > 0)
				best = search->groups[each->host];
		for (const struct neighbour *each = first; each < end; each++)
			strains[search->groups[each->host]] = votes[search->groups[each->host]] = 0;
		search->groups[host] = best;
	}
	free(strains);
}

/* Two groups that are fast to each other are one, though no single host would gain by moving. */
static void join_groups(struct search *search, uint32_t count)
{
	int strains[MOST_GROUPS];

	for (uint32_t group = count; group-- > 1;) {
		uint32_t best = group;

		memset(strains, 0, sizeof(strains));
		for (uint32_t host = 0; host < search->size; host++)
			for (size_t i = search->starts[host];
			     search->groups[host] == group && i < search->starts[host + 1]; i++)
				strains[search->groups[search->neighbours[i].host]] +=
					search->neighbours[i].worth;
		strains[group] = 0;
		for (uint32_t other = 0; other < group; other++)
			best = strains[other] < strains[best] ? other : best;
		for (uint32_t host = 0; host < search->size; host++)
			if (search->groups[host] == group)
				search->groups[host] = best;
	}
}

/* Numbers the groups without gaps. A host on its own has no uplink, and joins the largest. */
static uint32_t renumber(struct search *search, uint32_t count)
{
	uint32_t *sizes = fm_alloc(2 * (size_t)count, sizeof(*sizes)), *numbers = sizes + count;
	uint32_t largest = 0, kept = 1;

	for (uint32_t host = 0; host < search->size; host++)
		if (++sizes[search->groups[host]] > sizes[largest])
			largest = search->groups[host];
	for (uint32_t group = 0; group < count; group++)
		numbers[group] = group != largest && sizes[group] > 1 ? kept++ : 0;
	for (uint32_t host = 0; host < search->size; host++)
		search->groups[host] = numbers[search->groups[host]];
	free(sizes);
	return kept;
}

uint32_t fm_split_hosts(const struct fm_loaded_pairs *pairs, uint32_t size, double slow, int weight,
			uint32_t *groups)
{
	struct search search = {.size = size,
				.groups = memset(groups, 0, size * sizeof(*groups)),
				.gains = fm_alloc(size, sizeof(int)),
				.moved = fm_alloc(size, sizeof(bool))};
	uint32_t count = 1;

	index_pairs(&search, pairs, slow, weight);
	for (int pass = 0; pass < PASSES; pass++) {
		for (uint32_t group = 0; group < count; group++)
			while (count < MOST_GROUPS && split(&search, group, count))
				count++;
		regroup(&search, count);
		regroup(&search, count);
		count = renumber(&search, count);
	}
	regroup(&search, count);
	join_groups(&search, count);
	count = renumber(&search, count);
	free(search.neighbours);
	free(search.starts);
	free(search.moved);
	free(search.gains);
	return count;
}
