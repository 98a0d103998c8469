/* The limits of --min-bandwidth, --max-latency and --slo, and whether rows meet them. */
#ifndef FABMARK_OBJECTIVE_H
#define FABMARK_OBJECTIVE_H

#include "fabmark/metric.h"
#include "fabmark/settings.h"

struct fm_objective {
	const struct fm_metric *percentile; /* NULL for no objective. */
	uint64_t limit_ns;
};

/* Reads "p99=50us". */
int fm_objective_parse(const char *text, struct fm_objective *objective, struct fm_error *error);

/* That of the settings' --slo. */
struct fm_objective fm_objective_of(const struct fm_settings *settings);

/* A row meets an objective only at the rate that was offered, and with a sure percentile. */
bool fm_objective_is_met(const struct fm_objective *objective, const struct fm_row *row);

/* Whether it ran, and in an open loop reached its rate. */
bool fm_row_kept_pace(const struct fm_row *row);

/*
 * Gives a finished row an item of `limits` for each limit in the settings. `total_share` is its
 * total as a share of line rate, or NAN.
 */
void fm_row_judge(struct fm_row *row, const struct fm_settings *settings, double total_share);

bool fm_row_missed_limit(const struct fm_row *row);

/* For the cases of a command that are not about latency. */
static inline void fm_drop_latency_limits(struct fm_settings *settings)
{
	settings->max_latency_ns = 0;
	settings->slo[0] = '\0';
}

static inline void fm_drop_bandwidth_limit(struct fm_settings *settings)
{
	settings->min_bandwidth = (struct fm_least_bandwidth){0};
}

#endif
