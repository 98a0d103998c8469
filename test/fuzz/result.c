/* A result file, through every rendering, diff and the replay of its settings. */
#include "diff/diff.h"
#include "report/host_lists.h"
#include "report/html.h"
#include "report/prometheus.h"
#include "report/trend.h"
#include "spoil.h"

static void render_trend(const struct fm_result *result)
{
	struct fm_trend trend = {.tolerance = 0.05};
	struct fm_page page = {.out = stdout, .medium = &fm_terminal};

	fm_trend_add(&trend, "input", result);
	for (int night = 1; night <= FM_TREND_RUNS; night++) {
		struct fm_result copy = *result;
		struct fm_phrase started = fm_phrase("2026-03-%02dT02:00:00Z", night);

		copy.started = started.text;
		fm_trend_add(&trend, "copy", &copy);
	}
	fm_trend_settle(&trend);
	if (trend.series.count > 0) {
		fm_sketch_trend(&page, &trend);
		fm_render_html(stdout, &(struct fm_result_files){.trend = &trend});
	}
	fm_trend_free(&trend);
}

static void render(struct fm_result_file file, json_t *document)
{
	const struct fm_result *result = &file.result;
	const struct fm_diff_spec spec = {result, result, "old", "new", NULL, 0.05, false};
	struct fm_error error;
	struct fm_diff diff;

	fm_render_table(stdout, result);
	fm_render_csv(stdout, result);
	fm_prometheus_write("-", result, &(struct fm_error){0});
	fm_write_copy(stdout, result, document);
	fm_render_good_hosts(stdout, result);
	fm_render_result(stdout, result);
	fm_render_html(stdout, &(struct fm_result_files){&file, 1, 1, .units = FM_UNITS_AUTO});
	fm_render_svg(stdout, &(struct fm_result_files){&file, 1, 1, .units = FM_UNITS_BITS});
	render_trend(result);
	require(fm_diff_results(&spec, &diff, &error) == 0);
	fm_render_diff(stdout, &diff);
	fm_render_diff_json(stdout, &diff);
	FM_CLEAR(fm_diff, &diff);
	FM_CLEAR(fm_result, &file.result);
}

static void replay(const json_t *result)
{
	char *words[] = {(char[]){"fabmark"}, (char[]){"run"}, (char[]){"input"}};
	const json_t *settings = json_object_get(result, "settings");
	struct fm_options options;
	struct fm_error error;
	struct fm_plan plan = {0};

	require(fm_options_parse(FM_COUNT(words), words, &options, &error) == 0);
	if (fm_options_replay(&options, json_string_value(json_object_get(result, "command")),
			      settings, &error) ||
	    (options.command == FM_COMMAND_RUN &&
	     fm_plan_from_saved(settings, &options, 0, &plan, &error)))
		require_refusal(&error);
	fm_plan_free(&plan);
	fm_options_free(&options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_file file = input_file(data, size);
	struct fm_error error = {0};
	struct fm_result_file read = {.name = (char[]){"input"}};
	json_t *result = NULL;

	if (fm_result_read_all(file.path, &read.result, &result, &error) == 0) {
		render(read, result);
		replay(result);
		json_decref(result);
	} else {
		require_refusal(&error);
	}
	close(file.descriptor);
	return 0;
}
