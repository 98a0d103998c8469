/* Omni-Path through the PSM2 library, which is all that Debian's libfabric has for it. */
#include <stdlib.h>

#include "providers/profile.h"
#include "providers/rdma.h"

/* With several cards, the first result is named after one of them but lets the library pick any. */
static bool ignores(const struct fi_info *info)
{
	return !info->nic;
}

static void prepare_process(const char *root)
{
	if (!fm_profile_has_device(&fm_profile_psm2, root))
		return;
	/* Its thread listens on every interface, and addresses travel over the control plane. */
	setenv("FI_PSM2_NAME_SERVER", "0", false);
	/* Between agents of one machine, a row that names the card would measure shared memory. */
	setenv("PSM2_DEVICES", "self,hfi", false);
}

const struct fm_profile fm_profile_psm2 = {
	.name = "psm2",
	.colour = 0x5d8a66,
	.medium = FM_MEDIUM_RDMA,
	/* After opx, its successor, and before verbs, which these cards run in software. */
	.preference = FM_PREFER_OWN_HARDWARE + 50,
	/* psm3 grew out of it, and has the same queues and completions. */
	.traits = FM_TRAIT_SELECTIVE | FM_TRAIT_WRITE_LEVELS | FM_TRAIT_NO_WAIT_FD,
	.amend_hints = fm_psm_fix_tag_layout,
	.ignores = ignores,
	FM_OMNI_PATH_MEMBERS,
	.advice.silence = "psm2 needs the same FI_PSM2_UUID and partition key at both ends",
	.prepare_process = prepare_process,
};
