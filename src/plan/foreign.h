/* What people type out of habit from other benchmarks, and what to use instead. */
#ifndef FABMARK_PLAN_FOREIGN_H
#define FABMARK_PLAN_FOREIGN_H

#include <stdbool.h>

#include "fabmark/error.h"

#define FM_NCCL_TESTS "nccl-tests"

struct fm_foreign_flag {
	const char *tool;
	const char *flags; /* Separated by spaces. */
	const char *meaning;
	const char *advice; /* What to use, or a phrase that starts with "not ". */
	const char *values; /* Values of that tool that our flag of the same name would let pass. */
};

/* It ends with a row that has no tool. */
extern const struct fm_foreign_flag fm_foreign_table[];

/* `flag` is -x or --name, as typed. A row that gives it the meaning of ours does not count. */
bool fm_foreign_is_known(const char *flag);
bool fm_foreign_has_value(const char *flag, const char *value);
/*
 * Adds each tool's meaning of the flag to the error, with what to use for it. For a collective,
 * that is only nccl-tests' meaning, if there is one.
 */
void fm_foreign_advise(const char *flag, bool for_collective, struct fm_error *error);

#endif
