/* Which of a stack's rails work, and which make up the fast fabric. */
#ifndef FABMARK_TOPOLOGY_RAIL_FABRIC_H
#define FABMARK_TOPOLOGY_RAIL_FABRIC_H

#include "fabmark/rails.h"

struct fm_rail_candidate {
	struct fm_rail_ports ports;
	uint64_t speed; /* Of its fastest port, so that one slow port stays in; 0 if unknown. */
	bool carries_control;
	const char *outside; /* Why it is no rail of the fast fabric, or NULL. */
};

/*
 * Every rail that the request's sites have on the stack of `best`, in the order of their names.
 * `best` is the port that a run without rails would use. Free each one's offers, and the list.
 */
struct fm_rail_candidate *fm_rails_survey(const struct fm_place_request *request,
					  const struct fm_offer *best, size_t *count);

#endif
