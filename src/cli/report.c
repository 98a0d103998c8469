#include <stdlib.h>
#include <strings.h>

#include "cli/commands.h"
#include "report/host_lists.h"
#include "report/html.h"
#include "report/prometheus.h"
#include "report/trend.h"

/* Of more results than this, those that a trend shows are not also shown, or kept, one by one. */
enum { FEW_RESULTS = 12 };

struct report {
	const struct fm_options *options;
	struct fm_result_files files;
	const struct fm_trend_run **runs; /* Of each of those files. */
	struct fm_trend trend;
	json_t *copy; /* For --json: the document, with any fields that we do not know. */
	/* For --csv of many results: their lines so far. */
	FILE *csv;
	char *csv_text;
	size_t csv_size;
};

static void render_tables(FILE *out, const void *data)
{
	const struct fm_result_files *files = data;
	const struct fm_page blank = {.out = out, .medium = &fm_terminal, .units = files->units};
	struct fm_page page = blank;

	FM_FOR(file, *files) {
		page = blank;
		if (files->count > 1 || files->trend)
			fprintf(out, "%s==> %s <==\n", file == files->items ? "" : "\n",
				file->name);
		fm_write_result(&page, &file->result);
	}
	if (!files->trend)
		return;
	fm_page_heading(&page, "%s", fm_trend_title(files->trend).text);
	fm_sketch_trend(&page, files->trend);
	fm_write_trend_tables(&page, files->trend);
	page.last = FM_BLOCK_TABLE;
	fm_write_trend_summary(&page, files->trend);
}

static void write_csv(FILE *out, const struct fm_result *result, bool first)
{
	if (first)
		fm_render_csv(out, result);
	else
		fm_write_csv_rows(out, result);
}

static void render_csv(FILE *out, const void *data)
{
	const struct report *report = data;

	if (report->csv) {
		fwrite(report->csv_text, 1, report->csv_size, out);
		return;
	}
	FM_FOR(file, report->files)
		write_csv(out, &file->result, file == report->files.items);
}

static void render_copy(FILE *out, const void *data)
{
	const struct report *report = data;

	fm_write_copy(out, &report->files.items->result, report->copy);
}

static void free_file(struct fm_result_file *file)
{
	free(file->name);
	FM_CLEAR(fm_result, &file->result);
}

static void drop_those_in_trend(struct report *report)
{
	struct fm_result_files *files = &report->files;
	size_t kept = 0;

	for (size_t i = 0; i < files->count; i++)
		if (fm_trend_shows(&report->trend, report->runs[i])) {
			free_file(&files->items[i]);
		} else {
			report->runs[kept] = report->runs[i];
			files->items[kept++] = files->items[i];
		}
	files->count = kept;
}

static int load(struct report *report, const char *path, struct fm_error *error)
{
	const struct fm_options *options = report->options;
	struct fm_result_file file = {.name = fm_plain(path)};

	if (options->json || options->csv
		    ? fm_result_read_all(path, &file.result, options->json ? &report->copy : NULL,
					 error)
		    : fm_result_read(path, &file.result, error)) {
		fm_trend_add_unreadable(&report->trend, file.name, error->text);
		free_file(&file);
		return -1;
	}
	if (report->csv)
		write_csv(report->csv, &file.result, ftell(report->csv) == 0);
	report->runs[report->files.count] = fm_trend_add(&report->trend, file.name, &file.result);
	report->files.items[report->files.count++] = file;
	if (options->operand_count > FEW_RESULTS)
		drop_those_in_trend(report);
	return 0;
}

/* Reads all that it can, and gives the error of the first that it cannot. */
static int load_all(struct report *report, struct fm_error *error)
{
	const struct fm_options *options = report->options;
	size_t unread = 0;
	struct fm_error later;

	for (size_t i = 0; i < options->operand_count; i++)
		unread += load(report, options->operands[i], unread ? &later : error) != 0;
	fm_trend_settle(&report->trend);
	if (report->trend.series.count > 0)
		report->files.trend = &report->trend;
	if (unread > 1)
		fm_error_advise(error, "%zu files in all cannot be read", unread);
	return unread ? -1 : 0;
}

static fm_render_fn *renderer_for(const char *path)
{
	const char *extension = strrchr(path, '.');

	return extension && strcasecmp(extension, ".svg") == 0 ? fm_render_svg : fm_render_html;
}

static int publish(const struct report *report, struct fm_error *error)
{
	const struct fm_options *options = report->options;
	const struct fm_result *first = &report->files.items->result;
	int failed = 0;

	if (report->csv && (fflush(report->csv) != 0 || ferror(report->csv)))
		failed = fm_fail(error, FM_FAILED, "cannot write %s: out of memory", options->csv);
	else if (options->csv)
		failed = fm_output_write(options->csv, render_csv, report, error);
	if (options->json)
		failed |= fm_output_write(options->json, render_copy, report, error);
	if (options->prometheus)
		failed |= fm_prometheus_check_tags(first->tags, error) ||
			  fm_prometheus_write(options->prometheus, first, error);
	if (options->bad_hosts)
		failed |= fm_output_write(options->bad_hosts, fm_render_bad_hosts, first, error);
	if (options->good_hosts)
		failed |= fm_output_write(options->good_hosts, fm_render_good_hosts, first, error);
	if (options->output)
		failed |= fm_output_write(options->output, renderer_for(options->output),
					  &report->files, error);
	else if (!fm_output_takes_stdout(options))
		failed |= fm_output_write("-", render_tables, &report->files, error);
	return failed;
}

static int run(struct report *report, struct fm_error *error)
{
	const struct fm_options *options = report->options;

	if (options->prometheus && options->operand_count > 1)
		return fm_fail(error, FM_BAD_INPUT,
			       "--prometheus can write only one result; give each its own file");
	if (options->json && options->operand_count > 1)
		return fm_fail(error, FM_BAD_INPUT,
			       "--json can write only one result; use --csv or -O for several");
	if ((options->bad_hosts || options->good_hosts) && options->operand_count > 1)
		return fm_fail(error, FM_BAD_INPUT, "--bad-hosts and --good-hosts take one scan");
	if (fm_output_check(options, error) ||
	    fm_choose_metric(options->metric, &report->trend.metric, error))
		return -1;
	if (options->csv && options->operand_count > FEW_RESULTS &&
	    !(report->csv = open_memstream(&report->csv_text, &report->csv_size)))
		return fm_fail(error, FM_FAILED, "cannot write %s: out of memory", options->csv);

	int failed = load_all(report, error);

	if (!failed && options->operand_count == 1 &&
	    fm_host_lists_check(options, report->files.items->result.command, error))
		return -1;
	if (!failed && options->metric && !report->files.trend)
		return fm_fail(
			error, FM_BAD_INPUT,
			"--metric chooses the figure of a trend, and no case has its %s in %d "
			"of these results",
			report->trend.metric->name, FM_TREND_RUNS);
	/* One damaged file must not hide the trend of the others. */
	if (!failed || report->files.trend)
		failed |= publish(report, error);
	return failed;
}

enum fm_exit fm_command_report(struct fm_options *options, struct fm_error *error)
{
	struct report report = {
		.options = options,
		.files = {.items = fm_alloc(options->operand_count, sizeof(*report.files.items)),
			  .units = options->units},
		.runs = (const struct fm_trend_run **)fm_alloc(options->operand_count,
							       sizeof(void *)),
		.trend.tolerance = options->tolerance,
	};
	int failed = run(&report, error);

	FM_FOR(file, report.files)
		free_file(file);
	free(report.files.items);
	free((void *)report.runs);
	fm_trend_free(&report.trend);
	json_decref(report.copy);
	if (report.csv)
		fclose(report.csv);
	free(report.csv_text);
	return failed ? fm_exit_for(error) : FM_EXIT_OK;
}
