#include "fabmark/levels.h"

#include <math.h>
#include <stdlib.h>

#include "fabmark/random.h"
#include "unit.h"

enum noise { NORMAL, WIDE, OUTLIERS, SKEWED, TWO_MODES, NOISE_COUNT };
enum { NIGHTS = 30, QUIET_TRIALS = 400, STEP_TRIALS = 50 };

static double noisy(struct fm_random *random, enum noise noise)
{
	double tail = -log(1 - fm_random_unit(random));
	double normal = sqrt(2 * tail) * cos(2 * M_PI * fm_random_unit(random));
	double chance = fm_random_unit(random);
	const double factors[] = {
		[NORMAL] = exp(0.03 * normal),
		[WIDE] = exp(0.1 * normal),
		[OUTLIERS] = exp(0.03 * normal) * (chance < 0.07 ? 0.3 + 6 * chance : 1),
		[SKEWED] = 1 + 0.05 * tail,
		[TWO_MODES] = exp(0.01 * normal) * (chance < 0.3 ? 0.8 : 1),
	};

	return 1e9 * factors[noise];
}

/* How many of the trials find just the change that there is, to within one night. */
static int count_right(enum noise noise, int trials, size_t night, double factor)
{
	struct fm_random random = fm_random_stream(1, noise);
	double values[NIGHTS];
	int right = 0;

	for (int trial = 0; trial < trials; trial++) {
		for (size_t i = 0; i < NIGHTS; i++)
			values[i] = noisy(&random, noise) * (i >= night ? factor : 1);

		struct fm_levels levels = fm_find_levels((struct fm_sample){values, NIGHTS}, 0.05);

		right += factor == 1 ? levels.count == 1
				     : levels.count == 2 && levels.items[1].first + 1 >= night &&
					       levels.items[1].first <= night + 1;
		free(levels.items);
	}
	return right;
}

START_TEST(noise_alone_seldom_makes_a_change)
{
	/* With two modes only the permutation test stands in the way, and its risk is 5%. */
	int percent = _i == TWO_MODES ? 95 : 99;

	ck_assert_int_ge(count_right((enum noise)_i, QUIET_TRIALS, 0, 1),
			 QUIET_TRIALS * percent / 100);
}
END_TEST

START_TEST(a_step_is_found_where_it_is)
{
	ck_assert_int_ge(count_right(NORMAL, STEP_TRIALS, 15, 0.9), STEP_TRIALS * 95 / 100);
	ck_assert_int_ge(count_right(NORMAL, STEP_TRIALS, 27, 1.3), STEP_TRIALS * 95 / 100);
	ck_assert_int_ge(count_right(OUTLIERS, STEP_TRIALS, 15, 0.8), STEP_TRIALS * 85 / 100);
}
END_TEST

/* Each digit is a value. In what is expected, | starts a level and ! follows a last outlier. */
START_TEST(levels_of_plain_series)
{
	static const char *const known[] = {
		"5",
		"9995555",
		"9999|5555",
		"5555555555555555",
		"99999992999999229999999",
		"999999999999992!",
		"9999999999999922!",
		"9999999999999|222",
		"99999999|5555|99999999",
		"9992999|555555",
		"99999|77777|55555|33333",
		"0000000|22222",
		"00100001000010",
	};
	const char *expected = known[_i];
	double values[32];
	char found[64] = "";
	size_t count = 0;
	size_t length = 0;

	for (const char *at = expected; *at; at++)
		if (*at != '|' && *at != '!')
			values[count++] = *at - '0';

	struct fm_levels levels = fm_find_levels((struct fm_sample){values, count}, 0.05);

	FM_FOR(level, levels) {
		if (level->first > 0)
			found[length++] = '|';
		for (size_t i = level->first; i < level->first + level->count; i++)
			found[length++] = (char)('0' + values[i]);
	}
	found[length] = levels.ends_in_outlier ? '!' : '\0';
	ck_assert_str_eq(found, expected);
	free(levels.items);
}
END_TEST

START_TEST(a_late_step_shows_through_noise_that_wanders)
{
	double values[400];

	for (size_t i = 0; i < FM_COUNT(values); i++)
		values[i] = (0.98 + (double)(6 * i % 41) / 1000) * (i < 397 ? 1 : 0.8);

	struct fm_levels levels =
		fm_find_levels((struct fm_sample){values, FM_COUNT(values)}, 0.05);

	ck_assert_uint_eq(levels.count, 2);
	ck_assert_uint_eq(levels.items[1].first, 397);
	free(levels.items);
}
END_TEST

START_TEST(a_step_within_the_tolerance_is_no_change)
{
	double values[20];
	const struct fm_sample series = {values, FM_COUNT(values)};

	for (size_t i = 0; i < series.count; i++)
		values[i] = i < 10 ? 100 : 96;

	struct fm_levels lenient = fm_find_levels(series, 0.05);
	struct fm_levels strict = fm_find_levels(series, 0.03);

	ck_assert_uint_eq(lenient.count, 1);
	ck_assert_uint_eq(strict.count, 2);
	ck_assert_double_eq(strict.items[1].median, 96);
	free(lenient.items);
	free(strict.items);
}
END_TEST

FM_SUITE(levels)
{
	tcase_add_loop_test(tests, noise_alone_seldom_makes_a_change, 0, NOISE_COUNT);
	tcase_add_test(tests, a_step_is_found_where_it_is);
	tcase_add_loop_test(tests, levels_of_plain_series, 0, 13);
	tcase_add_test(tests, a_late_step_shows_through_noise_that_wanders);
	tcase_add_test(tests, a_step_within_the_tolerance_is_no_change);
}
