#include "fabmark/estimate.h"

#include <math.h>
#include <stdlib.h>

#include "unit.h"

enum { MOST = 1000 };

/* A fixed sequence, uniform between 0 and 1. */
static double draw(unsigned short *state)
{
	return erand48(state);
}

static struct fm_estimate median_of_ranks(size_t count)
{
	double values[MOST];

	for (size_t i = 0; i < count; i++)
		values[i] = (double)(count - i);
	return fm_estimate_median(values, count);
}

START_TEST(five_values_have_a_median_and_no_interval)
{
	ck_assert(!median_of_ranks(FM_MIN_REPEATS - 1).has_interval);
	ck_assert_double_eq(median_of_ranks(5).median, 3);
	ck_assert_double_eq(median_of_ranks(4).median, 2.5);
	ck_assert_double_eq(median_of_ranks(1).median, 1);
}
END_TEST

START_TEST(the_interval_has_the_ranks_of_the_sign_test)
{
	static const size_t known[][2] = {{6, 1},  {8, 1},    {9, 2},	  {12, 3},
					  {20, 6}, {100, 40}, {1000, 469}};

	for (size_t i = 0; i < FM_COUNT(known); i++) {
		struct fm_estimate estimate = median_of_ranks(known[i][0]);

		ck_assert(estimate.has_interval);
		ck_assert_double_eq(estimate.low, (double)known[i][1]);
		ck_assert_double_eq(estimate.high, (double)(known[i][0] + 1 - known[i][1]));
	}
}
END_TEST

START_TEST(the_interval_holds_the_median_of_a_skewed_law)
{
	unsigned short state[3] = {1, 2, 3};
	int held = 0;

	for (int trial = 0; trial < 4000; trial++) {
		double values[17];

		for (size_t i = 0; i < FM_COUNT(values); i++)
			values[i] = -log(1 - draw(state));

		struct fm_estimate estimate = fm_estimate_median(values, FM_COUNT(values));

		held += estimate.low <= M_LN2 && M_LN2 <= estimate.high;
	}
	/* Of 17 values, the 5th to the 13th hold it with a chance of 95.1%. */
	ck_assert_int_gt(held, 3760);
	ck_assert_int_lt(held, 3850);
}
END_TEST

/* The rank, among all ratios in order, at which the interval starts. */
static size_t starting_rank(size_t n, size_t m, double risk)
{
	unsigned short state[3] = {4, 5, 6};
	double before[MOST];
	double after[MOST];
	double *ratios = fm_alloc(n * m, sizeof(*ratios));
	size_t rank = 0;

	for (size_t i = 0; i < MOST; i++) {
		before[i] = 1 + draw(state);
		after[i] = 1 + draw(state);
	}
	for (size_t i = 0; i < n * m; i++)
		ratios[i] = after[i % m] / before[i / m];

	struct fm_estimate estimate = fm_estimate_ratio((struct fm_sample){before, n},
							(struct fm_sample){after, m}, risk);

	ck_assert_double_eq_tol(estimate.median, fm_estimate_median(ratios, n * m).median, 1e-3);
	while (estimate.has_interval && ratios[rank] <= estimate.low)
		rank++;
	if (rank > 0)
		ck_assert_double_eq(estimate.high, ratios[n * m - rank]);
	free(ratios);
	return rank;
}

START_TEST(the_rank_test_has_the_tabled_critical_values)
{
	/* One more than the greatest U that is rejected. */
	ck_assert_uint_eq(starting_rank(6, 6, 0.05), 6);
	ck_assert_uint_eq(starting_rank(10, 10, 0.05), 24);
	ck_assert_uint_eq(starting_rank(10, 10, 0.01), 17);
	ck_assert_uint_eq(starting_rank(5, 12, 0.05), 12);
	ck_assert_uint_eq(starting_rank(12, 5, 0.05), 12);
	ck_assert_uint_eq(starting_rank(20, 20, 0.05), 128);
	ck_assert_uint_eq(starting_rank(6, 6, 0.001), 0);
}
END_TEST

START_TEST(counting_and_the_normal_curve_agree_where_they_meet)
{
	double counted = (double)starting_rank(50, 50, 0.05) / (50 * 50);
	double approximated = (double)starting_rank(50, 51, 0.05) / (50 * 51);

	ck_assert_double_eq_tol(counted, approximated, 0.002);
}
END_TEST

START_TEST(a_smaller_risk_needs_more_repeats)
{
	/* Two samples of n lie wholly apart with a chance of 2 in (2n choose n). */
	ck_assert_uint_eq(fm_rank_test_needs(0.05), 4);
	ck_assert_uint_eq(fm_rank_test_needs(0.05 / 23), 6);
	ck_assert_uint_eq(fm_rank_test_needs(0.05 / 24), 7);
	ck_assert_uint_eq(fm_rank_test_needs(0.05 / 32512), 12);
}
END_TEST

START_TEST(ties_and_zeros_give_no_false_change)
{
	double same[] = {7, 7, 7, 7, 7, 7};
	double zeros[] = {0, 0, 0, 0, 0, 0};
	struct fm_sample steady = {same, 6};
	struct fm_sample dead = {zeros, 6};

	ck_assert_double_eq(fm_estimate_ratio(steady, steady, 0.05).low, 1);
	ck_assert_double_eq(fm_estimate_ratio(steady, steady, 0.05).high, 1);
	ck_assert_double_eq(fm_estimate_ratio(dead, dead, 0.05).median, 1);
	ck_assert_double_lt(fm_estimate_ratio(steady, dead, 0.05).high, 1e-6);
	ck_assert(isfinite(fm_estimate_ratio(dead, steady, 0.05).high));
}
END_TEST

FM_SUITE(estimate)
{
	tcase_add_test(tests, five_values_have_a_median_and_no_interval);
	tcase_add_test(tests, the_interval_has_the_ranks_of_the_sign_test);
	tcase_add_test(tests, the_interval_holds_the_median_of_a_skewed_law);
	tcase_add_test(tests, the_rank_test_has_the_tabled_critical_values);
	tcase_add_test(tests, counting_and_the_normal_curve_agree_where_they_meet);
	tcase_add_test(tests, a_smaller_risk_needs_more_repeats);
	tcase_add_test(tests, ties_and_zeros_give_no_false_change);
}
