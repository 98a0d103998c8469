/* Which GPU each agent takes, and what that means for its card and CPUs. */
#ifndef FABMARK_TOPOLOGY_GPU_CHOICE_H
#define FABMARK_TOPOLOGY_GPU_CHOICE_H

#include "topology/draft.h"

/*
 * Gives a GPU to each placement that --memory asks one for, or refuses its request. An agent keeps
 * one GPU in all of its requests, and the agents of a machine take distinct ones while they last.
 */
void fm_drafts_choose_gpus(const struct fm_draft *drafts, size_t count);

/* The same for one request, before it has been placed. Returns -1 with its error. */
int fm_request_choose_gpus(struct fm_place_request *request);

/* Lower is nearer to the placement's GPU, and of equals the GPU's own card. 0 without a GPU. */
int fm_placement_gpu_cost(const struct fm_placement *placement, const struct fm_offer *offer);

/* Sets the path from its GPU to its device, with a notice if a card is nearer. */
void fm_placement_describe_gpu(struct fm_placement *placement, struct fm_notices *notices);

#endif
