/*
 * The messages between the leader and a worker. Each is a JSON object with a "type" and the members
 * of its struct. A member that is missing or of the wrong type reads as absent.
 *
 *   request    its struct          reply     its struct
 *   survey                         survey    fm_survey_summary, with topology, offers and speeds
 *   routes     fm_routes_message   routes    fm_routes_message
 *   checkup    fm_checkup_request  checkup   fm_checkup_reply, both in checkup.h
 *   gpus                           gpus      fm_gpu_host, in gpu_host.h
 *   facts      fm_facts_request    facts     fm_facts_reply
 *   probe      fm_probe_request    probe     fm_probe_result
 *   open       fm_open_request     opened    fm_address_message
 *   connect    fm_address_message  ready     once data has passed to and from each of its peers
 *   ping                           pong      fm_time_message: now
 *   start      fm_time_message     interval  fm_interval_message, any number of them
 *                                  done      once it initiates no more; it still serves its peers
 *   stop                                     windows close early but in good order; done follows
 *   collect                        report    fm_report_message; whatever still runs is halted first
 *   close                          closed    sent when all have reported, as it can hurt a peer
 *
 * A worker that is slow to open or connect sends `progress` while it gets on, and the leader passes
 * that to those that wait. In place of any reply, or while running, a worker may send `error`. If
 * it had been ready it still answers `collect`. Its agent is then told to replace it.
 *
 * From `opened` until `collect` the agent acts for the worker (see segment.h): it takes `ping`,
 * `start` and `stop`, and sends `interval` and `done`.
 *
 * `task` in a worker's messages counts the tasks of its `open`. The leader maps an address from the
 * sender's number to the addressee's.
 */
#ifndef FABMARK_PROTOCOL_H
#define FABMARK_PROTOCOL_H

#include "fabmark/clock.h"
#include "fabmark/row.h"

/* The agent and the worker can each be the one to notice. It takes the provider's name. */
#define FM_PROVIDER_HUNG "%s " FM_HUNG_WORDS "; try another provider or version of libfabric"
#define FM_HUNG_WORDS "hung: a call into the provider did not return"

int fm_worker_main(int socket);

/* A worker may execute the program again, with this and its socket's number as the arguments. */
#define FM_WORKER_ARGUMENT "--as-worker"
int fm_worker_resume(const char *socket);

enum fm_message_type {
	FM_MESSAGE_UNKNOWN,
	FM_MESSAGE_SURVEY,
	FM_MESSAGE_ROUTES,
	FM_MESSAGE_CHECKUP,
	FM_MESSAGE_GPUS,
	FM_MESSAGE_FACTS,
	FM_MESSAGE_PROBE,
	FM_MESSAGE_OPEN,
	FM_MESSAGE_OPENED,
	FM_MESSAGE_CONNECT,
	FM_MESSAGE_READY,
	FM_MESSAGE_PROGRESS,
	FM_MESSAGE_PING,
	FM_MESSAGE_PONG,
	FM_MESSAGE_START,
	FM_MESSAGE_INTERVAL,
	FM_MESSAGE_DONE,
	FM_MESSAGE_STOP,
	FM_MESSAGE_COLLECT,
	FM_MESSAGE_REPORT,
	FM_MESSAGE_CLOSE,
	FM_MESSAGE_CLOSED,
	FM_MESSAGE_ERROR,
};

enum fm_message_type fm_message_type_of(const json_t *message);
/* As it came, for an error's text. */
const char *fm_message_type_text(const json_t *message);

/* A message that has only a type. */
json_t *fm_message_new(enum fm_message_type type);
/* One with the members of a struct, which stays the caller's. FM_READ reads them back. */
#define FM_MESSAGE(type, tag, object) fm_message_with(type, FM_ENCODE(tag, object))
/* Takes over `members`. */
json_t *fm_message_with(enum fm_message_type type, json_t *members);

json_t *fm_pong(void);

/* A count that a message may leave out. */
static inline uint64_t fm_or_zero(int64_t count)
{
	return count > 0 ? (uint64_t)count : 0;
}

/* A time as messages give it, from the start. A negative one would read as absent. */
static inline int64_t fm_since_start(uint64_t time, uint64_t start_at)
{
	return time > start_at ? (int64_t)(time - start_at) : 0;
}

/* In the forms of route.h. A request has the queries, and its reply the routes. */
struct fm_routes_message {
	json_t *queries, *routes;
};

/* It may come at any time. After the start it halts the traffic, as `collect` does. */
struct fm_facts_request {
	char *listen; /* An address on which to answer probes until the worker ends. */
};

struct fm_facts_reply {
	struct fm_host_resources resources;
	struct fm_responder_ports ports; /* If it listens. */
};

/* As in struct fm_reach_spec. */
struct fm_probe_request {
	char *from, *to;
	struct fm_responder_ports ports;
	bool prefer_tcp;
	int64_t patience_ns;
};

struct fm_open_task {
	json_t *task, *offer;  /* In the forms of plan.h and offer.h. */
	struct fm_counts cpus; /* One per thread. */
	int64_t node;
	bool crowded;
	/* Tasks that have this and the same CPU are run by one thread, in turns of one poll. */
	bool share_thread;
	json_t *watch; /* Whose counters to read around the case; see counters.h. */
	int64_t gpu;   /* Its ordinal, if the task's settings give this agent a GPU's memory. */
};

struct fm_open_request {
	json_t *names; /* Of the agent and its peers, by their number as text. */
	FM_LIST(struct fm_open_task) tasks;
};

/* `body` and `detail` are the task's own business. */
struct fm_task_address {
	int64_t task;
	json_t *body;
	json_t *to;   /* In `opened`: an agent, or a list of [agent, detail]. */
	int64_t from; /* In `connect`, and so is the addressee's detail. */
	json_t *detail;
};

struct fm_address_message {
	FM_LIST(struct fm_task_address) addresses;
};

/* Appends an address for `opened`, and takes over `to` and `body`. */
void fm_address_message_add(struct fm_address_message *message, json_t *to, json_t *body);

struct fm_time_message {
	int64_t at_ns; /* On the worker's monotonic clock. */
};

struct fm_error_message {
	int64_t fault; /* An enum fm_fault. */
	char *text;
	int64_t task, peer; /* Where it happened, and the agent that it suspects; if known. */
	struct fm_host_resources resources; /* With FM_FAILED. */
	bool stalled;  /* Data stopped, and no call said why. The rest comes only then. */
	char *advice;  /* The provider's. */
	double moving; /* During a run, the bytes per second that its device still carried. */
};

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

/* How long data was on its way to a rank, beyond the flow's least delay. */
struct fm_report_inflow {
	int64_t flow, busy_ns, bytes;
};

/* Of the measured iterations of a collective or a matrix. */
struct fm_report_exchange {
	/* The time that they took, without the pauses between batches. All ranks give the same. */
	int64_t iterations, timed_ns;
	int64_t reducing_ns; /* Spent in adding and copying. */
	int64_t paused_ns;   /* In long gaps between two polls, other than for that. */
	FM_LIST(struct fm_report_inflow) inflows;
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
	struct fm_report_exchange exchange;
	FM_LIST(struct fm_row_traced) trace;
	json_t *errors; /* Counts of failed operations, by cause. */
	int64_t verified_bytes;
	bool spoilt;	  /* Data was wrong, so the row must give no rate or latency. */
	json_t *counters; /* Their change over the case, as fm_counters_to_json gives it. */
	struct fm_row_notices notices;
	struct fm_row_details details;
	int64_t priority; /* Where each member counts every round, the highest one's count wins. */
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

/* How a port came up. Its speed is in its offers. */
struct fm_survey_port {
	char *device; /* As fm_offer_label gives it. */
	int64_t mtu, pcie_width;
	double pcie_gigatransfers;
	bool may_be_local; /* It is a bridge or the like, which may lead to no other host. */
};

/* The part of a survey that is not for placement. */
struct fm_survey_summary {
	char *host, *libfabric;
	json_t *variables;
	FM_LIST(struct fm_survey_absence) absent;
	FM_LIST(struct fm_survey_port) ports;
	char *switches; /* As Slurm tells it; see switches.h. */
};

/* NULL if it has none. */
const struct fm_survey_port *fm_survey_port_of(const struct fm_survey_summary *summary,
					       const char *device);

FM_DECLARE_SCHEMA(fm_routes_message);
FM_DECLARE_SCHEMA(fm_facts_request);
FM_DECLARE_SCHEMA(fm_facts_reply);
FM_DECLARE_SCHEMA(fm_probe_request);
FM_DECLARE_SCHEMA(fm_open_task);
FM_DECLARE_SCHEMA(fm_open_request);
FM_DECLARE_SCHEMA(fm_task_address);
FM_DECLARE_SCHEMA(fm_address_message);
FM_DECLARE_SCHEMA(fm_time_message);
FM_DECLARE_SCHEMA(fm_error_message);
FM_DECLARE_SCHEMA(fm_measured);
FM_DECLARE_SCHEMA(fm_interval_message);
FM_DECLARE_SCHEMA(fm_report_run);
FM_DECLARE_SCHEMA(fm_report_flow);
FM_DECLARE_SCHEMA(fm_report_inflow);
FM_DECLARE_SCHEMA(fm_report_exchange);
FM_DECLARE_SCHEMA(fm_report);
FM_DECLARE_SCHEMA(fm_report_message);
FM_DECLARE_SCHEMA(fm_survey_absence);
FM_DECLARE_SCHEMA(fm_survey_port);
FM_DECLARE_SCHEMA(fm_survey_summary);

#endif
