/* Finds GPUs and fabric cards in hwloc's PCI tree. */
#ifndef FABMARK_TOPOLOGY_PCI_TREE_H
#define FABMARK_TOPOLOGY_PCI_TREE_H

#include <hwloc.h>

#include "fabmark/pairing.h"
#include "topology/layout.h"

/* A struct fm_pairing in which nothing has been dealt yet. */
json_t *fm_pci_tree_describe(const struct fm_topology *topology, hwloc_topology_t hwloc);

/* Starts `pairing` from such a description, and deals. The offers may be NULL. */
void fm_pairing_read(const json_t *tree, const struct fm_layout *layout,
		     const struct fm_offers *offers, struct fm_pairing *pairing);

/*
 * Each GPU gets only cards that are nearest to it, and at least one. As few GPUs as possible share
 * a card. A card that is left over goes to the nearest GPU, and of those to the one with fewest.
 */
void fm_pairing_deal(struct fm_pairing *pairing, const struct fm_layout *layout);

#endif
