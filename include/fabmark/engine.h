/* The traffic engine is fm_traffic_task in task.h. This is what planning asks of it. */
#ifndef FABMARK_ENGINE_H
#define FABMARK_ENGINE_H

#include "fabmark/plan.h"

/* Bytes of buffers and bookkeeping that a task takes. The provider's own come on top. */
uint64_t fm_traffic_memory(const struct fm_task *task);

#endif
