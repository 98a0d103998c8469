/* A worker's `error` message, with the facts that are gone once the worker is. */
#include "fabmark/diagnosis.h"

#include "fabmark/json.h"
#include "fabmark/placement.h"
#include "worker/case.h"

#define WATCH_TIME (250 * FM_MILLISECOND)

/* The kernel or the card goes on with what was posted, so a link that is only slow still moves. */
static double bytes_per_second_now(struct fm_case *open, const struct fm_offer *offer)
{
	json_t *watch = fm_counter_watch(offer, offer->device.name);
	struct fm_counters before =
		fm_counter_reader_read(open->counter_reader, watch, fm_monotonic() + WATCH_TIME);
	uint64_t began_at = fm_monotonic();

	while (fm_monotonic() - began_at < WATCH_TIME) {
		fm_line_beat(open->line);
		fm_sleep(WATCH_TIME / 25);
	}

	struct fm_counters change = fm_counter_reader_since(open->counter_reader, watch, &before,
							    began_at, fm_monotonic() + WATCH_TIME);
	struct fm_carried carried =
		fm_counters_carried(fm_counters_of(&change, fm_offer_label(offer).text));
	double rate = carried.packets
			      ? NAN
			      : fmax(carried.sent, carried.received) * 1e9 / (double)change.ns;

	fm_counters_free(&change);
	fm_counters_free(&before);
	json_decref(watch);
	return round(rate);
}

static void describe_stall(struct fm_case *open, struct fm_error_message *message)
{
	const struct fm_offer *offer = &open->tasks[open->blamed_task].offer;

	message->stalled = true;
	fm_set_text(&message->advice, fm_offer_silence_advice(offer));
	if (open->signals->start_at && offer->medium != FM_MEDIUM_MEMORY && !offer->loopback)
		message->moving = bytes_per_second_now(open, offer);
}

json_t *fm_failure_message(struct fm_case *open, const struct fm_error *error)
{
	struct fm_error_message fields;

	FM_INIT(fm_error_message, &fields);
	fields.fault = error->fault;
	fm_set_text(&fields.text, error->text);
	if (error->fault == FM_FAILED)
		fm_host_resources_read(&fields.resources);
	if (open && open->blamed_peer != FM_UNKNOWN)
		fields.peer = open->blamed_peer;
	if (open && open->blamed_task < open->task_count) {
		fields.task = (int64_t)open->blamed_task;
		if (open->stalled)
			describe_stall(open, &fields);
		open->stalled = false;
	}

	json_t *message = FM_MESSAGE(FM_MESSAGE_ERROR, fm_error_message, &fields);

	FM_CLEAR(fm_error_message, &fields);
	return message;
}
