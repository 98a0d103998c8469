/* The checks of this machine, made on the other hosts. */
#include <stdlib.h>
#include <string.h>

#include "doctor/doctor.h"
#include "fabmark/clock.h"
#include "fabmark/lookup.h"

static void check_host(const struct fm_checkup *checkup, const struct fm_session *session,
		       uint32_t agent, const json_t *reply)
{
	const char *version = fm_session_summary(session, agent)->libfabric;
	const char *first = fm_session_summary(session, 0)->libfabric;
	struct fm_checkup there = {.host = fm_session_name(session, agent),
				   .findings = checkup->findings};

	if (strcmp(version, first) != 0)
		fm_checkup_add(&there, "libfabric", FM_SEVERITY_WARNING,
			       "use one version on all hosts, since protocols change between them",
			       "it has libfabric %s, and %s has %s", version,
			       fm_session_name(session, 0), first);
	FM_EACH(finding, fm_at(reply, "checks"))
		fm_checkup_adopt(&there, finding);
	if (!reply && !fm_session_interrupted(session))
		fm_checkup_add(&there, "control-path", FM_SEVERITY_PROBLEM, NULL,
			       "it was reached, but gave no result when asked to run its checks");
}

json_t *fm_check_hosts(const struct fm_checkup *checkup, struct fm_session *session)
{
	uint32_t agents = fm_session_size(session);
	struct fm_request *requests = fm_alloc(agents, sizeof(*requests));
	json_t *mtus = json_array();

	for (uint32_t agent = 0; agent < agents; agent++)
		requests[agent] = (struct fm_request){
			.agent = agent,
			.message = fm_message_with(
				FM_MESSAGE_CHECKUP,
				json_pack("{sO}", "survey", fm_session_survey(session, agent))),
		};
	fm_session_request(session, requests, agents,
			   fm_session_options(session)->settings.timeout_ns + FM_SECOND);
	for (uint32_t agent = 0; agent < agents; agent++) {
		/* With a HOST operand the first agent is this machine, which has been examined. */
		if (agent > 0 || !fm_session_options(session)->operand_count)
			check_host(checkup, session, agent, requests[agent].reply);

		json_t *own = json_object_get(requests[agent].reply, "mtus");

		json_array_append(mtus, own ? own : json_null());
		json_decref(requests[agent].reply);
	}
	free(requests);
	return mtus;
}
