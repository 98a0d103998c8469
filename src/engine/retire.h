/* The end of an operation: its completion, its receipt, or its error. */
#ifndef FABMARK_ENGINE_RETIRE_H
#define FABMARK_ENGINE_RETIRE_H

#include "engine/thread.h"

void fm_complete_op(struct fm_thread *thread, struct fm_slot *slot);
void fm_complete_warm_op(struct fm_thread *thread, struct fm_slot *slot);
void fm_complete_control(struct fm_thread *thread, struct fm_slot *slot);
/* The target has counted everything before `position`. */
void fm_peer_credit(struct fm_thread *thread, struct fm_peer *peer, uint64_t position);
void fm_thread_poll_failed(struct fm_thread *thread, ssize_t result);

#endif
