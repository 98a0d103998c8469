/* Which devices carried an entry's data, by the counters that each end read around it. Pure. */
#ifndef FABMARK_LEADER_PATH_PROOF_H
#define FABMARK_LEADER_PATH_PROOF_H

#include "fabmark/counters.h"
#include "fabmark/pairing.h"
#include "fabmark/placement.h"
#include "fabmark/row.h"

enum fm_direction { FM_SENT, FM_RECEIVED, FM_DIRECTIONS };

/* What is known of one end, over all repeats. */
struct fm_path_end {
	const struct fm_site *site;
	const struct fm_offer *offer;
	struct fm_route route;
	bool device_named;
	const struct fm_pci_device *gpu; /* Or NULL. */

	const struct fm_counters *counters;
	/* The least that its device must have carried. */
	struct fm_payload {
		double bytes, messages;
	} payload[FM_DIRECTIONS];
	bool stays_on_host; /* So do all of its peers. */
	/* With rails, its agent's end on the first. Those on the others follow, one rail's ends
	 * apart. */
	const struct fm_path_end *first_rail;
	size_t rail_count;
};

struct fm_path_proof {
	enum fm_path_status status;
	struct fm_device_label expected;
	struct fm_device_label carriers[FM_DIRECTIONS]; /* "" where none is known. */
	const char *why_unproved;			/* Why it is unproved. */
	const char *routed; /* The interface by which the kernel's route leaves, or "". */
	bool route_differs; /* The kernel's route leaves by another device than the expected. */
	bool off_wire; /* Two cards of one host counted less than half of what they exchanged. */
	bool route_contradicted; /* Yet the expected one sent the payload, and that one did not. */
};

/* An open's `watch` for one of `count` ends. */
json_t *fm_path_end_watch(const struct fm_path_end *path_end, size_t count);

struct fm_path_proof fm_path_prove(const struct fm_path_end *path_ends, size_t count, size_t end);

#endif
