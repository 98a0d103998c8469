#include "fabmark/clock.h"

#include "unit.h"

/* Each reading lies between two of the kernel's, so that being descheduled cannot fail it. */
static void check_against_the_kernel(const struct fm_clock *clock, uint64_t slack_ns)
{
	uint64_t before = fm_monotonic();
	uint64_t reading = fm_clock_now(clock);
	uint64_t after = fm_monotonic();

	ck_assert_uint_ge(reading + slack_ns, before);
	ck_assert_uint_le(reading, after + slack_ns);
}

START_TEST(the_clock_keeps_the_kernels_time_busy_or_asleep)
{
	struct fm_clock clock;

	fm_clock_init(&clock);

	uint64_t began = fm_monotonic();

	fm_sleep(50 * FM_MILLISECOND);
	check_against_the_kernel(&clock, (fm_monotonic() - began) / 500);
	while (fm_monotonic() - began < 100 * FM_MILLISECOND)
		continue;
	check_against_the_kernel(&clock, (fm_monotonic() - began) / 500);
}
END_TEST

FM_SUITE(clock)
{
	tcase_add_test(tests, the_clock_keeps_the_kernels_time_busy_or_asleep);
}
