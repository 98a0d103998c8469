/* The choice of a stack and endpoint type for a request, and the reasons given for it. */
#ifndef FABMARK_TOPOLOGY_STACK_H
#define FABMARK_TOPOLOGY_STACK_H

#include "topology/network.h"

/* Sets trial->stack to the best one on the fastest network that joins the agents. */
int fm_stack_choose(struct fm_trial *trial, struct fm_network *network, struct fm_error *error);

/* The first site's best stack that is worse than trial->stack and can do what is asked, or NULL. */
const struct fm_offer *fm_stack_next(const struct fm_trial *trial);

/* Says what the request lacks, where, and what there is instead. trial->stack may be NULL. */
int fm_stack_refuse(const struct fm_trial *trial, struct fm_error *error);

/* Whether an offer is of the provider and endpoint type that the settings name, if they do. */
bool fm_stack_is_asked_for(const struct fm_trial *trial, const struct fm_offer *offer);

/* Notes what a user might have expected in place of a choice: another stack, network or address. */
void fm_choice_explain(const struct fm_trial *trial, const struct fm_network *network,
		       struct fm_notices *notices);
/* Only the first of those. */
void fm_choice_explain_stack(const struct fm_trial *trial, const struct fm_network *network,
			     struct fm_notices *notices);
/* Says so if an end does not use the address by which its host was named. */
void fm_choice_explain_address(const struct fm_trial *trial, const struct fm_network *network,
			       const struct fm_terminal *end, struct fm_notices *notices);

#endif
