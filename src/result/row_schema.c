/* The keys of a row, in the order in which they are written. */
#include "fabmark/row.h"

const char *const fm_path_status_names[] = {"", "unproved", "proved", "rerouted", "local", NULL};
const char *const fm_finding_names[] = {"", "ok", "inconclusive", "lossy", "slow", "dead", NULL};
const char *const fm_row_status_names[] = {"", "ok", "skipped", "failed", NULL};

/* clang-format off */
static const struct fm_field ops_fields[] = {
	FM_FIELD(fm_ops, offered),
	FM_FIELD(fm_ops, completed),
	FM_FIELD(fm_ops, failed),
	FM_FIELD(fm_ops, dropped),
	FM_FIELD(fm_ops, unfinished),
	FM_FIELD(fm_ops, received),
	FM_FIELD(fm_ops, lost),
	FM_FIELD(fm_ops, duplicates),
	FM_FIELD(fm_ops, reordered),
	FM_FIELD(fm_ops, retries),
};
FM_SCHEMA(fm_ops, ops_fields);

static const struct fm_field latency_bucket_fields[] = {
	FM_FIELD(fm_latency_bucket, lower_ns),
	FM_FIELD(fm_latency_bucket, upper_ns),
	FM_FIELD(fm_latency_bucket, count),
};
FM_TUPLE_SCHEMA(fm_latency_bucket, latency_bucket_fields);

static const struct fm_field latency_fields[] = {
	FM_FIELD(fm_latency, kind),
	FM_FIELD(fm_latency, count),
	FM_FIELD(fm_latency, min_ns),
	FM_FIELD(fm_latency, mean_ns),
	FM_FIELD(fm_latency, p50_ns),
	FM_FIELD(fm_latency, p90_ns),
	FM_FIELD(fm_latency, p99_ns),
	FM_FIELD(fm_latency, p999_ns),
	FM_FIELD(fm_latency, p9999_ns),
	FM_FIELD(fm_latency, max_ns),
	FM_VALUES(fm_latency, uncertain),
	FM_STRUCTS(fm_latency, histogram, fm_latency_bucket, FM_OMIT),
};
FM_SCHEMA(fm_latency, latency_fields);

static const struct fm_field row_figures_fields[] = {
	FM_FIELD(fm_row_figures, seconds),
	FM_FIELD(fm_row_figures, ops_per_second),
	FM_FIELD(fm_row_figures, bytes_per_second),
	FM_STRUCT(fm_row_figures, ops, fm_ops, FM_OR_EMPTY),
	FM_STRUCT(fm_row_figures, latency, fm_latency),
};
FM_SCHEMA(fm_row_figures, row_figures_fields);

static const struct fm_field row_repeat_fields[] = {
	FM_INLINE(fm_row_repeat, figures, fm_row_figures),
	FM_FIELD(fm_row_repeat, rate_seconds),
};
FM_SCHEMA(fm_row_repeat, row_repeat_fields);

static const struct fm_field row_interval_fields[] = {
	FM_FIELD(fm_row_interval, repeat),
	FM_FIELD(fm_row_interval, index),
	FM_FIELD(fm_row_interval, start_seconds),
	FM_INLINE(fm_row_interval, figures, fm_row_figures),
};
FM_SCHEMA(fm_row_interval, row_interval_fields);

static const struct fm_field row_flow_fields[] = {
	FM_FIELD(fm_row_flow, from),
	FM_FIELD(fm_row_flow, to),
	FM_INLINE(fm_row_flow, figures, fm_row_figures),
	FM_FIELD(fm_row_flow, link_share),
};
FM_SCHEMA(fm_row_flow, row_flow_fields);

static const struct fm_field row_part_fields[] = {
	FM_FIELD(fm_row_part, op),
	FM_FIELD(fm_row_part, size),
	FM_FIELD(fm_row_part, min_size, FM_OMIT),
	FM_FIELD(fm_row_part, reply_size, FM_OMIT),
	FM_FIELD(fm_row_part, weight),
	FM_INLINE(fm_row_part, figures, fm_row_figures),
};
FM_SCHEMA(fm_row_part, row_part_fields);

static const struct fm_field row_distribution_fields[] = {
	FM_FIELD(fm_row_distribution, file),
	FM_FIELD(fm_row_distribution, interpolation),
	FM_FIELD(fm_row_distribution, min_size),
	FM_FIELD(fm_row_distribution, mean_size),
	FM_FIELD(fm_row_distribution, max_size),
};
FM_SCHEMA(fm_row_distribution, row_distribution_fields);

static const struct fm_field row_traced_fields[] = {
	FM_FIELD(fm_row_traced, agent, FM_OMIT),
	FM_FIELD(fm_row_traced, repeat, FM_OMIT),
	FM_FIELD(fm_row_traced, flow),
	FM_FIELD(fm_row_traced, part),
	FM_FIELD(fm_row_traced, scheduled_ns),
	FM_FIELD(fm_row_traced, posted_ns),
	FM_FIELD(fm_row_traced, completed_ns),
};
FM_SCHEMA(fm_row_traced, row_traced_fields);

static const struct fm_field row_notice_fields[] = {
	FM_FIELD(fm_row_notice, code),
	FM_FIELD(fm_row_notice, text),
};
FM_SCHEMA(fm_row_notice, row_notice_fields);

static const struct fm_field row_queue_fields[] = {
	FM_FIELD(fm_row_queue, requested),
	FM_FIELD(fm_row_queue, granted),
	FM_FIELD(fm_row_queue, enforced),
};
FM_SCHEMA(fm_row_queue, row_queue_fields);

static const struct fm_field row_queues_fields[] = {
	FM_STRUCT(fm_row_queues, tx, fm_row_queue),
	FM_STRUCT(fm_row_queues, rx, fm_row_queue),
	FM_STRUCT(fm_row_queues, cq, fm_row_queue),
	FM_STRUCT(fm_row_queues, iov, fm_row_queue),
	FM_STRUCT(fm_row_queues, inject, fm_row_queue),
};
FM_SCHEMA(fm_row_queues, row_queues_fields);

static const struct fm_field row_applied_fields[] = {
	FM_FIELD(fm_row_applied, depth),
	FM_FIELD(fm_row_applied, completion),
	FM_FIELD(fm_row_applied, inject),
	FM_FIELD(fm_row_applied, signal_every),
	FM_FIELD(fm_row_applied, receives),
	FM_FIELD(fm_row_applied, batch),
	FM_FIELD(fm_row_applied, iov),
	FM_FIELD(fm_row_applied, endpoint_per),
};
FM_SCHEMA(fm_row_applied, row_applied_fields);

static const struct fm_field end_path_fields[] = {
	FM_ENUM(fm_end_path, status, fm_path_status_names),
	FM_FIELD(fm_end_path, requested_device),
	FM_FIELD(fm_end_path, routed_device),
	FM_FIELD(fm_end_path, sent_device),
	FM_FIELD(fm_end_path, received_device),
	FM_FIELD(fm_end_path, reason),
};
FM_SCHEMA(fm_end_path, end_path_fields);

static const struct fm_field end_clock_fields[] = {
	FM_FIELD(fm_end_clock, source),
	FM_FIELD(fm_end_clock, cost_ns),
	FM_FIELD(fm_end_clock, resolution_ns),
};
FM_SCHEMA(fm_end_clock, end_clock_fields);

static const struct fm_field end_memory_fields[] = {
	FM_FIELD(fm_end_memory, kind),
	FM_FIELD(fm_end_memory, gpu),
	FM_FIELD(fm_end_memory, ordinal),
	FM_FIELD(fm_end_memory, model),
	FM_FIELD(fm_end_memory, path),
	FM_FIELD(fm_end_memory, transfer),
	FM_FIELD(fm_end_memory, registration),
	FM_FIELD(fm_end_memory, registration_ns),
};
static FM_SCHEMA(fm_end_memory, end_memory_fields);

static const struct fm_field end_upcall_fields[] = {
	FM_FIELD(fm_end_upcall, agent),
	FM_FIELD(fm_end_upcall, silence_ns),
	FM_FIELD(fm_end_upcall, cause),
};
FM_SCHEMA(fm_end_upcall, end_upcall_fields);

/* An end has both of these keys or neither. */
static const struct fm_field proof_fields[] = {
	FM_FIELD(fm_row_end, port),
	FM_STRUCT(fm_row_end, path, fm_end_path),
};
static const struct fm_schema proof_schema = {.fields = proof_fields,
					      .field_count = FM_COUNT(proof_fields)};

static const struct fm_field end_loss_fields[] = {
	FM_FIELD(fm_end_loss, packets, FM_OMIT),
	FM_FIELD(fm_end_loss, retransmitted, FM_OMIT),
	FM_FIELD(fm_end_loss, overflows, FM_OMIT),
	FM_FIELD(fm_end_loss, errors, FM_OMIT),
};
static FM_SCHEMA(fm_end_loss, end_loss_fields);

static const struct fm_field row_end_fields[] = {
	FM_FIELD(fm_row_end, agent),
	FM_FIELD(fm_row_end, rail, FM_OMIT),
	FM_FIELD(fm_row_end, host),
	FM_FIELD(fm_row_end, device),
	FM_FIELD(fm_row_end, address),
	FM_FIELD(fm_row_end, link_speed),
	FM_VALUES(fm_row_end, cpus),
	FM_FIELD(fm_row_end, numa_node),
	FM_FIELD(fm_row_end, distance),
	FM_FIELD(fm_row_end, crowded),
	FM_FIELD(fm_row_end, placement),
	FM_STRUCT(fm_row_end, clock, fm_end_clock),
	FM_STRUCT(fm_row_end, queues, fm_row_queues),
	FM_FIELD(fm_row_end, buffer_bytes),
	FM_FIELD(fm_row_end, longest_rest_ns),
	FM_FIELD(fm_row_end, endpoints),
	FM_FIELD(fm_row_end, control_endpoints),
	FM_FIELD(fm_row_end, flows_told_by),
	FM_STRUCT(fm_row_end, memory, fm_end_memory, FM_OMIT),
	FM_STRUCTS(fm_row_end, upcalls, fm_end_upcall, FM_OMIT),
	FM_FIELD(fm_row_end, retransmissions, FM_OMIT),
	FM_FIELD(fm_row_end, excluded, FM_OMIT),
	FM_FIELD(fm_row_end, user_seconds),
	FM_FIELD(fm_row_end, system_seconds),
	FM_FIELD(fm_row_end, cpu_seconds),
	FM_STRUCT(fm_row_end, applied, fm_row_applied),
	{.kind = FM_KIND_STRUCT, .schema = &proof_schema, FM_OMIT},
	FM_INLINE(fm_row_end, figures, fm_row_figures),
	FM_FIELD(fm_row_end, link_share),
	FM_FIELD(fm_row_end, counters),
	FM_FIELD(fm_row_end, inexact_counters),
	FM_FIELD(fm_row_end, counter_seconds),
	FM_STRUCT(fm_row_end, loss, fm_end_loss, FM_OMIT),
	FM_FIELD(fm_row_end, preempted_share, FM_OMIT),
};
FM_SCHEMA(fm_row_end, row_end_fields);

static const struct fm_field row_details_fields[] = {
	FM_FIELD(fm_row_details, workload),
	FM_FIELD(fm_row_details, members),
	FM_FIELD(fm_row_details, transport),
	FM_FIELD(fm_row_details, timed),
	FM_FIELD(fm_row_details, put_bytes),
	FM_FIELD(fm_row_details, predicates),
	FM_FIELD(fm_row_details, failure_timeout_ns),
	FM_FIELD(fm_row_details, row_size, FM_OMIT),
	FM_FIELD(fm_row_details, slots, FM_OMIT),
	FM_FIELD(fm_row_details, senders, FM_OMIT),
	FM_FIELD(fm_row_details, stopped, FM_OMIT),
};
FM_SCHEMA(fm_row_details, row_details_fields);

static const struct fm_field row_cpu_fields[] = {
	FM_FIELD(fm_row_cpu, cores),
	FM_FIELD(fm_row_cpu, ns_per_op),
};
FM_SCHEMA(fm_row_cpu, row_cpu_fields);

static const struct fm_field row_estimate_fields[] = {
	FM_FIELD(fm_row_estimate, median),
	FM_FIELD(fm_row_estimate, low),
	FM_FIELD(fm_row_estimate, high),
	FM_FIELD(fm_row_estimate, spread),
};
FM_SCHEMA(fm_row_estimate, row_estimate_fields);

static const struct fm_field row_confidence_fields[] = {
	FM_FIELD(fm_row_confidence, level),
	FM_FIELD(fm_row_confidence, repeats),
	FM_FIELD(fm_row_confidence, headline),
	FM_STRUCT(fm_row_confidence, ops_per_second, fm_row_estimate),
	FM_STRUCT(fm_row_confidence, bytes_per_second, fm_row_estimate),
	FM_STRUCT(fm_row_confidence, p50_ns, fm_row_estimate),
	FM_STRUCT(fm_row_confidence, p99_ns, fm_row_estimate),
};
FM_SCHEMA(fm_row_confidence, row_confidence_fields);

static const struct fm_field row_precision_fields[] = {
	FM_FIELD(fm_row_precision, target),
	FM_FIELD(fm_row_precision, reached),
	FM_FIELD(fm_row_precision, met),
};
FM_SCHEMA(fm_row_precision, row_precision_fields);

static const struct fm_field row_pair_fields[] = {
	FM_FIELD(fm_row_pair, from),
	FM_FIELD(fm_row_pair, to),
	FM_FIELD(fm_row_pair, from_host),
	FM_FIELD(fm_row_pair, to_host),
	FM_FIELD(fm_row_pair, rail),
	FM_ENUM(fm_row_pair, finding, fm_finding_names),
};
FM_SCHEMA(fm_row_pair, row_pair_fields);

static const struct fm_field row_rail_fields[] = {
	FM_FIELD(fm_row_rail, device),
	FM_ENUM(fm_row_rail, status, fm_row_status_names),
	FM_FIELD(fm_row_rail, reason),
	FM_FIELD(fm_row_rail, bytes_per_second),
	FM_FIELD(fm_row_rail, ops_per_second),
	FM_FIELD(fm_row_rail, link_speed),
	FM_FIELD(fm_row_rail, link_share),
	FM_FIELD(fm_row_rail, alone_bytes_per_second),
};
FM_SCHEMA(fm_row_rail, row_rail_fields);

static const struct fm_field row_host_fields[] = {
	FM_FIELD(fm_row_host, host),
	FM_VALUES(fm_row_host, agents),
	FM_FIELD(fm_row_host, sent_bytes_per_second),
	FM_FIELD(fm_row_host, received_bytes_per_second),
	FM_FIELD(fm_row_host, p50_ns),
	FM_FIELD(fm_row_host, p99_ns),
};
FM_SCHEMA(fm_row_host, row_host_fields);

static const struct fm_field row_holdup_fields[] = {
	FM_FIELD(fm_row_holdup, from, FM_OMIT),
	FM_FIELD(fm_row_holdup, to, FM_OMIT),
	FM_FIELD(fm_row_holdup, from_host, FM_OMIT),
	FM_FIELD(fm_row_holdup, to_host, FM_OMIT),
	FM_FIELD(fm_row_holdup, rank, FM_OMIT),
	FM_FIELD(fm_row_holdup, host, FM_OMIT),
	FM_FIELD(fm_row_holdup, rail, FM_OMIT),
	FM_FIELD(fm_row_holdup, busy_share),
	FM_FIELD(fm_row_holdup, others_busy_share),
	FM_FIELD(fm_row_holdup, reason),
};
FM_SCHEMA(fm_row_holdup, row_holdup_fields);

static const struct fm_field row_collective_fields[] = {
	FM_FIELD(fm_row_collective, name),
	FM_FIELD(fm_row_collective, algorithm),
	FM_FIELD(fm_row_collective, ranks),
	FM_FIELD(fm_row_collective, bytes),
	FM_FIELD(fm_row_collective, iterations),
	FM_FIELD(fm_row_collective, reduced),
	FM_FIELD(fm_row_collective, time_ns),
	FM_FIELD(fm_row_collective, algbw_bytes_per_second),
	FM_FIELD(fm_row_collective, busbw_bytes_per_second),
	FM_FIELD(fm_row_collective, busbw_link_share),
	FM_STRUCT(fm_row_collective, slowest_link, fm_row_holdup),
	FM_STRUCT(fm_row_collective, slowest_rank, fm_row_holdup),
};
FM_SCHEMA(fm_row_collective, row_collective_fields);

const char *const fm_limit_flag_names[] = {"", "min-bandwidth", "max-latency", "slo", NULL};

static const struct fm_field limit_fields[] = {
	FM_ENUM(fm_row_limit, limit, fm_limit_flag_names),
	FM_FIELD(fm_row_limit, figure),
	FM_FIELD(fm_row_limit, bound),
	FM_FIELD(fm_row_limit, value),
	FM_FIELD(fm_row_limit, met),
	FM_FIELD(fm_row_limit, reason),
};
FM_SCHEMA(fm_row_limit, limit_fields);

static const struct fm_field row_fields[] = {
	FM_FIELD_AS(fm_row, key, "case"),
	FM_FIELD(fm_row, name),
	FM_ENUM(fm_row, status, fm_row_status_names),
	FM_FIELD(fm_row, reason),
	FM_STRUCTS(fm_row, notices, fm_row_notice),
	FM_FIELD(fm_row, provider),
	FM_FIELD(fm_row, endpoint),
	FM_FIELD(fm_row, device),
	FM_STRUCT(fm_row, queues, fm_row_queues),
	FM_STRUCT(fm_row, applied, fm_row_applied),
	FM_STRUCT(fm_row, details, fm_row_details),
	FM_FIELD(fm_row, pattern),
	FM_FIELD(fm_row, workload),
	FM_FIELD(fm_row, op),
	FM_FIELD(fm_row, size),
	FM_STRUCT(fm_row, size_distribution, fm_row_distribution, FM_OMIT),
	FM_FIELD(fm_row, reply_size, FM_OMIT),
	FM_FIELD(fm_row, fan_out, FM_OMIT),
	FM_FIELD(fm_row, depth),
	FM_FIELD(fm_row, memory, FM_OMIT),
	FM_FIELD(fm_row, transfer, FM_OMIT),
	FM_FIELD(fm_row, window),
	FM_INLINE(fm_row, figures, fm_row_figures),
	FM_FIELD(fm_row, reply_bytes_per_second, FM_OMIT),
	FM_FIELD(fm_row, link_share),
	FM_FIELD(fm_row, rate_seconds),
	FM_STRUCT(fm_row, service, fm_latency),
	FM_STRUCT(fm_row, rounds, fm_latency),
	FM_FIELD(fm_row, offered_per_second),
	FM_FIELD(fm_row, fairness),
	FM_FIELD(fm_row, latency_fairness),
	FM_STRUCT(fm_row, cpu, fm_row_cpu),
	FM_FIELD(fm_row, start_skew_ns),
	FM_FIELD(fm_row, verified_bytes),
	FM_FIELD(fm_row, errors, FM_OR_EMPTY),
	FM_VALUES(fm_row, lost_agents),
	FM_STRUCTS(fm_row, ends, fm_row_end),
	FM_STRUCTS(fm_row, repeats, fm_row_repeat),
	FM_STRUCTS(fm_row, intervals, fm_row_interval),
	FM_STRUCT(fm_row, worst_interval, fm_row_interval),
	FM_FIELD(fm_row, idle_intervals),
	FM_STRUCTS(fm_row, flows, fm_row_flow),
	FM_STRUCTS(fm_row, parts, fm_row_part),
	FM_STRUCTS(fm_row, trace, fm_row_traced),
	FM_STRUCTS(fm_row, rails, fm_row_rail, FM_OMIT),
	FM_STRUCTS(fm_row, hosts, fm_row_host),
	FM_FIELD(fm_row, slowest_host),
	FM_STRUCT(fm_row, collective, fm_row_collective, FM_OMIT),
	FM_STRUCTS(fm_row, limits, fm_row_limit, FM_OMIT),
	FM_STRUCT(fm_row, confidence, fm_row_confidence),
	FM_POINTER(fm_row, diagnosis, fm_failure_facts),
	FM_FIELD(fm_row, sweep),
	FM_STRUCT(fm_row, precision, fm_row_precision),
	FM_INLINE(fm_row, pair, fm_row_pair, FM_OMIT),
	FM_FIELD(fm_row, remeasured, FM_OMIT),
};
FM_SCHEMA(fm_row, row_fields);
/* clang-format on */
