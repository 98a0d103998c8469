/* What shows while a command runs: progress and intervals on standard error, and live files. */
#ifndef FABMARK_LEADER_DISPLAY_H
#define FABMARK_LEADER_DISPLAY_H

#include "fabmark/plan.h"
#include "fabmark/result.h"
#include "report/origin.h"

struct fm_record;

struct fm_display {
	bool quiet, terminal;
	enum fm_units units;
	bool line_open; /* The terminal's last line is ours, and will be drawn over. */
	uint64_t began_at, shown_at, ends_at;
	struct fm_origin origin; /* For each line. */
	const char *lines_path;
	FILE *lines;
	int lines_errno; /* Of the first write that failed. */

	/* For --prometheus. */
	const struct fm_options *options;
	const struct fm_result *result; /* NULL until the command has begun. */
	struct fm_rows latest;		/* Each case, with the figures of its latest interval. */
	uint64_t exposed_at;
	bool has_news;
};

/* Fails if the file of --json-lines cannot be made. */
int fm_display_open(struct fm_display *display, const struct fm_options *options,
		    struct fm_error *error);
/* Once the result has its agents. It must stay valid while cases run. */
void fm_display_begin(struct fm_display *display, const struct fm_result *result);
/* Fails if some of that file could not be written. */
int fm_display_close(struct fm_display *display, struct fm_error *error);

void fm_display_step(struct fm_display *display, double done, const char *step);

/* Takes a case's new intervals out of `settled`. Only `live` ones show on standard error. */
void fm_display_intervals(struct fm_display *display, const struct fm_record *record,
			  struct fm_row_intervals *settled, bool live);

/* Writes the live intervals so far to the file of --prometheus, unless it has just done so. */
void fm_display_update_metrics(struct fm_display *display);

#endif
