/* A drawing with its title and legend. The page's medium frames it: in HTML, or as an SVG file. */
#ifndef FABMARK_REPORT_FIGURE_H
#define FABMARK_REPORT_FIGURE_H

#include "report/page.h"

enum { FM_FIGURE_WIDTH = 540, FM_MAX_LEGEND = 12 };

/* How a series is drawn. Without a marker, it is an area of its colour. */
struct fm_pen {
	uint32_t colour;    /* 0xRRGGBB */
	const char *marker; /* A path that starts from its centre. */
	const char *dashes; /* NULL for an unbroken line. */
};

struct fm_figure {
	const char *title;
	double width, height; /* In the units of the view box, which are about pixels. */
	struct fm_legend_entry {
		const char *label;
		struct fm_pen pen; /* Zeroed for a remark that needs no sample. */
	} legend[FM_MAX_LEGEND];
	size_t legend_count;
};

/* There must be room. It does not copy the label. */
void fm_figure_explain(struct fm_figure *figure, const char *label, struct fm_pen pen);

/* Draw on page->out between the two, but only if the first is true: an SVG file takes one. */
bool fm_figure_open(struct fm_page *page, const struct fm_figure *figure);
void fm_figure_close(struct fm_page *page, const struct fm_figure *figure);

void fm_svg_text(FILE *out, double x, double y, const char *class, const char *text);
void fm_svg_line(FILE *out, const char *class, double x1, double y1, double x2, double y2);
/* Opens a group whose lines and markers are drawn with the pen. */
void fm_svg_pen(FILE *out, struct fm_pen pen);

/* For the media: the classes that figures use, and a legend's sample of a pen, at the origin. */
extern const char fm_figure_style[];
enum { FM_SAMPLE_WIDTH = 34, FM_SAMPLE_HEIGHT = 12 };
void fm_svg_sample(FILE *out, struct fm_pen pen);

#endif
