/*
 * What HPE's cxi says of itself, on the device of strict.c: it keeps whatever order is asked for.
 * It aborts past its number of endpoints, or of the receives that all of them can have posted.
 */
#include "double.h"

static int describe(const struct fi_info *hints, const char *node, struct fi_info *info)
{
	int status = describe_rdm(hints, FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC, 0,
				  FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT, info);

	info->domain_attr->ep_cnt = 128;
	return status;
}

const struct model model = {"cxi",
			    "CXI_FAULTS",
			    describe,
			    .datagrams = false,
			    .most_size = 15360,
			    .most_receives = 15360};
