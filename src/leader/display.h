/* What shows while a command runs: progress and intervals on standard error, and --json-lines. */
#ifndef FABMARK_LEADER_DISPLAY_H
#define FABMARK_LEADER_DISPLAY_H

#include "fabmark/plan.h"
#include "fabmark/result.h"
#include "report/origin.h"

struct fm_display {
	bool quiet, terminal;
	enum fm_units units;
	bool line_open; /* The terminal's last line is ours, and will be drawn over. */
	uint64_t began_at, shown_at, ends_at;
	struct fm_origin origin; /* For each line. */
	const char *lines_path;
	FILE *lines;
	int lines_errno; /* Of the first write that failed. */
};

/* Fails if the file of --json-lines cannot be made. */
int fm_display_open(struct fm_display *display, const struct fm_options *options,
		    struct fm_error *error);
/* Once the result has its agents. */
void fm_display_begin(struct fm_display *display, const struct fm_result *result);
/* Fails if some of that file could not be written. */
int fm_display_close(struct fm_display *display, struct fm_error *error);

void fm_display_step(struct fm_display *display, double done, const char *step);

/* Takes a case's new intervals out of `settled`. Only `live` ones show on standard error. */
void fm_display_intervals(struct fm_display *display, const struct fm_entry *entry,
			  struct fm_row_intervals *settled, bool live);

#endif
