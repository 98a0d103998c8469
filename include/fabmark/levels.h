/* Where the level of a series of measurements changed. docs/monitoring.md gives the method. */
#ifndef FABMARK_LEVELS_H
#define FABMARK_LEVELS_H

#include "fabmark/estimate.h"
#include "fabmark/schema.h"

enum {
	FM_LEVEL_LENGTH = 3, /* Fewer values in a row are outliers. */
	FM_LEVELS_NEED = 8,  /* With fewer, chance explains any order too easily. */
};

struct fm_levels {
	FM_ITEMS(struct fm_level_span); /* At least one. The caller frees them. */
	bool ends_in_outlier;		/* It may be the start of a new level. */
};

struct fm_level_span {
	size_t first, count;
	double median;
};

/*
 * The values are in order of time, and there is at least one. Neighbouring levels differ by more
 * than `tolerance`, a fraction of the earlier one. The same values always give the same levels.
 */
struct fm_levels fm_find_levels(struct fm_sample series, double tolerance);

#endif
