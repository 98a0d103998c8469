/* The choice of ports for the placements of a request, on one stack. */
#ifndef FABMARK_TOPOLOGY_NETWORK_H
#define FABMARK_TOPOLOGY_NETWORK_H

#include "topology/device_list.h"
#include "topology/paths.h"

/* What a port costs a placement, given where its threads are and what others have taken. */
struct fm_port_cost {
	int64_t distance;
	int users;
};

/* A request on one stack and endpoint type. */
struct fm_trial {
	const struct fm_place_request *request;
	const struct fm_device_list *devices;
	const char *exact;	      /* NULL, or the only provider to consider, layers and all. */
	const struct fm_offer *stack; /* The first site's, on any device. */
	bool heeds_probes;	      /* A path on which a probe got no answer is none. */

	/* NULL while only reach matters. */
	struct fm_port_cost (*cost)(void *context, size_t placement, const struct fm_offer *offer);
	void *context;
};

/*
 * A network is known by one path: from the first placement to its witness, which is the first
 * placement on another host if there is one. Every other placement has a port that reaches an end
 * of that path.
 */
struct fm_network {
	struct fm_path path;
	size_t witness;
	int unasked; /* How far it is from the baseline's ports and the named addresses. */
};

/* What --device asks of a placement, or NULL. */
const char *fm_trial_wish(const struct fm_trial *trial, size_t placement);

/* Whether an offer is of the trial's stack and can do its operations. */
bool fm_trial_fits(const struct fm_trial *trial, const struct fm_offer *offer);

/* Whether it also is up, and is what --device asks for. */
bool fm_trial_admits(const struct fm_trial *trial, size_t placement, const struct fm_offer *offer);

/* Finds the best network that joins all placements, if there is one. */
bool fm_network_choose(const struct fm_trial *trial, struct fm_network *network);

/* The best path from a placement, which is its first end, into a network. Returns whether it has
 * one. */
bool fm_network_join(const struct fm_trial *trial, const struct fm_network *network,
		     size_t placement, struct fm_path *path);

#endif
