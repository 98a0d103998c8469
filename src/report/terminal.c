/* Lays a page out in 100 columns: sentences wrap, and a table that is too wide is split. */
#include <stdlib.h>
#include <string.h>

#include "report/page.h"

enum {
	GAP = 2,
	MAX_CELL = 44,
	MAX_KEYS_WIDTH = FM_PAGE_WIDTH - MAX_CELL - GAP,
	LEAST_CLIPPED = 14,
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
		size_t length = fm_text_fit(rest, FM_PAGE_WIDTH - strlen(indent));
		const char *space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;

		if (space && space > rest)
			length = (size_t)(space - rest);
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
	size_t count, width;
};

static size_t natural_width(const struct fm_column *column)
{
	size_t header = fm_text_width(column->header) + column->marked;

	return FM_MIN(FM_MAX(column->width, header), (size_t)MAX_CELL);
}

static bool place(struct layout *layout, const struct fm_column *column, size_t width, size_t limit)
{
	size_t total = layout->width + (layout->count ? GAP : 0) + width;

	if (total > limit)
		return false;
	layout->columns[layout->count] = column;
	layout->widths[layout->count++] = width;
	layout->width = total;
	return true;
}

/* Long names often differ only at their ends, so it is the middle that goes. */
static void write_clipped(FILE *out, const char *text, size_t width)
{
	size_t tail = (width - 3) / 2;
	const char *end = text + fm_text_fit(text, fm_text_width(text) - tail + 1);

	fprintf(out, "%.*s...%s", (int)fm_text_fit(text, width - 3 - fm_text_width(end)), text,
		end);
}

/* Spaces are owed until something follows them, so that no line ends with any. */
static void write_cell(FILE *out, const struct fm_column *column, size_t width, const char *text,
		       size_t *owed)
{
	size_t used = FM_MIN(fm_text_width(text), width);
	size_t hang = column->marked && !strstr(text, FM_UNCERTAIN_MARK) && used < width;
	size_t before = fm_column_is_number(column) ? width - used - hang : 0;

	*owed += before;
	if (*text) {
		fprintf(out, "%*s", (int)*owed, "");
		*owed = 0;
		if (fm_text_width(text) > width)
			write_clipped(out, text, width);
		else
			fputs(text, out);
	}
	*owed += width - used - before + GAP;
}

static void write_layout(FILE *out, const struct layout *layout, size_t line_count)
{
	for (size_t line = 0; line <= line_count; line++) {
		size_t owed = 0;

		for (size_t i = 0; i < layout->count; i++) {
			const struct fm_column *column = layout->columns[i];
			const char *text = line == 0 ? column->header : column->cells[line - 1];

			if (!text)
				text = column->kind == FM_COLUMN_NUMBER ? "-" : "";
			write_cell(out, column, layout->widths[i], text, &owed);
		}
		fputc('\n', out);
	}
}

static size_t total_width(const struct fm_table *table, size_t cap)
{
	size_t total = 0;

	for (size_t i = 0; i < table->column_count; i++)
		total += (i ? GAP : 0) + FM_MIN(natural_width(&table->columns[i]), cap);
	return total;
}

/* The width to clip names to, if that keeps the table in one piece and clips no figure. */
static size_t clipping(const struct fm_table *table)
{
	size_t least = LEAST_CLIPPED;

	for (size_t i = 0; i < table->column_count; i++)
		if (fm_column_is_number(&table->columns[i]))
			least = FM_MAX(least, natural_width(&table->columns[i]));
	for (size_t cap = MAX_CELL; cap >= least; cap--)
		if (total_width(table, cap) <= FM_PAGE_WIDTH)
			return cap;
	return MAX_CELL;
}

static void write_table(struct fm_page *page, const struct fm_table *table)
{
	struct layout keys = {0};
	size_t cap = clipping(table);
	size_t next = 0;

	while (next < table->column_count && fm_column_is_key(&table->columns[next]) &&
	       place(&keys, &table->columns[next],
		     FM_MIN(natural_width(&table->columns[next]), cap), MAX_KEYS_WIDTH))
		next++;
	for (bool first = true; next < table->column_count; first = false) {
		struct layout part = keys;

		while (next < table->column_count &&
		       place(&part, &table->columns[next],
			     FM_MIN(natural_width(&table->columns[next]), cap), FM_PAGE_WIDTH))
			next++;
		if (!first || (page->last != FM_BLOCK_NONE && page->last != FM_BLOCK_HEADING))
			fputc('\n', page->out);
		write_layout(page->out, &part, table->line_count);
	}
}

const struct fm_medium fm_terminal = {.words = write_words, .table = write_table};
