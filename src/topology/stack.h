/* The choice of a stack and endpoint type for a party. */
#ifndef FABMARK_TOPOLOGY_STACK_H
#define FABMARK_TOPOLOGY_STACK_H

#include "topology/network.h"

/* Sets trial->stack to the best one on which the seats reach each other, and notes any fallback. */
int fm_stack_choose(struct fm_trial *trial, struct fm_notices *notices, struct fm_error *error);

/* Says what the party lacks, where, and what there is instead. trial->stack may be NULL. */
int fm_stack_refuse(const struct fm_trial *trial, struct fm_error *error);

/* Whether an offer is of the provider and endpoint type that the settings name, if they do. */
bool fm_stack_is_asked_for(const struct fm_trial *trial, const struct fm_offer *offer);

#endif
