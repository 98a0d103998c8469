/* The traffic engine is fm_traffic_task in task.h. This tells what a task of it will open. */
#ifndef FABMARK_ENGINE_H
#define FABMARK_ENGINE_H

#include "fabmark/offer.h"
#include "fabmark/plan.h"

struct fm_demand {
	uint64_t bytes; /* Of buffers and bookkeeping, without the provider's. */
	uint64_t endpoints, receives;
};

/* Assumes a provider without limits. The offer is NULL until one is chosen. */
struct fm_demand fm_traffic_demand(const struct fm_task *task, enum fm_endpoint_type type,
				   const struct fm_offer *offer);

#endif
