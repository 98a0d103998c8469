/* Whether a port of one site reaches a port of another: the one model of reachability. */
#ifndef FABMARK_TOPOLOGY_PATHS_H
#define FABMARK_TOPOLOGY_PATHS_H

#include "topology/site.h"

/* From least to most trusted. */
enum fm_reach {
	FM_REACH_NONE,
	FM_REACH_DETOUR, /* Data may arrive, but the routes are not meant for these ports. */
	FM_REACH_SILENT, /* Nothing speaks against it, except that a probe got no answer. */
	FM_REACH_UNKNOWN,
	FM_REACH_KNOWN,
};

/* A port and its site. */
struct fm_terminal {
	const struct fm_site *site;
	const struct fm_port *port;
};

struct fm_path {
	struct fm_terminal ends[2];
	enum fm_reach reach;
	struct fm_route routes[2]; /* From each end to the other. */
	bool astray[2];		   /* That end's route is not meant for its port. */
	bool indirect;	 /* It crosses a router, or its addresses are not routed at all. */
	bool is_control; /* Control has taken it. */
	uint64_t speed;	 /* Of the slower end; 0 if either is unknown. */
};

/*
 * Asks both kernels at once for all that fm_path_between needs to know about the ports of one
 * medium of two sites. With `only`, just about that port of the first.
 */
void fm_paths_prefetch(const struct fm_site *a, const struct fm_port *only, const struct fm_site *b,
		       enum fm_offer_medium medium);

/* The ports must be of one stack. */
struct fm_path fm_path_between(struct fm_terminal a, struct fm_terminal b);

/* Probes a path that is in doubt, unless it has been probed, however many others were silent. */
bool fm_path_answers(const struct fm_path *path);

/* Settles a path of unknown reach for good, and returns whether a message passed. */
bool fm_path_probe(const struct fm_path *path);

#endif
