/* The kernel's UDP. A send is complete once the kernel has it, whatever was asked for. */
#include "providers/profile.h"

const struct fm_profile fm_profile_udp = {
	.name = "udp",
	.colour = 0xcc79a7,
	.medium = FM_MEDIUM_IP,
	.preference = FM_PREFER_OTHER + 200,
	.traits = FM_TRAIT_RX_QUEUE | FM_TRAIT_CQ | FM_TRAIT_ORDERED_COMPLETIONS,
	.absence = "no network interface is up",
	.counters = fm_udp_counters,
	.ports = {IPPROTO_UDP, "data uses UDP ports of its own"},
};
