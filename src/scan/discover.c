/*
 * Finds groups that no switch list names, and that show only under load. Every host sends and
 * receives at once, so that any pairing loads an uplink with nearly all of its hosts.
 */
#include <stdlib.h>

#include "fabmark/random.h"
#include "scan/split.h"
#include "scan/uplinks.h"

enum {
	FEW_HOSTS = 32,		  /* Among so few, every pair is loaded once. */
	LEAST_HOSTS_TO_BLAME = 6, /* A group of two, and twice as many for its like. */
	FIRST_ROUNDS = 3,
	SAMPLE_ROUNDS = 6,
	SAMPLE_PAIRS = 768, /* At least, as the groups of a small fleet often pair within. */
	INNER_ROUNDS = 7,
};

struct discovery {
	const struct fm_planner *planner;
	struct fm_host_span span;
	struct fm_loaded_pairs pairs; /* Of places in the span. */
	struct fm_random random;
};

static double slowed_below(const struct fm_planner *planner)
{
	return 0.8 * planner->evidence.norm.median[FM_SCAN_BANDWIDTH];
}

/* Among few hosts, a pair or two that are slow by chance would put a host in the wrong group. */
static void run_until_sure(const struct discovery *discovery, struct fm_scan_try *streams,
			   size_t count)
{
	uint32_t hosts = discovery->span.count;
	bool slowed = false;

	fm_uplinks_run(discovery->planner, streams, count);
	for (size_t i = 0; i < count; i++)
		slowed |= streams[i].reading.state == FM_CELL_MEASURED &&
			  streams[i].reading.value < slowed_below(discovery->planner);
	if (!slowed || hosts > FEW_HOSTS || hosts < LEAST_HOSTS_TO_BLAME)
		return;

	struct fm_scan_try *again = fm_alloc(count, sizeof(*again));

	memcpy(again, streams, count * sizeof(*again));
	fm_uplinks_run(discovery->planner, again, count);
	for (size_t i = 0; i < count; i++)
		if (again[i].reading.state == FM_CELL_MEASURED &&
		    again[i].reading.value > streams[i].reading.value)
			streams[i] = again[i];
	free(again);
}

/* Pairs each of the first `count` places with the one `count` after it. */
static void load_round(struct discovery *discovery, const uint32_t *places, uint32_t count)
{
	const uint32_t *hosts = discovery->span.hosts;
	struct fm_scan_try *streams = fm_alloc(2 * (size_t)count, sizeof(*streams));
	struct fm_loaded_pairs *pairs = &discovery->pairs;
	size_t ready = 0;

	pairs->items = fm_resize(pairs->items, pairs->count + count + 1, sizeof(*pairs->items));

	struct fm_loaded_pair *added = pairs->items + pairs->count;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t a = places[i], b = places[count + i];

		added[ready] = (struct fm_loaded_pair){a, b, 0};
		ready += fm_uplinks_add_stream(discovery->planner, hosts[a], hosts[b],
					       &streams[2 * ready]) &&
			 fm_uplinks_add_stream(discovery->planner, hosts[b], hosts[a],
					       &streams[2 * ready + 1]);
	}
	run_until_sure(discovery, streams, 2 * ready);
	for (size_t i = 0; i < ready; i++) {
		const struct fm_scan_reading *there = &streams[2 * i].reading;
		const struct fm_scan_reading *back = &streams[2 * i + 1].reading;

		added[i].bytes_per_second = fmin(there->value, back->value);
		if (there->state == FM_CELL_MEASURED && back->state == FM_CELL_MEASURED)
			pairs->items[pairs->count++] = added[i];
	}
	free(streams);
}

static void shuffle(struct discovery *discovery, uint32_t *places, uint32_t count)
{
	for (uint32_t i = 1; i < count; i++) {
		uint32_t other = fm_random_below(&discovery->random, i + 1), own = places[i];

		places[i] = places[other];
		places[other] = own;
	}
}

/* Rounds `first` up to `end` of all pairs among some places. */
static void load_rounds(struct discovery *discovery, const uint32_t *places, uint32_t count,
			uint32_t first, uint32_t end)
{
	struct fm_host_pair *pairs = fm_alloc(count / 2, sizeof(*pairs));
	uint32_t *paired = fm_alloc(count, sizeof(*paired));

	for (uint32_t round = first; round < FM_MIN(end, fm_round_count(count)); round++) {
		fm_round_pairs(count, fm_round_scattered(count, round), pairs);
		for (uint32_t i = 0; i < count / 2; i++) {
			paired[i] = places[pairs[i].a];
			paired[count / 2 + i] = places[pairs[i].b];
		}
		load_round(discovery, paired, count / 2);
	}
	free(paired);
	free(pairs);
}

/* Of the pairs within the largest group, or of all if `groups` is NULL. */
static double quantile_of(const struct discovery *discovery, const uint32_t *groups, double share)
{
	double *values = fm_alloc(discovery->pairs.count, sizeof(*values));
	size_t count = 0;

	FM_FOR(pair, discovery->pairs)
		if (!groups || (groups[pair->a] == 0 && groups[pair->b] == 0))
			values[count++] = pair->bytes_per_second;

	/* The very slowest may be so by chance. */
	double quantile = fm_scan_quantile(values, count,
					   count > 4 ? fmax(share, 1.5 / (double)count) : share);

	free(values);
	return quantile;
}

/*
 * The rate below which a pair is slow. A few hosts' best pairs are within their groups. Among many,
 * hardly any pair is, so the most to be found is a group that is slower than the others.
 */
static double slow_below(const struct discovery *discovery)
{
	uint32_t count = discovery->span.count;
	double *bests = fm_alloc(count, sizeof(*bests));

	FM_FOR(pair, discovery->pairs) {
		bests[pair->a] = fmax(bests[pair->a], pair->bytes_per_second);
		bests[pair->b] = fmax(bests[pair->b], pair->bytes_per_second);
	}

	const struct fm_scan_norm *norm = &discovery->planner->evidence.norm;
	double margin = 1 - fmax(0.2, norm->tolerance);
	double level = fmin(fm_scan_quantile(bests, count, 0.5), norm->median[FM_SCAN_BANDWIDTH]);

	free(bests);
	if (count > FEW_HOSTS && quantile_of(discovery, NULL, 0.7) < margin * level)
		level = quantile_of(discovery, NULL, 0.5);
	return margin * level;
}

static uint32_t count_below(const struct discovery *discovery, double rate)
{
	uint32_t count = 0;

	FM_FOR(pair, discovery->pairs)
		count += pair->bytes_per_second < rate;
	return count;
}

static uint32_t split(const struct discovery *discovery, uint32_t *groups)
{
	uint32_t count = discovery->span.count;

	return fm_split_hosts(&discovery->pairs, count, slow_below(discovery),
			      count > 4 * FEW_HOSTS ? 1
			      : count > FEW_HOSTS   ? 2
						    : 3,
			      groups);
}

/* Lists the places outside the largest group, and then those in it. Returns how many are outside.
 */
static uint32_t list_outside_largest(const struct discovery *discovery, const uint32_t *groups,
				     uint32_t *places)
{
	uint32_t outside = 0;

	for (uint32_t i = 0, last = discovery->span.count; i < discovery->span.count; i++)
		places[groups[i] == 0 ? --last : outside++] = i;
	return outside;
}

/* A first guess may join groups that have hardly met, or cut across those that fill up only just.
 */
static uint32_t refine(struct discovery *discovery, uint32_t *groups, uint32_t *places)
{
	uint32_t count = discovery->span.count, found = split(discovery, groups);

	for (uint32_t turn = 0; found > 1 && turn < 3; turn++) {
		uint32_t outside = list_outside_largest(discovery, groups, places);

		shuffle(discovery, places, outside);
		shuffle(discovery, places + outside, count - outside);
		if (turn == 0 && count > FEW_HOSTS)
			load_rounds(discovery, places, outside, 0, INNER_ROUNDS);
		else
			load_round(discovery, places, FM_MIN(outside, count / 2));
		found = split(discovery, groups);
	}
	return found;
}

uint32_t fm_uplinks_find_groups(const struct fm_planner *planner, struct fm_host_span span,
				uint32_t *groups, double *usual)
{
	struct discovery discovery = {
		.planner = planner, .span = span, .random = fm_random_stream(span.count, 1)};
	uint32_t *places = fm_alloc(span.count, sizeof(*places)), found = 1;
	bool few = span.count <= FEW_HOSTS;
	uint32_t first_rounds = few && !planner->quick ? span.count : FIRST_ROUNDS;

	for (uint32_t i = 0; i < span.count; i++) {
		places[i] = i;
		groups[i] = 0;
	}
	/* In a list that goes by switch, the two halves load the uplinks fully. */
	load_round(&discovery, places, span.count / 2);
	shuffle(&discovery, places, span.count);
	load_rounds(&discovery, places, span.count, 0, first_rounds);
	if (count_below(&discovery, slowed_below(planner)) >= 2) {
		load_rounds(&discovery, places, span.count, first_rounds,
			    FM_MAX(SAMPLE_ROUNDS, 2 * SAMPLE_PAIRS / span.count));
		found = refine(&discovery, groups, places);
	}
	/* The slow end, because the largest group may be several whose uplinks only just fill. */
	*usual = quantile_of(&discovery, groups, few ? 0.1 : 0.25);
	if (!(*usual >= slow_below(&discovery)))
		*usual = 0;
	free(discovery.pairs.items);
	free(places);
	return found;
}
