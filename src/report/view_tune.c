/* The default and the tuned run side by side, and the flags that won. */
#include "report/view.h"

enum { MAX_TRIALS_NAMED = 3 };

static bool suits(const json_t *result)
{
	return fm_count_at(result, "tune") > 0;
}

static void write_tables(struct fm_page *page, const json_t *result)
{
	fm_view_rows.tables(page, result);
}

static void write_trials_without_rate(struct fm_page *page, const json_t *search)
{
	size_t count = 0;

	FM_EACH(trial, fm_at(search, "trials"))
		if (fm_at(trial, "reason") && count++ < MAX_TRIALS_NAMED)
			fm_page_item(page, "no rate with %s: %s", fm_text_at(trial, "flags"),
				     fm_text_at(trial, "reason"));
	if (count > MAX_TRIALS_NAMED)
		fm_page_item(page, "and %zu more trials without a rate, which --json gives",
			     count - MAX_TRIALS_NAMED);
}

/* `tuned` is the row that measured the best trial again. */
static void write_winner(struct fm_page *page, const json_t *search, const json_t *tuned)
{
	bool cut_short = json_is_false(fm_at(search, "complete"));

	fm_page_text(page,
		     "%s reaches %s (%s) with the best of %zu trials, %s the rate of the "
		     "defaults.%s",
		     fm_row_title(search).text,
		     fm_show_at(FM_UNIT_RATE, search, "ops_per_second").text,
		     fm_show_at(FM_UNIT_BANDWIDTH, search, "bytes_per_second").text,
		     fm_count_at(search, "trials"), fm_show_at(FM_UNIT_RATIO, search, "gain").text,
		     cut_short ? " The search is incomplete, so other flags may be faster." : "");
	if (tuned && !fm_json_row_ok(tuned))
		fm_page_item(page,
			     "the best trial could not be measured again, so it does not count");
	else if (json_is_false(fm_at(search, "confirmed")) && !cut_short)
		fm_page_item(page, "measured afresh, no trial beat the defaults");
	fm_page_item(page, "%s: %s", cut_short ? "best flags so far" : "winning flags",
		     *fm_text_at(search, "flags") ? fm_text_at(search, "flags") : "the defaults");
	if (fm_at(search, "smallest_depth"))
		fm_page_item(page, "smallest depth that reaches 95%% of the peak: %s",
			     fm_show_at(FM_UNIT_COUNT, search, "smallest_depth").text);
}

static void write_finding(struct fm_page *page, const json_t *result)
{
	json_t *tuned = fm_rows_named(result, "tuned");

	FM_EACH(search, fm_at(result, "tune")) {
		if (fm_at(search, "ops_per_second"))
			write_winner(page, search, json_array_get(tuned, search_index));
		else
			fm_page_text(page, "%s could not be tuned.", fm_row_title(search).text);
		write_trials_without_rate(page, search);
	}
	json_decref(tuned);
}

const struct fm_view fm_view_tune = {suits, write_finding, write_tables, true, NULL};
