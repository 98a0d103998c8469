/* The reading of a load curve, apart from running it. */
#ifndef FABMARK_LOAD_CURVE_H
#define FABMARK_LOAD_CURVE_H

#include "fabmark/metric.h"
#include "fabmark/sections.h"

struct fm_objective {
	const struct fm_metric *percentile; /* NULL for no objective. */
	uint64_t limit_ns;
};

/* Reads "p99=50us". */
int fm_objective_parse(const char *text, struct fm_objective *objective, struct fm_error *error);

/* A row meets an objective only at the rate that was offered, and with a sure percentile. */
bool fm_objective_is_met(const struct fm_objective *objective, const struct fm_row *row);

void fm_load_add_step(struct fm_load_curve *curve, const struct fm_row *row, double fraction,
		      const struct fm_objective *objective);

/* The offered rate of the step that delivers most for its median latency, or NAN. */
double fm_load_knee(const struct fm_load_curve *curve);

/* The highest offered rate among the steps that meet the objective, or NAN. */
double fm_load_highest(const struct fm_load_curve *curve);

struct fm_load_background fm_load_background(const struct fm_row *idle, const struct fm_row *loaded,
					     const struct fm_row *stream);

#endif
