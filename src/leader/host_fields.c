#include "leader/host_fields.h"

#include <stdlib.h>

#include "fabmark/metric.h"
#include "leader/link_share.h"

/* A difference smaller than this may be noise. */
static const double clearly_lower = 0.8;

/* The flows that a host initiates, and those of which it is the target. */
enum { AS_INITIATOR, AS_TARGET, ROLES };

struct host_flows {
	double bytes[ROLES], count[ROLES];
	struct fm_figures
		timed; /* What it initiated, or of calls each request that it sent or served. */
};

/* The place in `hosts` of each end of the first rail. */
static size_t *add_hosts(const struct fm_record *record, struct fm_row *row)
{
	size_t agents = fm_record_agent_count(record);
	size_t *places = fm_alloc(agents, sizeof(*places));
	bool one_host = true;

	for (size_t i = 0; i < agents; i++)
		one_host &= record->ends[i].host_id == 0;
	for (size_t i = 0; i < agents; i++) {
		const struct fm_end *end = &record->ends[i];
		bool is_first = one_host || end->host_id >= i;

		places[i] = is_first ? row->hosts.count : places[end->host_id];
		if (is_first)
			FM_APPEND(fm_row_host, &row->hosts);

		struct fm_row_host *host = &row->hosts.items[places[i]];

		fm_set_text(&host->host, is_first ? fm_end_name(end) : end->host);
		fm_counts_add(&host->agents, end->agent);
	}
	return places;
}

static void add_up(const struct fm_record *record, const struct fm_row *row, const size_t *places,
		   struct host_flows *hosts)
{
	bool calls = record->entry->settings.pattern == FM_PATTERN_RPC;

	FM_FOR(flow, row->flows) {
		size_t index = (size_t)(flow - row->flows.items);
		const int64_t agents[ROLES] = {flow->from, flow->to};

		for (size_t role = 0; role < ROLES; role++) {
			const struct fm_end *end = fm_record_end(record, 0, (uint32_t)agents[role]);
			struct host_flows *host = &hosts[places[end - record->ends]];

			host->bytes[role] += flow->figures.bytes_per_second;
			host->count[role]++;
			for (size_t rail = 0; calls && rail < record->rail_count; rail++)
				fm_figures_merge(&host->timed,
						 &record->flows[rail * row->flows.count + index]);
		}
	}
	for (size_t i = 0; !calls && i < record->end_count; i++)
		fm_figures_merge(&hosts[places[i % fm_record_agent_count(record)]].timed,
				 &record->ends[i].figures);
}

static void describe(const struct fm_record *record, const struct host_flows *flows,
		     const double fractions[FM_DIRECTIONS], struct fm_row_host *host)
{
	struct fm_latency latency;

	host->sent_bytes_per_second = fractions[FM_SENT] * flows->bytes[AS_INITIATOR] +
				      fractions[FM_RECEIVED] * flows->bytes[AS_TARGET];
	host->received_bytes_per_second = fractions[FM_RECEIVED] * flows->bytes[AS_INITIATOR] +
					  fractions[FM_SENT] * flows->bytes[AS_TARGET];
	/* Only the first rank holds the times of an exchange, and they are everyone's. */
	if (fm_pattern_is_exchange(record->entry->settings.pattern))
		return;
	FM_INIT(fm_latency, &latency);
	fm_samples_describe(&flows->timed.latency, NULL,
			    fm_missing(&record->reading, &flows->timed.tally), &latency);
	host->p50_ns = latency.p50_ns;
	host->p99_ns = latency.p99_ns;
	FM_CLEAR(fm_latency, &latency);
}

/* NAN if it has no such flow. */
static double mean_rate(const struct host_flows *host, size_t role)
{
	return host->bytes[role] / host->count[role];
}

static int64_t lowest_in_role(const struct host_flows *hosts, size_t count, size_t role)
{
	int64_t lowest = FM_NO_COUNT;

	for (size_t i = 0; i < count; i++)
		if (mean_rate(&hosts[i], role) <
		    (lowest < 0 ? INFINITY : mean_rate(&hosts[lowest], role)))
			lowest = (int64_t)i;
	return lowest;
}

/*
 * A slow flow lowers the figures of both its ends. It counts against the sender, unless the
 * receiver is clearly slower, or is as slow and also sends slowly.
 */
static int64_t slowest_by_rate(const struct host_flows *hosts, size_t count, size_t sending)
{
	size_t receiving = ROLES - 1 - sending;
	int64_t sender = lowest_in_role(hosts, count, sending);
	int64_t receiver = lowest_in_role(hosts, count, receiving);
	size_t senders = 0;

	if (sender < 0 || receiver < 0)
		return FM_NO_COUNT;
	for (size_t i = 0; i < count; i++)
		senders += hosts[i].count[sending] > 0;

	double sent = mean_rate(&hosts[sender], sending);
	double received = mean_rate(&hosts[receiver], receiving);
	bool both_ways = clearly_lower * received < sent &&
			 mean_rate(&hosts[receiver], sending) <
				 clearly_lower * mean_rate(&hosts[sender], receiving);

	return senders == 1 || received < clearly_lower * sent || both_ways ? receiver : sender;
}

/* The tail of a slow server's calls is also that of its client's, so the median breaks a tie. */
static bool is_slower(const struct fm_row_host *host, const struct fm_row_host *than)
{
	if (!than)
		return host->p99_ns > 0;
	if (host->p99_ns == than->p99_ns)
		return host->p50_ns > than->p50_ns;
	return host->p99_ns > than->p99_ns;
}

static int64_t slowest_by_latency(const struct fm_row *row)
{
	const struct fm_row_host *slowest = NULL;

	FM_FOR(host, row->hosts)
		if (is_slower(host, slowest))
			slowest = host;
	return slowest ? slowest - row->hosts.items : FM_NO_COUNT;
}

/* In an exchange, all go at the pace of the slowest, so their rates do not tell which that is. */
static int64_t waited_for(const struct fm_record *record, const struct fm_row *row,
			  const size_t *places)
{
	int64_t agent =
		FM_MAX(row->collective.slowest_rank.rank, row->collective.slowest_link.from);

	if (agent < 0)
		return FM_NO_COUNT;
	return (int64_t)places[fm_record_end(record, 0, (uint32_t)agent) - record->ends];
}

void fm_record_set_hosts(const struct fm_record *record, struct fm_row *row)
{
	const struct fm_settings *settings = &record->entry->settings;
	double fractions[FM_DIRECTIONS];

	if (!fm_record_measured(record) || fm_record_agent_count(record) <= 2 ||
	    row->flows.count == 0)
		return;

	size_t *places = add_hosts(record, row);
	struct host_flows *hosts = fm_alloc(row->hosts.count, sizeof(*hosts));

	fm_record_split_by_direction(record, fractions);
	add_up(record, row, places, hosts);
	for (size_t i = 0; i < row->hosts.count; i++) {
		describe(record, &hosts[i], fractions, &row->hosts.items[i]);
		fm_figures_free(&hosts[i].timed);
	}
	if (fm_pattern_is_exchange(settings->pattern))
		row->slowest_host = waited_for(record, row, places);
	else if (fm_row_hosts_go_by_latency(row))
		row->slowest_host = slowest_by_latency(row);
	else
		row->slowest_host = slowest_by_rate(
			hosts, row->hosts.count,
			fractions[FM_SENT] >= fractions[FM_RECEIVED] ? AS_INITIATOR : AS_TARGET);
	free(hosts);
	free(places);
}
