#include "engine/endpoint.h"

#include <stdlib.h>

enum { FILLER = 0x5a, MOST_SOURCES = 1 << 20 };

static int allocate_payloads(struct fm_ep *ep, const struct fm_settings *settings,
			     const struct fm_shape *shape, struct fm_error *error)
{
	const struct fm_area *sources = &ep->layout.areas[FM_SOURCES];
	size_t step = ep->layout.steps[FM_SOURCES];

	if (ep->lender)
		return fm_buffer_borrow(&ep->payloads, ep->endpoint, &ep->lender->payloads,
					ep->lender->endpoint, error);
	if (fm_buffer_allocate(&ep->payloads, shape->memory, ep->layout.size, settings->huge_pages,
			       error))
		return -1;
	/* Zeros could be compressed or shared on the way, so none are sent. */
	shape->memory->set(ep->payloads.memory.start + sources->offset, FILLER,
			   step ? step * ep->load.senders : sources->stride * sources->count);
	return fm_buffer_register(&ep->payloads, ep->endpoint,
				  (uint32_t)FM_MAX(settings->regions, 1U), error);
}

int fm_ep_allocate(struct fm_ep *ep, const struct fm_task *task, const struct fm_shape *shape,
		   struct fm_error *error)
{
	struct fm_area controls = fm_control_area(shape, &ep->load);

	ep->layout = fm_layout_plan(task, shape, &ep->load);
	if ((ep->layout.size > 0 && allocate_payloads(ep, &task->settings, shape, error)) ||
	    fm_buffer_allocate(&ep->controls, &fm_host_memory, controls.stride * controls.count,
			       false, error) ||
	    fm_buffer_register(&ep->controls, ep->endpoint, 1, error))
		return -1;
	return fm_endpoint_address(ep->endpoint, &ep->address, error);
}

void fm_ep_publish(struct fm_ep *ep, json_t *body, struct fm_address_message *addresses)
{
	ep->addressees = json_array();
	json_object_set(body, "address", ep->address);
	fm_address_message_add(addresses, ep->addressees, body);
}

void fm_ep_add_addressee(struct fm_ep *ep, uint32_t agent, json_t *detail)
{
	json_array_append_new(ep->addressees, json_pack("[Io]", (json_int_t)agent, detail));
}

const json_t *fm_ep_address_in(const json_t *body)
{
	return json_object_get(body, "address");
}

int fm_ep_reach(struct fm_ep *ep, const json_t *address, uint64_t *handle, struct fm_error *error)
{
	const char *text = json_string_value(address);
	const json_t *known = json_object_get(ep->known, text);

	if (known) {
		*handle = (uint64_t)json_integer_value(known);
		return 0;
	}
	if (fm_endpoint_connect(ep->endpoint, address, handle, error))
		return -1;
	if (!ep->known)
		ep->known = json_object();
	json_object_set_new(ep->known, text, json_integer((json_int_t)*handle));
	return 0;
}

void fm_ep_free(struct fm_ep *ep)
{
	fm_pool_free(&ep->own_pool);
	fm_buffer_free(&ep->payloads);
	fm_buffer_free(&ep->controls);
	json_decref(ep->address);
	json_decref(ep->known);
}

static enum fm_slot_kind receive_kind(const struct fm_pool *pool, const struct fm_shape *shape)
{
	if (pool->layout.multi_receive)
		return FM_SLOT_MULTI_RECEIVE;
	return shape->stamped || (shape->calls && !shape->bare_calls) || pool->layout.rotates
		       ? FM_SLOT_RECEIVE
		       : FM_SLOT_PLAIN_RECEIVE;
}

static int prepare_receives(struct fm_pool *pool, struct fm_endpoint *endpoint,
			    const struct fm_receive_spec *receives, struct fm_error *error)
{
	struct fm_transfer_spec spec = {
		.size = pool->layout.buffers.stride - receives->prefix,
		.descriptor = pool->buffer.regions->descriptor,
	};

	if (pool->layout.multi_receive) {
		fm_transfer_prepare_receive(pool->transfers, endpoint, FM_RECEIVE_MULTI, &spec);
		return fm_endpoint_set_multi_receive_margin(endpoint, pool->layout.longest, error);
	}
	spec.size = pool->layout.longest;
	spec.segments = receives->segments;
	fm_transfer_prepare_receive(&pool->transfers[0], endpoint, FM_RECEIVE_MESSAGE, &spec);
	fm_transfer_prepare_receive(&pool->transfers[1], endpoint, FM_RECEIVE_TAGGED, &spec);
	return 0;
}

static ssize_t post_in_mirror(const struct fm_transfer *transfer, void *buffer, void *context)
{
	const struct fm_pool *pool = ((struct fm_slot *)context)->group;

	return fm_post(&pool->mirrored[transfer - pool->transfers],
		       fm_buffer_mirror(&pool->buffer, buffer), context);
}

static int post_receives(struct fm_pool *pool, enum fm_slot_kind kind, struct fm_error *error)
{
	const struct fm_pool_layout *layout = &pool->layout;

	pool->slots = fm_alloc(layout->slot_count + 1, FM_RECEIVE_SLOT_BYTES);
	for (uint32_t i = 0; i < layout->slot_count; i++) {
		struct fm_slot *slot = (void *)(pool->slots + (size_t)i * FM_RECEIVE_SLOT_BYTES);

		slot->kind = kind;
		slot->peer = pool->only_taker;
		slot->group = pool;
		slot->buffer = fm_pool_next_buffer(pool);
		slot->transfer = &pool->transfers[i >= layout->untagged_count];

		ssize_t result = fm_post(slot->transfer, slot->buffer, slot);

		if (result != 0)
			return fm_fail(
				error, FM_FAILED,
				"the provider refused receive %u of %u: %s; try fewer --receives",
				i + 1, layout->slot_count, fm_fabric_strerror(result));
	}
	return 0;
}

int fm_pool_post(struct fm_pool *pool, struct fm_endpoint *endpoint,
		 const struct fm_receive_spec *receives, struct fm_error *error)
{
	const struct fm_area *buffers = &pool->layout.buffers;

	if (fm_buffer_allocate(&pool->buffer, receives->memory, buffers->stride * buffers->count,
			       receives->huge_pages, error) ||
	    fm_buffer_register(&pool->buffer, endpoint, 1, error) ||
	    prepare_receives(pool, endpoint, receives, error))
		return -1;
	for (size_t i = 0; pool->buffer.memory.mirror && i < FM_COUNT(pool->transfers); i++) {
		pool->mirrored[i] = pool->transfers[i];
		pool->transfers[i].call = post_in_mirror;
	}
	return post_receives(pool, receives->kind, error);
}

int fm_pool_open(struct fm_pool *pool, struct fm_endpoint *endpoint, const struct fm_task *task,
		 const struct fm_shape *shape, struct fm_error *error)
{
	if (pool->slots)
		return 0;
	pool->layout = fm_pool_plan(task, shape, &pool->load);

	struct fm_receive_spec receives = {
		.memory = pool->layout.takes_payloads ? shape->memory : &fm_host_memory,
		.huge_pages = pool->layout.takes_payloads && task->settings.huge_pages,
		.prefix = shape->rx_prefix,
		.segments = shape->segments,
		.kind = receive_kind(pool, shape),
	};

	return fm_pool_post(pool, endpoint, &receives, error);
}

int fm_pool_add_source(struct fm_pool *pool, uint64_t source, struct fm_peer *peer,
		       struct fm_error *error)
{
	if (source >= MOST_SOURCES || fm_pool_sender(pool, source))
		return fm_fail(error, FM_FAILED,
			       "the provider's address vector does not tell the peers apart; try "
			       "--endpoint-per flow");
	if (source >= pool->source_count)
		pool->by_source = fm_resize(pool->by_source, source + 1, sizeof(struct fm_peer *));
	while (pool->source_count <= source)
		pool->by_source[pool->source_count++] = NULL;
	pool->by_source[source] = peer;
	return 0;
}

void fm_pool_free(struct fm_pool *pool)
{
	fm_buffer_free(&pool->buffer);
	free(pool->slots);
	free(pool->by_source);
}
