/* What plain rows say, in words. */
#include "report/view.h"

enum { MAX_SENTENCES = 6 };

static struct fm_phrase in_words(enum fm_metric_id id, const json_t *row)
{
	const struct fm_metric *metric = &fm_json_metrics[id];

	return fm_phrase("%s%s",
			 fm_json_metric_uncertain(metric, fm_at(row, "latency")) ? "an uncertain "
										 : "",
			 fm_show(metric->unit, fm_json_metric_value(metric, row)).text);
}

static struct fm_phrase describe_row(const json_t *row)
{
	struct fm_phrase words = {""};
	bool in_rounds = fm_text_is(row, "pattern", "sst");

	if (!fm_row_is_about_time(row) && fm_at(row, "ops_per_second")) {
		words = fm_phrase(in_rounds ? "completes rounds at %s" : "delivers %s",
				  fm_show_metric(&fm_json_metrics[FM_METRIC_RATE], row).text);
		if (fm_at(row, "offered_per_second"))
			words = fm_phrase("%s of the %s offered", words.text,
					  fm_show_at(FM_UNIT_RATE, row, "offered_per_second").text);
		if (!in_rounds || fm_text_is(row, "workload", "multicast"))
			words = fm_phrase(
				"%s (%s)", words.text,
				fm_show_metric(&fm_json_metrics[FM_METRIC_BANDWIDTH], row).text);
	}
	if (fm_at(row, "latency.p50_ns"))
		fm_phrase_add(&words, " and ",
			      fm_phrase("takes %s at the median and %s at p99 (%s)",
					in_words(FM_METRIC_P50, row).text,
					in_words(FM_METRIC_P99, row).text, fm_row_timed(row))
				      .text);
	return words;
}

static void write_range(struct fm_page *page, const json_t *rows, enum fm_metric_id id,
			const char *what)
{
	const struct fm_metric *metric = &fm_json_metrics[id];
	const json_t *best = fm_rows_extreme(rows, metric, true);
	const json_t *worst = fm_rows_extreme(rows, metric, false);

	if (!best)
		return;
	if (best == worst)
		fm_page_text(page, "%s is %s (%s).", what, in_words(id, best).text,
			     fm_row_title(best).text);
	else
		fm_page_text(page, "%s is %s at best (%s) and %s at worst (%s).", what,
			     in_words(id, best).text, fm_row_title(best).text,
			     in_words(id, worst).text, fm_row_title(worst).text);
}

static void write_ranges(struct fm_page *page, const json_t *rows)
{
	json_t *kinds = json_object();
	json_t *streams = json_array();
	const char *kind;
	const json_t *alike;

	FM_EACH(row, rows) {
		fm_group_add(kinds, fm_row_timed(row), row);
		if (!fm_row_is_about_time(row))
			json_array_append(streams, (json_t *)row);
	}
	json_object_foreach(kinds, kind, alike)
		write_range(page, alike, FM_METRIC_P50,
			    fm_phrase("Median latency, as %s,", kind).text);
	write_range(page, streams, FM_METRIC_BANDWIDTH, "Bandwidth");
	write_range(page, streams, FM_METRIC_RATE, "The rate");
	json_decref(streams);
	json_decref(kinds);
}

void fm_write_rows_finding(struct fm_page *page, const json_t *result)
{
	const json_t *rows = fm_at(result, "results");

	if (json_array_size(rows) > MAX_SENTENCES)
		write_ranges(page, rows);
	else
		FM_EACH(row, rows)
			if (fm_json_row_ok(row) && describe_row(row).text[0])
				fm_page_text(page, "%s %s.", fm_row_title(row).text,
					     describe_row(row).text);
}
