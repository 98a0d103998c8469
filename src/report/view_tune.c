/* The default and the tuned run side by side, and the flags that won. */
#include "report/view.h"

enum { MAX_TRIALS_NAMED = 3 };

static bool suits(const struct fm_result *result)
{
	return result->tune.count > 0;
}

static void write_tables(struct fm_page *page, const struct fm_result *result)
{
	fm_view_rows.tables(page, result);
}

static void write_trials_without_rate(struct fm_page *page, const struct fm_tune_search *search)
{
	size_t count = 0;

	FM_FOR(trial, search->trials)
		if (*trial->reason && count++ < MAX_TRIALS_NAMED)
			fm_page_item(page, "the trial with %s measured no rate: %s", trial->flags,
				     trial->reason);
	if (count > MAX_TRIALS_NAMED)
		fm_page_item(page, "%zu more trials measured no rate; --json lists them all",
			     count - MAX_TRIALS_NAMED);
}

/* `tuned` is the row that measured the best trial again, or NULL. */
static void write_winner(struct fm_page *page, const struct fm_tune_search *search,
			 const struct fm_row *tuned)
{
	bool cut_short = search->complete == FM_NO;
	double link_share = fm_row_ok(tuned) ? tuned->link_share * search->bytes_per_second /
						       tuned->figures.bytes_per_second
					     : NAN;

	fm_page_text(
		page,
		"%s reaches %s (%s%s) with the best of %zu trials. That is %s the rate with the "
		"default settings.%s",
		fm_work_title(&search->work).text,
		fm_show(FM_UNIT_RATE, search->ops_per_second).text,
		fm_show_in(page->units, FM_UNIT_BANDWIDTH, search->bytes_per_second).text,
		fm_link_share_words(link_share).text, search->trials.count,
		fm_show(FM_UNIT_RATIO, search->gain).text,
		cut_short ? " The search is incomplete, so other flags may be faster." : "");
	if (tuned && !fm_row_ok(tuned))
		fm_page_item(page,
			     "the best trial could not be measured again, so it does not count");
	else if (search->confirmed == FM_NO && !cut_short)
		fm_page_item(page, "no trial beat the defaults when both were measured again");
	fm_page_item(page, "%s: %s", cut_short ? "best flags so far" : "winning flags",
		     *search->flags ? search->flags : "the defaults");
	if (search->smallest_depth != FM_NO_COUNT)
		fm_page_item(page, "smallest depth that reaches 95%% of the peak: %s",
			     fm_show_count(search->smallest_depth).text);
}

static void write_summary(struct fm_page *page, const struct fm_result *result)
{
	struct fm_selection rows = fm_all_rows(&result->results);
	struct fm_selection tuned = fm_rows_named(&rows, "tuned");

	for (size_t i = 0; i < result->tune.count; i++) {
		const struct fm_tune_search *search = &result->tune.items[i];

		if (isnan(search->ops_per_second))
			fm_page_text(page, "%s could not be tuned.",
				     fm_work_title(&search->work).text);
		else
			write_winner(page, search, i < tuned.count ? tuned.items[i] : NULL);
		write_trials_without_rate(page, search);
	}
	fm_selection_free(&tuned);
	fm_selection_free(&rows);
}

const struct fm_view fm_view_tune = {suits, write_summary, write_tables, true, NULL};
