/* Connecting a case's tasks, in steps between which the worker can answer the leader. */
#include "worker/case.h"

static int deliver(struct fm_case *open, const struct fm_task_address *address,
		   struct fm_error *error)
{
	size_t index = (size_t)address->task;
	uint32_t from = (uint32_t)address->from;

	if (index >= open->task_count)
		return fm_fail(error, FM_FAILED,
			       "the leader sent an address for a task that is not open");
	open->blamed_task = index;
	open->blamed_peer = from;
	fm_case_advance(open);
	return open->tasks[index].kind->deliver(open->tasks[index].state, from, address->body,
						address->detail, error);
}

int fm_case_deliver(struct fm_case *open, const struct fm_address_message *request,
		    struct fm_error *error)
{
	open->told_progress_at = fm_monotonic();
	FM_FOR(address, request->addresses)
		if (deliver(open, address, error))
			return -1;
	open->progress_at = fm_monotonic();
	return 0;
}

/* Every task gets a turn each time, since a peer may be waiting on any of them. */
static int try_connections(struct fm_case *open, struct fm_error *error)
{
	size_t waiting = open->task_count;
	uint32_t waiting_for = 0;

	for (size_t i = 0; i < open->task_count; i++) {
		struct fm_worker_task *task = &open->tasks[i];
		uint32_t peer = 0;

		if (task->connected)
			continue;
		if (fm_case_move_to(open, i, error))
			return -1;

		int state = task->kind->connect(task->state, &peer, error);

		open->blamed_peer = peer;
		if (state < 0)
			return -1;
		task->connected = state > 0;
		if (!task->connected) {
			waiting = i;
			waiting_for = peer;
		}
	}
	open->blamed_task = waiting;
	open->blamed_peer = waiting_for;
	return waiting == open->task_count;
}

static int give_up(struct fm_case *open, struct fm_error *error)
{
	const struct fm_worker_task *task = &open->tasks[open->blamed_task];

	open->stalled = true;
	return fm_fail(error, FM_FAILED,
		       "no data from %s to %s, though control works: %s could not connect them",
		       fm_task_peer_name(&task->setup, (uint32_t)open->blamed_peer),
		       fm_task_peer_name(&task->setup, task->plan.agent), task->offer.provider);
}

int fm_case_connect(struct fm_case *open, struct fm_error *error)
{
	int state = try_connections(open, error);

	fm_case_watch_progress(open);
	if (state == 0 && fm_monotonic() - open->progress_at < open->timeout_ns / 10 * 9)
		return 0;
	fm_topology_unbind_thread(open->topology);
	if (state <= 0)
		return state < 0 ? -1 : give_up(open, error);
	open->blamed_peer = FM_UNKNOWN;
	fm_clock_align(open->clock);
	open->connected_at = fm_monotonic();
	return fm_case_start_threads(open, error) ? -1 : 1;
}
