/* `fabmark compare`: the same work on every usable stack. */
#ifndef FABMARK_COMPARE_COMPARE_H
#define FABMARK_COMPARE_COMPARE_H

#include "fabmark/leader.h"

/* It takes no context. */
fm_lead_fn fm_lead_compare;

struct fm_candidate {
	struct fm_settings settings;
	const struct fm_offer *offers[2]; /* NULL if it was named but is not usable. */
	char other_link[256];
};

/* The stacks that have one operation. */
struct fm_comparison {
	struct fm_session *session;
	const struct fm_options *options;
	struct fm_settings settings; /* The options', with that operation. */
	struct fm_candidate *candidates;
	size_t count;
	const struct fm_candidate *baseline;
	FM_LIST(struct fm_left_out) absent; /* Without their operation. */
	struct fm_pair *pairs;
	size_t pair_count;
};

/* Lists the stacks that --provider names, or else all, and says why any is not usable. */
void fm_comparison_add_candidates(struct fm_comparison *comparison);

int fm_comparisons_choose_baselines(struct fm_comparison *comparisons, size_t count,
				    struct fm_error *error);
void fm_candidate_move_beside_baseline(const struct fm_comparison *comparison,
				       struct fm_candidate *candidate);

/* Makes the pairs, with windows that fit `stacks` stacks, and puts those choices in `echo`. */
void fm_comparison_add_cases(struct fm_comparison *comparison, size_t stacks, json_t *echo);

#endif
