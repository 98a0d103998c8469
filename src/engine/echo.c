/*
 * Ping-pong. One reading of the clock ends a round trip and starts the next, so the samples add up
 * to the window exactly; all bookkeeping is done while the next ping is on its way.
 */
#include "engine/lane.h"

/* An idle lane reads the clock only this seldom, so that it is nearly always in a poll. */
enum { POLLS_PER_CLOCK_READ = 256, MARKS = 255 };

/* The ping's number: the initiator has counted it as sent, and the target as arrived. */
static uint64_t current_sequence(const struct fm_link *link)
{
	return (link->outgoing ? link->sent : link->position) - 1;
}

/* What ends a watched write. It is never the zero of new memory, nor what was there before. */
FM_HOT uint8_t next_mark(uint8_t mark)
{
	return (uint8_t)(mark == MARKS ? 1 : mark + 1);
}

static ssize_t try_volley(struct fm_lane *lane, struct fm_link *link)
{
	const struct fm_shape *shape = &lane->shape;
	bool inject = shape->parts[0].injected;
	struct fm_transfer *transfer = &link->transfers[inject ? FM_VARIANT_QUIET : 0];
	struct fm_slot *slot = link->free;
	char *buffer = link->source;

	if (!slot || link->in_flight >= shape->tx_size)
		return FM_AGAIN;
	if (!shape->plain)
		buffer = fm_post_load(lane, link, slot, transfer,
				      &(struct fm_stamp){.sequence = current_sequence(link),
							 .handle = link->peer_handle});
	if (shape->watched)
		buffer[shape->largest - 1] =
			(char)(link->outgoing ? next_mark(link->mark) : link->mark);

	ssize_t result = fm_post(transfer, buffer, slot);

	if (result == 0 && !inject) {
		link->free = slot->next;
		link->in_flight++;
	}
	return result;
}

static void defer(struct fm_lane *lane, struct fm_link *link, ssize_t result)
{
	fm_lane_refused(lane, link, link->tally, result);
	fm_link_owe(lane, link, FM_OWES_VOLLEY);
}

void fm_echo_volley(struct fm_lane *lane, struct fm_link *link)
{
	ssize_t result = try_volley(lane, link);

	link->owed &= ~(unsigned)FM_OWES_VOLLEY;
	link->refused = false;
	link->posted += result == 0;
	if (result != 0)
		defer(lane, link, result);
}

/* `bare`: an inject of the same bytes each time, which leaves nothing to prepare or to track. */
FM_HOT void volley(struct fm_lane *lane, struct fm_link *link, bool bare, bool watched)
{
	if (!bare) {
		fm_echo_volley(lane, link);
		return;
	}
	if (watched)
		link->source[lane->shape.largest - 1] =
			(char)(link->outgoing ? next_mark(link->mark) : link->mark);

	ssize_t result = fm_post(&link->transfers[FM_VARIANT_QUIET], link->source, NULL);

	if (FM_UNLIKELY(result != 0))
		defer(lane, link, result);
}

FM_HOT void ping(struct fm_lane *lane, struct fm_link *link, bool bare, bool watched)
{
	if (!bare)
		link->sent++;
	volley(lane, link, bare, watched);
	if (bare)
		link->sent++;
	link->tally->offered++;
	lane->quota--;
	lane->pinged = link;
	lane->pinged_at = lane->now;
}

FM_HOT void take_pong(struct fm_lane *lane, struct fm_link *link, bool bare, bool watched)
{
	uint64_t now = fm_clock_now(&lane->clock);
	uint64_t pinged_at = lane->pinged_at;

	lane->now = now;
	if (FM_LIKELY(lane->quota > 0)) {
		ping(lane, link->next_to_ping, bare, watched);
	} else {
		lane->pinged = NULL;
		lane->attention_at = 0;
	}
	lane->round_trip = now - pinged_at;
	link->position++;
	link->tally->completed++;
	link->tally->received++;
	if (link->tally == link->window) {
		lane->last_measured_at = now;
		/* Odd round trips are rounded up and down in turn, which keeps the mean. */
		fm_record(lane, link, NULL, (lane->round_trip + (link->position & 1)) / 2);
	}
}

FM_HOT void take_volley(struct fm_lane *lane, struct fm_link *link, bool bare, bool watched)
{
	if (link->outgoing)
		take_pong(lane, link, bare, watched);
	else
		volley(lane, link, bare, watched);
}

void fm_echo_arrived(struct fm_lane *lane, struct fm_link *link)
{
	take_volley(lane, link, false, lane->shape.watched);
}

void fm_echo_lost(struct fm_lane *lane, struct fm_link *link)
{
	link->position = link->sent;
	link->tally->completed++;
	link->tally->lost++;
	lane->pinged = NULL;
	lane->last_measured_at = lane->now = fm_clock_now(&lane->clock);
	lane->attention_at = 0;
}

static bool verify_watched(struct fm_lane *lane, struct fm_link *link, uint8_t mark)
{
	struct fm_stamp stamp = {.sequence = current_sequence(link), .handle = link->handle};

	if (mark != next_mark(link->mark)) {
		fm_lane_fail(lane, link,
			     "verification failed: the last byte of write %ju from %s is wrong",
			     (uintmax_t)stamp.sequence, fm_lane_peer_name(lane, link));
		lane->spoilt = true;
		return false;
	}
	lane->verified_bytes++;
	return fm_verify(lane, link, link->memory.start + link->layout.landing.offset,
			 lane->shape.largest - 1, &stamp);
}

FM_HOT bool watch(struct fm_lane *lane, bool bare)
{
	bool found = false;

	for (uint32_t i = 0; i < lane->link_count; i++) {
		struct fm_link *link = lane->links[i];
		uint8_t mark = __atomic_load_n(link->watched, __ATOMIC_ACQUIRE);

		if (mark == link->mark)
			continue;
		link->position += !link->outgoing;
		if (!bare && lane->shape.verify && !verify_watched(lane, link, mark))
			return false;
		link->mark = mark;
		take_volley(lane, link, bare, true);
		found = true;
	}
	return found;
}

FM_HOT void handle(struct fm_lane *lane, const struct fm_completion *completion, bool bare)
{
	struct fm_slot *slot = completion->context;

	if (bare && FM_LIKELY(!(completion->flags & FM_DONE_REMOTE_WRITE) &&
			      slot->kind == FM_SLOT_PLAIN_RECEIVE &&
			      !fm_is_note(&lane->shape, completion))) {
		take_volley(lane, slot->link, true, false);
		fm_repost(lane, slot);
	} else if (completion->flags & FM_DONE_REMOTE_WRITE) {
		fm_arrive_write(lane, completion);
	} else {
		fm_lane_complete(lane, completion);
	}
}

FM_HOT void run(struct fm_lane *lane, bool bare, bool watched)
{
	struct fm_completion completions[FM_BURST];

	if (!lane->pinged && lane->quota > 0) {
		lane->now = fm_clock_now(&lane->clock);
		ping(lane, fm_draw_link(lane), bare, watched);
	}
	for (unsigned polls = 1;; polls++) {
		ssize_t count = fm_cq_poll(&lane->reader, completions, FM_BURST);
		bool landed = watched && watch(lane, bare);

		for (ssize_t i = 0; i < count; i++)
			handle(lane, &completions[i], bare);
		if (FM_UNLIKELY(count < 0 && count != FM_AGAIN))
			fm_lane_poll_failed(lane, count);
		if (FM_UNLIKELY(fm_lane_owes(lane)))
			fm_notes_flush(lane);
		if (FM_UNLIKELY(lane->patient))
			fm_lane_pause(lane, count > 0 || landed);
		if (FM_UNLIKELY(polls % POLLS_PER_CLOCK_READ == 0 || lane->patient ||
				lane->attention_at == 0))
			lane->now = fm_clock_now(&lane->clock);
		if (FM_UNLIKELY(lane->now >= lane->attention_at))
			return;
	}
}

static void run_bare(struct fm_lane *lane)
{
	run(lane, true, false);
}

static void run_bare_watched(struct fm_lane *lane)
{
	run(lane, true, true);
}

static void run_any(struct fm_lane *lane)
{
	run(lane, false, lane->shape.watched);
}

void fm_echo_choose_loop(struct fm_lane *lane)
{
	const struct fm_shape *shape = &lane->shape;

	for (uint32_t i = 0; i < lane->initiating; i++)
		lane->links[i]->next_to_ping = lane->links[(i + 1) % lane->initiating];
	/* The bare loop replies first and then reposts, which takes a second receive. */
	if (!shape->plain || !shape->parts[0].injected || shape->receives < 2)
		lane->run = run_any;
	else
		lane->run = shape->watched ? run_bare_watched : run_bare;
}
