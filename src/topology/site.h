/* One agent's survey, with what placement asks of each offer worked out once. */
#ifndef FABMARK_TOPOLOGY_SITE_H
#define FABMARK_TOPOLOGY_SITE_H

#include "fabmark/placement.h"
#include "topology/layout.h"

enum { FM_ADDRESS_BITS = 128 };

struct fm_address {
	int family; /* AF_UNSPEC for none. */
	int prefix_length;
	uint8_t bytes[FM_ADDRESS_BITS / 8];
};

/* Where an offer is plugged in. */
struct fm_port {
	const struct fm_offer *offer;
	struct fm_address address; /* Its own, or else one that its device has in another offer. */
	bool carries_control;
};

struct fm_site {
	char *name;
	struct fm_layout layout;
	struct fm_offers offers;
	struct fm_port *ports; /* One to each offer. */
	json_t *absent;
	struct fm_address control;
	bool local; /* The leader started it, or reaches it over loopback. */
};

bool fm_addresses_share_subnet(const struct fm_address *a, const struct fm_address *b);
bool fm_address_is_link_local(const struct fm_address *address);

/* Whether a name from --device means the offer's device, or another on the same port. */
bool fm_site_names_offer(const struct fm_site *site, const struct fm_offer *offer,
			 const char *name);

/* Why the survey says that the provider of a stack has no offer here, or NULL. */
const char *fm_site_absence(const struct fm_site *site, const char *stack);

#endif
