/*
 * Requests and replies. A closed or an open loop decides when to call, and this makes the calls and
 * answers them. A reply is also the credit for its request, so a server sends no others.
 */
#ifndef FABMARK_ENGINE_CALLS_H
#define FABMARK_ENGINE_CALLS_H

#include "engine/thread.h"

/* Before the generator is prepared: gives a thread whose calls fan out its `caller`. */
void fm_calls_prepare_fan_out(struct fm_thread *thread);
/* After it: adds to its hooks. */
void fm_calls_prepare(struct fm_thread *thread);
void fm_calls_free(struct fm_thread *thread);

/* Whether every call is like the last, so that fm_calls_feed can stand in for the closed loop. */
bool fm_calls_are_plain(const struct fm_thread *thread);
void fm_calls_feed(struct fm_thread *thread);
/* A short way for bare calls. Takes the messages from `first` on, and returns what follows them. */
const struct fm_completion *fm_calls_receive(struct fm_thread *thread,
					     const struct fm_completion *first);
/* The request of this slot has completed, or its reply has come. */
void fm_call_retire(struct fm_thread *thread, struct fm_slot *slot);

#endif
