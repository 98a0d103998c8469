/* The engine at the edges of its window and of its settings, in virtual time. */
#include <string.h>

#include "engine_rig.h"
#include "unit.h"

#define MS FM_MILLISECOND
#define RUN(...) rig_run(&(struct rig_script){.provider = "shm", __VA_ARGS__})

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

START_TEST(writes_that_were_never_confirmed_do_not_pass)
{
	const struct rig_outcome *run =
		RUN(.settings = "op=write iterations=10 delay=1ms drain=5ms", .stall_from = 1);

	ck_assert_int_eq(run->state, FM_THREAD_FAILED);
	ck_assert_ptr_nonnull(strstr(run->failure.error.text, "beta had not confirmed the writes"));
}
END_TEST

FM_SUITE(engine_edges)
{
	tcase_add_test(tests, an_overloaded_warm_up_takes_nothing_from_the_window);
	tcase_add_test(tests, writes_that_were_never_confirmed_do_not_pass);
}
