/* A table for each operation, with one line for each provider stack out of its three rows. */
#include <stdlib.h>
#include <string.h>

#include "report/devices.h"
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

enum mark { UNRELIABLE, LAYERED, SMALLER, OTHER_LINK, OTHER_KIND, MARK_COUNT };

static const struct {
	const char *sign, *meaning;
} marks[MARK_COUNT] = {
	[UNRELIABLE] = {"!", "unreliable: it may lose or reorder messages"},
	[LAYERED] = {"+", "a utility layer runs on the core provider, in software"},
	[SMALLER] = {"*", "measured with smaller messages, the largest that this stack takes"},
	[OTHER_LINK] = {"~", "not on the baseline's link: the ratio compares wires too"},
	[OTHER_KIND] = {"^", "another kind of latency, which has no ratio to the others:"},
};

struct comparison {
	json_t *lines; /* By key, the line's rows by their names. */
	/* Sizes were asked for: each has its own line, and one stream gives rate and bandwidth. */
	bool by_size;
	struct fm_phrase baseline;
	const json_t *largest[TEST_COUNT]; /* A row with the size that was asked for. */
	const json_t *timed; /* The kind of latency that has no mark: the baseline's, if it ran. */
	bool used[MARK_COUNT];
};

static const json_t *baseline_of(const json_t *result, const char *op)
{
	FM_EACH(baseline, fm_at(result, "baselines"))
		if (fm_text_is(baseline, "op", op))
			return baseline;
	return fm_at(result, "baselines") ? NULL : fm_at(result, "baseline");
}

json_t *fm_comparisons_of(const json_t *result)
{
	json_t *by_op = json_object();
	json_t *comparisons = json_array();
	const char *op;
	json_t *rows;

	FM_EACH(row, fm_at(result, "results"))
		fm_group_add(by_op, fm_text_at(row, "op"), row);
	json_object_foreach(by_op, op, rows)
		json_array_append_new(comparisons,
				      json_pack("{ss sO? sO}", "op", op, "baseline",
						baseline_of(result, op), "results", rows));
	json_decref(by_op);
	return comparisons;
}

static struct fm_phrase key_of(const struct comparison *all, const char *stack, const json_t *row)
{
	return fm_phrase("%s %s", stack,
			 all->by_size ? fm_show_at(FM_UNIT_SIZE, row, "size").text : "");
}

/* Takes one operation's comparison. Gives false if some row has no cell of its own in the table. */
static bool gather(const json_t *result, struct comparison *all)
{
	*all = (struct comparison){json_object(), true,
				   .baseline = fm_stack_of(fm_at(result, "baseline"))};
	FM_EACH(row, fm_at(result, "results"))
		all->by_size &= !fm_text_is(row, "name", tests[RATE].name);
	FM_EACH(row, fm_at(result, "results")) {
		struct fm_phrase key = key_of(all, fm_stack_of(row).text, row);
		size_t test = 0;

		while (test < TEST_COUNT && !fm_text_is(row, "name", tests[test].name))
			test++;
		if (!json_object_get(all->lines, key.text))
			json_object_set_new_nocheck(all->lines, key.text, json_object());

		json_t *line = json_object_get(all->lines, key.text);

		if (test == TEST_COUNT || fm_at(line, tests[test].name))
			return false;
		json_object_set(line, tests[test].name, (json_t *)row);
		if (fm_json_row_ok(row) &&
		    !(fm_number_at(row, "size") <= fm_number_at(all->largest[test], "size")))
			all->largest[test] = row;
		if (test == LATENCY && fm_json_row_ok(row) &&
		    (!all->timed || strcmp(fm_stack_of(row).text, all->baseline.text) == 0))
			all->timed = row;
	}
	return true;
}

static bool suits(const json_t *result)
{
	if (!fm_text_is(result, "command", "compare"))
		return false;

	json_t *comparisons = fm_comparisons_of(result);
	bool fits = true;

	FM_EACH(comparison, comparisons) {
		struct comparison all;

		fits &= gather(comparison, &all);
		json_decref(all.lines);
	}
	json_decref(comparisons);
	return fits;
}

static const json_t *row_of(const struct comparison *all, const json_t *line, enum test test)
{
	return fm_at(line, tests[all->by_size && test == RATE ? BANDWIDTH : test].name);
}

static const json_t *baseline_for(const struct comparison *all, const json_t *row, enum test test)
{
	return row_of(all, json_object_get(all->lines, key_of(all, all->baseline.text, row).text),
		      test);
}

static bool has_notice(const json_t *row, const char *code)
{
	FM_EACH(notice, fm_at(row, "notices"))
		if (fm_text_is(notice, "code", code))
			return true;
	return false;
}

/* The notice is given before the run, when it is not yet known that data will take another way. */
static bool is_on_other_link(const struct comparison *all, const json_t *row, enum test test)
{
	const json_t *base = baseline_for(all, row, test);
	const char *paths[] = {fm_row_path(row), fm_row_path(base)};
	bool any_rerouted = false;

	if (has_notice(row, "different-link"))
		return true;
	for (size_t i = 0; i < FM_COUNT(paths); i++) {
		if (!*paths[i] || strcmp(paths[i], "local") == 0)
			return false;
		any_rerouted |= strcmp(paths[i], "rerouted") == 0;
	}
	return any_rerouted && strcmp(fm_row_devices(row).text, fm_row_devices(base).text) != 0;
}

static const char *mark_if(struct comparison *all, enum mark mark, bool applies)
{
	all->used[mark] |= applies;
	return applies ? marks[mark].sign : "";
}

static double ratio_to_baseline(const struct comparison *all, const json_t *row, enum test test)
{
	const struct fm_metric *metric = &fm_json_metrics[tests[test].metric];
	const json_t *base = baseline_for(all, row, test);

	if (!fm_json_row_ok(row) || !fm_json_row_ok(base) ||
	    (test == LATENCY && !fm_rows_time_alike(row, base)))
		return NAN;
	return fm_json_metric_value(metric, row) / fm_json_metric_value(metric, base);
}

static bool is_smaller(const struct comparison *all, const json_t *row, enum test test)
{
	return has_notice(row, "size-clamped") ||
	       (!all->by_size &&
		fm_number_at(row, "size") < fm_number_at(all->largest[test], "size"));
}

static void add_ratio(struct fm_table *table, struct comparison *all, const json_t *row,
		      enum test test)
{
	struct fm_text ratio = fm_show(FM_UNIT_RATIO, ratio_to_baseline(all, row, test));
	bool unlike = ratio.text[0] && is_smaller(all, row, test) !=
					       is_smaller(all, baseline_for(all, row, test), test);

	fm_table_cell(table, tests[test].ratio_header, FM_COLUMN_NUMBER,
		      fm_phrase("%s%s", ratio.text, mark_if(all, SMALLER, unlike)).text);
}

static void add_figure(struct fm_table *table, struct comparison *all, const json_t *line,
		       enum test test, enum fm_metric_id id)
{
	const json_t *row = row_of(all, line, test);
	struct fm_phrase cell = fm_phrase("%s", fm_text_at(row, "status"));

	if (fm_json_row_ok(row))
		cell = fm_phrase("%s%s%s", fm_show_metric(&fm_json_metrics[id], row).text,
				 mark_if(all, SMALLER, is_smaller(all, row, test)),
				 mark_if(all, OTHER_KIND,
					 test == LATENCY && !fm_rows_time_alike(row, all->timed)));
	fm_table_cell(table, fm_json_metrics[id].name, FM_COLUMN_NUMBER, cell.text);
}

/* A line's three rows nearly always ran on the same. */
static struct fm_phrase devices_of(const json_t *line)
{
	json_t *distinct = json_object();
	struct fm_phrase devices = {""};
	const char *key;
	const json_t *value;

	json_object_foreach((json_t *)line, key, value)
		fm_group(distinct, fm_row_devices(value).text);
	json_object_foreach(distinct, key, value)
		fm_phrase_add(&devices, "; ", key);
	json_decref(distinct);
	return devices;
}

static void add_names(struct fm_table *table, struct comparison *all, const json_t *line,
		      const json_t *row, bool other_link)
{
	struct fm_phrase stack = fm_stack_of(row);

	mark_if(all, LAYERED, strchr(stack.text, '+'));
	fm_table_cell(table, "provider", FM_COLUMN_KEY,
		      fm_phrase("%s%s", stack.text,
				mark_if(all, UNRELIABLE, fm_text_is(row, "endpoint", "dgram")))
			      .text);
	if (all->by_size)
		fm_table_cell(table, "size", FM_COLUMN_KEY_NUMBER,
			      fm_show_at(FM_UNIT_SIZE, row, "size").text);
	fm_table_cell(table, "device", FM_COLUMN_TEXT,
		      fm_phrase("%s%s", devices_of(line).text, mark_if(all, OTHER_LINK, other_link))
			      .text);
}

static void add_line(struct fm_table *table, struct comparison *all, const json_t *line)
{
	const json_t *rate = row_of(all, line, RATE);
	const json_t *tried = NULL;
	bool other_link = false;
	double spread = NAN;

	for (enum test test = 0; test < TEST_COUNT; test++) {
		const json_t *row = row_of(all, line, test);

		if (row && !fm_text_is(row, "status", "skipped") && !fm_at(tried, "device"))
			tried = row;
		other_link |= is_on_other_link(all, row, test);
		if (fm_json_row_ok(row))
			spread = fmax(spread,
				      fm_row_spread(row, &fm_json_metrics[tests[test].metric]));
	}
	if (!tried)
		return;
	fm_table_line(table);
	add_names(table, all, line, tried, other_link);
	add_figure(table, all, line, LATENCY, FM_METRIC_P50);
	add_figure(table, all, line, LATENCY, FM_METRIC_P99);
	add_figure(table, all, line, RATE, FM_METRIC_RATE);
	add_figure(table, all, line, BANDWIDTH, FM_METRIC_BANDWIDTH);
	fm_table_figure(table, "CPU/msg", FM_UNIT_NS,
			fm_json_row_ok(rate) ? fm_number_at(rate, "cpu.ns_per_op") : NAN);
	fm_table_figure(table, "spread", FM_UNIT_PERCENT, spread);
	for (enum test test = 0; test < TEST_COUNT; test++)
		if (!all->by_size || test != RATE)
			add_ratio(table, all, row_of(all, line, test), test);
}

static struct fm_phrase describe_work(const struct comparison *all, const json_t *row)
{
	struct fm_phrase work = {""};

	fm_phrase_add(&work, "", all->by_size ? "" : fm_show_at(FM_UNIT_SIZE, row, "size").text);
	fm_phrase_add(&work, " ", fm_text_at(row, "op"));
	if (!fm_text_is(row, "pattern", "pingpong")) {
		fm_phrase_add(&work, ", depth ", fm_show_at(FM_UNIT_COUNT, row, "depth").text);
		work = fm_phrase("%s, %s window", work.text, fm_text_at(row, "window"));
	}
	return work;
}

static void write_other_kinds(struct fm_page *page, const struct comparison *all)
{
	json_t *told = json_object();
	const char *key;
	const json_t *line;

	json_object_foreach(all->lines, key, line) {
		const json_t *row = row_of(all, line, LATENCY);

		if (fm_json_row_ok(row) && !fm_rows_time_alike(row, all->timed))
			fm_group(told, fm_phrase("%s is timed as %s", fm_stack_of(row).text,
						 fm_row_timed(row))
					       .text);
	}
	json_object_foreach(told, key, line)
		fm_page_item(page, "%s", key);
	json_decref(told);
}

static void write_legend(struct fm_page *page, const struct comparison *all)
{
	const json_t *const *rows = all->largest;
	size_t repeats = fm_count_at(rows[LATENCY], "repeats");

	if (rows[LATENCY])
		fm_page_text(page, "p50, p99:  %s, timed as %s",
			     describe_work(all, rows[LATENCY]).text, fm_row_timed(all->timed));
	if (rows[RATE])
		fm_page_text(page, "rate:      %s", describe_work(all, rows[RATE]).text);
	if (rows[BANDWIDTH])
		fm_page_text(page, "bandwidth: %s; what arrived, with 10^9 bytes to a GB",
			     describe_work(all, rows[BANDWIDTH]).text);
	if (rows[all->by_size ? BANDWIDTH : RATE])
		fm_page_text(page,
			     "CPU/msg:   the CPU time of both ends for one message, at that rate");
	if (repeats > 1)
		fm_page_text(
			page,
			"spread:    the range of %zu interleaved repeats over their median, for "
			"the least steady figure",
			repeats);
	if (all->baseline.text[0])
		fm_page_text(
			page,
			"x:         the ratio to the baseline, %s; lower is better for p50 only",
			all->baseline.text);
	else
		fm_page_text(page,
			     "The baseline cannot do this operation, so there are no ratios.");
	for (enum mark mark = 0; mark < MARK_COUNT; mark++)
		if (all->used[mark])
			fm_page_text(page, "%s %s", marks[mark].sign, marks[mark].meaning);
	write_other_kinds(page, all);
}

static void write_table(struct fm_page *page, const json_t *comparison, const char *heading)
{
	struct comparison all;
	struct fm_table table = {0};
	const char *key;
	const json_t *line;

	gather(comparison, &all);
	json_object_foreach(all.lines, key, line)
		add_line(&table, &all, line);
	if (fm_page_table(page, heading, &table))
		write_legend(page, &all);
	json_decref(all.lines);
}

static void write_tables(struct fm_page *page, const json_t *result)
{
	json_t *comparisons = fm_comparisons_of(result);

	FM_EACH(comparison, comparisons)
		write_table(page, comparison,
			    json_array_size(comparisons) > 1
				    ? fm_phrase("Operation: %s", fm_text_at(comparison, "op")).text
				    : "");
	json_decref(comparisons);
}

/* A sentence on the stacks that a rank test cannot tell from the best, if there are any. */
static struct fm_phrase describe_rivals(const json_t *rows, const json_t *best,
					const struct fm_metric *metric)
{
	struct fm_sample top = fm_row_sample(best, metric);
	struct fm_phrase rivals = {""};

	FM_EACH(row, top.count > 0 ? rows : NULL) {
		struct fm_sample other = fm_row_sample(row, metric);

		if (row != best && fm_json_row_ok(row) && other.count > 0) {
			struct fm_estimate ratio = fm_estimate_ratio(top, other, 0.05);

			if (ratio.has_interval && ratio.low <= 1 && ratio.high >= 1 &&
			    strcmp(fm_stack_of(row).text, fm_stack_of(best).text) != 0)
				fm_phrase_add(&rivals, ", ", fm_stack_of(row).text);
		}
		free(other.values);
	}
	free(top.values);
	return rivals.text[0] ? fm_phrase(" The repeats do not tell it from %s.", rivals.text)
			      : rivals;
}

/* ", 2.00x the 100 k/s of tcp/msg", or "" where there is no ratio. */
static struct fm_phrase against_baseline(const struct comparison *all, const json_t *row,
					 enum test test)
{
	const json_t *base = baseline_for(all, row, test);
	struct fm_text ratio = fm_show(FM_UNIT_RATIO, ratio_to_baseline(all, row, test));
	struct fm_phrase words = {""};

	if (!ratio.text[0] || row == base)
		return words;
	words = fm_phrase(", %s the %s of %s", ratio.text,
			  fm_show_metric(&fm_json_metrics[tests[test].metric], base).text,
			  all->baseline.text);
	if (fm_number_at(row, "size") != fm_number_at(base, "size"))
		fm_phrase_add(&words, " at ", fm_show_at(FM_UNIT_SIZE, base, "size").text);
	fm_phrase_add(&words, ", ", is_on_other_link(all, row, test) ? "on another link" : "");
	return words;
}

/* `among` says which rows these are, if they are not all. */
static void write_best(struct fm_page *page, const struct comparison *all, const json_t *rows,
		       enum test test, const char *among)
{
	const struct fm_metric *metric = &fm_json_metrics[tests[test].metric];
	const json_t *best = fm_rows_extreme(rows, metric, true);

	if (best)
		fm_page_text(page, "%s%s has the %s%s: %s at %s%s.%s", fm_stack_of(best).text,
			     fm_text_is(best, "endpoint", "dgram") ? " (unreliable)" : "",
			     tests[test].superlative, among, fm_show_metric(metric, best).text,
			     fm_show_at(FM_UNIT_SIZE, best, "size").text,
			     against_baseline(all, best, test).text,
			     describe_rivals(rows, best, metric).text);
}

/* Each kind of latency has a winner of its own. */
static void write_winners(struct fm_page *page, const struct comparison *all,
			  const json_t *comparison, enum test test, bool names_op)
{
	json_t *rows = fm_rows_named(comparison, tests[test].name);
	json_t *kinds = json_object();
	const char *kind;
	const json_t *alike;

	FM_EACH(row, rows)
		if (fm_json_row_ok(row))
			fm_group_add(kinds, test == LATENCY ? fm_row_timed(row) : "", row);
	json_object_foreach(kinds, kind, alike) {
		struct fm_phrase among = {""};

		if (names_op)
			among = fm_phrase(" for %s", fm_text_at(comparison, "op"));
		if (json_object_size(kinds) > 1)
			among = fm_phrase("%s among those timed as %s", among.text, kind);
		else if (*kind)
			among = fm_phrase("%s (%s)", among.text, kind);
		write_best(page, all, alike, test, among.text);
	}
	json_decref(kinds);
	json_decref(rows);
}

static void write_finding(struct fm_page *page, const json_t *result)
{
	json_t *comparisons = fm_comparisons_of(result);

	FM_EACH(comparison, comparisons) {
		struct comparison all;

		gather(comparison, &all);
		for (enum test test = 0; test < TEST_COUNT; test++)
			write_winners(page, &all, comparison, test,
				      json_array_size(comparisons) > 1);
		json_decref(all.lines);
	}
	json_decref(comparisons);
}

const struct fm_view fm_view_compare = {suits, write_finding, write_tables, false, "layered"};
