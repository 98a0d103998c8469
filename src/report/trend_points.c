/* Takes from a result the figures that a trend follows, and says what they must have in common. */
#include <stdlib.h>
#include <time.h>

#include "report/conditions.h"
#include "report/devices.h"
#include "report/launch.h"
#include "report/trend.h"
#include "report/view_ranks.h"

/* Flags that a case's key or row states already, or that only say how long to measure and judge. */
/* clang-format off */
static const char *const immaterial_flags[] = {
	"provider", "endpoint", "op", "size", "all-sizes", "workload", "row-size", "predicates",
	"collective", "algorithm", "pattern", "agents", "duration", "iterations", "max-ops",
	"warmup", "cooldown", "delay", "drain", "timeout", "allow-unfinished", "min-completions",
	"repeat", "precision", "time-limit", "seed", "interval", "trace", "baseline", "steps",
	"background", "all-devices", "quick", "switches", "min-bandwidth", "max-latency", "slo",
	NULL,
};
/* clang-format on */

struct reading {
	struct fm_trend *trend;
	struct fm_trend_run *run;
	const struct fm_result *result;
	struct fm_texts flags;
	size_t current_case;
};

/* What is known of one figure. */
struct figure {
	const char *name;
	enum fm_unit unit;
	double value;
	bool uncertain;
};

static size_t number_of(struct fm_groups *set, const char *text)
{
	const struct fm_group *group = fm_groups_at(set, text);

	return (size_t)(group - set->items);
}

static int by_text(const void *one, const void *other)
{
	return strcmp(*(char *const *)one, *(char *const *)other);
}

static void sort_texts(struct fm_texts *texts)
{
	if (texts->count > 1)
		qsort((void *)texts->items, texts->count, sizeof(*texts->items), by_text);
}

/* Takes over the text. Phrases would cut off long ones, and so make unlike things equal. */
static size_t number_with(struct fm_groups *set, char *text, const struct fm_texts *more)
{
	FM_FOR(each, *more) {
		char *longer = fm_format("%s\n%s", text, *each);

		free(text);
		text = longer;
	}

	size_t number = number_of(set, text);

	free(text);
	return number;
}

static void start_case(struct reading *reading, const char *key)
{
	reading->current_case =
		number_with(&reading->trend->cases, fm_format("%s\n%s", reading->run->command, key),
			    &reading->flags);
	fm_counts_add(&reading->run->cases, (int64_t)reading->current_case);
}

static struct fm_texts facts_of(const struct reading *reading, const struct fm_row *row)
{
	const struct fm_result *result = reading->result;
	struct fm_texts facts = {0};

	FM_FOR(flag, reading->flags)
		fm_texts_add(&facts, *flag);
	fm_texts_add(&facts, result->command);
	fm_texts_add(&facts, fm_launch_of(result) == FM_LAUNCH_LOCAL ? "local" : "remote");
	/* A scan's figures are those of one pair, however many hosts there are. */
	if (!fm_result_is_of(result, FM_COMMAND_SCAN))
		fm_texts_add(&facts, fm_phrase("%zu agents", result->agents.count).text);
	/* A search chooses the depth and the window anew each time. */
	if (result->tune.count == 0)
		fm_texts_add(&facts, fm_row_conditions(row, ~FM_DEVICE_CONDITION).text);
	return facts;
}

static size_t subject_of(const struct reading *reading, const struct fm_row *row,
			 const struct figure *figure)
{
	struct fm_trend *trend = reading->trend;
	struct fm_phrase title = fm_row_title(row);
	struct fm_texts facts = facts_of(reading, row);
	size_t number = number_with(
		&trend->subject_keys,
		fm_format("%zu\n%s\n%s", reading->current_case, title.text, figure->name), &facts);

	if (number < trend->subjects.count) {
		fm_texts_free(&facts);
		return number;
	}
	*FM_PUSH(trend->subjects) = (struct fm_trend_subject){
		.title = fm_format("%s", title.text),
		.provider = fm_format("%s", row->provider),
		.op = fm_format("%s", *row->collective.name ? row->collective.name : row->op),
		.figure = fm_format("%s", figure->name),
		.unit = figure->unit,
		.lower_is_better = figure->unit == FM_UNIT_NS || figure->unit == FM_UNIT_COUNT,
		.facts = facts,
		.command = reading->run->command,
		.owner = reading->current_case,
	};
	return number;
}

/* "eth0 at 100 Gb/s" */
static struct fm_phrase describe_devices(const struct fm_row *row)
{
	struct fm_phrase devices = fm_row_devices(row);
	double slowest = NAN;

	FM_FOR(end, row->ends)
		slowest = fmin(slowest, fm_real(end->link_speed));
	if (slowest > 0)
		fm_phrase_add(&devices, " at ", fm_show(FM_UNIT_BIT_RATE, slowest).text);
	return devices;
}

static void add_point(const struct reading *reading, const struct fm_row *row, struct figure figure)
{
	if (!(figure.value >= 0 && figure.value < 0x1p56))
		return;

	const struct fm_trend_point point = {
		reading->run, subject_of(reading, row, &figure), figure.value, figure.uncertain,
		number_of(&reading->trend->devices, describe_devices(row).text)};

	reading->trend->subjects.items[point.subject].runs++;
	*FM_PUSH(reading->run->points) = point;
}

static struct figure figure_of_exchange(const struct fm_row *row)
{
	const struct fm_row_collective *collective = &row->collective;

	if (fm_row_is_large_exchange(row) && collective->busbw_bytes_per_second > 0)
		return (struct figure){"bus bandwidth", FM_UNIT_BANDWIDTH,
				       .value = collective->busbw_bytes_per_second};
	return (struct figure){"mean time", FM_UNIT_NS, .value = collective->time_ns};
}

static void read_row(struct reading *reading, const struct fm_row *row)
{
	const struct fm_metric *asked = reading->trend->metric;
	const struct fm_metric *metric = asked ? asked : fm_row_main_metric(row);
	struct fm_phrase name =
		fm_metric_is_time(metric)
			? fm_phrase("%s latency (%s)", metric->name, fm_row_timed(row))
			: fm_phrase("%s", metric->name);
	struct figure figure = {name.text, fm_metric_unit(metric),
				fm_metric_value(metric, &row->figures),
				fm_metric_uncertain(metric, &row->figures.latency.uncertain)};

	start_case(reading, row->key);
	if (!asked && fm_row_is_exchange(row))
		figure = figure_of_exchange(row);
	if (fm_row_ok(row))
		add_point(reading, row, figure);
}

/* The rates of its steps follow each run's saturation, so they are not alike. */
static void read_curve(struct reading *reading, const struct fm_load_curve *curve)
{
	const struct fm_row work = fm_row_of_work(&curve->work);
	struct fm_phrase meeting = fm_phrase("highest rate that meets %s", curve->slo.text);

	start_case(reading, fm_row_title(&work).text);
	add_point(reading, &work,
		  (struct figure){"saturation rate", FM_UNIT_RATE,
				  .value = curve->saturation_per_second});
	add_point(reading, &work,
		  (struct figure){"knee", FM_UNIT_RATE, .value = curve->knee_per_second});
	if (*curve->slo.text)
		add_point(reading, &work,
			  (struct figure){meeting.text, FM_UNIT_RATE,
					  .value = curve->slo.highest_per_second});
}

/* Adds a figure under the work of a pair that measured it, if any did. */
static void add_scan_point(const struct reading *reading, const char *measure, const char *rail,
			   struct figure figure)
{
	FM_FOR(row, reading->result->results) {
		if (!fm_row_ok(row) || !fm_row_is_named(row, measure) ||
		    (*rail && strcmp(row->pair.rail, rail) != 0))
			continue;

		struct fm_row work = fm_row_of_work(
			&(struct fm_work){row->provider, row->endpoint, row->op, row->size,
					  row->reply_size, row->size_distribution.file});
		struct fm_phrase name = fm_phrase("%s", figure.name);

		if (figure.unit == FM_UNIT_NS)
			name = fm_phrase("%s (%s)", figure.name, fm_row_timed(row));
		figure.name = name.text;
		if (*rail)
			work.pair.rail = row->pair.rail;
		add_point(reading, &work, figure);
		return;
	}
}

static void read_scan(struct reading *reading, const struct fm_verdict *verdict)
{
	struct fm_row whole;
	size_t faults =
		verdict->bad_hosts.count + verdict->bad_links.count + verdict->bad_cuts.count;

	FM_FOR(reference, verdict->references) {
		start_case(reading, reference->rail);
		add_scan_point(reading, "bandwidth", reference->rail,
			       (struct figure){"median pair's bandwidth", FM_UNIT_BANDWIDTH_BITS,
					       .value = reference->median_bytes_per_second});
		add_scan_point(reading, "latency", reference->rail,
			       (struct figure){"median pair's latency", FM_UNIT_NS,
					       .value = reference->median_latency_ns});
	}
	start_case(reading, "\nverdict");
	add_scan_point(reading, "bandwidth", "",
		       (struct figure){"bisection bandwidth", FM_UNIT_BANDWIDTH_BITS,
				       .value = verdict->bisection.bytes_per_second});
	FM_INIT(fm_row, &whole);
	whole.name = reading->result->command;
	if (reading->result->status != FM_RESULT_INTERRUPTED)
		add_point(reading, &whole,
			  (struct figure){"number of faults", FM_UNIT_COUNT,
					  .value = (double)faults});
}

static void read_figures(struct reading *reading)
{
	const struct fm_result *result = reading->result;
	const char *name;
	const json_t *value;

	json_object_foreach(json_object_get(result->settings, "given"), name, value)
		if (fm_name_index(immaterial_flags, name) < 0)
			fm_texts_add(&reading->flags,
				     fm_phrase("--%s %s", name, fm_phrase_of(value).text).text);
	sort_texts(&reading->flags);
	if (fm_result_is_of(result, FM_COMMAND_SCAN)) {
		if (result->verdict)
			read_scan(reading, result->verdict);
	} else if (fm_result_is_of(result, FM_COMMAND_LOAD)) {
		FM_FOR(curve, result->load)
			read_curve(reading, curve);
	} else {
		FM_FOR(row, result->results)
			read_row(reading, row);
	}
	fm_texts_free(&reading->flags);
}

/* ISO 8601, to the second. */
static double parse_start(const char *text)
{
	struct tm time = {0};
	struct tm zone = {0};
	const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &time);

	if (rest && *rest == '.')
		rest += 1 + strspn(rest + 1, "0123456789");
	if (rest && *rest)
		rest = strptime(rest, "%z", &zone);
	return rest && !*rest && time.tm_year > 70 ? (double)(timegm(&time) - zone.tm_gmtoff) : NAN;
}

static char *trouble_of(const struct fm_result *result)
{
	const struct fm_row *first = NULL;
	size_t failed = 0;

	FM_FOR(row, result->results)
		if (row->status == FM_ROW_FAILED && failed++ == 0)
			first = row;
	if (result->status == FM_RESULT_INTERRUPTED)
		return fm_format("was interrupted");
	/* The pairs that failed in a scan are in its verdict. */
	if (first && !result->verdict)
		return fm_format("had %zu failed case%s: %s: %s", failed, fm_plural(failed),
				 fm_row_title(first).text, first->reason);
	if (*result->error)
		return fm_format("failed: %s", result->error);
	return fm_format("%s", result->results.count ? "" : "measured nothing");
}

static void read_agents(struct fm_trend_run *run, const struct fm_result *result)
{
	struct fm_groups hosts = {0};
	struct fm_groups versions = {0};

	FM_FOR(agent, result->agents) {
		if (*agent->host || *agent->name)
			fm_groups_at(&hosts, *agent->host ? agent->host : agent->name);
		if (*agent->libfabric)
			fm_groups_at(&versions, agent->libfabric);
	}
	FM_FOR(host, hosts)
		fm_texts_add(&run->hosts, host->key);
	sort_texts(&run->hosts);
	run->libfabric = fm_format("%s", fm_join_keys(&versions, " and ").text);
	fm_groups_free(&versions);
	fm_groups_free(&hosts);
}

static struct fm_trend_run *add_run(struct fm_trend *trend, const char *file)
{
	struct fm_trend_run *run = fm_alloc(1, sizeof(*run));

	run->file = fm_format("%s", file);
	run->started = NAN;
	fm_select(&trend->runs, run);
	return run;
}

const struct fm_trend_run *fm_trend_add(struct fm_trend *trend, const char *file,
					const struct fm_result *result)
{
	struct fm_trend_run *run = add_run(trend, file);

	run->command = fm_format("%s", result->command);
	run->version = fm_format("%s", result->version);
	run->tags = json_incref(result->tags);
	run->started = parse_start(result->started);
	read_agents(run, result);
	if (isnan(run->started)) {
		run->trouble = fm_format("%s does not say when it started", file);
	} else {
		run->trouble = trouble_of(result);
		read_figures(&(struct reading){.trend = trend, .run = run, .result = result});
	}
	return run;
}

void fm_trend_add_unreadable(struct fm_trend *trend, const char *file, const char *why)
{
	add_run(trend, file)->trouble = fm_format("%s", why);
}

bool fm_trend_shows(const struct fm_trend *trend, const struct fm_trend_run *run)
{
	FM_FOR(point, run->points)
		if (trend->subjects.items[point->subject].runs >= FM_TREND_RUNS)
			return true;
	if (run->points.count > 0 || isnan(run->started) || !*run->trouble)
		return false;
	FM_FOR(subject, trend->subjects)
		if (subject->runs >= FM_TREND_RUNS && strcmp(subject->command, run->command) == 0)
			return true;
	return false;
}
