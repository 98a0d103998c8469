#include "engine/window.h"

#include "engine/account.h"
#include "engine/overlap.h"

/* When the last of a peer's window was known to have arrived. */
static uint64_t peer_end(const struct fm_thread *thread, const struct fm_peer *peer)
{
	const struct fm_shape *shape = &thread->shape;
	bool completion_is_proof =
		shape->calls || shape->level == FM_LEVEL_DELIVERY || !(shape->ops & ~FM_OPS_FETCH);
	bool cooled = shape->drive != FM_DRIVE_CLOSED && thread->settings->cooldown_ns > 0;

	if (!fm_peer_is_confirmed(thread, peer))
		return thread->now;
	if (shape->drive == FM_DRIVE_ECHO)
		return thread->window.last_measured_at;
	if (shape->plain && completion_is_proof)
		return FM_MIN(thread->window.drained_at, peer->sender.confirmed_at);
	if (completion_is_proof || cooled || shape->drive == FM_DRIVE_STEPS)
		return peer->counts.closed_at;
	return peer->sender.confirmed_at;
}

void fm_thread_time_window(struct fm_thread *thread)
{
	uint64_t scheduled_end = thread->shape.drive == FM_DRIVE_STEPS ? 0 : thread->meter->end;

	for (uint32_t i = 0; i < thread->initiating; i++) {
		thread->peers[i]->counts.closed_at =
			FM_MAX(peer_end(thread, thread->peers[i]), scheduled_end);
		thread->meter->end = FM_MAX(thread->meter->end, thread->peers[i]->counts.closed_at);
	}
	thread->window.timed = true;
}

/* Counted from the slots that are out, so that a lost count would upset the balance. */
static void count_unfinished(struct fm_thread *thread, struct fm_peer *peer)
{
	for (struct fm_slot *slot = peer->tx.free; slot; slot = slot->next)
		slot->idle = true;
	for (uint32_t i = 0; i < peer->tx.slot_count; i++) {
		struct fm_slot *slot = &peer->tx.slots[i];

		if (!slot->idle && slot->kind != FM_SLOT_PING)
			(slot->kind == FM_SLOT_PLAIN_OP ? peer->counts.tally : slot->tally)
				->unfinished++;
		slot->tally = peer->counts.scrap;
	}
	fm_batch_tally(peer, &peer->queue.batch)->unfinished += peer->queue.batch.left;
	peer->queue.batch.measured = false;
	if (thread->pinged == peer)
		peer->counts.tally->unfinished++;
	for (uint64_t i = 0; peer->sender.awaited && i <= peer->sender.awaited_mask; i++)
		peer->sender.awaited[i].tally = peer->counts.scrap;
	peer->counts.tally = peer->counts.unmeasured = peer->counts.scrap;
}

static void count_lost(const struct fm_thread *thread, struct fm_peer *peer)
{
	/* Without the last acknowledgement, what is missing may still be on its way. */
	if (!thread->shape.lossy || !fm_peer_is_confirmed(thread, peer))
		return;
	for (struct fm_tally *tally = peer->counts.window;
	     tally < peer->counts.window + thread->shape.part_count; tally++)
		tally->lost = tally->completed - FM_MIN(tally->received, tally->completed);
}

void fm_thread_close_window(struct fm_thread *thread)
{
	if (thread->window.closed)
		return;
	thread->window.closed = true;
	if (!thread->window.timed) {
		thread->probes.sent = false;
		fm_thread_time_window(thread);
	}
	if (thread->hooks.abandon)
		thread->hooks.abandon(thread);
	for (uint32_t i = 0; i < thread->initiating; i++) {
		fm_peer_end_progress(thread, thread->peers[i]);
		count_lost(thread, thread->peers[i]);
		count_unfinished(thread, thread->peers[i]);
	}
	if (thread->fan_out.caller)
		count_unfinished(thread, thread->fan_out.caller);

	struct fm_tally total = fm_thread_tally(thread);

	fm_meter_finish(thread->meter, &total);
	if (total.lost > 0 && total.received == 0)
		fm_thread_fail_stalled(
			thread, thread->peers[0],
			"none of %ju messages of %s reached %s, though shorter ones did",
			(uintmax_t)total.lost, fm_show_size(thread->shape.largest).text,
			fm_thread_name_of(thread, thread->peers[0]));
}
