/* Credits, and the questions by which an initiator learns that all it sent has arrived. */
#include <string.h>

#include "engine/lane.h"

/* Of links that wait, so that a turn costs the same however many do. */
enum { RETRIES_PER_TURN = 4 };

void fm_link_ask(struct fm_lane *lane, struct fm_link *link, enum fm_note_kind question)
{
	lane->unconfirmed += !link->unconfirmed;
	link->unconfirmed = true;
	link->answered = false;
	link->question = question;
	link->owed &= ~(unsigned)FM_OWES_QUESTIONS;
	fm_link_owe(lane, link, 1U << question);
}

static void hear_losses(struct fm_lane *lane, struct fm_link *link, const struct fm_note *note)
{
	struct fm_tally *window = link->window;

	if (lane->window_closed)
		return;
	for (size_t i = 0; i < lane->shape.part_count; i++)
		window[i].received = FM_MAX(window[i].received, note->received[i]);
	window->duplicates = FM_MAX(window->duplicates, note->duplicates);
	window->reordered = FM_MAX(window->reordered, note->reordered);
}

/* A question is past once the target has heard it, or has accounted for data that followed it. */
static void pass_questions(struct fm_lane *lane, struct fm_link *link, const struct fm_note *note)
{
	uint64_t past = note->position > link->sent_at_question ? link->detail : note->detail;

	link->past_question = FM_MIN(FM_MAX(link->past_question, past), link->detail);
	fm_link_wake(lane, link);
}

static void hear_credit(struct fm_lane *lane, struct fm_link *link, const struct fm_note *note)
{
	if (lane->shape.drive == FM_DRIVE_ECHO)
		return;
	fm_link_credit(lane, link, note->position);
	if (!lane->shape.lossy)
		return;
	hear_losses(lane, link, note);
	pass_questions(lane, link, note);
}

static void hear_answer(struct fm_lane *lane, struct fm_link *link, const struct fm_note *note)
{
	bool lossy = lane->shape.lossy;
	/* On a lossy link, an answer may be to a question from before the last operations. */
	bool covers_all = lossy ? note->asked == link->sent : note->position >= link->sent;

	link->awaiting = false;
	hear_credit(lane, link, note);
	if (lossy && covers_all && lane->pinged == link)
		fm_echo_lost(lane, link);
	if (!link->unconfirmed || (link->owed & FM_OWES_QUESTIONS))
		return;
	if (covers_all || (lane->shape.drive == FM_DRIVE_ECHO && !lossy))
		link->answered = true;
	else if (!lossy) /* The question overtook some of the data. */
		fm_link_ask(lane, link, link->question);
}

static void hear_question(struct fm_lane *lane, struct fm_link *link, enum fm_note_kind kind,
			  const struct fm_note *note)
{
	if (lane->shape.lossy) {
		link->asked = FM_MAX(link->asked, note->position);
		link->detail = FM_MAX(link->detail, note->detail);
		fm_sequencer_skip_to(link->sequencer, link->asked);
		link->position = link->sequencer->frontier;
	}
	link->questions++;
	lane->questioned_at = lane->now;
	fm_link_owe(lane, link, 1U << FM_NOTE_ANSWER);
	if (link->heard & 1U << kind)
		return;
	link->heard |= 1U << kind;
	if (fm_link_carries_data(link) && ++lane->heard[kind] == lane->incoming)
		lane->attention_at = 0;
	if (kind == FM_NOTE_CLOSE)
		link->expecting = false;
}

void fm_note_hear(struct fm_lane *lane, struct fm_link *link, enum fm_note_kind kind,
		  const struct fm_note *note)
{
	if (link->outgoing != (kind < FM_NOTE_SYNC)) {
		fm_lane_fail(lane, link, "a message from %s has the wrong length",
			     fm_lane_peer_name(lane, link));
		return;
	}
	if (kind == FM_NOTE_CREDIT)
		hear_credit(lane, link, note);
	else if (kind == FM_NOTE_ANSWER)
		hear_answer(lane, link, note);
	else if (kind == FM_NOTE_CHECK)
		fm_arrive_landed(
			lane, link,
			(struct fm_stamp){note->position, 0, (uint32_t)note->detail, false});
	else if (!link->outgoing)
		hear_question(lane, link, kind, note);
	if (kind == FM_NOTE_GO || kind == FM_NOTE_STOP || kind == FM_NOTE_TURN)
		fm_incast_hear(lane, link, kind, note);
}

static bool post_note(struct fm_lane *lane, struct fm_slot *slot, enum fm_note_kind kind,
		      struct fm_note *note)
{
	const struct fm_shape *shape = &lane->shape;
	struct fm_link *link = slot->link;

	note->handle = link->peer_handle;
	memcpy(slot->buffer + shape->tx_prefix, note, FM_MIN(shape->note_length, sizeof(*note)));
	link->note.length = shape->tx_prefix + shape->note_length + kind;

	ssize_t result = fm_post(&link->note, slot->buffer, slot);

	lane->busy = true;
	link->refused = false;
	if (result != 0)
		fm_lane_refused(lane, link, link->unmeasured, result);
	return result == 0;
}

static void send_checks(struct fm_lane *lane, struct fm_link *link)
{
	while (link->checks) {
		struct fm_slot *slot = link->checks;

		if (!post_note(lane, slot, FM_NOTE_CHECK,
			       &(struct fm_note){.position = slot->sequence, .detail = slot->part}))
			return;
		link->checks = slot->next;
	}
	link->owed &= ~(1U << FM_NOTE_CHECK);
}

/* A question goes after all else has completed, and takes a credit like any message. */
static bool may_ask(const struct fm_lane *lane, const struct fm_link *link)
{
	return lane->shape.lossy || (!link->awaiting && link->in_flight == link->quiet &&
				     link->sent - link->position < link->credits);
}

static void note_sent(struct fm_lane *lane, struct fm_link *link, enum fm_note_kind kind)
{
	link->owed &= ~(1U << kind);
	link->awaiting = link->outgoing;
	if (kind > FM_NOTE_CREDIT || lane->shape.drive == FM_DRIVE_ECHO)
		return;
	/* An answer serves as a credit too. */
	link->owed &= ~(1U << FM_NOTE_CREDIT);
	link->credited = link->position;
	link->credited_at = lane->now;
	link->credit_due = link->position + link->credit_step;
}

static bool send_note(struct fm_lane *lane, struct fm_link *link, enum fm_note_kind kind)
{
	struct fm_slot *slot = link->free_notes;
	struct fm_note *note = &link->next_note;

	if (!slot || link->in_flight >= lane->shape.tx_size ||
	    (link->outgoing && !may_ask(lane, link)))
		return false;
	note->position = link->outgoing ? link->sent : link->position;
	note->asked = link->asked;
	note->detail = link->detail + (lane->shape.lossy && link->outgoing);
	if (!post_note(lane, slot, kind, note))
		return false;
	link->detail = note->detail;
	link->sent_at_question = link->sent;
	link->free_notes = slot->next;
	link->in_flight++;
	link->notes_out++;
	fm_slot_cover(&lane->shape, slot);
	note_sent(lane, link, kind);
	return true;
}

static void confirm(struct fm_lane *lane, struct fm_link *link)
{
	link->unconfirmed = false;
	link->confirmations++;
	link->confirmed_at = lane->now;
	lane->unconfirmed--;
	if (lane->shape.buffers_writes)
		link->landed_bytes = fm_link_written_bytes(&lane->shape, link);
	if (lane->shape.drive == FM_DRIVE_CLOSED && fm_link_initiates(link)) {
		link->allowance = lane->allowance;
		fm_link_wake(lane, link);
	}
}

static void wait_in_line(struct fm_lane *lane, struct fm_link *link)
{
	link->next_pending = NULL;
	if (lane->waiting++ == 0)
		lane->first_waiting = link;
	else
		lane->last_waiting->next_pending = link;
	lane->last_waiting = link;
}

static void serve(struct fm_lane *lane, struct fm_link *link)
{
	if (link->owed & FM_OWES_VOLLEY)
		fm_echo_volley(lane, link);
	if (link->checks)
		send_checks(lane, link);
	/* An answer that overtook its pong would pass for the loss of it. */
	while (link->owed && !(link->owed & FM_OWES_VOLLEY)) {
		enum fm_note_kind kind = (enum fm_note_kind)__builtin_ctz(link->owed);

		if (kind == FM_NOTE_CHECK || !send_note(lane, link, kind))
			break;
	}
	if (link->unconfirmed && link->answered && link->in_flight == 0)
		confirm(lane, link);
	link->pending = link->owed || link->unconfirmed;
	if (link->pending)
		wait_in_line(lane, link);
}

/* Returns whether all are posted. */
static bool repost_refused(struct fm_lane *lane)
{
	struct fm_slot *slot = lane->unposted;

	lane->unposted = NULL;
	for (struct fm_slot *next; slot; slot = next) {
		next = slot->next;
		fm_repost(lane, slot);
	}
	lane->busy |= lane->unposted != NULL;
	return !lane->unposted;
}

void fm_notes_flush(struct fm_lane *lane)
{
	/* A lane that is about to sleep will not come round again soon. */
	uint32_t retries = lane->descriptors ? lane->waiting
					     : FM_MIN(lane->waiting, (uint32_t)RETRIES_PER_TURN);

	/* A credit must not promise a receive that is not posted. */
	if (FM_UNLIKELY(lane->unposted) && !repost_refused(lane))
		return;
	for (; retries > 0; retries--) {
		struct fm_link *link = lane->first_waiting;

		lane->first_waiting = link->next_pending;
		lane->waiting--;
		serve(lane, link);
	}
	while (lane->pending) {
		struct fm_link *link = lane->pending;

		lane->pending = link->next_pending;
		serve(lane, link);
	}
}
