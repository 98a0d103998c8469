/*
 * What the kernel knows of this process's network: its interfaces and its routes. Nothing here
 * reads sysfs, which shows the network namespace of whoever mounted it.
 */
#ifndef FABMARK_ROUTE_H
#define FABMARK_ROUTE_H

#include <jansson.h>
#include <linux/if_link.h>

#include "fabmark/base.h"

enum { FM_INTERFACE_NAME_SIZE = 16 };

struct fm_interface {
	char name[FM_INTERFACE_NAME_SIZE];
	int index;
	int parent; /* The index of what it sits on, as a VLAN does on its card; or 0. */
	int master; /* That of the bond or bridge that it is a port of; or 0. */
	uint32_t mtu;
	struct rtnl_link_stats64 statistics;
};

struct fm_interfaces {
	struct fm_interface *items;
	size_t count;
};

/* Empty if the kernel does not answer. Free the items. */
struct fm_interfaces fm_interfaces_list(void);
/* NULL if there is none of that name. */
const struct fm_interface *fm_interfaces_find(const struct fm_interfaces *list, const char *name);
/* Whether `upper` is `lower`, or sits on it at any remove. */
bool fm_interface_sits_on(const struct fm_interfaces *list, const struct fm_interface *upper,
			  const struct fm_interface *lower);
/* Whether one sits on the other, at any remove, so that both count the same packets. */
bool fm_interfaces_are_stacked(const struct fm_interfaces *list, const struct fm_interface *a,
			       const struct fm_interface *b);

/* Runs one of the commands of <linux/ethtool.h>, and returns whether the driver answered. */
bool fm_interface_ethtool(const char *name, void *command);

/* Bits a second; 0 if unknown. */
uint64_t fm_interface_speed(const char *name);

enum fm_route_kind {
	FM_ROUTE_UNKNOWN, /* The kernel could not be asked. */
	FM_ROUTE_NONE,
	FM_ROUTE_LOCAL, /* The address is one of this host's own. */
	FM_ROUTE_ON_LINK,
	FM_ROUTE_GATEWAY,
	FM_ROUTE_KINDS,
};

struct fm_route {
	enum fm_route_kind kind;
	char interface[FM_INTERFACE_NAME_SIZE]; /* By which packets leave. */
	bool own_source; /* Left to itself, the kernel would send from that address too. */
	bool multipath;	 /* It has several next hops, so each connection may leave another way. */
};

/*
 * How a packet gets from one numeric address of this host to another address. `bound` is "", or
 * the interface that the sender is bound to, as an RDMA connection is to its card's.
 */
struct fm_route fm_route_get(const char *from, const char *to, const char *bound);

/* Answers a list of [from, to, bound] with a list of routes, which fm_route_from_json reads. */
json_t *fm_routes_answer(const json_t *queries);
struct fm_route fm_route_from_json(const json_t *json);

#endif
