/*
 * A closed loop of any operations: it posts to each peer that has room. Plain operations have a
 * shorter way, in stream.c.
 */
#ifndef FABMARK_ENGINE_CLOSED_LOOP_H
#define FABMARK_ENGINE_CLOSED_LOOP_H

#include "engine/thread.h"

void fm_closed_loop_feed(struct fm_thread *thread);

#endif
