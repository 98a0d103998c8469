#include "fabmark/hosts.h"

#include <ctype.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/address.h"
#include "control/hostfile.h"

enum { MAX_RANGE_DIGITS = 9, LOOKUP_WAIT_MS = 3000 };

static int parse_port(const char *text, struct fm_host *host, struct fm_error *error)
{
	unsigned long port = text[strspn(text, FM_DIGITS)] ? 0 : strtoul(text, NULL, 10);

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
	text += strspn(text, FM_BLANKS);

	size_t length = strlen(text);

	while (length && strchr(FM_BLANKS, text[length - 1]))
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

void fm_host_drop_port(struct fm_host *host)
{
	*strrchr(host->typed, ':') = '\0';
	host->port = 0;
	host->may_be_count = false;
}

int fm_hosts_add(struct fm_hosts *hosts, const struct fm_host *host, struct fm_error *error)
{
	if (hosts->count == FM_MAX_HOSTS)
		return fm_fail(error, FM_BAD_INPUT, "there are more hosts than the limit of %d",
			       FM_MAX_HOSTS);
	if ((hosts->count & (hosts->count - 1)) == 0)
		hosts->items = fm_resize(hosts->items, 2 * hosts->count, sizeof(*hosts->items));
	hosts->items[hosts->count++] = *host;
	return 0;
}

static int add_host(const char *text, struct fm_hosts *hosts, struct fm_error *error)
{
	struct fm_host host;

	return fm_host_parse(text, &host, error) < 0 ? -1 : fm_hosts_add(hosts, &host, error);
}

struct range {
	unsigned long first, last;
	int width;
};

static const char *read_number(const char *text, unsigned long *number)
{
	size_t digits = strspn(text, FM_DIGITS);

	*number = strtoul(text, NULL, 10);
	return digits && digits <= MAX_RANGE_DIGITS ? text + digits : NULL;
}

/* Reads "7" or "01-16". Returns the comma or bracket after it, or NULL. */
static const char *read_range(const char *text, struct range *range)
{
	text += strspn(text, " ");
	range->width = (int)strspn(text, FM_DIGITS);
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

	for (bool inside = false; text[length] && (inside || !strchr("," FM_BLANKS, text[length]));
	     length++)
		inside = text[length] == '[' || (inside && text[length] != ']');
	return length;
}

int fm_hosts_add_list(struct fm_hosts *hosts, const char *line, struct fm_error *error)
{
	for (line += strspn(line, "," FM_BLANKS); *line; line += strspn(line, "," FM_BLANKS)) {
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

int fm_hosts_parse(const char *list, struct fm_hosts *hosts, struct fm_error *error)
{
	struct stat file;

	if ((*list == '@' ? fm_hosts_add_file(hosts, list + 1, error)
			  : fm_hosts_add_list(hosts, list, error)) < 0)
		return -1;
	if (hosts->count)
		return 0;
	fm_error_set(error, FM_BAD_INPUT, "--hosts '%s' names no host", list);
	if (*list == '@' && stat(list + 1, &file) == 0 && S_ISFIFO(file.st_mode))
		fm_error_advise(error, "it is a pipe, and --agents reads the list twice, "
				       "so save it to a file");
	return -1;
}

static enum fm_name_meaning look_up(const char *name, const char *address)
{
	struct pollfd answer = {.fd = fm_lookup_start(name), .events = POLLIN};
	struct fm_addresses found = {0};
	char wanted[FM_ADDRESS_SIZE], text[FM_ADDRESS_SIZE];
	enum fm_name_meaning meaning = FM_NAME_UNKNOWN;

	if (answer.fd < 0)
		return meaning;
	if (poll(&answer, 1, LOOKUP_WAIT_MS) > 0)
		fm_lookup_read(answer.fd, &found);
	close(answer.fd);
	fm_address_copy(wanted, address);
	for (size_t i = 0; i < found.count; i++) {
		fm_address_text(&found.items[i], text);
		if (strcmp(text, wanted) == 0)
			return FM_NAME_IS_ADDRESS;
		if (strcmp(text, FM_OWN_NAME_ADDRESS) != 0)
			meaning = FM_NAME_IS_ELSEWHERE;
	}
	return meaning;
}

int fm_hosts_of(const struct fm_options *options, struct fm_hosts *hosts, struct fm_error *error)
{
	*hosts = (struct fm_hosts){.by_ssh = options->ssh || options->ssh_command,
				   .look_up = look_up};
	return fm_hosts_parse(options->hosts, hosts, error);
}
