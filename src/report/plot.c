/* Chooses the charts that a result calls for, and takes their values out of its rows. */
#include <stdlib.h>
#include <string.h>

#include "report/chart.h"
#include "report/html.h"

enum {
	/* Of one kind. The tables have every case. */
	MAX_CHARTS = 4,
	MAX_TIME_SPOTS = 400,
	/* A tail curve ends where fewer samples than this lie beyond. */
	LEAST_BEYOND = 10,
};

static const struct fm_axis time_axis = {"latency", FM_UNIT_NS, .scale = FM_SCALE_LOG};

struct plot {
	FILE *out;
	const struct fm_traits *traits;
	const struct fm_metric *metric;
	const char *baseline;
};

typedef void trace_fn(const struct plot *plot, struct fm_chart *chart, const json_t *rows);

/* A series to each of the groups, on as many charts as that takes. */
static void draw_groups(const struct plot *plot, struct fm_chart *chart, json_t *groups,
			trace_fn *trace)
{
	size_t most = (size_t)MAX_CHARTS * FM_MAX_SERIES;
	size_t drawn = 0;
	const char *label;
	const json_t *rows;

	if (json_object_size(groups) > most)
		chart->title = fm_phrase("%s (the first %zu of %zu)", chart->title.text, most,
					 json_object_size(groups));
	json_object_foreach(groups, label, rows) {
		if (drawn++ == most)
			break;
		if (chart->series_count == FM_MAX_SERIES)
			fm_chart_draw(plot->out, chart);
		fm_chart_series(chart, label);
		trace(plot, chart, rows);
	}
	fm_chart_draw(plot->out, chart);
}

static struct fm_spot spot_of(const struct fm_metric *metric, double x, const json_t *figures)
{
	return (struct fm_spot){x, fm_json_metric_value(metric, figures),
				fm_json_metric_uncertain(metric, fm_at(figures, "latency"))};
}

static void trace_sizes(const struct plot *plot, struct fm_chart *chart, const json_t *rows)
{
	FM_EACH(row, rows)
		fm_chart_spot(chart, spot_of(plot->metric, fm_number_at(row, "size"), row));
}

/* Rows that differ only in size. Empty unless some do. */
static json_t *group_by_size(const struct plot *plot, const json_t *rows)
{
	json_t *groups = json_object();

	FM_EACH(row, rows) {
		struct fm_phrase label = fm_traits_label(plot->traits, row, "size");

		fm_group_add(groups, (label.text[0] ? label : fm_stack_of(row)).text, row);
	}
	if (json_object_size(groups) == json_array_size(rows) ||
	    !fm_traits_vary(plot->traits, "size"))
		json_object_clear(groups);
	return groups;
}

static void draw_bars(const struct plot *plot, const json_t *rows, const char *title)
{
	struct fm_bars *bars = fm_alloc(1, sizeof(*bars));
	bool is_time = fm_metric_is_time(plot->metric);
	size_t drawn = 0;

	FM_EACH(row, rows) {
		struct fm_sample sample = fm_row_sample(row, plot->metric);
		bool is_baseline =
			*plot->baseline && strcmp(fm_stack_of(row).text, plot->baseline) == 0;

		fm_sort_numbers(sample.values, sample.count);
		bars->bars[bars->count++] = (struct fm_bar){
			.label = fm_phrase("%s%s%s", fm_traits_subject(plot->traits, row).text,
					   fm_text_is(row, "endpoint", "dgram") ? ", unreliable"
										: "",
					   is_baseline ? " (baseline)" : ""),
			.value = fm_json_metric_value(plot->metric, row),
			.low = sample.count > 1 ? sample.values[0] : NAN,
			.high = sample.count > 1 ? sample.values[sample.count - 1] : NAN,
			.set_apart = is_baseline,
		};
		free(sample.values);
		if (bars->count < FM_MAX_BARS && row_index + 1 < json_array_size(rows))
			continue;
		bars->title = fm_phrase("%s", title);
		fm_phrase_add(&bars->title, ": ", fm_traits_common(plot->traits).text);
		bars->axis = (struct fm_axis){is_time ? "lower is better" : "higher is better",
					      .unit = plot->metric->unit};
		if (drawn++ < MAX_CHARTS)
			fm_bars_draw(plot->out, bars);
		bars->count = 0;
	}
	free(bars);
}

static void draw_metric(struct plot plot, const json_t *rows, enum fm_metric_id id,
			const char *title)
{
	json_t *usable = json_array();

	plot.metric = &fm_json_metrics[id];
	FM_EACH(row, rows)
		if (fm_json_metric_value(plot.metric, row) >= 0 &&
		    fm_json_metric_value(plot.metric, row) < 0x1p60)
			json_array_append(usable, (json_t *)row);

	struct fm_traits traits = fm_traits_survey(usable);

	plot.traits = &traits;

	json_t *groups = group_by_size(&plot, usable);
	struct fm_chart chart = {
		.title = fm_phrase("%s against size", title),
		.x = {"message size", FM_UNIT_SIZE, .scale = FM_SCALE_DOUBLING},
		.y = {plot.metric->name, plot.metric->unit,
		      .scale = id == FM_METRIC_BANDWIDTH ? FM_SCALE_LINEAR : FM_SCALE_LOG},
	};

	if (json_object_size(groups) > 0)
		draw_groups(&plot, &chart, groups, trace_sizes);
	else
		draw_bars(&plot, usable, title);
	json_decref(groups);
	fm_traits_free(&traits);
	json_decref(usable);
}

/* A new object of the timed rows, by what was timed. A failed row is worth only its course. */
static json_t *group_by_kind(const json_t *rows, bool failed_too)
{
	json_t *kinds = json_object();

	FM_EACH(row, rows)
		if ((failed_too || fm_json_row_ok(row)) && fm_at(row, "latency") &&
		    json_object_size(kinds) <= 2 * MAX_CHARTS)
			fm_group_add(kinds, fm_row_timed(row), row);
	return kinds;
}

void fm_plot_rows(FILE *out, const json_t *rows, const char *baseline)
{
	const struct plot plot = {.out = out, .baseline = baseline};
	json_t *kinds = group_by_kind(rows, false);
	json_t *streams = json_object();
	const char *kind;
	const json_t *alike;

	json_object_foreach(kinds, kind, alike) {
		draw_metric(plot, alike, FM_METRIC_P50,
			    fm_phrase("Median latency (%s)", kind).text);
		draw_metric(plot, alike, FM_METRIC_P99, fm_phrase("p99 latency (%s)", kind).text);
	}
	FM_EACH(row, rows) {
		bool in_rounds = fm_text_is(row, "workload", "count");

		if (!fm_json_row_ok(row) || fm_row_is_about_time(row))
			continue;
		/* In a comparison, each of the two has rows of its own. */
		if (!*baseline || !fm_text_is(row, "name", "bandwidth"))
			fm_group_add(streams, "rate", row);
		if (!in_rounds && (!*baseline || !fm_text_is(row, "name", "rate")))
			fm_group_add(streams, "bandwidth", row);
	}
	draw_metric(plot, fm_at(streams, "rate"), FM_METRIC_RATE, "Rate");
	draw_metric(plot, fm_at(streams, "bandwidth"), FM_METRIC_BANDWIDTH, "Bandwidth");
	json_decref(streams);
	json_decref(kinds);
}

/* A new object with each row under its label; of a sweep of sizes, only the smallest's. */
static json_t *one_to_a_series(const struct plot *plot, const json_t *rows)
{
	json_t *by_size = json_array_size(rows) > FM_MAX_SERIES ? group_by_size(plot, rows) : NULL;
	json_t *groups = json_object();
	const char *label;
	const json_t *alike;

	json_object_foreach(by_size, label, alike) {
		const json_t *least = json_array_get(alike, 0);

		FM_EACH(row, alike)
			least = fm_number_at(row, "size") < fm_number_at(least, "size") ? row
											: least;
		fm_group_add(groups, fm_traits_subject(plot->traits, least).text, least);
	}
	FM_EACH(row, json_object_size(groups) == 0 ? rows : NULL)
		fm_group_add(groups, fm_traits_subject(plot->traits, row).text, row);
	json_decref(by_size);
	return groups;
}

static void draw_each_row(struct plot plot, const json_t *rows, struct fm_chart *chart,
			  trace_fn *trace)
{
	struct fm_traits traits = fm_traits_survey(rows);

	plot.traits = &traits;

	json_t *groups = one_to_a_series(&plot, rows);

	draw_groups(&plot, chart, groups, trace);
	json_decref(groups);
	fm_traits_free(&traits);
}

/* Operations that never finished, or that an open loop lost, rank above every sample. */
static void trace_tail(const struct plot *plot, struct fm_chart *chart, const json_t *rows)
{
	const json_t *row = json_array_get(rows, 0);
	bool is_open = fm_text_is(row, "latency.kind", "response");
	double missing = fmax(fm_number_at(row, "ops.dropped"), 0) +
			 fmax(fm_number_at(row, "ops.unfinished"), 0) +
			 (is_open ? fmax(fm_number_at(row, "ops.lost"), 0) : 0);
	double all = fm_number_at(row, "latency.count") + missing;
	double beyond = all;
	double rarity = 1;

	(void)plot;
	FM_EACH(bucket, fm_at(row, "latency.histogram")) {
		double value = (fm_number_at(bucket, "0") + fm_number_at(bucket, "1")) / 2;

		beyond -= fm_number_at(bucket, "2");
		while (rarity < 1e12 && all / rarity >= fmax(beyond, LEAST_BEYOND)) {
			fm_chart_spot(chart, (struct fm_spot){.x = rarity, .y = value});
			rarity *= pow(10, 0.05);
		}
	}
}

/* Repeats follow each other. Of many intervals, each spot is the worst of a few. */
static void trace_time(const struct plot *plot, struct fm_chart *chart, const json_t *rows)
{
	const json_t *intervals = fm_at(rows, "0.intervals");
	size_t count = json_array_size(intervals);
	size_t stride = count / MAX_TIME_SPOTS + 1;
	struct fm_spot worst = {.y = NAN};
	double longest = 0;
	double elapsed = 0;

	FM_EACH(interval, intervals)
		longest = fmax(longest, fm_number_at(interval, "seconds"));
	FM_EACH(interval, intervals) {
		double seconds = fmax(fm_number_at(interval, "seconds"), 0);
		struct fm_spot spot = spot_of(plot->metric, elapsed + seconds / 2, interval);

		elapsed += seconds;
		/* The sliver at the end of a window has too little in it to show a rate. */
		if (seconds >= longest / 4 && !isnan(spot.y) &&
		    (isnan(worst.y) || (spot.y > worst.y) == fm_metric_is_time(plot->metric)))
			worst = spot;
		if ((interval_index + 1) % stride == 0 || interval_index + 1 == count) {
			fm_chart_spot(chart, worst);
			worst.y = NAN;
		}
	}
}

static void plot_tails(FILE *out, const json_t *rows)
{
	json_t *kinds = group_by_kind(rows, false);
	const char *kind;
	const json_t *alike;

	json_object_foreach(kinds, kind, alike) {
		struct fm_chart chart = {
			.title = fm_phrase("The tail of latency (%s)", kind),
			.x = {"percentile", .scale = FM_SCALE_NINES},
			.y = time_axis,
		};

		draw_each_row((struct plot){.out = out}, alike, &chart, trace_tail);
	}
	json_decref(kinds);
}

static void plot_time(FILE *out, const json_t *rows)
{
	json_t *long_rows = json_array();
	bool any_large = false;

	FM_EACH(row, rows)
		if (fm_row_has_course(row)) {
			json_array_append(long_rows, (json_t *)row);
			any_large |=
				fm_row_shown_headline(row) == &fm_json_metrics[FM_METRIC_BANDWIDTH];
		}

	struct plot plot = {
		out, .metric = &fm_json_metrics[any_large ? FM_METRIC_BANDWIDTH : FM_METRIC_RATE]};
	struct fm_chart chart = {
		.title = fm_phrase("Throughput over time"),
		.x = {"time measured", .unit = FM_UNIT_SECONDS},
		.y = {plot.metric->name, .unit = plot.metric->unit},
	};

	draw_each_row(plot, long_rows, &chart, trace_time);
	plot.metric = &fm_json_metrics[FM_METRIC_P99];
	chart.y = time_axis;

	json_t *kinds = group_by_kind(long_rows, true);
	const char *kind;
	const json_t *alike;

	json_object_foreach(kinds, kind, alike) {
		chart.title = fm_phrase("p99 latency over time (%s)", kind);
		draw_each_row(plot, alike, &chart, trace_time);
	}
	json_decref(kinds);
	json_decref(long_rows);
}

static void trace_load(const struct plot *plot, struct fm_chart *chart, const json_t *curves)
{
	FM_EACH(step, fm_at(curves, "0.steps"))
		fm_chart_spot(chart,
			      (struct fm_spot){fm_number_at(step, "offered_per_second"),
					       fm_number_at(step, plot->metric->field),
					       fm_json_metric_uncertain(plot->metric, step)});
}

static struct fm_chart load_chart(const char *title, const json_t *curve, enum fm_scale scale)
{
	return (struct fm_chart){
		.title = fm_phrase("%s against offered load", title),
		.x = {"offered load", FM_UNIT_RATE, .scale = scale},
		.y = time_axis,
		.level = {fm_phrase("%s", fm_text_at(curve, "slo.text")),
			  fm_number_at(curve, "slo.limit_ns")},
	};
}

static void plot_load(FILE *out, const json_t *curves)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_P50, FM_METRIC_P99, FM_METRIC_P999};
	struct fm_traits traits = fm_traits_survey(curves);
	const struct fm_metric *objective =
		fm_json_metric_named(fm_text_at(curves, "0.slo.percentile"));
	struct plot plot = {out, &traits,
			    .metric = objective ? objective : &fm_json_metrics[FM_METRIC_P99]};
	json_t *groups = json_object();
	const char *label;
	const json_t *alone;

	FM_EACH(curve, curves)
		fm_group_add(groups, fm_traits_subject(&traits, curve).text, curve);
	if (json_object_size(groups) > 1) {
		struct fm_chart chart =
			load_chart(plot.metric->name, fm_at(curves, "0"), FM_SCALE_LOG);

		draw_groups(&plot, &chart, groups, trace_load);
	}
	json_object_foreach(groups, label, alone) {
		struct fm_chart chart = load_chart(fm_phrase("%s: latency", label).text,
						   fm_at(alone, "0"), FM_SCALE_LINEAR);

		chart.upright = (struct fm_guide){fm_phrase("knee"),
						  fm_number_at(alone, "0.knee_per_second")};
		for (size_t i = 0; i < FM_COUNT(shown); i++) {
			plot.metric = &fm_json_metrics[shown[i]];
			fm_chart_series(&chart, plot.metric->name);
			trace_load(&plot, &chart, alone);
		}
		fm_chart_draw(out, &chart);
	}
	json_decref(groups);
	fm_traits_free(&traits);
}

static void plot_all(FILE *out, const json_t *result)
{
	const json_t *rows = fm_at(result, "results");

	fm_plot_rows(out, rows, fm_stack_of(fm_at(result, "baseline")).text);
	plot_tails(out, rows);
	plot_time(out, rows);
}

void fm_plot_result(FILE *out, const json_t *result)
{
	const struct fm_view *view = fm_view_of(result);

	if (view == &fm_view_scan) {
		fm_plot_scan(out, result);
	} else if (view == &fm_view_load) {
		plot_load(out, fm_at(result, "load"));
	} else if (fm_text_is(result, "command", "compare")) {
		json_t *comparisons = fm_comparisons_of(result);

		FM_EACH(comparison, comparisons)
			plot_all(out, comparison);
		json_decref(comparisons);
	} else {
		plot_all(out, result);
	}
}
