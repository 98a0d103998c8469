/* What a few independent repeats say, with no assumption about how they are distributed. */
#ifndef FABMARK_ESTIMATE_H
#define FABMARK_ESTIMATE_H

#include "fabmark/base.h"

/* The range of five values holds the median with a chance of only 94%. */
enum { FM_MIN_REPEATS = 6 };

/* A median with its 95% interval from order statistics, which takes six values or more. */
struct fm_estimate {
	double median, low, high;
	bool has_interval;
};

/* Sorts the values, of which there is at least one. */
struct fm_estimate fm_estimate_median(double *values, size_t count);

void fm_sort_numbers(double *values, size_t count);

/* Finite values, none negative. */
struct fm_sample {
	double *values;
	size_t count;
};

/*
 * The median of all ratios of a value after to a value before (Hodges and Lehmann), and the ratios
 * that the two-sided Mann-Whitney rank test does not reject at the given risk. So the samples
 * differ if the interval leaves out 1. There is no interval if no order of so few values would be
 * rejected. Neither sample may be empty.
 */
struct fm_estimate fm_estimate_ratio(struct fm_sample before, struct fm_sample after, double risk);

/* The least size of two equal samples for which there is an interval. */
size_t fm_rank_test_needs(double risk);

#endif
