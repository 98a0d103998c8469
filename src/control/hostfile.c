/* Host files: our own, Open MPI's, MPICH's, those of batch systems, and lines of /etc/hosts. */
#include "control/hostfile.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "control/address.h"
#include "control/textfile.h"

/* In host:N, a higher N is a port: lower ports need root, and no host runs more processes. */
enum { MAX_COUNT = 1023 };

struct reader {
	struct fm_hosts *hosts;
	json_t *seen; /* "NAME PORT" of each host so far. */
	const char *path;
	bool is_allocation; /* A batch system wrote it, with one line per CPU. */
	size_t lines;	    /* That are not empty. */
	size_t room;	    /* Hosts still allowed, with repeats, so that ranges end soon. */
	enum { UNDECIDED, ALIASES, SEPARATE } names_after_address;
};

/* What one line holds. */
struct line {
	struct fm_hosts hosts;
	bool counts_slots;
	char user[FM_HOST_SIZE], ssh_port[FM_HOST_SIZE];
};

static bool is_one_of(const char *word, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(word, words[i]) == 0)
			return true;
	return false;
}

static bool take_option(const char *key, const char *value, struct line *line)
{
	static const char *const counts[] = {"slots",	  "max_slots", "max-slots", "slots_max",
					     "slots-max", "count",     "cpu"};
	static const char *const users[] = {"user", "username", "user-name", "user_name"};
	static const char *const unused[] = {
		"boards",	    "sockets", "cores",	 "sockets_per_board",
		"cores_per_socket", "ifhn",    "binding"};

	if (is_one_of(key, counts, FM_COUNT(counts)))
		line->counts_slots = true;
	else if (is_one_of(key, users, FM_COUNT(users)))
		fm_copy(line->user, sizeof(line->user), value);
	else if (strcasecmp(key, "port") == 0)
		fm_copy(line->ssh_port, sizeof(line->ssh_port), value);
	else
		return is_one_of(key, unused, FM_COUNT(unused));
	return true;
}

/* Reads the KEY=VALUE that end a line of Open MPI's or MPICH's, and cuts them off. */
static int take_options(char *text, struct line *line, struct fm_error *error)
{
	char *first = strchr(text, '=');
	char key[32], value[FM_HOST_SIZE];

	if (!first)
		return 0;
	while (first > text && isblank((unsigned char)first[-1]))
		first--;
	while (first > text && !strchr("," FM_BLANKS, first[-1]))
		first--;
	for (const char *at = first; *at;) {
		int length = 0;

		if (first == text ||
		    sscanf(at, "%31[^= \t] = %255s %n", key, value, &length) != 2 ||
		    !take_option(key, value, line))
			return fm_fail(
				error, FM_BAD_INPUT,
				"'%.64s' is not an option of an Open MPI or MPICH host file; write "
				"one host per line, as in 'node01' or 'node01 slots=4'",
				at);
		at += length;
	}
	*first = '\0';
	return 0;
}

/* Grid Engine's lines are "HOST SLOTS QUEUE@HOST BINDING". */
static void take_queue(char *text, struct line *line)
{
	int host_end = 0, queue_end = 0;

	sscanf(text, "%*s%n %*[" FM_DIGITS "]%*[ \t]%*[^@ \t]@%n", &host_end, &queue_end);
	if (!queue_end)
		return;
	text[host_end] = '\0';
	line->counts_slots = true;
}

static bool is_number(const struct fm_host *host)
{
	return !host->typed[strspn(host->typed, FM_DIGITS)];
}

/* LSF writes "HOST SLOTS". */
static void take_counts(struct line *line)
{
	struct fm_hosts *hosts = &line->hosts;
	size_t kept = 0;

	for (size_t i = 0; i < hosts->count; i++) {
		if (kept && is_number(&hosts->items[i]) && !is_number(&hosts->items[kept - 1]))
			line->counts_slots = true;
		else
			hosts->items[kept++] = hosts->items[i];
	}
	hosts->count = kept;
}

static bool is_address(const struct fm_host *host)
{
	char address[FM_ADDRESS_SIZE];

	fm_address_copy(address, host->typed);
	return *address && !is_number(host);
}

static bool looks_like_etc_hosts(const char *text, const struct fm_hosts *hosts)
{
	if (hosts->count < 2 || !is_address(hosts->items) || strpbrk(text, ",[@"))
		return false;
	for (size_t i = 1; i < hosts->count; i++)
		if (hosts->items[i].port || is_address(&hosts->items[i]))
			return false;
	return true;
}

/* "ADDRESS NAME" is one host, as in /etc/hosts, unless the name belongs to another host. */
static void decide_on_names(struct reader *reader, const char *address, const char *name)
{
	struct fm_hosts *hosts = reader->hosts;
	enum fm_name_meaning meaning =
		hosts->look_up ? hosts->look_up(name, address) : FM_NAME_UNKNOWN;
	bool separate = meaning == FM_NAME_IS_ELSEWHERE ||
			(meaning == FM_NAME_UNKNOWN && reader->lines == 1);

	reader->names_after_address = separate ? SEPARATE : ALIASES;
	if (separate)
		fm_print(hosts->doubt, sizeof(hosts->doubt),
			 "%s: '%s %s' looks like a line of /etc/hosts, but is read as separate "
			 "hosts, because the name does not resolve to that address; if it is one "
			 "host, keep one column",
			 reader->path, address, name);
	else if (meaning == FM_NAME_UNKNOWN && hosts->by_ssh)
		fm_print(hosts->doubt, sizeof(hosts->doubt),
			 "%s: '%s %s' is read as one host, as in /etc/hosts; if they are separate "
			 "hosts, put a comma between them",
			 reader->path, address, name);
}

/* The standard lines of /etc/hosts, which name no remote host. */
static bool is_boilerplate(const struct reader *reader, const char *address, const char *name)
{
	static const char *const own[] = {"127.0.0.1", "::1"};

	if (reader->lines == 1)
		return false;
	return strncmp(name, "ip6-", strlen("ip6-")) == 0 ||
	       strcmp(address, FM_OWN_NAME_ADDRESS) == 0 ||
	       (is_one_of(address, own, FM_COUNT(own)) && reader->lines > 2 &&
		strncmp(name, "localhost", strlen("localhost")) == 0);
}

static void drop_aliases(struct reader *reader, struct line *line)
{
	const char *address = line->hosts.items[0].name, *name = line->hosts.items[1].name;

	if (is_boilerplate(reader, address, name)) {
		line->hosts.count = 0;
		return;
	}
	if (reader->names_after_address == UNDECIDED)
		decide_on_names(reader, address, name);
	if (reader->names_after_address == ALIASES)
		line->hosts.count = 1;
}

/* A server needs no user and no ssh port. For ssh, they are put where --hosts would have them. */
static int apply_options(const struct line *line, bool by_ssh, struct fm_host *host,
			 struct fm_error *error)
{
	const char *at = strchr(host->typed, '@');
	bool adds_user = by_ssh && *line->user && !at;
	bool adds_port = by_ssh && *line->ssh_port && !host->port;
	bool needs_brackets = adds_port && strchr(host->name, ':') && !strchr(host->typed, '[');
	char *text = fm_format("%s%s%.*s%s%s%s%s%s", adds_user ? line->user : "",
			       adds_user ? "@" : "", by_ssh && at ? (int)(at + 1 - host->typed) : 0,
			       host->typed, needs_brackets ? "[" : "", at ? at + 1 : host->typed,
			       needs_brackets ? "]" : "", adds_port ? ":" : "",
			       adds_port ? line->ssh_port : "");
	int status = fm_host_parse(text, host, error);

	free(text);
	host->may_be_count =
		host->port && host->port <= MAX_COUNT && !adds_port && !line->counts_slots;
	return status;
}

/* A server is one agent. With --ssh, a file of our own may name a host again to get another. */
static bool is_wanted(struct reader *reader, const struct line *line, const struct fm_host *host)
{
	struct fm_hosts *hosts = reader->hosts;
	char key[FM_HOST_SIZE + 8];

	fm_print(key, sizeof(key), "%s %u", host->name, host->port);
	for (char *letter = key; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (!json_object_get(reader->seen, key))
		return json_object_set_new(reader->seen, key, json_true()) == 0;
	if (!hosts->by_ssh || reader->is_allocation || line->counts_slots ||
	    reader->names_after_address == ALIASES)
		return false;
	fm_print(hosts->doubt, sizeof(hosts->doubt),
		 "%s repeats %s, as the host files of PBS and LSF do, and --ssh starts an agent "
		 "for each "
		 "line; for one agent per host, remove the repeats with `sort -u`",
		 reader->path, host->typed);
	return true;
}

static int read_line(struct reader *reader, char *text, struct line *line, struct fm_error *error)
{
	text += strspn(text, FM_BLANKS);
	take_queue(text, line);
	if (take_options(text, line, error) < 0 || fm_hosts_add_list(&line->hosts, text, error) < 0)
		return -1;
	if (line->hosts.count > reader->room)
		return fm_fail(error, FM_BAD_INPUT, "there are more hosts than the limit of %d",
			       FM_MAX_HOSTS);
	reader->room -= line->hosts.count;
	take_counts(line);
	if (looks_like_etc_hosts(text, &line->hosts))
		drop_aliases(reader, line);
	for (size_t i = 0; i < line->hosts.count; i++) {
		struct fm_host *host = &line->hosts.items[i];

		if (apply_options(line, reader->hosts->by_ssh, host, error) < 0 ||
		    (is_wanted(reader, line, host) && fm_hosts_add(reader->hosts, host, error) < 0))
			return -1;
	}
	return 0;
}

static bool is_allocation(const char *path)
{
	static const char *const variables[] = {"PBS_NODEFILE", "LSB_DJOB_HOSTFILE", "OAR_NODEFILE",
						"COBALT_NODEFILE"};
	struct stat file, listed;

	for (size_t i = 0; i < FM_COUNT(variables); i++) {
		const char *named = getenv(variables[i]);

		if (named && stat(named, &listed) == 0 && stat(path, &file) == 0 &&
		    file.st_dev == listed.st_dev && file.st_ino == listed.st_ino)
			return true;
	}
	return false;
}

/* Blanks out the comments, and counts the lines that still hold something. */
static size_t erase_comments(char *text)
{
	size_t lines = 0;

	while (*text) {
		size_t length = strcspn(text, "\n"), kept = strcspn(text, "#\n");

		memset(text + kept, ' ', length - kept);
		lines += strspn(text, " \t") < length;
		text += length + (text[length] != '\0');
	}
	return lines;
}

int fm_hosts_add_file(struct fm_hosts *hosts, const char *path, struct fm_error *error)
{
	char *text = fm_textfile_read(path, FM_HOST_FILE_LIMIT, error);

	if (!text)
		return -1;

	struct reader reader = {.hosts = hosts,
				.seen = json_object(),
				.path = path,
				.is_allocation = is_allocation(path),
				.room = FM_MAX_HOSTS + strlen(text),
				.lines = erase_comments(text)};
	char *rest = text;
	int status = 0;

	for (int number = 1; rest && status == 0; number++) {
		struct line line = {0};

		status = read_line(&reader, strsep(&rest, "\n"), &line, error);
		free(line.hosts.items);
		if (status < 0)
			fm_error_locate(error, "%s:%d", path, number);
	}
	json_decref(reader.seen);
	free(text);
	return status;
}
