/* The old reference provider: nearly every feature, over TCP, and no real queue. */
#include <stdlib.h>

#include "providers/profile.h"

static unsigned amend_traits(const struct fm_subject *subject, unsigned traits, unsigned core)
{
	(void)core;
	/* Datagrams are never acknowledged. */
	if (subject->offer->endpoint == FM_ENDPOINT_DGRAM)
		return traits;
	return traits | FM_TRAIT_COMPLETES_ON_ARRIVAL | FM_TRAIT_LEVELS;
}

static void prepare_process(const char *root)
{
	(void)root;
	/* Its thread, which only --wait event starts, would spin for 10 ms after each message. */
	setenv("FI_SOCKETS_PE_WAITTIME", "0", false);
}

const struct fm_profile fm_profile_sockets = {
	.name = "sockets",
	.colour = 0xe69f00,
	.medium = FM_MEDIUM_IP,
	.preference = FM_PREFER_OTHER + 100,
	.traits = FM_TRAIT_SOURCES | FM_TRAIT_SELECTIVE | FM_TRAIT_STREAM |
		  FM_TRAIT_EVENTS_NEED_THREAD,
	.amend_traits = amend_traits,
	.absence = "no network interface is up",
	.counters = fm_tcp_counters,
	.ports = {IPPROTO_TCP, "data uses TCP ports of its own"},
	.prepare_process = prepare_process,
};
