/* A scan's matrix of all pairs. */
#include <stdlib.h>

#include "report/conditions.h"
#include "report/devices.h"
#include "report/matrix.h"

enum {
	MAX_HOSTS_IN_FIGURES = 10,
	MAX_SIDE = 72,
	LABEL_WIDTH = FM_PAGE_WIDTH - MAX_SIDE - 8,
};

static bool suits(const struct fm_result *result)
{
	return fm_result_is_of(result, FM_COMMAND_SCAN);
}

/* One unit per matrix keeps its cells narrow. */
struct scale {
	const char *name;
	double size;
};

static struct scale scale_for(enum fm_units units, const struct fm_metric *metric, double median)
{
	static const struct scale times[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}};
	static const struct scale bits[] = {{"kb/s", 125}, {"Mb/s", 125e3}, {"Gb/s", 125e6}};
	static const struct scale bytes[] = {{"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}};
	const struct scale *rates = units == FM_UNITS_BYTES ? bytes : bits;
	const struct scale *scales = fm_metric_is_time(metric) ? times : rates;

	return scales[(median >= scales[1].size) + (median >= scales[2].size)];
}

static struct fm_phrase show_pair(const struct fm_matrix_cell *pair, struct scale scale)
{
	double value = pair->value / scale.size;

	if (pair->state == FM_PAIR_DEAD)
		return fm_phrase("dead");
	if (pair->value == 0 && pair->state != FM_PAIR_SLOW)
		return fm_phrase("%s", "");
	return fm_phrase("%s%.*f%s", pair->rerouted ? "~" : "", (value < 99.95) + (value < 9.995),
			 value, pair->state == FM_PAIR_SLOW ? "*" : "");
}

static void write_figures(struct fm_page *page, const struct fm_result *result, const char *rail,
			  const struct fm_selection *rows, const struct fm_scan_measure *measure)
{
	struct fm_matrix matrix = fm_matrix_of(result, rows, measure, MAX_SIDE);
	struct scale scale = scale_for(page->units, &fm_metrics[measure->metric], matrix.median);
	struct fm_table table = {0};
	struct fm_phrase signs = {""};
	bool any_slow = false;

	for (size_t from = 0; from < matrix.side; from++) {
		fm_table_line(&table);
		fm_table_cell(&table, "", FM_COLUMN_KEY_NUMBER, fm_phrase("%zu", from).text);
		fm_table_cell(&table, "from \\ to", FM_COLUMN_KEY,
			      fm_agent_name(result, (int64_t)from).text);
		for (size_t to = 0; to < matrix.side; to++) {
			const struct fm_matrix_cell *pair = &matrix.cells[from * matrix.side + to];

			any_slow |= pair->state == FM_PAIR_SLOW;
			fm_table_cell(&table, fm_phrase("%zu", to).text, FM_COLUMN_NUMBER,
				      show_pair(pair, scale).text);
		}
	}
	fm_phrase_add(&signs, "; ", any_slow ? "* is slow" : "");
	fm_phrase_add(&signs, "; ", matrix.rerouted ? "~ crossed another device" : "");

	struct fm_phrase heading = fm_phrase("%s%s in %s", measure->title, rail, scale.name);

	fm_phrase_add(&heading, ": ", matrix.timed.text);
	if (signs.text[0])
		heading = fm_phrase("%s (%s)", heading.text, signs.text);
	fm_page_table(page, heading.text, &table);
	free(matrix.cells);
}

static void write_ruler(FILE *out, const struct fm_matrix *matrix, int cell_width)
{
	size_t step = cell_width == 1 ? 8 : 4;

	fprintf(out, "%-*s", LABEL_WIDTH + 7, "      from \\ to");
	for (size_t to = 0; to < matrix->side; to += step) {
		int room = (int)FM_MIN(step, matrix->side - to) * cell_width;
		bool last = to + step >= matrix->side;

		if (!last || room >= 4)
			fprintf(out, "%-*zu", last ? 0 : room, to * matrix->span);
	}
	fputc('\n', out);
}

/* One character per pair, or per block of pairs. Only a terminal needs this. */
static void write_map(struct fm_page *page, const struct fm_result *result, const char *rail,
		      const struct fm_selection *rows)
{
	static const char signs[] = {
		[FM_PAIR_UNMEASURED] = '-',
		[FM_PAIR_OK] = '.',
		[FM_PAIR_SLOW] = 's',
		[FM_PAIR_DEAD] = 'X',
	};
	struct fm_matrix matrix = fm_matrix_of(result, rows, NULL, MAX_SIDE);
	int cell_width = matrix.side <= MAX_SIDE / 2 ? 2 : 1;

	fm_page_heading(page, "All pairs%s: . is good, s slow, X dead, - not measured", rail);
	if (matrix.span > 1)
		fm_page_text(page,
			     "Each character shows the worst pair among %zu senders and %zu "
			     "receivers. Each line is named after its first sender.",
			     matrix.span, matrix.span);
	if (matrix.rerouted > 0)
		fm_page_text(
			page,
			"%zu of the measurements crossed a different device from the chosen one.",
			matrix.rerouted);
	write_ruler(page->out, &matrix, cell_width);
	for (size_t from = 0; from < matrix.side; from++) {
		char *name = fm_plain(fm_agent_name(result, (int64_t)(from * matrix.span)).text);

		name[fm_text_fit(name, LABEL_WIDTH)] = '\0';
		fprintf(page->out, "%4zu  %s%*s", from * matrix.span, name,
			(int)(LABEL_WIDTH + 1 - fm_text_width(name)), "");
		for (size_t to = 0; to < matrix.side; to++)
			fprintf(page->out, "%*c", to ? cell_width : 1,
				signs[matrix.cells[from * matrix.side + to].state]);
		fputc('\n', page->out);
		free(name);
	}
	page->last = FM_BLOCK_TABLE;
	free(matrix.cells);
}

/* "device eth0", or "devices eth0 (a, b); eth1 (c)" where the hosts differ. */
static struct fm_phrase describe_devices(const struct fm_result *result,
					 const struct fm_selection *rows)
{
	struct fm_groups devices = {0};
	struct fm_phrase words = {""};

	FM_ROWS(row, *rows)
		FM_FOR(end, row->ends)
			if (fm_row_ok(row))
				fm_groups_at(
					&fm_groups_at(&devices, fm_end_device(end).text)->inner,
					fm_agent_name(result, end->agent).text);
	FM_FOR(device, devices) {
		struct fm_phrase with_hosts =
			fm_phrase("%s (%s)", device->key, fm_list_some_keys(&device->inner).text);

		fm_phrase_add(&words, "; ", devices.count == 1 ? device->key : with_hosts.text);
	}
	if (words.text[0])
		words = fm_phrase("device%s %s", fm_plural(devices.count), words.text);
	fm_groups_free(&devices);
	return words;
}

/* Each rail has its own stack and devices. */
static void write_work(struct fm_page *page, const struct fm_result *result,
		       const struct fm_selection *rows, const struct fm_scan_measure *measure)
{
	struct fm_selection alike = fm_rows_named(rows, measure->name);
	const struct fm_row *row = fm_rows_extreme(&alike, &fm_metrics[measure->metric], true);

	if (row) {
		struct fm_phrase words = fm_phrase("%s, %s, %s", fm_stack_of(row).text, row->op,
						   fm_show_bytes(row->size).text);

		fm_phrase_add(&words, ", ", describe_devices(result, &alike).text);
		fm_phrase_add(&words, ", ", fm_row_conditions(row, ~FM_DEVICE_CONDITION).text);
		if (measure->metric == FM_METRIC_BANDWIDTH && !isnan(row->link_share))
			fm_phrase_add(&words, "; ",
				      fm_phrase("the best pair has %s%s",
						fm_show_in(page->units, FM_UNIT_BANDWIDTH_BITS,
							   row->figures.bytes_per_second)
							.text,
						fm_link_share_words(row->link_share).text)
					      .text);
		fm_page_text(page, "%s: %s", measure->name, words.text);
	}
	fm_selection_free(&alike);
}

static void write_tables(struct fm_page *page, const struct fm_result *result)
{
	struct fm_groups rails = fm_scan_rails(result);
	bool few = result->agents.count <= MAX_HOSTS_IN_FIGURES;

	FM_FOR(rail, rails) {
		if (*rail->key)
			fm_page_heading(page, "Scan%s", rail->key);
		for (size_t i = 0; i < FM_SCAN_MEASURES; i++)
			write_work(page, result, &rail->members, &fm_scan_measures[i]);
		for (size_t i = 0; few && i < FM_SCAN_MEASURES; i++)
			write_figures(page, result, rail->key, &rail->members,
				      &fm_scan_measures[i]);
		if (!few && page->medium == &fm_terminal)
			write_map(page, result, rail->key, &rail->members);
	}
	fm_groups_free(&rails);
}

const struct fm_view fm_view_scan = {suits, fm_write_verdict, write_tables, true, NULL};
