/*
 * Ping-pong. One reading of the clock ends a round trip and starts the next, so the samples add up
 * to the window exactly; all bookkeeping is done while the next ping is on its way.
 */
#ifndef FABMARK_ENGINE_PINGPONG_H
#define FABMARK_ENGINE_PINGPONG_H

#include "engine/thread.h"

void fm_pingpong_prepare(struct fm_thread *thread);

#endif
