/* A rail's causes, in words. */
#include <stdlib.h>

#include "report/matrix.h"
#include "scan/planner.h"

enum { HOSTS_OF_A_BAD_SWITCH = 3 };

static struct fm_text show(enum fm_scan_metric metric, double value)
{
	struct fm_text share;

	if (metric != FM_SCAN_LOSS)
		return metric == FM_SCAN_LATENCY ? fm_show_time(value)
						 : fm_show_bit_rate(value * 8);
	fm_print(share.text, sizeof(share.text), value < 0.1 ? "%.2g%%" : "%.0f%%", 100 * value);
	return share;
}

/* "19.8 Mb/s against a median of 198 Mb/s" */
static char *shortfall(const struct fm_evidence *evidence, enum fm_scan_metric metric, double value)
{
	const struct fm_scan_norm *norm = &evidence->norm;
	bool asked = evidence->asked[metric] > 0;

	if (metric == FM_SCAN_LOSS)
		return value <= (float)FM_LOSS_OF_ERRORS
			       ? fm_format("a port counts errors, or a few packets are lost")
			       : fm_format("%s of packets are lost", show(metric, value).text);
	if (metric == FM_SCAN_LATENCY && !(value > norm->limit[metric]))
		return fm_format("it misses --slo");
	return fm_format("%s against a %s of %s", show(metric, value).text,
			 asked ? "limit" : "median",
			 show(metric, asked ? norm->limit[metric] : norm->median[metric]).text);
}

static uint32_t place_of(const struct fm_planner *planner, const struct fm_scan_pair *pair)
{
	return (uint32_t)(pair - planner->evidence.pairs.items);
}

static void add_link(const struct fm_planner *planner, const struct fm_scan_pair *pair, unsigned at)
{
	static const char *const words[FM_SCAN_METRICS] = {"high latency", "slow", "lossy"};
	struct fm_bad_link *link = FM_APPEND(fm_bad_link, &planner->result->verdict->bad_links);
	struct fm_way way = fm_pair_way(pair, at);
	char *figures = shortfall(&planner->evidence, way.metric, pair->cells[at].value);

	link->pair.from = way.from;
	link->pair.to = way.to;
	fm_set_text(&link->pair.from_host, fm_planner_name(planner, way.from));
	fm_set_text(&link->pair.to_host, fm_planner_name(planner, way.to));
	fm_set_text(&link->pair.rail, planner->rail);
	link->pair.finding = pair->cells[at].finding;
	if (link->pair.finding == FM_FINDING_DEAD)
		fm_set_text(&link->reason,
			    fm_planner_failure(planner, place_of(planner, pair), at));
	else
		fm_set_format(&link->reason, "%s: %s", words[way.metric], figures);
	free(figures);
}

enum direction { OUTWARD = 1, INWARD = 2, EITHER = OUTWARD | INWARD };

/* The ways in which a host or a cut can be bad, the most telling first. */
static const struct symptom {
	enum fm_finding finding;
	enum fm_scan_metric metric;
	enum direction direction;
	const char *of_host, *of_cut;
} symptoms[] = {
	{FM_FINDING_DEAD, FM_SCAN_LATENCY, EITHER, "no data passes with", "exchange no data with"},
	{FM_FINDING_DEAD, FM_SCAN_BANDWIDTH, OUTWARD, "streams fail to", "cannot stream to"},
	{FM_FINDING_DEAD, FM_SCAN_BANDWIDTH, INWARD, "streams fail from", "get no stream from"},
	{FM_FINDING_LOSSY, FM_SCAN_LOSS, EITHER, "lossy with", "have a lossy path to"},
	{FM_FINDING_SLOW, FM_SCAN_BANDWIDTH, OUTWARD, "slow to", "reach"},
	{FM_FINDING_SLOW, FM_SCAN_BANDWIDTH, INWARD, "slow from", "receive from"},
	{FM_FINDING_SLOW, FM_SCAN_LATENCY, OUTWARD, "high latency to", "have a high latency to"},
	{FM_FINDING_SLOW, FM_SCAN_LATENCY, INWARD, "high latency from", "have a high latency from"},
};

struct extent {
	const struct symptom *symptom;
	uint32_t count, peers, confirmed;
	uint32_t skipped; /* Of both: pairs that were given up without a try. */
	double typical;
	const char *failure; /* That of a case that ran, if one did. */
};

static bool shows(const struct fm_scan_pair *pair, uint32_t host, const struct symptom *symptom,
		  unsigned *at)
{
	unsigned out = fm_cell_from(pair, host, symptom->metric);
	bool outward = symptom->direction & OUTWARD && pair->cells[out].finding == symptom->finding;

	*at = outward ? out : out ^ 1;
	return outward ||
	       (symptom->direction & INWARD && pair->cells[*at].finding == symptom->finding);
}

static struct extent extent_of(const struct fm_planner *planner, uint32_t first, bool is_cut,
			       const struct symptom *symptom)
{
	const struct fm_causes *causes = &planner->causes;
	struct extent extent = {.symptom = symptom};
	struct fm_cause_walk walk = {causes, first, is_cut, 0};
	/* Those that were measured again had the path to themselves, so they give the figure. */
	double *values = fm_alloc(planner->evidence.size, sizeof(*values));
	size_t kept = 0;
	bool retried = false;
	unsigned at = 0;

	for (const struct fm_scan_pair *pair; (pair = fm_cause_next_pair(&walk));) {
		bool skipped = pair->cells[0].state == FM_CELL_GIVEN_UP;

		extent.peers++;
		extent.confirmed += fm_pair_is_confirmed(pair, false);
		if (!shows(pair, walk.host, symptom, &at))
			continue;
		if (pair->cells[at].retries > 0 && !retried) {
			retried = true;
			kept = 0;
		}
		if (retried == (pair->cells[at].retries > 0) && kept < planner->evidence.size)
			values[kept++] = pair->cells[at].value;
		extent.count++;
		extent.skipped += skipped;
		if (!extent.failure || (!skipped && extent.count == extent.skipped + 1))
			extent.failure = fm_planner_failure(planner, place_of(planner, pair),
							    fm_pair_is_silent(pair) ? 0 : at);
	}
	extent.typical = fm_scan_median(symptom->metric, values, kept);
	free(values);
	return extent;
}

/* The commonest symptom. Loss slows streams, so it goes first even if some pairs lost nothing. */
static struct extent main_extent(const struct fm_planner *planner, uint32_t first, bool is_cut)
{
	struct extent most = {.symptom = symptoms};

	for (const struct symptom *each = symptoms; each < symptoms + FM_COUNT(symptoms); each++) {
		struct extent extent = extent_of(planner, first, is_cut, each);

		if (extent.count >
		    most.count * (most.symptom->finding == FM_FINDING_LOSSY ? 1.5 : 1))
			most = extent;
	}
	return most;
}

static char *figures_of(const struct fm_planner *planner, const struct extent *extent)
{
	return extent->symptom->finding == FM_FINDING_DEAD
		       ? fm_format("%s", extent->failure)
		       : shortfall(&planner->evidence, extent->symptom->metric, extent->typical);
}

static char *host_reason(const struct fm_planner *planner, const struct extent *extent)
{
	char *figures = figures_of(planner, extent);
	char untried[48] = "";

	if (extent->skipped > 0)
		fm_print(untried, sizeof(untried), " tried (%u more skipped)", extent->skipped);

	char *reason = fm_format("%s %u of %u peers%s: %s", extent->symptom->of_host,
				 extent->count - extent->skipped, extent->peers - extent->skipped,
				 untried, figures);

	free(figures);
	return reason;
}

static void add_host(const struct fm_planner *planner, uint32_t host)
{
	struct extent extent = main_extent(planner, host, false);
	struct fm_bad_host *bad = FM_APPEND(fm_bad_host, &planner->result->verdict->bad_hosts);
	char *reason = host_reason(planner, &extent);

	bad->agent = host;
	bad->finding = extent.symptom->finding;
	fm_set_text(&bad->host, fm_planner_name(planner, host));
	fm_set_text(&bad->rail, planner->rail);
	fm_set_text(&bad->reason, reason);
	free(reason);
}

void fm_planner_describe_group(const struct fm_planner *planner, const int8_t *marks,
			       struct fm_host_group *group)
{
	const struct fm_evidence *evidence = &planner->evidence;
	const char *path = NULL;
	size_t length = fm_switch_above(evidence, marks, &path), name = length;

	while (name > 0 && path[name - 1] != '.')
		name--;
	if (length > 0)
		fm_set_format(&group->switch_name, "%.*s", (int)(length - name), path + name);
	fm_set_text(&group->rail, planner->rail);
	for (uint32_t host = 0; host < evidence->size; host++) {
		if (marks[host] > 0 ||
		    (length > 0 &&
		     fm_is_below_switch(evidence->hosts[host].switches, path, length))) {
			fm_texts_add(&group->hosts, fm_planner_name(planner, host));
			fm_counts_add(&group->agents, host);
		}
	}
}

void fm_bad_cut_explain(struct fm_bad_cut *cut, const char *evidence, const char *suspect)
{
	const struct fm_host_group *side = &cut->side;
	char *hosts = fm_group_hosts(side);

	if (*side->switch_name)
		fm_set_format(&cut->reason, "%s %s: suspect the %s of %s", hosts, evidence, suspect,
			      side->switch_name);
	else
		fm_set_format(&cut->reason, "%s %s: suspect their %s", hosts, evidence, suspect);
	free(hosts);
}

static double bandwidth_within(const struct fm_causes *causes, uint32_t cut)
{
	const struct fm_evidence *evidence = causes->evidence;
	double *values = fm_alloc(evidence->size, sizeof(*values));
	size_t count = 0;

	FM_FOR(pair, evidence->pairs)
		if (count < evidence->size && pair->finding == FM_FINDING_OK &&
		    causes->hosts[pair->a].side == cut && causes->hosts[pair->b].side == cut)
			values[count++] = fm_pair_bandwidth(pair);

	double median = fm_scan_median(FM_SCAN_BANDWIDTH, values, count);

	free(values);
	return count > 0 ? median : evidence->norm.median[FM_SCAN_BANDWIDTH];
}

static void add_cut(const struct fm_planner *planner, uint32_t first, int8_t *marks)
{
	const struct fm_causes *causes = &planner->causes;
	struct extent extent = main_extent(planner, first, true);
	const struct symptom *symptom = extent.symptom;

	if (extent.confirmed == 0)
		return;

	struct fm_bad_cut *cut = FM_APPEND(fm_bad_cut, &planner->result->verdict->bad_cuts);
	char *figures = figures_of(planner, &extent);
	char *evidence =
		symptom->finding == FM_FINDING_SLOW && symptom->metric == FM_SCAN_BANDWIDTH
			? fm_format("%s the rest at %s, against %s among themselves",
				    symptom->of_cut, show(symptom->metric, extent.typical).text,
				    show(symptom->metric, bandwidth_within(causes, first)).text)
			: fm_format("%s the rest (%s), but reach each other well", symptom->of_cut,
				    figures);

	for (uint32_t host = 0; host < planner->evidence.size; host++) {
		const struct fm_standing *own = &causes->hosts[host];

		if (own->side == first)
			marks[host] = 1;
		else
			marks[host] = (int8_t)(own->size > 1 ? -1 : 0);
	}
	cut->finding = symptom->finding;
	fm_planner_describe_group(planner, marks, &cut->side);
	fm_bad_cut_explain(cut, evidence, "uplink");
	free(evidence);
	free(figures);
}

/* Most hosts of one switch are bad, while most others are not. Returns whether that is so. */
static bool add_switch(const struct fm_planner *planner, const uint32_t *hosts, uint32_t count,
		       const bool *bad, int8_t *marks)
{
	uint32_t size = planner->evidence.size, here = 0, all = 0, example = 0;

	for (uint32_t host = 0; host < size; host++) {
		all += bad[host];
		marks[host] = 0;
	}
	for (uint32_t i = 0; i < count; i++) {
		here += bad[hosts[i]];
		example = bad[hosts[i]] ? hosts[i] : example;
		marks[hosts[i]] = 1;
	}
	if (here < HOSTS_OF_A_BAD_SWITCH || 4 * here <= 3 * count ||
	    2 * (all - here) >= size - count)
		return false;

	struct fm_bad_cut *cut = FM_APPEND(fm_bad_cut, &planner->result->verdict->bad_cuts);
	struct extent extent = main_extent(planner, example, false);
	char *reason = host_reason(planner, &extent);
	char *evidence = fm_format("share a switch, and %u of them are bad (%s: %s)", here,
				   fm_planner_name(planner, example), reason);

	cut->finding = extent.symptom->finding;
	fm_planner_describe_group(planner, marks, &cut->side);
	fm_bad_cut_explain(cut, evidence, "ports and uplinks");
	free(evidence);
	free(reason);
	return true;
}

static void add_hosts(const struct fm_planner *planner, int8_t *marks)
{
	const struct fm_evidence *evidence = &planner->evidence;
	bool *bad = fm_alloc(evidence->size, sizeof(*bad));

	for (uint32_t host = 0; host < evidence->size; host++)
		bad[host] = planner->causes.hosts[host].round > 0 &&
			    main_extent(planner, host, false).confirmed > 0;
	for (uint32_t first = 0, end = 0; first < evidence->size; first = end) {
		const char *path = evidence->hosts[planner->order[first]].switches;

		while (end < evidence->size &&
		       strcmp(evidence->hosts[planner->order[end]].switches, path) == 0)
			end++;
		if (*path && add_switch(planner, planner->order + first, end - first, bad, marks))
			for (uint32_t i = first; i < end; i++)
				bad[planner->order[i]] = false;
	}
	for (uint32_t host = 0; host < evidence->size; host++)
		if (bad[host])
			add_host(planner, host);
	free(bad);
}

void fm_planner_report_causes(struct fm_planner *planner, bool *unfit)
{
	const struct fm_evidence *evidence = &planner->evidence;
	int8_t *marks = fm_alloc(evidence->size, sizeof(*marks));
	unsigned cell = 0;

	add_hosts(planner, marks);
	for (uint32_t host = 0; host < evidence->size; host++) {
		unfit[host] = evidence->hosts[host].lost || planner->causes.hosts[host].round > 0;
		if (fm_causes_is_cut(&planner->causes, host))
			add_cut(planner, host, marks);
		for (uint32_t i = 0; i < evidence->hosts[host].pair_count; i++)
			if (fm_causes_is_bad_link(&planner->causes,
						  fm_host_pair_at(evidence, host, i), host, &cell))
				add_link(planner, fm_host_pair_at(evidence, host, i), cell);
	}
	fm_planner_report_doubts(planner, unfit);
	free(marks);
}
