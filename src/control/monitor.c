#include "control/monitor.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/protocol.h"

#define LONGEST_PERIOD (500 * FM_MILLISECOND)

/* No longer message is looked into. Those with a case's addresses may take megabytes. */
enum { LONGEST_ORDER = 128 };

int fm_monitor_open(struct fm_monitor *monitor, int segment, uint64_t timeout_ns)
{
	if (fm_segment_attach(&monitor->segment, segment) < 0)
		return -1;
	monitor->sightings = fm_alloc(monitor->segment.count, sizeof(*monitor->sightings));
	monitor->looked_at = fm_monotonic();
	/* As long as it can be: where no core is spare, each look delays a measuring thread. */
	monitor->period_ns = FM_MIN(LONGEST_PERIOD, timeout_ns / 8);
	for (size_t i = 0; i < monitor->segment.count; i++)
		monitor->period_ns =
			FM_MIN(monitor->period_ns, monitor->segment.meters[i].interval_ns / 2);
	return 0;
}

void fm_monitor_close(struct fm_monitor *monitor)
{
	fm_monitor_announce(monitor, UINT64_MAX);
	fm_segment_detach(&monitor->segment);
	free(monitor->sightings);
	*monitor = (struct fm_monitor){0};
}

static void send_message(void *leader, json_t *message)
{
	fm_channel_send_json(leader, FM_FRAME_MESSAGE, message);
}

static bool take_request(struct fm_monitor *monitor, const json_t *message)
{
	enum fm_message_type type = fm_message_type_of(message);
	struct fm_time_message start;
	struct fm_signals *signals = &monitor->segment.header->signals;

	if (type == FM_MESSAGE_PING) {
		send_message(monitor->leader, fm_pong());
	} else if (type == FM_MESSAGE_START) {
		/* Every peer has found the worker's shared files, so no kill can strand them. */
		fm_fabric_clean_up_after(monitor->worker);
		FM_READ(fm_time_message, &start, message);
		signals->start_at = fm_or_zero(start.at_ns);
	} else if (type == FM_MESSAGE_STOP) {
		signals->stop = true;
	} else {
		/* From here on the meters are the worker's to read. */
		if (type == FM_MESSAGE_COLLECT || type == FM_MESSAGE_CLOSE) {
			fm_segment_send_intervals(&monitor->segment, send_message, monitor->leader);
			fm_monitor_close(monitor);
		}
		return false;
	}
	return true;
}

bool fm_monitor_take(struct fm_monitor *monitor, const struct fm_frame *frame)
{
	if (!monitor->segment.header || frame->length > LONGEST_ORDER)
		return false;

	json_t *message = fm_frame_to_json(frame);
	bool taken = take_request(monitor, message);

	json_decref(message);
	return taken;
}

void fm_monitor_announce(struct fm_monitor *monitor, uint64_t count)
{
	if (monitor->segment.header)
		monitor->segment.header->messages = count;
}

static size_t slowest(const struct fm_monitor *monitor)
{
	size_t found = 0;

	for (size_t i = 1; i < monitor->segment.count; i++)
		if (monitor->sightings[i].alive_at < monitor->sightings[found].alive_at)
			found = i;
	return found;
}

uint64_t fm_monitor_look(struct fm_monitor *monitor)
{
	const struct fm_segment *segment = &monitor->segment;
	uint64_t now = fm_monotonic();

	if (segment->count == 0)
		return 0;

	/* Read first, so that no interval from before that state can follow `done`. */
	bool done = segment->header->signals.start_at != 0 &&
		    fm_segment_state(segment) == FM_THREAD_DONE;

	fm_segment_send_intervals(segment, send_message, monitor->leader);
	if (done && !monitor->told_done)
		send_message(monitor->leader, fm_message_new(FM_MESSAGE_DONE));
	monitor->told_done |= done;
	for (size_t i = 0; i < segment->count; i++) {
		uint64_t steps = segment->statuses[i].steps;

		if (steps != monitor->sightings[i].steps)
			monitor->sightings[i] =
				(struct fm_thread_sighting){steps, monitor->looked_at};
	}
	monitor->looked_at = now;
	return monitor->sightings[slowest(monitor)].alive_at;
}

uint64_t fm_monitor_next_look(const struct fm_monitor *monitor)
{
	return monitor->segment.count ? fm_next_beat(monitor->looked_at, monitor->period_ns)
				      : FM_NEVER;
}

const struct fm_thread_status *fm_monitor_slowest(const struct fm_monitor *monitor)
{
	if (monitor->segment.count == 0 || monitor->segment.statuses[0].steps == 0)
		return NULL;
	return &monitor->segment.statuses[slowest(monitor)];
}
