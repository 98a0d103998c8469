#include "report/figure.h"

const char fm_figure_style[] =
	"text{font-size:12px;fill:#1c2530}.mid{text-anchor:middle}.end{text-anchor:end}"
	".name{fill:#55606c}.small{font-size:9px}.light{fill:#fff}.bad{font-weight:700}\n"
	".halo{paint-order:stroke;stroke:#fff;stroke-width:3px}.grid{stroke:#e6eaee}"
	".axis{stroke:#7b8793}.guide{stroke:#1c2530;stroke-dasharray:5 4}"
	".range,.level{stroke:#1c2530;fill:none}.missing{stroke:currentColor;stroke-width:2;stroke-"
	"dasharray:none}\n"
	"polyline{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round}"
	".solid,.bar{fill:currentColor}.solid,.hollow{stroke:currentColor;stroke-dasharray:none}"
	".hollow{fill:#fff}.bar{opacity:.85}\n"
	".cells{shape-rendering:crispEdges}.seams{stroke:#fff;stroke-width:.04}"
	".cross{stroke:#000;stroke-width:.06;shape-rendering:auto}"
	".ring{fill:none;stroke:#d55e00;stroke-width:2}\n";

void fm_figure_explain(struct fm_figure *figure, const char *label, struct fm_pen pen)
{
	figure->legend[figure->legend_count++] = (struct fm_legend_entry){label, pen};
}

bool fm_figure_open(struct fm_page *page, const struct fm_figure *figure)
{
	bool taken = page->medium->open_figure(page, figure);

	page->figures += taken;
	return taken;
}

void fm_figure_close(struct fm_page *page, const struct fm_figure *figure)
{
	page->medium->close_figure(page, figure);
}

void fm_svg_text(FILE *out, double x, double y, const char *class, const char *text)
{
	fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">", x, y, class);
	fm_write_html(out, text);
	fputs("</text>\n", out);
}

void fm_svg_line(FILE *out, const char *class, double x1, double y1, double x2, double y2)
{
	fprintf(out, "<path class=\"%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>\n", class, x1, y1, x2, y2);
}

void fm_svg_pen(FILE *out, struct fm_pen pen)
{
	fprintf(out, "<g color=\"#%06x\"", pen.colour);
	if (pen.dashes)
		fprintf(out, " stroke-dasharray=\"%s\"", pen.dashes);
	fputc('>', out);
}

void fm_svg_sample(FILE *out, struct fm_pen pen)
{
	fm_svg_pen(out, pen);
	if (pen.marker)
		fprintf(out, "<polyline points=\"0,6 %d,6\"/><path class=\"solid\" d=\"M%d 6%s\"/>",
			FM_SAMPLE_WIDTH, FM_SAMPLE_WIDTH / 2, pen.marker);
	else
		fprintf(out, "<path class=\"solid\" d=\"M%d 1h10v10h-10z\"/>",
			FM_SAMPLE_WIDTH - 11);
	fputs("</g>", out);
}
