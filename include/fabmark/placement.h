/* The leader's choice of stack, device and CPUs for each agent. Pure: it reads only surveys. */
#ifndef FABMARK_PLACEMENT_H
#define FABMARK_PLACEMENT_H

#include "fabmark/offer.h"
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
const struct fm_offers *fm_site_offers(const struct fm_site *site);

/* One agent's part in one traffic entry. */
struct fm_seat {
	const struct fm_site *site;
	uint32_t agent;
	uint32_t threads;

	/* The rest is filled in by placement. */
	const struct fm_offer *offer;
	int *cpus;    /* One to each thread; the caller frees it. */
	int node;     /* For buffers. */
	int distance; /* From the CPUs to the device, or FM_UNKNOWN. */
	bool crowded; /* It shares a CPU, so its threads must yield. */
	char reason[160];
};

/* The agents that must reach each other over one stack. */
struct fm_party {
	const struct fm_settings *settings; /* For provider, endpoint, device and cpus. */
	unsigned ops;			    /* What the stack must be able to do. */
	/* NULL, or by seat the offers whose ports to stay on where this stack can use them. */
	const struct fm_offer *const *beside;
	struct fm_seat *seats;
	size_t seat_count;

	struct fm_notices notices;
	struct fm_error error; /* Its fault is FM_NO_FAULT if the party was placed. */
};

/* Places all parties that will run at the same time, so that their threads get distinct cores. */
void fm_place(struct fm_party *parties, size_t count);

#endif
