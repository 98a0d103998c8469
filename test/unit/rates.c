/* The rates of several flows: on made-up reports, and the engine's part in virtual time. */
#include <stdlib.h>

#include "engine_rig.h"
#include "fake_root.h"
#include "record_json.h"
#include "unit.h"

#define MS FM_MILLISECOND
#define assert_rate(row, path, expected) \
	ck_assert_double_eq_tol(fm_number_at(row, path), expected, 0.01 * (expected))

enum { SIZE = 1000, FLOWS = 2, AGENTS = 2 * FLOWS };

/* It opens at `begin`, and moves operations at one rate per second and then at another. */
struct pace {
	double begin;
	struct {
		double until, rate;
	} stretches[2];
};

static uint64_t ns(double seconds)
{
	return (uint64_t)(seconds * 1e9);
}

/* `count` is in operations of `size` bytes. */
static json_t *tally_of(uint64_t count, uint64_t size)
{
	return fm_tally_to_json(&(struct fm_tally){.offered = count,
						   .completed = count,
						   .received = count,
						   .delivered = count,
						   .bytes = count * size});
}

/* The report of an agent that initiates one flow, with all its operations in that part. */
static json_t *report_of(const struct pace *pace, const struct fm_entry *entry, size_t flow)
{
	size_t part = flow % entry->part_count;
	uint64_t size = entry->parts[part].size;
	struct fm_progress progress;
	uint64_t count = 0;
	double now = pace->begin;

	fm_progress_init(&progress, 64);
	fm_progress_restart(&progress, ns(now), 0);
	for (size_t i = 0; i < FM_COUNT(pace->stretches); i++)
		while (now + 1e-9 < pace->stretches[i].until) {
			now += 1 / pace->stretches[i].rate;
			fm_progress_add(&progress, ns(now), ++count * size);
		}
	fm_progress_end(&progress, ns(now), count * size);

	json_int_t begin = (json_int_t)ns(pace->begin);
	json_int_t end = (json_int_t)ns(now);
	json_t *report =
		json_pack("{sI sI so s[{si sI so s{sI s[o]}}]}", "begin_ns", begin, "end_ns", end,
			  "tally", tally_of(count, size), "flows", "flow", (int)flow, "end_ns", end,
			  "tally", tally_of(count, size), "run", "begin_ns", begin, "progress",
			  fm_progress_to_json(&progress, 0));

	if (entry->part_count > 1)
		json_object_set_new(report, "parts",
				    json_pack("[{so} {so}]", "tally",
					      tally_of(part == 0 ? count : 0, size), "tally",
					      tally_of(part == 1 ? count : 0, size)));
	fm_progress_free(&progress);
	return report;
}

static void run_repeat(struct fm_record *record, const struct pace *paces)
{
	static const struct fm_offer offer = {.provider = "p", .endpoint = FM_ENDPOINT_RDM};
	struct fm_task *tasks = fm_entry_tasks(record->entry, AGENTS);

	fm_record_begin(record, AGENTS);
	for (uint32_t agent = 0; agent < AGENTS; agent++)
		fm_record_placement(record, agent,
				    &(struct fm_placement){.agent = agent, .offer = &offer},
				    &tasks[agent], "host");
	for (size_t agent = 0; agent < AGENTS; agent++) {
		json_t *report = agent % 2 ? json_object()
					   : report_of(&paces[agent / 2], record->entry, agent / 2);

		json_object_set_new(report, "end",
				    json_pack("{sf sf sf}", "user_seconds", 1.0, "system_seconds",
					      0.0, "cpu_seconds", 1.0));
		ck_assert_int_eq(add_json_report(record, agent, report), 0);
		json_decref(report);
	}
	fm_record_finish(record, NULL);
	fm_tasks_free(tasks, AGENTS);
}

/* Agent 0 sends to 1, and 2 to 3. With two parts, each flow has one of them. */
static json_t *row_of(const struct pace (*repeats)[FLOWS], size_t repeat_count, size_t parts)
{
	struct fm_flow flows[FLOWS] = {{0, 1, 1, 0}, {2, 3, 1, 0}};
	struct fm_entry entry = {.parts = {{.op = FM_OP_SEND, .size = SIZE, .weight = 1},
					   {.op = FM_OP_SEND, .size = 10, .weight = 1}},
				 .part_count = parts,
				 .flows = flows,
				 .flow_count = FLOWS};
	struct fm_record record;

	fm_settings_init(&entry.settings);
	entry.settings.warmup_ns = 0;
	fm_record_init(&record, &entry);
	for (size_t i = 0; i < repeat_count; i++)
		run_repeat(&record, repeats[i]);

	json_t *row = json_row(&record, &(struct fm_error){0});

	fm_record_free(&record);
	return row;
}

static const struct {
	struct pace paces[FLOWS];
	double rates[FLOWS];
	bool doubted;
} pairs[] = {
	/* On separate links, one of which drains slowly. */
	{{{0, {{1.5, 1000}}}, {0, {{5, 200}}}}, {1000, 200}, false},
	/* The same with a count, which the slow one takes a hundred times as long over. */
	{{{0, {{1, 1000}}}, {0, {{100, 10}}}}, {1000, 10}, false},
	/* On one link of 1000 a second, which the second has to itself in the end. */
	{{{0, {{1, 800}}}, {0, {{1, 200}, {2, 1000}}}}, {800, 200}, false},
	/* On one link, which each has to itself for a while. */
	{{{0, {{0.2, 1000}, {2, 500}}}, {0.2, {{2, 500}, {3, 1000}}}}, {500, 500}, false},
	/* So briefly together that one retransmission could shift the rates. */
	{{{0, {{0.25, 1000}}}, {0, {{1, 200}}}}, {1000, 200}, true},
	/* One after the other: nothing tells whether they share a link. */
	{{{0, {{1, 1000}}}, {1, {{2, 1000}}}}, {500, 500}, true},
	/* One message each, which end close together. */
	{{{0, {{0.8, 1.25}}}, {0, {{1, 1}}}}, {1, 1}, true},
};

START_TEST(a_rate_is_what_arrived_while_all_flows_ran)
{
	json_t *row = row_of(&pairs[_i].paces, 1, 1);
	const double *rates = pairs[_i].rates;
	double sum = fm_number_at(row, "flows.0.ops_per_second") +
		     fm_number_at(row, "flows.1.ops_per_second");

	assert_rate(row, "flows.0.ops_per_second", rates[0]);
	assert_rate(row, "flows.1.bytes_per_second", rates[1] * SIZE);
	assert_rate(row, "ends.2.ops_per_second", rates[1]);
	ck_assert_double_eq_tol(fm_number_at(row, "ops_per_second"), sum, 1e-6);
	ck_assert_double_eq_tol(fm_number_at(row, "repeats.0.bytes_per_second"), sum * SIZE, 1e-3);
	assert_rate(row, "cpu.ns_per_op", AGENTS * 1e9 / sum);
	ck_assert(fm_text_is(row, "notices.0.code", "short-overlap") == pairs[_i].doubted);
	json_decref(row);
}
END_TEST

START_TEST(repeats_and_parts_keep_to_the_same_spans)
{
	static const struct pace repeats[][FLOWS] = {{{0, {{1, 1000}}}, {0, {{5, 200}}}},
						     {{0, {{3, 600}}}, {0, {{4, 200}}}}};
	json_t *row = row_of(repeats, 2, 2);

	assert_rate(row, "seconds", 9);
	assert_rate(row, "rate_seconds", 4);
	assert_rate(row, "repeats.0.ops_per_second", 1200);
	assert_rate(row, "repeats.1.ops_per_second", 800);
	assert_rate(row, "ops_per_second", 900);
	assert_rate(row, "bytes_per_second", 700 * SIZE + 200 * 10);
	assert_rate(row, "parts.0.ops_per_second", 700);
	assert_rate(row, "parts.1.bytes_per_second", 200 * 10);
	ck_assert_double_eq(fm_number_at(row, "ops.completed"), 1000 + 1000 + 1800 + 800);
	json_decref(row);
}
END_TEST

START_TEST(progress_that_runs_backwards_is_refused)
{
	static const char *const texts[] = {"[]", "[5, 1, 4, 2]", "[1, 5, 2, 4]", "[-1, 0]"};
	json_t *json = json_loads(texts[_i], 0, NULL);
	struct fm_progress progress = {0};

	ck_assert_int_eq(fm_progress_from_json(json, &progress), -1);
	fm_progress_free(&progress);
	json_decref(json);
}
END_TEST

static const char *const loads[] = {
	"size=8",
	"time-ops=true",
	"op=write",
	"op=read time-ops=true",
	"op=write batch=4 endpoints=2",
	"verify=true time-ops=true",
	"window=batch",
	"op=write window=batch",
	"op=fetch-add",
};

/* The target stands still from before the warm-up's end until long after it. */
START_TEST(a_slow_warm_up_neither_delays_the_window_nor_enters_its_counts)
{
	char *settings = fm_format("warmup=2ms iterations=1001 %s", loads[_i]);

	fm_test_load_double("strict");

	const struct rig_outcome *run = rig_run(&(struct rig_script){
		"strict", settings, .concurrent = true, .stall_from = MS, .stall_until = 30 * MS});
	const json_t *flow = fm_at(run->report, "flows.0");
	const json_t *points = fm_at(flow, "run.progress.0");

	ck_assert_msg(run->state == FM_THREAD_DONE, "%s", run->failure.error.text);
	ck_assert_uint_lt(run->begin - 12 * MS, MS);
	ck_assert(json_is_true(fm_at(flow, "run.loaded")));
	ck_assert_uint_eq(run->tally.offered, 1001);
	ck_assert_uint_eq(run->tally.completed, 1001);
	ck_assert_uint_eq(run->tally.received, strstr(settings, "op=") ? 0 : 1001);
	ck_assert_uint_eq(run->latency.count, strstr(settings, "time-ops") ? 1001 : 0);
	ck_assert_uint_le(run->latency.max, run->end - run->begin);
	ck_assert_uint_ge(run->tally.delivered, 1001);
	ck_assert_uint_le(
		(uint64_t)json_integer_value(json_array_get(points, json_array_size(points) - 2)),
		run->end);
	free(settings);
}
END_TEST

START_TEST(a_single_flow_waits_for_its_warm_up)
{
	const struct rig_outcome *run = rig_run(&(struct rig_script){
		"shm", "warmup=2ms iterations=1001", .stall_from = MS, .stall_until = 30 * MS});

	ck_assert_uint_ge(run->begin, 30 * MS);
	ck_assert_uint_eq(run->tally.delivered, 1001);
}
END_TEST

/* On shm, writes go on completing while the target stands still. */
START_TEST(writes_count_as_arrived_only_once_a_marker_has)
{
	const struct rig_outcome *run = rig_run(&(struct rig_script){
		"shm", "op=write size=1k duration=30ms interval=5ms", .concurrent = true,
		.stall_from = 9 * MS, .stall_until = 21 * MS});

	ck_assert_uint_gt(run->intervals[0].delivered, 0);
	ck_assert_uint_eq(run->intervals[2].delivered + run->intervals[3].delivered, 0);
	ck_assert_uint_eq(run->tally.delivered, run->tally.offered);
}
END_TEST

FM_SUITE(rates)
{
	tcase_add_loop_test(tests, a_rate_is_what_arrived_while_all_flows_ran, 0, FM_COUNT(pairs));
	tcase_add_test(tests, repeats_and_parts_keep_to_the_same_spans);
	tcase_add_loop_test(tests, progress_that_runs_backwards_is_refused, 0, 4);
	tcase_add_loop_test(tests, a_slow_warm_up_neither_delays_the_window_nor_enters_its_counts,
			    0, FM_COUNT(loads));
	tcase_add_test(tests, a_single_flow_waits_for_its_warm_up);
	tcase_add_test(tests, writes_count_as_arrived_only_once_a_marker_has);
}
