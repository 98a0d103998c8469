/* What the devices of this host carried during a case, by which the leader proves its path. */
#ifndef FABMARK_WORKER_TRAFFIC_H
#define FABMARK_WORKER_TRAFFIC_H

#include <jansson.h>

/* Reads the counters that a task's `watch` asks for (see protocol.h). */
json_t *fm_traffic_read(const json_t *watch);

/* A REPORT's `traffic`: how they have changed since a reading. */
json_t *fm_traffic_since(const json_t *watch, const json_t *before);

#endif
