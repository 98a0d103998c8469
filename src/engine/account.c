#include "engine/account.h"

#include <string.h>

static void trace(struct fm_thread *thread, const struct fm_peer *peer, const struct fm_slot *slot)
{
	uint64_t posted = slot ? slot->posted : thread->now - thread->round_trip;

	thread->records.trace[thread->records.traced++] = (struct fm_traced){
		.scheduled = slot && thread->records.service ? slot->scheduled : posted,
		.posted = posted,
		.completed = thread->now,
		.flow = peer->plan->flow,
		.part = slot ? slot->part : 0,
	};
}

void fm_record_details(struct fm_thread *thread, const struct fm_peer *peer,
		       const struct fm_slot *slot, uint64_t ns)
{
	if (peer->counts.flow_latency)
		fm_histogram_add(peer->counts.flow_latency, ns);
	if (slot && thread->records.part_latency)
		fm_histogram_add(&thread->records.part_latency[slot->part], ns);
	if (slot && thread->records.service)
		fm_histogram_add(thread->records.service, thread->now - slot->posted);
	if (thread->records.traced < thread->records.trace_limit)
		trace(thread, peer, slot);
}

static bool is_counted_on_arrival(const struct fm_shape *shape, size_t part)
{
	return shape->drive == FM_DRIVE_ECHO || fm_op_in(shape->parts[part].op, FM_OPS_SEEN);
}

static uint64_t delivered_in(const struct fm_shape *shape, size_t part,
			     const struct fm_tally *tallies)
{
	return is_counted_on_arrival(shape, part) ? tallies[part].received
						  : tallies[part].completed;
}

uint64_t fm_peer_delivered(const struct fm_peer *peer, size_t part)
{
	const struct fm_shape *shape = &peer->thread->shape;
	uint64_t count = delivered_in(shape, part, peer->counts.warm) +
			 delivered_in(shape, part, peer->counts.window);

	/* In a mix, markers do not tell whose bytes have landed. */
	if (shape->markers > 0 && shape->part_count == 1)
		return FM_MIN(count, peer->overlap.landed_bytes / shape->largest);
	return count;
}

/* Otherwise every operation of a part has the same size, and only operations are counted. */
static bool counts_bytes(const struct fm_shape *shape)
{
	return shape->sizes || shape->calls;
}

uint64_t fm_peer_delivered_bytes(const struct fm_peer *peer, size_t part)
{
	const struct fm_shape *shape = &peer->thread->shape;

	return counts_bytes(shape) ? peer->counts.warm[part].bytes + peer->counts.window[part].bytes
				   : fm_peer_delivered(peer, part) * shape->parts[part].size;
}

void fm_peer_add_part(const struct fm_peer *peer, size_t part, struct fm_tally *total)
{
	const struct fm_shape *shape = &peer->thread->shape;
	struct fm_tally tally = peer->counts.window[part];
	uint64_t delivered = fm_peer_delivered(peer, part);
	/* What was left of the warm-up took the link's time in the window, so rates count it. */
	uint64_t before = peer->overlap.loaded ? peer->overlap.delivered_at_opening[part]
					       : delivered_in(shape, part, peer->counts.warm);

	if (!is_counted_on_arrival(shape, part))
		tally.received = shape->one_at_a_time ? tally.completed : 0;
	tally.delivered = delivered - FM_MIN(before, delivered);
	if (!counts_bytes(shape) && !shape->iterated.on)
		tally.bytes = tally.delivered * shape->parts[part].size;
	else if (peer->overlap.loaded)
		tally.bytes = fm_peer_delivered_bytes(peer, part) -
			      peer->overlap.delivered_at_opening[shape->part_count + part];
	fm_tally_merge(total, &tally);
}

void fm_peer_add_parts(const struct fm_peer *peer, struct fm_tally *total)
{
	for (size_t part = 0; part < peer->thread->shape.part_count; part++)
		fm_peer_add_part(peer, part, total);
}

void fm_thread_add_part(const struct fm_thread *thread, size_t part, struct fm_tally *total)
{
	struct fm_tally flows = {0};

	for (uint32_t i = 0; i < thread->initiating; i++)
		fm_peer_add_part(thread->peers[i], part, &flows);
	if (thread->fan_out.caller) {
		flows = (struct fm_tally){.duplicates = flows.duplicates,
					  .retries = flows.retries,
					  .bytes = flows.bytes};
		fm_peer_add_part(thread->fan_out.caller, part, &flows);
	}
	fm_tally_merge(total, &flows);
}

struct fm_tally fm_thread_tally(const struct fm_thread *thread)
{
	struct fm_tally total = {0};

	for (size_t part = 0; part < thread->shape.part_count; part++)
		fm_thread_add_part(thread, part, &total);
	/* Every flow takes part in each iteration, which is one operation of the entry. */
	if (thread->shape.iterated.on)
		total.offered = total.completed = total.received = total.delivered =
			thread->records.iterations;
	return total;
}

void fm_thread_count_cause(struct fm_thread *thread, const char *cause)
{
	size_t i = 0;

	while (i < FM_MAX_CAUSES - 1 && thread->records.causes[i].count &&
	       strcmp(thread->records.causes[i].text, cause) != 0)
		i++;
	if (thread->records.causes[i].count++ == 0)
		fm_copy(thread->records.causes[i].text, sizeof(thread->records.causes[i].text),
			i < FM_MAX_CAUSES - 1 ? cause : "other causes");
}
