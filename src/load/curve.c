#include "load/curve.h"

#include <math.h>

void fm_load_add_step(struct fm_load_curve *curve, const struct fm_row *row, double fraction,
		      const struct fm_objective *objective)
{
	struct fm_load_step *step = FM_APPEND(fm_load_step, &curve->steps);
	const struct fm_latency *latency = &row->figures.latency;

	fm_set_text(&step->key, row->key);
	step->fraction = fraction;
	step->offered_per_second = row->offered_per_second;
	step->reached = fm_row_kept_pace(row) ? FM_YES : FM_NO;
	/* What a step had measured when it failed is no point of the curve. */
	if (!fm_row_ok(row))
		return;
	step->ops_per_second = row->figures.ops_per_second;
	step->p50_ns = latency->p50_ns;
	step->p99_ns = latency->p99_ns;
	step->p999_ns = latency->p999_ns;
	if (FM_PRESENT(fm_latency, latency))
		FM_START_LIST(&step->uncertain);
	FM_FOR(name, latency->uncertain)
		fm_texts_add(&step->uncertain, *name);
	if (objective->percentile)
		step->meets_slo = fm_objective_is_met(objective, row) ? FM_YES : FM_NO;
}

/* Kleinrock's power: past its peak, more load costs more in delay than it gains in rate. */
double fm_load_knee(const struct fm_load_curve *curve)
{
	double most_power = 0;
	double knee = NAN;

	FM_FOR(step, curve->steps) {
		double power = step->ops_per_second / step->p50_ns;

		if (step->reached == FM_YES && power > most_power) {
			most_power = power;
			knee = step->offered_per_second;
		}
	}
	return knee;
}

double fm_load_highest(const struct fm_load_curve *curve)
{
	double highest = NAN;

	FM_FOR(step, curve->steps)
		if (step->meets_slo == FM_YES)
			highest = fmax(highest, step->offered_per_second);
	return highest;
}

struct fm_load_background fm_load_background(const struct fm_row *idle, const struct fm_row *loaded,
					     const struct fm_row *stream)
{
	struct fm_load_background effect;

	FM_INIT(fm_load_background, &effect);
	if (fm_row_kept_pace(idle)) {
		effect.idle_p50_ns = idle->figures.latency.p50_ns;
		effect.idle_p99_ns = idle->figures.latency.p99_ns;
	}
	/* Beside a stream that failed, the ping-pong was under no load. */
	if (fm_row_kept_pace(loaded) && fm_row_ok(stream)) {
		effect.loaded_p50_ns = loaded->figures.latency.p50_ns;
		effect.loaded_p99_ns = loaded->figures.latency.p99_ns;
	}
	effect.p50_ratio = effect.loaded_p50_ns / effect.idle_p50_ns;
	effect.p99_ratio = effect.loaded_p99_ns / effect.idle_p99_ns;
	return effect;
}
