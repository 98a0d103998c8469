/* Questions to workers that are not in a case. */
#include "fabmark/clock.h"
#include "fabmark/lookup.h"
#include "leader/session.h"

static struct fm_question *open_question(struct fm_question *questions, size_t count,
					 uint32_t agent)
{
	for (size_t i = 0; i < count; i++)
		if (questions[i].agent == agent && questions[i].awaited)
			return &questions[i];
	return NULL;
}

/* Returns whether that settled a question. */
static bool take_reply(struct fm_question *questions, size_t count, const struct fm_event *event)
{
	struct fm_question *question = open_question(questions, count, event->agent);

	if (!question)
		return false;
	question->awaited = false;
	if (event->kind == FM_EVENT_MESSAGE && !fm_text_is(event->message, "type", "error"))
		question->reply = json_incref(event->message);
	return true;
}

void fm_session_ask(struct fm_session *session, struct fm_question *questions, size_t count,
		    uint64_t patience_ns)
{
	uint64_t deadline = fm_monotonic() + patience_ns;
	size_t waiting = 0;

	for (struct fm_question *question = questions; question < questions + count; question++) {
		question->reply = NULL;
		question->awaited = !fm_session_loss(session, question->agent);
		waiting += question->awaited;
		fm_fleet_send(session->fleet, question->agent, question->request);
	}
	while (waiting > 0) {
		struct fm_event event = {0};

		fm_fleet_next(session->fleet, deadline, &event);
		session->interrupts += event.kind == FM_EVENT_INTERRUPT;
		if (event.kind == FM_EVENT_INTERRUPT || event.kind == FM_EVENT_DEADLINE)
			break;
		/* Many agents on few CPUs answer one by one. */
		if (take_reply(questions, count, &event)) {
			waiting--;
			deadline = fm_monotonic() + patience_ns;
		}
		json_decref(event.message);
	}
	/* A late reply would be taken for that of the next request. */
	for (size_t i = 0; i < count; i++)
		if (questions[i].awaited)
			fm_fleet_reset(session->fleet, questions[i].agent);
}
