/*
 * A lane is one thread's share of an entry's links, and its progress through the phases.
 * Nothing that it calls while running allocates, locks or looks up a setting.
 */
#ifndef FABMARK_ENGINE_LANE_H
#define FABMARK_ENGINE_LANE_H

#include <poll.h>

#include "engine/link.h"
#include "fabmark/random.h"
#include "fabmark/task.h"

#define FM_HOT static inline __attribute__((always_inline))

enum {
	FM_BURST = 64, /* Completions to a poll, and posts between two polls. */
	FM_MAX_CAUSES = 8,
};

enum fm_phase {
	FM_PHASE_NEW,
	FM_PHASE_PROBE,
	FM_PHASE_WAIT,
	FM_PHASE_WARM,
	FM_PHASE_SETTLE, /* Until the target has all of the warm-up. */
	FM_PHASE_MEASURE,
	FM_PHASE_PACE,	 /* An open loop's warm-up, window and cool-down, which do not pause. */
	FM_PHASE_ROUNDS, /* Likewise an incast's. */
	FM_PHASE_CLOSE,	 /* Until the target has all of the window. */
	FM_PHASE_LINGER, /* For late datagrams. */
	FM_PHASE_RECOUNT,
	FM_PHASE_COOL,
	FM_PHASE_FINISH,
	FM_PHASE_SERVE,
	FM_PHASE_FAILED,
};

/* Operations of one part that are offered together. Once begun, it is posted to its end. */
struct fm_batch {
	struct fm_link *link;
	uint64_t scheduled;
	uint32_t left;
	uint8_t part;
	bool measured;
};

/* An open loop's arrivals, and those that wait for room. Times count from `origin`. */
struct fm_schedule {
	enum fm_arrival arrival;
	enum { FM_WARMING, FM_MEASURING, FM_COOLING, FM_ENDED } stage;
	uint64_t origin, next_at;
	double gap, offset, length; /* The stage ends before an offset of `length`. */
	uint64_t arrivals;
	struct fm_batch *backlog;
	uint64_t capacity, head, count;
};

struct fm_source {
	struct fm_link **links;
	uint32_t link_count;
};

struct fm_incast {
	struct fm_source *sources; /* Of this agent as a sink; a round's come first. */
	struct fm_link **links;
	uint32_t source_count, degree, arrived;
	struct fm_link *next_sink;
	uint64_t finished_sinks; /* In a row, before the turn came here. */
	bool is_sink, has_turn, owes_turn, in_round, measured, finished;
	uint64_t round, measured_rounds, most_rounds, began_at, rest_until;
	uint32_t sinks_to_stop; /* Links on which this agent, as a source, still awaits a STOP. */
	struct fm_histogram *round_times;
};

struct fm_traced {
	uint64_t scheduled, posted, completed;
	uint32_t flow, part;
};

struct fm_lane {
	/* Every turn. */
	void (*run)(struct fm_lane *lane); /* Turns until `attention_at`. */
	struct fm_cq_reader reader;
	struct fm_clock clock;
	uint64_t now;
	uint64_t attention_at; /* 0 to attend after every turn. */
	uint64_t quota;	       /* Operations that this phase may still offer. */
	uint32_t in_flight;
	struct fm_link *first_ready, *last_ready;
	struct fm_link *pending; /* Links that have come to owe a note. */
	struct fm_link *first_waiting,
		*last_waiting; /* Those that could not yet pay, or await an answer. */
	uint32_t waiting;
	struct fm_slot *unposted; /* Receives that the provider refused. */
	struct fm_meter *meter;
	bool busy;		/* This turn posted, or has something to try again. */
	bool detailed;		/* Samples also go to flows, parts or a trace. */
	bool patient;		/* There is more to do when idle than to poll again. */
	struct fm_link *pinged; /* The link whose pong is awaited. */
	uint64_t pinged_at, round_trip;
	struct fm_shape shape;

	struct fm_batch batch;
	struct fm_batch drawn; /* A closed loop's next, not offered until it fits. */
	bool at_random;
	struct fm_random random;
	struct fm_schedule schedule;
	struct fm_incast incast;

	enum fm_phase phase;
	bool asked;   /* This phase has put its question to every link. */
	bool resting; /* No traffic is due, so it sleeps between polls. */
	bool always_patient;
	bool window_timed, window_closed;
	bool spoilt;	    /* Data was wrong, so the figures must not be given. */
	uint64_t allowance; /* Of each link, after each confirmation. */
	uint64_t phase_ends, origin, chores_at, drain_ends;
	uint64_t questioned_at; /* When a question last came. */
	uint64_t window_quota, last_measured_at, drained_at;
	uint32_t unconfirmed;
	uint32_t unprobed;	       /* Links whose first message has yet to pass. */
	uint64_t seen_progress;	       /* signals->progress at the last look. */
	uint32_t heard[FM_NOTE_KINDS]; /* Incoming links on which each kind has come. */
	enum fm_note_kind usage_note;  /* The last that made a target read its CPU time. */

	const struct fm_task_setup *setup;
	const struct fm_settings *settings;
	struct fm_link *all_links; /* The task's, by handle. */
	uint32_t all_link_count;
	struct fm_link **links; /* Those that initiate data come first. */
	uint32_t link_count, initiating, incoming;
	uint32_t rank, ranks; /* Among the task's lanes that initiate. */
	uint32_t turn, swept;

	struct fm_domain *domain;
	struct fm_cq **cqs;
	struct fm_cq_reader *readers;
	struct pollfd *descriptors;
	uint32_t cq_count, cq_turn, idle_polls;
	struct fm_endpoint *shared_rx;
	struct fm_inbox shared_inbox;

	struct fm_histogram *service, *part_latency, *flow_latency;
	struct fm_traced *trace;
	uint64_t traced, trace_limit, verified_bytes;
	struct {
		char text[160];
		uint64_t count;
	} causes[FM_MAX_CAUSES];
	struct fm_failure failure;
};

/* lane.c */
void fm_lane_prepare(struct fm_lane *lane, bool several_flows);
/* Starts the random draws and the rotation over links from their beginning. */
void fm_lane_reset_draws(struct fm_lane *lane);
void fm_lane_free(struct fm_lane *lane);
/* Keeps the first failure. `link` may be NULL. */
void fm_lane_fail(struct fm_lane *lane, const struct fm_link *link, const char *format, ...)
	FM_PRINTF(3, 4);
/* Likewise for a wait that ran out. The text says only what was seen; the leader adds advice. */
void fm_lane_fail_stalled(struct fm_lane *lane, const struct fm_link *link, const char *format, ...)
	FM_PRINTF(3, 4);
/* Nothing at all has come over the link. */
void fm_lane_fail_silent(struct fm_lane *lane, const struct fm_link *link);
const char *fm_lane_peer_name(const struct fm_lane *lane, const struct fm_link *link);
/* Deals with a post that did not succeed. */
void fm_lane_refused(struct fm_lane *lane, struct fm_link *link, struct fm_tally *tally,
		     ssize_t result);
/* Ends each turn of a patient lane: takes the next queue, and if all are idle yields or sleeps. */
void fm_lane_pause(struct fm_lane *lane, bool completed);

/* phases.c */
enum fm_thread_state fm_lane_step(struct fm_lane *lane);
/* Adds time to the window's opening, or gives FM_NEVER if the window is a count. */
uint64_t fm_lane_window_end(const struct fm_lane *lane, uint64_t begin);

/* chores.c: the watchdog, late credits and lost notes. */
void fm_lane_chores(struct fm_lane *lane);

/* stream.c and echo.c */
void fm_stream_choose_loop(struct fm_lane *lane);
void fm_echo_choose_loop(struct fm_lane *lane);
/* Sends the ping or pong that is due on a link, or leaves it owed. */
void fm_echo_volley(struct fm_lane *lane, struct fm_link *link);
/* A ping or pong has arrived, and has been checked. */
void fm_echo_arrived(struct fm_lane *lane, struct fm_link *link);
/* The answer to a later question has come without the pong. */
void fm_echo_lost(struct fm_lane *lane, struct fm_link *link);

/* post.c: operations that are not plain. */
void fm_post_closed_loop(struct fm_lane *lane);
/* Makes a payload ready and aims the transfer. Returns the buffer to post. */
char *fm_post_load(struct fm_lane *lane, struct fm_link *link, struct fm_slot *slot,
		   struct fm_transfer *transfer, const struct fm_stamp *stamp);
bool fm_post_has_room(const struct fm_lane *lane, const struct fm_batch *batch);
/* Posts the rest of lane->batch, and says whether it could. */
bool fm_post_batch(struct fm_lane *lane);
uint8_t fm_draw_part(struct fm_lane *lane);
struct fm_link *fm_draw_link(struct fm_lane *lane);
/* The link has posted all that it was allowed to. */
void fm_post_allowance_spent(struct fm_lane *lane, struct fm_link *link);

/* schedule.c */
void fm_schedule_prepare(struct fm_lane *lane);
void fm_schedule_start(struct fm_lane *lane, uint64_t at);
void fm_schedule_stop(struct fm_lane *lane);
void fm_schedule_feed(struct fm_lane *lane);
/* Counts what is still in the backlog as dropped. */
void fm_schedule_abandon(struct fm_lane *lane);

/* incast.c */
void fm_incast_prepare(struct fm_lane *lane);
void fm_incast_hear(struct fm_lane *lane, struct fm_link *link, enum fm_note_kind kind,
		    const struct fm_note *note);
void fm_incast_attend(struct fm_lane *lane);
bool fm_incast_is_over(const struct fm_lane *lane);

/* retire.c: whatever the short loops do not handle themselves. */
void fm_lane_complete(struct fm_lane *lane, const struct fm_completion *completion);
void fm_lane_poll_failed(struct fm_lane *lane, ssize_t result);
/* The target has counted everything before `position`. */
void fm_link_credit(struct fm_lane *lane, struct fm_link *link, uint64_t position);

/* arrive.c */
void fm_arrive_message(struct fm_lane *lane, struct fm_slot *slot,
		       const struct fm_completion *completion);
void fm_arrive_write(struct fm_lane *lane, const struct fm_completion *completion);
/* Verifies and counts the write with this stamp. */
void fm_arrive_landed(struct fm_lane *lane, struct fm_link *link, struct fm_stamp stamp);
void fm_repost_refused(struct fm_lane *lane, struct fm_slot *slot, ssize_t result);
/* Fails the lane, and says so, unless the payload is right. */
bool fm_verify(struct fm_lane *lane, const struct fm_link *link, const char *payload, size_t size,
	       const struct fm_stamp *stamp);

/* notes.c */
void fm_link_ask(struct fm_lane *lane, struct fm_link *link, enum fm_note_kind question);
void fm_note_hear(struct fm_lane *lane, struct fm_link *link, enum fm_note_kind kind,
		  const struct fm_note *note);
void fm_notes_flush(struct fm_lane *lane);

/* overlap.c: for initiating links. */
void fm_link_prepare_progress(const struct fm_lane *lane, struct fm_link *link);
/* Just before the window opens, if the warm-up has not drained. */
void fm_link_open_loaded(struct fm_lane *lane, struct fm_link *link);
void fm_link_open_progress(const struct fm_lane *lane, struct fm_link *link);
/* These two do nothing in an entry with a single flow. */
void fm_link_sample_progress(const struct fm_lane *lane, struct fm_link *link);
void fm_link_end_progress(const struct fm_lane *lane, struct fm_link *link);
/* Bytes of the plain writes that it has posted. */
uint64_t fm_link_written_bytes(const struct fm_shape *shape, const struct fm_link *link);
/* Operations from one chance of a marker to the next. It serves as the links' allowance. */
uint64_t fm_marker_stride(const struct fm_shape *shape);
void fm_link_post_marker(struct fm_lane *lane, struct fm_link *link);
void fm_link_marker_landed(const struct fm_lane *lane, struct fm_slot *slot);

/* account.c */
/* How many of a part's operations are known to have arrived, the warm-up's included. */
uint64_t fm_link_delivered(const struct fm_link *link, size_t part);
void fm_record_details(struct fm_lane *lane, const struct fm_link *link, const struct fm_slot *slot,
		       uint64_t ns);
void fm_link_add_part(const struct fm_link *link, size_t part, struct fm_tally *total);
void fm_link_add_parts(const struct fm_link *link, struct fm_tally *total);
struct fm_tally fm_lane_tally(const struct fm_lane *lane);
void fm_lane_count_cause(struct fm_lane *lane, const char *cause);
/* Sets the end of the window, for the lane and for each link. */
void fm_lane_time_window(struct fm_lane *lane);
/* Counts what is unfinished and stops counting. Does nothing the second time. */
void fm_lane_close_window(struct fm_lane *lane);

/* report.c */
void fm_lanes_report(const struct fm_lane *lanes, size_t count, json_t *report);

FM_HOT void fm_link_owe(struct fm_lane *lane, struct fm_link *link, unsigned what)
{
	link->owed |= what;
	if (link->pending)
		return;
	link->pending = true;
	link->next_pending = lane->pending;
	lane->pending = link;
}

/* Queues an initiating link that may have room again. */
FM_HOT void fm_link_wake(struct fm_lane *lane, struct fm_link *link)
{
	if (link->ready)
		return;
	link->ready = true;
	link->next_ready = NULL;
	if (lane->first_ready)
		lane->last_ready->next_ready = link;
	else
		lane->first_ready = link;
	lane->last_ready = link;
}

FM_HOT void fm_lane_pop_ready(struct fm_lane *lane)
{
	lane->first_ready->ready = false;
	lane->first_ready = lane->first_ready->next_ready;
}

/* How many operations the link's queue, allowance and (if they are seen) credits have room for. */
FM_HOT uint64_t fm_link_room(const struct fm_shape *shape, const struct fm_link *link, bool seen)
{
	uint64_t room = link->in_flight < shape->depth ? shape->depth - link->in_flight : 0;

	room = FM_MIN(room, link->allowance);
	return seen ? FM_MIN(room, link->credits - (link->sent - link->position)) : room;
}

/*
 * On a lossy link a question cannot wait for a credit. Those that the spare receives cannot hold
 * take the place of data until they are known to be past, or else the target would drop the data.
 */
FM_HOT bool fm_link_questions_block(const struct fm_shape *shape, const struct fm_link *link,
				    uint64_t count)
{
	uint64_t questions = link->detail - link->past_question;

	return shape->lossy &&
	       link->sent - link->position + questions + count > link->credits + shape->spare;
}

FM_HOT void fm_slot_release(struct fm_slot *slot)
{
	slot->next = slot->link->free;
	slot->link->free = slot;
}

/* Makes the completion of this slot vouch for the link's quiet operations. */
FM_HOT void fm_slot_cover(const struct fm_shape *shape, struct fm_slot *slot)
{
	struct fm_link *link = slot->link;

	slot->injects = shape->unsignalled ? 0 : link->quiet;
	slot->unsignalled = link->unsignalled;
	link->unsignalled = NULL;
	link->quiet = 0;
}

FM_HOT void fm_slot_make_plain(struct fm_slot *slot)
{
	slot->kind = FM_SLOT_PLAIN_OP;
	slot->group = slot->link;
}

FM_HOT struct fm_tally *fm_batch_tally(const struct fm_batch *batch)
{
	return (batch->measured ? batch->link->window : batch->link->unmeasured) + batch->part;
}

FM_HOT void fm_repost(struct fm_lane *lane, struct fm_slot *slot)
{
	ssize_t result = fm_post(slot->transfer, slot->buffer, slot);

	if (FM_UNLIKELY(result != 0))
		fm_repost_refused(lane, slot, result);
}

FM_HOT bool fm_is_note(const struct fm_shape *shape, const struct fm_completion *received)
{
	return received->length - shape->received_note_length < FM_NOTE_KINDS;
}

FM_HOT bool fm_lane_owes(const struct fm_lane *lane)
{
	return ((uintptr_t)lane->pending | (uintptr_t)lane->first_waiting |
		(uintptr_t)lane->unposted) != 0;
}

/* At the target, after the position has moved. */
FM_HOT void fm_link_consider_credit(struct fm_lane *lane, struct fm_link *link)
{
	if (FM_UNLIKELY(link->position >= link->credit_due)) {
		link->credit_due = UINT64_MAX;
		fm_link_owe(lane, link, 1U << FM_NOTE_CREDIT);
	}
}

/* `slot` is NULL for a ping. */
FM_HOT void fm_record(struct fm_lane *lane, const struct fm_link *link, const struct fm_slot *slot,
		      uint64_t ns)
{
	fm_histogram_add(lane->meter->latency, ns);
	if (FM_UNLIKELY(lane->detailed))
		fm_record_details(lane, link, slot, ns);
}

FM_HOT bool fm_link_measures(const struct fm_link *link, const struct fm_tally *tally)
{
	return tally >= link->window;
}

#endif
