/* A lane's own records, its failure, and what it does when idle. */
#include "engine/lane.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REST (200 * FM_MICROSECOND)
#define CROWDED_REST FM_MILLISECOND
#define LONGEST_SLEEP (10 * FM_MILLISECOND)

/* Past this many flows, their histograms are left to fault in the few pages that they use. */
enum { TOUCHED_FLOWS = 64 };

const char *fm_lane_peer_name(const struct fm_lane *lane, const struct fm_link *link)
{
	return link ? fm_task_peer_name(lane->setup, link->plan->peer) : "a peer";
}

FM_PRINTF(4, 0)
static void fail(struct fm_lane *lane, const struct fm_link *link, bool stalled, const char *format,
		 va_list arguments)
{
	if (lane->phase == FM_PHASE_FAILED)
		return;
	vsnprintf(lane->failure.error.text, sizeof(lane->failure.error.text), format, arguments);
	lane->failure.error.fault = FM_FAILED;
	lane->failure.peer = link ? (int64_t)link->plan->peer : FM_UNKNOWN;
	lane->failure.stalled = stalled;
	lane->phase = FM_PHASE_FAILED;
	lane->attention_at = 0;
}

void fm_lane_fail(struct fm_lane *lane, const struct fm_link *link, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fail(lane, link, false, format, arguments);
	va_end(arguments);
}

void fm_lane_fail_stalled(struct fm_lane *lane, const struct fm_link *link, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fail(lane, link, true, format, arguments);
	va_end(arguments);
}

void fm_lane_fail_silent(struct fm_lane *lane, const struct fm_link *link)
{
	fm_lane_fail_stalled(lane, link, "no data from %s to %s, though control works",
			     fm_lane_peer_name(lane, link),
			     fm_task_peer_name(lane->setup, lane->setup->share->agent));
}

void fm_lane_refused(struct fm_lane *lane, struct fm_link *link, struct fm_tally *tally,
		     ssize_t result)
{
	link->refused = true;
	lane->busy = true;
	if (result == FM_AGAIN)
		tally->retries++;
	else
		fm_lane_fail(lane, link, "posting to %s failed: %s", fm_lane_peer_name(lane, link),
			     fm_fabric_strerror(result));
}

/* The next time at which the lane has something to do that no completion will announce. */
static uint64_t next_due(const struct fm_lane *lane)
{
	uint64_t due = lane->shape.lossy ? lane->chores_at : lane->now + LONGEST_SLEEP;

	if (lane->schedule.backlog)
		due = FM_MIN(due, lane->schedule.next_at);
	if (lane->incast.rest_until > lane->now)
		due = FM_MIN(due, lane->incast.rest_until);
	return FM_MIN(due, FM_MIN(lane->phase_ends, lane->meter->next_edge));
}

static void sleep_on_queues(struct fm_lane *lane)
{
	uint64_t due = next_due(lane);

	if (due <= lane->now)
		return;
	for (uint32_t i = 0; i < lane->cq_count; i++) {
		if (!fm_cq_may_sleep(lane->cqs[i]))
			return;
		lane->descriptors[i] = (struct pollfd){fm_cq_descriptor(lane->cqs[i]), POLLIN, 0};
	}
	ppoll(lane->descriptors, lane->cq_count, &(struct timespec){0, (long)(due - lane->now)},
	      NULL);
}

void fm_lane_pause(struct fm_lane *lane, bool completed)
{
	bool posted = lane->busy;

	lane->busy = false;
	lane->cq_turn = lane->cq_turn + 1 == lane->cq_count ? 0 : lane->cq_turn + 1;
	lane->reader = lane->readers[lane->cq_turn];
	lane->idle_polls = completed ? 0 : lane->idle_polls + 1;
	if (lane->idle_polls < lane->cq_count)
		return;
	lane->idle_polls = 0;
	if (lane->resting && !posted)
		fm_sleep(lane->setup->crowded ? CROWDED_REST : REST);
	else if (lane->descriptors && !posted && lane->phase > FM_PHASE_WAIT)
		sleep_on_queues(lane);
	else if (lane->setup->crowded || lane->phase == FM_PHASE_PROBE)
		sched_yield();
}

void fm_lane_reset_draws(struct fm_lane *lane)
{
	const struct fm_share *share = lane->setup->share;

	lane->random = fm_random_stream(share->settings.seed, (uint64_t)(share->agent + 1) << 32 |
								      lane->setup->ordinal << 16 |
								      lane->rank);
	lane->drawn.left = 0;
	lane->turn = 0;
	while (lane->first_ready)
		fm_lane_pop_ready(lane);
	for (uint32_t i = 0; i < lane->initiating; i++)
		fm_link_wake(lane, lane->links[i]);
}

static void *touched(size_t count, size_t size)
{
	void *memory = fm_alloc(count, size);

	explicit_bzero(memory, count * size);
	return memory;
}

static void prepare_flow_records(struct fm_lane *lane)
{
	uint32_t flows = 0;

	for (uint32_t i = 0; i < lane->initiating; i++)
		flows += i == 0 || lane->links[i]->plan->flow != lane->links[i - 1]->plan->flow;
	lane->flow_latency =
		(flows <= TOUCHED_FLOWS ? touched : fm_alloc)(flows, sizeof(struct fm_histogram));
	for (uint32_t i = 0, flow = 0; i < lane->initiating; i++) {
		flow += i > 0 && lane->links[i]->plan->flow != lane->links[i - 1]->plan->flow;
		lane->links[i]->flow_latency = &lane->flow_latency[flow];
	}
}

static void prepare_records(struct fm_lane *lane, bool several_flows)
{
	if (several_flows)
		prepare_flow_records(lane);
	if (lane->shape.part_count > 1)
		lane->part_latency = touched(lane->shape.part_count, sizeof(*lane->part_latency));
	if (lane->shape.drive == FM_DRIVE_OPEN)
		lane->service = touched(1, sizeof(*lane->service));
	lane->trace_limit = lane->settings->trace;
	lane->trace = touched(lane->trace_limit, sizeof(*lane->trace));
	lane->detailed = several_flows || lane->part_latency || lane->service || lane->trace_limit;
}

/* This lane's share of the initiator's operations. */
static uint64_t window_quota(const struct fm_lane *lane)
{
	const struct fm_settings *settings = lane->settings;
	uint64_t quota = settings->iterations ? settings->iterations : UINT64_MAX;

	if (settings->max_ops)
		quota = FM_MIN(quota, settings->max_ops);
	if (quota == UINT64_MAX || lane->initiating == 0)
		return quota;
	return quota / lane->ranks + (lane->rank < quota % lane->ranks);
}

static uint64_t allowance(const struct fm_lane *lane)
{
	if (lane->shape.drive == FM_DRIVE_ROUNDS)
		return 0;
	if (lane->settings->window == FM_WINDOW_BATCH && lane->shape.drive == FM_DRIVE_CLOSED &&
	    !lane->shape.one_at_a_time)
		return lane->shape.depth;
	return lane->shape.markers > 0 ? fm_marker_stride(&lane->shape) : UINT64_MAX;
}

void fm_lane_prepare(struct fm_lane *lane, bool several_flows)
{
	const struct fm_shape *shape = &lane->shape;

	lane->meter->kind = shape->kind;
	lane->window_quota = window_quota(lane);
	lane->allowance = allowance(lane);
	lane->at_random =
		lane->settings->choice == FM_CHOICE_RANDOM && shape->drive != FM_DRIVE_ROUNDS;
	for (uint32_t i = 0; i < lane->cq_count; i++)
		lane->readers[i] = fm_cq_reader(lane->cqs[i]);
	lane->reader = lane->readers[0];
	lane->always_patient = lane->setup->crowded || lane->descriptors || lane->cq_count > 1;
	for (uint32_t i = 0; i < lane->link_count; i++)
		lane->links[i]->allowance = lane->allowance;
	for (uint32_t i = 0; shape->concurrent && i < lane->initiating; i++)
		fm_link_prepare_progress(lane, lane->links[i]);
	fm_lane_reset_draws(lane);
	if (fm_shape_timed(shape) && lane->initiating > 0)
		prepare_records(lane, several_flows);
	if (shape->drive == FM_DRIVE_OPEN && lane->initiating > 0)
		fm_schedule_prepare(lane);
	if (shape->drive == FM_DRIVE_ROUNDS)
		fm_incast_prepare(lane);
	if (shape->drive == FM_DRIVE_ECHO)
		fm_echo_choose_loop(lane);
	else
		fm_stream_choose_loop(lane);
}

void fm_lane_free(struct fm_lane *lane)
{
	fm_inbox_free(&lane->shared_inbox);
	free(lane->links);
	free(lane->cqs);
	free(lane->readers);
	free(lane->descriptors);
	free(lane->schedule.backlog);
	free(lane->incast.sources);
	free(lane->incast.links);
	free(lane->incast.round_times);
	free(lane->flow_latency);
	free(lane->part_latency);
	free(lane->service);
	free(lane->trace);
}
