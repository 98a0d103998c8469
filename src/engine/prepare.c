#include "engine/prepare.h"

#include <stdlib.h>
#include <string.h>

#include "engine/calls.h"
#include "engine/incast.h"
#include "engine/iterations.h"
#include "engine/overlap.h"
#include "engine/pingpong.h"
#include "engine/post.h"
#include "engine/schedule.h"
#include "engine/stream.h"

enum {
	/* Past this many flows, histograms are left to fault in the few pages that they use. */
	TOUCHED_FLOWS = 64,
	/* With many flows on an endpoint, a turn has one more post for each this many. */
	FLOWS_PER_POST = 32,
	MOST_POSTS_PER_TURN = 16,
};

static void *touched(size_t count, size_t size)
{
	void *memory = fm_alloc(count, size);

	explicit_bzero(memory, count * size);
	return memory;
}

static void prepare_flow_records(struct fm_thread *thread)
{
	uint32_t flows = 0;

	for (uint32_t i = 0; i < thread->initiating; i++)
		flows += i == 0 || thread->peers[i]->plan->flow != thread->peers[i - 1]->plan->flow;
	thread->records.flow_latency =
		(flows <= TOUCHED_FLOWS ? touched : fm_alloc)(flows, sizeof(struct fm_histogram));
	for (uint32_t i = 0, flow = 0; i < thread->initiating; i++) {
		flow += i > 0 && thread->peers[i]->plan->flow != thread->peers[i - 1]->plan->flow;
		thread->peers[i]->counts.flow_latency = &thread->records.flow_latency[flow];
	}
}

static void prepare_records(struct fm_thread *thread, bool several_flows)
{
	if (several_flows)
		prepare_flow_records(thread);
	if (thread->shape.part_count > 1)
		thread->records.part_latency =
			touched(thread->shape.part_count, sizeof(*thread->records.part_latency));
	if (thread->shape.drive == FM_DRIVE_OPEN)
		thread->records.service = touched(1, sizeof(*thread->records.service));
	thread->records.trace_limit = thread->settings->trace;
	thread->records.trace =
		touched(thread->records.trace_limit, sizeof(*thread->records.trace));
	thread->detailed = several_flows || thread->records.part_latency ||
			   thread->records.service || thread->records.trace_limit;
}

/* This thread's share of the initiator's operations. */
static uint64_t window_quota(const struct fm_thread *thread)
{
	uint64_t quota = fm_window_quota(thread->settings);

	if (quota == UINT64_MAX || thread->initiating == 0)
		return quota;
	return quota / thread->generator.ranks +
	       (thread->generator.rank < quota % thread->generator.ranks);
}

static uint64_t allowance(const struct fm_thread *thread)
{
	if (fm_shape_is_incast(&thread->shape))
		return 0;
	if (thread->settings->window == FM_WINDOW_BATCH && thread->shape.drive == FM_DRIVE_CLOSED &&
	    !thread->shape.one_at_a_time)
		return thread->shape.depth;
	return thread->shape.markers > 0 ? fm_marker_stride(&thread->shape) : UINT64_MAX;
}

/* Going round many peers with one post each would cost more than the posts do. */
static uint32_t posts_per_turn(const struct fm_thread *thread)
{
	uint32_t flows = FM_MIN(thread->initiating, thread->shape.sharing.peers);

	return FM_MIN(1 + flows / FLOWS_PER_POST, (uint32_t)MOST_POSTS_PER_TURN);
}

void fm_thread_prepare(struct fm_thread *thread, bool several_flows)
{
	const struct fm_shape *shape = &thread->shape;

	thread->meter->kind = shape->kind;
	thread->window.quota = window_quota(thread);
	thread->generator.allowance = allowance(thread);
	thread->posts_per_turn = posts_per_turn(thread);
	thread->generator.due_at = FM_NEVER;
	for (uint32_t i = 0; i < thread->queues.count; i++)
		thread->queues.readers[i] = fm_cq_reader(thread->queues.cqs[i]);
	thread->reader = thread->queues.readers[0];
	thread->always_patient =
		thread->setup->crowded || thread->queues.descriptors || thread->queues.count > 1;
	for (uint32_t i = 0; i < thread->peer_count; i++)
		thread->peers[i]->sender.allowance = thread->generator.allowance;
	for (uint32_t i = 0; shape->concurrent && i < thread->initiating; i++)
		fm_peer_prepare_progress(thread, thread->peers[i]);
	thread->generator.peers = thread->peers;
	thread->generator.peer_count = thread->initiating;
	if (shape->fan_out > 1)
		fm_calls_prepare_fan_out(thread);
	fm_thread_reset_draws(thread);
	if (shape->iterated.on) {
		fm_iterations_prepare(thread);
		return;
	}
	if (fm_shape_timed(shape) && thread->initiating > 0)
		prepare_records(thread, several_flows);
	if (shape->drive == FM_DRIVE_OPEN && thread->initiating > 0)
		fm_schedule_prepare(thread);
	if (shape->drive == FM_DRIVE_STEPS)
		fm_incast_prepare(thread);
	if (shape->calls)
		fm_calls_prepare(thread);
	else if (shape->sizes)
		thread->hooks.post = fm_post_drawn;
	if (shape->drive == FM_DRIVE_ECHO)
		fm_pingpong_prepare(thread);
	else
		fm_stream_choose_loop(thread);
}

void fm_thread_free(struct fm_thread *thread)
{
	fm_calls_free(thread);
	free(thread->peers);
	free(thread->queues.cqs);
	free(thread->queues.readers);
	free(thread->queues.descriptors);
	if (thread->hooks.free)
		thread->hooks.free(thread->generator.state);
	free(thread->records.round_times);
	free(thread->records.flow_latency);
	free(thread->records.part_latency);
	free(thread->records.service);
	free(thread->records.trace);
}
