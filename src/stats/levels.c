/*
 * Penalised segmentation with a truncated square loss (Fearnhead and Rigaill, "Changepoint
 * detection in the presence of outliers", 2019), on logarithms, and checked by a permutation test.
 */
#include "fabmark/levels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/random.h"

enum { SHUFFLES = 2000, CLEAR_AFTER = 150, MAX_CANDIDATES = 256, SHORT_SERIES = 20 };

static const double outlier_sigmas = 4;
static const double risk = 0.05;
/* Half of normal values, and 70% of them, are within so many sigmas of their mean. */
static const double half_within = 0.674;
static const double most_within = 1.036;
/* Stands in for zero, so that every logarithm exists. */
static const double least_value = 1e-9;

struct fit {
	size_t count;
	double *logs;
	double sigma, penalty;
	struct fm_sample candidates; /* The logarithms that a level may have. */
	/* By the number of values taken: their least cost, and where its last level starts. */
	double *costs;
	size_t *starts;
};

/* From the differences of neighbours, which a change of level disturbs only once. */
static double estimate_sigma(const double *logs, size_t count)
{
	const double half = half_within * M_SQRT2;
	const double most = most_within * M_SQRT2;
	double *steps = fm_alloc(count, sizeof(*steps));

	for (size_t i = 1; i < count; i++)
		steps[i - 1] = fabs(logs[i] - logs[i - 1]);
	fm_sort_numbers(steps, count - 1);

	double sigma = steps[lround(0.7 * (double)(count - 2))] / most;

	/* In a short series, one outlier and one change are enough to reach the 70%. */
	if (count < SHORT_SERIES)
		sigma = fmin(sigma, 2 * steps[(count - 1) / 2] / half);
	free(steps);
	return sigma;
}

/* The values themselves, without those that are too close to another to matter. */
static struct fm_sample choose_candidates(const struct fit *fit)
{
	struct fm_sample chosen = {fm_alloc(fit->count, sizeof(double)), fit->count};
	double gap = fit->sigma / 4;

	memcpy(chosen.values, fit->logs, fit->count * sizeof(double));
	fm_sort_numbers(chosen.values, fit->count);
	do {
		size_t kept = 1;

		for (size_t i = 1; i < chosen.count; i++)
			if (chosen.values[i] - chosen.values[kept - 1] >= gap)
				chosen.values[kept++] = chosen.values[i];
		chosen.count = kept;
		gap *= 1.5;
	} while (chosen.count > MAX_CANDIDATES);
	return chosen;
}

static double loss(const struct fit *fit, size_t index, double level)
{
	double sigmas = (fit->logs[index] - level) / fit->sigma;

	return FM_MIN(sigmas * sigmas, outlier_sigmas * outlier_sigmas);
}

/* Gives the least cost of all values. Each candidate keeps the best way to end at its level. */
static double segment(const struct fit *fit)
{
	struct ending {
		double cost, recent; /* `recent` is the loss of the last FM_LEVEL_LENGTH values. */
		size_t start;
	} endings[MAX_CANDIDATES] = {{0}};

	for (size_t taken = 1; taken <= fit->count; taken++) {
		size_t start = taken - FM_MIN(taken, (size_t)FM_LEVEL_LENGTH);
		double before =
			start >= FM_LEVEL_LENGTH ? fit->costs[start] + fit->penalty : INFINITY;

		fit->costs[taken] = INFINITY;
		for (size_t i = 0; i < fit->candidates.count; i++) {
			struct ending *ending = &endings[i];
			double level = fit->candidates.values[i];
			double added = loss(fit, taken - 1, level);

			ending->cost += added;
			ending->recent += added - (start > 0 ? loss(fit, start - 1, level) : 0);
			if (before + ending->recent < ending->cost) {
				ending->cost = before + ending->recent;
				ending->start = start;
			}
			if (ending->cost < fit->costs[taken]) {
				fit->costs[taken] = ending->cost;
				fit->starts[taken] = ending->start;
			}
		}
	}
	return fit->costs[fit->count];
}

/*
 * Whether the same values in a random order often fit as well. That catches noise that is far from
 * normal, such as a figure that has two modes. It spoils the fit.
 */
static bool is_chance(const struct fit *fit, double cost)
{
	struct fm_random random = fm_random_stream(0, 0);
	double as_good = 0;

	for (int round = 0; round < SHUFFLES && as_good <= risk * SHUFFLES; round++) {
		if (round >= CLEAR_AFTER && as_good < risk * round / 8)
			break;
		for (size_t i = fit->count - 1; i > 0; i--) {
			size_t other = fm_random_below(&random, (uint32_t)i + 1);
			double moved = fit->logs[i];

			fit->logs[i] = fit->logs[other];
			fit->logs[other] = moved;
		}
		as_good += segment(fit) <= cost + 1e-6;
	}
	return as_good > risk * SHUFFLES;
}

static struct fm_level_span level_of(struct fm_sample series, size_t first, size_t count)
{
	double *copy = fm_alloc(count, sizeof(*copy));

	memcpy(copy, series.values + first, count * sizeof(*copy));

	struct fm_level_span level = {first, count, fm_estimate_median(copy, count).median};

	free(copy);
	return level;
}

static double distance(double from, double to)
{
	return fabs(to - from) / fmax(from, least_value);
}

/* Joins the closest neighbours, until all differ by more than the tolerance. */
static void join_close(struct fm_levels *levels, struct fm_sample series, double tolerance)
{
	for (;;) {
		struct fm_level_span *closest = NULL;
		double least = tolerance;

		for (struct fm_level_span *at = levels->items;
		     at + 1 < levels->items + levels->count; at++)
			if (distance(at[0].median, at[1].median) <= least) {
				least = distance(at[0].median, at[1].median);
				closest = at;
			}
		if (!closest)
			return;
		*closest = level_of(series, closest->first, closest[0].count + closest[1].count);
		levels->count--;
		memmove(closest + 1, closest + 2,
			(size_t)(levels->items + levels->count - closest - 1) * sizeof(*closest));
	}
}

static void read_levels(const struct fit *fit, struct fm_sample series, struct fm_levels *levels)
{
	levels->count = 0;
	for (size_t end = fit->count; end > 0; end = fit->starts[end])
		levels->count++;
	for (size_t end = fit->count, i = levels->count; end > 0; end = fit->starts[end])
		levels->items[--i] = level_of(series, fit->starts[end], end - fit->starts[end]);
}

static struct fit start_fit(struct fm_sample series, double tolerance)
{
	double count = (double)series.count;
	struct fit fit = {
		.count = series.count,
		.logs = fm_alloc(series.count, sizeof(double)),
		/* The second term makes up for the doubt about sigma in a short series. */
		.penalty = 3.5 * log(count) + 3 + 150 / count,
		.costs = fm_alloc(series.count + 1, sizeof(double)),
		.starts = fm_alloc(series.count + 1, sizeof(size_t)),
	};

	for (size_t i = 0; i < fit.count; i++)
		fit.logs[i] = log(fmax(series.values[i], least_value));
	fit.sigma = fmax(estimate_sigma(fit.logs, fit.count), fmax(log1p(tolerance) / 8, 1e-4));
	return fit;
}

/* Gives the cost of the fit, before any levels are joined. */
static double fit_levels(struct fit *fit, struct fm_sample series, double tolerance,
			 struct fm_levels *levels)
{
	free(fit->candidates.values);
	fit->candidates = choose_candidates(fit);

	double cost = segment(fit);

	read_levels(fit, series, levels);
	join_close(levels, series, tolerance);
	return cost;
}

/* From the distances of the values to their levels. */
static double residual_sigma(const struct fit *fit, const struct fm_levels *levels)
{
	double *residuals = fm_alloc(fit->count, sizeof(*residuals));

	FM_FOR(level, *levels)
		for (size_t i = level->first; i < level->first + level->count; i++)
			residuals[i] = fabs(fit->logs[i] - log(fmax(level->median, least_value)));

	double sigma = fm_estimate_median(residuals, fit->count).median / half_within;

	free(residuals);
	return sigma;
}

struct fm_levels fm_find_levels(struct fm_sample series, double tolerance)
{
	const struct fm_level_span whole = level_of(series, 0, series.count);
	struct fm_levels levels = {
		.items = fm_alloc(series.count / FM_LEVEL_LENGTH + 1, sizeof(whole)), .count = 1};

	levels.items[0] = whole;
	if (series.count < FM_LEVELS_NEED)
		return levels;

	struct fit fit = start_fit(series, tolerance);
	double cost = fit_levels(&fit, series, tolerance, &levels);
	double spread = residual_sigma(&fit, &levels);

	/* Noise that wanders slowly is wider than the differences of neighbours suggest. */
	if (series.count >= SHORT_SERIES && spread > 1.25 * fit.sigma) {
		fit.sigma = spread;
		cost = fit_levels(&fit, series, tolerance, &levels);
	}
	if (levels.count > 1 && is_chance(&fit, cost)) {
		levels.items[0] = whole;
		levels.count = 1;
	}

	double level = fmax(levels.items[levels.count - 1].median, least_value);
	double last = fmax(series.values[series.count - 1], least_value);

	levels.ends_in_outlier = distance(level, last) > tolerance &&
				 fabs(log(last / level)) > outlier_sigmas * fit.sigma;
	free(fit.logs);
	free(fit.candidates.values);
	free(fit.costs);
	free(fit.starts);
	return levels;
}
