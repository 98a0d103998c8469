/*
 * One measuring thread's window, CPU time and intervals. The thread writes and its agent reads, in
 * shared memory and without locks, so reporting never holds up traffic.
 */
#ifndef FABMARK_METER_H
#define FABMARK_METER_H

#include <stdatomic.h>

#include "fabmark/histogram.h"
#include "fabmark/protocol.h"
#include "fabmark/tally.h"
#include "fabmark/terms.h"

enum { FM_METER_SLOTS = 8 };

struct fm_interval {
	uint64_t index;
	uint64_t begin; /* Of the window, as in the meter. */
	enum fm_latency_kind kind;
	struct fm_tally tally;
	struct fm_histogram latency;
};

struct fm_cpu_time {
	double user_seconds, system_seconds;
	uint64_t at_ns;
	uint64_t thread_ns; /* The CPU time of the meter's own thread. */
	uint64_t queued_ns; /* How long it has waited for a CPU; read only if it sleeps. */
	uint64_t sleeps;    /* How often it has given up its CPU. */
};

struct fm_meter {
	struct fm_histogram *latency; /* Where the thread adds each sample. It moves. */
	uint64_t next_edge;	      /* Call fm_meter_advance once this time has come. */
	uint64_t origin, interval_ns;
	enum fm_latency_kind kind; /* Of its samples. */
	struct fm_tally published;
	uint64_t overruns;   /* Intervals that were counted in a later one, as the reader lagged. */
	uint64_t begin, end; /* The thread's window, on the measuring clock; 0 for none. */

	bool whole_process; /* Its task is alone, so the provider's threads' CPU time is its too. */
	bool sleeps;	    /* Its thread waits for events, so time off the CPU is no preemption. */
	uint64_t queued_at_start_ns; /* For a polling thread that turns out to sleep. */
	struct fm_cpu_time usage_before, usage_after;

	_Atomic uint64_t written, read;
	struct fm_interval slots[FM_METER_SLOTS];
	struct fm_interval total; /* Of the intervals that have been read. */
};

void fm_meter_init(struct fm_meter *meter, uint64_t interval_ns, bool whole_process);

/* For the thread, shortly before its traffic, as it reads a file. It may be left out. */
void fm_meter_expect_start(struct fm_meter *meter);

/* For the thread. Lays the interval grid, which starts at the same time in all of an entry. */
void fm_meter_start(struct fm_meter *meter, uint64_t origin);

/* Publishes the current interval. `so_far` is the thread's tally since its window opened. */
void fm_meter_advance(struct fm_meter *meter, uint64_t now, const struct fm_tally *so_far);

/* Publishes the last interval. Does nothing if the meter is not running. */
void fm_meter_finish(struct fm_meter *meter, const struct fm_tally *total);

/* Each is a system call, for just outside the window. A later call replaces an earlier one. */
void fm_meter_usage_begin(struct fm_meter *meter, uint64_t now);
void fm_meter_usage_end(struct fm_meter *meter, uint64_t now);

/* The share of the time between those two that was not preempted; 1 if too short to tell. */
double fm_meter_running_share(const struct fm_meter *meter);

/* For the reader: the oldest published interval or NULL, and then adding it to the total. */
const struct fm_interval *fm_meter_peek(struct fm_meter *meter);
void fm_meter_release(struct fm_meter *meter);

/*
 * Adds begin_ns and end_ns to a report, and the CPU time to its `end`. The worker adds `tally` and
 * `latency`, which are the sums of the intervals, and `notices` and the clock.
 */
void fm_meter_report(const struct fm_meter *meters, size_t count, uint64_t start_at,
		     struct fm_report *report);

#endif
