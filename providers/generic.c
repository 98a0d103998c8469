/* Any provider without a profile of its own. Its advice also fills the gaps in the others'. */
#include "providers/profile.h"
#include "providers/rdma.h"

#define SEE_LOG "FI_LOG_LEVEL=warn shows libfabric's own messages"

const struct fm_profile fm_profile_generic = {
	.name = "generic",
	.colour = 0x7b8793,
	.medium = FM_MEDIUM_RDMA,
	.preference = FM_PREFER_LAST,
	/* Respecting a size that is not enforced is harmless. Overrunning a real queue is not. */
	.traits = FM_TRAIT_QUEUES | FM_TRAIT_ENDPOINT_COUNT | FM_TRAIT_LEVELS_IF_ACCEPTED,
	.counters = fm_rdma_counters,
	.absence = "found no device that it can use",
	.advice.domain = "run `fabmark doctor` on that host; " SEE_LOG,
	.advice.queue = "try a smaller --cq-size or --depth, or --wait poll; " SEE_LOG,
	.advice.endpoint = "try fewer --endpoints or smaller queues; " SEE_LOG,
	.advice.memory = "registered memory counts against `ulimit -l`; a smaller --size or "
			 "--depth needs less",
};
