/* Maps values to a chart's side, with ticks at round numbers. */
#ifndef FABMARK_REPORT_AXIS_H
#define FABMARK_REPORT_AXIS_H

#include "report/text.h"

enum fm_scale {
	FM_SCALE_LINEAR, /* From zero. */
	FM_SCALE_LOG,
	FM_SCALE_DOUBLING,
	FM_SCALE_NINES,	   /* A value of 100 is one sample in 100, and reads "p99". */
	FM_SCALE_CALENDAR, /* Seconds since 1970. */
};

enum { FM_MAX_TICKS = 12 };

struct fm_axis {
	const char *title;
	enum fm_unit unit;
	enum fm_scale scale;

	/* The range of the values so far, both 0 at first; after fm_axis_settle, of the axis. */
	double low, high;
	double ticks[FM_MAX_TICKS];
	size_t tick_count;
};

bool fm_axis_takes(const struct fm_axis *axis, double value);
void fm_axis_include(struct fm_axis *axis, double value);
void fm_axis_settle(struct fm_axis *axis);

/* From 0 to 1. */
double fm_axis_place(const struct fm_axis *axis, double value);
struct fm_text fm_axis_label(const struct fm_axis *axis, double value);

#endif
