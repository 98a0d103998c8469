/* A worker's wait for its connections, with a task that connects when the test says so. */
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "unit.h"
#include "worker/case.h"

#define TIMEOUT (20 * FM_SECOND)

static int never_connect(void *task, uint32_t *waiting_for, struct fm_error *error)
{
	(void)task;
	(void)error;
	*waiting_for = 1;
	return 0;
}

static void let_a_timeout_pass(struct fm_case *open)
{
	open->progress_at -= TIMEOUT;
	open->told_progress_at -= TIMEOUT;
}

static bool told_progress(int socket)
{
	char bytes[256];
	ssize_t count = recv(socket, bytes, sizeof(bytes), MSG_DONTWAIT);

	return count > 0 && memmem(bytes, (size_t)count, "progress", strlen("progress"));
}

/* The first run has the worker's own progress, which it tells of, and the second a peer's. */
START_TEST(the_wait_ends_a_timeout_after_the_last_progress)
{
	struct fm_topology *topology = NULL;
	struct fm_error error = {0};
	int ends[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	ck_assert_int_eq(fm_topology_load(NULL, &topology, &error), 0);

	struct fm_worker_task task = {
		.kind = &(struct fm_task_kind){.connect = never_connect},
		.threads = &(struct fm_task_thread){.cpu = sched_getcpu()},
		.node = FM_UNKNOWN,
	};
	struct fm_case open = {.line = fm_line_open(ends[0]),
			       .topology = topology,
			       .signals = &(struct fm_signals){0},
			       .tasks = &task,
			       .task_count = 1,
			       .timeout_ns = TIMEOUT};

	ck_assert_int_eq(fm_case_deliver(&open, &(struct fm_address_message){0}, &error), 0);
	for (int step = 0; step < 3; step++) {
		let_a_timeout_pass(&open);
		if (_i == 0)
			open.signals->progress++;
		else
			fm_case_hear_progress(&open);
		ck_assert_int_eq(fm_case_connect(&open, &error), 0);
	}
	ck_assert_int_eq(told_progress(ends[1]), _i == 0);
	let_a_timeout_pass(&open);
	ck_assert_int_eq(fm_case_connect(&open, &error), -1);
	ck_assert(open.stalled && open.blamed_peer == 1);
	fm_line_close(open.line);
	close(ends[1]);
	fm_topology_free(topology);
}
END_TEST

FM_SUITE(connecting)
{
	tcase_add_loop_test(tests, the_wait_ends_a_timeout_after_the_last_progress, 0, 2);
}
