/* Where a result was measured: its hosts, the placement of its ends, and the path of its data. */
#include <stdlib.h>

#include "report/devices.h"
#include "report/html.h"

enum { MAX_REASONS = 6 };

/* Agents whose cells are the same share a line, so that the odd one out of 128 shows. */
static void add_line(struct fm_groups *lines, const char *agent, const char *const *cells,
		     size_t count)
{
	char *key = fm_format("%s", "");

	for (size_t i = 0; i < count; i++) {
		/* Plain text has no tabs. */
		char *plain = fm_plain(cells[i]);
		char *longer = fm_format("%s%s\t", key, plain);

		free(plain);
		free(key);
		key = longer;
	}
	fm_groups_at(&fm_groups_at(lines, key)->inner, agent);
	free(key);
}

/* Frees the lines. */
static void write_lines(struct fm_page *page, const char *heading, const char *const *headers,
			struct fm_groups *lines)
{
	struct fm_table table = {0};

	FM_FOR(line, *lines) {
		char *cells = line->key;

		fm_table_line(&table);
		fm_table_cell(&table, "agent", FM_COLUMN_KEY, fm_list_some_keys(&line->inner).text);
		for (const char *const *header = headers; *header; header++)
			fm_table_cell(&table, *header, FM_COLUMN_TEXT, strsep(&cells, "\t"));
	}
	fm_page_table(page, heading, &table);
	fm_groups_free(lines);
}

static struct fm_phrase show_variables(const struct fm_result_agent *agent)
{
	struct fm_phrase all = {""};
	const char *name;
	const json_t *value;

	json_object_foreach(agent->variables, name, value)
		fm_phrase_add(&all, " ", fm_phrase("%s=%s", name, fm_phrase_of(value).text).text);
	return all;
}

static void write_hosts(struct fm_page *page, const struct fm_result *result)
{
	static const char *const headers[] = {"host", "libfabric", "variables", "lost", NULL};
	struct fm_groups lines = {0};

	FM_FOR(agent, result->agents) {
		struct fm_phrase name = fm_agent_name(result, agent - result->agents.items);
		struct fm_phrase variables = show_variables(agent);
		const char *const cells[] = {strcmp(agent->host, name.text) == 0 ? "" : agent->host,
					     agent->libfabric, variables.text, agent->lost};

		add_line(&lines, name.text, cells, FM_COUNT(cells));
	}
	write_lines(page, "Hosts", headers, &lines);
}

static void add_end(struct fm_groups *lines, const char *agent, const struct fm_row *row,
		    const struct fm_row_end *end)
{
	struct fm_phrase stack = fm_stack_of(row);
	struct fm_phrase device = fm_end_device(end);
	struct fm_phrase path = fm_phrase("%s", fm_path_status_names[end->path.status]);
	struct fm_text speed = fm_show(FM_UNIT_BIT_RATE, fm_real(end->link_speed));
	struct fm_phrase cpus = {""};
	struct fm_text node = fm_show_count(end->numa_node);
	struct fm_text distance = fm_show_count(end->distance);
	struct fm_phrase queues = fm_phrase("%s", fm_show_count(end->queues.tx.granted).text);
	const char *const cells[] = {stack.text,    device.text, path.text,
				     speed.text,    cpus.text,	 node.text,
				     distance.text, queues.text, end->placement};

	if (end->path.status == FM_PATH_REROUTED)
		fm_phrase_add(&path, " from ", end->path.requested_device);
	FM_FOR(cpu, end->cpus)
		fm_phrase_add(&cpus, ",", fm_show_count(*cpu).text);
	fm_phrase_add(&cpus, " ", end->crowded ? "(shared)" : "");
	fm_phrase_add(&queues, " / ", fm_show_count(end->queues.rx.granted).text);
	add_line(lines, agent, cells, FM_COUNT(cells));
}

static void write_placement(struct fm_page *page, const struct fm_result *result)
{
	static const char *const headers[] = {"provider", "device",    "path",	   "link speed",
					      "CPUs",	  "NUMA node", "distance", "tx / rx queue",
					      "reason",	  NULL};
	struct fm_groups lines = {0};

	FM_FOR(row, result->results)
		FM_FOR(end, row->ends)
			add_end(&lines, fm_agent_name(result, end->agent).text, row, end);
	write_lines(page, "Placement", headers, &lines);
}

static void write_unproved_reasons(struct fm_page *page, const struct fm_result *result)
{
	struct fm_groups reasons = {0};

	FM_FOR(row, result->results) {
		if (!fm_row_ok(row) || fm_row_path_status(row) != FM_PATH_UNPROVED)
			continue;
		FM_FOR(end, row->ends)
			if (end->path.status == FM_PATH_UNPROVED && reasons.count < MAX_REASONS)
				fm_groups_at(&reasons, end->path.reason);
	}
	FM_FOR(reason, reasons)
		fm_page_item(page, "%s", reason->key);
	fm_groups_free(&reasons);
}

static void write_paths(struct fm_page *page, const struct fm_result *result)
{
	static const struct {
		enum fm_path_status status;
		const char *text;
	} meanings[] = {
		{FM_PATH_PROVED, "the devices' byte counters proved the path"},
		{FM_PATH_REROUTED, "the data did not cross the chosen device, and the tables name "
				   "the device that carried it"},
		{FM_PATH_LOCAL, "the data did not need a network link"},
		{FM_PATH_UNCHECKED,
		 "the path was not checked, so the data may not have crossed the device shown"},
		{FM_PATH_UNPROVED,
		 "the path could not be proved, so the data may not have crossed the device shown"},
	};
	size_t counts[FM_COUNT(meanings)] = {0};
	size_t ran = 0;

	FM_FOR(row, result->results)
		if (fm_row_ok(row)) {
			counts[fm_row_path_status(row)]++;
			ran++;
		}
	if (ran > 0)
		fm_page_heading(page, "Path");
	for (size_t i = 0; i < FM_COUNT(meanings); i++) {
		size_t count = counts[meanings[i].status];

		if (count > 0)
			fm_page_text(page, "In %s, %s.",
				     count == ran ? "every case that ran"
						  : fm_phrase("%zu of %zu cases", count, ran).text,
				     meanings[i].text);
	}
	write_unproved_reasons(page, result);
}

void fm_write_setup(struct fm_page *page, const struct fm_result *result)
{
	write_hosts(page, result);
	write_placement(page, result);
	write_paths(page, result);
}
