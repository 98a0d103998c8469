#include <stdlib.h>
#include <strings.h>

#include "cli/commands.h"
#include "report/html.h"
#include "report/prometheus.h"

static void render_tables(FILE *out, const void *data)
{
	const struct fm_result_files *files = data;

	FM_FOR(file, *files) {
		struct fm_page page = {.out = out, .medium = &fm_terminal, .units = files->units};

		if (files->count > 1)
			fprintf(out, "%s==> %s <==\n", file == files->items ? "" : "\n",
				file->name);
		fm_write_result(&page, &file->result);
	}
}

static void render_csv(FILE *out, const void *data)
{
	const struct fm_result_files *files = data;

	FM_FOR(file, *files)
		if (file == files->items)
			fm_render_csv(out, &file->result);
		else
			fm_write_csv_rows(out, &file->result);
}

struct copy {
	const struct fm_result *result;
	json_t *rest;
};

static void render_copy(FILE *out, const void *data)
{
	const struct copy *copy = data;

	fm_write_copy(out, copy->result, copy->rest);
}

/* --json copies the document as it was read, so that it keeps fields that we do not know. */
static int load_all(const struct fm_options *options, struct fm_result_files *files, json_t **copy,
		    struct fm_error *error)
{
	if (options->prometheus && options->operand_count > 1)
		return fm_fail(error, FM_BAD_INPUT,
			       "--prometheus can write only one result; give each its own file");
	if (options->json && options->operand_count > 1)
		return fm_fail(error, FM_BAD_INPUT,
			       "--json can write only one result; use --csv or -O for several");
	for (size_t i = 0; i < options->operand_count; i++) {
		const char *path = options->operands[i];
		struct fm_result_file *file = &files->items[files->count++];

		file->name = fm_plain(path);
		if (options->json || options->csv
			    ? fm_result_read_all(path, &file->result, options->json ? copy : NULL,
						 error)
			    : fm_result_read(path, &file->result, error))
			return -1;
	}
	return 0;
}

static fm_render_fn *renderer_for(const char *path)
{
	const char *extension = strrchr(path, '.');

	return extension && strcasecmp(extension, ".svg") == 0 ? fm_render_svg : fm_render_html;
}

static int publish(const struct fm_options *options, const struct fm_result_files *files,
		   json_t *copy, struct fm_error *error)
{
	int failed = options->csv ? fm_output_write(options->csv, render_csv, files, error) : 0;

	if (options->json)
		failed |= fm_output_write(options->json, render_copy,
					  &(struct copy){&files->items->result, copy}, error);
	if (options->prometheus)
		failed |= fm_prometheus_check_tags(files->items->result.tags, error) ||
			  fm_prometheus_write(options->prometheus, &files->items->result, error);
	if (options->output)
		failed |= fm_output_write(options->output, renderer_for(options->output), files,
					  error);
	else if (!fm_output_takes_stdout(options))
		failed |= fm_output_write("-", render_tables, files, error);
	return failed;
}

enum fm_exit fm_command_report(struct fm_options *options, struct fm_error *error)
{
	struct fm_result_files files = {
		.items = fm_alloc(options->operand_count, sizeof(*files.items)),
		.units = options->units};
	json_t *copy = NULL;
	bool failed = fm_output_check(options, error) || load_all(options, &files, &copy, error) ||
		      publish(options, &files, copy, error);

	FM_FOR(file, files) {
		free(file->name);
		FM_CLEAR(fm_result, &file->result);
	}
	free(files.items);
	json_decref(copy);
	return failed ? fm_exit_for(error) : FM_EXIT_OK;
}
