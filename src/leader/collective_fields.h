/* The row's `collective`, for a collective or a matrix. */
#ifndef FABMARK_LEADER_COLLECTIVE_FIELDS_H
#define FABMARK_LEADER_COLLECTIVE_FIELDS_H

#include "leader/record.h"

/* Returns -1 if the report is malformed. */
int fm_record_add_exchange(struct fm_record *record, size_t end,
			   const struct fm_report_exchange *exchange);

/* Sets the fields that say which case it is. */
void fm_entry_identify_collective(const struct fm_entry *entry, struct fm_row *row);
/* Sets the others, in a row that has its link share. */
void fm_record_set_collective(const struct fm_record *record, struct fm_row *row);

#endif
