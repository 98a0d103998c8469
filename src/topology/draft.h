/* A request while it is being placed, and what is then said about it. */
#ifndef FABMARK_TOPOLOGY_DRAFT_H
#define FABMARK_TOPOLOGY_DRAFT_H

#include "topology/ledger.h"
#include "topology/network.h"

/* The CPUs that one task may use, and those that it got. */
struct fm_claim {
	struct fm_placement *placement;
	struct fm_cpu_set binding;
	struct fm_cpu_set taken; /* Up to one per thread. */
	bool settled;		 /* Its CPUs do not depend on its device. */
};

struct fm_draft {
	struct fm_place_request *request;
	struct fm_device_list devices;
	struct fm_trial trial;
	struct fm_claim *claims; /* One per placement. */
	struct fm_ledger *ledger;
};

/* Fills in the rest of a placement that has its offer and has taken its CPUs, with any notices. */
void fm_draft_describe(struct fm_draft *draft, size_t index);

/* Once every request has its CPUs. */
void fm_draft_mark_crowding(struct fm_draft *draft);

#endif
