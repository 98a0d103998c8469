/*
 * What Cornelis's opx says of itself. It answers with whatever endpoint type it was asked for, and
 * its queues have no limit. It moves no data, as the device behind it needs real sizes.
 */
#include "double.h"

static int describe(const struct fi_info *hints, const char *node, struct fi_info *info)
{
	int status =
		describe_rdm(hints, FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC, FI_CONTEXT2, 0, info);

	info->ep_attr->type = hints->ep_attr->type;
	info->tx_attr->size = info->rx_attr->size = SIZE_MAX;
	info->domain_attr->ep_cnt = 160;
	return status;
}

const struct model model = {"opx", "OPX_FAULTS", describe, .datagrams = false, .most_bindings = 64};
