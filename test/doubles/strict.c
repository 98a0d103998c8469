/*
 * A reliable provider that no profile knows, and that uses every freedom libfabric gives it.
 * It demands FI_CONTEXT2 and writes all over the context. Regions need a descriptor, an endpoint
 * and the provider's key, and remote addresses are offsets. Nothing moves except while a completion
 * queue is read, and nothing posted with FI_MORE until the batch ends. Operations overtake each
 * other unless an order was asked for, and completions always do. A send or write completes once
 * it has left, or with FI_TRANSMIT_COMPLETE or FI_DELIVERY_COMPLETE once the target has answered.
 * CQ data has 32 bits. Besides breaches of these terms and of its limits, it aborts on
 *	an overrun of the send, receive or completion queue (an operation without a completion
 *	keeps its slot until the next read of the completion queue);
 *	a message that arrives before a receive is posted for it;
 *	more than 64 endpoints in a domain, and an inject from memory that the CPU cannot read;
 *	two threads at once in an FI_THREAD_DOMAIN, and objects closed in the wrong order.
 *
 * With FI_HMEM it demands FI_MR_HMEM, and takes the memory of the fake drivers of gpu.h. It aborts
 * if that is registered as host memory, without FI_HMEM, as another kind or GPU, or as a dmabuf
 * that does not hold it or under an API version before 1.20.
 *
 * STRICT_HMEM may name: unbuilt, as a library without the driver; no-peer-memory and no-dmabuf,
 * which fail that way of registering; copies and silent, its answers to FI_OPT_FI_HMEM_P2P.
 * With eager, it starts CUDA in the first fi_getinfo, as a library built with CUDA does.
 * STRICT_CARD, if set, makes it claim to reach other hosts, as an RDMA card does.
 * STRICT_FAULTS adds the faults that faults.c describes.
 * STRICT_UNORDERED, if set, makes it refuse hints that ask for any order.
 */
#include "double.h"

static int describe(const struct fi_info *hints, const char *node, struct fi_info *info)
{
	hmem_start_driver();
	if (getenv("STRICT_UNORDERED") && (hints->tx_attr->msg_order || hints->rx_attr->msg_order))
		return -FI_ENODATA;

	int mr_mode = FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT |
		      (hints->caps & FI_HMEM ? FI_MR_HMEM : 0);
	int status = describe_rdm(hints, FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_HMEM,
				  FI_CONTEXT2, mr_mode, info);

	info->domain_attr->ep_cnt = 64;
	if (getenv("STRICT_CARD"))
		info->domain_attr->caps |= FI_REMOTE_COMM;
	return status;
}

const struct model model = {"strict", "STRICT_FAULTS", describe, .datagrams = false};
