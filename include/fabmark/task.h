/* One agent's work for one entry, as its worker drives it: traffic, or a shared state table. */
#ifndef FABMARK_TASK_H
#define FABMARK_TASK_H

#include <stdatomic.h>

#include "fabmark/clock.h"
#include "fabmark/fabric.h"
#include "fabmark/meter.h"
#include "fabmark/plan.h"

/* Shared by the agent, the worker and the tasks' threads. */
struct fm_signals {
	_Atomic uint64_t start_at; /* On the measuring clock; 0 until it is known. */
	atomic_bool stop;	   /* Close the window now, in good order. */
	/*
	 * Tasks add one per connection made and per peer first heard, and the worker adds one when
	 * other agents do. A change renews every wait for those.
	 */
	_Atomic uint64_t progress;
};

/* The domains that entries with `domain: agent` have in common. The worker closes them. */
struct fm_common_domain {
	struct fm_domain *domain;
	struct fm_needs needs; /* Of all those entries together. */
};

/* Of a batch of a collective's iterations: the most that any rank saw. */
struct fm_batch_outcome {
	uint64_t stop;	     /* Not 0 if the run is to end early. */
	uint64_t elapsed_ns; /* Since the warm-up began. */
	uint64_t span_ns;
};

/* Where the rails of one rank wait for each other, so that they run one collective. */
struct fm_rail_meeting {
	_Atomic uint64_t arrivals;
	_Atomic uint64_t agreements; /* Which the first rail has reached with the other ranks. */
	struct fm_batch_outcome outcome; /* The last of those. */
};

/* All of it outlives the task. */
struct fm_task_setup {
	const struct fm_task *task;
	uint32_t ordinal; /* Among the tasks of its agent. */
	const struct fm_offer *offer;
	const struct fm_memory_kind *memory; /* Of payloads. NULL for the host's. */
	struct fm_gpu_device *gpu;	     /* If not NULL, payloads are there instead. */
	const struct fm_clock *clock;
	struct fm_signals *signals;
	const json_t *names;		 /* Agents' names, by their number as text. */
	struct fm_meter *meters;	 /* One per thread. */
	struct fm_common_domain *common; /* NULL unless the task asks for it. */
	struct fm_rail_meeting *rails;	 /* NULL unless the task has `rails` above 1. */
	bool crowded;			 /* Yield the CPU whenever idle. */
	bool shares_thread;		 /* A step must be a single poll, and never sleep. */
	struct fm_notices *notices;	 /* Only for use outside `step`. */
	/* To be called now and then during long work outside `step`. */
	void (*beat)(void *argument);
	void *beat_context;
};

enum fm_thread_state {
	FM_THREAD_PROBING, /* Exchanging a first message with each peer. */
	FM_THREAD_READY,   /* Waiting for the start, or running. */
	FM_THREAD_DONE,	   /* Only serving its peers. */
	FM_THREAD_FAILED,
};

struct fm_failure {
	struct fm_error error;
	int64_t peer; /* The agent suspected, or FM_UNKNOWN. */
	bool stalled; /* Nothing, or nothing more, came from that peer, and no call said why. */
};

/* Only `step` is called from the task's own threads, and only while nothing else is called. */
struct fm_task_kind {
	/* Adds what the task needs of a domain to `needs`. */
	void (*needs)(const struct fm_task_setup *setup, struct fm_needs *needs);
	/*
	 * Adds the addresses for its peers, with fm_address_message_add. Even if it fails, *task
	 * must be closed.
	 */
	int (*open)(const struct fm_task_setup *setup, void **state,
		    struct fm_address_message *addresses, struct fm_error *error);
	int (*deliver)(void *state, uint32_t from, const json_t *body, const json_t *detail,
		       struct fm_error *error);
	/*
	 * Called again and again, without waiting, once all addresses are delivered: 1 when all is
	 * connected, 0 while *waiting_for is not.
	 */
	int (*connect)(void *state, uint32_t *waiting_for, struct fm_error *error);
	/* Works for up to some tens of milliseconds, or until the state changes. */
	enum fm_thread_state (*step)(void *state, uint32_t thread, struct fm_failure *failure);
	/*
	 * After the threads have ended, in whatever state: settles the meters and adds to the
	 * report what they do not hold (see fm_meter_report).
	 */
	void (*report)(void *state, struct fm_report *report);
	void (*close)(void *state);
};

extern const struct fm_task_kind fm_traffic_task, fm_sst_task;

/*
 * The --rx-size to ask for, with a notice if it is raised. A provider may take two entries for a
 * one-sided operation, and one beside the two multi-receive buffers; with fewer it stalls.
 */
static inline uint64_t fm_task_rx_size(const struct fm_settings *settings, unsigned ops,
				       struct fm_notices *notices)
{
	bool multi = settings->multi_recv && (ops & FM_OPS_MESSAGE);
	uint64_t least = multi ? 3 : 1 + ((ops & FM_OPS_REMOTE_MEMORY) != 0);

	if (settings->rx_size == 0 || settings->rx_size >= least)
		return settings->rx_size;
	fm_notice(notices, "rx-size-raised", "--rx-size %ju was raised to %ju, the least that %s",
		  (uintmax_t)settings->rx_size, (uintmax_t)least,
		  multi ? "--multi-recv needs" : "one-sided operations need");
	return least;
}

/* The agent as the user named it. */
static inline const char *fm_task_peer_name(const struct fm_task_setup *setup, uint32_t agent)
{
	char number[16];

	fm_print(number, sizeof(number), "%u", agent);
	const char *name = json_string_value(json_object_get(setup->names, number));

	return name ? name : "a peer";
}

#endif
