/* What HPE's cxi says of itself, on the device of strict.c: it keeps whatever order is asked for.
 */
#include "double.h"

static int describe(const struct fi_info *hints, const char *node, struct fi_info *info)
{
	return describe_rdm(hints, FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC, 0,
			    FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT, info);
}

const struct model model = {"cxi", "CXI_FAULTS", describe, .datagrams = false};
