/*
 * The counters of devices and of the kernel's protocols: reading them around a case, and what their
 * changes mean. They count all traffic of a port or a host, not only ours.
 *
 * Where a function takes `root`, it reads /sys and /proc below that; "" is this machine.
 */
#ifndef FABMARK_COUNTERS_H
#define FABMARK_COUNTERS_H

#include "fabmark/offer.h"

enum fm_meaning {
	FM_MEANS_NOTHING_KNOWN, /* It is recorded, but not interpreted. */
	FM_MEANS_NO_COUNTER,	/* A gauge or a setting, which is not recorded. */

	FM_MEANS_SENT_BYTES,
	FM_MEANS_RECEIVED_BYTES,
	FM_MEANS_SENT_PACKETS,
	FM_MEANS_RECEIVED_PACKETS,

	/* Faults of the link. */
	FM_MEANS_LINK_DOWN,
	FM_MEANS_SYMBOL_ERRORS,
	FM_MEANS_DAMAGED,	   /* Packets that were damaged on this link. */
	FM_MEANS_DAMAGED_UPSTREAM, /* And those that were damaged before they reached it. */
	FM_MEANS_PCIE_ERRORS,

	/* Loss. */
	FM_MEANS_RETRANSMITS, /* Packets. */
	FM_MEANS_RETRIES,     /* Events, each of which may resend many packets. */
	FM_MEANS_TIMEOUTS,
	FM_MEANS_GAVE_UP,
	FM_MEANS_OUT_OF_ORDER, /* Normal under adaptive routing. */
	FM_MEANS_RECEIVE_DROPS,
	FM_MEANS_SEND_DROPS,
	FM_MEANS_NO_RECEIVE, /* A message arrived here and found no posted receive. */
	FM_MEANS_PEER_NOT_READY,

	/* Congestion. */
	FM_MEANS_PAUSED_NS,  /* The switch paused this port. */
	FM_MEANS_PAUSING_NS, /* This port paused the switch. */
	FM_MEANS_PAUSES_RECEIVED,
	FM_MEANS_PAUSES_SENT,
	FM_MEANS_CREDIT_WAIT, /* Ticks, whose length depends on the card. */
	FM_MEANS_ECN_MARKS,
	FM_MEANS_CNP_HANDLED,
	FM_MEANS_CNP_IGNORED,
	FM_MEANS_THROTTLED,

	/* Of the whole host. */
	FM_MEANS_TCP_SEGMENTS,
	FM_MEANS_TCP_RETRANSMITS,
	FM_MEANS_TCP_SPURIOUS, /* Retransmitted segments that had arrived the first time. */
	FM_MEANS_TCP_TIMEOUTS,
	FM_MEANS_UDP_DELIVERED,
	FM_MEANS_UDP_OVERFLOWS,

	FM_MEANING_COUNT,
};

static inline bool fm_meaning_is_traffic(enum fm_meaning meaning)
{
	return meaning >= FM_MEANS_SENT_BYTES && meaning <= FM_MEANS_RECEIVED_PACKETS;
}

static inline bool fm_meaning_is_time(enum fm_meaning meaning)
{
	return meaning == FM_MEANS_PAUSED_NS || meaning == FM_MEANS_PAUSING_NS;
}

static inline bool fm_meaning_is_of_host(enum fm_meaning meaning)
{
	return meaning >= FM_MEANS_TCP_SEGMENTS;
}

/* What some counters mean. A table of these ends with an empty row, and the first match counts. */
struct fm_counter_rule {
	const char *names; /* A glob(3) pattern. The counters that match add up, unless times. */
	enum fm_meaning meaning;
	/* Bytes or nanoseconds per unit; 0 for 1. `scale_of` gives one that varies by card. */
	unsigned scale;
	double (*scale_of)(const struct fm_offer *offer);
	unsigned sticks_at_bits; /* It stops at the largest number of so many bits. */
	unsigned wraps_at_bits;
};

enum fm_counter_origin {
	FM_ORIGIN_SYSFS,     /* One file per counter. */
	FM_ORIGIN_SNMP,	     /* A table in /proc/net. */
	FM_ORIGIN_INTERFACE, /* What the kernel keeps for every network interface. */
	FM_ORIGIN_ETHTOOL,
};

/* Where counters are found. A list of these ends with an empty row. */
struct fm_counter_source {
	const struct fm_counter_rule *rules;
	enum fm_counter_origin origin;
	/* A file in /proc, or the folder in sysfs that has a folder per device. */
	const char *path;
	const char *folder; /* Below the device's folder, or with `per_port` below ports/N there. */
	bool per_port;
	bool cached; /* The driver repeats its values for as long as the file `lifespan` says. */
};

/* A provider's sources by index, and then those of Ethernet. NULL past the last. */
const struct fm_counter_source *fm_counter_source_of(const char *provider, size_t index);

/* Unless a change is exact, it is a lower bound, and 0 if nothing is known. */
enum fm_counter_state {
	FM_COUNTER_EXACT,
	FM_COUNTER_SATURATED,
	FM_COUNTER_RESET,
	FM_COUNTER_UNREADABLE,
	FM_COUNTER_CACHED, /* The driver's `lifespan` is too long to wait for. */
};

struct fm_counter {
	char name[80]; /* "PORT/NAME" if it belongs to a port below a VLAN, a bond or a bridge. */
	uint64_t value;
	enum fm_counter_state state;
	size_t source; /* For fm_counter_source_of. */
	const struct fm_counter_rule *rule;
};

struct fm_counter_set {
	char device[80]; /* As fm_offer_label gives it; "" for the host's protocols. */
	bool stacked;	 /* It is the task's own interface, or above or below it. */
	bool optional;	 /* It is any other interface, which a change leaves out if it was idle. */
	struct fm_counter *items;
	size_t count;
};

/* A reading, or the change between two. Starts zeroed. */
struct fm_counters {
	struct fm_counter_set *sets;
	size_t count;
	uint64_t ns;	      /* When a reading was taken, or the time that a change spans. */
	uint64_t lifespan_ns; /* For how long a driver answers from its cache. */
	bool missed;	      /* A reading did not come in time, so there are no sets. */
};

void fm_counters_free(struct fm_counters *counters);
/* NULL if there is none for that device. */
const struct fm_counter_set *fm_counters_of(const struct fm_counters *counters, const char *device);

/* Leaves out interfaces that were idle, and counters without a meaning that stood still. */
struct fm_counters fm_counters_change(const struct fm_counters *before,
				      const struct fm_counters *after);
/* Adds the change over a further repeat. */
void fm_counters_add(struct fm_counters *sum, const struct fm_counters *change);

/* For the wire. Malformed counters are left out, and NULL reads as a missed reading. */
json_t *fm_counters_to_json(const struct fm_counters *counters);
struct fm_counters fm_counters_from_json(const json_t *json, const char *provider);

/* A result's {name: change} of the counters that moved, and {name: why} of the inexact ones. */
void fm_counters_list(const struct fm_counters *change, const char *device, json_t *moved,
		      json_t *inexact);

/* Reading. */

/*
 * Says whose counters to read: the offer's device and protocol. On an IP network every interface is
 * read, and `interface` is the one that should carry the data.
 */
json_t *fm_counter_watch(const struct fm_offer *offer, const char *interface);
/* Adds the traffic counters of another RDMA port. */
void fm_counter_watch_port(json_t *watch, const struct fm_device_id *port);

/* Can block for as long as a card's firmware takes to answer. */
struct fm_counters fm_counters_read(const char *root, const json_t *watch);

/* Reads a device's counters in a child process, so that the wait has a deadline. */
struct fm_counter_reader;

/* `beat` is called often while it waits. */
struct fm_counter_reader *fm_counter_reader_new(const char *root, void (*beat)(void *context),
						void *context);
void fm_counter_reader_free(struct fm_counter_reader *reader);
/* Starts the child if the offer needs it. Call it first: an open RDMA device forbids a fork. */
void fm_counter_reader_prepare(struct fm_counter_reader *reader, const struct fm_offer *offer);
bool fm_counter_reader_would_fork(const struct fm_counter_reader *reader,
				  const struct fm_offer *offer);

struct fm_counters fm_counter_reader_read(struct fm_counter_reader *reader, const json_t *watch,
					  uint64_t deadline);
/* The change since a reading. It waits for the driver's cache to forget what preceded `until`. */
struct fm_counters fm_counter_reader_since(struct fm_counter_reader *reader, const json_t *watch,
					   const struct fm_counters *before, uint64_t until,
					   uint64_t deadline);

/* Meaning. */

struct fm_counter_total {
	double value; /* In the meaning's own unit; NAN if the device has no such counter. */
	bool exact;   /* Otherwise it is a lower bound. */
	const struct fm_counter *largest; /* Points into the change. */
};

/* What one end counted, by meaning. */
struct fm_counter_totals {
	struct fm_counter_total of[FM_MEANING_COUNT];
	double ns;
};

/*
 * Of one device and its host. Several rules with one meaning may count the same event, so the
 * largest is taken and not their sum.
 */
void fm_counters_total(const struct fm_counters *change, const struct fm_offer *offer,
		       const char *device, struct fm_counter_totals *totals);

/* What a device carried, headers included; NAN if that is not known. */
struct fm_carried {
	double sent, received;
	bool packets; /* Otherwise bytes. */
};

/* `set` may be NULL. */
struct fm_carried fm_counters_carried(const struct fm_counter_set *set);

/* A total as a share of the packets or of the time that it refers to; NAN if there is none. */
double fm_counter_share(const struct fm_counter_totals *totals, enum fm_meaning meaning);
/* Whether a total is large enough to explain a result. */
bool fm_counter_is_significant(const struct fm_counter_totals *totals, enum fm_meaning meaning);

struct fm_end_loss;

/* Sets those members for which there is a counter. */
void fm_counters_sum_up_loss(const struct fm_counter_totals *totals, struct fm_end_loss *loss);

/* Words. */

struct fm_counted_end {
	const char *host, *device;
	size_t host_id; /* The same for ends in one network namespace of one machine. */
	struct fm_counter_totals totals;
};

/*
 * Adds one notice per kind of significant total, for the port or host where it is largest. With
 * `lossless`, the case is known to have lost nothing, so any loss was other traffic's.
 */
void fm_counters_explain(const struct fm_counted_end *ends, size_t count, bool lossless,
			 void (*notice)(void *context, const char *code, const char *text),
			 void *context);

enum fm_counter_notice {
	FM_NOTICE_OF_NO_COUNTER,
	FM_NOTICE_OF_HARDWARE, /* A link or a card is faulty. */
	FM_NOTICE_OF_LOAD,     /* Loss or congestion, which heavy traffic can cause by itself. */
};

enum fm_counter_notice fm_counter_notice_kind(const char *code);

#endif
