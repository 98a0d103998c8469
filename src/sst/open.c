/* A table's queues and memory. */
#include <inttypes.h>
#include <stdlib.h>

#include "sst/table.h"

enum {
	LEAST_WINDOW = 4,
	SPARE_RECEIVES = 4, /* For heartbeats, which take no credit. */
	LEAST_RING = 16 << 10,
	LARGEST_MESSAGE = 8 << 10,
	MOST_MEMORY_GIB = 2,
};

static uint32_t peer_count(const struct fm_sst *table)
{
	return FM_MAX(table->view.members - 1, 1U);
}

static int open_domain(struct fm_sst *table, struct fm_sst_port *port, struct fm_error *error)
{
	const struct fm_sst_spec *spec = &table->spec;
	bool shares = !table->isolated && spec->offer->endpoint != FM_ENDPOINT_MSG;
	uint64_t peers = shares ? peer_count(table) : 1;
	struct fm_needs needs = {
		.ops = FM_OP_BIT(table->view.over_messages ? FM_OP_SEND : FM_OP_WRITE),
		.tx = {spec->tx_size, peers * FM_MAX_FRAMES},
		.rx = {spec->rx_size, 0},
		/* Not relied on, but a record that lands early can only wait for its turn. */
		.ordered_writes = !table->view.over_messages,
		.traffic_class = spec->traffic_class,
	};

	if (table->view.over_messages)
		needs.rx.wanted = peers * (FM_MAX_FRAMES + SPARE_RECEIVES);
	return fm_domain_open(spec->offer, &needs, &port->domain, error);
}

/*
 * On verbs an inject takes an entry of the completion queue too, and only the send queue bounds how
 * many are posted between two polls. If the queue cannot hold them all, nothing is injected.
 */
static void size_cq(struct fm_sst *table, uint64_t links, uint64_t endpoints)
{
	const struct fm_grant *grant = table->view.grant;
	uint64_t size = 2 * links * FM_MAX(table->window, table->receives);
	uint64_t with_injects = size + endpoints * grant->tx.granted;

	table->inject_limit = table->view.over_messages ? 0 : grant->inject.granted;
	if (table->inject_limit > 0 && grant->cq_enforced) {
		if (with_injects <= grant->max_cq_size &&
		    fm_cq_largest(table->ports->domain, with_injects) == with_injects)
			size = with_injects;
		else
			table->inject_limit = 0;
	}
	table->view.cq = (struct fm_size_grant){.granted = size, .enforced = grant->cq_enforced};
}

/* Each link gets an equal part of the queues, so that a dead peer can clog only its own. */
static int share_queues(struct fm_sst *table, struct fm_error *error)
{
	const struct fm_grant *grant = table->view.grant;
	uint64_t on_queue = table->isolated ? 1 : peer_count(table);
	uint64_t on_endpoint = grant->connected ? 1 : on_queue;
	uint64_t entries = grant->max_cq_size / on_queue / 2;
	uint64_t window = FM_MIN(grant->tx.granted / on_endpoint, FM_MAX_FRAMES);

	window = FM_MIN(window, entries);
	if (table->view.over_messages) {
		uint64_t receives = FM_MIN(grant->rx.granted / on_endpoint, entries);

		window = FM_MIN(window, receives);
		table->receives = (uint32_t)FM_MIN(receives, window + SPARE_RECEIVES);
	}
	if (window < LEAST_WINDOW)
		return fm_fail(error, FM_UNSUPPORTED,
			       "a table of %u members needs queues of %" PRIu64
			       " entries, and these have %" PRIu64 " to send and %" PRIu64
			       " to receive; raise --tx-size and --rx-size, or use fewer members",
			       table->view.members, on_endpoint * LEAST_WINDOW, grant->tx.granted,
			       grant->rx.granted);
	table->window = (uint32_t)window;
	size_cq(table, on_queue, on_queue / on_endpoint);
	return 0;
}

static int choose_sizes(struct fm_sst *table, struct fm_error *error)
{
	uint64_t record = fm_ring_record_size((uint32_t)table->spec.layout.size);
	uint64_t largest = table->view.grant->max_message;

	/* A receiver may keep up to a quarter of the ring's credit, and a row must still fit. */
	for (table->ring_size = LEAST_RING; table->ring_size / 4 * 3 < record;)
		table->ring_size *= 2;
	table->frame_bytes = FM_MIN(largest, table->ring_size);
	if (table->view.over_messages) {
		if (largest < sizeof(struct fm_sst_envelope) + FM_RING_BLOCK)
			return fm_fail(error, FM_UNSUPPORTED,
				       "messages of %" PRIu64 " bytes are too small for a table",
				       largest);
		table->frame_bytes =
			FM_MIN(largest, LARGEST_MESSAGE) - sizeof(struct fm_sst_envelope);
		table->frame_bytes -= table->frame_bytes % FM_RING_BLOCK;
	} else if (record > (LEAST_WINDOW - 1) * table->frame_bytes) {
		return fm_fail(error, FM_UNSUPPORTED,
			       "writes of %" PRIu64 " bytes are too small for a row of %" PRIu64,
			       largest, table->spec.layout.size);
	}
	if ((2 * table->ring_size + table->view.stride) * table->view.members >
	    (uint64_t)MOST_MEMORY_GIB << 30)
		return fm_fail(error, FM_UNSUPPORTED,
			       "%u rows of %" PRIu64 " bytes need more than %d GiB at each member",
			       table->view.members, table->spec.layout.size, MOST_MEMORY_GIB);
	return share_queues(table, error);
}

static int open_port(struct fm_sst *table, struct fm_error *error)
{
	struct fm_sst_port *port = &table->ports[table->port_count++];

	if (open_domain(table, port, error) < 0)
		return -1;
	if (!table->view.grant) {
		table->view.grant = fm_domain_grant(port->domain);
		if (choose_sizes(table, error) < 0)
			return -1;
		table->slots =
			fm_alloc((size_t)peer_count(table) * (table->window + table->receives),
				 sizeof(*table->slots));
	}
	return fm_cq_open(port->domain, table->view.cq.granted, &port->cq, error);
}

/* The parts that a peer writes come first, so that their offsets are the same at every member. */
static int map_link(struct fm_sst *table, struct fm_sst_link *link, struct fm_error *error)
{
	const struct fm_grant *grant = table->view.grant;
	size_t notes = FM_SST_NOTES * sizeof(struct fm_sst_note);
	size_t slots = table->window + table->receives;
	size_t message = FM_MAX(grant->tx_prefix, grant->rx_prefix) +
			 sizeof(struct fm_sst_envelope) + table->frame_bytes;
	size_t buffer = table->view.over_messages ? fm_round_up(message, FM_CACHE_LINE) : 0;
	size_t size = 2 * (table->ring_size + notes) + slots * buffer;

	if (fm_memory_map(size, false, &link->memory, error) < 0)
		return -1;
	table->view.buffer_bytes += size;
	link->in = (struct fm_ring){link->memory.start, table->ring_size};
	link->notes_in = (void *)(link->in.bytes + table->ring_size);
	link->notes_out = link->notes_in + FM_SST_NOTES;
	link->out = (struct fm_ring){(char *)(link->notes_out + FM_SST_NOTES), table->ring_size};
	for (size_t i = 0; i < slots; i++) {
		struct fm_sst_slot *slot = &table->slots[table->slot_count++];

		slot->link = link;
		slot->buffer = link->out.bytes + table->ring_size + i * buffer;
		slot->receives = i >= table->window;
		fm_sst_push_slot(slot->receives ? &link->unposted : &link->free_slots, slot);
	}
	return fm_region_register(link->endpoint, link->memory.start, size, &link->region, error);
}

static int open_link(struct fm_sst *table, uint32_t row, struct fm_error *error)
{
	struct fm_sst_link *link = &table->links[row];
	uint32_t self = table->view.self;

	if (table->isolated && table->ports[0].only && open_port(table, error) < 0)
		return -1;
	link->port = &table->ports[table->port_count - 1];
	if (table->isolated)
		link->port->only = link;

	struct fm_endpoint_spec spec = {
		.cq = link->port->cq,
		.accepts = self < row,
	};

	if ((!link->port->endpoint || table->view.grant->connected) &&
	    fm_endpoint_open(link->port->domain, &spec, &link->port->endpoint, error) < 0)
		return -1;
	link->endpoint = link->port->endpoint;
	link->live = true;
	link->heard_at = table->view.now;
	return map_link(table, link, error);
}

static int open_all(struct fm_sst *table, struct fm_error *error)
{
	struct fm_sst_view *view = &table->view;

	if (open_port(table, error) < 0 ||
	    fm_memory_map(view->members * view->stride, false, &table->memory, error) < 0)
		return -1;
	view->rows = table->memory.start;
	view->buffer_bytes = view->members * view->stride;
	for (uint32_t row = 0; row < view->members; row++) {
		table->links[row].row = view->rows + row * view->stride;
		if (row != view->self && !view->frozen[row] && open_link(table, row, error) < 0)
			return -1;
	}
	return 0;
}

static struct fm_sst *new_table(const struct fm_sst_spec *spec)
{
	struct fm_sst *table = fm_alloc(1, sizeof(*table));
	bool writes = fm_op_in(FM_OP_WRITE, spec->offer->ops);

	table->spec = *spec;
	table->view = (struct fm_sst_view){
		.stride = fm_sst_layout_stride(&spec->layout),
		.members = spec->members,
		.self = spec->self,
		.frozen = fm_alloc(spec->members, sizeof(bool)),
		.now = fm_clock_now(spec->clock),
		.over_messages = !writes,
	};
	for (uint32_t i = 0; spec->failed && i < spec->failed->count; i++)
		if (spec->failed->rows[i] < spec->members && spec->failed->rows[i] != spec->self)
			table->view.frozen[spec->failed->rows[i]] = true;
	table->carrier = writes ? &fm_sst_writes : &fm_sst_messages;
	/* In shared memory, a member that dies halfway through a post ruins the queue it was in. */
	table->isolated = writes && spec->offer->medium == FM_MEDIUM_MEMORY;
	table->token = (uint32_t)fm_scramble(fm_monotonic());
	table->links = fm_alloc(spec->members, sizeof(*table->links));
	table->ports = fm_alloc(spec->members, sizeof(*table->ports));
	return table;
}

int fm_sst_open(const struct fm_sst_spec *spec, struct fm_sst **table, struct fm_error *error)
{
	if (spec->self >= spec->members)
		return fm_fail(error, FM_BAD_INPUT, "a table of %u members has no row %u",
			       spec->members, spec->self);
	if (spec->layout.size > FM_SST_MAX_ROW)
		return fm_fail(error, FM_UNSUPPORTED, "a row of the table holds at most %d MiB",
			       FM_SST_MAX_ROW >> 20);

	struct fm_sst *opened = new_table(spec);

	if (open_all(opened, error) < 0) {
		fm_sst_close(opened);
		return -1;
	}
	*table = opened;
	return 0;
}

void fm_sst_close(struct fm_sst *table)
{
	if (!table)
		return;
	fm_guard_disarm(&table->guard);
	for (uint32_t i = 0; i < table->port_count; i++)
		if (!table->ports[i].wedged)
			fm_domain_close(table->ports[i].domain);
	for (uint32_t row = 0; row < table->view.members; row++)
		fm_memory_unmap(&table->links[row].memory);
	fm_memory_unmap(&table->memory);
	fm_sst_predicates_free(&table->predicates);
	free(table->slots);
	free(table->ports);
	free(table->links);
	free(table->view.frozen);
	free(table);
}
