/* The measuring threads, and the watch on them. */
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#include "worker/case.h"

/* A step takes milliseconds, but on a crowded machine its thread may wait far longer for a CPU. */
enum { HALT_SECONDS = 2 };

static void *run_thread(void *argument)
{
	struct fm_worker_thread *thread = argument;
	struct fm_worker_task *task = thread->owner;
	struct fm_case *open = task->of;
	enum fm_thread_state state = FM_THREAD_PROBING;

	/* By default a sleep may last 50 us longer than asked, which an open loop would measure. */
	prctl(PR_SET_TIMERSLACK, 1UL);
	fm_topology_prefer_node(open->topology, task->node);
	if (fm_topology_bind_thread(open->topology, thread->cpu, &thread->failure.error)) {
		thread->failure.peer = FM_UNKNOWN;
		state = FM_THREAD_FAILED;
	}
	for (uint64_t steps = 1;; steps++) {
		if (state != atomic_load_explicit(&thread->state, memory_order_relaxed)) {
			thread->state = state;
			fm_line_wake(open->line);
		}
		if (state == FM_THREAD_FAILED ||
		    atomic_load_explicit(&open->halt, memory_order_relaxed))
			return NULL;
		state = task->kind->step(task->state, thread->index, &thread->failure);
		atomic_store_explicit(&thread->steps, steps, memory_order_relaxed);
	}
}

int fm_case_start_threads(struct fm_case *open, struct fm_error *error)
{
	for (size_t t = 0; t < open->task_count; t++) {
		for (uint32_t i = 0; i < open->tasks[t].plan.threads; i++) {
			struct fm_worker_thread *thread = &open->tasks[t].threads[i];
			int cause = pthread_create(&thread->handle, NULL, run_thread, thread);

			if (cause != 0)
				return fm_fail(error, FM_FAILED, "cannot start a thread: %s",
					       strerror(cause));
			thread->started = true;
			thread->stepped_at = fm_monotonic();
		}
	}
	return 0;
}

static int fail_stuck(const struct fm_worker_task *task, struct fm_error *error)
{
	return fm_fail(error, FM_FAILED,
		       "%s hung: a call into the provider did not return; try another provider or "
		       "version of libfabric",
		       task->offer.provider);
}

static int check_thread(struct fm_case *open, struct fm_worker_thread *thread, uint64_t now,
			struct fm_error *error)
{
	uint64_t steps = atomic_load_explicit(&thread->steps, memory_order_relaxed);

	if (thread->state == FM_THREAD_FAILED) {
		*error = thread->failure.error;
		open->blamed_peer = thread->failure.peer;
		open->stalled = thread->failure.stalled;
		return -1;
	}
	if (steps != thread->steps_seen) {
		thread->steps_seen = steps;
		thread->stepped_at = now;
	}
	return now - thread->stepped_at > open->timeout_ns ? fail_stuck(thread->owner, error) : 0;
}

int fm_case_check_threads(struct fm_case *open, enum fm_thread_state *state, struct fm_error *error)
{
	uint64_t now = fm_monotonic();

	*state = FM_THREAD_DONE;
	for (size_t t = 0; t < open->task_count; t++) {
		for (uint32_t i = 0; i < open->tasks[t].plan.threads; i++) {
			struct fm_worker_thread *thread = &open->tasks[t].threads[i];
			enum fm_thread_state own = thread->state;

			open->blamed_task = t;
			if (check_thread(open, thread, now, error))
				return -1;
			*state = FM_MIN(*state, own);
		}
	}
	return 0;
}

/* Each thread has its own deadline, as those that share a CPU stop one after another. */
static bool join_thread(struct fm_case *open, struct fm_worker_thread *thread)
{
	struct timespec deadline;

	fm_line_beat(open->line);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += HALT_SECONDS;
	thread->started = thread->started && pthread_timedjoin_np(thread->handle, NULL, &deadline);
	return !thread->started;
}

int fm_case_halt_threads(struct fm_case *open, struct fm_error *error)
{
	open->halt = true;
	for (size_t t = 0; t < open->task_count; t++) {
		struct fm_worker_task *task = &open->tasks[t];

		for (uint32_t i = 0; task->threads && i < task->plan.threads; i++) {
			open->blamed_task = t;
			if (!join_thread(open, &task->threads[i]))
				return fail_stuck(task, error);
		}
	}
	return 0;
}
