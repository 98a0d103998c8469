/* Intel's PSM3, over RoCE or TCP. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/sysfs.h"
#include "providers/profile.h"
#include "providers/rdma.h"

#define NEEDS \
	"psm3 needs the same FI_PSM3_UUID, PSM3_HAL and PSM3_RDMA at both ends, and " \
	"PSM3_ALLOW_ROUTERS=1 across subnets"

/* That domain stands for a device that the provider will pick, which could not be recorded. */
static bool ignores(const struct fi_info *info)
{
	return info->domain_attr->name &&
	       strncmp(info->domain_attr->name, "autoselect_one", strlen("autoselect_one")) == 0;
}

void fm_psm_fix_tag_layout(struct fi_info *hints)
{
	hints->domain_attr->cq_data_size = sizeof(uint32_t);
}

/* Its kernel module cannot loop back, and the variable or the file may have chosen that. */
static bool is_configured(const char *root)
{
	return getenv("PSM3_DEVICES") || getenv("PSM3_RDMA") ||
	       fm_sysfs_read("%s/etc/psm3.conf", root).text[0];
}

static void prepare_process(const char *root)
{
	/* Its thread listens on every interface, and addresses travel over the control plane. */
	setenv("FI_PSM3_NAME_SERVER", "0", false);
	if (is_configured(root))
		return;
	/* Between agents of one machine, a row that names the card would measure shared memory. */
	setenv("PSM3_DEVICES", "self,nic", false);
	setenv("PSM3_NIC_LOOPBACK", "1", false);
}

const struct fm_profile fm_profile_psm3 = {
	.name = "psm3",
	.colour = 0x8a9a00,
	.medium = FM_MEDIUM_RDMA,
	/* It also matches any Ethernet card, over TCP, so its presence does not imply RDMA. */
	.preference = FM_PREFER_OTHER,
	/* It has a descriptor to sleep on, but most messages do not wake the sleeper. */
	.traits = FM_TRAIT_SELECTIVE | FM_TRAIT_WRITE_LEVELS | FM_TRAIT_NO_WAIT_FD,
	.amend_hints = fm_psm_fix_tag_layout,
	.ignores = ignores,
	.counters = fm_rdma_counters,
	.absence = "found no card with an address that PSM3_NIC and PSM3_HAL allow",
	.advice.endpoint = "PSM3_IDENTIFY=1 shows which card and transport it chose",
	.advice.connect = NEEDS,
	.advice.silence = "each endpoint can take seconds to connect; " NEEDS,
	.prepare_process = prepare_process,
};
