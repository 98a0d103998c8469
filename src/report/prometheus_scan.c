/* A scan's metrics. They are per host and rail, so that their number does not grow with pairs. */
#include <stdlib.h>

#include "fabmark/pairs.h"
#include "report/launch.h"
#include "report/prometheus.h"
#include "report/view.h"

enum { SEND, RECEIVE, DIRECTIONS };

static const char *const direction_names[] = {"send", "receive"};

struct scan_host {
	char *label;
	bool bad, cut_off, inconclusive; /* These and the next on the current rail. */
	size_t bad_links;
};

struct scan_hosts {
	FM_ITEMS(struct scan_host);
};

/* An agent on the leader's own machine has only a name, such as "agent 0". */
static struct fm_phrase host_name(const struct fm_result *result, size_t index)
{
	const struct fm_result_agent *agent = &result->agents.items[index];
	struct fm_phrase host = fm_agent_host(agent);

	return host.text[0] && !fm_agent_is_local(agent) ? host
							 : fm_agent_name(result, (int64_t)index);
}

/* A host's rank changes from job to job, so its label has a number only if its name repeats. */
static struct scan_hosts name_hosts(const struct fm_result *result)
{
	struct scan_hosts hosts = {.items = fm_alloc(result->agents.count, sizeof(*hosts.items)),
				   .count = result->agents.count};
	struct fm_groups names = {0};

	for (size_t i = 0; i < hosts.count; i++)
		fm_groups_add(&names, host_name(result, i).text, &hosts.items[i]);
	FM_FOR(name, names)
		FM_MEMBERS(struct scan_host, host, name->members) {
			ptrdiff_t agent = host - hosts.items;

			hosts.items[agent].label =
				name->members.count > 1
					? fm_format("%s (agent %td)", name->key, agent)
					: fm_format("%s", name->key);
		}
	fm_groups_free(&names);
	return hosts;
}

/* A finding without a rail concerns all. For one of another rail, this gives `elsewhere`. */
static struct scan_host *host_on(const struct scan_hosts *hosts, const char *rail, int64_t agent,
				 const char *its_rail, struct scan_host *elsewhere)
{
	bool here = agent >= 0 && (size_t)agent < hosts->count &&
		    (!*its_rail || strcmp(its_rail, rail) == 0);

	return here ? &hosts->items[agent] : elsewhere;
}

static void mark_hosts(const struct fm_verdict *verdict, const char *rail, struct scan_hosts *hosts)
{
	struct scan_host other = {0};

	FM_FOR(host, *hosts)
		*host = (struct scan_host){.label = host->label};
	FM_FOR(bad, verdict->bad_hosts)
		host_on(hosts, rail, bad->agent, bad->rail, &other)->bad = true;
	FM_FOR(busy, verdict->inconclusive)
		host_on(hosts, rail, busy->agent, busy->rail, &other)->inconclusive = true;
	FM_FOR(link, verdict->bad_links) {
		host_on(hosts, rail, link->pair.from, link->pair.rail, &other)->bad_links++;
		host_on(hosts, rail, link->pair.to, link->pair.rail, &other)->bad_links++;
	}
	FM_FOR(cut, verdict->bad_cuts)
		FM_FOR(agent, cut->side.agents)
			host_on(hosts, rail, *agent, cut->side.rail, &other)->cut_off = true;
}

/* A scan that did not finish has not shown that anything is healthy, so it gives no 0. */
static double count_found(const struct fm_result *result, size_t count)
{
	return count > 0 || result->status == FM_RESULT_OK ? (double)count : NAN;
}

static void expose_marks(struct fm_exposition *to, const struct fm_result *result,
			 const struct scan_host *host)
{
	fm_expose(to, "scan_host_bad", "1 if the scan found the host slow or dead.", NULL,
		  count_found(result, host->bad));
	fm_expose(to, "scan_host_bad_links", "Bad links to or from the host.", NULL,
		  count_found(result, host->bad_links));
	fm_expose(to, "scan_host_behind_bad_cut", "1 if the host is on the far side of a bad cut.",
		  NULL, count_found(result, host->cut_off));
	fm_expose(to, "scan_host_inconclusive", "1 if the host was too busy to be judged.", NULL,
		  count_found(result, host->inconclusive));
}

/* A figure that another device carried is not this rail's. */
static void keep_value(const struct fm_pair_cell *cell, enum fm_pair_case kind,
		       struct fm_sample *sample)
{
	if (cell && cell->values[kind] > 0 && !cell->marks[kind].rerouted)
		sample->values[sample->count++] = cell->values[kind];
}

/* `sample` has room for a value per host. */
static void expose_pairs(struct fm_exposition *to, const struct fm_rail_pairs *rail, size_t host,
			 size_t hosts, struct fm_sample sample)
{
	static const char bandwidth[] = "A host's bandwidth, over the pairs that it is in.";
	static const char latency[] = "A host's median latency, over the pairs that it starts.";

	for (size_t way = 0; way < DIRECTIONS; way++) {
		sample.count = 0;
		for (size_t peer = 0; peer < hosts; peer++)
			keep_value(way == SEND ? fm_pairs_find(rail, host, peer)
					       : fm_pairs_find(rail, peer, host),
				   FM_PAIR_BANDWIDTH, &sample);
		if (sample.count == 0)
			continue;
		/* It sorts the values. */
		fm_expose(to, "scan_host_bytes_per_second", bandwidth,
			  FM_LABELS("direction", direction_names[way], "statistic", "median"),
			  fm_estimate_median(sample.values, sample.count).median);
		fm_expose(to, "scan_host_bytes_per_second", bandwidth,
			  FM_LABELS("direction", direction_names[way], "statistic", "min"),
			  sample.values[0]);
	}
	sample.count = 0;
	for (size_t peer = 0; peer < hosts; peer++)
		keep_value(fm_pairs_find(rail, host, peer), FM_PAIR_LATENCY, &sample);
	if (sample.count == 0)
		return;
	fm_expose(to, "scan_host_latency_seconds", latency, FM_LABELS("statistic", "median"),
		  fm_estimate_median(sample.values, sample.count).median / 1e9);
	fm_expose(to, "scan_host_latency_seconds", latency, FM_LABELS("statistic", "max"),
		  sample.values[sample.count - 1] / 1e9);
}

/* `pairs` is NULL if nothing was measured. */
static void expose_hosts(struct fm_exposition *to, const struct fm_result *result,
			 const struct fm_rail_pairs *pairs, struct scan_hosts *hosts)
{
	const char *rail = pairs ? pairs->name : "";
	struct fm_sample room = {fm_alloc(hosts->count, sizeof(double)), 0};

	mark_hosts(result->verdict, rail, hosts);
	for (size_t i = 0; i < hosts->count; i++) {
		fm_exposition_scope(to, FM_LABELS("host", hosts->items[i].label, "rail", rail));
		expose_marks(to, result, &hosts->items[i]);
		if (pairs)
			expose_pairs(to, pairs, i, hosts->count, room);
	}
	free(room.values);
}

static void expose_verdict(struct fm_exposition *to, const struct fm_result *result)
{
	const struct fm_verdict *verdict = result->verdict;
	const struct {
		const char *name, *help;
		size_t count;
	} counts[] = {
		{"scan_bad_hosts", "Bad hosts, once per rail.", verdict->bad_hosts.count},
		{"scan_bad_links", "Bad links between two hosts.", verdict->bad_links.count},
		{"scan_bad_cuts", "Bad cuts between groups of hosts.", verdict->bad_cuts.count},
		{"scan_inconclusive_hosts", "Hosts that were too busy to be judged, once per rail.",
		 verdict->inconclusive.count},
		{"scan_untested_devices", "Devices that the scan did not test.",
		 verdict->untested.count},
	};

	for (size_t i = 0; i < FM_COUNT(counts); i++)
		fm_expose(to, counts[i].name, counts[i].help, NULL,
			  count_found(result, counts[i].count));
	fm_expose(to, "scan_bisection_bytes_per_second",
		  "What one half of the hosts sends to the other at once, on all rails.", NULL,
		  verdict->bisection.bytes_per_second);
	fm_expose(to, "scan_bisection_ratio",
		  "The bisection as a share of what that many median pairs carry.", NULL,
		  verdict->bisection.share);
	FM_FOR(reference, verdict->references) {
		fm_exposition_scope(to, FM_LABELS("rail", reference->rail));
		fm_expose(to, "scan_median_bytes_per_second", "The median bandwidth of all pairs.",
			  NULL, reference->median_bytes_per_second);
		fm_expose(to, "scan_median_latency_seconds", "The median latency of all pairs.",
			  NULL, reference->median_latency_ns / 1e9);
		if (*reference->rail)
			fm_expose(to, "scan_rail_bisection_bytes_per_second",
				  "The bisection of one rail.", NULL,
				  reference->bisection.bytes_per_second);
	}
}

void fm_expose_scan(struct fm_exposition *exposition, const struct fm_result *result)
{
	struct fm_scan_pairs scratch = {0};
	const struct fm_scan_pairs *pairs = fm_pairs_of(result, &scratch);
	struct scan_hosts hosts = name_hosts(result);

	expose_verdict(exposition, result);
	FM_FOR(rail, pairs->rails)
		expose_hosts(exposition, result, rail, &hosts);
	if (pairs->rails.count == 0)
		expose_hosts(exposition, result, NULL, &hosts);
	FM_FOR(host, hosts)
		free(host->label);
	free(hosts.items);
	FM_CLEAR(fm_scan_pairs, &scratch);
}
