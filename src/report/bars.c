/* Charts of horizontal bars. */
#include <stdlib.h>
#include <string.h>

#include "report/chart.h"

/* In the units of the view box, which are about pixels. */
static const double width = FM_FIGURE_WIDTH;
static const double bar_pitch = 28;
static const double letter_width = 6.8;

enum { MAX_LABEL_LINE = 28 };

/* Takes a second line if it must. */
static void draw_label(FILE *out, const char *label, double x, double y)
{
	char *plain = fm_plain(label);
	size_t length = fm_text_line(plain, MAX_LABEL_LINE);
	const char *rest = plain + length + strspn(plain + length, " ");

	fm_svg_text(out, x, *rest ? y - 2 : y + 4, "end",
		    fm_phrase("%.*s", (int)length, plain).text);
	if (*rest)
		fm_svg_text(out, x, y + 10, "end", fm_text_shortened(rest, MAX_LABEL_LINE).text);
	free(plain);
}

static void draw_bar(FILE *out, const struct fm_axis *axis, const struct fm_bar *bar, double start,
		     double length, double y)
{
	double end = start + length * fm_axis_place(axis, bar->value);

	draw_label(out, bar->label.text, start - 7, y);
	fprintf(out,
		"<rect class=\"bar\" color=\"#%06x\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" "
		"height=\"16\"/>\n",
		bar->colour, start, y - 8, fmax(end - start, 1));
	if (fm_axis_takes(axis, bar->low) && fm_axis_takes(axis, bar->high)) {
		double from = start + length * fm_axis_place(axis, bar->low);
		double to = start + length * fmin(fm_axis_place(axis, bar->high), 1);

		fprintf(out, "<path class=\"range\" d=\"M%.1f %.1fv8m0-4H%.1f%s\"/>\n",
			fmin(from, to), y - 4, to,
			bar->high > axis->high ? "m-4-4l4 4l-4 4" : "m0-4v8");
		end = fmax(end, to);
	}
	fm_svg_text(out, end + 6, y + 4, "halo", fm_show(axis->unit, bar->value).text);
}

void fm_bars_draw(struct fm_page *page, struct fm_bars *bars)
{
	FILE *out = page->out;
	struct fm_axis *axis = &bars->axis;
	double base = 6 + bar_pitch * (double)bars->count;
	const struct fm_figure figure = {.title = bars->title.text, width, base + 44};
	size_t longest = 0;
	bool any_range = false;

	if (bars->count < 2U - page->takes_lone_bar || !fm_figure_open(page, &figure))
		return;
	for (size_t i = 0; i < bars->count; i++) {
		/* One wild repeat must not flatten every bar: its whisker ends in an arrow. */
		fm_axis_include(axis, bars->bars[i].value);
		fm_axis_include(axis, fmin(bars->bars[i].high, 1.5 * bars->bars[i].value));
		longest = FM_MAX(longest, fm_text_width(bars->bars[i].label.text));
		any_range |= !isnan(bars->bars[i].high);
	}
	double start = 24 + letter_width * (double)FM_MIN(longest, (size_t)MAX_LABEL_LINE);
	double length = width - start - 76;

	axis->unit = fm_unit_in(page->units, axis->unit);
	fm_axis_settle(axis);
	for (size_t i = 0; i < axis->tick_count; i++) {
		double at = start + length * fm_axis_place(axis, axis->ticks[i]);

		fm_svg_line(out, i ? "grid" : "axis", at, 2, at, base);
		if (i % 2 == 0 || length / (double)axis->tick_count > 62)
			fm_svg_text(out, at, base + 16, "mid",
				    fm_axis_label(axis, axis->ticks[i]).text);
	}
	fm_svg_text(out, width / 2, base + 37, "mid name",
		    fm_phrase("%s%s", axis->title, any_range ? "; whiskers span the repeats" : "")
			    .text);
	for (size_t i = 0; i < bars->count; i++)
		draw_bar(out, axis, &bars->bars[i], start, length,
			 4 + bar_pitch * ((double)i + 0.5));
	fm_figure_close(page, &figure);
}
