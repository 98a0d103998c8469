#include "topology/network.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

const char *fm_trial_wish(const struct fm_trial *trial, size_t seat)
{
	return fm_device_list_find(trial->devices, trial->stack, trial->party->seats[seat].agent);
}

bool fm_trial_fits(const struct fm_trial *trial, const struct fm_offer *offer)
{
	return offer->endpoint == trial->stack->endpoint &&
	       (offer->ops & trial->party->ops) == trial->party->ops &&
	       strcmp(offer->provider, trial->stack->provider) == 0;
}

bool fm_trial_admits(const struct fm_trial *trial, size_t seat, const struct fm_offer *offer)
{
	if (!offer->up || !fm_trial_fits(trial, offer))
		return false;

	const char *wish = fm_trial_wish(trial, seat);
	/* One --device may serve a list of providers, of which some use no device. */
	bool exempt = offer->medium == FM_MEDIUM_MEMORY && trial->party->settings->provider[0];

	return !wish || exempt || fm_site_names_offer(trial->party->seats[seat].site, offer, wish);
}

bool fm_network_holds(const struct fm_network *network, const struct fm_trial *trial, size_t seat,
		      const struct fm_port *port)
{
	const struct fm_offer *offer = port->offer;
	bool link_local = fm_address_is_link_local(&port->address);
	bool same_family = port->address.family == network->address.family;
	bool on_wire = !offer->loopback && !link_local && port->address.family != AF_UNSPEC;

	if (!fm_trial_admits(trial, seat, offer))
		return false;
	switch (network->kind) {
	case FM_NETWORK_MEMORY:
		return offer->medium == FM_MEDIUM_MEMORY;
	case FM_NETWORK_LOCAL_LOOPBACK:
	case FM_NETWORK_LOOPBACK:
		return offer->loopback && same_family;
	case FM_NETWORK_SUBNET:
		return on_wire && fm_addresses_share_subnet(&network->address, &port->address);
	case FM_NETWORK_ROUTED:
		return on_wire && same_family &&
		       (port->carries_control || fm_trial_wish(trial, seat));
	case FM_NETWORK_OPAQUE:
		return !offer->loopback && !offer->address[0] && offer->medium != FM_MEDIUM_MEMORY;
	case FM_NETWORK_LINK_LOCAL:
		return link_local;
	}
	return false;
}

/* What the sites of a party have in common. */
struct kinship {
	bool memory, network, local;
};

static struct kinship kinship_of(const struct fm_party *party)
{
	const struct fm_layout *first = &party->seats[0].site->layout;
	struct kinship kinship = {true, true, true};

	for (size_t i = 0; i < party->seat_count; i++) {
		const struct fm_site *site = party->seats[i].site;

		kinship.memory &= strcmp(site->layout.memory, first->memory) == 0;
		kinship.network &= strcmp(site->layout.network, first->network) == 0;
		kinship.local &= site->local;
	}
	return kinship;
}

static bool kind_applies(enum fm_network_kind kind, struct kinship kinship,
			 const struct fm_trial *trial)
{
	enum fm_offer_medium medium = trial->stack->medium;
	/* Hosts in namespaces of their own are meant to use the network, unless -p says not. */
	bool one_host = kinship.network || trial->party->settings->provider[0];

	if (kind == FM_NETWORK_MEMORY || medium == FM_MEDIUM_MEMORY)
		return kind == FM_NETWORK_MEMORY && kinship.memory && one_host;
	if (kind == FM_NETWORK_LOCAL_LOOPBACK)
		return kinship.network && kinship.local && medium == FM_MEDIUM_IP;
	/* A link-local address has an interface number that is good only where it was made. */
	if (kind == FM_NETWORK_LOOPBACK || kind == FM_NETWORK_LINK_LOCAL)
		return kinship.network;
	return true;
}

/* An address that two hosts both have, as with docker0, leads each of them back to itself. */
static bool claim_address(json_t *owners, const struct fm_site *site, const struct fm_port *port)
{
	char key[INET6_ADDRSTRLEN];

	if (!inet_ntop(port->address.family, port->address.bytes, key, sizeof(key)))
		return true;

	const char *owner = json_string_value(json_object_get(owners, key));

	if (owner)
		return strcmp(owner, site->layout.network) == 0;
	json_object_set_new(owners, key, json_string_nocheck(site->layout.network));
	return true;
}

static bool joins_all(const struct fm_network *network, const struct fm_trial *trial)
{
	bool by_address = network->kind == FM_NETWORK_SUBNET || network->kind == FM_NETWORK_ROUTED;
	json_t *owners = json_object();
	bool joined = true;

	for (size_t seat = 0; joined && seat < trial->party->seat_count; seat++) {
		const struct fm_site *site = trial->party->seats[seat].site;
		bool present = false, clashes = false;

		for (size_t i = 0; i < site->offers.count; i++) {
			const struct fm_port *port = &site->ports[i];

			if (!fm_network_holds(network, trial, seat, port))
				continue;
			present = true;
			clashes |= by_address && !claim_address(owners, site, port);
		}
		joined = present && !clashes;
	}
	json_decref(owners);
	return joined;
}

/* Each network is tried once, for the first of the first seat's ports that lies on it. */
static bool is_first_on(const struct fm_network *network, const struct fm_trial *trial, size_t port)
{
	const struct fm_site *site = trial->party->seats[0].site;
	size_t first = 0;

	while (first <= port && !fm_network_holds(network, trial, 0, &site->ports[first]))
		first++;
	return first == port;
}

struct fm_network *fm_networks_find(const struct fm_trial *trial, size_t *count)
{
	const struct fm_site *first = trial->party->seats[0].site;
	struct fm_network *networks = fm_alloc(2 * first->offers.count, sizeof(*networks));
	struct kinship kinship = kinship_of(trial->party);

	*count = 0;
	for (int kind = FM_NETWORK_MEMORY; kind <= FM_NETWORK_LOOPBACK; kind++) {
		/* The route that control has proved competes with subnets. */
		if (*count > 0 &&
		    (kind != FM_NETWORK_ROUTED || networks[0].kind != FM_NETWORK_SUBNET))
			break;
		if (!kind_applies((enum fm_network_kind)kind, kinship, trial))
			continue;
		for (size_t i = 0; i < first->offers.count; i++) {
			struct fm_network network = {(enum fm_network_kind)kind,
						     first->ports[i].address};

			if (fm_trial_fits(trial, first->ports[i].offer) &&
			    is_first_on(&network, trial, i) && joins_all(&network, trial))
				networks[(*count)++] = network;
		}
	}
	return networks;
}

bool fm_trial_is_usable(const struct fm_trial *trial)
{
	size_t count;

	free(fm_networks_find(trial, &count));
	return count > 0;
}
