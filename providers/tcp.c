/* The kernel's TCP. In libfabric 1.17 the code that later became tcp is a provider named net. */
#include "providers/profile.h"

#define TRAITS (FM_TRAIT_LEVELS | FM_TRAIT_STREAM | FM_TRAIT_ORDERED_TRANSMITS | FM_TRAIT_SOURCES)
#define NO_INTERFACE "no network interface is up"

static unsigned amend_traits(const struct fm_subject *subject, unsigned traits, unsigned core)
{
	(void)core;
	if (subject->offer->endpoint == FM_ENDPOINT_MSG)
		return traits | FM_TRAIT_RX_QUEUE | FM_TRAIT_SELECTIVE;
	return traits | FM_TRAIT_NO_SHARED_RX;
}

/* From libfabric 2 on, each posted receive holds a buffer, from a pool that grows by 1024. */
static void amend_memory(const struct fm_subject *subject, struct fm_memory_cost *cost)
{
	if (subject->version < FI_VERSION(2, 0))
		return;
	cost->per_receive = fm_variable_size("FI_TCP_MAX_RX_SIZE", 16 << 10);
	cost->per_thread += 1024 / 2 * cost->per_receive;
	if (subject->offer->endpoint == FM_ENDPOINT_MSG)
		cost->most_receives = FM_MAX(fm_variable_size("FI_TCP_RX_SIZE", 0), 1024);
}

static const char *net_fault(const struct fm_subject *subject, enum fm_op op)
{
	return fm_op_in(op, FM_OPS_ATOMIC) && subject->offer->endpoint == FM_ENDPOINT_RDM
		       ? "net accepts a request for atomics but does not implement them"
		       : NULL;
}

static void net_examine(struct fm_checkup *checkup)
{
	if (fm_checkup_offer(checkup, "net"))
		fm_checkup_add(
			checkup, "libfabric", FM_SEVERITY_NOTE, "for those use -p tcp+rxm",
			"net/rdm advertises atomics and selective completion but has neither");
}

const struct fm_profile fm_profile_tcp = {
	.name = "tcp",
	.colour = 0x0072b2,
	.medium = FM_MEDIUM_IP,
	.preference = FM_PREFER_TCP,
	.traffic_classes = FM_CLASS_BIT(FI_TC_BULK_DATA),
	.traits = TRAITS | FM_TRAIT_SELECTIVE | FM_TRAIT_COSTLY_RECEIVES,
	.amend_traits = amend_traits,
	.amend_memory = amend_memory,
	.absence = NO_INTERFACE,
	.counters = fm_tcp_counters,
	.ports = {IPPROTO_TCP, "data uses TCP ports of its own, which FI_TCP_PORT_LOW_RANGE and "
			       "FI_TCP_PORT_HIGH_RANGE narrow"},
};

const struct fm_profile fm_profile_net = {
	.name = "net",
	.colour = 0x8560d0,
	.transient = true,
	.medium = FM_MEDIUM_IP,
	.preference = FM_PREFER_OTHER,
	.traffic_classes = FM_CLASS_BIT(FI_TC_BULK_DATA),
	/* Its descriptor stays readable after the first completion, so a sleeper would spin. */
	.traits = TRAITS | FM_TRAIT_NO_WAIT_FD,
	.amend_traits = amend_traits,
	.fault = net_fault,
	.examine = net_examine,
	.counters = fm_tcp_counters,
	.ports = {IPPROTO_TCP, "data uses TCP ports of its own, which FI_NET_PORT_LOW_RANGE and "
			       "FI_NET_PORT_HIGH_RANGE narrow"},
	.absence = NO_INTERFACE,
};
