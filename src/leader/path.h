/* Makes a record's ends name the devices that carried its data. */
#ifndef FABMARK_LEADER_PATH_H
#define FABMARK_LEADER_PATH_H

#include "leader/proof.h"
#include "leader/record.h"

/* Sets the record's ends[].path and any notice, and renames devices. One witness per end. */
void fm_record_prove_path(struct fm_record *record, struct fm_witness *witnesses);

#endif
