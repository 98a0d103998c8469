/*
 * Incast in rounds. A round is a list of steps: the sink invites some sources to send, or reads
 * from them, and then waits for each. It times that on its own clock. Several sinks take turns,
 * which they pass round a ring.
 */
#ifndef FABMARK_ENGINE_INCAST_H
#define FABMARK_ENGINE_INCAST_H

#include "engine/thread.h"

void fm_incast_prepare(struct fm_thread *thread);

#endif
