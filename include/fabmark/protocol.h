/*
 * What the leader asks of a worker. Every message is a JSON object with a "type". Tallies and
 * histograms are in the forms of tally.h and histogram.h.
 *
 * survey                    -> survey {host, libfabric, variables{FI_*}, topology, offers[],
 *                                      absent[], speeds{INTERFACE: bits a second}}
 * routes {queries[]}        -> routes {routes[]}, in the forms of route.h
 * checkup {survey}          -> checkup {checks[], mtus{}}: `doctor` on that host, given its survey
 * facts {listen}            -> facts {resources, ports}, in the forms of diagnosis.h, at any time.
 *                              After the start it halts the traffic, as `collect` does.
 *                              With `listen`, an address, it answers probes there until it ends.
 * probe {from, to, ports, prefer_tcp, patience_ns}
 *                           -> probe {probe}, as fm_reach_probe gives it
 * open {names{"AGENT": name}, tasks[{task, offer, cpus[], node, crowded, watch, share_thread}]}
 *                           -> opened {addresses[{task, to, body}]}
 * connect {addresses[{task, from, body, detail}]}
 *                           -> ready, once data has passed between it and each of its peers
 * progress                     No reply. A worker that is slow to open or connect sends it while it
 *                              gets on, and the leader passes it to those that wait.
 * ping                      -> pong {now_ns}, on the worker's own monotonic clock
 * start {at_ns}             -> any number of interval {task, index, begin_ns, kind, tally,
 *                              latency}, then done, once it initiates nothing more. It goes on
 *                              serving its peers.
 * stop                         No reply: windows close early but in good order, and done follows.
 * collect                   -> report {tasks[]}. Whatever still runs is halted first.
 * close                     -> closed. Sent when all have reported, as a close can hurt a peer.
 *
 * A worker has one task to each traffic entry that it takes part in, and `task` in its messages
 * counts those; the leader maps addresses from the sender's numbers to the addressee's. `names`
 * holds the agent and its peers. Several intervals may bear one index, and add up. Index 0 starts
 * at at_ns + delay + warm-up. `watch` says whose counters to read around the case; see counters.h.
 *
 * Each of a task's threads has a CPU in `cpus`. Among the tasks with `share_thread`, all that have
 * the same CPU are run by one thread in turns of one poll each.
 *
 * From `opened` until `collect` the agent acts for the worker (see segment.h): it takes `ping`,
 * `start` and `stop`, and sends `interval` and `done`.
 *
 * In place of any reply, or while running, a worker may send error {fault, text, task, peer}:
 * `fault` is an enum fm_fault, and `task` and `peer` (the agent that it suspects) may be absent.
 * A failure comes with `resources`. If data stopped without a reason it has `stalled`, the
 * provider's `advice` and, during a run, `moving`: the bytes a second that its device still
 * carried. If it had been ready it still answers collect. Its agent is then told to replace it.
 */
#ifndef FABMARK_PROTOCOL_H
#define FABMARK_PROTOCOL_H

#include <jansson.h>

#include "fabmark/clock.h"
#include "fabmark/row.h"

/* The agent and the worker can each be the one to notice. It takes the provider's name. */
#define FM_PROVIDER_HUNG \
	"%s hung: a call into the provider did not return; try another provider or version of " \
	"libfabric"

static inline json_t *fm_pong(void)
{
	return json_pack("{ss sI}", "type", "pong", "now_ns", (json_int_t)fm_monotonic());
}

int fm_worker_main(int socket);

/* A worker may execute the program again, with this and its socket's number as the arguments. */
#define FM_WORKER_ARGUMENT "--as-worker"
int fm_worker_resume(const char *socket);

/* A count that a message may leave out. */
static inline uint64_t fm_or_zero(int64_t count)
{
	return count > 0 ? (uint64_t)count : 0;
}

/* In the forms of tally.h and histogram.h. */
struct fm_measured {
	json_t *tally, *latency;
};

/* Several intervals may have one index, and add up. Index 0 starts at at_ns + delay + warm-up. */
struct fm_interval_message {
	int64_t task, index;
	int64_t begin_ns; /* Of the window, from at_ns, if it is known. */
	char *kind;	  /* From fm_latency_kind_names; absent if untimed. */
	struct fm_measured measured;
};

/* As in struct fm_flow_run. */
struct fm_report_run {
	int64_t begin_ns, idle_from_ns;
	bool loaded;
	json_t *progress; /* A list, in the form of progress.h. */
};

struct fm_report_flow {
	int64_t flow, end_ns;
	struct fm_measured measured; /* Without a latency if the report's is this flow's alone. */
	struct fm_report_run run;    /* Only if the entry has several flows. */
};

/* What one task measured in one repeat. Times count from at_ns. */
struct fm_report {
	int64_t begin_ns, end_ns;	   /* Its window; absent if it measured nothing. */
	char *kind;			   /* As for an interval. */
	struct fm_measured measured;	   /* Of all that it initiated. */
	json_t *service;		   /* A histogram of post to completion, in an open loop. */
	json_t *rounds;			   /* A histogram of an incast sink's round times. */
	FM_LIST(struct fm_measured) parts; /* Only for a mix. */
	FM_LIST(struct fm_report_flow) flows;
	FM_LIST(struct fm_row_traced) trace;
	json_t *errors; /* Counts of failed operations, by cause. */
	int64_t verified_bytes;
	bool spoilt;	  /* Data was wrong, so the row must give no rate or latency. */
	json_t *counters; /* Their change over the case, as fm_counters_to_json gives it. */
	struct fm_row_notices notices;
	struct fm_row_details details;
	/* Where each member of a table counts every round, the row takes the highest one's count.
	 */
	int64_t priority;
	struct fm_row_applied applied;
	/* The row's end, to which the leader adds the placement, the path and the figures. */
	struct fm_row_end end;
};

struct fm_report_message {
	FM_LIST(struct fm_report) tasks;
};

/* A provider that a survey found no offer of. */
struct fm_survey_absence {
	char *provider, *kind, *reason;
};

/* The part of a survey that is not for placement. */
struct fm_survey_summary {
	char *host, *libfabric;
	json_t *variables;
	FM_LIST(struct fm_survey_absence) absent;
};

FM_DECLARE_SCHEMA(fm_measured);
FM_DECLARE_SCHEMA(fm_interval_message);
FM_DECLARE_SCHEMA(fm_report_run);
FM_DECLARE_SCHEMA(fm_report_flow);
FM_DECLARE_SCHEMA(fm_report);
FM_DECLARE_SCHEMA(fm_report_message);
FM_DECLARE_SCHEMA(fm_survey_absence);
FM_DECLARE_SCHEMA(fm_survey_summary);

#endif
