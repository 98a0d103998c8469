/* A distribution of message sizes, from the points of its cumulative distribution function. */
#ifndef FABMARK_DISTRIBUTION_H
#define FABMARK_DISTRIBUTION_H

#include <jansson.h>

#include "fabmark/base.h"

enum {
	FM_MAX_CDF_POINTS = 20000,
	FM_MAX_CDF_FILE_SIZE = 1 << 20,
	FM_MAX_DRAWN_SIZE = 1 << 30,
	FM_MAX_SIZE_CLASSES = 13, /* Up to 64 B, and then one per factor of 4. */
	FM_PLACES = 1 << 16,	  /* Evenly spaced quantiles of a class. */
};

struct fm_cdf_point {
	uint32_t size;
	double fraction; /* Of the messages, those that are no larger. */
};

/* Sizes that are all equally likely. The fractions are cumulative. */
struct fm_size_range {
	uint32_t least, most;
	double from, to;
};

struct fm_size_class {
	struct fm_size_range whole;
	double mean;
	uint32_t first, count; /* Of the distribution's ranges. */
};

struct fm_distribution {
	struct fm_cdf_point *points;
	size_t point_count;
	bool steps; /* Only the listed sizes occur. Otherwise it is linear between the points. */
	bool three_columns;
	struct fm_size_range *ranges; /* None spans two classes. */
	struct fm_size_class classes[FM_MAX_SIZE_CLASSES];
	size_t class_count;
	double mean;
	uint32_t digest; /* The same for the same distribution, however it was written. */
};

/* Each gives NULL if it fails. Errors in a text start with "PATH:LINE: " or "PATH: ". */
struct fm_distribution *fm_distribution_parse(const char *path, const char *text,
					      struct fm_error *error);
struct fm_distribution *fm_distribution_from_json(const json_t *json, struct fm_error *error);
json_t *fm_distribution_to_json(const struct fm_distribution *distribution);
void fm_distribution_free(struct fm_distribution *distribution);

/* Copies the points, in which neither column may fall, and whose last fraction is 1. */
struct fm_distribution *fm_distribution_new(const struct fm_cdf_point *points, size_t count,
					    bool steps);

/* The size at one of a class's places. A place drawn evenly gives a size as the class has them. */
uint32_t fm_distribution_size(const struct fm_distribution *distribution, size_t size_class,
			      uint16_t place);

#endif
