/* What addresses, MTUs and probes say of the path between the two ends of a failure. */
#include <string.h>

#include "diagnosis/causes.h"

/* RoCE's largest payload, 4096 bytes, fits with its headers. */
enum { ROCE_LARGEST_PACKET = 4200 };

/* One direction of the path. */
struct way {
	const json_t *facts, *from, *to;
	const json_t *probe; /* NULL if none was made. */
};

static struct way way_from(const json_t *facts, size_t end)
{
	const json_t *ends = fm_at(facts, "ends");
	const json_t *from = json_array_get(ends, end);

	return (struct way){facts, from, json_array_get(ends, 1 - end), fm_at(from, "probe")};
}

static bool passes(const struct way *way, const char *protocol)
{
	return fm_text_is(way->probe, protocol, "passed");
}

static bool left_control_address(const json_t *end)
{
	return fm_at(end, "data_address") && fm_at(end, "control_address") &&
	       !fm_text_is(end, "data_address", fm_text_at(end, "control_address"));
}

/* "10.1.0.2 (eth1)" */
static struct fm_phrase show_port(const json_t *end)
{
	if (!fm_at(end, "data_address"))
		return fm_phrase("%s of %s", fm_text_at(end, "device"), fm_text_at(end, "name"));
	return fm_phrase("%s (%s)", fm_text_at(end, "data_address"), fm_text_at(end, "device"));
}

static struct fm_phrase show_addresses(const struct way *way)
{
	struct fm_phrase text = fm_phrase("data went between %s and %s", show_port(way->from).text,
					  show_port(way->to).text);
	struct fm_phrase control = {""};

	if (left_control_address(way->from))
		fm_phrase_add(&control, " and ", fm_text_at(way->from, "control_address"));
	if (left_control_address(way->to) && !fm_text_is(way->to, "control_address", control.text))
		fm_phrase_add(&control, " and ", fm_text_at(way->to, "control_address"));
	fm_phrase_add(&text, ", while control used ", control.text);
	return text;
}

static struct fm_phrase show_mtus(const struct way *way)
{
	if (!fm_at(way->from, "mtu") || !fm_at(way->to, "mtu"))
		return (struct fm_phrase){""};
	return fm_phrase("the MTU is %.0f on %s of %s and %.0f on %s of %s",
			 fm_number_at(way->from, "mtu"), fm_text_at(way->from, "interface"),
			 fm_text_at(way->from, "name"), fm_number_at(way->to, "mtu"),
			 fm_text_at(way->to, "interface"), fm_text_at(way->to, "name"));
}

static bool has_no_way(const struct way *way, struct fm_diagnosis *diagnosis)
{
	const char *name = fm_text_at(way->from, "name");
	const char *address = fm_text_at(way->to, "data_address");

	if (passes(way, "tcp") || passes(way, "udp"))
		return false;
	if (fm_text_is(way->probe, "tcp", "unrouted") || fm_text_is(way->probe, "udp", "unrouted"))
		return fm_conclude(diagnosis, "no-route",
				   "%s; %s has no route to %s, so add one, or name another network "
				   "with --device",
				   show_addresses(way).text, name, address);
	if (fm_text_is(way->probe, "udp", "queued"))
		return fm_conclude(
			diagnosis, "slow-link",
			"%s; packets for %s are held up in the transmit queue of %s on %s, "
			"so that link is full or paused; lower the load, or raise --timeout",
			show_addresses(way).text, address, fm_text_at(way->from, "interface"),
			name);
	return fm_text_is(way->probe, "udp", "unresolved") &&
	       fm_conclude(
		       diagnosis, "no-neighbour",
		       "%s; packets for %s cannot leave %s, as the next hop does not answer %s; "
		       "check the cables and VLANs, or name another network with --device",
		       show_addresses(way).text, address, name,
		       strchr(address, ':') ? "neighbour discovery" : "ARP");
}

static bool fails(const struct way *way, const char *protocol)
{
	return fm_at(way->probe, protocol) && !passes(way, protocol);
}

static struct fm_phrase show_failure(const struct way *way, const char *protocol)
{
	const char *upper = strcmp(protocol, "tcp") == 0 ? "TCP" : "UDP";

	if (fm_text_is(way->probe, protocol, "rejected"))
		return fm_phrase("plain %s to %s is rejected (%s)", upper,
				 fm_text_at(way->to, "data_address"),
				 fm_text_at(way->probe, "error"));
	return fm_phrase("plain %s to %s gets no answer", upper,
			 fm_text_at(way->to, "data_address"));
}

/* Only a filter lets one kind of packet through between two addresses and stops another. */
static const char *what_gets_through(const struct way *way)
{
	struct way back = {way->facts, way->to, way->from, fm_at(way->to, "probe")};

	if (passes(way, "tcp"))
		return "TCP passes";
	if (passes(way, "udp"))
		return "UDP passes";
	if (passes(&back, "tcp") || passes(&back, "udp"))
		return "probes from the other end are answered";
	if (fm_text_is(way->from, "control_address", fm_text_at(way->from, "data_address")) &&
	    fm_text_is(way->to, "control_address", fm_text_at(way->to, "data_address")))
		return "control works on these addresses";
	return NULL;
}

static bool is_blocked(const struct way *way, struct fm_diagnosis *diagnosis)
{
	const char *protocol = fm_text_at(way->facts, "protocol");

	if (!*protocol || !fails(way, protocol) || json_is_true(fm_at(way->facts, "port_range")))
		return false;

	const char *through = what_gets_through(way);
	const char *ports = fm_text_at(way->facts, "ports");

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
	return fm_text_is(way->facts, "medium", "rdma");
}

/* The kernel's sockets adapt to a path MTU that they are told of. RDMA does not. */
static bool drops_large_packets(const struct way *way, struct fm_diagnosis *diagnosis)
{
	double largest = fm_number_at(way->probe, "largest_packet");
	double own = fm_number_at(way->from, "mtu"), far = fm_number_at(way->to, "mtu");
	bool drops = is_rdma(way) ? largest < own && largest < ROCE_LARGEST_PACKET
				  : largest < fm_number_at(way->probe, "mtu");
	/* A port takes a few bytes over its MTU, for VLAN tags. */
	bool at_far_end = far < own && largest >= far;

	if (!drops)
		return false;

	struct fm_phrase seen =
		fm_phrase("the largest packet that passes from %s to %s is %.0f bytes",
			  fm_text_at(way->from, "data_address"),
			  fm_text_at(way->to, "data_address"), largest);

	fm_phrase_add(&seen, ", but ", show_mtus(way).text);
	return fm_conclude(diagnosis, at_far_end ? "mtu-mismatch" : "path-mtu", "%s; %s", seen.text,
			   at_far_end
				   ? "give both the same MTU"
				   : "raise the MTU of the switches and routers between them, or "
				     "lower it on both hosts");
}

static bool has_unequal_mtus(const struct way *way, struct fm_diagnosis *diagnosis)
{
	double own = fm_number_at(way->from, "mtu");

	return is_rdma(way) && json_is_true(fm_at(way->facts, "stalled")) &&
	       fm_text_is(way->facts, "during", "measure") && own < ROCE_LARGEST_PACKET &&
	       own < fm_number_at(way->to, "mtu") &&
	       fm_conclude(diagnosis, "mtu-mismatch",
			   "small messages passed, but %s; give both the same MTU",
			   show_mtus(way).text);
}

static bool holds_either_way(const json_t *facts,
			     bool (*test)(const struct way *, struct fm_diagnosis *),
			     struct fm_diagnosis *diagnosis)
{
	struct way out = way_from(facts, 0), back = way_from(facts, 1);

	return json_is_true(fm_at(facts, "paired")) &&
	       (test(&out, diagnosis) || test(&back, diagnosis));
}

bool fm_find_blockage(const json_t *facts, struct fm_diagnosis *diagnosis)
{
	return holds_either_way(facts, has_no_way, diagnosis) ||
	       holds_either_way(facts, is_blocked, diagnosis);
}

bool fm_find_mtu_fault(const json_t *facts, struct fm_diagnosis *diagnosis)
{
	return holds_either_way(facts, drops_large_packets, diagnosis) ||
	       holds_either_way(facts, has_unequal_mtus, diagnosis);
}

static bool passes_in_full(const struct way *way)
{
	return fm_number_at(way->probe, "largest_packet") >= fm_number_at(way->probe, "mtu");
}

struct fm_phrase fm_describe_path(const json_t *facts)
{
	struct way out = way_from(facts, 0), back = way_from(facts, 1);

	if (!json_is_true(fm_at(facts, "paired")) || json_is_true(fm_at(facts, "lost")) ||
	    fm_text_is(facts, "medium", "memory"))
		return (struct fm_phrase){""};

	struct fm_phrase text = show_addresses(&out);
	const char *protocol = is_rdma(&out) ? "udp" : fm_text_at(facts, "protocol");

	if (*protocol && (fails(&out, protocol) || fails(&back, protocol))) {
		fm_phrase_add(&text, "; ",
			      show_failure(fails(&out, protocol) ? &out : &back, protocol).text);
		fm_phrase_add(&text, ", and ", fm_text_at(facts, "ports"));
	} else if (passes_in_full(&out) && passes_in_full(&back)) {
		fm_phrase_add(&text, "; ", "plain packets of full size pass both ways");
	}
	if (fm_text_is(facts, "during", "measure"))
		fm_phrase_add(&text, "; ", show_mtus(&out).text);
	return text;
}
