#include "engine/gather.h"

#include "fabmark/clock.h"
#include "unit.h"

enum { POLL_NS = 20, MESSAGES = 20000 };

static const struct fm_shape stream = {
	.drive = FM_DRIVE_CLOSED,
	.kind = FM_LATENCY_NONE,
	.ops = FM_OP_BIT(FM_OP_SEND),
	.polls_slow_sender = true,
	.depth = 64,
	.total_depth = UINT32_MAX,
	.receives = 256,
	.largest = 8,
};

struct outcome {
	uint64_t rests, rests_with_work, longest_rest, longest_queue;
};

/* A message comes every `gap` whatever the target does, and a poll gives up to `most`. */
static struct outcome receive(const struct fm_shape *shape, uint64_t gap, uint64_t most)
{
	struct fm_gatherer gatherer = fm_gather_plan(shape, FM_WINDOW_SLIDING);
	struct outcome outcome = {0};

	for (uint64_t now = 0, taken = 0; taken < MESSAGES; now += POLL_NS) {
		uint64_t queue = now / gap - taken;
		uint64_t count = FM_MIN(queue, most);
		uint64_t rest = fm_gather_rest(&gatherer, count, now);

		outcome.rests_with_work += rest > 0 && count < queue;
		outcome.rests += rest > 0;
		outcome.longest_rest = FM_MAX(outcome.longest_rest, rest);
		outcome.longest_queue = FM_MAX(outcome.longest_queue, queue);
		taken += count;
		now += rest;
	}
	return outcome;
}

START_TEST(rests_gather_a_quarter_of_the_depth_at_any_pace)
{
	static const uint64_t gaps[] = {50, 400, 1500};
	struct outcome outcome = receive(&stream, gaps[_i % 3], _i < 3 ? 64 : 1);

	ck_assert_uint_eq(outcome.rests_with_work, 0);
	ck_assert_uint_gt(outcome.rests, MESSAGES / 20);
	ck_assert_uint_lt(outcome.rests, MESSAGES / 12);
	ck_assert_uint_le(outcome.longest_queue, stream.depth / 3);
}
END_TEST

START_TEST(an_open_loop_rests_briefly_and_only_when_dense)
{
	struct fm_shape open = stream;

	open.drive = FM_DRIVE_OPEN;
	open.kind = FM_LATENCY_RESPONSE;
	ck_assert_uint_eq(receive(&open, 400, 64).longest_rest, 2 * FM_MICROSECOND);
	ck_assert_uint_eq(receive(&open, 2500, 64).rests, 0);
}
END_TEST

START_TEST(a_window_does_not_inherit_the_rests_of_its_warm_up)
{
	struct fm_gatherer gatherer = fm_gather_plan(&stream, FM_WINDOW_SLIDING);

	fm_gather_rest(&gatherer, 64, 0);
	for (int round = 0; round < 100; round++)
		fm_gather_rest(&gatherer, 1, 0);
	ck_assert_uint_eq(fm_gather_rest(&gatherer, 1, 0), 32 * FM_MICROSECOND);
	fm_gather_restart(&gatherer);
	ck_assert_uint_eq(fm_gather_rest(&gatherer, 1, 0), 0);
}
END_TEST

START_TEST(a_target_that_is_waited_for_never_rests)
{
	struct fm_shape shapes[] = {stream, stream, stream, stream, stream, stream, stream, stream};

	shapes[0].polls_slow_sender = false;
	shapes[1].kind = FM_LATENCY_COMPLETION;
	shapes[2].level = FM_LEVEL_DELIVERY;
	shapes[3].ops |= FM_OP_BIT(FM_OP_READ);
	shapes[4].depth = 16;
	shapes[5].total_depth = 16;
	shapes[6].receives = 64;
	shapes[7].largest = 4096;
	for (size_t i = 0; i < FM_COUNT(shapes); i++)
		ck_assert_uint_eq(fm_gather_plan(&shapes[i], FM_WINDOW_SLIDING).longest, 0);
	ck_assert_uint_eq(fm_gather_plan(&stream, FM_WINDOW_BATCH).longest, 0);
}
END_TEST

FM_SUITE(gather)
{
	tcase_add_loop_test(tests, rests_gather_a_quarter_of_the_depth_at_any_pace, 0, 6);
	tcase_add_test(tests, an_open_loop_rests_briefly_and_only_when_dense);
	tcase_add_test(tests, a_window_does_not_inherit_the_rests_of_its_warm_up);
	tcase_add_test(tests, a_target_that_is_waited_for_never_rests);
}
