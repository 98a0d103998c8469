#include "report/chart.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/offer.h"

/* In the units of the view box, which are about pixels. */
static const double width = FM_FIGURE_WIDTH;
static const double height = 320;
static const double left = 82;
static const double right = 512;
static const double top = 16;
static const double bottom = 274;
static const double letter_width = 6.8;
static const double change_width = 52;

enum { MAX_MARKED_SPOTS = 26, MAX_MARKED_RUNS = 70, SPARSE_MARKS = 8 };

/* Each starts from the centre. */
static const char *const markers[FM_MAX_SERIES] = {
	"m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
	"m-3-3h6v6h-6z",
	"m0-4.5l4 7h-8z",
	"m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z",
	"m0 4.5l4-7h-8z",
	"m-1-4h2v3h3v2h-3v3h-2v-3h-3v-2h3z",
	"m4.5 0l-7 4v-8z",
	"m-4.5 0l7 4v-8z",
};

/* For the second and later series of one colour. */
static const char *const dashes[FM_MAX_SERIES] = {
	NULL, "7 3", "2 2", "8 2 2 2", "12 4", "1 4", "4 4", "8 2 2 2 2 2",
};

void fm_chart_series(struct fm_chart *chart, const char *label, const char *provider)
{
	if (chart->series_count == 0 || chart->series[chart->series_count - 1].spots.count > 0)
		chart->series_count++;
	chart->series[chart->series_count - 1] = (struct fm_series){
		.label = fm_phrase("%s", label), .colour = fm_provider_colour(provider)};
}

void fm_chart_spot(struct fm_chart *chart, struct fm_spot spot)
{
	struct fm_series *series = &chart->series[chart->series_count - 1];

	if (fm_axis_takes(&chart->x, spot.x) && (spot.missing || fm_axis_takes(&chart->y, spot.y)))
		*FM_PUSH(series->spots) = spot;
}

void fm_chart_level(struct fm_chart *chart, struct fm_chart_step step)
{
	struct fm_series *series = &chart->series[chart->series_count - 1];

	if (series->spots.count > 0 && fm_axis_takes(&chart->y, step.level))
		*FM_PUSH(series->steps) = step;
}

static double across(const struct fm_axis *x, double value)
{
	return left + (right - left) * fm_axis_place(x, value);
}

static double down(const struct fm_axis *y, double value)
{
	return bottom - (bottom - top) * fm_axis_place(y, value);
}

static struct fm_phrase axis_title(const struct fm_axis *axis)
{
	bool logarithmic = axis->scale == FM_SCALE_LOG || axis->scale == FM_SCALE_DOUBLING;

	return fm_phrase("%s%s", axis->title, logarithmic ? " (log scale)" : "");
}

static void draw_axes(FILE *out, const struct fm_axis *x, const struct fm_axis *y)
{
	for (size_t i = 0; i < x->tick_count; i++) {
		double at = across(x, x->ticks[i]);

		fm_svg_line(out, "grid", at, top, at, bottom);
		fm_svg_text(out, at, bottom + 17, "mid", fm_axis_label(x, x->ticks[i]).text);
	}
	for (size_t i = 0; i < y->tick_count; i++) {
		double at = down(y, y->ticks[i]);

		fm_svg_line(out, "grid", left, at, right, at);
		fm_svg_text(out, left - 7, at + 4, "end", fm_axis_label(y, y->ticks[i]).text);
	}
	fm_svg_line(out, "axis", left, top, left, bottom);
	fm_svg_line(out, "axis", left, bottom, right, bottom);
	fm_svg_text(out, (left + right) / 2, height - 8, "mid name", axis_title(x).text);
	fputs("<g transform=\"rotate(-90)\">", out);
	fm_svg_text(out, -(top + bottom) / 2, 13, "mid name", axis_title(y).text);
	fputs("</g>\n", out);
}

/* At the left, unless the upright line would cross it there. */
static double level_label_start(const struct fm_chart *chart)
{
	double length = letter_width * (double)fm_text_width(chart->level.label.text);
	double upright =
		chart->upright.label.text[0] && fm_axis_takes(&chart->x, chart->upright.value)
			? across(&chart->x, chart->upright.value)
			: right;

	return 6 + (upright < left + length + 24 ? upright + 16 : left);
}

static void draw_guides(FILE *out, const struct fm_chart *chart)
{
	if (chart->level.label.text[0] && fm_axis_takes(&chart->y, chart->level.value)) {
		double at = down(&chart->y, chart->level.value);

		fm_svg_line(out, "guide", left, at, right, at);
		fm_svg_text(out, level_label_start(chart), at + (at < top + 16 ? 14 : -5), "halo",
			    chart->level.label.text);
	}
	if (chart->upright.label.text[0] && fm_axis_takes(&chart->x, chart->upright.value)) {
		double at = across(&chart->x, chart->upright.value);

		fm_svg_line(out, "guide", at, top, at, bottom);
		fm_svg_text(out, fmax(at, left + 16), top - 3, "mid", chart->upright.label.text);
	}
}

static int by_x(const void *left_spot, const void *right_spot)
{
	double a = ((const struct fm_spot *)left_spot)->x;
	double b = ((const struct fm_spot *)right_spot)->x;

	return (a > b) - (a < b);
}

static struct fm_pen pen_of(const struct fm_chart *chart, size_t index)
{
	uint32_t colour = chart->series[index].colour;
	size_t alike = 0;

	for (size_t i = 0; i < index; i++)
		alike += chart->series[i].colour == colour;
	return (struct fm_pen){colour, markers[index], dashes[alike]};
}

static void draw_spot(FILE *out, const struct fm_chart *chart, size_t index,
		      const struct fm_spot *spot)
{
	const char *class = spot->uncertain ? "hollow" : "solid";

	fprintf(out, "<path class=\"%s\" d=\"M%.1f %.1f%s\"><title>",
		spot->missing ? "missing" : class, across(&chart->x, spot->x),
		spot->missing ? bottom : down(&chart->y, spot->y),
		spot->missing ? "m-4-4l8 8m0-8l-8 8" : markers[index]);
	fm_write_html(out, chart->series[index].label.text);
	if (chart->x.scale != FM_SCALE_NINES)
		fprintf(out, " at %s", fm_show(chart->x.unit, spot->x).text);
	fprintf(out, ": %s</title></path>\n",
		spot->missing ? "no figure" : fm_show(chart->y.unit, spot->y).text);
}

/* Spots that follow each other, with none missing. Of a long series, only some get a marker. */
static void draw_stretch(FILE *out, const struct fm_chart *chart, size_t index,
			 const struct fm_spot *spots, size_t count)
{
	size_t all = chart->series[index].spots.count;
	size_t most = chart->x.scale == FM_SCALE_CALENDAR ? MAX_MARKED_RUNS : MAX_MARKED_SPOTS;
	size_t stride = all > most ? all / SPARSE_MARKS : 1;

	fputs("<polyline points=\"", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%.1f,%.1f ", across(&chart->x, spots[i].x),
			down(&chart->y, spots[i].y));
	fputs("\"/>\n", out);
	for (size_t i = (count - 1) % stride; i < count; i += stride)
		draw_spot(out, chart, index, &spots[i]);
}

static void draw_series(FILE *out, const struct fm_chart *chart, size_t index)
{
	const struct fm_series *series = &chart->series[index];
	struct fm_spot *spots = series->spots.items;
	size_t count = series->spots.count;

	/* Runs are in order already, and may share a second. */
	if (chart->x.scale != FM_SCALE_CALENDAR)
		qsort(spots, count, sizeof(*spots), by_x);
	fm_svg_pen(out, pen_of(chart, index));
	for (size_t start = 0, end = 0; end <= count; end++) {
		if (end < count && !spots[end].missing)
			continue;
		if (end > start)
			draw_stretch(out, chart, index, spots + start, end - start);
		if (end < count)
			draw_spot(out, chart, index, &spots[end]);
		start = end + 1;
	}
	fputs("</g>\n", out);
}

struct label_places {
	FM_ITEMS(struct fm_spot);
};

/* Takes the place for a label of a few letters, unless another is too near. */
static bool take_place(struct label_places *taken, double x, double y)
{
	FM_FOR(place, *taken)
		if (fabs(place->x - x) < change_width && fabs(place->y - y) < 15)
			return false;
	*FM_PUSH(*taken) = (struct fm_spot){.x = x, .y = y};
	return true;
}

static void draw_steps(FILE *out, const struct fm_chart *chart, const struct fm_series *series,
		       struct label_places *taken)
{
	FM_FOR(step, series->steps) {
		double x = across(&chart->x, step->from);
		double y = down(&chart->y, step->level);
		double label_x = fmin(x + 5, width - change_width);
		double label_y = y < top + 24 ? y + 22 : y - 12;

		fm_svg_line(out, "level", x, y, across(&chart->x, step->to), y);
		if (!step->change.text[0])
			continue;
		fm_svg_line(out, "guide change", x, top, x, bottom);
		if (take_place(taken, label_x, label_y))
			fm_svg_text(out, label_x, label_y, "halo bad", step->change.text);
	}
}

static void explain_marks(struct fm_figure *figure, const struct fm_chart *chart)
{
	bool uncertain = false;
	bool missing = false;
	bool changed = false;

	for (size_t i = 0; i < chart->series_count; i++) {
		FM_FOR(spot, chart->series[i].spots) {
			uncertain |= spot->uncertain;
			missing |= spot->missing;
		}
		changed |= chart->series[i].steps.count > 0;
	}
	if (uncertain)
		fm_figure_explain(figure, "hollow: uncertain", (struct fm_pen){0});
	if (missing)
		fm_figure_explain(figure, "cross: failed or missing", (struct fm_pen){0});
	if (changed)
		fm_figure_explain(figure, "upright line: the level changed", (struct fm_pen){0});
}

static void draw_lines(struct fm_page *page, struct fm_chart chart)
{
	struct fm_figure figure = {.title = chart.title.text, width, height};
	struct label_places taken = {0};

	for (size_t i = 0; i < chart.series_count; i++) {
		fm_figure_explain(&figure, chart.series[i].label.text, pen_of(&chart, i));
		FM_FOR(spot, chart.series[i].spots) {
			fm_axis_include(&chart.x, spot->x);
			fm_axis_include(&chart.y, spot->y);
		}
	}
	/* The title may say all that there is to say of a lone series. */
	if (chart.series_count == 1 && strstr(figure.title, figure.legend[0].label))
		figure.legend_count = 0;
	explain_marks(&figure, &chart);
	chart.y.unit = fm_unit_in(page->units, chart.y.unit);
	fm_axis_include(&chart.x, chart.upright.value);
	fm_axis_include(&chart.y, chart.level.value);
	fm_axis_settle(&chart.x);
	fm_axis_settle(&chart.y);
	if (!fm_figure_open(page, &figure))
		return;
	draw_axes(page->out, &chart.x, &chart.y);
	for (size_t i = 0; i < chart.series_count; i++)
		draw_series(page->out, &chart, i);
	for (size_t i = 0; i < chart.series_count; i++)
		draw_steps(page->out, &chart, &chart.series[i], &taken);
	free(taken.items);
	draw_guides(page->out, &chart);
	fm_figure_close(page, &figure);
}

void fm_chart_draw(struct fm_page *page, struct fm_chart *chart)
{
	size_t longest = 0;

	if (chart->series_count > 0 && chart->series[chart->series_count - 1].spots.count == 0)
		chart->series_count--;
	for (size_t i = 0; i < chart->series_count; i++)
		longest = FM_MAX(longest, chart->series[i].spots.count);
	if (longest > 1)
		draw_lines(page, *chart);
	for (; chart->series_count > 0; chart->series_count--) {
		free(chart->series[chart->series_count - 1].spots.items);
		free(chart->series[chart->series_count - 1].steps.items);
	}
}
