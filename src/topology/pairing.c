#include "fabmark/pairing.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "topology/pci_tree.h"
#include "topology/rail_fabric.h"

const char *const fm_pci_path_names[] = {"", "PIX", "PXB", "PHB", "NODE", "SYS", NULL};

/* clang-format off */
static const struct fm_field device_fields[] = {
	FM_FIELD(fm_pci_device, pci),
	FM_FIELD(fm_pci_device, vendor),
	FM_FIELD(fm_pci_device, node),
	FM_VALUES(fm_pci_device, bridges),
	FM_FIELD(fm_pci_device, name, FM_OMIT),
	FM_VALUES(fm_pci_device, aliases, FM_OMIT),
	FM_FIELD(fm_pci_device, unfit, FM_OMIT),
	FM_VALUES(fm_pci_device, cards, FM_OMIT),
};
FM_SCHEMA(fm_pci_device, device_fields);

static const struct fm_field pairing_fields[] = {
	FM_STRUCTS(fm_pairing, gpus, fm_pci_device, FM_OMIT),
	FM_STRUCTS(fm_pairing, cards, fm_pci_device, FM_OMIT),
};
FM_SCHEMA(fm_pairing, pairing_fields);
/* clang-format on */

size_t fm_pci_common_bridges(const struct fm_pci_device *a, const struct fm_pci_device *b)
{
	size_t common = 0;

	while (common < FM_MIN(a->bridges.count, b->bridges.count) &&
	       strcmp(a->bridges.items[common], b->bridges.items[common]) == 0)
		common++;
	return common;
}

enum fm_pci_path fm_pci_path_between(const struct fm_pci_device *a, const struct fm_pci_device *b)
{
	if (!a || !b)
		return FM_PCI_UNKNOWN;

	size_t common = fm_pci_common_bridges(a, b);

	if (common == 0)
		return a->node == b->node && a->node != FM_UNKNOWN ? FM_PCI_NODE : FM_PCI_SYS;
	if (common == 1)
		return FM_PCI_PHB;
	/* A switch shows as its upstream port, with one downstream port above each device. */
	return FM_MAX(a->bridges.count, b->bridges.count) - common <= 1 ? FM_PCI_PIX : FM_PCI_PXB;
}

const struct fm_pci_device *fm_pairing_gpu(const struct fm_pairing *pairing, const char *pci)
{
	FM_FOR(gpu, pairing->gpus)
		if (strcasecmp(gpu->pci, pci) == 0)
			return gpu;
	return NULL;
}

static bool is_on_card(const struct fm_device_id *device, const struct fm_pci_device *card)
{
	return strcasecmp(card->pci, device->pci) == 0 ||
	       fm_texts_have(&card->aliases, device->name) ||
	       fm_texts_have(&card->aliases, device->interface);
}

const struct fm_pci_device *fm_pairing_card(const struct fm_pairing *pairing,
					    const struct fm_device_id *device)
{
	FM_FOR(card, pairing->cards)
		if (is_on_card(device, card))
			return card;
	return NULL;
}

bool fm_pairing_joins(const struct fm_pairing *pairing, const struct fm_pci_device *gpu,
		      const struct fm_pci_device *card)
{
	for (size_t i = 0; gpu && i < gpu->cards.count; i++)
		if (&pairing->cards.items[gpu->cards.items[i]] == card)
			return true;
	return false;
}

/* Its fastest RDMA offer that is up, or NULL. */
static const struct fm_offer *best_offer(const struct fm_offers *offers,
					 const struct fm_pci_device *card)
{
	const struct fm_offer *best = NULL;

	FM_FOR(offer, *offers)
		if (offer->up && offer->medium == FM_MEDIUM_RDMA &&
		    is_on_card(&offer->device, card) &&
		    (!best || offer->link_speed > best->link_speed))
			best = offer;
	return best;
}

/* If libfabric can use none of the cards, the tree alone says what is known. */
static void judge_by_offers(struct fm_pci_devices *cards, const struct fm_offers *offers)
{
	const struct fm_offer *fastest = NULL;

	FM_FOR(card, *cards) {
		const struct fm_offer *offer = best_offer(offers, card);

		if (offer && (!fastest || offer->link_speed > fastest->link_speed))
			fastest = offer;
	}
	if (!fastest)
		return;
	FM_FOR(card, *cards) {
		const struct fm_offer *offer = best_offer(offers, card);

		card->unfit = !offer || fm_rail_is_too_slow(offer->link_speed, fastest->link_speed);
		if (offer)
			fm_set_text(&card->name, offer->device.name);
	}
}

void fm_pairing_read(const json_t *tree, const struct fm_layout *layout,
		     const struct fm_offers *offers, struct fm_pairing *pairing)
{
	FM_READ(fm_pairing, pairing, tree);
	if (offers)
		judge_by_offers(&pairing->cards, offers);
	fm_pairing_deal(pairing, layout);
}

void fm_topology_pair(const struct fm_topology *topology, const struct fm_offers *offers,
		      struct fm_pairing *pairing)
{
	json_t *description = fm_topology_describe(topology);
	struct fm_layout layout;
	struct fm_error unused; /* Without a layout, all other nodes are equally far. */

	fm_layout_from_json(description, &layout, &unused);
	fm_pairing_read(json_object_get(description, "pci"), &layout, offers, pairing);
	fm_layout_free(&layout);
	json_decref(description);
}
