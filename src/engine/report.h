/* The engine's part of a worker's report. */
#ifndef FABMARK_ENGINE_REPORT_H
#define FABMARK_ENGINE_REPORT_H

#include "engine/thread.h"

void fm_threads_report(const struct fm_thread *threads, size_t count, struct fm_report *report);

#endif
