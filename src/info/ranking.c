#include "info/info.h"

static bool has_card(const struct fm_ranking *ranking, const struct fm_device_id *device)
{
	for (size_t i = 0; i < ranking->count; i++)
		if (fm_same_port(&ranking->cards[i].device, device))
			return true;
	return false;
}

int fm_rank_offers(const struct fm_topology *topology, const char *cpus,
		   const struct fm_offers *offers, const struct fm_offer *stack,
		   struct fm_ranking *ranking, struct fm_error *error)
{
	*ranking = (struct fm_ranking){.cards = fm_alloc(offers->count, sizeof(*ranking->cards))};
	for (size_t i = 0; i < offers->count; i++) {
		const struct fm_offer *offer = &offers->items[i];

		if (fm_same_stack(offer, stack) && offer->ops && !offer->loopback &&
		    offer->medium != FM_MEDIUM_MEMORY && !has_card(ranking, &offer->device))
			ranking->cards[ranking->count++] =
				(struct fm_card){.device = offer->device,
						 .node = offer->node,
						 .down = !offer->up,
						 .speed = offer->link_speed};
	}
	return fm_topology_rank(topology, cpus, ranking->cards, ranking->count, error);
}

int fm_rank_cards(const struct fm_topology *topology, const char *cpus, bool rdma,
		  struct fm_ranking *ranking, struct fm_error *error)
{
	size_t count = 0;

	*ranking = (struct fm_ranking){.cards = fm_topology_cards(topology, &count)};
	for (size_t i = 0; i < count; i++) {
		const struct fm_device_id *device = &ranking->cards[i].device;

		if (rdma == (strcmp(device->name, device->interface) != 0))
			ranking->cards[ranking->count++] = ranking->cards[i];
	}
	return fm_topology_rank(topology, cpus, ranking->cards, ranking->count, error);
}
