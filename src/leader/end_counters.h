/* What the counters of a record's ends say. */
#ifndef FABMARK_LEADER_END_COUNTERS_H
#define FABMARK_LEADER_END_COUNTERS_H

#include "leader/record.h"

/* Adds those of a report. */
void fm_end_add_counters(struct fm_end *end, const json_t *counters);

/* Traffic, loss, errors and pauses of the device that carried an end's data, over all repeats. */
void fm_end_total_counters(const struct fm_end *end, struct fm_counter_totals *totals);

/* Gives each end of a row its counters, and the row a notice for those that explain it. */
void fm_record_set_counters(const struct fm_record *record, struct fm_row *row);

#endif
