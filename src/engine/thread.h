/*
 * One measuring thread's state: its peers, its queues, and who is ready to post or is owed a
 * control message. Nothing that it calls while running allocates, locks or looks up a setting.
 */
#ifndef FABMARK_ENGINE_THREAD_H
#define FABMARK_ENGINE_THREAD_H

#include <poll.h>

#include "engine/generator.h"
#include "engine/lifecycle.h"
#include "fabmark/task.h"

enum {
	FM_BURST = 64, /* Completions per poll, and posts between two polls. */
	FM_MAX_CAUSES = 8,
};

/* What waits to be sent besides operations. */
struct fm_thread_controls {
	struct fm_peer *pending; /* Peers that have come to be owed a control message. */
	/* Those that could not yet be sent it, or whose acknowledgement is awaited. */
	struct fm_peer *first_waiting, *last_waiting;
	uint32_t waiting;
	struct fm_slot *unposted; /* Receives that the provider refused. */
};

struct fm_thread_probes {
	/* As an initiator. */
	bool sent;	      /* This phase has probed every peer, or deferred its probe. */
	uint32_t deferred;    /* Peers whose probe waits until their queue is posted. */
	uint32_t unconfirmed; /* Peers whose probe has yet to be confirmed. */
	struct fm_probe_wait first;

	/* As a target. */
	uint32_t heard[FM_CONTROL_TYPES]; /* Incoming peers from which each type has come. */
	uint64_t heard_at;
	enum fm_control_type usage; /* The last type that made it read its CPU time. */
};

struct fm_thread_timers {
	uint64_t due_at;
	uint32_t next_peer;
};

struct fm_thread_queues {
	struct fm_cq **cqs;
	struct fm_cq_reader *readers;
	struct pollfd *descriptors; /* NULL unless it sleeps on them. */
	uint32_t count, turn, idle_polls;
};

struct fm_thread_window {
	bool timed, closed;
	uint64_t quota, last_measured_at, drained_at, drain_ends;
};

struct fm_traced {
	uint64_t scheduled, posted, completed;
	uint32_t flow, part;
};

struct fm_thread_records {
	struct fm_histogram *service, *part_latency, *flow_latency, *round_times;
	struct fm_traced *trace;
	uint64_t traced, trace_limit, verified_bytes;
	uint64_t iterations; /* Of a collective or a matrix, at the one rank that counts them. */
	bool spoilt;	     /* Data was wrong, so the figures must not be given. */
	struct {
		char text[160];
		uint64_t count;
	} causes[FM_MAX_CAUSES];
};

/* Where each call goes to several servers. */
struct fm_fan_out {
	/* Stands for all of them. It has the backlog and counts calls; they count requests. */
	struct fm_peer *caller;
	struct fm_peer **servers; /* Those of the next call come first. */
	uint64_t turn;
	struct fm_random random;
};

struct fm_thread {
	/* Every turn. */
	void (*run)(struct fm_thread *thread); /* Turns until `attention_at`. */
	struct fm_cq_reader reader;
	struct fm_clock clock;
	uint64_t now;
	uint64_t attention_at; /* 0 to attend after every turn. */
	uint64_t quota;	       /* Operations that this phase may still offer. */
	uint32_t in_flight;
	uint32_t posts_per_turn; /* Of a peer, when several are ready. */
	struct fm_peer *first_ready, *last_ready;
	struct fm_thread_controls controls;
	struct fm_meter *meter;
	bool busy;		/* This turn posted, or has something to try again. */
	bool detailed;		/* Samples also go to flows, parts or a trace. */
	bool patient;		/* There is more to do when idle than to poll again. */
	struct fm_peer *pinged; /* The peer whose pong is awaited. */
	uint64_t pinged_at, round_trip;
	struct fm_shape shape;

	struct fm_generator_hooks hooks;
	struct fm_generator generator;

	enum fm_thread_phase phase;
	bool resting; /* No traffic is due, so it sleeps between polls. */
	bool always_patient;
	uint64_t phase_ends, origin;
	struct fm_thread_probes probes;
	struct fm_thread_timers timers;
	struct fm_thread_window window;

	const struct fm_task_setup *setup;
	const struct fm_settings *settings;
	struct fm_peer *all_peers; /* The task's, by handle. */
	uint32_t all_peer_count;
	struct fm_peer **peers; /* Those that it initiates data to come first. */
	uint32_t peer_count, initiating, incoming;

	struct fm_thread_queues queues;
	struct fm_thread_records records;
	struct fm_fan_out fan_out;
	struct fm_failure failure;
	struct fm_staging *stage; /* Only with --staged. */

	/* What the last poll gave. The sources are there only with FM_DEMUX_SOURCE. */
	struct fm_completion completions[FM_BURST + 1]; /* With room for an end mark. */
	uint64_t sources[FM_BURST];
	char margin[FM_CACHE_LINE];
};

/* Keeps the first failure. `peer` may be NULL. */
void fm_thread_fail(struct fm_thread *thread, const struct fm_peer *peer, const char *format, ...)
	FM_PRINTF(3, 4);
/* Likewise for a wait that ran out. The text says only what was seen; the leader adds advice. */
void fm_thread_fail_stalled(struct fm_thread *thread, const struct fm_peer *peer,
			    const char *format, ...) FM_PRINTF(3, 4);
/* Fails it for a message that cannot be right. */
void fm_thread_reject(struct fm_thread *thread, const struct fm_peer *peer, const char *what);
/* Nothing at all has come from the peer. */
void fm_thread_fail_silent(struct fm_thread *thread, const struct fm_peer *peer);
const char *fm_thread_name_of(const struct fm_thread *thread, const struct fm_peer *peer);
/* Deals with a post that did not succeed. */
void fm_thread_refused(struct fm_thread *thread, struct fm_peer *peer, struct fm_tally *tally,
		       ssize_t result);
void fm_repost_refused(struct fm_thread *thread, struct fm_slot *slot, ssize_t result);
/* Byte `at` of the `size` that came from the peer is wrong. */
void fm_thread_fail_corrupt(struct fm_thread *thread, const struct fm_peer *peer, size_t at,
			    size_t size);
/* Fails the thread, and says so, unless the payload is right. */
bool fm_verify(struct fm_thread *thread, const struct fm_peer *peer, const char *payload,
	       size_t size, const struct fm_stamp *stamp);

FM_HOT ssize_t fm_thread_poll(struct fm_thread *thread, bool sources)
{
	return sources ? fm_cq_poll_from(&thread->reader, thread->completions, FM_BURST,
					 thread->sources)
		       : fm_cq_poll(&thread->reader, thread->completions, FM_BURST);
}

FM_HOT void fm_repost(struct fm_thread *thread, struct fm_slot *slot)
{
	ssize_t result = fm_post(slot->transfer, slot->buffer, slot);

	if (FM_UNLIKELY(result != 0))
		fm_repost_refused(thread, slot, result);
}

FM_HOT void fm_peer_owe(struct fm_thread *thread, struct fm_peer *peer, unsigned what)
{
	peer->owed |= what;
	if (peer->pending)
		return;
	peer->pending = true;
	peer->next_pending = thread->controls.pending;
	thread->controls.pending = peer;
}

FM_HOT bool fm_thread_owes(const struct fm_thread *thread)
{
	return ((uintptr_t)thread->controls.pending | (uintptr_t)thread->controls.first_waiting |
		(uintptr_t)thread->controls.unposted) != 0;
}

/* Queues a peer that may have room for operations again. */
FM_HOT void fm_peer_wake(struct fm_thread *thread, struct fm_peer *peer)
{
	if (peer->sender.ready)
		return;
	peer->sender.ready = true;
	peer->sender.next_ready = NULL;
	if (thread->first_ready)
		thread->last_ready->sender.next_ready = peer;
	else
		thread->first_ready = peer;
	thread->last_ready = peer;
}

FM_HOT void fm_thread_pop_ready(struct fm_thread *thread)
{
	thread->first_ready->sender.ready = false;
	thread->first_ready = thread->first_ready->sender.next_ready;
}

/* Whether the target has all that was offered before this phase's probe. */
static inline bool fm_peer_is_confirmed(const struct fm_thread *thread, const struct fm_peer *peer)
{
	return thread->probes.sent && !peer->sender.unconfirmed && !peer->queue.probe;
}

static inline bool fm_thread_is_confirmed(const struct fm_thread *thread)
{
	return thread->probes.sent && thread->probes.unconfirmed + thread->probes.deferred == 0;
}

#endif
