/* Where a result was measured, and how to measure it again. */
#include <stdlib.h>
#include <string.h>

#include "report/html.h"

enum { MAX_HOSTS_NAMED = 6 };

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
	struct fm_phrase list = {""};

	FM_EACH(key, keys)
		if (key_index < MAX_HOSTS_NAMED)
			fm_phrase_add(&list, ", ", json_string_value(key));
	if (json_array_size(keys) > MAX_HOSTS_NAMED)
		list = fm_phrase("%s and %zu more", list.text,
				 json_array_size(keys) - MAX_HOSTS_NAMED);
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

/* One word to a POSIX shell, whatever it holds. */
static void write_word(FILE *out, const char *word)
{
	static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				       "0123456789%+,-./:=@_";
	bool bare = *word && word[strspn(word, harmless)] == '\0';

	fputs(bare ? " " : " '", out);
	for (const char *at = word; *at; at++)
		if (*at == '\'')
			fputs("'\\''", out);
		else
			fputc(*at, out);
	fputs(bare ? "" : "'", out);
}

static void write_flag(FILE *out, const char *name, const char *value)
{
	char *word = strcmp(value, "true") == 0 ? fm_format("--%s", name)
						: fm_format("--%s=%s", name, value);

	write_word(out, word);
	free(word);
}

static void write_code(FILE *out, const char *text)
{
	char *lines = fm_format("%s", text ? text : "");

	fputs("<pre><code>", out);
	for (char *rest = lines; rest;) {
		fm_write_html(out, strsep(&rest, "\n"));
		fputs(rest ? "\n" : "</code></pre>\n", out);
	}
	free(lines);
}

/* `file` and `flags` may be NULL. */
static void write_command(FILE *out, const char *command, const char *file, const json_t *flags)
{
	char *text = NULL;
	size_t length;
	FILE *words = open_memstream(&text, &length);
	const char *name;
	const json_t *value;

	if (!words)
		return;
	fputs("fabmark", words);
	write_word(words, command);
	if (file)
		write_word(words, fm_phrase("%s%s", file[0] == '-' ? "./" : "", file).text);
	json_object_foreach((json_t *)flags, name, value)
		write_flag(words, name, fm_text_at(value, ""));
	fclose(words);
	fputs("<pre><code>", out);
	fm_write_html(out, text);
	fputs("</code></pre>\n", out);
	free(text);
}

void fm_write_reproduction(struct fm_page *page, const char *file, const json_t *result)
{
	const json_t *experiment = fm_at(result, "settings.experiment");
	json_t *hosts = fm_result_hosts(result);

	fm_page_heading(page, "To reproduce");
	write_command(page->out, fm_text_at(result, "command"),
		      experiment ? "experiment.yaml" : NULL, fm_at(result, "settings.given"));
	if (experiment) {
		char *dump = json_dumps(experiment, JSON_INDENT(2));

		fm_page_text(page, "where experiment.yaml holds:");
		write_code(page->out,
			   json_is_string(experiment) ? json_string_value(experiment) : dump);
		free(dump);
	}
	fm_page_text(page, "Or, with the saved result:");
	write_command(page->out, "run", file, NULL);
	if (json_object_size(hosts) > 1)
		fm_page_text(page,
			     "Hosts are no part of the settings: name them with --hosts, or start "
			     "the command under srun or mpirun.");
	json_decref(hosts);
}
