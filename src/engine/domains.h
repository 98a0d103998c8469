/* The domains that one task uses, whatever its traffic is. */
#ifndef FABMARK_ENGINE_DOMAINS_H
#define FABMARK_ENGINE_DOMAINS_H

#include "fabmark/task.h"

/* Starts zeroed but for the first three fields. */
struct fm_domains {
	const struct fm_task_setup *setup;
	struct fm_common_domain *common; /* NULL if the task opens its own. */
	struct fm_needs needs;
	struct fm_domain **own;
	uint32_t count;
};

/* Gives the common domain, or else a new one. */
int fm_domains_add(struct fm_domains *domains, struct fm_domain **domain, struct fm_error *error);
/* Moves connections on, without waiting. */
int fm_domains_progress(const struct fm_domains *domains, struct fm_error *error);
/* Leaves a domain open for good, because closing it would wait for a lock that is never freed. */
void fm_domains_abandon(struct fm_domains *domains, struct fm_domain *domain);
/* Also closes their queues and endpoints. The worker closes the common domain. */
void fm_domains_close(struct fm_domains *domains);

#endif
