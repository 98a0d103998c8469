/* Which devices of a party's seats reach each other. */
#ifndef FABMARK_TOPOLOGY_NETWORK_H
#define FABMARK_TOPOLOGY_NETWORK_H

#include "topology/device_list.h"
#include "topology/site.h"

/* In order of trust. */
enum fm_network_kind {
	FM_NETWORK_MEMORY,
	FM_NETWORK_LOCAL_LOOPBACK, /* In a run that never leaves the leader's machine. */
	FM_NETWORK_SUBNET,
	FM_NETWORK_ROUTED, /* Through the devices that carry control, or that --device names. */
	FM_NETWORK_OPAQUE, /* Not addressed by IP: only the first message can tell. */
	FM_NETWORK_LINK_LOCAL,
	FM_NETWORK_LOOPBACK,
};

struct fm_network {
	enum fm_network_kind kind;
	struct fm_address address; /* Of any member, for its family and subnet. */
};

/* A party on one stack and endpoint type. */
struct fm_trial {
	const struct fm_party *party;
	const struct fm_device_list *devices;
	const char *exact;	      /* NULL, or the only provider to consider, layers and all. */
	const struct fm_offer *stack; /* The first site's, on any device. */
};

/* What --device asks of a seat, or NULL. */
const char *fm_trial_wish(const struct fm_trial *trial, size_t seat);

/* Whether an offer is of the trial's stack and can do its operations. */
bool fm_trial_fits(const struct fm_trial *trial, const struct fm_offer *offer);

/* Whether it also is up, and is what --device asks for. */
bool fm_trial_admits(const struct fm_trial *trial, size_t seat, const struct fm_offer *offer);

bool fm_network_holds(const struct fm_network *network, const struct fm_trial *trial, size_t seat,
		      const struct fm_port *port);

/* The most trusted networks on which every seat has a port. Free the list. */
struct fm_network *fm_networks_find(const struct fm_trial *trial, size_t *count);

/* Whether there is one. */
bool fm_trial_is_usable(const struct fm_trial *trial);

#endif
