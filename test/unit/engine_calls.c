/* Calls, drawn sizes and scattered buffers, in virtual time. */
#include <stdlib.h>
#include <string.h>

#include "engine/shape.h"
#include "engine_rig.h"
#include "unit.h"

#define MS FM_MILLISECOND
#define RUN(...) rig_run(&(struct rig_script){.provider = "shm", __VA_ARGS__})
#define PROMPTLY (100 * RIG_TICK)

static const char *kind_of(const struct rig_outcome *run)
{
	return json_string_value(json_object_get(run->report, "kind"));
}

START_TEST(a_call_is_timed_until_its_reply_and_counts_both_messages)
{
	const struct rig_outcome *run =
		RUN(.settings = "pattern=rpc reply-size=1000 depth=1 iterations=10 delay=1ms",
		    .stall_from = 1, .stall_until = 21 * MS);

	ck_assert_str_eq(kind_of(run), "round_trip");
	ck_assert_uint_eq(run->latency.count, 10);
	ck_assert_uint_lt(run->latency.max - 20 * MS + PROMPTLY, 2 * PROMPTLY);
	ck_assert_uint_eq(run->tally.bytes, 10080);
	ck_assert_double_le(run->latency.sum, (double)(run->end - run->begin));
}
END_TEST

START_TEST(an_open_loop_of_calls_shows_a_stall_in_every_call_that_waited)
{
	/* 1008 B per call, so a call per millisecond. */
	const struct rig_outcome *run =
		RUN(.settings = "pattern=rpc reply-size=1000 rate=1008kB/s duration=20ms depth=2",
		    .stall_from = 4500 * FM_MICROSECOND, .stall_until = 15 * MS);

	ck_assert_str_eq(kind_of(run), "response");
	ck_assert_uint_eq(run->tally.offered, 20);
	ck_assert_uint_eq(run->latency.count, 20);
	ck_assert_double_eq_tol(run->latency.sum, 55 * MS, 20 * PROMPTLY);
}
END_TEST

START_TEST(a_call_that_fans_out_waits_for_its_last_reply)
{
	const struct rig_outcome *run =
		RUN(.settings = "pattern=rpc reply-size=100 depth=4 iterations=4 delay=1ms",
		    .further_targets = 2, .stall_from = 1, .stall_until = 11 * MS);

	ck_assert_uint_eq(run->tally.offered, 4);
	ck_assert_uint_eq(run->tally.delivered, 4);
	ck_assert_uint_eq(run->tally.bytes, 4UL * 3 * 108);
	ck_assert_uint_gt(fm_histogram_min(&run->latency), 10 * MS - PROMPTLY);
	ck_assert_uint_eq(rig_flow_tally(run, 2).completed, 4);
	ck_assert_uint_lt(rig_flow_end(run, 2), 2 * MS);
}
END_TEST

START_TEST(a_stalled_server_is_named_and_is_sent_no_more_than_its_credits)
{
	const struct rig_outcome *run =
		RUN(.settings = "pattern=rpc duration=1s delay=1ms receives=5 timeout=20ms",
		    .further_targets = (uint32_t)_i, .stall_from = 1);

	ck_assert_int_eq(run->state, FM_THREAD_FAILED);
	ck_assert_int_eq(run->failure.peer, 1);
	ck_assert_uint_eq(rig_flow_tally(run, 0).unfinished, 5);
	ck_assert_uint_eq(run->tally.completed, 0);
	ck_assert(fm_tally_balances(&run->tally));
}
END_TEST

static const char *pick(struct fm_random *random, const char *const *choices, uint32_t count)
{
	return choices[fm_random_below(random, count)];
}

#define PICK(random, ...) \
	pick(random, (const char *const[]){__VA_ARGS__}, \
	     FM_COUNT(((const char *const[]){__VA_ARGS__})))

static void check_random_calls(uint64_t seed)
{
	struct fm_random random = fm_random_stream(16, seed);
	uint32_t servers = 1 + fm_random_below(&random, 3);
	uint32_t degree = 1 + fm_random_below(&random, servers);
	bool halts = seed % 3 == 0;
	const char *load =
		PICK(&random, "depth=1", "depth=7 batch=3", "rate=50000/s arrival=poisson",
		     "rate=1000000/s backlog=9", "receives=2", "total-depth=5");
	const char *op = PICK(&random, "send", "tagged", "write-data");
	const char *more = PICK(&random, "verify=true", "inject=off", "choice=random");
	char *settings = fm_format("pattern=rpc size=3 reply-size=500 iterations=200 warmup=200us "
				   "degree=%u op=%s %s %s",
				   degree, op, load, more);
	const struct rig_outcome *run =
		RUN(.settings = settings, .further_targets = servers - 1,
		    .halt_at = halts ? MS / 2 : 0, .stall_from = halts ? MS / 3 : 0);
	uint64_t requests = 0;

	for (uint32_t i = 0; i < servers; i++)
		requests += rig_flow_tally(run, i).completed;
	ck_assert_msg(run->state != FM_THREAD_FAILED, "%s: %s", settings, run->failure.error.text);
	ck_assert_msg(fm_tally_balances(&run->tally), "%s", settings);
	ck_assert_uint_eq(run->latency.count, run->tally.completed);
	ck_assert(halts ||
		  (run->tally.offered == 200 && requests == run->tally.completed * degree));
	ck_assert(halts || run->tally.bytes == run->tally.delivered * degree * 503);
	free(settings);
}

START_TEST(any_calls_are_accounted_for_however_they_end)
{
	for (uint64_t seed = 0; seed < 24; seed++)
		check_random_calls(seed);
}
END_TEST

START_TEST(drawn_sizes_are_counted_exactly_and_follow_the_seed)
{
	static const char *const cases[] = {"op=send", "op=write", "op=read",
					    "rate=100000/s warmup=1ms", "pattern=rpc reply-size=1"};
	static const char *const runs[] = {"warmup=0", "warmup=1ms", "seed=2"};
	/* One class, in which the count and the bytes tell how many of each size there were. */
	const struct fm_cdf_point points[] = {{2000, 0.75}, {3001, 1}};
	struct fm_distribution *sizes = fm_distribution_new(points, FM_COUNT(points), true);
	uint64_t bytes[FM_COUNT(runs)];

	for (size_t i = 0; i < FM_COUNT(runs); i++) {
		char *settings = fm_format("iterations=400 %s %s", runs[i], cases[_i]);
		const struct rig_outcome *run = RUN(.settings = settings, .sizes = sizes);

		bytes[i] = run->tally.bytes - (strstr(settings, "rpc") ? 400 : 0) - 400UL * 2000;
		ck_assert_uint_eq(run->latency.count, 400);
		ck_assert_uint_eq(bytes[i] % 1001, 0);
		ck_assert_double_eq_tol((double)bytes[i] / 1001, 100, 35);
		free(settings);
	}
	ck_assert_uint_eq(bytes[0], bytes[1]);
	ck_assert_uint_ne(bytes[0], bytes[2]);
	fm_distribution_free(sizes);
}
END_TEST

START_TEST(scattering_visits_every_buffer_and_no_neighbour_next)
{
	for (uint64_t buffers = 7; buffers < 300; buffers++) {
		struct fm_task task = {.settings = {.scatter = true, .working_set = buffers * 64}};
		struct fm_shape shape = {.largest = 64};
		const struct fm_area area = {.stride = 1, .count = (uint32_t)buffers};
		bool seen[300] = {false};
		uint64_t distinct = 0;

		fm_shape_choose_sizes(&task, &shape);
		for (uint64_t turn = 0; turn < buffers; turn++) {
			distinct += !seen[fm_area_at(&area, turn * shape.leap)];
			seen[fm_area_at(&area, turn * shape.leap)] = true;
		}
		ck_assert_uint_eq(distinct, buffers);
		ck_assert(shape.leap > 1 && shape.leap < buffers - 1);
	}
}
END_TEST

FM_SUITE(engine_calls)
{
	tcase_add_test(tests, a_call_is_timed_until_its_reply_and_counts_both_messages);
	tcase_add_test(tests, an_open_loop_of_calls_shows_a_stall_in_every_call_that_waited);
	tcase_add_test(tests, a_call_that_fans_out_waits_for_its_last_reply);
	tcase_add_loop_test(tests, a_stalled_server_is_named_and_is_sent_no_more_than_its_credits,
			    0, 2);
	tcase_add_test(tests, any_calls_are_accounted_for_however_they_end);
	tcase_add_loop_test(tests, drawn_sizes_are_counted_exactly_and_follow_the_seed, 0, 5);
	tcase_add_test(tests, scattering_visits_every_buffer_and_no_neighbour_next);
}
