/* What the loops of streams and of ping-pong have in common. */
#ifndef FABMARK_ENGINE_LOOP_H
#define FABMARK_ENGINE_LOOP_H

#include "engine/thread.h"

/* Takes a completion that a loop has no short way for. */
void fm_thread_complete(struct fm_thread *thread, const struct fm_completion *completion);
/* Ends a patient thread's turn: takes the next queue, and yields or sleeps if all are idle. */
void fm_thread_pause(struct fm_thread *thread, bool completed);

#endif
