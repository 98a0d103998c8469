/* The layer that makes datagrams reliable. Nothing completes before the peer acknowledges it. */
#include "providers/profile.h"

static unsigned amend_traits(const struct fm_subject *subject, unsigned traits, unsigned core)
{
	traits |= core & FM_TRAIT_NO_WAIT_FD;
	return subject->version < FI_VERSION(2, 0) ? traits : traits | FM_TRAIT_TX_QUEUE;
}

const struct fm_profile fm_profile_rxd = {
	.name = "ofi_rxd",
	.layer = true,
	.preference = 20,
	/* It accepts a hint of up to 4080 bytes, but an inject must fit one of the core's packets.
	 */
	.traits = FM_TRAIT_NO_LARGER_INJECT | FM_TRAIT_RX_QUEUE | FM_TRAIT_SELECTIVE |
		  FM_TRAIT_COMPLETES_ON_ARRIVAL | FM_TRAIT_LEVELS | FM_TRAIT_NO_SHARED_RX,
	.amend_traits = amend_traits,
};
