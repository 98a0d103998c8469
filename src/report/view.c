/* Chooses the view of a result, and sends it and the files where they were asked for. */
#include "report/view.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/json.h"

static const char *const timed[] = {
	[FM_LATENCY_NONE] = "",
	[FM_LATENCY_HALF_ROUND_TRIP] = "half a round trip",
	[FM_LATENCY_ROUND_TRIP] = "a whole round trip",
	[FM_LATENCY_COMPLETION] = "post to local completion",
	[FM_LATENCY_RESPONSE] = "scheduled time to completion",
};

const char *fm_row_timed(const json_t *row)
{
	int kind = fm_name_index(fm_latency_kind_names, fm_text_at(row, "latency.kind"));

	if (*fm_text_at(row, "details.timed"))
		return fm_text_at(row, "details.timed");
	return kind < 0 ? fm_text_at(row, "latency.kind") : timed[kind];
}

struct fm_phrase fm_agent_name(const json_t *result, double agent)
{
	const json_t *entry =
		agent >= 0 ? json_array_get(fm_at(result, "agents"), (size_t)agent) : NULL;

	if (*fm_text_at(entry, "name"))
		return fm_phrase("%s", fm_text_at(entry, "name"));
	if (*fm_text_at(entry, "host"))
		return fm_phrase("%s", fm_text_at(entry, "host"));
	return fm_phrase("agent %s", fm_show(FM_UNIT_COUNT, agent).text);
}

json_t *fm_result_hosts(const json_t *result)
{
	json_t *hosts = json_object();

	FM_EACH(agent, fm_at(result, "agents"))
		fm_group_add(hosts, fm_text_at(agent, fm_at(agent, "host") ? "host" : "name"),
			     agent);
	return hosts;
}

struct fm_phrase fm_result_title(const json_t *result)
{
	struct fm_phrase title = fm_phrase("fabmark %s", fm_text_at(result, "command"));
	size_t agents = fm_count_at(result, "agents");
	json_t *hosts = fm_result_hosts(result);
	size_t count = json_object_size(hosts);
	const char *first = json_object_iter_key(json_object_iter(hosts));

	if (count == 1 && *first)
		title = fm_phrase("%s on %s", title.text, first);
	else if (count == 2)
		title = fm_phrase("%s between %s and %s", title.text, first,
				  json_object_iter_key(
					  json_object_iter_next(hosts, json_object_iter(hosts))));
	else if (count > 2)
		title = fm_phrase("%s on %zu hosts", title.text, count);
	if (agents > FM_MAX(count, 2U))
		title = fm_phrase("%s with %zu agents", title.text, agents);
	json_decref(hosts);
	return title;
}

void fm_write_description(struct fm_page *page, const json_t *result)
{
	const char *name = fm_text_at(result, "settings.name");
	char *description = fm_format("%s", fm_text_at(result, "settings.description"));
	size_t length = strlen(description);

	/* A description may be written over several lines. */
	for (char *at = description; (at = strchr(at, '\n'));)
		*at = ' ';
	while (length > 0 && description[length - 1] == ' ')
		description[--length] = '\0';
	fm_page_text(page, "%s%s%s", name, *name && *description ? ": " : "", description);
	free(description);
}

bool fm_row_is_about_time(const json_t *row)
{
	return fm_text_is(row, "pattern", "pingpong") || fm_text_is(row, "workload", "detect") ||
	       fm_text_is(row, "workload", "failure");
}

bool fm_row_has_course(const json_t *row)
{
	/* A window of one interval may spill into a second. */
	return fm_count_at(row, "intervals") > 2 * FM_MAX(fm_count_at(row, "repeats"), 1U);
}

json_t *fm_rows_named(const json_t *result, const char *name)
{
	json_t *rows = json_array();

	FM_EACH(row, fm_at(result, "results"))
		if (fm_text_is(row, "name", name))
			json_array_append(rows, (json_t *)row);
	return rows;
}

const json_t *fm_rows_extreme(const json_t *rows, const struct fm_metric *metric, bool best)
{
	double sign = fm_metric_is_time(metric) == best ? -1 : 1;
	double highest = -INFINITY;
	const json_t *found = NULL;

	FM_EACH(row, rows) {
		double value = sign * fm_json_metric_value(metric, row);

		if (fm_json_row_ok(row) && value > highest) {
			highest = value;
			found = row;
		}
	}
	return found;
}

const struct fm_view *fm_view_of(const json_t *result)
{
	static const struct fm_view *const views[] = {&fm_view_compare, &fm_view_scan,
						      &fm_view_load, &fm_view_tune};

	for (size_t i = 0; i < FM_COUNT(views); i++)
		if (views[i]->suits(result))
			return views[i];
	return &fm_view_rows;
}

static void write_table(FILE *out, const json_t *document, const char *told)
{
	const struct fm_view *view = fm_view_of(document);
	struct fm_page page = {.out = out, .medium = &fm_terminal, .told = told};

	fm_page_text(&page, "%s", fm_result_title(document).text);
	fm_write_description(&page, document);
	view->tables(&page, document);
	fm_page_legend(&page);
	fm_write_notes(&page, document);
	if (view->concludes) {
		page.last = FM_BLOCK_TABLE;
		view->finding(&page, document);
	}
}

void fm_render_table(FILE *out, const json_t *document)
{
	write_table(out, document, NULL);
}

static void render_table_beside_error(FILE *out, const json_t *both)
{
	write_table(out, fm_at(both, "result"), fm_text_at(both, "told"));
}

int fm_result_publish(const json_t *result, const struct fm_options *options, const char *told,
		      struct fm_error *error)
{
	bool has_table = !fm_output_takes_stdout(options);
	bool one_place = has_table && fm_output_shares_stderr();
	json_t *both =
		json_pack("{sO so}", "result", result, "told", fm_json_string(told ? told : ""));
	const struct {
		const char *path;
		fm_render_fn *render;
		const json_t *document;
	} outputs[] = {
		{options->json, fm_render_json, result},
		{options->csv, fm_render_csv, result},
		{has_table && !one_place ? "-" : NULL, fm_render_table, result},
		{one_place ? "-" : NULL, render_table_beside_error, both},
	};
	struct fm_page notes = {.out = stderr, .medium = &fm_terminal, .told = told};
	int status = 0;

	for (size_t i = 0; i < FM_COUNT(outputs); i++) {
		struct fm_error own;

		if (!outputs[i].path ||
		    !fm_output_write(outputs[i].path, outputs[i].render, outputs[i].document, &own))
			continue;
		if (status == 0)
			*error = own;
		else
			fm_error_advise(error, "%s", own.text);
		status = -1;
	}
	/* Whoever watches standard error alone must still learn what was changed or left out. */
	if (!options->quiet && !one_place)
		fm_write_notes(&notes, result);
	json_decref(both);
	return status;
}
