#include "info/gpu_table.h"

#include <stdlib.h>
#include <strings.h>

#include "fabmark/gpu_host.h"

/* clang-format off */
static const struct fm_field gpu_fields[] = {
	FM_FIELD(fm_info_gpu, pci),
	FM_FIELD(fm_info_gpu, numa_node),
	FM_ENUM(fm_info_gpu, path, fm_pci_path_names),
	FM_VALUES(fm_info_gpu, devices),
	FM_FIELD(fm_info_gpu, memory),
	FM_FIELD(fm_info_gpu, ordinal),
	FM_FIELD(fm_info_gpu, name),
};
FM_SCHEMA(fm_info_gpu, gpu_fields);
/* clang-format on */

static struct fm_info_gpu *gpu_at(struct fm_info_gpus *gpus, const char *pci)
{
	FM_FOR(gpu, *gpus)
		if (strcasecmp(gpu->pci, pci) == 0 && gpu->ordinal == FM_NO_COUNT)
			return gpu;

	struct fm_info_gpu *gpu = FM_APPEND(fm_info_gpu, gpus);

	fm_set_text(&gpu->pci, pci);
	return gpu;
}

static void add_from_drivers(struct fm_info_gpus *gpus)
{
	struct fm_gpus *drivers = fm_alloc(1, sizeof(*drivers));

	fm_gpus_list(drivers, NULL, NULL);
	for (size_t i = 0; i < drivers->count; i++) {
		const struct fm_gpu *shown = &drivers->items[i];
		struct fm_info_gpu *gpu = gpu_at(gpus, shown->pci);

		fm_set_text(&gpu->memory, fm_memory_type_names[shown->type]);
		fm_set_text(&gpu->name, shown->name);
		gpu->ordinal = shown->ordinal;
	}
	free(drivers);
}

void fm_info_gather_gpus(const struct fm_topology *topology, const struct fm_offers *offers,
			 struct fm_info_gpus *gpus)
{
	struct fm_pairing pairing;

	fm_topology_pair(topology, offers, &pairing);
	FM_FOR(in_tree, pairing.gpus) {
		struct fm_info_gpu *gpu = gpu_at(gpus, in_tree->pci);

		gpu->numa_node = in_tree->node;
		gpu->path = fm_pci_path_between(in_tree, fm_pairing_first_card(&pairing, in_tree));
		fm_set_text(&gpu->memory, fm_memory_type_names[fm_gpu_memory_type(in_tree)]);
		FM_FOR(card, in_tree->cards)
			fm_texts_add(&gpu->devices, pairing.cards.items[*card].name);
	}
	FM_CLEAR(fm_pairing, &pairing);
	if (offers)
		add_from_drivers(gpus);
}

static void add_line(struct fm_table *table, const struct fm_info_gpu *gpu)
{
	struct fm_phrase memory = fm_phrase("%s", gpu->memory), cards = {""};

	fm_phrase_add(&memory, ":", fm_show_count(gpu->ordinal).text);
	FM_FOR(name, gpu->devices)
		fm_phrase_add(&cards, " ", *name);
	fm_table_line(table);
	fm_table_cell(table, "GPU", FM_COLUMN_KEY, gpu->pci);
	fm_table_cell(table, "memory", FM_COLUMN_TEXT, memory.text);
	fm_table_cell(table, "name", FM_COLUMN_TEXT, gpu->name);
	fm_table_cell(table, "node", FM_COLUMN_TEXT, fm_show_count(gpu->numa_node).text);
	fm_table_cell(table, "path", FM_COLUMN_TEXT, fm_pci_path_names[gpu->path]);
	fm_table_cell(table, "cards", FM_COLUMN_TEXT, cards.text);
}

void fm_info_show_gpus(struct fm_page *page, const struct fm_info_gpus *gpus)
{
	static const char *const meanings[] = {
		[FM_PCI_PIX] = "through one PCIe switch",
		[FM_PCI_PXB] = "through several PCIe switches",
		[FM_PCI_PHB] = "through a host bridge",
		[FM_PCI_NODE] = "between two host bridges of one NUMA node",
		[FM_PCI_SYS] = "between NUMA nodes",
	};
	bool shown[FM_COUNT(meanings)] = {false};
	struct fm_table table = {0};

	FM_FOR(gpu, *gpus) {
		add_line(&table, gpu);
		shown[gpu->path] = true;
	}
	fm_page_table(page, "GPUs and their nearest cards", &table);
	for (size_t path = FM_PCI_PIX; path < FM_COUNT(meanings); path++)
		if (shown[path])
			fm_page_item(page, "%s: %s", fm_pci_path_names[path], meanings[path]);
}
