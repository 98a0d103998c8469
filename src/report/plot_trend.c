/* Charts of a trend: as figures, and with characters for a terminal. */
#include <stdlib.h>

#include "report/plot.h"
#include "report/trend.h"

enum {
	MAX_SKETCHES = 6,
	SKETCH_LINES = 7,
	SKETCH_COLUMNS = 84,
	SKETCH_MARGIN = 12,
	/* Beyond this ratio of levels, a linear axis would flatten the lower series. */
	MAX_LINEAR_RATIO = 12,
};

static const struct fm_axis time_axis = {"start of the run (UTC)", FM_UNIT_DATE,
					 .scale = FM_SCALE_CALENDAR};

static void trace_series(const struct fm_plot *plot, struct fm_chart *chart,
			 const struct fm_group *group)
{
	const struct fm_trend_series *series = group->members.items[0];

	(void)plot;
	fm_chart_series(chart, series->label, series->subject->provider);
	FM_FOR(point, series->points)
		fm_chart_spot(chart, (struct fm_spot){point->run->started, point->value,
						      point->uncertain, isnan(point->value)});
	for (size_t i = 0; series->levels.count > 1 && i < series->levels.count; i++) {
		const struct fm_level_span *level = &series->levels.items[i];
		const struct fm_trend_point *last =
			series->measured.items[level->first + level->count - 1];
		struct fm_chart_step step = {fm_level_start(series, level)->run->started,
					     last->run->started,
					     level->median,
					     {""}};

		if (i > 0)
			fm_copy(step.change.text, sizeof(step.change.text),
				fm_level_change(series, level[-1].median, level->median).text);
		fm_chart_level(chart, step);
	}
}

static void plot_figure(struct fm_page *page, const struct fm_selection *alike)
{
	const struct fm_trend_subject *first =
		((const struct fm_trend_series *)alike->items[0])->subject;
	struct fm_groups each = {0};
	struct fm_groups ops = {0};
	double low = INFINITY;
	double high = 0;
	bool has_zero = false;

	FM_MEMBERS(struct fm_trend_series, series, *alike) {
		fm_groups_add(&each, fm_phrase("%zu", series_index).text, series);
		if (*series->subject->op)
			fm_groups_at(&ops, series->subject->op);
		low = fmin(low, series->levels.items->median);
		high = fmax(high, series->levels.items->median);
		FM_FOR(point, series->points)
			has_zero |= point->value == 0;
	}

	struct fm_chart chart = {
		.title = fm_phrase("Trend of %s", first->figure),
		.x = time_axis,
		.y = {first->lower_is_better ? "lower is better" : "higher is better", first->unit,
		      .scale = high > MAX_LINEAR_RATIO * low && !has_zero ? FM_SCALE_LOG
									  : FM_SCALE_LINEAR},
	};

	fm_phrase_add(&chart.title, ": ", fm_list_some_keys(&ops).text);
	fm_plot_groups(&(struct fm_plot){.page = page}, &chart, &each, trace_series);
	fm_groups_free(&ops);
	fm_groups_free(&each);
}

void fm_plot_trend(struct fm_page *page, const struct fm_trend *trend)
{
	struct fm_groups figures = {0};

	FM_FOR(series, trend->series)
		fm_groups_add(&figures, series->subject->figure, series);
	FM_FOR(figure, figures)
		plot_figure(page, &figure->members);
	fm_groups_free(&figures);
}

struct sketch {
	struct fm_axis x;
	double low, high;
	char lines[SKETCH_LINES + 1][SKETCH_COLUMNS + 1]; /* From the top; the last is the axis. */
};

static size_t column_of(const struct sketch *sketch, const struct fm_trend_point *point)
{
	return (size_t)lround((SKETCH_COLUMNS - 1) *
			      fm_axis_place(&sketch->x, point->run->started));
}

static void fill_sketch(struct sketch *sketch, const struct fm_trend_series *series)
{
	for (size_t line = 0; line <= SKETCH_LINES; line++)
		memset(sketch->lines[line], line < SKETCH_LINES ? ' ' : '-', SKETCH_COLUMNS);
	FM_FOR(point, series->points) {
		size_t column = column_of(sketch, point);

		if (isnan(point->value))
			sketch->lines[SKETCH_LINES][column] = 'x';
		else
			sketch->lines[lround((SKETCH_LINES - 1) * (sketch->high - point->value) /
					     (sketch->high - sketch->low))][column] = '*';
	}
	for (size_t i = 1; i < series->levels.count; i++)
		sketch->lines[SKETCH_LINES]
			     [column_of(sketch, fm_level_start(series, &series->levels.items[i]))] =
			'^';
}

static void write_sketch(struct fm_page *page, const struct fm_trend_series *series,
			 struct fm_axis x)
{
	struct sketch sketch = {x, INFINITY, 0, {""}};
	struct fm_text from = fm_show(FM_UNIT_DATE, x.low);

	FM_MEMBERS(struct fm_trend_point, point, series->measured) {
		sketch.low = fmin(sketch.low, point->value);
		sketch.high = fmax(sketch.high, point->value);
	}
	/* So few lines cannot start at zero, but they must not magnify noise either. */
	sketch.low = fmin(sketch.low, 0.75 * sketch.high);
	if (series->subject->unit == FM_UNIT_COUNT || sketch.high <= sketch.low) {
		sketch.low = 0;
		sketch.high = fmax(sketch.high, 1);
	}
	fill_sketch(&sketch, series);
	fm_page_heading(page, "%s: %s", series->label, series->subject->figure);
	for (size_t line = 0; line <= SKETCH_LINES; line++) {
		const char *text = sketch.lines[line];
		double value = line == 0		  ? sketch.high
			       : line == SKETCH_LINES - 1 ? sketch.low
							  : NAN;
		int length = SKETCH_COLUMNS;

		while (length > 0 && text[length - 1] == ' ')
			length--;
		fprintf(page->out, "%*.*s %c%.*s\n", SKETCH_MARGIN - 2, SKETCH_MARGIN - 2,
			fm_show_in(page->units, series->subject->unit, value).text,
			line < SKETCH_LINES ? '|' : '+', length, text);
	}
	fprintf(page->out, "%*s%s%*s\n", SKETCH_MARGIN, "", from.text,
		SKETCH_COLUMNS - (int)strlen(from.text), fm_show(FM_UNIT_DATE, x.high).text);
	page->last = FM_BLOCK_TABLE;
}

void fm_sketch_trend(struct fm_page *page, const struct fm_trend *trend)
{
	struct fm_axis x = time_axis;

	FM_MEMBERS(struct fm_trend_run, run, trend->timeline)
		fm_axis_include(&x, run->started);
	x.high = fmax(x.high, x.low + 1);
	for (size_t i = 0; i < trend->series.count && i < MAX_SKETCHES; i++)
		write_sketch(page, &trend->series.items[i], x);
	fm_page_text(page,
		     "* is a run, x a run without this figure, and ^ the start of a new level.");
	if (trend->series.count > MAX_SKETCHES)
		fm_page_text(page, "These are %d of %zu figures. -O FILE.html draws more.",
			     MAX_SKETCHES, trend->series.count);
}
