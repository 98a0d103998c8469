/* The end of a thread's measuring window. */
#ifndef FABMARK_ENGINE_WINDOW_H
#define FABMARK_ENGINE_WINDOW_H

#include "engine/thread.h"

/* Sets the end of the window, for the thread and for each peer. */
void fm_thread_time_window(struct fm_thread *thread);
/* Counts what is unfinished and stops counting. Does nothing the second time. */
void fm_thread_close_window(struct fm_thread *thread);

#endif
