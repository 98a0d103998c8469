#include <stdio.h>
#include <stdlib.h>

#include "planted.h"
#include "unit.h"

START_TEST(rounds_hold_each_pair_once_and_no_host_twice)
{
	enum { MOST = 33 };
	uint32_t hosts = (uint32_t)_i, met[MOST][MOST] = {{0}};
	struct fm_host_pair pairs[MOST / 2] = {{0}};

	ck_assert_uint_le(fm_round_count(hosts), hosts);
	for (uint32_t round = 0; round < fm_round_count(hosts); round++) {
		bool busy[MOST] = {false};

		fm_round_pairs(hosts, round, pairs);
		for (const struct fm_host_pair *pair = pairs; pair < pairs + hosts / 2; pair++) {
			ck_assert(pair->a < pair->b && pair->b < hosts);
			ck_assert(!busy[pair->a] && !busy[pair->b]);
			busy[pair->a] = busy[pair->b] = true;
			met[pair->a][pair->b]++;
		}
	}
	for (uint32_t a = 0; a < hosts; a++)
		for (uint32_t b = a + 1; b < hosts; b++)
			ck_assert_uint_eq(met[a][b], 1);
}

/* The last host's peer is the number of the round. */
START_TEST(scattered_rounds_take_each_round_once_and_begin_far_apart)
{
	uint32_t hosts = (uint32_t)_i, rounds = fm_round_count(hosts);
	uint64_t taken = 0;

	for (uint32_t turn = 0; turn < rounds; turn++)
		taken |= UINT64_C(1) << fm_round_scattered(hosts, turn);
	ck_assert_uint_eq(taken, (UINT64_C(1) << rounds) - 1);
	ck_assert_uint_eq(fm_round_scattered(hosts, 0), rounds - 1);
	for (uint32_t turn = 1; turn < FM_MIN(3U, rounds); turn++)
		ck_assert_uint_ge(fm_round_scattered(hosts, turn - 1),
				  fm_round_scattered(hosts, turn) + rounds / 3);
}

#define FAULTS(...) .faults = {__VA_ARGS__}
#define GIGABITS(count) ((count)*1e9 / 8)

/* Each host carries 96 Gb/s. A cut is shown as its first and last host, and its switch. */
static const struct {
	const char *verdict;
	struct fat_tree tree;
} fleets[] = {
	{"", {.hosts = 8}},
	{"", {.hosts = 8, FAULTS({SLOW_HOST, 2, 0, 0.97}, {LATE_HOST, 3, 0, 1.6})}},
	{"2:slow", {.hosts = 8, FAULTS({SLOW_HOST, 2, 0, 0.9})}},
	{"", {.hosts = 64, .spread = 0.04, FAULTS({SLOW_HOST, 2, 0, 0.99})}},
	{"", {.hosts = 16, .noise = 0.08, .dips = 0.05}},
	{"2:slow", {.hosts = 8, FAULTS({SLOW_RECEIVER, 2, 0, 0.5})}},
	{"2:slow", {.hosts = 8, FAULTS({LATE_HOST, 2, 0, 3})}},
	{"2:slow", {.hosts = 3, FAULTS({SLOW_HOST, 2, 0, 0.1})}},
	{"1>0:slow", {.hosts = 2, FAULTS({SLOW_LINK, 1, 0, 0.5})}},
	{"4>1:slow 4>5:slow", {.hosts = 8, FAULTS({SLOW_LINK, 4, 1, 0.5}, {SLOW_LINK, 4, 5, 0.5})}},
	{"4:slow",
	 {.hosts = 12,
	  FAULTS({SLOW_LINK, 4, 1, 0.5}, {SLOW_LINK, 4, 5, 0.5}, {SLOW_LINK, 4, 6, 0.5},
		 {SLOW_LINK, 4, 9, 0.5})}},
	{"2:slow 4>1:slow",
	 {.hosts = 8,
	  FAULTS({SLOW_SENDER, 2, 0, 0.1}, {SLOW_LINK, 4, 1, 0.1}, {LOST_HOST, 6, 0, 0})}},
	{"5:dead", {.hosts = 8, FAULTS({DEAD_HOST, 5, 0, 0})}},
	/* All three have trouble with both peers. */
	{"2:dead 0>1:slow", {.hosts = 3, FAULTS({DEAD_HOST, 2, 0, 0}, {SLOW_LINK, 0, 1, 0.5})}},
	{"0>1:dead 1>0:dead", {.hosts = 4, FAULTS({DEAD_LINK, 0, 1, 0})}},
	{"3:lossy", {.hosts = 6, FAULTS({LOSSY_HOST, 3, 0, 0.01})}},

	/* A limit replaces the median. */
	{"0:slow 1:slow 2:slow 3:slow 4:slow",
	 {.hosts = 7,
	  .min_bytes_per_second = GIGABITS(80),
	  FAULTS({SLOW_SENDER, 0, 0, 0.5}, {SLOW_SENDER, 1, 0, 0.5}, {SLOW_SENDER, 2, 0, 0.5},
		 {SLOW_SENDER, 3, 0, 0.5}, {SLOW_SENDER, 4, 0, 0.5})}},
	{"0:slow 1:slow 2:slow", {.hosts = 3, .max_latency_ns = 1000}},
	{"0>1:slow 1>0:slow", {.hosts = 2, .min_bytes_per_second = GIGABITS(200)}},
	{"", {.hosts = 8, .min_bytes_per_second = GIGABITS(8), FAULTS({SLOW_SENDER, 2, 0, 0.5})}},

	/* Most pairs cross these cuts, and lose packets there. */
	{"0-3:slow", {.hosts = 8, .leaves = 2, FAULTS({SLOW_UPLINK, 1, 0, 0.25})}},
	{"0-3:slow", {.hosts = 8, .leaves = 2, FAULTS({SLOW_UPLINK, 1, 0, 0.8})}},
	{"0-1:slow 4-5:slow",
	 {.hosts = 6,
	  .leaves = 3,
	  FAULTS({SLOW_UPLINK, 0, 0, 0.5}, {SLOW_UPLINK, 2, 0, 0.25}, {SLOW_UPLINK, 1, 0, 2})}},
	{"0-3:slow 8-11:slow",
	 {.hosts = 12, .leaves = 3, FAULTS({SLOW_UPLINK, 0, 0, 0.25}, {SLOW_UPLINK, 2, 0, 0.25})}},
	{"0:slow 1:slow 4-6:slow",
	 {.hosts = 7,
	  .leaves = 2,
	  FAULTS({SLOW_UPLINK, 1, 0, 0.4}, {SLOW_HOST, 0, 0, 0.8}, {SLOW_HOST, 1, 0, 0.8})}},
	{"4-7:slow", {.hosts = 12, .leaves = 3, FAULTS({SLOW_UPLINK, 1, INWARD_ONLY, 0.25})}},
	{"3-5@leaf1:dead",
	 {.hosts = 9, .leaves = 3, .switches = true, FAULTS({DEAD_UPLINK, 1, 0, 0})}},
	{"1:slow 0-3:slow",
	 {.hosts = 12, .leaves = 3, FAULTS({SLOW_UPLINK, 0, 0, 0.25}, {SLOW_HOST, 1, 0, 0.85})}},
	{"3-5@leaf1:dead",
	 {.hosts = 9,
	  .leaves = 3,
	  .switches = true,
	  FAULTS({DEAD_HOST, 3, 0, 0}, {DEAD_HOST, 4, 0, 0}, {DEAD_HOST, 5, 0, 0})}},

	/* Oversubscription, and an uplink that is worse than its like. */
	{"", {.hosts = 8, .leaves = 2, .oversubscription = 4}},
	{"5:slow",
	 {.hosts = 64, .leaves = 4, .oversubscription = 4, FAULTS({SLOW_HOST, 5, 0, 0.9})}},
	{"4-7:loaded", {.hosts = 12, .leaves = 3, FAULTS({WEAK_UPLINK, 1, 0, 0.5})}},
	{"16-31@leaf1:loaded",
	 {.hosts = 128,
	  .leaves = 8,
	  .oversubscription = 2,
	  .switches = true,
	  FAULTS({WEAK_UPLINK, 1, 0, 0.75})}},

	/* Agents on one host share its card. */
	{"", {.hosts = 8, FAULTS({SECOND_AGENT, 1, 0, 0})}},

	/* Busy CPUs. */
	{"3:busy", {.hosts = 8, FAULTS({BUSY_HOST, 3, 0, 0.4})}},
	{"2:slow", {.hosts = 8, .preempted = 0.5, FAULTS({SLOW_HOST, 2, 0, 0.5})}},
	{"2:slow", {.hosts = 8, .preempted = 0.05, FAULTS({SLOW_HOST, 2, 0, 0.9})}},
	{"3:busy", {.hosts = 8, .preempted = 0.02, FAULTS({BUSY_HOST, 3, 0, 0.88})}},
};

static void show_verdict(const struct fm_verdict *verdict, FILE *out)
{
	FM_FOR(host, verdict->bad_hosts)
		fprintf(out, " %jd:%s", (intmax_t)host->agent, fm_finding_names[host->finding]);
	FM_FOR(link, verdict->bad_links)
		fprintf(out, " %jd>%jd:%s", (intmax_t)link->pair.from, (intmax_t)link->pair.to,
			fm_finding_names[link->pair.finding]);
	FM_FOR(cut, verdict->bad_cuts) {
		const struct fm_host_group *side = &cut->side;
		intmax_t first = side->agents.items[0],
			 last = side->agents.items[side->agents.count - 1];

		ck_assert_int_eq(last - first + 1, (intmax_t)side->agents.count);
		fprintf(out, " %jd-%jd%s%s:%s", first, last, *side->switch_name ? "@" : "",
			side->switch_name,
			cut->under_load ? "loaded" : fm_finding_names[cut->finding]);
	}
	FM_FOR(host, verdict->inconclusive)
		fprintf(out, " %jd:busy", (intmax_t)host->agent);
}

static void free_scan(struct fat_tree *tree, struct fm_result *result)
{
	FM_CLEAR(fm_result, result);
	free(tree->leaf_of);
}

START_TEST(the_verdict_names_exactly_the_causes)
{
	for (uint64_t seed = 0; seed < 3; seed++) {
		struct fat_tree tree = fleets[_i].tree;
		struct fm_result result;
		char verdict[512] = "";
		FILE *out = fmemopen(verdict, sizeof(verdict), "w");

		tree.seed = seed;
		tree.noise = fmax(tree.noise, 0.005);
		fat_tree_scan(&tree, &result);
		show_verdict(result.verdict, out);
		fclose(out);
		ck_assert_str_eq(verdict + 1, fleets[_i].verdict);
		free_scan(&tree, &result);
	}
}

START_TEST(a_cut_is_said_once_with_its_figures)
{
	struct fat_tree tree = {
		.hosts = 8, .leaves = 2, .switches = true, FAULTS({SLOW_UPLINK, 0, 0, 0.25})};
	struct fm_result result;

	fat_tree_scan(&tree, &result);
	ck_assert_uint_eq(result.verdict->bad_cuts.count, 1);
	ck_assert_str_eq(result.verdict->bad_cuts.items->reason,
			 "n[0-3] reach the rest at 24.0 Gb/s, against 96.0 Gb/s among themselves: "
			 "suspect the uplink of leaf0");
	free_scan(&tree, &result);
}

/* With and without switches, and in any order. */
START_TEST(oversubscription_is_a_fact)
{
	struct fat_tree tree = {.hosts = 16,
				.leaves = 4,
				.oversubscription = 2,
				.noise = 0.005,
				.switches = _i & 1,
				.shuffled = _i & 2,
				.rails = 2};
	struct fm_result result;

	fat_tree_scan(&tree, &result);

	const struct fm_verdict *verdict = result.verdict;

	ck_assert_uint_eq(verdict->bad_cuts.count + verdict->bad_links.count, 0);
	ck_assert_uint_eq(verdict->groups.count, 8);
	FM_FOR(group, verdict->groups) {
		ck_assert_uint_eq(group->group.agents.count, 4);
		FM_FOR(agent, group->group.agents)
			ck_assert_uint_eq(tree.leaf_of[*agent],
					  tree.leaf_of[group->group.agents.items[0]]);
		ck_assert_double_eq_tol(group->oversubscription, 2, 0.1);
	}
	ck_assert_int_eq(verdict->bisection.pairs, 16);
	ck_assert_double_eq_tol(verdict->bisection.share, 0.5, 0.02);
	ck_assert_double_eq_tol(verdict->bisection.bytes_per_second / HOST_BYTES_PER_SECOND, 8,
				0.3);
	free_scan(&tree, &result);
}

START_TEST(a_fleet_below_its_nominal_speed_gets_a_notice)
{
	struct fat_tree tree = {.hosts = 4, .link_speed = _i ? 200e9 : 100e9};
	struct fm_result result;

	fat_tree_scan(&tree, &result);
	ck_assert_uint_eq(result.verdict->bad_hosts.count, 0);
	ck_assert_int_eq(fm_row_notices_have(&result.verdict->notices, "below-nominal"), _i);
	free_scan(&tree, &result);
}

START_TEST(a_quick_scan_finds_hosts_and_cuts_in_few_rounds)
{
	struct fat_tree tree = {.hosts = 512,
				.leaves = 32,
				.noise = 0.005,
				.dips = 0.01,
				.shuffled = true,
				.switches = _i,
				.quick = true,
				FAULTS({SLOW_SENDER, 7, 0, 0.9}, {LOSSY_HOST, 300, 0, 0.01},
				       {DEAD_HOST, 11, 0, 0}, {SLOW_UPLINK, 3, 0, 0.5},
				       {SLOW_UPLINK, 9, 0, 0.5}, {WEAK_UPLINK, 20, 0, 0.5})};

	ck_assert(planted_faults_are_named(&tree, stderr));
	ck_assert_uint_lt(tree.cases, 512 * 40);
	ck_assert_uint_lt(tree.batches, 200);
}

/* Small fleets with no switch list, in which a try or two that drop by chance weigh the most. */
static const struct fat_tree awkward_fleets[] = {
	{.hosts = 12, .leaves = 3, .oversubscription = 2, FAULTS({WEAK_UPLINK, 0, 0, 0.5})},
	{.hosts = 12, .leaves = 3, .oversubscription = 4},
	{.hosts = 6, .leaves = 3, FAULTS({WEAK_UPLINK, 0, 0, 0.5})},
	{.hosts = 8,
	 .leaves = 2,
	 FAULTS({SLOW_UPLINK, 0, 0, 0.25}, {LOSSY_HOST, 1, INWARD_ONLY, 0.01})},
};

START_TEST(chance_does_not_sway_the_verdict_on_a_small_fleet)
{
	unsigned right = 0;

	for (uint64_t seed = 0; seed < 40; seed++) {
		struct fat_tree tree = awkward_fleets[_i];

		tree.seed = seed;
		tree.noise = 0.005;
		tree.dips = 0.01;
		tree.shuffled = true;
		right += planted_faults_are_named(&tree, NULL);
	}
	ck_assert_uint_ge(right, 39);
}

START_TEST(a_host_that_is_lost_at_any_time_puts_no_blame_on_others)
{
	for (unsigned batch = 0; batch < 100; batch++) {
		struct fat_tree tree = {.hosts = 12,
					.leaves = 3,
					.oversubscription = 2,
					.noise = 0.005,
					FAULTS({LOST_HOST, 3, 0, batch})};

		ck_assert(planted_faults_are_named(&tree, stderr));
	}
}

/* Full and quick, healthy and faulty. `make bench` runs more fleets, and larger ones. */
START_TEST(planted_faults_are_named_and_healthy_fleets_are_not)
{
	bool quick = _i & 1, faulty = _i & 2;
	unsigned right = 0;

	for (uint64_t seed = 0; seed < 100; seed++) {
		struct fat_tree tree = planted_fleet(seed, 32, quick, faulty);

		right += planted_faults_are_named(&tree, NULL);
	}
	ck_assert_uint_ge(right, faulty ? 95 : 99);
}

FM_SUITE(scan)
{
	tcase_add_loop_test(tests, rounds_hold_each_pair_once_and_no_host_twice, 2, 34);
	tcase_add_loop_test(tests, scattered_rounds_take_each_round_once_and_begin_far_apart, 2,
			    12);
	tcase_add_loop_test(tests, the_verdict_names_exactly_the_causes, 0, FM_COUNT(fleets));
	tcase_add_test(tests, a_cut_is_said_once_with_its_figures);
	tcase_add_loop_test(tests, oversubscription_is_a_fact, 0, 4);
	tcase_add_loop_test(tests, a_fleet_below_its_nominal_speed_gets_a_notice, 0, 2);
	tcase_add_loop_test(tests, a_quick_scan_finds_hosts_and_cuts_in_few_rounds, 0, 2);
	tcase_add_loop_test(tests, chance_does_not_sway_the_verdict_on_a_small_fleet, 0,
			    FM_COUNT(awkward_fleets));
	tcase_add_test(tests, a_host_that_is_lost_at_any_time_puts_no_blame_on_others);
	tcase_add_loop_test(tests, planted_faults_are_named_and_healthy_fleets_are_not, 0, 4);
}
