/* Questions to the kernel's routing socket. */
#ifndef FABMARK_TOPOLOGY_NETLINK_H
#define FABMARK_TOPOLOGY_NETLINK_H

#include <linux/rtnetlink.h>

#include "fabmark/base.h"

struct fm_netlink_request {
	struct nlmsghdr header;
	union {
		struct rtmsg route;
		struct ifinfomsg link;
	};
	char attributes[128];
};

void fm_netlink_add(struct fm_netlink_request *request, unsigned short type, const void *value,
		    size_t size);

/*
 * Gives each message of the answer to `take`. Returns 0, the errno with which the kernel refused,
 * or -1 if it could not be asked.
 */
int fm_netlink_ask(const struct fm_netlink_request *request,
		   void (*take)(const struct nlmsghdr *message, void *context), void *context);

/*
 * Copies an attribute of a message whose fixed part has `fixed` bytes, cut to `size`. Returns
 * whether it is there.
 */
bool fm_netlink_read(const struct nlmsghdr *message, size_t fixed, unsigned short type, void *value,
		     size_t size);

#endif
