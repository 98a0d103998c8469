/* The figures of many results over time. It keeps a few numbers from each, and none of its rows. */
#ifndef FABMARK_REPORT_TREND_H
#define FABMARK_REPORT_TREND_H

#include "fabmark/levels.h"
#include "report/view.h"

/* A figure has a trend once so many results have it. */
enum { FM_TREND_RUNS = 4 };

/* A figure of a case, measured in one way. Only points of one subject are ever joined. */
struct fm_trend_subject {
	char *title, *provider, *op;
	char *figure; /* "bandwidth", "p50 (half a round trip)" */
	enum fm_unit unit;
	bool lower_is_better;
	struct fm_texts facts; /* What else must be alike, in words. */
	const char *command;
	size_t owner; /* Its case, in `cases`. */
	size_t runs;
};

struct fm_trend_point {
	const struct fm_trend_run *run;
	size_t subject;
	double value; /* NAN in a series, where the run has no figure. */
	bool uncertain;
	size_t devices; /* In `devices`. */
};

struct fm_trend_run {
	char *file, *command;
	double started; /* Seconds since 1970; NAN if that is not known. */
	char *trouble;	/* Why figures are missing, or "". */
	char *version, *libfabric;
	struct fm_texts hosts; /* Sorted. */
	json_t *tags;
	struct fm_counts cases;
	FM_LIST(struct fm_trend_point) points;
	char *line; /* The tags that set it apart from runs that alternate with it. */
	/* A site's runs have one line and mostly the same hosts. A family's share cases. */
	size_t site, family;
};

struct fm_trend_series {
	const struct fm_trend_subject *subject;
	char *label;
	FM_LIST(struct fm_trend_point) points; /* In order of time. */
	struct fm_selection measured;	       /* Those of them that have a value. */
	struct fm_levels levels;	       /* Of those. */
	size_t site;
};

/* Starts zeroed but for the first two. */
struct fm_trend {
	const struct fm_metric *metric; /* NULL for each case's main figure. */
	double tolerance;

	struct fm_selection runs;
	FM_LIST(struct fm_trend_subject) subjects;
	struct fm_groups subject_keys, cases, devices; /* Sets that give each text a number. */

	/* From fm_trend_settle. */
	struct fm_selection timeline;		/* The runs that it shows, in order of time. */
	struct fm_selection left_out;		/* Those that could not be read. */
	FM_LIST(struct fm_trend_series) series; /* Those that changed come first. */
};

/* The run lasts as long as the trend. */
const struct fm_trend_run *fm_trend_add(struct fm_trend *trend, const char *file,
					const struct fm_result *result);
void fm_trend_add_unreadable(struct fm_trend *trend, const char *file, const char *why);

/* Whether one of the run's figures has a trend so far; or if it has none, one of its command's. */
bool fm_trend_shows(const struct fm_trend *trend, const struct fm_trend_run *run);

/* Once all results are added: makes the series, if there are any, and finds their levels. */
void fm_trend_settle(struct fm_trend *trend);
void fm_trend_free(struct fm_trend *trend);

/* "fabmark: trend of 30 results from 2026-03-01 to 2026-03-30" */
struct fm_phrase fm_trend_title(const struct fm_trend *trend);
void fm_write_trend_summary(struct fm_page *page, const struct fm_trend *trend);
void fm_write_trend_tables(struct fm_page *page, const struct fm_trend *trend);

/* As figures, or in a terminal with characters. */
void fm_plot_trend(struct fm_page *page, const struct fm_trend *trend);
void fm_sketch_trend(struct fm_page *page, const struct fm_trend *trend);

/* The first point of a level. */
static inline const struct fm_trend_point *fm_level_start(const struct fm_trend_series *series,
							  const struct fm_level_span *level)
{
	return series->measured.items[level->first];
}

/* "-20%", or "+2" for a count. */
struct fm_phrase fm_level_change(const struct fm_trend_series *series, double from, double to);

#endif
