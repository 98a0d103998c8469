#include "worker/ports.h"

#include <linux/ethtool.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/placement.h"
#include "fabmark/sysfs.h"
#include "info/pcie.h"

#define LOWER "lower_"

enum { MOST_LAYERS = 8 }; /* The kernel's limit on stacked interfaces. */

/* A bridge, or a veth whose other end is here too, may lead to no other host. */
static bool may_be_local(const struct fm_interface *interface)
{
	struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
	static const char *const drivers[] = {"bridge", "openvswitch", "tun", "dummy", NULL};

	if (!fm_interface_ethtool(interface->name, &info))
		return false;
	return fm_name_index(drivers, info.driver) >= 0 ||
	       (strcmp(info.driver, "veth") == 0 && interface->parent);
}

/* The slowest link between a device and its CPU, or NULL. A bond or a VLAN has those below it. */
static const struct fm_pcie_link *slowest_link(const char *root, const char *device,
					       const struct fm_pcie_cards *cards, unsigned depth)
{
	FM_FOR(card, *cards)
		FM_FOR(link, card->links)
			if (link->bits_per_second <= card->bits_per_second &&
			    fm_texts_have(&card->devices, device))
				return link;

	const struct fm_pcie_link *slowest = NULL;
	glob_t below;
	size_t count = fm_sysfs_find(&below, "%s/sys/class/net/%s/" LOWER "*", root, device);

	for (size_t i = 0; depth < MOST_LAYERS && i < count; i++) {
		const char *name = strrchr(below.gl_pathv[i], '/') + strlen("/" LOWER);
		const struct fm_pcie_link *link = slowest_link(root, name, cards, depth + 1);

		if (link && (!slowest || link->bits_per_second < slowest->bits_per_second))
			slowest = link;
	}
	globfree(&below);
	return slowest;
}

void fm_survey_add_ports(const char *root, const struct fm_offers *offers,
			 struct fm_survey_summary *summary)
{
	struct fm_interfaces interfaces = fm_interfaces_list();
	struct fm_pcie_cards cards = {0};

	fm_pcie_read_cards(root, &cards);
	for (const struct fm_offer *offer = offers->items; offer < offers->items + offers->count;
	     offer++) {
		if (offer->medium == FM_MEDIUM_MEMORY ||
		    fm_survey_port_of(summary, fm_offer_label(offer).text))
			continue;

		struct fm_survey_port *port = FM_APPEND(fm_survey_port, &summary->ports);
		const struct fm_interface *interface =
			fm_interfaces_find(&interfaces, offer->device.interface);
		const struct fm_pcie_link *link = slowest_link(root, offer->device.name, &cards, 0);

		fm_set_text(&port->device, fm_offer_label(offer).text);
		if (link) {
			port->pcie_width = link->current.width;
			port->pcie_gigatransfers = link->current.gigatransfers;
		}
		/* The MTU of IPoIB says nothing of InfiniBand's. */
		if (interface && !*offer->subnet)
			port->mtu = interface->mtu;
		port->may_be_local = interface && may_be_local(interface);
	}
	FM_CLEAR_LIST(fm_pcie_card, &cards);
	free(interfaces.items);
}
