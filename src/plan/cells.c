#include "cells.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/units.h"

#define DIGITS "0123456789"
#define BLANKS " \t"

/* A spreadsheet's errors, such as #N/A and #DIV/0!, are bad cells and not comments. */
static bool starts_comment(const char *at)
{
	if (*at != '#')
		return false;

	size_t word = strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");

	return strncmp(at, "#N/A", 4) != 0 &&
	       (word == 0 || (at[word + 1] != '!' && at[word + 1] != '?'));
}

static bool is_comment(const char *line)
{
	line += strspn(line, BLANKS "\"");
	return starts_comment(line) || *line == '%' || strncmp(line, "//", 2) == 0;
}

static bool has_unquoted(const char *line, char wanted)
{
	bool quoted = false;

	for (line += strspn(line, BLANKS); *line && *line != '\n' && !starts_comment(line);
	     line++) {
		quoted ^= *line == '"';
		if (*line == wanted && !quoted)
			return true;
	}
	return false;
}

char fm_cells_separator(const char *text)
{
	static const char separators[] = ";\t,";
	size_t with[sizeof(separators)] = {0};
	size_t lines = 0;

	for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
		end = strchrnul(line, '\n');
		if (is_comment(line) || strcspn(line, DIGITS "\n") == (size_t)(end - line))
			continue;
		lines++;
		for (size_t i = 0; separators[i]; i++)
			with[i] += has_unquoted(line, separators[i]);
	}
	for (size_t i = 0; separators[i]; i++)
		if (with[i] > 0 && 2 * with[i] >= lines)
			return separators[i];
	return ' ';
}

bool fm_cell_is_numeric(const char *cell)
{
	return isdigit((unsigned char)cell[strspn(cell, "+-.")]);
}

/* Whether the word that follows these spaces is a unit of size. */
static bool unit_follows(const char *at)
{
	char size[16];
	uint64_t bytes = 0;
	struct fm_error not_one;

	at += strspn(at, BLANKS);
	if (!isalpha((unsigned char)*at))
		return false;
	fm_print(size, sizeof(size), "1%.*s", (int)strcspn(at, BLANKS), at);
	return fm_parse_size(size, &bytes, &not_one) == 0;
}

static char *end_of_cell(char *start, char separator)
{
	bool quoted = false;
	char *at = start;

	for (; *at; at++) {
		quoted ^= *at == '"';
		if (quoted)
			continue;
		if (starts_comment(at) &&
		    (at == start ? separator == ' ' : isblank((unsigned char)at[-1])))
			*at = '\0';
		if (!*at || (separator != ' ' && *at == separator))
			break;
		if (separator != ' ' || !isblank((unsigned char)*at))
			continue;
		if (!fm_cell_is_numeric(start) || !unit_follows(at))
			break;
		at += strspn(at, BLANKS) - 1;
	}
	return at;
}

static char *trim(char *start, char *end)
{
	*end = '\0';
	start += strspn(start, BLANKS "\"");
	while (end > start && strchr(BLANKS "\"", end[-1]))
		*--end = '\0';
	return start;
}

static void split_line(char *text, char separator, struct fm_cell_line *line)
{
	for (bool more = true; more;) {
		if (separator == ' ')
			text += strspn(text, BLANKS);

		char *end = end_of_cell(text, separator);

		if (separator == ' ' && end == text)
			return;
		more = *end != '\0';
		if ((line->count & (line->count - 1)) == 0)
			line->cells = (char **)fm_resize((void *)line->cells, 2 * line->count,
							 sizeof(char *));
		line->cells[line->count++] = trim(text, end);
		if (*line->cells[line->count - 1])
			line->filled = line->count;
		text = end + more;
	}
}

static bool ends_in_quotes(const char *line)
{
	bool quoted = false;

	for (; *line && (quoted || !starts_comment(line)); line++)
		quoted ^= *line == '"';
	return quoted;
}

struct fm_cells fm_cells_split(const char *text, char separator)
{
	struct fm_cells cells = {.text = fm_format("%s", text), .separator = separator};
	char *rest = cells.text;

	for (size_t number = 1; rest; number++) {
		char *next = strsep(&rest, "\n");
		struct fm_cell_line line = {.number = number};

		if (is_comment(next))
			continue;
		if (!cells.open_quote && ends_in_quotes(next))
			cells.open_quote = number;
		split_line(next, separator, &line);
		if (line.filled == 0) {
			free((void *)line.cells);
			continue;
		}
		if (cells.count == cells.capacity) {
			cells.capacity = 2 * cells.capacity + 1;
			cells.items = fm_resize(cells.items, cells.capacity, sizeof(line));
		}
		cells.items[cells.count++] = line;
	}
	return cells;
}

void fm_cells_free(struct fm_cells *cells)
{
	FM_FOR(line, *cells)
		free((void *)line->cells);
	free(cells->items);
	free(cells->text);
}

/* The length of a thousands separator and its three digits, or 0. */
static size_t group_at(const char *at)
{
	static const char *const marks[] = {",", ".", "'", " ", "_", "\u00a0", "\u202f", "\u2019"};

	for (size_t i = 0; i < FM_COUNT(marks); i++) {
		size_t length = strlen(marks[i]);

		if (strncmp(at, marks[i], length) == 0 && strspn(at + length, DIGITS) == 3)
			return length + 3;
	}
	return 0;
}

int fm_cell_size(const struct fm_cells *cells, const char *cell, uint64_t *bytes,
		 struct fm_error *error)
{
	size_t length = strspn(cell, DIGITS);
	const char *first = cell + length;
	const char *rest = first;
	size_t groups = 0;
	char plain[64];

	*bytes = 0;
	if (!*cell || strcmp(cell, "-") == 0)
		return 0;
	if (strlen(cell) >= sizeof(plain))
		return fm_fail(error, FM_BAD_INPUT, "'%.32s...' is too long for a size", cell);
	fm_copy(plain, sizeof(plain), cell);
	for (bool may = length > 0 && length <= 3 && *cell != '0';
	     may && *rest == *first && group_at(rest); groups++, length += 3) {
		rest += group_at(rest);
		memcpy(plain + length, rest - 3, 3);
	}
	/* Only a spreadsheet that separates cells by semicolons groups thousands by points. */
	if (groups == 1 && *first == '.' && cells->separator != ';' && !strchr(rest, ','))
		return fm_parse_size(cell, bytes, error);
	if (groups == 1 && strchr(",.", *first) && cells->separator == ';' &&
	    strpbrk(rest, "kKmMgGtT") && !strpbrk(rest, ",."))
		return fm_fail(error, FM_BAD_INPUT,
			       "in '%s', the mark may separate thousands or decimals; write the "
			       "size without it",
			       cell);
	fm_copy(plain + length, sizeof(plain) - length, rest);
	if (plain[length] == ',')
		plain[length] = '.';
	return fm_parse_size(plain, bytes, error);
}
