/* The checks of this machine, made on the other hosts. */
#include <stdlib.h>
#include <string.h>

#include "doctor/doctor.h"
#include "fabmark/clock.h"
#include "fabmark/gpu_host.h"

static void check_host(const struct fm_checkup *checkup, const struct fm_session *session,
		       uint32_t agent, const struct fm_checkup_reply *reply)
{
	const char *version = fm_session_summary(session, agent)->libfabric;
	const char *first = fm_session_summary(session, 0)->libfabric;
	const struct fm_site *site = fm_session_site(session, agent);
	struct fm_checkup there = {.offers = fm_site_offers(site),
				   .host = fm_session_name(session, agent),
				   .findings = checkup->findings};

	if (strcmp(version, first) != 0)
		fm_checkup_add(&there, "libfabric", FM_SEVERITY_WARNING,
			       "use one version on all hosts, because wire protocols change "
			       "between versions",
			       "it has libfabric %s, and %s has %s", version,
			       fm_session_name(session, 0), first);
	FM_FOR(finding, reply->checks)
		if (finding->status != FM_SEVERITY_UNKNOWN)
			fm_checkup_add(&there, finding->check, finding->status, finding->advice,
				       "%s", finding->finding);
	fm_check_gpus(&there, fm_site_pairing(site), fm_site_gpu_host(site));
	if (reply->checks.count == 0 && !fm_session_interrupted(session))
		fm_checkup_add(&there, "control-path", FM_SEVERITY_PROBLEM, NULL,
			       "it was reached but did not return the results of its checks");
}

json_t *fm_check_hosts(const struct fm_checkup *checkup, struct fm_session *session)
{
	uint32_t agents = fm_session_size(session);
	struct fm_request *requests = fm_alloc(agents, sizeof(*requests));
	json_t *mtus = json_array();

	for (uint32_t agent = 0; agent < agents; agent++)
		requests[agent] = (struct fm_request){
			.agent = agent,
			.message = FM_MESSAGE(FM_MESSAGE_CHECKUP, fm_checkup_request,
					      &(struct fm_checkup_request){
						      (json_t *)fm_session_survey(session, agent)}),
		};
	fm_session_request(session, requests, agents,
			   fm_session_options(session)->settings.timeout_ns + FM_SECOND);
	if (!fm_session_interrupted(session))
		fm_session_list_gpus(session);
	for (uint32_t agent = 0; agent < agents; agent++) {
		struct fm_checkup_reply reply;

		FM_READ(fm_checkup_reply, &reply, requests[agent].reply);
		/* With a HOST operand the first agent is this machine, which has been examined. */
		if (agent > 0 || !fm_session_options(session)->operand_count)
			check_host(checkup, session, agent, &reply);
		json_array_append(mtus, reply.mtus ? reply.mtus : json_null());
		FM_CLEAR(fm_checkup_reply, &reply);
		json_decref(requests[agent].reply);
	}
	free(requests);
	return mtus;
}
