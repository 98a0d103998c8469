/*
 * Cisco's usnic over loopback UDP. It advertises what usnic does, drops a datagram that finds no
 * receive, never says FI_EAGAIN, and aborts when a consumer
 *	overruns the send, receive or completion queue (a send without a completion keeps its slot
 *	until the next read of the completion queue);
 *	uses unregistered memory, or one buffer for two sends in flight;
 *	leaves no room for the prefix, or exceeds the message, inject or segment limit;
 *	uses an address that it was not given, an address table, tags, CQ data or remote memory;
 *	asks for the wait descriptor before the queue is bound.
 *
 * USNIC_FAULTS adds the faults that faults.c describes. A bad network is, for example,
 *	lose percent=5 seed=1; duplicate percent=5 seed=2; delay percent=5 seed=3
 */
#include "device.h"

enum { MTU = 1500, IP_AND_UDP = 28, SPEED_IN_MBIT = 40000, USUAL_SEGMENTS = 4 };

/* The ring has USNIC_CREDITS descriptors: whichever factor is left open takes up the rest. */
static bool share_ring(size_t *size, size_t *segments, bool prefix)
{
	if (*segments > MOST_SEGMENTS || *size > USNIC_CREDITS)
		return false;
	if (!*segments)
		*segments = *size ? USNIC_CREDITS / *size : USUAL_SEGMENTS;
	if (!*size)
		*size = USNIC_CREDITS / *segments;

	bool fits = *size * *segments <= USNIC_CREDITS;

	*segments -= !prefix;
	return fits;
}

static void describe_domain(const struct fi_domain_attr *hint, struct fi_info *info)
{
	struct sockaddr_in *source = zeroed(sizeof(*source));

	source->sin_family = AF_INET;
	source->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	info->addr_format = FI_SOCKADDR_IN;
	info->src_addr = source;
	info->src_addrlen = sizeof(*source);
	info->fabric_attr->name = strdup("127.0.0.0/8");
	info->nic = nic_new("usnic_0", "usnic_verbs", MTU, SPEED_IN_MBIT);
	*info->domain_attr = (struct fi_domain_attr){
		.name = strdup("usnic_0"),
		.caps = FI_REMOTE_COMM,
		.threading = hint->threading ? hint->threading : FI_THREAD_COMPLETION,
		.control_progress = FI_PROGRESS_AUTO,
		.data_progress = FI_PROGRESS_MANUAL,
		.resource_mgmt = FI_RM_DISABLED,
		.mr_mode = FI_MR_LOCAL | FI_MR_ALLOCATED,
		.mr_iov_limit = 1,
	};
}

static int describe(const struct fi_info *hints, const char *node, struct fi_info *info)
{
	const struct fi_domain_attr *domain = hints->domain_attr;
	bool prefix = (hints->mode & FI_MSG_PREFIX) != 0;
	struct fi_tx_attr *tx = info->tx_attr;
	struct fi_rx_attr *rx = info->rx_attr;

	info->caps = FI_MSG | FI_SEND | FI_RECV | FI_SOURCE;
	info->mode = prefix ? FI_MSG_PREFIX : 0;
	*tx = (struct fi_tx_attr){info->caps,
				  info->mode,
				  hints->tx_attr->op_flags,
				  .inject_size = 950,
				  .size = hints->tx_attr->size,
				  .iov_limit = hints->tx_attr->iov_limit};
	*rx = (struct fi_rx_attr){info->caps, info->mode, hints->rx_attr->op_flags,
				  .size = hints->rx_attr->size,
				  .iov_limit = hints->rx_attr->iov_limit};
	*info->ep_attr =
		(struct fi_ep_attr){FI_EP_DGRAM, FI_PROTO_UDP, .tx_ctx_cnt = 1, .rx_ctx_cnt = 1};
	info->ep_attr->msg_prefix_size = prefix ? USNIC_PREFIX : 0;
	info->ep_attr->max_msg_size = MTU - IP_AND_UDP + info->ep_attr->msg_prefix_size;
	describe_domain(domain, info);

	bool allowed =
		share_ring(&tx->size, &tx->iov_limit, prefix) &&
		share_ring(&rx->size, &rx->iov_limit, prefix) && hints_allow(hints, info) &&
		(!node || strcmp(node, "127.0.0.1") == 0 || strcmp(node, "localhost") == 0) &&
		domain->av_type != FI_AV_TABLE && hints->tx_attr->rma_iov_limit == 0 &&
		(info->domain_attr->threading == FI_THREAD_DOMAIN ||
		 info->domain_attr->threading == FI_THREAD_COMPLETION);

	return allowed ? 0 : -FI_ENODATA;
}

const struct model model = {"usnic", "USNIC_FAULTS", describe, .datagrams = true};
