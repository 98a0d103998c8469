#include "engine/retire.h"

#include "engine/account.h"

static bool check_atomic(struct fm_thread *thread, struct fm_slot *slot)
{
	struct fm_atomic_words words;

	thread->shape.memory->copy_out(&words, slot->buffer, sizeof(words));
	if (words.result == slot->word++) {
		thread->records.verified_bytes += sizeof(words.result);
		return true;
	}
	fm_thread_fail(
		thread, slot->peer,
		"%s on %s fetched %ju where %ju was due, so this provider's atomics are wrong "
		"and no figure is given; try a newer libfabric, or a stack with rxm",
		fm_op_names[thread->shape.parts[slot->part].op],
		fm_thread_name_of(thread, slot->peer), (uintmax_t)words.result,
		(uintmax_t)(slot->word - 1));
	thread->records.spoilt = true;
	return false;
}

static bool fetched_right(struct fm_thread *thread, struct fm_slot *slot)
{
	const struct fm_shaped_part *part = &thread->shape.parts[slot->part];

	if (fm_op_in(part->op, FM_OPS_ATOMIC))
		return check_atomic(thread, slot);
	if (part->op != FM_OP_READ || !thread->shape.verify)
		return true;

	struct fm_stamp stamp =
		fm_readable_stamp(&slot->peer->remote.areas[FM_READABLE], slot->sequence);

	return fm_verify(thread, slot->peer, slot->buffer,
			 thread->shape.sizes ? slot->size : part->size, &stamp);
}

static void release(struct fm_thread *thread, struct fm_slot *slot)
{
	slot->peer->tx.in_flight--;
	thread->in_flight--;
	slot->checking = false;
	fm_slot_release(slot);
	fm_peer_wake(thread, slot->peer);
}

/* One of the things that the operation waits for has come. */
static void retire(struct fm_thread *thread, struct fm_slot *slot)
{
	if (--slot->waits > 0)
		return;
	release(thread, slot);
	if (!fetched_right(thread, slot)) {
		slot->tally->failed++;
		return;
	}
	slot->tally->completed++;
	slot->tally->bytes += slot->size;
	if (!fm_peer_measures(slot->peer, slot->tally))
		return;
	slot->peer->counts.closed_at = thread->now;
	if (thread->shape.drive == FM_DRIVE_OPEN)
		fm_record(thread, slot->peer, slot, thread->now - slot->scheduled);
	else if (fm_shape_timed(&thread->shape))
		fm_record(thread, slot->peer, slot, thread->now - slot->posted);
}

static void retire_covered(struct fm_thread *thread, struct fm_slot *slot)
{
	slot->peer->tx.in_flight -= slot->injects;
	thread->in_flight -= slot->injects;
	slot->injects = 0;
	while (slot->unsignalled) {
		struct fm_slot *earlier = slot->unsignalled;

		slot->unsignalled = earlier->next;
		retire(thread, earlier);
	}
}

void fm_complete_op(struct fm_thread *thread, struct fm_slot *slot)
{
	struct fm_peer *peer = slot->peer;

	retire_covered(thread, slot);
	if (FM_LIKELY(!thread->shape.parts[slot->part].checked || slot->checking)) {
		retire(thread, slot);
		return;
	}
	slot->checking = true;
	slot->next = peer->sender.checks;
	peer->sender.checks = slot;
	fm_peer_owe(thread, peer, 1U << FM_CONTROL_CHECK);
}

void fm_complete_control(struct fm_thread *thread, struct fm_slot *slot)
{
	struct fm_peer *peer = slot->peer;

	retire_covered(thread, slot);
	peer->tx.in_flight--;
	peer->tx.controls_out--;
	slot->next = peer->tx.free_controls;
	peer->tx.free_controls = slot;
	if (fm_peer_initiates(peer))
		fm_peer_wake(thread, peer);
}

void fm_complete_warm_op(struct fm_thread *thread, struct fm_slot *slot)
{
	retire_covered(thread, slot);
	slot->tally->completed++;
	fm_slot_make_plain(slot);
	release(thread, slot);
}

void fm_peer_credit(struct fm_thread *thread, struct fm_peer *peer, uint64_t position)
{
	position = FM_MIN(position, peer->sender.sent);
	if (position <= peer->position)
		return;
	fm_peer_wake(thread, peer);
	if (FM_UNLIKELY(peer->position < peer->overlap.warm_sent)) {
		uint64_t warm = FM_MIN(position, peer->overlap.warm_sent) - peer->position;

		peer->counts.unmeasured->received += warm;
		peer->position += warm;
	}
	if (!peer->sender.awaited) {
		peer->counts.tally->received += position - peer->position;
		peer->position = position;
	}
	for (; peer->position < position; peer->position++) {
		const struct fm_sent *sent =
			&peer->sender.awaited[peer->position & peer->sender.awaited_mask];

		/* On a lossy link the position also passes what was lost. */
		sent->tally->received += !thread->shape.lossy;
		sent->tally->bytes += sent->size;
		if (fm_peer_measures(peer, sent->tally))
			peer->counts.closed_at = thread->now;
		if (sent->waiting)
			retire(thread, sent->waiting);
	}
}

static bool is_among(const void *context, const struct fm_slot *slots, uint32_t count)
{
	return ((uintptr_t)context - (uintptr_t)slots) / sizeof(*slots) < count;
}

/* One of the peers that the context may belong to, if they are all at one agent. */
static struct fm_peer *find_owner(const struct fm_thread *thread, const void *context,
				  bool receives)
{
	struct fm_peer *owner = NULL;

	for (uint32_t i = 0; i < thread->peer_count; i++) {
		struct fm_peer *peer = thread->peers[i];

		if (receives && !fm_pool_has_slot(peer->rx_ep->pool, context))
			continue;
		if (owner && owner->plan->peer != peer->plan->peer)
			return NULL;
		owner = peer;
	}
	return owner;
}

/* An error entry's context need not be one of ours: an inject has none. */
static struct fm_slot *find_slot(const struct fm_thread *thread, void *context,
				 struct fm_peer **owner)
{
	for (uint32_t i = 0; i < thread->peer_count; i++) {
		const struct fm_peer_tx *tx = &thread->peers[i]->tx;

		if (is_among(context, tx->slots, tx->slot_count + tx->control_count)) {
			*owner = thread->peers[i];
			return is_among(context, tx->slots, tx->slot_count) ? context : NULL;
		}
	}
	*owner = find_owner(thread, context, true);
	if (!*owner)
		*owner = find_owner(thread, context, false);
	return NULL;
}

/* Returns whether the flow can go on without the operation. */
static bool fail_op(struct fm_thread *thread, struct fm_slot *slot, const char *cause)
{
	struct fm_peer *peer = slot->peer;
	const struct fm_shaped_part *part = &thread->shape.parts[slot->part];
	struct fm_tally *tally = slot->kind == FM_SLOT_OP ? slot->tally : peer->counts.tally;

	if (slot->kind == FM_SLOT_PING || slot->kind == FM_SLOT_CALL ||
	    slot->kind == FM_SLOT_WARM_OP || thread->shape.unsignalled)
		return false;
	tally->failed++;
	if (fm_peer_measures(peer, tally))
		fm_thread_count_cause(thread, cause);
	retire_covered(thread, slot);
	release(thread, slot);
	if (slot->kind == FM_SLOT_PLAIN_OP && part->seen)
		peer->sender.sent--;
	/* Otherwise a numbered message, or a word's value, would be missing from now on. */
	return slot->kind == FM_SLOT_PLAIN_OP || !(part->seen || fm_op_in(part->op, FM_OPS_ATOMIC));
}

void fm_thread_poll_failed(struct fm_thread *thread, ssize_t result)
{
	struct fm_cq_fault fault;
	struct fm_peer *peer = NULL;

	if (result != FM_ERROR_ENTRY) {
		fm_thread_fail(thread, NULL, "reading the completion queue failed: %s",
			       fm_fabric_strerror(result));
		return;
	}
	if (!fm_cq_take_fault(thread->queues.cqs[thread->queues.turn], &fault))
		return;

	struct fm_slot *slot = find_slot(thread, fault.context, &peer);

	if (slot && fail_op(thread, slot, fault.cause) && !fault.fatal)
		return;
	fm_thread_fail(thread, peer, "%s %s: %s",
		       fault.fatal ? "lost the connection to" : "a transfer failed with",
		       fm_thread_name_of(thread, peer), fault.cause);
}
