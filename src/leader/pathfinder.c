/* Answers placement's queries about the network by asking the agents. */
#include <stdlib.h>

#include "fabmark/clock.h"
#include "leader/job.h"

/* Long enough for address resolution to try twice. */
#define PROBE_TIMEOUT (2 * FM_SECOND)

static json_t *ask_for_routes(void *context, uint32_t agent, const json_t *queries)
{
	struct fm_session *session = context;
	struct fm_request request = {.agent = agent};
	struct fm_routes_message routes = {.queries = (json_t *)queries};

	if (fm_session_interrupted(session))
		return NULL;
	request.message = FM_MESSAGE(FM_MESSAGE_ROUTES, fm_routes_message, &routes);
	/* The fleet notices a frozen worker before that. */
	fm_session_request(session, &request, 1,
			   2 * session->options->settings.timeout_ns + FM_SECOND);
	FM_READ(fm_routes_message, &routes, request.reply);
	json_decref(request.reply);
	json_decref(routes.queries);
	return routes.routes;
}

/* Any failure but silence is left for the case itself to meet and to explain. */
static bool probe(void *context, const uint32_t agents[2], const struct fm_offer *const offers[2])
{
	struct fm_session *session = context;
	const struct fm_offer **pinned =
		fm_alloc(fm_session_size(session), sizeof(const struct fm_offer *));
	struct fm_settings settings;
	struct fm_entry entry;

	fm_settings_init(&settings);
	settings.pattern = FM_PATTERN_PINGPONG;
	settings.size = sizeof(uint64_t);
	settings.iterations = 1;
	settings.duration_ns = settings.warmup_ns = 0;
	settings.timeout_ns = PROBE_TIMEOUT;
	fm_entry_init_pair(&entry, "probe", &settings, agents[0], agents[1]);
	pinned[agents[0]] = offers[0];
	pinned[agents[1]] = offers[1];

	struct fm_job *job = fm_job_new(&(struct fm_point){.entries = &entry, .entry_count = 1});

	job->pinned = pinned;
	job->is_probe = true;
	fm_session_run(session, &job, 1);

	bool silent = job->unconnected && !job->crashed;

	fm_job_free(job);
	fm_entry_free(&entry);
	free((void *)pinned);
	return !silent;
}

struct fm_paths *fm_session_new_paths(struct fm_session *session)
{
	return fm_paths_new(&(struct fm_pathfinder){ask_for_routes, probe, session});
}
