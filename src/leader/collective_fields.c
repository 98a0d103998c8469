#include "leader/collective_fields.h"

#include <stdlib.h>

#include "fabmark/clock.h"
#include "fabmark/collective.h"
#include "leader/holdup.h"

/* One stall of the scheduler could decide anything shorter. */
#define LEAST_EVIDENCE_NS (50 * FM_MILLISECOND)

int fm_record_add_exchange(struct fm_record *record, size_t end,
			   const struct fm_report_exchange *exchange)
{
	struct fm_end_exchange *own = &record->ends[end].exchange;
	size_t flows = record->entry->flow_count;

	own->iterations += fm_or_zero(exchange->iterations);
	own->timed_ns += fm_or_zero(exchange->timed_ns);
	own->reducing_ns += fm_or_zero(exchange->reducing_ns);
	own->paused_ns += fm_or_zero(exchange->paused_ns);
	FM_FOR(inflow, exchange->inflows) {
		if (inflow->flow < 0 || (size_t)inflow->flow >= flows)
			return -1;
		if (!record->inflows)
			record->inflows =
				fm_alloc(fm_record_flow_count(record), sizeof(*record->inflows));

		size_t rail = end / fm_record_agent_count(record);
		struct fm_inflow *total = &record->inflows[rail * flows + (size_t)inflow->flow];

		total->busy_ns += fm_or_zero(inflow->busy_ns);
		total->bytes += fm_or_zero(inflow->bytes);
	}
	return 0;
}

void fm_entry_identify_collective(const struct fm_entry *entry, struct fm_row *row)
{
	const struct fm_settings *settings = &entry->settings;
	struct fm_row_collective *out = &row->collective;

	if (!fm_pattern_is_exchange(settings->pattern))
		return;
	fm_set_text(&row->window, NULL);
	out->ranks = (int64_t)entry->members.count;
	out->bytes = (int64_t)fm_entry_exchange_bytes(entry);
	if (settings->pattern == FM_PATTERN_MATRIX) {
		fm_set_text(&out->name, fm_pattern_names[FM_PATTERN_MATRIX]);
		return;
	}
	fm_set_text(&out->name, fm_collective_names[settings->collective]);
	fm_set_text(&out->algorithm, fm_algorithm_names[settings->algorithm]);
	if (fm_collective_reduces(settings->collective))
		out->reduced = settings->reduce;
	if (settings->collective == FM_COLLECTIVE_BARRIER)
		row->size = FM_NO_COUNT;
}

/* The bytes per iteration that busbw stands for. */
static double bus_bytes(const struct fm_entry *entry, double bytes)
{
	if (entry->settings.pattern == FM_PATTERN_COLLECTIVE)
		return bytes * fm_collective_bus_factor(entry->settings.collective,
							(uint32_t)entry->members.count);

	double *sent = fm_alloc(FM_MAX_AGENTS, sizeof(*sent));
	double *received = fm_alloc(FM_MAX_AGENTS, sizeof(*received));
	double most = 0;

	for (const struct fm_flow *flow = entry->flows; flow < entry->flows + entry->flow_count;
	     flow++) {
		sent[flow->from] += (double)flow->bytes;
		received[flow->to] += (double)flow->bytes;
		most = fmax(most, fmax(sent[flow->from], received[flow->to]));
	}
	free(sent);
	free(received);
	return most;
}

/* That of the slowest rank, over all its rails; 0 if any is not known. */
static double line_rate(const struct fm_record *record)
{
	size_t agents = fm_record_agent_count(record);
	double slowest = INFINITY;

	for (size_t agent = 0; agent < agents; agent++) {
		double speed = 0;

		for (size_t end = agent; end < record->end_count; end += agents) {
			if (record->ends[end].offer.link_speed == 0)
				return 0;
			speed += (double)record->ends[end].offer.link_speed;
		}
		slowest = fmin(slowest, speed);
	}
	return slowest;
}

/* The ends of one host on one rail are taken to share a port. */
static size_t port_of(const struct fm_record *record, const struct fm_end *end)
{
	size_t agents = fm_record_agent_count(record);

	return (size_t)(end - record->ends) / agents * agents + end->host_id % agents;
}

struct port_traffic {
	double sent, received, largest;
	size_t flows; /* That one end starts, whatever they carry. */
};

/* A broadcast's data starts at its root, and that of a tree's sums at the leaves. */
static bool only_relays(const struct fm_entry *entry, const struct fm_end *sender, size_t flows)
{
	bool is_root = sender->agent == entry->members.agents[0];

	if (entry->settings.pattern == FM_PATTERN_MATRIX)
		return false;
	if (entry->settings.collective == FM_COLLECTIVE_BROADCAST)
		return !is_root;
	return entry->settings.algorithm == FM_ALGORITHM_TREE && (is_root || flows > 1);
}

static size_t list_links(const struct fm_record *record, double timed_ns,
			 struct fm_link_evidence *links)
{
	struct port_traffic *ports = fm_alloc(record->end_count, sizeof(*ports));
	size_t count = 0;

	for (size_t i = 0; record->inflows && i < fm_record_flow_count(record); i++) {
		struct fm_flow_ends ends = fm_record_flow_ends(record, i);
		struct port_traffic *near = &ports[port_of(record, ends.from)];
		double bytes = (double)record->inflows[i].bytes;

		ports[ends.from - record->ends].flows++;
		if (bytes == 0 || ends.from->host_id == ends.to->host_id)
			continue;
		near->sent += bytes;
		near->largest = fmax(near->largest, bytes);
		ports[port_of(record, ends.to)].received += bytes;
		links[count++] = (struct fm_link_evidence){
			.from = (size_t)(ends.from - record->ends),
			.to = (size_t)(ends.to - record->ends),
			.busy_share = (double)record->inflows[i].busy_ns / timed_ns,
			.bytes = bytes,
		};
	}
	for (struct fm_link_evidence *link = links; link < links + count; link++) {
		const struct fm_end *from = &record->ends[link->from];

		link->sent_bytes = ports[port_of(record, from)].sent;
		link->largest_bytes = ports[port_of(record, from)].largest;
		link->received_bytes = ports[port_of(record, &record->ends[link->to])].received;
		link->relays = only_relays(record->entry, from, ports[link->from].flows);
	}
	free(ports);
	return count;
}

static void set_evidence(const struct fm_record *record, const struct fm_end *end,
			 const struct fm_holdup *found, struct fm_row_holdup *out)
{
	out->busy_share = found->share;
	out->others_busy_share = found->usual_share;
	if (record->rail_count > 1)
		fm_set_text(&out->rail, end->offer.device.name);
}

static void name_link(const struct fm_record *record, const struct fm_link_evidence *link,
		      const struct fm_holdup *found, struct fm_row_holdup *out)
{
	const struct fm_end *from = &record->ends[link->from];
	const struct fm_end *to = &record->ends[link->to];

	out->from = from->agent;
	out->to = to->agent;
	fm_set_text(&out->from_host, fm_end_name(from));
	fm_set_text(&out->to_host, fm_end_name(to));
	set_evidence(record, from, found, out);
	fm_set_format(&out->reason,
		      "it had data on its way %.0f%% of the time, and the median link %.0f%%",
		      100 * found->share, 100 * found->usual_share);
	if (found->slow_links > 1 && found->rank == FM_NO_HOLDUP)
		fm_set_format(&out->reason, "%s; it is the slowest of %zu slow links", out->reason,
			      found->slow_links);
}

static void name_rank(const struct fm_record *record, const struct fm_holdup *found,
		      const struct fm_row_holdup *link, struct fm_row_holdup *out)
{
	const struct fm_end *end = &record->ends[found->rank];

	out->rank = end->agent;
	fm_set_text(&out->host, fm_end_name(end));
	set_evidence(record, end, found, out);
	if (found->link != FM_NO_HOLDUP)
		fm_set_format(
			&out->reason,
			"the %zu slow flows all start or end there. The slowest is %s -> %s: %s",
			found->slow_links, link->from_host, link->to_host, link->reason);
	else
		fm_set_format(&out->reason,
			      "it was %s %.0f%% of the time, and the median rank %.0f%%",
			      end->exchange.reducing_ns > end->exchange.paused_ns
				      ? "computing sums"
				      : "not polling the network",
			      100 * found->share, 100 * found->usual_share);
}

static void set_holdup(const struct fm_record *record, double timed_ns,
		       struct fm_row_collective *out)
{
	struct fm_link_evidence *links = fm_alloc(fm_record_flow_count(record), sizeof(*links));
	double *absent = fm_alloc(record->end_count, sizeof(*absent));

	for (size_t i = 0; i < record->end_count; i++) {
		const struct fm_end_exchange *own = &record->ends[i].exchange;

		absent[i] = fmin((double)(own->reducing_ns + own->paused_ns) / timed_ns, 1);
	}

	struct fm_holdup found = fm_find_holdup(&(struct fm_holdup_evidence){
		links, list_links(record, timed_ns, links), absent, record->end_count});

	found.share = fmin(found.share, 1);
	found.usual_share = fmin(found.usual_share, 1);
	if (found.link != FM_NO_HOLDUP)
		name_link(record, &links[found.link], &found, &out->slowest_link);
	if (found.rank != FM_NO_HOLDUP)
		name_rank(record, &found, &out->slowest_link, &out->slowest_rank);
	free(absent);
	free(links);
}

void fm_record_set_collective(const struct fm_record *record, struct fm_row *row)
{
	struct fm_row_collective *out = &row->collective;
	struct fm_end_exchange whole = {0};
	bool all_reported = true;

	for (size_t i = 0; i < record->end_count; i++) {
		all_reported &= record->ends[i].reported;
		if (record->ends[i].exchange.iterations > whole.iterations)
			whole = record->ends[i].exchange;
	}
	if (!fm_record_measured(record) || whole.timed_ns == 0 || out->ranks <= 0)
		return;
	/* Iterations are counted a batch at a time, so an interval without any was not idle. */
	row->idle_intervals = FM_NO_COUNT;
	out->iterations = (int64_t)whole.iterations;
	out->time_ns = (double)whole.timed_ns / (double)whole.iterations;
	out->algbw_bytes_per_second = 1e9 * (double)out->bytes / out->time_ns;
	out->busbw_bytes_per_second =
		1e9 * bus_bytes(record->entry, (double)out->bytes) / out->time_ns;
	if (!isnan(row->link_share) && out->bytes > 0)
		out->busbw_link_share =
			fm_link_share(out->busbw_bytes_per_second, line_rate(record));
	if (all_reported && whole.timed_ns >= LEAST_EVIDENCE_NS)
		set_holdup(record, (double)whole.timed_ns, out);
}
