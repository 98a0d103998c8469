#include "engine/chunks.h"

#include "engine/arrive.h"
#include "engine/credits.h"
#include "engine/loop.h"
#include "engine/post.h"
#include "engine/retire.h"

enum {
	/* Between two polls. A chunk counts as one more for each BYTES_PER_UNIT. */
	UNITS_PER_TURN = FM_BURST,
	BYTES_PER_UNIT = 8 << 10,
	/* Shorter sums are over sooner than the clock can be read. */
	SHORTEST_TIMED = 4 << 10,
};

void fm_chunks_begin(struct fm_thread *thread, struct fm_chunks *chunks, struct fm_step_list *list)
{
	chunks->list = list;
	chunks->finished = 0;
	for (uint32_t i = 0; i < list->count; i++) {
		struct fm_running_step *step = &list->steps[i];
		struct fm_chunk_flow *flow = &chunks->flows[step->peer->handle];

		step->done = 0;
		if (!step->opens_flow)
			continue;
		flow->step = flow->posting = i;
		fm_peer_wake(thread, step->peer);
	}
}

/* A signal is one message, however short a matrix's are. */
static uint64_t chunk_at(const struct fm_chunks *chunks, const struct fm_move *move, uint64_t at)
{
	return move->use == FM_MOVE_SIGNAL ? move->length
					   : FM_MIN(move->length - at, chunks->list->chunk);
}

static bool may_reach(const struct fm_chunks *chunks, uint32_t index, uint64_t reach)
{
	const struct fm_move *move = &chunks->list->steps[index].move;

	if (move->after >= index)
		return move->after == FM_AFTER_NOTHING || chunks->finished >= index;

	const struct fm_running_step *earlier = &chunks->list->steps[move->after];

	return fm_move_may_reach(move, reach, &earlier->move, earlier->done);
}

/* The next chunk of the flow's step is done. */
static void get_on(struct fm_thread *thread, struct fm_chunks *chunks, struct fm_chunk_flow *flow)
{
	struct fm_running_step *steps = chunks->list->steps;
	struct fm_running_step *step = &steps[flow->step];

	step->done += chunk_at(chunks, &step->move, step->done);
	for (uint32_t i = step->first_dependent; i != FM_NO_STEP; i = steps[i].next_dependent)
		fm_peer_wake(thread, steps[i].peer);
	if (step->done < step->move.length)
		return;
	flow->step = step->next_of_flow;
	while (!fm_chunks_done(chunks) &&
	       steps[chunks->finished].done == steps[chunks->finished].move.length)
		chunks->finished++;
	if (!fm_chunks_done(chunks) && steps[chunks->finished].move.after == FM_AFTER_ALL)
		fm_peer_wake(thread, steps[chunks->finished].peer);
}

static void complete_send(struct fm_thread *thread, struct fm_chunks *chunks,
			  struct fm_chunk_flow *flow, uint64_t sequence)
{
	flow->ring[sequence & chunks->mask].there = true;
	while (flow->ring[flow->completed & chunks->mask].there) {
		flow->ring[flow->completed++ & chunks->mask].there = false;
		get_on(thread, chunks, flow);
	}
}

static void aim(const struct fm_chunks *chunks, const struct fm_peer *peer,
		const struct fm_move *move, uint32_t gap, struct fm_transfer *transfer)
{
	const struct fm_remote *remote = &peer->remote;
	uint64_t name = peer->sender.sent << remote->control_bits.flow | remote->handle;

	transfer->data = gap << FM_CHUNK_GAP_SHIFT | fm_low_bits(name, FM_CHUNK_GAP_SHIFT);
	if (transfer->op != FM_OP_WRITE_DATA)
		return;
	transfer->remote_address =
		remote->regions->remote_start +
		(move->use == FM_MOVE_STORE
			 ? chunks->list->base + move->target + chunks->flows[peer->handle].posted
			 : fm_area_at(&remote->areas[FM_LANDING], peer->sender.sent));
}

static void book(struct fm_thread *thread, struct fm_chunks *chunks, struct fm_peer *peer,
		 bool injected)
{
	struct fm_slot *slot = peer->tx.free;
	uint64_t sequence = peer->sender.sent++;

	peer->tx.in_flight++;
	thread->in_flight++;
	peer->tx.posted++;
	peer->tx.refused = false;
	if (injected) {
		peer->tx.quiet++;
		complete_send(thread, chunks, &chunks->flows[peer->handle], sequence);
		return;
	}
	peer->tx.free = slot->next;
	slot->tally = peer->counts.unmeasured;
	slot->sequence = sequence;
	slot->waits = 1;
	fm_slot_cover(&thread->shape, slot);
}

/* Each of these returns the length of the chunk, or 0 if there was none to be had. */
static uint64_t post_chunk(struct fm_thread *thread, struct fm_chunks *chunks, struct fm_peer *peer)
{
	const struct fm_shape *shape = &thread->shape;
	struct fm_chunk_flow *flow = &chunks->flows[peer->handle];

	if (flow->posting == FM_NO_STEP || fm_peer_room(shape, peer, true) == 0 ||
	    peer->sender.sent - flow->completed > chunks->mask)
		return 0;

	const struct fm_running_step *step = &chunks->list->steps[flow->posting];
	uint64_t length = chunk_at(chunks, &step->move, flow->posted);

	if (!may_reach(chunks, flow->posting, flow->posted + length))
		return 0;

	bool injected = length <= shape->inject_limit && peer->tx.quiet + 1 < shape->run;
	struct fm_transfer *transfer = &peer->tx.transfers[injected ? FM_VARIANT_QUIET : 0];
	char *source = chunks->buffer + chunks->list->base + step->move.offset + flow->posted;
	uint32_t gap = fm_transit_gap(&flow->transit, thread->now);

	transfer->length = length;
	aim(chunks, peer, &step->move, gap, transfer);

	ssize_t result = fm_post(transfer, source, peer->tx.free);

	if (FM_UNLIKELY(result != 0)) {
		fm_thread_refused(thread, peer,
				  chunks->measured ? peer->counts.window : peer->counts.unmeasured,
				  result);
		fm_post_set_aside(thread, peer);
		return 0;
	}
	flow->transit.posted_at += fm_gap_decode(gap);
	flow->posted += length;
	if (flow->posted == step->move.length) {
		flow->posting = step->next_of_flow;
		flow->posted = 0;
	}
	book(thread, chunks, peer, injected);
	return length;
}

static void check_taken(struct fm_thread *thread, const struct fm_chunks *chunks,
			const struct fm_running_step *step, const char *data, uint64_t length)
{
	struct fm_element_series series = {fm_rank_weight(step->move.peer), chunks->salt,
					   step->done};
	size_t good = fm_elements_check(thread->shape.memory, data, length, series);

	if (good == length)
		thread->records.verified_bytes += length;
	else
		fm_thread_fail_corrupt(thread, step->peer, step->done + good, step->move.length);
}

static void apply(struct fm_thread *thread, struct fm_chunks *chunks,
		  const struct fm_running_step *step, const struct fm_slot *slot, uint64_t length)
{
	const struct fm_step_list *list = chunks->list;
	enum fm_move_use use = step->move.use;

	if (use == FM_MOVE_SIGNAL || (use == FM_MOVE_STORE && !slot))
		return;

	const char *data = slot ? slot->buffer + thread->shape.rx_prefix
				: fm_peer_buffer(step->peer, FM_LANDING, step->peer->position);
	uint64_t began = length >= SHORTEST_TIMED ? fm_clock_now(&thread->clock) : 0;

	if (use == FM_MOVE_TAKE)
		check_taken(thread, chunks, step, data, length);
	else
		fm_elements_combine(
			thread->shape.memory, use == FM_MOVE_ADD ? list->add : fm_elements_copy,
			chunks->buffer + list->base + step->move.offset + step->done, data, length);
	if (began == 0)
		return;
	thread->now = fm_clock_now(&thread->clock);
	chunks->reducing_ns += chunks->measured ? thread->now - began : 0;
}

static uint64_t use_chunk(struct fm_thread *thread, struct fm_chunks *chunks, struct fm_peer *peer)
{
	struct fm_chunk_flow *flow = &chunks->flows[peer->handle];
	struct fm_chunk *chunk = &flow->ring[peer->position & chunks->mask];

	if (!chunk->there || flow->step == FM_NO_STEP)
		return 0;

	const struct fm_running_step *step = &chunks->list->steps[flow->step];
	uint64_t length = chunk_at(chunks, &step->move, step->done);

	if (!may_reach(chunks, flow->step, step->done + length))
		return 0;
	if (chunk->slot && chunk->length != (uint32_t)length) {
		fm_thread_reject(thread, peer, "has the wrong length for its step");
		return 0;
	}
	if (chunks->list->add)
		apply(thread, chunks, step, chunk->slot, length);
	/* It is posted again after this turn's sends, and before any credit. */
	if (chunk->slot) {
		chunk->slot->next = thread->controls.unposted;
		thread->controls.unposted = chunk->slot;
	}

	uint64_t busy = fm_transit_arrive(&flow->transit, chunk->gap, chunk->at);

	if (chunks->measured && step->move.use != FM_MOVE_SIGNAL) {
		flow->busy_ns += busy;
		flow->bytes += length;
	}
	chunk->there = false;
	peer->position++;
	fm_peer_consider_credit(thread, peer);
	get_on(thread, chunks, flow);
	return length;
}

void fm_chunks_work(struct fm_thread *thread, struct fm_chunks *chunks)
{
	for (uint64_t units = 0; thread->first_ready && units < UNITS_PER_TURN;) {
		struct fm_peer *peer = thread->first_ready;

		fm_thread_pop_ready(thread);

		uint64_t length = peer->outgoing ? post_chunk(thread, chunks, peer)
						 : use_chunk(thread, chunks, peer);
		const struct fm_chunk_flow *flow = &chunks->flows[peer->handle];

		if (length == 0)
			continue;
		if ((peer->outgoing ? flow->posting : flow->step) != FM_NO_STEP)
			fm_peer_wake(thread, peer);
		units += 1 + length / BYTES_PER_UNIT;
		thread->busy = true;
	}
}

/* `slot` is NULL for a write. */
static void arrive(struct fm_thread *thread, const struct fm_chunks *chunks,
		   const struct fm_completion *completion, struct fm_slot *slot)
{
	unsigned flow_bits = thread->shape.control_bits.flow;
	uint32_t data = (uint32_t)completion->data;
	struct fm_peer *peer = fm_arrive_by_handle(thread, (uint32_t)fm_low_bits(data, flow_bits));

	if (!peer)
		return;

	uint64_t ahead =
		fm_low_bits((data >> flow_bits) - peer->position, FM_CHUNK_GAP_SHIFT - flow_bits);
	struct fm_chunk *chunk =
		&chunks->flows[peer->handle].ring[(peer->position + ahead) & chunks->mask];

	if (peer->outgoing || ahead >= peer->credits || chunk->there ||
	    !(completion->flags & FM_DONE_WITH_DATA)) {
		fm_thread_reject(thread, peer, "repeats an earlier one, or was never sent");
		return;
	}
	*chunk = (struct fm_chunk){
		.there = true,
		.gap = (uint16_t)fm_low_bits(data >> FM_CHUNK_GAP_SHIFT, FM_CHUNK_GAP_BITS),
		.length = (uint32_t)(completion->length - thread->shape.rx_prefix),
		.at = thread->now,
		.slot = slot,
	};
	fm_peer_wake(thread, peer);
}

void fm_chunks_take(struct fm_thread *thread, struct fm_chunks *chunks, size_t count)
{
	for (const struct fm_completion *next = thread->completions;
	     next < thread->completions + count; next++) {
		struct fm_slot *slot = next->context;

		if (next->flags & FM_DONE_REMOTE_WRITE) {
			if (thread->shape.write_data_takes_receive)
				fm_repost(thread, slot);
			arrive(thread, chunks, next, NULL);
		} else if (slot->kind == FM_SLOT_OP) {
			complete_send(thread, chunks, &chunks->flows[slot->peer->handle],
				      slot->sequence);
			fm_complete_op(thread, slot);
		} else if (slot->kind == FM_SLOT_CONTROL || fm_is_control(next)) {
			fm_thread_complete(thread, next);
		} else {
			arrive(thread, chunks, next, slot);
		}
	}
}

void fm_chunks_reassure(struct fm_thread *thread, const struct fm_chunks *chunks, uint64_t held_ns)
{
	for (uint32_t i = 0; i < thread->all_peer_count; i++) {
		struct fm_peer *peer = &thread->all_peers[i];
		const struct fm_chunk *next = &chunks->flows[i].ring[peer->position & chunks->mask];

		if (!peer->outgoing && next->there && thread->now >= next->at + held_ns)
			fm_peer_owe(thread, peer, 1U << FM_CONTROL_GO);
	}
}
