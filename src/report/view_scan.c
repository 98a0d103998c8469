/* The matrix of all pairs, and the culprits. */
#include <stdlib.h>

#include "report/devices.h"
#include "report/hosts.h"
#include "report/matrix.h"

enum {
	MAX_HOSTS_IN_FIGURES = 10,
	MAX_SIDE = 72,
	LABEL_WIDTH = FM_PAGE_WIDTH - MAX_SIDE - 8,
	MAX_CULPRITS = 100,
};

static bool suits(const json_t *result)
{
	return fm_text_is(result, "command", "scan");
}

/* One unit to a matrix keeps its cells narrow. */
struct scale {
	const char *name;
	double size;
};

static struct scale scale_for(const struct fm_metric *metric, double median)
{
	static const struct scale times[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}};
	static const struct scale bits[] = {{"kb/s", 125}, {"Mb/s", 125e3}, {"Gb/s", 125e6}};
	const struct scale *scales = fm_metric_is_time(metric) ? times : bits;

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

static void write_figures(struct fm_page *page, const json_t *result, const char *rail,
			  const json_t *rows, const struct fm_scan_measure *measure)
{
	struct fm_matrix matrix = fm_matrix_of(result, rows, measure, MAX_SIDE);
	struct scale scale = scale_for(&fm_json_metrics[measure->metric], matrix.median);
	struct fm_table table = {0};
	struct fm_phrase signs = {""};
	bool any_slow = false;

	for (size_t from = 0; from < matrix.side; from++) {
		fm_table_line(&table);
		fm_table_cell(&table, "", FM_COLUMN_KEY_NUMBER, fm_phrase("%zu", from).text);
		fm_table_cell(&table, "from \\ to", FM_COLUMN_KEY,
			      fm_agent_name(result, (double)from).text);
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

/* A character to each pair, or to each block of pairs. Only a terminal needs this. */
static void write_map(struct fm_page *page, const json_t *result, const char *rail,
		      const json_t *rows)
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
			     "Each sign is the worst of %zu senders by %zu receivers; a line "
			     "bears the name of its first.",
			     matrix.span, matrix.span);
	if (matrix.rerouted > 0)
		fm_page_text(page, "%zu of the measurements crossed another device.",
			     matrix.rerouted);
	write_ruler(page->out, &matrix, cell_width);
	for (size_t from = 0; from < matrix.side; from++) {
		char *name = fm_plain(fm_agent_name(result, (double)(from * matrix.span)).text);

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
static struct fm_phrase describe_devices(const json_t *result, const json_t *rows)
{
	json_t *devices = json_object();
	struct fm_phrase words = {""};
	const char *device;
	json_t *hosts;

	FM_EACH(row, rows)
		FM_EACH(end, fm_json_row_ok(row) ? fm_at(row, "ends") : NULL) {
			struct fm_phrase name = fm_end_device(end);

			if (!json_object_get(devices, name.text))
				json_object_set_new_nocheck(devices, name.text, json_object());
			fm_group(json_object_get(devices, name.text),
				 fm_agent_name(result, fm_number_at(end, "agent")).text);
		}
	json_object_foreach(devices, device, hosts) {
		json_t *names = fm_keys(hosts);

		fm_phrase_add(
			&words, "; ",
			json_object_size(devices) == 1
				? device
				: fm_phrase("%s (%s)", device, fm_list_some(names).text).text);
		json_decref(names);
	}
	if (words.text[0])
		words = fm_phrase("device%s %s", fm_plural(json_object_size(devices)), words.text);
	json_decref(devices);
	return words;
}

/* Each rail has its own stack and devices. */
static void write_work(struct fm_page *page, const json_t *result, const json_t *rows,
		       const struct fm_scan_measure *measure)
{
	json_t *alike = json_array();

	FM_EACH(row, rows)
		if (fm_text_is(row, "name", measure->name))
			json_array_append(alike, (json_t *)row);

	const json_t *row = fm_rows_extreme(alike, &fm_json_metrics[measure->metric], true);
	struct fm_phrase words =
		fm_phrase("%s, %s, %s", fm_stack_of(row).text, fm_text_at(row, "op"),
			  fm_show_at(FM_UNIT_SIZE, row, "size").text);

	fm_phrase_add(&words, ", ", describe_devices(result, alike).text);
	fm_phrase_add(&words, ", ", fm_row_conditions(row, ~FM_DEVICE_CONDITION).text);
	if (row)
		fm_page_text(page, "%s: %s", measure->name, words.text);
	json_decref(alike);
}

static void write_tables(struct fm_page *page, const json_t *result)
{
	json_t *rails = fm_scan_rails(result);
	bool few = fm_count_at(result, "agents") <= MAX_HOSTS_IN_FIGURES;
	const char *rail;
	const json_t *rows;

	json_object_foreach(rails, rail, rows) {
		if (*rail)
			fm_page_heading(page, "Scan%s", rail);
		for (size_t i = 0; i < FM_SCAN_MEASURES; i++)
			write_work(page, result, rows, &fm_scan_measures[i]);
		for (size_t i = 0; few && i < FM_SCAN_MEASURES; i++)
			write_figures(page, result, rail, rows, &fm_scan_measures[i]);
		if (!few && page->medium == &fm_terminal)
			write_map(page, result, rail, rows);
	}
	json_decref(rails);
}

static struct fm_phrase on_rail(const json_t *item)
{
	return fm_phrase("%s%s", *fm_text_at(item, "rail") ? " on " : "", fm_text_at(item, "rail"));
}

static void write_references(struct fm_page *page, const json_t *verdict)
{
	FM_EACH(reference, fm_at(verdict, "references")) {
		double median = 8 * fm_number_at(reference, "median_bytes_per_second");
		double least = 8 * fm_number_at(reference, "min_bytes_per_second");

		if (isnan(median + least + fm_number_at(reference, "median_latency_ns")))
			continue;
		fm_page_text(page, "The median pair%s has %s and %s; slow is under %s or over %s.",
			     on_rail(reference).text, fm_show(FM_UNIT_BIT_RATE, median).text,
			     fm_show_at(FM_UNIT_NS, reference, "median_latency_ns").text,
			     fm_show(FM_UNIT_BIT_RATE, least).text,
			     fm_show_at(FM_UNIT_NS, reference, "max_latency_ns").text);
	}
}

/* Hosts that have one device untested for one reason share a line. */
static void write_untested(struct fm_page *page, const json_t *verdict)
{
	json_t *groups = json_object();
	size_t written = 0;
	const char *key;
	const json_t *alike;

	FM_EACH(item, fm_at(verdict, "untested"))
		fm_group_add(
			groups,
			fm_phrase("%s\n%s", fm_text_at(item, "device"), fm_text_at(item, "reason"))
				.text,
			item);
	if (json_object_size(groups) > 0)
		fm_page_text(page, "Not tested, and so not cleared:");
	json_object_foreach(groups, key, alike) {
		json_t *hosts = json_array();

		FM_EACH(item, alike)
			json_array_append_new(hosts, json_string(*fm_text_at(item, "host")
									 ? fm_text_at(item, "host")
									 : "all hosts"));
		if (written++ < MAX_CULPRITS)
			fm_page_item(page, "%s on %s: %s", fm_text_at(alike, "0.device"),
				     fm_list_some(hosts).text, fm_text_at(alike, "0.reason"));
		json_decref(hosts);
	}
	if (written > MAX_CULPRITS)
		fm_page_item(page, "and %zu more, which --json gives", written - MAX_CULPRITS);
	json_decref(groups);
}

static void write_finding(struct fm_page *page, const json_t *result)
{
	const json_t *verdict = fm_at(result, "verdict");
	size_t hosts = fm_count_at(verdict, "bad_hosts");
	size_t links = fm_count_at(verdict, "bad_links");
	size_t all = fm_count_at(result, "agents");
	struct fm_phrase culprits = {""};

	if (hosts > 0)
		culprits = fm_phrase("%zu bad host%s", hosts, fm_plural(hosts));
	if (links > 0)
		fm_phrase_add(&culprits, " and ",
			      fm_phrase("%zu bad link%s", links, fm_plural(links)).text);
	if (culprits.text[0])
		fm_page_text(page, "%s among %zu hosts%s:", culprits.text, all,
			     fm_text_is(result, "status", "interrupted") ? ", so far" : "");
	else if (verdict && fm_text_is(result, "status", "ok"))
		fm_page_text(page, "No bad host or link among %zu hosts%s.", all,
			     fm_count_at(verdict, "untested")
				     ? ", but only on the devices that were tested"
				     : "");
	else
		fm_page_text(page, "The scan is incomplete, so it clears no host or link.");
	FM_EACH(host, fm_at(verdict, "bad_hosts"))
		fm_page_item(page, "bad host %s%s: %s", fm_text_at(host, "host"),
			     on_rail(host).text, fm_text_at(host, "reason"));
	FM_EACH(link, fm_at(verdict, "bad_links"))
		if (link_index < MAX_CULPRITS)
			fm_page_item(page, "bad link %s -> %s%s: %s", fm_text_at(link, "from_host"),
				     fm_text_at(link, "to_host"), on_rail(link).text,
				     fm_text_at(link, "reason"));
	if (links > MAX_CULPRITS)
		fm_page_item(page, "and %zu more links, which --json gives", links - MAX_CULPRITS);
	write_untested(page, verdict);
	write_references(page, verdict);
}

const struct fm_view fm_view_scan = {suits, write_finding, write_tables, true, NULL};
