/* The GPUs in `fabmark info`, each with its cards. */
#ifndef FABMARK_INFO_GPU_TABLE_H
#define FABMARK_INFO_GPU_TABLE_H

#include "fabmark/pairing.h"
#include "report/page.h"

struct fm_info_gpu {
	char *pci;
	int64_t numa_node;
	enum fm_pci_path path;
	struct fm_texts devices;
	char *memory;	 /* Its kind. */
	int64_t ordinal; /* This and the name are absent unless its driver shows it. */
	char *name;
};

struct fm_info_gpus {
	FM_ITEMS(struct fm_info_gpu);
};

FM_DECLARE_SCHEMA(fm_info_gpu);

/* The offers are NULL for another machine's topology, and the drivers are then not asked. */
void fm_info_gather_gpus(const struct fm_topology *topology, const struct fm_offers *offers,
			 struct fm_info_gpus *gpus);
void fm_info_show_gpus(struct fm_page *page, const struct fm_info_gpus *gpus);

#endif
