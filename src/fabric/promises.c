#include "fabric/promises.h"

#include "fabric/sizes.h"

bool fm_info_orders_writes(const struct fi_info *info)
{
	const uint64_t orders = FI_ORDER_WAW | FI_ORDER_RMA_WAW;

	/* Past that size writes start in order, but their bytes may land in any. */
	return (info->tx_attr->msg_order & orders) && (info->rx_attr->msg_order & orders) &&
	       info->ep_attr->max_order_waw_size >=
		       FM_MIN(fm_info_max_message(info), (uint64_t)INT32_MAX);
}

static struct fm_size_grant size_grant(struct fm_size_need need, uint64_t available, bool enforced)
{
	return (struct fm_size_grant){
		.requested = need.requested,
		.granted = need.requested ? FM_MIN(need.requested, available) : available,
		.enforced = enforced,
	};
}

static void grant_sizes(struct fm_grant *grant, const struct fm_needs *needs,
			const struct fi_info *info, unsigned traits)
{
	grant->max_message = fm_info_max_message(info);
	grant->tx_prefix = fm_info_prefix(info, info->tx_attr->mode);
	grant->rx_prefix = fm_info_prefix(info, info->rx_attr->mode);
	grant->tx =
		size_grant(needs->tx, fm_info_size(info, FM_SIZE_TX), traits & FM_TRAIT_TX_QUEUE);
	grant->rx =
		size_grant(needs->rx, fm_info_size(info, FM_SIZE_RX), traits & FM_TRAIT_RX_QUEUE);
	grant->iov = size_grant(needs->iov,
				FM_MIN(fm_info_size(info, FM_SIZE_IOV), (uint64_t)FM_MAX_SEGMENTS),
				true);
	grant->inject =
		size_grant(needs->inject,
			   FM_MIN(fm_info_size(info, FM_SIZE_INJECT), grant->max_message), true);
	if ((traits & FM_TRAIT_NO_INJECTED_WRITE_DATA) && fm_op_in(FM_OP_WRITE_DATA, needs->ops))
		grant->inject.granted = 0;
	grant->cq_enforced = traits & FM_TRAIT_CQ;
}

static void grant_order(struct fm_grant *grant, const struct fm_needs *needs,
			const struct fi_info *info, unsigned traits)
{
	/* Then nothing looks at the memory while a stream is being copied into it. */
	bool poller_copies = needs->wait == FM_WAIT_POLL && !needs->many_threads;

	grant->ordered_writes = (info->caps & FI_RMA) && fm_info_orders_writes(info);

	bool streams = (traits & FM_TRAIT_STREAM) ||
		       ((traits & FM_TRAIT_STREAM_IF_ORDERED) && grant->ordered_writes);

	grant->ordered_bytes = (traits & FM_TRAIT_ORDERED_BYTES) || (streams && poller_copies);
	grant->ordered_completions =
		(traits & FM_TRAIT_ORDERED_COMPLETIONS) ||
		((traits & FM_TRAIT_ORDERED_TRANSMITS) && !(needs->ops & FM_OPS_FETCH));
}

struct fm_grant fm_grant_for(const struct fm_subject *subject, const struct fm_needs *needs,
			     const struct fi_info *info)
{
	const struct fm_offer *offer = subject->offer;
	const struct fm_profile *top = fm_layers_of(offer->provider).top;
	uint64_t max_cq_size = top->max_cq_size ? top->max_cq_size(subject) : 0;
	unsigned traits = fm_stack_traits(subject);
	struct fm_grant grant = {
		.max_cq_size = max_cq_size ? max_cq_size : UINT64_MAX,
		.max_peers = top->peers_per_endpoint ? top->peers_per_endpoint : UINT64_MAX,
		.max_receives = top->receives_per_device ? top->receives_per_device : UINT64_MAX,
		.max_eager = top->max_eager ? top->max_eager : UINT64_MAX,
		.one_reply_queue = traits & FM_TRAIT_ONE_REPLY_QUEUE,
		.costly_receives = traits & FM_TRAIT_COSTLY_RECEIVES,
		.cq_data = fm_info_has_cq_data(info),
		.reliable = offer->endpoint != FM_ENDPOINT_DGRAM,
		.connected = offer->endpoint == FM_ENDPOINT_MSG,
		.direct = fm_offer_is_direct(offer),
		.over_ip_link = offer->medium == FM_MEDIUM_IP && !offer->loopback &&
				offer->endpoint != FM_ENDPOINT_DGRAM,
		.write_data_takes_receive = (info->mode | info->rx_attr->mode) & FI_RX_CQ_DATA,
		.selective = needs->selective && (traits & FM_TRAIT_SELECTIVE),
		.completes_on_arrival = traits & FM_TRAIT_COMPLETES_ON_ARRIVAL,
		.write_levels = traits & FM_TRAIT_WRITE_LEVELS,
		.send_levels = traits & FM_TRAIT_SEND_LEVELS,
		.registers_memory = (needs->ops & FM_OPS_REMOTE_MEMORY) || needs->gpu_memory ||
				    (info->domain_attr->mr_mode & FI_MR_LOCAL),
	};

	grant_sizes(&grant, needs, info, traits);
	grant_order(&grant, needs, info, traits);
	return grant;
}
