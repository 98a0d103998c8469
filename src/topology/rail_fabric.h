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

/* Fills in all but the name and the offers, as far as the rail alone decides it. */
void fm_rail_examine(struct fm_rail_candidate *rail, const struct fm_place_request *request);

/* Whether a port is too slow to be of one fabric with the fastest. */
bool fm_rail_is_too_slow(uint64_t speed, uint64_t fastest);

/*
 * Replaces a survey's rails with those of the cards of the placements' GPUs, unless there are none
 * or fewer than `wanted`.
 */
void fm_rails_keep_to_gpus(struct fm_place_request *request, size_t wanted,
			   struct fm_rail_candidate **rails, size_t *count);

#endif
