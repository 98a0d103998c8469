/* The case that a worker has open: a task to each of its entries, and their threads. */
#ifndef FABMARK_WORKER_CASE_H
#define FABMARK_WORKER_CASE_H

#include <pthread.h>

#include "fabmark/fleet.h"
#include "fabmark/task.h"

struct fm_worker_thread {
	struct fm_worker_task *owner;
	uint32_t index;
	int cpu;
	pthread_t handle;
	bool started;
	struct fm_failure failure; /* Valid once the state says so. */

	/* On a cache line of their own, as the thread writes them after every step. */
	char before[FM_CACHE_LINE];
	_Atomic enum fm_thread_state state;
	_Atomic uint64_t steps;
	char after[FM_CACHE_LINE];

	uint64_t steps_seen, stepped_at;
};

struct fm_worker_task {
	struct fm_case *of;
	const struct fm_task_kind *kind;
	void *state;
	bool connected;
	struct fm_task plan;
	struct fm_offer offer;
	int node;
	struct fm_task_setup setup;
	struct fm_notices notices;
	struct fm_common_domain common; /* Used by the first of the tasks that share it. */
	struct fm_worker_thread *threads;
	struct fm_tally tally;
	struct fm_histogram latency;
	json_t *watch;	  /* Whose counters to read. */
	json_t *counters; /* As they stood before the start. */
};

struct fm_case {
	struct fm_line *line;
	const struct fm_topology *topology;
	struct fm_clock *clock;
	json_t *names;
	struct fm_worker_task *tasks;
	size_t task_count;
	struct fm_signals signals;
	atomic_bool halt;
	uint64_t timeout_ns, connected_at;

	bool opening;
	uint64_t progress_seen; /* Of the signals. */
	uint64_t progress_at, told_progress_at;

	size_t blamed_task; /* After a failure. */
	int64_t blamed_peer;
	bool stalled;
};

/* Each gives the addresses or the tasks of its reply. The case must be closed even if opening
 * fails. */
int fm_case_open(struct fm_case *open, const json_t *request, json_t *addresses,
		 struct fm_error *error);
int fm_case_deliver(struct fm_case *open, const json_t *addresses, struct fm_error *error);
/* Does not wait. Returns 1 once all is connected and the threads are started, and 0 until then. */
int fm_case_connect(struct fm_case *open, struct fm_error *error);
void fm_case_close(struct fm_case *open);
/* Set-up runs on the task's own CPU, so that memory and the provider's threads land beside it. */
int fm_case_move_to(struct fm_case *open, size_t index, struct fm_error *error);

/* A heartbeat that also counts as progress in setting up. */
void fm_case_advance(struct fm_case *open);
/* A task's `beat`, which takes the case. While the case is being opened, it is progress. */
void fm_case_beat(void *argument);
/* Takes note of what the tasks have counted in the signals, and of another agent's progress. */
void fm_case_watch_progress(struct fm_case *open);
void fm_case_hear_progress(struct fm_case *open);

int fm_case_start_threads(struct fm_case *open, struct fm_error *error);
/* Gives the state of the thread that is furthest behind; fails if one has failed or is stuck. */
int fm_case_check_threads(struct fm_case *open, enum fm_thread_state *state,
			  struct fm_error *error);
/* Fails if a thread does not come back from the provider, and then the case cannot be closed. */
int fm_case_halt_threads(struct fm_case *open, struct fm_error *error);

/* Once, before the start. */
void fm_case_read_counters(struct fm_case *open);
/* Sends the intervals that the threads have published. */
void fm_case_send_intervals(struct fm_case *open);
/* After the threads have been halted. */
json_t *fm_case_report(struct fm_case *open);

/* The `error` message of protocol.h. `open` is NULL outside a case. */
json_t *fm_complaint(struct fm_case *open, const struct fm_error *error);

#endif
