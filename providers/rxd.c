/* The layer that makes datagrams reliable. Nothing completes before the peer acknowledges it. */
#include "providers/profile.h"

#define ATOMICS_MENDED FI_VERSION(2, 5)

static unsigned amend_traits(const struct fm_subject *subject, unsigned traits, unsigned core)
{
	(void)core;
	return subject->version < FI_VERSION(2, 0) ? traits : traits | FM_TRAIT_TX_QUEUE;
}

static void amend_memory(const struct fm_subject *subject, struct fm_memory_cost *cost)
{
	(void)subject;
	cost->per_endpoint += 5 << 20;
}

static const char *fault(const struct fm_subject *subject, enum fm_op op)
{
	if (fm_op_in(op, FM_OPS_ATOMIC) && subject->version < ATOMICS_MENDED)
		return "before libfabric 2.5, rxd completes an atomic before its result has "
		       "arrived, and can crash";
	return NULL;
}

static void examine(struct fm_checkup *checkup)
{
	if (FI_VERSION(checkup->libfabric_major, checkup->libfabric_minor) < ATOMICS_MENDED)
		fm_checkup_add(checkup, "libfabric", FM_SEVERITY_NOTE,
			       "for atomics use libfabric 2.5 or later, or rxm",
			       "in libfabric %u.%u atomics on rxd complete early and can crash, so "
			       "they are refused",
			       checkup->libfabric_major, checkup->libfabric_minor);
}

const struct fm_profile fm_profile_rxd = {
	.name = "ofi_rxd",
	.layer = true,
	.preference = 20,
	/*
	 * It accepts a hint of up to 4080 bytes, but an inject must fit one packet of the core. It
	 * also grants FI_SOURCE, but does not give the right sender.
	 */
	.traits = FM_TRAIT_NO_LARGER_INJECT | FM_TRAIT_RX_QUEUE | FM_TRAIT_SELECTIVE |
		  FM_TRAIT_COMPLETES_ON_ARRIVAL | FM_TRAIT_LEVELS | FM_TRAIT_NO_SHARED_RX |
		  FM_TRAIT_NO_WAIT_FD | FM_TRAIT_CORE_QUEUES,
	.amend_traits = amend_traits,
	.amend_memory = amend_memory,
	.fault = fault,
	.examine = examine,
};
