#include "fabmark/hosts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "control/textfile.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

enum { MAX_RANGE_DIGITS = 9 };

static int parse_port(const char *text, struct fm_host *host, struct fm_error *error)
{
	unsigned long port = text[strspn(text, DIGITS)] ? 0 : strtoul(text, NULL, 10);

	if (port < 1 || port > UINT16_MAX)
		return fm_fail(error, FM_BAD_INPUT,
			       "host '%s': the port must be a number from 1 to 65535", host->typed);
	host->port = (uint16_t)port;
	return 0;
}

static bool is_name(const char *name)
{
	const char *at = strchr(name, '@');

	if (at && (strchr(at + 1, '@') || !(isalnum((unsigned char)at[1]) || at[1] == ':')))
		return false;
	if (!isalnum((unsigned char)*name) && *name != ':')
		return false;
	for (const char *each = name; *each; each++)
		if (!isalnum((unsigned char)*each) && !strchr("._-:%@", *each))
			return false;
	return true;
}

int fm_host_parse(const char *text, struct fm_host *host, struct fm_error *error)
{
	text += strspn(text, BLANKS);

	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	if (length >= FM_HOST_SIZE)
		return fm_fail(error, FM_BAD_INPUT, "host '%.32s...' is longer than %d characters",
			       text, FM_HOST_SIZE - 1);
	*host = (struct fm_host){0};
	memcpy(host->typed, text, length);

	const char *at = strchr(host->typed, '@');
	int user_length = at ? (int)(at + 1 - host->typed) : 0;
	const char *name = host->typed + user_length;
	const char *end = host->typed + length;
	const char *port = NULL;
	const char *bracket = *name == '[' ? strchr(name, ']') : NULL;
	const char *colon = strchr(name, ':');

	if (bracket && (bracket[1] == '\0' || bracket[1] == ':')) {
		name++;
		end = bracket;
		port = bracket[1] ? bracket + 2 : NULL;
	} else if (colon && !strchr(colon + 1, ':')) {
		end = colon;
		port = colon + 1;
	}
	fm_print(host->name, sizeof(host->name), "%.*s%.*s", user_length, host->typed,
		 (int)(end - name), name);
	if (!is_name(host->name))
		return fm_fail(error, FM_BAD_INPUT,
			       "'%s' is not a host name; write name, name:port or [v6]:port",
			       host->typed);
	return port ? parse_port(port, host, error) : 0;
}

static int add_host(const char *text, struct fm_hosts *hosts, struct fm_error *error)
{
	if (hosts->count == FM_MAX_HOSTS)
		return fm_fail(error, FM_BAD_INPUT, "there are more hosts than the limit of %d",
			       FM_MAX_HOSTS);
	if ((hosts->count & (hosts->count - 1)) == 0)
		hosts->items = fm_resize(hosts->items, 2 * hosts->count, sizeof(*hosts->items));
	if (fm_host_parse(text, &hosts->items[hosts->count], error) < 0)
		return -1;
	hosts->count++;
	return 0;
}

struct range {
	unsigned long first, last;
	int width;
};

static const char *read_number(const char *text, unsigned long *number)
{
	size_t digits = strspn(text, DIGITS);

	*number = strtoul(text, NULL, 10);
	return digits && digits <= MAX_RANGE_DIGITS ? text + digits : NULL;
}

/* Reads "7" or "01-16". Returns the comma or bracket after it, or NULL. */
static const char *read_range(const char *text, struct range *range)
{
	text += strspn(text, " ");
	range->width = (int)strspn(text, DIGITS);
	text = read_number(text, &range->first);
	range->last = range->first;
	if (text && *text == '-')
		text = read_number(text + 1, &range->last);
	return text && (*text == ',' || *text == ']') && range->first <= range->last ? text : NULL;
}

/* Each call takes out one pair of brackets, so the length of a name bounds the depth. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int expand(const char *text, struct fm_hosts *hosts, struct fm_error *error)
{
	const char *open = strchr(text, '[');
	const char *close = open ? strchr(open, ']') : NULL;

	if (!close || memchr(open, ':', (size_t)(close - open)) || strlen(text) >= FM_HOST_SIZE)
		return add_host(text, hosts, error);
	for (const char *at = open; at != close;) {
		struct range range;

		at = read_range(at + 1, &range);
		if (!at)
			return fm_fail(
				error, FM_BAD_INPUT,
				"host '%s': write a range as in node[01-16] or node[1,3,5-7]",
				text);
		for (unsigned long number = range.first; number <= range.last; number++) {
			char one[FM_HOST_SIZE];

			fm_print(one, sizeof(one), "%.*s%0*lu%s", (int)(open - text), text,
				 range.width, number, close + 1);
			if (expand(one, hosts, error) < 0)
				return -1;
		}
	}
	return 0;
}

static size_t item_length(const char *text)
{
	size_t length = 0;

	for (bool inside = false; text[length] && (inside || !strchr("," BLANKS, text[length]));
	     length++)
		inside = text[length] == '[' || (inside && text[length] != ']');
	return length;
}

static int parse_line(const char *line, struct fm_hosts *hosts, struct fm_error *error)
{
	for (line += strspn(line, "," BLANKS); *line; line += strspn(line, "," BLANKS)) {
		size_t length = item_length(line);
		char *item = fm_format("%.*s", (int)length, line);
		int status = expand(item, hosts, error);

		free(item);
		if (status < 0)
			return -1;
		line += length;
	}
	return 0;
}

static int parse_file(const char *path, struct fm_hosts *hosts, struct fm_error *error)
{
	char *text = fm_textfile_read(path, FM_HOST_FILE_LIMIT, error);
	int status = text ? 0 : -1;
	char *rest = text;

	for (int number = 1; rest && status == 0; number++) {
		char *line = strsep(&rest, "\n");

		line[strcspn(line, "#")] = '\0';
		status = parse_line(line, hosts, error);
		if (status < 0)
			fm_error_locate(error, "%s:%d", path, number);
	}
	free(text);
	return status;
}

int fm_hosts_parse(const char *list, struct fm_hosts *hosts, struct fm_error *error)
{
	if ((*list == '@' ? parse_file(list + 1, hosts, error) : parse_line(list, hosts, error)) <
	    0)
		return -1;
	if (!hosts->count)
		return fm_fail(error, FM_BAD_INPUT, "--hosts '%s' names no host", list);
	return 0;
}
