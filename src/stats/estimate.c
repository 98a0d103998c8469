#include "fabmark/estimate.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left;
	double b = *(const double *)right;

	return (a > b) - (a < b);
}

void fm_sort_numbers(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), ascending);
}

/*
 * The number of values below the true median is binomial. Gives the highest rank, from 1, that
 * lies above the median with a chance of at most 2.5%, or 0 if even the lowest does so too often.
 */
static size_t lower_rank(size_t count)
{
	double log_term = -(double)count * M_LN2;
	double tail = exp(log_term);
	size_t rank = 0;

	while (tail <= 0.025) {
		log_term += log((double)(count - rank) / (double)(rank + 1));
		tail += exp(log_term);
		rank++;
	}
	return rank;
}

struct fm_estimate fm_estimate_median(double *values, size_t count)
{
	size_t rank = lower_rank(count);

	fm_sort_numbers(values, count);
	return (struct fm_estimate){
		.median = values[(count - 1) / 2] / 2 + values[count / 2] / 2,
		.low = rank ? values[rank - 1] : NAN,
		.high = rank ? values[count - rank] : NAN,
		.has_interval = rank > 0,
	};
}
