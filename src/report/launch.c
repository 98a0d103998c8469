#include "report/launch.h"

#include <string.h>

#include "fabmark/hosts.h"
#include "report/wording.h"

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* No host has a space in its name, so "agent 0" and "rank 0" cannot be mistaken for one. */
bool fm_agent_is_local(const struct fm_result_agent *agent)
{
	return agent && starts_with(agent->name, "agent ");
}

enum fm_launch fm_launch_of(const struct fm_result *result)
{
	enum fm_launch launch = FM_LAUNCH_LOCAL;

	if (result->launch.by != FM_LAUNCH_UNKNOWN)
		return result->launch.by;
	FM_FOR(agent, result->agents) {
		if (starts_with(agent->name, "rank ") || strstr(agent->name, " (rank "))
			return FM_LAUNCH_LAUNCHER;
		if (strchr(agent->name, '@'))
			return FM_LAUNCH_SSH;
		if (*agent->name && !fm_agent_is_local(agent))
			launch = FM_LAUNCH_SERVE;
	}
	return launch;
}

struct fm_texts fm_named_hosts(const struct fm_result *result)
{
	struct fm_texts names = {0};

	FM_FOR(agent, result->agents) {
		const char *name = agent->name;
		const char *rank = strstr(name, " (rank ");

		if (!*name || fm_agent_is_local(agent) || starts_with(name, "rank "))
			continue;
		fm_texts_add(&names,
			     rank ? fm_phrase("%.*s", (int)(rank - name), name).text : name);
	}
	return names;
}

struct fm_phrase fm_agent_host(const struct fm_result_agent *agent)
{
	bool unnamed = fm_agent_is_local(agent) || starts_with(agent->name, "rank ");
	const char *name = unnamed ? agent->host : agent->name;
	struct fm_error ignored;
	struct fm_host host;

	if (fm_host_parse(fm_phrase("%.*s", (int)strcspn(name, " "), name).text, &host, &ignored))
		return fm_phrase("%s", "");

	const char *at = strchr(host.name, '@');

	return fm_phrase("%s", at ? at + 1 : host.name);
}

/* "" unless this is a replay that has no hosts, of a run that had some. */
static struct fm_phrase describe_missing_hosts(const struct fm_result *result,
					       const struct fm_result *saved)
{
	if (!saved)
		return fm_phrase("%s", "");

	struct fm_texts had = fm_named_hosts(saved);
	struct fm_texts has = fm_named_hosts(result);
	struct fm_phrase text = {""};

	if (had.count > 0 && has.count == 0)
		text = fm_phrase("the saved result was measured with %s, but this run has no hosts "
				 "and measures only this machine; to use those hosts again, %s",
				 fm_list_some(&had).text,
				 fm_launch_of(saved) == FM_LAUNCH_LAUNCHER
					 ? "start it under srun or mpirun"
					 : "name them with --hosts");
	fm_texts_free(&had);
	fm_texts_free(&has);
	return text;
}

void fm_warn_of_replay(const struct fm_result *result, const struct fm_options *options)
{
	struct fm_phrase warning = describe_missing_hosts(result, options->replayed);

	if (options->quiet || !warning.text[0])
		return;
	fputs("fabmark: ", stderr);
	fm_write_plain(stderr, warning.text);
	fputc('\n', stderr);
}

void fm_result_set_launch(struct fm_result *result, const struct fm_options *options,
			  const char *host)
{
	struct fm_result_launch *launch = &result->launch;
	struct fm_phrase missing = describe_missing_hosts(result, options->replayed);

	launch->by = fm_launch_of(result);
	if (host || options->hosts)
		launch->by = options->ssh || options->ssh_command ? FM_LAUNCH_SSH : FM_LAUNCH_SERVE;
	fm_set_text(&launch->host, host);
	fm_set_text(&launch->hosts, options->hosts);
	launch->port = launch->by == FM_LAUNCH_SERVE ? (int64_t)options->port : FM_NO_COUNT;
	FM_FOR(row, result->results)
		if (missing.text[0])
			fm_row_notices_add(&row->notices, "replay-without-hosts", "%s",
					   missing.text);
}
