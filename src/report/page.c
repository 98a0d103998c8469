#include "report/page.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool fm_ends_with_mark(const char *figure)
{
	return *figure && strchr(FM_UNCERTAIN_MARK "*^", figure[strlen(figure) - 1]);
}

static void grow_column(struct fm_column *column, size_t capacity)
{
	column->cells = fm_resize(column->cells, capacity, sizeof(char *));
	if (column->bandwidths)
		column->bandwidths = fm_resize(column->bandwidths, capacity, sizeof(double));
}

void fm_table_line(struct fm_table *table)
{
	if (table->line_count == table->capacity) {
		table->capacity = 2 * table->capacity + 16;
		for (size_t i = 0; i < table->column_count; i++)
			grow_column(&table->columns[i], table->capacity);
	}
	for (size_t i = 0; i < table->column_count; i++) {
		table->columns[i].cells[table->line_count] = NULL;
		if (table->columns[i].bandwidths)
			table->columns[i].bandwidths[table->line_count] = NAN;
	}
	table->line_count++;
}

static struct fm_column *find_column(struct fm_table *table, const char *header,
				     enum fm_column_kind kind)
{
	char *plain = fm_plain(header);

	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].kind == kind &&
		    strcmp(table->columns[i].header, plain) == 0) {
			free(plain);
			return &table->columns[i];
		}
	if (table->column_count == FM_MAX_COLUMNS) {
		free(plain);
		return NULL;
	}
	table->columns[table->column_count] = (struct fm_column){
		.header = plain,
		.kind = kind,
		.cells = fm_alloc(table->capacity, sizeof(char *)),
	};
	return &table->columns[table->column_count++];
}

static void measure_cell(struct fm_column *column, const char *cell)
{
	bool marked = column->kind == FM_COLUMN_NUMBER && fm_ends_with_mark(cell);

	column->width = FM_MAX(column->width, FM_MAX(fm_text_width(cell) - marked, 1U));
	column->marked |= marked;
}

static void set_cell(struct fm_column *column, size_t line, const char *text)
{
	free(column->cells[line]);
	column->cells[line] = fm_plain(text);
	measure_cell(column, column->cells[line]);
}

void fm_table_cell(struct fm_table *table, const char *header, enum fm_column_kind kind,
		   const char *text)
{
	struct fm_column *column = find_column(table, header, kind);

	if (!column || !*text)
		return;
	set_cell(column, table->line_count - 1, text);
	table->uncertain |= kind == FM_COLUMN_NUMBER && strstr(text, FM_UNCERTAIN_MARK);
}

void fm_table_figure(struct fm_table *table, const char *header, enum fm_unit unit, double value)
{
	struct fm_column *column = find_column(table, header, FM_COLUMN_NUMBER);
	struct fm_text shown = fm_show(unit, value);

	if (!column || !shown.text[0])
		return;
	set_cell(column, table->line_count - 1, shown.text);
	if (unit != FM_UNIT_BANDWIDTH && unit != FM_UNIT_BANDWIDTH_BITS)
		return;
	if (!column->bandwidths) {
		column->bandwidths = fm_alloc(table->capacity, sizeof(double));
		for (size_t line = 0; line < table->line_count; line++)
			column->bandwidths[line] = NAN;
	}
	column->bandwidths[table->line_count - 1] = value;
}

void fm_table_bandwidth(struct fm_table *table, double bytes_per_second)
{
	fm_table_figure(table, "bandwidth", FM_UNIT_BANDWIDTH, bytes_per_second);

	struct fm_column *in_bits = find_column(table, "in bits", FM_COLUMN_NUMBER);

	if (!in_bits)
		return;
	in_bits->restates = true;
	fm_table_figure(table, in_bits->header, FM_UNIT_BANDWIDTH_BITS, bytes_per_second);
}

static void apply_units(struct fm_column *column, size_t line_count, enum fm_units units)
{
	if (units == FM_UNITS_AUTO || !column->bandwidths)
		return;
	column->width = 0;
	for (size_t line = 0; line < line_count && !column->restates; line++)
		if (!isnan(column->bandwidths[line]))
			set_cell(column, line,
				 fm_show_bandwidth_in(units, column->bandwidths[line]).text);
		else if (column->cells[line])
			measure_cell(column, column->cells[line]);
}

static void free_column(struct fm_column *column, size_t line_count)
{
	for (size_t i = 0; i < line_count; i++)
		free(column->cells[i]);
	free(column->cells);
	free(column->bandwidths);
	free(column->header);
}

bool fm_page_table(struct fm_page *page, const char *heading, struct fm_table *table)
{
	size_t kept = 0;
	bool has_content = false;

	for (size_t i = 0; i < table->column_count; i++) {
		struct fm_column *column = &table->columns[i];

		apply_units(column, table->line_count, page->units);
		if (column->width == 0) {
			free_column(column, table->line_count);
			continue;
		}
		has_content |= !fm_column_is_key(column);
		table->columns[kept++] = *column;
	}
	table->column_count = kept;
	if (has_content) {
		page->needs_legend |= table->uncertain;
		fm_page_heading(page, "%s", heading);
		page->medium->table(page, table);
		page->last = FM_BLOCK_TABLE;
	}
	for (size_t i = 0; i < kept; i++)
		free_column(&table->columns[i], table->line_count);
	*table = (struct fm_table){0};
	return has_content;
}

FM_PRINTF(3, 0)
static void write_words(struct fm_page *page, enum fm_block block, const char *format,
			va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		return;
	if (*text) {
		page->medium->words(page, block, text);
		page->last = block;
	}
	free(text);
}

void fm_page_heading(struct fm_page *page, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_words(page, FM_BLOCK_HEADING, format, arguments);
	va_end(arguments);
}

void fm_page_text(struct fm_page *page, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_words(page, FM_BLOCK_TEXT, format, arguments);
	va_end(arguments);
}

void fm_page_item(struct fm_page *page, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_words(page, FM_BLOCK_ITEM, format, arguments);
	va_end(arguments);
}

const char *fm_page_unit_note(const struct fm_page *page)
{
	return page->units == FM_UNITS_BITS ? "1 Gb is 10^9 bits" : "1 GB is 10^9 bytes";
}

void fm_page_legend(struct fm_page *page)
{
	if (page->needs_legend)
		fm_page_text(page,
			     FM_UNCERTAIN_MARK " uncertain: too few samples lie above this "
					       "percentile, or unfinished operations reach it");
	page->needs_legend = false;
}
