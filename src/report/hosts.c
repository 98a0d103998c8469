#include "report/hosts.h"

#include <string.h>

#include "fabmark/json.h"

enum { MAX_NAMED = 6 };

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* No host has a space in its name, so these cannot be mistaken for one. */
static bool is_leaders_own(const json_t *agent)
{
	return starts_with(fm_text_at(agent, "name"), "agent ");
}

static bool is_rank(const json_t *agent)
{
	const char *name = fm_text_at(agent, "name");

	return starts_with(name, "rank ") || strstr(name, " (rank ");
}

enum fm_launch fm_result_launch(const json_t *result)
{
	int recorded = fm_name_index(fm_launch_names, fm_text_at(result, "launch.by"));
	enum fm_launch launch = FM_LAUNCH_LOCAL;

	if (recorded > 0)
		return (enum fm_launch)recorded;
	FM_EACH(agent, fm_at(result, "agents")) {
		const char *name = fm_text_at(agent, "name");

		if (is_rank(agent))
			return FM_LAUNCH_LAUNCHER;
		if (strchr(name, '@'))
			return FM_LAUNCH_SSH;
		if (*name && !is_leaders_own(agent))
			launch = FM_LAUNCH_SERVE;
	}
	return launch;
}

json_t *fm_result_named_hosts(const json_t *result)
{
	json_t *names = json_array();

	FM_EACH(agent, fm_at(result, "agents")) {
		const char *name = fm_text_at(agent, "name");
		const char *rank = strstr(name, " (rank ");

		if (*name && !is_leaders_own(agent) && !starts_with(name, "rank "))
			json_array_append_new(names, json_stringn(name, rank ? (size_t)(rank - name)
									     : strlen(name)));
	}
	return names;
}

struct fm_phrase fm_list_some(const json_t *names)
{
	struct fm_phrase list = {""};

	FM_EACH(name, names)
		if (name_index < MAX_NAMED)
			fm_phrase_add(&list, ", ", fm_text_at(name, ""));
	if (json_array_size(names) > MAX_NAMED)
		list = fm_phrase("%s and %zu more", list.text, json_array_size(names) - MAX_NAMED);
	return list;
}

static json_t *text_or_null(const char *text)
{
	return text ? fm_json_string(text) : json_null();
}

/* "" unless this is a replay that has no hosts, of a run that had some. */
static struct fm_phrase describe_missing_hosts(const json_t *result, const json_t *replayed)
{
	json_t *had = fm_result_named_hosts(replayed);
	json_t *has = fm_result_named_hosts(result);
	struct fm_phrase text = {""};

	if (json_array_size(had) > 0 && json_array_size(has) == 0)
		text = fm_phrase("the saved result was measured with %s, but this run has no hosts "
				 "and measures this machine alone; to use them again, %s",
				 fm_list_some(had).text,
				 fm_result_launch(replayed) == FM_LAUNCH_LAUNCHER
					 ? "start it under srun or mpirun"
					 : "name them with --hosts");
	json_decref(had);
	json_decref(has);
	return text;
}

void fm_result_warn_of_replay(const json_t *result, const struct fm_options *options)
{
	struct fm_phrase warning = describe_missing_hosts(result, options->replayed);

	if (options->quiet || !warning.text[0])
		return;
	fputs("fabmark: ", stderr);
	fm_write_plain(stderr, warning.text);
	fputc('\n', stderr);
}

void fm_result_add_launch(json_t *result, const struct fm_options *options, const char *host)
{
	enum fm_launch launch = fm_result_launch(result);
	struct fm_phrase missing = describe_missing_hosts(result, options->replayed);

	if (host || options->hosts)
		launch = options->ssh || options->ssh_command ? FM_LAUNCH_SSH : FM_LAUNCH_SERVE;
	json_object_set_new(
		result, "launch",
		json_pack("{ss so so so}", "by", fm_launch_names[launch], "host",
			  text_or_null(host), "hosts", text_or_null(options->hosts), "port",
			  launch == FM_LAUNCH_SERVE ? json_integer((json_int_t)options->port)
						    : json_null()));
	FM_EACH(row, missing.text[0] ? fm_at(result, "results") : NULL)
		json_array_append_new(fm_group((json_t *)row, "notices"),
				      json_pack("{ss so}", "code", "replay-without-hosts", "text",
						fm_json_string(missing.text)));
}

const json_t *fm_row_end(const json_t *row, double agent)
{
	const json_t *ends = fm_at(row, "ends");
	/* Where all agents take part, as in the largest rows, each is at its own number. */
	const json_t *likely = agent >= 0 ? json_array_get(ends, (size_t)agent) : NULL;

	if (fm_number_at(likely, "agent") == agent)
		return likely;
	FM_EACH(end, ends)
		if (fm_number_at(end, "agent") == agent)
			return end;
	return NULL;
}

struct request {
	const json_t *agent, *end;
};

static struct request request_of(const json_t *result, const json_t *row, double agent)
{
	return (struct request){
		agent >= 0 ? json_array_get(fm_at(result, "agents"), (size_t)agent) : NULL,
		fm_row_end(row, agent),
	};
}

static bool differ(const json_t *one, const json_t *other, const char *path)
{
	return *fm_text_at(one, path) && *fm_text_at(other, path) &&
	       !fm_text_is(one, path, fm_text_at(other, path));
}

static bool is_on_loopback(const json_t *end)
{
	return starts_with(fm_text_at(end, "address"), "127.") || fm_text_is(end, "address", "::1");
}

/* It reads only what every result has, so that old and new ones are judged alike. */
static enum fm_reach reach_between(struct request one, struct request other)
{
	if (differ(one.agent, other.agent, "host") || differ(one.end, other.end, "host"))
		return FM_REACH_REMOTE;
	if ((is_leaders_own(one.agent) && is_leaders_own(other.agent)) || is_on_loopback(one.end))
		return FM_REACH_LOCAL;
	/* Containers and network namespaces may share a host name, but not an address. */
	return differ(one.end, other.end, "address") ? FM_REACH_REMOTE : FM_REACH_LOCAL;
}

enum fm_reach fm_row_reach(const json_t *result, const json_t *row)
{
	const json_t *members =
		fm_count_at(row, "ends") ? fm_at(row, "ends") : fm_at(result, "agents");
	struct request first = request_of(result, row, fm_number_at(members, "0.agent"));
	unsigned reach = 0;

	FM_EACH(flow, fm_at(row, "flows"))
		reach |= reach_between(request_of(result, row, fm_number_at(flow, "from")),
				       request_of(result, row, fm_number_at(flow, "to")));
	FM_EACH(member, reach ? NULL : members)
		if (member_index > 0)
			reach |= reach_between(
				first, request_of(result, row, fm_number_at(member, "agent")));
	return reach ? (enum fm_reach)reach : FM_REACH_LOCAL;
}
