/*
 * What is known of each provider beyond what fi_getinfo says. Every member but the name may be
 * left out, and a profile with nothing else promises nothing: that is the generic one.
 *
 * Where a function takes `root`, it reads /sys, /proc and /dev below that; "" is this machine.
 */
#ifndef FABMARK_PROVIDERS_PROFILE_H
#define FABMARK_PROVIDERS_PROFILE_H

#include <netinet/in.h>
#include <rdma/fabric.h>

#include "fabmark/checkup.h"
#include "fabmark/counters.h"
#include "fabric/query.h"

enum fm_trait {
	/* A real queue stands behind the size. */
	FM_TRAIT_TX_QUEUE = 1 << 0,
	FM_TRAIT_RX_QUEUE = 1 << 1,
	FM_TRAIT_CQ = 1 << 2,

	/* As in struct fm_grant. */
	FM_TRAIT_SELECTIVE = 1 << 3,
	FM_TRAIT_ORDERED_BYTES = 1 << 4,
	FM_TRAIT_ORDERED_COMPLETIONS = 1 << 5,
	FM_TRAIT_COMPLETES_ON_ARRIVAL = 1 << 6,
	FM_TRAIT_WRITE_LEVELS = 1 << 7,
	FM_TRAIT_SEND_LEVELS = 1 << 8,

	/* Whoever drives progress copies writes out of a byte stream, from front to back. */
	FM_TRAIT_STREAM = 1 << 9,
	/* Sends and writes complete in the order posted, but may overtake reads. */
	FM_TRAIT_ORDERED_TRANSMITS = 1 << 10,
	/* Only the provider's own thread wakes a sleeper. */
	FM_TRAIT_EVENTS_NEED_THREAD = 1 << 11,

	/* It honours the completion levels if fi_getinfo accepts them. */
	FM_TRAIT_LEVELS_IF_ACCEPTED = 1 << 12,

	/* Refusals that fi_getinfo does not make. */
	FM_TRAIT_NO_WAIT_FD = 1 << 13,
	FM_TRAIT_NO_SHARED_RX = 1 << 14,
	FM_TRAIT_NO_LARGER_INJECT = 1 << 15, /* Than the default. */

	/* Like FM_TRAIT_STREAM, but only if writes are ordered; otherwise the initiator copies. */
	FM_TRAIT_STREAM_IF_ORDERED = 1 << 16,
	/* Whatever a layer grants, its queues are no longer than its core's default ones. */
	FM_TRAIT_CORE_QUEUES = 1 << 17,
	/* It has writes with data, but no call to inject one. */
	FM_TRAIT_NO_INJECTED_WRITE_DATA = 1 << 18,
	/* The domain's ep_cnt is a real limit. In software providers it is only a figure. */
	FM_TRAIT_ENDPOINT_COUNT = 1 << 19,
	/* Ordered writes take a slower protocol, so they are not asked for. */
	FM_TRAIT_ORDER_SLOWS_WRITES = 1 << 20,

	/* FI_SOURCE has been seen to name the sender of every message. */
	FM_TRAIT_SOURCES = 1 << 22,
	/* As in struct fm_grant. */
	FM_TRAIT_COSTLY_RECEIVES = 1 << 23,
	FM_TRAIT_ONE_REPLY_QUEUE = 1 << 24,

	/*
	 * fi_enable fixes FI_OPT_MIN_MULTI_RECV, and a later value is accepted and ignored. Before
	 * libfabric 2.0, the same providers crash if it is set that early.
	 */
	FM_TRAIT_EARLY_MARGIN = 1 << 25,

	FM_TRAIT_QUEUES = FM_TRAIT_TX_QUEUE | FM_TRAIT_RX_QUEUE | FM_TRAIT_CQ,
	FM_TRAIT_LEVELS = FM_TRAIT_WRITE_LEVELS | FM_TRAIT_SEND_LEVELS,
};

/* Sets of traffic classes. */
#define FM_CLASS_BIT(label) (1U << ((label)-FI_TC_LABEL))
#define FM_CLASS_DSCP (1U << 15)

/* A stack's preference is its core's, and a little more for a layer or a weaker endpoint type. */
enum fm_preference {
	FM_PREFER_OWN_HARDWARE = 100, /* The provider that a card's maker wrote for it. */
	FM_PREFER_VERBS = 200,
	FM_PREFER_DATAGRAM_HARDWARE = 300,
	FM_PREFER_MEMORY = 400,
	FM_PREFER_TCP = 500,
	FM_PREFER_OTHER = 600,
	FM_PREFER_LAST = 1000,
};

/* What the profiles of a stack are asked about. */
struct fm_subject {
	const struct fm_offer *offer;
	uint32_t version; /* Of the library, as FI_VERSION makes it. */
	const char *root;
};

/* A row for counters that count in their meaning's own unit, and neither stick nor wrap. */
#define FM_RULE(pattern, what) \
	{ \
		.names = (pattern), .meaning = FM_MEANS_##what \
	}

extern const struct fm_counter_source fm_tcp_counters[], fm_udp_counters[];

/* What a profile keeps for a domain that it steers. */
struct fm_steer;

/* Sets what a provider has no setting for: the DSCP and the source GID of its packets. */
struct fm_steering {
	/* Why the offer's packets can have no DSCP, or NULL. */
	const char *(*cannot_mark)(const struct fm_subject *subject);
	/* Leaves `steer` unset if there is nothing to do. If set, close it even after a failure. */
	int (*open)(const struct fm_offer *offer, const struct fi_info *info,
		    struct fm_steer **steer, struct fm_error *error);
	/* Before the domain first connects or sends to a name that fi_getname gave. */
	void (*add_peer)(struct fm_steer *steer, const void *name);
	/* Around fi_enable and fi_av_insert. `leave` fails if the steering did not take effect. */
	void (*enter)(struct fm_steer *steer);
	int (*leave)(struct fm_steer *steer, struct fm_error *error);
	void (*close)(struct fm_steer *steer);
};

struct fm_profile {
	const char *name;
	bool layer;	/* A utility provider, which runs over a core one. */
	bool transient; /* Only some versions have it, so its absence is not reported. */
	enum fm_offer_medium medium;
	int preference;
	uint32_t colour;	  /* In charts, as 0xRRGGBB. It must show on white and black. */
	uint32_t api_version;	  /* A later one to ask for, where the library has it. */
	uint64_t speed_unit;	  /* Bits per second in one unit of its link speed, if not 1. */
	unsigned traffic_classes; /* Those that it acts on. */
	/* Each is 0 if there is no limit. */
	uint32_t endpoints_per_cq, peers_per_endpoint, receives_per_device, max_eager;
	struct fm_ports ports;

	unsigned traits;
	/* Amends them by endpoint type, version or device. A layer is also given its core's. */
	unsigned (*amend_traits)(const struct fm_subject *subject, unsigned traits, unsigned core);
	/* Why an operation that it advertises must not be used, or NULL. */
	const char *(*fault)(const struct fm_subject *subject, enum fm_op op);
	/*
	 * Amends the memory cost of a plain provider, or in a layer that of its core. Each figure
	 * was measured or comes from the provider's source, and errs on the low side, since a case
	 * that needs too much is refused.
	 */
	void (*amend_memory)(const struct fm_subject *subject, struct fm_memory_cost *cost);
	/* How it moves a GPU's data. `below` is what its core does, or what its endpoint said. */
	enum fm_gpu_transfer (*gpu_transfer)(enum fm_op op, size_t size,
					     enum fm_gpu_transfer below);
	/* 0 if none is known. */
	uint64_t (*max_cq_size)(const struct fm_subject *subject);

	/* Makes the final changes to the hints of every fi_getinfo. */
	void (*amend_hints)(struct fi_info *hints);
	/* Whether a result of fi_getinfo is a variant that is not to be measured. */
	bool (*ignores)(const struct fi_info *info);
	/* Corrects each result of fi_getinfo. */
	void (*amend_result)(const char *root, struct fi_info *info);
	/* Fills in the port and subnet, where those tell the results for one domain apart. */
	void (*identify)(const char *root, const struct fi_info *info, struct fm_offer *offer);
	/* Adds and drops offers. `addresses` lists this machine's, as offers without a stack. */
	void (*revise)(const char *root, const struct fm_offers *addresses,
		       struct fm_offers *offers);
	/* Fills in what libfabric does not say of an offer's device. */
	void (*locate)(const char *root, struct fm_offer *offer);
	const struct fm_steering *steering;
	/* Those of its Ethernet interface are read too. */
	const struct fm_counter_source *counters;

	/* A glob(3) pattern that matches where its hardware is present, and what to say if not. */
	const char *devices, *no_device;
	/* Whether a path that `devices` matches is another provider's hardware. */
	bool (*foreign)(const char *device);
	/* Why else it has no offer. `explain_absence` comes first, if it returns true. */
	const char *absence;
	bool (*explain_absence)(const char *root, char *reason, size_t size);
	/*
	 * What to try: what `advise` gives if that is not NULL, else `advice`. It states what the
	 * provider needs, and claims no cause.
	 */
	struct {
		const char *domain, *queue, *endpoint, *memory, *connect, *silence;
		const char *gpu; /* If it does not offer FI_HMEM. */
	} advice;
	const char *(*advise)(enum fm_stage stage);

	/* Set to 0, unless the user has set it, while a domain for a GPU's memory is open. */
	const char *off_for_gpus;
	void (*prepare_process)(const char *root);
	/* A glob(3) pattern, in which PID stands for the number of a killed process. */
	const char *leftovers;
	/* Its part in `fabmark doctor`. */
	void (*examine)(struct fm_checkup *checkup);
};

extern const struct fm_profile fm_profile_verbs, fm_profile_usnic, fm_profile_efa, fm_profile_cxi,
	fm_profile_psm2, fm_profile_psm3, fm_profile_opx, fm_profile_shm, fm_profile_tcp,
	fm_profile_net, fm_profile_sockets, fm_profile_udp, fm_profile_rxm, fm_profile_rxd,
	fm_profile_generic;

/* All but the generic one. Ends with NULL. */
extern const struct fm_profile *const fm_profiles[];

/* The profiles of "tcp;ofi_rxm". Without a layer, `top` is the core too. */
struct fm_layers {
	const struct fm_profile *core, *top;
};

struct fm_layers fm_layers_of(const char *provider);
unsigned fm_stack_traits(const struct fm_subject *subject);
struct fm_memory_cost fm_stack_memory(const struct fm_subject *subject);
const char *fm_stack_fault(const struct fm_subject *subject, enum fm_op op);

bool fm_profile_has_device(const struct fm_profile *profile, const char *root);

/* In psm2 and psm3 the first domain fixes the tag layout. This picks the one with CQ data. */
void fm_psm_fix_tag_layout(struct fi_info *hints);

/* A size of libfabric's from the environment, or `usual` if it is not set. */
int64_t fm_variable_size(const char *name, int64_t usual);
/* Whether a boolean of libfabric's is set to true in the environment. */
bool fm_variable_is_on(const char *name);

struct fm_unfit {
	const char *family; /* How their names begin. */
	const char *reason;
};

/* Why a name in libfabric's list of providers is nothing to measure, or NULL. */
const struct fm_unfit *fm_provider_unfit(const char *name);
/* Whether the value of FI_PROVIDER, which may be NULL, hides a core provider. */
bool fm_provider_hidden(const char *filter, const char *name);

#endif
