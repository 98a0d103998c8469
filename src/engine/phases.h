/*
 * A thread's way from the probe to the end of its window. A closed loop drains at both edges of the
 * window, so that all that it counts was both offered and delivered inside it. With several flows
 * it waits only briefly at the first edge, or their windows would not overlap.
 */
#ifndef FABMARK_ENGINE_PHASES_H
#define FABMARK_ENGINE_PHASES_H

#include "engine/thread.h"

enum fm_thread_state fm_thread_step(struct fm_thread *thread);

#endif
