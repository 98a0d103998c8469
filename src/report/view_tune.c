/* The default and the tuned run side by side, and the flags that won. */
#include "report/view.h"

static bool suits(const json_t *result)
{
	return fm_count_at(result, "tune") > 0;
}

static void write_tables(struct fm_page *page, const json_t *result)
{
	fm_view_rows.tables(page, result);
}

static void write_finding(struct fm_page *page, const json_t *result)
{
	FM_EACH(search, fm_at(result, "tune")) {
		struct fm_phrase subject = fm_row_title(search);

		if (!fm_at(search, "ops_per_second")) {
			fm_page_text(page, "%s could not be tuned.", subject.text);
			continue;
		}
		fm_page_text(page,
			     "%s reaches %s (%s) with the best of %zu trials, %s the rate of the "
			     "defaults.",
			     subject.text, fm_show_at(FM_UNIT_RATE, search, "ops_per_second").text,
			     fm_show_at(FM_UNIT_BANDWIDTH, search, "bytes_per_second").text,
			     fm_count_at(search, "trials"),
			     fm_show_at(FM_UNIT_RATIO, search, "gain").text);
		if (json_is_false(fm_at(search, "confirmed")))
			fm_page_item(page, "measured afresh, no trial beat the defaults");
		fm_page_item(page, "winning flags: %s",
			     *fm_text_at(search, "flags") ? fm_text_at(search, "flags")
							  : "the defaults");
		if (fm_at(search, "smallest_depth"))
			fm_page_item(page, "smallest depth that reaches 95%% of the peak: %s",
				     fm_show_at(FM_UNIT_COUNT, search, "smallest_depth").text);
	}
}

const struct fm_view fm_view_tune = {suits, write_finding, write_tables, true};
