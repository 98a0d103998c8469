/* What libfabric offers on a host, as plain data that can travel to the leader. */
#ifndef FABMARK_OFFER_H
#define FABMARK_OFFER_H

#include <jansson.h>

#include "fabmark/clock.h"
#include "fabmark/terms.h"
#include "fabmark/topology.h"

enum fm_offer_medium {
	FM_MEDIUM_RDMA,	  /* Hardware that bypasses the kernel, or its emulation. */
	FM_MEDIUM_MEMORY, /* Reaches only its own machine. */
	FM_MEDIUM_IP,	  /* The kernel's sockets. */
};

/* Roughly, the bytes that a provider takes for itself. */
struct fm_memory_cost {
	int64_t per_thread, per_endpoint, per_peer;
	int64_t per_receive; /* That is posted; 0 unless it is kilobytes. */
	/* That one endpoint's queue can hold; 0 if no limit is known. */
	int64_t most_receives;
};

/* One provider stack with one endpoint type on one address of one device. */
struct fm_offer {
	char provider[64]; /* The full stack, as libfabric spells it: "tcp;ofi_rxm". */
	enum fm_endpoint_type endpoint;
	enum fm_offer_medium medium;
	bool layered;
	int preference; /* Among stacks, when none is named: the lowest wins. */
	char fabric[64], domain[64];
	struct fm_device_id device;
	char address[64];  /* A numeric IP address, or "" if it is addressed in another way. */
	char alias[16];	   /* The label of that address, such as "eth0:1"; or "". */
	int prefix_length; /* Of that address's subnet. */
	/*
	 * The fabric that the port is on, if that is not an IP network and is known; otherwise "".
	 * "ib:fe80000000000000/ffff" is an InfiniBand subnet prefix and partition. Ports that name
	 * different ones cannot reach each other, but separate fabrics often have the same name.
	 */
	char subnet[48];
	bool limited;  /* A limited member of that partition, which reaches only full members. */
	int gid_index; /* Of the GID that holds `address`, for RoCE datagrams; otherwise 0. */
	bool up;
	bool loopback;	     /* The address is in 127.0.0.0/8, or is ::1. */
	uint64_t link_speed; /* Bits a second; 0 if unknown. */
	int node;	     /* NUMA node; FM_UNKNOWN if none is known. */
	unsigned ops;
	unsigned faulty_ops; /* Advertised, but not among `ops`, for this reason: */
	char fault[160];
	uint64_t max_message; /* Payload bytes. */
	struct fm_memory_cost memory;
};

enum fm_absence_kind {
	FM_ABSENCE_NO_DEVICE, /* Its hardware is not here. */
	FM_ABSENCE_NOT_BUILT,
	FM_ABSENCE_UNFIT,    /* It is nothing to measure. */
	FM_ABSENCE_HIDDEN,   /* By FI_PROVIDER. */
	FM_ABSENCE_UNUSABLE, /* It should work here and does not. */
	FM_ABSENCE_BROKEN,   /* It crashed or hung when asked. */
};

extern const char *const fm_absence_kind_names[];

enum { FM_MAX_ABSENCES = 32 };

struct fm_offers {
	struct fm_offer *items; /* A survey gives them in order of preference. */
	size_t count;

	/* Only a survey fills these in. */
	struct fm_absence {
		char provider[32];
		enum fm_absence_kind kind;
		char reason[128];
	} absent[FM_MAX_ABSENCES];
	size_t absent_count;
};

json_t *fm_offer_to_json(const struct fm_offer *offer);
int fm_offer_from_json(const json_t *json, struct fm_offer *offer, struct fm_error *error);

/* Whether "verbs+rxm", "verbs;ofi_rxm" or plain "verbs" can mean this offer's stack. */
bool fm_offer_matches(const struct fm_offer *offer, const char *stack);

/* How a stack's data looks to a firewall. */
struct fm_ports {
	int protocol; /* IPPROTO_TCP or IPPROTO_UDP if it uses the kernel's sockets; else 0. */
	const char *advice; /* What to open, once a firewall is known to be in the way; or NULL. */
};

/* Looks neither at libfabric nor at this machine. */
struct fm_ports fm_offer_ports(const struct fm_offer *offer);

/* "tcp;ofi_rxm" as users type it: "tcp+rxm". */
void fm_stack_name(const char *provider, char *name, size_t size);

/* Its colour in every chart, as 0xRRGGBB. A layer gives a lighter shade of its core's. */
uint32_t fm_provider_colour(const char *provider);

/*
 * Asks libfabric in a child process, so a provider that crashes or hangs is merely absent. Call it
 * before this process uses libfabric, whose devices do not survive a fork. The caller frees
 * offers->items.
 */
int fm_survey(const struct fm_topology *topology, struct fm_offers *offers, struct fm_error *error);

#define FM_SURVEY_PATIENCE (8 * FM_SECOND)
/* Loading probes all hardware, and every agent of a machine does it at the same moment. */
#define FM_LOADING_PATIENCE (60 * FM_SECOND)

struct fm_survey_watch {
	uint64_t patience_ns;	      /* With each provider. */
	void (*beat)(void *argument); /* Called several times a second while waiting; or NULL. */
	void *argument;
};

int fm_survey_watched(const struct fm_topology *topology, const struct fm_survey_watch *watch,
		      struct fm_offers *offers, struct fm_error *error);

struct fm_survey_summary;

/* Starts `summary` with this machine's name, library and variables, and the offers' absences. */
void fm_survey_summarise(const struct fm_offers *offers, struct fm_survey_summary *summary);

/* The version of the library in use, such as "1.17". */
void fm_libfabric_version(char *text, size_t size);
bool fm_libfabric_takes_dmabuf(void);

/* The FI_* variables of this process, by name. */
json_t *fm_libfabric_variables(void);

/* Loads libfabric and the offer's provider, which is slow only the first time in a process. */
void fm_offer_load(const struct fm_offer *offer);

/* Sets the variables that providers need, unless the user has. Call before any use of libfabric. */
void fm_fabric_prepare_process(void);

/* Removes what providers leave behind when a process is killed. Does not call libfabric. */
void fm_fabric_clean_up_after(long pid);

#endif
