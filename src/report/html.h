/* One self-contained page or image: no script, and nothing fetched. */
#ifndef FABMARK_REPORT_HTML_H
#define FABMARK_REPORT_HTML_H

#include "report/view.h"

struct fm_trend;

struct fm_result_file {
	char *name;
	struct fm_result result;
};

struct fm_result_files {
	FM_ITEMS(struct fm_result_file);
	enum fm_units units;
	const struct fm_trend
		*trend; /* NULL if there is none. It may have more results than these. */
};

/* These take a struct fm_result_files. The image is the first chart of the page. */
fm_render_fn fm_render_html, fm_render_svg;

struct fm_phrase fm_files_title(const struct fm_result_files *files);

/* The charts that a result calls for, with the main one first. */
fm_view_fn fm_plot_result, fm_plot_scan, fm_plot_load;

/* Plain rows from several results of one command, on common charts. */
void fm_plot_together(struct fm_page *page, const struct fm_result_files *files);

/* Latency and bandwidth against size, or else as bars. `baseline` is a stack, or "". */
void fm_plot_rows(struct fm_page *page, const struct fm_selection *rows, const char *baseline);

/* Hosts, placement, and whether the path was proved. */
fm_view_fn fm_write_setup;

void fm_write_reproduction(struct fm_page *page, const char *file, const struct fm_result *result);

#endif
