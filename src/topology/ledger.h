/* The CPUs and devices that placement has given out on each machine. */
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

/*
 * For a rail's thread. It takes an idle CPU on the nodes nearest to its card; or else, if `must`,
 * any idle CPU, or a near one, preferring those that only the same owner uses. An owner is one
 * agent's rails in one case, numbered from 1. Returns whether it took one.
 */
bool fm_ledger_take_rail_cpu(struct fm_ledger *ledger, const struct fm_placement *placement,
			     const struct fm_cpu_set *set, size_t owner, bool must,
			     struct fm_cpu *cpu);

/* The CPUs of a set that tie as least used, on the least used cores. Free the result's `cpus`. */
struct fm_cpu_set fm_ledger_spare_cpus(struct fm_ledger *ledger, const struct fm_site *site,
				       const struct fm_cpu_set *set);

unsigned fm_ledger_threads_on(struct fm_ledger *ledger, const struct fm_site *site, int cpu);
/* Whether all of those are rails of one owner. */
bool fm_ledger_has_one_owner(struct fm_ledger *ledger, const struct fm_site *site, int cpu);

void fm_ledger_take_device(struct fm_ledger *ledger, const struct fm_placement *placement);

/* How many agents use the offer's device; -1 if this agent does, so that it stays there. */
int fm_ledger_device_users(struct fm_ledger *ledger, const struct fm_placement *placement,
			   const struct fm_offer *offer);

#endif
