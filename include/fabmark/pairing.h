/* A machine's GPUs and fabric cards in its PCI tree, and which cards each GPU should use. */
#ifndef FABMARK_PAIRING_H
#define FABMARK_PAIRING_H

#include "fabmark/offer.h"
#include "fabmark/schema.h"

/* What lies between two devices, nearest first, by the names that nvidia-smi uses. */
enum fm_pci_path {
	FM_PCI_UNKNOWN,
	FM_PCI_PIX,  /* One switch. */
	FM_PCI_PXB,  /* Several switches, but no host bridge. */
	FM_PCI_PHB,  /* One host bridge. */
	FM_PCI_NODE, /* Two host bridges of one NUMA node. */
	FM_PCI_SYS,  /* The interconnect between NUMA nodes. */
};

extern const char *const fm_pci_path_names[];

enum fm_pci_vendor {
	FM_VENDOR_AMD = 0x1002,
	FM_VENDOR_NVIDIA = 0x10de,
	FM_VENDOR_HPE = 0x1590,
	FM_VENDOR_CRAY = 0x17db,
	FM_VENDOR_AMAZON = 0x1d0f,
};

struct fm_pci_device {
	char *pci;
	int64_t vendor, node;
	struct fm_texts bridges; /* Above it, from the host bridge down. */

	/* Of a card. */
	char *name;
	struct fm_texts aliases; /* Its RDMA devices and interfaces. */
	bool unfit;		 /* It is down or much slower than the others, so no GPU gets it. */

	/* Of a GPU: the cards that it was dealt, as indices. All are equally near. */
	struct fm_counts cards;
};

struct fm_pci_devices {
	FM_ITEMS(struct fm_pci_device);
};

/* Both lists are empty on a machine without GPUs. */
struct fm_pairing {
	struct fm_pci_devices gpus;
	struct fm_pci_devices cards; /* RDMA and Slingshot. */
};

FM_DECLARE_SCHEMA(fm_pci_device);
FM_DECLARE_SCHEMA(fm_pairing);

/* Starts `pairing`. The offers, unless NULL, tell which cards work and how fast they are. */
void fm_topology_pair(const struct fm_topology *topology, const struct fm_offers *offers,
		      struct fm_pairing *pairing);

/* Both give NULL for a device that is not in the tree. */
const struct fm_pci_device *fm_pairing_gpu(const struct fm_pairing *pairing, const char *pci);
const struct fm_pci_device *fm_pairing_card(const struct fm_pairing *pairing,
					    const struct fm_device_id *device);

/* These take NULL for either device. */
enum fm_pci_path fm_pci_path_between(const struct fm_pci_device *a, const struct fm_pci_device *b);
bool fm_pairing_joins(const struct fm_pairing *pairing, const struct fm_pci_device *gpu,
		      const struct fm_pci_device *card);

/* How many bridges, counted from the host bridge, are above both. */
size_t fm_pci_common_bridges(const struct fm_pci_device *a, const struct fm_pci_device *b);

/* The first card that a GPU was dealt, or NULL. */
static inline const struct fm_pci_device *fm_pairing_first_card(const struct fm_pairing *pairing,
								const struct fm_pci_device *gpu)
{
	return gpu && gpu->cards.count ? &pairing->cards.items[gpu->cards.items[0]] : NULL;
}

#endif
