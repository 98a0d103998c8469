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
 * STRICT_FAULTS adds the faults that faults.c describes.
 * STRICT_UNORDERED, if set, makes it refuse hints that ask for any order.
 */
#include "double.h"

static int describe(const struct fi_info *hints, const char *node, struct fi_info *info)
{
	if (getenv("STRICT_UNORDERED") && (hints->tx_attr->msg_order || hints->rx_attr->msg_order))
		return -FI_ENODATA;

	int status =
		describe_rdm(hints, FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC, FI_CONTEXT2,
			     FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT, info);

	info->domain_attr->ep_cnt = 64;
	return status;
}

const struct model model = {"strict", "STRICT_FAULTS", describe, .datagrams = false};
