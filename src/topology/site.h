/* One agent's survey, with what placement asks of each offer worked out once. */
#ifndef FABMARK_TOPOLOGY_SITE_H
#define FABMARK_TOPOLOGY_SITE_H

#include "fabmark/gpu_host.h"
#include "fabmark/placement.h"
#include "topology/address.h"
#include "topology/layout.h"

/* Where an offer is plugged in. */
struct fm_port {
	const struct fm_offer *offer;
	struct fm_ip address; /* Its own, or else one that its device has in another offer. */
	/* Whether an offer on this port has control's address, or the one that the user named. */
	bool carries_control, named;
	bool repeats_address; /* An earlier stack of its medium has it, with the same routes. */
};

struct fm_site {
	char *name;
	struct fm_layout layout;
	struct fm_memory_limits memory;
	struct fm_offers offers;
	struct fm_port *ports; /* One per offer. */
	json_t *absent, *speeds, *bridges;
	struct fm_pairing pairing;
	struct fm_gpu_host *gpu_host; /* NULL until the agent has been asked. */
	size_t local_rank;	      /* With that: its number among its machine's agents. */
	bool has_own_name; /* The user called it by its host name, which chooses no address. */
	struct fm_ip control, named;
	struct fm_paths *paths; /* Or NULL. */
	uint32_t agent;
	bool local; /* The leader started it, or reaches it over loopback. */
};

/* The port of one of its offers. */
static inline const struct fm_port *fm_site_port(const struct fm_site *site,
						 const struct fm_offer *offer)
{
	return &site->ports[offer - site->offers.items];
}

/* Whether a name from --device means the offer's device, or another on the same port. */
bool fm_site_names_offer(const struct fm_site *site, const struct fm_offer *offer,
			 const char *name);

/* Whether it has this network interface, up or down. */
bool fm_site_has_interface(const struct fm_site *site, const char *name);

/* Why the survey says that the provider of a stack has no offer here, or NULL. */
const char *fm_site_absence(const struct fm_site *site, const char *stack);

#endif
