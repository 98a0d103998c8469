/* How a worker deals tasks to threads, and how their intervals reach a reader. */
#include <sched.h>
#include <stdlib.h>

#include "unit.h"
#include "worker/case.h"

enum { TASKS = 4, INTERVALS = 2000 };

static struct fm_case open_case;
static struct fm_task_thread threads[TASKS];
static unsigned steps[TASKS];

static enum fm_thread_state count_step(void *state, uint32_t thread, struct fm_failure *failure)
{
	(void)thread;
	(void)failure;
	++*(unsigned *)state;
	return FM_THREAD_READY;
}

/* Tasks 0 and 2 may share a thread and have one CPU. Task 1 may not, and task 3 is elsewhere. */
static void make_tasks(void)
{
	open_case = (struct fm_case){.tasks = fm_alloc(TASKS, sizeof(struct fm_worker_task)),
				     .task_count = TASKS};
	ck_assert_int_eq(fm_segment_create(&open_case.segment, TASKS), 0);
	for (size_t i = 0; i < TASKS; i++) {
		struct fm_worker_task *task = &open_case.tasks[i];

		threads[i] = (struct fm_task_thread){
			.task = task, .cpu = i == 3, .status = &open_case.segment.statuses[i]};
		steps[i] = 0;
		task->kind = &fm_traffic_task;
		task->state = &steps[i];
		task->threads = &threads[i];
		task->plan.threads = 1;
		task->plan.settings.wait = FM_WAIT_POLL;
		task->may_share_thread = i != 1;
	}
}

static void free_tasks(void)
{
	fm_segment_detach(&open_case.segment);
	free(open_case.threads);
	free(open_case.tasks);
}

START_TEST(tasks_that_may_share_a_cpus_thread_take_turns_on_it)
{
	const struct fm_task_kind counting = {.step = count_step};
	struct fm_error error = {0};

	ck_assert_int_eq(fm_case_assign_threads(&open_case, &error), 0);
	ck_assert_uint_eq(open_case.thread_count, 3);
	for (size_t i = 0; i < TASKS; i++)
		open_case.tasks[i].kind = &counting;
	fm_case_step(&open_case);
	fm_case_step(&open_case);
	for (size_t i = 0; i < TASKS; i++) {
		bool shares = i == 0 || i == 2;

		ck_assert_int_eq(open_case.tasks[i].setup.shares_thread, shares);
		ck_assert_uint_eq(steps[i], shares ? 2 : 0);
		ck_assert_uint_eq(open_case.segment.statuses[i].steps, steps[i]);
	}
}

START_TEST(a_task_that_sleeps_cannot_share_a_thread)
{
	struct fm_error error = {0};

	open_case.tasks[2].plan.settings.wait = FM_WAIT_EVENT;
	ck_assert_int_eq(fm_case_assign_threads(&open_case, &error), -1);
	ck_assert_int_eq(error.fault, FM_UNSUPPORTED);
}

static void *publish(void *argument)
{
	struct fm_meter *meter = argument;

	for (uint64_t edge = 1; edge <= INTERVALS; edge++) {
		fm_histogram_add(meter->latency, edge);
		fm_meter_advance(meter, edge * FM_SECOND, &(struct fm_tally){.completed = edge});
	}
	fm_meter_finish(meter, &(struct fm_tally){.completed = INTERVALS});
	threads->status->state = FM_THREAD_DONE;
	return NULL;
}

static void count_message(void *count, json_t *message)
{
	++*(uint64_t *)count;
	json_decref(message);
}

/* The reader is another process in a run, where ThreadSanitizer cannot follow it. */
START_TEST(a_reader_that_runs_beside_the_thread_loses_no_sample)
{
	struct fm_meter *meter = open_case.segment.meters;
	uint64_t messages = 0;
	pthread_t writer;

	fm_meter_init(meter, FM_SECOND, false);
	fm_meter_start(meter, 0);
	ck_assert_int_eq(pthread_create(&writer, NULL, publish, meter), 0);
	for (bool done = false; !done; sched_yield()) {
		done = threads->status->state == FM_THREAD_DONE;
		fm_segment_send_intervals(&open_case.segment, count_message, &messages);
	}
	pthread_join(writer, NULL);
	ck_assert_uint_eq(messages + meter->overruns, INTERVALS + 1);
	ck_assert_uint_eq(meter->total.tally.completed, INTERVALS);
	ck_assert_uint_eq(meter->total.latency.count, INTERVALS);
}

FM_SUITE(worker_threads)
{
	tcase_add_checked_fixture(tests, make_tasks, free_tasks);
	tcase_add_test(tests, tasks_that_may_share_a_cpus_thread_take_turns_on_it);
	tcase_add_test(tests, a_task_that_sleeps_cannot_share_a_thread);
	tcase_add_test(tests, a_reader_that_runs_beside_the_thread_loses_no_sample);
}
