/* Collectives in the columns of nccl-tests, and matrices in the same way. */
#include "report/view_ranks.h"

enum { MOST_HOLDUPS_SHOWN = 6 };

static bool is_matrix(const struct fm_row *row)
{
	return fm_row_has_pattern(row, FM_PATTERN_MATRIX);
}

/* "" if nothing stood out. */
static struct fm_phrase holdup_of(const struct fm_row *row)
{
	const struct fm_row_holdup *link = &row->collective.slowest_link;
	const struct fm_row_holdup *rank = &row->collective.slowest_rank;
	struct fm_phrase name = fm_phrase("%s", rank->host);

	if (!*rank->host && *link->from_host)
		name = fm_phrase("%s -> %s", link->from_host, link->to_host);
	fm_phrase_add(&name, " on ", *rank->host ? rank->rail : link->rail);
	return name;
}

static void add_line(struct fm_table *table, const struct fm_traits *identity,
		     const struct fm_row *row)
{
	static const enum fm_metric_id percentiles[] = {FM_METRIC_P50, FM_METRIC_P99};
	const struct fm_row_collective *collective = &row->collective;
	bool has_data = collective->bytes > 0;

	fm_table_line(table);
	fm_traits_cells(identity, row, table);
	if (!is_matrix(row) && !fm_traits_vary(identity, "size"))
		fm_table_cell(table, "size", FM_COLUMN_KEY_NUMBER, fm_show_bytes(row->size).text);
	fm_table_cell(table, "status", FM_COLUMN_KEY,
		      fm_row_ok(row) ? "" : fm_row_status_names[row->status]);
	fm_table_cell(table, is_matrix(row) ? "all pairs" : "rounded to", FM_COLUMN_NUMBER,
		      has_data && (is_matrix(row) || collective->bytes != row->size)
			      ? (is_matrix(row) ? fm_show_memory
						: fm_show_size)((uint64_t)collective->bytes)
					.text
			      : "");
	fm_table_figure(table, "time", FM_UNIT_NS, collective->time_ns);
	fm_table_figure(table, is_matrix(row) ? "total" : "algbw", FM_UNIT_BANDWIDTH,
			has_data ? collective->algbw_bytes_per_second : NAN);
	fm_table_figure(table, is_matrix(row) ? "busiest rank" : "busbw", FM_UNIT_BANDWIDTH,
			has_data ? collective->busbw_bytes_per_second : NAN);
	fm_table_figure(table, "of link", FM_UNIT_PERCENT,
			has_data ? collective->busbw_link_share : NAN);
	for (size_t i = 0; i < FM_COUNT(percentiles); i++) {
		const struct fm_metric *metric = &fm_metrics[percentiles[i]];

		fm_table_cell(table, metric->name, FM_COLUMN_NUMBER,
			      fm_show_percentile(metric, &row->figures.latency).text);
	}
	fm_table_cell(table, "waited for", FM_COLUMN_TEXT, holdup_of(row).text);
}

static void write_table(struct fm_page *page, const struct fm_selection *rows,
			const struct fm_traits *identity, enum fm_pattern pattern, const char *what)
{
	struct fm_table table = {0};

	FM_ROWS(row, *rows)
		if (fm_row_has_pattern(row, pattern))
			add_line(&table, identity, row);
	fm_page_table(page,
		      fm_phrase("%s (%s; p50 and p99 count the slowest rank)", what,
				fm_page_unit_note(page))
			      .text,
		      &table);
}

static void write_whether_reduced(struct fm_page *page, const struct fm_selection *rows)
{
	bool moved = false;
	bool reduced = false;

	FM_ROWS(row, *rows) {
		moved |= fm_row_ok(row) && row->collective.reduced == FM_NO;
		reduced |= fm_row_ok(row) && row->collective.reduced == FM_YES;
	}
	if (moved && reduced)
		fm_page_text(page, "Cases without --reduce only moved the data. The times of the "
				   "others include the sums, in host memory.");
	else if (moved)
		fm_page_text(page, "This only moved the data, without computing the sums; --reduce "
				   "adds them.");
	else if (reduced)
		fm_page_text(page, "The times include the sums, in host memory.");
}

static void add_algorithms(struct fm_table *times, struct fm_table *rates,
			   const struct fm_group *alike)
{
	const struct fm_row *fastest = alike->members.items[0];
	struct fm_phrase label =
		fm_phrase("%s", *alike->key ? alike->key : fm_show_bytes(fastest->size).text);
	bool has_data = fastest->collective.bytes > 0;

	fm_table_line(times);
	fm_table_cell(times, "case", FM_COLUMN_KEY, label.text);
	if (has_data) {
		fm_table_line(rates);
		fm_table_cell(rates, "case", FM_COLUMN_KEY, label.text);
	}
	FM_ROWS(row, alike->members) {
		const struct fm_row_collective *own = &row->collective;

		fm_table_figure(times, own->algorithm, FM_UNIT_NS, own->time_ns);
		if (has_data)
			fm_table_figure(rates, own->algorithm, FM_UNIT_BANDWIDTH,
					own->busbw_bytes_per_second);
		if (own->time_ns < fastest->collective.time_ns)
			fastest = row;
	}
	fm_table_cell(times, "fastest", FM_COLUMN_TEXT, fastest->collective.algorithm);
}

static void write_side_by_side(struct fm_page *page, const struct fm_selection *rows,
			       const struct fm_traits *identity)
{
	struct fm_groups cases = {0};
	struct fm_table times = {0};
	struct fm_table rates = {0};

	FM_ROWS(row, *rows)
		if (fm_row_ok(row) && *row->collective.algorithm &&
		    fm_traits_vary(identity, "algorithm"))
			fm_groups_add(&cases, fm_traits_label(identity, row, "algorithm").text,
				      row);
	FM_FOR(alike, cases)
		if (alike->members.count > 1)
			add_algorithms(&times, &rates, alike);
	fm_page_table(page, "Algorithms side by side: time", &times);
	fm_page_table(page, "Algorithms side by side: busbw", &rates);
	fm_groups_free(&cases);
}

/* Each link or rank once, with the evidence from the last case that waited for it. */
static void write_holdups(struct fm_page *page, const struct fm_selection *rows,
			  const struct fm_traits *identity)
{
	struct fm_groups holdups = {0};

	FM_ROWS(row, *rows)
		if (holdup_of(row).text[0])
			fm_groups_add(&holdups, holdup_of(row).text, row);
	for (size_t i = 0; i < FM_MIN(holdups.count, (size_t)MOST_HOLDUPS_SHOWN); i++) {
		const struct fm_selection *cases = &holdups.items[i].members;
		const struct fm_row *last = cases->items[cases->count - 1];
		const struct fm_row_collective *collective = &last->collective;
		bool is_rank = *collective->slowest_rank.host;
		struct fm_phrase label = fm_traits_label(identity, last, NULL);

		fm_page_text(
			page, "The ranks waited for %s%s%s: %s%s%s%s.", is_rank ? "" : "the link ",
			holdups.items[i].key,
			cases->count > 1 ? fm_phrase(" in %zu cases", cases->count).text : "",
			(is_rank ? &collective->slowest_rank : &collective->slowest_link)->reason,
			*label.text ? " (" : "", label.text, *label.text ? ")" : "");
	}
	if (holdups.count > MOST_HOLDUPS_SHOWN)
		fm_page_text(page, "Other cases waited for %zu more links or ranks.",
			     holdups.count - MOST_HOLDUPS_SHOWN);
	fm_groups_free(&holdups);
}

void fm_write_collectives(struct fm_page *page, const struct fm_selection *rows,
			  const struct fm_traits *identity)
{
	write_table(page, rows, identity, FM_PATTERN_COLLECTIVE,
		    "Collectives: mean time, algbw and busbw as in nccl-tests");
	write_whether_reduced(page, rows);
	write_side_by_side(page, rows, identity);
	write_table(page, rows, identity, FM_PATTERN_MATRIX,
		    "Matrix: mean time until every pair's bytes have arrived");
	write_holdups(page, rows, identity);
}

static struct fm_phrase describe(const struct fm_page *page, const struct fm_row *row)
{
	const struct fm_row_collective *collective = &row->collective;
	struct fm_phrase words = fm_phrase("%s takes %s", fm_row_title(row).text,
					   fm_show(FM_UNIT_NS, collective->time_ns).text);

	if (collective->bytes <= 0)
		return words;
	return fm_phrase(
		"%s, with %s %s%s", words.text,
		is_matrix(row) ? "its busiest rank at" : "a busbw of",
		fm_show_in(page->units, FM_UNIT_BANDWIDTH, collective->busbw_bytes_per_second).text,
		fm_link_share_words(collective->busbw_link_share).text);
}

void fm_write_collectives_summary(struct fm_page *page, const struct fm_result *result)
{
	struct fm_selection rows = fm_all_rows(&result->results);
	struct fm_traits identity = fm_traits_survey(&rows);
	const struct fm_row *quickest = NULL;
	const struct fm_row *highest = NULL;

	FM_ROWS(row, rows) {
		const struct fm_row_collective *own = &row->collective;

		if (!fm_row_ok(row) || isnan(own->time_ns))
			continue;
		if (!quickest || own->time_ns < quickest->collective.time_ns)
			quickest = row;
		if (!highest ||
		    own->busbw_bytes_per_second > highest->collective.busbw_bytes_per_second)
			highest = row;
	}
	if (quickest != highest) {
		fm_page_text(page, "Highest rate: %s.", describe(page, highest).text);
		fm_page_text(page, "Shortest time: %s.", describe(page, quickest).text);
	} else if (highest) {
		fm_page_text(page, "%s.", describe(page, highest).text);
	}
	write_whether_reduced(page, &rows);
	write_holdups(page, &rows, &identity);
	fm_traits_free(&identity);
	fm_selection_free(&rows);
}
