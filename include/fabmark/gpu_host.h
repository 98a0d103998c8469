/* What decides whether a host's cards can reach its GPUs' memory, and the checks of that. */
#ifndef FABMARK_GPU_HOST_H
#define FABMARK_GPU_HOST_H

#include "fabmark/checkup.h"
#include "fabmark/diagnosis.h"
#include "fabmark/gpu.h"
#include "fabmark/pairing.h"
#include "fabmark/placement.h"

struct fm_gpu_setup {
	struct fm_texts unbuilt; /* Kinds of memory that its libfabric was built without. */
	bool peer_memory;	 /* nvidia-peermem is loaded. */
	bool takes_dmabuf;	 /* Its libfabric is new enough for that. */

	/* PCI addresses. */
	struct fm_texts redirecting; /* Bridges whose ACS sends peer traffic up to the CPU. */
	struct fm_texts unreadable;  /* Bridges whose ACS only root can read. */
	struct fm_texts translated;  /* GPUs and cards behind an IOMMU that translates. */
};

struct fm_gpu_host {
	struct fm_gpus drivers;
	struct fm_gpu_setup setup;
};

FM_DECLARE_SCHEMA(fm_gpu_setup);

/* Starts `setup`. `root` is where /sys is, and `library` is libfabric's file. */
void fm_gpu_setup_read(const char *root, const char *library, const struct fm_pairing *pairing,
		       struct fm_gpu_setup *setup);

/* This machine. It calls fm_gpus_list, so it can take seconds. */
struct fm_gpu_host *fm_gpu_host_read(const struct fm_pairing *pairing, void (*beat)(void *argument),
				     void *argument);
json_t *fm_gpu_host_to_json(const struct fm_gpu_host *host);
struct fm_gpu_host *fm_gpu_host_from_json(const json_t *json);
void fm_gpu_host_free(struct fm_gpu_host *host);

/*
 * Until a site has this, placement gives it no GPU. `ranks` is an object that starts empty and is
 * passed for one site after another, to count the agents of each machine.
 */
void fm_site_set_gpus(struct fm_site *site, const json_t *gpu_host, json_t *ranks);
/* Or NULL. */
const struct fm_gpu_host *fm_site_gpu_host(const struct fm_site *site);
const struct fm_pairing *fm_site_pairing(const struct fm_site *site);

/* A placement's GPU in the PCI tree; NULL for host memory, or if hwloc does not show it. */
const struct fm_pci_device *fm_placement_gpu(const struct fm_placement *placement);

enum fm_memory_type fm_gpu_memory_type(const struct fm_pci_device *gpu);

/*
 * Checks each GPU with the cards that it was dealt, and adds nothing if there is no GPU. `host` is
 * NULL if only the topology is known.
 */
void fm_check_gpus(struct fm_checkup *checkup, const struct fm_pairing *pairing,
		   const struct fm_gpu_host *host);

/*
 * The checks of the path from a GPU, which may be NULL, to an offer's card. It adds what they find
 * to the diagnosis of a case whose traffic failed.
 */
void fm_diagnose_gpu_path(const struct fm_site *site, const struct fm_pci_device *gpu,
			  const struct fm_offer *offer, struct fm_diagnosis *diagnosis);

#endif
