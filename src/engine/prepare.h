/* Chooses a thread's generator and loop, and allocates all that it will need while it runs. */
#ifndef FABMARK_ENGINE_PREPARE_H
#define FABMARK_ENGINE_PREPARE_H

#include "engine/thread.h"

void fm_thread_prepare(struct fm_thread *thread, bool several_flows);
void fm_thread_free(struct fm_thread *thread);

#endif
