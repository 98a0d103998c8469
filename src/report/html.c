#include "report/html.h"

#include "report/figure.h"
#include "report/trend.h"

static const char style[] =
	"body{font:15px/1.5 system-ui,sans-serif;color:#1c2530;background:#fff;max-width:1120px;"
	"margin:0 auto;padding:20px 24px 48px;overflow-wrap:anywhere}\n"
	"h1{font-size:26px;margin:0}h2{font-size:21px;margin:36px 0 0;padding-top:14px;"
	"border-top:2px solid #d5dbe1}h3{font-size:16px;margin:26px 0 6px}p,ul{margin:4px 0}\n"
	".about,.details>p{color:#55606c;font-size:14px}a{color:#005a8e}\n"
	".finding{background:#f0f6fa;border-left:4px solid #0072b2;padding:10px 18px;margin:14px 0;"
	"font-size:16.5px}.finding h3{margin:6px 0 2px}\n"
	".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(430px,100%),1fr));"
	"gap:22px 36px;margin:20px 0}.wide{grid-column:1/-1}\n"
	"figure{margin:0;break-inside:avoid;display:grid;grid-row:span "
	"3;grid-template-rows:subgrid;"
	"row-gap:0;align-items:start;min-width:0}\n"
	"figcaption{font-weight:600;align-self:end;margin-bottom:4px}figure>svg{width:100%;display:"
	"block}\n"
	".legend{display:flex;flex-wrap:wrap;justify-content:center;gap:2px 16px;font-size:13px}"
	".legend svg{width:34px;height:12px;margin-right:5px}\n"
	".scroll{overflow-x:auto;margin:8px 0}table{border-collapse:collapse;font-size:14px;"
	"font-variant-numeric:tabular-nums;overflow-wrap:normal}\n"
	"th,td{padding:3px 10px;text-align:left;vertical-align:top;border-bottom:1px solid #e6eaee}"
	"th{border-color:#7b8793;white-space:nowrap}.n{text-align:right;white-space:nowrap}\n"
	"pre{background:#f4f6f8;padding:9px 14px;margin:6px 0;white-space:pre-wrap}\n";

/* A heat map stays on white, where its darkest shade differs from a pair that was not measured. */
static const char dark_style[] =
	"@media screen and (prefers-color-scheme:dark){:root{color-scheme:dark}\n"
	"body{--ink:#dde3ea;--faint:#9aa6b2;--paper:#14181d;--lift:brightness(1.3);"
	"color:var(--ink);background:var(--paper)}\n"
	"figure:has(.cells){--ink:#1c2530;--faint:#55606c;--paper:#fff;--lift:none;"
	"color:var(--ink);background:var(--paper);padding:8px}\n"
	".about,.details>p{color:var(--faint)}a{color:#6cb8e6}.finding,pre{background:#1d252e}"
	"h2,td{border-color:#2c353f}.grid{stroke:#2c353f}\n"
	"text:not(.light){fill:var(--ink)}text.name{fill:var(--faint)}.hollow{fill:var(--paper)}"
	".halo{stroke:var(--paper)}.guide,.range,.level{stroke:var(--ink)}"
	"svg [color]{filter:var(--lift)}}\n";

static void element(FILE *out, const char *tag, const char *attributes, const char *text)
{
	fprintf(out, "<%s%s>", tag, attributes);
	fm_write_html(out, text);
	fprintf(out, "</%s>", tag);
}

static void end_list(struct fm_page *page)
{
	if (page->last == FM_BLOCK_ITEM)
		fputs("</ul>\n", page->out);
	page->last = FM_BLOCK_NONE;
}

static void write_words(struct fm_page *page, enum fm_block block, const char *text)
{
	static const char *const tags[] = {
		[FM_BLOCK_HEADING] = "h3", [FM_BLOCK_TEXT] = "p", [FM_BLOCK_ITEM] = "li"};

	if (block != FM_BLOCK_ITEM)
		end_list(page);
	else if (page->last != FM_BLOCK_ITEM)
		fputs("<ul>", page->out);
	element(page->out, tags[block], "", text);
	fputc('\n', page->out);
}

static void write_table(struct fm_page *page, const struct fm_table *table)
{
	end_list(page);
	fputs("<div class=\"scroll\"><table>\n", page->out);
	for (size_t line = 0; line <= table->line_count; line++) {
		fputs("<tr>", page->out);
		for (size_t i = 0; i < table->column_count; i++) {
			const struct fm_column *column = &table->columns[i];

			element(page->out, line ? "td" : "th",
				fm_column_is_number(column) ? " class=\"n\"" : "",
				fm_column_text(column, line));
		}
		fputs("</tr>\n", page->out);
	}
	fputs("</table></div>\n", page->out);
}

static bool open_figure(struct fm_page *page, const struct fm_figure *figure)
{
	FILE *out = page->out;

	fprintf(out, "<figure%s>", figure->width > FM_FIGURE_WIDTH ? " class=\"wide\"" : "");
	element(out, "figcaption", "", figure->title);
	fprintf(out, "\n<svg viewBox=\"0 0 %.0f %.0f\" role=\"img\" aria-label=\"", figure->width,
		figure->height);
	fm_write_html(out, figure->title);
	fputs("\">\n", out);
	return true;
}

static void close_figure(struct fm_page *page, const struct fm_figure *figure)
{
	FILE *out = page->out;

	fputs("</svg><div class=\"legend\">", out);
	for (size_t i = 0; i < figure->legend_count; i++) {
		const struct fm_legend_entry *entry = &figure->legend[i];

		fputs("<span>", out);
		if (entry->pen.colour) {
			fprintf(out, "<svg viewBox=\"0 0 %d %d\" aria-hidden=\"true\">",
				FM_SAMPLE_WIDTH, FM_SAMPLE_HEIGHT);
			fm_svg_sample(out, entry->pen);
			fputs("</svg>", out);
		}
		fm_write_html(out, entry->label);
		fputs("</span>", out);
	}
	fputs("</div></figure>\n", out);
}

static const struct fm_medium html = {write_words, write_table, open_figure, close_figure};

static void write_summary(struct fm_page *page, const struct fm_result *result)
{
	const struct fm_view *view = fm_view_of(result);
	size_t all = result->results.count;
	size_t failed = 0;
	size_t ran = 0;
	size_t short_of_rails = 0;

	FM_FOR(row, result->results) {
		failed += row->status == FM_ROW_FAILED;
		ran += fm_row_ok(row);
		short_of_rails += fm_row_ok(row) && fm_row_running_rails(row) < row->rails.count;
	}
	fm_write_description(page, result);
	view->summary(page, result);
	if (*result->error)
		fm_page_text(page, "The run failed: %s", result->error);
	if (result->status == FM_RESULT_INTERRUPTED)
		fm_page_text(page, "The run was interrupted.");
	if (ran == 0)
		fm_page_text(page, "Nothing was measured.");
	if (failed > 0 && view != &fm_view_scan)
		fm_page_text(page, "%zu of %zu case%s failed; the reasons are below.", failed, all,
			     fm_plural(all));
	if (short_of_rails > 0)
		fm_page_text(page, "A rail failed in %zu of %zu case%s, and is not in the figures.",
			     short_of_rails, all, fm_plural(all));
	if (ran + failed < all && view != &fm_view_scan)
		fm_page_text(page, "%zu of %zu case%s did not run.", all - ran - failed, all,
			     fm_plural(all));
	fm_write_limits(page, result);
	end_list(page);
}

static void write_about(FILE *out, const struct fm_result_file *file)
{
	struct fm_phrase about = fm_phrase("%s", file->name);

	fm_phrase_add(&about, ", measured ", file->result.started);
	fm_phrase_add(&about, " by fabmark ", file->result.version);
	element(out, "p", " class=\"about\"", about.text);
}

static void write_details(struct fm_page *page, const struct fm_result_file *file)
{
	const struct fm_result *result = &file->result;

	fputs("<div class=\"charts\">\n", page->out);
	fm_plot_result(page, result);
	fputs("</div>\n<div class=\"details\">\n", page->out);
	fm_view_of(result)->tables(page, result);
	fm_write_rails(page, result);
	fm_page_legend(page);
	fm_write_notes(page, result);
	fm_write_setup(page, result);
	fm_write_reproduction(page, file->name, result);
	end_list(page);
	fputs("</div>\n", page->out);
}

static void write_trend(struct fm_page *page, const struct fm_trend *trend)
{
	fputs("\n<section class=\"finding\">\n", page->out);
	fm_write_trend_summary(page, trend);
	end_list(page);
	fputs("</section>\n<div class=\"charts\">\n", page->out);
	fm_plot_trend(page, trend);
	fputs("</div>\n<div class=\"details\">\n", page->out);
	fm_write_trend_tables(page, trend);
	end_list(page);
	fputs("</div>\n", page->out);
}

static void write_several(struct fm_page *page, const struct fm_result_files *files)
{
	if (files->trend)
		write_trend(page, files->trend);
	FM_FOR(file, *files) {
		fprintf(page->out, "<section class=\"finding\"><h3><a href=\"#result-%td\">",
			file - files->items);
		fm_write_html(page->out, file->name);
		fputs("</a>: ", page->out);
		fm_write_html(page->out, fm_result_title(&file->result).text);
		fputs("</h3>\n", page->out);
		write_summary(page, &file->result);
		fputs("</section>\n", page->out);
	}
	fputs("<div class=\"charts\">\n", page->out);
	fm_plot_together(page, files);
	fputs("</div>\n", page->out);
	FM_FOR(file, *files) {
		element(page->out, "h2", fm_phrase(" id=\"result-%td\"", file - files->items).text,
			fm_result_title(&file->result).text);
		write_about(page->out, file);
		write_details(page, file);
	}
}

struct fm_phrase fm_files_title(const struct fm_result_files *files)
{
	if (files->trend)
		return fm_trend_title(files->trend);
	return files->count == 1 ? fm_result_title(&files->items->result)
				 : fm_phrase("fabmark: %zu results", files->count);
}

void fm_render_html(FILE *out, const void *data)
{
	const struct fm_result_files *files = data;
	struct fm_page page = {.out = out, .medium = &html, .units = files->units};
	const struct fm_result_file *only =
		files->count == 1 && !files->trend ? files->items : NULL;
	struct fm_phrase title = fm_files_title(files);

	fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" "
	      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
	      out);
	element(out, "title", "", title.text);
	fprintf(out, "\n<style>\n%s%s%s</style></head>\n<body>\n", style, fm_figure_style,
		dark_style);
	element(out, "h1", "", title.text);
	if (only) {
		write_about(out, only);
		fputs("\n<section class=\"finding\">\n", out);
		write_summary(&page, &only->result);
		fputs("</section>\n", out);
		write_details(&page, only);
	} else {
		write_several(&page, files);
	}
	fputs("</body></html>\n", out);
}
