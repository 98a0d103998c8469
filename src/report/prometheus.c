#include "report/prometheus.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

#include "report/origin.h"
#include "report/view.h"

/* Every label that a series can have besides the tags, and those that mean a distribution. */
static const char *const reserved[] = {
	"command",    "file",
	"case",	      "provider",
	"op",	      "size",
	"statistic",  "outcome",
	"limit",      "rail",
	"host",	      "direction",
	"le",	      "quantile",
	"run_hosts",  "fabmark_version",
	"reply_size", "size_distribution",
};

static const char *why_no_label(const char *key)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

	if (!*key || key[strspn(key, letters)] || isdigit((unsigned char)*key))
		return "a label's name has only letters, digits and _, and starts with no digit";
	if (strncmp(key, "__", 2) == 0)
		return "Prometheus reserves the names that start with __";
	for (const char *at = key; *at; at++)
		if (islower((unsigned char)at[0]) && isupper((unsigned char)at[1]))
			return "promtool refuses a name in camelCase, and wants snake_case";
	for (size_t i = 0; i < FM_COUNT(reserved); i++)
		if (strcmp(key, reserved[i]) == 0)
			return "that name is reserved for a label of the metrics themselves";
	return NULL;
}

int fm_prometheus_check_tags(const json_t *tags, struct fm_error *error)
{
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach((json_t *)tags, key, value)
		if (why_no_label(key))
			return fm_fail(
				error, FM_BAD_INPUT,
				"--prometheus cannot make a label of the tag '%.64s': %s; give "
				"the tag another key",
				key, why_no_label(key));
	return 0;
}

static double start_of(const struct fm_result *result)
{
	struct tm utc = {0};

	return strptime(result->started, "%Y-%m-%dT%H:%M:%SZ", &utc) ? (double)timegm(&utc) : NAN;
}

static bool curve_misses_slo(const struct fm_load_curve *curve)
{
	return *curve->slo.text && isnan(curve->slo.highest_per_second);
}

static bool has_passed(const struct fm_result *result)
{
	const struct fm_verdict *verdict = result->verdict;
	struct fm_error missed;

	FM_FOR(curve, result->load)
		if (curve->steps.count > 0 && curve_misses_slo(curve))
			return false;
	if (verdict &&
	    verdict->bad_hosts.count + verdict->bad_links.count + verdict->bad_cuts.count)
		return false;
	return result->status == FM_RESULT_OK &&
	       fm_result_check_limits(result, FM_UNITS_AUTO, &missed) == FM_EXIT_OK;
}

static void expose_run(struct fm_exposition *to, const struct fm_result *result, bool running)
{
	struct fm_origin origin = fm_origin_of(result);
	char *hosts = fm_host_words(&origin);

	fm_expose(to, "run_start_timestamp_seconds", "When the run started.", NULL,
		  start_of(result));
	fm_expose(to, "run_info", "The version of fabmark and the hosts of the run.",
		  FM_LABELS("fabmark_version", result->version, "run_hosts", hosts), 1);
	fm_expose(to, "run_hosts", "Hosts in the run.", NULL, fm_real(origin.host_count));
	fm_expose(to, "run_in_progress", "1 while the figures are those of the latest interval.",
		  NULL, running);
	if (running) {
		fm_expose(to, "run_update_timestamp_seconds", "When the latest interval ended.",
			  NULL, (double)time(NULL));
	} else {
		fm_expose(to, "run_ok", "0 if the run failed or was interrupted.", NULL,
			  result->status == FM_RESULT_OK);
		fm_expose(to, "run_passed",
			  "1 if the run was ok, met its limits and found no fault.", NULL,
			  has_passed(result));
	}
	free(hosts);
	FM_CLEAR(fm_origin, &origin);
}

static void expose_figures(struct fm_exposition *to, const struct fm_row_figures *figures)
{
	const struct fm_ops *ops = &figures->ops;
	const struct {
		const char *outcome;
		int64_t count;
	} counts[] = {{"completed", ops->completed},
		      {"failed", ops->failed},
		      {"dropped", ops->dropped},
		      {"unfinished", ops->unfinished},
		      {"lost", ops->lost}};

	fm_expose(to, "bandwidth_bytes_per_second", "The total bandwidth of a case.", NULL,
		  figures->bytes_per_second);
	fm_expose(to, "operations_per_second", "The total rate of a case.", NULL,
		  figures->ops_per_second);
	for (size_t i = 0; i < FM_COUNT(counts); i++)
		fm_expose(to, "operations", "The operations of a case, by outcome.",
			  FM_LABELS("outcome", counts[i].outcome), fm_real(counts[i].count));
	for (size_t i = FM_METRIC_MIN; i < FM_METRIC_COUNT; i++) {
		const struct fm_metric *metric = &fm_metrics[i];

		fm_expose(to, "latency_seconds", "The latency of a case.",
			  FM_LABELS("statistic", metric->name),
			  fm_metric_value(metric, figures) / 1e9);
		if (fm_metric_uncertain(metric, &figures->latency.uncertain))
			fm_expose(to, "latency_uncertain", "Marks a percentile that is uncertain.",
				  FM_LABELS("statistic", metric->name), 1);
	}
}

static void expose_breakdowns(struct fm_exposition *to, const struct fm_row *row)
{
	static const char of_host[] = "What one host sent or received in a case.";

	fm_expose(to, "link_share_ratio", "The share of line rate on a case's busiest link.", NULL,
		  row->link_share);
	fm_expose(to, "collective_algorithm_bytes_per_second", "A collective's algbw.", NULL,
		  row->collective.algbw_bytes_per_second);
	fm_expose(to, "collective_bus_bytes_per_second", "A collective's busbw.", NULL,
		  row->collective.busbw_bytes_per_second);
	FM_FOR(rail, row->rails) {
		fm_expose(to, "rail_ok", "0 if a rail failed and was left out.",
			  FM_LABELS("rail", rail->device), !*rail->reason);
		fm_expose(to, "rail_bytes_per_second", "What one rail carried in a case.",
			  FM_LABELS("rail", rail->device), rail->bytes_per_second);
	}
	FM_FOR(host, row->hosts) {
		fm_expose(to, "host_bytes_per_second", of_host,
			  FM_LABELS("host", host->host, "direction", "send"),
			  host->sent_bytes_per_second);
		fm_expose(to, "host_bytes_per_second", of_host,
			  FM_LABELS("host", host->host, "direction", "receive"),
			  host->received_bytes_per_second);
	}
}

static void expose_row(struct fm_exposition *to, const struct fm_row *row, bool running)
{
	fm_exposition_scope(to, FM_LABELS("case", row->key, "provider", fm_stack_of(row).text, "op",
					  row->op, "size", fm_show_count(row->size).text));
	if (!running && row->status == FM_ROW_SKIPPED)
		fm_expose(to, "case_skipped", "Marks a case that could not run.", NULL, 1);
	else if (!running)
		fm_expose(to, "case_ok", "0 if a case failed.", NULL, fm_row_ok(row));
	/* What a case had measured when it failed is not its performance. */
	if (!fm_row_ok(row))
		return;
	expose_figures(to, &row->figures);
	expose_breakdowns(to, row);
	FM_FOR(limit, row->limits)
		if (limit->met != FM_UNANSWERED)
			fm_expose(to, "limit_met", "0 if a case missed the limit.",
				  FM_LABELS("limit", fm_limit_flag_names[limit->limit]),
				  limit->met == FM_YES);
}

static void expose_curve(struct fm_exposition *to, const struct fm_load_curve *curve)
{
	const struct fm_row work = fm_row_of_work(&curve->work);
	bool has_reply = work.reply_size != FM_NO_COUNT;

	/* A curve has no key, so its labels are all that can tell two of them apart. */
	fm_exposition_scope(to, FM_LABELS("provider", fm_stack_of(&work).text, "op", work.op,
					  "size", fm_show_count(work.size).text, "reply_size",
					  has_reply ? fm_show_count(work.reply_size).text : "",
					  "size_distribution", work.size_distribution.file));
	fm_expose(to, "load_saturation_per_second", "The rate of the closed loop.", NULL,
		  curve->saturation_per_second);
	fm_expose(to, "load_knee_per_second", "The offered rate at the knee of the curve.", NULL,
		  curve->knee_per_second);
	if (*curve->slo.text && curve->steps.count > 0)
		fm_expose(to, "load_slo_per_second", "The highest rate that meets --slo, or 0.",
			  NULL, curve_misses_slo(curve) ? 0 : curve->slo.highest_per_second);
}

struct metrics_request {
	const char *path;
	const struct fm_result *result;
	const struct fm_rows *running; /* NULL once the run is over. */
};

static void render(FILE *out, const void *data)
{
	const struct metrics_request *request = data;
	const struct fm_result *result = request->result;
	const struct fm_rows *rows = request->running ? request->running : &result->results;
	const char *slash = strrchr(request->path, '/');
	const char *file = slash ? slash + 1 : request->path;
	bool is_scan = fm_result_is_of(result, FM_COMMAND_SCAN);
	struct fm_exposition exposition;

	/* The file's name keeps its series apart from those of the others in the folder. */
	fm_exposition_start(
		&exposition,
		FM_LABELS("command", result->command, "file", strcmp(file, "-") == 0 ? "" : file),
		result->tags);
	expose_run(&exposition, result, request->running);
	if (is_scan && result->verdict && !request->running)
		fm_expose_scan(&exposition, result);
	for (size_t i = 0; !is_scan && i < rows->count; i++)
		expose_row(&exposition, &rows->items[i], request->running);
	FM_FOR(curve, result->load)
		expose_curve(&exposition, curve);
	fm_exposition_finish(&exposition, out);
}

int fm_prometheus_write(const char *path, const struct fm_result *result, struct fm_error *error)
{
	return fm_output_share(path, render, &(struct metrics_request){path, result, NULL}, error);
}

void fm_prometheus_update(const char *path, const struct fm_result *result,
			  const struct fm_rows *rows)
{
	struct fm_error later; /* The write at the end of the run reports what lasts. */

	/* A pipe would get each series many times. */
	if (fm_output_is_replaced(path))
		fm_output_share(path, render, &(struct metrics_request){path, result, rows},
				&later);
}

struct stat fm_prometheus_note_file(const struct fm_options *options)
{
	struct stat status = {0};

	if (!options->prometheus || !fm_output_is_replaced(options->prometheus) ||
	    stat(options->prometheus, &status) != 0)
		return (struct stat){0};
	return status;
}

void fm_prometheus_withdraw(const struct fm_options *options, const struct stat *before)
{
	struct stat now = fm_prometheus_note_file(options);
	struct fm_error ignored; /* The command has its own error to report. */
	struct fm_result failed;

	/* The failure may be that the name is that of another file, which must then stay. */
	if (!S_ISREG(now.st_mode) || now.st_ino != before->st_ino ||
	    now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
	    now.st_mtim.tv_nsec != before->st_mtim.tv_nsec ||
	    !fm_exposition_is_in(options->prometheus))
		return;
	fm_result_start(&failed, options->command, NULL);
	failed.status = FM_RESULT_FAILED;
	if (fm_prometheus_check_tags(options->tags, &ignored) == 0)
		failed.tags = json_incref(options->tags);
	fm_prometheus_write(options->prometheus, &failed, &ignored);
	FM_CLEAR(fm_result, &failed);
}
