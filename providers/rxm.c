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
	return traits |
	       (subject->version < FI_VERSION(2, 0) ? FM_TRAIT_RX_QUEUE : FM_TRAIT_EARLY_MARGIN);
}

/*
 * An endpoint has a pool of 1024 buffers for sending, and keeps receives of its own posted on the
 * core. Over tcp all connections share those; otherwise each connection has its own.
 */
static void amend_memory(const struct fm_subject *subject, struct fm_memory_cost *cost)
{
	bool shared = getenv("FI_OFI_RXM_USE_SRX") ? fm_variable_is_on("FI_OFI_RXM_USE_SRX")
						   : fm_offer_matches(subject->offer, "tcp");
	int64_t buffer = fm_variable_size("FI_OFI_RXM_BUFFER_SIZE", 16 << 10);
	int64_t receives = fm_variable_size("FI_OFI_RXM_MSG_RX_SIZE", shared ? 4096 : 128) *
			   (buffer + cost->per_receive);

	cost->per_endpoint += 1024 * buffer + (shared ? receives : 0);
	cost->per_peer += shared ? 0 : receives;
	cost->per_receive = cost->most_receives = 0;
}

static void prepare_process(const char *root)
{
	/* Its inner completion queue has 256 entries per peer, and Soft-RoCE allows 32767. */
	if (fm_rdma_is_emulated(root, "*"))
		setenv("FI_UNIVERSE_SIZE", "127", false);
}

/* Atomics, and messages up to the limit for segmenting, pass through its host buffers. */
static enum fm_gpu_transfer gpu_transfer(enum fm_op op, size_t size, enum fm_gpu_transfer below)
{
	int64_t eager = FM_MAX(fm_variable_size("FI_OFI_RXM_BUFFER_SIZE", 16 << 10),
			       fm_variable_size("FI_OFI_RXM_EAGER_LIMIT", 0));
	int64_t limit =
		eager > UINT16_MAX ? eager : fm_variable_size("FI_OFI_RXM_SAR_LIMIT", 8 * eager);

	if (fm_op_in(op, FM_OPS_ATOMIC) ||
	    (fm_op_in(op, FM_OPS_MESSAGE) && (int64_t)size <= FM_MAX(eager, limit)))
		return FM_GPU_COPIED;
	return below;
}

const struct fm_profile fm_profile_rxm = {
	.name = "ofi_rxm",
	.layer = true,
	.preference = 10,
	.traits = FM_TRAIT_SOURCES | FM_TRAIT_TX_QUEUE | FM_TRAIT_SELECTIVE | FM_TRAIT_NO_SHARED_RX,
	.max_eager = 16384, /* The default of FI_OFI_RXM_BUFFER_SIZE. */
	.amend_traits = amend_traits,
	.gpu_transfer = gpu_transfer,
	.amend_memory = amend_memory,
	.advice.endpoint = "rxm sizes an internal completion queue from FI_UNIVERSE_SIZE; try "
			   "lowering that or --endpoints",
	.prepare_process = prepare_process,
};
