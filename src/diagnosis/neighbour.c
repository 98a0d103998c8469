#include "diagnosis/neighbour.h"

#include <netinet/in.h>

#include "topology/address.h"
#include "topology/netlink.h"

struct next_hop {
	struct fm_ip ip;
	int interface;
	bool unresolved;
};

static void take_route(const struct nlmsghdr *message, void *context)
{
	struct next_hop *hop = context;

	fm_netlink_read(message, sizeof(struct rtmsg), RTA_GATEWAY, hop->ip.bytes,
			sizeof(hop->ip.bytes));
	fm_netlink_read(message, sizeof(struct rtmsg), RTA_OIF, &hop->interface,
			sizeof(hop->interface));
}

static void take_neighbour(const struct nlmsghdr *message, void *context)
{
	const struct ndmsg *neighbour = NLMSG_DATA(message);
	struct fm_ip ip = {.family = neighbour->ndm_family};
	struct next_hop *hop = context;

	fm_netlink_read(message, sizeof(*neighbour), NDA_DST, ip.bytes, sizeof(ip.bytes));
	if (neighbour->ndm_ifindex == hop->interface && fm_ips_equal(&ip, &hop->ip))
		hop->unresolved = neighbour->ndm_state & (NUD_INCOMPLETE | NUD_FAILED);
}

bool fm_next_hop_is_unresolved(const char *from, const char *to)
{
	struct fm_ip source = fm_ip_parse(from, 0);
	struct next_hop hop = {.ip = fm_ip_parse(to, 0)};
	unsigned char family = (unsigned char)hop.ip.family;
	size_t size = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	struct fm_netlink_request route = {
		.header = {NLMSG_LENGTH(sizeof(struct rtmsg)), RTM_GETROUTE, NLM_F_REQUEST, 0, 0},
		.route = {.rtm_family = family},
	};
	/* Both kinds of request start with the family. */
	const struct fm_netlink_request neighbours = {
		.header = {NLMSG_LENGTH(sizeof(struct ndmsg)), RTM_GETNEIGH,
			   NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
		.route = {.rtm_family = family},
	};

	fm_netlink_add(&route, RTA_DST, hop.ip.bytes, size);
	fm_netlink_add(&route, RTA_SRC, source.bytes, size);
	return fm_netlink_ask(&route, take_route, &hop) == 0 &&
	       fm_netlink_ask(&neighbours, take_neighbour, &hop) == 0 && hop.unresolved;
}
