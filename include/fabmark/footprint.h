/* The memory that a plan will take, estimated before anything is opened. */
#ifndef FABMARK_FOOTPRINT_H
#define FABMARK_FOOTPRINT_H

#include "fabmark/offer.h"
#include "fabmark/plan.h"

struct fm_footprint {
	uint64_t own;	   /* Bytes of fabmark's buffers and bookkeeping. */
	uint64_t provider; /* Bytes that the provider takes for the task's endpoints. */
	uint64_t endpoints;
};

/* Without an offer, `provider` is 0 and the endpoint type is taken from the settings. */
struct fm_footprint fm_task_footprint(const struct fm_task *task, const struct fm_offer *offer);

/* By agent, fabmark's own bytes for all entries of the point. The caller frees the list. */
uint64_t *fm_point_footprint(const struct fm_point *point, uint32_t agent_count);

/* Fails with FM_BAD_INPUT if an agent's own bytes would pass the limit for any machine. */
int fm_point_check_footprint(const struct fm_point *point, uint32_t agent_count,
			     struct fm_error *error);
/* Likewise for each point. It frees a plan that it refuses. */
int fm_plan_check_footprint(struct fm_plan *plan, struct fm_error *error);

#endif
