/* Where a result was measured. */
#include <stdlib.h>

#include "report/hosts.h"
#include "report/html.h"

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

static json_t *describe_end(const json_t *row, const json_t *end)
{
	struct fm_phrase cpus = {""};
	struct fm_phrase queues = {""};

	FM_EACH(cpu, fm_at(end, "cpus"))
		fm_phrase_add(&cpus, ",", fm_phrase_of(cpu).text);
	fm_phrase_add(&cpus, " ", json_is_true(fm_at(end, "crowded")) ? "(shared)" : "");
	fm_phrase_add(&queues, "", fm_show_at(FM_UNIT_COUNT, end, "queues.tx.granted").text);
	fm_phrase_add(&queues, " / ", fm_show_at(FM_UNIT_COUNT, end, "queues.rx.granted").text);
	return json_pack("{ss ss ss ss ss ss ss ss}", "provider", fm_stack_of(row).text, "device",
			 fm_text_at(end, "device"), "link speed",
			 fm_show_at(FM_UNIT_BIT_RATE, end, "link_speed").text, "CPUs", cpus.text,
			 "NUMA node", fm_show_at(FM_UNIT_COUNT, end, "numa_node").text, "distance",
			 fm_show_at(FM_UNIT_COUNT, end, "distance").text, "tx / rx queue",
			 queues.text, "why", fm_text_at(end, "placement"));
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
	json_decref(lines);
}
