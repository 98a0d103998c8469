#include <stdlib.h>
#include <strings.h>

#include "cli/commands.h"
#include "report/html.h"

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

/* --json copies the document as it was read, so that it keeps fields that we do not know. */
static int load_all(const struct fm_options *options, struct fm_result_files *files, json_t **copy,
		    struct fm_error *error)
{
	if (options->json && options->operand_count > 1)
		return fm_fail(error, FM_BAD_INPUT,
			       "--json can write only one result; use --csv or -O for several");
	for (size_t i = 0; i < options->operand_count; i++) {
		json_t *document;

		if (fm_result_load(options->operands[i], &document, error))
			return -1;

		struct fm_result_file *file = &files->items[files->count++];

		file->name = fm_plain(options->operands[i]);
		FM_INIT(fm_result, &file->result);
		FM_DECODE(fm_result, &file->result, document);
		if (options->json)
			*copy = document;
		else
			json_decref(document);
	}
	return 0;
}

static fm_render_fn *renderer_for(const char *path)
{
	const char *extension = strrchr(path, '.');

	return extension && strcasecmp(extension, ".svg") == 0 ? fm_render_svg : fm_render_html;
}

static int publish(const struct fm_options *options, const struct fm_result_files *files,
		   const json_t *copy, struct fm_error *error)
{
	int failed = options->csv ? fm_output_write(options->csv, render_csv, files, error) : 0;

	if (options->json)
		failed |= fm_output_write(options->json, fm_render_json, copy, error);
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
