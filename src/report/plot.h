/* What the files that take charts' values out of a result share. */
#ifndef FABMARK_REPORT_PLOT_H
#define FABMARK_REPORT_PLOT_H

#include "report/chart.h"
#include "report/html.h"

/* Of one kind. The tables have every case. */
enum { FM_MAX_CHARTS = 4 };

extern const struct fm_axis fm_latency_axis;

struct fm_plot {
	struct fm_page *page;
	const struct fm_traits *traits;
	const struct fm_metric *metric;
	const char *baseline;
};

/* Starts one series under the group's key, and adds its spots. */
typedef void fm_trace_fn(const struct fm_plot *plot, struct fm_chart *chart,
			 const struct fm_group *group);

/* One series per group, on as many charts as that takes. */
void fm_plot_groups(const struct fm_plot *plot, struct fm_chart *chart,
		    const struct fm_groups *groups, fm_trace_fn *trace);

/* "Bandwidth: tcp/msg, send": what the rows have in common, and their operations in any case. */
struct fm_phrase fm_plot_title(const char *what, const struct fm_traits *traits);

struct fm_spot fm_spot_of(const struct fm_metric *metric, double x,
			  const struct fm_row_figures *figures);

/* Rows that differ only in size. There are no groups unless some do. */
struct fm_groups fm_group_by_size(const struct fm_traits *traits, const struct fm_selection *rows);

/* The timed rows, by what was timed. */
struct fm_groups fm_group_by_kind(const struct fm_selection *rows, bool failed_too);

void fm_plot_rails(struct fm_page *page, const struct fm_selection *rows);

/* The latency of each class of a --size-distribution. */
void fm_plot_size_classes(struct fm_page *page, const struct fm_selection *rows);

/* One series per row: the tail of its latency, and its figures over time. */
void fm_plot_tails(struct fm_page *page, const struct fm_selection *rows);
void fm_plot_time(struct fm_page *page, const struct fm_selection *rows);

#endif
