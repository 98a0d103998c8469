/* Opening and closing a case's tasks. */
#include "worker/case.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/gpu_device.h"
#include "fabmark/limit.h"

static bool same_offer(const struct fm_offer *a, const struct fm_offer *b)
{
	return strcmp(a->provider, b->provider) == 0 && a->endpoint == b->endpoint &&
	       strcmp(a->domain, b->domain) == 0 && strcmp(a->address, b->address) == 0 &&
	       a->device.port == b->device.port && strcmp(a->subnet, b->subnet) == 0;
}

/* A domain has one traffic class. */
static bool can_share_domain(const struct fm_worker_task *a, const struct fm_worker_task *b)
{
	return a->setup.common && same_offer(&a->offer, &b->offer) &&
	       strcmp(a->plan.settings.traffic_class, b->plan.settings.traffic_class) == 0;
}

static void join_common_domain(struct fm_case *open, struct fm_worker_task *task)
{
	struct fm_worker_task *first = open->tasks;

	while (first != task && !can_share_domain(first, task))
		first++;
	task->setup.common = &first->common;
	task->kind->needs(&task->setup, &first->common.needs);
	first->common.needs.many_threads |= first != task || task->plan.threads > 1;
}

/* Its threads take the statuses and meters of the segment from `first` on. */
static void make_threads(struct fm_case *open, struct fm_worker_task *task, const int64_t *cpus,
			 size_t first)
{
	task->threads = fm_alloc(task->plan.threads, sizeof(*task->threads));
	task->setup.meters = &open->segment.meters[first];
	for (uint32_t i = 0; i < task->plan.threads; i++) {
		struct fm_thread_status *status = &open->segment.statuses[first + i];

		task->threads[i] = (struct fm_task_thread){
			.task = task,
			.index = i,
			.cpu = (int)cpus[i],
			.status = status,
		};
		status->task = task->setup.ordinal;
		fm_copy(status->provider, sizeof(status->provider), task->offer.provider);
		fm_meter_init(&task->setup.meters[i], task->plan.settings.interval_ns,
			      open->task_count == 1);
		task->setup.meters[i].sleeps = task->plan.settings.wait != FM_WAIT_POLL;
	}
}

static int read_task(struct fm_case *open, struct fm_worker_task *task,
		     const struct fm_open_task *given, size_t first_thread, struct fm_error *error)
{
	const struct fm_settings *settings = &task->plan.settings;

	if (fm_task_from_json(given->task, &task->plan, error) ||
	    fm_offer_from_json(given->offer, &task->offer, error))
		return -1;
	if (task->plan.threads == 0 || given->cpus.count != task->plan.threads)
		return fm_fail(error, FM_FAILED,
			       "the leader sent a task without a CPU for each thread");
	task->may_share_thread = given->share_thread;
	task->watch = json_incref(given->watch);
	task->kind = settings->pattern == FM_PATTERN_SST ? &fm_sst_task : &fm_traffic_task;
	task->gpu_ordinal = (int)fm_or_zero(given->gpu);
	task->node = (int)given->node;
	task->setup = (struct fm_task_setup){
		.task = &task->plan,
		.ordinal = (uint32_t)(task - open->tasks),
		.offer = &task->offer,
		.clock = open->clock,
		.signals = open->signals,
		.names = open->names,
		.crowded = given->crowded,
		.notices = &task->notices,
		.beat = fm_case_beat,
		.beat_context = open,
	};
	if (task->plan.rails > 1)
		task->setup.rails = &(task - FM_MIN(task->plan.rail, task->setup.ordinal))->rails;
	fm_topology_prefer_node(open->topology, task->node);
	make_threads(open, task, given->cpus.items, first_thread);
	if (settings->domain == FM_DOMAIN_AGENT)
		join_common_domain(open, task);
	open->timeout_ns = FM_MAX(open->timeout_ns, settings->timeout_ns);
	return 0;
}

static int explain_segment(struct fm_error *error, int cause)
{
	fm_limit_explain(error, "create System V shared memory", cause);
	if (cause == ENOSPC)
		fm_error_advise(error, "see `ipcs -mu`, and raise kernel.shmmni or kernel.shmall");
	else if (cause == EINVAL)
		fm_error_advise(error, "raise kernel.shmmax to at least 1 MiB per thread");
	else if (cause == ENOSYS || cause == EPERM)
		fm_error_advise(error, "the kernel and the container must allow shmget and shmat");
	return -1;
}

static int create_segment(struct fm_case *open, const struct fm_open_request *request,
			  struct fm_error *error)
{
	size_t threads = 0;

	FM_FOR(task, request->tasks)
		threads += task->cpus.count;
	if (threads == 0)
		return fm_fail(error, FM_FAILED, "the leader sent a case without a CPU to run on");
	if (fm_segment_create(&open->segment, threads) < 0)
		return explain_segment(error, errno);
	open->signals = &open->segment.header->signals;
	return 0;
}

int fm_case_read(struct fm_case *open, const struct fm_open_request *request,
		 struct fm_error *error)
{
	open->names = json_incref(request->names);
	open->blamed_peer = FM_UNKNOWN;
	if (create_segment(open, request, error))
		return -1;
	open->task_count = request->tasks.count;
	open->tasks = fm_alloc(open->task_count, sizeof(*open->tasks));
	for (size_t i = 0, threads = 0; i < open->task_count; i++) {
		if (read_task(open, &open->tasks[i], &request->tasks.items[i], threads, error))
			return -1;
		threads += open->tasks[i].plan.threads;
	}
	return fm_case_assign_threads(open, error);
}

int fm_case_move_to(struct fm_case *open, size_t index, struct fm_error *error)
{
	const struct fm_worker_task *task = &open->tasks[index];

	open->blamed_task = index;
	fm_topology_prefer_node(open->topology, task->node);
	return fm_topology_bind_thread(open->topology, task->threads->cpu, error);
}

/* The first call into libfabric, and into each provider, can take far longer than the timeout. */
static void load_provider(struct fm_case *open, const struct fm_worker_task *task)
{
	if (task != open->tasks && same_offer(&task->offer, &task[-1].offer))
		return;
	fm_line_excuse(open->line, FM_LOADING_PATIENCE, "loading libfabric");
	fm_offer_load(&task->offer);
	fm_line_beat(open->line);
}

/* Likewise the first call into a GPU's driver. */
static int open_gpu(struct fm_case *open, struct fm_worker_task *task, struct fm_error *error)
{
	enum fm_memory_type type =
		fm_memory_wish_of(task->plan.settings.memory, task->plan.agent).type;

	if (type == FM_MEMORY_HOST || task->kind == &fm_sst_task)
		return 0;
	fm_line_excuse(open->line, FM_LOADING_PATIENCE, "starting the GPU's driver");

	int status = fm_gpu_open(type, task->gpu_ordinal, &task->setup.gpu, error);

	fm_line_beat(open->line);
	return status;
}

static int open_task(struct fm_case *open, size_t index, struct fm_address_message *opened,
		     struct fm_error *error)
{
	struct fm_worker_task *task = &open->tasks[index];
	size_t first_address = opened->addresses.count;

	if (fm_case_move_to(open, index, error))
		return -1;
	load_provider(open, task);
	if (open_gpu(open, task, error) ||
	    task->kind->open(&task->setup, &task->state, opened, error))
		return -1;
	for (size_t i = first_address; i < opened->addresses.count; i++)
		opened->addresses.items[i].task = (int64_t)index;
	return 0;
}

int fm_case_open(struct fm_case *open, struct fm_address_message *opened, struct fm_error *error)
{
	int failed = 0;

	fm_line_share(open->line, open->segment.id);
	open->opening = true;
	open->told_progress_at = fm_monotonic();
	for (size_t i = 0; !failed && i < open->task_count; i++)
		failed = open_task(open, i, opened, error);
	open->opening = false;
	fm_topology_unbind_thread(open->topology);
	return failed;
}

void fm_case_close(struct fm_case *open)
{
	struct fm_worker_task *end = open->tasks + open->task_count;

	/* First, as the tasks free the buffers that are posted in these domains. */
	for (struct fm_worker_task *task = open->tasks; task < end; task++)
		fm_domain_close(task->common.domain);
	for (struct fm_worker_task *task = open->tasks; task < end; task++) {
		if (task->state)
			task->kind->close(task->state);
		fm_gpu_close(task->setup.gpu);
		free(task->threads);
		json_decref(task->watch);
		fm_counters_free(&task->counters);
		fm_task_free(&task->plan);
	}
	free(open->tasks);
	free(open->threads);
	fm_segment_detach(&open->segment);
	json_decref(open->names);
}
