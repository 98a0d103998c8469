#include "engine/stream.h"

#include "engine/account.h"
#include "engine/arrive.h"
#include "engine/calls.h"
#include "engine/closed_loop.h"
#include "engine/credits.h"
#include "engine/loop.h"
#include "engine/post.h"
#include "engine/replies.h"
#include "engine/retire.h"
#include "engine/schedule.h"

/* Known when each loop is compiled, so that it holds only what its traffic needs. */
enum feed { FEED_NONE, FEED_INJECTS, FEED_PLAIN, FEED_TIMED, FEED_CALLS, FEED_CLOSED, FEED_OPEN };

/* Takes plain receives from the first on, and returns the first completion that it does not. */
typedef const struct fm_completion *receive_fn(struct fm_thread *thread,
					       const struct fm_completion *first);

/*
 * A loop that times nothing reads the clock only to keep to its phases: after so many polls, posts
 * and completions together, if each is of so few bytes that it cannot take long.
 */
enum { WORK_PER_READING = 64, LARGEST_QUICK = 4096 };

/* Each of these returns how many of `count` the provider took. */
FM_HOT uint64_t inject_some(struct fm_thread *thread, struct fm_peer *peer, uint64_t count)
{
	const struct fm_transfer *transfer = &peer->tx.transfers[FM_VARIANT_QUIET];
	char *source = peer->tx.source;
	uint64_t left = count;

#pragma GCC unroll 2
	for (; left > 0; left--) {
		ssize_t result = fm_post(transfer, source, NULL);

		if (FM_UNLIKELY(result != 0)) {
			fm_thread_refused(thread, peer, peer->counts.tally, result);
			break;
		}
	}
	peer->tx.quiet += (uint32_t)(count - left);
	peer->counts.tally->completed += count - left;
	return count - left;
}

FM_HOT uint64_t signal_some(struct fm_thread *thread, struct fm_peer *peer, uint64_t count,
			    bool timed)
{
	const struct fm_transfer *transfer = peer->tx.transfers;
	char *source = peer->tx.source;
	struct fm_slot *slot = peer->tx.free;
	uint64_t left = count;

	for (; left > 0; left--, slot = slot->next) {
		if (timed)
			slot->posted = fm_clock_now(&thread->clock);

		ssize_t result = fm_post(transfer, source, slot);

		if (FM_UNLIKELY(result != 0)) {
			fm_thread_refused(thread, peer, peer->counts.tally, result);
			break;
		}
	}
	peer->tx.free = slot;
	return count - left;
}

/* The operation that ends a run of injects, and whose completion vouches for them. */
FM_HOT uint64_t end_run(struct fm_thread *thread, struct fm_peer *peer)
{
	peer->tx.free->injects = peer->tx.quiet;
	if (signal_some(thread, peer, 1, false) == 0)
		return 0;
	peer->tx.quiet = 0;
	return 1;
}

FM_HOT uint64_t post_plain(struct fm_thread *thread, struct fm_peer *peer, uint64_t count,
			   enum feed feed)
{
	uint64_t done = 0;

	if (feed != FEED_INJECTS)
		return signal_some(thread, peer, count, feed == FEED_TIMED);
	if (count == 1)
		return peer->tx.quiet + 1 < thread->shape.run ? inject_some(thread, peer, 1)
							      : end_run(thread, peer);
	while (done < count) {
		uint64_t injects = FM_MIN(count - done, thread->shape.run - 1 - peer->tx.quiet);
		uint64_t taken = inject_some(thread, peer, injects);

		done += taken;
		if (taken < injects || done == count || end_run(thread, peer) == 0)
			break;
		done++;
	}
	return done;
}

/* Posts up to `most` on the first peer in line, which then goes to the back if it has room. */
FM_HOT uint64_t take_turn(struct fm_thread *thread, uint64_t most, enum feed feed)
{
	struct fm_peer *peer = thread->first_ready;
	bool seen = thread->shape.parts[0].seen;
	uint64_t room = fm_peer_room(&thread->shape, peer, seen);

	fm_thread_pop_ready(thread);
	if (room == 0)
		return 0;
	peer->tx.refused = false;

	uint64_t done = post_plain(thread, peer, FM_MIN(room, most), feed);

	peer->counts.tally->offered += done;
	peer->tx.in_flight += (uint32_t)done;
	peer->tx.posted += done;
	peer->sender.sent += seen ? done : 0;
	peer->sender.allowance -= done;
	if (done < room)
		fm_peer_wake(thread, peer);
	else if (FM_UNLIKELY(peer->sender.allowance == 0))
		fm_post_allowance_spent(thread, peer);
	return done;
}

FM_HOT uint64_t take_long_turns(struct fm_thread *thread, uint64_t budget, enum feed feed)
{
	uint64_t done = 0;

	for (uint64_t most; budget > 0 && thread->first_ready; budget -= most) {
		most = FM_MIN(budget, thread->posts_per_turn);
		done += take_turn(thread, most, feed);
	}
	return done;
}

FM_HOT uint64_t feed_plain(struct fm_thread *thread, enum feed feed)
{
	uint64_t budget = FM_MIN(thread->shape.total_depth - thread->in_flight, (uint32_t)FM_BURST);
	uint64_t done = 0;

	budget = FM_MIN(budget, thread->quota);
	if (budget == 0)
		return 0;
	if (thread->initiating == 1)
		done = take_turn(thread, budget, feed);
	else if (thread->posts_per_turn > 1 &&
		 thread->quota >= (uint64_t)thread->posts_per_turn * thread->initiating)
		done = take_long_turns(thread, budget, feed);
	else
		for (; budget > 0 && thread->first_ready; budget--)
			done += take_turn(thread, 1, feed);
	thread->busy = true;
	thread->in_flight += (uint32_t)done;
	thread->quota -= done;
	if (thread->quota == 0)
		thread->attention_at = 0;
	return done;
}

FM_HOT struct fm_slot *slot_of(const struct fm_completion *completion)
{
	return completion->context;
}

FM_HOT bool is_of(const struct fm_completion *completion, const void *group)
{
	return !(completion->flags & FM_DONE_REMOTE_WRITE) && slot_of(completion)->group == group;
}

/* Both of these take all that follow for the same peer, and return the first that does not. */
FM_HOT const struct fm_completion *retire_plain(struct fm_thread *thread,
						const struct fm_completion *first, enum feed feed)
{
	const struct fm_completion *next = first;
	struct fm_peer *peer = slot_of(first)->peer;
	struct fm_slot *free = peer->tx.free;
	bool records = feed == FEED_TIMED && peer->counts.tally == peer->counts.window;
	uint32_t count = 0;

	do {
		struct fm_slot *slot = next->context;

		if (records)
			fm_record(thread, peer, slot, thread->now - slot->posted);
		count += feed == FEED_INJECTS ? slot->injects : 0;
		slot->next = free;
		free = slot;
	} while (is_of(++next, peer));
	peer->tx.free = free;
	peer->counts.tally->completed += (uint64_t)(next - first);
	count += (uint32_t)(next - first);
	peer->tx.in_flight -= count;
	thread->in_flight -= count;
	fm_peer_wake(thread, peer);
	return next;
}

/* What the messages of a run have in common besides their pool. */
enum run_key { SAME_POOL, SAME_SOURCE, SAME_DATA };

FM_HOT const struct fm_completion *receive_run(struct fm_thread *thread,
					       const struct fm_completion *first, enum run_key key)
{
	const struct fm_completion *next = first;
	const void *pool = slot_of(first)->group;
	const uint64_t *source = &thread->sources[first - thread->completions];
	uint64_t kind = key == SAME_DATA ? FM_DONE_WITH_DATA : 0;

	/* Not fm_repost: this loop has no register left to keep the slot across the call. */
	do {
		struct fm_slot *slot = next->context;
		ssize_t result = fm_post(slot->transfer, slot->buffer, slot);

		if (FM_UNLIKELY(result != 0))
			fm_repost_refused(thread, slot_of(next), result);
		source++;
	} while (((++next)->flags & (FM_DONE_REMOTE_WRITE | FM_DONE_WITH_DATA)) == kind &&
		 slot_of(next)->group == pool &&
		 (key != SAME_DATA || (uint32_t)next->data == (uint32_t)first->data) &&
		 (key != SAME_SOURCE || source[0] == source[-1]));
	return next;
}

FM_HOT const struct fm_completion *receive_plain(struct fm_thread *thread,
						 const struct fm_completion *first)
{
	struct fm_peer *peer = slot_of(first)->peer;
	bool with_data = first->flags & FM_DONE_WITH_DATA;
	enum fm_demux demux = thread->shape.sharing.demux;
	const struct fm_completion *next = first + 1;

	if (FM_LIKELY(peer && !with_data)) {
		next = receive_run(thread, first, SAME_POOL);
	} else if (with_data && (peer || demux == FM_DEMUX_CQ_DATA)) {
		next = receive_run(thread, first, SAME_DATA);
		peer = peer ? peer : fm_arrive_by_handle(thread, fm_data_handle(first->data));
	} else if (!with_data && demux == FM_DEMUX_SOURCE) {
		next = receive_run(thread, first, SAME_SOURCE);
		peer = fm_arrive_by_source(thread, first);
	} else {
		fm_arrive_message(thread, first);
		return next;
	}
	if (FM_LIKELY(peer != NULL)) {
		peer->position += (uint64_t)(next - first);
		fm_peer_consider_credit(thread, peer);
	}
	return next;
}

FM_HOT void handle(struct fm_thread *thread, ssize_t count, enum feed feed, receive_fn *receive)
{
	const struct fm_completion *next = thread->completions;
	struct fm_completion *end = thread->completions + count;

	/* This ends every run, so those loops need not look for the end. */
	end->flags = FM_DONE_REMOTE_WRITE;
	while (next < end) {
		const struct fm_slot *slot = next->context;

		if (FM_UNLIKELY(next->flags & FM_DONE_REMOTE_WRITE))
			fm_arrive_write(thread, next++);
		else if (slot->kind == FM_SLOT_PLAIN_RECEIVE && !fm_is_control(next))
			next = receive(thread, next);
		else if (feed != FEED_NONE && feed <= FEED_TIMED && slot->kind == FM_SLOT_PLAIN_OP)
			next = retire_plain(thread, next, feed);
		else if (slot->kind == FM_SLOT_PLAIN_RECEIVE &&
			 fm_control_type_of(next->data) == FM_CONTROL_CREDIT)
			fm_arrive_credit(thread, next++);
		else
			fm_thread_complete(thread, next++);
	}
}

/* With several flows, each credit records when bytes arrived. */
static bool needs_time_of_each_poll(const struct fm_thread *thread)
{
	const struct fm_shape *shape = &thread->shape;

	return thread->patient || shape->largest > LARGEST_QUICK ||
	       shape->drive != FM_DRIVE_CLOSED || (shape->concurrent && thread->initiating > 0);
}

FM_HOT void run(struct fm_thread *thread, enum feed feed, receive_fn *receive)
{
	int64_t allowed =
		feed >= FEED_TIMED || needs_time_of_each_poll(thread) ? 0 : WORK_PER_READING;
	int64_t work = allowed;

	do {
		if (feed == FEED_OPEN)
			fm_schedule_feed(thread);
		else if (feed == FEED_CLOSED)
			fm_closed_loop_feed(thread);
		else if (feed == FEED_CALLS && thread->first_ready)
			fm_calls_feed(thread);
		else if (feed != FEED_NONE && thread->first_ready)
			work -= (int64_t)feed_plain(thread, feed);

		ssize_t count =
			fm_thread_poll(thread, thread->shape.sharing.demux == FM_DEMUX_SOURCE);

		work -= count > 0 ? count : 1;
		if (feed >= FEED_TIMED || work < 0 || thread->attention_at == 0) {
			thread->now = fm_clock_now(&thread->clock);
			work = allowed;
		}
		if (count > 0)
			handle(thread, count, feed, receive);
		else if (FM_UNLIKELY(count != FM_AGAIN && count != 0))
			fm_thread_poll_failed(thread, count);
		if (fm_thread_owes(thread))
			fm_controls_flush(thread);
		if (FM_UNLIKELY(thread->patient))
			fm_thread_pause(thread, count > 0);
	} while (thread->now < thread->attention_at);
}

static void run_injects(struct fm_thread *thread)
{
	run(thread, FEED_INJECTS, receive_plain);
}

static void run_plain(struct fm_thread *thread)
{
	run(thread, FEED_PLAIN, receive_plain);
}

static void run_timed(struct fm_thread *thread)
{
	run(thread, FEED_TIMED, receive_plain);
}

static void run_closed(struct fm_thread *thread)
{
	run(thread, FEED_CLOSED, receive_plain);
}

static void run_open(struct fm_thread *thread)
{
	run(thread, FEED_OPEN, receive_plain);
}

static void run_replies(struct fm_thread *thread)
{
	run(thread, FEED_NONE, fm_replies_receive);
}

static void run_plain_calls(struct fm_thread *thread)
{
	run(thread, FEED_CALLS, fm_calls_receive);
}

static void run_closed_calls(struct fm_thread *thread)
{
	run(thread, FEED_CLOSED, fm_calls_receive);
}

static void run_open_calls(struct fm_thread *thread)
{
	run(thread, FEED_OPEN, fm_calls_receive);
}

static void choose_loop_of_calls(struct fm_thread *thread)
{
	if (thread->initiating == 0)
		thread->run = run_replies;
	else if (thread->shape.drive == FM_DRIVE_OPEN)
		thread->run = run_open_calls;
	else
		thread->run = fm_calls_are_plain(thread) ? run_plain_calls : run_closed_calls;
}

void fm_stream_choose_loop(struct fm_thread *thread)
{
	if (thread->shape.calls)
		choose_loop_of_calls(thread);
	else if (thread->shape.drive == FM_DRIVE_OPEN && thread->initiating > 0)
		thread->run = run_open;
	else if (!thread->shape.plain && thread->initiating > 0)
		thread->run = run_closed;
	else if (fm_shape_timed(&thread->shape))
		thread->run = run_timed;
	else
		thread->run = thread->shape.run > 1 ? run_injects : run_plain;
}
