/* Known answers of the engine, in virtual time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine_rig.h"
#include "fabmark/random.h"
#include "unit.h"

#define MS FM_MILLISECOND
#define RUN(...) rig_run(&(struct rig_script){.provider = "shm", __VA_ARGS__})
/* What a drain takes when nothing holds it up. */
#define PROMPTLY (100 * RIG_TICK)

static double percentile(const struct rig_outcome *run, double fraction, bool *uncertain)
{
	return fm_histogram_percentile(&run->latency, fraction,
				       run->tally.dropped + run->tally.unfinished, uncertain);
}

static double traced(const struct rig_outcome *run, size_t index, const char *field)
{
	return json_number_value(json_object_get(
		json_array_get(json_object_get(run->report, "trace"), index), field));
}

START_TEST(a_timed_window_holds_what_was_offered_in_it)
{
	const struct rig_outcome *run =
		RUN(.settings = "delay=1ms warmup=4ms duration=10ms cooldown=3ms interval=4ms");

	ck_assert_int_eq(run->state, FM_THREAD_DONE);
	ck_assert_uint_lt(run->begin - 5 * MS, PROMPTLY);
	ck_assert_uint_lt(run->end - run->begin - 10 * MS, PROMPTLY);
	ck_assert_uint_lt(run->ended_at - run->end - 3 * MS, PROMPTLY);
	ck_assert_uint_gt(run->tally.offered, 1000);
	ck_assert_uint_eq(run->tally.completed, run->tally.offered);
	ck_assert_uint_eq(run->tally.received, run->tally.offered);
	ck_assert_uint_eq(run->tally.bytes, 8 * run->tally.offered);
	ck_assert_double_eq_tol((double)run->intervals[1].delivered / (double)run->tally.delivered,
				0.4, 0.02);
	ck_assert_uint_eq(run->intervals[3].delivered, 0);
}
END_TEST

START_TEST(a_count_is_exact_whatever_else_runs_around_it)
{
	const char *const settings[] = {
		"iterations=1001 warmup=1ms cooldown=1ms",
		"iterations=1001 batch=8 endpoints=3",
		"iterations=1001 window=batch depth=7",
		"iterations=1001 rate=100000/s warmup=1ms cooldown=1ms batch=4",
		"iterations=1001 pattern=pingpong warmup=1ms cooldown=1ms",
		"duration=1s max-ops=1001",
	};
	const struct rig_outcome *run = RUN(.settings = settings[_i]);

	ck_assert_uint_eq(run->tally.offered, 1001);
	ck_assert_uint_eq(run->tally.delivered, 1001);
}
END_TEST

START_TEST(pingpong_samples_add_up_to_the_window)
{
	const struct rig_outcome *run = RUN(.settings = "pattern=pingpong iterations=100");

	ck_assert_uint_eq(run->latency.count, 100);
	ck_assert_double_eq_tol(2 * run->latency.sum, (double)(run->end - run->begin),
				3 * RIG_TICK);
}
END_TEST

START_TEST(the_window_closes_on_the_targets_acknowledgement)
{
	const struct rig_outcome *run =
		RUN(.settings = "iterations=10 delay=1ms", .stall_from = 1, .stall_until = 21 * MS);

	ck_assert_uint_eq(run->tally.delivered, 10);
	ck_assert_uint_lt(run->end - run->begin - 20 * MS + PROMPTLY, 2 * PROMPTLY);
}
END_TEST

START_TEST(credits_bound_what_a_stalled_target_is_sent)
{
	const struct rig_outcome *run =
		RUN(.settings = "duration=1s delay=1ms receives=20 timeout=100ms", .stall_from = 1);

	ck_assert_uint_eq(run->tally.offered, 20);
	ck_assert_uint_eq(run->tally.delivered, 0);
	ck_assert_int_eq(run->state, FM_THREAD_FAILED);
	ck_assert_uint_lt(run->ended_at - 100 * MS, 5 * MS);
	ck_assert_int_eq(run->failure.peer, 1);
	ck_assert(run->failure.stalled);
	ck_assert_str_eq(run->failure.error.text,
			 "beta has confirmed nothing for 100 ms, with 20 operations of 8 B "
			 "outstanding; a small first message had passed, but no operation since");
}
END_TEST

START_TEST(a_stall_says_whether_operations_had_passed_before)
{
	static const struct {
		const char *settings, *seen;
	} cases[] = {
		{"size=1k receives=20",
		 "20 operations of 1 KiB outstanding; earlier ones had arrived"},
		{"pattern=pingpong", "1 operation of 8 B outstanding; earlier ones had arrived"},
		{"op=fetch-add depth=4",
		 "4 operations of 8 B outstanding; earlier ones had arrived"},
	};
	char *settings = fm_format("duration=1s timeout=20ms %s", cases[_i].settings);
	const struct rig_outcome *run = RUN(.settings = settings, .stall_from = 2 * MS);

	ck_assert(run->failure.stalled);
	ck_assert_msg(strstr(run->failure.error.text, cases[_i].seen), "%s",
		      run->failure.error.text);
	free(settings);
}
END_TEST

START_TEST(a_bounded_drain_leaves_operations_unfinished)
{
	const struct rig_outcome *run =
		RUN(.settings = "rate=1000/s duration=20ms drain=5ms depth=4",
		    .stall_from = 9500 * FM_MICROSECOND);

	ck_assert_int_eq(run->state, FM_THREAD_DONE);
	ck_assert_uint_lt(run->ended_at - 25 * MS, PROMPTLY);
	ck_assert_uint_eq(run->tally.completed, 10);
	ck_assert_uint_eq(run->tally.unfinished, 4);
	ck_assert_uint_eq(run->tally.dropped, 6);
}
END_TEST

START_TEST(a_stop_closes_the_window_in_good_order)
{
	const struct rig_outcome *run = RUN(.settings = "duration=10s", .stop_at = 5 * MS);

	ck_assert_uint_lt(run->end - 5 * MS, MS + PROMPTLY);
	ck_assert_uint_gt(run->tally.offered, 0);
	ck_assert_uint_eq(run->tally.delivered, run->tally.offered);
}
END_TEST

START_TEST(fixed_arrivals_keep_their_times_one_batch_at_a_time)
{
	const struct rig_outcome *run =
		RUN(.settings =
			    "rate=48Mb/s size=1000 batch=2 warmup=5ms duration=100ms trace=1000");

	ck_assert_uint_eq(run->tally.offered, 600);
	ck_assert_uint_eq(run->begin, 5 * MS);
	ck_assert_uint_eq(run->end, 105 * MS);
	for (size_t i = 0; i < 600; i++)
		ck_assert_double_eq_tol(traced(run, i, "scheduled_ns"),
					5e6 + floor((double)i / 2) * 1e6 / 3, 1);
}
END_TEST

START_TEST(random_arrivals_have_the_mean_and_spread_of_their_kind)
{
	enum { COUNT = 5000 };
	const char *const kinds[] = {"poisson", "uniform"};
	const double variation[] = {1, sqrt(1.0 / 3)};
	char *settings = fm_format("rate=50000/s iterations=%d trace=%d arrival=%s", COUNT, COUNT,
				   kinds[_i]);
	const struct rig_outcome *run = RUN(.settings = settings);
	double mean = traced(run, COUNT - 1, "scheduled_ns") / COUNT;
	double squares = 0;

	for (size_t i = 1; i < COUNT; i++)
		squares += pow(traced(run, i, "scheduled_ns") - traced(run, i - 1, "scheduled_ns") -
				       mean,
			       2);
	ck_assert_double_eq_tol(mean, 20000, 1000);
	ck_assert_double_eq_tol(sqrt(squares / COUNT) / mean, variation[_i], 0.05);
	free(settings);
}
END_TEST

START_TEST(an_open_loop_charges_a_stall_to_all_that_it_delayed)
{
	const struct rig_outcome *run = RUN(.settings = "rate=10000/s duration=1s interval=100ms",
					    .stall_from = 400 * MS, .stall_until = 600 * MS);
	bool uncertain = true;

	ck_assert_uint_eq(run->tally.delivered, 10000);
	ck_assert_double_eq_tol(percentile(run, 0.99, &uncertain), 190e6, 2e6);
	ck_assert(!uncertain);
	ck_assert_double_eq_tol(percentile(run, 0.9, &uncertain), 100e6, 6e6);
	ck_assert_double_lt(percentile(run, 0.5, &uncertain), PROMPTLY);
	ck_assert_uint_eq(run->intervals[5].delivered, 0);
}
END_TEST

START_TEST(a_full_backlog_drops_and_spoils_the_tail)
{
	const struct rig_outcome *run =
		RUN(.settings = "rate=1000/s duration=200ms depth=4 backlog=16",
		    .stall_from = 49500 * FM_MICROSECOND, .stall_until = 99500 * FM_MICROSECOND);
	bool uncertain = false;

	ck_assert_uint_eq(run->tally.offered, 200);
	ck_assert_uint_eq(run->tally.dropped, 50 - 4 - 16);
	ck_assert_double_ge(percentile(run, 0.9, &uncertain), 49e6);
	ck_assert(uncertain);
}
END_TEST

START_TEST(an_absurd_rate_is_still_counted_in_time)
{
	const struct rig_outcome *run =
		RUN(.settings = "rate=10000000000/s duration=10ms backlog=64");

	ck_assert_uint_eq(run->tally.offered, 100000000);
	ck_assert(fm_tally_balances(&run->tally));
	ck_assert_uint_lt(run->ended_at, 12 * MS);
}
END_TEST

static json_t *parts_drawn(const char *settings)
{
	const struct fm_part mix[] = {
		{FM_OP_SEND, 64, 3, 0}, {FM_OP_TAGGED, 8, 0, 0}, {FM_OP_WRITE, 100, 1, 0}};
	const struct rig_outcome *run = RUN(.settings = settings, .mix = mix, .mix_count = 3);
	json_t *parts = json_incref(json_object_get(run->report, "parts"));
	struct fm_tally sends = {0};

	fm_tally_merge_json(&sends, json_object_get(json_array_get(parts, 0), "tally"));
	ck_assert_double_eq_tol((double)sends.received, 3000, 100);
	ck_assert_uint_eq(run->tally.bytes, sends.received * 64 + (4000 - sends.received) * 100);
	return parts;
}

START_TEST(a_mix_follows_its_weights_and_its_seed)
{
	json_t *first = parts_drawn("iterations=4000 seed=1 warmup=1ms");
	json_t *again = parts_drawn("iterations=4000 seed=1 warmup=2ms");
	json_t *other = parts_drawn("iterations=4000 seed=2 warmup=1ms");

	ck_assert(json_equal(first, again));
	ck_assert(!json_equal(first, other));
	json_decref(first);
	json_decref(again);
	json_decref(other);
}
END_TEST

#define ONE_OF(random, ...) \
	((const char *[]){ \
		__VA_ARGS__})[fm_random_below(random, FM_COUNT(((const char *[]){__VA_ARGS__})))]

static char *draw_settings(struct fm_random *random)
{
	const char *load =
		ONE_OF(random, "depth=1", "depth=5 window=batch", "batch=3 choice=random",
		       "rate=50000/s backlog=9", "rate=900000/s arrival=poisson batch=2 backlog=40",
		       "time-ops=true total-depth=3", "inject=off");
	const char *op =
		ONE_OF(random, "send", "tagged", "write", "write-data", "read", "fetch-add");
	const char *queues = ONE_OF(random, "endpoints=1", "endpoints=3 cq=private", "rx-size=2",
				    "tx-size=1", "cq-size=12", "verify=true", "regions=3");

	return fm_format("duration=4ms warmup=1ms timeout=100ms drain=3ms op=%s %s %s", op, load,
			 queues);
}

/* The strict double also aborts if any queue is overrun on the way. */
START_TEST(every_operation_is_accounted_for_under_faults)
{
	const char *const faults[] = {"", "again percent=20 seed=1", "error max=16 every=97",
				      "lose max=16 nth=900"};
	struct fm_random random = fm_random_stream(7, (uint64_t)_i);
	char *path = fm_format("%s/test/doubles/strict", getenv("FABMARK_BUILD"));
	uint64_t offered = 0;

	setenv("FI_PROVIDER_PATH", path, 1);
	setenv("STRICT_FAULTS", faults[_i], 1);
	for (int i = 0; i < 40; i++) {
		char *settings = draw_settings(&random);
		uint64_t trouble_at = 1 + fm_random_below(&random, 8 * MS);
		uint32_t trouble = fm_random_below(&random, 4);
		const struct rig_outcome *run =
			rig_run(&(struct rig_script){"strict", settings, .concurrent = i % 2,
						     .stall_from = trouble == 1 ? trouble_at : 0,
						     .stop_at = trouble == 2 ? trouble_at : 0,
						     .halt_at = trouble == 3 ? trouble_at : 0});

		ck_assert_msg(fm_tally_balances(&run->tally), "unbalanced: %s", settings);
		/* Beside other flows, what is left of the warm-up may arrive in the window. */
		ck_assert_msg((i % 2 ? run->tally.received : run->tally.delivered) <=
				      run->tally.offered - run->tally.dropped,
			      "more arrived than was sent: %s", settings);
		if (_i < 2 && trouble == 0)
			ck_assert_msg(run->state == FM_THREAD_DONE && run->tally.unfinished == 0,
				      "not finished: %s", settings);
		offered += run->tally.offered;
		free(settings);
	}
	ck_assert_uint_gt(offered, 1000);
	free(path);
}
END_TEST

FM_SUITE(engine)
{
	tcase_add_test(tests, a_timed_window_holds_what_was_offered_in_it);
	tcase_add_loop_test(tests, a_count_is_exact_whatever_else_runs_around_it, 0, 6);
	tcase_add_test(tests, pingpong_samples_add_up_to_the_window);
	tcase_add_test(tests, the_window_closes_on_the_targets_acknowledgement);
	tcase_add_test(tests, credits_bound_what_a_stalled_target_is_sent);
	tcase_add_loop_test(tests, a_stall_says_whether_operations_had_passed_before, 0, 3);
	tcase_add_test(tests, a_bounded_drain_leaves_operations_unfinished);
	tcase_add_test(tests, a_stop_closes_the_window_in_good_order);
	tcase_add_test(tests, fixed_arrivals_keep_their_times_one_batch_at_a_time);
	tcase_add_loop_test(tests, random_arrivals_have_the_mean_and_spread_of_their_kind, 0, 2);
	tcase_add_test(tests, an_open_loop_charges_a_stall_to_all_that_it_delayed);
	tcase_add_test(tests, a_full_backlog_drops_and_spoils_the_tail);
	tcase_add_test(tests, an_absurd_rate_is_still_counted_in_time);
	tcase_add_test(tests, a_mix_follows_its_weights_and_its_seed);
	tcase_add_loop_test(tests, every_operation_is_accounted_for_under_faults, 0, 4);
}
