/* Building sets of counters. Appending moves the sets, or the counters of a set. */
#ifndef FABMARK_COUNTERS_COUNTER_SET_H
#define FABMARK_COUNTERS_COUNTER_SET_H

#include "fabmark/counters.h"

/* A device's set, which is made empty on first use. */
struct fm_counter_set *fm_counters_ensure(struct fm_counters *counters, const char *device);

/* NULL if the set, which may be NULL, has no counter of that name. */
struct fm_counter *fm_counter_find(const struct fm_counter_set *set, const char *name);
void fm_counter_append(struct fm_counter_set *set, const struct fm_counter *counter);
void fm_counter_merge(struct fm_counter *sum, const struct fm_counter *more);

/* The first rule that matches a counter's name; NULL if it is not to be recorded. */
const struct fm_counter_rule *fm_counter_rule_for(const struct fm_counter_source *source,
						  const char *name);

#endif
