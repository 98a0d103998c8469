/* The engine at the edges of its window and of its settings, in virtual time. */
#include <stdlib.h>
#include <string.h>

#include "engine_rig.h"
#include "fake_root.h"
#include "unit.h"

#define MS FM_MILLISECOND
#define RUN(...) rig_run(&(struct rig_script){.provider = "shm", __VA_ARGS__})

static bool noticed(const char *settings, const char *code)
{
	char *all = fm_format("iterations=5 %s", settings);
	const struct fm_notices *notices = &RUN(.settings = all)->notices;
	bool found = false;

	for (size_t i = 0; i < notices->count; i++)
		found |= strcmp(notices->items[i].code, code) == 0;
	free(all);
	return found;
}

START_TEST(an_overloaded_warm_up_takes_nothing_from_the_window)
{
	const char *const settings[] = {
		"rate=2000000/s depth=1 duration=10ms drain=1ms",
		"rate=2000000/s depth=1 duration=10ms drain=1ms warmup=20ms"};
	double delivered[2];

	for (size_t i = 0; i < 2; i++)
		delivered[i] = (double)RUN(.settings = settings[i])->tally.delivered;
	ck_assert_double_gt(delivered[0], 500);
	ck_assert_double_eq_tol(delivered[1] / delivered[0], 1, 0.02);
}
END_TEST

/* Nothing is in flight while the target's acknowledgement is late, so no completion is either. */
START_TEST(a_window_keeps_its_length_when_it_ends_between_batches)
{
	const struct rig_outcome *run =
		RUN(.settings = "op=compare-swap depth=2 window=batch duration=2ms",
		    .stall_from = MS + (uint64_t)_i * RIG_TICK, .stall_until = 3 * MS);

	ck_assert_int_eq(run->state, FM_THREAD_DONE);
	ck_assert_uint_ge(run->end - run->begin, 2 * MS);
}
END_TEST

/* Beside other flows, a window opens without waiting for the warm-up's last acknowledgement. */
START_TEST(a_window_stays_open_until_something_was_offered)
{
	const struct rig_outcome *run =
		RUN(.settings = _i ? "depth=4 window=batch warmup=1ms duration=2ms"
				   : "depth=4 warmup=1ms duration=2ms",
		    .concurrent = true, .stall_from = MS / 2, .stall_until = 10 * MS);

	ck_assert_int_eq(run->state, FM_THREAD_DONE);
	ck_assert_uint_gt(run->tally.completed, 0);
	ck_assert_uint_ge(run->end, 10 * MS);
}
END_TEST

START_TEST(writes_that_were_never_confirmed_do_not_pass)
{
	const struct rig_outcome *run =
		RUN(.settings = "op=write iterations=10 delay=1ms drain=5ms", .stall_from = 1);

	ck_assert_int_eq(run->state, FM_THREAD_FAILED);
	ck_assert_ptr_nonnull(strstr(run->failure.error.text, "beta had not confirmed the writes"));
}
END_TEST

/* While the target stands still, the initiator keeps probing it between datagrams. */
START_TEST(probes_never_take_the_receives_of_datagrams)
{
	static const char *const queues[] = {"depth=8", "depth=4 rx-size=4", "depth=1"};
	char *settings = fm_format("rate=200/s iterations=24 %s", queues[_i]);

	fm_test_load_double("usnic");

	const struct rig_outcome *run =
		rig_run(&(struct rig_script){.provider = "usnic",
					     .settings = settings,
					     .stall_from = 12 * FM_MILLISECOND,
					     .stall_until = 90 * FM_MILLISECOND});

	ck_assert_msg(run->state == FM_THREAD_DONE, "%s", run->failure.error.text);
	ck_assert_uint_eq(run->tally.lost, 0);
	ck_assert_uint_eq(run->tally.received, 24);
	free(settings);
}
END_TEST

/* The sink's clock races, so it sends its first invitation long before the source starts. */
START_TEST(an_invitation_that_comes_before_the_start_is_kept)
{
	const struct rig_outcome *run =
		RUN(.settings = "pattern=incast iterations=5 delay=1ms", .halt_at = 10 * MS);

	ck_assert_int_eq(run->state, FM_THREAD_DONE);
	ck_assert_uint_eq(run->tally.delivered, 5);
}
END_TEST

START_TEST(a_setting_that_does_nothing_is_noticed)
{
	static const struct {
		const char *code, *unused, *used;
	} cases[] = {
		{"threads-unused", "threads=2", "threads=1"},
		{"working-set-unused", "working-set=1k verify=true", "working-set=1k"},
		{"choice-unused", "choice=random pattern=pingpong", "choice=random"},
		{"window-unused", "window=batch pattern=pingpong", "window=batch"},
		{"receives-unused", "receives=9 op=read", "receives=9"},
		{"regions-unused", "regions=2", "regions=2 op=write"},
		{"iov-unused", "iov=2 size=1", "iov=2"},
	};

	ck_assert(noticed(cases[_i].unused, cases[_i].code));
	ck_assert(!noticed(cases[_i].used, cases[_i].code));
}
END_TEST

START_TEST(the_cpu_time_of_a_process_is_counted_once)
{
	bool whole_process = _i;
	const struct fm_meter meters[] = {
		{.whole_process = whole_process,
		 .usage_before = {.user_seconds = 1, .at_ns = 2 * FM_SECOND},
		 .usage_after = {.user_seconds = 8, .at_ns = 6 * FM_SECOND}},
		{.whole_process = whole_process,
		 .usage_before = {.user_seconds = 0, .at_ns = FM_SECOND},
		 .usage_after = {.user_seconds = 6, .at_ns = 5 * FM_SECOND}},
	};
	struct fm_report report;

	FM_INIT(fm_report, &report);
	fm_meter_report(meters, 2, 0, &report);
	ck_assert_double_eq(report.end.user_seconds, whole_process ? 8 : 13);
	ck_assert_double_eq(report.end.cpu_seconds, whole_process ? 5 : 4);
	FM_CLEAR(fm_report, &report);
}
END_TEST

START_TEST(a_thread_is_judged_only_over_a_long_enough_window)
{
	struct fm_meter meter = {.usage_before = {.at_ns = MS, .thread_ns = 5 * MS},
				 .usage_after = {.at_ns = 41 * MS, .thread_ns = 25 * MS}};

	ck_assert_double_eq(fm_meter_running_share(&meter), 1);
	meter.usage_after.at_ns = 81 * MS;
	ck_assert_double_eq(fm_meter_running_share(&meter), 0.25);
}
END_TEST

FM_SUITE(engine_edges)
{
	tcase_add_test(tests, an_overloaded_warm_up_takes_nothing_from_the_window);
	tcase_add_loop_test(tests, a_window_keeps_its_length_when_it_ends_between_batches, 0, 8);
	tcase_add_loop_test(tests, a_window_stays_open_until_something_was_offered, 0, 2);
	tcase_add_test(tests, writes_that_were_never_confirmed_do_not_pass);
	tcase_add_loop_test(tests, probes_never_take_the_receives_of_datagrams, 0, 3);
	tcase_add_test(tests, an_invitation_that_comes_before_the_start_is_kept);
	tcase_add_loop_test(tests, a_setting_that_does_nothing_is_noticed, 0, 7);
	tcase_add_loop_test(tests, the_cpu_time_of_a_process_is_counted_once, 0, 2);
	tcase_add_test(tests, a_thread_is_judged_only_over_a_long_enough_window);
}
