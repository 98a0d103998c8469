#include "fabric/hints.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

enum { PORTABLE_CQ_DATA_BYTES = 4 };

static const enum fi_ep_type endpoint_types[] = {
	[FM_ENDPOINT_AUTO] = FI_EP_UNSPEC,
	[FM_ENDPOINT_RDM] = FI_EP_RDM,
	[FM_ENDPOINT_MSG] = FI_EP_MSG,
	[FM_ENDPOINT_DGRAM] = FI_EP_DGRAM,
};

struct fi_info *fm_info_copy(const struct fi_info *info)
{
	struct fi_info *copy = fi_dupinfo(info);

	if (!copy)
		abort();
	return copy;
}

void fm_hints_add_ops(struct fi_info *hints, unsigned ops)
{
	if (fm_op_in(FM_OP_TAGGED, ops))
		hints->caps |= FI_TAGGED;
	if (ops & (FM_OPS_WRITE | FM_OP_BIT(FM_OP_READ)))
		hints->caps |= FI_RMA;
	if (ops & FM_OPS_ATOMIC)
		hints->caps |= FI_ATOMIC;
	if (ops & FM_OPS_WITH_DATA)
		hints->domain_attr->cq_data_size = PORTABLE_CQ_DATA_BYTES;
}

bool fm_info_has_cq_data(const struct fi_info *info)
{
	return info->domain_attr->cq_data_size >= PORTABLE_CQ_DATA_BYTES;
}

struct fi_info *fm_hints_new(const char *provider, unsigned ops)
{
	struct fi_info *hints = fm_info_copy(NULL);

	hints->fabric_attr->prov_name = fm_format("%s", provider);
	hints->caps = FI_MSG;
	hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_MSG_PREFIX | FI_RX_CQ_DATA;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	/* A provider's own thread would compete with the polling one, and hide its CPU cost. */
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	fm_hints_add_ops(hints, ops);
	return hints;
}

enum fm_endpoint_type fm_info_endpoint(const struct fi_info *info)
{
	for (size_t i = 0; i < FM_COUNT(endpoint_types); i++)
		if (endpoint_types[i] == info->ep_attr->type)
			return (enum fm_endpoint_type)i;
	return FM_ENDPOINT_AUTO;
}

/* Its source address in numbers, or "" if that is not an IP address. */
static void read_address(const struct fi_info *info, char *text, size_t size)
{
	bool is_socket = info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN ||
			 info->addr_format == FI_SOCKADDR_IN6;

	if (!is_socket || !info->src_addr ||
	    getnameinfo(info->src_addr, (socklen_t)info->src_addrlen, text, (socklen_t)size, NULL,
			0, NI_NUMERICHOST))
		text[0] = '\0';
}

/* The info's own mode has the bit even where only one direction has the prefix. */
size_t fm_info_prefix(const struct fi_info *info, uint64_t direction_mode)
{
	bool said_by_direction = (info->tx_attr->mode | info->rx_attr->mode) & FI_MSG_PREFIX;

	return (said_by_direction ? direction_mode : info->mode) & FI_MSG_PREFIX
		       ? info->ep_attr->msg_prefix_size
		       : 0;
}

uint64_t fm_info_max_message(const struct fi_info *info)
{
	uint64_t most = info->ep_attr->max_msg_size;

	most -= FM_MIN(most, fm_info_prefix(info, info->tx_attr->mode));
	return FM_MIN(most, (uint64_t)INT64_MAX);
}

bool fm_info_answers(const struct fi_info *info, const struct fi_info *hints)
{
	const struct fm_profile *core = fm_layers_of(info->fabric_attr->prov_name).core;

	/* Some providers list a variant that works only with a shared receive context. */
	if ((info->ep_attr->rx_ctx_cnt == FI_SHARED_CONTEXT) !=
	    (hints->ep_attr->rx_ctx_cnt == FI_SHARED_CONTEXT))
		return false;
	return (info->caps & hints->caps) == hints->caps &&
	       info->domain_attr->cq_data_size >= hints->domain_attr->cq_data_size &&
	       fm_info_endpoint(info) != FM_ENDPOINT_AUTO &&
	       !(core->ignores && core->ignores(info));
}

bool fm_offers_share_partition(const struct fm_offer *a, const struct fm_offer *b)
{
	return a->device.port == b->device.port && a->limited == b->limited &&
	       strcmp(a->subnet, b->subnet) == 0;
}

struct fm_offer fm_info_identify(const struct fi_info *info)
{
	const struct fm_profile *core = fm_layers_of(info->fabric_attr->prov_name).core;
	struct fm_offer offer = {
		.endpoint = fm_info_endpoint(info), .node = FM_UNKNOWN, .up = true};

	fm_copy(offer.provider, sizeof(offer.provider), info->fabric_attr->prov_name);
	fm_copy(offer.fabric, sizeof(offer.fabric), info->fabric_attr->name);
	fm_copy(offer.domain, sizeof(offer.domain), info->domain_attr->name);
	read_address(info, offer.address, sizeof(offer.address));
	offer.layered = strchr(offer.provider, ';') != NULL;
	if (core->identify)
		core->identify("", info, &offer);
	return offer;
}

/* libfabric knows nothing of an address that stands for a GID. */
static const char *bound_address(const struct fm_offer *offer)
{
	return offer->gid_index ? "" : offer->address;
}

static bool is_offer(const struct fi_info *info, const struct fm_offer *offer)
{
	struct fm_offer own = fm_info_identify(info);

	if (strcmp(own.provider, offer->provider) != 0 || own.endpoint != offer->endpoint ||
	    strcmp(own.address, bound_address(offer)) != 0)
		return false;
	/* With the kernel's sockets the address decides, and the names are only labels. */
	if (offer->medium == FM_MEDIUM_IP)
		return true;
	return strcmp(own.domain, offer->domain) == 0 &&
	       (own.address[0] || strcmp(own.fabric, offer->fabric) == 0) &&
	       (!own.device.port || fm_offers_share_partition(&own, offer));
}

struct fi_info *fm_info_list(const struct fi_info *hints, const char *address)
{
	const struct fm_profile *core = fm_layers_of(hints->fabric_attr->prov_name).core;
	uint32_t wanted =
		FM_MAX(core->api_version, hints->caps & FI_HMEM ? FM_DMABUF_API_VERSION : 0);
	uint32_t version = FM_MAX(FM_API_VERSION, FM_MIN(wanted, fi_version()));
	struct fi_info *amended = fm_info_copy(hints);
	struct fi_info *list = NULL;

	if (core->amend_hints)
		core->amend_hints(amended);
	if (fi_getinfo(version, address, address ? "0" : NULL, address ? FI_SOURCE : 0, amended,
		       &list))
		list = NULL;
	for (struct fi_info *each = list; each; each = each->next) {
		if (core->amend_result)
			core->amend_result("", each);
		/* A provider may accept the type that its profile asked for without repeating it.
		 */
		if (each->domain_attr->av_type == FI_AV_UNSPEC)
			each->domain_attr->av_type = amended->domain_attr->av_type;
	}
	fi_freeinfo(amended);
	return list;
}

struct fi_info *fm_info_for(const struct fm_offer *offer, const struct fi_info *hints)
{
	struct fi_info *typed = fm_info_copy(hints);
	struct fi_info *found = NULL;
	const char *address = bound_address(offer);

	typed->ep_attr->type = endpoint_types[offer->endpoint];
	/* Unless it is told, verbs resolves any address as IPv4. */
	if (offer->medium == FM_MEDIUM_RDMA && strchr(address, ':'))
		typed->addr_format = FI_SOCKADDR_IN6;

	struct fi_info *list = fm_info_list(typed, *address ? address : NULL);

	for (const struct fi_info *each = list; each && !found; each = each->next)
		if (is_offer(each, offer) && fm_info_answers(each, hints))
			found = fm_info_copy(each);
	fi_freeinfo(list);
	fi_freeinfo(typed);
	return found;
}
