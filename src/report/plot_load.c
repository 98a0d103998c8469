/* Charts of latency against offered load. */
#include "report/plot.h"

static void trace_load(const struct fm_plot *plot, struct fm_chart *chart,
		       const struct fm_selection *curves)
{
	const struct fm_load_curve *curve = curves->items[0];

	FM_FOR(step, curve->steps) {
		const struct fm_row_figures figures = {.latency = fm_step_latency(step)};

		fm_chart_spot(chart, fm_spot_of(plot->metric, step->offered_per_second, &figures));
	}
}

static struct fm_chart load_chart(const char *title, const struct fm_load_curve *curve,
				  enum fm_scale scale)
{
	return (struct fm_chart){
		.title = fm_phrase("%s against offered load", title),
		.x = {"offered load", FM_UNIT_RATE, .scale = scale},
		.y = fm_latency_axis,
		.level = {fm_phrase("%s", curve->slo.text), fm_real(curve->slo.limit_ns)},
	};
}

static void plot_curve(FILE *out, const struct fm_group *group)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_P50, FM_METRIC_P99, FM_METRIC_P999};
	const struct fm_load_curve *curve = group->members.items[0];
	struct fm_chart chart =
		load_chart(fm_phrase("%s: latency", group->key).text, curve, FM_SCALE_LINEAR);

	chart.upright = (struct fm_guide){fm_phrase("knee"), curve->knee_per_second};
	for (size_t i = 0; i < FM_COUNT(shown); i++) {
		const struct fm_plot plot = {out, .metric = &fm_metrics[shown[i]]};

		fm_chart_series(&chart, plot.metric->name);
		trace_load(&plot, &chart, &group->members);
	}
	fm_chart_draw(out, &chart);
}

/* All curves on one chart, at the objective's percentile. */
static void plot_overview(FILE *out, const struct fm_load_curve *first,
			  const struct fm_groups *curves)
{
	struct fm_plot plot = {out, .metric = fm_metric_named(first->slo.percentile)};

	if (!plot.metric || !fm_metric_is_time(plot.metric))
		plot.metric = &fm_metrics[FM_METRIC_P99];

	struct fm_chart chart = load_chart(plot.metric->name, first, FM_SCALE_LOG);

	fm_plot_groups(&plot, &chart, curves, trace_load);
}

void fm_plot_load(FILE *out, const struct fm_result *result)
{
	struct fm_traits traits = fm_curve_traits(result);
	struct fm_groups curves = {0};

	FM_FOR(curve, result->load) {
		const struct fm_row work = fm_row_of_work(&curve->work);

		fm_groups_add(&curves, fm_traits_subject(&traits, &work).text, curve);
	}
	if (curves.count > 1)
		plot_overview(out, result->load.items, &curves);
	FM_FOR(curve, curves)
		plot_curve(out, curve);
	fm_groups_free(&curves);
	fm_traits_free(&traits);
}
