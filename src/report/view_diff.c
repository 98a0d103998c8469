/* The outcome of a diff, in a terminal. */
#include <stdlib.h>

#include "report/diff.h"
#include "report/view.h"

enum { MAX_DIFFERENCES = 40, MAX_LABELS = 3 };

static struct fm_phrase show_change(double change)
{
	if (isnan(change))
		return fm_phrase("%s", "");
	if (change >= 1000)
		return fm_phrase(">1000x");
	if (change >= 9)
		return fm_phrase("%.0fx", change + 1);
	return fm_phrase("%+.*f%%", fabs(change) < 0.1995, 100 * change);
}

static void add_side(struct fm_table *table, const json_t *entry, const char *side)
{
	const struct fm_metric *metric = fm_json_metric_named(fm_text_at(entry, "metric"));
	const json_t *figure = fm_at(entry, side);
	struct fm_phrase cell = {""};

	if (metric)
		cell = fm_phrase("%s%s", fm_show_at(metric->unit, figure, "median").text,
				 json_is_true(fm_at(figure, "uncertain")) ? FM_UNCERTAIN_MARK : "");
	fm_table_cell(table, side, FM_COLUMN_NUMBER, cell.text);
}

static void add_case(struct fm_table *table, const json_t *entry)
{
	const struct fm_metric *metric = fm_json_metric_named(fm_text_at(entry, "metric"));
	struct fm_phrase interval = show_change(fm_number_at(entry, "low"));
	struct fm_phrase verdict = fm_phrase("%s", fm_text_at(entry, "verdict"));

	fm_phrase_add(&interval, " to ", show_change(fm_number_at(entry, "high")).text);
	if (json_is_true(fm_at(entry, "regression")) && metric)
		verdict = fm_phrase("worse: regression");
	if (json_is_true(fm_at(entry, "method_differs")))
		fm_phrase_add(&verdict, ", ", "other method");
	fm_table_line(table);
	fm_table_cell(table, "case", FM_COLUMN_KEY, fm_text_at(entry, "label"));
	fm_table_cell(table, "figure", FM_COLUMN_TEXT, metric ? metric->name : "");
	add_side(table, entry, "old");
	add_side(table, entry, "new");
	fm_table_cell(table, "change", FM_COLUMN_NUMBER,
		      show_change(fm_number_at(entry, "change")).text);
	fm_table_cell(table, "interval", FM_COLUMN_NUMBER, interval.text);
	fm_table_cell(table, "verdict", FM_COLUMN_TEXT, verdict.text);
}

static struct fm_phrase show_value(const json_t *difference, const char *side)
{
	return fm_at(difference, side) ? fm_phrase_of(fm_at(difference, side))
				       : fm_phrase("(none)");
}

static void write_differences(struct fm_page *page, const json_t *diff)
{
	size_t count = fm_count_at(diff, "differences");

	fm_page_heading(page,
			count ? "What else differed"
			      : "Nothing else differed in stacks, versions, variables, devices, "
				"placement or queues.");
	FM_EACH(difference, fm_at(diff, "differences")) {
		double cases = fm_number_at(difference, "cases");
		struct fm_phrase where = {""};

		if (cases < fm_number_at(diff, "compared"))
			where = fm_phrase(" (in %.0f case%s)", cases, fm_plural((size_t)cases));
		if (difference_index < MAX_DIFFERENCES)
			fm_page_item(page, "%s: %s -> %s%s", fm_text_at(difference, "what"),
				     show_value(difference, "old").text,
				     show_value(difference, "new").text, where.text);
	}
	if (count > MAX_DIFFERENCES)
		fm_page_item(page, "and %zu more, which --json gives", count - MAX_DIFFERENCES);
}

/* Cases with one reason share a line. */
static void write_reasons(struct fm_page *page, const json_t *diff)
{
	json_t *reasons = json_object();
	const char *reason;
	const json_t *alike;

	FM_EACH(entry, fm_at(diff, "cases")) {
		/* A case that was judged has its verdict in the table, and may differ in it. */
		const char *verdict = fm_at(entry, "metric") ? "" : fm_text_at(entry, "verdict");
		char *text = fm_format("%s%s%s", verdict, *verdict ? ": " : "",
				       fm_text_at(entry, "reason"));

		if (fm_at(entry, "reason"))
			fm_group_add(reasons, text, entry);
		free(text);
	}
	json_object_foreach(reasons, reason, alike) {
		struct fm_phrase labels = {""};

		FM_EACH(entry, alike)
			fm_phrase_add(&labels, "; ", fm_text_at(entry, "label"));
		if (json_array_size(alike) > MAX_LABELS)
			labels = fm_phrase("%zu cases", json_array_size(alike));
		fm_page_item(page, "%s: %s", labels.text, reason);
	}
	json_decref(reasons);
}

/* "2 cases are not comparable and 1 is missing from the new result", or "". */
static struct fm_phrase describe_different(const json_t *diff)
{
	size_t missing = 0;
	size_t unlike = 0;
	struct fm_phrase words = {""};

	FM_EACH(entry, fm_at(diff, "cases"))
		if (json_is_true(fm_at(entry, "different")))
			++*(fm_text_is(entry, "verdict", "only in old") ? &missing : &unlike);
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

static void write_verdict(struct fm_page *page, const json_t *diff)
{
	size_t regressions = (size_t)fm_number_at(diff, "regressions");
	size_t other_method = (size_t)fm_number_at(diff, "method_differs");
	struct fm_phrase different = describe_different(diff);

	if (other_method > 0)
		fm_page_heading(page,
				"The results differ in method for %zu case%s, where no change "
				"counts as a regression. Measure a new baseline with this version.",
				other_method, fm_plural(other_method));
	if (fm_at(diff, "reason")) {
		fm_page_heading(page, "No verdict: %s.", fm_text_at(diff, "reason"));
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
		fm_page_heading(page, "No regression beyond %g%%.",
				100 * fm_number_at(diff, "tolerance"));
}

void fm_render_diff(FILE *out, const json_t *document)
{
	struct fm_page page = {.out = out, .medium = &fm_terminal};
	struct fm_table table = {0};
	size_t compared = (size_t)fm_number_at(document, "compared");
	double tolerance = 100 * fm_number_at(document, "tolerance");
	bool any_interval = false;

	fm_page_text(&page, "fabmark diff from %s to %s", fm_text_at(document, "old.file"),
		     fm_text_at(document, "new.file"));
	FM_EACH(entry, fm_at(document, "cases")) {
		add_case(&table, entry);
		any_interval |= fm_at(entry, "low") != NULL;
	}
	fm_page_table(&page, "", &table);
	if (any_interval)
		fm_page_text(&page,
			     "Figures are medians of the repeats. The intervals come from a rank "
			     "test, and hold together with 95%% confidence over %zu case%s. A "
			     "regression "
			     "is worse by more than %g%% over its whole interval.",
			     compared, fm_plural(compared), tolerance);
	fm_page_legend(&page);
	write_reasons(&page, document);
	write_differences(&page, document);
	write_verdict(&page, document);
}
