/* Charts of lines and of bars. Colour tells the provider; dashes and markers tell the series. */
#ifndef FABMARK_REPORT_CHART_H
#define FABMARK_REPORT_CHART_H

#include "report/axis.h"
#include "report/figure.h"
#include "report/groups.h"

enum { FM_MAX_SERIES = 8, FM_MAX_BARS = 32 };

struct fm_spot {
	double x, y;
	bool uncertain; /* Drawn hollow. */
	bool missing;	/* It has no y: the line breaks, and a cross stands on the axis. */
};

/* A stretch of x over which a series keeps one level. */
struct fm_chart_step {
	double from, to, level;
	struct fm_text change; /* From the step before; "" for the first. */
};

/* Starts zeroed but for its title and axes. */
struct fm_chart {
	struct fm_phrase title;
	struct fm_axis x, y;
	struct fm_series {
		struct fm_phrase label;
		uint32_t colour;
		FM_LIST(struct fm_spot) spots;
		FM_LIST(struct fm_chart_step) steps;
	} series[FM_MAX_SERIES];
	size_t series_count;
	struct fm_guide {
		struct fm_phrase label; /* "" for no line. */
		double value;
	} level, upright; /* Across the chart, at a value of y and of x. */
};

/* Starts a series, in the place of the last if that has stayed empty. There must be room. */
void fm_chart_series(struct fm_chart *chart, const char *label, const char *provider);
/* Leaves out what the axes cannot show. */
void fm_chart_spot(struct fm_chart *chart, struct fm_spot spot);
void fm_chart_level(struct fm_chart *chart, struct fm_chart_step step);

/* Draws the chart if a series has two spots or more, and takes the series out of it. */
void fm_chart_draw(struct fm_page *page, struct fm_chart *chart);

struct fm_bars {
	struct fm_phrase title;
	struct fm_axis axis;
	struct fm_bar {
		struct fm_phrase label;
		double value;
		double low, high; /* The range of the repeats, or NAN. */
		uint32_t colour;  /* From fm_provider_colour. */
	} bars[FM_MAX_BARS];
	size_t count;
};

/* Draws them if there are two or more, or if the page takes a lone one. */
void fm_bars_draw(struct fm_page *page, struct fm_bars *bars);

#endif
