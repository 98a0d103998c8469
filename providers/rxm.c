/* The layer that makes reliable datagram endpoints out of connections. */
#include <stdlib.h>

#include "providers/profile.h"
#include "providers/rdma.h"

/* Writes go straight to the core. Sends pass through the layer's buffers, and ignore levels. */
static unsigned amend_traits(const struct fm_subject *subject, unsigned traits, unsigned core)
{
	traits |= core & (FM_TRAIT_ORDERED_BYTES | FM_TRAIT_STREAM | FM_TRAIT_NO_WAIT_FD);
	if (core & (FM_TRAIT_WRITE_LEVELS | FM_TRAIT_COMPLETES_ON_ARRIVAL))
		traits |= FM_TRAIT_WRITE_LEVELS;
	return subject->version < FI_VERSION(2, 0) ? traits | FM_TRAIT_RX_QUEUE : traits;
}

static void prepare_process(const char *root)
{
	/* Its inner completion queue has 256 entries to each peer, and Soft-RoCE allows 32767. */
	if (fm_rdma_is_emulated(root, "*"))
		setenv("FI_UNIVERSE_SIZE", "127", false);
}

const struct fm_profile fm_profile_rxm = {
	.name = "ofi_rxm",
	.layer = true,
	.preference = 10,
	.traits = FM_TRAIT_SOURCES | FM_TRAIT_TX_QUEUE | FM_TRAIT_SELECTIVE | FM_TRAIT_NO_SHARED_RX,
	.amend_traits = amend_traits,
	.advice.endpoint = "rxm sizes an inner completion queue by FI_UNIVERSE_SIZE; try lowering "
			   "that or --endpoints",
	.prepare_process = prepare_process,
};
