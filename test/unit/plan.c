#include <stdlib.h>

#include "fabmark/random.h"
#include "planning.h"

static struct planning p;

static const struct fm_entry *entry_at(size_t point, size_t index)
{
	ck_assert_uint_lt(point, p.plan.point_count);
	ck_assert_uint_lt(index, p.plan.points[point].entry_count);
	return &p.plan.points[point].entries[index];
}

static void read_yaml(const char *yaml, const char *flags)
{
	ck_assert_msg(planning_from_yaml(&p, yaml, flags) == 0, "%s", p.error.text);
}

static const struct {
	const char *line, *keys;
} lists[] = {
	{"latency -s 8,16 -o send,read -p tcp/msg",
	 "latency tcp/msg send 8|latency tcp/msg send 16|latency tcp/msg read 8|"
	 "latency tcp/msg read 16"},
	{"latency -s 8..20", "latency auto send 8|latency auto send 16|latency auto send 20"},
	{"latency -p Verbs;ofi_rxm,shm", "latency verbs+rxm send 8|latency shm send 8"},
	{"latency -s 8,8", "latency auto send 8|latency auto send 8 run=2"},
	{"load -p tcp,shm", "load tcp send 8|load shm send 8"},
	{"bandwidth -a -o fetch-add", "bandwidth auto fetch-add 8"},
	{"bandwidth -s 1k -o compare-swap,read -b",
	 "bandwidth auto compare-swap 8 bidirectional|bandwidth auto read 1024 bidirectional"},
	{"sst --workload detect,multicast --predicates 1,2 -s 128",
	 "sst auto detect row-size=128 predicates=1|sst auto detect row-size=128 predicates=2|"
	 "sst auto multicast 128 senders=one predicates=1|sst auto multicast 128 senders=one "
	 "predicates=2"},
};

START_TEST(lists_make_points_in_order)
{
	ck_assert_msg(planning_from_flags(&p, lists[_i].line) == 0, "%s", p.error.text);
	ck_assert_str_eq(planning_keys(&p.plan).text, lists[_i].keys);
	planning_free(&p);
}
END_TEST

static const struct {
	const char *yaml, *flows;
} layouts[] = {
	{"{pattern: pingpong}", "0>1"},
	{"{agents: 4, bidirectional: yes, endpoints: 2}", "0>1x2 2>3x2 1>0x2 3>2x2"},
	{"{flows: [{from: 2, to: 0, repeat: 3}], endpoints: 2}", "2>0x6"},
	{"{flows: [{from: 0, to: 1-2, bidirectional: true}]}", "0>1 0>2 1>0 2>0"},
	{"{agents: 3, pattern: all-to-all, bidirectional: true}", "0>1 0>2 1>0 1>2 2>0 2>1"},
	{"{agents: 9, pattern: uniform, participants: 2}", "0>1 1>0"},
	{"{agents: 9, pattern: uniform, participants: [2, 4..5], sources: 4}", "4>2 4>5"},
	{"{agents: 4, pattern: outcast}", "0>1 0>2 0>3"},
	{"{agents: 3, pattern: outcast, sinks: 0}", "1>0"},
	{"{agents: 4, pattern: incast}", "1>0 2>0 3>0"},
	{"{agents: 4, pattern: incast, op: read, sources: '0,2', sinks: 3}", "3>0 3>2"},
	{"{agents: 3, pattern: incast, sinks: all}", "0>1 0>2 1>0 1>2 2>0 2>1"},
	{"{agents: [a, node-1, c], pattern: incast, sinks: node-1}", "0>1 2>1"},
	{"{agents: 3, pattern: uniform, mix: [{initiators: 1}]}", "1>0 1>2"},
	{"{agents: 3, pattern: sst}", ""},
};

START_TEST(patterns_make_their_flows)
{
	read_yaml(layouts[_i].yaml, "");
	ck_assert_str_eq(planning_flows(entry_at(0, 0)).text, layouts[_i].flows);
	planning_free(&p);
}
END_TEST

static const char layered[] = "provider: tcp/msg\n"
			      "duration: 2s\n"
			      "depth: 8\n"
			      "traffic:\n"
			      "  - {name: bulk, depth: 4, iterations: 9, cpus: [0, 2]}\n"
			      "  - {name: probe, pattern: pingpong}\n"
			      "sweep:\n"
			      "  rate: [1000/s, 5Gb/s]\n"
			      "  bulk.size: 1k..2k\n";

START_TEST(entries_and_sweeps_override_the_top)
{
	read_yaml(layered, "");
	ck_assert_uint_eq(p.plan.point_count, 4);

	const struct fm_settings *bulk = &entry_at(3, 0)->settings;
	const struct fm_settings *probe = &entry_at(3, 1)->settings;

	ck_assert(bulk->depth == 4 && probe->depth == 8);
	ck_assert(bulk->iterations == 9 && bulk->duration_ns == 0);
	ck_assert(probe->iterations == 0 && probe->duration_ns == 2000000000);
	ck_assert(bulk->size == 2048 && probe->size == 8);
	ck_assert(bulk->rate.per_second == 5e9 && probe->rate.per_second == 0);
	ck_assert_str_eq(bulk->cpus, "0,2");
	ck_assert_str_eq(entry_at(1, 0)->key, "bulk tcp/msg send 2048 rate=1000/s");
	ck_assert_str_eq(entry_at(1, 1)->key, "probe tcp/msg send 8 rate=1000/s bulk.size=2048");
	ck_assert_int_eq(json_integer_value(json_object_get(p.plan.points[1].sweep, "bulk.size")),
			 2048);
	planning_free(&p);
}
END_TEST

START_TEST(flags_override_the_file)
{
	read_yaml(layered, "-D 3 -s 64 -e rdm --agents 4");
	ck_assert_uint_eq(p.plan.point_count, 2);
	ck_assert_uint_eq(p.plan.agent_count, 4);

	const struct fm_settings *bulk = &entry_at(1, 0)->settings;

	ck_assert(bulk->iterations == 0 && bulk->duration_ns == 3000000000);
	ck_assert(bulk->size == 64 && bulk->endpoint == FM_ENDPOINT_RDM);
	planning_free(&p);
}
END_TEST

START_TEST(a_mix_gives_each_initiator_its_parts)
{
	read_yaml("size: 256\nbidirectional: true\nmix:\n"
		  "  - {op: write, weight: 3, initiators: 0}\n"
		  "  - {op: read, size: 4KiB, weight: 0.5}\n"
		  "  - {op: fetch-add}\n",
		  "");
	ck_assert_str_eq(entry_at(0, 0)->key,
			 "flows auto write 256+read 4096+fetch-add 8 bidirectional");

	struct fm_task *tasks = fm_entry_tasks(entry_at(0, 0), 2);

	ck_assert(tasks[0].parts[0].weight == 3 && tasks[1].parts[0].weight == 0);
	ck_assert(tasks[1].parts[1].weight == 0.5 && tasks[1].parts[2].weight == 1);
	fm_tasks_free(tasks, 2);
	planning_free(&p);
}
END_TEST

START_TEST(agents_mixes_and_patterns_can_be_swept)
{
	read_yaml("precision: 2%\npattern: incast\nsweep:\n  agents: [2, 3]\n"
		  "  mix: [[{op: write}], [{op: read}]]\n",
		  "");
	ck_assert_uint_eq(p.plan.agent_count, 3);
	ck_assert_double_eq(p.plan.precision, 0.02);
	ck_assert_str_eq(planning_flows(entry_at(0, 0)).text, "1>0");
	ck_assert_str_eq(planning_flows(entry_at(3, 0)).text, "0>1 0>2");
	planning_free(&p);

	read_yaml("{name: x, sweep: {pattern: [uniform, all-to-all]}}", "");
	ck_assert_int_eq(entry_at(0, 0)->settings.choice, FM_CHOICE_RANDOM);
	ck_assert_int_eq(entry_at(1, 0)->settings.choice, FM_CHOICE_ROUND_ROBIN);
	planning_free(&p);
}
END_TEST

START_TEST(a_list_at_the_top_is_only_a_default)
{
	read_yaml("size: [1, 2]\ntraffic: [{name: a}, {name: b, size: 9}]", "");
	ck_assert_str_eq(planning_keys(&p.plan).text, "a auto send 1|b auto send 9 size=1|"
						      "a auto send 2|b auto send 9 size=2");
	planning_free(&p);
}
END_TEST

START_TEST(files_read_the_same_however_they_were_saved)
{
	static const char *const spellings[] = {
		"traffic:\n- name: a\n  op: write\n  tx-size: 64\n",
		("\xef\xbb\xbf---\r\nTraffic:\r\n- Name: a\r\n  OP: ' WRITE '\r\n  tx_size: "
		 "64\r\n..."),
		"{\"traffic\": [{\"name\": \"a\", \"op\": \"write\", \"tx-size\": 64}]}\n---\n",
		"traffic:\n- &a {name: a, op: write, tx-size: 64}\n- {<<: *a, name: b, op: read}",
	};

	read_yaml(spellings[_i], "");
	ck_assert_str_eq(entry_at(0, 0)->key, "a auto write 65536");
	ck_assert_uint_eq(entry_at(0, p.plan.points->entry_count - 1)->settings.tx_size, 64);
	planning_free(&p);
}
END_TEST

START_TEST(a_setting_goes_to_the_patterns_that_have_a_use_for_it)
{
	read_yaml("{depth: 4, traffic: [{}, {pattern: sst}]}", "");
	ck_assert_uint_eq(entry_at(0, 0)->settings.depth, 4);
	planning_free(&p);
	read_yaml("{depth: 4, sweep: {pattern: [sst, flows]}}", "");
	ck_assert_uint_eq(entry_at(1, 0)->settings.depth, 4);
	planning_free(&p);
	read_yaml("{pattern: pingpong, sweep: {bidirectional: [false, true]}}", "");
	ck_assert_str_eq(planning_flows(entry_at(1, 0)).text, "0>1 1>0");
	planning_free(&p);
}
END_TEST

START_TEST(a_saved_run_makes_the_same_plan)
{
	read_yaml(layered, "-o write,read -w 0");

	struct planning_text keys = planning_keys(&p.plan);
	json_t *saved = json_incref(p.plan.settings);

	planning_free(&p);
	ck_assert_int_eq(planning_parse(&p, "run saved.json"), 0);
	ck_assert_int_eq(fm_options_replay(&p.options, "run", saved, &p.error), 0);
	ck_assert_int_eq(fm_plan_from_saved(saved, &p.options, 0, &p.plan, &p.error), 0);
	ck_assert_str_eq(planning_keys(&p.plan).text, keys.text);
	ck_assert(json_equal(p.plan.settings, saved));
	json_decref(saved);
	planning_free(&p);
}
END_TEST

/* Leaves the options of a replay of the plan, as saved by a version with other defaults. */
static json_t *replay_with_old_defaults(const char *command, const char *line)
{
	json_t *saved = json_deep_copy(p.plan.settings);

	json_object_set_new(saved, "size", json_integer(512));
	json_object_set_new(saved, "depth", json_integer(32));
	json_object_set_new(saved, "warmup_ns", json_integer(7));
	planning_free(&p);
	ck_assert_int_eq(planning_parse(&p, line), 0);
	ck_assert_int_eq(fm_options_replay(&p.options, command, saved, &p.error), 0);
	return saved;
}

START_TEST(a_replay_keeps_the_defaults_of_its_day)
{
	ck_assert_int_eq(planning_from_flags(&p, "latency"), 0);
	json_decref(replay_with_old_defaults("latency", "run saved.json -w 9ns"));
	ck_assert_int_eq(fm_plan_from_options(&p.options, 0, &p.plan, &p.error), 0);
	ck_assert_uint_eq(entry_at(0, 0)->settings.size, 512);
	ck_assert_uint_eq(entry_at(0, 0)->settings.warmup_ns, 9);
	planning_free(&p);

	read_yaml("traffic: [{}, {pattern: pingpong, depth: 2}, {pattern: sst}]", "");

	json_t *saved = replay_with_old_defaults("run", "run saved.json");

	ck_assert_int_eq(fm_plan_from_saved(saved, &p.options, 0, &p.plan, &p.error), 0);
	ck_assert_uint_eq(entry_at(0, 0)->settings.size, 512);
	ck_assert_uint_eq(entry_at(0, 0)->settings.depth, 32);
	ck_assert_uint_eq(entry_at(0, 1)->settings.size, 8);
	ck_assert_uint_eq(entry_at(0, 1)->settings.depth, 2);
	ck_assert_uint_eq(entry_at(0, 2)->settings.warmup_ns, 7);
	ck_assert(json_equal(p.plan.settings, saved));
	json_decref(saved);
	planning_free(&p);
}
END_TEST

static size_t count_other_ends(const struct fm_task *tasks, uint32_t agent,
			       const struct fm_peer_plan *link)
{
	const struct fm_task *peer = &tasks[link->peer];
	size_t count = 0;

	for (const struct fm_peer_plan *end = peer->peers; end < peer->peers + peer->peer_count;
	     end++)
		count += end->id == link->id && end->peer == agent && end->flow == link->flow &&
			 end->ordinal == link->ordinal && end->outgoing != link->outgoing;
	return count;
}

static void check_wire(const struct fm_task *task)
{
	struct fm_task received;
	json_t *sent = fm_task_to_json(task);

	ck_assert_int_eq(fm_task_from_json(sent, &received, &p.error), 0);

	json_t *again = fm_task_to_json(&received);

	ck_assert(json_equal(sent, again));
	ck_assert_uint_eq(received.peer_count, task->peer_count);
	fm_task_free(&received);
	json_object_set_new(sent, "peers", json_pack("[[iiiib]]", 0, 0, FM_MAX_AGENTS, 0, 1));
	ck_assert_int_eq(fm_task_from_json(sent, &received, &p.error), -1);
	json_decref(sent);
	json_decref(again);
}

START_TEST(every_link_has_exactly_two_ends)
{
	static const char *const patterns[] = {"uniform", "incast", "outcast", "flows"};
	struct fm_random random = fm_random_stream(3, (uint64_t)_i);
	uint32_t agents = 4 + fm_random_below(&random, 5);
	uint32_t sinks = 1 + fm_random_below(&random, 3);
	uint32_t endpoints = 1 + fm_random_below(&random, 3);
	char yaml[160];

	fm_print(yaml, sizeof(yaml),
		 "{agents: %u, pattern: %s, sources: 1-%u, sinks: 0-%u, endpoints: %u, threads: 4}",
		 agents, patterns[_i % 4], agents - 1, sinks - 1, endpoints);
	read_yaml(yaml, "");

	bool incast = entry_at(0, 0)->settings.pattern == FM_PATTERN_INCAST;
	struct fm_task *tasks = fm_entry_tasks(entry_at(0, 0), agents + 1);
	size_t flows = (agents - 1) * sinks - (sinks - 1);
	size_t ends = 0;

	for (uint32_t agent = 0; agent < agents; agent++) {
		const struct fm_task *task = &tasks[agent];

		for (size_t i = 0; i < task->peer_count; i++, ends++)
			ck_assert_uint_eq(count_other_ends(tasks, agent, &task->peers[i]), 1);
		ck_assert_uint_eq(task->threads, incast ? 1 : FM_MIN(task->peer_count, 4U));
		check_wire(task);
	}
	ck_assert_uint_eq(tasks[agents].threads, 0);
	ck_assert_uint_eq(ends / 2, flows * endpoints + (incast && sinks > 1 ? sinks : 0));
	fm_tasks_free(tasks, agents + 1);
	planning_free(&p);
}
END_TEST

FM_SUITE(plan)
{
	tcase_add_loop_test(tests, lists_make_points_in_order, 0, FM_COUNT(lists));
	tcase_add_loop_test(tests, patterns_make_their_flows, 0, FM_COUNT(layouts));
	tcase_add_test(tests, entries_and_sweeps_override_the_top);
	tcase_add_test(tests, flags_override_the_file);
	tcase_add_test(tests, a_mix_gives_each_initiator_its_parts);
	tcase_add_test(tests, agents_mixes_and_patterns_can_be_swept);
	tcase_add_test(tests, a_list_at_the_top_is_only_a_default);
	tcase_add_loop_test(tests, files_read_the_same_however_they_were_saved, 0, 4);
	tcase_add_test(tests, a_setting_goes_to_the_patterns_that_have_a_use_for_it);
	tcase_add_test(tests, a_replay_keeps_the_defaults_of_its_day);
	tcase_add_test(tests, a_saved_run_makes_the_same_plan);
	tcase_add_loop_test(tests, every_link_has_exactly_two_ends, 0, 20);
}
