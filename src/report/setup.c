/* Where a result was measured. */
#include <stdlib.h>

#include "report/devices.h"
#include "report/hosts.h"
#include "report/html.h"

enum { MAX_REASONS = 6 };

static struct fm_phrase show_variables(const json_t *agent)
{
	struct fm_phrase all = {""};
	const char *name;
	const json_t *value;

	json_object_foreach((json_t *)fm_at(agent, "variables"), name, value)
		fm_phrase_add(&all, " ", fm_phrase("%s=%s", name, fm_phrase_of(value).text).text);
	return all;
}

/* `names` is an object with them as its keys. */
static struct fm_phrase list_names(const json_t *names)
{
	json_t *keys = fm_keys(names);
	struct fm_phrase list = fm_list_some(keys);

	json_decref(keys);
	return list;
}

/* Agents whose cells are the same share a line, so that the odd one out of 128 shows. */
static void add_alike(json_t *lines, const char *agent, json_t *cells)
{
	char *key = json_dumps(cells, JSON_COMPACT);

	if (key && !json_object_get(lines, key))
		json_object_set_new(lines, key, json_pack("{sO s{}}", "cells", cells, "agents"));
	if (key)
		fm_group(json_object_get(json_object_get(lines, key), "agents"), agent);
	json_decref(cells);
	free(key);
}

static void write_alike(struct fm_page *page, const char *heading, json_t *lines)
{
	struct fm_table table = {0};
	const char *key;
	const json_t *line;

	json_object_foreach(lines, key, line) {
		const char *header;
		const json_t *cell;

		fm_table_line(&table);
		fm_table_cell(&table, "agent", FM_COLUMN_KEY,
			      list_names(fm_at(line, "agents")).text);
		json_object_foreach((json_t *)fm_at(line, "cells"), header, cell)
			fm_table_cell(&table, header, FM_COLUMN_TEXT, fm_text_at(cell, ""));
	}
	fm_page_table(page, heading, &table);
	json_object_clear(lines);
}

static struct fm_phrase describe_path(const json_t *end)
{
	struct fm_phrase path = fm_phrase("%s", fm_text_at(end, "path.status"));

	if (fm_text_is(end, "path.status", "rerouted"))
		fm_phrase_add(&path, " from ", fm_text_at(end, "path.requested_device"));
	return path;
}

static void write_unproved_reasons(struct fm_page *page, const json_t *rows)
{
	json_t *reasons = json_object();

	FM_EACH(row, rows)
		FM_EACH(end, fm_at(row, "ends"))
			if (fm_text_is(end, "path.status", "unproved") &&
			    json_object_size(reasons) < MAX_REASONS)
				fm_group(reasons, fm_text_at(end, "path.reason"));

	json_t *distinct = fm_keys(reasons);

	FM_EACH(reason, distinct)
		fm_page_item(page, "%s", json_string_value(reason));
	json_decref(distinct);
	json_decref(reasons);
}

static void write_proof(struct fm_page *page, const json_t *result)
{
	static const char *const meanings[][2] = {
		{"proved", "the devices' byte counters proved the path"},
		{"rerouted", "the data did not cross the device that was chosen; the tables name "
			     "the one that carried it"},
		{"local", "the data needed no wire"},
		{"",
		 "the path was not checked, so the device named is only the one that was chosen"},
		{"unproved", "the path could not be proved, so the device named is only the one "
			     "that was chosen"},
	};
	json_t *by_status = json_object();
	size_t ran = 0;

	FM_EACH(row, fm_at(result, "results"))
		if (fm_json_row_ok(row)) {
			fm_group_add(by_status, fm_row_path(row), row);
			ran++;
		}
	if (ran > 0)
		fm_page_heading(page, "Path");
	for (size_t i = 0; i < FM_COUNT(meanings); i++) {
		size_t count = json_array_size(json_object_get(by_status, meanings[i][0]));

		if (count > 0)
			fm_page_text(page, "In %s, %s.",
				     count == ran ? "every case that ran"
						  : fm_phrase("%zu of %zu cases", count, ran).text,
				     meanings[i][1]);
	}
	write_unproved_reasons(page, fm_at(by_status, "unproved"));
	json_decref(by_status);
}

static json_t *describe_end(const json_t *row, const json_t *end)
{
	struct fm_phrase cpus = {""};
	struct fm_phrase queues = {""};

	FM_EACH(cpu, fm_at(end, "cpus"))
		fm_phrase_add(&cpus, ",", fm_phrase_of(cpu).text);
	fm_phrase_add(&cpus, " ", json_is_true(fm_at(end, "crowded")) ? "(shared)" : "");
	fm_phrase_add(&queues, "", fm_show_at(FM_UNIT_COUNT, end, "queues.tx.granted").text);
	fm_phrase_add(&queues, " / ", fm_show_at(FM_UNIT_COUNT, end, "queues.rx.granted").text);
	return json_pack("{ss ss ss ss ss ss ss ss ss}", "provider", fm_stack_of(row).text,
			 "device", fm_end_device(end).text, "path", describe_path(end).text,
			 "link speed", fm_show_at(FM_UNIT_BIT_RATE, end, "link_speed").text, "CPUs",
			 cpus.text, "NUMA node", fm_show_at(FM_UNIT_COUNT, end, "numa_node").text,
			 "distance", fm_show_at(FM_UNIT_COUNT, end, "distance").text,
			 "tx / rx queue", queues.text, "why", fm_text_at(end, "placement"));
}

void fm_write_setup(struct fm_page *page, const json_t *result)
{
	json_t *lines = json_object();

	FM_EACH(agent, fm_at(result, "agents")) {
		struct fm_phrase name = fm_agent_name(result, (double)agent_index);
		const char *host =
			fm_text_is(agent, "host", name.text) ? "" : fm_text_at(agent, "host");

		add_alike(lines, name.text,
			  json_pack("{ss ss ss ss}", "host", host, "libfabric",
				    fm_text_at(agent, "libfabric"), "variables",
				    show_variables(agent).text, "lost", fm_text_at(agent, "lost")));
	}
	write_alike(page, "Hosts", lines);
	FM_EACH(row, fm_at(result, "results"))
		FM_EACH(end, fm_at(row, "ends"))
			add_alike(lines, fm_agent_name(result, fm_number_at(end, "agent")).text,
				  describe_end(row, end));
	write_alike(page, "Placement", lines);
	write_proof(page, result);
	json_decref(lines);
}
