/* Chooses the charts that a result calls for, and draws those that compare its rows. */
#include "report/plot.h"

#include <stdlib.h>

#include "fabmark/offer.h"
#include "report/comparison.h"
#include "report/view_ranks.h"

const struct fm_axis fm_latency_axis = {"latency", FM_UNIT_NS, .scale = FM_SCALE_LOG};

static struct fm_phrase title_of_part(struct fm_phrase title, size_t first, size_t end,
				      size_t count)
{
	return end - first == count
		       ? title
		       : fm_phrase("%s (%zu to %zu of %zu)", title.text, first + 1, end, count);
}

void fm_plot_groups(const struct fm_plot *plot, struct fm_chart *chart,
		    const struct fm_groups *groups, fm_trace_fn *trace)
{
	const struct fm_phrase title = chart->title;

	for (size_t first = 0;
	     first < groups->count && first < (size_t)FM_MAX_CHARTS * FM_MAX_SERIES;
	     first += FM_MAX_SERIES) {
		size_t end = FM_MIN(first + FM_MAX_SERIES, groups->count);

		chart->title = title_of_part(title, first, end, groups->count);
		for (size_t i = first; i < end; i++)
			trace(plot, chart, &groups->items[i]);
		fm_chart_draw(plot->page, chart);
	}
	chart->title = title;
}

/* Such as "send, write", where a trait varies. */
static void list_if_varied(struct fm_phrase *about, const struct fm_traits *traits,
			   const char *header)
{
	if (fm_traits_vary(traits, header))
		fm_phrase_add(
			about, "; ",
			fm_list_some_keys(&fm_groups_find(&traits->headers, header)->inner).text);
}

/* The name that all rows share, such as "rpc", unless the title or the command says it anyway. */
static const char *telling_name(const struct fm_traits *traits)
{
	const struct fm_group *names = fm_groups_find(&traits->headers, "name");
	const char *name = names && !fm_traits_vary(traits, "name") ? names->inner.items->key : "";

	return fm_name_index(fm_command_names, name) >= 0 ||
			       strcmp(name, fm_tests[FM_TEST_RATE].name) == 0
		       ? ""
		       : name;
}

struct fm_phrase fm_plot_title(const char *what, const struct fm_traits *traits)
{
	struct fm_phrase about = fm_phrase("%s", telling_name(traits));
	struct fm_phrase title = fm_phrase("%s", what);

	fm_phrase_add(&about, ", ", fm_traits_common(traits).text);
	list_if_varied(&about, traits, "op");
	list_if_varied(&about, traits, "collective");
	list_if_varied(&about, traits, "workload");
	fm_phrase_add(&title, ": ", about.text);
	return title;
}

struct fm_spot fm_spot_of(const struct fm_metric *metric, double x,
			  const struct fm_row_figures *figures)
{
	return (struct fm_spot){x, fm_metric_value(metric, figures),
				.uncertain =
					fm_metric_uncertain(metric, &figures->latency.uncertain)};
}

static void trace_sizes(const struct fm_plot *plot, struct fm_chart *chart,
			const struct fm_group *group)
{
	const struct fm_row *first = group->members.items[0];

	fm_chart_series(chart, group->key, first->provider);
	FM_ROWS(row, group->members)
		fm_chart_spot(chart, fm_spot_of(plot->metric, fm_real(row->size), &row->figures));
}

struct fm_groups fm_group_by_size(const struct fm_traits *traits, const struct fm_selection *rows)
{
	struct fm_groups groups = {0};

	FM_ROWS(row, *rows) {
		struct fm_phrase label = fm_traits_label(traits, row, "size");

		fm_groups_add(&groups, (label.text[0] ? label : fm_stack_of(row)).text, row);
	}
	if (groups.count == rows->count || !fm_traits_vary(traits, "size"))
		fm_groups_free(&groups);
	return groups;
}

static struct fm_bar bar_of(const struct fm_plot *plot, const struct fm_row *row)
{
	struct fm_sample sample = fm_row_values(row, plot->metric);
	bool is_baseline = *plot->baseline && strcmp(fm_stack_of(row).text, plot->baseline) == 0;
	bool uncertain = fm_metric_uncertain(plot->metric, &row->figures.latency.uncertain);

	fm_sort_numbers(sample.values, sample.count);

	struct fm_bar bar = {
		.label =
			fm_phrase("%s%s%s%s", fm_traits_subject(plot->traits, row).text,
				  fm_row_is_unreliable(row) ? ", unreliable" : "",
				  is_baseline ? " (baseline)" : "", uncertain ? ", uncertain" : ""),
		.value = fm_metric_value(plot->metric, &row->figures),
		.low = sample.count > 1 ? sample.values[0] : NAN,
		.high = sample.count > 1 ? sample.values[sample.count - 1] : NAN,
		.colour = fm_provider_colour(row->provider),
	};

	free(sample.values);
	return bar;
}

static void draw_bars(const struct fm_plot *plot, const struct fm_selection *rows,
		      const char *title)
{
	struct fm_bars *bars = fm_alloc(1, sizeof(*bars));
	bool is_time = fm_metric_is_time(plot->metric);
	size_t drawn = 0;

	FM_ROWS(row, *rows) {
		bars->bars[bars->count++] = bar_of(plot, row);
		if (bars->count < FM_MAX_BARS && row_index + 1 < rows->count)
			continue;
		bars->title =
			title_of_part(fm_plot_title(title, plot->traits),
				      row_index + 1 - bars->count, row_index + 1, rows->count);
		bars->axis = (struct fm_axis){is_time ? "lower is better" : "higher is better",
					      .unit = fm_metric_unit(plot->metric)};
		if (drawn++ < FM_MAX_CHARTS)
			fm_bars_draw(plot->page, bars);
		bars->count = 0;
	}
	free(bars);
}

/* Where all rows are one flow over links of one speed, and some come near enough for it to fit. */
static struct fm_guide line_rate_of(const struct fm_selection *rows)
{
	const struct fm_guide none = {.value = NAN};
	const struct fm_row *best = fm_rows_extreme(rows, &fm_metrics[FM_METRIC_BANDWIDTH], true);

	if (!best || !(best->link_share > 0.3))
		return none;

	double line_rate = best->figures.bytes_per_second / best->link_share;

	FM_ROWS(row, *rows)
		if (row->flows.count > 1 ||
		    !(fabs(row->link_share * line_rate - row->figures.bytes_per_second) <
		      0.01 * line_rate))
			return none;
	return (struct fm_guide){fm_phrase("line rate"), line_rate};
}

static void draw_metric(struct fm_plot plot, const struct fm_selection *rows, enum fm_metric_id id,
			const char *title)
{
	struct fm_selection usable = {0};

	plot.metric = &fm_metrics[id];
	FM_ROWS(row, *rows) {
		double value = fm_metric_value(plot.metric, &row->figures);

		if (value >= 0 && value < 0x1p60)
			fm_select(&usable, row);
	}

	struct fm_traits traits = fm_traits_survey(&usable);
	struct fm_groups groups = fm_group_by_size(&traits, &usable);
	struct fm_chart chart = {
		.title = fm_plot_title(fm_phrase("%s against size", title).text, &traits),
		.x = {"message size", FM_UNIT_SIZE, .scale = FM_SCALE_DOUBLING},
		.y = {plot.metric->name, fm_metric_unit(plot.metric),
		      .scale = id == FM_METRIC_BANDWIDTH ? FM_SCALE_LINEAR : FM_SCALE_LOG},
	};

	if (id == FM_METRIC_BANDWIDTH)
		chart.level = line_rate_of(&usable);
	plot.traits = &traits;
	if (groups.count > 0)
		fm_plot_groups(&plot, &chart, &groups, trace_sizes);
	else
		draw_bars(&plot, &usable, title);
	fm_groups_free(&groups);
	fm_traits_free(&traits);
	fm_selection_free(&usable);
}

struct fm_groups fm_group_by_kind(const struct fm_selection *rows, bool failed_too)
{
	struct fm_groups kinds = {0};

	FM_ROWS(row, *rows)
		if ((failed_too || fm_row_ok(row)) &&
		    FM_PRESENT(fm_latency, &row->figures.latency) &&
		    kinds.count <= 2 * (size_t)FM_MAX_CHARTS)
			fm_groups_add(&kinds, fm_row_timed(row), row);
	return kinds;
}

static void plot_latencies(struct fm_plot plot, const struct fm_selection *rows)
{
	struct fm_groups kinds = fm_group_by_kind(rows, false);

	FM_FOR(kind, kinds) {
		draw_metric(plot, &kind->members, FM_METRIC_P50,
			    fm_phrase("Median latency (%s)", kind->key).text);
		draw_metric(plot, &kind->members, FM_METRIC_P99,
			    fm_phrase("p99 latency (%s)", kind->key).text);
	}
	fm_groups_free(&kinds);
}

static void plot_throughput(struct fm_plot plot, const struct fm_selection *rows)
{
	struct fm_selection rates = {0};
	struct fm_selection bandwidths = {0};
	bool any_large = false;

	FM_ROWS(row, *rows) {
		if (!fm_row_ok(row) || fm_row_is_about_time(row))
			continue;
		/* In a comparison, each of the two has rows of its own. */
		if (!*plot.baseline || !fm_row_is_named(row, fm_tests[FM_TEST_BANDWIDTH].name))
			fm_select(&rates, row);
		if (!fm_row_has_workload(row, FM_WORKLOAD_COUNT) &&
		    (!*plot.baseline || !fm_row_is_named(row, fm_tests[FM_TEST_RATE].name)))
			fm_select(&bandwidths, row);
		any_large |= fm_row_main_metric(row) == &fm_metrics[FM_METRIC_BANDWIDTH];
	}
	if (!any_large)
		draw_metric(plot, &rates, FM_METRIC_RATE, "Rate");
	draw_metric(plot, &bandwidths, FM_METRIC_BANDWIDTH, "Bandwidth");
	if (any_large)
		draw_metric(plot, &rates, FM_METRIC_RATE, "Rate");
	fm_selection_free(&bandwidths);
	fm_selection_free(&rates);
}

/* What the rows were run to find out comes first. */
void fm_plot_rows(struct fm_page *page, const struct fm_selection *rows, const char *baseline)
{
	const struct fm_plot plot = {.page = page, .baseline = baseline};
	struct fm_selection plain = {0};
	bool for_latency = false;

	FM_ROWS(row, *rows) {
		if (fm_row_is_exchange(row))
			continue;
		fm_select(&plain, row);
		for_latency |= fm_row_ok(row) && fm_metric_is_time(fm_row_main_metric(row));
	}
	fm_plot_collectives(page, rows);
	(for_latency ? plot_latencies : plot_throughput)(plot, &plain);
	(for_latency ? plot_throughput : plot_latencies)(plot, &plain);
	fm_selection_free(&plain);
}

static void plot_all(struct fm_page *page, const struct fm_selection *rows, const char *baseline)
{
	fm_plot_rows(page, rows, baseline);
	fm_plot_hosts(page, rows);
	fm_plot_rails(page, rows);
	fm_plot_size_classes(page, rows);
	fm_plot_tails(page, rows);
	fm_plot_time(page, rows);
}

void fm_plot_result(struct fm_page *page, const struct fm_result *result)
{
	const struct fm_view *view = fm_view_of(result);

	if (view == &fm_view_scan) {
		fm_plot_scan(page, result);
	} else if (view == &fm_view_load) {
		fm_plot_load(page, result);
	} else if (fm_result_is_of(result, FM_COMMAND_COMPARE)) {
		struct fm_comparisons comparisons = fm_comparisons_of(result);

		FM_FOR(all, comparisons)
			plot_all(page, &all->rows, all->baseline.text);
		fm_comparisons_free(&comparisons);
	} else {
		struct fm_selection rows = fm_all_rows(&result->results);

		plot_all(page, &rows, "");
		fm_selection_free(&rows);
	}
}

/* The rows are shallow copies, whose `file` tells them apart. */
static void plot_files(struct fm_page *page, const struct fm_selection *files)
{
	struct fm_rows rows = {0};

	FM_MEMBERS(struct fm_result_file, file, *files)
		rows.capacity += file->result.results.count;
	rows.items = fm_alloc(rows.capacity, sizeof(*rows.items));
	FM_MEMBERS(struct fm_result_file, file, *files)
		FM_FOR(row, file->result.results) {
			rows.items[rows.count] = *row;
			rows.items[rows.count++].file = file->name;
		}

	struct fm_selection all = fm_all_rows(&rows);

	fm_plot_rows(page, &all, "");
	fm_selection_free(&all);
	free(rows.items);
}

void fm_plot_together(struct fm_page *page, const struct fm_result_files *files)
{
	struct fm_groups commands = {0};

	FM_FOR(file, *files)
		if (fm_view_of(&file->result) == &fm_view_rows)
			fm_groups_add(&commands, file->result.command, file);
	FM_FOR(command, commands)
		if (command->members.count > 1)
			plot_files(page, &command->members);
	fm_groups_free(&commands);
}
