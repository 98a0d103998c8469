/* A scan's verdict, in sentences. */
#include <stdlib.h>

#include "fabmark/hosts.h"
#include "report/matrix.h"

enum { MAX_LISTED = 100 };

struct fm_phrase fm_on_rail(const char *rail)
{
	return fm_phrase("%s%s", *rail ? " on " : "", rail);
}

static int by_name(const void *left, const void *right)
{
	return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

char *fm_group_hosts(const struct fm_host_group *group)
{
	size_t count = group->hosts.count;
	const char **names = fm_alloc(count, sizeof(*names));

	for (size_t i = 0; i < count; i++)
		names[i] = group->hosts.items[i];
	qsort((void *)names, count, sizeof(*names), by_name);

	char *folded = fm_hosts_fold(names, count);

	free((void *)names);
	return folded;
}

static void write_references(struct fm_page *page, const struct fm_verdict *verdict)
{
	FM_FOR(reference, verdict->references) {
		double median = reference->median_bytes_per_second;
		double least = reference->min_bytes_per_second;

		if (isnan(median + least + reference->median_latency_ns))
			continue;
		fm_page_text(
			page,
			"The median pair%s has %s and %s. A pair is slow below %s or above %s.",
			fm_on_rail(reference->rail).text,
			fm_show_in(page->units, FM_UNIT_BANDWIDTH_BITS, median).text,
			fm_show(FM_UNIT_NS, reference->median_latency_ns).text,
			fm_show_in(page->units, FM_UNIT_BANDWIDTH_BITS, least).text,
			fm_show(FM_UNIT_NS, reference->max_latency_ns).text);
	}
}

static void write_untested_device(struct fm_page *page, const struct fm_selection *alike)
{
	const struct fm_untested *first = alike->items[0];
	struct fm_texts hosts = {0};

	FM_MEMBERS(struct fm_untested, item, *alike)
		fm_texts_add(&hosts, *item->host ? item->host : "all hosts");
	fm_page_item(page, "%s on %s: %s", first->device, fm_list_some(&hosts).text, first->reason);
	fm_texts_free(&hosts);
}

/* Hosts that have one device untested for one reason share a line. */
static void write_untested(struct fm_page *page, const struct fm_verdict *verdict)
{
	struct fm_groups groups = {0};

	FM_FOR(item, verdict->untested)
		fm_groups_add(&groups, fm_phrase("%s\n%s", item->device, item->reason).text, item);
	if (groups.count > 0)
		fm_page_text(page, "These devices were not tested:");
	for (size_t i = 0; i < groups.count && i < MAX_LISTED; i++)
		write_untested_device(page, &groups.items[i].members);
	if (groups.count > MAX_LISTED)
		fm_page_item(page, "and %zu more; --json lists them all",
			     groups.count - MAX_LISTED);
	fm_groups_free(&groups);
}

static size_t count_bad_hosts(const struct fm_verdict *verdict)
{
	struct fm_groups hosts = {0};

	FM_FOR(host, verdict->bad_hosts)
		fm_groups_at(&hosts, fm_phrase("%lld", (long long)host->agent).text);

	size_t count = hosts.count;

	fm_groups_free(&hosts);
	return count;
}

struct fm_phrase fm_count_causes(const struct fm_verdict *verdict)
{
	const size_t counts[] = {verdict->bad_cuts.count, count_bad_hosts(verdict),
				 verdict->bad_links.count};
	static const char *const kinds[] = {"cut", "host", "link"};
	int left = (counts[0] > 0) + (counts[1] > 0) + (counts[2] > 0);
	struct fm_phrase words = {""};

	for (size_t i = 0; i < FM_COUNT(kinds); i++)
		if (counts[i] > 0)
			fm_phrase_add(
				&words, --left ? ", " : " and ",
				fm_phrase("%zu bad %s%s", counts[i], kinds[i], fm_plural(counts[i]))
					.text);
	return words;
}

static void write_headline(struct fm_page *page, const struct fm_result *result)
{
	const struct fm_verdict *verdict = result->verdict;
	struct fm_phrase bad = verdict ? fm_count_causes(verdict) : fm_phrase("%s", "");

	if (bad.text[0])
		fm_page_text(page, "%s among %zu hosts%s:", bad.text, result->agents.count,
			     result->status == FM_RESULT_INTERRUPTED ? ", so far" : "");
	else if (verdict && result->status == FM_RESULT_OK)
		fm_page_text(page, "No bad host or link among %zu hosts%s.", result->agents.count,
			     verdict->inconclusive.count ? ", but not every host could be judged"
			     : verdict->untested.count
				     ? ", but only on the devices that were tested"
				     : "");
	else
		fm_page_text(page, "The scan is incomplete, so it does not show that any host or "
				   "link is healthy.");
}

/* Says so at the first item past the limit. */
static bool has_room(struct fm_page *page, ptrdiff_t index, size_t count, const char *what)
{
	if (index == MAX_LISTED)
		fm_page_item(page, "and %zu more %s; --json lists them all", count - MAX_LISTED,
			     what);
	return index < MAX_LISTED;
}

static void write_cut(struct fm_page *page, const struct fm_bad_cut *cut)
{
	const char *name = strstr(cut->reason, cut->side.switch_name) ? "" : cut->side.switch_name;

	fm_page_item(page, "bad cut%s%s%s: %s", *name ? " at " : "", name,
		     fm_on_rail(cut->side.rail).text, cut->reason);
}

static void write_causes(struct fm_page *page, const struct fm_verdict *verdict)
{
	FM_FOR(cut, verdict->bad_cuts)
		if (has_room(page, cut - verdict->bad_cuts.items, verdict->bad_cuts.count, "cuts"))
			write_cut(page, cut);
	FM_FOR(host, verdict->bad_hosts)
		fm_page_item(page, "bad host %s%s: %s", host->host, fm_on_rail(host->rail).text,
			     host->reason);
	FM_FOR(link, verdict->bad_links)
		if (has_room(page, link - verdict->bad_links.items, verdict->bad_links.count,
			     "links"))
			fm_page_item(page, "bad link %s -> %s%s: %s", link->pair.from_host,
				     link->pair.to_host, fm_on_rail(link->pair.rail).text,
				     link->reason);
}

void fm_write_verdict(struct fm_page *page, const struct fm_result *result)
{
	const struct fm_verdict *verdict = result->verdict;

	write_headline(page, result);
	if (!verdict)
		return;
	write_causes(page, verdict);
	if (verdict->inconclusive.count > 0)
		fm_page_text(page, "These hosts could not be judged:");
	FM_FOR(host, verdict->inconclusive)
		if (has_room(page, host - verdict->inconclusive.items, verdict->inconclusive.count,
			     "hosts"))
			fm_page_item(page, "inconclusive: %s%s: %s", host->host,
				     fm_on_rail(host->rail).text, host->reason);
	write_untested(page, verdict);
	if (verdict->notices.count > 0)
		fm_page_text(page, "Also worth knowing:");
	FM_FOR(notice, verdict->notices)
		fm_page_item(page, "%s", notice->text);
	write_references(page, verdict);
}
