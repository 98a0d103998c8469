/* What addresses, MTUs and probes say of the path between the two ends of a failure. */
#include <string.h>

#include "diagnosis/causes.h"

/* RoCE's largest payload, 4096 bytes, fits with its headers. */
enum { ROCE_LARGEST_PACKET = 4200 };

/* One direction of the path. */
struct way {
	const struct fm_failure_facts *facts;
	const struct fm_failed_end *from, *to;
	const struct fm_probe_result *probe;
};

static bool is_paired(const struct fm_failure_facts *facts)
{
	return facts->paired && facts->ends.count >= 2;
}

static struct way way_from(const struct fm_failure_facts *facts, size_t end)
{
	static const struct fm_probe_result untried = {.mtu = FM_NO_COUNT,
						       .largest_packet = FM_NO_COUNT};
	const struct fm_failed_end *from = &facts->ends.items[end];

	return (struct way){facts, from, &facts->ends.items[1 - end],
			    from->probe ? from->probe : &untried};
}

static enum fm_probe_outcome outcome_of(const struct way *way, enum fm_ip_protocol protocol)
{
	if (protocol == FM_IP_NEITHER)
		return FM_PROBE_UNTRIED;
	return protocol == FM_IP_TCP ? way->probe->tcp : way->probe->udp;
}

static bool passes(const struct way *way, enum fm_ip_protocol protocol)
{
	return outcome_of(way, protocol) == FM_PROBE_PASSED;
}

static bool uses_control_address(const struct fm_failed_end *end)
{
	return *end->data_address && strcmp(end->data_address, end->control_address) == 0;
}

static bool left_control_address(const struct fm_failed_end *end)
{
	return *end->data_address && *end->control_address &&
	       strcmp(end->data_address, end->control_address) != 0;
}

/* "10.1.0.2 (eth1)" */
static struct fm_phrase show_port(const struct fm_failed_end *end)
{
	if (!*end->data_address)
		return fm_phrase("%s of %s", end->device, end->name);
	return fm_phrase("%s (%s)", end->data_address, end->device);
}

static struct fm_phrase show_addresses(const struct way *way)
{
	struct fm_phrase text = fm_phrase("data went between %s and %s", show_port(way->from).text,
					  show_port(way->to).text);
	struct fm_phrase control = {""};

	if (left_control_address(way->from))
		fm_phrase_add(&control, " and ", way->from->control_address);
	if (left_control_address(way->to) && strcmp(way->to->control_address, control.text) != 0)
		fm_phrase_add(&control, " and ", way->to->control_address);
	fm_phrase_add(&text, ", while control used ", control.text);
	return text;
}

static struct fm_phrase show_mtus(const struct way *way)
{
	if (way->from->mtu == FM_NO_COUNT || way->to->mtu == FM_NO_COUNT)
		return (struct fm_phrase){""};
	return fm_phrase("the MTU is %.0f on %s of %s and %.0f on %s of %s",
			 fm_real(way->from->mtu), way->from->interface, way->from->name,
			 fm_real(way->to->mtu), way->to->interface, way->to->name);
}

static bool has_no_way(const struct way *way, struct fm_diagnosis *diagnosis)
{
	const char *name = way->from->name;
	const char *address = way->to->data_address;

	if (passes(way, FM_IP_TCP) || passes(way, FM_IP_UDP))
		return false;
	if (way->probe->tcp == FM_PROBE_UNROUTED || way->probe->udp == FM_PROBE_UNROUTED)
		return fm_conclude(diagnosis, "no-route",
				   "%s; %s has no route to %s, so add one, or name another network "
				   "with --device",
				   show_addresses(way).text, name, address);
	if (way->probe->udp == FM_PROBE_QUEUED)
		return fm_conclude(
			diagnosis, "slow-link",
			"%s; packets for %s are held up in the transmit queue of %s on %s, "
			"so that link is full or paused; lower the load, or raise --timeout",
			show_addresses(way).text, address, way->from->interface, name);
	return way->probe->udp == FM_PROBE_UNRESOLVED &&
	       fm_conclude(
		       diagnosis, "no-neighbour",
		       "%s; packets for %s cannot leave %s, as the next hop does not answer %s; "
		       "check the cables and VLANs, or name another network with --device",
		       show_addresses(way).text, address, name,
		       strchr(address, ':') ? "neighbour discovery" : "ARP");
}

static bool fails(const struct way *way, enum fm_ip_protocol protocol)
{
	return outcome_of(way, protocol) != FM_PROBE_UNTRIED && !passes(way, protocol);
}

static struct fm_phrase show_failure(const struct way *way, enum fm_ip_protocol protocol)
{
	const char *upper = protocol == FM_IP_TCP ? "TCP" : "UDP";

	if (outcome_of(way, protocol) == FM_PROBE_REJECTED)
		return fm_phrase("plain %s to %s is rejected (%s)", upper, way->to->data_address,
				 way->probe->error);
	return fm_phrase("plain %s to %s gets no answer", upper, way->to->data_address);
}

/* Only a filter lets one kind of packet through between two addresses and stops another. */
static const char *what_gets_through(const struct way *way)
{
	struct way back = way_from(way->facts, way->from == way->facts->ends.items);

	if (passes(way, FM_IP_TCP))
		return "TCP passes";
	if (passes(way, FM_IP_UDP))
		return "UDP passes";
	if (passes(&back, FM_IP_TCP) || passes(&back, FM_IP_UDP))
		return "probes from the other end are answered";
	if (uses_control_address(way->from) && uses_control_address(way->to))
		return "control works on these addresses";
	return NULL;
}

static bool is_blocked(const struct way *way, struct fm_diagnosis *diagnosis)
{
	enum fm_ip_protocol protocol = way->facts->protocol;

	if (!fails(way, protocol) || way->facts->port_range)
		return false;

	const char *through = what_gets_through(way);
	const char *ports = way->facts->ports;

	if (!through)
		return fm_conclude(diagnosis, "no-path",
				   "%s; %s, and no other traffic was seen to pass; packets do "
				   "leave the host, so check the routes and filters in both "
				   "directions, or name another network with --device",
				   show_addresses(way).text, show_failure(way, protocol).text);
	return fm_conclude(diagnosis, "firewall",
			   "%s; %s, though %s, so a firewall is in the way%s%s",
			   show_addresses(way).text, show_failure(way, protocol).text, through,
			   *ports ? "; " : "", ports);
}

static bool is_rdma(const struct way *way)
{
	return way->facts->medium == FM_OVER_RDMA;
}

/* The kernel's sockets adapt to a path MTU that they are told of. RDMA does not. */
static bool drops_large_packets(const struct way *way, struct fm_diagnosis *diagnosis)
{
	double largest = fm_real(way->probe->largest_packet);
	double own = fm_real(way->from->mtu), far = fm_real(way->to->mtu);
	bool drops = is_rdma(way) ? largest < own && largest < ROCE_LARGEST_PACKET
				  : largest < fm_real(way->probe->mtu);
	/* A port takes a few bytes over its MTU, for VLAN tags. */
	bool at_far_end = far < own && largest >= far;

	if (!drops)
		return false;

	struct fm_phrase seen =
		fm_phrase("the largest packet that passes from %s to %s is %.0f bytes",
			  way->from->data_address, way->to->data_address, largest);

	fm_phrase_add(&seen, ", but ", show_mtus(way).text);
	return fm_conclude(diagnosis, at_far_end ? "mtu-mismatch" : "path-mtu", "%s; %s", seen.text,
			   at_far_end
				   ? "give both the same MTU"
				   : "raise the MTU of the switches and routers between them, or "
				     "lower it on both hosts");
}

static bool has_unequal_mtus(const struct way *way, struct fm_diagnosis *diagnosis)
{
	double own = fm_real(way->from->mtu);

	return is_rdma(way) && way->facts->stalled && way->facts->during == FM_DURING_MEASURE &&
	       own < ROCE_LARGEST_PACKET && own < fm_real(way->to->mtu) &&
	       fm_conclude(diagnosis, "mtu-mismatch",
			   "small messages passed, but %s; give both the same MTU",
			   show_mtus(way).text);
}

static bool holds_either_way(const struct fm_failure_facts *facts,
			     bool (*test)(const struct way *, struct fm_diagnosis *),
			     struct fm_diagnosis *diagnosis)
{
	if (!is_paired(facts))
		return false;

	struct way out = way_from(facts, 0), back = way_from(facts, 1);

	return test(&out, diagnosis) || test(&back, diagnosis);
}

bool fm_find_blockage(const struct fm_failure_facts *facts, struct fm_diagnosis *diagnosis)
{
	return holds_either_way(facts, has_no_way, diagnosis) ||
	       holds_either_way(facts, is_blocked, diagnosis);
}

bool fm_find_mtu_fault(const struct fm_failure_facts *facts, struct fm_diagnosis *diagnosis)
{
	return holds_either_way(facts, drops_large_packets, diagnosis) ||
	       holds_either_way(facts, has_unequal_mtus, diagnosis);
}

static bool passes_in_full(const struct way *way)
{
	return fm_real(way->probe->largest_packet) >= fm_real(way->probe->mtu);
}

struct fm_phrase fm_describe_path(const struct fm_failure_facts *facts)
{
	if (!is_paired(facts) || facts->lost || facts->medium == FM_OVER_MEMORY)
		return (struct fm_phrase){""};

	struct way out = way_from(facts, 0), back = way_from(facts, 1);
	struct fm_phrase text = show_addresses(&out);
	enum fm_ip_protocol protocol = is_rdma(&out) ? FM_IP_UDP : facts->protocol;

	if (fails(&out, protocol) || fails(&back, protocol)) {
		fm_phrase_add(&text, "; ",
			      show_failure(fails(&out, protocol) ? &out : &back, protocol).text);
		fm_phrase_add(&text, ", and ", facts->ports);
	} else if (passes_in_full(&out) && passes_in_full(&back)) {
		fm_phrase_add(&text, "; ", "plain packets of full size pass both ways");
	}
	if (facts->during == FM_DURING_MEASURE)
		fm_phrase_add(&text, "; ", show_mtus(&out).text);
	return text;
}
