/* Lays a page out in 100 columns: sentences wrap, and a table that is too wide is split. */
#include <stdlib.h>
#include <string.h>

#include "report/page.h"

enum {
	GAP = 2,
	MAX_CELL = 44,
	MAX_KEYS_WIDTH = FM_PAGE_WIDTH - MAX_CELL - GAP,
	LEAST_CLIPPED = 20,
	MAX_TIGHT_GAPS = 10,
};

static void write_words(struct fm_page *page, enum fm_block block, const char *text)
{
	char *plain = fm_plain(text);
	const char *indent = block == FM_BLOCK_ITEM ? "  - " : "";
	bool starts_group = block == FM_BLOCK_HEADING || page->last == FM_BLOCK_TABLE ||
			    (page->last == FM_BLOCK_ITEM && block != FM_BLOCK_ITEM);

	if (starts_group && page->last != FM_BLOCK_NONE)
		fputc('\n', page->out);
	for (const char *rest = plain; *rest; rest += strspn(rest, " ")) {
		size_t length = fm_text_line(rest, FM_PAGE_WIDTH - strlen(indent));

		fprintf(page->out, "%s%.*s\n", indent, (int)length, rest);
		rest += length;
		indent = block == FM_BLOCK_ITEM ? "    " : "";
	}
	free(plain);
}

/* The columns that are printed side by side. */
struct layout {
	const struct fm_column *columns[FM_MAX_COLUMNS];
	size_t widths[FM_MAX_COLUMNS];
	size_t count;
};

static size_t layout_width(const struct layout *layout)
{
	size_t total = 0;

	for (size_t i = 0; i < layout->count; i++)
		total += (i ? GAP : 0) + layout->widths[i];
	return total;
}

/* Takes the table's columns from *next on, while they fit. */
static void fill(struct layout *layout, const struct fm_table *table, size_t *next, size_t limit,
		 bool keys_only)
{
	for (; *next < table->column_count; ++*next) {
		const struct fm_column *column = &table->columns[*next];
		size_t width = FM_MIN(FM_MAX(column->width, fm_text_width(column->header)) +
					      column->marked,
				      (size_t)MAX_CELL);

		if (layout_width(layout) + (layout->count ? GAP : 0) + width > limit ||
		    (keys_only && !fm_column_is_key(column)))
			return;
		layout->columns[layout->count] = column;
		layout->widths[layout->count++] = width;
	}
}

/* Tightens a few gaps and clips the longest names, but never a figure, to make a layout fit. */
static bool squeeze(struct layout *layout)
{
	while (layout_width(layout) >
	       FM_PAGE_WIDTH + FM_MIN(layout->count - 1, (size_t)MAX_TIGHT_GAPS)) {
		size_t *widest = NULL;

		for (size_t i = 0; i < layout->count; i++)
			if (!fm_column_is_number(layout->columns[i]) &&
			    layout->widths[i] > (widest ? *widest : (size_t)LEAST_CLIPPED))
				widest = &layout->widths[i];
		if (!widest)
			return false;
		--*widest;
	}
	return true;
}

/* Spaces are owed until something follows them, so that no line ends with any. */
static void write_cell(FILE *out, const struct fm_column *column, size_t width, const char *text,
		       size_t *owed)
{
	size_t used = FM_MIN(fm_text_width(text), width);
	size_t hang = column->marked && !fm_ends_with_mark(text) && used < width;
	size_t before = fm_column_is_number(column) ? width - used - hang : 0;

	*owed += before;
	if (*text) {
		fprintf(out, "%*s", (int)*owed, "");
		*owed = 0;
		if (fm_text_width(text) > width)
			fputs(fm_text_shortened(text, width).text, out);
		else
			fputs(text, out);
	}
	*owed += width - used - before + GAP;
}

static void write_layout(FILE *out, const struct layout *layout, size_t line_count)
{
	size_t excess = FM_MAX(layout_width(layout), (size_t)FM_PAGE_WIDTH) - FM_PAGE_WIDTH;

	for (size_t line = 0; line <= line_count; line++) {
		size_t owed = 0;

		for (size_t i = 0; i < layout->count; i++) {
			const struct fm_column *column = layout->columns[i];

			write_cell(out, column, layout->widths[i], fm_column_text(column, line),
				   &owed);
			owed -= i + 1 + excess >= layout->count;
		}
		fputc('\n', out);
	}
}

static void write_table(struct fm_page *page, const struct fm_table *table)
{
	struct layout whole = {0};
	struct layout keys = {0};
	size_t next = 0;

	if (page->last != FM_BLOCK_NONE && page->last != FM_BLOCK_HEADING)
		fputc('\n', page->out);
	fill(&whole, table, &next, SIZE_MAX, false);
	if (squeeze(&whole)) {
		write_layout(page->out, &whole, table->line_count);
		return;
	}
	next = 0;
	fill(&keys, table, &next, MAX_KEYS_WIDTH, true);
	while (next < table->column_count) {
		struct layout part = keys;

		fill(&part, table, &next, FM_PAGE_WIDTH, false);
		write_layout(page->out, &part, table->line_count);
		fputs(next < table->column_count ? "\n" : "", page->out);
	}
}

const struct fm_medium fm_terminal = {.words = write_words, .table = write_table};
