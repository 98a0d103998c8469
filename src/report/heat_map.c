/* A scan's pairs as heat maps. The worse a pair is against the median, the darker. */
#include <stdlib.h>

#include "report/chart.h"
#include "report/html.h"
#include "report/matrix.h"

enum {
	MAX_SIDE = 256,
	MAX_NAMED = 32,
	MAX_WITH_FIGURES = 8,
	MAX_NAME = 14,
	MAX_CULPRIT_MARKS = 512,
};

/* Shades differ in lightness alone, so they need no colour vision. */
static const struct shade {
	double least; /* The pair's speed over the median's. */
	const char *fill, *meaning;
} shades[] = {
	{0.9, "#dcebf5", "within 10% of the median, or better"},
	{0.75, "#a6cbe4", "75-90% as fast"},
	{0.5, "#5a9fcc", "50-75%"},
	{0.25, "#1f6aa5", "25-50%"},
	{0, "#0a2f5c", "under 25%"},
	{-1, "#e69f00", "dead (crossed)"},
};

enum { DARK = 3, DEAD = FM_COUNT(shades) - 1, BLANK };

struct map {
	FILE *out;
	const json_t *result;
	const struct fm_metric *metric;
	struct fm_matrix matrix;
	double margin, cell;
};

static size_t shade_of(const struct map *map, const struct fm_matrix_cell *pair)
{
	double median = map->matrix.median;
	size_t shade = 0;

	if (pair->state == FM_PAIR_DEAD)
		return DEAD;
	if (pair->value == 0 || pair->state == FM_PAIR_UNMEASURED)
		return pair->state == FM_PAIR_SLOW ? DEAD - 1 : BLANK;

	double speed = fm_metric_is_time(map->metric) ? median / pair->value : pair->value / median;

	while (speed < shades[shade].least)
		shade++;
	return shade;
}

/* One path to each shade, with neighbours in a line merged, keeps a large map small. */
static void draw_shade(const struct map *map, size_t shade)
{
	size_t side = map->matrix.side;

	fprintf(map->out, "<path fill=\"%s\" d=\"M0 0", shades[shade].fill);
	for (size_t from = 0; from < side; from++)
		for (size_t to = 0, run = 0; to <= side; to++) {
			if (to < side &&
			    shade_of(map, &map->matrix.cells[from * side + to]) == shade) {
				run++;
			} else if (run > 0) {
				fprintf(map->out, "M%zu %zuh%zuv1h-%zuz", to - run, from, run, run);
				run = 0;
			}
		}
	fputs("\"/>\n", map->out);
}

static void draw_cells(const struct map *map)
{
	size_t side = map->matrix.side;

	fprintf(map->out, "<g class=\"cells\" transform=\"translate(%.1f %.1f) scale(%.4f)\">\n",
		map->margin, map->margin, map->cell);
	for (size_t shade = 0; shade < FM_COUNT(shades); shade++)
		draw_shade(map, shade);
	fputs("<path class=\"seams\" d=\"M0 0", map->out);
	for (size_t i = 1; side <= MAX_NAMED && i < side; i++)
		fprintf(map->out, "M%zu 0V%zuM0 %zuH%zu", i, side, i, side);
	fputs("\"/>\n<path class=\"cross\" d=\"M0 0", map->out);
	for (size_t i = 0; i < side * side; i++)
		if (map->matrix.cells[i].state == FM_PAIR_DEAD)
			fprintf(map->out, "M%zu.3 %zu.3l.4 .4m0-.4l-.4 .4", i % side, i / side);
	fputs("\"/></g>\n", map->out);
}

static struct fm_text show_value(const struct map *map, double value)
{
	return fm_metric_is_time(map->metric) ? fm_show(FM_UNIT_NS, value)
					      : fm_show(FM_UNIT_BIT_RATE, 8 * value);
}

static void draw_figures(const struct map *map)
{
	size_t side = map->matrix.side;

	for (size_t from = 0; from < side; from++)
		for (size_t to = 0; to < side; to++) {
			const struct fm_matrix_cell *pair = &map->matrix.cells[from * side + to];
			size_t shade = shade_of(map, pair);

			if (shade < DEAD)
				fm_svg_text(map->out, map->margin + map->cell * ((double)to + 0.5),
					    map->margin + map->cell * ((double)from + 0.5) + 3,
					    shade >= DARK ? "mid small light" : "mid small",
					    show_value(map, pair->value).text);
		}
}

/* One bad link among thousands is a speck without a ring around it. */
static void ring_bad_links(const struct map *map, const char *rail)
{
	double pitch = map->cell / (double)map->matrix.span;

	FM_EACH(link, fm_at(map->result, "verdict.bad_links")) {
		double from = fm_number_at(link, "from");
		double to = fm_number_at(link, "to");

		if (link_index < MAX_CULPRIT_MARKS && !isnan(from + to) &&
		    fm_text_is(link, "rail", rail))
			fprintf(map->out,
				"<circle class=\"ring\" cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"/>\n",
				map->margin + pitch * (to + 0.5),
				map->margin + pitch * (from + 0.5), fmax(9, 0.8 * map->cell));
	}
}

static void draw_name(const struct map *map, double agent, const char *class)
{
	char *name = fm_plain(fm_agent_name(map->result, agent).text);
	double at = map->margin + map->cell * (floor(agent / (double)map->matrix.span) + 0.5) + 4;
	size_t fits = fm_text_fit(name, MAX_NAME);
	struct fm_phrase shown =
		fm_phrase("%.*s%s", (int)fits, name, name[fits] ? "\xe2\x80\xa6" : "");

	fm_svg_text(map->out, map->margin - 6, at, fm_phrase("end %s", class).text, shown.text);
	fputs("<g transform=\"rotate(-90)\">", map->out);
	fm_svg_text(map->out, 6 - map->margin, at, class, shown.text);
	fputs("</g>", map->out);
	free(name);
}

/* Bad hosts first, in bold; then as many of the others as have room. */
static void draw_names(const struct map *map)
{
	size_t side = map->matrix.side;
	size_t room = (size_t)ceil(13 / map->cell);
	size_t stride = side <= MAX_NAMED ? 1 : fm_round_up(room, 4);
	bool *taken = fm_alloc(side + room, sizeof(*taken));

	json_t *wanted = json_array();

	FM_EACH(host, fm_at(map->result, "verdict.bad_hosts"))
		json_array_append_new(wanted, fm_json_number(fm_number_at(host, "agent")));

	size_t bad = json_array_size(wanted);

	for (size_t i = 0; i < side; i += stride)
		json_array_append_new(wanted, json_real((double)(i * map->matrix.span)));
	FM_EACH(each, wanted) {
		double agent = fm_number_at(each, "");
		bool known = agent >= 0 && agent < (double)map->matrix.hosts;
		size_t line = known ? (size_t)agent / map->matrix.span : 0;

		if (!known || taken[line])
			continue;
		draw_name(map, agent, each_index < bad ? "bad" : "");
		for (size_t i = line - FM_MIN(line, room - 1); i < line + room; i++)
			taken[i] = true;
	}
	json_decref(wanted);
	free(taken);
}

static void draw_legend(FILE *out)
{
	fputs("<div class=\"legend\">", out);
	for (size_t i = 0; i < FM_COUNT(shades); i++)
		fprintf(out, "<span><i style=\"background:%s\"></i>%s</span>", shades[i].fill,
			shades[i].meaning);
	fputs("</div>", out);
}

static void draw_map(FILE *out, const json_t *result, const char *rail, const json_t *rows,
		     const struct fm_scan_measure *measure)
{
	struct map map = {out, result, &fm_json_metrics[measure->metric],
			  .matrix = fm_matrix_of(result, rows, measure, MAX_SIDE)};
	double size = map.matrix.side > MAX_NAMED ? 1000 : 540;
	size_t longest = 0;

	FM_EACH(agent, fm_at(result, "agents"))
		longest = FM_MAX(longest,
				 fm_text_width(fm_agent_name(result, (double)agent_index).text));
	map.margin = 30 + 7.5 * (double)FM_MIN(longest, MAX_NAME + 1U);
	if (map.matrix.median > 0) {
		struct fm_phrase title = fm_phrase("%s of each pair%s (median %s)", measure->title,
						   rail, show_value(&map, map.matrix.median).text);

		fm_phrase_add(&title, "; timed as ", map.matrix.timed.text);
		if (map.matrix.rerouted > 0)
			title = fm_phrase("%s; %zu crossed another device", title.text,
					  map.matrix.rerouted);
		if (map.matrix.span > 1)
			title = fm_phrase("%s; a cell is the worst of %zu by %zu pairs", title.text,
					  map.matrix.span, map.matrix.span);
		map.cell = (size - map.margin - 10) / (double)map.matrix.side;
		fm_figure_open(out, title.text, size, size);
		draw_cells(&map);
		if (map.matrix.side <= MAX_WITH_FIGURES)
			draw_figures(&map);
		else
			ring_bad_links(&map, fm_text_at(rows, "0.rail"));
		draw_names(&map);
		fm_svg_text(out, (size + map.margin) / 2, 13, "mid name", "to");
		fputs("<g transform=\"rotate(-90)\">", out);
		fm_svg_text(out, -(size + map.margin) / 2, 13, "mid name", "from");
		fputs("</g></svg>", out);
		draw_legend(out);
		fputs("</figure>\n", out);
	}
	free(map.matrix.cells);
}

void fm_plot_scan(FILE *out, const json_t *result)
{
	json_t *rails = fm_scan_rails(result);
	const char *rail;
	const json_t *rows;

	json_object_foreach(rails, rail, rows)
		for (size_t i = 0; i < FM_SCAN_MEASURES; i++)
			draw_map(out, result, rail, rows, &fm_scan_measures[i]);
	json_decref(rails);
}
