#include <stdlib.h>

#include "cli/commands.h"
#include "report/html.h"
#include "report/text.h"

static void render_tables(FILE *out, const json_t *files)
{
	FM_EACH(file, files) {
		if (json_array_size(files) > 1)
			fprintf(out, "%s==> %s <==\n", file_index ? "\n" : "",
				fm_text_at(file, "file"));
		fm_render_table(out, fm_at(file, "result"));
	}
}

static void render_csv(FILE *out, const json_t *files)
{
	json_t *all = json_object();

	FM_EACH(file, files)
		json_array_extend(fm_group(all, "results"),
				  (json_t *)fm_at(file, "result.results"));
	fm_render_csv(out, all);
	json_decref(all);
}

static int load_all(const struct fm_options *options, json_t *files, struct fm_error *error)
{
	if (options->json && options->operand_count > 1)
		return fm_fail(error, FM_BAD_INPUT,
			       "--json can write only one result; use --csv or -O for several");
	for (size_t i = 0; i < options->operand_count; i++) {
		json_t *result;

		if (fm_result_load(options->operands[i], &result, error))
			return -1;

		char *name = fm_plain(options->operands[i]);

		json_array_append_new(files, json_pack("{ss so}", "file", name, "result", result));
		free(name);
	}
	return 0;
}

static int publish(const struct fm_options *options, const json_t *files, struct fm_error *error)
{
	int failed = options->csv ? fm_output_write(options->csv, render_csv, files, error) : 0;

	if (options->json)
		failed |= fm_output_write(options->json, fm_render_json, fm_at(files, "0.result"),
					  error);
	if (options->output)
		failed |= fm_output_write(options->output, fm_render_html, files, error);
	else if (!fm_output_takes_stdout(options))
		failed |= fm_output_write("-", render_tables, files, error);
	return failed;
}

enum fm_exit fm_command_report(struct fm_options *options, struct fm_error *error)
{
	json_t *files = json_array();
	bool failed = fm_output_check(options, error) || load_all(options, files, error) ||
		      publish(options, files, error);

	json_decref(files);
	return failed ? fm_exit_for(error) : FM_EXIT_OK;
}
