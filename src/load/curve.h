/* The reading of a load curve, apart from running it. */
#ifndef FABMARK_LOAD_CURVE_H
#define FABMARK_LOAD_CURVE_H

#include "fabmark/objective.h"
#include "fabmark/sections.h"

void fm_load_add_step(struct fm_load_curve *curve, const struct fm_row *row, double fraction,
		      const struct fm_objective *objective);

/* The offered rate of the step that delivers most for its median latency, or NAN. */
double fm_load_knee(const struct fm_load_curve *curve);

/* The highest offered rate among the steps that meet the objective, or NAN. */
double fm_load_highest(const struct fm_load_curve *curve);

struct fm_load_background fm_load_background(const struct fm_row *idle, const struct fm_row *loaded,
					     const struct fm_row *stream);

#endif
