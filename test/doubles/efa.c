/*
 * What Amazon's efa says of its reliable endpoints, on the device of strict.c. Like efa it takes a
 * prefix whenever one is offered, although it needs none.
 */
#include "double.h"

enum { PREFIX = 152 };

static int describe(const struct fi_info *hints, const char *node, struct fi_info *info)
{
	uint64_t mode = hints->mode & FI_MSG_PREFIX;
	int status =
		describe_rdm(hints, FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC, mode,
			     FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT, info);

	info->ep_attr->msg_prefix_size = mode ? PREFIX : 0;
	return status;
}

const struct model model = {"efa", "EFA_FAULTS", describe, .datagrams = false};
