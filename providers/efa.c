/* Amazon's Elastic Fabric Adapter. */
#include <stdlib.h>
#include <string.h>

#include "providers/profile.h"
#include "providers/rdma.h"

static unsigned amend_traits(const struct fm_subject *subject, unsigned traits, unsigned core)
{
	(void)core;
	if (subject->version >= FI_VERSION(2, 0))
		traits |= FM_TRAIT_EARLY_MARGIN;
	return traits | (subject->offer->endpoint == FM_ENDPOINT_DGRAM
				 ? FM_TRAIT_NO_WAIT_FD
				 : FM_TRAIT_SELECTIVE | FM_TRAIT_LEVELS);
}

/*
 * Only datagrams need a prefix. If FI_MSG_PREFIX is offered, reliable endpoints use one too. They
 * then leave it out of received lengths, and also expect it before RMA buffers.
 */
static void amend_hints(struct fi_info *hints)
{
	if (hints->ep_attr->type == FI_EP_RDM)
		hints->mode &= ~FI_MSG_PREFIX;
}

/* That fabric comes first when FI_CONTEXT2 is on offer, but has no tags and sends only 8 KiB. */
static bool ignores(const struct fi_info *info)
{
	return info->ep_attr->type == FI_EP_RDM && info->fabric_attr->name &&
	       strcmp(info->fabric_attr->name, "efa-direct") == 0;
}

static void prepare_process(const char *root)
{
	/* Between agents of one machine, a row named efa would otherwise measure shm. */
	if (fm_profile_has_device(&fm_profile_efa, root))
		setenv("FI_EFA_ENABLE_SHM_TRANSFER", "0", false);
}

/* Even with peer access, shorter transfers may land in its host buffers first. */
static enum fm_gpu_transfer gpu_transfer(enum fm_op op, size_t size, enum fm_gpu_transfer below)
{
	if (fm_op_in(op, FM_OPS_ATOMIC))
		return FM_GPU_COPIED;
	return below == FM_GPU_DIRECT && size < 1 << 20 ? FM_GPU_UNKNOWN : below;
}

const struct fm_profile fm_profile_efa = {
	.name = "efa",
	.colour = 0xb8860b,
	.medium = FM_MEDIUM_RDMA,
	.preference = FM_PREFER_OWN_HARDWARE,
	/* With an earlier API version, it emulates RMA even on some cards that support it. */
	.api_version = FI_VERSION(1, 18),
	.traffic_classes = FM_CLASS_BIT(FI_TC_LOW_LATENCY),
	.traits = FM_TRAIT_QUEUES | FM_TRAIT_ENDPOINT_COUNT,
	.amend_traits = amend_traits,
	.gpu_transfer = gpu_transfer,
	.amend_hints = amend_hints,
	.ignores = ignores,
	.counters = fm_rdma_counters,
	.devices = "/sys/bus/pci/drivers/efa/*:*",
	.no_device = "no EFA device on this host",
	.absence = "it lists no EFA device; `ibv_devinfo` shows whether you can open one",
	.advice.endpoint = "each endpoint takes a queue pair, locked memory and huge pages; try "
			   "fewer --endpoints, or FI_EFA_USE_HUGE_PAGE=0",
	.advice.silence = "EFA needs both instances in one availability zone, and a security group "
			  "that allows all traffic to and from itself",
	.prepare_process = prepare_process,
};
