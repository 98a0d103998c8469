/* What a scan measured under load, and the pairs that lost packets. */
#include <stdlib.h>

#include "report/matrix.h"
#include "scan/signs.h"

enum { MAX_GROUPS = 16, MAX_LOSSY = 10, HOSTS_WIDTH = 40 };

static void write_bisection(struct fm_page *page, const char *where,
			    const struct fm_bisection *bisection)
{
	struct fm_phrase words = {""};

	if (isnan(bisection->bytes_per_second))
		return;
	if (bisection->pairs > 0)
		words = fm_phrase(" in %s pair%s at once", fm_show_count(bisection->pairs).text,
				  fm_plural((uint64_t)bisection->pairs));
	if (!isnan(bisection->share))
		words = fm_phrase("%s, or %s of what that many median pairs carry", words.text,
				  fm_show(FM_UNIT_PERCENT, bisection->share).text);
	fm_page_text(
		page, "The bisection bandwidth%s is %s%s.", where,
		fm_show_in(page->units, FM_UNIT_BANDWIDTH_BITS, bisection->bytes_per_second).text,
		words.text);
}

static void write_bisections(struct fm_page *page, const struct fm_verdict *verdict)
{
	size_t rails = verdict->references.count, measured = 0;

	if (rails <= 1) {
		write_bisection(page, "", &verdict->bisection);
		return;
	}
	FM_FOR(reference, verdict->references) {
		write_bisection(page, fm_on_rail(reference->rail).text, &reference->bisection);
		if (!isnan(reference->bisection.bytes_per_second))
			measured++;
	}
	if (measured == 0 || measured == rails)
		write_bisection(page, " of all rails", &verdict->bisection);
	else if (measured > 1)
		write_bisection(page, fm_phrase(" of %zu of the %zu rails", measured, rails).text,
				&verdict->bisection);
}

/* Cut inside a number, a list would name a host that is not in it. */
static struct fm_phrase first_hosts(const char *list)
{
	const char *comma = strlen(list) > HOSTS_WIDTH ? memrchr(list, ',', HOSTS_WIDTH - 4) : NULL;

	return comma ? fm_phrase("%.*s,...", (int)(comma - list), list)
		     : fm_text_shortened(list, HOSTS_WIDTH);
}

static void add_group(struct fm_table *table, const struct fm_scan_group *group)
{
	const struct fm_texts *hosts = &group->group.hosts;
	char *names = fm_group_hosts(&group->group);
	double ratio = group->oversubscription;

	fm_table_line(table);
	fm_table_cell(table, "hosts", FM_COLUMN_KEY, first_hosts(names).text);
	fm_table_cell(table, "switch", FM_COLUMN_TEXT, group->group.switch_name);
	fm_table_cell(table, "rail", FM_COLUMN_TEXT, group->group.rail);
	fm_table_figure(table, "size", FM_UNIT_COUNT, (double)hosts->count);
	fm_table_figure(table, "uplink under load", FM_UNIT_BANDWIDTH_BITS,
			group->bytes_per_second);
	fm_table_cell(table, "oversubscription", FM_COLUMN_NUMBER,
		      ratio > 0 ? fm_phrase("%.1f:1", ratio).text : "");
	free(names);
}

static int most_oversubscribed_first(const void *left, const void *right)
{
	const struct fm_scan_group *const *a = left, *const *b = right;
	double one = fmax((*a)->oversubscription, 0), other = fmax((*b)->oversubscription, 0);

	return islessgreater(one, other) ? (one < other) - (one > other) : (*a > *b) - (*a < *b);
}

static void write_groups(struct fm_page *page, const struct fm_verdict *verdict)
{
	struct fm_selection groups = {0};
	struct fm_table table = {0};
	struct fm_phrase heading = fm_phrase("Groups of hosts that share an uplink");
	size_t loaded = 0;

	FM_FOR(group, verdict->groups)
		fm_select(&groups, group);
	if (groups.count > MAX_GROUPS) {
		qsort((void *)groups.items, groups.count, sizeof(*groups.items),
		      most_oversubscribed_first);

		const struct fm_scan_group *middle = groups.items[groups.count / 2];

		heading = fm_phrase("The %d most oversubscribed of %zu groups", MAX_GROUPS,
				    groups.count);
		if (middle->oversubscription > 0)
			heading = fm_phrase("%s (the median is %.1f:1)", heading.text,
					    middle->oversubscription);
		groups.count = MAX_GROUPS;
	}
	FM_MEMBERS(struct fm_scan_group, group, groups) {
		add_group(&table, group);
		if (!isnan(group->bytes_per_second))
			loaded++;
	}
	fm_page_table(page, heading.text, &table);
	if (loaded > 0 && loaded < groups.count)
		fm_page_text(page, "A group has no figures if the others had too few usable hosts "
				   "to load its uplink.");
	fm_selection_free(&groups);
}

static double errors_in(struct fm_scan_signs signs)
{
	return fmax(signs.errors[0], 0) + fmax(signs.errors[1], 0);
}

static void add_loss(struct fm_table *table, const struct fm_row *row, struct fm_scan_signs signs)
{
	double errors = errors_in(signs);

	fm_table_line(table);
	fm_table_cell(table, "from", FM_COLUMN_KEY, row->pair.from_host);
	fm_table_cell(table, "to", FM_COLUMN_KEY, row->pair.to_host);
	fm_table_cell(table, "rail", FM_COLUMN_TEXT, row->pair.rail);
	fm_table_cell(table, "case", FM_COLUMN_TEXT, row->name);
	fm_table_figure(table, "packets", FM_UNIT_COUNT, signs.packets);
	fm_table_figure(table, "lost", FM_UNIT_COUNT, signs.lost);
	fm_table_cell(table, "share", FM_COLUMN_NUMBER,
		      signs.packets > 0 && signs.lost >= 0
			      ? fm_phrase("%.2f%%", 100 * signs.lost / signs.packets).text
			      : "");
	fm_table_figure(table, "port errors", FM_UNIT_COUNT, errors > 0 ? errors : NAN);
}

static void write_loss(struct fm_page *page, const struct fm_result *result)
{
	struct fm_table table = {0};
	size_t count = 0;

	FM_FOR(row, result->results) {
		struct fm_scan_signs signs =
			fm_scan_signs_of(row, (uint32_t)row->pair.from, (uint32_t)row->pair.to);

		/* A pair may have been found lossy by another try than the one that its row has. */
		if (row->pair.finding == FM_FINDING_LOSSY &&
		    (signs.lost > 0 || errors_in(signs) > 0) && count++ < MAX_LOSSY)
			add_loss(&table, row, signs);
	}
	fm_page_table(page,
		      count > MAX_LOSSY || result->pairs ? "Some of the cases that lost packets"
							 : "Cases that lost packets",
		      &table);
}

void fm_write_evidence(struct fm_page *page, const struct fm_result *result)
{
	const struct fm_verdict *verdict = result->verdict;

	if (!verdict)
		return;
	write_bisections(page, verdict);
	write_groups(page, verdict);
	write_loss(page, result);
}
