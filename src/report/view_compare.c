/* One line to each provider stack, out of its three rows. */
#include <string.h>

#include "report/view.h"

enum test { LATENCY, RATE, BANDWIDTH, TEST_COUNT };

static const struct test_kind {
	const char *name, *ratio_header, *superlative;
	enum fm_metric_id metric;
} tests[TEST_COUNT] = {
	[LATENCY] = {"latency", "x p50", "lowest median latency", FM_METRIC_P50},
	[RATE] = {"rate", "x rate", "highest message rate", FM_METRIC_RATE},
	[BANDWIDTH] = {"bandwidth", "x bw", "highest bandwidth", FM_METRIC_BANDWIDTH},
};

enum mark { UNRELIABLE, LAYERED, SMALLER, OTHER_LINK, MARK_COUNT };

static const struct {
	const char *sign, *meaning;
} marks[MARK_COUNT] = {
	[UNRELIABLE] = {"!", "unreliable: it may lose or reorder messages"},
	[LAYERED] = {"+", "a utility layer runs on the core provider, in software"},
	[SMALLER] = {"*", "measured with smaller messages, the largest that this stack takes"},
	[OTHER_LINK] = {"~", "not on the baseline's link: the ratio compares wires too"},
};

struct comparison {
	json_t *stacks; /* By stack, its rows by their names. */
	const json_t *baseline;
	struct fm_phrase baseline_name;
	const json_t *largest[TEST_COUNT]; /* The row with the size that was asked for. */
	bool used[MARK_COUNT];
};

/* Gives false if some row has no cell of its own in the table. */
static bool gather(const json_t *result, struct comparison *all)
{
	bool fits = true;

	*all = (struct comparison){.stacks = json_object()};
	FM_EACH(row, fm_at(result, "results")) {
		struct fm_phrase name = fm_stack_of(row);
		size_t test = 0;

		while (test < TEST_COUNT && !fm_text_is(row, "name", tests[test].name))
			test++;
		if (!json_object_get(all->stacks, name.text))
			json_object_set_new_nocheck(all->stacks, name.text, json_object());

		json_t *stack = json_object_get(all->stacks, name.text);

		if (test == TEST_COUNT || fm_at(stack, tests[test].name)) {
			fits = false;
			break;
		}
		json_object_set(stack, tests[test].name, (json_t *)row);
		if (!(fm_number_at(row, "size") <= fm_number_at(all->largest[test], "size")) &&
		    fm_at(row, "size"))
			all->largest[test] = row;
	}
	all->baseline_name = fm_stack_of(fm_at(result, "baseline"));
	all->baseline = json_object_get(all->stacks, all->baseline_name.text);
	return fits;
}

static bool suits(const json_t *result)
{
	struct comparison all;

	if (!fm_text_is(result, "command", "compare"))
		return false;

	bool fits = gather(result, &all);

	json_decref(all.stacks);
	return fits;
}

static bool has_notice(const json_t *row, const char *code)
{
	FM_EACH(notice, fm_at(row, "notices"))
		if (fm_text_is(notice, "code", code))
			return true;
	return false;
}

static const char *mark_if(struct comparison *all, enum mark mark, bool applies)
{
	all->used[mark] |= applies;
	return applies ? marks[mark].sign : "";
}

static bool is_smaller(const struct comparison *all, const json_t *row, enum test test)
{
	return fm_number_at(row, "size") < fm_number_at(all->largest[test], "size") ||
	       has_notice(row, "smaller-size");
}

static double ratio_to_baseline(const struct comparison *all, const json_t *row, enum test test)
{
	const struct fm_metric *metric = &fm_metrics[tests[test].metric];
	const json_t *base = fm_at(all->baseline, tests[test].name);

	if (!fm_row_ok(row) || !fm_row_ok(base))
		return NAN;
	return fm_metric_value(metric, row) / fm_metric_value(metric, base);
}

static void add_figure(struct fm_table *table, struct comparison *all, const json_t *stack,
		       enum test test, enum fm_metric_id id)
{
	const json_t *row = fm_at(stack, tests[test].name);
	struct fm_phrase cell = fm_phrase("%s", fm_text_at(row, "status"));

	if (fm_row_ok(row))
		cell = fm_phrase("%s%s", fm_show_metric(&fm_metrics[id], row).text,
				 mark_if(all, SMALLER, is_smaller(all, row, test)));
	fm_table_cell(table, fm_metrics[id].name, FM_COLUMN_NUMBER, cell.text);
}

static void add_stack(struct fm_table *table, struct comparison *all, const char *name,
		      const json_t *stack)
{
	const json_t *rate = fm_at(stack, tests[RATE].name);
	const json_t *first = NULL;
	bool other_link = false;
	bool tried = false;
	double spread = NAN;

	for (enum test test = 0; test < TEST_COUNT; test++) {
		const json_t *row = fm_at(stack, tests[test].name);

		first = fm_at(first, "device") || !row ? first : row;
		tried |= row && !fm_text_is(row, "status", "skipped");
		other_link |= has_notice(row, "different-link");
		if (fm_row_ok(row))
			spread = fmax(spread, fm_row_spread(row, &fm_metrics[tests[test].metric]));
	}
	if (!tried)
		return;
	mark_if(all, LAYERED, strchr(name, '+'));
	fm_table_line(table);
	fm_table_cell(table, "provider", FM_COLUMN_KEY,
		      fm_phrase("%s%s", name,
				mark_if(all, UNRELIABLE, fm_text_is(first, "endpoint", "dgram")))
			      .text);
	fm_table_cell(
		table, "device", FM_COLUMN_TEXT,
		fm_phrase("%s%s", fm_text_at(first, "device"), mark_if(all, OTHER_LINK, other_link))
			.text);
	add_figure(table, all, stack, LATENCY, FM_METRIC_P50);
	add_figure(table, all, stack, LATENCY, FM_METRIC_P99);
	add_figure(table, all, stack, RATE, FM_METRIC_RATE);
	add_figure(table, all, stack, BANDWIDTH, FM_METRIC_BANDWIDTH);
	fm_table_figure(table, "CPU/msg", FM_UNIT_NS,
			fm_row_ok(rate) ? fm_number_at(rate, "cpu.ns_per_op") : NAN);
	fm_table_figure(table, "spread", FM_UNIT_PERCENT, spread);
	for (enum test test = 0; test < TEST_COUNT; test++)
		fm_table_figure(table, tests[test].ratio_header, FM_UNIT_RATIO,
				ratio_to_baseline(all, fm_at(stack, tests[test].name), test));
}

static struct fm_phrase describe_work(const json_t *row)
{
	struct fm_phrase work = fm_phrase("%s %s", fm_show_at(FM_UNIT_SIZE, row, "size").text,
					  fm_text_at(row, "op"));

	if (!fm_text_is(row, "pattern", "pingpong") && fm_at(row, "depth"))
		work = fm_phrase("%s at depth %s", work.text,
				 fm_show_at(FM_UNIT_COUNT, row, "depth").text);
	return work;
}

static void write_legend(struct fm_page *page, const struct comparison *all)
{
	const json_t *rows[TEST_COUNT];

	for (enum test test = 0; test < TEST_COUNT; test++) {
		rows[test] = fm_at(all->baseline, tests[test].name);
		if (!fm_row_ok(rows[test]) || is_smaller(all, rows[test], test))
			rows[test] = all->largest[test];
	}
	if (rows[LATENCY])
		fm_page_text(page, "p50, p99: %s, %s.", describe_work(rows[LATENCY]).text,
			     *fm_row_timed(rows[LATENCY]) ? fm_row_timed(rows[LATENCY])
							  : "ping-pong");
	if (rows[RATE])
		fm_page_text(page,
			     "rate: %s. CPU/msg: the CPU time of both ends for each of those.",
			     describe_work(rows[RATE]).text);
	if (rows[BANDWIDTH])
		fm_page_text(
			page,
			"bandwidth: %s, %s window, counting what arrived (1 GB is 10^9 bytes).",
			describe_work(rows[BANDWIDTH]).text, fm_text_at(rows[BANDWIDTH], "window"));
	if (fm_count_at(rows[LATENCY], "repeats") > 1)
		fm_page_text(page,
			     "spread: the range of %zu interleaved repeats over their median, "
			     "for the least steady of the three.",
			     fm_count_at(rows[LATENCY], "repeats"));
	if (all->baseline)
		fm_page_text(page,
			     "x: the ratio to the baseline, %s. Lower is better for p50, higher "
			     "for the others.",
			     all->baseline_name.text);
	for (enum mark mark = 0; mark < MARK_COUNT; mark++)
		if (all->used[mark])
			fm_page_text(page, "%s %s.", marks[mark].sign, marks[mark].meaning);
}

static void write_tables(struct fm_page *page, const json_t *result)
{
	struct comparison all;
	struct fm_table table = {0};
	const char *name;
	const json_t *stack;

	gather(result, &all);
	json_object_foreach(all.stacks, name, stack)
		add_stack(&table, &all, name, stack);
	if (fm_page_table(page, "", &table))
		write_legend(page, &all);
	json_decref(all.stacks);
}

static void write_finding(struct fm_page *page, const json_t *result)
{
	struct comparison all;

	gather(result, &all);
	for (enum test test = 0; test < TEST_COUNT; test++) {
		const struct fm_metric *metric = &fm_metrics[tests[test].metric];
		json_t *rows = fm_rows_named(result, tests[test].name);
		const json_t *best = fm_rows_extreme(rows, metric, true);
		const json_t *base = fm_at(all.baseline, tests[test].name);
		struct fm_text ratio = fm_show(FM_UNIT_RATIO, ratio_to_baseline(&all, best, test));
		struct fm_phrase against = {""};

		if (ratio.text[0] && best != base)
			against = fm_phrase(
				", %s the %s of %s%s", ratio.text,
				fm_show_metric(metric, base).text, all.baseline_name.text,
				has_notice(best, "different-link") ? ", on another link" : "");
		if (best)
			fm_page_text(page, "%s%s has the %s: %s at %s%s.", fm_stack_of(best).text,
				     fm_text_is(best, "endpoint", "dgram") ? " (unreliable)" : "",
				     tests[test].superlative, fm_show_metric(metric, best).text,
				     fm_show_at(FM_UNIT_SIZE, best, "size").text, against.text);
		json_decref(rows);
	}
	json_decref(all.stacks);
}

const struct fm_view fm_view_compare = {suits, write_finding, write_tables, false};
