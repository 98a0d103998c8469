/*
 * Rails. A rail is one port on each of several hosts, where those ports are meant for each other.
 * Like placement, this code only reads surveys and asks the pathfinder.
 */
#ifndef FABMARK_RAILS_H
#define FABMARK_RAILS_H

#include "fabmark/placement.h"

struct fm_rail_ports {
	struct fm_device_label name;	/* On the first site that has it. */
	const struct fm_offer *model;	/* That site's offer; NULL if it is down on every site. */
	const struct fm_offer **offers; /* By site; NULL where a site has none. */
	char failure[1024];		/* Why it cannot be used, or "". */
	bool is_default;		/* Set by `scan` for the one that placement would pick. */
};

struct fm_rail_list {
	struct fm_rail_ports *items;
	size_t count;
};

/*
 * Matches the sites' ports on the stack of an offer: by subnet and name, then by subnet, then by
 * name. Each port is in exactly one rail. Nothing is asked of the network.
 */
struct fm_rail_list fm_rails_match(const struct fm_site *const *sites, size_t site_count,
				   const struct fm_offer *stack);
void fm_rail_list_free(struct fm_rail_list *list);

/*
 * Gives a failure to each rail that is not part of the fast fabric. Unlike --rails, it keeps a rail
 * that is broken on some sites. A site may be NULL.
 */
void fm_rails_find_fast(struct fm_rail_list *list, const struct fm_site *const *sites,
			size_t site_count);

/* Sends a probe between two ports of one stack, unless it is known whether they reach each other.
 */
bool fm_sites_exchange_data(const struct fm_site *const sites[2],
			    const struct fm_offer *const offers[2]);

/* Checks a --rails value ("all", a count, or names between commas) and gives it one spelling. */
int fm_rails_check(char *text, struct fm_error *error);

/* How many rails a checked value asks for; 0 for "all", which only the hosts can tell. */
size_t fm_rails_asked_for(const char *text);

/*
 * The rails that a request's settings ask for, with offers in the order of its placements. At least
 * one has no failure. The list is empty if the provider uses no device, or if the request gets an
 * error. Its notices say what was left out.
 */
struct fm_rail_list fm_rails_choose(struct fm_place_request *request);

/* The nearest hardware that two cards of a site both depend on, from the farthest up. */
enum fm_junction_kind {
	FM_JUNCTION_NONE,
	FM_JUNCTION_HOST_BRIDGE,
	FM_JUNCTION_SWITCH,
	FM_JUNCTION_LINK, /* They are ports or functions of one card. */
};

struct fm_junction {
	enum fm_junction_kind kind;
	char address[24];	 /* On the PCI bus. */
	double bytes_per_second; /* Of its link towards the CPUs; 0 if unknown. */
};

struct fm_junction fm_site_junction(const struct fm_site *site, const struct fm_offer *a,
				    const struct fm_offer *b);

/* One agent's end of a rail in a case that has run. */
struct fm_rail_end {
	const struct fm_site *site;
	const struct fm_offer *offer;
	int cpu, node;
	double bytes_per_second; /* Sent or received, whichever is more. */
};

struct fm_rail_reading {
	const char *name;
	double together, alone;		/* Bytes per second. */
	const struct fm_rail_end *ends; /* By agent, in the same order for every rail. */
};

/*
 * Whether the rails carry less together than alone, even if their rates together are too low by the
 * fraction `doubt`. If so, `words` says what they share.
 */
bool fm_rails_fall_short(const struct fm_rail_reading *rails, size_t count, size_t end_count,
			 double doubt, struct fm_error *words);

#endif
