#include "matrix_file.h"

#include <stdlib.h>
#include <string.h>

#include "cells.h"
#include "entry.h"

static const struct fm_field pair_bytes_fields[] = {
	FM_FIELD(fm_pair_bytes, from),
	FM_FIELD(fm_pair_bytes, to),
	FM_FIELD(fm_pair_bytes, bytes),
};
FM_TUPLE_SCHEMA(fm_pair_bytes, pair_bytes_fields);

static const struct fm_field traffic_matrix_fields[] = {
	FM_FIELD(fm_traffic_matrix, agents),
	FM_FIELD(fm_traffic_matrix, square),
	FM_STRUCTS(fm_traffic_matrix, pairs, fm_pair_bytes),
};
FM_SCHEMA(fm_traffic_matrix, traffic_matrix_fields);

enum { LIST_FROM, LIST_TO, LIST_BYTES, LIST_COLUMNS };

static const char *const totals[] = {"total", "totals", "sum", "grand total", NULL};

struct reader {
	const char *path;
	struct fm_cells cells;
	const struct fm_cell_line *header; /* Or NULL. */
	const struct fm_cell_line *body;   /* Without titles above it and notes below it. */
	size_t height;
	struct fm_traffic_matrix matrix;
	struct fm_error *error;
};

static int locate(const struct reader *reader, const struct fm_cell_line *line)
{
	fm_error_locate(reader->error, "%s:%zu", reader->path, line->number);
	return -1;
}

#define FAIL_AT(reader, line, ...) \
	(fm_error_set((reader)->error, FM_BAD_INPUT, __VA_ARGS__), locate(reader, line))

/* The first cell may be a label. A spreadsheet's error stands for a figure. */
static bool has_figures(const struct fm_cell_line *line)
{
	size_t numbers = 0;
	size_t words = 0;

	for (size_t i = 0; i < line->filled; i++) {
		numbers += fm_cell_is_numeric(line->cells[i]) || *line->cells[i] == '#';
		words += i > 0 && *line->cells[i] != '#' && *line->cells[i] &&
			 !fm_cell_is_numeric(line->cells[i]) && strcmp(line->cells[i], "-") != 0;
	}
	return numbers > 0 && numbers >= words && fm_name_index(totals, line->cells[0]) < 0;
}

/* A number that can be an agent's, or -1. */
static int64_t agent_in(const char *cell)
{
	char *end = NULL;
	double number = strtod(cell, &end);

	return fm_cell_is_numeric(cell) && !*end && number >= 0 && number < FM_MAX_AGENTS &&
			       number == floor(number)
		       ? (int64_t)number
		       : -1;
}

/* Whether the first line and the first column both count up from 0 or 1. */
static bool is_numbered(const struct fm_cell_line *lines, size_t height)
{
	size_t corner = !fm_cell_is_numeric(lines->cells[0]);
	int64_t first = agent_in(fm_cell_at(lines, corner));

	if (height < 3 || first < 0 || first > 1 ||
	    agent_in(fm_cell_at(lines, corner + height - 1)) >= 0)
		return false;
	for (size_t i = 0; i + 1 < height; i++)
		if (agent_in(fm_cell_at(lines, corner + i)) != first + (int64_t)i)
			return false;
	return true;
}

static void find_body(struct reader *reader)
{
	const struct fm_cell_line *first = reader->cells.items;
	const struct fm_cell_line *end = first + reader->cells.count;
	const struct fm_cell_line *body = first;

	while (body < end && !has_figures(body))
		body++;
	while (end > body && !has_figures(end - 1))
		end--;
	for (const struct fm_cell_line *line = first; line < body; line++)
		if (line->filled > 1 && !fm_cell_is_numeric(line->cells[1]) &&
		    (reader->cells.separator != ' ' ||
		     (body < end && line->count + 1 >= body->count && line->count <= body->count)))
			reader->header = line;
	if (body < end && is_numbered(body, (size_t)(end - body)))
		reader->header = body++;
	reader->body = body;
	reader->height = (size_t)(end - body);
}

static int add_pair(struct reader *reader, const struct fm_cell_line *line, size_t column,
		    int64_t from, int64_t to)
{
	uint64_t bytes = 0;

	if (fm_cell_size(&reader->cells, fm_cell_at(line, column), &bytes, reader->error))
		return locate(reader, line);
	if (bytes > FM_MAX_PAIR_BYTES)
		return FAIL_AT(reader, line, "'%s' is more than the limit of %s per pair",
			       line->cells[column], fm_show_size(FM_MAX_PAIR_BYTES).text);
	if (bytes == 0)
		return 0;
	if (reader->matrix.pairs.count == FM_MAX_STREAMS)
		return FAIL_AT(reader, line, "the matrix exceeds the limit of %d pairs",
			       FM_MAX_STREAMS);
	*FM_APPEND(fm_pair_bytes, &reader->matrix.pairs) =
		(struct fm_pair_bytes){from, to, (int64_t)bytes};
	return 0;
}

/* Whether a word of the text is one of these. */
static bool mentions(const char *text, const char *const *words)
{
	char copy[64];
	char *rest = copy;

	fm_copy(copy, sizeof(copy), text);
	while (rest)
		if (fm_name_index(words, strsep(&rest, " _-/\\()[]")) >= 0)
			return true;
	return false;
}

/* Figures under such a header would be read as bytes. */
static int check_header_unit(const struct reader *reader)
{
	static const char *const units[] = {"kB", "KiB", "MB", "MiB", "GB", "GiB", NULL};

	for (size_t i = 0; reader->header && i < reader->header->filled; i++)
		if (mentions(reader->header->cells[i], units))
			return FAIL_AT(reader, reader->header,
				       "'%.64s' names a unit, but a bare number means bytes; write "
				       "the unit after each size instead",
				       reader->header->cells[i]);
	return 0;
}

static bool find_list_columns(const struct fm_cell_line *header, size_t columns[LIST_COLUMNS])
{
	static const char *const names[LIST_COLUMNS][7] = {
		{"from", "src", "source", "sender", NULL},
		{"to", "dst", "dest", "destination", "target", "receiver", NULL},
		{"bytes", "size", NULL},
	};

	for (size_t i = 0; i < LIST_COLUMNS; i++) {
		columns[i] = 0;
		while (header && columns[i] < header->filled &&
		       !mentions(header->cells[columns[i]], names[i]))
			columns[i]++;
		if (!header || columns[i] == header->filled)
			return false;
	}
	return columns[LIST_FROM] != columns[LIST_TO];
}

/* Each line has two different agents, of no more than so many lines can name. */
static bool looks_like_list(const struct reader *reader)
{
	for (const struct fm_cell_line *line = reader->body; line < reader->body + reader->height;
	     line++) {
		int64_t from = agent_in(fm_cell_at(line, LIST_FROM));
		int64_t to = agent_in(fm_cell_at(line, LIST_TO));

		if (line->filled != LIST_COLUMNS || from < 0 || to < 0 ||
		    (from == to && reader->height <= LIST_COLUMNS) ||
		    FM_MAX(from, to) >= 2 * (int64_t)reader->height + 8)
			return false;
	}
	return true;
}

static int read_list(struct reader *reader, const size_t columns[LIST_COLUMNS])
{
	reader->matrix.agents = 0;
	for (const struct fm_cell_line *line = reader->body; line < reader->body + reader->height;
	     line++) {
		const char *from = fm_cell_at(line, columns[LIST_FROM]);
		const char *to = fm_cell_at(line, columns[LIST_TO]);

		if (agent_in(from) < 0 || agent_in(to) < 0)
			return FAIL_AT(reader, line,
				       "'%.64s' is not an agent's number from 0 to %d",
				       agent_in(from) < 0 ? from : to, FM_MAX_AGENTS - 1);
		if (reader->header && line->filled > reader->header->filled)
			return FAIL_AT(reader, line,
				       "the line has more cells than the header; write thousands "
				       "without a comma");
		if (!*fm_cell_at(line, columns[LIST_BYTES]))
			return FAIL_AT(reader, line, "the pair has no size");
		if (add_pair(reader, line, columns[LIST_BYTES], agent_in(from), agent_in(to)))
			return -1;
		reader->matrix.agents =
			FM_MAX(reader->matrix.agents, 1 + FM_MAX(agent_in(from), agent_in(to)));
	}
	return 0;
}

/* Where the figures of a square are. */
struct frame {
	size_t first, width; /* The column after the rows' labels, and how many follow. */
	bool has_totals;     /* In one more column. */
	json_t *places;	     /* Each column's place by its label, if the rows have the same ones. */
};

static bool has_label(const struct fm_cell_line *line)
{
	return *line->cells[0] && *line->cells[0] != '-' && !fm_cell_is_numeric(line->cells[0]);
}

/* Each column has a row with its label, though that may be blank, and there is no other row. */
static bool rows_match(const struct reader *reader, const json_t *places)
{
	size_t matched = 0;

	for (size_t i = 0; i < reader->height; i++)
		if (!json_object_get(places, reader->body[i].cells[0]))
			return false;
	FM_FOR(line, reader->cells)
		matched += line > reader->header && json_object_get(places, line->cells[0]);
	return matched >= json_object_size(places);
}

static struct frame frame_of(const struct reader *reader)
{
	const struct fm_cell_line *header = reader->header;
	struct frame frame = {.first = has_label(reader->body) &&
				       has_label(reader->body + reader->height - 1),
			      .width = reader->height};

	if (!header)
		return frame;
	frame.has_totals = fm_name_index(totals, header->cells[header->filled - 1]) >= 0;
	frame.first |= reader->body->count - frame.has_totals > reader->height &&
		       (!*header->cells[0] || header->count < reader->body->count ||
			header->filled - frame.has_totals > reader->height);

	size_t corner = frame.first && header->count >= reader->body->count;

	frame.places = json_object();
	for (size_t i = corner; i + frame.has_totals < header->filled; i++)
		json_object_set_new_nocheck(frame.places, header->cells[i],
					    json_integer((json_int_t)(i - corner)));
	if (frame.first && rows_match(reader, frame.places) &&
	    json_object_size(frame.places) + corner + frame.has_totals == header->filled)
		frame.width = json_object_size(frame.places);
	else
		json_object_clear(frame.places);
	return frame;
}

static int read_row(struct reader *reader, const struct frame *frame, size_t index, bool *seen)
{
	const struct fm_cell_line *line = &reader->body[index];
	const json_t *place = json_object_get(frame->places, line->cells[0]);
	int64_t from = place ? json_integer_value(place) : (int64_t)index;
	size_t end = frame->first + frame->width;

	if (line->count < end || line->filled > end + frame->has_totals)
		return FAIL_AT(reader, line,
			       "the matrix has %zu row%s, but this one has %zu sizes; it must be "
			       "square, with 0 where nothing is sent",
			       frame->width, fm_plural(frame->width),
			       (line->count < end ? line->count : line->filled) - frame->first);
	if (seen[from])
		return FAIL_AT(reader, line, "'%.64s' has two rows; keep one", line->cells[0]);
	seen[from] = true;
	for (size_t to = 0; to < frame->width; to++)
		if (add_pair(reader, line, frame->first + to, from, (int64_t)to))
			return -1;
	return 0;
}

static int read_square(struct reader *reader)
{
	struct frame frame = frame_of(reader);
	bool seen[FM_MAX_AGENTS] = {false};
	int status = 0;

	if (frame.width > FM_MAX_AGENTS)
		status = FAIL_AT(reader, reader->body, "%zu rows exceed the limit of %d agents",
				 frame.width, FM_MAX_AGENTS);
	for (size_t i = 0; i < reader->height && status == 0; i++)
		status = read_row(reader, &frame, i, seen);
	reader->matrix.agents = (int64_t)frame.width;
	reader->matrix.square = true;
	json_decref(frame.places);
	return status;
}

static int read_cells(struct reader *reader)
{
	size_t columns[LIST_COLUMNS];

	if (reader->cells.open_quote)
		return fm_fail(reader->error, FM_BAD_INPUT,
			       "%s:%zu: a quote is not closed; a cell cannot have a line break",
			       reader->path, reader->cells.open_quote);
	if (reader->cells.count > 0)
		find_body(reader);
	if (reader->height == 0)
		return fm_fail(
			reader->error, FM_BAD_INPUT,
			"%s has no sizes; give one row per sender and one column per receiver",
			reader->path);
	if (check_header_unit(reader))
		return -1;
	if (find_list_columns(reader->header, columns))
		return read_list(reader, columns);
	if (reader->header || !looks_like_list(reader))
		return read_square(reader);
	if (reader->height == LIST_COLUMNS &&
	    (agent_in(reader->body[0].cells[0]) != 0 || agent_in(reader->body[1].cells[1]) != 0 ||
	     agent_in(reader->body[2].cells[2]) != 0))
		return FAIL_AT(reader, reader->body,
			       "this may be a square or a list of three pairs; start a list with "
			       "the line 'from to bytes', or put 0 on a square's diagonal");
	if (reader->height == LIST_COLUMNS)
		return read_square(reader);
	return read_list(reader, (const size_t[]){LIST_FROM, LIST_TO, LIST_BYTES});
}

static json_t *parse_with(char separator, const char *path, const char *text,
			  struct fm_error *error)
{
	struct reader reader = {path, fm_cells_split(text, separator), .error = error};

	FM_INIT(fm_traffic_matrix, &reader.matrix);

	json_t *json = read_cells(&reader) ? NULL : FM_ENCODE(fm_traffic_matrix, &reader.matrix);

	FM_CLEAR(fm_traffic_matrix, &reader.matrix);
	fm_cells_free(&reader.cells);
	return json;
}

json_t *fm_matrix_parse(const char *path, const char *text, struct fm_error *error)
{
	char separator = fm_cells_separator(text);
	json_t *json = parse_with(separator, path, text, error);
	struct fm_error second;

	/* Tabs may also be there only to line the columns up. */
	return json || separator != '\t' ? json : parse_with(' ', path, text, &second);
}
