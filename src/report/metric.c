#include "report/metric.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report/page.h"

const struct fm_metric fm_json_metrics[FM_METRIC_COUNT] = {
	[FM_METRIC_RATE] = {"rate", "ops_per_second", FM_UNIT_RATE},
	[FM_METRIC_BANDWIDTH] = {"bandwidth", "bytes_per_second", FM_UNIT_BANDWIDTH},
	[FM_METRIC_MIN] = {"min", "min_ns", FM_UNIT_NS},
	[FM_METRIC_P50] = {"p50", "p50_ns", FM_UNIT_NS},
	[FM_METRIC_MEAN] = {"mean", "mean_ns", FM_UNIT_NS},
	[FM_METRIC_P90] = {"p90", "p90_ns", FM_UNIT_NS},
	[FM_METRIC_P99] = {"p99", "p99_ns", FM_UNIT_NS},
	[FM_METRIC_P999] = {"p99.9", "p999_ns", FM_UNIT_NS},
	[FM_METRIC_P9999] = {"p99.99", "p9999_ns", FM_UNIT_NS},
	[FM_METRIC_MAX] = {"max", "max_ns", FM_UNIT_NS},
};

static bool answers_to(const struct fm_metric *metric, const char *name)
{
	return strcasecmp(name, metric->name) == 0 || strcasecmp(name, metric->field) == 0 ||
	       strcasecmp(fm_phrase("%s_ns", name).text, metric->field) == 0;
}

const struct fm_metric *fm_json_metric_named(const char *name)
{
	if (strncasecmp(name, "latency.", strlen("latency.")) == 0)
		name += strlen("latency.");
	if (strcasecmp(name, "median") == 0 || strcasecmp(name, "latency") == 0)
		return &fm_json_metrics[FM_METRIC_P50];
	for (size_t i = 0; i < FM_METRIC_COUNT; i++)
		if (answers_to(&fm_json_metrics[i], name))
			return &fm_json_metrics[i];
	return NULL;
}

static const struct fm_metric *headline_of(const json_t *row)
{
	/* In a stream, the time to a completion only reflects the depth. */
	bool by_rate = isnan(fm_number_at(row, "latency.p50_ns")) ||
		       (fm_text_is(row, "latency.kind", "completion") &&
			!fm_text_is(row, "pattern", "pingpong"));

	return &fm_json_metrics[by_rate ? FM_METRIC_RATE : FM_METRIC_P50];
}

const struct fm_metric *fm_row_shown_headline(const json_t *row)
{
	const struct fm_metric *headline = headline_of(row);
	bool large = fm_number_at(row, "size") >= 1024 && !fm_text_is(row, "pattern", "sst");

	return large && !fm_metric_is_time(headline) ? &fm_json_metrics[FM_METRIC_BANDWIDTH]
						     : headline;
}

double fm_json_metric_value(const struct fm_metric *metric, const json_t *figures)
{
	return fm_number_at(fm_metric_is_time(metric) ? fm_at(figures, "latency") : figures,
			    metric->field);
}

bool fm_json_metric_uncertain(const struct fm_metric *metric, const json_t *latency)
{
	FM_EACH(name, fm_at(latency, "uncertain"))
		if (answers_to(metric, fm_text_at(name, "")))
			return true;
	return false;
}

struct fm_text fm_show_percentile(const struct fm_metric *metric, const json_t *latency)
{
	struct fm_text value = fm_show_at(FM_UNIT_NS, latency, metric->field);
	struct fm_text shown = value;

	if (value.text[0] && fm_json_metric_uncertain(metric, latency))
		fm_print(shown.text, sizeof(shown.text), "%s" FM_UNCERTAIN_MARK, value.text);
	return shown;
}

struct fm_text fm_show_metric(const struct fm_metric *metric, const json_t *figures)
{
	if (fm_metric_is_time(metric))
		return fm_show_percentile(metric, fm_at(figures, "latency"));
	return fm_show_at(metric->unit, figures, metric->field);
}

struct fm_sample fm_row_sample(const json_t *row, const struct fm_metric *metric)
{
	struct fm_sample sample = {fm_alloc(fm_count_at(row, "repeats"), sizeof(double)), 0};

	FM_EACH(repeat, fm_at(row, "repeats")) {
		double value = fm_json_metric_value(metric, repeat);

		if (value >= 0)
			sample.values[sample.count++] = value;
	}
	return sample;
}

struct summary {
	size_t count;
	struct fm_estimate estimate;
	double spread;
};

static struct summary summarise(const json_t *row, const struct fm_metric *metric)
{
	struct fm_sample sample = fm_row_sample(row, metric);
	struct summary summary = {.count = sample.count, .spread = NAN};

	if (sample.count > 1)
		summary.estimate = fm_estimate_median(sample.values, sample.count);
	if (summary.estimate.median > 0)
		summary.spread = (sample.values[sample.count - 1] - sample.values[0]) /
				 summary.estimate.median;
	free(sample.values);
	return summary;
}

double fm_row_spread(const json_t *row, const struct fm_metric *metric)
{
	return summarise(row, metric).spread;
}

void fm_row_add_confidence(json_t *row)
{
	static const enum fm_metric_id covered[] = {FM_METRIC_RATE, FM_METRIC_BANDWIDTH,
						    FM_METRIC_P50, FM_METRIC_P99};
	size_t repeats = fm_count_at(row, "repeats");

	if (repeats < 2)
		return;

	json_t *confidence = json_pack("{sf sI ss}", "level", 0.95, "repeats", (json_int_t)repeats,
				       "headline", headline_of(row)->field);

	for (size_t i = 0; i < FM_COUNT(covered); i++) {
		const struct fm_metric *metric = &fm_json_metrics[covered[i]];
		struct summary summary = summarise(row, metric);
		json_t *figure = json_null();

		if (summary.count > 1)
			figure = json_pack("{sf so so so}", "median", summary.estimate.median,
					   "low", fm_json_number(summary.estimate.low), "high",
					   fm_json_number(summary.estimate.high), "spread",
					   fm_json_number(summary.spread));
		json_object_set_new(confidence, metric->field, figure);
	}
	json_object_set_new(row, "confidence", confidence);
}

double fm_row_precision(const json_t *row)
{
	struct fm_estimate estimate = summarise(row, headline_of(row)).estimate;

	if (!estimate.has_interval || estimate.median <= 0)
		return INFINITY;
	return (estimate.high - estimate.low) / 2 / estimate.median;
}
