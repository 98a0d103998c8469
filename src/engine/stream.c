/* The loop of all traffic but ping-pong, with the short way for plain operations. */
#include "engine/lane.h"

enum feed { FEED_PLAIN, FEED_PLAIN_TIMED, FEED_CLOSED, FEED_OPEN };

FM_HOT uint64_t inject_some(struct fm_lane *lane, struct fm_link *link, uint64_t count)
{
	const struct fm_transfer *transfer = &link->transfers[FM_VARIANT_QUIET];
	char *source = link->source;
	uint64_t left = count;

	for (; left > 0; left--) {
		ssize_t result = fm_post(transfer, source, NULL);

		if (FM_UNLIKELY(result != 0)) {
			fm_lane_refused(lane, link, link->tally, result);
			break;
		}
	}
	link->quiet += (uint32_t)(count - left);
	link->tally->completed += count - left;
	return count - left;
}

FM_HOT bool signal_one(struct fm_lane *lane, struct fm_link *link, bool timed)
{
	struct fm_slot *slot = link->free;

	if (timed)
		slot->posted = fm_clock_now(&lane->clock);

	ssize_t result = fm_post(link->transfers, link->source, slot);

	if (FM_UNLIKELY(result != 0)) {
		fm_lane_refused(lane, link, link->tally, result);
		return false;
	}
	link->free = slot->next;
	if (!timed) {
		slot->injects = link->quiet;
		link->quiet = 0;
	}
	return true;
}

/* Returns how many of them the provider took. */
FM_HOT uint64_t post_plain(struct fm_lane *lane, struct fm_link *link, uint64_t count, bool timed)
{
	uint64_t done = 0;

	if (timed || lane->shape.run == 1) {
		while (done < count && signal_one(lane, link, timed))
			done++;
		return done;
	}
	while (done < count) {
		uint64_t injects = FM_MIN(count - done, lane->shape.run - 1 - link->quiet);
		uint64_t taken = inject_some(lane, link, injects);

		done += taken;
		if (taken < injects || done == count || !signal_one(lane, link, false))
			break;
		done++;
	}
	return done;
}

FM_HOT void book_plain(struct fm_lane *lane, struct fm_link *link, uint64_t count)
{
	link->tally->offered += count;
	link->in_flight += (uint32_t)count;
	link->posted += count;
	link->sent += lane->shape.parts[0].seen ? count : 0;
	link->allowance -= count;
	lane->in_flight += (uint32_t)count;
	lane->quota -= count;
	if (FM_UNLIKELY(link->allowance == 0))
		fm_post_allowance_spent(lane, link);
}

FM_HOT void feed_plain(struct fm_lane *lane, bool timed)
{
	const struct fm_shape *shape = &lane->shape;
	uint64_t budget = FM_MIN(lane->quota,
				 FM_MIN(shape->total_depth - lane->in_flight, (uint32_t)FM_BURST));

	while (budget > 0 && lane->first_ready) {
		struct fm_link *link = lane->first_ready;
		uint64_t room = fm_link_room(shape, link, shape->parts[0].seen);
		uint64_t count = FM_MIN(room, FM_MIN(budget, lane->quantum));

		fm_lane_pop_ready(lane);
		if (count == 0)
			continue;
		link->refused = false;

		uint64_t done = post_plain(lane, link, count, timed);

		book_plain(lane, link, done);
		lane->busy = true;
		if (done < room)
			fm_link_wake(lane, link);
		budget = done < count ? 0 : budget - done;
		if (lane->quota == 0)
			lane->attention_at = 0;
	}
}

FM_HOT void retire_plain(struct fm_lane *lane, struct fm_slot *slot, bool timed)
{
	struct fm_link *link = slot->link;
	uint32_t count = timed ? 1 : slot->injects + 1;

	link->in_flight -= count;
	lane->in_flight -= count;
	link->tally->completed++;
	fm_slot_release(slot);
	fm_link_wake(lane, link);
	if (timed && link->tally == link->window)
		fm_record(lane, link, slot, lane->now - slot->posted);
}

FM_HOT void handle(struct fm_lane *lane, const struct fm_completion *completion, enum feed feed)
{
	struct fm_slot *slot = completion->context;

	if (FM_UNLIKELY(completion->flags & FM_DONE_REMOTE_WRITE)) {
		fm_arrive_write(lane, completion);
	} else if (slot->kind == FM_SLOT_PLAIN_RECEIVE &&
		   FM_LIKELY(
			   !fm_is_note(&lane->shape, completion->length - lane->shape.rx_prefix))) {
		fm_repost(lane, slot);
		slot->link->position++;
		fm_link_consider_credit(lane, slot->link);
	} else if (feed <= FEED_PLAIN_TIMED && slot->kind == FM_SLOT_PLAIN_OP) {
		retire_plain(lane, slot, feed == FEED_PLAIN_TIMED);
	} else {
		fm_lane_complete(lane, completion);
	}
}

FM_HOT void run(struct fm_lane *lane, enum feed feed)
{
	struct fm_completion completions[FM_BURST];

	do {
		if (feed == FEED_OPEN)
			fm_schedule_feed(lane);
		else if (feed == FEED_CLOSED)
			fm_post_closed_loop(lane);
		else if (lane->first_ready)
			feed_plain(lane, feed == FEED_PLAIN_TIMED);

		ssize_t count = fm_cq_poll(&lane->reader, completions, FM_BURST);

		lane->now = fm_clock_now(&lane->clock);
		for (ssize_t i = 0; i < count; i++)
			handle(lane, &completions[i], feed);
		if (FM_UNLIKELY(count < 0 && count != FM_AGAIN))
			fm_lane_poll_failed(lane, count);
		if (lane->pending || lane->unposted)
			fm_notes_flush(lane);
		if (FM_UNLIKELY(lane->patient))
			fm_lane_pause(lane, count > 0);
	} while (lane->now < lane->attention_at);
}

static void run_plain(struct fm_lane *lane)
{
	run(lane, FEED_PLAIN);
}

static void run_plain_timed(struct fm_lane *lane)
{
	run(lane, FEED_PLAIN_TIMED);
}

static void run_closed(struct fm_lane *lane)
{
	run(lane, FEED_CLOSED);
}

static void run_open(struct fm_lane *lane)
{
	run(lane, FEED_OPEN);
}

void fm_stream_choose_loop(struct fm_lane *lane)
{
	if (lane->shape.drive == FM_DRIVE_OPEN && lane->initiating > 0)
		lane->run = run_open;
	else if (!lane->shape.plain && lane->initiating > 0)
		lane->run = run_closed;
	else
		lane->run = fm_shape_timed(&lane->shape) ? run_plain_timed : run_plain;
}
