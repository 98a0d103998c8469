/* Views write headings, sentences and tables to a page, which is a terminal or part of HTML. */
#ifndef FABMARK_REPORT_PAGE_H
#define FABMARK_REPORT_PAGE_H

#include "report/text.h"

enum { FM_PAGE_WIDTH = 100, FM_MAX_COLUMNS = 64 };

enum fm_column_kind {
	FM_COLUMN_KEY, /* Says which line it is; repeated when a wide table is split. */
	FM_COLUMN_KEY_NUMBER,
	FM_COLUMN_TEXT,
	FM_COLUMN_NUMBER,
};

/* Starts zeroed. Columns appear in the order of first mention, and only if they hold anything. */
struct fm_table {
	struct fm_column {
		char *header;
		enum fm_column_kind kind;
		char **cells;	    /* Plain text or NULL. */
		double *bandwidths; /* The cells' values, for --units; or NULL. */
		bool restates; /* It says in bits what another column says, and --units drops it. */
		size_t width;  /* Of the widest cell, without its mark. */
		bool marked;   /* Some figure ends with a mark, which hangs past the others. */
	} columns[FM_MAX_COLUMNS];
	size_t column_count, line_count, capacity;
	bool uncertain;
};

#define FM_UNCERTAIN_MARK "?"

bool fm_ends_with_mark(const char *figure);

void fm_table_line(struct fm_table *table);
void fm_table_cell(struct fm_table *table, const char *header, enum fm_column_kind kind,
		   const char *text);
void fm_table_figure(struct fm_table *table, const char *header, enum fm_unit unit, double value);
/* Two columns, in bytes and in bits; or one, with --units. */
void fm_table_bandwidth(struct fm_table *table, double bytes_per_second);

static inline bool fm_column_is_key(const struct fm_column *column)
{
	return column->kind == FM_COLUMN_KEY || column->kind == FM_COLUMN_KEY_NUMBER;
}

static inline bool fm_column_is_number(const struct fm_column *column)
{
	return column->kind == FM_COLUMN_NUMBER || column->kind == FM_COLUMN_KEY_NUMBER;
}

/* Line 0 is the header. */
static inline const char *fm_column_text(const struct fm_column *column, size_t line)
{
	const char *text = line == 0 ? column->header : column->cells[line - 1];

	if (!text)
		return column->kind == FM_COLUMN_NUMBER ? "-" : "";
	return text;
}

enum fm_block { FM_BLOCK_NONE, FM_BLOCK_HEADING, FM_BLOCK_TEXT, FM_BLOCK_ITEM, FM_BLOCK_TABLE };

struct fm_page {
	FILE *out;
	const struct fm_medium *medium;
	enum fm_units units;
	enum fm_block last;
	size_t figures;	     /* Drawn so far. */
	bool takes_lone_bar; /* It needs a chart, even of one value. */
	bool needs_legend;   /* A table has shown the mark of uncertainty. */
	const char *told;    /* An error that the reader gets anyway, or NULL. */
};

struct fm_figure;

/* A terminal has no figures, and an SVG file has nothing else. */
struct fm_medium {
	void (*words)(struct fm_page *page, enum fm_block block, const char *text);
	void (*table)(struct fm_page *page, const struct fm_table *table);
	bool (*open_figure)(struct fm_page *page, const struct fm_figure *figure);
	void (*close_figure)(struct fm_page *page, const struct fm_figure *figure);
};

extern const struct fm_medium fm_terminal;

/* Empty text writes nothing. */
void fm_page_heading(struct fm_page *page, const char *format, ...) FM_PRINTF(2, 3);
void fm_page_text(struct fm_page *page, const char *format, ...) FM_PRINTF(2, 3);
void fm_page_item(struct fm_page *page, const char *format, ...) FM_PRINTF(2, 3);

/* Writes the table under its heading, unless it has nothing but keys, and empties it. */
bool fm_page_table(struct fm_page *page, const char *heading, struct fm_table *table);

/* "1 GB is 10^9 bytes", or the same in bits. */
const char *fm_page_unit_note(const struct fm_page *page);

/* Explains the mark of uncertainty, if a table has shown it since this was last called. */
void fm_page_legend(struct fm_page *page);

#endif
