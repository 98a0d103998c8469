#include "leader/link_share.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/units.h"

/* Clocks and windows are not exact, so a rate this close to a link's speed is possible. */
static const double possible = 1.02;

/* The load on one port, which several ends may share. Only its first end has one. */
struct port_load {
	size_t first_end;
	double bytes[FM_DIRECTIONS];  /* Per second. */
	double linked[FM_DIRECTIONS]; /* The part of those that crossed the link. */
	bool used[FM_DIRECTIONS];
};

static bool share_port(const struct fm_end *a, const struct fm_end *b)
{
	return a->host_id == b->host_id && a->offer.device.port == b->offer.device.port &&
	       strcmp(a->offer.device.name, b->offer.device.name) == 0;
}

/* Within one host, only two RDMA ports have a link between them. */
static bool crosses_link(const struct fm_end *from, const struct fm_end *to)
{
	if (from->offer.medium == FM_MEDIUM_MEMORY || from->offer.loopback)
		return false;
	return from->host_id != to->host_id ||
	       (from->offer.medium == FM_MEDIUM_RDMA && !share_port(from, to));
}

/* A call that fans out is one operation, and a message on each of its flows. */
static double messages_per_op(const struct fm_record *record)
{
	double ops = (double)record->total.tally.delivered, messages = 0;

	if (record->entry->settings.pattern != FM_PATTERN_RPC || ops == 0)
		return 1;
	for (size_t i = 0; i < fm_record_flow_count(record); i++)
		messages += (double)record->flows[i].tally.delivered;
	return messages > ops ? messages / ops : 1;
}

struct fm_part_traffic fm_record_part_traffic(const struct fm_record *record, size_t part)
{
	const struct fm_entry *entry = record->entry;
	const struct fm_tally *tally =
		entry->part_count > 1 ? &record->parts[part].tally : &record->total.tally;
	double reply_size = (double)entry->parts[part].reply_size;
	double messages = (double)tally->delivered * messages_per_op(record);
	double bytes = (double)tally->bytes;
	double back = fm_op_in(entry->parts[part].op, FM_OPS_FETCH) ? bytes : 0;

	if (entry->settings.pattern == FM_PATTERN_RPC)
		back = reply_size > 0 ? fmin(messages * reply_size, bytes) : bytes / 2;
	return (struct fm_part_traffic){messages, bytes - back, back};
}

void fm_record_split_by_direction(const struct fm_record *record, double fractions[FM_DIRECTIONS])
{
	const struct fm_entry *entry = record->entry;
	double all = 0, back = 0;

	for (size_t i = 0; i < entry->part_count; i++) {
		struct fm_part_traffic traffic = fm_record_part_traffic(record, i);

		all += traffic.forth + traffic.back;
		back += traffic.back;
	}
	fractions[FM_RECEIVED] = all > 0 ? back / all : fm_op_in(entry->parts->op, FM_OPS_FETCH);
	fractions[FM_SENT] = 1 - fractions[FM_RECEIVED];
	/* A ping-pong's bandwidth counts the request, and the reply is as large. */
	if (record->reading.kind == FM_LATENCY_HALF_ROUND_TRIP)
		fractions[FM_SENT] = fractions[FM_RECEIVED] = 1;
}

static void add_load(struct port_load *port, enum fm_direction direction, double bytes, bool linked)
{
	port->bytes[direction] += bytes;
	port->linked[direction] += linked ? bytes : 0;
	port->used[direction] |= linked;
}

/* Returns the speed of the flow's link on that rail, or NAN if it has none or that is unknown. */
static double load_rail(const struct fm_record *record, struct port_load *ports,
			struct fm_flow_ends ends, double bytes,
			const double fractions[FM_DIRECTIONS])
{
	struct port_load *near = &ports[ports[ends.from - record->ends].first_end];
	struct port_load *far = &ports[ports[ends.to - record->ends].first_end];
	uint64_t speed = FM_MIN(ends.from->offer.link_speed, ends.to->offer.link_speed);
	bool linked = crosses_link(ends.from, ends.to);

	if (fractions[FM_SENT] > 0) {
		add_load(near, FM_SENT, fractions[FM_SENT] * bytes, linked);
		add_load(far, FM_RECEIVED, fractions[FM_SENT] * bytes, linked);
	}
	if (fractions[FM_RECEIVED] > 0) {
		add_load(near, FM_RECEIVED, fractions[FM_RECEIVED] * bytes, linked);
		add_load(far, FM_SENT, fractions[FM_RECEIVED] * bytes, linked);
	}
	return linked && speed > 0 ? (double)speed : NAN;
}

static void load_ports(const struct fm_record *record, struct port_load *ports, struct fm_row *row)
{
	double fractions[FM_DIRECTIONS];

	fm_record_split_by_direction(record, fractions);
	if (record->entry->settings.pattern == FM_PATTERN_RPC)
		row->reply_bytes_per_second =
			fractions[FM_RECEIVED] * row->figures.bytes_per_second;
	FM_FOR(flow, row->flows) {
		double total = flow->figures.bytes_per_second, speed = 0;

		for (size_t rail = 0; rail < record->rail_count; rail++) {
			struct fm_flow_ends ends = {
				fm_record_end(record, rail, (uint32_t)flow->from),
				fm_record_end(record, rail, (uint32_t)flow->to)};
			size_t index = rail * row->flows.count + (size_t)(flow - row->flows.items);
			double bytes = total;

			if (record->rail_count > 1 && !isnan(total))
				bytes = fm_figures_rate(&record->flows[index], record->span_ns)
						.bytes;
			speed += load_rail(record, ports, ends, bytes, fractions);
		}
		flow->link_share = fm_link_share(
			fmax(fractions[FM_SENT], fractions[FM_RECEIVED]) * total, speed);
	}
}

/* One per end. The caller frees them. */
static struct port_load *loaded_ports(const struct fm_record *record, struct fm_row *row)
{
	struct port_load *ports = fm_alloc(record->end_count, sizeof(*ports));

	for (size_t i = 0; i < record->end_count; i++)
		while (!share_port(&record->ends[ports[i].first_end], &record->ends[i]))
			ports[i].first_end++;
	load_ports(record, ports, row);
	return ports;
}

static double share_of_port(const struct port_load *port, const struct fm_end *end)
{
	if ((!port->used[FM_SENT] && !port->used[FM_RECEIVED]) ||
	    isnan(port->linked[FM_SENT] + port->linked[FM_RECEIVED]))
		return NAN;
	return fm_link_share(fmax(port->linked[FM_SENT], port->linked[FM_RECEIVED]),
			     (double)end->offer.link_speed);
}

static void notice_excess(const struct port_load *port, const struct fm_end *end,
			  struct fm_row *row)
{
	double speed = (double)end->offer.link_speed;

	if (!end->offer.loopback &&
	    fm_link_share(fmax(port->bytes[FM_SENT], port->bytes[FM_RECEIVED]), speed) > possible)
		fm_row_notices_add(
			&row->notices, "above-link-speed",
			"%s on %s carried more than its link's %s, so the traffic did not "
			"cross that link or its speed is misreported",
			end->offer.device.name, end->host, fm_show_bit_rate(speed).text);
}

void fm_record_set_link_shares(const struct fm_record *record, struct fm_row *row)
{
	if (!fm_record_measured(record))
		return;

	struct port_load *ports = loaded_ports(record, row);
	bool all_known = true;

	for (size_t i = 0; i < record->end_count; i++) {
		const struct port_load *port = &ports[ports[i].first_end];
		double share = share_of_port(port, &record->ends[i]);

		row->ends.items[i].link_share = share;
		row->link_share = fmax(row->link_share, share);
		/* The link whose speed is unknown might be the busiest. */
		all_known &= !isnan(share) || (!port->used[FM_SENT] && !port->used[FM_RECEIVED]);
		notice_excess(port, &record->ends[i], row);
	}
	if (!all_known)
		row->link_share = NAN;
	free(ports);
}

double fm_record_total_link_share(const struct fm_record *record, struct fm_row *row)
{
	if (!fm_record_measured(record) || isnan(row->link_share))
		return NAN;

	struct port_load *ports = loaded_ports(record, row);
	double share = NAN;

	for (size_t way = 0; way < FM_DIRECTIONS; way++) {
		double bytes = 0, speed = 0;

		for (size_t i = 0; i < record->end_count; i++) {
			bytes += ports[i].linked[way];
			speed += ports[i].used[way] ? (double)record->ends[i].offer.link_speed : 0;
		}
		share = fmax(share, fm_link_share(bytes, speed));
	}
	free(ports);
	return share;
}
