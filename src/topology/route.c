#include "fabmark/route.h"

#include <net/if.h>
#include <netinet/in.h>
#include <string.h>

#include "fabmark/json.h"
#include "topology/address.h"
#include "topology/netlink.h"

struct lookup {
	struct fm_ip from, to;
	unsigned bound; /* An interface's index, or 0. */
	unsigned flags;

	/* The answer. */
	struct fm_route route;
	struct fm_ip source;
};

static bool read_attribute(const struct nlmsghdr *message, unsigned short type, void *value,
			   size_t size)
{
	return fm_netlink_read(message, sizeof(struct rtmsg), type, value, size);
}

static void take_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *route = NLMSG_DATA(message);
	struct lookup *lookup = context;
	unsigned index = 0;
	char gateway = 0;

	if (route->rtm_type == RTN_LOCAL)
		lookup->route.kind = FM_ROUTE_LOCAL;
	else if (route->rtm_type != RTN_UNICAST)
		lookup->route.kind = FM_ROUTE_NONE;
	else if (read_attribute(message, RTA_GATEWAY, &gateway, sizeof(gateway)) ||
		 read_attribute(message, RTA_VIA, &gateway, sizeof(gateway)))
		lookup->route.kind = FM_ROUTE_GATEWAY;
	else
		lookup->route.kind = FM_ROUTE_ON_LINK;
	lookup->route.multipath = read_attribute(message, RTA_MULTIPATH, &gateway, sizeof(gateway));
	if (read_attribute(message, RTA_OIF, &index, sizeof(index)))
		if_indextoname(index, lookup->route.interface);
	if (read_attribute(message, RTA_PREFSRC, lookup->source.bytes,
			   sizeof(lookup->source.bytes)))
		lookup->source.family = route->rtm_family;
}

static struct lookup look_up(struct lookup lookup)
{
	size_t size =
		lookup.to.family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	struct fm_netlink_request request = {
		.header = {NLMSG_LENGTH(sizeof(struct rtmsg)), RTM_GETROUTE, NLM_F_REQUEST, 0, 0},
		.route = {.rtm_family = (unsigned char)lookup.to.family,
			  .rtm_dst_len = (unsigned char)(8 * size),
			  .rtm_flags = lookup.flags},
	};

	fm_netlink_add(&request, RTA_DST, lookup.to.bytes, size);
	if (lookup.from.family != AF_UNSPEC) {
		request.route.rtm_src_len = request.route.rtm_dst_len;
		fm_netlink_add(&request, RTA_SRC, lookup.from.bytes, size);
	}
	if (lookup.bound)
		fm_netlink_add(&request, RTA_OIF, &lookup.bound, sizeof(lookup.bound));
	if (fm_netlink_ask(&request, take_route, &lookup) > 0)
		lookup.route.kind = FM_ROUTE_NONE;
	return lookup;
}

struct fm_route fm_route_get(const char *from, const char *to, const char *bound)
{
	struct lookup asked = {.from = fm_ip_parse(from, 0),
			       .to = fm_ip_parse(to, 0),
			       .bound = *bound ? if_nametoindex(bound) : 0};

	if (asked.to.family == AF_UNSPEC || asked.from.family != asked.to.family)
		return (struct fm_route){.kind = FM_ROUTE_NONE};

	struct lookup unbound = look_up((struct lookup){.to = asked.to});
	struct fm_route route = look_up(asked).route;

	if (unbound.route.kind == FM_ROUTE_LOCAL)
		return unbound.route;
	asked.flags = RTM_F_FIB_MATCH;

	struct fm_route entry = look_up(asked).route;

	/* A bound sender without a route just assumes that its peer is on the link. */
	if (asked.bound && entry.kind == FM_ROUTE_NONE)
		return entry;
	route.multipath = entry.multipath;
	route.own_source = fm_ips_equal(&unbound.source, &asked.from);
	return route;
}

json_t *fm_routes_answer(const json_t *queries)
{
	json_t *routes = json_array();

	FM_EACH(query, queries) {
		struct fm_route route = fm_route_get(fm_text_of(json_array_get(query, 0)),
						     fm_text_of(json_array_get(query, 1)),
						     fm_text_of(json_array_get(query, 2)));

		json_array_append_new(routes, json_pack("[iobb]", (int)route.kind,
							fm_json_string(route.interface),
							route.own_source, route.multipath));
	}
	return routes;
}

struct fm_route fm_route_from_json(const json_t *json)
{
	json_int_t kind = json_integer_value(json_array_get(json, 0));
	struct fm_route route = {
		.kind = kind > 0 && kind < FM_ROUTE_KINDS ? (enum fm_route_kind)kind
							  : FM_ROUTE_UNKNOWN,
		.own_source = json_is_true(json_array_get(json, 2)),
		.multipath = json_is_true(json_array_get(json, 3)),
	};

	fm_copy(route.interface, sizeof(route.interface), fm_text_of(json_array_get(json, 1)));
	return route;
}
