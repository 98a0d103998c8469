/* The verdict on one case of a diff, and what it rests on. */
#ifndef FABMARK_DIFF_CASE_VERDICT_H
#define FABMARK_DIFF_CASE_VERDICT_H

#include "diff/diff.h"
#include "report/view.h"

struct fm_diff_rules {
	const struct fm_diff_spec *spec;
	const struct fm_metric *metric; /* NULL for each case's main figure. */
	double risk;			/* Of calling one unchanged case changed. */
};

/* Either row may be NULL. */
bool fm_case_is_comparable(const struct fm_diff_rules *rules, const struct fm_row *old,
			   const struct fm_row *new);
void fm_case_judge(const struct fm_diff_rules *rules, const struct fm_row *old,
		   const struct fm_row *new, struct fm_diff_case *entry);

/*
 * How two rows of one case are unlike, or "": in provider, memory or reach, which --allow-different
 * overrides; in the figure itself, which nothing does; and in how fabmark measured it.
 */
struct fm_phrase fm_unlike_setup(const struct fm_diff_spec *spec, const struct fm_row *old,
				 const struct fm_row *new);
struct fm_phrase fm_unlike_figure(const struct fm_metric *metric, const struct fm_row *old,
				  const struct fm_row *new);
struct fm_phrase fm_unlike_method(const struct fm_row *old, const struct fm_row *new);

/* Likewise for the time that a rate was taken over, which can only have raised it. */
struct fm_phrase fm_unlike_timing(const struct fm_metric *metric, const struct fm_row *old,
				  const struct fm_row *new);

#endif
