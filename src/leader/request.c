/* Requests to workers that are not in a case. */
#include "fabmark/clock.h"

#include "leader/session.h"

static struct fm_request *pending_request(struct fm_request *requests, size_t count, uint32_t agent)
{
	for (size_t i = 0; i < count; i++)
		if (requests[i].agent == agent && requests[i].awaited)
			return &requests[i];
	return NULL;
}

/* Returns whether that settled a request. */
static bool take_reply(struct fm_request *requests, size_t count, const struct fm_event *event)
{
	struct fm_request *request = pending_request(requests, count, event->agent);

	if (!request)
		return false;
	request->awaited = false;
	if (event->kind == FM_EVENT_MESSAGE &&
	    fm_message_type_of(event->message) != FM_MESSAGE_ERROR)
		request->reply = json_incref(event->message);
	return true;
}

void fm_session_request(struct fm_session *session, struct fm_request *requests, size_t count,
			uint64_t patience_ns)
{
	uint64_t deadline = fm_monotonic() + patience_ns;
	size_t waiting = 0;

	for (struct fm_request *request = requests; request < requests + count; request++) {
		request->reply = NULL;
		request->awaited = !fm_session_loss(session, request->agent);
		waiting += request->awaited;
		fm_fleet_send(session->fleet, request->agent, request->message);
	}
	while (waiting > 0) {
		struct fm_event event = {0};

		fm_fleet_next(session->fleet, deadline, &event);
		session->interrupts += event.kind == FM_EVENT_INTERRUPT;
		if (event.kind == FM_EVENT_INTERRUPT || event.kind == FM_EVENT_DEADLINE)
			break;
		/* Many agents on few CPUs answer one by one. */
		if (take_reply(requests, count, &event)) {
			waiting--;
			deadline = fm_monotonic() + patience_ns;
		}
		json_decref(event.message);
	}
	/* A late reply would be taken for that of the next request. */
	for (size_t i = 0; i < count; i++)
		if (requests[i].awaited)
			fm_fleet_reset(session->fleet, requests[i].agent);
}
