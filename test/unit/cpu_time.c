#include <pthread.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "fabmark/clock.h"
#include "fabmark/meter.h"
#include "unit.h"

#define WORK_SECONDS 0.1

static double thread_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void *work_in_the_kernel(void *argument)
{
	char bytes[1 << 15];

	while (thread_seconds() < WORK_SECONDS)
		if (getrandom(bytes, sizeof(bytes), 0) < 0)
			ck_abort_msg("getrandom failed");
	return argument;
}

START_TEST(a_providers_thread_and_its_time_in_the_kernel_count)
{
	struct fm_report report;
	struct fm_meter meter;
	pthread_t provider;

	fm_meter_init(&meter, FM_SECOND, true);
	fm_meter_usage_begin(&meter, fm_monotonic());
	ck_assert_int_eq(pthread_create(&provider, NULL, work_in_the_kernel, NULL), 0);
	pthread_join(provider, NULL);
	fm_meter_usage_end(&meter, fm_monotonic());
	FM_INIT(fm_report, &report);
	fm_meter_report(&meter, 1, 0, &report);

	double user = report.end.user_seconds;
	double system = report.end.system_seconds;

	ck_assert_double_gt(system, 0);
	ck_assert_double_ge(user + system, 0.8 * WORK_SECONDS);
	ck_assert_double_le(user + system, 1.8 * WORK_SECONDS);
	FM_CLEAR(fm_report, &report);
}
END_TEST

/* Of a polling thread's 100 ms: the time that it ran and queued, its sleeps, and the result. */
static const struct {
	uint64_t ran_ms, queued_ms, sleeps;
	double running;
} absences[] = {
	{40, 0, 600, 1},     /* Its provider sleeps. */
	{40, 25, 600, 0.75}, /* And other work takes its CPU. */
	{40, 500, 600, 0.4}, /* It also queued during the warm-up. */
	{40, 0, 0, 0.4},     /* A hypervisor took the time. */
	{40, 0, 1, 0.42},    /* It was stopped. */
};

START_TEST(a_polling_thread_that_sleeps_is_not_preempted)
{
	struct fm_meter meter = {
		.usage_before = {.at_ns = FM_MILLISECOND},
		.usage_after = {.at_ns = 101 * FM_MILLISECOND,
				.thread_ns = absences[_i].ran_ms * FM_MILLISECOND,
				.queued_ns = absences[_i].queued_ms * FM_MILLISECOND,
				.sleeps = absences[_i].sleeps}};

	ck_assert_double_eq_tol(fm_meter_running_share(&meter), absences[_i].running, 1e-9);
}
END_TEST

START_TEST(a_polling_threads_sleeps_are_counted)
{
	struct fm_meter meter;

	fm_meter_init(&meter, FM_SECOND, true);
	fm_meter_usage_begin(&meter, fm_monotonic());
	for (int i = 0; i < 10; i++)
		fm_sleep(FM_MILLISECOND);
	fm_meter_usage_end(&meter, fm_monotonic());
	ck_assert_uint_gt(meter.usage_after.sleeps, meter.usage_before.sleeps);
	ck_assert((meter.usage_after.queued_ns != FM_NEVER) ==
		  (access("/proc/thread-self/schedstat", R_OK) == 0));
}
END_TEST

START_TEST(a_meter_that_is_not_read_loses_nothing_and_says_so)
{
	enum { EDGES = FM_METER_SLOTS + 2 };
	struct fm_meter meter;
	uint64_t completed = 0;

	fm_meter_init(&meter, FM_SECOND, false);
	fm_meter_start(&meter, 0);
	for (uint64_t edge = 1; edge <= EDGES; edge++)
		fm_meter_advance(&meter, edge * FM_SECOND, &(struct fm_tally){.completed = edge});
	fm_meter_finish(&meter, &(struct fm_tally){.completed = EDGES});
	for (; fm_meter_peek(&meter); fm_meter_release(&meter))
		completed += fm_meter_peek(&meter)->tally.completed;
	ck_assert_uint_eq(completed, EDGES);
	ck_assert_uint_eq(meter.overruns, 3);
}

FM_SUITE(cpu_time)
{
	tcase_add_test(tests, a_meter_that_is_not_read_loses_nothing_and_says_so);
	tcase_add_test(tests, a_providers_thread_and_its_time_in_the_kernel_count);
	tcase_add_loop_test(tests, a_polling_thread_that_sleeps_is_not_preempted, 0,
			    FM_COUNT(absences));
	tcase_add_test(tests, a_polling_threads_sleeps_are_counted);
}
