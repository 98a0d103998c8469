/* How many peers share an endpoint, and how their messages are told apart there. */
#include "engine/shape.h"

enum { DATAGRAM_RECEIVES = 8 };

/* The most that any thread has. */
struct census {
	uint32_t peers;	 /* In one direction, or in both for a ping-pong. */
	uint32_t takers; /* Of data. */
	bool twins;	 /* Two flows bring data from one agent, so perhaps from one address. */
	bool both_sides; /* It has peers on both sides. */
	bool two_way;	 /* It has a flow to an agent, and one from it. */
};

static void count_thread(const struct fm_task *task, const struct fm_shape *shape, uint32_t thread,
			 struct census *census)
{
	bool heard[FM_MAX_AGENTS] = {false};
	uint8_t directions[FM_MAX_AGENTS] = {0};
	uint32_t sides[2] = {0, 0};
	uint32_t takers = 0;

	for (size_t i = thread; i < task->peer_count; i += task->threads) {
		const struct fm_peer_plan *plan = &task->peers[i];

		sides[fm_shape_side(shape, plan)]++;
		directions[plan->peer] |= plan->outgoing ? 2 : 1;
		census->two_way |= directions[plan->peer] == 3;
		if (!fm_shape_takes_data(shape, plan))
			continue;
		takers++;
		census->twins |= heard[plan->peer];
		heard[plan->peer] = true;
	}
	census->peers = FM_MAX(census->peers, FM_MAX(sides[0], sides[1]));
	census->both_sides |= sides[0] > 0 && sides[1] > 0;
	census->takers = FM_MAX(census->takers, takers);
}

static bool has_short_message(const struct fm_shape *shape)
{
	for (size_t i = 0; i < shape->part_count; i++)
		if (shape->parts[i].shortest < FM_STAMP_BYTES &&
		    fm_op_in(shape->parts[i].op, FM_OPS_MESSAGE))
			return true;
	return false;
}

/* Each peer needs an entry of each queue, and with datagrams also receives for its probes. */
static uint64_t queue_entries(const struct fm_grant *grant, const struct fm_shape *shape)
{
	uint64_t receives = grant->rx.granted / fm_shape_receive_sets(shape);

	return FM_MIN(grant->tx.granted, receives / (shape->lossy ? DATAGRAM_RECEIVES : 1));
}

static uint64_t capacity(const struct fm_grant *grant, const struct fm_shape *shape)
{
	uint64_t entries = queue_entries(grant, shape) / shape->sharing.sides;

	/* An address vector may hold two addresses per peer, or the peers of both sides. */
	return FM_MAX(FM_MIN(entries, grant->max_peers / 2), 1U);
}

static enum fm_demux choose_demux(const struct fm_task *task, const struct fm_grant *grant,
				  const struct fm_shape *shape, const struct census *census)
{
	unsigned messages = shape->ops & FM_OPS_MESSAGE;

	if (!messages)
		return FM_DEMUX_NONE;
	if (shape->iterated.on)
		return FM_DEMUX_CQ_DATA;
	if (task->settings.shared_rx)
		return FM_DEMUX_STAMP;
	if (shape->sharing.peers == 1 || census->takers <= 1)
		return FM_DEMUX_NONE;
	if (shape->control_in_header)
		return FM_DEMUX_STAMP;
	if (shape->calls || messages == FM_OP_BIT(FM_OP_SEND_DATA) || census->twins ||
	    !grant->sources)
		return FM_DEMUX_CQ_DATA;
	return FM_DEMUX_SOURCE;
}

static void fit_peers(const struct fm_grant *grant, const struct census *census,
		      struct fm_shape *shape, struct fm_notices *notices)
{
	struct fm_sharing *sharing = &shape->sharing;

	if (shape->control_in_header && census->takers > 1 && has_short_message(shape)) {
		fm_notice(
			notices, "endpoint-per-flow",
			"each flow has its own endpoint, because a message needs %d bytes to name "
			"its sender here",
			FM_STAMP_BYTES);
		sharing->per_thread = false;
		return;
	}
	/* There credits do not wait long behind data, and do not displace any. */
	if (census->both_sides && grant->direct && queue_entries(grant, shape) > 1)
		sharing->sides = 2;
	sharing->peers = (uint32_t)FM_MIN(census->peers, capacity(grant, shape));
	if (sharing->peers < census->peers)
		fm_notice(notices, "endpoints-added",
			  "a thread has several endpoints, because one has room for only %u flow%s "
			  "per direction",
			  sharing->peers, fm_plural(sharing->peers));
}

void fm_shape_choose_sharing(const struct fm_task *task, const struct fm_grant *grant,
			     struct fm_shape *shape, struct fm_notices *notices)
{
	struct fm_sharing *sharing = &shape->sharing;
	struct census census = {.peers = 1};

	*sharing = (struct fm_sharing){.per_thread = task->endpoint_per_thread && !grant->connected,
				       .peers = 1,
				       .sides = 1};
	if (grant->connected && task->settings.endpoint_per == FM_ENDPOINT_PER_THREAD)
		fm_notice(notices, "endpoint-per-unused",
			  "--endpoint-per thread has no effect: a msg endpoint has one peer");
	for (uint32_t thread = 0; sharing->per_thread && thread < task->threads; thread++)
		count_thread(task, shape, thread, &census);
	fit_peers(grant, &census, shape, notices);
	sharing->coupled = grant->one_reply_queue && sharing->peers > 1;
	sharing->two_way = sharing->per_thread && census.two_way;
	sharing->demux = choose_demux(task, grant, shape, &census);
	if (sharing->demux == FM_DEMUX_CQ_DATA && !shape->calls && !shape->iterated.on &&
	    (shape->ops & FM_OPS_MESSAGE & ~FM_OPS_WITH_DATA))
		fm_notice(notices, "cq-data-added",
			  "messages carry their flow in CQ data, because %s; --endpoint-per flow "
			  "sends them without",
			  census.twins ? "several flows come from one agent"
				       : "this provider is not known to report a message's source");
}

/*
 * Whether the provider sends something of its own against the direction of the data. For plain
 * writes, it acknowledges the markers.
 */
static bool provider_replies(const struct fm_grant *grant, const struct fm_shape *shape)
{
	bool waits = shape->level == FM_LEVEL_TRANSMIT || shape->level == FM_LEVEL_DELIVERY;
	unsigned awaited = waits ? shape->ops & (shape->receipts ? ~FM_OPS_SEEN : ~0U) : 0;

	return (shape->ops & FM_OPS_FETCH) || awaited || grant->completes_on_arrival ||
	       fm_op_in(FM_OP_WRITE, shape->ops) ||
	       ((shape->ops & FM_OPS_MESSAGE) && shape->largest > grant->max_eager);
}

/* An endpoint for credits cannot help what the provider itself queues behind the data. */
void fm_shape_choose_directions(const struct fm_task *task, const struct fm_grant *grant,
				struct fm_shape *shape, struct fm_notices *notices)
{
	/* The sinks of an incast take turns, so its data goes one way at a time. */
	if (!shape->sharing.two_way || !grant->over_ip_link || shape->replies ||
	    fm_shape_is_incast(shape) || !provider_replies(grant, shape))
		return;
	shape->sharing.per_direction = task->settings.endpoint_per != FM_ENDPOINT_PER_THREAD;
	if (shape->sharing.per_direction)
		fm_notice(notices, "endpoint-per-direction",
			  "each direction has its own endpoint, because on a shared one the "
			  "provider's requests and replies would wait behind the other direction's "
			  "data; --endpoint-per thread shares one");
	else
		fm_notice(notices, "two-way-endpoint",
			  "both directions share one endpoint, so the provider's requests and "
			  "replies wait behind the other direction's data, and a slow direction "
			  "slows "
			  "a fast one; --endpoint-per flow measures them apart");
}
