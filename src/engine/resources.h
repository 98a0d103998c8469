/* The domains, completion queues and endpoints of one task. */
#ifndef FABMARK_ENGINE_RESOURCES_H
#define FABMARK_ENGINE_RESOURCES_H

#include "engine/domains.h"
#include "engine/thread.h"

struct fm_resources {
	const struct fm_task_setup *setup;
	struct fm_thread *threads;
	struct fm_domains domains;
	struct fm_assignment assignment;
	struct fm_ep *eps;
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
/* Adds to a report's `end`. */
void fm_resources_report(const struct fm_resources *resources, struct fm_row_end *end);
void fm_resources_close(struct fm_resources *resources);

#endif
