/* A file of sizes and cumulative fractions, in the forms that datacenter studies publish. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabmark/distribution.h"
#include "fabmark/units.h"

enum { MOST_COLUMNS = 3, MOST_HEADINGS = 8 };

#define SEPARATORS " \t,;|\"'"
/* Published fractions are rounded, so the last may be this far from the whole. */
#define ROUNDING 1e-3

struct reading {
	struct fm_cdf_point *points;
	size_t count, columns, headings;
	double stated_mean; /* 0 if there is none. */
	bool percent_signs;
};

static bool starts_number(const char *text)
{
	text += strspn(text, "+-.");
	return isdigit((unsigned char)*text);
}

/* In "100;0,5" or "1,000 0.5" the comma would pass for the start of a third column. */
static int check_commas(const char *line, struct fm_error *error)
{
	bool between_digits = false;
	size_t words = 0;

	for (const char *at = line; *at; at++) {
		between_digits |= at > line && *at == ',' && isdigit((unsigned char)at[-1]) &&
				  isdigit((unsigned char)at[1]);
		words += isdigit((unsigned char)*at) && (at == line || strchr(" \t;|\"", at[-1]));
	}
	if (!between_digits || words < 2)
		return 0;
	return fm_fail(error, FM_BAD_INPUT,
		       "a number has a comma in it; write thousands without one, and fractions "
		       "with a point");
}

static bool is_unit(const char *word)
{
	return word[strspn(word, "%kKmMgGibB")] == '\0' || strncasecmp(word, "byte", 4) == 0;
}

/* Returns the number of columns. A unit or a percent sign stays with the number before it. */
static size_t split(char *line, char columns[MOST_COLUMNS][64])
{
	size_t count = 0;
	char *rest = NULL;

	for (char *word = strtok_r(line, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest)) {
		count += count == 0 || !is_unit(word);
		if (count > MOST_COLUMNS)
			break;

		char *column = columns[count - 1];

		fm_copy(column + strlen(column), sizeof(columns[0]) - strlen(column), word);
	}
	return count;
}

static int read_size(const char *text, double *size, struct fm_error *error)
{
	char *end = NULL;
	uint64_t bytes = 0;

	*size = strtod(text, &end);
	if (*end && fm_parse_size(text, &bytes, error))
		return -1;
	if (*end)
		*size = (double)bytes;
	if (!(*size >= 0))
		return fm_fail(error, FM_BAD_INPUT, "'%s' is not a size in bytes", text);
	if (*size > FM_MAX_DRAWN_SIZE)
		return fm_fail(error, FM_BAD_INPUT, "the size %s is above the limit of %s", text,
			       fm_show_size(FM_MAX_DRAWN_SIZE).text);
	return 0;
}

static int add_point(struct reading *reading, const char *size_text, const char *fraction_text,
		     struct fm_error *error)
{
	struct fm_cdf_point before =
		reading->count ? reading->points[reading->count - 1] : (struct fm_cdf_point){0};
	char *end = NULL;
	double fraction = strtod(fraction_text, &end);
	double size = 0;

	if (read_size(size_text, &size, error))
		return -1;
	if (reading->count == 0 && reading->stated_mean > 0 && reading->stated_mean < size)
		return fm_fail(error, FM_BAD_INPUT,
			       "the lone number before this line cannot be the mean; if it is a "
			       "size, give its fraction");
	reading->percent_signs |= *end == '%';
	if (end[*end == '%'] || !(fraction >= 0 && fraction <= 100 * (1 + ROUNDING)))
		return fm_fail(error, FM_BAD_INPUT,
			       "'%s' is neither a fraction nor a percentage; the size comes first",
			       fraction_text);
	if (round(size) < before.size)
		return fm_fail(
			error, FM_BAD_INPUT,
			"the size %s is smaller than the one before it; sort the lines by size",
			size_text);
	if (fraction < before.fraction)
		return fm_fail(error, FM_BAD_INPUT,
			       "%s is less than the fraction before it; each line must give the "
			       "cumulative fraction, of all sizes up to its own",
			       fraction_text);
	if (reading->count == FM_MAX_CDF_POINTS)
		return fm_fail(error, FM_BAD_INPUT, "there are more points than the limit of %d",
			       FM_MAX_CDF_POINTS);
	reading->points[reading->count++] = (struct fm_cdf_point){(uint32_t)round(size), fraction};
	return 0;
}

static int read_line(struct reading *reading, char *line, struct fm_error *error)
{
	char columns[MOST_COLUMNS][64] = {""};

	line[strcspn(line, "#")] = '\0';
	line += strspn(line, SEPARATORS);
	if (!*line || *line == '%' || strncmp(line, "//", 2) == 0)
		return 0;
	if (!starts_number(line) && reading->count == 0 && reading->headings++ < MOST_HEADINGS)
		return 0;
	if (!starts_number(line))
		return fm_fail(error, FM_BAD_INPUT,
			       "the line does not start with a size; start a comment with #");
	if (check_commas(line, error))
		return -1;

	size_t count = split(line, columns);

	if (count == 1 && reading->count == 0 && reading->stated_mean == 0)
		return read_size(columns[0], &reading->stated_mean, error);
	if (count == 1 || count > MOST_COLUMNS)
		return fm_fail(error, FM_BAD_INPUT,
			       "a line needs a size and a cumulative fraction, such as 4096 0.7");
	if (reading->count > 0 && count != reading->columns)
		return fm_fail(error, FM_BAD_INPUT,
			       "the line has %zu columns, and those before it have %zu", count,
			       reading->columns);
	reading->columns = count;
	return add_point(reading, columns[0], columns[count - 1], error);
}

static int read_lines(struct reading *reading, const char *path, char *text, struct fm_error *error)
{
	for (size_t number = 1; text; number++) {
		if (read_line(reading, strsep(&text, "\n"), error) == 0)
			continue;
		fm_error_locate(error, "%s:%zu", path, number);
		return -1;
	}
	return 0;
}

/* The last point tells fractions from percentages. */
static int scale_to_one(struct reading *reading, const char *path, struct fm_error *error)
{
	if (reading->count == 0)
		return fm_fail(error, FM_BAD_INPUT,
			       "%s has no sizes; each line needs a size and a cumulative fraction, "
			       "such as 4096 0.7",
			       path);

	double last = reading->points[reading->count - 1].fraction;
	double whole = reading->percent_signs || last > 1 + ROUNDING ? 100 : 1;

	if (fabs(last / whole - 1) > ROUNDING * (1 + ROUNDING))
		return fm_fail(
			error, FM_BAD_INPUT,
			"%s ends at %g, but a cumulative distribution ends at 1 or 100%%; it "
			"may be cut short",
			path, last);
	for (size_t i = 0; i < reading->count; i++)
		reading->points[i].fraction /= last;
	return 0;
}

/* A stated mean shows how its authors read the points. */
static struct fm_distribution *interpolate(const struct reading *reading)
{
	struct fm_distribution *linear =
		fm_distribution_new(reading->points, reading->count, false);

	if (reading->stated_mean == 0)
		return linear;

	struct fm_distribution *steps = fm_distribution_new(reading->points, reading->count, true);
	bool is_linear = fabs(linear->mean - reading->stated_mean) <
			 fabs(steps->mean - reading->stated_mean);

	fm_distribution_free(is_linear ? steps : linear);
	return is_linear ? linear : steps;
}

struct fm_distribution *fm_distribution_parse(const char *path, const char *text,
					      struct fm_error *error)
{
	struct reading reading = {.points = fm_alloc(FM_MAX_CDF_POINTS, sizeof(*reading.points))};
	struct fm_distribution *distribution = NULL;
	char *lines = fm_format("%s", text);

	if (read_lines(&reading, path, lines, error) == 0 &&
	    scale_to_one(&reading, path, error) == 0) {
		distribution = interpolate(&reading);
		distribution->three_columns = reading.columns == MOST_COLUMNS;
	}
	free(lines);
	free(reading.points);
	return distribution;
}
