/*
 * An open loop: arrivals come on a schedule that nothing delays. Those that find no room wait in
 * their peer's part of a bounded backlog.
 */
#ifndef FABMARK_ENGINE_SCHEDULE_H
#define FABMARK_ENGINE_SCHEDULE_H

#include "engine/thread.h"

void fm_schedule_prepare(struct fm_thread *thread);
void fm_schedule_feed(struct fm_thread *thread);

#endif
