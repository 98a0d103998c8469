/* What the placements placed so far have taken of each machine. */
#ifndef FABMARK_TOPOLOGY_LEDGER_H
#define FABMARK_TOPOLOGY_LEDGER_H

#include "topology/site.h"

struct fm_ledger;

struct fm_ledger *fm_ledger_new(void);
void fm_ledger_free(struct fm_ledger *ledger);

/*
 * Takes the least used CPU of a set; of those, the one on the least used core; of those, the
 * nearest to a node, which may be FM_UNKNOWN; and of those, the first.
 */
struct fm_cpu fm_ledger_take_cpu(struct fm_ledger *ledger, const struct fm_site *site,
				 const struct fm_cpu_set *set, int near_node);

/* The CPUs of a set that tie as least used, on the least used cores. Free the result's `cpus`. */
struct fm_cpu_set fm_ledger_spare_cpus(struct fm_ledger *ledger, const struct fm_site *site,
				       const struct fm_cpu_set *set);

unsigned fm_ledger_threads_on(struct fm_ledger *ledger, const struct fm_site *site, int cpu);

void fm_ledger_take_device(struct fm_ledger *ledger, const struct fm_placement *placement);

/* How many agents use the offer's device; -1 if the placement's own agent is one, so that it stays.
 */
int fm_ledger_device_users(struct fm_ledger *ledger, const struct fm_placement *placement,
			   const struct fm_offer *offer);

#endif
