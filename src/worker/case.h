/* The case that a worker has open: its tasks, and the threads that run them. */
#ifndef FABMARK_WORKER_CASE_H
#define FABMARK_WORKER_CASE_H

#include <pthread.h>

#include "fabmark/counters.h"
#include "fabmark/fleet.h"
#include "fabmark/protocol.h"
#include "fabmark/segment.h"

/* One of the threads that a task's plan asks for. */
struct fm_task_thread {
	struct fm_worker_task *task;
	uint32_t index;
	int cpu;
	struct fm_thread_status *status;
	struct fm_task_thread *next; /* In the ring of those that one real thread runs in turn. */
	struct fm_failure failure;   /* Valid once the status says so. */
};

struct fm_worker_thread {
	struct fm_case *of;
	struct fm_task_thread *first;
	int cpu;
	pthread_t handle;
	bool started;
};

struct fm_worker_task {
	const struct fm_task_kind *kind;
	void *state;
	bool connected, may_share_thread;
	struct fm_task plan;
	struct fm_offer offer;
	int node, gpu_ordinal;
	struct fm_task_setup setup;
	struct fm_notices notices;
	struct fm_common_domain common; /* Used by the first of the tasks that share it. */
	struct fm_rail_meeting rails;	/* Likewise. */
	struct fm_task_thread *threads;
	struct fm_tally tally;
	struct fm_histogram latency;
	json_t *watch;		     /* Whose counters to read. */
	struct fm_counters counters; /* As they stood before the start. */
};

struct fm_case {
	struct fm_line *line;
	const struct fm_topology *topology;
	struct fm_clock *clock;
	struct fm_counter_reader *counter_reader;
	json_t *names;
	struct fm_worker_task *tasks;
	size_t task_count;
	struct fm_worker_thread *threads; /* The first is the main thread. */
	size_t thread_count;
	struct fm_segment segment;
	struct fm_signals *signals; /* In the segment. */
	atomic_bool halt;
	uint64_t timeout_ns, connected_at;

	bool opening;
	uint64_t progress_seen; /* Of the signals. */
	uint64_t progress_at, told_progress_at;

	size_t blamed_task; /* After a failure. */
	int64_t blamed_peer;
	bool stalled;
};

/* Does not call libfabric. The case must be closed even if this or a later call fails. */
int fm_case_read(struct fm_case *open, const struct fm_open_request *request,
		 struct fm_error *error);
/* Appends the addresses of the reply. */
int fm_case_open(struct fm_case *open, struct fm_address_message *opened, struct fm_error *error);
int fm_case_deliver(struct fm_case *open, const struct fm_address_message *request,
		    struct fm_error *error);
/* Does not wait. Returns 1 once all is connected and the threads are started, and 0 until then. */
int fm_case_connect(struct fm_case *open, struct fm_error *error);
void fm_case_close(struct fm_case *open);
/* Set-up runs on the task's own CPU, so that memory and the provider's threads land beside it. */
int fm_case_move_to(struct fm_case *open, size_t index, struct fm_error *error);

/* A heartbeat that also counts as progress in setting up. */
void fm_case_advance(struct fm_case *open);
/* A task's `beat`, which takes the case. While the case is being opened, it is progress. */
void fm_case_beat(void *argument);
/* Record what the tasks have counted in the signals, and another agent's progress. */
void fm_case_watch_progress(struct fm_case *open);
void fm_case_hear_progress(struct fm_case *open);

int fm_case_assign_threads(struct fm_case *open, struct fm_error *error);
/* Starts all but the main thread, and binds that one. */
int fm_case_start_threads(struct fm_case *open, struct fm_error *error);
/* Whether the agent has passed on more messages than the worker has received. */
bool fm_case_has_message(const struct fm_case *open, uint64_t received);
/* The main thread's work: one step of it, or all until a message comes or the case is halted. */
void fm_case_step(struct fm_case *open);
void fm_case_measure(struct fm_case *open, uint64_t received);
/* Fails if a thread has failed. */
int fm_case_check_threads(struct fm_case *open, struct fm_error *error);
/* Fails if a thread does not come back from the provider, and then the case cannot be closed. */
int fm_case_halt_threads(struct fm_case *open, struct fm_error *error);

/* By when counters must have been read, so that the leader's own deadline still holds. */
static inline uint64_t fm_case_counter_deadline(const struct fm_case *open)
{
	return fm_monotonic() + open->timeout_ns / 3;
}

/* Once, before the start. */
void fm_case_read_counters(struct fm_case *open);
/* The `report` message, after the threads have been halted. */
json_t *fm_case_report(struct fm_case *open);

/* The `error` message of protocol.h. `open` is NULL outside a case. */
json_t *fm_failure_message(struct fm_case *open, const struct fm_error *error);

#endif
