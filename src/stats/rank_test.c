#include "fabmark/estimate.h"

#include <math.h>
#include <stdlib.h>

/* Past this many pairs, the normal curve is as good as counting. */
enum { MAX_EXACT_PAIRS = 2500 };

/* Stands in for zero, so that every ratio exists. */
static const double least_value = 1e-9;

/*
 * The orders of two samples that have u inverted pairs are counted by the coefficient of q^u in
 * the product, for i from 1 to n, of (1 - q^(m+i)) / (1 - q^i).
 */
static size_t exact_rank(size_t n, size_t m, double tail_risk)
{
	size_t half = n * m / 2;
	double *orders = fm_alloc(half + 1, sizeof(*orders));
	double all = 1;
	size_t rank = 0;

	orders[0] = 1;
	for (size_t i = 1; i <= n; i++) {
		for (size_t u = half; u >= m + i; u--)
			orders[u] -= orders[u - m - i];
		for (size_t u = i; u <= half; u++)
			orders[u] += orders[u - i];
		all = all * (double)(m + i) / (double)i;
	}
	double tail = orders[0];

	while (rank < half && tail <= tail_risk * all)
		tail += orders[++rank];
	free(orders);
	return rank;
}

static size_t normal_rank(size_t n, size_t m, double tail_risk)
{
	double pairs = (double)n * (double)m;
	double deviation = sqrt(pairs * (double)(n + m + 1) / 12);
	double z = 0;

	while (erfc(z / M_SQRT2) / 2 > tail_risk)
		z += 0.001;
	return (size_t)fmax(0, floor(pairs / 2 - z * deviation + 0.5));
}

/* The rank among all ratios, from 1, at which the interval starts; 0 if there is none. */
static size_t lower_rank(size_t n, size_t m, double risk)
{
	return (n * m <= MAX_EXACT_PAIRS ? exact_rank : normal_rank)(n, m, risk / 2);
}

static struct fm_sample sorted_copy(struct fm_sample sample)
{
	struct fm_sample copy = {fm_alloc(sample.count, sizeof(double)), sample.count};

	for (size_t i = 0; i < sample.count; i++)
		copy.values[i] = fmax(sample.values[i], least_value);
	fm_sort_numbers(copy.values, copy.count);
	return copy;
}

static size_t ratios_up_to(struct fm_sample before, struct fm_sample after, double limit)
{
	size_t pairs = 0;
	size_t j = 0;

	for (size_t i = 0; i < before.count; i++) {
		while (j < after.count && after.values[j] / before.values[i] <= limit)
			j++;
		pairs += j;
	}
	return pairs;
}

/* By bisection, which ends on the exact ratio and needs no list of all pairs. */
static double ratio_at(struct fm_sample before, struct fm_sample after, size_t rank)
{
	double below = 0;
	double reached = after.values[after.count - 1] / before.values[0];

	for (;;) {
		double middle = below + (reached - below) / 2;

		if (middle <= below || middle >= reached)
			return reached;
		if (ratios_up_to(before, after, middle) >= rank)
			reached = middle;
		else
			below = middle;
	}
}

struct fm_estimate fm_estimate_ratio(struct fm_sample before, struct fm_sample after, double risk)
{
	struct fm_sample a = sorted_copy(before);
	struct fm_sample b = sorted_copy(after);
	size_t pairs = a.count * b.count;
	size_t rank = lower_rank(a.count, b.count, risk);
	struct fm_estimate estimate = {
		.median = sqrt(ratio_at(a, b, (pairs + 1) / 2) * ratio_at(a, b, pairs / 2 + 1)),
		.low = rank ? ratio_at(a, b, rank) : NAN,
		.high = rank ? ratio_at(a, b, pairs + 1 - rank) : NAN,
		.has_interval = rank > 0,
	};

	free(a.values);
	free(b.values);
	return estimate;
}

size_t fm_rank_test_needs(double risk)
{
	size_t count = 1;

	while (lower_rank(count, count, risk) == 0)
		count++;
	return count;
}
