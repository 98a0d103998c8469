#include "fabmark/histogram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/random.h"
#include "unit.h"

static struct fm_histogram whole, first, second;

static int ascending(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static uint64_t any_magnitude(struct fm_random *random)
{
	uint64_t value = fm_random_next(random);

	return value >> (22 + fm_random_below(random, 42));
}

START_TEST(every_value_lies_within_its_bucket)
{
	struct fm_random random = fm_random_stream(1, 0);

	for (int i = 0; i < 10000; i++) {
		uint64_t value = any_magnitude(&random);
		uint64_t bucket = fm_histogram_bucket(value);

		ck_assert_uint_le(fm_histogram_lower_bound(bucket), value);
		ck_assert_uint_gt(fm_histogram_lower_bound(bucket + 1), value);
	}
	ck_assert_uint_eq(fm_histogram_bucket(UINT64_MAX), FM_HISTOGRAM_BUCKETS - 1);
}
END_TEST

START_TEST(percentiles_are_within_half_a_percent)
{
	enum { COUNT = 100000 };
	static uint64_t values[COUNT];
	struct fm_random random = fm_random_stream((uint64_t)_i, 1);
	const size_t ranks[] = {50000, 90000, 99000, 99900, 99990};
	bool uncertain;

	for (size_t i = 0; i < COUNT; i++)
		fm_histogram_add(&whole, values[i] = any_magnitude(&random));
	qsort(values, COUNT, sizeof(values[0]), ascending);
	ck_assert_uint_eq(fm_histogram_min(&whole), values[0]);
	ck_assert_uint_eq(whole.max, values[COUNT - 1]);
	for (size_t i = 0; i < FM_COUNT(ranks); i++) {
		double exact = (double)values[ranks[i] - 1];
		double found =
			fm_histogram_percentile(&whole, (double)ranks[i] / COUNT, 0, &uncertain);

		ck_assert_double_le(fabs(found - exact), exact * 0.005);
		ck_assert(!uncertain);
	}
}
END_TEST

START_TEST(thin_tails_are_uncertain)
{
	bool uncertain;

	fm_histogram_add(&whole, 1000003);
	ck_assert_double_eq(fm_histogram_percentile(&whole, 0.5, 0, &uncertain), 1000003);
	ck_assert(uncertain);
	for (int i = 1; i < 1000; i++)
		fm_histogram_add(&whole, 100);
	ck_assert_double_eq(fm_histogram_percentile(&whole, 0.99, 0, &uncertain), 100);
	ck_assert(!uncertain);
	ck_assert_double_eq(fm_histogram_percentile(&whole, 0.9999, 0, &uncertain), 1000003);
	ck_assert(uncertain);
}
END_TEST

START_TEST(missing_operations_rank_above_every_sample)
{
	bool uncertain;

	for (uint64_t ns = 1; ns <= 100; ns++)
		fm_histogram_add(&whole, ns);
	ck_assert_double_eq(fm_histogram_percentile(&whole, 0.5, 60, &uncertain), 80);
	ck_assert(!uncertain);
	ck_assert_double_eq(fm_histogram_percentile(&whole, 0.9, 60, &uncertain), 100);
	ck_assert(uncertain);
}
END_TEST

START_TEST(merging_over_the_wire_loses_nothing)
{
	struct fm_random random = fm_random_stream(2, 0);

	for (int i = 0; i < 1000; i++) {
		uint64_t value = any_magnitude(&random);

		fm_histogram_add(&whole, value);
		fm_histogram_add(i % 3 ? &first : &second, value);
	}
	json_t *json = fm_histogram_to_json(&second);

	ck_assert_int_eq(fm_histogram_merge_json(&first, json), 0);
	ck_assert_mem_eq(&first, &whole, sizeof(whole));
	json_array_set_new(json_object_get(json, "buckets"), 0, json_integer(FM_HISTOGRAM_BUCKETS));
	ck_assert_int_eq(fm_histogram_merge_json(&first, json), -1);
	json_decref(json);

	fm_histogram_clear(&first);
	fm_histogram_merge(&first, &second);
	ck_assert_mem_eq(&first, &second, sizeof(second));
}
END_TEST

FM_SUITE(histogram)
{
	tcase_add_test(tests, every_value_lies_within_its_bucket);
	tcase_add_loop_test(tests, percentiles_are_within_half_a_percent, 0, 3);
	tcase_add_test(tests, thin_tails_are_uncertain);
	tcase_add_test(tests, missing_operations_rank_above_every_sample);
	tcase_add_test(tests, merging_over_the_wire_loses_nothing);
}
