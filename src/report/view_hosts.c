/* The hosts of each row, from the slowest. Of many, it shows the slowest few and the spread. */
#include <stdlib.h>

#include "report/view_ranks.h"

enum {
	/* For all rows together. A terminal has to be scrolled, and a page can be searched. */
	TERMINAL_LINES = 24,
	PAGE_LINES = 256,
	SPREAD_LINES = 2,
	MOST_SENTENCES = 3,
};

double fm_host_figure(const struct fm_row *row, const struct fm_row_host *host)
{
	double sent = host->sent_bytes_per_second;
	double received = host->received_bytes_per_second;

	if (fm_row_hosts_go_by_latency(row))
		return host->p99_ns;
	return sent > 0 && received > 0 ? fmin(sent, received) : fmax(sent, received);
}

static int slowest_first(const void *a, const void *b, void *context)
{
	const struct fm_row *row = context;
	const struct fm_row_host *named = FM_ITEM(row->hosts, (size_t)row->slowest_host);
	const struct fm_row_host *one = *(const struct fm_row_host *const *)a;
	const struct fm_row_host *other = *(const struct fm_row_host *const *)b;
	double sign = fm_row_hosts_go_by_latency(row) ? -1 : 1;
	double left = fmin(sign * fm_host_figure(row, one), INFINITY);
	double right = fmin(sign * fm_host_figure(row, other), INFINITY);

	if (one == named || other == named)
		return (other == named) - (one == named);
	if (left != right)
		return left < right ? -1 : 1;
	return (one > other) - (one < other);
}

struct fm_selection fm_hosts_from_slowest(const struct fm_row *row)
{
	struct fm_selection hosts = {0};

	FM_FOR(host, row->hosts)
		fm_select(&hosts, host);
	if (hosts.count > 1)
		qsort_r((void *)hosts.items, hosts.count, sizeof(void *), slowest_first,
			(void *)row);
	return hosts;
}

struct fm_selection fm_rows_with_hosts(const struct fm_selection *rows)
{
	struct fm_traits traits = fm_traits_survey(rows);
	struct fm_groups series = {0};
	struct fm_selection chosen = {0};

	FM_ROWS(row, *rows)
		if (row->hosts.count > 1 && row->collective.bytes != 0)
			fm_groups_add(&series,
				      *row->collective.algorithm
					      ? fm_traits_label(&traits, row, "size").text
					      : row->key,
				      row);
	FM_FOR(sizes, series) {
		const struct fm_row *largest = sizes->members.items[0];

		FM_ROWS(row, sizes->members)
			largest = row->size > largest->size ? row : largest;
		fm_select(&chosen, largest);
	}
	fm_groups_free(&series);
	fm_traits_free(&traits);
	return chosen;
}

static void add_host(struct fm_table *table, const struct fm_row *row,
		     const struct fm_row_host *host, const char *remark)
{
	fm_table_cell(table, "host", FM_COLUMN_KEY, host->host);
	fm_table_figure(table, "agents", FM_UNIT_COUNT,
			host->agents.count > 1 ? (double)host->agents.count : NAN);
	fm_table_figure(table, "sent", FM_UNIT_BANDWIDTH,
			host->sent_bytes_per_second > 0 ? host->sent_bytes_per_second : NAN);
	fm_table_figure(table, "received", FM_UNIT_BANDWIDTH,
			host->received_bytes_per_second > 0 ? host->received_bytes_per_second : NAN);
	fm_table_figure(table, "p50", FM_UNIT_NS, host->p50_ns);
	fm_table_figure(table, "p99", FM_UNIT_NS, host->p99_ns);
	fm_table_cell(table, "place", FM_COLUMN_TEXT,
		      host - row->hosts.items == row->slowest_host ? "slowest" : remark);
}

static void add_hosts(struct fm_table *table, const struct fm_traits *identity,
		      const struct fm_row *row, size_t lines)
{
	struct fm_selection hosts = fm_hosts_from_slowest(row);
	bool all = hosts.count <= lines;
	size_t first = FM_MIN(lines - SPREAD_LINES, hosts.count / 2);

	FM_MEMBERS(struct fm_row_host, host, hosts) {
		struct fm_phrase remark = {""};

		if (!all && host_index == hosts.count / 2)
			remark = fm_phrase("median of %zu", hosts.count);
		else if (!all && host_index + 1 == hosts.count)
			remark = fm_phrase("fastest");
		else if (!all && host_index >= first)
			continue;
		fm_table_line(table);
		fm_traits_cells(identity, host_index == 0 ? row : NULL, table);
		add_host(table, row, host, remark.text);
	}
	fm_selection_free(&hosts);
}

void fm_write_hosts(struct fm_page *page, const struct fm_selection *rows,
		    const struct fm_traits *identity)
{
	struct fm_selection shown = fm_rows_with_hosts(rows);
	size_t lines = page->medium == &fm_terminal ? TERMINAL_LINES : PAGE_LINES;
	struct fm_table table = {0};

	FM_ROWS(row, shown)
		add_hosts(&table, identity, row, FM_MAX(lines / shown.count, SPREAD_LINES + 1U));
	fm_page_table(page, "Hosts: what each sent and received", &table);
	fm_selection_free(&shown);
}

static struct fm_phrase describe_host(const struct fm_page *page, const struct fm_row *row,
				      const struct fm_row_host *host)
{
	if (fm_row_hosts_go_by_latency(row))
		return fm_phrase("a p99 of %s", fm_show(FM_UNIT_NS, host->p99_ns).text);
	return fm_phrase("%s",
			 fm_show_in(page->units, FM_UNIT_BANDWIDTH, fm_host_figure(row, host)).text);
}

void fm_write_hosts_summary(struct fm_page *page, const struct fm_result *result)
{
	if (result->results.count > MOST_SENTENCES)
		return;
	FM_FOR(row, result->results) {
		const struct fm_row_host *slowest = FM_ITEM(row->hosts, (size_t)row->slowest_host);

		if (slowest && fm_row_ok(row) && !fm_row_is_exchange(row))
			fm_page_text(page, "The slowest of the %zu hosts%s%s is %s, with %s.",
				     row->hosts.count, result->results.count > 1 ? " in " : "",
				     result->results.count > 1 ? fm_row_title(row).text : "",
				     slowest->host, describe_host(page, row, slowest).text);
	}
}
