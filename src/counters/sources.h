/* Reading each origin of counters. Whatever is absent adds nothing. */
#ifndef FABMARK_COUNTERS_SOURCES_H
#define FABMARK_COUNTERS_SOURCES_H

#include "fabmark/counters.h"
#include "fabmark/route.h"

/* Takes the counters of one source into a set. */
struct fm_counter_sink {
	struct fm_counter_set *set;
	const struct fm_counter_source *source;
	size_t index; /* Of the source. */
};

/* Records a counter if a rule asks for it, and no earlier source had one of that name. */
void fm_sink_take(const struct fm_counter_sink *sink, const char *name, uint64_t value,
		  bool readable);

/* Returns the lifespan of the driver's cache, in nanoseconds. */
uint64_t fm_read_sysfs_counters(const struct fm_counter_sink *sink, const char *root,
				const struct fm_device_id *device, bool only_traffic);
void fm_read_snmp_counters(const struct fm_counter_sink *sink, const char *root);
void fm_read_interface_counters(const struct fm_counter_sink *sink,
				const struct fm_interface *interface);
/* With `qualified`, their names start with "INTERFACE/". */
void fm_read_ethtool_counters(const struct fm_counter_sink *sink, const char *interface,
			      bool qualified);

/* The offer that a watch was made for. Returns false if it asks for nothing. */
bool fm_counter_watch_offer(const json_t *watch, struct fm_offer *offer);

/* Shared memory has no device, and loopback has none worth reading. */
static inline bool fm_offer_has_counted_device(const struct fm_offer *offer)
{
	return offer->medium != FM_MEDIUM_MEMORY && !offer->loopback;
}

#endif
