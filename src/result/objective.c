#include "fabmark/objective.h"

#include <string.h>

static const struct fm_metric *percentile_named(const char *text, size_t length)
{
	char name[16];

	fm_print(name, sizeof(name), "%.*s", (int)FM_MIN(length, sizeof(name)), text);

	const struct fm_metric *metric = fm_metric_named(name);

	return metric && metric->fraction > 0 ? metric : NULL;
}

int fm_objective_parse(const char *text, struct fm_objective *objective, struct fm_error *error)
{
	const char *name = text + strspn(text, " \t");
	size_t length = strcspn(name, " \t<=:");
	const char *limit = name + length + strspn(name + length, " \t<=:");

	*objective = (struct fm_objective){.percentile = percentile_named(name, length)};
	if (!objective->percentile || !strpbrk(limit, "sS") || strchr(limit, '='))
		return fm_fail(error, FM_BAD_INPUT,
			       "'%.64s' is not one percentile (p50, p90, p99, p99.9 or p99.99) and "
			       "a time with its unit, such as p99=50us",
			       text);
	return fm_parse_time(limit, &objective->limit_ns, error);
}

struct fm_objective fm_objective_of(const struct fm_settings *settings)
{
	struct fm_objective objective = {0};
	struct fm_error never; /* The text was checked when it was set. */

	if (*settings->slo)
		fm_objective_parse(settings->slo, &objective, &never);
	return objective;
}

bool fm_row_kept_pace(const struct fm_row *row)
{
	return fm_row_ok(row) && !fm_row_notices_have(&row->notices, "rate-not-reached");
}

static const char *why_uncertain(const struct fm_metric *percentile, const struct fm_row *row)
{
	const struct fm_ops *ops = &row->figures.ops;

	if (!fm_metric_uncertain(percentile, &row->figures.latency.uncertain))
		return NULL;
	if (ops->dropped > 0 || ops->unfinished > 0)
		return "that figure is uncertain, because operations were dropped or unfinished";
	return "that figure is uncertain, because it has too few samples behind it; measure for "
	       "longer";
}

/* Why the percentile meets no objective, however low it is; or NULL. */
static const char *why_void(const struct fm_metric *percentile, const struct fm_row *row)
{
	const struct fm_ops *ops = &row->figures.ops;

	if (!fm_row_kept_pace(row))
		return "the offered rate was not reached";
	/* A datagram that is lost completes all the same, so its latency says nothing. */
	if (fm_real(ops->lost) > (1 - percentile->fraction) * fm_real(ops->offered))
		return "more messages were lost than that percentile allows";
	return why_uncertain(percentile, row);
}

bool fm_objective_is_met(const struct fm_objective *objective, const struct fm_row *row)
{
	return !why_void(objective->percentile, row) &&
	       fm_metric_value(objective->percentile, &row->figures) <= (double)objective->limit_ns;
}

/* Returns the item, or NULL if the row cannot judge it. */
static struct fm_row_limit *add_limit(struct fm_row *row, enum fm_limit_flag flag,
				      const char *figure, double bound, double value,
				      const char *if_absent)
{
	struct fm_row_limit *limit = FM_APPEND(fm_row_limit, &row->limits);

	limit->limit = flag;
	fm_set_text(&limit->figure, figure);
	limit->bound = bound;
	if (!fm_row_ok(row) || isnan(value)) {
		fm_set_text(&limit->reason,
			    fm_row_ok(row) ? if_absent : "the case failed or was skipped");
		return NULL;
	}
	limit->value = value;
	limit->met =
		(flag == FM_LIMIT_BANDWIDTH ? value >= bound : value <= bound) ? FM_YES : FM_NO;
	return limit;
}

/* A collective's total is its bus bandwidth, which can be held against a link's speed. */
static void judge_bandwidth(struct fm_row *row, const struct fm_least_bandwidth *least,
			    double total_share)
{
	bool bus = fm_row_has_pattern(row, FM_PATTERN_COLLECTIVE);
	bool barrier =
		strcmp(row->collective.name, fm_collective_names[FM_COLLECTIVE_BARRIER]) == 0;

	if (barrier)
		return;
	if (least->link_share > 0)
		add_limit(row, FM_LIMIT_BANDWIDTH,
			  bus ? FM_KEY(fm_row_collective, busbw_link_share) : "total_link_share",
			  least->link_share, bus ? row->collective.busbw_link_share : total_share,
			  "the traffic crossed no link whose speed is known");
	else if (least->bits_per_second > 0)
		add_limit(row, FM_LIMIT_BANDWIDTH,
			  bus ? FM_KEY(fm_row_collective, busbw_bytes_per_second)
			      : FM_KEY(fm_row_figures, bytes_per_second),
			  least->bits_per_second / 8,
			  bus ? row->collective.busbw_bytes_per_second
			      : row->figures.bytes_per_second,
			  "the case has no bandwidth");
}

static void judge_latency(struct fm_row *row, enum fm_limit_flag flag,
			  const struct fm_objective *objective, const char *doubt)
{
	const struct fm_metric *percentile = objective->percentile;
	struct fm_row_limit *limit =
		add_limit(row, flag, percentile->field.key, (double)objective->limit_ns,
			  fm_metric_value(percentile, &row->figures), "no operation was timed");

	if (limit && limit->met == FM_YES && doubt) {
		limit->met = FM_NO;
		fm_set_text(&limit->reason, doubt);
	}
}

void fm_row_judge(struct fm_row *row, const struct fm_settings *settings, double total_share)
{
	const struct fm_objective median = {&fm_metrics[FM_METRIC_P50], settings->max_latency_ns};
	const struct fm_objective slo = fm_objective_of(settings);

	judge_bandwidth(row, &settings->min_bandwidth, total_share);
	if (median.limit_ns)
		judge_latency(row, FM_LIMIT_LATENCY, &median,
			      why_uncertain(median.percentile, row));
	if (slo.percentile)
		judge_latency(row, FM_LIMIT_SLO, &slo, why_void(slo.percentile, row));
}

bool fm_row_missed_limit(const struct fm_row *row)
{
	FM_FOR(limit, row->limits)
		if (limit->met == FM_NO)
			return true;
	return false;
}
