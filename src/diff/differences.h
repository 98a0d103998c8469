/* Whatever else differs between two results, and might explain a change. */
#ifndef FABMARK_DIFF_DIFFERENCES_H
#define FABMARK_DIFF_DIFFERENCES_H

#include "diff/diff.h"
#include "report/groups.h"

/* Adds each distinct difference to the diff once. `seen` starts zeroed; the caller frees it. */
struct fm_difference_search {
	struct fm_diff *diff;
	struct fm_groups seen;
	bool in_case;
};

void fm_differences_of_results(struct fm_difference_search *search, const struct fm_result *old,
			       const struct fm_result *new);
void fm_differences_of_rows(struct fm_difference_search *search, const struct fm_row *old,
			    const struct fm_row *new);

#endif
