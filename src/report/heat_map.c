/* A scan's pairs as heat maps. The worse a pair is against the median, the darker. */
#include <stdlib.h>

#include "report/figure.h"
#include "report/html.h"
#include "report/matrix.h"

enum {
	MAX_SIDE = 256,
	/* With more rails, the maps are smaller and stand side by side. */
	MAX_LARGE_RAILS = 2,
	MAX_SMALL_SIDE = 128,
	MIN_GROUP_PIXELS = 8,
	MAX_CELL_PIXELS = 80,
	MAX_NAMED = 32,
	MAX_WITH_FIGURES = 8,
	MAX_NAME = 14,
	MAX_RINGS = 512,
};

/* Shades differ in lightness alone, so they need no colour vision. */
static const struct shade {
	double least; /* The pair's speed over the median's. */
	uint32_t fill;
	const char *meaning;
} shades[] = {
	{0.9, 0xdcebf5, "within 10% of the median, or better"},
	{0.75, 0xa6cbe4, "slower, down to 75%"},
	{0.5, 0x5a9fcc, "50-75%"},
	{0.25, 0x1f6aa5, "25-50%"},
	{0, 0x0a2f5c, "under 25%"},
	{-1, 0xe69f00, "dead (crossed)"},
	{-1, 0xcc79a7, "lost packets"},
	{-1, 0xb4b4b4, "inconclusive: a CPU was busy"},
};

enum { DARK = 3, SLOWEST, DEAD, LOSSY, BUSY, BLANK };

struct map {
	FILE *out;
	enum fm_units units;
	const struct fm_result *result;
	const struct fm_metric *metric;
	struct fm_matrix matrix;
	double margin, cell;
};

static size_t shade_of(const struct map *map, const struct fm_matrix_cell *pair)
{
	double median = map->matrix.median;
	/* On a steady cluster, a pair can be slow within 10% of the median. */
	size_t shade = pair->finding == FM_FINDING_SLOW;

	if (pair->finding == FM_FINDING_DEAD)
		return DEAD;
	if (pair->finding == FM_FINDING_LOSSY)
		return LOSSY;
	if (pair->finding == FM_FINDING_INCONCLUSIVE)
		return BUSY;
	if (pair->value == 0 || pair->finding == FM_FINDING_NONE)
		return pair->finding == FM_FINDING_SLOW ? SLOWEST : BLANK;

	double speed = fm_metric_is_time(map->metric) ? median / pair->value : pair->value / median;

	while (speed < shades[shade].least)
		shade++;
	return shade;
}

/* One path per shade, with neighbours in a line merged, keeps a large map small. */
static void draw_shade(const struct map *map, size_t shade)
{
	size_t side = map->matrix.side;

	fprintf(map->out, "<path fill=\"#%06x\" d=\"M0 0", shades[shade].fill);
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
		if (map->matrix.cells[i].finding == FM_FINDING_DEAD)
			fprintf(map->out, "M%zu.3 %zu.3l.4 .4m0-.4l-.4 .4", i % side, i / side);
	fputs("\"/></g>\n", map->out);
}

/* Unless they would be so close that they hide the cells. */
static void draw_group_lines(const struct map *map)
{
	double pitch = map->cell / (double)map->matrix.span;
	double end = map->margin + map->cell * (double)map->matrix.side;
	size_t groups = map->matrix.groups;

	if (groups == 1 || (end - map->margin) / (double)groups < MIN_GROUP_PIXELS)
		return;
	fprintf(map->out, "<path class=\"groups\" stroke=\"#55606c\" stroke-width=\"%s\" d=\"",
		groups > MAX_NAMED / 2 ? ".4" : "1.2");
	for (size_t i = 0; i < map->matrix.hosts; i++) {
		double at = map->margin + pitch * (double)i;

		if (map->matrix.places[i].starts_group)
			fprintf(map->out, "M%.1f %.1fV%.1fM%.1f %.1fH%.1f", at, map->margin, end,
				map->margin, at, end);
	}
	fputs("\"/>\n", map->out);
}

static struct fm_text show_value(const struct map *map, double value)
{
	return fm_show_in(map->units,
			  fm_metric_is_time(map->metric) ? FM_UNIT_NS : FM_UNIT_BANDWIDTH_BITS,
			  value);
}

static void draw_figures(const struct map *map)
{
	size_t side = map->matrix.side;

	for (size_t from = 0; from < side; from++)
		for (size_t to = 0; to < side; to++) {
			const struct fm_matrix_cell *pair = &map->matrix.cells[from * side + to];
			size_t shade = shade_of(map, pair);

			if (shade != DEAD && shade != BLANK)
				fm_svg_text(map->out, map->margin + map->cell * ((double)to + 0.5),
					    map->margin + map->cell * ((double)from + 0.5) + 3,
					    shade >= DARK && shade < DEAD ? "mid small light"
									  : "mid small",
					    show_value(map, pair->value).text);
		}
}

/* One bad link among thousands is a speck without a ring around it. */
static void ring_bad_links(const struct map *map, const char *rail)
{
	const struct fm_verdict *verdict = map->result->verdict;
	double pitch = map->cell / (double)map->matrix.span;

	for (size_t i = 0; verdict && i < verdict->bad_links.count && i < MAX_RINGS; i++) {
		const struct fm_row_pair *pair = &verdict->bad_links.items[i].pair;

		if ((size_t)pair->from < map->matrix.hosts &&
		    (size_t)pair->to < map->matrix.hosts && strcmp(pair->rail, rail) == 0)
			fprintf(map->out,
				"<circle class=\"ring\" cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"/>\n",
				map->margin +
					pitch * ((double)map->matrix.place_of[pair->to] + 0.5),
				map->margin +
					pitch * ((double)map->matrix.place_of[pair->from] + 0.5),
				fmax(9, 0.8 * map->cell));
	}
}

static void draw_name(const struct map *map, size_t agent, const char *class)
{
	size_t line = map->matrix.place_of[agent] / map->matrix.span;
	char *name = fm_plain(fm_agent_name(map->result, (int64_t)agent).text);
	double at = map->margin + map->cell * ((double)line + 0.5) + 4;
	size_t fits = fm_text_fit(name, MAX_NAME);
	struct fm_phrase shown =
		fm_phrase("%.*s%s", (int)fits, name, name[fits] ? "\xe2\x80\xa6" : "");

	fm_svg_text(map->out, map->margin - 6, at, fm_phrase("end %s", class).text, shown.text);
	fputs("<g transform=\"rotate(-90)\">", map->out);
	fm_svg_text(map->out, 6 - map->margin, at, class, shown.text);
	fputs("</g>", map->out);
	free(name);
}

/* In lines of the map. */
static size_t name_height(const struct map *map)
{
	return (size_t)ceil(13 / map->cell);
}

static void draw_name_if_free(const struct map *map, bool *taken, size_t agent, const char *class)
{
	size_t room = name_height(map);

	if (agent >= map->matrix.hosts)
		return;

	size_t line = map->matrix.place_of[agent] / map->matrix.span;

	if (taken[line])
		return;
	draw_name(map, agent, class);
	for (size_t i = line - FM_MIN(line, room - 1); i < line + room; i++)
		taken[i] = true;
}

/* Bad hosts and the first host behind each bad cut in bold; then as many others as have room. */
static void draw_names(const struct map *map, const char *rail)
{
	const struct fm_verdict *verdict = map->result->verdict;
	size_t side = map->matrix.side;
	size_t stride = side <= MAX_NAMED ? 1 : fm_round_up(name_height(map), 4);
	bool *taken = fm_alloc(side + name_height(map), sizeof(*taken));

	if (verdict) {
		FM_FOR(host, verdict->bad_hosts)
			if (!*host->rail || strcmp(host->rail, rail) == 0)
				draw_name_if_free(map, taken, (size_t)host->agent, "bad");
		FM_FOR(cut, verdict->bad_cuts)
			if (cut->side.agents.count > 0 && strcmp(cut->side.rail, rail) == 0)
				draw_name_if_free(map, taken, (size_t)*cut->side.agents.items,
						  "bad");
	}
	for (size_t i = 0; i < side; i += stride)
		draw_name_if_free(map, taken, map->matrix.places[i * map->matrix.span].agent, "");
	free(taken);
}

static bool has_shade(const struct map *map, size_t shade)
{
	for (size_t i = 0; i < map->matrix.side * map->matrix.side; i++)
		if (shade_of(map, &map->matrix.cells[i]) == shade)
			return true;
	return false;
}

static void draw_figure(struct fm_page *page, const struct map *map, const char *title, double size,
			const char *rail)
{
	struct fm_figure figure = {.title = title, fmax(size, FM_FIGURE_WIDTH), size};

	for (size_t i = 0; i < FM_COUNT(shades); i++)
		if (i < DEAD || has_shade(map, i))
			fm_figure_explain(&figure, shades[i].meaning,
					  (struct fm_pen){.colour = shades[i].fill});
	if (2 * map->matrix.pairs < map->matrix.hosts * (map->matrix.hosts - 1))
		fm_figure_explain(&figure, "blank: not measured", (struct fm_pen){0});
	if (!fm_figure_open(page, &figure))
		return;
	draw_cells(map);
	draw_group_lines(map);
	if (map->matrix.side <= MAX_WITH_FIGURES)
		draw_figures(map);
	else
		ring_bad_links(map, rail);
	draw_names(map, rail);
	fm_svg_text(map->out, (size + map->margin) / 2, 13, "mid name", "to");
	fputs("<g transform=\"rotate(-90)\">", map->out);
	fm_svg_text(map->out, -(size + map->margin) / 2, 13, "mid name", "from");
	fputs("</g>", map->out);
	fm_figure_close(page, &figure);
}

static void draw_map(struct fm_page *page, const struct fm_result *result, const char *rail,
		     const struct fm_selection *rows, const struct fm_scan_measure *measure,
		     bool small)
{
	struct map map = {
		page->out, page->units, result, &fm_metrics[measure->metric],
		.matrix = fm_matrix_of(result, rows, measure, small ? MAX_SMALL_SIDE : MAX_SIDE)};
	double size = map.matrix.side > MAX_NAMED && !small ? 1000 : 540;
	const struct fm_row *first = rows->items[0];
	const struct fm_row *sample = fm_result_sample(result, first->pair.rail, measure->kind);
	size_t longest = 0;

	for (size_t i = 0; i < result->agents.count; i++)
		longest = FM_MAX(longest, fm_text_width(fm_agent_name(result, (int64_t)i).text));
	map.margin = 30 + 7.5 * (double)FM_MIN(longest, MAX_NAME + 1U);
	if (map.matrix.median > 0) {
		struct fm_phrase title = fm_phrase("%s of each pair%s (median %s)", measure->title,
						   rail, show_value(&map, map.matrix.median).text);

		if (sample)
			title = fm_phrase("%s: %s, %s, %s", title.text, fm_stack_of(sample).text,
					  sample->op, fm_show_bytes(sample->size).text);
		fm_phrase_add(&title, "; timed as ", map.matrix.timed.text);
		if (map.matrix.rerouted > 0)
			title = fm_phrase("%s; %zu crossed another device", title.text,
					  map.matrix.rerouted);
		if (map.matrix.span > 1)
			title = fm_phrase("%s; each cell shows the worst of %zu by %zu pairs",
					  title.text, map.matrix.span, map.matrix.span);
		fm_phrase_add(&title, "; ", map.matrix.groups > 1 ? "ordered by group" : "");
		size = fmin(size, map.margin + 10 + MAX_CELL_PIXELS * (double)map.matrix.side);
		map.cell = (size - map.margin - 10) / (double)map.matrix.side;
		draw_figure(page, &map, title.text, size, first->pair.rail);
	}
	fm_matrix_release(&map.matrix);
}

void fm_plot_scan(struct fm_page *page, const struct fm_result *result)
{
	struct fm_groups rails = fm_rows_by_rail(result);

	FM_FOR(rail, rails)
		for (size_t i = 0; i < FM_PAIR_CASE_COUNT; i++)
			draw_map(page, result, rail->key, &rail->members, &fm_scan_measures[i],
				 rails.count > MAX_LARGE_RAILS);
	fm_groups_free(&rails);
}
