/* Cisco's usNIC: unreliable datagrams with a prefix, on rings with no overrun check. */
#include "providers/profile.h"
#include "providers/rdma.h"

enum { MAX_CQ = 65535 };

static uint64_t max_cq_size(const struct fm_subject *subject)
{
	(void)subject;
	return MAX_CQ;
}

/*
 * A ring holds size x iov_limit descriptors. Given only a size, the provider spends the whole ring
 * on segments, more than it can then open; one segment is all that is used unless more were asked.
 */
static void amend_hints(struct fi_info *hints)
{
	if (hints->tx_attr->size && !hints->tx_attr->iov_limit)
		hints->tx_attr->iov_limit = 1;
	if (hints->rx_attr->size && !hints->rx_attr->iov_limit)
		hints->rx_attr->iov_limit = 1;
	hints->domain_attr->av_type = FI_AV_MAP;
}

/* It gives no PCI address, but its network interface has one. */
static void locate(const char *root, struct fm_offer *offer)
{
	struct fm_device_id *device = &offer->device;
	struct fm_sysfs_line interface =
		fm_sysfs_read("%s" FM_RDMA_CLASS "/%s/iface", root, device->name);

	if (interface.text[0])
		fm_copy(device->interface, sizeof(device->interface), interface.text);
}

const struct fm_profile fm_profile_usnic = {
	.name = "usnic",
	.colour = 0x17b2c8,
	.medium = FM_MEDIUM_RDMA,
	.preference = FM_PREFER_DATAGRAM_HARDWARE,
	.speed_unit = 1000000,
	.traits = FM_TRAIT_QUEUES | FM_TRAIT_SELECTIVE | FM_TRAIT_ORDERED_COMPLETIONS |
		  FM_TRAIT_NO_SHARED_RX,
	.max_cq_size = max_cq_size,
	.amend_hints = amend_hints,
	.locate = locate,
	.devices = FM_RDMA_CLASS "/usnic_*",
	.no_device = "no Cisco usNIC device on this host",
	.absence = "no usNIC device has its link up and an IPv4 address",
	.ports.advice = "usNIC uses UDP ports of its own",
	.advice.domain = "usNIC needs the usnic_verbs module and a free virtual function",
	.advice.queue = "each virtual function has few completion queues, and --wait event "
			"needs group interrupts; try --cq shared and --wait poll",
	.advice.endpoint = "each endpoint takes a queue pair of a virtual function; try fewer "
			   "--endpoints or agents",
};
