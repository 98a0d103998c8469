/* Intel's PSM3, over RoCE or TCP. */
#include <stdlib.h>
#include <string.h>

#include "providers/profile.h"

/* That domain stands for a device that the provider will pick, which could not be recorded. */
static bool ignores(const struct fi_info *info)
{
	return info->domain_attr->name &&
	       strncmp(info->domain_attr->name, "autoselect_one", strlen("autoselect_one")) == 0;
}

static void prepare_process(const char *root)
{
	(void)root;
	/* Its thread listens on every interface, and addresses travel over the control plane. */
	setenv("FI_PSM3_NAME_SERVER", "0", false);
}

const struct fm_profile fm_profile_psm3 = {
	.name = "psm3",
	.medium = FM_MEDIUM_RDMA,
	/* It also matches any Ethernet card, over TCP, so that it is here says little. */
	.preference = FM_PREFER_OTHER,
	.traits = FM_TRAIT_SELECTIVE | FM_TRAIT_WRITE_LEVELS | FM_TRAIT_EVENTS_NEED_THREAD,
	.ignores = ignores,
	.absence = "found no card with an address that PSM3_NIC and PSM3_HAL allow",
	.advice.endpoint = "raise `ulimit -l`; PSM3_IDENTIFY=1 shows which card "
			   "and transport it chose",
	.advice.connect = "both ends need one FI_PSM3_UUID, PSM3_HAL and "
			  "PSM3_RDMA; across subnets set PSM3_ALLOW_ROUTERS=1",
	.advice.silence = "both ends need one FI_PSM3_UUID and one MTU; across "
			  "subnets set PSM3_ALLOW_ROUTERS=1",
	.prepare_process = prepare_process,
};
