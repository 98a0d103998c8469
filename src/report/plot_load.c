/* Charts of latency against offered load. */
#include "report/plot.h"

static void add_curve(struct fm_chart *chart, const char *label, const struct fm_metric *metric,
		      const struct fm_load_curve *curve)
{
	fm_chart_series(chart, label, curve->work.provider);
	FM_FOR(step, curve->steps) {
		const struct fm_row_figures figures = {.latency = fm_step_latency(step)};

		fm_chart_spot(chart, fm_spot_of(metric, step->offered_per_second, &figures));
	}
}

static void trace_load(const struct fm_plot *plot, struct fm_chart *chart,
		       const struct fm_group *group)
{
	add_curve(chart, group->key, plot->metric, group->members.items[0]);
}

static struct fm_chart load_chart(struct fm_phrase title, const struct fm_load_curve *curve,
				  enum fm_scale scale)
{
	return (struct fm_chart){
		.title = title,
		.x = {"offered load", FM_UNIT_RATE, .scale = scale},
		.y = fm_latency_axis,
		.level = {fm_phrase("%s", curve->slo.text), fm_real(curve->slo.limit_ns)},
	};
}

static void plot_curve(struct fm_page *page, const struct fm_group *group)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_P50, FM_METRIC_P99, FM_METRIC_P999};
	const struct fm_load_curve *curve = group->members.items[0];
	struct fm_chart chart = load_chart(
		fm_phrase("Latency against offered load: %s", fm_work_title(&curve->work).text),
		curve, FM_SCALE_LINEAR);

	chart.upright = (struct fm_guide){fm_phrase("knee"), curve->knee_per_second};
	for (size_t i = 0; i < FM_COUNT(shown); i++)
		add_curve(&chart, fm_metrics[shown[i]].name, &fm_metrics[shown[i]], curve);
	fm_chart_draw(page, &chart);
}

/* All curves on one chart, at the objective's percentile. */
static void plot_overview(struct fm_page *page, const struct fm_load_curve *first,
			  const struct fm_groups *curves, const struct fm_traits *traits)
{
	struct fm_plot plot = {page, .metric = fm_metric_named(first->slo.percentile)};

	if (!plot.metric || !fm_metric_is_time(plot.metric))
		plot.metric = &fm_metrics[FM_METRIC_P99];

	struct fm_phrase what = fm_phrase("%s against offered load", plot.metric->name);
	struct fm_chart chart = load_chart(fm_plot_title(what.text, traits), first, FM_SCALE_LOG);

	fm_plot_groups(&plot, &chart, curves, trace_load);
}

void fm_plot_load(struct fm_page *page, const struct fm_result *result)
{
	struct fm_traits traits = fm_curve_traits(result);
	struct fm_groups curves = {0};

	FM_FOR(curve, result->load) {
		const struct fm_row work = fm_row_of_work(&curve->work);

		fm_groups_add(&curves, fm_traits_subject(&traits, &work).text, curve);
	}
	if (curves.count > 1)
		plot_overview(page, result->load.items, &curves, &traits);
	FM_FOR(curve, curves)
		plot_curve(page, curve);
	fm_groups_free(&curves);
	fm_traits_free(&traits);
}
