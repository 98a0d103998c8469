/*
 * After a few rounds, the hosts behind a bad uplink look like so many bad hosts. This pairs the
 * parts that have not met, until each suspect has found its group or shown that it has none.
 */
#include <stdlib.h>

#include "scan/planner.h"

struct part {
	uint32_t first, size;
	const char *switches;
	double bandwidth; /* Of a single host's best pair. */
	uint32_t idle;	  /* Its hosts that have no pair in this round. */
};

/* Groups come first. Single hosts stand next to those that may share their fault. */
static int by_likeness(const void *left, const void *right)
{
	const struct part *a = left, *b = right;
	int order = a->size != b->size ? (a->size < b->size) - (a->size > b->size)
				       : strcmp(a->switches, b->switches);

	if (order == 0)
		order = (a->bandwidth > b->bandwidth) - (a->bandwidth < b->bandwidth);
	return order ? order : (a->first > b->first) - (a->first < b->first);
}

static struct part *list_parts(const struct fm_causes *causes)
{
	const struct fm_evidence *evidence = causes->evidence;
	struct part *parts = fm_alloc(causes->parts, sizeof(*parts)), *part = parts;

	for (uint32_t host = 0; host < evidence->size; host++) {
		uint32_t size = causes->hosts[host].size;

		if (causes->hosts[host].part != host || evidence->hosts[host].lost)
			continue;
		*part = (struct part){host, size, evidence->hosts[host].switches, 0, size};
		for (uint32_t i = 0; i < evidence->hosts[host].pair_count; i++)
			part->bandwidth =
				fmax(part->bandwidth,
				     fm_pair_bandwidth(fm_host_pair_at(evidence, host, i)));
		part++;
	}
	qsort(parts, causes->parts, sizeof(*parts), by_likeness);
	return parts;
}

static bool has_run(const struct fm_scan_pair *pair)
{
	return pair->cells[0].state != FM_CELL_GIVEN_UP;
}

/* Adds `step` to `met`, by part, for each pair that has run. */
static void count_meetings(const struct fm_causes *causes, uint32_t part, int32_t *met,
			   int32_t step)
{
	for (uint32_t host = part; host != FM_NO_HOST; host = causes->hosts[host].next) {
		for (uint32_t i = 0; i < causes->evidence->hosts[host].pair_count; i++) {
			const struct fm_scan_pair *pair =
				fm_host_pair_at(causes->evidence, host, i);

			if (has_run(pair))
				met[causes->hosts[fm_pair_peer(pair, host)].part] += step;
		}
	}
}

struct round {
	struct fm_planner *planner;
	bool *taken; /* By host. */
	uint32_t *pairs;
	size_t count;
};

static bool add_meeting(struct round *round, struct part *one, struct part *other)
{
	struct fm_evidence *evidence = &round->planner->evidence;
	const struct fm_standing *hosts = round->planner->causes.hosts;

	for (uint32_t b = other->first; b != FM_NO_HOST; b = hosts[b].next) {
		for (uint32_t a = one->first; !round->taken[b] && a != FM_NO_HOST;
		     a = hosts[a].next) {
			if (round->taken[a])
				continue;

			uint32_t pair = fm_evidence_find(evidence, a, b);

			if (pair != FM_NO_PAIR && has_run(&evidence->pairs.items[pair]))
				continue;
			round->pairs[round->count++] =
				pair != FM_NO_PAIR ? pair : fm_evidence_add(evidence, a, b);
			round->taken[a] = round->taken[b] = true;
			one->idle--;
			other->idle--;
			return true;
		}
	}
	return false;
}

/* One bad pair may be a bad link. It takes three with the largest part to name a host or a cut. */
static void plan_round(struct round *round, bool with_singles)
{
	const struct fm_causes *causes = &round->planner->causes;
	struct part *parts = list_parts(causes), *end = parts + causes->parts;
	int32_t *met = fm_alloc(causes->evidence->size, sizeof(*met));

	for (struct part *one = parts; one < end && (with_singles || one->size > 1); one++) {
		count_meetings(causes, one->first, met, 1);
		for (struct part *other = one + 1; one->idle > 0 && other < end; other++) {
			bool largest = one == parts || one->first == causes->rest;

			int32_t due = (largest ? 3 : 2) - met[other->first];

			/* One good pair would join them, and leave the other hosts free for other
			 * parts. */
			for (due = largest ? due : FM_MIN(due, 1);
			     due > 0 && other->idle > 0 && add_meeting(round, one, other);)
				due--;
		}
		count_meetings(causes, one->first, met, -1);
	}
	free(met);
	free(parts);
}

bool fm_planner_meet(struct fm_planner *planner, bool with_singles)
{
	uint32_t hosts = planner->evidence.size;
	struct round round = {planner, fm_alloc(hosts, sizeof(bool)),
			      fm_alloc(hosts / 2, sizeof(uint32_t)), 0};

	if (planner->causes.parts > 1)
		plan_round(&round, with_singles);
	if (round.count > 0) {
		planner->measurer->progress(planner->context, 0.9, "pairing the suspects");
		fm_planner_run_pairs(planner, round.pairs, round.count, true);
	}
	free(round.pairs);
	free(round.taken);
	return round.count > 0;
}
