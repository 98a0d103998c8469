/* One table per operation, with a line for each provider stack and a legend. */
#include "report/comparison.h"
#include "report/devices.h"

enum mark { UNRELIABLE, LAYERED, SMALLER, OTHER_LINK, OTHER_KIND, MARK_COUNT };

static const struct {
	const char *sign, *meaning;
} marks[MARK_COUNT] = {
	[UNRELIABLE] = {"!", "unreliable: it may lose or reorder messages"},
	[LAYERED] = {"+", "a utility provider runs in software on top of the core provider"},
	[SMALLER] =
		{"*",
		 "measured with smaller messages, because this stack cannot send the full size"},
	[OTHER_LINK] = {"~", "not on the baseline's link, so the ratio also compares the links"},
	[OTHER_KIND] = {"^", "a different kind of latency, so it has no ratio to the others:"},
};

struct sheet {
	const struct fm_comparison_table *all;
	enum fm_units units;
	struct fm_table table;
	bool used[MARK_COUNT];
};

static bool suits(const struct fm_result *result)
{
	if (!fm_result_is_of(result, FM_COMMAND_COMPARE))
		return false;

	struct fm_comparisons comparisons = fm_comparisons_of(result);
	bool fits = true;

	FM_FOR(all, comparisons)
		fits &= all->fits;
	fm_comparisons_free(&comparisons);
	return fits;
}

static const char *mark_if(struct sheet *sheet, enum mark mark, bool applies)
{
	sheet->used[mark] |= applies;
	return applies ? marks[mark].sign : "";
}

/* Of a row that ran. */
static bool is_smaller(const struct fm_comparison_table *all, const struct fm_row *row,
		       enum fm_test test)
{
	return fm_row_notices_have(&row->notices, "size-clamped") ||
	       (!all->by_size && row->size < all->largest[test]->size);
}

static void add_ratio(struct sheet *sheet, const struct fm_row *row, enum fm_test test)
{
	const struct fm_comparison_table *all = sheet->all;
	struct fm_text ratio = fm_show(FM_UNIT_RATIO, fm_ratio_to_baseline(all, row, test));
	bool unlike =
		ratio.text[0] && is_smaller(all, row, test) !=
					 is_smaller(all, fm_baseline_row(all, row, test), test);

	fm_table_cell(&sheet->table, fm_tests[test].ratio_header, FM_COLUMN_NUMBER,
		      fm_phrase("%s%s", ratio.text, mark_if(sheet, SMALLER, unlike)).text);
}

static void add_figure(struct sheet *sheet, const struct fm_group *line, enum fm_test test,
		       enum fm_metric_id id)
{
	const struct fm_comparison_table *all = sheet->all;
	const struct fm_row *row = fm_line_row(all, line, test);
	struct fm_phrase cell = fm_phrase("%s", row ? fm_row_status_names[row->status] : "");

	if (fm_row_ok(row)) {
		bool other_kind = test == FM_TEST_LATENCY && !fm_rows_time_alike(row, all->timed);

		cell = fm_phrase("%s%s%s",
				 fm_show_metric(sheet->units, &fm_metrics[id], &row->figures).text,
				 mark_if(sheet, SMALLER, is_smaller(all, row, test)),
				 mark_if(sheet, OTHER_KIND, other_kind));
	}
	fm_table_cell(&sheet->table, fm_metrics[id].name, FM_COLUMN_NUMBER, cell.text);
}

/* A line's three rows nearly always ran on the same devices. */
static struct fm_phrase devices_of(const struct fm_group *line)
{
	struct fm_groups distinct = {0};

	FM_ROWS(row, line->members)
		fm_groups_at(&distinct, fm_row_devices(row).text);

	struct fm_phrase devices = fm_join_keys(&distinct, "; ");

	fm_groups_free(&distinct);
	return devices;
}

/* Each figure's own, in the order of the columns, unless they are all the same. */
static struct fm_phrase transfers_of(const struct fm_group *line)
{
	struct fm_phrase each = {""};
	const char *first = NULL;
	bool same = true;

	FM_ROWS(row, line->members) {
		if (!fm_row_ok(row))
			continue;
		first = first ? first : row->transfer;
		same &= strcmp(row->transfer, first) == 0;
		fm_phrase_add(&each, "/", row->transfer);
	}
	return same ? fm_phrase("%s", first ? first : "") : each;
}

static void add_names(struct sheet *sheet, const struct fm_group *line, const struct fm_row *row,
		      bool other_link)
{
	struct fm_table *table = &sheet->table;
	struct fm_phrase stack = fm_stack_of(row);
	struct fm_phrase devices = devices_of(line);

	mark_if(sheet, LAYERED, strchr(stack.text, '+'));
	fm_phrase_add(&stack, "", mark_if(sheet, UNRELIABLE, fm_row_is_unreliable(row)));
	fm_phrase_add(&devices, "", mark_if(sheet, OTHER_LINK, other_link));
	fm_table_cell(table, "provider", FM_COLUMN_KEY, stack.text);
	if (sheet->all->by_size)
		fm_table_cell(table, "size", FM_COLUMN_KEY_NUMBER, fm_show_bytes(row->size).text);
	if (sheet->all->has_gpu) {
		fm_table_cell(table, "memory", FM_COLUMN_KEY,
			      *row->memory ? row->memory : fm_memory_type_names[FM_MEMORY_HOST]);
		fm_table_cell(table, "transfer", FM_COLUMN_KEY, transfers_of(line).text);
	}
	fm_table_cell(table, "device", FM_COLUMN_TEXT, devices.text);
}

static void add_line(struct sheet *sheet, const struct fm_group *line)
{
	const struct fm_comparison_table *all = sheet->all;
	const struct fm_row *rate = fm_line_row(all, line, FM_TEST_RATE);
	const struct fm_row *bandwidth = fm_line_row(all, line, FM_TEST_BANDWIDTH);
	const struct fm_row *tried = NULL;
	bool other_link = false;
	double spread = NAN;

	for (enum fm_test test = 0; test < FM_TEST_COUNT; test++) {
		const struct fm_row *row = fm_line_row(all, line, test);

		if (!row)
			continue;
		if (row->status != FM_ROW_SKIPPED && !(tried && *tried->device))
			tried = row;
		other_link |= fm_is_on_other_link(all, row, test);
		if (fm_row_ok(row))
			spread =
				fmax(spread, fm_row_estimate_of(row, fm_tests[test].metric).spread);
	}
	if (!tried)
		return;
	fm_table_line(&sheet->table);
	add_names(sheet, line, tried, other_link);
	add_figure(sheet, line, FM_TEST_LATENCY, FM_METRIC_P50);
	add_figure(sheet, line, FM_TEST_LATENCY, FM_METRIC_P99);
	add_figure(sheet, line, FM_TEST_RATE, FM_METRIC_RATE);
	add_figure(sheet, line, FM_TEST_BANDWIDTH, FM_METRIC_BANDWIDTH);
	fm_table_figure(&sheet->table, "of link", FM_UNIT_PERCENT,
			fm_row_ok(bandwidth) ? bandwidth->link_share : NAN);
	fm_table_figure(&sheet->table, "CPU/msg", FM_UNIT_NS,
			fm_row_ok(rate) ? rate->cpu.ns_per_op : NAN);
	fm_table_figure(&sheet->table, "spread", FM_UNIT_PERCENT, spread);
	for (enum fm_test test = 0; test < FM_TEST_COUNT; test++)
		if (!all->by_size || test != FM_TEST_RATE)
			add_ratio(sheet, fm_line_row(all, line, test), test);
}

static struct fm_phrase describe_work(const struct fm_comparison_table *all, enum fm_test test)
{
	const struct fm_row *row = all->largest[test];
	struct fm_phrase work = {""};

	fm_phrase_add(&work, "", all->by_size ? "" : fm_show_bytes(row->size).text);
	fm_phrase_add(&work, " ", row->op);
	if (!fm_row_has_pattern(row, FM_PATTERN_PINGPONG)) {
		fm_phrase_add(&work, ", depth ", fm_show_count(row->depth).text);
		work = fm_phrase("%s, %s window", work.text, row->window);
	}
	return work;
}

static void write_other_kinds(struct fm_page *page, const struct fm_comparison_table *all)
{
	struct fm_groups sentences = {0};

	FM_FOR(line, all->lines) {
		const struct fm_row *row = fm_line_row(all, line, FM_TEST_LATENCY);

		if (fm_row_ok(row) && !fm_rows_time_alike(row, all->timed))
			fm_groups_at(&sentences, fm_phrase("%s is timed as %s",
							   fm_stack_of(row).text, fm_row_timed(row))
							 .text);
	}
	FM_FOR(sentence, sentences)
		fm_page_item(page, "%s", sentence->key);
	fm_groups_free(&sentences);
}

static void explain_columns(struct fm_page *page, const struct fm_comparison_table *all)
{
	const struct fm_row *const *rows = all->largest;
	size_t repeats = rows[FM_TEST_LATENCY] ? rows[FM_TEST_LATENCY]->repeats.count : 0;

	if (rows[FM_TEST_LATENCY])
		fm_page_text(page, "p50, p99:  %s, timed as %s",
			     describe_work(all, FM_TEST_LATENCY).text, fm_row_timed(all->timed));
	if (rows[FM_TEST_RATE])
		fm_page_text(page, "rate:      %s", describe_work(all, FM_TEST_RATE).text);
	if (rows[FM_TEST_BANDWIDTH])
		fm_page_text(page, "bandwidth: %s; data that arrived (%s)",
			     describe_work(all, FM_TEST_BANDWIDTH).text, fm_page_unit_note(page));
	if (rows[all->by_size ? FM_TEST_BANDWIDTH : FM_TEST_RATE])
		fm_page_text(
			page,
			"CPU/msg:   CPU time per message at that rate, summed over both agents");
	if (repeats > 1)
		fm_page_text(page,
			     "spread:    the range of %zu interleaved repeats divided by their "
			     "median, for the noisiest figure",
			     repeats);
	if (all->has_gpu)
		fm_page_text(page,
			     "transfer:  direct, copied (by the provider), staged (by fabmark) or "
			     "unknown; a/b/c is by test");
	if (all->has_gpu)
		fm_page_text(page, "memory:    a line is compared with the baseline's line for the "
				   "same memory");
	if (all->baseline.text[0])
		fm_page_text(page,
			     "x:         the ratio to the baseline, %s; lower is better for p50, "
			     "higher for the others",
			     all->baseline.text);
	else
		fm_page_text(page,
			     "The baseline cannot do this operation, so there are no ratios.");
}

static void write_table(struct fm_page *page, const struct fm_comparison_table *all,
			const char *heading)
{
	struct sheet sheet = {.all = all, .units = page->units};

	FM_FOR(line, all->lines)
		add_line(&sheet, line);
	if (!fm_page_table(page, heading, &sheet.table))
		return;
	explain_columns(page, all);
	for (enum mark mark = 0; mark < MARK_COUNT; mark++)
		if (sheet.used[mark])
			fm_page_text(page, "%s %s", marks[mark].sign, marks[mark].meaning);
	write_other_kinds(page, all);
	fm_write_gpu_gains(page, all);
}

static void write_tables(struct fm_page *page, const struct fm_result *result)
{
	struct fm_comparisons comparisons = fm_comparisons_of(result);

	FM_FOR(all, comparisons)
		write_table(page, all,
			    comparisons.count > 1 ? fm_phrase("Operation: %s", all->op).text : "");
	fm_comparisons_free(&comparisons);
}

const struct fm_view fm_view_compare = {suits, fm_write_winners, write_tables, false, "layered"};
