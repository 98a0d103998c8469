#include "leader/agent_switches.h"

#include <stdlib.h>

#include "fabmark/json.h"
#include "report/launch.h"
#include "report/wording.h"

static int set_from_file(struct fm_result *result, const struct fm_switches *file,
			 const struct fm_options *options, struct fm_error *error)
{
	struct fm_texts missing = {0};
	int status = 0;

	FM_FOR(agent, result->agents) {
		char *path = fm_switches_path(file, fm_agent_host(agent).text);

		path = path ? path : fm_switches_path(file, agent->host);
		fm_set_text(&agent->switches, path);
		if (!path)
			fm_texts_add(&missing, fm_agent_host(agent).text);
		free(path);
	}
	if (missing.count == result->agents.count) {
		status = fm_fail(error, FM_BAD_INPUT,
				 "%s has none of the hosts, which are %s; name them as it does",
				 options->switches, fm_list_some(&missing).text);
	} else if (missing.count > 0 && !options->quiet) {
		fputs("fabmark: ", stderr);
		fm_write_plain(stderr, fm_phrase("%s puts %s on no switch", options->switches,
						 fm_list_some(&missing).text)
					       .text);
		fputc('\n', stderr);
	}
	fm_texts_free(&missing);
	return status;
}

/* By name, since the hosts may come in another order or be other hosts. */
static void set_from_saved(struct fm_result *result, const struct fm_result *saved)
{
	json_t *paths = json_object();

	FM_FOR(agent, saved->agents)
		if (*agent->switches)
			json_object_set_new(paths, fm_agent_host(agent).text,
					    fm_json_string(agent->switches));
	FM_FOR(agent, result->agents) {
		const json_t *path = json_object_get(paths, fm_agent_host(agent).text);

		if (path)
			fm_set_text(&agent->switches, fm_text_of(path));
	}
	json_decref(paths);
}

int fm_agents_set_switches(struct fm_result *result, const struct fm_session *session,
			   const struct fm_switches *file, struct fm_error *error)
{
	const struct fm_options *options = fm_session_options(session);

	if (file)
		return set_from_file(result, file, options, error);
	FM_FOR(agent, result->agents)
		fm_set_text(&agent->switches,
			    fm_session_summary(session, (uint32_t)agent->agent)->switches);
	if (options->replayed)
		set_from_saved(result, options->replayed);
	return 0;
}
