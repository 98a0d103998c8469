#include "worker/traffic.h"

#include <stdlib.h>

#include "fabmark/lookup.h"
#include "fabmark/offer.h"
#include "fabmark/route.h"

/* RDMA drivers answer from a cache for 10 ms. */
#define COUNTER_LIFESPAN (12 * FM_MILLISECOND)

static json_t *counts(uint64_t sent, uint64_t received)
{
	return json_pack("{sI sI}", "sent", (json_int_t)(sent & INT64_MAX), "received",
			 (json_int_t)(received & INT64_MAX));
}

static void read_interfaces(const char *name, json_t *devices)
{
	struct fm_interfaces list = fm_interfaces_list();
	const struct fm_interface *own = fm_interfaces_find(&list, name);

	for (const struct fm_interface *each = list.items; each && each < list.items + list.count;
	     each++) {
		json_t *device = counts(each->sent, each->received);

		if (own && fm_interfaces_are_stacked(&list, own, each))
			json_object_set_new(device, "stacked", json_true());
		json_object_set_new(devices, each->name, device);
	}
	free(list.items);
}

static void read_port(const char *name, const json_t *json, json_t *devices)
{
	struct fm_offer offer;
	struct fm_port_traffic traffic;
	struct fm_error malformed;

	if (fm_offer_from_json(json, &offer, &malformed) ||
	    !fm_offer_traffic("", &offer, &traffic) || traffic.saturated)
		return;

	json_t *device = counts(traffic.sent, traffic.received);

	json_object_set_new(device, "packets", json_boolean(traffic.packets));
	json_object_set_new(devices, name, device);
}

json_t *fm_traffic_read(const json_t *watch)
{
	json_t *devices = json_object();
	const char *name = NULL;
	json_t *offer = NULL;

	if (fm_at(watch, "interface"))
		read_interfaces(fm_text_at(watch, "interface"), devices);
	json_object_foreach(json_object_get(watch, "ports"), name, offer)
		read_port(name, offer, devices);
	return json_pack("{so sI}", "devices", devices, "at_ns", (json_int_t)fm_monotonic());
}

/* Returns false if the counter was not there before, or has been reset. */
static bool subtract(json_t *device, const json_t *earlier, const char *key)
{
	json_t *counter = json_object_get(device, key);
	json_int_t change =
		json_integer_value(counter) - json_integer_value(json_object_get(earlier, key));

	json_integer_set(counter, change);
	return earlier && change >= 0;
}

json_t *fm_traffic_since(const json_t *watch, const json_t *before)
{
	uint64_t fresh_at =
		(uint64_t)json_integer_value(json_object_get(before, "at_ns")) + COUNTER_LIFESPAN;
	uint64_t now = fm_monotonic();

	if (fm_at(watch, "ports") && now < fresh_at)
		fm_sleep(fresh_at - now);

	json_t *after = fm_traffic_read(watch), *changes = json_object(), *device = NULL;
	const char *name = NULL;

	json_object_foreach(json_object_get(after, "devices"), name, device) {
		const json_t *earlier = json_object_get(fm_at(before, "devices"), name);

		if (!subtract(device, earlier, "sent") || !subtract(device, earlier, "received"))
			continue;
		/* A host may have hundreds of idle interfaces. */
		if (fm_at(watch, "ports") || fm_at(device, "stacked") ||
		    fm_number_at(device, "sent") + fm_number_at(device, "received") > 0)
			json_object_set(changes, name, device);
	}
	json_decref(after);
	return changes;
}
