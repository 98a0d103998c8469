#include "leader/session.h"

#include <stdarg.h>
#include <stdlib.h>

#include <unistd.h>

#include "fabmark/clock.h"
#include "fabmark/diagnosis.h"
#include "fabmark/protocol.h"

const struct fm_options *fm_session_options(const struct fm_session *session)
{
	return session->options;
}

uint32_t fm_session_size(const struct fm_session *session)
{
	return session->agent_count;
}

const char *fm_session_name(const struct fm_session *session, uint32_t agent)
{
	return agent == 0 && session->own_name[0] ? session->own_name
						  : fm_fleet_name(session->fleet, agent);
}

const char *fm_session_loss(const struct fm_session *session, uint32_t agent)
{
	const char *loss = fm_fleet_loss(session->fleet, agent);

	return loss ? loss : session->agents[agent].unusable;
}

const json_t *fm_session_survey(const struct fm_session *session, uint32_t agent)
{
	return session->agents[agent].survey;
}

const struct fm_survey_summary *fm_session_summary(const struct fm_session *session, uint32_t agent)
{
	return &session->agents[agent].summary;
}

const struct fm_site *fm_session_site(const struct fm_session *session, uint32_t agent)
{
	return session->agents[agent].site;
}

bool fm_session_interrupted(const struct fm_session *session)
{
	return session->interrupts > 0;
}

void fm_session_refuse(struct fm_session *session, const struct fm_error *why)
{
	if (why->fault == FM_BAD_INPUT && !session->refusal.fault)
		session->refusal = *why;
}

void fm_session_progress(struct fm_session *session, double done, const char *format, ...)
{
	char step[160];
	va_list arguments;

	if (fm_session_interrupted(session))
		return;
	va_start(arguments, format);
	vsnprintf(step, sizeof(step), format, arguments);
	va_end(arguments);
	fm_display_step(&session->display, done, step);
}

void fm_session_read_error(const struct fm_session *session, uint32_t agent,
			   const struct fm_error_message *message, struct fm_error *error)
{
	int64_t fault = message->fault;
	bool known = fault == FM_BAD_INPUT || fault == FM_UNSUPPORTED;

	fm_error_set(error, known ? (enum fm_fault)fault : FM_FAILED, "%s: %s",
		     fm_session_name(session, agent), message->text);
}

void fm_session_timeout_error(const struct fm_session *session, uint32_t agent, const char *during,
			      struct fm_error *error)
{
	fm_error_set(error, FM_FAILED, "%s did not answer while %s",
		     fm_session_name(session, agent), during);
}

static bool awaits_survey(const struct fm_session *session, uint32_t agent)
{
	return !session->agents[agent].site && !session->agents[agent].unusable;
}

static int fail_survey(const struct fm_session *session, const struct fm_event *event,
		       struct fm_error *error)
{
	struct fm_error_message message;

	FM_READ(fm_error_message, &message, event->message);
	fm_session_read_error(session, event->agent, &message, error);

	struct fm_diagnosis diagnosis = fm_diagnose_host(fm_session_name(session, event->agent),
							 &message.resources, error->text);

	if (diagnosis.cause)
		fm_error_advise(error, "%s", diagnosis.text);
	FM_CLEAR(fm_error_message, &message);
	return -1;
}

static int read_survey(struct fm_session *session, const struct fm_event *event,
		       struct fm_error *error)
{
	struct fm_surveyed *agent = &session->agents[event->agent];

	if (event->kind != FM_EVENT_MESSAGE)
		return fm_fail(error, FM_FAILED, "%s", event->error.text);
	if (fm_message_type_of(event->message) != FM_MESSAGE_SURVEY)
		return fail_survey(session, event, error);
	if (fm_site_from_survey(event->message, fm_session_name(session, event->agent),
				fm_fleet_address(session->fleet, event->agent), &agent->site,
				error) < 0)
		return -1;
	fm_site_attach(agent->site, session->paths, event->agent,
		       fm_fleet_named_address(session->fleet, event->agent));
	agent->survey = json_incref(event->message);
	FM_DECODE(fm_survey_summary, &agent->summary, event->message);
	return 0;
}

static void give_up(struct fm_session *session, uint32_t agent, const struct fm_error *why)
{
	session->agents[agent].unusable = fm_format("%s", why->text);
	fm_fleet_reset(session->fleet, agent);
}

static int await_surveys(struct fm_session *session, uint32_t waiting,
			 const struct fm_fleet_spec *spec, struct fm_error *error)
{
	/* The fleet notices a frozen worker, and a survey may wait out several providers. */
	uint64_t patience = FM_LOADING_PATIENCE + 4 * spec->timeout_ns + FM_SECOND;
	uint64_t deadline = fm_monotonic() + patience;

	while (waiting > 0) {
		struct fm_event event = {0};
		struct fm_error why = {0};

		fm_fleet_next(session->fleet, deadline, &event);
		if (event.kind == FM_EVENT_INTERRUPT)
			return fm_fail(error, FM_INTERRUPTED, "interrupted");
		if (event.kind == FM_EVENT_DEADLINE)
			break;
		if (awaits_survey(session, event.agent)) {
			waiting--;
			deadline = fm_monotonic() + patience;
			if (read_survey(session, &event, &why) < 0)
				give_up(session, event.agent, &why);
		}
		json_decref(event.message);
		if (why.fault && !spec->tolerate_absent)
			return fm_fail(error, FM_FAILED, "%s", why.text);
	}
	return 0;
}

static int survey(struct fm_session *session, const struct fm_fleet_spec *spec,
		  struct fm_error *error)
{
	uint32_t waiting = 0;

	for (uint32_t i = 0; i < fm_session_size(session); i++) {
		const char *loss = fm_fleet_loss(session->fleet, i);

		if (loss) {
			session->agents[i].unusable = fm_format("%s", loss);
			continue;
		}
		fm_fleet_send(session->fleet, i, fm_message_new(FM_MESSAGE_SURVEY));
		waiting++;
	}
	if (await_surveys(session, waiting, spec, error) < 0)
		return -1;
	for (uint32_t i = 0; i < fm_session_size(session); i++) {
		struct fm_error why = {0};

		if (!awaits_survey(session, i))
			continue;
		fm_session_timeout_error(session, i, "listing its providers", &why);
		if (!spec->tolerate_absent)
			return fm_fail(error, FM_FAILED, "%s", why.text);
		give_up(session, i, &why);
	}
	return 0;
}

int fm_session_open(const struct fm_session_spec *spec, struct fm_session **session,
		    struct fm_error *error)
{
	const struct fm_fleet_spec fleet_spec = {
		.options = spec->options,
		.host = spec->host,
		.local_agents = spec->local_agents,
		.timeout_ns =
			spec->timeout_ns ? spec->timeout_ns : spec->options->settings.timeout_ns,
		.tolerate_absent = spec->tolerate_absent,
		.worker_main = fm_worker_main,
	};
	struct fm_fleet *fleet = NULL;
	int status = fm_fleet_open(&fleet_spec, &fleet, error);

	if (status != 0)
		return status;

	struct fm_session *opened = fm_alloc(1, sizeof(*opened));

	/* `doctor` speaks of hosts, and not of agents. */
	if (spec->host && spec->options->command == FM_COMMAND_DOCTOR)
		gethostname(opened->own_name, sizeof(opened->own_name) - 1);
	opened->options = spec->options;

	opened->fleet = fleet;
	opened->paths = fm_session_new_paths(opened);
	opened->agent_count = fm_fleet_size(fleet);
	opened->agents = fm_alloc(opened->agent_count, sizeof(*opened->agents));
	for (uint32_t i = 0; i < opened->agent_count; i++)
		FM_INIT(fm_survey_summary, &opened->agents[i].summary);
	if (survey(opened, &fleet_spec, error) < 0 ||
	    fm_display_open(&opened->display, spec->options, error) < 0) {
		fm_session_close(opened);
		return -1;
	}
	if (fm_memory_list_has_gpu(spec->options->settings.memory))
		fm_session_list_gpus(opened);
	*session = opened;
	return 0;
}

void fm_session_close(struct fm_session *session)
{
	struct fm_error ignored;

	if (!session)
		return;
	fm_display_close(&session->display, &ignored);
	for (uint32_t i = 0; i < fm_session_size(session); i++) {
		json_decref(session->agents[i].survey);
		FM_CLEAR(fm_survey_summary, &session->agents[i].summary);
		if (session->agents[i].site)
			fm_site_free(session->agents[i].site);
		free(session->agents[i].unusable);
	}
	fm_fleet_close(session->fleet);
	fm_paths_free(session->paths);
	for (size_t i = 0; i < session->dead_rail_count; i++)
		free(session->dead_rails[i].reason);
	free(session->dead_rails);
	FM_CLEAR_LIST(fm_faulty_path, &session->faulty_paths);
	free(session->agents);
	free(session);
}
