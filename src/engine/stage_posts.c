/* The sending half of a stage. */
#include <string.h>

#include "engine/stage.h"

/* One FETCH covers this part of the depth, so that its copies overlap with earlier reads. */
enum { FETCHES_PER_DEPTH = 4, MOST_PER_FETCH = 1024 };

static void activate(struct fm_stage_peer *staged)
{
	if (staged->active)
		return;
	staged->active = true;
	staged->next = staged->stage->first_active;
	staged->stage->first_active = staged;
}

static void prepare_operation(struct fm_stage_peer *staged, struct fm_held_post *post)
{
	const struct fm_peer *peer = staged->peer;
	const struct fm_transfer *transfer = &post->transfer;
	bool is_read = transfer->op == FM_OP_READ;
	char *payload = post->buffer;

	if (is_read && staged->fetches)
		post->read = ++staged->reads;
	if (!staged->stage->out)
		return;
	post->buffer = fm_buffer_mirror(peer->payloads, payload);
	staged->read_into[post->slot - peer->tx.slots] = is_read ? payload : NULL;
	if (!is_read)
		post->copy = fm_copier_start(staged->stage->out, post->buffer + transfer->prefix,
					     payload + transfer->prefix,
					     transfer->length - transfer->prefix);
	else if (staged->stage->thread->shape.verify) /* An earlier read's data must not pass. */
		memset(post->buffer, 0, transfer->length);
}

ssize_t fm_stage_post(const struct fm_transfer *transfer, void *buffer, void *context)
{
	struct fm_slot *slot = context;
	struct fm_stage_peer *staged = slot->peer->stage;
	const struct fm_peer_tx *tx = &slot->peer->tx;
	bool is_control = transfer == &tx->control;

	if (is_control && staged->count == 0)
		return staged->control_call(transfer, buffer, context);
	if (staged->count == staged->capacity)
		return FM_AGAIN;

	struct fm_held_post *post =
		&staged->posts[(staged->head + staged->count++) % staged->capacity];

	*post = (struct fm_held_post){.transfer = *transfer, .buffer = buffer, .slot = slot};
	post->transfer.call =
		is_control ? staged->control_call : staged->calls[transfer - tx->transfers];
	if (!is_control)
		prepare_operation(staged, post);
	activate(staged);
	return 0;
}

static bool went(const struct fm_stage_peer *staged, ssize_t result)
{
	struct fm_peer *peer = staged->peer;

	peer->tx.refused = false;
	if (result != 0)
		fm_thread_refused(staged->stage->thread, peer, peer->counts.tally, result);
	return result == 0;
}

static bool send_message(struct fm_stage_peer *staged, enum fm_control_type type, uint64_t count)
{
	const struct fm_peer *peer = staged->peer;
	struct fm_control control = {.type = type, .flow = peer->remote.handle, .sequence = count};
	struct fm_transfer transfer = peer->tx.control;

	transfer.data = fm_control_to_data(&control, peer->remote.control_bits);
	staged->message_in_flight = went(
		staged, staged->control_call(&transfer, staged->message.buffer, &staged->message));
	return staged->message_in_flight;
}

/* A FETCH takes the queue entry of a read that waits for it. */
static void ask(struct fm_stage_peer *staged)
{
	uint64_t most = FM_MIN(FM_MAX(staged->stage->thread->shape.depth / FETCHES_PER_DEPTH, 1U),
			       (uint32_t)MOST_PER_FETCH);
	uint64_t count = FM_MIN(staged->reads - staged->asked, most);

	if (count > 0 && staged->granted == staged->asked && !staged->message_in_flight &&
	    send_message(staged, FM_CONTROL_FETCH, count))
		staged->asked += count;
}

static void answer(struct fm_stage_peer *staged)
{
	struct fm_peer_tx *tx = &staged->peer->tx;

	if (staged->message_in_flight || tx->in_flight >= staged->stage->thread->shape.tx_size ||
	    !fm_copier_reached(staged->stage->out, staged->answer_after) ||
	    !send_message(staged, FM_CONTROL_FETCHED, 0))
		return;
	staged->answer_after = 0;
	tx->in_flight++;
}

static bool is_due(const struct fm_stage_peer *staged, const struct fm_held_post *post)
{
	bool lends_entry = staged->message_in_flight && post->read == staged->reads;

	if (post->read)
		return post->read <= staged->granted && !lends_entry;
	return !post->copy || fm_copier_reached(staged->stage->out, post->copy);
}

static void advance_peer(struct fm_stage_peer *staged)
{
	if (staged->fetches)
		ask(staged);
	if (staged->answer_after)
		answer(staged);
	for (; staged->count > 0; staged->count--) {
		const struct fm_held_post *post = &staged->posts[staged->head];

		if (!is_due(staged, post) ||
		    !went(staged, fm_post(&post->transfer, post->buffer, post->slot)))
			return;
		staged->head = (staged->head + 1) % staged->capacity;
	}
}

void fm_stage_advance(struct fm_staging *stage)
{
	for (struct fm_stage_peer **link = &stage->first_active; *link;) {
		struct fm_stage_peer *staged = *link;

		advance_peer(staged);
		staged->active = staged->count > 0 || staged->answer_after;
		if (staged->active)
			link = &staged->next;
		else
			*link = staged->next;
	}
}

void fm_stage_hear(struct fm_stage_peer *staged, const struct fm_control *control)
{
	const struct fm_peer *peer = staged->peer;
	struct fm_staging *stage = staged->stage;

	if (control->type == FM_CONTROL_FETCHED) {
		staged->granted = staged->asked;
		return;
	}
	if (!stage->out || peer->areas[FM_READABLE].count == 0) {
		fm_thread_fail(stage->thread, peer, "%s asked to read what is not on a GPU",
			       fm_thread_name_of(stage->thread, peer));
		return;
	}
	for (uint64_t i = 0; i < control->sequence; i++) {
		const char *payload = fm_peer_buffer(peer, FM_READABLE,
						     staged->served++ * stage->thread->shape.leap);

		staged->answer_after =
			fm_copier_start(stage->out, fm_buffer_mirror(peer->payloads, payload),
					payload, stage->thread->shape.largest);
	}
	activate(staged);
}
