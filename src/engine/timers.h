/* What a thread does about once a millisecond: watchdog, late credits and lost probes. */
#ifndef FABMARK_ENGINE_TIMERS_H
#define FABMARK_ENGINE_TIMERS_H

#include "engine/thread.h"

void fm_timers_run(struct fm_thread *thread);

#endif
