/* Which ports of different hosts belong to one rail. --rails and `scan` both go by this. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/rails.h"
#include "topology/site.h"

enum likeness { UNLIKE, SAME_NAME, SAME_SUBNET, SAME_NAME_AND_SUBNET };

struct matching {
	const struct fm_site *const *sites;
	size_t site_count;
	const struct fm_offer *stack;
	struct fm_rail_list list;
};

static bool same_stack(const struct fm_offer *a, const struct fm_offer *b)
{
	return a->endpoint == b->endpoint && strcmp(a->provider, b->provider) == 0;
}

/* An address on lo that other hosts can reach is not the loopback rail. */
static bool same_port(const struct fm_offer *a, const struct fm_offer *b)
{
	return a->loopback == b->loopback && fm_offers_share_port(a, b);
}

static enum likeness likeness_of(const struct fm_port *a, const struct fm_port *b)
{
	if (!same_stack(a->offer, b->offer) || a->offer->loopback != b->offer->loopback)
		return UNLIKE;

	bool same_name = strcmp(fm_offer_label(a->offer).text, fm_offer_label(b->offer).text) == 0;

	if (fm_ips_share_subnet(&a->address, &b->address))
		return same_name ? SAME_NAME_AND_SUBNET : SAME_SUBNET;
	return same_name ? SAME_NAME : UNLIKE;
}

static bool is_matched(const struct matching *matching, size_t site, const struct fm_offer *offer)
{
	for (size_t i = 0; i < matching->list.count; i++) {
		const struct fm_offer *taken = matching->list.items[i].offers[site];

		if (taken && same_port(taken, offer))
			return true;
	}
	return false;
}

static const struct fm_offer *find_like(const struct matching *matching, size_t site,
					const struct fm_port *model, enum likeness wanted)
{
	const struct fm_site *own = matching->sites[site];

	for (const struct fm_port *port = own->ports; port < own->ports + own->offers.count; port++)
		if (likeness_of(model, port) == wanted && !is_matched(matching, site, port->offer))
			return port->offer;
	return NULL;
}

/* The model's port may have several addresses. The first site to match decides which is meant. */
static void extend(const struct matching *matching, struct fm_rail_ports *rail, size_t site,
		   enum likeness wanted)
{
	size_t first = 0, holders = 0;

	while (rail->offers[first] != rail->model)
		first++;
	for (size_t i = first; i < site && holders < 2; i++)
		holders += rail->offers[i] != NULL;

	const struct fm_site *home = matching->sites[first];

	for (const struct fm_port *port = home->ports;
	     !rail->offers[site] && port < home->ports + home->offers.count; port++) {
		if (port->offer != rail->model &&
		    (holders > 1 || !same_stack(port->offer, rail->model) ||
		     !same_port(port->offer, rail->model)))
			continue;
		rail->offers[site] = find_like(matching, site, port, wanted);
		if (rail->offers[site])
			rail->model = rail->offers[first] = port->offer;
	}
}

static void add_unmatched(struct matching *matching, size_t site)
{
	const struct fm_offers *offers = &matching->sites[site]->offers;
	struct fm_rail_list *list = &matching->list;

	for (const struct fm_offer *offer = offers->items; offer < offers->items + offers->count;
	     offer++) {
		if (!same_stack(offer, matching->stack) || is_matched(matching, site, offer))
			continue;
		list->items = fm_resize(list->items, list->count + 1, sizeof(*list->items));
		list->items[list->count] = (struct fm_rail_ports){
			.name = fm_offer_label(offer),
			.model = offer,
			.offers = fm_alloc(matching->site_count, sizeof(const struct fm_offer *)),
		};
		list->items[list->count++].offers[site] = offer;
	}
}

struct fm_rail_list fm_rails_match(const struct fm_site *const *sites, size_t site_count,
				   const struct fm_offer *stack)
{
	struct matching matching = {sites, site_count, stack, {0}};

	for (size_t site = 0; site < site_count; site++) {
		for (enum likeness wanted = SAME_NAME_AND_SUBNET; wanted > UNLIKE; wanted--)
			for (size_t i = 0; i < matching.list.count; i++)
				extend(&matching, &matching.list.items[i], site, wanted);
		add_unmatched(&matching, site);
	}
	return matching.list;
}

void fm_rail_list_free(struct fm_rail_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free((void *)list->items[i].offers);
	free(list->items);
	*list = (struct fm_rail_list){0};
}
