/* A trend in sentences and tables. */
#include <limits.h>
#include <stdlib.h>

#include "report/trend.h"

enum { MAX_LISTED = 40, MAX_GAPS = 5 };

static struct fm_text show_start(const struct fm_trend_run *run)
{
	return fm_show(FM_UNIT_DATE, run->started);
}

static const struct fm_trend_point *latest_of(const struct fm_trend_series *series)
{
	return &series->points.items[series->points.count - 1];
}

static const struct fm_level_span *present_level(const struct fm_trend_series *series)
{
	return &series->levels.items[series->levels.count - 1];
}

struct fm_phrase fm_trend_title(const struct fm_trend *trend)
{
	const struct fm_selection *runs = &trend->timeline;
	struct fm_text from = show_start(runs->items[0]);
	struct fm_text to = show_start(runs->items[runs->count - 1]);
	int day = (int)strcspn(from.text, " ");

	if (strncmp(from.text, to.text, (size_t)day) == 0)
		return fm_phrase("fabmark: trend of %zu results on %.*s", runs->count, day,
				 from.text);
	return fm_phrase("fabmark: trend of %zu results from %.*s to %.*s", runs->count, day,
			 from.text, day, to.text);
}

struct fm_phrase fm_level_change(const struct fm_trend_series *series, double from, double to)
{
	if (series->subject->unit == FM_UNIT_COUNT)
		return fm_phrase("%+g", to - from);
	return from > 0 ? fm_show_change(to / from - 1) : fm_phrase("from 0");
}

static void add_difference(struct fm_phrase *words, const char *what, const char *from,
			   const char *to)
{
	if (*from && *to && strcmp(from, to) != 0)
		fm_phrase_add(words, ", and ",
			      fm_phrase("%s went from %s to %s", what, from, to).text);
}

/* A sentence on what else the results say changed between two points, or "". */
static struct fm_phrase describe_differences(const struct fm_trend *trend,
					     const struct fm_trend_point *before,
					     const struct fm_trend_point *after)
{
	struct fm_phrase words = {""};
	const char *key;
	const json_t *value;

	json_object_foreach(after->run->tags, key, value)
		add_difference(&words, key, fm_text_of(json_object_get(before->run->tags, key)),
			       fm_text_of(value));
	add_difference(&words, "libfabric", before->run->libfabric, after->run->libfabric);
	add_difference(&words, "fabmark", before->run->version, after->run->version);
	add_difference(&words, "the device", trend->devices.items[before->devices].key,
		       trend->devices.items[after->devices].key);
	add_difference(&words, "the hosts", fm_list_some(&before->run->hosts).text,
		       fm_list_some(&after->run->hosts).text);
	return words.text[0] ? fm_phrase(" In that run %s.", words.text) : words;
}

static void write_change(struct fm_page *page, const struct fm_trend *trend,
			 const struct fm_trend_series *series, const struct fm_level_span *level)
{
	const struct fm_trend_subject *subject = series->subject;
	const struct fm_trend_point *first = fm_level_start(series, level);
	double from = level[-1].median;
	bool rose = level->median > from;

	fm_page_item(
		page, "%s: %s %s from %s to %s (%s, %s) at %s (%s).%s", series->label,
		subject->figure, rose ? "rose" : "fell",
		fm_show_in(page->units, subject->unit, from).text,
		fm_show_in(page->units, subject->unit, level->median).text,
		fm_level_change(series, from, level->median).text,
		rose == subject->lower_is_better ? "worse" : "better", show_start(first->run).text,
		first->run->file,
		describe_differences(trend, series->measured.items[level->first - 1], first).text);
}

static void write_changes(struct fm_page *page, const struct fm_trend *trend)
{
	size_t changes = 0;
	size_t listed = 0;
	size_t too_short = 0;

	FM_FOR(series, trend->series) {
		changes += series->levels.count - 1;
		too_short += series->measured.count < FM_LEVELS_NEED;
	}
	if (changes > 0)
		fm_page_text(page, "%zu change%s of level:", changes, fm_plural(changes));
	else if (too_short < trend->series.count)
		fm_page_text(page, "The level held: nothing moved by more than %g%% and its noise.",
			     100 * trend->tolerance);
	FM_FOR(series, trend->series)
		for (size_t i = 1; i < series->levels.count && listed++ < MAX_LISTED; i++)
			write_change(page, trend, series, &series->levels.items[i]);
	if (changes > MAX_LISTED)
		fm_page_item(page, "and %zu more; the table has the last of each figure",
			     changes - MAX_LISTED);
	if (too_short > 0)
		fm_page_text(page, "%zu of %zu figure%s cannot be judged, which takes %d runs.",
			     too_short, trend->series.count, fm_plural(trend->series.count),
			     FM_LEVELS_NEED);
}

static void write_late_outliers(struct fm_page *page, const struct fm_trend *trend)
{
	size_t count = 0;

	FM_FOR(series, trend->series) {
		const struct fm_trend_point *last = latest_of(series);

		if (!series->levels.ends_in_outlier || isnan(last->value) || count == MAX_LISTED)
			continue;
		if (count++ == 0)
			fm_page_text(page,
				     "The latest run stands out, but a new level takes %d runs:",
				     FM_LEVEL_LENGTH);
		fm_page_item(
			page, "%s: %s is %s (%s)", series->label, series->subject->figure,
			fm_show_in(page->units, series->subject->unit, last->value).text,
			fm_level_change(series, present_level(series)->median, last->value).text);
	}
}

static size_t count_troubled(const struct fm_trend *trend)
{
	size_t count = 0;

	FM_MEMBERS(struct fm_trend_run, run, trend->timeline)
		count += *run->trouble != '\0';
	return count;
}

void fm_write_trend_summary(struct fm_page *page, const struct fm_trend *trend)
{
	size_t troubled = count_troubled(trend);
	size_t left_out = trend->left_out.count;

	write_changes(page, trend);
	write_late_outliers(page, trend);
	if (troubled > 0)
		fm_page_text(page, "%zu of %zu runs failed, in whole or in part.", troubled,
			     trend->timeline.count);
	if (left_out > 0)
		fm_page_text(page, "%zu file%s left out.", left_out,
			     left_out == 1 ? " is" : "s are");
}

static void add_series(struct fm_table *table, const struct fm_trend_series *series)
{
	const struct fm_level_span *level = present_level(series);
	const struct fm_trend_point *last = latest_of(series);
	enum fm_unit unit = series->subject->unit;
	size_t missing = series->points.count - series->measured.count;
	const char *figure = series->subject->figure;
	const char *timed = strstr(figure, " (");
	bool changed = series->levels.count > 1;

	fm_table_line(table);
	fm_table_cell(table, "case", FM_COLUMN_KEY, series->label);
	fm_table_cell(table, "figure", FM_COLUMN_KEY,
		      fm_phrase("%.*s", timed ? (int)(timed - figure) : INT_MAX, figure).text);
	fm_table_figure(table, "runs", FM_UNIT_COUNT, (double)series->measured.count);
	fm_table_figure(table, "missing", FM_UNIT_COUNT, missing ? (double)missing : NAN);
	fm_table_figure(table, "level", unit, level->median);
	fm_table_figure(table, "latest", unit, last->value);
	if (last->uncertain)
		fm_table_cell(
			table, "latest", FM_COLUMN_NUMBER,
			fm_phrase("%s" FM_UNCERTAIN_MARK, fm_show(unit, last->value).text).text);
	fm_table_cell(table, "change", FM_COLUMN_NUMBER,
		      changed ? fm_level_change(series, level[-1].median, level->median).text : "");
	fm_table_cell(table, "since", FM_COLUMN_NUMBER,
		      changed ? show_start(fm_level_start(series, level)->run).text : "");
}

/* The usual time between runs, if they keep to a schedule; or else INFINITY. */
static double usual_pause(const struct fm_selection *runs)
{
	struct fm_sample pauses = {fm_alloc(runs->count, sizeof(double)), 0};

	FM_MEMBERS(struct fm_trend_run, run, *runs)
		if (run_index > 0)
			pauses.values[pauses.count++] =
				run->started -
				((const struct fm_trend_run *)runs->items[run_index - 1])->started;
	fm_sort_numbers(pauses.values, pauses.count);

	double usual = pauses.values[pauses.count / 2];
	double high = pauses.values[3 * pauses.count / 4];

	free(pauses.values);
	return usual >= 60 && high < 1.5 * usual ? usual : INFINITY;
}

/* The latest come first, since only so many are listed. */
static void write_absences(struct fm_page *page, const struct fm_trend *trend)
{
	const struct fm_selection *runs = &trend->timeline;
	double longest = 1.75 * usual_pause(runs);
	struct fm_texts lines = {0};
	size_t gaps = 0;

	FM_MEMBERS(struct fm_trend_run, run, trend->left_out)
		fm_texts_add(&lines, run->trouble);
	for (size_t i = runs->count; i-- > 0;) {
		const struct fm_trend_run *run = runs->items[i];
		const struct fm_trend_run *before = runs->items[i ? i - 1 : 0];

		if (*run->trouble)
			fm_texts_add(&lines, fm_phrase("%s (%s) %s", show_start(run).text,
						       run->file, run->trouble)
						     .text);
		if (run->started - before->started > longest && gaps++ < MAX_GAPS)
			fm_texts_add(&lines,
				     fm_phrase("there is no result between %s and %s",
					       show_start(before).text, show_start(run).text)
					     .text);
	}
	if (lines.count > 0)
		fm_page_heading(page, "Missing and failed runs");
	for (size_t i = 0; i < lines.count && i < MAX_LISTED; i++)
		fm_page_item(page, "%s", lines.items[i]);

	size_t unlisted = lines.count - FM_MIN(lines.count, (size_t)MAX_LISTED) + gaps -
			  FM_MIN(gaps, (size_t)MAX_GAPS);

	if (unlisted > 0)
		fm_page_item(page, "and %zu more", unlisted);
	fm_texts_free(&lines);
}

void fm_write_trend_tables(struct fm_page *page, const struct fm_trend *trend)
{
	struct fm_table table = {0};

	FM_FOR(series, trend->series)
		add_series(&table, series);
	fm_page_table(page, "Levels: the median of the runs since the last change (times are UTC)",
		      &table);
	fm_page_legend(page);
	write_absences(page, trend);
}
