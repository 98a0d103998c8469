#include "engine/resources.h"

#include <stdlib.h>

#include "fabmark/gpu_device.h"

static struct fm_peer *first_peer(const struct fm_resources *resources, const struct fm_ep *ep)
{
	return &resources->threads->all_peers[ep->load.first];
}

static struct fm_thread_resources *of_thread(const struct fm_resources *resources,
					     const struct fm_thread *thread)
{
	return &resources->by_thread[thread - resources->threads];
}

static bool one_domain_for_all(const struct fm_settings *settings)
{
	return settings->domain == FM_DOMAIN_ENTRY || settings->contexts > 0;
}

/* Gives the thread a domain, unless it has one. */
static int find_domain(struct fm_resources *resources, struct fm_thread_resources *own,
		       struct fm_error *error)
{
	struct fm_domains *domains = &resources->domains;

	if (one_domain_for_all(&resources->setup->task->settings) && domains->count > 0)
		own->domain = domains->own[0];
	return own->domain ? 0 : fm_domains_add(domains, &own->domain, error);
}

static const struct fm_memory_kind *memory_of(const struct fm_task_setup *setup)
{
	if (setup->gpu)
		return setup->task->settings.staged ? &fm_staged_memory : &fm_gpu_memory;
	return setup->memory ? setup->memory : &fm_host_memory;
}

static int make_shape(struct fm_resources *resources, struct fm_domain *domain,
		      struct fm_error *error)
{
	const struct fm_task_setup *setup = resources->setup;
	const struct fm_memory_kind *memory = memory_of(setup);
	struct fm_grant grant = *fm_domain_grant(domain);
	struct fm_notices tentative = {0};
	struct fm_shape shape;

	if (fm_shape_make(setup->task, memory, &grant, &shape, &tentative, error))
		return -1;
	grant.max_cq_size = fm_cq_largest(domain, shape.cq.granted);
	if (fm_shape_make(setup->task, memory, &grant, &shape, setup->notices, error))
		return -1;
	for (uint32_t i = 0; i < setup->task->threads; i++)
		resources->threads[i].shape = shape;
	return 0;
}

static void make_endpoints(struct fm_resources *resources)
{
	const struct fm_task *task = resources->setup->task;
	const struct fm_shape *shape = &resources->threads->shape;
	struct fm_assignment *assignment = &resources->assignment;

	*assignment = fm_assign_endpoints(task, shape);
	resources->eps = fm_alloc(assignment->endpoint_count, sizeof(*resources->eps));
	for (uint32_t i = 0; i < assignment->endpoint_count; i++) {
		struct fm_ep *ep = &resources->eps[i];

		ep->load = assignment->loads[i];
		ep->pool = &ep->own_pool;
		if (shape->iterated.on && i > 0)
			ep->lender = resources->eps;
		if (task->settings.shared_rx && ep->load.targets > 0)
			ep->pool = &of_thread(resources, first_peer(resources, ep)->thread)
					    ->shared_pool;
		ep->pool->load.receivers += ep->load.receivers;
		ep->pool->load.takers += ep->load.takers;
		ep->pool->load.targets += ep->load.targets;
	}
	for (uint32_t i = 0; i < task->peer_count; i++) {
		struct fm_peer *peer = &resources->threads->all_peers[i];

		peer->tx_ep = &resources->eps[assignment->places[i].tx];
		peer->rx_ep = &resources->eps[assignment->places[i].rx];
		peer->rx_ep->thread = peer->thread;
		if (fm_shape_takes_data(shape, peer->plan) && peer->rx_ep->pool->load.takers == 1)
			peer->rx_ep->pool->only_taker = peer;
	}
}

static int add_cq(struct fm_thread *thread, struct fm_domain *domain, struct fm_error *error)
{
	struct fm_thread_queues *queues = &thread->queues;

	if (queues->count == 0) {
		uint32_t most = thread->shape.private_cq ? thread->peer_count : 1;

		queues->cqs = fm_alloc(most, sizeof(struct fm_cq *));
		queues->readers = fm_alloc(most, sizeof(*queues->readers));
		if (thread->settings->wait == FM_WAIT_EVENT)
			queues->descriptors = fm_alloc(most, sizeof(*queues->descriptors));
	}
	if (fm_cq_open(domain, thread->shape.cq.granted, &queues->cqs[queues->count], error))
		return -1;
	queues->count++;
	return 0;
}

static int post_receives(void *argument, struct fm_error *error)
{
	struct fm_ep *ep = argument;

	return fm_pool_open(ep->pool, ep->shared_rx ? ep->shared_rx : ep->endpoint,
			    ep->thread->setup->task, &ep->thread->shape, error);
}

static int open_endpoint(struct fm_resources *resources, struct fm_ep *ep, struct fm_error *error)
{
	const struct fm_peer *peer = first_peer(resources, ep);
	struct fm_thread *thread = peer->thread;
	struct fm_thread_resources *own = of_thread(resources, thread);
	struct fm_pool_layout pool =
		fm_pool_plan(thread->setup->task, &thread->shape, &ep->pool->load);
	struct fm_endpoint_spec spec = {
		.accepts = !peer->plan->outgoing,
		.multi_receive_margin = pool.multi_receive ? pool.longest : 0,
		.post_receives = post_receives,
		.argument = ep,
	};

	if (thread->settings->domain == FM_DOMAIN_ENDPOINT && thread->shape.private_cq &&
	    thread->queues.count > 0)
		own->domain = NULL;
	if (find_domain(resources, own, error) ||
	    ((thread->queues.count == 0 || thread->shape.private_cq) &&
	     add_cq(thread, own->domain, error)))
		return -1;
	spec.cq = thread->queues.cqs[thread->queues.count - 1];
	if (ep->pool == &own->shared_pool) {
		if (!own->shared_rx &&
		    fm_endpoint_open_shared_rx(own->domain, &own->shared_rx, error))
			return -1;
		spec.shared_rx = ep->shared_rx = own->shared_rx;
	}
	if (thread->settings->contexts > 0 && peer->plan->ordinal > 0) {
		spec.context = peer->plan->ordinal;
		spec.first_context = (peer - peer->plan->ordinal)->tx_ep->endpoint;
	}
	return fm_endpoint_open(own->domain, &spec, &ep->endpoint, error);
}

static int open_endpoints(struct fm_resources *resources, struct fm_error *error)
{
	const struct fm_task_setup *setup = resources->setup;
	struct fm_ep *end = resources->eps + resources->assignment.endpoint_count;

	for (struct fm_ep *ep = resources->eps; ep < end; ep++) {
		setup->beat(setup->beat_context);
		if (open_endpoint(resources, ep, error))
			return -1;
	}
	/* Only now: a scalable endpoint has no address until all its contexts are open. */
	for (struct fm_ep *ep = resources->eps; ep < end; ep++) {
		setup->beat(setup->beat_context);
		if (fm_ep_allocate(ep, setup->task, &resources->threads->shape, error) ||
		    (fm_endpoint_ready(ep->endpoint) && post_receives(ep, error)))
			return -1;
	}
	return 0;
}

int fm_resources_open(struct fm_resources *resources, struct fm_thread *threads,
		      struct fm_error *error)
{
	const struct fm_task_setup *setup = threads->setup;
	const struct fm_task *task = setup->task;

	*resources = (struct fm_resources){
		.setup = setup,
		.threads = threads,
		.domains = {.setup = setup, .common = setup->common},
		.by_thread = fm_alloc(task->threads, sizeof(*resources->by_thread)),
	};
	fm_shape_needs(task, setup->offer, &resources->domains.needs);
	resources->domains.needs.many_threads =
		task->threads > 1 && one_domain_for_all(&task->settings);
	setup->beat(setup->beat_context);
	if (find_domain(resources, resources->by_thread, error) ||
	    make_shape(resources, resources->by_thread->domain, error))
		return -1;
	make_endpoints(resources);
	if (open_endpoints(resources, error))
		return -1;
	for (uint32_t i = 0; i < task->peer_count; i++) {
		setup->beat(setup->beat_context);
		fm_peer_allocate(&threads->all_peers[i], &resources->assignment.places[i], task,
				 &threads->shape);
	}
	return 0;
}

static enum fm_gpu_transfer transfer_of(const struct fm_resources *resources)
{
	const struct fm_shape *shape = &resources->threads->shape;
	enum fm_gpu_transfer common = FM_GPU_STAGED;

	for (size_t i = 0; !shape->staged && i < shape->part_count; i++) {
		enum fm_gpu_transfer own = fm_domain_gpu_transfer(
			resources->by_thread->domain, fm_gpu_facts(resources->setup->gpu),
			shape->parts[i].op, shape->parts[i].size);

		common = i == 0 || own == common ? own : FM_GPU_UNKNOWN;
	}
	return common;
}

static void add_registration(const struct fm_buffer *buffer, struct fm_end_memory *memory)
{
	memory->registration_ns += (int64_t)buffer->registration_ns;
	if (buffer->kind == &fm_gpu_memory && buffer->regions)
		fm_set_text(&memory->registration,
			    buffer->regions->by_dmabuf ? "dmabuf" : "address");
}

static void report_memory(const struct fm_resources *resources, struct fm_end_memory *memory)
{
	const struct fm_task_setup *setup = resources->setup;
	const struct fm_gpu *gpu = setup->gpu ? fm_gpu_facts(setup->gpu) : NULL;

	fm_set_text(&memory->kind, fm_memory_type_names[gpu ? gpu->type : FM_MEMORY_HOST]);
	memory->registration_ns = 0;
	for (uint32_t i = 0; i < resources->assignment.endpoint_count; i++) {
		add_registration(&resources->eps[i].payloads, memory);
		if (resources->eps[i].own_pool.layout.takes_payloads)
			add_registration(&resources->eps[i].own_pool.buffer, memory);
	}
	for (uint32_t i = 0; i < setup->task->threads; i++)
		add_registration(&resources->by_thread[i].shared_pool.buffer, memory);
	if (!resources->threads->shape.registers_memory)
		memory->registration_ns = 0;
	if (!gpu)
		return;
	fm_set_text(&memory->gpu, gpu->pci);
	fm_set_text(&memory->model, gpu->name);
	fm_set_text(&memory->transfer, fm_gpu_transfer_names[transfer_of(resources)]);
	memory->ordinal = gpu->ordinal;
}

void fm_resources_report(const struct fm_resources *resources, struct fm_row_end *end)
{
	static const char *const demux_names[] = {[FM_DEMUX_SOURCE] = "source",
						  [FM_DEMUX_CQ_DATA] = "cq-data",
						  [FM_DEMUX_STAMP] = "stamp"};
	const struct fm_shape *shape = &resources->threads->shape;
	const struct fm_grant *grant = fm_domain_grant(resources->by_thread->domain);
	uint32_t count = resources->assignment.endpoint_count;
	uint32_t for_control = 0;
	uint64_t bytes = 0;

	for (const struct fm_ep *ep = resources->eps; ep < resources->eps + count; ep++) {
		bytes += (ep->lender ? 0 : ep->payloads.memory.size) + ep->controls.memory.size +
			 ep->own_pool.buffer.memory.size;
		for_control += ep->load.for_control;
	}
	for (uint32_t i = 0; i < resources->setup->task->threads; i++)
		bytes += resources->by_thread[i].shared_pool.buffer.memory.size;
	/* Results keep longest_rest_ns, by which `diff` tells those whose targets paused. */
	end->longest_rest_ns = 0;
	end->queues = fm_grant_queues(grant, &shape->cq);
	report_memory(resources, &end->memory);
	end->buffer_bytes = (int64_t)bytes;
	end->endpoints = count;
	end->control_endpoints = for_control;
	fm_set_text(&end->flows_told_by, demux_names[shape->sharing.demux]);
}

void fm_resources_close(struct fm_resources *resources)
{
	fm_domains_close(&resources->domains);
	for (uint32_t i = 0; i < resources->assignment.endpoint_count; i++)
		fm_ep_free(&resources->eps[i]);
	for (uint32_t i = 0; resources->by_thread && i < resources->setup->task->threads; i++)
		fm_pool_free(&resources->by_thread[i].shared_pool);
	fm_assignment_free(&resources->assignment);
	free(resources->eps);
	free(resources->by_thread);
}
