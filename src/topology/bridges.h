/* The PCI bridges above each card. */
#ifndef FABMARK_TOPOLOGY_BRIDGES_H
#define FABMARK_TOPOLOGY_BRIDGES_H

#include <hwloc.h>
#include <jansson.h>

/*
 * {CARD: [[address, bytes per second], ...]}, from the host bridge down. A card is listed under its
 * PCI address and under each of its names.
 */
json_t *fm_bridges_describe(hwloc_topology_t hwloc);
/* One such list, for any PCI function. */
json_t *fm_bridges_above(hwloc_obj_t function);

struct fm_pci_address {
	char text[24];
} fm_pci_address_of(hwloc_obj_t object);

#endif
