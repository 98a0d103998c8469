/* A table of text as programs and spreadsheets save it, split into lines and cells. */
#ifndef FABMARK_PLAN_CELLS_H
#define FABMARK_PLAN_CELLS_H

#include "fabmark/schema.h"

struct fm_cell_line {
	size_t number; /* In the file, from 1. */
	char **cells;  /* Without quotes or the spaces around them. */
	size_t count;
	size_t filled; /* Up to the last cell that is not blank. */
};

struct fm_cells {
	FM_ITEMS(struct fm_cell_line); /* Without comments and blank lines. */
	char *text;
	char separator;
	size_t open_quote; /* The number of the first line that ends inside quotes, or 0. */
};

/* The comma, semicolon or tab that most lines have; otherwise a space. */
char fm_cells_separator(const char *text);

/* With a space as the separator, any run of spaces and tabs is one, and "4 KiB" is one cell. */
struct fm_cells fm_cells_split(const char *text, char separator);
void fm_cells_free(struct fm_cells *cells);

/* "" past the end of the line. */
static inline const char *fm_cell_at(const struct fm_cell_line *line, size_t column)
{
	return column < line->count ? line->cells[column] : "";
}

/* Whether it starts as a number does. */
bool fm_cell_is_numeric(const char *cell);

/* A size that may have thousands separators or a decimal comma. A blank or a dash is 0. */
int fm_cell_size(const struct fm_cells *cells, const char *cell, uint64_t *bytes,
		 struct fm_error *error);

#endif
