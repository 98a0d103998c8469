/* From the points of a cumulative distribution to its ranges and classes, and its saved form. */
#include "fabmark/distribution.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/random.h"

enum { FIRST_CLASS_LIMIT = 64, CLASS_FACTOR = 4 };

static uint32_t class_limit(uint32_t size)
{
	uint32_t limit = FIRST_CLASS_LIMIT;

	while (limit < size)
		limit *= CLASS_FACTOR;
	return limit;
}

static void add_to_class(struct fm_distribution *distribution, struct fm_size_range range)
{
	size_t count = distribution->class_count;
	struct fm_size_class *last = &distribution->classes[count ? count - 1 : 0];
	uint32_t index = last->first + last->count;

	if (range.to <= range.from)
		return;
	if (count == 0 || class_limit(last->whole.most) < range.least) {
		last = &distribution->classes[distribution->class_count++];
		*last = (struct fm_size_class){.whole = range, .first = index};
	}
	distribution->ranges[index] = range;
	last->count++;
	last->whole.most = range.most;
	last->whole.to = range.to;
	last->mean += (range.to - range.from) * ((double)range.least + range.most) / 2;
}

/* Cuts the range wherever a class ends. */
static void add_range(struct fm_distribution *distribution, struct fm_size_range range)
{
	while (class_limit(range.least) < range.most) {
		struct fm_size_range head = {range.least, class_limit(range.least), range.from, 0};
		double share = (head.most - head.least + 1.0) / (range.most - range.least + 1.0);

		head.to = fmin(range.from + share * (range.to - range.from), range.to);
		add_to_class(distribution, head);
		range.least = head.most + 1;
		range.from = head.to;
	}
	add_to_class(distribution, range);
}

static uint32_t digest_of(const struct fm_distribution *distribution)
{
	const struct fm_size_class *last = &distribution->classes[distribution->class_count - 1];
	uint64_t digest = 0;

	/* Rounded, so that 22.93% is 0.2293. */
	for (const struct fm_size_range *range = distribution->ranges;
	     range < distribution->ranges + last->first + last->count; range++) {
		digest = fm_scramble(digest + ((uint64_t)range->least << 32 | range->most));
		digest = fm_scramble(digest + (uint64_t)llround(range->to * 1e12));
	}
	return (uint32_t)digest;
}

struct fm_distribution *fm_distribution_new(const struct fm_cdf_point *points, size_t count,
					    bool steps)
{
	struct fm_distribution *distribution = fm_alloc(1, sizeof(*distribution));

	distribution->points = fm_alloc(count, sizeof(*points));
	memcpy(distribution->points, points, count * sizeof(*points));
	distribution->point_count = count;
	distribution->steps = steps;
	distribution->ranges = fm_alloc(count + FM_MAX_SIZE_CLASSES, sizeof(struct fm_size_range));
	for (size_t i = 0; i < count; i++) {
		/* No message is empty. */
		uint32_t most = FM_MAX(points[i].size, 1U);
		uint32_t least = steps || i == 0 ? most : FM_MIN(points[i - 1].size + 1, most);

		add_range(distribution,
			  (struct fm_size_range){least, most, i ? points[i - 1].fraction : 0,
						 points[i].fraction});
	}
	for (size_t i = 0; i < distribution->class_count; i++) {
		struct fm_size_class *each = &distribution->classes[i];

		distribution->mean += each->mean;
		each->mean /= each->whole.to - each->whole.from;
	}
	distribution->digest = digest_of(distribution);
	return distribution;
}

void fm_distribution_free(struct fm_distribution *distribution)
{
	if (!distribution)
		return;
	free(distribution->points);
	free(distribution->ranges);
	free(distribution);
}

uint32_t fm_distribution_size(const struct fm_distribution *distribution, size_t size_class,
			      uint16_t place)
{
	const struct fm_size_class *within = &distribution->classes[size_class];
	const struct fm_size_range *range = distribution->ranges + within->first;
	double at = within->whole.from +
		    (within->whole.to - within->whole.from) * (place + 0.5) / FM_PLACES;

	for (uint32_t count = within->count; count > 1; count -= count / 2)
		range += range[count / 2].from <= at ? count / 2 : 0;

	double share = (at - range->from) / (range->to - range->from);

	return FM_MIN(range->least + (uint32_t)(share * (range->most - range->least + 1.0)),
		      range->most);
}

json_t *fm_distribution_to_json(const struct fm_distribution *distribution)
{
	json_t *sizes = json_array();
	json_t *fractions = json_array();

	for (size_t i = 0; i < distribution->point_count; i++) {
		json_array_append_new(sizes, json_integer(distribution->points[i].size));
		/* As text, because a result rounds its numbers. */
		json_array_append_new(fractions,
				      json_sprintf("%.15g", distribution->points[i].fraction));
	}
	return json_pack("{sb sb so so}", "steps", distribution->steps, "three_columns",
			 distribution->three_columns, "sizes", sizes, "fractions", fractions);
}

static bool read_points(const json_t *sizes, const json_t *fractions, struct fm_cdf_point *points)
{
	struct fm_cdf_point before = {0};

	for (size_t i = 0; i < json_array_size(sizes); i++) {
		const char *text = json_string_value(json_array_get(fractions, i));
		json_int_t size = json_integer_value(json_array_get(sizes, i));
		double fraction = text ? strtod(text, NULL) : NAN;

		if (size < before.size || size > FM_MAX_DRAWN_SIZE || isnan(fraction) ||
		    fraction < before.fraction)
			return false;
		before = points[i] = (struct fm_cdf_point){(uint32_t)size, fraction};
	}
	return before.fraction == 1;
}

struct fm_distribution *fm_distribution_from_json(const json_t *json, struct fm_error *error)
{
	const json_t *sizes = json_object_get(json, "sizes");
	size_t count = json_array_size(sizes);
	struct fm_cdf_point *points = fm_alloc(count, sizeof(*points));
	struct fm_distribution *distribution = NULL;

	if (count <= FM_MAX_CDF_POINTS &&
	    read_points(sizes, json_object_get(json, "fractions"), points)) {
		distribution = fm_distribution_new(points, count,
						   json_is_true(json_object_get(json, "steps")));
		distribution->three_columns = json_is_true(json_object_get(json, "three_columns"));
	} else {
		fm_error_set(error, FM_BAD_INPUT, "the saved size distribution is malformed");
	}
	free(points);
	return distribution;
}
