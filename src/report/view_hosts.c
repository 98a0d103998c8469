/* The hosts of each row, from the slowest. Of many, it shows the slowest few and the spread. */
#include <stdlib.h>

#include "report/view_ranks.h"

enum { SPREAD_LINES = 2, MOST_SENTENCES = 3 };

/* For all rows together. A terminal has to be scrolled, and a page can be searched. */
static const struct room {
	size_t tables, lines;
} terminal_room = {3, 24}, page_room = {16, 256};

double fm_host_figure(const struct fm_row *row, const struct fm_row_host *host)
{
	double sent = host->sent_bytes_per_second;
	double received = host->received_bytes_per_second;

	if (fm_row_hosts_go_by_latency(row))
		return host->p99_ns;
	/* One direction of a call is often only a small request, or a small reply. */
	if (fm_row_has_pattern(row, FM_PATTERN_RPC))
		return sent + received;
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
			host->received_bytes_per_second > 0 ? host->received_bytes_per_second
							    : NAN);
	fm_table_figure(table, "p50", FM_UNIT_NS, host->p50_ns);
	fm_table_figure(table, "p99", FM_UNIT_NS, host->p99_ns);
	fm_table_cell(table, "place", FM_COLUMN_TEXT,
		      host - row->hosts.items == row->slowest_host ? "slowest" : remark);
}

static void write_hosts_of(struct fm_page *page, const struct fm_traits *identity,
			   const struct fm_row *row, size_t lines)
{
	struct fm_selection hosts = fm_hosts_from_slowest(row);
	struct fm_phrase heading = fm_phrase("Hosts: what each sent and received");
	struct fm_phrase label = fm_traits_label(identity, row, NULL);
	struct fm_table table = {0};
	bool all = hosts.count <= lines;

	FM_MEMBERS(struct fm_row_host, host, hosts) {
		struct fm_phrase remark = {""};

		if (!all && host_index == hosts.count / 2)
			remark = fm_phrase("median of %zu", hosts.count);
		else if (!all && host_index + 1 == hosts.count)
			remark = fm_phrase("fastest");
		else if (!all && host_index >= FM_MIN(lines - SPREAD_LINES, hosts.count / 2))
			continue;
		fm_table_line(&table);
		add_host(&table, row, host, remark.text);
	}
	if (*label.text)
		heading = fm_phrase("%s (%s)", heading.text, label.text);
	fm_page_table(page, heading.text, &table);
	fm_selection_free(&hosts);
}

static void add_spread(struct fm_table *table, const struct fm_traits *identity,
		       const struct fm_row *row)
{
	struct fm_selection hosts = fm_hosts_from_slowest(row);

	if (!hosts.items)
		return;

	const struct fm_row_host *first = hosts.items[0];
	bool by_latency = fm_row_hosts_go_by_latency(row);
	enum fm_unit unit = by_latency ? FM_UNIT_NS : FM_UNIT_BANDWIDTH;

	fm_table_line(table);
	fm_traits_cells(identity, row, table);
	fm_table_cell(table, "slowest", FM_COLUMN_TEXT, row->slowest_host >= 0 ? first->host : "");
	fm_table_figure(table, by_latency ? "its p99" : "lowest", unit, fm_host_figure(row, first));
	fm_table_figure(table, by_latency ? "median p99" : "median", unit,
			fm_host_figure(row, hosts.items[hosts.count / 2]));
	fm_table_figure(table, by_latency ? "best p99" : "highest", unit,
			fm_host_figure(row, hosts.items[hosts.count - 1]));
	fm_selection_free(&hosts);
}

void fm_write_hosts(struct fm_page *page, const struct fm_selection *rows,
		    const struct fm_traits *identity)
{
	const struct room *room = page->medium == &fm_terminal ? &terminal_room : &page_room;
	struct fm_selection shown = fm_rows_with_hosts(rows);
	struct fm_table table = {0};

	FM_ROWS(row, shown) {
		if (shown.count <= room->tables)
			write_hosts_of(page, identity, row, room->lines / shown.count);
		else
			add_spread(&table, identity, row);
	}
	fm_page_table(page, "Hosts: the spread of what they sent or received (--json has each one)",
		      &table);
	fm_selection_free(&shown);
}

static struct fm_phrase describe_host(const struct fm_page *page, const struct fm_row *row,
				      const struct fm_row_host *host)
{
	if (fm_row_hosts_go_by_latency(row))
		return fm_phrase("a p99 of %s", fm_show(FM_UNIT_NS, host->p99_ns).text);
	return fm_phrase(
		"%s", fm_show_in(page->units, FM_UNIT_BANDWIDTH, fm_host_figure(row, host)).text);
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
