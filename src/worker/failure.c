/* A worker's `error` message, with the facts that are gone once the worker is. */
#include "fabmark/diagnosis.h"
#include "fabmark/json.h"
#include "fabmark/lookup.h"
#include "worker/case.h"
#include "worker/traffic.h"

#define WATCH_TIME (250 * FM_MILLISECOND)

/* The kernel or the card goes on with what was posted, so a link that is only slow still moves. */
static double bytes_per_second_now(struct fm_case *open, const struct fm_offer *offer)
{
	const char *name = offer->device.name;
	json_t *watch = offer->medium == FM_MEDIUM_RDMA
				? json_pack("{s{so}}", "ports", name, fm_offer_to_json(offer))
				: json_pack("{ss}", "interface", name);
	json_t *before = fm_traffic_read(watch);
	uint64_t began_at = fm_monotonic();

	while (fm_monotonic() - began_at < WATCH_TIME) {
		fm_line_beat(open->line);
		fm_sleep(WATCH_TIME / 25);
	}

	json_t *changes = fm_traffic_since(watch, before);
	const json_t *device = json_object_get(changes, name);
	double bytes =
		json_is_true(fm_at(device, "packets"))
			? NAN
			: fmax(fm_number_at(device, "sent"), fm_number_at(device, "received"));

	json_decref(changes);
	json_decref(before);
	json_decref(watch);
	return round(bytes * 1e9 / (double)(fm_monotonic() - began_at));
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
