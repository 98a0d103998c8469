#include "engine/credits.h"

#include <string.h>

#include "engine/overlap.h"
#include "engine/retire.h"

/* Of peers that wait, so that a turn costs the same however many do. */
enum { RETRIES_PER_TURN = 4 };

void fm_peer_probe(struct fm_thread *thread, struct fm_peer *peer, enum fm_control_type probe)
{
	thread->probes.unconfirmed += !peer->sender.unconfirmed;
	peer->sender.unconfirmed = true;
	peer->sender.acknowledged = false;
	peer->sender.probe = probe;
	peer->owed &= ~(unsigned)FM_OWES_PROBES;
	fm_peer_owe(thread, peer, 1U << probe);
}

void fm_peer_probe_when_posted(struct fm_thread *thread, struct fm_peer *peer,
			       enum fm_control_type probe)
{
	struct fm_peer_queue *queue = &peer->queue;
	bool defers = queue->batch.left > 0 || queue->count > 0 ||
		      (queue->drawn > 0 && thread->quota > 0);

	thread->probes.deferred -= queue->probe != FM_CONTROL_NONE;
	thread->probes.deferred += defers;
	queue->probe = defers ? probe : FM_CONTROL_NONE;
	if (!defers)
		fm_peer_probe(thread, peer, probe);
}

static void hear_losses(struct fm_thread *thread, struct fm_peer *peer,
			const struct fm_loss_report *report)
{
	struct fm_tally *window = peer->counts.window;

	if (thread->window.closed)
		return;
	for (size_t i = 0, parts = thread->shape.part_count; i < parts; i++) {
		window[i].received = FM_MAX(window[i].received, report->received[i]);
		if (thread->shape.sizes)
			window[i].bytes = FM_MAX(window[i].bytes, report->received[parts + i]);
	}
	window->duplicates = FM_MAX(window->duplicates, report->duplicates);
	window->reordered = FM_MAX(window->reordered, report->reordered);
}

/* A probe is past once the target has heard it, or has accounted for data that followed it. */
static void pass_probes(struct fm_thread *thread, struct fm_peer *peer,
			const struct fm_control *control, const struct fm_loss_report *report)
{
	uint64_t past = control->sequence > peer->sender.sent_at_probe ? peer->sender.probes
								       : report->probe;

	peer->sender.past_probe =
		FM_MIN(FM_MAX(peer->sender.past_probe, past), peer->sender.probes);
	fm_peer_wake(thread, peer);
}

static void hear_credit(struct fm_thread *thread, struct fm_peer *peer,
			const struct fm_control *control, const struct fm_loss_report *report)
{
	if (thread->shape.replies)
		return;
	fm_peer_credit(thread, peer, control->sequence);
	if (!thread->shape.lossy)
		return;
	hear_losses(thread, peer, report);
	pass_probes(thread, peer, control, report);
}

static void hear_ack(struct fm_thread *thread, struct fm_peer *peer,
		     const struct fm_control *control, const struct fm_loss_report *report)
{
	bool lossy = thread->shape.lossy;
	/* With datagrams, it may acknowledge a probe from before the last operations. */
	bool covers_all = lossy ? report->probed == peer->sender.sent
				: control->sequence >= peer->sender.sent;

	peer->sender.awaiting = false;
	hear_credit(thread, peer, control, report);
	if (lossy && thread->shape.calls) {
		peer->calls.probed = report->probed;
		pass_probes(thread, peer, control, report);
		thread->hooks.lost(thread, peer);
	}
	if (lossy && covers_all && thread->pinged == peer)
		thread->hooks.lost(thread, peer);
	if (!peer->sender.unconfirmed || (peer->owed & FM_OWES_PROBES))
		return;
	if (covers_all || (thread->shape.drive == FM_DRIVE_ECHO && !lossy))
		peer->sender.acknowledged = true;
	else if (!lossy) /* The probe overtook some of the data. */
		fm_peer_probe(thread, peer, peer->sender.probe);
}

static void hear_probe(struct fm_thread *thread, struct fm_peer *peer,
		       const struct fm_control *control, const struct fm_loss_report *report)
{
	enum fm_control_type type = control->type;

	if (thread->shape.lossy) {
		struct fm_loss_report *own = peer->receiver.losses;

		own->probed = FM_MAX(own->probed, control->sequence);
		own->probe = FM_MAX(own->probe, report->probe);
		fm_sequencer_skip_to(peer->receiver.sequencer, own->probed);
		peer->position = peer->receiver.sequencer->frontier;
	}
	peer->receiver.probes++;
	thread->probes.heard_at = thread->now;
	fm_peer_owe(thread, peer, 1U << FM_CONTROL_ACK);
	if (peer->receiver.heard & 1U << type)
		return;
	peer->receiver.heard |= 1U << type;
	if (fm_peer_carries_data(peer) && ++thread->probes.heard[type] == thread->incoming)
		thread->attention_at = 0;
	if (type == FM_CONTROL_CLOSE)
		peer->receiver.expecting = false;
}

void fm_control_hear(struct fm_thread *thread, struct fm_peer *peer,
		     const struct fm_control *control, const struct fm_loss_report *report)
{
	enum fm_control_type type = control->type;

	if (type == FM_CONTROL_CREDIT)
		hear_credit(thread, peer, control, report);
	else if (type == FM_CONTROL_ACK)
		hear_ack(thread, peer, control, report);
	else if (!peer->outgoing)
		hear_probe(thread, peer, control, report);
	if (fm_control_is_for_generator(type))
		thread->hooks.told(thread, peer, control);
}

static void write_header(const struct fm_shape *shape, const struct fm_peer *peer,
			 const struct fm_control *control, char *header)
{
	const struct fm_loss_report *report = peer->receiver.losses;
	struct fm_loss_report probing = {.probe = peer->sender.probes + 1};

	fm_control_to_header(control, header);
	memcpy(header + FM_STAMP_BYTES, report ? report : &probing,
	       shape->control_length - FM_STAMP_BYTES);
}

FM_HOT bool post_control(struct fm_thread *thread, struct fm_slot *slot, char *buffer,
			 struct fm_control control)
{
	const struct fm_shape *shape = &thread->shape;
	struct fm_peer *peer = slot->peer;

	control.flow = peer->remote.handle;
	if (shape->control_in_header)
		write_header(shape, peer, &control, buffer + shape->tx_prefix);
	else
		peer->tx.control.data = fm_control_to_data(&control, peer->remote.control_bits);

	ssize_t result = fm_post(&peer->tx.control, buffer, slot);

	thread->busy = true;
	peer->tx.refused = false;
	if (result != 0)
		fm_thread_refused(thread, peer, peer->counts.unmeasured, result);
	return result == 0;
}

static void send_checks(struct fm_thread *thread, struct fm_peer *peer)
{
	while (peer->sender.checks) {
		struct fm_slot *slot = peer->sender.checks;
		char *buffer = peer->sender.check_buffers +
			       (size_t)(slot - peer->tx.slots) * peer->tx.control_stride;

		if (!post_control(thread, slot, buffer,
				  (struct fm_control){.type = FM_CONTROL_CHECK,
						      .sequence = slot->sequence,
						      .part = slot->part}))
			return;
		peer->sender.checks = slot->next;
	}
	peer->owed &= ~(1U << FM_CONTROL_CHECK);
}

/* A probe goes after all else has completed, and takes a credit like any message. */
static bool may_probe(const struct fm_thread *thread, const struct fm_peer *peer)
{
	return thread->shape.lossy ||
	       (!peer->sender.awaiting && peer->tx.in_flight == peer->tx.quiet &&
		peer->sender.sent - peer->position < peer->credits);
}

static void control_sent(struct fm_thread *thread, struct fm_peer *peer, enum fm_control_type type)
{
	peer->owed &= ~(1U << type);
	peer->sender.awaiting = peer->outgoing;
	if (type > FM_CONTROL_CREDIT || thread->shape.replies)
		return;
	/* An acknowledgement serves as a credit too. */
	peer->owed &= ~(1U << FM_CONTROL_CREDIT);
	peer->receiver.credited = peer->position;
	peer->receiver.credited_at = thread->now;
	peer->receiver.credit_due = peer->position + peer->receiver.credit_step;
}

static bool send_control(struct fm_thread *thread, struct fm_peer *peer, enum fm_control_type type)
{
	struct fm_slot *slot = peer->tx.free_controls;
	struct fm_control control = {
		.type = type, .sequence = peer->outgoing ? peer->sender.sent : peer->position};

	if (!slot || peer->tx.in_flight >= thread->shape.tx_size ||
	    (peer->outgoing && !may_probe(thread, peer)))
		return false;
	if (fm_control_is_for_generator(type))
		control.sequence = peer->argument;
	if (!post_control(thread, slot, slot->buffer, control))
		return false;
	peer->sender.probes += peer->outgoing;
	peer->sender.sent_at_probe = peer->sender.sent;
	peer->tx.free_controls = slot->next;
	peer->tx.in_flight++;
	peer->tx.controls_out++;
	fm_slot_cover(&thread->shape, slot);
	control_sent(thread, peer, type);
	return true;
}

static void confirm(struct fm_thread *thread, struct fm_peer *peer)
{
	peer->sender.unconfirmed = false;
	peer->sender.confirmations++;
	peer->sender.confirmed_at = thread->now;
	thread->probes.unconfirmed--;
	if (thread->shape.buffers_writes)
		peer->overlap.landed_bytes = fm_peer_written_bytes(&thread->shape, peer);
	if (thread->shape.drive == FM_DRIVE_CLOSED && fm_peer_initiates(peer)) {
		peer->sender.allowance = thread->generator.allowance;
		fm_peer_wake(thread, peer);
	}
}

static void wait_in_line(struct fm_thread *thread, struct fm_peer *peer)
{
	peer->next_pending = NULL;
	if (thread->controls.waiting++ == 0)
		thread->controls.first_waiting = peer;
	else
		thread->controls.last_waiting->next_pending = peer;
	thread->controls.last_waiting = peer;
}

static void serve(struct fm_thread *thread, struct fm_peer *peer)
{
	if (peer->owed & FM_OWES_VOLLEY)
		thread->hooks.retry(thread, peer);
	if (peer->sender.checks)
		send_checks(thread, peer);
	/* An acknowledgement that overtook its pong would pass for the loss of it. */
	while (peer->owed && !(peer->owed & FM_OWES_VOLLEY)) {
		enum fm_control_type type = (enum fm_control_type)__builtin_ctz(peer->owed);

		if (type == FM_CONTROL_CHECK || !send_control(thread, peer, type))
			break;
	}
	if (peer->sender.unconfirmed && peer->sender.acknowledged && peer->tx.in_flight == 0)
		confirm(thread, peer);
	peer->pending = peer->owed || peer->sender.unconfirmed;
	if (peer->pending)
		wait_in_line(thread, peer);
}

/* Returns whether all are posted. */
static bool repost_refused(struct fm_thread *thread)
{
	struct fm_slot *slot = thread->controls.unposted;

	thread->controls.unposted = NULL;
	for (struct fm_slot *next; slot; slot = next) {
		next = slot->next;
		fm_repost(thread, slot);
	}
	thread->busy |= thread->controls.unposted != NULL;
	return !thread->controls.unposted;
}

void fm_controls_flush(struct fm_thread *thread)
{
	/* A thread that is about to sleep will not come round again soon. */
	uint32_t retries = thread->queues.descriptors
				   ? thread->controls.waiting
				   : FM_MIN(thread->controls.waiting, (uint32_t)RETRIES_PER_TURN);

	/* A credit must not promise a receive that is not posted. */
	if (FM_UNLIKELY(thread->controls.unposted) && !repost_refused(thread))
		return;
	for (; retries > 0; retries--) {
		struct fm_peer *peer = thread->controls.first_waiting;

		thread->controls.first_waiting = peer->next_pending;
		thread->controls.waiting--;
		serve(thread, peer);
	}
	while (thread->controls.pending) {
		struct fm_peer *peer = thread->controls.pending;

		thread->controls.pending = peer->next_pending;
		serve(thread, peer);
	}
}
