/* Reads Slurm's topology.conf, and the output of `scontrol show topology`, which is like it. */
#include "fabmark/switches.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "control/hostfile.h"
#include "control/textfile.h"
#include "fabmark/json.h"

enum { MAX_NAMES = 1 << 18 };

/* Each maps a name to the name of a switch. Host names are in lower case. */
struct fm_switches {
	json_t *parents;
	json_t *hosts;	     /* By the name that the file has. */
	json_t *short_hosts; /* Those with a domain, without it; null if that is ambiguous. */
};

struct reading {
	struct fm_switches *switches;
	json_t *lines;	/* Where each switch is defined. */
	json_t *listed; /* Where each is first named under Switches. */
	size_t line, names;
};

enum key { SWITCH_NAME, NODES, SWITCHES, LINK_SPEED, LEVEL, KEYS };
static const char *const keys[KEYS] = {"SwitchName", "Nodes", "Switches", "LinkSpeed", "Level"};

static char *lowered(const char *name)
{
	char *lower = fm_format("%s", name);

	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return lower;
}

/* Cuts off the domain. Returns false if there is none; an address has none. */
static bool shorten(char *name)
{
	char *dot = name[strspn(name, FM_DIGITS ".")] ? strchr(name, '.') : NULL;

	if (dot)
		*dot = '\0';
	return dot != NULL;
}

/* A host or a switch under several switches counts under the first. */
static void add_host(struct fm_switches *switches, const char *host, json_t *leaf)
{
	char *name = lowered(host);

	if (!json_object_get(switches->hosts, name)) {
		json_object_set(switches->hosts, name, leaf);
		if (shorten(name)) {
			const json_t *other = json_object_get(switches->short_hosts, name);

			json_object_set(switches->short_hosts, name,
					other && other != leaf ? json_null() : leaf);
		}
	}
	free(name);
}

static void add_child(struct reading *reading, const char *child, json_t *parent)
{
	if (json_object_get(reading->listed, child))
		return;
	json_object_set_new(reading->listed, child, json_integer((json_int_t)reading->line));
	json_object_set(reading->switches->parents, child, parent);
}

static int add_members(struct reading *reading, const char *list, enum key key, json_t *owner,
		       struct fm_error *error)
{
	struct fm_hosts members = {0};
	int status = fm_hosts_add_list(&members, list, error);

	reading->names += members.count;
	if (status == 0 && reading->names > MAX_NAMES)
		status = fm_fail(error, FM_BAD_INPUT,
				 "the lists have more names than the limit of %d", MAX_NAMES);
	for (size_t i = 0; status == 0 && i < members.count; i++)
		if (key == NODES)
			add_host(reading->switches, members.items[i].typed, owner);
		else
			add_child(reading, members.items[i].typed, owner);
	free(members.items);
	return status;
}

static bool is_empty(const char *value)
{
	return !value || !*value || strcmp(value, "(null)") == 0;
}

static int add_switch(struct reading *reading, char *const values[KEYS], struct fm_error *error)
{
	struct fm_host name;

	if (is_empty(values[SWITCH_NAME]))
		return fm_fail(error, FM_BAD_INPUT,
			       "SwitchName is missing; write SwitchName=leaf1 Nodes=node[01-16]");
	if (fm_host_parse(values[SWITCH_NAME], &name, error) < 0)
		return fm_fail(error, FM_BAD_INPUT, "'%.64s' is not the name of one switch",
			       values[SWITCH_NAME]);

	const json_t *earlier = json_object_get(reading->lines, name.typed);

	if (earlier)
		return fm_fail(error, FM_BAD_INPUT, "switch %s was already defined on line %lld",
			       name.typed, json_integer_value(earlier));
	if (json_object_size(reading->lines) == FM_MAX_SWITCHES)
		return fm_fail(error, FM_BAD_INPUT, "there are more switches than the limit of %d",
			       FM_MAX_SWITCHES);
	if (!values[NODES] && !values[SWITCHES])
		return fm_fail(error, FM_BAD_INPUT, "switch %s has neither Nodes nor Switches",
			       name.typed);
	json_object_set_new(reading->lines, name.typed, json_integer((json_int_t)reading->line));

	/* scontrol also lists all the hosts below a switch that has only switches on it. */
	enum key key = is_empty(values[SWITCHES]) ? NODES : SWITCHES;
	json_t *owner = json_string(name.typed);
	int status =
		is_empty(values[key]) ? 0 : add_members(reading, values[key], key, owner, error);

	json_decref(owner);
	return status;
}

static int refuse_word(const char *word, size_t length, struct fm_error *error)
{
	static const char *const other_kinds[] = {"Block", "Ring", "Torus"};

	if (*word == '-' || memchr(word, ':', length))
		return fm_fail(
			error, FM_BAD_INPUT,
			"this looks like a topology.yaml, and only the form of topology.conf "
			"is read; save the output of `scontrol show topology` and give that");
	for (size_t i = 0; i < FM_COUNT(other_kinds); i++)
		if (strncasecmp(word, other_kinds[i], strlen(other_kinds[i])) == 0)
			return fm_fail(
				error, FM_BAD_INPUT,
				"%.*s is not of a tree of switches, and only those are read; "
				"write each group as SwitchName=NAME Nodes=HOSTS",
				(int)FM_MIN(length, 32U), word);
	if (length == strlen("Include") && strncasecmp(word, "Include", length) == 0)
		return fm_fail(
			error, FM_BAD_INPUT,
			"Include is not followed; give the file that it names, or the output "
			"of `scontrol show topology`");
	return fm_fail(error, FM_BAD_INPUT,
		       "cannot read '%.*s'; a line is SwitchName=NAME with Nodes=HOSTS or "
		       "Switches=NAMES, and its lists have no blanks",
		       (int)FM_MIN(length, 32U), word);
}

/* Ends the value in place, and returns what follows it. */
static char *cut_value(char *text, char **value)
{
	bool quoted = *text == '"';
	char *end = quoted ? strchrnul(text + 1, '"') : text + strcspn(text, FM_BLANKS);
	char *next = *end ? end + 1 : end;

	*value = text + quoted;
	*end = '\0';
	return next;
}

static int read_line(struct reading *reading, char *line, struct fm_error *error)
{
	char *values[KEYS] = {NULL};

	line += strspn(line, FM_BLANKS);
	if (!*line)
		return 0;
	while (*line) {
		size_t length = strcspn(line, "=" FM_BLANKS);
		char *equals = line + length + strspn(line + length, FM_BLANKS);
		enum key key = 0;

		while (key < KEYS &&
		       (strlen(keys[key]) != length || strncasecmp(line, keys[key], length) != 0))
			key++;
		if (key == KEYS || *equals != '=')
			return refuse_word(line, length, error);
		if (values[key])
			return fm_fail(error, FM_BAD_INPUT, "%s is given twice", keys[key]);

		char *value = equals + 1 + strspn(equals + 1, FM_BLANKS);

		/* Blanks may follow the sign, but then another key is no value. */
		if (value > equals + 1 && value[strcspn(value, "=" FM_BLANKS)] == '=')
			value = equals + 1;
		line = cut_value(value, &values[key]);
		line += strspn(line, FM_BLANKS);
	}
	return add_switch(reading, values, error);
}

/* Copies a line without its comment. One that ends with a backslash goes on with the next. */
static const char *next_line(const char *text, char *line, size_t *lines)
{
	for (bool goes_on = true; goes_on && *text; ++*lines) {
		size_t length = strcspn(text, "#\n");

		while (length > 0 && strchr(FM_BLANKS, text[length - 1]))
			length--;
		goes_on = length > 0 && text[length - 1] == '\\';
		line = mempcpy(line, text, length - goes_on);
		text = strchrnul(text, '\n');
		text += *text == '\n';
		/* A list that is broken after a comma is often indented. */
		if (goes_on && length > 1 && line[-1] == ',')
			text += strspn(text, " \t");
	}
	*line = '\0';
	return text;
}

static const char *parent_of(const struct fm_switches *switches, const char *name)
{
	return json_string_value(json_object_get(switches->parents, name));
}

static int check_tree(struct reading *reading, struct fm_error *error)
{
	const char *name = NULL;
	const json_t *line = NULL;

	json_object_foreach(reading->listed, name, line) {
		size_t levels = 0;

		reading->line = (size_t)json_integer_value(line);
		if (!json_object_get(reading->lines, name))
			return fm_fail(error, FM_BAD_INPUT, "switch %s is not defined", name);
		for (const char *at = name; at; at = parent_of(reading->switches, at))
			if (++levels > FM_MAX_SWITCH_LEVELS)
				return fm_fail(error, FM_BAD_INPUT,
					       "the switches above %s form a loop, or more than %d "
					       "levels",
					       name, FM_MAX_SWITCH_LEVELS);
	}
	return 0;
}

static int read_lines(struct reading *reading, const char *text, struct fm_error *error)
{
	char *line = fm_alloc(strlen(text) + 1, 1);
	int status = 0;

	for (size_t lines = 0; status == 0 && *text;) {
		reading->line = lines + 1;
		text = next_line(text, line, &lines);
		status = read_line(reading, line, error);
	}
	free(line);
	return status < 0 ? -1 : check_tree(reading, error);
}

struct fm_switches *fm_switches_parse(const char *text, const char *name, struct fm_error *error)
{
	struct fm_switches *switches = fm_alloc(1, sizeof(*switches));
	struct reading reading = {switches, json_object(), json_object(), 0, 0};

	*switches = (struct fm_switches){json_object(), json_object(), json_object()};

	int status = read_lines(&reading, text, error);

	if (status < 0)
		fm_error_locate(error, "%s:%zu", name, reading.line);
	else if (json_object_size(switches->hosts) == 0)
		status = fm_fail(error, FM_BAD_INPUT,
				 "%s puts no host on a switch; write SwitchName=leaf1 "
				 "Nodes=node[01-16]",
				 name);
	json_decref(reading.lines);
	json_decref(reading.listed);
	if (status == 0)
		return switches;
	fm_switches_free(switches);
	return NULL;
}

struct fm_switches *fm_switches_read(const char *path, struct fm_error *error)
{
	char *text = fm_textfile_read(path, FM_SWITCH_FILE_LIMIT, error);
	struct fm_switches *switches = text ? fm_switches_parse(text, path, error) : NULL;

	free(text);
	return switches;
}

void fm_switches_free(struct fm_switches *switches)
{
	if (!switches)
		return;
	json_decref(switches->parents);
	json_decref(switches->hosts);
	json_decref(switches->short_hosts);
	free(switches);
}

static const char *leaf_of(const struct fm_switches *switches, const char *host)
{
	char *name = lowered(host);
	const json_t *leaf = json_object_get(switches->hosts, name);

	if (!leaf)
		leaf = json_object_get(shorten(name) ? switches->hosts : switches->short_hosts,
				       name);
	free(name);
	return json_string_value(leaf);
}

char *fm_switches_path(const struct fm_switches *switches, const char *host)
{
	char *path = NULL;

	for (const char *name = leaf_of(switches, host); name; name = parent_of(switches, name)) {
		char *longer = fm_format("%s%s%s", name, path ? "." : "", path ? path : "");

		for (size_t i = 0; name[i]; i++)
			if (name[i] == '.')
				longer[i] = '_';
		free(path);
		path = longer;
	}
	return path;
}

/* Slurm gives a level that has several switches as "spine[1-2]", and an empty one as nothing. */
char *fm_switches_path_from_slurm(const char *address, const char *pattern)
{
	static const char level[] = "switch.";
	char *path = NULL;
	const char *dot = NULL;

	while (address && pattern && strncmp(pattern, level, strlen(level)) == 0 &&
	       (dot = strchr(address, '.'))) {
		if (dot > address) {
			char *longer = fm_format("%s%s%.*s", path ? path : "", path ? "." : "",
						 (int)(dot - address), address);

			free(path);
			path = longer;
		}
		address = dot + 1;
		pattern += strlen(level);
	}
	return path;
}
