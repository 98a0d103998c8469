/* What plain rows say, in sentences. */
#include "report/view_ranks.h"

enum { MAX_SENTENCES = 6 };

static struct fm_phrase in_words(enum fm_units units, enum fm_metric_id id,
				 const struct fm_row *row)
{
	const struct fm_metric *metric = &fm_metrics[id];
	bool uncertain = fm_metric_uncertain(metric, &row->figures.latency.uncertain);

	return fm_phrase(
		"%s%s%s", uncertain ? "an uncertain " : "",
		fm_show_in(units, fm_metric_unit(metric), fm_metric_value(metric, &row->figures))
			.text,
		fm_link_share_words(id == FM_METRIC_BANDWIDTH ? row->link_share : NAN).text);
}

static struct fm_phrase describe_row(enum fm_units units, const struct fm_row *row)
{
	struct fm_phrase words = {""};
	bool in_rounds = fm_row_has_pattern(row, FM_PATTERN_SST);

	if (!fm_row_is_about_time(row) && !isnan(row->figures.ops_per_second)) {
		const char *verb =
			fm_row_has_pattern(row, FM_PATTERN_RPC) ? "completes calls at" : "delivers";

		words = fm_phrase("%s %s", in_rounds ? "completes rounds at" : verb,
				  in_words(units, FM_METRIC_RATE, row).text);
		if (!isnan(row->offered_per_second))
			words = fm_phrase("%s of the %s offered", words.text,
					  fm_show(FM_UNIT_RATE, row->offered_per_second).text);
		if (!in_rounds || fm_row_has_workload(row, FM_WORKLOAD_MULTICAST))
			words = fm_phrase("%s (%s)", words.text,
					  in_words(units, FM_METRIC_BANDWIDTH, row).text);
	}
	if (!isnan(row->figures.latency.p50_ns))
		fm_phrase_add(&words, " and ",
			      fm_phrase("takes %s at the median and %s at p99 (%s)",
					in_words(units, FM_METRIC_P50, row).text,
					in_words(units, FM_METRIC_P99, row).text, fm_row_timed(row))
				      .text);
	return words;
}

static void write_range(struct fm_page *page, const struct fm_selection *rows, enum fm_metric_id id,
			const char *what)
{
	const struct fm_row *best = fm_rows_extreme(rows, &fm_metrics[id], true);
	const struct fm_row *worst = fm_rows_extreme(rows, &fm_metrics[id], false);

	if (!best)
		return;
	if (best == worst)
		fm_page_text(page, "%s is %s (%s).", what, in_words(page->units, id, best).text,
			     fm_row_title(best).text);
	else
		fm_page_text(page, "%s is %s at best (%s) and %s at worst (%s).", what,
			     in_words(page->units, id, best).text, fm_row_title(best).text,
			     in_words(page->units, id, worst).text, fm_row_title(worst).text);
}

static void write_ranges(struct fm_page *page, const struct fm_rows *rows)
{
	struct fm_groups kinds = {0};
	struct fm_selection streams = {0};

	FM_FOR(row, *rows) {
		if (fm_row_is_exchange(row))
			continue;
		fm_groups_add(&kinds, fm_row_timed(row), row);
		if (!fm_row_is_about_time(row))
			fm_select(&streams, row);
	}
	FM_FOR(kind, kinds)
		write_range(page, &kind->members, FM_METRIC_P50,
			    fm_phrase("Median latency (%s)", kind->key).text);
	write_range(page, &streams, FM_METRIC_BANDWIDTH, "Bandwidth");
	write_range(page, &streams, FM_METRIC_RATE, "The rate");
	fm_selection_free(&streams);
	fm_groups_free(&kinds);
}

void fm_write_rows_summary(struct fm_page *page, const struct fm_result *result)
{
	fm_write_collectives_summary(page, result);
	if (result->results.count > MAX_SENTENCES) {
		write_ranges(page, &result->results);
		return;
	}
	FM_FOR(row, result->results)
		if (fm_row_ok(row) && !fm_row_is_exchange(row) &&
		    describe_row(page->units, row).text[0])
			fm_page_text(page, "%s %s.", fm_row_title(row).text,
				     describe_row(page->units, row).text);
	fm_write_hosts_summary(page, result);
}
