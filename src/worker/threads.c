/* The measuring threads. The first is the process's main thread, and is often the only one. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#include "worker/case.h"

/* A step takes milliseconds, but on a crowded machine its thread may wait far longer for a CPU. */
enum { HALT_SECONDS = 2 };

static struct fm_worker_thread *find_shared(struct fm_case *open, int cpu)
{
	for (size_t i = 0; i < open->thread_count; i++)
		if (open->threads[i].cpu == cpu && open->threads[i].first->task->may_share_thread)
			return &open->threads[i];
	return NULL;
}

static void assign(struct fm_case *open, struct fm_task_thread *work)
{
	struct fm_worker_thread *thread =
		work->task->may_share_thread ? find_shared(open, work->cpu) : NULL;

	if (!thread) {
		open->threads[open->thread_count++] =
			(struct fm_worker_thread){.of = open, .cpu = work->cpu, .first = work};
		work->next = work;
		return;
	}
	work->next = thread->first->next;
	thread->first->next = work;
	work->task->setup.shares_thread = thread->first->task->setup.shares_thread = true;
}

int fm_case_assign_threads(struct fm_case *open, struct fm_error *error)
{
	open->threads = fm_alloc(open->segment.count, sizeof(*open->threads));
	for (size_t t = 0; t < open->task_count; t++)
		for (uint32_t i = 0; i < open->tasks[t].plan.threads; i++)
			assign(open, &open->tasks[t].threads[i]);
	for (size_t t = 0; t < open->task_count; t++) {
		const struct fm_worker_task *task = &open->tasks[t];

		if (task->setup.shares_thread &&
		    (task->kind != &fm_traffic_task || task->plan.settings.wait != FM_WAIT_POLL))
			return fm_fail(error, FM_UNSUPPORTED,
				       "sst and --wait event need a thread per task, and there are "
				       "too few CPUs for that; give more with --cpus");
	}
	return 0;
}

/* Any failure ends the case, and the main thread then reports it. */
static void change_state(struct fm_case *open, struct fm_task_thread *work,
			 enum fm_thread_state state)
{
	work->status->state = state;
	if (state == FM_THREAD_FAILED)
		open->halt = true;
	else if (state == FM_THREAD_DONE)
		fm_line_wake_agent(open->line);
}

static void count_step(struct fm_thread_status *status)
{
	uint64_t steps = atomic_load_explicit(&status->steps, memory_order_relaxed);

	atomic_store_explicit(&status->steps, steps + 1, memory_order_relaxed);
}

static void take_turns(const struct fm_worker_thread *thread)
{
	struct fm_task_thread *work = thread->first;

	do {
		const struct fm_worker_task *task = work->task;
		enum fm_thread_state state =
			task->kind->step(task->state, work->index, &work->failure);

		count_step(work->status);
		if (state != atomic_load_explicit(&work->status->state, memory_order_relaxed))
			change_state(thread->of, work, state);
		work = work->next;
	} while (work != thread->first);
}

static bool is_halted(const struct fm_case *open)
{
	return atomic_load_explicit(&open->halt, memory_order_relaxed);
}

static void settle_on_cpu(const struct fm_worker_thread *thread)
{
	struct fm_case *open = thread->of;
	struct fm_task_thread *work = thread->first;

	/* By default a sleep may last 50 us longer than asked, which an open loop would measure. */
	prctl(PR_SET_TIMERSLACK, 1UL);
	fm_topology_prefer_node(open->topology, work->task->node);
	count_step(work->status);
	if (fm_topology_bind_thread(open->topology, thread->cpu, &work->failure.error) == 0)
		return;
	work->failure.peer = FM_UNKNOWN;
	change_state(open, work, FM_THREAD_FAILED);
}

static void *run_thread(void *argument)
{
	const struct fm_worker_thread *thread = argument;

	settle_on_cpu(thread);
	while (!is_halted(thread->of))
		take_turns(thread);
	return NULL;
}

int fm_case_start_threads(struct fm_case *open, struct fm_error *error)
{
	for (size_t i = 1; i < open->thread_count; i++) {
		struct fm_worker_thread *thread = &open->threads[i];
		int cause = pthread_create(&thread->handle, NULL, run_thread, thread);

		if (cause != 0)
			return fm_fail(error, FM_FAILED, "cannot start a thread: %s",
				       strerror(cause));
		thread->started = true;
	}
	settle_on_cpu(open->threads);
	return 0;
}

bool fm_case_has_message(const struct fm_case *open, uint64_t received)
{
	return atomic_load_explicit(&open->segment.header->messages, memory_order_relaxed) >
	       received;
}

void fm_case_step(struct fm_case *open)
{
	if (!is_halted(open))
		take_turns(open->threads);
}

void fm_case_measure(struct fm_case *open, uint64_t received)
{
	while (!is_halted(open) && !fm_case_has_message(open, received))
		take_turns(open->threads);
}

int fm_case_check_threads(struct fm_case *open, struct fm_error *error)
{
	for (size_t t = 0; t < open->task_count; t++) {
		for (uint32_t i = 0; i < open->tasks[t].plan.threads; i++) {
			const struct fm_task_thread *work = &open->tasks[t].threads[i];

			if (work->status->state != FM_THREAD_FAILED)
				continue;
			*error = work->failure.error;
			open->blamed_task = t;
			open->blamed_peer = work->failure.peer;
			open->stalled = work->failure.stalled;
			return -1;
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
	fm_topology_unbind_thread(open->topology);
	for (size_t i = 1; i < open->thread_count; i++) {
		const struct fm_worker_task *task = open->threads[i].first->task;

		if (join_thread(open, &open->threads[i]))
			continue;
		open->blamed_task = (size_t)(task - open->tasks);
		return fm_fail(error, FM_FAILED, FM_PROVIDER_HUNG, task->offer.provider);
	}
	return 0;
}
