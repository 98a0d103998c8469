/* Which counters a task reads. A watch is [offer, interface, [[device, port]...]]. */
#include <stdlib.h>
#include <string.h>

#include "counters/counter_set.h"
#include "counters/sources.h"
#include "fabmark/json.h"
#include "fabmark/placement.h"

enum { OFFER, INTERFACE, OTHER_PORTS };

json_t *fm_counter_watch(const struct fm_offer *offer, const char *interface)
{
	return json_pack("[oo[]]", fm_offer_to_json(offer), fm_json_string(interface));
}

void fm_counter_watch_port(json_t *watch, const struct fm_device_id *port)
{
	json_t *ports = json_array_get(watch, OTHER_PORTS);

	json_array_append_new(ports, json_pack("[oi]", fm_json_string(port->name), port->port));
}

bool fm_counter_watch_offer(const json_t *watch, struct fm_offer *offer)
{
	struct fm_error malformed;

	return fm_offer_from_json(json_array_get(watch, OFFER), offer, &malformed) == 0 &&
	       offer->medium != FM_MEDIUM_MEMORY;
}

struct reading {
	const char *root;
	struct fm_offer offer;
	struct fm_counters counters;
};

/* Moves a sink, which starts with only its set, to the provider's next source of an origin. */
static bool next_source(const struct reading *reading, enum fm_counter_origin origin,
			struct fm_counter_sink *sink)
{
	for (sink->index += sink->source != NULL;
	     (sink->source = fm_counter_source_of(reading->offer.provider, sink->index));
	     sink->index++)
		if (sink->source->origin == origin)
			return true;
	return false;
}

static struct fm_counter_sink sink_for(struct reading *reading, const char *device)
{
	return (struct fm_counter_sink){.set = fm_counters_ensure(&reading->counters, device)};
}

static void read_port(struct reading *reading, const struct fm_device_id *port, bool only_traffic)
{
	struct fm_device_label label = fm_offer_label(&(struct fm_offer){.device = *port});

	if (!port->name[0] || fm_counters_of(&reading->counters, label.text))
		return;
	for (struct fm_counter_sink sink = sink_for(reading, label.text);
	     next_source(reading, FM_ORIGIN_SYSFS, &sink);) {
		uint64_t lifespan_ns =
			fm_read_sysfs_counters(&sink, reading->root, port, only_traffic);

		reading->counters.lifespan_ns = FM_MAX(reading->counters.lifespan_ns, lifespan_ns);
	}
}

static void read_ports(struct reading *reading, const json_t *others)
{
	read_port(reading, &reading->offer.device, false);
	FM_EACH(other, others) {
		struct fm_device_id port = {0};
		const char *name = NULL;

		json_unpack((json_t *)other, "[si]", &name, &port.port);
		fm_copy(port.name, sizeof(port.name), name);
		read_port(reading, &port, true);
	}
}

static void read_interfaces(struct reading *reading, const struct fm_interfaces *list,
			    const struct fm_interface *own)
{
	for (size_t i = 0; i < list->count; i++) {
		struct fm_counter_sink sink = sink_for(reading, list->items[i].name);

		sink.set->stacked = own && fm_interfaces_are_stacked(list, own, &list->items[i]);
		sink.set->optional = !sink.set->stacked;
		while (next_source(reading, FM_ORIGIN_INTERFACE, &sink))
			fm_read_interface_counters(&sink, &list->items[i]);
	}
}

/* A VLAN or a bond has no driver's counters of its own, but the cards below it do. */
static void read_drivers(struct reading *reading, const char *device,
			 const struct fm_interfaces *list, const struct fm_interface *own)
{
	for (struct fm_counter_sink sink = sink_for(reading, device);
	     next_source(reading, FM_ORIGIN_ETHTOOL, &sink);)
		for (size_t i = 0; i < list->count; i++)
			if (fm_interface_sits_on(list, own, &list->items[i]))
				fm_read_ethtool_counters(&sink, list->items[i].name,
							 &list->items[i] != own);
}

static void read_devices(struct reading *reading, const json_t *watch)
{
	const struct fm_offer *offer = &reading->offer;
	const char *interface = json_string_value(json_array_get(watch, INTERFACE));
	struct fm_interfaces list = fm_interfaces_list();
	const struct fm_interface *own = fm_interfaces_find(&list, interface ? interface : "");
	bool rdma = offer->medium == FM_MEDIUM_RDMA;

	if (rdma)
		read_ports(reading, json_array_get(watch, OTHER_PORTS));
	else
		read_interfaces(reading, &list, own);
	if (own)
		read_drivers(reading, rdma ? fm_offer_label(offer).text : own->name, &list, own);
	free(list.items);
}

struct fm_counters fm_counters_read(const char *root, const json_t *watch)
{
	struct reading reading = {.root = root};

	if (!fm_counter_watch_offer(watch, &reading.offer))
		return reading.counters;
	if (fm_offer_has_counted_device(&reading.offer))
		read_devices(&reading, watch);
	for (struct fm_counter_sink sink = sink_for(&reading, "");
	     next_source(&reading, FM_ORIGIN_SNMP, &sink);)
		fm_read_snmp_counters(&sink, root);
	reading.counters.ns = fm_monotonic();
	return reading.counters;
}
