/* How rows ran, as opposed to what was asked for: "device lo, depth 64, sliding window". */
#ifndef FABMARK_REPORT_CONDITIONS_H
#define FABMARK_REPORT_CONDITIONS_H

#include "report/traits.h"

/* `which` has one bit per condition. */
#define FM_DEVICE_CONDITION 1U
struct fm_phrase fm_row_conditions(const struct fm_row *row, unsigned which);

/* What the rows have in common, and then the conditions in which they differ. */
void fm_write_conditions(struct fm_page *page, const struct fm_selection *rows);

#endif
