/* Limits and tags: how they are read, whom they apply to, and what a row makes of them. */
#include "fabmark/objective.h"
#include "planning.h"
#include "report/prometheus.h"

static struct planning p;

static const struct {
	const char *line, *message;
} refusals[] = {
	{"bandwidth --min-bandwidth 0.95", "such as 95%"},
	{"bandwidth --min-bandwidth 101%", "up to 100%"},
	{"bandwidth --min-bandwidth 0Gb/s", "use off"},
	{"bandwidth --max-latency 5", "needs a unit"},
	{"bandwidth --max-latency 5us", "add --time-ops"},
	{"collective --collective barrier --min-bandwidth 1Gb/s", "a barrier has no bandwidth"},
	{"latency --slo p98=5us", "--slo: 'p98=5us'"},
	{"latency --slo p50=5us --slo p99=9us", "a case has one objective"},
	{"latency --tag rack", "KEY=VALUE"},
	{"latency --tag =a", "KEY=VALUE"},
	{"latency --tag a=1 --tag a=2", "given twice"},
	{"latency --tag a=\xff", "UTF-8"},
};

START_TEST(a_mistake_is_refused_before_the_run)
{
	int status = planning_parse(&p, refusals[_i].line);

	if (status == 0)
		status = fm_plan_from_options(&p.options, 0, &p.plan, &p.error);
	ck_assert_int_eq(status, -1);
	ck_assert_int_eq(p.error.fault, FM_BAD_INPUT);
	ck_assert_contains(p.error.text, refusals[_i].message);
	planning_free(&p);
}

START_TEST(an_entrys_own_limit_needs_that_entry_to_judge_it)
{
	ck_assert_int_eq(planning_from_yaml(&p,
					    "traffic: [{pattern: pingpong, max-latency: 1s}, "
					    "{name: bulk, max-latency: 1s}]",
					    ""),
			 -1);
	ck_assert_contains(p.error.text, "cannot be judged for bulk");
	planning_free(&p);
}

START_TEST(limits_can_be_swept_and_turned_off_and_stay_out_of_keys)
{
	ck_assert_int_eq(planning_from_yaml(
				 &p,
				 "{slo: p99=1ms, sweep: {a.min-bandwidth: [95 %, 1GB/s]}, traffic: "
				 "[{name: a}, {name: b, slo: off, max-latency: off}]}",
				 ""),
			 0);

	const struct fm_entry *first = p.plan.points[0].entries, *second = p.plan.points[1].entries;

	ck_assert_str_eq(first->key, "a auto send 65536");
	ck_assert_str_eq(second->key, "a auto send 65536 run=2");
	ck_assert_double_eq(first->settings.min_bandwidth.link_share, 0.95);
	ck_assert_double_eq(second->settings.min_bandwidth.bits_per_second, 8e9);
	ck_assert(first[0].settings.time_ops && !first[1].settings.time_ops);
	planning_free(&p);
}

enum row_fault { SOUND, FEW_SAMPLES, LOSSY, BEHIND, FAILED, NO_LINK, COLLECTIVE };

/* The row has 8 Gb/s, 80% of its link, and a median of 10 us. */
static const struct {
	const char *key, *text;
	enum row_fault fault;
	enum fm_exit status;
	const char *message;
} judgements[] = {
	{"min-bandwidth", "8Gb/s", SOUND, FM_EXIT_OK, ""},
	{"min-bandwidth", "1.01GB/s", SOUND, FM_EXIT_VERDICT, "had 8.00 Gb/s"},
	{"min-bandwidth", "80%", SOUND, FM_EXIT_OK, ""},
	{"min-bandwidth", "80.5%", SOUND, FM_EXIT_VERDICT, "80.5% was missed"},
	{"min-bandwidth", "1%", NO_LINK, FM_EXIT_USAGE, "no link"},
	{"min-bandwidth", "1b/s", FAILED, FM_EXIT_USAGE, "failed"},
	{"min-bandwidth", "5Gb/s", COLLECTIVE, FM_EXIT_VERDICT, "a bus bandwidth of 4.00 Gb/s"},
	{"min-bandwidth", "50%", COLLECTIVE, FM_EXIT_VERDICT, "40% of line rate"},
	{"max-latency", "10us", SOUND, FM_EXIT_OK, ""},
	{"max-latency", "9us", SOUND, FM_EXIT_VERDICT, "a p50 of 10.0 us"},
	{"max-latency", "1s", FEW_SAMPLES, FM_EXIT_VERDICT, "uncertain"},
	{"slo", "p99=20us", SOUND, FM_EXIT_OK, ""},
	{"slo", "p99=19us", SOUND, FM_EXIT_VERDICT, "a p99 of 20.0 us"},
	{"slo", "p99=1s", LOSSY, FM_EXIT_VERDICT, "lost"},
	{"slo", "p99=1s", BEHIND, FM_EXIT_VERDICT, "rate was not reached"},
};

static void make_row(struct fm_row *row, enum row_fault fault)
{
	row->status = fault == FAILED ? FM_ROW_FAILED : FM_ROW_OK;
	row->figures.bytes_per_second = 1e9;
	row->link_share = fault == NO_LINK ? NAN : 0.8;
	row->figures.ops.offered = 1000;
	row->figures.ops.lost = fault == LOSSY ? 11 : 9;
	fm_latency_set_percentile(&row->figures.latency, &fm_metrics[FM_METRIC_P50], 10000,
				  fault == FEW_SAMPLES);
	row->figures.latency.p99_ns = 20000;
	if (fault == BEHIND)
		fm_row_notices_add(&row->notices, "rate-not-reached", "behind");
	fm_set_text(&row->pattern, fault == COLLECTIVE ? "collective" : "flows");
	row->collective.busbw_bytes_per_second = 5e8;
	row->collective.busbw_link_share = 0.4;
}

START_TEST(a_row_is_held_to_its_limit)
{
	struct fm_settings settings;
	struct fm_result result;
	struct fm_error error = {0};

	fm_settings_init(&settings);
	ck_assert_int_eq(
		fm_settings_set(&settings, judgements[_i].key, judgements[_i].text, &error), 0);
	FM_INIT(fm_result, &result);
	make_row(FM_APPEND(fm_row, &result.results), judgements[_i].fault);
	fm_row_judge(result.results.items, &settings, result.results.items->link_share);
	ck_assert_uint_eq(result.results.items->limits.count, 1);
	ck_assert_int_eq(fm_result_check_limits(&result, FM_UNITS_AUTO, &error),
			 judgements[_i].status);
	ck_assert_contains(error.text, judgements[_i].message);
	FM_CLEAR(fm_result, &result);
}

static const struct {
	const char *key, *message;
} labels[] = {
	{"fw_2", NULL},		 {"RACK", NULL},	   {"fw-2", "only letters"},
	{"2nd", "no digit"},	 {"__name__", "reserves"}, {"buildId", "snake_case"},
	{"host", "is reserved"}, {"le", "is reserved"},
};

START_TEST(a_tag_must_be_able_to_name_a_label)
{
	json_t *tags = json_pack("{ss}", labels[_i].key, "x");

	ck_assert_int_eq(fm_prometheus_check_tags(tags, &p.error), labels[_i].message ? -1 : 0);
	if (labels[_i].message)
		ck_assert_contains(p.error.text, labels[_i].message);
	json_decref(tags);
}

FM_SUITE(objectives)
{
	tcase_add_loop_test(tests, a_mistake_is_refused_before_the_run, 0, FM_COUNT(refusals));
	tcase_add_test(tests, an_entrys_own_limit_needs_that_entry_to_judge_it);
	tcase_add_test(tests, limits_can_be_swept_and_turned_off_and_stay_out_of_keys);
	tcase_add_loop_test(tests, a_row_is_held_to_its_limit, 0, FM_COUNT(judgements));
	tcase_add_loop_test(tests, a_tag_must_be_able_to_name_a_label, 0, FM_COUNT(labels));
}
