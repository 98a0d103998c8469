/*
 * The generator of collectives and matrices. Iterations run back to back in batches, and each rank
 * times each of its own. Between batches, untimed, the ranks agree: see agreement.h.
 */
#ifndef FABMARK_ENGINE_ITERATIONS_H
#define FABMARK_ENGINE_ITERATIONS_H

#include "engine/thread.h"

void fm_iterations_prepare(struct fm_thread *thread);
void fm_iterations_report(const struct fm_thread *thread, struct fm_report_exchange *report);

#endif
