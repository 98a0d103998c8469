/* Charts with one series per row: the tail of its latency, its size classes and its intervals. */
#include "report/plot.h"

enum {
	MAX_TIME_SPOTS = 400,
	/* A tail curve ends where fewer samples than this lie beyond. */
	LEAST_BEYOND = 10,
};

/* Each row under its label. Of a large sweep of sizes, it takes only the smallest size. */
static struct fm_groups choose_series(const struct fm_traits *traits,
				      const struct fm_selection *rows)
{
	struct fm_groups by_size = {0};
	struct fm_groups groups = {0};

	if (rows->count > FM_MAX_SERIES)
		by_size = fm_group_by_size(traits, rows);
	FM_FOR(sizes, by_size) {
		const struct fm_row *least = sizes->members.items[0];

		FM_ROWS(row, sizes->members)
			least = fm_real(row->size) < fm_real(least->size) ? row : least;
		fm_groups_add(&groups, fm_traits_subject(traits, least).text, least);
	}
	FM_ROWS(row, *rows)
		if (by_size.count == 0)
			fm_groups_add(&groups, fm_traits_subject(traits, row).text, row);
	fm_groups_free(&by_size);
	return groups;
}

static void draw_each_row(const struct fm_plot *plot, const struct fm_selection *rows,
			  struct fm_chart *chart, fm_trace_fn *trace)
{
	struct fm_traits traits = fm_traits_survey(rows);
	struct fm_groups groups = choose_series(&traits, rows);

	chart->title = fm_plot_title(chart->title.text, &traits);
	fm_plot_groups(plot, chart, &groups, trace);
	fm_groups_free(&groups);
	fm_traits_free(&traits);
}

static double or_zero(int64_t count)
{
	return fmax(fm_real(count), 0);
}

/* Operations that never finished, or that an open loop lost, rank above every sample. */
static void trace_tail(const struct fm_plot *plot, struct fm_chart *chart,
		       const struct fm_group *group)
{
	const struct fm_row *row = group->members.items[0];
	const struct fm_latency *latency = &row->figures.latency;
	const struct fm_ops *ops = &row->figures.ops;
	double missing =
		or_zero(ops->dropped) + or_zero(ops->unfinished) +
		(fm_latency_has_kind(latency, FM_LATENCY_RESPONSE) ? or_zero(ops->lost) : 0);
	double all = fm_real(latency->count) + missing;
	double beyond = all;
	double rarity = 1;

	(void)plot;
	fm_chart_series(chart, group->key, row->provider);
	FM_FOR(bucket, latency->histogram) {
		double value = (fm_real(bucket->lower_ns) + fm_real(bucket->upper_ns)) / 2;

		beyond -= fm_real(bucket->count);
		while (rarity < 1e12 && all / rarity >= fmax(beyond, LEAST_BEYOND)) {
			fm_chart_spot(chart, (struct fm_spot){.x = rarity, .y = value});
			rarity *= pow(10, 0.05);
		}
	}
}

void fm_plot_tails(struct fm_page *page, const struct fm_selection *rows)
{
	struct fm_groups kinds = fm_group_by_kind(rows, false);

	FM_FOR(kind, kinds) {
		struct fm_chart chart = {
			.title = fm_phrase("Tail latency (%s)", kind->key),
			.x = {"percentile", .scale = FM_SCALE_NINES},
			.y = fm_latency_axis,
		};

		draw_each_row(&(struct fm_plot){.page = page}, &kind->members, &chart, trace_tail);
	}
	fm_groups_free(&kinds);
}

static void trace_classes(const struct fm_plot *plot, struct fm_chart *chart,
			  const struct fm_group *group)
{
	const struct fm_row *row = group->members.items[0];

	fm_chart_series(chart, group->key, row->provider);
	FM_FOR(part, row->parts)
		fm_chart_spot(chart, fm_spot_of(plot->metric, fm_real(part->size), &part->figures));
}

void fm_plot_size_classes(struct fm_page *page, const struct fm_selection *rows)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_P50, FM_METRIC_P99};
	struct fm_selection classed = {0};

	FM_ROWS(row, *rows)
		if (*row->size_distribution.file)
			fm_select(&classed, row);

	struct fm_groups kinds = fm_group_by_kind(&classed, false);

	FM_FOR(kind, kinds)
		for (size_t i = 0; i < FM_COUNT(shown); i++) {
			const struct fm_plot plot = {page, .metric = &fm_metrics[shown[i]]};
			struct fm_chart chart = {
				.title = fm_phrase("%s latency (%s) by size class",
						   plot.metric->name, kind->key),
				.x = {"largest size of the class", FM_UNIT_SIZE,
				      .scale = FM_SCALE_DOUBLING},
				.y = fm_latency_axis,
			};

			draw_each_row(&plot, &kind->members, &chart, trace_classes);
		}
	fm_groups_free(&kinds);
	fm_selection_free(&classed);
}

/* Repeats follow each other. With many intervals, each spot is the worst of a few. */
static void trace_time(const struct fm_plot *plot, struct fm_chart *chart,
		       const struct fm_group *group)
{
	const struct fm_row *row = group->members.items[0];
	size_t count = row->intervals.count;
	size_t stride = count / MAX_TIME_SPOTS + 1;
	struct fm_spot worst = {.y = NAN};
	double longest = 0;
	double elapsed = 0;

	fm_chart_series(chart, group->key, row->provider);
	FM_FOR(interval, row->intervals)
		longest = fmax(longest, interval->figures.seconds);
	for (size_t i = 0; i < count; i++) {
		const struct fm_row_figures *figures = &row->intervals.items[i].figures;
		double seconds = fmax(figures->seconds, 0);
		struct fm_spot spot = fm_spot_of(plot->metric, elapsed + seconds / 2, figures);

		elapsed += seconds;
		/* A short interval at the end of a window has too little in it to show a rate. */
		if (seconds >= longest / 4 && !isnan(spot.y) &&
		    (isnan(worst.y) || (spot.y > worst.y) == fm_metric_is_time(plot->metric)))
			worst = spot;
		if ((i + 1) % stride == 0 || i + 1 == count) {
			fm_chart_spot(chart, worst);
			worst.y = NAN;
		}
	}
}

void fm_plot_time(struct fm_page *page, const struct fm_selection *rows)
{
	struct fm_plot plot = {page, .metric = &fm_metrics[FM_METRIC_RATE]};
	struct fm_selection long_rows = {0};

	FM_ROWS(row, *rows) {
		if (!fm_row_has_course(row))
			continue;
		fm_select(&long_rows, row);
		if (fm_row_main_metric(row) == &fm_metrics[FM_METRIC_BANDWIDTH])
			plot.metric = &fm_metrics[FM_METRIC_BANDWIDTH];
	}

	struct fm_chart chart = {
		.title = fm_phrase("Throughput over time"),
		.x = {"time measured", .unit = FM_UNIT_SECONDS},
		.y = {plot.metric->name, .unit = fm_metric_unit(plot.metric)},
	};
	/* A row that failed still shows how it got there. */
	struct fm_groups kinds = fm_group_by_kind(&long_rows, true);

	draw_each_row(&plot, &long_rows, &chart, trace_time);
	plot.metric = &fm_metrics[FM_METRIC_P99];
	chart.y = fm_latency_axis;
	FM_FOR(kind, kinds) {
		chart.title = fm_phrase("p99 latency over time (%s)", kind->key);
		draw_each_row(&plot, &kind->members, &chart, trace_time);
	}
	fm_groups_free(&kinds);
	fm_selection_free(&long_rows);
}
