#include "leader/path_fields.h"

#include <string.h>

/* IP and UDP. A stream may put many messages under one header, but a ping-pong cannot. */
enum { LEAST_HEADER_BYTES = 28 };

/* For a part whose size does not say what its operations move. */
static void add_as_counted(struct fm_part_traffic traffic, double share, struct fm_payload each[2])
{
	const double bytes[] = {traffic.forth, traffic.back};

	for (size_t way = 0; traffic.messages > 0 && way < FM_COUNT(bytes); way++) {
		each[way].messages += bytes[way] > 0 ? share : 0;
		each[way].bytes += share * bytes[way] / traffic.messages;
	}
}

/* What one delivered operation moves at least: towards its target, and back. */
static void weigh_operation(const struct fm_record *record, struct fm_payload each[2])
{
	const struct fm_entry *entry = record->entry;
	bool pingpong = entry->settings.pattern == FM_PATTERN_PINGPONG;
	double all = (double)record->total.tally.delivered;

	for (size_t i = 0; all > 0 && i < entry->part_count; i++) {
		double share =
			entry->part_count > 1 ? (double)record->parts[i].tally.delivered / all : 1;
		struct fm_payload *way = &each[fm_op_in(entry->parts[i].op, FM_OPS_FETCH)];

		if (entry->settings.pattern == FM_PATTERN_RPC || entry->settings.distribution) {
			add_as_counted(fm_record_part_traffic(record, i), share, each);
			continue;
		}
		way->messages += share;
		way->bytes += share *
			      (double)(entry->parts[i].size + (pingpong ? LEAST_HEADER_BYTES : 0));
	}
	if (record->reading.kind == FM_LATENCY_HALF_ROUND_TRIP)
		each[1] = each[0];
}

static void add_payload(struct fm_payload *payload, const struct fm_payload *each, uint64_t count)
{
	payload->bytes += each->bytes * (double)count;
	payload->messages += each->messages * (double)count;
}

/* An agent with peers on other hosts answers only for what it exchanged with those. */
static void count_payloads(const struct fm_record *record, struct fm_path_end *path_ends)
{
	const struct fm_entry *entry = record->entry;
	struct fm_payload each[2] = {{0}};
	bool one_host = true;

	weigh_operation(record, each);
	for (size_t i = 0; i < record->end_count; i++)
		one_host &= fm_sites_share_host(path_ends[0].site, path_ends[i].site);
	for (size_t i = 0; i < record->end_count; i++) {
		memset(path_ends[i].payload, 0, sizeof(path_ends[i].payload));
		path_ends[i].stays_on_host = one_host || entry->flow_count > 0;
	}
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < fm_record_flow_count(record); i++) {
			struct fm_flow_ends flow = fm_record_flow_ends(record, i);
			struct fm_path_end *ends[] = {&path_ends[flow.from - record->ends],
						      &path_ends[flow.to - record->ends]};
			bool local = fm_sites_share_host(ends[0]->site, ends[1]->site);
			uint64_t count = record->flows[i].tally.delivered;

			for (size_t end = 0; end < FM_COUNT(ends); end++) {
				ends[end]->stays_on_host &= local;
				if (pass == 0 || local != ends[end]->stays_on_host)
					continue;
				add_payload(&ends[end]->payload[FM_SENT], &each[end], count);
				add_payload(&ends[end]->payload[FM_RECEIVED], &each[!end], count);
			}
		}
	}
}

/* The one that the row names: where the directions differ, the one that was not expected. */
static const char *device_used(const struct fm_path_proof *proof)
{
	for (size_t i = 0; i < FM_DIRECTIONS; i++)
		if (proof->carriers[i].text[0] &&
		    strcmp(proof->carriers[i].text, proof->expected.text) != 0)
			return proof->carriers[i].text;
	return proof->expected.text;
}

static void rename_device(struct fm_end *end, const struct fm_site *site, const char *name)
{
	const struct fm_offers *offers = fm_site_offers(site);
	struct fm_offer *offer = &end->offer;

	offer->device = (struct fm_device_id){0};
	fm_copy(offer->device.name, sizeof(offer->device.name), name);
	offer->link_speed = fm_site_speed(site, name);
	for (size_t i = 0; i < offers->count; i++) {
		if (strcmp(fm_offer_label(&offers->items[i]).text, name) == 0) {
			offer->device = offers->items[i].device;
			offer->link_speed = offers->items[i].link_speed;
		}
	}
	end->distance = FM_UNKNOWN;
}

static void write_path(struct fm_end *end, const struct fm_path_end *path_end,
		       const struct fm_path_proof *proof)
{
	bool rerouted = proof->status == FM_PATH_REROUTED;

	if (strcmp(device_used(proof), fm_offer_label(path_end->offer).text) != 0)
		rename_device(end, path_end->site, device_used(proof));
	end->path.status = proof->status;
	fm_set_text(&end->path.requested_device, rerouted ? proof->expected.text : NULL);
	fm_set_text(&end->path.routed_device, proof->routed);
	fm_set_text(&end->path.sent_device, proof->carriers[FM_SENT].text);
	fm_set_text(&end->path.received_device, proof->carriers[FM_RECEIVED].text);
	fm_set_text(&end->path.reason, proof->why_unproved);
}

static void advise(const struct fm_path_end *path_end, const struct fm_path_proof *proof,
		   struct fm_error *text)
{
	const struct fm_offer *offer = path_end->offer;

	if (offer->medium != FM_MEDIUM_IP)
		fm_error_advise(text, "the provider chose that card itself; set its environment "
				      "variables to choose another");
	else if (path_end->stays_on_host)
		fm_error_advise(text,
				"the kernel keeps traffic between its own addresses off the wire, "
				"so measure with another host");
	else if (proof->route_contradicted)
		fm_error_advise(text,
				"%s sent as much as the payload and %s did not, which is expected "
				"if NAT changes the peer's address; otherwise check `ip rule`",
				proof->expected.text, proof->routed);
	else if (proof->route_differs)
		fm_error_advise(
			text,
			"route by source on each host (`ip rule add from %s table N`, and a "
			"route through %s in table N), and set arp_ignore=1 and arp_announce=2",
			offer->address, proof->expected.text);
	else if (strcmp(proof->carriers[FM_RECEIVED].text, device_used(proof)) == 0)
		fm_error_advise(text,
				"the network delivers packets for %s to that card; if both cards "
				"are on one subnet, set "
				"arp_ignore=1 and arp_announce=2, and flush the peers' ARP entries",
				offer->address);
	else
		fm_error_advise(text,
				"check `ip rule`, multipath routes and packet marks on that host");
}

static void add_path_notice(struct fm_record *record, const struct fm_path_end *path_end,
			    const struct fm_path_proof *proof)
{
	const char *host = fm_site_name(path_end->site);
	bool rerouted = proof->status == FM_PATH_REROUTED;
	struct fm_error text;

	if (proof->status == FM_PATH_UNPROVED && path_end->route.multipath)
		fm_row_notices_add(
			&record->row.notices, "multipath",
			"%s has a multipath route to its peer, so the data may have crossed "
			"other devices besides %s",
			host, proof->expected.text);
	if (proof->off_wire)
		fm_row_notices_add(
			&record->row.notices, "off-wire",
			"%s counted less than half of the payload, so the data probably did "
			"not cross the wire; between agents of one host, the provider may use "
			"shared memory",
			proof->expected.text);
	if (rerouted)
		fm_error_set(&text, FM_NO_FAULT, "on %s the data crossed %s, not %s", host,
			     device_used(proof), proof->expected.text);
	else if (proof->status == FM_PATH_UNPROVED && proof->route_differs)
		fm_error_set(&text, FM_NO_FAULT,
			     "on %s the kernel routes this traffic through %s, not %s, though the "
			     "counters could not confirm it",
			     host, proof->routed, proof->expected.text);
	else
		return;
	advise(path_end, proof, &text);
	fm_row_notices_add(&record->row.notices, rerouted ? "rerouted" : "other-route", "%s",
			   text.text);
}

static void identify_hosts(struct fm_record *record, const struct fm_path_end *path_ends)
{
	for (size_t i = 0; i < record->end_count; i++) {
		size_t first = 0;

		while (!fm_sites_share_host(path_ends[first].site, path_ends[i].site))
			first++;
		record->ends[i].host_id = first;
	}
}

/* Among the ends of its own rail. */
static struct fm_path_proof prove(const struct fm_record *record, struct fm_path_end *path_ends,
				  size_t end)
{
	size_t agents = fm_record_agent_count(record);

	path_ends[end].first_rail = &path_ends[end % agents];
	path_ends[end].rail_count = record->rail_count;
	return fm_path_prove(&path_ends[end - end % agents], agents, end % agents);
}

void fm_record_prove_path(struct fm_record *record, struct fm_path_end *path_ends)
{
	identify_hosts(record, path_ends);
	count_payloads(record, path_ends);
	for (size_t i = 0; i < record->end_count; i++) {
		struct fm_path_proof proof = prove(record, path_ends, i);

		write_path(&record->ends[i], &path_ends[i], &proof);
		if (proof.route_differs)
			add_path_notice(record, &path_ends[i], &proof);
	}
	/* A row keeps its first notice of a kind, and a stray route explains what its peer saw. */
	for (size_t i = 0; i < record->end_count; i++) {
		struct fm_path_proof proof = prove(record, path_ends, i);

		if (!proof.route_differs)
			add_path_notice(record, &path_ends[i], &proof);
	}
}
