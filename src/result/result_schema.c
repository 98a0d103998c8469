/* The keys of a result around its rows, in the order in which they are written. */
#include "fabmark/pairs.h"

const char *const fm_result_status_names[] = {"", "ok", "failed", "interrupted", NULL};
const char *const fm_launch_names[] = {"", "local", "serve", "ssh", "launcher", NULL};

/* clang-format off */
static const struct fm_field baseline_fields[] = {
	FM_FIELD(fm_baseline, provider),
	FM_FIELD(fm_baseline, endpoint),
	FM_FIELD(fm_baseline, op, FM_OMIT),
};
FM_SCHEMA(fm_baseline, baseline_fields);

static const struct fm_field left_out_fields[] = {
	FM_FIELD(fm_left_out, provider),
	FM_FIELD(fm_left_out, reason),
	FM_FIELD(fm_left_out, op, FM_OMIT),
};
FM_SCHEMA(fm_left_out, left_out_fields);

static const struct fm_field compare_section_fields[] = {
	FM_STRUCT(fm_compare_section, baseline, fm_baseline),
	FM_STRUCTS(fm_compare_section, baselines, fm_baseline),
	FM_STRUCTS(fm_compare_section, absent, fm_left_out),
};
FM_SCHEMA(fm_compare_section, compare_section_fields);

static const struct fm_field work_fields[] = {
	FM_FIELD(fm_work, provider),
	FM_FIELD(fm_work, endpoint),
	FM_FIELD(fm_work, op),
	FM_FIELD(fm_work, size),
	FM_FIELD(fm_work, reply_size, FM_OMIT),
	FM_FIELD(fm_work, size_distribution, FM_OMIT),
};
FM_SCHEMA(fm_work, work_fields);

static const struct fm_field load_step_fields[] = {
	FM_FIELD_AS(fm_load_step, key, "case"),
	FM_FIELD(fm_load_step, fraction),
	FM_FIELD(fm_load_step, offered_per_second),
	FM_FIELD(fm_load_step, ops_per_second),
	FM_FIELD(fm_load_step, p50_ns),
	FM_FIELD(fm_load_step, p99_ns),
	FM_FIELD(fm_load_step, p999_ns),
	FM_VALUES(fm_load_step, uncertain, FM_OR_NULL),
	FM_FIELD(fm_load_step, reached),
	FM_FIELD(fm_load_step, meets_slo),
};
FM_SCHEMA(fm_load_step, load_step_fields);

static const struct fm_field load_slo_fields[] = {
	FM_FIELD(fm_load_slo, text),
	FM_FIELD(fm_load_slo, percentile),
	FM_FIELD(fm_load_slo, limit_ns),
	FM_FIELD(fm_load_slo, highest_per_second),
};
FM_SCHEMA(fm_load_slo, load_slo_fields);

static const struct fm_field load_background_fields[] = {
	FM_FIELD(fm_load_background, idle_p50_ns),
	FM_FIELD(fm_load_background, idle_p99_ns),
	FM_FIELD(fm_load_background, loaded_p50_ns),
	FM_FIELD(fm_load_background, loaded_p99_ns),
	FM_FIELD(fm_load_background, p50_ratio),
	FM_FIELD(fm_load_background, p99_ratio),
};
FM_SCHEMA(fm_load_background, load_background_fields);

static const struct fm_field load_curve_fields[] = {
	FM_INLINE(fm_load_curve, work, fm_work),
	FM_FIELD(fm_load_curve, saturation_per_second),
	FM_FIELD(fm_load_curve, knee_per_second),
	FM_STRUCT(fm_load_curve, slo, fm_load_slo),
	FM_STRUCTS(fm_load_curve, steps, fm_load_step),
	FM_POINTER(fm_load_curve, background, fm_load_background),
};
FM_SCHEMA(fm_load_curve, load_curve_fields);

static const struct fm_field tune_trial_fields[] = {
	FM_FIELD(fm_tune_trial, flags),
	FM_FIELD(fm_tune_trial, ops_per_second),
	FM_FIELD(fm_tune_trial, reason),
};
FM_SCHEMA(fm_tune_trial, tune_trial_fields);

static const struct fm_field tune_search_fields[] = {
	FM_INLINE(fm_tune_search, work, fm_work),
	FM_FIELD(fm_tune_search, flags),
	FM_FIELD(fm_tune_search, settings),
	FM_FIELD(fm_tune_search, ops_per_second),
	FM_FIELD(fm_tune_search, bytes_per_second),
	FM_FIELD(fm_tune_search, default_ops_per_second),
	FM_FIELD(fm_tune_search, gain),
	FM_FIELD(fm_tune_search, confirmed),
	FM_STRUCTS(fm_tune_search, trials, fm_tune_trial),
	FM_FIELD(fm_tune_search, complete),
	FM_FIELD(fm_tune_search, smallest_depth),
};
FM_SCHEMA(fm_tune_search, tune_search_fields);

static const struct fm_field bad_host_fields[] = {
	FM_FIELD(fm_bad_host, agent),
	FM_FIELD(fm_bad_host, host),
	FM_FIELD(fm_bad_host, rail),
	FM_ENUM(fm_bad_host, finding, fm_finding_names),
	FM_FIELD(fm_bad_host, reason),
};
FM_SCHEMA(fm_bad_host, bad_host_fields);

static const struct fm_field bad_link_fields[] = {
	FM_INLINE(fm_bad_link, pair, fm_row_pair),
	FM_FIELD(fm_bad_link, reason),
};
FM_SCHEMA(fm_bad_link, bad_link_fields);

static const struct fm_field host_group_fields[] = {
	FM_VALUES(fm_host_group, hosts),
	FM_VALUES(fm_host_group, agents),
	FM_FIELD(fm_host_group, rail),
	FM_FIELD_AS(fm_host_group, switch_name, "switch"),
};
FM_SCHEMA(fm_host_group, host_group_fields);

static const struct fm_field bad_cut_fields[] = {
	FM_INLINE(fm_bad_cut, side, fm_host_group),
	FM_ENUM(fm_bad_cut, finding, fm_finding_names),
	FM_FIELD(fm_bad_cut, under_load),
	FM_FIELD(fm_bad_cut, reason),
};
FM_SCHEMA(fm_bad_cut, bad_cut_fields);

static const struct fm_field scan_group_fields[] = {
	FM_INLINE(fm_scan_group, group, fm_host_group),
	FM_FIELD(fm_scan_group, bytes_per_second),
	FM_FIELD(fm_scan_group, oversubscription),
};
FM_SCHEMA(fm_scan_group, scan_group_fields);

static const struct fm_field inconclusive_fields[] = {
	FM_FIELD(fm_inconclusive, agent),
	FM_FIELD(fm_inconclusive, host),
	FM_FIELD(fm_inconclusive, rail),
	FM_FIELD(fm_inconclusive, reason),
};
FM_SCHEMA(fm_inconclusive, inconclusive_fields);

static const struct fm_field bisection_fields[] = {
	FM_FIELD(fm_bisection, pairs),
	FM_FIELD(fm_bisection, bytes_per_second),
	FM_FIELD(fm_bisection, share),
};
FM_SCHEMA(fm_bisection, bisection_fields);

static const struct fm_field scan_reference_fields[] = {
	FM_FIELD(fm_scan_reference, rail),
	FM_FIELD(fm_scan_reference, median_latency_ns),
	FM_FIELD(fm_scan_reference, max_latency_ns),
	FM_FIELD(fm_scan_reference, median_bytes_per_second),
	FM_FIELD(fm_scan_reference, min_bytes_per_second),
	FM_STRUCT(fm_scan_reference, bisection, fm_bisection),
};
FM_SCHEMA(fm_scan_reference, scan_reference_fields);

static const struct fm_field untested_fields[] = {
	FM_FIELD(fm_untested, agent),
	FM_FIELD(fm_untested, host),
	FM_FIELD(fm_untested, device),
	FM_FIELD(fm_untested, reason),
};
FM_SCHEMA(fm_untested, untested_fields);

static const struct fm_field verdict_fields[] = {
	FM_STRUCTS(fm_verdict, bad_hosts, fm_bad_host),
	FM_STRUCTS(fm_verdict, bad_links, fm_bad_link),
	FM_STRUCTS(fm_verdict, references, fm_scan_reference),
	FM_STRUCTS(fm_verdict, untested, fm_untested, FM_OMIT),
	FM_STRUCTS(fm_verdict, bad_cuts, fm_bad_cut),
	FM_STRUCTS(fm_verdict, inconclusive, fm_inconclusive),
	FM_STRUCTS(fm_verdict, groups, fm_scan_group),
	FM_STRUCT(fm_verdict, bisection, fm_bisection),
	FM_STRUCTS(fm_verdict, notices, fm_row_notice),
};
FM_SCHEMA(fm_verdict, verdict_fields);

static const struct fm_field result_agent_fields[] = {
	FM_FIELD(fm_result_agent, agent),
	FM_FIELD(fm_result_agent, name),
	FM_FIELD(fm_result_agent, alias),
	FM_FIELD(fm_result_agent, host),
	FM_FIELD(fm_result_agent, libfabric),
	FM_FIELD(fm_result_agent, variables),
	FM_FIELD(fm_result_agent, lost),
	FM_FIELD(fm_result_agent, switches, FM_OMIT),
};
FM_SCHEMA(fm_result_agent, result_agent_fields);

static const struct fm_field result_launch_fields[] = {
	FM_ENUM(fm_result_launch, by, fm_launch_names),
	FM_FIELD(fm_result_launch, host),
	FM_FIELD(fm_result_launch, hosts),
	FM_FIELD(fm_result_launch, port),
};
FM_SCHEMA(fm_result_launch, result_launch_fields);

static const struct fm_field result_fields[] = {
	FM_FIELD(fm_result, format),
	FM_FIELD(fm_result, version),
	FM_FIELD(fm_result, command),
	FM_ENUM(fm_result, status, fm_result_status_names),
	FM_FIELD(fm_result, started),
	FM_FIELD(fm_result, tags, FM_OMIT),
	FM_FIELD(fm_result, settings, FM_OR_EMPTY),
	FM_STRUCTS(fm_result, agents, fm_result_agent),
	FM_STRUCTS(fm_result, results, fm_row),
	FM_INLINE(fm_result, compare, fm_compare_section, FM_OMIT),
	FM_STRUCTS(fm_result, load, fm_load_curve, FM_OMIT),
	FM_STRUCTS(fm_result, tune, fm_tune_search, FM_OMIT),
	FM_POINTER(fm_result, verdict, fm_verdict, FM_OMIT),
	FM_POINTER(fm_result, pairs, fm_scan_pairs, FM_OMIT),
	FM_FIELD(fm_result, error, FM_OMIT),
	FM_STRUCT(fm_result, launch, fm_result_launch, FM_OMIT),
};
FM_SCHEMA(fm_result, result_fields);
/* clang-format on */
