/* Cornelis Omni-Path Express. */
#include <string.h>

#include "providers/profile.h"
#include "providers/rdma.h"

static const char *fault(const struct fm_subject *subject, enum fm_op op)
{
	if (op == FM_OP_WRITE_DATA && subject->version < FI_VERSION(2, 1))
		return "before libfabric 2.1, opx accepts a request for write-data but does not "
		       "implement it";
	return NULL;
}

static void amend_hints(struct fi_info *hints)
{
	/* It answers with the type that it was asked for, even if that was none. */
	if (hints->ep_attr->type == FI_EP_UNSPEC)
		hints->ep_attr->type = FI_EP_RDM;
	/* Older versions give no completion for a read or a write unless this is the default. */
	hints->tx_attr->op_flags |= FI_COMPLETION;
}

/* It also accepts the utility providers, which ask for endpoint types that it does not have. */
static bool ignores(const struct fi_info *info)
{
	return strchr(info->fabric_attr->prov_name, ';') != NULL;
}

/* Older versions have one domain, named after no card. With one card, that is the card. */
static void locate(const char *root, struct fm_offer *offer)
{
	glob_t cards;

	if (fm_sysfs_find(&cards, "%s" FM_OMNI_PATH_DEVICES, root) == 1)
		fm_copy(offer->device.name, sizeof(offer->device.name),
			strrchr(cards.gl_pathv[0], '/') + 1);
	globfree(&cards);
}

const struct fm_profile fm_profile_opx = {
	.name = "opx",
	.colour = 0xa0522d,
	.medium = FM_MEDIUM_RDMA,
	.preference = FM_PREFER_OWN_HARDWARE,
	/* It accepts any level in the hints, but a short send completes when it has left. */
	.traits = FM_TRAIT_WRITE_LEVELS | FM_TRAIT_NO_WAIT_FD | FM_TRAIT_NO_INJECTED_WRITE_DATA |
		  FM_TRAIT_ENDPOINT_COUNT,
	/* OPX_CQ_MAX_ENDPOINTS: the size of an array whose bound it does not check. */
	.endpoints_per_cq = 64,
	.fault = fault,
	.amend_hints = amend_hints,
	.ignores = ignores,
	.locate = locate,
	FM_OMNI_PATH_MEMBERS,
	.advice.silence = "opx needs the same FI_OPX_UUID and partition key at both ends",
};
