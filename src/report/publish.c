/* Sends a result's table and its files where they were asked for. */
#include "report/host_lists.h"
#include "report/prometheus.h"
#include "report/view.h"

void fm_write_result(struct fm_page *page, const struct fm_result *result)
{
	const struct fm_view *view = fm_view_of(result);

	fm_page_text(page, "%s", fm_result_title(result).text);
	fm_write_description(page, result);
	view->tables(page, result);
	fm_write_rails(page, result);
	fm_page_legend(page);
	fm_write_notes(page, result);
	if (view->concludes) {
		page->last = FM_BLOCK_TABLE;
		view->summary(page, result);
	}
	fm_write_limits(page, result);
}

struct table_request {
	const struct fm_result *result;
	const char *told;
	enum fm_units units;
};

static void render_request(FILE *out, const void *data)
{
	const struct table_request *request = data;
	struct fm_page page = {
		.out = out, .medium = &fm_terminal, .units = request->units, .told = request->told};

	fm_write_result(&page, request->result);
}

void fm_render_table(FILE *out, const void *result)
{
	render_request(out, &(struct table_request){.result = result});
}

int fm_publish(const struct fm_result *result, const struct fm_options *options, const char *told,
	       struct fm_error *error)
{
	bool has_table = !fm_output_takes_stdout(options);
	bool one_place = has_table && fm_output_shares_stderr();
	const struct table_request table = {result, one_place ? told : NULL, options->units};
	const struct {
		const char *path;
		fm_render_fn *render;
		const void *data;
	} outputs[] = {
		{options->json, fm_render_result, result},
		{options->bad_hosts, fm_render_bad_hosts, result},
		{options->good_hosts, fm_render_good_hosts, result},
		{options->csv, fm_render_csv, result},
		{has_table ? "-" : NULL, render_request, &table},
	};
	struct fm_page notes = {
		.out = stderr, .medium = &fm_terminal, .units = options->units, .told = told};
	int status =
		options->prometheus ? fm_prometheus_write(options->prometheus, result, error) : 0;

	for (size_t i = 0; i < FM_COUNT(outputs); i++) {
		struct fm_error own;

		if (!outputs[i].path ||
		    !fm_output_write(outputs[i].path, outputs[i].render, outputs[i].data, &own))
			continue;
		if (status == 0)
			*error = own;
		else
			fm_error_advise(error, "%s", own.text);
		status = -1;
	}
	/* Someone who watches only standard error must still learn what was changed or left out. */
	if (!options->quiet && !one_place)
		fm_write_notes(&notes, result);
	return status;
}
