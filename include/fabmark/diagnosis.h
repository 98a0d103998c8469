/*
 * Why a case failed. Workers gather facts, and the leader weighs them together. A row keeps them
 * as `diagnosis`, which fabmark-result(5) describes.
 */
#ifndef FABMARK_DIAGNOSIS_H
#define FABMARK_DIAGNOSIS_H

#include "fabmark/schema.h"

/* A limit is absent if there is none. */
struct fm_limited {
	int64_t limit, used;
};

struct fm_process_limit {
	int64_t limit;
	bool exhausted; /* No further thread can be started. */
};

struct fm_locked_bytes {
	struct fm_limited bytes;
	bool exempt; /* The process is privileged to pass the limit. */
};

/* As in struct fm_shared_memory. */
struct fm_shared_bytes {
	int64_t size, free, least, per_endpoint;
};

struct fm_host_load {
	int64_t runnable, cpus; /* Threads that want a CPU, on the whole machine. */
};

/* What a process may use, and does. */
struct fm_host_resources {
	struct fm_limited open_files;
	struct fm_process_limit processes;
	struct fm_locked_bytes locked_bytes;
	struct fm_limited address_space_bytes;
	struct fm_shared_bytes shared_memory_bytes;
	struct fm_host_load load;
	json_t *mtus; /* By interface. */
};

/* Starts `resources` as those of this process. The caller clears them. */
void fm_host_resources_read(struct fm_host_resources *resources);

struct fm_shared_memory {
	uint64_t size, free; /* Of /dev/shm; both 0 if it cannot be written. */
	uint64_t least;	     /* With less free, shared memory is not offered. */
	uint64_t per_endpoint;
};

/* From providers/. `root` is where /dev is, and "" for this machine. */
struct fm_shared_memory fm_shared_memory_read(const char *root);

/* Answers another host's fm_reach_probe on one address, until it is closed. */
struct fm_responder;

struct fm_responder_ports {
	int64_t tcp, udp;
};

/* NULL if it cannot listen. `address` is numeric, with "%INTERFACE" if it is link-local. */
struct fm_responder *fm_responder_open(const char *address);
struct fm_responder_ports fm_responder_ports(const struct fm_responder *responder);
void fm_responder_close(struct fm_responder *responder);

struct fm_reach_spec {
	const char *from, *to; /* Addresses, as for a responder. */
	struct fm_responder_ports ports;
	bool prefer_tcp;      /* For the search, if both protocols pass. */
	uint64_t patience_ns; /* For an answer. The whole probe takes at most FM_REACH_WAITS. */
	void (*beat)(void *argument);
	void *beat_context;
};

enum { FM_REACH_WAITS = 9 };

/* From least to most informative. */
enum fm_probe_outcome {
	FM_PROBE_UNTRIED,
	FM_PROBE_UNANSWERED,
	FM_PROBE_QUEUED,     /* In this host. */
	FM_PROBE_REJECTED,   /* As `error` says. */
	FM_PROBE_UNRESOLVED, /* The next hop is silent. */
	FM_PROBE_UNROUTED,
	FM_PROBE_PASSED,
};

struct fm_probe_result {
	enum fm_probe_outcome tcp, udp;
	char *error;
	int64_t mtu;		/* The largest packet that the kernel would send. */
	int64_t largest_packet; /* Absent unless the search was conclusive. */
};

/*
 * Tries plain TCP and UDP, which tells a fault of the network from one of the provider, and then
 * searches for the largest IP packet that passes. Starts `reach`, which the caller clears.
 */
void fm_reach_probe(const struct fm_reach_spec *spec, struct fm_probe_result *reach);

struct fm_failed_end {
	int64_t agent;
	char *name, *control_address, *data_address, *device, *interface;
	int64_t endpoints, mtu;
	struct fm_probe_result
		*probe; /* Towards the other end of the pair; NULL if none was made. */
	struct fm_host_resources resources;
};

enum fm_failed_stage { FM_DURING_UNKNOWN, FM_DURING_OPEN, FM_DURING_CONNECT, FM_DURING_MEASURE };
enum fm_failed_medium { FM_OVER_UNKNOWN, FM_OVER_RDMA, FM_OVER_MEMORY, FM_OVER_IP };
enum fm_ip_protocol { FM_IP_NEITHER, FM_IP_TCP, FM_IP_UDP };

/* A row's `diagnosis`. */
struct fm_failure_facts {
	char *cause;
	enum fm_failed_stage during;
	bool stalled, lost;
	enum fm_failed_medium medium;
	enum fm_ip_protocol protocol;
	char *ports, *provider_advice;
	bool port_range;
	int64_t timeout_ns, bytes_in_flight;
	double moving_bytes_per_second;
	FM_LIST(struct fm_failed_end) ends; /* The one that failed comes first. */
	bool paired;			    /* The second end is the one that it failed with. */
};

FM_DECLARE_SCHEMA(fm_host_resources);
FM_DECLARE_SCHEMA(fm_responder_ports);
FM_DECLARE_SCHEMA(fm_probe_result);
FM_DECLARE_SCHEMA(fm_failed_end);
FM_DECLARE_SCHEMA(fm_failure_facts);

struct fm_diagnosis {
	const char *cause; /* A stable code, such as "path-mtu"; NULL if the facts show none. */
	char text[640];	   /* What was seen and what to try; "" if there is nothing to add. */
};

/* A pure function of the facts, without their `cause`, and of the error that they explain. */
struct fm_diagnosis fm_diagnose(const struct fm_failure_facts *facts, const char *error);

/* The part of that which needs only one host's resources, for a failure outside a case. */
struct fm_diagnosis fm_diagnose_host(const char *name, const struct fm_host_resources *resources,
				     const char *error);

#endif
