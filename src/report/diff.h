/* Compares two results. The outcome is a document too; fabmark-result(5) gives its fields. */
#ifndef FABMARK_REPORT_DIFF_H
#define FABMARK_REPORT_DIFF_H

#include "report/metric.h"

struct fm_diff_spec {
	const json_t *old, *new;
	const char *old_path, *new_path;
	const char *metric; /* NULL for each case's headline figure. */
	double tolerance;   /* A fraction. */
	bool allow_different;
};

/* Fails with FM_BAD_INPUT for a metric that does not exist. */
int fm_diff(const struct fm_diff_spec *spec, json_t **diff, struct fm_error *error);

/* Sets the error if that is FM_EXIT_USAGE, for there is no verdict. */
enum fm_exit fm_diff_status(const json_t *diff, struct fm_error *error);

fm_render_fn fm_render_diff;

/*
 * How two rows of one case are unlike, or "": in provider, memory or reach, which --allow-different
 * overrides; in the figure itself, which nothing does; and in how fabmark measured it.
 */
struct fm_phrase fm_unlike_setup(const struct fm_diff_spec *spec, const json_t *old,
				 const json_t *new);
struct fm_phrase fm_unlike_figure(const struct fm_metric *metric, const json_t *old,
				  const json_t *new);
struct fm_phrase fm_unlike_method(const json_t *old, const json_t *new);

/* Likewise for the time that a rate was taken over, which can only have raised it. */
struct fm_phrase fm_unlike_timing(const struct fm_metric *metric, const json_t *old,
				  const json_t *new);

/* Each adds {what, old, new, cases} to an object, once for each distinct difference. */
void fm_differences_of_results(json_t *found, const json_t *old, const json_t *new);
void fm_differences_of_rows(json_t *found, const json_t *old, const json_t *new);

#endif
