#include "engine/post.h"

#include "engine/credits.h"
#include "engine/overlap.h"

enum { POISON = 0xa5 };

uint8_t fm_draw_part(struct fm_thread *thread)
{
	const struct fm_shape *shape = &thread->shape;
	struct fm_draws *draws = &thread->generator.draws;
	bool apart = draws->at_random && shape->drive == FM_DRIVE_CLOSED;
	uint8_t part = 0;

	if (shape->part_count == 1)
		return 0;
	for (double drawn = fm_random_unit(apart ? &draws->parts : &draws->random);
	     drawn >= shape->parts[part].weight_so_far && part + 1U < shape->part_count;)
		part++;
	return part;
}

struct fm_peer *fm_draw_peer(struct fm_thread *thread)
{
	struct fm_generator *generator = &thread->generator;
	struct fm_draws *draws = &generator->draws;

	if (draws->at_random)
		return generator->peers[fm_random_below(&draws->random, generator->peer_count)];
	if (draws->turn == generator->peer_count)
		draws->turn = 0;
	return generator->peers[draws->turn++];
}

void fm_thread_reset_draws(struct fm_thread *thread)
{
	const struct fm_task *task = thread->setup->task;
	uint64_t stream = (uint64_t)(task->agent + 1) << 32 | thread->setup->ordinal << 16 |
			  thread->generator.rank;

	thread->generator.draws = (struct fm_draws){
		.random = fm_random_stream(task->settings.seed, stream),
		.parts = fm_random_stream(task->settings.seed, ~stream),
		.at_random = task->settings.choice == FM_CHOICE_RANDOM &&
			     thread->shape.drive != FM_DRIVE_STEPS && thread->shape.fan_out == 1,
	};
	fm_post_retry_refused(thread);
	while (thread->first_ready)
		fm_thread_pop_ready(thread);
	for (uint32_t i = 0; i < thread->generator.peer_count; i++) {
		thread->generator.peers[i]->queue.drawn = 0;
		fm_peer_wake(thread, thread->generator.peers[i]);
	}
}

static void aim(const struct fm_peer *peer, struct fm_transfer *transfer, enum fm_use use,
		uint64_t turn)
{
	const struct fm_buffer *own = peer->payloads;
	uint64_t region = own->region_count > 1 ? peer->tx.posted % own->region_count : 0;
	const struct fm_region *remote = &peer->remote.regions[region];

	transfer->descriptor = own->regions[region].descriptor;
	transfer->key = remote->key;
	transfer->remote_address =
		remote->remote_start + fm_area_at(&peer->remote.areas[use], turn);
}

static void write_payload(const struct fm_shape *shape, const struct fm_peer *peer, char *payload,
			  size_t size, const struct fm_stamp *stamp)
{
	char head[FM_STAMP_BYTES];

	if (shape->filled) {
		shape->memory->fill(payload, size, stamp, peer->secret);
	} else if (shape->stamped) {
		fm_stamp_write(head, sizeof(head), stamp);
		shape->memory->copy_in(payload, head, FM_MIN(size, sizeof(head)));
	}
}

char *fm_post_load(struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot,
		   struct fm_transfer *transfer, const struct fm_stamp *stamp)
{
	const struct fm_shape *shape = &thread->shape;
	char *buffer = shape->private_tx
			       ? slot->buffer
			       : fm_peer_buffer(peer, FM_SOURCES, peer->tx.posted * shape->leap);

	if (fm_op_in(transfer->op, FM_OPS_ATOMIC)) {
		struct fm_atomic_words words = {transfer->op == FM_OP_FETCH_ADD ? 1
										: slot->word + 1,
						slot->word, ~slot->word};

		shape->memory->copy_in(buffer, &words, sizeof(words));
		aim(peer, transfer, FM_WORDS, (uint64_t)(slot - peer->tx.slots));
	} else if (transfer->op == FM_OP_READ) {
		if (shape->verify)
			shape->memory->set(buffer, POISON, transfer->length);
		aim(peer, transfer, FM_READABLE, stamp->sequence * shape->leap);
	} else {
		write_payload(shape, peer, buffer + transfer->prefix,
			      transfer->length - transfer->prefix, stamp);
		aim(peer, transfer, FM_LANDING, stamp->sequence * shape->leap);
		if (transfer->op == FM_OP_WRITE_DATA)
			transfer->data = fm_stamp_to_data(stamp);
	}
	return buffer;
}

void fm_post_allowance_spent(struct fm_thread *thread, struct fm_peer *peer)
{
	if (thread->shape.markers > 0) {
		fm_peer_post_marker(thread, peer);
		return;
	}
	/* A sink counts a round's arrivals itself, but it cannot see plain writes. */
	if (thread->shape.drive != FM_DRIVE_STEPS || fm_op_in(FM_OP_WRITE, thread->shape.ops))
		fm_peer_probe(thread, peer, FM_CONTROL_SYNC);
}

/* Returns whether the operation will wait for a receipt. */
static bool book_sent(const struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot,
		      const struct fm_shaped_part *part)
{
	bool awaits_receipt = thread->shape.receipts && !part->checked;

	if (!part->seen)
		return false;
	peer->sender.awaited[peer->sender.sent++ & peer->sender.awaited_mask] =
		(struct fm_sent){slot->tally, awaits_receipt ? slot : NULL, 0};
	return awaits_receipt;
}

FM_HOT void book(struct fm_thread *thread, struct fm_peer *peer, struct fm_slot *slot, bool quiet)
{
	const struct fm_shaped_part *part = &thread->shape.parts[slot->part];

	slot->waits = 1 + book_sent(thread, peer, slot, part);
	peer->tx.in_flight++;
	thread->in_flight++;
	peer->tx.posted++;
	peer->tx.refused = false;
	if (quiet && part->injected) {
		slot->tally->completed++;
		peer->tx.quiet++;
		return;
	}
	peer->tx.free = slot->next;
	if (quiet) {
		slot->next = peer->tx.unsignalled;
		peer->tx.unsignalled = slot;
		peer->tx.quiet++;
	} else {
		fm_slot_cover(&thread->shape, slot);
	}
}

/* The bytes are counted where the operation is: on its receipt, or on its completion. */
static void book_size(const struct fm_shape *shape, struct fm_peer *peer, struct fm_slot *slot,
		      uint32_t size)
{
	bool on_arrival = fm_op_in(shape->parts[slot->part].op, FM_OPS_SEEN);

	slot->size = on_arrival ? 0 : size;
	if (on_arrival && !shape->lossy)
		peer->sender.awaited[slot->sequence & peer->sender.awaited_mask].size = size;
}

FM_HOT bool post_one(struct fm_thread *thread, struct fm_peer *peer, bool drawn)
{
	const struct fm_batch *batch = &peer->queue.batch;
	const struct fm_shape *shape = &thread->shape;
	const struct fm_shaped_part *part = &shape->parts[batch->part];
	struct fm_slot *slot = peer->tx.free;
	bool quiet = peer->tx.quiet + 1 < shape->run && (part->injected || shape->unsignalled);
	struct fm_transfer *transfer =
		&peer->tx.transfers[batch->part * FM_VARIANTS + (quiet ? FM_VARIANT_QUIET : 0) +
				    (batch->left > 1 ? FM_VARIANT_MORE : 0)];
	struct fm_stamp stamp = {.sequence = part->seen ? peer->sender.sent : peer->tx.posted,
				 .handle = peer->remote.handle,
				 .part = batch->part,
				 .measured = shape->lossy && batch->measured};
	uint32_t size = drawn ? fm_batch_size(shape, batch, stamp.sequence) : 0;

	if (drawn)
		transfer->length = transfer->prefix + size;

	char *buffer = fm_post_load(thread, peer, slot, transfer, &stamp);

	slot->tally = fm_batch_tally(peer, batch);
	slot->part = batch->part;
	slot->sequence = stamp.sequence;
	slot->scheduled = batch->scheduled;
	if (fm_shape_timed(shape))
		slot->posted = fm_clock_now(&thread->clock);

	ssize_t result = fm_post(transfer, buffer, slot);

	thread->busy = true;
	if (FM_UNLIKELY(result != 0)) {
		fm_thread_refused(thread, peer, slot->tally, result);
		return false;
	}
	book(thread, peer, slot, quiet);
	if (drawn)
		book_size(shape, peer, slot, size);
	if (--peer->sender.allowance == 0)
		fm_post_allowance_spent(thread, peer);
	return true;
}

bool fm_post_drawn(struct fm_thread *thread, struct fm_peer *peer)
{
	return post_one(thread, peer, true);
}

void fm_post_batch(struct fm_thread *thread, struct fm_peer *peer)
{
	for (; peer->queue.batch.left > 0; peer->queue.batch.left--) {
		if (FM_UNLIKELY(thread->hooks.post != NULL) ? thread->hooks.post(thread, peer)
							    : post_one(thread, peer, false))
			continue;
		fm_post_set_aside(thread, peer);
		return;
	}
	fm_peer_wake(thread, peer);
	if (FM_UNLIKELY(peer->queue.probe))
		fm_peer_probe_when_posted(thread, peer, peer->queue.probe);
}

void fm_post_retry_refused(struct fm_thread *thread)
{
	while (thread->generator.refused) {
		struct fm_peer *peer = thread->generator.refused;

		thread->generator.refused = peer->sender.next_ready;
		peer->sender.ready = false;
		fm_peer_wake(thread, peer);
	}
}
