#include "engine/layout.h"

#include <stdlib.h>

enum {
	TARGET_CONTROLS = 4,
	VERIFIED_READABLE = 4, /* Enough that a read never expects what the one before it did. */
	/* While one is being drained, the other can take every credit. */
	MULTI_RECEIVE_BUFFERS = 2,
	SHORTEST_RECEIVE = 32,
};

#define NONE UINT32_MAX

uint32_t fm_control_slots(const struct fm_shape *shape, const struct fm_peer_plan *plan)
{
	bool streams_in = !plan->outgoing && !shape->replies;

	return streams_in ? FM_MIN(shape->depth, (uint32_t)TARGET_CONTROLS) : 1;
}

uint32_t fm_control_buffers(const struct fm_shape *shape, const struct fm_peer_plan *plan)
{
	bool announces = shape->verify && fm_op_in(FM_OP_WRITE, shape->ops) && plan->outgoing;

	return fm_control_slots(shape, plan) + (announces ? shape->depth : 0);
}

struct fm_area fm_control_area(const struct fm_shape *shape, const struct fm_load *load)
{
	size_t size = 0;

	return fm_area_append(&size, shape->tx_prefix + FM_MAX(shape->control_length, 1U),
			      load->controls);
}

static uint32_t add_endpoint(struct fm_assignment *assignment, size_t first, bool for_control)
{
	assignment->loads[assignment->endpoint_count] =
		(struct fm_load){.first = (uint32_t)first, .for_control = for_control};
	return assignment->endpoint_count++;
}

/* A thread's data endpoint, and the peers that it has in each direction so far. */
struct shared_endpoint {
	uint32_t data, second;
	uint32_t peers[2];
};

/* Gives each of a thread's peers a data endpoint, whose index in `shared` it leaves in `tx`. */
static void fill_endpoints(const struct fm_task *task, const struct fm_shape *shape,
			   uint32_t thread, struct fm_assignment *assignment,
			   struct shared_endpoint *shared)
{
	uint32_t ranks[2] = {0, 0};
	uint32_t count = 0;

	for (size_t i = thread; i < task->peer_count; i += task->threads) {
		unsigned side = fm_shape_side(shape, &task->peers[i]);
		uint32_t index = ranks[side]++ / shape->sharing.peers;

		if (index == count)
			shared[count++] = (struct shared_endpoint){
				.data = add_endpoint(assignment, i, false), .second = NONE};
		shared[index].peers[side]++;
		assignment->places[i].tx = index;
	}
}

/*
 * Where data flows both ways over a link, credits would wait behind the data that goes their way,
 * and one flow would be held to the pace of another. There they get a second endpoint.
 */
static void share_endpoints(const struct fm_task *task, const struct fm_shape *shape,
			    uint32_t thread, struct fm_assignment *assignment)
{
	const struct fm_sharing *sharing = &shape->sharing;
	struct shared_endpoint *shared =
		fm_alloc(task->peer_count / task->threads / sharing->peers + 1, sizeof(*shared));

	fill_endpoints(task, shape, thread, assignment, shared);
	for (size_t i = thread; i < task->peer_count; i += task->threads) {
		struct fm_place *place = &assignment->places[i];
		struct shared_endpoint *own = &shared[place->tx];
		bool outgoing = task->peers[i].outgoing;

		if (own->second == NONE)
			own->second = own->peers[0] && own->peers[1] && sharing->sides == 1
					      ? add_endpoint(assignment, i, !sharing->per_direction)
					      : own->data;
		place->tx = outgoing ? own->data : own->second;
		place->rx = outgoing == sharing->per_direction ? own->data : own->second;
	}
	free(shared);
}

static void add_load(const struct fm_shape *shape, const struct fm_peer_plan *plan,
		     struct fm_place *place, struct fm_load *loads)
{
	struct fm_load *tx = &loads[place->tx];
	struct fm_load *rx = &loads[place->rx];

	place->sender = tx->senders;
	place->taker = rx->takers;
	place->first_control = tx->controls;
	tx->senders += fm_shape_sends_data(shape, plan);
	tx->controls += fm_control_buffers(shape, plan);
	rx->receivers++;
	rx->takers += fm_shape_takes_data(shape, plan);
	rx->targets += fm_shape_takes_data(shape, plan) && !plan->outgoing;
}

struct fm_assignment fm_assign_endpoints(const struct fm_task *task, const struct fm_shape *shape)
{
	struct fm_assignment assignment = {
		.places = fm_alloc(task->peer_count, sizeof(struct fm_place)),
		.loads = fm_alloc(task->peer_count, sizeof(struct fm_load)),
	};

	for (uint32_t thread = 0; shape->sharing.per_thread && thread < task->threads; thread++)
		share_endpoints(task, shape, thread, &assignment);
	for (size_t i = 0; i < task->peer_count; i++) {
		struct fm_place *place = &assignment.places[i];

		if (!shape->sharing.per_thread)
			place->tx = place->rx = add_endpoint(&assignment, i, false);
		add_load(shape, &task->peers[i], place, assignment.loads);
	}
	for (uint32_t i = 0, inflows = 0; shape->iterated.on && i < task->peer_count; i++) {
		assignment.places[i].taker = inflows;
		inflows += !task->peers[i].outgoing;
	}
	return assignment;
}

void fm_assignment_free(struct fm_assignment *assignment)
{
	free(assignment->places);
	free(assignment->loads);
}

static void add_area(struct fm_buffer_layout *layout, enum fm_use use, size_t bytes, uint64_t count,
		     uint32_t peers, bool private)
{
	struct fm_area *area = &layout->areas[use];

	if (peers == 0)
		return;
	*area = fm_area_append(&layout->size, bytes, count);
	layout->steps[use] = private ? area->stride * count : 0;
	layout->size += layout->steps[use] * (peers - 1);
}

/* All endpoints share it. A write that is to be added lands beside the buffer. */
static struct fm_buffer_layout plan_rank(const struct fm_shape *shape)
{
	struct fm_buffer_layout layout = {0};

	add_area(&layout, FM_SOURCES,
		 FM_AGREEMENT_BYTES + fm_collective_buffer_bytes(&shape->iterated.spec), 1, 1,
		 false);
	if (shape->ops & FM_OPS_WRITE)
		add_area(&layout, FM_LANDING, shape->largest, shape->receives,
			 shape->iterated.inflows, true);
	return layout;
}

struct fm_buffer_layout fm_layout_plan(const struct fm_task *task, const struct fm_shape *shape,
				       const struct fm_load *load)
{
	struct fm_buffer_layout layout = {0};
	size_t bytes = shape->largest;
	uint64_t cycle = shape->watched ? 1 : fm_working_set_buffers(task, bytes);

	if (shape->iterated.on)
		return load->for_control ? layout : plan_rank(shape);
	add_area(&layout, FM_SOURCES, shape->tx_prefix + bytes,
		 shape->private_tx ? shape->depth : cycle, load->senders,
		 shape->private_tx || shape->watched);
	if (shape->ops & FM_OPS_WRITE)
		add_area(&layout, FM_LANDING, bytes,
			 shape->verify && !shape->watched ? shape->receives : cycle, load->takers,
			 shape->verify || shape->watched);
	if (fm_op_in(FM_OP_READ, shape->ops))
		add_area(&layout, FM_READABLE, bytes, shape->verify ? VERIFIED_READABLE : cycle,
			 load->takers, shape->verify);
	/* A word per slot of the initiator, so that its value holds in any order. */
	if (shape->ops & FM_OPS_ATOMIC)
		add_area(&layout, FM_WORDS, sizeof(uint64_t), fm_shape_wanted_depth(task, shape),
			 load->takers, true);
	return layout;
}

struct fm_pool_layout fm_pool_plan(const struct fm_task *task, const struct fm_shape *shape,
				   const struct fm_load *load)
{
	uint32_t count = (shape->receives + shape->spare + shape->slack) * load->receivers;
	struct fm_pool_layout pool = {
		.slot_count = count,
		.untagged_count = count,
		.longest = FM_MAX(shape->control_length, (size_t)SHORTEST_RECEIVE),
		.takes_payloads = load->takers > 0 && (shape->ops & FM_OPS_MESSAGE),
	};
	bool private = pool.takes_payloads ? shape->stamped || shape->iterated.on
					   : shape->control_in_header;
	size_t size = 0;

	if (pool.takes_payloads)
		pool.longest = FM_MAX(pool.longest, shape->largest);

	size_t bytes = shape->rx_prefix + pool.longest;

	if (pool.takes_payloads && load->targets > 0 && task->settings.multi_recv) {
		pool.multi_receive = true;
		pool.slot_count = pool.untagged_count = MULTI_RECEIVE_BUFFERS;
		pool.buffers = fm_area_append(&size, bytes * (count + 1), MULTI_RECEIVE_BUFFERS);
		return pool;
	}
	if (pool.takes_payloads && fm_op_in(FM_OP_TAGGED, shape->ops))
		pool.slot_count += shape->receives * load->takers;
	pool.rotates = !private && pool.takes_payloads && fm_working_set_buffers(task, bytes) > 1;
	count = pool.rotates ? (uint32_t)fm_working_set_buffers(task, bytes) : 1;
	pool.buffers = fm_area_append(&size, bytes, private ? pool.slot_count : count);
	return pool;
}
