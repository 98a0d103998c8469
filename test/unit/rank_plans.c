/* The plans of collectives and of the one-to-one patterns, and who a collective waited for. */
#include "leader/holdup.h"
#include "planning.h"

static struct planning p;

static const struct fm_entry *plan_of(const char *line)
{
	ck_assert_msg(planning_from_flags(&p, line) == 0, "%s", p.error.text);
	return p.plan.points->entries;
}

static const struct {
	const char *line, *flows;
} layouts[] = {
	{"bandwidth --pattern ring --agents 4", "0>1 1>2 2>3 3>0"},
	{"bandwidth --pattern ring -b", "0>1 1>0"},
	{"bandwidth --pattern bisection --agents 6", "0>3 1>4 2>5"},
	{"bandwidth --pattern bisection --agents 5 -b", "0>2 1>3 2>0 3>1"},
	{"collective --agents 3", "0>1 1>2 2>0"},
};

START_TEST(patterns_make_their_flows)
{
	ck_assert_str_eq(planning_flows(plan_of(layouts[_i].line)).text, layouts[_i].flows);
	planning_free(&p);
}
END_TEST

static struct planning_text permutation(int agents, int seed)
{
	bool is_target[64] = {false};
	char line[96];

	fm_print(line, sizeof(line), "bandwidth --pattern permutation --agents %d --seed %d",
		 agents, seed);

	const struct fm_entry *entry = plan_of(line);
	struct planning_text flows = planning_flows(entry);

	ck_assert_uint_eq(entry->flow_count, (size_t)agents);
	for (uint32_t i = 0; i < entry->flow_count; i++) {
		ck_assert(entry->flows[i].from == i && entry->flows[i].to != i);
		ck_assert(!is_target[entry->flows[i].to]);
		is_target[entry->flows[i].to] = true;
	}
	planning_free(&p);
	return flows;
}

START_TEST(a_permutation_moves_everyone_and_follows_its_seed)
{
	for (int agents = 2; agents <= 64; agents++) {
		struct planning_text flows = permutation(agents, 7);

		if (agents % 16 == 0) {
			ck_assert_str_eq(flows.text, permutation(agents, 7).text);
			ck_assert_str_ne(flows.text, permutation(agents, 8).text);
		}
	}
}
END_TEST

static const struct {
	const char *paths[7], *flows, *notice;
} cuts[] = {
	{{"c.a", "c.b", "c.a", "c.b"}, "0>1 2>3", "every pair"},
	{{"c.a", "c.a", "c.b", "c.b"}, "0>2 1>3", "every pair"},
	{{"x.a", "y.c", "x.b", "y.d"}, "0>1 2>3", "every pair"},
	{{"a", "b", "a", "b", "a"}, "0>1 2>3", "agent 4 is idle"},
	{{"a", "a", "b", "a"}, "0>3 1>2", "1 of the 2 pairs"},
	{{"a", "", "a", "b"}, "0>2 1>3", "agent 1 is not known"},
};

START_TEST(a_bisection_crosses_switches_that_are_known)
{
	const char *const *paths = cuts[_i].paths;
	bool said = false;

	plan_of(paths[4] ? "bandwidth --pattern bisection --agents 5"
			 : "bandwidth --pattern bisection --agents 4");
	fm_plan_cross_switches(&p.plan, paths);

	const struct fm_entry *entry = p.plan.points->entries;

	ck_assert_str_eq(planning_flows(entry).text, cuts[_i].flows);
	for (size_t i = 0; i < entry->notices->count; i++)
		said |= strstr(entry->notices->items[i].text, cuts[_i].notice) != NULL;
	ck_assert(said);
	planning_free(&p);
}
END_TEST

START_TEST(lists_of_collectives_skip_what_does_not_apply)
{
	plan_of("collective --collective AllToAll,barrier --algorithm ring,pairwise -s 8,64");
	ck_assert_str_eq(planning_keys(&p.plan).text,
			 "collective auto all-to-all ring ranks=2 send 8|"
			 "collective auto all-to-all pairwise ranks=2 send 8|"
			 "collective auto all-to-all pairwise ranks=2 send 64|"
			 "collective auto barrier ring ranks=2 send 4|"
			 "collective auto barrier pairwise ranks=2 send 4");
	ck_assert_str_eq(p.plan.points[0].entries->refusal,
			 "all-to-all has no ring algorithm; use pairwise");
	ck_assert_ptr_null(p.plan.points[1].entries->refusal);
	planning_free(&p);
}
END_TEST

START_TEST(without_a_size_it_sweeps)
{
	ck_assert_uint_eq(plan_of("collective --verify")->settings.size, 8);
	ck_assert(p.plan.points->entries->settings.reduce);
	ck_assert_uint_eq(p.plan.points[p.plan.point_count - 1].entries->settings.size, 32 << 20);
	planning_free(&p);
	ck_assert_ptr_null(plan_of("collective --collective barrier")->notices);
	ck_assert_uint_eq(p.plan.point_count, 1);
	planning_free(&p);
}
END_TEST

START_TEST(a_buffer_may_be_larger_than_any_message)
{
	struct fm_task task;

	plan_of("collective -s 8..8G");

	struct fm_task *tasks = fm_entry_tasks(p.plan.points[p.plan.point_count - 1].entries, 2);
	json_t *json = fm_task_to_json(tasks);

	ck_assert_int_eq(fm_task_from_json(json, &task, &p.error), 0);
	ck_assert_uint_eq(task.parts[0].size, UINT64_C(8) << 30);
	fm_task_free(&task);
	json_decref(json);
	fm_tasks_free(tasks, 2);
	planning_free(&p);
}
END_TEST

static const struct {
	const char *yaml, *message;
} mistakes[] = {
	{"{size: 2GiB}", "the limit is 1 GiB"},
	{"{mix: [{size: 8}, {size: 2GiB}]}", "the limit is 1 GiB"},
	{"{pattern: collective, collective: all_to_all, algorithm: tree}", "has no tree algorithm"},
	{"{pattern: collective, op: write}", "must see their data arrive"},
	{"{pattern: collective, threads: 2}", "pattern collective takes no threads"},
	{"{pattern: collective, rate: 5/s}", "pattern collective takes no rate"},
	{"{pattern: collective, participants: [1]}", "at least two ranks"},
	{"{collective: broadcast}", "pattern flows takes no collective"},
	{"{pattern: ring, sinks: 0}", "pattern ring takes no sinks"},
	{"{pattern: matrix}", "give --matrix FILE"},
};

START_TEST(mistakes_are_explained)
{
	ck_assert_int_eq(planning_from_yaml(&p, mistakes[_i].yaml, ""), -1);
	ck_assert_contains(p.error.text, mistakes[_i].message);
	planning_free(&p);
}
END_TEST

#define NONE FM_NO_HOLDUP

/* A ring of four, in which link i goes from rank i to the next. */
static const struct {
	double busy[4], bytes[4], absent[4];
	size_t link, rank;
	bool is_broadcast;
} rings[] = {
	{{0.95, 0.9, 0.97, 0.92}, {1, 1, 1, 1}, {0}, NONE, NONE, false},
	{{0.3, 0.3, 0.99, 0.33}, {1, 1, 1, 1}, {0}, 2, NONE, false},
	{{0.3, 0.95, 0.99, 0.33}, {1, 1, 1, 1}, {0}, 2, 2, false},
	{{0.99, 0.3, 0.95, 0.33}, {1, 1, 1, 1}, {0}, 0, NONE, false},
	{{0.01, 0.2, 0.01, 0.01}, {1, 1, 1, 1}, {0}, NONE, NONE, false},
	{{0.3, 0.3, 0.99, 0.33}, {1, 1, 3, 1}, {0}, NONE, NONE, false},
	{{0.1, 0.1, 0.9, 0.1}, {1, 1, 1, 1}, {0.02, 0, 0.01, 0.85}, NONE, 3, false},
	{{0.5, 0.5, 0.5, 0.5}, {1, 1, 1, 1}, {0.5, 0, 0.55, 0}, NONE, NONE, false},
	{{0.95, 0.7, 0.2, 0.2}, {1, 1, 1, 1}, {0}, NONE, NONE, true},
	{{0.3, 0.2, 0.99, 0.2}, {1, 1, 1, 1}, {0}, 2, NONE, true},
	{{0.35, 0.79, 0.4, 0.38}, {1, 1, 1, 1}, {0.4, 0.3, 0.75, 0.45}, NONE, 2, false},
	{{0.42, 0.76, 0.43, 0.38}, {1, 1, 1, 1}, {0.71, 0.64, 0.73, 0.73}, NONE, NONE, false},
	{{0.18, 0.3, 1, 0.14}, {1, 1, 1, 1}, {0.59, 0.51, 0.46, 0.77}, 2, NONE, false},
	{{0.3, 0.99, 0.3, 0.3}, {1, 1, 1, 1}, {0.1, 0, 0.5, 0}, 1, NONE, false},
	{{0.9, 0.95, 0.9, 0.9}, {1, 1, 1, 1}, {0.1, 0, 0.5, 0}, NONE, NONE, false},
	{{0.75, 0.2, 0.1, 0.1}, {1, 1, 1, 1}, {0.69, 0.95, 0.56, 0.6}, NONE, NONE, false},
	{{0.3, 0.3, 0.55, 0.3}, {1, 1, 1, 1}, {0.5, 0.1, 0.1, 0.1}, NONE, NONE, false},
	{{0.99, 0, 0, 0}, {100, 1, 1, 1}, {0}, NONE, NONE, false},
};

START_TEST(only_what_stands_out_is_named)
{
	struct fm_link_evidence links[4];

	for (size_t i = 0; i < 4; i++) {
		double bytes = rings[_i].bytes[i];

		links[i] = (struct fm_link_evidence){.from = i,
						     .to = (i + 1) % 4,
						     .busy_share = rings[_i].busy[i],
						     .bytes = bytes,
						     .sent_bytes = bytes,
						     .received_bytes = bytes,
						     .largest_bytes = bytes,
						     .relays = rings[_i].is_broadcast && i > 0};
	}

	struct fm_holdup found =
		fm_find_holdup(&(struct fm_holdup_evidence){links, 4, rings[_i].absent, 4});

	ck_assert_uint_eq(found.link, rings[_i].link);
	ck_assert_uint_eq(found.rank, rings[_i].rank);
}
END_TEST

/* A pairwise exchange of four, by sender and receiver. */
static const struct {
	double busy[4][4], absent[4];
	size_t rank;
} exchanges[] = {
	{{{0, .2, .12, .12}, {.48, 0, .49, .53}, {.18, .2, 0, .1}, {.11, .23, .18, 0}}, {0}, 1},
	{{{0, .1, .4, .1}, {.1, 0, .5, .1}, {.1, .1, 0, .1}, {.1, .1, .4, 0}}, {0}, 2},
	{{{0, .1, .4, .1}, {.1, 0, .5, .1}, {.1, .1, 0, .1}, {.1, .1, .4, 0}},
	 {.6, .7, .8, .6},
	 NONE},
	{{{0, .22, .38, .25}, {.21, 0, .24, .28}, {.26, .14, 0, .16}, {.25, .28, .24, 0}},
	 {0},
	 NONE},
	/* One slow path is no fault of its sender. */
	{{{0, .2, .2, .2}, {.2, 0, .55, .2}, {.2, .2, 0, .2}, {.2, .2, .2, 0}}, {0}, NONE},
};

START_TEST(a_rank_whose_flows_are_slow_in_turn_is_named)
{
	struct fm_link_evidence links[12];

	for (size_t i = 0; i < FM_COUNT(links); i++) {
		size_t from = i / 3;
		size_t to = (from + 1 + i % 3) % 4;

		links[i] = (struct fm_link_evidence){
			from, to, exchanges[_i].busy[from][to], 1, 3, 3, 1, false};
	}

	struct fm_holdup found = fm_find_holdup(
		&(struct fm_holdup_evidence){links, FM_COUNT(links), exchanges[_i].absent, 4});

	ck_assert_uint_eq(found.rank, exchanges[_i].rank);
	ck_assert_uint_eq(found.link, found.rank == NONE ? NONE : found.rank == 1 ? 4 : 3);
}
END_TEST

FM_SUITE(rank_plans)
{
	tcase_add_loop_test(tests, patterns_make_their_flows, 0, FM_COUNT(layouts));
	tcase_add_test(tests, a_permutation_moves_everyone_and_follows_its_seed);
	tcase_add_loop_test(tests, a_bisection_crosses_switches_that_are_known, 0, FM_COUNT(cuts));
	tcase_add_test(tests, lists_of_collectives_skip_what_does_not_apply);
	tcase_add_test(tests, without_a_size_it_sweeps);
	tcase_add_test(tests, a_buffer_may_be_larger_than_any_message);
	tcase_add_loop_test(tests, mistakes_are_explained, 0, FM_COUNT(mistakes));
	tcase_add_loop_test(tests, only_what_stands_out_is_named, 0, FM_COUNT(rings));
	tcase_add_loop_test(tests, a_rank_whose_flows_are_slow_in_turn_is_named, 0,
			    FM_COUNT(exchanges));
}
