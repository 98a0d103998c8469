/* Rows as they are: for latency, bandwidth, sst and experiment files. */
#include <string.h>

#include "report/view.h"

enum { MAX_FLOWS_SHOWN = 8 };

/* One table in the making. */
struct sheet {
	const struct fm_traits *identity;
	struct fm_table table;
	const json_t *unnamed; /* The row whose first line is still to come. */
};

static void start_line(struct sheet *sheet, const char *part)
{
	const json_t *row = sheet->unnamed;

	fm_table_line(&sheet->table);
	fm_traits_cells(sheet->identity, row, &sheet->table);
	fm_table_cell(&sheet->table, "of", FM_COLUMN_KEY, part);
	/* As a key, it does not make a table of rows that have no figures. */
	fm_table_cell(&sheet->table, "status", FM_COLUMN_KEY,
		      row && !fm_json_row_ok(row) ? fm_text_at(row, "status") : "");
	sheet->unnamed = NULL;
}

typedef void figures_fn(struct sheet *sheet, const char *part, const json_t *figures);

static bool shows_flows(const json_t *row)
{
	return fm_count_at(row, "flows") > 1 && fm_count_at(row, "flows") <= MAX_FLOWS_SHOWN;
}

static bool is_both_ways(const json_t *row)
{
	return fm_count_at(row, "flows") == 2 &&
	       fm_number_at(row, "flows.0.from") == fm_number_at(row, "flows.1.to") &&
	       fm_number_at(row, "flows.0.to") == fm_number_at(row, "flows.1.from");
}

/* A line for the row, and one for each part of its mix and each of its few flows. */
static void add_breakdown(struct sheet *sheet, const json_t *row, figures_fn *add)
{
	bool split = shows_flows(row) || fm_count_at(row, "parts") > 1;

	add(sheet, is_both_ways(row) ? "both ways" : (split ? "all" : ""), row);
	FM_EACH(part, fm_count_at(row, "parts") > 1 ? fm_at(row, "parts") : NULL)
		add(sheet,
		    fm_phrase("%s %s", fm_text_at(part, "op"),
			      fm_show_at(FM_UNIT_SIZE, part, "size").text)
			    .text,
		    part);
	FM_EACH(flow, shows_flows(row) ? fm_at(row, "flows") : NULL)
		add(sheet,
		    fm_phrase("%s -> %s", fm_show_at(FM_UNIT_COUNT, flow, "from").text,
			      fm_show_at(FM_UNIT_COUNT, flow, "to").text)
			    .text,
		    flow);
}

static void add_throughput(struct sheet *sheet, const char *part, const json_t *figures)
{
	static const char *const mishaps[] = {"lost",	    "dropped",	  "failed",
					      "unfinished", "duplicates", "reordered"};
	struct fm_table *table = &sheet->table;
	bool in_rounds = fm_text_is(figures, "pattern", "sst");
	double bytes = fm_number_at(figures, "bytes_per_second");

	if (in_rounds && !fm_text_is(figures, "workload", "multicast"))
		bytes = NAN;
	start_line(sheet, part);
	fm_table_figure(table, "count", FM_UNIT_COUNT, fm_number_at(figures, "ops.completed"));
	fm_table_figure(table, "time", FM_UNIT_SECONDS, fm_number_at(figures, "seconds"));
	fm_table_figure(table, "offered", FM_UNIT_RATE,
			fm_number_at(figures, "offered_per_second"));
	fm_table_figure(table, "rate", FM_UNIT_RATE, fm_number_at(figures, "ops_per_second"));
	fm_table_figure(table, "bandwidth", FM_UNIT_BANDWIDTH, bytes);
	fm_table_figure(table, "in bits", FM_UNIT_BIT_RATE, 8 * bytes);
	fm_table_figure(table, "CPU", FM_UNIT_PERCENT, fm_number_at(figures, "cpu.cores"));
	for (size_t i = 0; i < FM_COUNT(mishaps); i++) {
		double count = fm_number_at(fm_at(figures, "ops"), mishaps[i]);

		fm_table_figure(table, mishaps[i], FM_UNIT_COUNT, count > 0 ? count : NAN);
	}
}

static void throughput_lines(struct sheet *sheet, const json_t *row)
{
	if (!fm_row_is_about_time(row))
		add_breakdown(sheet, row, add_throughput);
}

static void add_percentiles(struct fm_table *table, const json_t *latency,
			    const enum fm_metric_id *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fm_table_cell(table, fm_json_metrics[ids[i]].name, FM_COLUMN_NUMBER,
			      fm_show_percentile(&fm_json_metrics[ids[i]], latency).text);
}

static void add_times(struct sheet *sheet, const char *part, const json_t *latency)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_MIN, FM_METRIC_P50, FM_METRIC_MEAN,
						  FM_METRIC_P90, FM_METRIC_P99, FM_METRIC_P999,
						  FM_METRIC_MAX};

	start_line(sheet, part);
	fm_table_figure(&sheet->table, "samples", FM_UNIT_COUNT, fm_number_at(latency, "count"));
	add_percentiles(&sheet->table, latency, shown, FM_COUNT(shown));
}

static void add_latency(struct sheet *sheet, const char *part, const json_t *figures)
{
	if (fm_at(figures, "latency") || sheet->unnamed)
		add_times(sheet, part, fm_at(figures, "latency"));
}

static void latency_lines(struct sheet *sheet, const json_t *row)
{
	if (fm_row_is_about_time(row) || fm_at(row, "latency"))
		add_breakdown(sheet, row, add_latency);
	if (fm_at(row, "service"))
		add_times(sheet, "service", fm_at(row, "service"));
}

static void add_index(struct fm_table *table, const char *header, double index)
{
	fm_table_cell(table, header, FM_COLUMN_NUMBER,
		      isnan(index) ? "" : fm_phrase("%.3f", index).text);
}

static void incast_lines(struct sheet *sheet, const json_t *row)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_P50, FM_METRIC_P99, FM_METRIC_MAX};
	const json_t *rounds = fm_at(row, "rounds");

	if (!rounds)
		return;
	start_line(sheet, "");
	fm_table_figure(&sheet->table, "rounds", FM_UNIT_COUNT, fm_number_at(rounds, "count"));
	add_percentiles(&sheet->table, rounds, shown, FM_COUNT(shown));
	add_index(&sheet->table, "fair in bytes", fm_number_at(row, "fairness"));
	add_index(&sheet->table, "fair in latency", fm_number_at(row, "latency_fairness"));
}

static void interval_lines(struct sheet *sheet, const json_t *row)
{
	const json_t *worst = fm_at(row, "worst_interval");
	size_t count = fm_count_at(row, "intervals");
	struct fm_table *table = &sheet->table;

	if (!fm_row_has_course(row) && !(fm_number_at(row, "idle_intervals") > 0))
		return;
	start_line(sheet, "");
	fm_table_figure(table, "intervals", FM_UNIT_COUNT, (double)count);
	fm_table_figure(table, "idle", FM_UNIT_COUNT, fm_number_at(row, "idle_intervals"));
	fm_table_cell(
		table, "worst at", FM_COLUMN_NUMBER,
		worst ? fm_phrase("%g s", round(1e3 * fm_number_at(worst, "start_seconds")) / 1e3)
				.text
		      : "");
	fm_table_figure(table, "its rate", FM_UNIT_RATE, fm_number_at(worst, "ops_per_second"));
	fm_table_cell(table, "its p99", FM_COLUMN_NUMBER,
		      fm_show_metric(&fm_json_metrics[FM_METRIC_P99], worst).text);
	fm_table_figure(table, "its max", FM_UNIT_NS, fm_number_at(worst, "latency.max_ns"));
}

static void confidence_lines(struct sheet *sheet, const json_t *row)
{
	const struct fm_metric *metric = fm_row_shown_headline(row);
	const json_t *figure = fm_at(fm_at(row, "confidence"), metric->field);
	struct fm_phrase interval = fm_phrase("needs %d repeats", FM_MIN_REPEATS);
	struct fm_phrase precision = {""};
	struct fm_table *table = &sheet->table;

	if (!figure)
		return;
	if (fm_at(figure, "low"))
		interval = fm_phrase("%s to %s", fm_show_at(metric->unit, figure, "low").text,
				     fm_show_at(metric->unit, figure, "high").text);
	if (fm_at(row, "precision"))
		precision = fm_phrase(
			"%s %s", fm_show_at(FM_UNIT_PERCENT, row, "precision.target").text,
			json_is_true(fm_at(row, "precision.met")) ? "met" : "not met in time");
	start_line(sheet, "");
	fm_table_figure(table, "repeats", FM_UNIT_COUNT, fm_number_at(row, "confidence.repeats"));
	fm_table_cell(table, "figure", FM_COLUMN_TEXT, metric->name);
	fm_table_figure(table, "median", metric->unit, fm_number_at(figure, "median"));
	fm_table_cell(table, "95% interval", FM_COLUMN_NUMBER, interval.text);
	fm_table_figure(table, "spread", FM_UNIT_PERCENT, fm_number_at(figure, "spread"));
	fm_table_cell(table, "precision", FM_COLUMN_TEXT, precision.text);
}

typedef void lines_fn(struct sheet *sheet, const json_t *row);

static void write_sheet(struct fm_page *page, struct sheet *sheet, const json_t *rows,
			lines_fn *add_lines, const char *heading)
{
	FM_EACH(row, rows) {
		sheet->unnamed = row;
		add_lines(sheet, row);
	}
	fm_page_table(page, heading, &sheet->table);
}

/* A table to each kind of latency, so that unlike times never share a column. */
static void write_latencies(struct fm_page *page, struct sheet *sheet, const json_t *rows)
{
	json_t *kinds = json_object();
	const char *kind = "";
	const json_t *alike;

	FM_EACH(row, rows)
		if (!*kind && fm_row_is_about_time(row))
			kind = fm_row_timed(row);
	FM_EACH(row, rows)
		fm_group_add(kinds, *fm_row_timed(row) ? fm_row_timed(row) : kind, row);
	json_object_foreach(kinds, kind, alike) {
		struct fm_phrase heading = fm_phrase("Latency");

		fm_phrase_add(&heading, ": ", kind);
		FM_EACH(row, alike)
			if (fm_at(row, "service") && !strchr(heading.text, '('))
				fm_phrase_add(&heading, " ", "(service: post to completion)");
		write_sheet(page, sheet, alike, latency_lines, heading.text);
	}
	json_decref(kinds);
}

void fm_write_conditions(struct fm_page *page, const json_t *rows)
{
	struct fm_traits identity = fm_traits_survey(rows);
	json_t *groups = json_object();
	const char *text;
	const json_t *alike;
	struct fm_phrase common = fm_traits_common(&identity);
	unsigned varying = fm_conditions_varying(rows);
	struct fm_phrase shared = {""};

	FM_EACH(row, rows) {
		struct fm_phrase own = fm_row_conditions(row, varying);

		if (!shared.text[0])
			shared = fm_row_conditions(row, ~varying);
		if (own.text[0])
			fm_group_add(groups, own.text, row);
	}
	fm_phrase_add(&common, ", ", shared.text);
	fm_page_text(page, "%s", common.text);
	json_object_foreach(groups, text, alike) {
		struct fm_phrase label = fm_traits_label_group(&identity, alike);

		fm_phrase_add(&label, ": ", text);
		fm_page_item(page, "%s", label.text);
	}
	json_decref(groups);
	fm_traits_free(&identity);
}

static void write_tables(struct fm_page *page, const json_t *result)
{
	const json_t *rows = fm_at(result, "results");
	struct fm_traits identity = fm_traits_survey(rows);
	struct sheet sheet = {.identity = &identity};

	fm_write_conditions(page, rows);
	write_sheet(
		page, &sheet, rows, throughput_lines,
		fm_text_is(result, "command", "sst")
			? "Throughput: rounds completed (CPU: all members, 100% is one core)"
			: "Throughput: what arrived (1 GB/s is 10^9 bytes a second; CPU: all ends, "
			  "100% is one core)");
	write_latencies(page, &sheet, rows);
	write_sheet(page, &sheet, rows, incast_lines,
		    "Incast: the time of a round, and fairness among the sources (1 is even)");
	write_sheet(page, &sheet, rows, interval_lines,
		    "Over time: idle intervals and the worst one");
	write_sheet(page, &sheet, rows, confidence_lines,
		    "Confidence: over the repeats (spread: their range over their median)");
	fm_traits_free(&identity);
}

const struct fm_view fm_view_rows = {.finding = fm_write_rows_finding, .tables = write_tables};
