/* Chooses a port for each agent of a request, on one stack. */
#ifndef FABMARK_TOPOLOGY_NETWORK_H
#define FABMARK_TOPOLOGY_NETWORK_H

#include "topology/device_list.h"
#include "topology/paths.h"

/* What a port costs a placement, given where its threads are and what others have taken. */
struct fm_port_cost {
	int64_t distance;
	int users;
	int gpu; /* From the placement's GPU, if it has one. */
};

/* A request on one stack and endpoint type. */
struct fm_trial {
	const struct fm_place_request *request;
	const struct fm_device_list *devices;
	const char *exact;	      /* NULL, or the only provider to consider, layers and all. */
	const struct fm_offer *stack; /* The first site's, on any device. */
	bool heeds_probes;	      /* Ignore paths on which a probe got no answer. */

	/* NULL while only reach matters. */
	struct fm_port_cost (*cost)(void *context, size_t index, const struct fm_offer *offer);
	void *context;
};

/*
 * One path identifies a network: that from the first placement to the remote one. Every other
 * placement has a port that reaches an end of that path.
 */
struct fm_network {
	struct fm_path path;
	size_t remote;
	int unasked; /* How far it is from the baseline's ports and the named addresses. */
};

/* The first placement on another host than the first one's or, failing that, the second. */
size_t fm_request_remote(const struct fm_place_request *request);

/* What --device asks of the placement at an index, or NULL. */
const char *fm_trial_wish(const struct fm_trial *trial, size_t index);

/* Whether an offer is of the trial's stack and can do its operations. */
bool fm_trial_fits(const struct fm_trial *trial, const struct fm_offer *offer);

/* Whether it also is up, and is what --device asks for. */
bool fm_trial_admits(const struct fm_trial *trial, size_t index, const struct fm_offer *offer);

/* Finds the best network that joins all placements, if there is one. */
bool fm_network_choose(const struct fm_trial *trial, struct fm_network *network);

/* Finds the best path into a network from a placement, which becomes its first end. */
bool fm_network_join(const struct fm_trial *trial, const struct fm_network *network, size_t index,
		     struct fm_path *path);

#endif
