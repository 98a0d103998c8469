/* The reading of a load curve, apart from running it. */
#ifndef FABMARK_LOAD_CURVE_H
#define FABMARK_LOAD_CURVE_H

#include "fabmark/leader.h"

struct fm_objective {
	const char *percentile; /* A field of a latency, such as "p99_ns"; NULL for no objective. */
	double fraction;
	uint64_t limit_ns;
};

/* Reads "p99=50us". */
int fm_objective_parse(const char *text, struct fm_objective *objective, struct fm_error *error);

/* A row meets an objective only at the rate that was offered, and with a sure percentile. */
bool fm_objective_is_met(const struct fm_objective *objective, const json_t *row);

/* An item of a summary's `steps`. */
json_t *fm_load_step(const json_t *row, double fraction, const struct fm_objective *objective);

/* The offered rate of the step that delivers most for its median latency, or NAN. */
double fm_load_knee(const json_t *steps);

/* The highest offered rate among the steps that meet the objective, or NAN. */
double fm_load_highest(const json_t *steps);

/* A summary's `background`. */
json_t *fm_load_background(const json_t *idle_row, const json_t *loaded_row,
			   const json_t *stream_row);

#endif
