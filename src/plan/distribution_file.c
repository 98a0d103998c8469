/* A file of sizes and cumulative fractions, in the forms that datacenter studies publish. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cells.h"
#include "fabmark/distribution.h"
#include "fabmark/units.h"

enum { MOST_COLUMNS = 3, MOST_HEADINGS = 8 };

/* Published fractions are rounded, so the last may be this far from the whole. */
#define ROUNDING 1e-3

struct reading {
	struct fm_cdf_point *points;
	size_t count, columns, headings;
	double stated_mean; /* 0 if there is none. */
	bool percent_signs;
	bool points_group; /* In a size, a point separates thousands. */
};

/* The cells of a line that hold something. */
struct columns {
	const char *first, *last;
	size_t count;
	bool percent_sign; /* In a cell of its own. */
};

static struct columns columns_of(const struct fm_cell_line *line)
{
	struct columns columns = {.first = "", .last = ""};

	for (size_t i = 0; i < line->filled; i++) {
		if (strcmp(line->cells[i], "%") == 0) {
			columns.percent_sign = true;
		} else if (*line->cells[i]) {
			columns.last = line->cells[i];
			if (columns.count++ == 0)
				columns.first = columns.last;
		}
	}
	return columns;
}

/* The fractions show which mark is the decimal one. */
static bool points_group(const struct fm_cells *cells)
{
	bool commas = cells->separator == ';';

	FM_FOR(line, *cells) {
		struct columns columns = columns_of(line);

		if (!fm_cell_is_numeric(columns.first) || columns.count < 2)
			continue;
		if (strchr(columns.last, '.'))
			return false;
		commas |= strchr(columns.last, ',') != NULL;
	}
	return commas;
}

/* NAN unless it is all a number, with either decimal mark, and perhaps a percent sign. */
static double read_fraction(const char *text)
{
	char plain[64];
	char *end = NULL;

	fm_copy(plain, sizeof(plain), text);
	if (strchr(plain, ','))
		*strchr(plain, ',') = '.';

	double fraction = strtod(plain, &end);

	end += strspn(end, " ");
	return end[*end == '%'] || !fm_cell_is_numeric(plain) ? NAN : fraction;
}

static int read_size(const struct reading *reading, const char *text, double *size,
		     struct fm_error *error)
{
	const struct fm_cells marks = {.separator = reading->points_group ? ';' : ' '};
	char *end = NULL;
	uint64_t bytes = 0;

	/* A published size need not be whole. */
	*size = strtod(text, &end);
	if (*end || (reading->points_group && strchr(text, '.') && !strpbrk(text, "eE"))) {
		if (fm_cell_size(&marks, text, &bytes, error))
			return -1;
		*size = (double)bytes;
	}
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
	double fraction = read_fraction(fraction_text);
	double size = 0;

	if (read_size(reading, size_text, &size, error))
		return -1;
	if (reading->count == 0 && reading->stated_mean > 0 && reading->stated_mean < size)
		return fm_fail(error, FM_BAD_INPUT,
			       "the lone number before this line cannot be the mean; if it is a "
			       "size, give its fraction");
	reading->percent_signs |= strchr(fraction_text, '%') != NULL;
	if (!(fraction >= 0 && fraction <= 100 * (1 + ROUNDING)))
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

static int read_line(struct reading *reading, const struct fm_cell_line *line,
		     struct fm_error *error)
{
	struct columns columns = columns_of(line);
	bool numeric = fm_cell_is_numeric(columns.first);

	if (!numeric && reading->count == 0 && reading->headings++ < MOST_HEADINGS)
		return 0;
	if (!numeric)
		return fm_fail(error, FM_BAD_INPUT,
			       "the line does not start with a size; start a comment with #");
	/* No mean is 0, or has a blank cell beside it. That is a size without its fraction. */
	if (line->count == 1 && reading->count == 0 && reading->stated_mean == 0 &&
	    strtod(columns.first, NULL) != 0)
		return read_size(reading, columns.first, &reading->stated_mean, error);
	if (columns.count == 1 || columns.count > MOST_COLUMNS)
		return fm_fail(error, FM_BAD_INPUT,
			       "a line needs a size and a cumulative fraction, such as 4096 0.7");
	if (reading->count > 0 && columns.count != reading->columns)
		return fm_fail(error, FM_BAD_INPUT,
			       "the line has %zu columns, and those before it have %zu",
			       columns.count, reading->columns);
	reading->columns = columns.count;
	reading->percent_signs |= columns.percent_sign;
	return add_point(reading, columns.first, columns.last, error);
}

static int read_lines(struct reading *reading, const char *path, const char *text, char separator,
		      struct fm_error *error)
{
	struct fm_cells cells = fm_cells_split(text, separator);
	int status = 0;

	*reading = (struct reading){reading->points, .points_group = points_group(&cells)};
	for (size_t i = 0; status == 0 && i < cells.count; i++) {
		status = read_line(reading, &cells.items[i], error);
		if (status)
			fm_error_locate(error, "%s:%zu", path, cells.items[i].number);
	}
	fm_cells_free(&cells);
	return status;
}

/* As tools that export tables add them. Read as sizes, they would give a plausible result. */
static int refuse_row_numbers(const struct reading *reading, const char *path,
			      struct fm_error *error)
{
	if (reading->columns < MOST_COLUMNS || reading->count < 2 || reading->points->size > 1)
		return 0;
	for (size_t i = 0; i < reading->count; i++)
		if (reading->points[i].size != reading->points->size + i)
			return 0;
	return fm_fail(error, FM_BAD_INPUT,
		       "the first column of %s only numbers the lines; keep just the sizes and the "
		       "cumulative fractions",
		       path);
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
	char separator = fm_cells_separator(text);
	int status = read_lines(&reading, path, text, separator, error);

	/* Published files mix tabs with spaces, and a comma may belong to a number. */
	if (status && separator != ' ')
		status = read_lines(&reading, path, text, ' ', &(struct fm_error){0});
	if (status == 0 && refuse_row_numbers(&reading, path, error) == 0 &&
	    scale_to_one(&reading, path, error) == 0) {
		distribution = interpolate(&reading);
		distribution->three_columns = reading.columns == MOST_COLUMNS;
	}
	free(reading.points);
	return distribution;
}
