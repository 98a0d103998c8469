/* Good pairs join hosts into parts. One of several hosts with bad pairs to the rest is cut off. */
#include <stdlib.h>

#include "scan/verdict.h"

static uint32_t root_of(struct fm_standing *hosts, uint32_t host)
{
	while (hosts[host].part != host)
		host = hosts[host].part = hosts[hosts[host].part].part;
	return host;
}

static void unite(struct fm_standing *hosts, uint32_t a, uint32_t b)
{
	a = root_of(hosts, a);
	b = root_of(hosts, b);
	hosts[FM_MAX(a, b)].part = FM_MIN(a, b);
}

static void list_parts(struct fm_causes *causes)
{
	struct fm_standing *hosts = causes->hosts;
	uint32_t size = causes->evidence->size;

	causes->parts = 0;
	for (uint32_t host = 0; host < size; host++)
		hosts[host] =
			(struct fm_standing){.part = root_of(hosts, host), .next = FM_NO_HOST};
	for (uint32_t host = size; host-- > 0;) {
		struct fm_standing *first = &hosts[hosts[host].part];

		first->size++;
		if (first == &hosts[host]) {
			causes->parts += !causes->evidence->hosts[host].lost;
			continue;
		}
		hosts[host].next = first->next;
		first->next = host;
	}
	for (uint32_t host = 0; host < size; host++)
		hosts[host].size = hosts[hosts[host].part].size;
}

/* Of the pairs between one part and another. */
struct tally {
	uint32_t of; /* The first part, plus 1. */
	uint32_t good, bad, dead, unsure;
	double best;
};

static void tally_part(const struct fm_causes *causes, uint32_t part, struct tally *tallies)
{
	const struct fm_evidence *evidence = causes->evidence;

	for (uint32_t host = part; host != FM_NO_HOST; host = causes->hosts[host].next) {
		for (uint32_t i = 0; i < evidence->hosts[host].pair_count; i++) {
			const struct fm_scan_pair *pair = fm_host_pair_at(evidence, host, i);
			struct tally *tally =
				&tallies[causes->hosts[fm_pair_peer(pair, host)].part];

			if (!fm_pair_is_live(evidence, pair))
				continue;
			if (tally->of != part + 1)
				*tally = (struct tally){.of = part + 1};
			tally->good += pair->finding == FM_FINDING_OK;
			tally->bad += fm_finding_is_bad(pair->finding);
			tally->dead += pair->finding == FM_FINDING_DEAD;
			tally->unsure += pair->finding == FM_FINDING_INCONCLUSIVE;
			/* Only one direction may have been measured again on its own. */
			tally->best = fmax(tally->best, FM_MAX(fm_pair_streams(pair)[0].value,
							       fm_pair_streams(pair)[1].value));
		}
	}
}

/* The other part that a part reaches best, unless it is in trouble with everyone. */
static uint32_t best_neighbour(const struct fm_causes *causes, uint32_t part, struct tally *tallies)
{
	uint32_t best = part, most = 0;

	tally_part(causes, part, tallies);
	for (uint32_t other = 0; other < causes->evidence->size; other++) {
		const struct tally *tally = &tallies[other];

		if (other != part && tally->of == part + 1 && tally->good > most &&
		    tally->bad <= FM_EVERYONE * (tally->good + tally->bad)) {
			most = tally->good;
			best = other;
		}
	}
	return best;
}

/* One clear pair joins two parts. Pairs that only just pass may be chance, so those take a vote. */
static void find_parts(struct fm_causes *causes)
{
	const struct fm_evidence *evidence = causes->evidence;
	uint32_t *neighbours = fm_alloc(evidence->size, sizeof(*neighbours));

	for (uint32_t host = 0; host < evidence->size; host++)
		causes->hosts[host].part = host;
	FM_FOR(pair, evidence->pairs)
		if (pair->clear && fm_pair_is_live(evidence, pair))
			unite(causes->hosts, pair->a, pair->b);
	list_parts(causes);
	for (uint32_t before = UINT32_MAX; causes->parts > 1 && causes->parts < before;) {
		struct tally *tallies = fm_alloc(evidence->size, sizeof(*tallies));

		before = causes->parts;
		for (uint32_t host = 0; host < evidence->size; host++)
			neighbours[host] = causes->hosts[host].part == host
						   ? best_neighbour(causes, host, tallies)
						   : host;
		for (uint32_t host = 0; host < evidence->size; host++)
			unite(causes->hosts, host, neighbours[host]);
		list_parts(causes);
		free(tallies);
	}
	free(neighbours);
}

size_t fm_switch_above(const struct fm_evidence *evidence, const int8_t *marks, const char **path)
{
	size_t length = 0;

	*path = NULL;
	for (uint32_t host = 0; host < evidence->size; host++) {
		const char *own = evidence->hosts[host].switches;

		if (marks[host] > 0 && !*path)
			length = strlen(*path = own);
		while (marks[host] > 0 && length > 0 && !fm_is_below_switch(own, *path, length))
			while (--length > 0 && (*path)[length] != '.')
				continue;
	}
	for (uint32_t host = 0; length > 0 && host < evidence->size; host++)
		if (marks[host] < 0 &&
		    fm_is_below_switch(evidence->hosts[host].switches, *path, length))
			return 0;
	return length;
}

static bool is_group(const struct fm_causes *causes, uint32_t host)
{
	return causes->hosts[host].part == host && causes->hosts[host].size > 1;
}

/* A figure that each fault on a pair's path lowers. */
static double quality_of(const struct fm_scan_pair *pair)
{
	double bandwidth = 0, flaws = 1;

	for (unsigned i = 0; i < FM_PAIR_CELLS; i++) {
		if (fm_cell_metric(i) == FM_SCAN_BANDWIDTH)
			bandwidth += pair->cells[i].value;
		else
			flaws += fm_finding_is_bad(pair->cells[i].finding);
	}
	return bandwidth / flaws;
}

static double quality_with(const struct fm_causes *causes, uint32_t host, uint32_t part)
{
	double sum = 0, count = 0;

	for (uint32_t i = 0; i < causes->evidence->hosts[host].pair_count; i++) {
		const struct fm_scan_pair *pair = fm_host_pair_at(causes->evidence, host, i);

		if (causes->hosts[fm_pair_peer(pair, host)].part == part &&
		    pair->cells[0].state != FM_CELL_GIVEN_UP) {
			sum += quality_of(pair);
			count++;
		}
	}
	return sum / fmax(count, 1);
}

/* Whether a host with a fault of its own does markedly better with one part than with another. */
static bool leans_to(const struct fm_causes *causes, uint32_t host, uint32_t part, uint32_t other)
{
	const double markedly = 0.8;

	return causes->hosts[host].size == 1 &&
	       markedly * quality_with(causes, host, part) > quality_with(causes, host, other);
}

/* With the bad hosts that lean to it. Those decide nothing between small parts. */
static uint32_t whole_size(const struct fm_causes *causes, uint32_t part, uint32_t other)
{
	uint32_t hosts = causes->evidence->size, size = causes->hosts[part].size;

	for (uint32_t host = 0; 8 * causes->hosts[part].size >= hosts && host < hosts; host++)
		size += leans_to(causes, host, part, other);
	return size;
}

struct candidate {
	double reach; /* Its best bandwidth to another group. */
	bool has_switch, carries_most;
	uint32_t part, size;
};

static struct candidate candidate_of(const struct fm_causes *causes, uint32_t part,
				     struct tally *tallies, int8_t *marks)
{
	struct candidate candidate = {.part = part, .size = causes->hosts[part].size};
	const char *path = NULL;

	tally_part(causes, part, tallies);
	for (uint32_t host = 0; host < causes->evidence->size; host++) {
		const struct fm_standing *own = &causes->hosts[host];

		marks[host] = (int8_t)(own->part == part ? 1 : own->size > 1 ? -1 : 0);
		candidate.carries_most |=
			own->part == part && causes->evidence->hosts[host].carries_most;
		if (host != part && is_group(causes, host) && tallies[host].of == part + 1)
			candidate.reach = fmax(candidate.reach, tallies[host].best);
	}
	candidate.has_switch = fm_switch_above(causes->evidence, marks, &path) > 0;
	return candidate;
}

/* A group that reaches no other as well as they do each other is cut off, unless it dwarfs them. */
static bool is_better_rest(const struct fm_causes *causes, struct candidate a, struct candidate b)
{
	const double markedly = 0.75;

	if (a.carries_most != b.carries_most)
		return a.carries_most;
	if (fmin(a.reach, b.reach) < markedly * fmax(a.reach, b.reach) &&
	    FM_MAX(a.size, b.size) <= 4 * FM_MIN(a.size, b.size))
		return a.reach > b.reach;
	if (a.has_switch != b.has_switch)
		return b.has_switch;
	return whole_size(causes, a.part, b.part) >= whole_size(causes, b.part, a.part);
}

static void find_sides(struct fm_causes *causes)
{
	uint32_t size = causes->evidence->size;
	struct tally *tallies = fm_alloc(size, sizeof(*tallies));
	int8_t *marks = fm_alloc(size, sizeof(*marks));
	struct candidate rest = {.part = FM_NO_HOST};

	for (uint32_t part = 0; part < size; part++) {
		if (!is_group(causes, part))
			continue;

		struct candidate candidate = candidate_of(causes, part, tallies, marks);

		if (rest.part == FM_NO_HOST || is_better_rest(causes, candidate, rest))
			rest = candidate;
	}
	causes->rest = rest.part;
	memset(tallies, 0, size * sizeof(*tallies));
	if (rest.part != FM_NO_HOST)
		tally_part(causes, rest.part, tallies);
	for (uint32_t host = 0; host < size; host++) {
		struct fm_standing *own = &causes->hosts[host];
		const struct tally *tally = &tallies[own->part];

		own->side = own->size > 1 && tally->bad >= FM_MAX(2U, tally->unsure) ? own->part
										     : rest.part;
		own->side_is_dead = own->side != rest.part && 2 * tally->dead > tally->bad;
	}
	free(marks);
	free(tallies);
}

static void place_single_hosts(struct fm_causes *causes, uint32_t cut)
{
	for (uint32_t host = 0; host < causes->evidence->size; host++) {
		struct fm_standing *own = &causes->hosts[host];

		if (leans_to(causes, host, cut, own->side)) {
			own->side = cut;
			own->side_is_dead = causes->hosts[cut].side_is_dead;
		}
	}
}

void fm_causes_find_sides(struct fm_causes *causes)
{
	find_parts(causes);
	find_sides(causes);
	for (uint32_t host = 0; host < causes->evidence->size; host++)
		if (fm_causes_is_cut(causes, host))
			place_single_hosts(causes, host);
}
