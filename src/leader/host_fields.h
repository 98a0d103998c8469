/* What each host of a row sent and received, and which was the slowest. */
#ifndef FABMARK_LEADER_HOST_FIELDS_H
#define FABMARK_LEADER_HOST_FIELDS_H

#include "leader/record.h"

/* For a row that has its flows and its `collective`. */
void fm_record_set_hosts(const struct fm_record *record, struct fm_row *row);

#endif
