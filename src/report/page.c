#include "report/page.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool fm_ends_with_mark(const char *figure)
{
	return *figure && strchr(FM_UNCERTAIN_MARK "*^", figure[strlen(figure) - 1]);
}

void fm_table_line(struct fm_table *table)
{
	if (table->line_count == table->capacity) {
		table->capacity = 2 * table->capacity + 16;
		for (size_t i = 0; i < table->column_count; i++)
			table->columns[i].cells =
				fm_resize(table->columns[i].cells, table->capacity, sizeof(char *));
	}
	for (size_t i = 0; i < table->column_count; i++)
		table->columns[i].cells[table->line_count] = NULL;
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

void fm_table_cell(struct fm_table *table, const char *header, enum fm_column_kind kind,
		   const char *text)
{
	struct fm_column *column = find_column(table, header, kind);

	if (!column || !*text)
		return;

	char **cell = &column->cells[table->line_count - 1];

	free(*cell);
	*cell = fm_plain(text);

	bool marked = kind == FM_COLUMN_NUMBER && fm_ends_with_mark(text);

	column->width = FM_MAX(column->width, FM_MAX(fm_text_width(*cell) - marked, 1U));
	column->marked |= marked;
	table->uncertain |= kind == FM_COLUMN_NUMBER && strstr(text, FM_UNCERTAIN_MARK);
}

void fm_table_figure(struct fm_table *table, const char *header, enum fm_unit unit, double value)
{
	fm_table_cell(table, header, FM_COLUMN_NUMBER, fm_show(unit, value).text);
}

static void free_column(struct fm_column *column, size_t line_count)
{
	for (size_t i = 0; i < line_count; i++)
		free(column->cells[i]);
	free(column->cells);
	free(column->header);
}

bool fm_page_table(struct fm_page *page, const char *heading, struct fm_table *table)
{
	size_t kept = 0;
	bool has_content = false;

	for (size_t i = 0; i < table->column_count; i++) {
		struct fm_column *column = &table->columns[i];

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

void fm_page_legend(struct fm_page *page)
{
	if (page->needs_legend)
		fm_page_text(page,
			     FM_UNCERTAIN_MARK " uncertain: too few samples lie above this "
					       "percentile, or unfinished operations reach it");
	page->needs_legend = false;
}
