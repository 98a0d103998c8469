/* The domains, completion queues and endpoints of one task. */
#ifndef FABMARK_ENGINE_RESOURCES_H
#define FABMARK_ENGINE_RESOURCES_H

#include "engine/thread.h"

struct fm_resources {
	const struct fm_task_setup *setup;
	struct fm_thread *threads;
	struct fm_needs needs;
	struct fm_assignment assignment;
	struct fm_ep *eps;
	struct fm_domain **domains; /* Its own; not a common one. */
	uint32_t domain_count;
	struct fm_thread_resources {
		struct fm_domain *domain;
		struct fm_endpoint *shared_rx;
		struct fm_pool shared_pool;
	} * by_thread;
};

/*
 * Opens all that the threads' peers need, gives the threads their shape and allocates the peers.
 * Close it even if this fails.
 */
int fm_resources_open(struct fm_resources *resources, struct fm_thread *threads,
		      struct fm_error *error);
/* Moves connections on, without waiting. */
int fm_resources_progress(struct fm_resources *resources, struct fm_error *error);
/* Adds to a report's `end`. */
void fm_resources_report(const struct fm_resources *resources, json_t *end);
void fm_resources_close(struct fm_resources *resources);

#endif
