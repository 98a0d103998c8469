/* Objectives, and the reading of a load curve. */
#include "load/curve.h"

#include "unit.h"

static const char *const spellings[] = {"p99.9=50us", " P999 = 50 US ", "p99.9<=0.05ms",
					"p99.9:50\xc2\xb5s"};
static const char *const refused[] = {"",	"50us",		 "p98=50us",	   "mean=5us",
				      "p99=50", "p99=soon secs", "p50=1us,p99=9us"};

START_TEST(an_objective_as_people_type_it)
{
	struct fm_objective objective;
	struct fm_error error;

	ck_assert_int_eq(fm_objective_parse(spellings[_i], &objective, &error), 0);
	ck_assert_str_eq(objective.percentile->field.key, "p999_ns");
	ck_assert_uint_eq(objective.limit_ns, 50000);
}

START_TEST(a_bad_objective_is_refused)
{
	struct fm_objective objective;
	struct fm_error error;

	ck_assert_int_eq(fm_objective_parse(refused[_i], &objective, &error), -1);
	ck_assert_int_eq(error.fault, FM_BAD_INPUT);
	ck_assert_ptr_nonnull(strstr(error.text, "such as"));
}

static const struct fm_objective p99_of_50 = {&fm_metrics[FM_METRIC_P99], 50};

static struct fm_row row_of(enum fm_row_status status, double rate, double latency_ns)
{
	struct fm_row row;

	FM_INIT(fm_row, &row);
	row.status = status;
	row.offered_per_second = row.figures.ops_per_second = rate;
	row.figures.latency.p50_ns = row.figures.latency.p99_ns = latency_ns;
	return row;
}

static void add_step(struct fm_load_curve *curve, double rate, double latency_ns,
		     const char *uncertain, int lost)
{
	struct fm_row row = row_of(FM_ROW_OK, rate, latency_ns);

	row.figures.ops.offered = 1000;
	row.figures.ops.lost = lost;
	fm_texts_add(&row.figures.latency.uncertain, uncertain);
	fm_load_add_step(curve, &row, rate / 1000, &p99_of_50);
	FM_CLEAR(fm_row, &row);
}

/* A queue with random arrivals and service delays by 1 / (1 - load), and has its knee at half. */
START_TEST(the_knee_and_the_highest_rate_of_a_simple_queue)
{
	struct fm_load_curve curve;

	FM_INIT(fm_load_curve, &curve);
	for (int rate = 100; rate < 1000; rate += 100)
		add_step(&curve, rate, 12000.0 / (1000 - rate), "p9999_ns", 0);
	ck_assert_double_eq(fm_load_knee(&curve), 500);
	ck_assert_double_eq(fm_load_highest(&curve), 700);
	FM_CLEAR(fm_load_curve, &curve);
}

START_TEST(an_uncertain_percentile_or_loss_beyond_it_meets_no_objective)
{
	struct fm_load_curve curve;

	FM_INIT(fm_load_curve, &curve);
	add_step(&curve, 100, 1, "p99_ns", 0);
	add_step(&curve, 200, 1, "p9999_ns", 20);
	ck_assert(isnan(fm_load_highest(&curve)));
	FM_CLEAR(fm_load_curve, &curve);
}

START_TEST(what_a_failed_case_had_measured_is_no_figure)
{
	const struct fm_row ok = row_of(FM_ROW_OK, 9, 2), failed = row_of(FM_ROW_FAILED, 9, 2);
	struct fm_load_background unloaded = fm_load_background(&ok, &ok, &failed);
	struct fm_load_curve curve;

	FM_INIT(fm_load_curve, &curve);
	fm_load_add_step(&curve, &failed, 1, &p99_of_50);
	ck_assert(isnan(curve.steps.items->ops_per_second) && isnan(curve.steps.items->p50_ns));
	ck_assert_int_eq(curve.steps.items->meets_slo, FM_UNANSWERED);
	ck_assert_double_eq(fm_load_background(&ok, &ok, &ok).p99_ratio, 1);
	ck_assert(unloaded.idle_p99_ns == 2 && isnan(unloaded.p99_ratio));
	FM_CLEAR(fm_load_curve, &curve);
}

FM_SUITE(curve)
{
	tcase_add_test(tests, what_a_failed_case_had_measured_is_no_figure);
	tcase_add_loop_test(tests, an_objective_as_people_type_it, 0, (int)FM_COUNT(spellings));
	tcase_add_loop_test(tests, a_bad_objective_is_refused, 0, (int)FM_COUNT(refused));
	tcase_add_test(tests, the_knee_and_the_highest_rate_of_a_simple_queue);
	tcase_add_test(tests, an_uncertain_percentile_or_loss_beyond_it_meets_no_objective);
}
