/* The memory that a task will take, worked out before any provider is asked. */
#include "engine/thread.h"
#include "fabmark/engine.h"

enum { PAGE = 4096 };

static uint64_t pages_of(struct fm_area area)
{
	return fm_round_up(area.stride * area.count, PAGE);
}

static uint64_t endpoint_memory(const struct fm_task *task, const struct fm_shape *shape,
				const struct fm_load *load)
{
	struct fm_pool_layout pool = fm_pool_plan(task, shape, load);

	return fm_round_up(fm_layout_plan(task, shape, load).size, PAGE) + pages_of(pool.buffers) +
	       pages_of(fm_control_area(shape, load)) +
	       (uint64_t)FM_RECEIVE_SLOT_BYTES * pool.slot_count +
	       sizeof(struct fm_slot) * shape->depth * load->senders + sizeof(struct fm_ep);
}

/* An endpoint type that is left open may turn out to be msg, which takes the most. */
static enum fm_endpoint_type assumed_type(const struct fm_settings *settings)
{
	if (settings->endpoint == FM_ENDPOINT_AUTO &&
	    settings->endpoint_per != FM_ENDPOINT_PER_THREAD)
		return FM_ENDPOINT_MSG;
	return settings->endpoint;
}

uint64_t fm_traffic_memory(const struct fm_task *task)
{
	struct fm_grant grant = fm_shape_ample_grant(assumed_type(&task->settings));
	struct fm_notices notices = {0};
	struct fm_error error;
	struct fm_shape shape;
	uint64_t bytes = task->peer_count * sizeof(struct fm_peer);

	if (task->threads == 0 || fm_shape_make(task, &grant, &shape, &notices, &error))
		return 0;

	struct fm_assignment assignment = fm_assign_endpoints(task, &shape);

	/* It stops far past any limit, and before the sum can wrap. */
	for (uint32_t i = 0; i < assignment.endpoint_count && bytes < UINT64_C(1) << 52; i++)
		bytes += endpoint_memory(task, &shape, &assignment.loads[i]);
	fm_assignment_free(&assignment);
	if (shape.drive == FM_DRIVE_OPEN)
		bytes += task->threads * task->settings.backlog * sizeof(struct fm_batch);
	return bytes + task->threads * sizeof(struct fm_interval) * FM_METER_SLOTS;
}
