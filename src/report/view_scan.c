/* A scan: its causes first, and then the evidence, which ends with the matrix of all pairs. */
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

/* By finding. */
static const struct sign {
	char on_map;
	const char *after_figure, *meaning;
} signs[] = {
	[FM_FINDING_NONE] = {'-', "", ""},
	[FM_FINDING_OK] = {'.', "", ""},
	[FM_FINDING_INCONCLUSIVE] = {'b', "#", "# had a busy CPU"},
	[FM_FINDING_LOSSY] = {'l', "!", "! lost packets"},
	[FM_FINDING_SLOW] = {'s', "*", "* is slow"},
	[FM_FINDING_DEAD] = {'X', "", ""},
};

static struct fm_phrase show_pair(const struct fm_matrix_cell *pair, struct scale scale)
{
	double value = pair->value / scale.size;

	if (pair->finding == FM_FINDING_DEAD)
		return fm_phrase("dead");
	if (pair->value == 0 && pair->finding != FM_FINDING_SLOW)
		return fm_phrase("%s", "");
	return fm_phrase("%s%.*f%s", pair->rerouted ? "~" : "", (value < 99.95) + (value < 9.995),
			 value, signs[pair->finding].after_figure);
}

static bool shows(const struct fm_matrix *matrix, enum fm_finding finding)
{
	for (size_t i = 0; i < matrix->side * matrix->side; i++)
		if (matrix->cells[i].finding == finding)
			return true;
	return false;
}

static void write_figures(struct fm_page *page, const struct fm_result *result, const char *rail,
			  const struct fm_selection *rows, const struct fm_scan_measure *measure)
{
	struct fm_matrix matrix = fm_matrix_of(result, rows, measure, MAX_SIDE);
	struct scale scale = scale_for(page->units, &fm_metrics[measure->metric], matrix.median);
	struct fm_table table = {0};
	struct fm_phrase legend = {""};

	for (size_t from = 0; from < matrix.side; from++) {
		size_t sender = matrix.places[from].agent;

		fm_table_line(&table);
		fm_table_cell(&table, "", FM_COLUMN_KEY_NUMBER, fm_phrase("%zu", sender).text);
		fm_table_cell(&table, "from \\ to", FM_COLUMN_KEY,
			      fm_agent_name(result, (int64_t)sender).text);
		for (size_t to = 0; to < matrix.side; to++)
			fm_table_cell(
				&table, fm_phrase("%zu", matrix.places[to].agent).text,
				FM_COLUMN_NUMBER,
				show_pair(&matrix.cells[from * matrix.side + to], scale).text);
	}
	for (enum fm_finding finding = FM_FINDING_SLOW; finding > FM_FINDING_OK; finding--)
		fm_phrase_add(&legend, "; ", shows(&matrix, finding) ? signs[finding].meaning : "");
	fm_phrase_add(&legend, "; ", matrix.rerouted ? "~ crossed another device" : "");

	struct fm_phrase heading = fm_phrase("%s%s in %s", measure->title, rail, scale.name);

	fm_phrase_add(&heading, ": ", matrix.timed.text);
	if (legend.text[0])
		heading = fm_phrase("%s (%s)", heading.text, legend.text);
	fm_page_table(page, heading.text, &table);
	fm_matrix_release(&matrix);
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

/* A mark on most lines would say nothing. */
static bool marks_groups(const struct fm_matrix *matrix)
{
	return matrix->groups > 1 && 2 * matrix->groups <= matrix->side;
}

static void explain_map(struct fm_page *page, const struct fm_matrix *matrix, const char *rail)
{
	fm_page_heading(page, "All pairs%s: . is good, s slow, %s%sX dead, - not measured", rail,
			shows(matrix, FM_FINDING_LOSSY) ? "l lossy, " : "",
			shows(matrix, FM_FINDING_INCONCLUSIVE) ? "b busy, " : "");
	if (matrix->span > 1)
		fm_page_text(page,
			     "Each character shows the worst pair among %zu senders and %zu "
			     "receivers. Each line is named after its first sender.",
			     matrix->span, matrix->span);
	if (matrix->groups > 1)
		fm_page_text(page, "Hosts are ordered and numbered by group%s.",
			     marks_groups(matrix) ? ", and + marks where one starts" : "");
	if (matrix->rerouted > 0)
		fm_page_text(
			page,
			"%zu of the measurements crossed a different device from the chosen one.",
			matrix->rerouted);
}

static bool starts_group(const struct fm_matrix *matrix, size_t line)
{
	for (size_t i = line * matrix->span; i < FM_MIN((line + 1) * matrix->span, matrix->hosts);
	     i++)
		if (matrix->places[i].starts_group)
			return true;
	return line == 0;
}

/* One character per pair, or per block of pairs. Only a terminal needs this. */
static void write_map(struct fm_page *page, const struct fm_result *result, const char *rail,
		      const struct fm_matrix *matrix)
{
	int cell_width = matrix->side <= MAX_SIDE / 2 ? 2 : 1;

	explain_map(page, matrix, rail);
	write_ruler(page->out, matrix, cell_width);
	for (size_t from = 0; from < matrix->side; from++) {
		const struct fm_matrix_place *first = &matrix->places[from * matrix->span];
		char *name = fm_plain(fm_agent_name(result, (int64_t)first->agent).text);

		name[fm_text_fit(name, LABEL_WIDTH)] = '\0';
		fprintf(page->out, "%4zu %c%s%*s", from * matrix->span,
			marks_groups(matrix) && starts_group(matrix, from) ? '+' : ' ', name,
			(int)(LABEL_WIDTH + 1 - fm_text_width(name)), "");
		for (size_t to = 0; to < matrix->side; to++)
			fprintf(page->out, "%*c", to ? cell_width : 1,
				signs[matrix->cells[from * matrix->side + to].finding].on_map);
		fputc('\n', page->out);
		free(name);
	}
	page->last = FM_BLOCK_TABLE;
}

/* Of several rails, only those with a finding are worth a screenful. */
static void write_findings(struct fm_page *page, const struct fm_result *result,
			   const struct fm_group *rail, bool one_of_several)
{
	struct fm_matrix matrix = fm_matrix_of(result, &rail->members, NULL, MAX_SIDE);

	if (one_of_several && matrix.worst == FM_FINDING_OK && matrix.rerouted == 0)
		fm_page_text(page, "All %zu ordered pairs that were measured are good.",
			     matrix.pairs);
	else
		write_map(page, result, rail->key, &matrix);
	fm_matrix_release(&matrix);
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

		fm_phrase_add(&words, "; ",
			      devices.count == 1 || result->pairs ? device->key : with_hosts.text);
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
	const char *name = fm_pair_case_names[measure->kind];
	struct fm_selection alike = fm_rows_named(rows, name);
	const struct fm_row *row = fm_rows_extreme(&alike, &fm_metrics[measure->metric], true);

	if (row) {
		struct fm_phrase words = fm_phrase("%s, %s, %s", fm_stack_of(row).text, row->op,
						   fm_show_bytes(row->size).text);

		fm_phrase_add(&words, ", ", describe_devices(result, &alike).text);
		fm_phrase_add(&words, ", ", fm_row_conditions(row, ~FM_DEVICE_CONDITION).text);
		if (measure->metric == FM_METRIC_BANDWIDTH && !isnan(row->link_share) &&
		    !result->pairs)
			fm_phrase_add(&words, "; ",
				      fm_phrase("the best pair has %s%s",
						fm_show_in(page->units, FM_UNIT_BANDWIDTH_BITS,
							   row->figures.bytes_per_second)
							.text,
						fm_link_share_words(row->link_share).text)
					      .text);
		fm_page_text(page, "%s: %s", name, words.text);
	}
	fm_selection_free(&alike);
}

static bool has_outcome(const struct fm_selection *rows)
{
	FM_ROWS(row, *rows)
		if (fm_row_ok(row) || row->pair.finding != FM_FINDING_NONE)
			return true;
	return false;
}

static void write_tables(struct fm_page *page, const struct fm_result *result)
{
	struct fm_groups rails = fm_rows_by_rail(result);
	bool few = result->agents.count <= MAX_HOSTS_IN_FIGURES;

	/* A page has the verdict at its top already. */
	if (page->medium == &fm_terminal) {
		page->last = FM_BLOCK_TABLE;
		fm_write_verdict(page, result);
	}
	fm_write_evidence(page, result);
	if (page->medium == &fm_terminal)
		page->last = FM_BLOCK_TABLE;
	FM_FOR(rail, rails) {
		if (*rail->key)
			fm_page_heading(page, "Scan%s", rail->key);
		if (*rail->key && !has_outcome(&rail->members) && !result->pairs) {
			fm_page_text(page, "Nothing was measured.");
			continue;
		}
		for (size_t i = 0; i < FM_PAIR_CASE_COUNT; i++)
			write_work(page, result, &rail->members, &fm_scan_measures[i]);
		for (size_t i = 0; few && i < FM_PAIR_CASE_COUNT; i++)
			write_figures(page, result, rail->key, &rail->members,
				      &fm_scan_measures[i]);
		if (!few && page->medium == &fm_terminal)
			write_findings(page, result, rail, rails.count > 1);
	}
	fm_groups_free(&rails);
}

const struct fm_view fm_view_scan = {suits, fm_write_verdict, write_tables, false, NULL};
