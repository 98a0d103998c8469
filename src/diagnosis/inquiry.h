/* The leader's part in a diagnosis: it asks both ends of each failure, and has their facts judged.
 */
#ifndef FABMARK_DIAGNOSIS_INQUIRY_H
#define FABMARK_DIAGNOSIS_INQUIRY_H

#include "leader/job.h"

/*
 * Sets the `diagnosis` of jobs that have just failed together, and adds the cause to their errors.
 * It costs at most three exchanges for all of them, and none after Ctrl-C.
 */
void fm_jobs_diagnose(struct fm_session *session, struct fm_job *const *jobs, size_t count);

#endif
