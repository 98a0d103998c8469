/* The causes that facts can show. Each test fills in the diagnosis, and returns whether it holds.
 */
#ifndef FABMARK_DIAGNOSIS_CAUSES_H
#define FABMARK_DIAGNOSIS_CAUSES_H

#include "fabmark/diagnosis.h"
#include "report/text.h"

/* Always returns true. */
bool fm_conclude(struct fm_diagnosis *diagnosis, const char *cause, const char *format, ...)
	FM_PRINTF(3, 4);

/* Of the path between the first two ends. */
bool fm_find_blockage(const struct fm_failure_facts *facts, struct fm_diagnosis *diagnosis);
bool fm_find_mtu_fault(const struct fm_failure_facts *facts, struct fm_diagnosis *diagnosis);
/* What is known of that path when it shows no cause; "" if nothing is. */
struct fm_phrase fm_describe_path(const struct fm_failure_facts *facts);

#endif
