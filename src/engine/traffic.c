/* Traffic as a worker's task: deals peers to threads, and opens, connects and closes them. */
#include <stdlib.h>

#include "engine/exchange.h"
#include "engine/phases.h"
#include "engine/prepare.h"
#include "engine/report.h"
#include "engine/resources.h"
#include "engine/stage.h"
#include "engine/window.h"

struct traffic {
	const struct fm_task_setup *setup;
	struct fm_resources resources;
	struct fm_peer *peers;
	struct fm_peer **by_id;
	struct fm_thread *threads;
	uint32_t peer_count, thread_count;
	uint32_t armed; /* Peers before this one are connected. */
};

static int compare_ids(const void *a, const void *b)
{
	uint32_t first = (*(struct fm_peer *const *)a)->plan->id;
	uint32_t second = (*(struct fm_peer *const *)b)->plan->id;

	return (first > second) - (first < second);
}

static void deal_peers(struct traffic *traffic, struct fm_thread *thread)
{
	uint32_t first = (uint32_t)(thread - traffic->threads);

	thread->peers =
		fm_alloc(traffic->peer_count / traffic->thread_count + 1, sizeof(struct fm_peer *));
	for (int initiating = 1; initiating >= 0; initiating--) {
		for (uint32_t i = first; i < traffic->peer_count; i += traffic->thread_count) {
			struct fm_peer *peer = &traffic->peers[i];

			if (fm_peer_initiates(peer) != initiating)
				continue;
			peer->thread = thread;
			thread->peers[thread->peer_count++] = peer;
			thread->initiating += fm_peer_initiates(peer);
			thread->incoming += !peer->plan->outgoing && fm_peer_carries_data(peer);
		}
	}
}

static struct traffic *new_traffic(const struct fm_task_setup *setup)
{
	const struct fm_task *task = setup->task;
	struct traffic *traffic = fm_alloc(1, sizeof(*traffic));
	uint32_t ranks = 0;

	*traffic = (struct traffic){
		.setup = setup,
		.peers = fm_alloc(task->peer_count, sizeof(struct fm_peer)),
		.by_id = fm_alloc(task->peer_count, sizeof(struct fm_peer *)),
		.threads = fm_alloc(task->threads, sizeof(struct fm_thread)),

		.peer_count = (uint32_t)task->peer_count,
		.thread_count = task->threads,
	};
	for (uint32_t i = 0; i < traffic->peer_count; i++) {
		traffic->peers[i] = (struct fm_peer){.plan = &task->peers[i], .handle = i};
		traffic->by_id[i] = &traffic->peers[i];
	}
	qsort(traffic->by_id, traffic->peer_count, sizeof(struct fm_peer *), compare_ids);
	for (uint32_t i = 0; i < traffic->thread_count; i++) {
		struct fm_thread *thread = &traffic->threads[i];

		thread->setup = setup;
		thread->settings = &task->settings;
		thread->meter = &setup->meters[i];
		thread->all_peers = traffic->peers;
		thread->all_peer_count = traffic->peer_count;
		deal_peers(traffic, thread);
		thread->generator.rank = ranks;
		ranks += thread->initiating > 0;
	}
	for (uint32_t i = 0; i < traffic->thread_count; i++)
		traffic->threads[i].generator.ranks = ranks;
	return traffic;
}

/* Any call into a task may come from a thread that has last run another, on another GPU. */
static void enter_gpu(const struct fm_task_setup *setup)
{
	if (setup->gpu)
		fm_gpu_enter(setup->gpu);
}

static int open_traffic(const struct fm_task_setup *setup, void **state,
			struct fm_address_message *addresses, struct fm_error *error)
{
	struct traffic *traffic = *state = new_traffic(setup);

	if (setup->task->peer_count > FM_MAX_HANDLES)
		return fm_fail(
			error, FM_UNSUPPORTED,
			"an agent can have at most %d flows in one entry; use fewer --endpoints",
			FM_MAX_HANDLES);
	enter_gpu(setup);
	if (fm_resources_open(&traffic->resources, traffic->threads, error))
		return -1;
	fm_exchange_describe(traffic->peers, traffic->resources.assignment.places,
			     traffic->peer_count, addresses);
	return 0;
}

static int deliver(void *state, uint32_t from, const json_t *body, const json_t *detail,
		   struct fm_error *error)
{
	struct traffic *traffic = state;
	struct fm_peer_plan plan = {.id = fm_exchange_id(detail)};
	const struct fm_peer *wanted = &(struct fm_peer){.plan = &plan};
	struct fm_peer **found = bsearch(&wanted, traffic->by_id, traffic->peer_count,
					 sizeof(struct fm_peer *), compare_ids);

	if (!found || (*found)->plan->peer != from)
		return fm_fail(error, FM_FAILED,
			       "an address came for a flow that is not in the plan");
	enter_gpu(traffic->setup);
	return fm_exchange_meet(*found, &(*found)->thread->shape, body, detail, error);
}

static bool initiates_several_flows(const struct traffic *traffic)
{
	uint32_t flows = 0;

	for (uint32_t i = 0; i < traffic->peer_count; i++)
		flows += fm_peer_initiates(&traffic->peers[i]) &&
			 traffic->peers[i].plan->ordinal == 0;
	return flows > 1;
}

static void fit_batch_to_targets(struct traffic *traffic)
{
	uint64_t fewest = UINT64_MAX;

	for (uint32_t i = 0; i < traffic->peer_count; i++)
		if (fm_peer_initiates(&traffic->peers[i]))
			fewest = FM_MIN(fewest, traffic->peers[i].credits);
	for (uint32_t i = 0; fewest != UINT64_MAX && i < traffic->thread_count; i++)
		fm_shape_fit_batch(traffic->setup->task, fewest, &traffic->threads[i].shape,
				   traffic->setup->notices);
}

/* Where only the other ends limit the credits, it is for them to say why. */
static void notice_receives(const struct traffic *traffic)
{
	const struct fm_task_setup *setup = traffic->setup;
	const struct fm_shape *shape = &traffic->threads->shape;
	bool own_limit = false;

	for (uint32_t i = 0; i < traffic->peer_count; i++)
		own_limit |= traffic->peers[i].credits == shape->receives;
	if (own_limit)
		fm_shape_notice_receives(shape, fm_task_peer_name(setup, setup->task->agent),
					 setup->notices);
}

/* A target with more peers than its initiator may have had no room for spare receives. */
static void fit_spare_to_targets(struct fm_thread *thread)
{
	for (uint32_t i = 0; i < thread->initiating; i++)
		thread->shape.spare = FM_MIN(thread->shape.spare, thread->peers[i]->remote.spare);
}

static int connect_traffic(void *state, uint32_t *waiting_for, struct fm_error *error)
{
	struct traffic *traffic = state;
	const struct fm_task_setup *setup = traffic->setup;

	if (traffic->armed == traffic->peer_count)
		return 1;
	*waiting_for = traffic->peers[traffic->armed].plan->peer;
	enter_gpu(setup);
	if (fm_domains_progress(&traffic->resources.domains, error))
		return -1;
	for (; traffic->armed < traffic->peer_count; traffic->armed++) {
		struct fm_peer *peer = &traffic->peers[traffic->armed];

		setup->beat(setup->beat_context);
		if (!fm_endpoint_ready(peer->tx_ep->endpoint))
			return 0;
		if (!peer->remote.regions)
			return fm_fail(error, FM_FAILED, "%s sent no address",
				       fm_thread_name_of(peer->thread, peer));
		fm_peer_arm(peer, &peer->thread->shape);
		setup->signals->progress++;
	}
	notice_receives(traffic);
	fit_batch_to_targets(traffic);
	for (uint32_t i = 0; i < traffic->thread_count; i++) {
		fit_spare_to_targets(&traffic->threads[i]);
		fm_thread_prepare(&traffic->threads[i], initiates_several_flows(traffic));
		if (fm_stage_open(&traffic->threads[i], error))
			return -1;
	}
	return 1;
}

static enum fm_thread_state step(void *state, uint32_t index, struct fm_failure *failure)
{
	struct fm_thread *thread = &((struct traffic *)state)->threads[index];
	struct fm_gpu_device *gpu = thread->setup->gpu;

	enter_gpu(thread->setup);

	enum fm_thread_state reached = fm_thread_step(thread);

	/* Whatever else went wrong follows from that. */
	if (gpu && fm_gpu_check(gpu, &failure->error)) {
		fm_thread_fail(thread, NULL, "%s", failure->error.text);
		*failure = (struct fm_failure){.error = failure->error, .peer = FM_UNKNOWN};
		thread->records.spoilt = true;
		return FM_THREAD_FAILED;
	}
	if (reached == FM_THREAD_FAILED)
		*failure = thread->failure;
	return reached;
}

static void report(void *state, struct fm_report *into)
{
	struct traffic *traffic = state;

	for (uint32_t i = 0; i < traffic->thread_count; i++)
		fm_thread_close_window(&traffic->threads[i]);
	fm_threads_report(traffic->threads, traffic->thread_count, into);
	fm_resources_report(&traffic->resources, &into->end);
}

static void close_traffic(void *state)
{
	struct traffic *traffic = state;

	enter_gpu(traffic->setup);
	for (uint32_t i = 0; i < traffic->thread_count; i++)
		fm_stage_close(&traffic->threads[i]);
	fm_resources_close(&traffic->resources);
	for (uint32_t i = 0; i < traffic->peer_count; i++)
		fm_peer_free(&traffic->peers[i]);
	for (uint32_t i = 0; i < traffic->thread_count; i++)
		fm_thread_free(&traffic->threads[i]);
	free(traffic->peers);
	free(traffic->by_id);
	free(traffic->threads);

	free(traffic);
}

static void add_needs(const struct fm_task_setup *setup, struct fm_needs *needs)
{
	fm_shape_needs(setup->task, setup->offer, needs);
}

const struct fm_task_kind fm_traffic_task = {
	.needs = add_needs,
	.open = open_traffic,
	.deliver = deliver,
	.connect = connect_traffic,
	.step = step,
	.report = report,
	.close = close_traffic,
};
