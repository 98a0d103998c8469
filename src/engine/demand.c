/* The memory and the endpoints that a task will take, worked out before any provider is asked. */
#include "engine/chunks.h"
#include "fabmark/engine.h"
#include "fabmark/gpu.h"

enum { PAGE = 4096 };

static uint64_t pages_of(struct fm_area area)
{
	return fm_round_up(area.stride * area.count, PAGE);
}

static void add_endpoint(const struct fm_task *task, const struct fm_shape *shape,
			 const struct fm_load *load, bool borrows, struct fm_demand *demand)
{
	struct fm_pool_layout pool = fm_pool_plan(task, shape, load);
	/* A GPU's memory is not the host's, but a staged buffer has a mirror there. */
	bool on_host = shape->staged ||
		       fm_memory_wish_of(task->settings.memory, task->agent).type == FM_MEMORY_HOST;

	if (on_host && !borrows)
		demand->bytes += fm_round_up(fm_layout_plan(task, shape, load).size, PAGE);
	if (on_host || !pool.takes_payloads)
		demand->bytes += pages_of(pool.buffers);
	demand->receives += pool.slot_count;
	demand->bytes += pages_of(fm_control_area(shape, load)) +
			 (uint64_t)FM_RECEIVE_SLOT_BYTES * pool.slot_count +
			 sizeof(struct fm_slot) * shape->depth * load->senders +
			 sizeof(struct fm_ep);
}

struct fm_demand fm_traffic_demand(const struct fm_task *task, enum fm_endpoint_type type,
				   const struct fm_offer *offer)
{
	struct fm_grant grant = fm_shape_ample_grant(type);
	struct fm_notices notices = {0};
	struct fm_error error;
	struct fm_shape shape;

	grant.costly_receives = offer && offer->memory.per_receive > 0;
	grant.direct = offer && fm_offer_is_direct(offer);
	if (offer && offer->memory.most_receives > 0 && !task->settings.shared_rx)
		grant.rx.granted = (uint64_t)offer->memory.most_receives;
	if (fm_shape_make(task, &fm_host_memory, &grant, &shape, &notices, &error))
		return (struct fm_demand){0};

	struct fm_assignment assignment = fm_assign_endpoints(task, &shape);
	struct fm_demand demand = {
		.bytes = task->peer_count * sizeof(struct fm_peer) +
			 task->threads * sizeof(struct fm_interval) * FM_METER_SLOTS,
		.endpoints = assignment.endpoint_count,
	};

	/* It stops far past any limit, and before the sum can wrap. */
	for (uint32_t i = 0; i < assignment.endpoint_count && demand.bytes < UINT64_C(1) << 52; i++)
		add_endpoint(task, &shape, &assignment.loads[i], shape.iterated.on && i > 0,
			     &demand);
	fm_assignment_free(&assignment);
	if (shape.iterated.on)
		demand.bytes += task->peer_count * shape.receives * sizeof(struct fm_chunk);
	if (shape.drive == FM_DRIVE_OPEN)
		demand.bytes += task->settings.backlog / shape.batch * sizeof(struct fm_batch) *
				fm_initiating_threads(task);
	return demand;
}
