/* Charts of collectives, and of the hosts of a row. */
#include <stdlib.h>

#include "fabmark/offer.h"
#include "report/plot.h"
#include "report/view_ranks.h"

enum { MOST_HOST_SPOTS = 128 };

/* NAN for a row that has none. */
static double figure_of(const struct fm_row *row, enum fm_unit unit)
{
	const struct fm_row_collective *collective = &row->collective;
	double value =
		unit == FM_UNIT_NS ? collective->time_ns : collective->busbw_bytes_per_second;

	return fm_row_ok(row) && value > 0 && value < 0x1p60 ? value : NAN;
}

static void trace_sizes_of_collective(const struct fm_plot *plot, struct fm_chart *chart,
				      const struct fm_group *group)
{
	const struct fm_row *first = group->members.items[0];

	(void)plot;
	fm_chart_series(chart, group->key, first->provider);
	FM_ROWS(row, group->members)
		fm_chart_spot(chart, (struct fm_spot){.x = fm_real(row->size),
						      .y = figure_of(row, chart->y.unit)});
}

static void draw_cases(struct fm_page *page, const struct fm_selection *rows,
		       const struct fm_traits *traits, const char *title, struct fm_axis axis)
{
	struct fm_bars *bars = fm_alloc(1, sizeof(*bars));

	bars->title = fm_plot_title(title, traits);
	bars->axis = (struct fm_axis){axis.title, .unit = axis.unit};
	FM_ROWS(row, *rows)
		if (bars->count < FM_MAX_BARS)
			bars->bars[bars->count++] = (struct fm_bar){
				fm_traits_subject(traits, row), figure_of(row, axis.unit), NAN, NAN,
				fm_provider_colour(row->provider)};
	fm_bars_draw(page, bars);
	free(bars);
}

static void draw_figure(struct fm_page *page, const struct fm_selection *all, const char *title,
			struct fm_axis axis)
{
	struct fm_selection rows = {0};

	FM_ROWS(row, *all)
		if (!isnan(figure_of(row, axis.unit)))
			fm_select(&rows, row);

	struct fm_traits traits = fm_traits_survey(&rows);
	struct fm_groups groups = fm_group_by_size(&traits, &rows);
	struct fm_chart chart = {
		.title = fm_plot_title(fm_phrase("%s against size", title).text, &traits),
		.x = {"size", FM_UNIT_SIZE, .scale = FM_SCALE_DOUBLING},
		.y = axis,
	};

	if (groups.count > 0)
		fm_plot_groups(&(struct fm_plot){.page = page}, &chart, &groups,
			       trace_sizes_of_collective);
	else if (rows.count > 0)
		draw_cases(page, &rows, &traits, title, axis);
	fm_groups_free(&groups);
	fm_traits_free(&traits);
	fm_selection_free(&rows);
}

void fm_plot_collectives(struct fm_page *page, const struct fm_selection *rows)
{
	draw_figure(page, rows, "Bus bandwidth",
		    (struct fm_axis){"busbw", .unit = FM_UNIT_BANDWIDTH});
	draw_figure(page, rows, "Mean time",
		    (struct fm_axis){"time", FM_UNIT_NS, .scale = FM_SCALE_LOG});
}

static struct fm_axis host_axis(const struct fm_row *row)
{
	if (fm_row_hosts_go_by_latency(row))
		return (struct fm_axis){"p99", .unit = FM_UNIT_NS};
	if (fm_row_has_pattern(row, FM_PATTERN_RPC))
		return (struct fm_axis){"sent and received", .unit = FM_UNIT_BANDWIDTH};
	return (struct fm_axis){"sent or received, whichever is lower", .unit = FM_UNIT_BANDWIDTH};
}

static void draw_few_hosts(struct fm_page *page, const struct fm_row *row,
			   const struct fm_selection *hosts)
{
	struct fm_bars *bars = fm_alloc(1, sizeof(*bars));

	bars->title = fm_phrase("Hosts: %s", fm_row_title(row).text);
	bars->axis = host_axis(row);
	FM_MEMBERS(struct fm_row_host, host, *hosts)
		if (fm_host_figure(row, host) >= 0 && fm_host_figure(row, host) < 0x1p60)
			bars->bars[bars->count++] = (struct fm_bar){
				fm_phrase("%s%s", host->host,
					  host - row->hosts.items == row->slowest_host
						  ? " (slowest)"
						  : ""),
				fm_host_figure(row, host), NAN, NAN,
				fm_provider_colour(row->provider)};
	fm_bars_draw(page, bars);
	free(bars);
}

/* The slowest are all there, since they are what the chart is for. */
static void draw_many_hosts(struct fm_page *page, const struct fm_row *row,
			    const struct fm_selection *hosts)
{
	size_t stride = hosts->count / MOST_HOST_SPOTS + 1;
	struct fm_chart chart = {
		.title = fm_phrase("Hosts: %s", fm_row_title(row).text),
		.x = {"hosts, from the slowest", .unit = FM_UNIT_COUNT},
		.y = host_axis(row),
	};

	fm_chart_series(&chart, fm_phrase("%zu hosts", hosts->count).text, row->provider);
	FM_MEMBERS(struct fm_row_host, host, *hosts)
		if (host_index < FM_MAX_BARS || (hosts->count - 1 - host_index) % stride == 0)
			fm_chart_spot(&chart, (struct fm_spot){.x = (double)host_index + 1,
							       .y = fm_host_figure(row, host)});
	fm_chart_draw(page, &chart);
}

void fm_plot_hosts(struct fm_page *page, const struct fm_selection *rows)
{
	struct fm_selection shown = fm_rows_with_hosts(rows);
	size_t drawn = 0;

	FM_ROWS(row, shown) {
		if (*row->collective.algorithm || drawn++ >= FM_MAX_CHARTS)
			continue;

		struct fm_selection hosts = fm_hosts_from_slowest(row);

		(hosts.count <= FM_MAX_BARS ? draw_few_hosts : draw_many_hosts)(page, row, &hosts);
		fm_selection_free(&hosts);
	}
	fm_selection_free(&shown);
}
