#include "report/devices.h"

#include <string.h>

struct fm_phrase fm_end_device(const struct fm_row_end *end)
{
	const char *sent = end->path.sent_device;
	const char *received = end->path.received_device;

	if (*sent && *received && strcmp(sent, received) != 0)
		return fm_phrase("%s out/%s in", sent, received);
	if (end->port > 1 && !strchr(end->device, ':'))
		return fm_phrase("%s:%s", end->device, fm_show_count(end->port).text);
	return fm_phrase("%s", end->device);
}

static struct fm_phrase device_of(const struct fm_row *row, int64_t agent)
{
	const struct fm_row_end *end = fm_row_end_of(row, agent);

	return end ? fm_end_device(end) : fm_phrase("%s", "");
}

/* A flow back between the same two devices adds nothing. */
static void add_flow(struct fm_groups *distinct, const struct fm_row *row,
		     const struct fm_row_flow *flow)
{
	struct fm_phrase from = device_of(row, flow->from);
	struct fm_phrase to = device_of(row, flow->to);

	if (!from.text[0] || !to.text[0])
		return;
	if (strcmp(from.text, to.text) == 0)
		fm_groups_at(distinct, from.text);
	else if (!fm_groups_find(distinct, fm_phrase("%s -> %s", to.text, from.text).text))
		fm_groups_at(distinct, fm_phrase("%s -> %s", from.text, to.text).text);
}

struct fm_phrase fm_row_devices(const struct fm_row *row)
{
	struct fm_groups distinct = {0};

	if (fm_row_running_rails(row) > 1)
		return fm_phrase("%zu rails", fm_row_running_rails(row));
	FM_FOR(end, row->ends)
		if (*end->device)
			fm_groups_at(&distinct, fm_end_device(end).text);
	/* With more than two devices, the pairs would be too many to read. */
	if (distinct.count == 2 && row->flows.count > 0) {
		fm_groups_free(&distinct);
		FM_FOR(flow, row->flows)
			add_flow(&distinct, row, flow);
	}

	struct fm_phrase devices = fm_join_keys(&distinct, " and ");

	fm_groups_free(&distinct);
	return devices.text[0] ? devices : fm_phrase("%s", row->device);
}
