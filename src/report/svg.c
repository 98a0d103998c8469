/* A page that is one SVG file. It takes only the first figure, with its title and legend. */
#include <stdlib.h>
#include <string.h>

#include "report/figure.h"
#include "report/html.h"
#include "report/trend.h"

/* There are no font metrics here, so the widths of letters err on the wide side. */
static const double margin = 14;
static const double title_letter = 9;
static const double title_pitch = 20;
static const double legend_letter = 7;
static const double legend_pitch = 18;

/* These two give the height that they take, and draw nothing if `out` is NULL. */
static double write_title(FILE *out, const struct fm_figure *figure)
{
	char *plain = fm_plain(figure->title);
	double height = 0;

	for (const char *rest = plain; *rest; rest += strspn(rest, " ")) {
		size_t length = fm_text_line(rest, (size_t)(figure->width / title_letter));

		height += title_pitch;
		if (out)
			fm_svg_text(out, 0, height - 6, "title",
				    fm_phrase("%.*s", (int)length, rest).text);
		rest += length;
	}
	free(plain);
	return height + 6;
}

static double write_legend(FILE *out, const struct fm_figure *figure)
{
	double x = 0;
	double y = figure->height + 6;

	for (size_t i = 0; i < figure->legend_count; i++) {
		const struct fm_legend_entry *entry = &figure->legend[i];
		double indent = entry->pen.colour ? FM_SAMPLE_WIDTH + 5 : 0;
		struct fm_phrase label = fm_text_shortened(
			entry->label, (size_t)((figure->width - indent) / legend_letter));
		double width = indent + legend_letter * (double)fm_text_width(label.text);

		if (x > 0 && x + width > figure->width) {
			x = 0;
			y += legend_pitch;
		}
		if (out) {
			fprintf(out, "<g transform=\"translate(%.1f %.1f)\">", x, y);
			if (entry->pen.colour)
				fm_svg_sample(out, entry->pen);
			fm_svg_text(out, indent, 10, "", label.text);
			fputs("</g>\n", out);
		}
		x += width + 12;
	}
	return figure->legend_count ? y + legend_pitch - figure->height : 0;
}

static bool open_figure(struct fm_page *page, const struct fm_figure *figure)
{
	FILE *out = page->out;
	double above = write_title(NULL, figure);
	double width = figure->width + 2 * margin;
	double height = above + figure->height + write_legend(NULL, figure) + 2 * margin;

	if (page->figures > 0)
		return false;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
		"viewBox=\"0 0 %.0f %.0f\" role=\"img\" font-family=\"sans-serif\">\n<title>",
		width, height, width, height);
	fm_write_html(out, figure->title);
	fprintf(out,
		"</title>\n<style>\n%s.title{font-size:14px;font-weight:700}\n</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<g transform=\"translate(%.0f %.0f)\">\n",
		fm_figure_style, margin, margin);
	write_title(out, figure);
	fprintf(out, "<g transform=\"translate(0 %.0f)\">\n", above);
	return true;
}

static void close_figure(struct fm_page *page, const struct fm_figure *figure)
{
	write_legend(page->out, figure);
	fputs("</g></g></svg>\n", page->out);
}

static const struct fm_medium svg = {.open_figure = open_figure, .close_figure = close_figure};

static void plot_main(struct fm_page *page, const struct fm_result_files *files)
{
	if (files->trend)
		fm_plot_trend(page, files->trend);
	fm_plot_together(page, files);
	FM_FOR(file, *files)
		if (page->figures == 0)
			fm_plot_result(page, &file->result);
}

void fm_render_svg(FILE *out, const void *data)
{
	const struct fm_result_files *files = data;
	struct fm_page page = {.out = out, .medium = &svg, .units = files->units};
	struct fm_phrase title = fm_files_title(files);
	const struct fm_figure empty = {.title = title.text, FM_FIGURE_WIDTH, 24};

	plot_main(&page, files);
	page.takes_lone_bar = true;
	if (page.figures == 0)
		plot_main(&page, files);
	if (fm_figure_open(&page, &empty)) {
		fm_svg_text(out, 0, 14, "", "There is no chart, because nothing was measured.");
		fm_figure_close(&page, &empty);
	}
}
