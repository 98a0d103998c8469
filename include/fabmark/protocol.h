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
 * collect                   -> report {tasks[REPORT]}. Whatever still runs is halted first.
 * close                     -> closed. Sent when all have reported, as a close can hurt a peer.
 *
 * A worker has one task to each traffic entry that it takes part in, and `task` in its messages
 * counts those; the leader maps addresses from the sender's numbers to the addressee's. `names`
 * holds the agent and its peers. Several intervals may bear one index, and add up. Index 0 starts
 * at at_ns + delay + warm-up. `watch` says whose counters to read around the case: {interface} for
 * all interfaces, that one being the task's own; {ports{NAME: offer}} for RDMA ports; or {}.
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
 *
 * REPORT:
 *   begin_ns, end_ns  its window, counted from at_ns; absent if it measured nothing
 *   kind              what `latency` holds, from fm_latency_kind_names; absent if untimed
 *   tally, latency    of all that it initiated
 *   service           open loop: post to completion
 *   rounds            incast: a histogram of this sink's round times
 *   parts[]           {tally, latency}, only for a mix
 *   flows[]           {flow, tally, latency, end_ns}; no latency if `latency` is this flow's alone.
 *                     With several flows also run{}, as in progress.h
 *   errors{}          counts of failed operations by cause
 *   verified_bytes
 *   spoilt            true if data was wrong, so that the row must give no rate or latency
 *   trace[]           {flow, part, scheduled_ns, posted_ns, completed_ns}, counted from at_ns
 *   traffic{}         by device, {sent, received} from before the start until the report: bytes,
 *                     or with `packets` packets. `stacked` marks the task's own interface and those
 *                     above and below it. A device is left out if its counters are absent,
 *                     saturated or reset, and so is any other interface that was idle.
 *   notices[]         {code, text}
 *   applied{}         depth, completion, inject, signal_every, receives: as they took effect
 *   details{}         a workload's own fields, copied into the row
 *   end{}             queues, user_seconds, system_seconds, seconds (which those two span),
 *                     buffer_bytes, endpoints, control_endpoints, flows_told_by,
 *                     clock{source, cost_ns, resolution_ns}
 */
#ifndef FABMARK_PROTOCOL_H
#define FABMARK_PROTOCOL_H

#include <jansson.h>

#include "fabmark/clock.h"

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

#endif
