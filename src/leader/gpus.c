/* Asks the agents about their GPUs, once, and only when those matter. */
#include <stdlib.h>

#include "fabmark/gpu_host.h"
#include "leader/session.h"

/* Each driver has a minute to start. The fleet notices a worker that freezes meanwhile. */
#define PATIENCE (130 * FM_SECOND)

void fm_session_list_gpus(struct fm_session *session)
{
	if (session->gpus_listed)
		return;

	struct fm_request *requests = fm_alloc(session->agent_count, sizeof(*requests));
	size_t count = 0;

	session->gpus_listed = true;
	for (uint32_t agent = 0; agent < session->agent_count; agent++)
		if (session->agents[agent].site)
			requests[count++] = (struct fm_request){
				.agent = agent, .message = fm_message_new(FM_MESSAGE_GPUS)};
	fm_session_request(session, requests, count, PATIENCE);

	json_t *ranks = json_object();

	for (const struct fm_request *each = requests; each < requests + count; each++) {
		if (each->reply)
			fm_site_set_gpus(session->agents[each->agent].site, each->reply, ranks);
		json_decref(each->reply);
	}
	json_decref(ranks);
	free(requests);
}
