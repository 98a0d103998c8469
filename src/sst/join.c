/* What a table adds to the address exchange, and its transfers once it is connected. */
#include "sst/replica.h"

/* The layout's fingerprint, the token, the depth and the bytes of a frame. */
#define TERMS "[IIII]"

/* Taken from the bytes of a word, so that it also differs with the byte order. */
static json_int_t fingerprint(const struct fm_sst *table)
{
	uint64_t order = 0;

	memcpy(&order, "\1\2\3\4\5\6\7", sizeof(order));
	return (json_int_t)fm_ring_sum_first(order, table->spec.layout.fingerprint,
					     table->view.members, table->view.over_messages);
}

uint32_t fm_sst_row_of(const struct fm_task *task, uint32_t agent)
{
	uint32_t row = 0;

	while (row < task->members.count && task->members.agents[row] != agent)
		row++;
	return row;
}

/* A peer's detail is the offset of its part of the endpoint's buffer. */
void fm_sst_publish(struct fm_sst *table, struct fm_address_message *addresses)
{
	FM_EACH_LIVE_PEER(peer, table) {
		if (!peer->ep->addressees) {
			json_t *body = json_pack("{s" TERMS "}", "table", fingerprint(table),
						 (json_int_t)table->token, (json_int_t)table->depth,
						 (json_int_t)table->frame_bytes);

			fm_buffer_describe(&peer->ep->payloads, body);
			fm_ep_publish(peer->ep, body, addresses);
		}
		fm_ep_add_addressee(peer->ep,
				    table->spec.setup->task->members.agents[peer - table->peers],
				    json_integer(peer->in.bytes - peer->ep->payloads.memory.start));
	}
}

int fm_sst_deliver(struct fm_sst *table, uint32_t from, const json_t *body, const json_t *detail,
		   struct fm_error *error)
{
	const char *name = fm_task_peer_name(table->spec.setup, from);
	uint32_t row = fm_sst_row_of(table->spec.setup->task, from);
	struct fm_sst_peer *peer = &table->peers[row];
	struct fm_region region = fm_buffer_remote_region(body, 0);
	struct {
		json_int_t layout, token, depth, frame;
	} its;

	if (row == table->view.members || !peer->live || peer->frame_bytes ||
	    !json_is_integer(detail) ||
	    json_unpack(json_object_get(body, "table"), TERMS, &its.layout, &its.token, &its.depth,
			&its.frame) ||
	    its.depth < 2 || its.frame < FM_RING_BLOCK)
		return fm_fail(error, FM_FAILED,
			       "the address from %s is malformed or was not expected", name);
	if (its.layout != fingerprint(table))
		return fm_fail(
			error, FM_FAILED,
			"the table of %s differs in fields, members, byte order or transport; run "
			"the same version of fabmark and libfabric on both hosts",
			name);
	peer->key = region.key;
	peer->remote_start = region.remote_start + (uint64_t)json_integer_value(detail);
	peer->token = (uint32_t)its.token;
	peer->frames.limit = (uint32_t)FM_MIN((uint64_t)its.depth, table->depth);
	peer->frames.longest_timeout = table->spec.failure_timeout_ns / FM_SST_HEARTBEATS;
	peer->frame_bytes = FM_MIN((uint64_t)its.frame, table->frame_bytes);
	return fm_ep_reach(peer->ep, fm_ep_address_in(body), &peer->address, error);
}

static void arm(const struct fm_sst *table, struct fm_sst_peer *peer)
{
	bool messages = table->view.over_messages;
	struct fm_transfer_spec spec = {
		.op = messages ? FM_OP_SEND : FM_OP_WRITE,
		.size = peer->frame_bytes + (messages ? sizeof(struct fm_sst_header) : 0),
		.peer = peer->address,
		.descriptor = peer->ep->payloads.regions->descriptor,
	};

	fm_transfer_prepare(&peer->signalled, peer->ep->endpoint, &spec);
	/* Messages are not injected: on some devices only completions show that there is room. */
	if (messages)
		return;
	spec.style = FM_STYLE_INJECT;
	spec.size = table->inject_limit;
	fm_transfer_prepare(&peer->inject, peer->ep->endpoint, &spec);
	peer->signalled.key = peer->inject.key = peer->key;
}

int fm_sst_connect(struct fm_sst *table, uint32_t *waiting_for, struct fm_error *error)
{
	const struct fm_task_setup *setup = table->spec.setup;

	if (table->armed == table->view.members)
		return 1;
	*waiting_for = setup->task->members.agents[table->armed];
	if (fm_domains_progress(&table->domains, error))
		return -1;
	for (; table->armed < table->view.members; table->armed++) {
		struct fm_sst_peer *peer = &table->peers[table->armed];

		*waiting_for = setup->task->members.agents[table->armed];
		if (!peer->live)
			continue;
		if (!peer->frame_bytes || !fm_endpoint_ready(peer->ep->endpoint))
			return 0;
		arm(table, peer);
		setup->signals->progress++;
	}
	for (uint32_t i = 0; i < table->queue_count; i++)
		table->queues[i].reader = fm_cq_reader(table->queues[i].cq);
	return 1;
}
