/* HPE Slingshot. */
#include <stdlib.h>

#include "providers/profile.h"

#define CXI_CLASS "/sys/class/cxi"

/* The clock runs at 1 GHz, or at 1.1 GHz on a 400 Gb/s card. */
static double cycle_ns(const struct fm_offer *offer)
{
	return offer->link_speed > UINT64_C(200000000000) ? 1 / 1.1 : 1;
}

/* A card has some 1,900 counters, so only these are read. */
static const struct fm_counter_rule telemetry[] = {
	FM_RULE("hni_sts_tx_ok_octets", SENT_BYTES),
	FM_RULE("hni_sts_rx_ok_octets", RECEIVED_BYTES),
	FM_RULE("hni_pkts_sent_by_tc_[0-7]", SENT_PACKETS),
	FM_RULE("hni_pkts_recv_by_tc_[0-7]", RECEIVED_PACKETS),
	{"hni_tx_paused_[0-7]", FM_MEANS_PAUSED_NS, .scale_of = cycle_ns},
	{"hni_rx_paused_[0-7]", FM_MEANS_PAUSING_NS, .scale_of = cycle_ns},
	FM_RULE("pct_s[cp]t_timeouts", TIMEOUTS),
	FM_RULE("hni_pcs_uncorrected_cw", SYMBOL_ERRORS),
	{.names = "hni_pcs_corrected_cw"},
	{.names = "pct_no_t??_nacks"},
	{.names = "lpe_net_match_overflow_[0-3]"},
	{.names = "parbs_tarb_pi_*posted_pkts"},
	{.names = "parbs_tarb_pi_*posted_blocked_cnt"},
	{0},
};

static const struct fm_counter_source counters[] = {
	{telemetry, FM_ORIGIN_SYSFS, CXI_CLASS, .folder = "device/telemetry"},
	{0},
};

static const char *fault(const struct fm_subject *subject, enum fm_op op)
{
	(void)subject;
	if (op == FM_OP_WRITE_DATA && !fm_variable_is_on("FI_CXI_ENABLE_WRITEDATA"))
		return "cxi disables write-data unless FI_CXI_ENABLE_WRITEDATA=1 is set, and older "
		       "versions lack that variable";
	return NULL;
}

/* The scheduler grants each job step a service and a virtual network, named in the environment. */
static const char *advise(enum fm_stage stage)
{
	if (stage == FM_STAGE_QUEUE || stage == FM_STAGE_REGISTER)
		return NULL;
	if (getenv("SLINGSHOT_VNIS"))
		return "SLINGSHOT_VNIS is set; peers must share a VNI, so start all agents in one "
		       "job step, and check the service's limits with `cxi_service list`";
	return "SLINGSHOT_VNIS is not set, so only the default service can be used, which sites "
	       "often disable; start the agents with srun, on one node with "
	       "--network=single_node_vni";
}

const struct fm_profile fm_profile_cxi = {
	.name = "cxi",
	.colour = 0xc2185b,
	.medium = FM_MEDIUM_RDMA,
	.preference = FM_PREFER_OWN_HARDWARE,
	.traffic_classes = FM_CLASS_BIT(FI_TC_LOW_LATENCY) | FM_CLASS_BIT(FI_TC_BULK_DATA) |
			   FM_CLASS_BIT(FI_TC_DEDICATED_ACCESS) | FM_CLASS_BIT(FI_TC_SCAVENGER),
	/* Ordered writes cannot use its restricted protocol, which is the fast one. */
	.traits = FM_TRAIT_QUEUES | FM_TRAIT_ENDPOINT_COUNT | FM_TRAIT_ORDER_SLOWS_WRITES |
		  FM_TRAIT_SELECTIVE | FM_TRAIT_LEVELS,
	/*
	 * A receive takes a list entry. cxip.h allows an endpoint LES_PER_EP_MAX (16,384), less
	 * CXI_PROV_LE_PER_EP (1,024). They are the card's, so endpoints here share that limit.
	 */
	.receives_per_device = 15360,
	.fault = fault,
	.counters = counters,
	.devices = CXI_CLASS "/*",
	.no_device = "no Slingshot device on this host",
	.absence = "it lists no Slingshot device; `cxi_stat` shows the state of the link",
	.advise = advise,
};
