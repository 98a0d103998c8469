#include "report/axis.h"

#include <string.h>

enum { LINEAR_STEPS = 6, MAX_STEPS = 9 };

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
	int stride = (last - first + MAX_STEPS - 1) / MAX_STEPS;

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

void fm_axis_settle(struct fm_axis *axis)
{
	if (axis->high == 0)
		axis->low = axis->high = 1;
	if (axis->scale == FM_SCALE_LINEAR)
		settle_linear(axis);
	else if (axis->scale == FM_SCALE_LOG)
		settle_log(axis);
	else
		settle_powers(axis, axis->scale == FM_SCALE_DOUBLING ? 2 : 10);
}

double fm_axis_place(const struct fm_axis *axis, double value)
{
	if (axis->scale == FM_SCALE_LINEAR)
		return value / axis->high;
	return log(value / axis->low) / log(axis->high / axis->low);
}

struct fm_text fm_axis_label(const struct fm_axis *axis, double value)
{
	struct fm_text label = fm_show(axis->unit, value);
	char *point = strchr(label.text, '.');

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
