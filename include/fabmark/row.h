/*
 * A row of a result: one case, and all that was measured of it. fabmark-result(5) explains the
 * fields, and schema.h how to read and set them.
 *
 * Patterns, operations and the like are texts, because a result from a later version may name one
 * that this version does not know.
 */
#ifndef FABMARK_ROW_H
#define FABMARK_ROW_H

#include "fabmark/diagnosis.h"
#include "fabmark/schema.h"
#include "fabmark/terms.h"

struct fm_ops {
	int64_t offered, completed, failed, dropped, unfinished;
	int64_t received, lost, duplicates, reordered; /* Only where the target sees arrivals. */
	int64_t retries;
};

struct fm_latency_bucket {
	int64_t lower_ns, upper_ns, count;
};

struct fm_latency {
	char *kind;
	int64_t count, min_ns, max_ns;
	double mean_ns, p50_ns, p90_ns, p99_ns, p999_ns, p9999_ns;
	struct fm_texts uncertain;		     /* The keys of percentiles. */
	FM_LIST(struct fm_latency_bucket) histogram; /* Not in the breakdowns. */
};

/* What a row and each of its breakdowns have in common. */
struct fm_row_figures {
	double seconds, ops_per_second, bytes_per_second;
	struct fm_ops ops;
	struct fm_latency latency;
};

struct fm_row_repeat {
	struct fm_row_figures figures;
	double rate_seconds;
};

struct fm_row_interval {
	int64_t repeat, index;
	double start_seconds;
	struct fm_row_figures figures;
};

struct fm_row_intervals {
	FM_ITEMS(struct fm_row_interval);
};

struct fm_row_flow {
	int64_t from, to;
	struct fm_row_figures figures;
	double link_share;
};

struct fm_row_part {
	char *op;
	int64_t size, reply_size;
	int64_t min_size; /* Of a size class, whose `size` is its largest. */
	double weight;
	struct fm_row_figures figures;
};

struct fm_row_distribution {
	char *file, *interpolation;
	int64_t min_size, max_size;
	double mean_size;
};

struct fm_row_traced {
	int64_t agent, repeat, flow, part, scheduled_ns, posted_ns, completed_ns;
};

struct fm_row_notice {
	char *code, *text;
};

struct fm_row_notices {
	FM_ITEMS(struct fm_row_notice);
};

struct fm_row_queue {
	int64_t requested, granted;
	enum fm_answer enforced;
};

struct fm_row_queues {
	struct fm_row_queue tx, rx, cq, iov, inject;
};

struct fm_row_applied {
	int64_t depth, inject, signal_every, receives, batch, iov;
	char *completion, *endpoint_per;
};

enum fm_path_status {
	FM_PATH_UNCHECKED,
	FM_PATH_UNPROVED,
	FM_PATH_PROVED,
	FM_PATH_REROUTED,
	FM_PATH_LOCAL,
};
extern const char *const fm_path_status_names[];

struct fm_end_path {
	enum fm_path_status status;
	char *requested_device, *routed_device, *sent_device, *received_device, *reason;
};

struct fm_end_clock {
	char *source;
	double cost_ns, resolution_ns;
};

struct fm_end_memory {
	char *kind;
	/* The rest is only for a GPU. `gpu` is its PCI address. */
	char *gpu, *model, *path, *transfer, *registration;
	int64_t ordinal, registration_ns;
};

struct fm_end_upcall {
	int64_t agent, silence_ns;
	char *cause;
};

/* What an end's counters say of loss, whatever its card calls them. */
struct fm_end_loss {
	int64_t packets, retransmitted, overflows, errors;
};

/* One agent's entry in a row. With rails it has one per rail that ran. */
struct fm_row_end {
	int64_t agent;
	int64_t rail; /* Its place in the row's `rails`. */
	char *host, *device, *address;
	int64_t port, link_speed;
	double link_share;
	struct fm_end_path path;
	json_t *counters, *inexact_counters; /* By name: the change, and why it is a lower bound. */
	double counter_seconds;
	struct fm_end_loss loss;

	struct fm_counts cpus;
	int64_t numa_node, distance;
	bool crowded;
	char *placement;

	struct fm_end_clock clock;
	struct fm_row_queues queues;
	struct fm_row_applied applied;
	struct fm_end_memory memory;
	int64_t buffer_bytes, longest_rest_ns, endpoints, control_endpoints;
	char *flows_told_by;
	double user_seconds, system_seconds, cpu_seconds, preempted_share;
	struct fm_row_figures figures; /* Of what it initiated. */

	/* Only for a shared state table. */
	FM_LIST(struct fm_end_upcall) upcalls;
	int64_t retransmissions;
	enum fm_answer excluded;
};

/* Of a shared state table. */
struct fm_row_details {
	char *workload, *transport, *timed, *senders;
	int64_t members, put_bytes, predicates, failure_timeout_ns, row_size, slots, stopped;
};

struct fm_row_cpu {
	double cores, ns_per_op;
};

struct fm_row_estimate {
	double median, low, high, spread;
};

struct fm_row_confidence {
	double level;
	int64_t repeats;
	char *headline;
	struct fm_row_estimate ops_per_second, bytes_per_second, p50_ns, p99_ns;
};

struct fm_row_precision {
	double target, reached;
	bool met;
};

enum fm_finding {
	FM_FINDING_NONE,
	FM_FINDING_OK,
	FM_FINDING_INCONCLUSIVE, /* It looks slow, but a busy CPU can explain that. */
	FM_FINDING_LOSSY,
	FM_FINDING_SLOW,
	FM_FINDING_DEAD,
};
extern const char *const fm_finding_names[];

/* The ordered pair of hosts that a row of a scan, or a bad link, is about. */
struct fm_row_pair {
	int64_t from, to;
	char *from_host, *to_host, *rail;
	enum fm_finding finding;
};

enum fm_row_status { FM_ROW_UNKNOWN, FM_ROW_OK, FM_ROW_SKIPPED, FM_ROW_FAILED };
extern const char *const fm_row_status_names[];

/* The row's own figures are the total of these. */
struct fm_row_rail {
	char *device;
	enum fm_row_status status;
	char *reason; /* Why it was left out; "" if it ran. */
	double bytes_per_second, ops_per_second, alone_bytes_per_second;
	int64_t link_speed; /* Of its slowest end. */
	double link_share;  /* Of its busiest end. */
};

/* What one host sent and received, over all of its flows and rails. */
struct fm_row_host {
	char *host;
	struct fm_counts agents;
	double sent_bytes_per_second, received_bytes_per_second;
	double p50_ns, p99_ns; /* Of what it initiated. */
};

/* The link, or the rank, that the others waited for. */
struct fm_row_holdup {
	int64_t from, to, rank;
	char *from_host, *to_host, *host, *rail;
	double busy_share, others_busy_share;
	char *reason;
};

/* Of a collective, or of a matrix, which has no algorithm. */
struct fm_row_collective {
	char *name, *algorithm;
	int64_t ranks, bytes, iterations;
	enum fm_answer reduced; /* Only where the collective has sums. */
	double time_ns, algbw_bytes_per_second, busbw_bytes_per_second, busbw_link_share;
	struct fm_row_holdup slowest_link, slowest_rank;
};

enum fm_limit_flag { FM_LIMIT_UNKNOWN, FM_LIMIT_BANDWIDTH, FM_LIMIT_LATENCY, FM_LIMIT_SLO };
extern const char *const fm_limit_flag_names[];

struct fm_row_limit {
	enum fm_limit_flag limit;
	char *figure; /* The key of what it applies to, which gives the unit of the next two. */
	double bound, value;
	enum fm_answer met;
	char *reason; /* Why it was not judged, or was missed by a value within the bound. */
};

struct fm_row {
	char *key; /* "case" in JSON. */
	char *name;
	json_t *sweep;
	char *pattern, *workload, *op, *window;
	int64_t size, depth;
	struct fm_row_distribution size_distribution;
	/* Only for calls. */
	int64_t reply_size, fan_out;
	double reply_bytes_per_second;
	char *memory, *transfer; /* Only with a GPU: --memory, and the distinct ones of its ends. */

	enum fm_row_status status;
	char *reason;
	struct fm_row_notices notices;
	json_t *errors; /* Counts by cause. */
	struct fm_failure_facts *diagnosis;

	/* The first initiator's. */
	char *provider, *endpoint, *device;
	struct fm_row_queues queues;
	struct fm_row_applied applied;

	struct fm_row_figures figures;
	double link_share, rate_seconds, offered_per_second, fairness, latency_fairness;
	struct fm_latency service, rounds;
	struct fm_row_cpu cpu;
	int64_t start_skew_ns, verified_bytes, idle_intervals;
	struct fm_row_confidence confidence;
	struct fm_row_precision precision;
	FM_LIST(struct fm_row_limit) limits;

	FM_LIST(struct fm_row_end) ends;
	FM_LIST(struct fm_row_repeat) repeats;
	struct fm_row_intervals intervals;
	struct fm_row_interval worst_interval;
	FM_LIST(struct fm_row_flow) flows;
	FM_LIST(struct fm_row_part) parts;
	FM_LIST(struct fm_row_traced) trace;
	FM_LIST(struct fm_row_rail) rails; /* Only with --rails. */
	FM_LIST(struct fm_row_host) hosts; /* Only with more than two agents. */
	int64_t slowest_host;		   /* Its place in `hosts`. */
	struct fm_row_collective collective;

	/* Only for a shared state table. */
	struct fm_row_details details;
	struct fm_counts lost_agents;

	/* Only in a scan. */
	struct fm_row_pair pair;
	enum fm_answer remeasured;

	/* Not in JSON, and not owned: its file, where a chart shows several results. Else NULL. */
	const char *file;
};

struct fm_rows {
	FM_ITEMS(struct fm_row);
};

FM_DECLARE_SCHEMA(fm_ops);
FM_DECLARE_SCHEMA(fm_latency_bucket);
FM_DECLARE_SCHEMA(fm_latency);
FM_DECLARE_SCHEMA(fm_row_figures);
FM_DECLARE_SCHEMA(fm_row_repeat);
FM_DECLARE_SCHEMA(fm_row_interval);
FM_DECLARE_SCHEMA(fm_row_flow);
FM_DECLARE_SCHEMA(fm_row_part);
FM_DECLARE_SCHEMA(fm_row_distribution);
FM_DECLARE_SCHEMA(fm_row_traced);
FM_DECLARE_SCHEMA(fm_row_notice);
FM_DECLARE_SCHEMA(fm_row_queue);
FM_DECLARE_SCHEMA(fm_row_queues);
FM_DECLARE_SCHEMA(fm_row_applied);
FM_DECLARE_SCHEMA(fm_end_path);
FM_DECLARE_SCHEMA(fm_end_clock);
FM_DECLARE_SCHEMA(fm_end_upcall);
FM_DECLARE_SCHEMA(fm_row_end);
FM_DECLARE_SCHEMA(fm_row_details);
FM_DECLARE_SCHEMA(fm_row_cpu);
FM_DECLARE_SCHEMA(fm_row_estimate);
FM_DECLARE_SCHEMA(fm_row_confidence);
FM_DECLARE_SCHEMA(fm_row_limit);
FM_DECLARE_SCHEMA(fm_row_precision);
FM_DECLARE_SCHEMA(fm_row_pair);
FM_DECLARE_SCHEMA(fm_row_rail);
FM_DECLARE_SCHEMA(fm_row_host);
FM_DECLARE_SCHEMA(fm_row_holdup);
FM_DECLARE_SCHEMA(fm_row_collective);
FM_DECLARE_SCHEMA(fm_row);

/* False for NULL. */
static inline bool fm_row_ok(const struct fm_row *row)
{
	return row && row->status == FM_ROW_OK;
}

bool fm_row_has_pattern(const struct fm_row *row, enum fm_pattern pattern);
bool fm_row_has_workload(const struct fm_row *row, enum fm_workload workload);
bool fm_latency_has_kind(const struct fm_latency *latency, enum fm_latency_kind kind);

/* How many of its rails were not left out; 0 without --rails. */
size_t fm_row_running_rails(const struct fm_row *row);

/* An agent's end, which with rails is that of the first; or NULL. */
const struct fm_row_end *fm_row_end_of(const struct fm_row *row, int64_t agent);

/* The path status of the end that most needs attention. */
enum fm_path_status fm_row_path_status(const struct fm_row *row);

bool fm_row_notices_have(const struct fm_row_notices *notices, const char *code);
/* Keeps the first notice of each code. */
void fm_row_notices_add(struct fm_row_notices *notices, const char *code, const char *format, ...)
	FM_PRINTF(3, 4);

/* Sets `confidence` from the repeats, if there are several. */
void fm_row_set_confidence(struct fm_row *row);

/* Half the width of the interval of the row's headline figure, as a fraction; or INFINITY. */
double fm_row_reached_precision(const struct fm_row *row);

#endif
