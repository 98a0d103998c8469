#include "report/axis.h"

#include <string.h>
#include <time.h>

enum { LINEAR_STEPS = 6, MAX_STEPS = 9, MINUTE = 60, HOUR = 3600, DAY = 24 * HOUR };

bool fm_axis_takes(const struct fm_axis *axis, double value)
{
	return value < 0x1p60 && value >= (axis->scale == FM_SCALE_LINEAR ? 0 : 1e-6);
}

void fm_axis_include(struct fm_axis *axis, double value)
{
	if (!fm_axis_takes(axis, value))
		return;
	axis->low = axis->low > 0 ? fmin(axis->low, value) : value;
	axis->high = fmax(axis->high, value);
}

static void add_tick(struct fm_axis *axis, double value)
{
	if (axis->tick_count < FM_MAX_TICKS)
		axis->ticks[axis->tick_count++] = value;
}

/* The series ..., 0.5, 1, 2, 5, 10, ..., with 1 at index 0. */
static double round_number(int index)
{
	static const double leading[] = {1, 2, 5};
	int decade = (int)floor(index / 3.0);

	return leading[index - 3 * decade] * pow(10, decade);
}

static int round_index_above(double value)
{
	int index = 3 * (int)floor(log10(value)) - 1;

	while (round_number(index) < value)
		index++;
	return index;
}

static void settle_linear(struct fm_axis *axis)
{
	double high = axis->high > 1e-9 ? axis->high : 1;
	double shown = axis->unit == FM_UNIT_BANDWIDTH_BITS ? 8 : 1;
	double step = round_number(round_index_above(shown * high / LINEAR_STEPS)) / shown;

	if (axis->unit == FM_UNIT_COUNT)
		step = fmax(step, 1);

	int steps = (int)ceil(high / step);

	axis->low = 0;
	axis->high = steps * step;
	for (int i = 0; i <= steps; i++)
		add_tick(axis, i * step);
}

static void settle_powers(struct fm_axis *axis, double base)
{
	int first = (int)floor(log(axis->low) / log(base) + 1e-9);
	int last = FM_MAX((int)ceil(log(axis->high) / log(base) - 1e-9), first + 1);
	/* Labels such as "256 KiB" need more room. */
	int most = MAX_STEPS - (axis->scale == FM_SCALE_DOUBLING);
	int stride = (last - first + most - 1) / most;

	axis->low = pow(base, first);
	axis->high = pow(base, last);
	/* Counted from the top, which is the roundest end of a range of sizes. */
	for (int power = first + (last - first) % stride; power <= last; power += stride)
		add_tick(axis, pow(base, power));
}

static void settle_log(struct fm_axis *axis)
{
	int first = round_index_above(axis->low * 1.0001) - 1;
	int last = FM_MAX(round_index_above(axis->high), first + 1);

	if (last - first > MAX_STEPS) {
		settle_powers(axis, 10);
		return;
	}
	axis->low = round_number(first);
	axis->high = round_number(last);
	for (int i = first; i <= last; i++)
		add_tick(axis, round_number(i));
}

static void add_months(struct fm_axis *axis)
{
	const time_t low = (time_t)axis->low;
	double least = (axis->high - axis->low) / (30.4 * DAY) / LINEAR_STEPS;
	int stride = least > 6 ? 12 * (int)ceil(least / 12) : least > 3 ? 6 : (int)ceil(least);
	struct tm start;

	gmtime_r(&low, &start);
	for (int month = 0;; month += stride) {
		struct tm first = {.tm_year = start.tm_year, .tm_mon = month, .tm_mday = 1};
		double tick = (double)timegm(&first);

		if (tick > axis->high)
			return;
		if (tick >= axis->low)
			add_tick(axis, tick);
	}
}

static void settle_calendar(struct fm_axis *axis)
{
	static const int steps[] = {
		1,	    2,		 5,	      15,      30,	 MINUTE,   2 * MINUTE,
		5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR,    3 * HOUR, 6 * HOUR, 12 * HOUR,
		DAY,	    2 * DAY,	 4 * DAY,     7 * DAY, 14 * DAY,
	};
	const double monday = 4 * DAY; /* The first of 1970. */
	double margin = fmax((axis->high - axis->low) / 40, 1);

	axis->low -= margin;
	axis->high += margin;
	for (size_t i = 0; i < FM_COUNT(steps); i++) {
		double first = monday + steps[i] * ceil((axis->low - monday) / steps[i]);

		if (axis->high - axis->low > (double)LINEAR_STEPS * steps[i])
			continue;
		for (int n = 0; first + (double)n * steps[i] <= axis->high; n++)
			add_tick(axis, first + (double)n * steps[i]);
		return;
	}
	add_months(axis);
}

static struct fm_text date_label(const struct fm_axis *axis, double value)
{
	double span = axis->high - axis->low;

	if (span > LINEAR_STEPS * 14.0 * DAY)
		return fm_show_date(FM_DATE_MONTH, value);
	if (fmod(value, DAY) == 0)
		return fm_show_date(FM_DATE_DAY, value);
	return fm_show_date(span > LINEAR_STEPS * 30 ? FM_DATE_MINUTE : FM_DATE_SECOND, value);
}

void fm_axis_settle(struct fm_axis *axis)
{
	if (axis->high == 0)
		axis->low = axis->high = 1;
	if (axis->scale == FM_SCALE_LINEAR)
		settle_linear(axis);
	else if (axis->scale == FM_SCALE_CALENDAR)
		settle_calendar(axis);
	else if (axis->scale == FM_SCALE_LOG)
		settle_log(axis);
	else
		settle_powers(axis, axis->scale == FM_SCALE_DOUBLING ? 2 : 10);
}

double fm_axis_place(const struct fm_axis *axis, double value)
{
	if (axis->scale == FM_SCALE_LINEAR)
		return value / axis->high;
	if (axis->scale == FM_SCALE_CALENDAR)
		return (value - axis->low) / (axis->high - axis->low);
	return log(value / axis->low) / log(axis->high / axis->low);
}

struct fm_text fm_axis_label(const struct fm_axis *axis, double value)
{
	struct fm_text label = fm_show(axis->unit, value);
	char *point = strchr(label.text, '.');

	if (axis->scale == FM_SCALE_CALENDAR)
		return date_label(axis, value);
	if (axis->scale == FM_SCALE_NINES) {
		fm_print(label.text, sizeof(label.text), "p%.12g", 100 - 100 / value);
	} else if (value == 0) {
		fm_copy(label.text, sizeof(label.text), "0");
	} else if (point) {
		char *rest = point + 1 + strspn(point + 1, "0123456789");
		char *end = rest;

		while (end[-1] == '0')
			end--;
		memmove(end - (end[-1] == '.'), rest, strlen(rest) + 1);
	}
	return label;
}
