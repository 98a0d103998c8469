#include "fabmark/route.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "topology/netlink.h"

/* The kernel's own limit on interfaces that sit on each other. */
enum { MAX_NESTING = 8 };

static bool read_attribute(const struct nlmsghdr *message, unsigned short type, void *value,
			   size_t size)
{
	return fm_netlink_read(message, sizeof(struct ifinfomsg), type, value, size);
}

static void take_interface(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *link = NLMSG_DATA(message);
	struct fm_interfaces *list = context;
	struct fm_interface interface = {.index = link->ifi_index};
	int namespace = 0;

	read_attribute(message, IFLA_IFNAME, interface.name, sizeof(interface.name) - 1);
	read_attribute(message, IFLA_MTU, &interface.mtu, sizeof(interface.mtu));
	read_attribute(message, IFLA_MASTER, &interface.master, sizeof(interface.master));
	/* An index of another namespace may be anything's in this one. */
	if (!read_attribute(message, IFLA_LINK_NETNSID, &namespace, sizeof(namespace)))
		read_attribute(message, IFLA_LINK, &interface.parent, sizeof(interface.parent));
	read_attribute(message, IFLA_STATS64, &interface.statistics, sizeof(interface.statistics));
	list->items = fm_resize(list->items, list->count + 1, sizeof(interface));
	list->items[list->count++] = interface;
}

struct fm_interfaces fm_interfaces_list(void)
{
	const struct fm_netlink_request request = {
		.header = {NLMSG_LENGTH(sizeof(struct ifinfomsg)), RTM_GETLINK,
			   NLM_F_REQUEST | NLM_F_DUMP, 0, 0}};
	struct fm_interfaces list = {0};

	if (fm_netlink_ask(&request, take_interface, &list) != 0)
		list.count = 0;
	return list;
}

const struct fm_interface *fm_interfaces_find(const struct fm_interfaces *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i].name, name) == 0)
			return &list->items[i];
	return NULL;
}

static bool sits_on(const struct fm_interfaces *list, const struct fm_interface *upper,
		    const struct fm_interface *lower, unsigned depth)
{
	if (upper->index == lower->index)
		return true;
	for (size_t i = 0; depth < MAX_NESTING && i < list->count; i++) {
		const struct fm_interface *below = &list->items[i];

		if ((below->index == upper->parent || below->master == upper->index) &&
		    sits_on(list, below, lower, depth + 1))
			return true;
	}
	return false;
}

bool fm_interface_sits_on(const struct fm_interfaces *list, const struct fm_interface *upper,
			  const struct fm_interface *lower)
{
	return sits_on(list, upper, lower, 0);
}

bool fm_interfaces_are_stacked(const struct fm_interfaces *list, const struct fm_interface *a,
			       const struct fm_interface *b)
{
	return sits_on(list, a, b, 0) || sits_on(list, b, a, 0);
}

bool fm_interface_ethtool(const char *name, void *command)
{
	struct ifreq request = {.ifr_data = command};
	int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (handle < 0)
		return false;
	fm_copy(request.ifr_name, sizeof(request.ifr_name), name);

	bool answered = ioctl(handle, SIOCETHTOOL, &request) == 0;

	close(handle);
	return answered;
}

uint64_t fm_interface_speed(const char *name)
{
	struct ethtool_cmd link = {.cmd = ETHTOOL_GSET};
	bool answered = fm_interface_ethtool(name, &link);
	/* The header's ethtool_cmd_speed overflows an int when the speed is unknown. */
	uint32_t megabits = (uint32_t)link.speed_hi << 16 | link.speed;

	return answered && megabits != (uint32_t)SPEED_UNKNOWN ? megabits * UINT64_C(1000000) : 0;
}
