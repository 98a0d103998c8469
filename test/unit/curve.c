/* Objectives, and the reading of a load curve. */
#include "load/curve.h"

#include "fabmark/lookup.h"
#include "unit.h"

static const char *const spellings[] = {"p99.9=50us", " P999 = 50 US ", "p99.9<=0.05ms",
					"p99.9:50\xc2\xb5s"};
static const char *const refused[] = {"",	"50us",		 "p98=50us",
				      "p99=50", "p99=soon secs", "p50=1us,p99=9us"};

START_TEST(an_objective_as_people_type_it)
{
	struct fm_objective objective;
	struct fm_error error;

	ck_assert_int_eq(fm_objective_parse(spellings[_i], &objective, &error), 0);
	ck_assert_str_eq(objective.percentile, "p999_ns");
	ck_assert_uint_eq(objective.limit_ns, 50000);
}

START_TEST(a_bad_objective_is_refused)
{
	struct fm_objective objective;
	struct fm_error error;

	ck_assert_int_eq(fm_objective_parse(refused[_i], &objective, &error), -1);
	ck_assert_int_eq(error.fault, FM_BAD_INPUT);
	ck_assert_ptr_nonnull(strstr(error.text, "--slo"));
}

static void add_step(json_t *steps, double rate, double latency_ns, const char *uncertain, int lost)
{
	const struct fm_objective objective = {"p99_ns", 0.99, 50};
	json_t *row = json_pack("{ss sf sf s{si si} s{sf sf s[s]}}", "status", "ok",
				"offered_per_second", rate, "ops_per_second", rate, "ops",
				"offered", 1000, "lost", lost, "latency", "p50_ns", latency_ns,
				"p99_ns", latency_ns, "uncertain", uncertain);

	json_array_append_new(steps, fm_load_step(row, rate / 1000, &objective));
	json_decref(row);
}

/* A queue with random arrivals and service delays by 1 / (1 - load), and has its knee at half. */
START_TEST(the_knee_and_the_highest_rate_of_a_simple_queue)
{
	json_t *steps = json_array();

	for (int rate = 100; rate < 1000; rate += 100)
		add_step(steps, rate, 12000.0 / (1000 - rate), "p9999_ns", 0);
	ck_assert_double_eq(fm_load_knee(steps), 500);
	ck_assert_double_eq(fm_load_highest(steps), 700);
	json_decref(steps);
}

START_TEST(an_uncertain_percentile_or_loss_beyond_it_meets_no_objective)
{
	json_t *steps = json_array();

	add_step(steps, 100, 1, "p99_ns", 0);
	add_step(steps, 200, 1, "p9999_ns", 20);
	ck_assert(isnan(fm_load_highest(steps)));
	json_decref(steps);
}

START_TEST(what_a_failed_case_had_measured_is_no_figure)
{
	const struct fm_objective objective = {"p99_ns", 0.99, 50};
	json_t *ok = json_pack("{ss sf s{sf sf}}", "status", "ok", "ops_per_second", 9.0, "latency",
			       "p50_ns", 1.0, "p99_ns", 2.0);
	json_t *failed = json_deep_copy(ok);

	json_object_set_new(failed, "status", json_string("failed"));

	json_t *step = fm_load_step(failed, 1, &objective);
	json_t *sound = fm_load_background(ok, ok, ok);
	json_t *unloaded = fm_load_background(ok, ok, failed);

	ck_assert(!fm_at(step, "ops_per_second") && !fm_at(step, "p50_ns"));
	ck_assert_ptr_null(fm_at(step, "meets_slo"));
	ck_assert_double_eq(fm_number_at(sound, "p99_ratio"), 1);
	ck_assert(fm_at(unloaded, "idle_p99_ns") && !fm_at(unloaded, "p99_ratio"));

	json_t *made[] = {ok, failed, step, sound, unloaded};

	for (size_t i = 0; i < FM_COUNT(made); i++)
		json_decref(made[i]);
}

FM_SUITE(curve)
{
	tcase_add_test(tests, what_a_failed_case_had_measured_is_no_figure);
	tcase_add_loop_test(tests, an_objective_as_people_type_it, 0, (int)FM_COUNT(spellings));
	tcase_add_loop_test(tests, a_bad_objective_is_refused, 0, (int)FM_COUNT(refused));
	tcase_add_test(tests, the_knee_and_the_highest_rate_of_a_simple_queue);
	tcase_add_test(tests, an_uncertain_percentile_or_loss_beyond_it_meets_no_objective);
}
