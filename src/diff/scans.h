/* What a diff adds for two scans. Each pair is measured once, so they are judged as wholes. */
#ifndef FABMARK_DIFF_SCANS_H
#define FABMARK_DIFF_SCANS_H

#include "diff/case_verdict.h"
#include "diff/differences.h"
#include "fabmark/pairs.h"

/* A scan with more rows is compared only through its pairs. */
enum { FM_DIFF_MAX_ROWS = 8192 };

static inline bool fm_diff_is_of_scans(const struct fm_diff_spec *spec)
{
	return fm_result_is_of(spec->old, FM_COMMAND_SCAN) &&
	       fm_result_is_of(spec->new, FM_COMMAND_SCAN);
}

/*
 * scan_pairs.c. Whether rows cannot be matched one by one: a result has only some of its cases'
 * rows, or a host has another place in the list, which is part of a row's key.
 */
bool fm_diff_lacks_rows(const struct fm_diff_spec *spec);

/* scan_causes.c. Lists how the verdict changed. */
void fm_diff_causes(const struct fm_diff_spec *spec, struct fm_diff *diff);

/* scan_pairs.c. By old agent: the new one of its name, or SIZE_MAX. The caller frees it. */
size_t *fm_diff_match_agents(const struct fm_result *old, const struct fm_result *new);

/* scan_pairs.c. Compares each rail's pairs. If rows are lacking, the worst become the cases. */
void fm_diff_pairs(const struct fm_diff_rules *rules, struct fm_difference_search *search);

#endif
