/*
 * Takes a result's rows one at a time, from a scan or from a file, and keeps in memory those that
 * views need. Both go through here, so a saved scan shows as it did when it was new.
 */
#ifndef FABMARK_RESULT_INTAKE_H
#define FABMARK_RESULT_INTAKE_H

#include "fabmark/pairs.h"

/* Starts zeroed but for the first two. */
struct fm_intake {
	struct fm_result *result;
	size_t limit; /* Past so many rows, it keeps only some of a scan's. */

	struct fm_scan_pairs pairs;
	json_t *kinds; /* Of the rows that are kept. */
	size_t suspects;
	bool dropped;
};

/* Takes over the row. */
void fm_intake_row(struct fm_intake *intake, struct fm_row *row);

/* Gives the result the pairs, and their spool, if it lacks any case's row. */
void fm_intake_finish(struct fm_intake *intake);

#endif
