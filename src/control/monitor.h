/* What an agent does for its worker's case, so that the worker's threads need only measure. */
#ifndef FABMARK_CONTROL_MONITOR_H
#define FABMARK_CONTROL_MONITOR_H

#include <sys/types.h>

#include "control/channel.h"
#include "fabmark/segment.h"

/* All zeros is a monitor without a case, on which every call may be made. */
struct fm_monitor {
	struct fm_segment segment;
	struct fm_channel *leader;
	pid_t worker;
	uint64_t period_ns, looked_at;
	struct fm_thread_sighting {
		uint64_t steps;
		uint64_t alive_at; /* It has finished a step since then; 0 before its first. */
	} * sightings;
	bool told_done;
};

/* `leader` and `worker` must be set. It sets errno when it fails. */
int fm_monitor_open(struct fm_monitor *monitor, int segment, uint64_t timeout_ns);
/* The worker then finds that its line needs reading. */
void fm_monitor_close(struct fm_monitor *monitor);

/* Returns whether the leader's message has been dealt with, and so is not for the worker. */
bool fm_monitor_take(struct fm_monitor *monitor, const struct fm_frame *frame);
/* `count` messages have been passed to the worker in all. */
void fm_monitor_announce(struct fm_monitor *monitor, uint64_t count);

/* Sends the intervals and `done`. Returns a time since which every thread has stepped, or 0. */
uint64_t fm_monitor_look(struct fm_monitor *monitor);
uint64_t fm_monitor_next_look(const struct fm_monitor *monitor);

/* The thread that has gone longest without a step, or NULL unless the threads have started. */
const struct fm_thread_status *fm_monitor_slowest(const struct fm_monitor *monitor);

#endif
