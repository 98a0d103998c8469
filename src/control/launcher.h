/* Running under mpirun or srun: every rank is an agent, and rank 0 also leads. */
#ifndef FABMARK_CONTROL_LAUNCHER_H
#define FABMARK_CONTROL_LAUNCHER_H

#include "control/environment.h"
#include "control/member.h"

/*
 * Gathers the ranks (0), or on a follower serves until the leader is done (1). Without a launcher,
 * or as its only rank, it returns 0 and leaves the fleet empty.
 */
int fm_launcher_gather(struct fm_fleet *fleet, struct fm_error *error);

/* The same, where PMIx is known to be available. */
int fm_ranks_gather(struct fm_fleet *fleet, const struct fm_environment *found,
		    struct fm_error *error);

/* Fails, as these ranks cannot find each other. */
int fm_launcher_refuse(const struct fm_environment *found, struct fm_error *error);

#endif
