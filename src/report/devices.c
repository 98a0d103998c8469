#include "report/devices.h"

#include <string.h>

#include "report/hosts.h"

struct fm_phrase fm_end_device(const json_t *end)
{
	const char *device = fm_text_at(end, "device");
	const char *sent = fm_text_at(end, "path.sent_device");
	const char *received = fm_text_at(end, "path.received_device");

	if (*sent && *received && strcmp(sent, received) != 0)
		return fm_phrase("%s out/%s in", sent, received);
	if (fm_number_at(end, "port") > 1 && !strchr(device, ':'))
		return fm_phrase("%s:%s", device, fm_show_at(FM_UNIT_COUNT, end, "port").text);
	return fm_phrase("%s", device);
}

/* A flow back between the same two devices adds nothing. */
static void add_flow(json_t *distinct, const json_t *row, const json_t *flow)
{
	struct fm_phrase from = fm_end_device(fm_row_end(row, fm_number_at(flow, "from")));
	struct fm_phrase to = fm_end_device(fm_row_end(row, fm_number_at(flow, "to")));

	if (!from.text[0] || !to.text[0])
		return;
	if (strcmp(from.text, to.text) == 0)
		fm_group(distinct, from.text);
	else if (!json_object_get(distinct, fm_phrase("%s -> %s", to.text, from.text).text))
		fm_group(distinct, fm_phrase("%s -> %s", from.text, to.text).text);
}

struct fm_phrase fm_row_devices(const json_t *row)
{
	json_t *distinct = json_object();
	struct fm_phrase devices = {""};

	FM_EACH(end, fm_at(row, "ends"))
		if (*fm_text_at(end, "device"))
			fm_group(distinct, fm_end_device(end).text);
	/* Of more than two, the pairs would be too many to read. */
	if (json_object_size(distinct) == 2 && fm_count_at(row, "flows") > 0) {
		json_object_clear(distinct);
		FM_EACH(flow, fm_at(row, "flows"))
			add_flow(distinct, row, flow);
	}

	json_t *names = fm_keys(distinct);

	FM_EACH(name, names)
		fm_phrase_add(&devices, " and ", json_string_value(name));
	json_decref(names);
	json_decref(distinct);
	return devices.text[0] ? devices : fm_phrase("%s", fm_text_at(row, "device"));
}

const json_t *fm_row_first_end(const json_t *row)
{
	double first = NAN;

	FM_EACH(flow, fm_at(row, "flows"))
		first = fmin(first, fm_number_at(flow, "from"));
	return isnan(first) ? fm_at(row, "ends.0") : fm_row_end(row, first);
}

const char *fm_row_path(const json_t *row)
{
	static const char *const statuses[] = {"rerouted", "unproved", "proved", "local"};

	for (size_t i = 0; i < FM_COUNT(statuses); i++)
		FM_EACH(end, fm_at(row, "ends"))
			if (fm_text_is(end, "path.status", statuses[i]))
				return statuses[i];
	return "";
}
