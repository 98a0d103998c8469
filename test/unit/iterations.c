/* The arithmetic of a collective's generator: its batches, its sums and its flows' busy time. */
#include <string.h>

#include "engine/agreement.h"
#include "engine/elements.h"
#include "engine/transit.h"
#include "unit.h"

struct schedule {
	uint64_t counts[FM_BATCH_NONE], times[FM_BATCH_NONE];
};

static struct schedule follow(const struct fm_settings *settings, uint64_t each_ns)
{
	struct fm_batch_plan plan = {0};
	struct fm_batch_outcome outcome = {.elapsed_ns = FM_MICROSECOND};
	struct schedule schedule = {0};

	for (fm_batch_plan_next(&plan, settings, &outcome); plan.kind != FM_BATCH_NONE;
	     fm_batch_plan_next(&plan, settings, &outcome)) {
		if (plan.count < 1 || plan.count > (settings->verify ? 1 : FM_LONGEST_BATCH))
			ck_abort_msg("a batch has %u iterations", plan.count);
		outcome.span_ns = plan.count * each_ns;
		outcome.elapsed_ns += outcome.span_ns;
		schedule.counts[plan.kind] += plan.count;
		schedule.times[plan.kind] += outcome.span_ns;
	}
	ck_assert_uint_eq(plan.measured, schedule.counts[FM_BATCH_MEASURED]);
	return schedule;
}

START_TEST(batches_keep_to_the_count_or_to_the_times)
{
	static const uint64_t paces[] = {700, 3 * FM_MILLISECOND, 5 * FM_SECOND};
	uint64_t each = paces[_i];
	struct fm_settings settings;

	fm_settings_init(&settings);
	settings.warmup_ns = settings.cooldown_ns = 100 * FM_MILLISECOND;
	settings.duration_ns = FM_SECOND;

	struct schedule timed = follow(&settings, each);

	for (enum fm_batch_kind kind = 0; kind < FM_BATCH_NONE; kind++) {
		uint64_t due = kind == FM_BATCH_MEASURED ? FM_SECOND : settings.warmup_ns;

		ck_assert_uint_ge(timed.times[kind] + FM_MICROSECOND, due);
		ck_assert_uint_le(timed.times[kind], due + each);
	}
	settings.iterations = 2501;
	settings.warmup_ns = settings.cooldown_ns = 0;
	settings.verify = _i == 1;

	struct schedule counted = follow(&settings, each);

	ck_assert_uint_eq(counted.counts[FM_BATCH_MEASURED], 2501);
	ck_assert_uint_eq(counted.counts[FM_BATCH_WARM] + counted.counts[FM_BATCH_COOL], 0);
}
END_TEST

START_TEST(a_sum_passes_only_with_each_contribution_once)
{
	enum { SIZE = 40004, RANKS = 5 };
	static char sum[SIZE + 1], input[SIZE + 1];
	struct fm_element_series due = {.salt = 7, .offset = 12};

	for (uint32_t rank = 0; rank < RANKS; rank++)
		due.weight += fm_rank_weight(rank);
	for (uint32_t rank = 0; rank <= RANKS; rank++) {
		ck_assert_uint_eq(fm_elements_check(&fm_host_memory, sum + 1, SIZE, due) == SIZE,
				  rank == RANKS);
		fm_elements_fill(&fm_host_memory, input + 1, SIZE,
				 (struct fm_element_series){fm_rank_weight(rank % RANKS), 7, 12});
		fm_elements_add(sum + 1, input + 1, rank < RANKS ? SIZE : 0);
	}
	fm_elements_add(sum + 1 + SIZE - 4, input + 1 + SIZE - 4, 4);
	ck_assert_uint_eq(fm_elements_check(&fm_host_memory, sum + 1, SIZE, due), SIZE - 4);
}
END_TEST

/* Bursts of four chunks every 12 ms, to a receiver whose clock is far off and runs fast. */
START_TEST(a_flow_is_busy_for_as_long_as_its_link_takes)
{
	uint64_t per_chunk = (uint64_t)_i * FM_MILLISECOND;
	struct fm_transit sender = {0}, receiver = {0};
	uint64_t link_free_at = 0, busy = 0;

	for (uint64_t burst = 1; burst <= 1000; burst++) {
		uint64_t now = burst * 12500 * FM_MICROSECOND;

		/* The first of each is a short message, as an agreement is. */
		for (int i = 0; i < 5; i++) {
			uint32_t gap = fm_transit_gap(&sender, now);

			sender.posted_at += fm_gap_decode(gap);
			link_free_at = FM_MAX(link_free_at, now) + (i > 0 ? per_chunk : 0);

			uint64_t at = link_free_at + link_free_at / 10000 + 77 * FM_SECOND;

			busy += fm_transit_arrive(&receiver, gap, at);
		}
	}
	ck_assert_double_eq_tol((double)busy / 1000, 4.0 * (double)per_chunk, 0.2 * FM_MILLISECOND);
}
END_TEST

FM_SUITE(iterations)
{
	tcase_add_loop_test(tests, batches_keep_to_the_count_or_to_the_times, 0, 3);
	tcase_add_test(tests, a_sum_passes_only_with_each_contribution_once);
	tcase_add_loop_test(tests, a_flow_is_busy_for_as_long_as_its_link_takes, 0, 4);
}
