/* The sizes of a table's queues and rings, and where they go in the engine's endpoints. */
#include <stdlib.h>

#include "sst/replica.h"

enum {
	LEAST_DEPTH = 4,
	SPARE_RECEIVES = 4, /* For heartbeats, which take no credit. */
	LEAST_RING = 16 << 10,
	LARGEST_MESSAGE = 8 << 10,
	MOST_MEMORY_GIB = 2,
};

static uint32_t peers_per_queue(const struct fm_sst *table)
{
	return table->isolated ? 1 : FM_MAX(table->view.members - 1, 1U);
}

static uint32_t peers_per_endpoint(const struct fm_sst *table)
{
	return table->spec.setup->offer->endpoint == FM_ENDPOINT_MSG ? 1 : peers_per_queue(table);
}

static struct fm_needs needs_of(const struct fm_sst *table)
{
	const struct fm_task_setup *setup = table->spec.setup;
	const struct fm_settings *settings = &setup->task->settings;
	bool messages = table->view.over_messages;
	unsigned ops = FM_OP_BIT(messages ? FM_OP_SEND : FM_OP_WRITE);
	uint64_t peers = peers_per_endpoint(table);

	return (struct fm_needs){
		.ops = ops,
		.tx = {settings->tx_size, peers * FM_MAX_FRAMES},
		.rx = {fm_task_rx_size(settings, messages ? 0 : ops, setup->notices),
		       messages ? peers * (FM_MAX_FRAMES + SPARE_RECEIVES) : 0},
		/* Not relied on, but a record that lands early can only wait for its turn. */
		.ordered_writes = !messages,
		.traffic_class = settings->traffic_class,
	};
}

/*
 * On verbs an inject takes an entry of the completion queue too, and only the send queue bounds how
 * many are posted between two polls. If the queue cannot hold them all, nothing is injected.
 */
static void size_cq(struct fm_sst *table)
{
	const struct fm_grant *grant = table->view.grant;
	uint64_t peers = peers_per_queue(table);
	uint64_t size = 2 * peers * FM_MAX(table->depth, table->receives);
	uint64_t with_injects = size + peers / peers_per_endpoint(table) * grant->tx.granted;

	table->inject_limit = table->view.over_messages ? 0 : grant->inject.granted;
	if (table->inject_limit > 0 && grant->cq_enforced) {
		if (with_injects <= grant->max_cq_size &&
		    fm_cq_largest(table->queues->domain, with_injects) == with_injects)
			size = with_injects;
		else
			table->inject_limit = 0;
	}
	table->view.cq = (struct fm_size_grant){.granted = size, .enforced = grant->cq_enforced};
}

/* Each peer gets an equal part of the queues, so that a dead one can fill only its own. */
static int share_queues(struct fm_sst *table, struct fm_error *error)
{
	const struct fm_grant *grant = table->view.grant;
	uint64_t peers = peers_per_endpoint(table);
	uint64_t entries = grant->max_cq_size / peers_per_queue(table) / 2;
	uint64_t depth = FM_MIN(grant->tx.granted / peers, FM_MAX_FRAMES);

	depth = FM_MIN(depth, entries);
	if (table->view.over_messages) {
		uint64_t receives = FM_MIN(grant->rx.granted / peers, entries);

		depth = FM_MIN(depth, receives);
		table->receives = (uint32_t)FM_MIN(receives, depth + SPARE_RECEIVES);
	}
	if (depth < LEAST_DEPTH)
		return fm_fail(error, FM_UNSUPPORTED,
			       "a table of %u members needs queues of %ju entries, but the send "
			       "queue has %ju and the receive queue %ju; raise --tx-size and "
			       "--rx-size, or use fewer members",
			       table->view.members, (uintmax_t)(peers * LEAST_DEPTH),
			       (uintmax_t)grant->tx.granted, (uintmax_t)grant->rx.granted);
	table->depth = (uint32_t)depth;
	size_cq(table);
	return 0;
}

static int size_rings(struct fm_sst *table, struct fm_error *error)
{
	struct fm_text row = fm_show_size(table->spec.layout.size);
	uint64_t record = fm_ring_record_size((uint32_t)table->spec.layout.size);
	uint64_t largest = table->view.grant->max_message;
	bool fits = false;

	/* A receiver may keep up to a quarter of the ring's credit, and a row must still fit. */
	for (table->ring_size = LEAST_RING; table->ring_size / 4 * 3 < record;)
		table->ring_size *= 2;
	if (table->view.over_messages) {
		fits = largest >= sizeof(struct fm_sst_header) + FM_RING_BLOCK;
		table->frame_bytes =
			FM_MIN(largest, LARGEST_MESSAGE) - sizeof(struct fm_sst_header);
		table->frame_bytes -= table->frame_bytes % FM_RING_BLOCK;
	} else {
		table->frame_bytes = FM_MIN(largest, table->ring_size);
		fits = record <= (LEAST_DEPTH - 1) * table->frame_bytes;
	}
	if (!fits)
		return fm_fail(error, FM_UNSUPPORTED,
			       "the provider's largest transfer is %s, which is too small for a "
			       "table with rows of %s",
			       fm_show_size(largest).text, row.text);
	if ((2 * table->ring_size + table->view.stride) * table->view.members >
	    (uint64_t)MOST_MEMORY_GIB << 30)
		return fm_fail(error, FM_UNSUPPORTED,
			       "%u rows of %s need more than %d GiB per member; use fewer members "
			       "or smaller rows",
			       table->view.members, row.text, MOST_MEMORY_GIB);
	return 0;
}

/* The first domain's grant decides the sizes. */
static int open_queue(struct fm_sst *table, struct fm_error *error)
{
	struct fm_sst_queue *queue = &table->queues[table->queue_count++];

	if (fm_domains_add(&table->domains, &queue->domain, error))
		return -1;
	if (!table->view.grant) {
		table->view.grant = fm_domain_grant(queue->domain);
		if (size_rings(table, error) || share_queues(table, error))
			return -1;
	}
	return fm_cq_open(queue->domain, table->view.cq.granted, &queue->cq, error);
}

/* From one message buffer to the next. */
static size_t message_stride(const struct fm_sst *table)
{
	const struct fm_grant *grant = table->view.grant;
	size_t size = FM_MAX(grant->tx_prefix, grant->rx_prefix) + sizeof(struct fm_sst_header) +
		      table->frame_bytes;

	return table->view.over_messages ? fm_round_up(size, FM_CACHE_LINE) : 0;
}

static int post_receives(void *argument, struct fm_error *error)
{
	struct fm_ep *ep = argument;
	struct fm_receive_spec receives = {.memory = &fm_host_memory, .kind = FM_SLOT_RECEIVE};

	return ep->own_pool.layout.slot_count
		       ? fm_pool_post(&ep->own_pool, ep->endpoint, &receives, error)
		       : 0;
}

/* Its buffer has a part per peer, which add_peer divides. */
static int open_endpoint(struct fm_sst *table, uint32_t first_row, struct fm_error *error)
{
	struct fm_ep *ep = &table->eps[table->view.endpoints++];
	const struct fm_sst_queue *queue = &table->queues[table->queue_count - 1];
	struct fm_endpoint_spec spec = {.cq = queue->cq,
					.accepts = table->view.self < first_row,
					.post_receives = post_receives,
					.argument = ep};
	uint32_t receives = peers_per_endpoint(table) * table->receives;
	size_t one_way =
		table->ring_size + FM_SST_HEARTBEAT_PLACES * sizeof(struct fm_sst_heartbeat);

	ep->load.first = first_row;
	ep->layout.areas[FM_LANDING] =
		fm_area_append(&ep->layout.size, 2 * one_way + table->depth * message_stride(table),
			       peers_per_endpoint(table));
	ep->own_pool.layout = (struct fm_pool_layout){
		.buffers = {0, message_stride(table), receives},
		.slot_count = receives,
		.untagged_count = receives,
		.longest = sizeof(struct fm_sst_header) + table->frame_bytes,
	};
	table->view.buffer_bytes += ep->layout.size + receives * message_stride(table);
	if (fm_endpoint_open(queue->domain, &spec, &ep->endpoint, error) ||
	    fm_buffer_allocate(&ep->payloads, &fm_host_memory, ep->layout.size, false, error) ||
	    fm_buffer_register(&ep->payloads, ep->endpoint, 1, error) ||
	    (fm_endpoint_ready(ep->endpoint) && post_receives(ep, error)))
		return -1;
	return fm_endpoint_address(ep->endpoint, &ep->address, error);
}

/* What the peer writes comes first, so that its offsets are the same at every member. */
static void add_peer(struct fm_sst *table, uint32_t row, uint32_t turn)
{
	struct fm_sst_peer *peer = &table->peers[row];
	struct fm_ep *ep = &table->eps[table->view.endpoints - 1];

	peer->live = true;
	peer->heard_at = table->view.now;
	peer->ep = ep;
	peer->queue = &table->queues[table->queue_count - 1];
	peer->queue->only = table->isolated ? peer : NULL;
	peer->in = (struct fm_ring){ep->payloads.memory.start +
					    fm_area_at(&ep->layout.areas[FM_LANDING], turn),
				    table->ring_size};
	peer->beats_in = (void *)(peer->in.bytes + table->ring_size);
	peer->beats_out = peer->beats_in + FM_SST_HEARTBEAT_PLACES;
	peer->out = (struct fm_ring){(char *)(peer->beats_out + FM_SST_HEARTBEAT_PLACES),
				     table->ring_size};
	for (uint32_t i = 0; i < table->depth; i++) {
		struct fm_slot *slot = &table->slots[(size_t)row * table->depth + i];

		slot->group = peer;
		slot->buffer = peer->out.bytes + table->ring_size + i * message_stride(table);
		fm_sst_release_slot(table, slot);
	}
}

static int open_all(struct fm_sst *table, struct fm_error *error)
{
	const struct fm_task_setup *setup = table->spec.setup;
	struct fm_sst_view *view = &table->view;

	view->buffer_bytes = view->members * view->stride;
	if (open_queue(table, error) ||
	    fm_buffer_allocate(&table->rows, &fm_host_memory, view->buffer_bytes, false, error))
		return -1;
	view->rows = table->rows.memory.start;
	table->slots = fm_alloc((size_t)view->members * table->depth, sizeof(*table->slots));
	for (uint32_t row = 0, turn = 0; row < view->members; row++) {
		table->peers[row].row = fm_sst_at(view, row, 0);
		if (row == view->self)
			continue;
		setup->beat(setup->beat_context);
		if ((table->isolated && turn > 0 && open_queue(table, error)) ||
		    (turn % peers_per_endpoint(table) == 0 && open_endpoint(table, row, error)))
			return -1;
		add_peer(table, row, turn++);
	}
	return 0;
}

int fm_sst_open(const struct fm_sst_spec *spec, struct fm_sst **opened,
		struct fm_address_message *addresses, struct fm_error *error)
{
	const struct fm_task_setup *setup = spec->setup;
	uint32_t members = (uint32_t)setup->task->members.count;
	bool writes = fm_op_in(FM_OP_WRITE, setup->offer->ops);
	struct fm_sst *table = *opened = fm_alloc(1, sizeof(*table));

	*table = (struct fm_sst){
		.view = {.stride = fm_round_up(FM_MAX(spec->layout.size, 1U), FM_CACHE_LINE),
			 .members = members,
			 .self = fm_sst_row_of(setup->task, setup->task->agent),
			 .frozen = fm_alloc(members, sizeof(bool)),
			 .now = fm_clock_now(setup->clock),
			 .over_messages = !writes},
		.transport = writes ? &fm_sst_writes : &fm_sst_messages,
		.peers = fm_alloc(members, sizeof(*table->peers)),
		.queues = fm_alloc(members, sizeof(*table->queues)),
		.crowded = setup->crowded,
		.spec = *spec,
		.isolated = fm_sst_isolates_peers(setup->offer),
		.token = (uint32_t)fm_scramble(fm_monotonic()),
	};
	table->eps = fm_alloc(members / peers_per_endpoint(table), sizeof(*table->eps));
	table->domains = (struct fm_domains){.setup = setup, .needs = needs_of(table)};
	if (table->view.self == members)
		return fm_fail(error, FM_FAILED, "this agent is not a member of the table");
	if (spec->layout.size > FM_SST_MAX_ROW)
		return fm_fail(error, FM_UNSUPPORTED,
			       "a row of the table holds at most %d MiB; lower --size or --slots",
			       FM_SST_MAX_ROW >> 20);
	if (open_all(table, error))
		return -1;
	fm_sst_publish(table, addresses);
	return 0;
}

void fm_sst_close(struct fm_sst *table)
{
	fm_guard_disarm(&table->guard);
	fm_domains_close(&table->domains);
	for (uint32_t i = 0; i < table->view.endpoints; i++)
		fm_ep_free(&table->eps[i]);
	fm_buffer_free(&table->rows);
	free(table->eps);
	free(table->slots);
	free(table->queues);
	free(table->peers);
	free(table->view.frozen);
	free(table);
}
