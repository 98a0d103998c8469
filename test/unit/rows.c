/* Known answers for the merging of agents' reports into a row. */
#include <stdlib.h>

#include "fabmark/clock.h"
#include "load/curve.h"
#include "record_json.h"
#include "unit.h"

enum { AGENTS = 3 };

#define assert_near(row, path, expected) \
	ck_assert_double_eq_tol(fm_number_at(row, path), expected, 0.005 * (expected) + 1e-9)
#define assert_exactly(row, path, expected) ck_assert_double_eq(fm_number_at(row, path), expected)

/* Agents 1 and 2 send to agent 0. */
struct scene {
	struct fm_flow flows[2];
	struct fm_entry entry;
	struct fm_offer offer;
	struct fm_record record;
	struct fm_row_intervals settled;
	json_t *row;
	struct fm_error error;
};

static void set_up(struct scene *scene, enum fm_pattern pattern, enum fm_op op)
{
	static uint32_t everyone[AGENTS] = {0, 1, 2};

	*scene = (struct scene){
		.flows = {{.from = 1, .endpoints = 1}, {.from = 2, .endpoints = 1}},
		.entry = {.parts = {{.op = op, .size = 1000, .weight = 1}}, .part_count = 1},
		.offer = {.provider = "p", .endpoint = FM_ENDPOINT_RDM, .device.name = "d0"},

	};
	fm_settings_init(&scene->entry.settings);
	scene->entry.settings.pattern = pattern;
	scene->entry.settings.warmup_ns = 0;
	scene->entry.flows = scene->flows;
	scene->entry.flow_count = pattern == FM_PATTERN_SST ? 0 : 2;
	if (pattern == FM_PATTERN_SST || pattern == FM_PATTERN_INCAST)
		scene->entry.members =
			(struct fm_agent_list){everyone, pattern == FM_PATTERN_SST ? AGENTS : 1};
	fm_record_init(&scene->record, &scene->entry);
}

static void begin(struct scene *scene)
{
	static const char *const hosts[AGENTS] = {"a", "b", "c"};
	struct fm_task *tasks = fm_entry_tasks(&scene->entry, AGENTS);

	fm_record_begin(&scene->record, AGENTS);
	for (uint32_t agent = 0; agent < AGENTS; agent++) {
		int cpu = (int)agent;
		const struct fm_placement placement = {
			.agent = agent, .threads = 1, .offer = &scene->offer, .cpus = &cpu};

		fm_record_placement(&scene->record, agent, &placement, &tasks[agent], hosts[agent]);
	}
	fm_tasks_free(tasks, AGENTS);
}

/* `count` operations of 1000 bytes that all arrived, each after `latency_ns`. */
static json_t *work(uint64_t count, uint64_t latency_ns)
{
	struct fm_histogram *histogram = fm_alloc(1, sizeof(*histogram));
	const struct fm_tally tally = {.offered = count,
				       .completed = count,
				       .received = count,
				       .delivered = count,
				       .bytes = 1000 * count};

	for (uint64_t i = 0; latency_ns && i < count; i++)
		fm_histogram_add(histogram, latency_ns);

	json_t *json =
		json_pack("{ss so so}", "kind", "completion", "tally", fm_tally_to_json(&tally),
			  "latency", fm_histogram_to_json(histogram));

	free(histogram);
	return json;
}

static json_t *with(json_t *json, const char *tally_field, json_int_t value)
{
	json_object_set_new(json_object_get(json, "tally"), tally_field, json_integer(value));
	return json;
}

static void report(struct scene *scene, size_t agent, double begin, double end, json_t *json)
{
	json_object_set_new(json, "begin_ns", json_integer((json_int_t)(begin * 1e9)));
	json_object_set_new(json, "end_ns", json_integer((json_int_t)(end * 1e9)));
	if (scene->entry.flow_count > 0 && agent > 0)
		json_object_set_new(json, "flows",
				    json_pack("[{si sO}]", "flow", (int)agent - 1, "tally",
					      json_object_get(json, "tally")));
	ck_assert_int_eq(add_json_report(&scene->record, agent, json), 0);
	json_decref(json);
}

static void interval(struct scene *scene, size_t agent, uint64_t index, json_t *json)
{
	json_object_set_new(json, "index", json_integer((json_int_t)index));
	ck_assert_int_eq(add_json_interval(&scene->record, agent, json), 0);
	json_decref(json);
}

static const json_t *finish(struct scene *scene)
{
	fm_record_finish(&scene->record, &scene->settled);
	scene->error = (struct fm_error){0};
	fm_record_check(&scene->record, &scene->error);
	json_decref(scene->row);
	scene->row = json_row(&scene->record, &scene->error);
	return scene->row;
}

static void tear_down(struct scene *scene)
{
	fm_record_free(&scene->record);
	FM_CLEAR_LIST(fm_row_interval, &scene->settled);
	json_decref(scene->row);
}

static const char *notice(const json_t *row, const char *code)
{
	FM_EACH(each, fm_at(row, "notices"))
		if (fm_text_is(each, "code", code))
			return fm_text_at(each, "text");
	return NULL;
}

START_TEST(flows_that_run_one_after_the_other_share_one_window)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	scene.offer.link_speed = 1000000000;
	begin(&scene);
	report(&scene, 1, 0, 1, work(125000, 0));
	report(&scene, 2, 1, 2, work(125000, 0));

	const json_t *row = finish(&scene);

	ck_assert_str_eq(fm_text_at(row, "status"), "ok");
	assert_exactly(row, "seconds", 2);
	assert_exactly(row, "ops_per_second", 125000);
	assert_exactly(row, "bytes_per_second", 125e6);
	assert_exactly(row, "flows.1.from", 2);
	assert_exactly(row, "flows.1.bytes_per_second", 62.5e6);
	ck_assert_ptr_null(fm_at(row, "latency"));
	ck_assert_ptr_null(notice(row, "above-link-speed"));
	tear_down(&scene);
}

START_TEST(a_sink_that_takes_more_than_its_link_carries_is_noticed)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_WRITE);
	scene.offer.link_speed = 1000000000;
	begin(&scene);
	report(&scene, 1, 0, 1, work(100000, 0));
	report(&scene, 2, 0, 1, work(100000, 0));

	const json_t *row = finish(&scene);

	ck_assert_ptr_nonnull(strstr(notice(row, "above-link-speed"), "d0 on a"));
	ck_assert_msg(!fm_at(row, "ops.received") && !fm_at(row, "ops.lost"),
		      "the target does not see plain writes");
	tear_down(&scene);
}

START_TEST(percentiles_come_from_merged_histograms_and_rates_from_all_repeats)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	begin(&scene);
	report(&scene, 1, 0, 1, work(9000, 1000));
	report(&scene, 2, 0, 1, work(200, 500000));
	finish(&scene);
	begin(&scene);
	report(&scene, 1, 0, 3, work(799, 1000));
	report(&scene, 2, 0, 3, work(1, 7654321));

	const json_t *row = finish(&scene);

	assert_exactly(row, "ops_per_second", 2500);
	assert_exactly(row, "repeats.0.ops_per_second", 9200);
	assert_exactly(row, "latency.count", 10000);
	assert_near(row, "latency.p50_ns", 1000);
	assert_near(row, "latency.p99_ns", 500000);
	assert_exactly(row, "latency.max_ns", 7654321);
	assert_exactly(row, "latency.mean_ns", (9799000.0 + 200 * 500000.0 + 7654321) / 10000);
	assert_exactly(row, "latency.histogram.0.2", 9799);
	ck_assert_str_eq(fm_text_at(row, "latency.uncertain.0"), "p9999_ns");
	assert_near(row, "flows.1.latency.p50_ns", 500000);
	assert_near(row, "ends.1.latency.p99_ns", 1000);
	tear_down(&scene);
}

START_TEST(drops_spoil_the_tail_and_the_rate_and_meet_no_objective)
{
	struct fm_objective objective;
	struct scene scene;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	scene.entry.settings.rate = (struct fm_rate){80e6, true};
	begin(&scene);
	report(&scene, 1, 0, 1, work(10000, 1000));
	report(&scene, 2, 0, 1, with(with(work(5000, 1000), "offered", 10000), "dropped", 5000));

	const json_t *row = finish(&scene);

	assert_exactly(row, "offered_per_second", 20000);
	ck_assert_str_eq(fm_text_at(row, "latency.uncertain.0"), "p90_ns");
	ck_assert_ptr_nonnull(notice(row, "rate-not-reached"));
	ck_assert_int_eq(fm_objective_parse("p50=1s", &objective, &scene.error), 0);

	struct fm_row typed;

	fm_record_row(&scene.record, &scene.error, &typed);
	ck_assert(!fm_objective_is_met(&objective, &typed));
	FM_CLEAR(fm_row, &typed);
	tear_down(&scene);
}

START_TEST(rates_count_what_arrived)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	begin(&scene);
	report(&scene, 1, 0, 1,
	       with(with(with(work(900, 0), "offered", 1000), "completed", 1000), "lost", 100));
	report(&scene, 2, 0, 1, work(0, 0));

	const json_t *row = finish(&scene);

	ck_assert_str_eq(fm_text_at(row, "status"), "ok");
	assert_exactly(row, "ops_per_second", 900);
	ck_assert_ptr_nonnull(strstr(notice(row, "loss"), "100 of 1000"));
	tear_down(&scene);
}

static const struct {
	const char *field; /* Of the tally, which gets one more. */
	json_int_t offered;
	bool allow_unfinished;
	uint64_t min_completions;
	const char *reason;
} verdicts[] = {
	{"retries", 101, false, 0, "do not add up"},
	{"failed", 101, false, 0, "1 of 101 operations failed"},
	{"unfinished", 101, false, 0, "unfinished"},
	{"unfinished", 101, true, 0, NULL},
	{"retries", 100, false, 101, "min-completions"},
	{"retries", 100, false, 100, NULL},
};

START_TEST(what_fails_a_row)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	scene.entry.settings.allow_unfinished = verdicts[_i].allow_unfinished;
	scene.entry.settings.min_completions = verdicts[_i].min_completions;
	begin(&scene);
	report(&scene, 1, 0, 1,
	       with(with(work(100, 0), "offered", verdicts[_i].offered), verdicts[_i].field, 1));

	const json_t *row = finish(&scene);

	ck_assert_str_eq(fm_text_at(row, "status"), verdicts[_i].reason ? "failed" : "ok");
	ck_assert(!verdicts[_i].reason || strstr(fm_text_at(row, "reason"), verdicts[_i].reason));
	assert_exactly(row, "ops_per_second", 100);
	tear_down(&scene);
}

START_TEST(a_row_that_never_ran_has_the_same_fields)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);

	json_t *skipped = json_row(&scene.record, &(struct fm_error){FM_UNSUPPORTED, "no"});

	begin(&scene);
	report(&scene, 1, 0, 1, work(100, 5));

	const json_t *measured = finish(&scene);
	const char *key;
	const json_t *value;

	ck_assert_uint_eq(json_object_size(skipped), json_object_size(measured));
	json_object_foreach(skipped, key, value)
		ck_assert_msg(json_object_get(measured, key), "%s", key);
	ck_assert_str_eq(fm_text_at(skipped, "status"), "skipped");
	ck_assert(!fm_at(skipped, "ops_per_second") && !fm_at(skipped, "ops.offered"));
	json_decref(skipped);
	tear_down(&scene);
}

START_TEST(intervals_add_up_and_include_idle_and_partial_ones)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	begin(&scene);
	interval(&scene, 1, 0, work(100, 1000));
	interval(&scene, 2, 0, work(50, 1000));
	fm_record_settle(&scene.record, 1, &scene.settled);
	ck_assert_double_eq(scene.settled.items[0].figures.ops_per_second, 150);
	interval(&scene, 1, 2, work(100, 90000));
	interval(&scene, 1, 3, work(30, 1000));
	report(&scene, 1, 0, 3.5, work(230, 1000));
	report(&scene, 2, 0, 1, work(50, 1000));

	const json_t *row = finish(&scene);

	ck_assert_uint_eq(scene.settled.count, 4);
	FM_EACH(kept, fm_at(row, "intervals")) {
		json_t *shown = FM_ENCODE(fm_row_interval, &scene.settled.items[kept_index]);

		ck_assert(json_equal(shown, kept));
		json_decref(shown);
	}
	ck_assert_uint_eq(fm_count_at(row, "intervals"), 4);
	assert_exactly(row, "intervals.1.ops_per_second", 0);
	assert_exactly(row, "intervals.3.seconds", 0.5);
	assert_exactly(row, "intervals.3.ops_per_second", 60);
	assert_exactly(row, "idle_intervals", 1);
	assert_exactly(row, "worst_interval.index", 2);
	tear_down(&scene);
}

START_TEST(intervals_start_when_the_warm_up_has_drained)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	begin(&scene);
	interval(&scene, 1, 1, work(50, 0));
	interval(&scene, 1, 2, work(100, 0));
	report(&scene, 1, 1.5, 3, work(150, 0));

	const json_t *row = finish(&scene);

	ck_assert_uint_eq(fm_count_at(row, "intervals"), 2);
	assert_exactly(row, "intervals.1.start_seconds", 0.5);
	assert_exactly(row, "worst_interval.ops_per_second", 100);
	assert_exactly(row, "idle_intervals", 0);
	tear_down(&scene);
}

START_TEST(what_is_counted_outside_the_window_joins_its_nearest_interval)
{
	struct scene scene;
	json_t *early = work(64, 0);

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	begin(&scene);
	json_object_set_new(early, "begin_ns", json_integer(2500000000));
	interval(&scene, 1, 0, early);
	interval(&scene, 1, 3, work(100, 0));
	interval(&scene, 1, 5, work(36, 0));
	fm_record_settle(&scene.record, 6, &scene.settled);
	report(&scene, 1, 2.5, 4, work(200, 0));

	const json_t *row = finish(&scene);

	ck_assert_uint_eq(fm_count_at(row, "intervals"), 2);
	assert_exactly(row, "intervals.0.ops.completed", 64);
	assert_exactly(row, "intervals.1.ops.completed", 136);
	ck_assert_int_eq(scene.settled.items[0].figures.ops.completed, 64);
	tear_down(&scene);
}

START_TEST(operations_that_did_the_wrong_thing_leave_no_figure)
{
	struct scene scene;
	json_t *spoilt = work(100, 1000);

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_FETCH_ADD);
	begin(&scene);
	report(&scene, 1, 0, 1, work(100, 1000));
	finish(&scene);
	begin(&scene);
	json_object_set_new(spoilt, "spoilt", json_true());
	report(&scene, 1, 0, 1, spoilt);

	const json_t *row = finish(&scene);

	ck_assert_str_eq(fm_text_at(row, "status"), "failed");
	ck_assert(!fm_at(row, "ops_per_second") && !fm_at(row, "latency") &&
		  !fm_at(row, "repeats.0") && !fm_at(row, "ends.1.latency"));
	tear_down(&scene);
}

START_TEST(a_long_run_keeps_a_bounded_number_of_intervals_and_its_worst)
{
	enum { LENGTH = 5000 };
	struct scene scene;
	double completed = 0;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	begin(&scene);
	for (uint64_t i = 0; i <= LENGTH; i++) {
		interval(&scene, 1, i, work(i == 1234 ? 1 : 2, 0));
		fm_record_settle(&scene.record, FM_MIN(i, LENGTH - 1U), NULL);
	}
	report(&scene, 1, 0, LENGTH + 0.001, work(2 * LENGTH + 1, 0));

	const json_t *row = finish(&scene);

	FM_EACH(each, fm_at(row, "intervals"))
		completed += fm_number_at(each, "ops.completed");
	ck_assert_double_eq(completed, 2 * LENGTH + 1);
	ck_assert_uint_eq(fm_count_at(row, "intervals"), LENGTH / 8);
	assert_exactly(row, "intervals.1.start_seconds", 8);
	assert_exactly(row, "intervals.1.ops_per_second", 2);
	assert_exactly(row, "worst_interval.index", 1234);
	ck_assert_ptr_nonnull(notice(row, "intervals-merged"));
	tear_down(&scene);
}

START_TEST(the_intervals_of_a_lost_agent_stand_in_for_its_report)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	begin(&scene);
	interval(&scene, 1, 0, with(work(100, 1000), "offered", 164));
	interval(&scene, 1, 1, work(300, 1000));

	const json_t *row = finish(&scene);

	assert_exactly(row, "ops_per_second", 200);
	assert_exactly(row, "ops.unfinished", 64);
	ck_assert_ptr_null(fm_at(row, "flows.0.ops_per_second"));
	tear_down(&scene);
}

START_TEST(a_table_counts_each_round_once)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_SST, FM_OP_SEND);
	begin(&scene);
	for (size_t member = 0; member < AGENTS; member++) {
		json_t *json = work(member == 1 ? 500 : 400, 1000);

		interval(&scene, member, 0, json_copy(json));
		json_object_set_new(json, "priority", json_integer(member == 1 ? 2 : 1));
		report(&scene, member, 0, 1, json);
	}
	const json_t *row = finish(&scene);

	assert_exactly(row, "ops_per_second", 500);
	assert_exactly(row, "latency.count", 500);
	assert_exactly(row, "intervals.0.ops.completed", 500);
	tear_down(&scene);
}

START_TEST(fairness_and_cpu_cost)
{
	struct scene scene;

	set_up(&scene, FM_PATTERN_INCAST, FM_OP_SEND);
	begin(&scene);
	for (size_t agent = 0; agent < AGENTS; agent++) {
		json_t *json = work(agent * agent * 100, 1000);

		json_object_set_new(json, "end",
				    json_pack("{sf sf sf}", "user_seconds", 0.3, "system_seconds",
					      0.7, "cpu_seconds", 2.0));
		report(&scene, agent, 0, 1, json);
	}
	const json_t *row = finish(&scene);

	assert_near(row, "fairness", 25.0 / (2 * 17));
	assert_near(row, "latency_fairness", 1);
	assert_near(row, "cpu.cores", 1.5);
	assert_near(row, "cpu.ns_per_op", 1.5e9 / 500);
	tear_down(&scene);
}

static const struct {
	const char *json;
	int status;
} odd_reports[] = {
	{"{\"flows\": [{\"flow\": 2}]}", -1},
	{"{\"flows\": [{\"flow\": -1}]}", -1},
	{"{\"flows\": [7]}", -1},
	{"{\"flows\": [{\"flow\": 0, \"run\": {\"progress\": [3]}}]}", -1},
	{"{\"parts\": [{}, {}]}", -1},
	{"{\"latency\": {\"min\": 9, \"max\": 1}}", -1},
	{"{\"end_ns\": \"1\", \"flows\": 3, \"end\": [], \"errors\": [1], \"kind\": 4}", 0},
	{"{\"end\": {\"agent\": 9, \"host\": \"x\", \"ops_per_second\": 5}}", 0},
};

START_TEST(a_malformed_report_is_refused_or_gives_no_figure)
{
	json_t *json = json_loads(odd_reports[_i].json, 0, NULL);
	struct scene scene;

	ck_assert_ptr_nonnull(json);
	set_up(&scene, FM_PATTERN_FLOWS, FM_OP_SEND);
	begin(&scene);
	ck_assert_int_eq(add_json_report(&scene.record, 1, json), odd_reports[_i].status);

	const json_t *row = finish(&scene);

	ck_assert_str_eq(fm_text_at(row, "status"), "failed");
	ck_assert_str_eq(fm_text_at(row, "ends.1.host"), "b");
	ck_assert(!fm_at(row, "ops_per_second") && !fm_at(row, "ends.1.ops_per_second"));
	json_decref(json);
	tear_down(&scene);
}

FM_SUITE(rows)
{
	tcase_add_loop_test(tests, a_malformed_report_is_refused_or_gives_no_figure, 0,
			    (int)FM_COUNT(odd_reports));
	tcase_add_test(tests, flows_that_run_one_after_the_other_share_one_window);
	tcase_add_test(tests, a_sink_that_takes_more_than_its_link_carries_is_noticed);
	tcase_add_test(tests, percentiles_come_from_merged_histograms_and_rates_from_all_repeats);
	tcase_add_test(tests, drops_spoil_the_tail_and_the_rate_and_meet_no_objective);
	tcase_add_test(tests, rates_count_what_arrived);
	tcase_add_loop_test(tests, what_fails_a_row, 0, (int)FM_COUNT(verdicts));
	tcase_add_test(tests, a_row_that_never_ran_has_the_same_fields);
	tcase_add_test(tests, intervals_add_up_and_include_idle_and_partial_ones);
	tcase_add_test(tests, intervals_start_when_the_warm_up_has_drained);
	tcase_add_test(tests, what_is_counted_outside_the_window_joins_its_nearest_interval);
	tcase_add_test(tests, operations_that_did_the_wrong_thing_leave_no_figure);
	tcase_add_test(tests, a_long_run_keeps_a_bounded_number_of_intervals_and_its_worst);
	tcase_add_test(tests, the_intervals_of_a_lost_agent_stand_in_for_its_report);
	tcase_add_test(tests, a_table_counts_each_round_once);
	tcase_add_test(tests, fairness_and_cpu_cost);
}
