/* An open loop: arrivals come on a schedule that nothing delays, and wait in a bounded backlog. */
#ifndef FABMARK_ENGINE_SCHEDULE_H
#define FABMARK_ENGINE_SCHEDULE_H

#include "engine/thread.h"

/* Times count from `origin`. */
struct fm_schedule {
	enum fm_arrival arrival;
	enum { FM_WARMING, FM_MEASURING, FM_COOLING, FM_ENDED } stage;
	uint64_t origin, next_at;
	double gap, offset, length; /* The stage ends before an offset of `length`. */
	uint64_t arrivals;
	struct fm_batch *backlog;
	uint64_t capacity, head, count;
	char margin[FM_CACHE_LINE]; /* What follows may be another thread's. */
};

void fm_schedule_prepare(struct fm_thread *thread);
void fm_schedule_start(struct fm_thread *thread, uint64_t at);
void fm_schedule_stop(struct fm_thread *thread);
void fm_schedule_feed(struct fm_thread *thread);
/* Counts what is still in the backlog, if the thread has one, as dropped. */
void fm_schedule_abandon(struct fm_thread *thread);
/* Takes NULL. */
void fm_schedule_free(struct fm_schedule *schedule);

#endif
