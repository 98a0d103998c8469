/* A worker's `error` message, with the facts that are gone once the worker is. */
#include "fabmark/diagnosis.h"
#include "fabmark/json.h"
#include "fabmark/lookup.h"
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

static void describe_stall(struct fm_case *open, json_t *message)
{
	const struct fm_offer *offer = &open->tasks[open->blamed_task].offer;
	const char *advice = fm_offer_silence_advice(offer);

	json_object_set_new(message, "stalled", json_true());
	json_object_set_new(message, "advice", fm_json_string(advice ? advice : ""));
	if (open->signals->start_at && offer->medium != FM_MEDIUM_MEMORY && !offer->loopback)
		json_object_set_new(message, "moving",
				    fm_json_number(bytes_per_second_now(open, offer)));
}

json_t *fm_failure_message(struct fm_case *open, const struct fm_error *error)
{
	json_t *message = json_pack("{ss si so}", "type", "error", "fault", error->fault, "text",
				    fm_json_string(error->text));

	if (error->fault == FM_FAILED)
		json_object_set_new(message, "resources", fm_resources_read());
	if (open && open->blamed_peer != FM_UNKNOWN)
		json_object_set_new(message, "peer", json_integer(open->blamed_peer));
	if (!open || open->blamed_task >= open->task_count)
		return message;
	json_object_set_new(message, "task", json_integer((json_int_t)open->blamed_task));
	if (open->stalled)
		describe_stall(open, message);
	open->stalled = false;
	return message;
}
