/* Which endpoints a task opens, which peers each serves, and how large its buffers are. */
#ifndef FABMARK_ENGINE_LAYOUT_H
#define FABMARK_ENGINE_LAYOUT_H

#include "engine/buffer.h"
#include "engine/shape.h"

/* What one endpoint serves. */
struct fm_load {
	uint32_t first;		  /* The first of its peers in the task. */
	bool for_control;	  /* It carries only what targets send back to their initiators. */
	uint32_t receivers;	  /* Peers whose messages come to it. */
	uint32_t senders, takers; /* Peers that send data from it, and that take data on it. */
	uint32_t targets;	  /* The takers that are the target of their flow. */
	uint32_t controls;	  /* Buffers for the control messages that it sends. */
};

/* Where one peer is. */
struct fm_place {
	uint32_t tx, rx;	/* The endpoints that it posts on and receives on. */
	uint32_t sender, taker; /* Its rank among those of its data endpoint. */
	uint32_t first_control;
};

struct fm_assignment {
	struct fm_place *places; /* In the order of the task. */
	struct fm_load *loads;
	uint32_t endpoint_count;
};

struct fm_assignment fm_assign_endpoints(const struct fm_task *task, const struct fm_shape *shape);
void fm_assignment_free(struct fm_assignment *assignment);

/* A peer's payloads. The other end reaches the last three. */
enum fm_use { FM_SOURCES, FM_LANDING, FM_READABLE, FM_WORDS, FM_USES };

struct fm_buffer_layout {
	struct fm_area areas[FM_USES]; /* Of an endpoint's first peer. */
	size_t steps[FM_USES]; /* From one peer's area to the next, or 0 if they share one. */
	size_t size;
};

struct fm_buffer_layout fm_layout_plan(const struct fm_task *task, const struct fm_shape *shape,
				       const struct fm_load *load);

/* Slots for a peer's control messages. */
uint32_t fm_control_slots(const struct fm_shape *shape, const struct fm_peer_plan *plan);
/* Their buffers, followed by one per operation if writes have to be announced. */
uint32_t fm_control_buffers(const struct fm_shape *shape, const struct fm_peer_plan *plan);
struct fm_area fm_control_area(const struct fm_shape *shape, const struct fm_load *load);

struct fm_pool_layout {
	struct fm_area buffers;
	uint32_t slot_count, untagged_count;
	size_t longest; /* Payload bytes of the longest message that may come. */
	bool takes_payloads;
	bool multi_receive;
	bool rotates; /* Each new receive takes the next buffer of a working set. */
};

struct fm_pool_layout fm_pool_plan(const struct fm_task *task, const struct fm_shape *shape,
				   const struct fm_load *load);

#endif
