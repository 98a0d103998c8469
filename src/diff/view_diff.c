/* The outcome of a diff, in a terminal. */
#include <stdlib.h>

#include "diff/diff.h"
#include "fabmark/pairs.h"
#include "report/view.h"

enum { MAX_DIFFERENCES = 40, MAX_LABELS = 3, MAX_CAUSES = 100, MAX_SCAN_CASES = 40 };

static void add_side(struct fm_table *table, enum fm_units units, const char *header,
		     const struct fm_metric *metric, const struct fm_diff_side *side)
{
	struct fm_phrase cell = {""};

	if (metric)
		cell = fm_phrase("%s%s",
				 fm_show_in(units, fm_metric_unit(metric), side->median).text,
				 side->uncertain ? FM_UNCERTAIN_MARK : "");
	fm_table_cell(table, header, FM_COLUMN_NUMBER, cell.text);
}

static void add_case(struct fm_table *table, enum fm_units units, const struct fm_diff_case *entry)
{
	const struct fm_metric *metric = fm_metric_named(entry->metric);
	struct fm_phrase interval = fm_show_change(entry->low);
	struct fm_phrase verdict = fm_phrase("%s", fm_case_verdict_names[entry->verdict]);

	fm_phrase_add(&interval, " to ", fm_show_change(entry->high).text);
	if (entry->regression && metric)
		verdict = fm_phrase("worse: regression");
	if (entry->method_differs)
		fm_phrase_add(&verdict, ", ", "other method");
	fm_table_line(table);
	fm_table_cell(table, "case", FM_COLUMN_KEY, entry->label);
	fm_table_cell(table, "figure", FM_COLUMN_TEXT, metric ? metric->name : "");
	add_side(table, units, "old", metric, &entry->old);
	add_side(table, units, "new", metric, &entry->new);
	fm_table_cell(table, "change", FM_COLUMN_NUMBER, fm_show_change(entry->change).text);
	fm_table_cell(table, "interval", FM_COLUMN_NUMBER, interval.text);
	fm_table_cell(table, "verdict", FM_COLUMN_TEXT, verdict.text);
}

static struct fm_phrase show_value(const json_t *value)
{
	return value ? fm_phrase_of(value) : fm_phrase("(none)");
}

static void write_differences(struct fm_page *page, const struct fm_diff *diff)
{
	size_t count = diff->differences.count;

	fm_page_heading(page,
			count ? "What else differed"
			      : "Nothing else differed in stacks, versions, variables, devices, "
				"placement or queues.");
	for (size_t i = 0; i < count && i < MAX_DIFFERENCES; i++) {
		const struct fm_difference *difference = &diff->differences.items[i];
		size_t cases = (size_t)difference->cases;
		struct fm_phrase where = {""};

		if (difference->cases != FM_NO_COUNT && difference->cases < diff->compared)
			where = fm_phrase(" (in %zu case%s)", cases, fm_plural(cases));
		fm_page_item(page, "%s: %s -> %s%s", difference->what,
			     show_value(difference->old).text, show_value(difference->new).text,
			     where.text);
	}
	if (count > MAX_DIFFERENCES)
		fm_page_item(page, "and %zu more; --json lists them all", count - MAX_DIFFERENCES);
}

/* Cases with one reason share a line. */
static void write_reasons(struct fm_page *page, const struct fm_diff *diff)
{
	struct fm_groups reasons = {0};

	FM_FOR(entry, diff->cases) {
		/* A case that was judged has its verdict in the table, and may differ in it. */
		const char *verdict = *entry->metric ? "" : fm_case_verdict_names[entry->verdict];
		char *text = fm_format("%s%s%s", verdict, *verdict ? ": " : "", entry->reason);

		if (*entry->reason)
			fm_groups_add(&reasons, text, entry);
		free(text);
	}
	FM_FOR(reason, reasons) {
		struct fm_phrase labels = {""};

		FM_MEMBERS(struct fm_diff_case, entry, reason->members)
			fm_phrase_add(&labels, "; ", entry->label);
		if (reason->members.count > MAX_LABELS)
			labels = fm_phrase("%zu cases", reason->members.count);
		fm_page_item(page, "%s: %s", labels.text, reason->key);
	}
	fm_groups_free(&reasons);
}

/* "2 cases are not comparable and 1 is missing from the new result", or "". */
static struct fm_phrase describe_different(const struct fm_diff *diff)
{
	size_t missing = 0;
	size_t unlike = 0;
	struct fm_phrase words = {""};

	FM_FOR(entry, diff->cases)
		if (entry->different)
			++*(entry->verdict == FM_CASE_ONLY_IN_OLD ? &missing : &unlike);
	if (unlike > 0)
		words = fm_phrase("%zu %s not comparable", unlike,
				  unlike == 1 ? "case is" : "cases are");
	if (missing > 0)
		fm_phrase_add(&words, ", and ",
			      fm_phrase("%zu %s missing from the new result", missing,
					missing == 1 ? "case is" : "cases are")
				      .text);
	return words;
}

static void write_verdict(struct fm_page *page, const struct fm_diff *diff)
{
	size_t regressions = (size_t)diff->regressions;
	size_t other_method = (size_t)diff->method_differs;
	struct fm_phrase different = describe_different(diff);

	if (other_method > 0)
		fm_page_heading(
			page,
			"The results differ in method for %zu case%s. A change there does not "
			"count as a regression. Measure a new baseline with this version.",
			other_method, fm_plural(other_method));
	if (*diff->reason) {
		fm_page_heading(page, "No verdict: %s.", diff->reason);
		return;
	}
	if (different.text[0])
		fm_page_heading(
			page,
			"%s. Measure the same cases on the same hosts and provider, or give "
			"--allow-different.",
			different.text);
	if (regressions > 0)
		fm_page_heading(page, "%zu regression%s.", regressions, fm_plural(regressions));
	else if (!different.text[0])
		fm_page_heading(page, "No regression beyond %g%%.", 100 * diff->tolerance);
}

static void write_causes(struct fm_page *page, const struct fm_diff *diff)
{
	size_t count = diff->causes.count;

	if (!diff->causes.items)
		return;
	fm_page_heading(page, count ? "What changed in the verdict"
				    : "No bad cut, host or link is new or gone.");
	for (size_t i = 0; i < count && i < MAX_CAUSES; i++) {
		const struct fm_diff_cause *cause = &diff->causes.items[i];

		fm_page_item(page, "%s: %s (%s%s)", fm_cause_change_names[cause->change],
			     cause->what, cause->change == FM_CAUSE_GONE ? "was: " : "",
			     cause->reason);
	}
	if (count > MAX_CAUSES)
		fm_page_item(page, "and %zu more; --json lists them all", count - MAX_CAUSES);
}

static void write_pairs(struct fm_page *page, const struct fm_diff *diff)
{
	struct fm_table table = {0};

	FM_FOR(pairs, diff->pairs) {
		enum fm_unit unit = strcmp(pairs->name, fm_pair_case_names[FM_PAIR_LATENCY]) == 0
					    ? FM_UNIT_NS
					    : FM_UNIT_BANDWIDTH;

		fm_table_line(&table);
		fm_table_cell(&table, "case", FM_COLUMN_KEY, pairs->name);
		fm_table_cell(&table, "rail", FM_COLUMN_KEY, pairs->rail);
		fm_table_figure(&table, "pairs", FM_UNIT_COUNT, fm_real(pairs->compared));
		fm_table_cell(&table, "old median", FM_COLUMN_NUMBER,
			      fm_show_in(page->units, unit, pairs->old).text);
		fm_table_cell(&table, "new median", FM_COLUMN_NUMBER,
			      fm_show_in(page->units, unit, pairs->new).text);
		fm_table_cell(&table, "change", FM_COLUMN_NUMBER,
			      fm_show_change(pairs->change).text);
		fm_table_figure(&table, "worse", FM_UNIT_COUNT, fm_real(pairs->worse));
		fm_table_figure(&table, "better", FM_UNIT_COUNT, fm_real(pairs->better));
	}
	fm_page_table(page,
		      fm_phrase("The pairs in both scans, and how many changed by more than %g%%",
				100 * diff->tolerance)
			      .text,
		      &table);
}

/* Single latencies wander, and would crowd out the rest. A scan also minds only a factor of two. */
static bool is_notable(const struct fm_diff *diff, const struct fm_diff_case *entry)
{
	const struct fm_metric *metric = fm_metric_named(entry->metric);

	if (metric && fm_metric_is_time(metric) && entry->change > -0.5 && entry->change < 1)
		return false;
	return fabs(entry->change) > diff->tolerance;
}

/* A scan has too many cases to read, and its pairs have been summed up. */
static bool is_shown(const struct fm_diff *diff, const struct fm_diff_case *entry, size_t shown)
{
	if (diff->pairs.count == 0 || diff->cases.count <= MAX_SCAN_CASES)
		return true;
	return entry->regression ||
	       (shown < MAX_SCAN_CASES && (entry->different || is_notable(diff, entry)));
}

void fm_render_diff(FILE *out, const void *data)
{
	const struct fm_diff *diff = data;
	struct fm_page page = {.out = out, .medium = &fm_terminal, .units = diff->units};
	struct fm_table table = {0};
	size_t compared = (size_t)diff->compared;
	double tolerance = 100 * diff->tolerance;
	bool any_interval = false;

	/* As the scans themselves show it. */
	if (diff->pairs.count > 0 && page.units == FM_UNITS_AUTO)
		page.units = FM_UNITS_BITS;
	fm_page_text(&page, "fabmark diff from %s to %s", diff->old.file, diff->new.file);
	write_causes(&page, diff);
	write_pairs(&page, diff);
	FM_FOR(entry, diff->cases) {
		if (is_shown(diff, entry, table.line_count))
			add_case(&table, page.units, entry);
		any_interval |= !isnan(entry->low);
	}
	fm_page_table(&page,
		      diff->pairs.count > 0 && (table.line_count < diff->cases.count ||
						table.line_count < compared)
			      ? "Some of the cases that changed"
			      : "",
		      &table);
	if (any_interval)
		fm_page_text(&page,
			     "Figures are medians of the repeats. The intervals come from a rank "
			     "test, with a joint confidence of 95%% over %zu case%s. A case is a "
			     "regression if its whole interval is more than %g%% worse.",
			     compared, fm_plural(compared), tolerance);
	fm_page_legend(&page);
	write_reasons(&page, diff);
	write_differences(&page, diff);
	write_verdict(&page, diff);
}
