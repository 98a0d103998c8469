/* Cornelis Omni-Path Express. */
#include "providers/profile.h"
#include "providers/rdma.h"

const struct fm_profile fm_profile_opx = {
	.name = "opx",
	.medium = FM_MEDIUM_RDMA,
	.preference = FM_PREFER_OWN_HARDWARE,
	.traits = FM_TRAIT_QUEUES | FM_TRAIT_SELECTIVE | FM_TRAIT_NO_WAIT_FD |
		  FM_TRAIT_LEVELS_IF_ACCEPTED,
	.devices = FM_RDMA_CLASS "/hfi1_*",
	.no_device = "no Omni-Path device on this host",
	.absence = "cannot use the Omni-Path device; check with `opainfo` that its port is active",
	.advice.endpoint = "each endpoint takes one of the card's contexts; try "
			   "fewer --endpoints or agents",
	.advice.silence = "both ends need one FI_OPX_UUID and one partition "
			  "key, and a running fabric manager",
};
