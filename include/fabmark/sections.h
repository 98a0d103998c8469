/* What compare, load, --tune and scan add to a result. fabmark-result(5) explains the fields. */
#ifndef FABMARK_SECTIONS_H
#define FABMARK_SECTIONS_H

#include "fabmark/row.h"

struct fm_baseline {
	char *provider, *endpoint;
	char *op; /* Only in the list of baselines. */
};

struct fm_left_out {
	char *provider, *reason;
	char *op; /* Absent if the provider was left out of every operation. */
};

/* Start both lists, so that they are written even if they stay empty. */
struct fm_compare_section {
	struct fm_baseline baseline;
	FM_LIST(struct fm_baseline) baselines;
	FM_LIST(struct fm_left_out) absent;
};

/* What a load curve or a search is about. */
struct fm_work {
	char *provider, *endpoint, *op;
	int64_t size, reply_size;
	char *size_distribution; /* Its file. */
};

void fm_work_set(struct fm_work *work, const struct fm_row *row);

struct fm_load_step {
	char *key; /* "case" in JSON. */
	double fraction, offered_per_second, ops_per_second, p50_ns, p99_ns, p999_ns;
	struct fm_texts uncertain; /* Start it if the step has a latency. */
	enum fm_answer reached, meets_slo;
};

struct fm_load_slo {
	char *text, *percentile;
	int64_t limit_ns;
	double highest_per_second;
};

struct fm_load_background {
	double idle_p50_ns, idle_p99_ns, loaded_p50_ns, loaded_p99_ns, p50_ratio, p99_ratio;
};

struct fm_load_curve {
	struct fm_work work;
	double saturation_per_second, knee_per_second;
	struct fm_load_slo slo;
	FM_LIST(struct fm_load_step) steps;
	struct fm_load_background *background;
};

struct fm_tune_trial {
	char *flags, *reason;
	double ops_per_second;
};

struct fm_tune_search {
	struct fm_work work;
	char *flags;
	json_t *settings;
	double ops_per_second, bytes_per_second, default_ops_per_second, gain;
	enum fm_answer confirmed, complete;
	int64_t smallest_depth;
	FM_LIST(struct fm_tune_trial) trials;
};

struct fm_bad_host {
	int64_t agent;
	char *host, *rail, *reason;
	enum fm_finding finding;
};

struct fm_bad_link {
	struct fm_row_pair pair;
	char *reason;
};

/* Hosts that reach each other without crossing an uplink. */
struct fm_host_group {
	struct fm_texts hosts;
	struct fm_counts agents;
	char *rail;
	char *switch_name; /* "switch" in JSON. */
};

struct fm_bad_cut {
	struct fm_host_group side; /* The one that is cut off, or else the smaller. */
	enum fm_finding finding;
	bool under_load; /* It shows only when several pairs cross it at once. */
	char *reason;
};

struct fm_scan_group {
	struct fm_host_group group;
	double bytes_per_second, oversubscription; /* Of its uplink, under load. */
};

/* A host that was too busy to be judged. */
struct fm_inconclusive {
	int64_t agent;
	char *host, *rail, *reason;
};

/* One half of the hosts sending to the other, all at once. */
struct fm_bisection {
	int64_t pairs;
	double bytes_per_second, share; /* `share` is of what that many median pairs carry. */
};

struct fm_scan_reference {
	char *rail;
	double median_latency_ns, max_latency_ns, median_bytes_per_second, min_bytes_per_second;
	struct fm_bisection bisection;
};

struct fm_untested {
	int64_t agent;
	char *host, *device, *reason;
};

struct fm_verdict {
	FM_LIST(struct fm_bad_host) bad_hosts;
	FM_LIST(struct fm_bad_link) bad_links;
	FM_LIST(struct fm_scan_reference) references;
	FM_LIST(struct fm_untested) untested; /* Start it once the devices have been examined. */
	FM_LIST(struct fm_bad_cut) bad_cuts;
	FM_LIST(struct fm_inconclusive) inconclusive;
	FM_LIST(struct fm_scan_group) groups; /* Those of one rail share no host. */
	struct fm_bisection bisection;	      /* The sum of the rails'. */
	struct fm_row_notices notices;
};

FM_DECLARE_SCHEMA(fm_baseline);
FM_DECLARE_SCHEMA(fm_left_out);
FM_DECLARE_SCHEMA(fm_compare_section);
FM_DECLARE_SCHEMA(fm_work);
FM_DECLARE_SCHEMA(fm_load_step);
FM_DECLARE_SCHEMA(fm_load_slo);
FM_DECLARE_SCHEMA(fm_load_background);
FM_DECLARE_SCHEMA(fm_load_curve);
FM_DECLARE_SCHEMA(fm_tune_trial);
FM_DECLARE_SCHEMA(fm_tune_search);
FM_DECLARE_SCHEMA(fm_bad_host);
FM_DECLARE_SCHEMA(fm_bad_link);
FM_DECLARE_SCHEMA(fm_host_group);
FM_DECLARE_SCHEMA(fm_bad_cut);
FM_DECLARE_SCHEMA(fm_scan_group);
FM_DECLARE_SCHEMA(fm_inconclusive);
FM_DECLARE_SCHEMA(fm_bisection);
FM_DECLARE_SCHEMA(fm_scan_reference);
FM_DECLARE_SCHEMA(fm_untested);
FM_DECLARE_SCHEMA(fm_verdict);

#endif
