/* One self-contained page: no script, and nothing fetched. */
#ifndef FABMARK_REPORT_HTML_H
#define FABMARK_REPORT_HTML_H

#include "report/view.h"

struct fm_result_file {
	char *name;
	struct fm_result result;
};

struct fm_result_files {
	FM_ITEMS(struct fm_result_file);
};

/* Takes a struct fm_result_files. */
fm_render_fn fm_render_html;

/* The charts that a result calls for. */
void fm_plot_result(FILE *out, const struct fm_result *result);
void fm_plot_scan(FILE *out, const struct fm_result *result);
void fm_plot_load(FILE *out, const struct fm_result *result);

/* Latency and bandwidth against size, or else as bars. `baseline` is a stack, or "". */
void fm_plot_rows(FILE *out, const struct fm_selection *rows, const char *baseline);

/* Hosts, placement, and whether the path was proved. */
fm_view_fn fm_write_setup;

void fm_write_reproduction(struct fm_page *page, const char *file, const struct fm_result *result);

#endif
