/* Rows as they are: for latency, bandwidth, sst and experiment files. */
#include "report/conditions.h"
#include "report/view_ranks.h"

enum { MAX_FLOWS_SHOWN = 8 };

/* One table in the making. */
struct sheet {
	const struct fm_traits *identity;
	enum fm_units units;
	struct fm_table table;
	const struct fm_row *unnamed; /* The row whose first line is still to come. */
};

static void start_line(struct sheet *sheet, const char *part)
{
	const struct fm_row *row = sheet->unnamed;

	fm_table_line(&sheet->table);
	fm_traits_cells(sheet->identity, row, &sheet->table);
	fm_table_cell(&sheet->table, "of", FM_COLUMN_KEY, part);
	/* As a key, it does not make a table of rows that have no figures. */
	fm_table_cell(&sheet->table, "status", FM_COLUMN_KEY,
		      row && !fm_row_ok(row) ? fm_row_status_names[row->status] : "");
	sheet->unnamed = NULL;
}

/* `row` is NULL if the figures are those of a part or a flow. */
typedef void figures_fn(struct sheet *sheet, const char *part, const struct fm_row_figures *figures,
			const struct fm_row *row, double link_share);

static bool is_both_ways(const struct fm_row *row)
{
	const struct fm_row_flow *flows = row->flows.items;

	return row->flows.count == 2 && flows[0].from == flows[1].to &&
	       flows[0].to == flows[1].from;
}

static struct fm_phrase name_part(const struct fm_row_part *part)
{
	struct fm_phrase name = fm_phrase("%s", fm_show_bytes(part->size).text);

	if (part->min_size == part->size)
		return name;
	if (part->min_size != FM_NO_COUNT)
		return fm_phrase("up to %s", name.text);
	name = fm_phrase("%s %s", part->op, name.text);
	fm_phrase_add(&name, ", reply ", fm_show_bytes(part->reply_size).text);
	return name;
}

/* A line for the row, and one for each part of its mix and each of its few flows. */
static void add_breakdown(struct sheet *sheet, const struct fm_row *row, figures_fn *add)
{
	bool shows_flows = row->flows.count > 1 && row->flows.count <= MAX_FLOWS_SHOWN;
	bool shows_parts = row->parts.count > 1;
	const char *whole = shows_flows || shows_parts ? "all" : "";

	add(sheet, is_both_ways(row) ? "both ways" : whole, &row->figures, row, row->link_share);
	FM_FOR(part, row->parts)
		if (shows_parts)
			add(sheet, name_part(part).text, &part->figures, NULL, NAN);
	FM_FOR(flow, row->flows)
		if (shows_flows)
			add(sheet,
			    fm_phrase("%s -> %s", fm_show_count(flow->from).text,
				      fm_show_count(flow->to).text)
				    .text,
			    &flow->figures, NULL, flow->link_share);
}

static void add_count(struct fm_table *table, const char *header, int64_t count)
{
	fm_table_figure(table, header, FM_UNIT_COUNT, fm_real(count));
}

static void add_shortfalls(struct fm_table *table, const struct fm_ops *ops)
{
	const struct {
		const char *header;
		int64_t count;
	} counts[] = {
		{"lost", ops->lost},
		{"dropped", ops->dropped},
		{"failed", ops->failed},
		{"unfinished", ops->unfinished},
		{"duplicates", ops->duplicates},
		{"reordered", ops->reordered},
	};

	for (size_t i = 0; i < FM_COUNT(counts); i++)
		add_count(table, counts[i].header,
			  counts[i].count > 0 ? counts[i].count : FM_NO_COUNT);
}

static void add_throughput(struct sheet *sheet, const char *part,
			   const struct fm_row_figures *figures, const struct fm_row *row,
			   double link_share)
{
	struct fm_table *table = &sheet->table;
	double bytes = figures->bytes_per_second;

	if (row && fm_row_has_pattern(row, FM_PATTERN_SST) &&
	    !fm_row_has_workload(row, FM_WORKLOAD_MULTICAST))
		bytes = NAN;
	start_line(sheet, part);
	add_count(table, "count", figures->ops.completed);
	fm_table_figure(table, "time", FM_UNIT_SECONDS, figures->seconds);
	fm_table_figure(table, "offered", FM_UNIT_RATE, row ? row->offered_per_second : NAN);
	fm_table_figure(table, "rate", FM_UNIT_RATE, figures->ops_per_second);
	fm_table_bandwidth(table, bytes);
	fm_table_figure(table, "replies", FM_UNIT_BANDWIDTH_BITS,
			row ? row->reply_bytes_per_second : NAN);
	fm_table_figure(table, "of link", FM_UNIT_PERCENT, link_share);
	fm_table_figure(table, "CPU", FM_UNIT_PERCENT, row ? row->cpu.cores : NAN);
	add_shortfalls(table, &figures->ops);
}

static void throughput_lines(struct sheet *sheet, const struct fm_row *row)
{
	if (!fm_row_is_about_time(row) && !fm_row_is_exchange(row))
		add_breakdown(sheet, row, add_throughput);
}

static void add_percentiles(struct fm_table *table, const struct fm_latency *latency,
			    const enum fm_metric_id *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fm_table_cell(table, fm_metrics[ids[i]].name, FM_COLUMN_NUMBER,
			      fm_show_percentile(&fm_metrics[ids[i]], latency).text);
}

static void add_times(struct sheet *sheet, const char *part, const struct fm_latency *latency)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_MIN, FM_METRIC_P50, FM_METRIC_MEAN,
						  FM_METRIC_P90, FM_METRIC_P99, FM_METRIC_P999,
						  FM_METRIC_MAX};

	start_line(sheet, part);
	add_count(&sheet->table, "samples", latency->count);
	add_percentiles(&sheet->table, latency, shown, FM_COUNT(shown));
}

static void add_latency(struct sheet *sheet, const char *part, const struct fm_row_figures *figures,
			const struct fm_row *row, double link_share)
{
	(void)link_share;
	if (row || FM_PRESENT(fm_latency, &figures->latency))
		add_times(sheet, part, &figures->latency);
}

static void latency_lines(struct sheet *sheet, const struct fm_row *row)
{
	if (fm_row_is_exchange(row))
		return;
	if (fm_row_is_about_time(row) || FM_PRESENT(fm_latency, &row->figures.latency))
		add_breakdown(sheet, row, add_latency);
	if (FM_PRESENT(fm_latency, &row->service))
		add_times(sheet, "service", &row->service);
}

static void add_index(struct fm_table *table, const char *header, double index)
{
	fm_table_cell(table, header, FM_COLUMN_NUMBER,
		      isnan(index) ? "" : fm_phrase("%.3f", index).text);
}

static void incast_lines(struct sheet *sheet, const struct fm_row *row)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_P50, FM_METRIC_P99, FM_METRIC_MAX};

	if (!FM_PRESENT(fm_latency, &row->rounds))
		return;
	start_line(sheet, "");
	add_count(&sheet->table, "rounds", row->rounds.count);
	add_percentiles(&sheet->table, &row->rounds, shown, FM_COUNT(shown));
	add_index(&sheet->table, "byte fairness", row->fairness);
	add_index(&sheet->table, "latency fairness", row->latency_fairness);
}

static void interval_lines(struct sheet *sheet, const struct fm_row *row)
{
	const struct fm_row_figures *worst = &row->worst_interval.figures;
	double start = round(1e3 * row->worst_interval.start_seconds) / 1e3;
	struct fm_table *table = &sheet->table;

	if (!fm_row_has_course(row) && row->idle_intervals <= 0)
		return;
	start_line(sheet, "");
	add_count(table, "intervals", (int64_t)row->intervals.count);
	add_count(table, "idle", row->idle_intervals);
	fm_table_cell(table, "worst at", FM_COLUMN_NUMBER,
		      isnan(start) ? "" : fm_phrase("%g s", start).text);
	fm_table_figure(table, "its rate", FM_UNIT_RATE, worst->ops_per_second);
	fm_table_cell(table, "its p99", FM_COLUMN_NUMBER,
		      fm_show_percentile(&fm_metrics[FM_METRIC_P99], &worst->latency).text);
	fm_table_figure(table, "its max", FM_UNIT_NS, fm_real(worst->latency.max_ns));
}

static const struct fm_row_estimate *estimate_of(const struct fm_row_confidence *confidence,
						 const struct fm_metric *main_metric)
{
	if (fm_metric_is_time(main_metric))
		return &confidence->p50_ns;
	return main_metric == &fm_metrics[FM_METRIC_RATE] ? &confidence->ops_per_second
							  : &confidence->bytes_per_second;
}

static void confidence_lines(struct sheet *sheet, const struct fm_row *row)
{
	const struct fm_metric *metric = fm_row_main_metric(row);
	const struct fm_row_estimate *estimate = estimate_of(&row->confidence, metric);
	enum fm_unit unit = fm_unit_in(sheet->units, fm_metric_unit(metric));
	struct fm_phrase interval = fm_phrase("needs %d repeats", FM_MIN_REPEATS);
	struct fm_phrase precision = {""};
	struct fm_table *table = &sheet->table;

	if (!FM_PRESENT(fm_row_estimate, estimate))
		return;
	if (!isnan(estimate->low))
		interval = fm_phrase("%s to %s", fm_show(unit, estimate->low).text,
				     fm_show(unit, estimate->high).text);
	if (FM_PRESENT(fm_row_precision, &row->precision))
		precision = fm_phrase("%s %s", fm_show(FM_UNIT_PERCENT, row->precision.target).text,
				      row->precision.met ? "met" : "not met in time");
	start_line(sheet, "");
	add_count(table, "repeats", row->confidence.repeats);
	fm_table_cell(table, "figure", FM_COLUMN_TEXT, metric->name);
	fm_table_figure(table, "median", unit, estimate->median);
	fm_table_cell(table, "95% interval", FM_COLUMN_NUMBER, interval.text);
	fm_table_figure(table, "spread", FM_UNIT_PERCENT, estimate->spread);
	fm_table_cell(table, "precision", FM_COLUMN_TEXT, precision.text);
}

typedef void lines_fn(struct sheet *sheet, const struct fm_row *row);

static void write_sheet(struct fm_page *page, struct sheet *sheet, const struct fm_selection *rows,
			lines_fn *add_lines, const char *heading)
{
	FM_ROWS(row, *rows) {
		sheet->unnamed = row;
		add_lines(sheet, row);
	}
	fm_page_table(page, heading, &sheet->table);
}

/* One table per kind of latency, so that different kinds never share a column. */
static void write_latencies(struct fm_page *page, struct sheet *sheet,
			    const struct fm_selection *rows)
{
	struct fm_groups kinds = {0};
	const char *usual = "";

	FM_ROWS(row, *rows)
		if (!*usual && fm_row_is_about_time(row))
			usual = fm_row_timed(row);
	FM_ROWS(row, *rows)
		fm_groups_add(&kinds, *fm_row_timed(row) ? fm_row_timed(row) : usual, row);
	FM_FOR(kind, kinds) {
		struct fm_phrase heading = fm_phrase("Latency");

		fm_phrase_add(&heading, ": ", kind->key);
		FM_ROWS(row, kind->members)
			if (FM_PRESENT(fm_latency, &row->service) && !strchr(heading.text, '('))
				fm_phrase_add(&heading, " ",
					      "(the service line is post to completion)");
		write_sheet(page, sheet, &kind->members, latency_lines, heading.text);
	}
	fm_groups_free(&kinds);
}

/* What the figures of calls and of drawn sizes count. */
static void explain_sizes(struct fm_page *page, const struct fm_selection *rows)
{
	struct fm_texts files = {0};
	bool calls = false;

	FM_ROWS(row, *rows) {
		const struct fm_row_distribution *sizes = &row->size_distribution;

		calls |= !isnan(row->reply_bytes_per_second);
		if (!*sizes->file || fm_texts_have(&files, sizes->file))
			continue;
		fm_texts_add(&files, sizes->file);
		fm_page_text(page, "Sizes from %s range from %s to %s, with a mean of %s (%s).",
			     sizes->file, fm_show_bytes(sizes->min_size).text,
			     fm_show_bytes(sizes->max_size).text,
			     fm_show_bytes((int64_t)fmin(round(sizes->mean_size), 1e18)).text,
			     strcmp(sizes->interpolation, "steps") == 0
				     ? "only the listed sizes"
				     : "linear between its points");
	}
	if (calls)
		fm_page_text(page,
			     "An rpc operation is a whole call. Its bandwidth counts both the "
			     "requests and the replies.");
	fm_texts_free(&files);
}

static void write_tables(struct fm_page *page, const struct fm_result *result)
{
	struct fm_selection rows = fm_all_rows(&result->results);
	struct fm_traits identity = fm_traits_survey(&rows);
	struct sheet sheet = {.identity = &identity, .units = page->units};

	fm_write_conditions(page, &rows);
	explain_sizes(page, &rows);
	fm_write_collectives(page, &rows, &identity);
	write_sheet(page, &sheet, &rows, throughput_lines,
		    fm_result_is_of(result, FM_COMMAND_SST)
			    ? "Throughput: completed rounds (CPU is the sum over all members; 100% "
			      "is one core)"
			    : fm_phrase("Throughput: data that arrived (%s; CPU is the sum over "
					"agents; 100%% is one core)",
					fm_page_unit_note(page))
				      .text);
	write_latencies(page, &sheet, &rows);
	write_sheet(
		page, &sheet, &rows, incast_lines,
		"Incast: time per round, and fairness among the sources (1 means equal shares)");
	fm_write_hosts(page, &rows, &identity);
	write_sheet(page, &sheet, &rows, interval_lines,
		    "Over time: the number of idle intervals, and the worst interval");
	write_sheet(page, &sheet, &rows, confidence_lines,
		    "Confidence: the median of the repeats (spread is their range divided by their "
		    "median)");
	fm_traits_free(&identity);
	fm_selection_free(&rows);
}

const struct fm_view fm_view_rows = {.summary = fm_write_rows_summary, .tables = write_tables};
