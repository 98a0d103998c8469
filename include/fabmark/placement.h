/*
 * The leader's choice of stack, device and CPUs for each agent. It reads surveys, and learns all
 * else about the network through a struct fm_pathfinder, so tests can give hosts as data.
 */
#ifndef FABMARK_PLACEMENT_H
#define FABMARK_PLACEMENT_H

#include "fabmark/gpu.h"
#include "fabmark/memory_limits.h"
#include "fabmark/offer.h"
#include "fabmark/route.h"
#include "fabmark/settings.h"

/* One agent's survey, parsed. */
struct fm_site;

/*
 * `name` is the agent as the user typed it. `control_address` is the agent's own end of its
 * control connection, or "" for an agent that the leader started on its own machine.
 */
int fm_site_from_survey(const json_t *survey, const char *name, const char *control_address,
			struct fm_site **site, struct fm_error *error);
void fm_site_free(struct fm_site *site);
const char *fm_site_name(const struct fm_site *site);
const struct fm_offers *fm_site_offers(const struct fm_site *site);
const struct fm_memory_limits *fm_site_memory(const struct fm_site *site);
/* Of one of its interfaces, in bits per second; 0 if unknown. */
uint64_t fm_site_speed(const struct fm_site *site, const char *interface);
/* The same for sites that share CPUs. */
const char *fm_site_machine(const struct fm_site *site);
/* The same for sites that share a host. */
const char *fm_site_network(const struct fm_site *site);
/* Whether two sites are on one kernel and in one network namespace, so no wire is between them. */
bool fm_sites_share_host(const struct fm_site *a, const struct fm_site *b);

/* Whether two offers of a site go out through one port of one card. */
bool fm_offers_share_port(const struct fm_offer *a, const struct fm_offer *b);

/* The name of its device, with the port unless that is the first: "mlx5_0", "mlx4_0:2". */
struct fm_device_label {
	char text[80];
} fm_offer_label(const struct fm_offer *offer);

/* How placement finds out which ports reach each other. */
struct fm_pathfinder {
	/* Has an agent call fm_routes_answer. Returns a new reference, or NULL if it is silent. */
	json_t *(*routes)(void *context, uint32_t agent, const json_t *queries);
	/* Whether a message passes between two agents' offers. */
	bool (*probe)(void *context, const uint32_t agents[2],
		      const struct fm_offer *const offers[2]);
	void *context;
};

/* What a pathfinder has told so far. */
struct fm_paths;

struct fm_paths *fm_paths_new(const struct fm_pathfinder *pathfinder);
void fm_paths_free(struct fm_paths *paths);

/*
 * Lets placement ask about a site. `named_address` is what the user's name for the agent stood
 * for, or "".
 */
void fm_site_attach(struct fm_site *site, struct fm_paths *paths, uint32_t agent,
		    const char *named_address);

/* Whether the kernels of two sites have routes that are meant for these two offers of one stack. */
bool fm_sites_are_joined(const struct fm_site *const sites[2],
			 const struct fm_offer *const offers[2]);

/* The device and CPUs of one task. */
struct fm_placement {
	const struct fm_site *site;
	uint32_t agent;
	uint32_t threads;

	/* The rest is filled in by placement. */
	const struct fm_offer *offer;
	struct fm_route route; /* To a peer on another host, if it has one and an IP address. */
	bool device_named;     /* By --device. */
	int *cpus;	       /* One per thread; the caller frees it. */
	int node;	       /* For buffers. */
	int distance;	       /* From the CPUs to the device, or FM_UNKNOWN. */
	bool crowded;	       /* It shares a CPU with another thread, so it must yield. */
	unsigned thread_rails; /* How many rails its thread serves, if several; otherwise 0. */
	char reason[160];
	struct fm_gpu gpu; /* Zeroed for host memory. */
	char gpu_path[8];  /* From the GPU to the card: "PIX" to "SYS", or "" if unknown. */
};

/* The agents that must reach each other over one stack. */
struct fm_place_request {
	const struct fm_settings *settings; /* For provider, endpoint, device and cpus. */
	unsigned ops;			    /* What the stack must be able to do. */
	/* NULL, or by agent the offers whose ports to stay on where this stack can use them. */
	const struct fm_offer *const *beside;
	/* NULL, or by agent the very offers to use, whether or not they reach each other. */
	const struct fm_offer *const *pinned;
	/* The pinned offers are one rail of a case. Its rails are adjacent, with one `settings`. */
	bool is_rail;
	/* Sends no probe, so that a dead path fails; sockets then keep to control's network. */
	bool no_probes;
	struct fm_placement *placements;
	size_t agent_count;

	struct fm_notices notices;
	struct fm_error error; /* Its fault is FM_NO_FAULT if the request was placed. */
};

/*
 * Places all requests that will run at the same time, so that their threads get distinct cores.
 * A request is refused with FM_UNSUPPORTED, or with FM_BAD_INPUT for a --cpus or --device that is
 * malformed or a CPU that is not there. Its placements then have no offer and no CPUs.
 */
void fm_place(struct fm_place_request *requests, size_t count);

/*
 * Checks the form of a --device value: a comma-separated list of [SCOPE=]NAME. A SCOPE is a stack
 * or an agent's number, and holds until the next one. The names of one scope go to the agents in
 * turn. An agent's own scope wins over a stack's, and that over none. "auto" leaves the choice
 * open.
 */
int fm_device_list_check(const char *text, struct fm_error *error);

struct fm_stack {
	char name[64];		      /* As users type it: "verbs+rxm". */
	const struct fm_offer *offer; /* What the first site would use; NULL if it is not usable. */
	char reason[320];	      /* Why it is not. */
};

/*
 * Every stack that some site offers or reports as absent: first those on which all sites can send
 * to each other, best first. Reads `endpoint` and `device` of the settings. Free the list.
 */
struct fm_stack *fm_list_stacks(const struct fm_site *const *sites, size_t site_count,
				const struct fm_settings *settings, size_t *count);

#endif
