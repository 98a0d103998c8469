/* What libfabric offers on a host, as plain data that can travel to the leader. */
#ifndef FABMARK_OFFER_H
#define FABMARK_OFFER_H

#include <jansson.h>

#include "fabmark/terms.h"
#include "fabmark/topology.h"

enum fm_medium {
	FM_MEDIUM_RDMA,	  /* Hardware that bypasses the kernel, or its emulation. */
	FM_MEDIUM_MEMORY, /* Reaches only its own machine. */
	FM_MEDIUM_IP,	  /* The kernel's sockets. */
};

/* One provider stack with one endpoint type on one address of one device. */
struct fm_offer {
	char provider[64]; /* The full stack, as libfabric spells it: "tcp;ofi_rxm". */
	enum fm_endpoint_type endpoint;
	enum fm_medium medium;
	bool layered;
	int preference; /* Among stacks, when none is named: the lowest wins. */
	char fabric[64], domain[64];
	struct fm_device_id device;
	char address[64];  /* A numeric IP address, or "" if it is addressed in another way. */
	int prefix_length; /* Of that address's subnet. */
	bool up, loopback;
	uint64_t link_speed; /* Bits a second; 0 if unknown. */
	int node;	     /* NUMA node; FM_UNKNOWN if none is known. */
	unsigned ops;
	uint64_t max_message; /* Payload bytes. */
};

struct fm_offers {
	struct fm_offer *items;
	size_t count;
};

json_t *fm_offer_to_json(const struct fm_offer *offer);
int fm_offer_from_json(const json_t *json, struct fm_offer *offer, struct fm_error *error);

/* Whether "verbs+rxm", "verbs;ofi_rxm" or plain "verbs" can mean this offer's stack. */
bool fm_offer_matches(const struct fm_offer *offer, const char *stack);

/* "tcp;ofi_rxm" as users type it: "tcp+rxm". */
void fm_stack_name(const char *provider, char *name, size_t size);

/* Asks libfabric, so only a worker calls it. The caller frees offers->items. */
int fm_survey(const struct fm_topology *topology, struct fm_offers *offers, struct fm_error *error);

/* [{provider, reason}]: each known provider that has no offer here, and why. */
json_t *fm_survey_absent(const struct fm_offers *offers);

/* The version of the library in use, such as "1.17". */
void fm_libfabric_version(char *text, size_t size);

/* Sets the variables that providers need, unless the user has. Call before any use of libfabric. */
void fm_fabric_prepare_process(void);

/* Removes what providers leave behind when a process is killed. Does not call libfabric. */
void fm_fabric_clean_up_after(long pid);

#endif
