#include "engine/pingpong.h"

#include "engine/account.h"
#include "engine/arrive.h"
#include "engine/credits.h"
#include "engine/loop.h"
#include "engine/post.h"
#include "engine/retire.h"

/* An idle thread reads the clock only this seldom, so that it is nearly always in a poll. */
enum { POLLS_PER_CLOCK_READ = 256, MARKS = 255 };

/* Known when each loop is compiled. */
enum variant {
	/* An inject of the same bytes each time, which leaves nothing to prepare or to track. */
	BARE = 1,
	WATCHED = 2, /* Writes, which are seen in memory. */
	COUNTER = 4, /* The clock is the CPU's counter. */
};

/* The ping's number: the initiator has counted it as sent, and the target as arrived. */
static uint64_t current_sequence(const struct fm_peer *peer)
{
	return (peer->outgoing ? peer->sender.sent : peer->position) - 1;
}

/* What ends a watched write. It is never the zero of new memory, nor what was there before. */
FM_HOT uint8_t next_mark(uint8_t mark)
{
	return (uint8_t)(mark == MARKS ? 1 : mark + 1);
}

FM_HOT void write_mark(const struct fm_thread *thread, const struct fm_peer *peer, char *buffer)
{
	uint8_t mark = peer->pingpong.mark;

	fm_buffer_poke(buffer + thread->shape.largest - 1, peer->outgoing ? next_mark(mark) : mark);
}

static ssize_t try_volley(struct fm_thread *thread, struct fm_peer *peer)
{
	const struct fm_shape *shape = &thread->shape;
	bool inject = shape->parts[0].injected;
	struct fm_transfer *transfer = &peer->tx.transfers[inject ? FM_VARIANT_QUIET : 0];
	struct fm_slot *slot = peer->tx.free;
	char *buffer = peer->tx.source;

	if (!slot || peer->tx.in_flight >= shape->tx_size)
		return FM_AGAIN;
	if (!shape->plain)
		buffer = fm_post_load(thread, peer, slot, transfer,
				      &(struct fm_stamp){.sequence = current_sequence(peer),
							 .handle = peer->remote.handle});
	if (shape->watched)
		write_mark(thread, peer, buffer);

	ssize_t result = fm_post(transfer, buffer, slot);

	if (result == 0 && !inject) {
		peer->tx.free = slot->next;
		peer->tx.in_flight++;
	}
	return result;
}

static void defer(struct fm_thread *thread, struct fm_peer *peer, ssize_t result)
{
	fm_thread_refused(thread, peer, peer->counts.tally, result);
	fm_peer_owe(thread, peer, FM_OWES_VOLLEY);
}

/* Sends the ping or pong that is due, or leaves it owed. */
static void send_volley(struct fm_thread *thread, struct fm_peer *peer)
{
	ssize_t result = try_volley(thread, peer);

	peer->owed &= ~(unsigned)FM_OWES_VOLLEY;
	peer->tx.refused = false;
	peer->tx.posted += result == 0;
	if (result != 0)
		defer(thread, peer, result);
}

FM_HOT void volley(struct fm_thread *thread, struct fm_peer *peer, unsigned variant)
{
	if (!(variant & BARE)) {
		send_volley(thread, peer);
		return;
	}
	if (variant & WATCHED)
		write_mark(thread, peer, peer->tx.source);

	ssize_t result = fm_post(&peer->tx.transfers[FM_VARIANT_QUIET], peer->tx.source, NULL);

	if (FM_UNLIKELY(result != 0))
		defer(thread, peer, result);
}

FM_HOT void ping(struct fm_thread *thread, struct fm_peer *peer, unsigned variant)
{
	if (!(variant & BARE))
		peer->sender.sent++;
	volley(thread, peer, variant);
	if (variant & BARE)
		peer->sender.sent++;
	peer->counts.tally->offered++;
	thread->quota--;
	thread->pinged = peer;
}

/* One reading ends a round trip and begins the next. All else waits until the ping has left. */
FM_HOT void take_pong(struct fm_thread *thread, struct fm_peer *peer, unsigned variant)
{
	uint64_t reading = variant & COUNTER ? fm_clock_ticks() : fm_clock_now(&thread->clock);

	if (FM_LIKELY(thread->quota > 0)) {
		ping(thread, peer->pingpong.next, variant);
	} else {
		thread->pinged = NULL;
		thread->attention_at = 0;
	}

	uint64_t now = variant & COUNTER ? fm_clock_at(&thread->clock, reading) : reading;

	thread->round_trip = now - thread->pinged_at;
	thread->pinged_at = thread->now = now;
	peer->position++;
	peer->counts.tally->completed++;
	peer->counts.tally->received++;
	if (peer->counts.tally == peer->counts.window) {
		thread->window.last_measured_at = now;
		/* Odd round trips are rounded up and down in turn, which keeps the mean. */
		fm_record(thread, peer, NULL, (thread->round_trip + (peer->position & 1)) / 2);
	}
}

FM_HOT void take_volley(struct fm_thread *thread, struct fm_peer *peer, unsigned variant)
{
	if (peer->outgoing)
		take_pong(thread, peer, variant);
	else
		volley(thread, peer, variant);
}

static void arrived(struct fm_thread *thread, struct fm_peer *peer)
{
	take_volley(thread, peer, thread->shape.watched ? WATCHED : 0);
}

static void lost(struct fm_thread *thread, struct fm_peer *peer)
{
	peer->position = peer->sender.sent;
	peer->counts.tally->completed++;
	peer->counts.tally->lost++;
	thread->pinged = NULL;
	thread->window.last_measured_at = thread->now = fm_clock_now(&thread->clock);
	thread->attention_at = 0;
}

static bool verify_watched(struct fm_thread *thread, struct fm_peer *peer, uint8_t mark)
{
	struct fm_stamp stamp = {.sequence = current_sequence(peer), .handle = peer->handle};

	if (mark != next_mark(peer->pingpong.mark)) {
		fm_thread_fail(thread, peer,
			       "verification failed: the last byte of write %ju from %s is wrong",
			       (uintmax_t)stamp.sequence, fm_thread_name_of(thread, peer));
		thread->records.spoilt = true;
		return false;
	}
	thread->records.verified_bytes++;
	return fm_verify(thread, peer, fm_peer_buffer(peer, FM_LANDING, 0),
			 thread->shape.largest - 1, &stamp);
}

FM_HOT bool watch(struct fm_thread *thread, unsigned variant)
{
	bool found = false;

	for (uint32_t i = 0; i < thread->peer_count; i++) {
		struct fm_peer *peer = thread->peers[i];
		uint8_t mark = fm_buffer_peek(peer->pingpong.watched);

		if (mark == peer->pingpong.mark)
			continue;
		peer->position += !peer->outgoing;
		if (!(variant & BARE) && thread->shape.verify &&
		    !verify_watched(thread, peer, mark))
			return false;
		peer->pingpong.mark = mark;
		take_volley(thread, peer, variant);
		found = true;
	}
	return found;
}

FM_HOT void handle(struct fm_thread *thread, const struct fm_completion *completion,
		   unsigned variant)
{
	struct fm_slot *slot = completion->context;

	if ((variant & BARE) &&
	    FM_LIKELY(!(completion->flags & FM_DONE_REMOTE_WRITE) &&
		      slot->kind == FM_SLOT_PLAIN_RECEIVE && !fm_is_control(completion))) {
		take_volley(thread, slot->peer, variant & ~(unsigned)WATCHED);
		fm_repost(thread, slot);
	} else if (completion->flags & FM_DONE_REMOTE_WRITE) {
		fm_arrive_write(thread, completion);
	} else {
		fm_thread_complete(thread, completion);
	}
}

FM_HOT void run(struct fm_thread *thread, unsigned variant)
{
	const struct fm_completion *completions = thread->completions;
	bool sources = !(variant & BARE) && thread->shape.sharing.demux == FM_DEMUX_SOURCE;

	if (!thread->pinged && thread->quota > 0) {
		thread->pinged_at = thread->now = fm_clock_now(&thread->clock);
		ping(thread, fm_draw_peer(thread), variant);
	}
	for (unsigned polls = 1;; polls++) {
		ssize_t count = fm_thread_poll(thread, sources);
		bool landed = (variant & WATCHED) && watch(thread, variant);

		for (ssize_t i = 0; i < count; i++)
			handle(thread, &completions[i], variant);
		if (FM_UNLIKELY(count < 0 && count != FM_AGAIN))
			fm_thread_poll_failed(thread, count);
		if (FM_UNLIKELY(fm_thread_owes(thread)))
			fm_controls_flush(thread);
		if (FM_UNLIKELY(thread->patient))
			fm_thread_pause(thread, count > 0 || landed);
		if (FM_UNLIKELY(polls % POLLS_PER_CLOCK_READ == 0 || thread->patient ||
				thread->attention_at == 0))
			thread->now = fm_clock_now(&thread->clock);
		if (FM_UNLIKELY(thread->now >= thread->attention_at))
			return;
	}
}

static void run_bare(struct fm_thread *thread)
{
	if (thread->clock.read)
		run(thread, BARE);
	else
		run(thread, BARE | COUNTER);
}

static void run_bare_watched(struct fm_thread *thread)
{
	if (thread->clock.read)
		run(thread, BARE | WATCHED);
	else
		run(thread, BARE | WATCHED | COUNTER);
}

static void run_any(struct fm_thread *thread)
{
	run(thread, thread->shape.watched ? WATCHED : 0);
}

void fm_pingpong_prepare(struct fm_thread *thread)
{
	const struct fm_shape *shape = &thread->shape;

	thread->hooks =
		(struct fm_generator_hooks){.arrived = arrived, .lost = lost, .retry = send_volley};
	for (uint32_t i = 0; i < thread->initiating; i++)
		thread->peers[i]->pingpong.next = thread->peers[(i + 1) % thread->initiating];
	/* The bare loop replies first and then reposts, which takes a second receive. */
	if (!shape->plain || !shape->parts[0].injected || shape->receives < 2 ||
	    shape->sharing.demux != FM_DEMUX_NONE)
		thread->run = run_any;
	else
		thread->run = shape->watched ? run_bare_watched : run_bare;
}
