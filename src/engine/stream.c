/* The loop of all traffic but ping-pong, with the short way for plain operations. */
#include "engine/lane.h"

/* Known when each loop is compiled, so that it holds only what its traffic needs. */
enum feed { FEED_INJECTS, FEED_PLAIN, FEED_TIMED, FEED_CLOSED, FEED_OPEN };

/* Each of these returns how many of `count` the provider took. */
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

FM_HOT uint64_t signal_some(struct fm_lane *lane, struct fm_link *link, uint64_t count, bool timed)
{
	const struct fm_transfer *transfer = link->transfers;
	char *source = link->source;
	struct fm_slot *slot = link->free;
	uint64_t left = count;

	for (; left > 0; left--, slot = slot->next) {
		if (timed)
			slot->posted = fm_clock_now(&lane->clock);

		ssize_t result = fm_post(transfer, source, slot);

		if (FM_UNLIKELY(result != 0)) {
			fm_lane_refused(lane, link, link->tally, result);
			break;
		}
	}
	link->free = slot;
	return count - left;
}

/* The operation that ends a run of injects, and whose completion vouches for them. */
FM_HOT uint64_t end_run(struct fm_lane *lane, struct fm_link *link)
{
	link->free->injects = link->quiet;
	if (signal_some(lane, link, 1, false) == 0)
		return 0;
	link->quiet = 0;
	return 1;
}

FM_HOT uint64_t post_plain(struct fm_lane *lane, struct fm_link *link, uint64_t count,
			   enum feed feed)
{
	uint64_t done = 0;

	if (feed != FEED_INJECTS)
		return signal_some(lane, link, count, feed == FEED_TIMED);
	if (count == 1)
		return link->quiet + 1 < lane->shape.run ? inject_some(lane, link, 1)
							 : end_run(lane, link);
	while (done < count) {
		uint64_t injects = FM_MIN(count - done, lane->shape.run - 1 - link->quiet);
		uint64_t taken = inject_some(lane, link, injects);

		done += taken;
		if (taken < injects || done == count || end_run(lane, link) == 0)
			break;
		done++;
	}
	return done;
}

/* Posts up to `most` on the first link in line, which then goes to the back if it has room. */
FM_HOT uint64_t take_turn(struct fm_lane *lane, uint64_t most, enum feed feed)
{
	struct fm_link *link = lane->first_ready;
	bool seen = lane->shape.parts[0].seen;
	uint64_t room = fm_link_room(&lane->shape, link, seen);

	fm_lane_pop_ready(lane);
	if (room == 0)
		return 0;
	link->refused = false;

	uint64_t done = post_plain(lane, link, FM_MIN(room, most), feed);

	link->tally->offered += done;
	link->in_flight += (uint32_t)done;
	link->posted += done;
	link->sent += seen ? done : 0;
	link->allowance -= done;
	if (done < room)
		fm_link_wake(lane, link);
	else if (FM_UNLIKELY(link->allowance == 0))
		fm_post_allowance_spent(lane, link);
	return done;
}

FM_HOT void feed_plain(struct fm_lane *lane, enum feed feed)
{
	uint64_t budget = FM_MIN(lane->shape.total_depth - lane->in_flight, (uint32_t)FM_BURST);
	uint64_t done = 0;

	budget = FM_MIN(budget, lane->quota);
	if (budget == 0)
		return;
	if (lane->initiating == 1)
		done = take_turn(lane, budget, feed);
	else
		for (; budget > 0 && lane->first_ready; budget--)
			done += take_turn(lane, 1, feed);
	lane->busy = true;
	lane->in_flight += (uint32_t)done;
	lane->quota -= done;
	if (lane->quota == 0)
		lane->attention_at = 0;
}

FM_HOT struct fm_slot *slot_of(const struct fm_completion *completion)
{
	return completion->context;
}

FM_HOT bool is_of(const struct fm_completion *completion, const void *group)
{
	return !(completion->flags & FM_DONE_REMOTE_WRITE) && slot_of(completion)->group == group;
}

/* Both of these take all that follow for the same link, and return the first that does not. */
FM_HOT const struct fm_completion *retire_plain(struct fm_lane *lane,
						const struct fm_completion *first,
						const struct fm_completion *end, enum feed feed)
{
	const struct fm_completion *next = first;
	struct fm_link *link = slot_of(first)->link;
	struct fm_slot *free = link->free;
	bool records = feed == FEED_TIMED && link->tally == link->window;
	uint32_t count = 0;

	do {
		struct fm_slot *slot = next->context;

		if (records)
			fm_record(lane, link, slot, lane->now - slot->posted);
		count += feed == FEED_INJECTS ? slot->injects : 0;
		slot->next = free;
		free = slot;
	} while (++next < end && is_of(next, link));
	link->free = free;
	link->tally->completed += (uint64_t)(next - first);
	count += (uint32_t)(next - first);
	link->in_flight -= count;
	lane->in_flight -= count;
	fm_link_wake(lane, link);
	return next;
}

FM_HOT const struct fm_completion *receive_plain(struct fm_lane *lane,
						 const struct fm_completion *first,
						 const struct fm_completion *end)
{
	const struct fm_completion *next = first;
	const void *inbox = slot_of(first)->group;

	/* Not fm_repost: this loop has no register to spare for keeping the slot across the call.
	 */
	do {
		struct fm_slot *slot = next->context;
		ssize_t result = fm_post(slot->transfer, slot->buffer, slot);

		if (FM_UNLIKELY(result != 0))
			fm_repost_refused(lane, slot_of(next), result);
	} while (++next < end && is_of(next, inbox) && !fm_is_note(&lane->shape, next));

	struct fm_link *link = slot_of(first)->link;

	link->position += (uint64_t)(next - first);
	fm_link_consider_credit(lane, link);
	return next;
}

FM_HOT void handle(struct fm_lane *lane, const struct fm_completion *next,
		   const struct fm_completion *end, enum feed feed)
{
	while (next < end) {
		const struct fm_slot *slot = next->context;

		if (FM_UNLIKELY(next->flags & FM_DONE_REMOTE_WRITE))
			fm_arrive_write(lane, next++);
		else if (slot->kind == FM_SLOT_PLAIN_RECEIVE && !fm_is_note(&lane->shape, next))
			next = receive_plain(lane, next, end);
		else if (feed <= FEED_TIMED && slot->kind == FM_SLOT_PLAIN_OP)
			next = retire_plain(lane, next, end, feed);
		else
			fm_lane_complete(lane, next++);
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
			feed_plain(lane, feed);

		ssize_t count = fm_cq_poll(&lane->reader, completions, FM_BURST);

		lane->now = fm_clock_now(&lane->clock);
		if (count > 0)
			handle(lane, completions, completions + count, feed);
		else if (FM_UNLIKELY(count != FM_AGAIN && count != 0))
			fm_lane_poll_failed(lane, count);
		if (fm_lane_owes(lane))
			fm_notes_flush(lane);
		if (FM_UNLIKELY(lane->patient))
			fm_lane_pause(lane, count > 0);
	} while (lane->now < lane->attention_at);
}

static void run_injects(struct fm_lane *lane)
{
	run(lane, FEED_INJECTS);
}

static void run_plain(struct fm_lane *lane)
{
	run(lane, FEED_PLAIN);
}

static void run_timed(struct fm_lane *lane)
{
	run(lane, FEED_TIMED);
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
	else if (fm_shape_timed(&lane->shape))
		lane->run = run_timed;
	else
		lane->run = lane->shape.run > 1 ? run_injects : run_plain;
}
