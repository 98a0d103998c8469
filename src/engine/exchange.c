#include "engine/exchange.h"

enum { CREDIT_STEPS = 4, WORTHWHILE_STEP = 16 };
enum { DETAIL_ID, DETAIL_HANDLE, DETAIL_TAKER };

static uint64_t item(const json_t *array, size_t index)
{
	return (uint64_t)json_integer_value(json_array_get(array, index));
}

static uint64_t member(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

/* Two versions of a provider could lead the ends to expect different things of each other. */
static int conduct(const struct fm_shape *shape)
{
	return (int)shape->drive << 4 | shape->control_in_header << 3 | shape->lossy << 2 |
	       shape->receipts << 1 | shape->watched;
}

static void describe_memory(const struct fm_ep *ep, json_t *body)
{
	json_t *areas = json_array();

	for (enum fm_use use = 0; use < FM_USES; use++) {
		const struct fm_area *area = &ep->layout.areas[use];

		json_array_append_new(areas,
				      json_pack("[IIII]", (json_int_t)area->offset,
						(json_int_t)area->stride, (json_int_t)area->count,
						(json_int_t)ep->layout.steps[use]));
	}
	fm_buffer_describe(&ep->payloads, body);
	json_object_set_new(body, "areas", areas);
}

static json_t *describe(const struct fm_peer *peer)
{
	const struct fm_shape *shape = &peer->thread->shape;
	const struct fm_ep *data = peer->outgoing ? peer->tx_ep : peer->rx_ep;
	const struct fm_ep *control = peer->outgoing ? peer->rx_ep : peer->tx_ep;
	json_t *body = json_pack(
		"{sO* sI sI sI si si sb}", "control", control == data ? NULL : control->address,
		"receives", (json_int_t)shape->receives, "spare", (json_int_t)shape->spare, "batch",
		(json_int_t)shape->batch, "conduct", conduct(shape), "flow_bits",
		shape->control_bits.flow, "cq_data", shape->sharing.demux == FM_DEMUX_CQ_DATA);

	if (data->load.takers > 0 && (shape->ops & FM_OPS_REMOTE_MEMORY))
		describe_memory(data, body);
	return body;
}

void fm_exchange_describe(const struct fm_peer *peers, const struct fm_place *places,
			  uint32_t count, struct fm_address_message *addresses)
{
	for (uint32_t i = 0; i < count; i++) {
		const struct fm_peer *peer = &peers[i];
		struct fm_ep *data = peer->outgoing ? peer->tx_ep : peer->rx_ep;

		if (!data->addressees)
			fm_ep_publish(data, describe(peer), addresses);
		fm_ep_add_addressee(data, peer->plan->peer,
				    json_pack("[III]", (json_int_t)peer->plan->id,
					      (json_int_t)peer->handle,
					      (json_int_t)places[i].taker));
	}
}

uint32_t fm_exchange_id(const json_t *detail)
{
	return (uint32_t)item(detail, DETAIL_ID);
}

static void learn_memory(struct fm_peer *peer, const json_t *body, uint64_t taker)
{
	struct fm_remote *remote = &peer->remote;
	uint32_t count = FM_MAX(peer->payloads->region_count, 1U);

	for (enum fm_use use = 0; use < FM_USES; use++) {
		const json_t *area = json_array_get(json_object_get(body, "areas"), use);

		remote->areas[use] = (struct fm_area){item(area, 0) + item(area, 3) * taker,
						      item(area, 1), (uint32_t)item(area, 2)};
	}
	remote->regions = fm_alloc(count, sizeof(*remote->regions));
	for (uint32_t i = 0; i < count; i++)
		remote->regions[i] = fm_buffer_remote_region(body, i);
}

static uint64_t credit_step(const struct fm_peer *peer, const struct fm_shape *shape,
			    uint64_t batch)
{
	/* An initiator that lacks room for a batch must have a credit coming. */
	uint64_t room = peer->credits > batch ? peer->credits - batch + 1 : 1;
	uint64_t step = FM_MAX(peer->credits / CREDIT_STEPS, 1U);

	/* Other flows keep a shared endpoint busy, so credits can wait longer there. */
	if (shape->sharing.peers > 1)
		step = FM_MAX(step, FM_MIN(peer->credits * 2 / 3, (uint64_t)WORTHWHILE_STEP));
	return shape->receipts ? 1 : FM_MIN(step, room);
}

/* Some providers take messages only from addresses that they know, so both are inserted. */
static int reach(struct fm_peer *peer, const struct fm_shape *shape, const json_t *body,
		 struct fm_error *error)
{
	const json_t *data = fm_ep_address_in(body);
	const json_t *control = json_object_get(body, "control");
	uint64_t source = 0;

	if (!control)
		control = data;
	if (fm_ep_reach(peer->tx_ep, peer->outgoing ? data : control, &peer->remote.address,
			error) ||
	    fm_ep_reach(peer->rx_ep, peer->outgoing ? control : data, &source, error))
		return -1;
	if (shape->sharing.demux != FM_DEMUX_SOURCE || !fm_shape_takes_data(shape, peer->plan))
		return 0;
	return fm_pool_add_source(peer->rx_ep->pool, source, peer, error);
}

int fm_exchange_meet(struct fm_peer *peer, const struct fm_shape *shape, const json_t *body,
		     const json_t *detail, struct fm_error *error)
{
	struct fm_remote *remote = &peer->remote;
	uint64_t receives = member(body, "receives");
	uint64_t flow_bits = member(body, "flow_bits");

	if (remote->regions || receives < 1 ||
	    flow_bits > fm_control_bits_for(FM_MAX_HANDLES, 1).flow ||
	    member(body, "conduct") != (uint64_t)conduct(shape))
		return fm_fail(error, FM_FAILED,
			       "the provider behaves differently at the two ends; use the same "
			       "version of libfabric on both");
	remote->handle = (uint32_t)item(detail, DETAIL_HANDLE);
	remote->control_bits =
		(struct fm_control_bits){(uint8_t)flow_bits, shape->control_bits.part};
	remote->spare = (uint32_t)member(body, "spare");
	remote->wants_cq_data = json_is_true(json_object_get(body, "cq_data"));
	peer->credits = FM_MIN(receives, shape->receives);
	peer->receiver.credit_step = credit_step(peer, shape, member(body, "batch"));
	peer->receiver.credit_due =
		shape->drive == FM_DRIVE_ECHO ? UINT64_MAX : peer->receiver.credit_step;
	learn_memory(peer, body, item(detail, DETAIL_TAKER));
	return reach(peer, shape, body, error);
}
