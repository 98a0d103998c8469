/* Makes a record's ends name the devices that carried its data. */
#ifndef FABMARK_LEADER_PATH_FIELDS_H
#define FABMARK_LEADER_PATH_FIELDS_H

#include "leader/path_proof.h"
#include "leader/record.h"

/* Sets the record's ends[].path and any notice, and renames devices. `path_ends` is by end. */
void fm_record_prove_path(struct fm_record *record, struct fm_path_end *path_ends);

#endif
