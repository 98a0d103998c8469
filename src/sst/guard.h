/*
 * A provider that works through shared memory may take locks that live in it. A member that dies
 * or is stopped while it holds one leaves its peer spinning inside the provider for good. A guard
 * bounds that wait: a timer's signal leaves any call that has lasted too many of its ticks. The
 * domain of that call is then in an unknown state, and must never be used or closed again.
 */
#ifndef FABMARK_SST_GUARD_H
#define FABMARK_SST_GUARD_H

#include <time.h>

#include "fabmark/fabric.h"

/* The result of a call that was left. */
enum { FM_WEDGED = -100000 };

struct fm_guard {
	bool armed;
	timer_t timer;
};

/* Guards the calling thread. Time in which the thread does not run counts as one tick at most. */
int fm_guard_arm(struct fm_guard *guard, uint64_t limit_ns, struct fm_error *error);
void fm_guard_disarm(struct fm_guard *guard);

ssize_t fm_guarded_post(const struct fm_transfer *transfer, void *buffer, void *context);
ssize_t fm_guarded_poll(const struct fm_cq_reader *reader, struct fm_completion *completions,
			size_t count);

#endif
