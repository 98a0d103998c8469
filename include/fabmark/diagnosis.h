/*
 * Why a case failed. Workers gather facts, and the leader weighs them together. A row keeps them
 * as `diagnosis`, which fabmark-result(5) describes.
 */
#ifndef FABMARK_DIAGNOSIS_H
#define FABMARK_DIAGNOSIS_H

#include <jansson.h>

#include "fabmark/base.h"

/*
 * What this process may use, and does. A limit is null if there is none, and so is what is unknown.
 *
 *   open_files{limit, used}
 *   processes{limit, exhausted}       exhausted: no further thread can be started
 *   locked_bytes{limit, used, exempt} exempt: it is privileged to pass the limit
 *   address_space_bytes{limit, used}
 *   shared_memory_bytes{size, free, least, per_endpoint}   as in struct fm_shared_memory
 *   load{runnable, cpus}              threads that want a CPU, on the whole machine
 *   mtus{INTERFACE: bytes}
 */
json_t *fm_resources_read(void);

struct fm_shared_memory {
	uint64_t size, free; /* Of /dev/shm; both 0 if it cannot be written. */
	uint64_t least;	     /* With less free, shared memory is not offered. */
	uint64_t per_endpoint;
};

/* From providers/. `root` is where /dev is, and "" for this machine. */
struct fm_shared_memory fm_shared_memory_read(const char *root);

/* Answers another host's fm_reach_probe on one address, until it is closed. */
struct fm_responder;

/* NULL if it cannot listen. `address` is numeric, with "%INTERFACE" if it is link-local. */
struct fm_responder *fm_responder_open(const char *address);
/* {tcp, udp} */
json_t *fm_responder_ports(const struct fm_responder *responder);
void fm_responder_close(struct fm_responder *responder);

struct fm_reach_spec {
	const char *from, *to; /* Addresses, as for a responder. */
	const json_t *ports;   /* The responder's. */
	bool prefer_tcp;       /* For the search, if both protocols pass. */
	uint64_t patience_ns;  /* For an answer. The whole probe takes at most FM_REACH_WAITS. */
	void (*beat)(void *argument);
	void *beat_context;
};

enum { FM_REACH_WAITS = 9 };

/*
 * Tries plain TCP and UDP, which tells a fault of the network from one of the provider, and then
 * searches for the largest IP packet that passes. Gives {tcp, udp, error, mtu, largest_packet}.
 * Each protocol has "passed", "unanswered", "queued" (in this host), "rejected" (as `error` says),
 * "unresolved" (the next hop is silent), "unrouted", or null if it could not be tried. `mtu` is the
 * largest packet that the kernel would send. `largest_packet` is null unless the search was
 * conclusive.
 */
json_t *fm_reach_probe(const struct fm_reach_spec *spec);

struct fm_diagnosis {
	const char *cause; /* A stable code, such as "path-mtu"; NULL if the facts show none. */
	char text[640];	   /* What was seen and what to try; "" if there is nothing to add. */
};

/* A pure function of a row's `diagnosis`, without its `cause`, and of the error that it explains.
 */
struct fm_diagnosis fm_diagnose(const json_t *facts, const char *error);

/* The part of that which needs only one host's fm_resources_read, for a failure outside a case. */
struct fm_diagnosis fm_diagnose_host(const char *name, const json_t *resources, const char *error);

#endif
