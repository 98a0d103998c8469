/* Reading size distributions, and drawing from them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/distribution.h"
#include "fabmark/random.h"
#include "unit.h"

static struct fm_distribution *parse(const char *text)
{
	struct fm_error error;
	struct fm_distribution *distribution = fm_distribution_parse("f", text, &error);

	ck_assert_msg(distribution, "%s", error.text);
	return distribution;
}

/* Over every place of every class: the share of sizes up to `limit`, and the mean. */
static double share_up_to(const struct fm_distribution *distribution, uint32_t limit, double *mean)
{
	double share = 0;

	*mean = 0;
	for (size_t i = 0; i < distribution->class_count; i++) {
		const struct fm_size_range *whole = &distribution->classes[i].whole;
		double weight = (whole->to - whole->from) / FM_PLACES;
		bool within = true;

		for (uint32_t place = 0; place < FM_PLACES; place++) {
			uint32_t size = fm_distribution_size(distribution, i, (uint16_t)place);

			within &= size >= whole->least && size <= whole->most;
			share += size <= limit ? weight : 0;
			*mean += size * weight;
		}
		ck_assert(within);
	}
	return share;
}

START_TEST(the_ways_of_writing_one_distribution_give_the_same)
{
	static const char *const texts[] = {
		"0 0\n1000 25\n4096 100",
		"0\t0%\n1000\t25 %\n4096\t100%\n\n",
		"size,cdf\n0,0\n1000,0.25\n4096,1.0\n",
		"# sizes\n% more\n\"Size (B)\";\"CDF\"\n0;0\n1e3;2.5e-1 # a quarter\n4.096E+03;1\n",
		"  0, 0\n  1 kB, .25\n  4KiB, 1\n",
		"0 1 0\n1000 1 0.25\n4096 1 1\n",
		"0;0\n1.000;0,25\n4.096;1\n",
		"0\t0\n1.000\t0,25\n4.096\t1\n",
		"0;0.000\n1000.000;0.250\n4096.000;1.000\n",
		"0 0\n1,000 25 %\n4,096 100 %\n",
		"0\t\t0\n1000 0.25\n4096\t1\n",
		"2036\n0 0\n1000 0.25\n4096 1\n",
		"0 0\n1000 0.249975\n4096 0.9999\n8192 0.9999\n",
	};
	struct fm_distribution *clean = parse("0 0\n1000 0.25\n4096 1\n");
	struct fm_distribution *other = parse(texts[_i]);
	struct fm_distribution *different = parse("0 0\n1000 0.26\n4096 1\n");

	ck_assert_double_eq_tol(other->mean, 0.25 * 500.5 + 0.75 * 2548.5, 1e-6);
	ck_assert_uint_eq(other->digest, clean->digest);
	ck_assert_uint_ne(other->digest, different->digest);
	fm_distribution_free(clean);
	fm_distribution_free(other);
	fm_distribution_free(different);
}
END_TEST

START_TEST(it_is_linear_between_points_unless_a_stated_mean_says_steps)
{
	static const struct {
		const char *text;
		double mean;
		uint32_t limit;
		double share;
	} cases[] = {
		{"100 0\n300 1", 200.5, 150, 0.25},	{"100 0.5\n300 1", 150.25, 100, 0.5},
		{"200\n100 0.5\n300 1", 200, 299, 0.5}, {"100 0.5\n300 0.5\n300 1", 200, 299, 0.5},
		{"0 0.5\n2 1", 1.25, 1, 0.75},		{"1GiB 100", 1 << 30, 1, 0},
	};
	struct fm_distribution *distribution = parse(cases[_i].text);
	double mean = 0;

	ck_assert_double_eq_tol(share_up_to(distribution, cases[_i].limit, &mean), cases[_i].share,
				1e-4);
	ck_assert_double_eq_tol(mean, cases[_i].mean, 0.01);
	ck_assert_double_eq_tol(distribution->mean, cases[_i].mean, 1e-6);
	fm_distribution_free(distribution);
}
END_TEST

START_TEST(draws_pass_through_the_points_of_any_distribution)
{
	struct fm_random random = fm_random_stream(7, (uint64_t)_i);
	struct fm_cdf_point points[200] = {{0}};
	size_t count = 2 + fm_random_below(&random, FM_COUNT(points) - 2);
	double mean = 0;

	for (size_t i = 0; i < count; i++) {
		struct fm_cdf_point before = i ? points[i - 1] : (struct fm_cdf_point){0};

		points[i].size = before.size + 1 + fm_random_below(&random, 3 + before.size / 16);
		points[i].fraction = before.fraction + fm_random_below(&random, 3) + (i == 0);
	}
	for (size_t i = 0; i < count; i++)
		points[i].fraction /= points[count - 1].fraction;

	struct fm_distribution *distribution = fm_distribution_new(points, count, _i % 2);
	const struct fm_cdf_point *point = &points[fm_random_below(&random, (uint32_t)count)];
	json_t *saved = fm_distribution_to_json(distribution);
	struct fm_distribution *again = fm_distribution_from_json(saved, &(struct fm_error){0});

	ck_assert_double_eq_tol(share_up_to(again, point->size, &mean), point->fraction, 1e-4);
	ck_assert_double_eq_tol(mean / distribution->mean, 1, 1e-4);
	json_decref(saved);
	fm_distribution_free(again);
	fm_distribution_free(distribution);
}
END_TEST

START_TEST(a_bad_file_is_refused_at_its_line)
{
	static const char *const cases[][2] = {
		{"", "f has no sizes"},
		{"64\n", "f has no sizes"},
		{"8 0.2\n64 0.9", "f ends at 0.9"},
		{"8 0.5%\n64 1%", "f ends at 1"},
		{"8 0.6\n64 0.4", "f:2: 0.4 is less than"},
		{"64 0.5\n8 1", "f:2: the size 8 is smaller"},
		{"0.5 640\n1 4096", "f:1: '640' is neither"},
		{"-8 1", "f:1: '-8' is not a size"},
		{"8 0.5\n64", "f:2: a line needs"},
		{"2e9 1", "f:1: the size 2e9 is above the limit"},
		{",size,cdf\n0,64,0.5\n1,4096,1", "the first column of f only numbers"},
		{"8;0,5,1\n64;1", "f:1: '0,5,1' is neither"},
		{"8,0.5\n1,000,1", "f:2: the line has 3 columns"},
		{"8 0.5\nend\n64 1", "f:2: the line does not start"},
		{"8,#N/A\n64,1", "f:1: '#N/A' is neither"},
		{"8,\n64,1", "f:1: a line needs"},
		{"0\t\n64\t1", "f:1: a line needs"},
		{"8\n64 1", "f:2: the lone number"},
		{"8 NaN", "f:1: 'NaN' is neither"},
		{"8 1 1 1", "f:1: a line needs"},
	};
	struct fm_error error;

	ck_assert_ptr_null(fm_distribution_parse("f", cases[_i][0], &error));
	ck_assert_msg(strstr(error.text, cases[_i][1]) == error.text, "%s", error.text);
}
END_TEST

START_TEST(the_number_of_points_is_limited)
{
	char *text = fm_alloc(FM_MAX_CDF_POINTS + 2, 4);
	struct fm_error error;

	for (size_t i = 0; i <= FM_MAX_CDF_POINTS; i++)
		fm_copy(text + 4 * i, 5, "8 1\n");
	fm_distribution_free(parse(text + 4));
	ck_assert_ptr_null(fm_distribution_parse("f", text, &error));
	ck_assert_ptr_nonnull(strstr(error.text, "limit of 20000"));
	free(text);
}
END_TEST

FM_SUITE(distribution)
{
	tcase_add_loop_test(tests, the_ways_of_writing_one_distribution_give_the_same, 0, 13);
	tcase_add_loop_test(tests, it_is_linear_between_points_unless_a_stated_mean_says_steps, 0,
			    6);
	tcase_add_loop_test(tests, draws_pass_through_the_points_of_any_distribution, 0, 6);
	tcase_add_loop_test(tests, a_bad_file_is_refused_at_its_line, 0, 20);
	tcase_add_test(tests, the_number_of_points_is_limited);
}
