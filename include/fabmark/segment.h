/*
 * The shared memory through which an agent follows its worker's case. The worker's own threads all
 * measure, so the agent sends their intervals, gives them the start and the stop, and sees that
 * they are alive.
 */
#ifndef FABMARK_SEGMENT_H
#define FABMARK_SEGMENT_H

#include "fabmark/task.h"

struct fm_segment_header {
	/* How many the agent has passed to the worker. It reads its line only when it is behind. */
	_Atomic uint64_t messages;
	struct fm_signals signals;
};

/* Of one of a task's threads. It has cache lines of its own, as it is written after every step. */
struct fm_thread_status {
	_Alignas(FM_CACHE_LINE) _Atomic uint64_t steps;
	_Atomic enum fm_thread_state state;
	uint32_t task;
	char provider[sizeof(((struct fm_offer *)NULL)->provider)];
};

/* One process's view. All zeros is no segment. */
struct fm_segment {
	int id;
	size_t count; /* Of statuses and of meters: the threads of each task in turn. */
	struct fm_segment_header *header;
	struct fm_thread_status *statuses;
	struct fm_meter *meters;
};

/* The kernel frees it when the last process detaches or ends. Both set errno when they fail. */
int fm_segment_create(struct fm_segment *segment, size_t count);
int fm_segment_attach(struct fm_segment *segment, int id);
void fm_segment_detach(struct fm_segment *segment);

/* The state of the thread that is furthest behind. */
enum fm_thread_state fm_segment_state(const struct fm_segment *segment);

/*
 * Gives `send` an `interval` message for each that has been published. The agent calls it until it
 * passes on `collect`, and the worker after that.
 */
void fm_segment_send_intervals(const struct fm_segment *segment,
			       void (*send)(void *context, json_t *message), void *context);

#endif
