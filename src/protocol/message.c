#include "fabmark/protocol.h"

#include <string.h>

#define TYPE_KEY "type"

static const char *const type_names[] = {
	[FM_MESSAGE_UNKNOWN] = "",	  [FM_MESSAGE_SURVEY] = "survey",
	[FM_MESSAGE_ROUTES] = "routes",	  [FM_MESSAGE_CHECKUP] = "checkup",
	[FM_MESSAGE_GPUS] = "gpus",	  [FM_MESSAGE_FACTS] = "facts",
	[FM_MESSAGE_PROBE] = "probe",	  [FM_MESSAGE_OPEN] = "open",
	[FM_MESSAGE_OPENED] = "opened",	  [FM_MESSAGE_CONNECT] = "connect",
	[FM_MESSAGE_READY] = "ready",	  [FM_MESSAGE_PROGRESS] = "progress",
	[FM_MESSAGE_PING] = "ping",	  [FM_MESSAGE_PONG] = "pong",
	[FM_MESSAGE_START] = "start",	  [FM_MESSAGE_INTERVAL] = "interval",
	[FM_MESSAGE_DONE] = "done",	  [FM_MESSAGE_STOP] = "stop",
	[FM_MESSAGE_COLLECT] = "collect", [FM_MESSAGE_REPORT] = "report",
	[FM_MESSAGE_CLOSE] = "close",	  [FM_MESSAGE_CLOSED] = "closed",
	[FM_MESSAGE_ERROR] = "error",	  NULL,
};

const char *fm_message_type_text(const json_t *message)
{
	const char *text = json_string_value(json_object_get(message, TYPE_KEY));

	return text ? text : "";
}

enum fm_message_type fm_message_type_of(const json_t *message)
{
	int index = fm_name_index(type_names, fm_message_type_text(message));

	return index < 0 ? FM_MESSAGE_UNKNOWN : (enum fm_message_type)index;
}

json_t *fm_message_with(enum fm_message_type type, json_t *members)
{
	json_object_set_new(members, TYPE_KEY, json_string(type_names[type]));
	return members;
}

json_t *fm_message_new(enum fm_message_type type)
{
	return fm_message_with(type, json_object());
}

json_t *fm_pong(void)
{
	struct fm_time_message now = {(int64_t)fm_monotonic()};

	return FM_MESSAGE(FM_MESSAGE_PONG, fm_time_message, &now);
}

void fm_address_message_add(struct fm_address_message *message, json_t *to, json_t *body)
{
	struct fm_task_address *address = FM_APPEND(fm_task_address, &message->addresses);

	address->to = to;
	address->body = body;
}

const struct fm_survey_port *fm_survey_port_of(const struct fm_survey_summary *summary,
					       const char *device)
{
	FM_FOR(port, summary->ports)
		if (strcmp(port->device, device) == 0)
			return port;
	return NULL;
}
