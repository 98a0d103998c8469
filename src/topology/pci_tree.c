#include "topology/pci_tree.h"

#include <fnmatch.h>
#include <string.h>

#include "topology/bridges.h"

/* Base classes of PCI. AMD's MI300 calls itself an accelerator. */
enum { CLASS_DISPLAY = 0x03, CLASS_ACCELERATOR = 0x12 };
enum { HPE_CASSINI_2 = 0x0371 };

static bool is_gpu(const struct hwloc_pcidev_attr_s *pci)
{
	unsigned class = pci->class_id >> 8;
	/* ATI's Rage XL and ES1000, which servers have for their consoles. */
	bool console = pci->device_id >= 0x4000 && pci->device_id < 0x6000;

	return (class == CLASS_DISPLAY || class == CLASS_ACCELERATOR) &&
	       (pci->vendor_id == FM_VENDOR_NVIDIA ||
		(pci->vendor_id == FM_VENDOR_AMD && !console));
}

/* hwloc shows such a card only as an Ethernet interface. */
static bool is_slingshot(const struct hwloc_pcidev_attr_s *pci)
{
	return pci->vendor_id == FM_VENDOR_CRAY ||
	       (pci->vendor_id == FM_VENDOR_HPE && pci->device_id == HPE_CASSINI_2);
}

static hwloc_obj_t child_of_type(hwloc_obj_t function, hwloc_obj_osdev_type_t type)
{
	hwloc_obj_t child = function->io_first_child;

	while (child && (child->type != HWLOC_OBJ_OS_DEVICE || child->attr->osdev.type != type ||
			 !child->name))
		child = child->next_sibling;
	return child;
}

/* The kernel's state 1 is DOWN. */
static bool has_only_down_ports(hwloc_obj_t device)
{
	bool down = false;

	for (unsigned i = 0; i < device->infos_count; i++) {
		if (fnmatch("Port*State", device->infos[i].name, 0) != 0)
			continue;
		if (strcmp(device->infos[i].value, "1") != 0)
			return false;
		down = true;
	}
	return down;
}

static struct fm_pci_device *add_function(const struct fm_topology *topology, hwloc_obj_t function,
					  struct fm_pci_devices *list)
{
	struct fm_pci_device *device = FM_APPEND(fm_pci_device, list);
	struct fm_device_id id = {0};
	json_t *bridges = fm_bridges_above(function);

	fm_copy(id.pci, sizeof(id.pci), fm_pci_address_of(function).text);
	fm_set_text(&device->pci, id.pci);
	device->vendor = function->attr->pcidev.vendor_id;
	device->node = fm_topology_device_node(topology, &id);
	for (size_t i = 0; i < json_array_size(bridges); i++)
		fm_texts_add(&device->bridges,
			     json_string_value(json_array_get(json_array_get(bridges, i), 0)));
	json_decref(bridges);
	return device;
}

static void add_if_card(const struct fm_topology *topology, hwloc_obj_t function,
			struct fm_pci_devices *cards)
{
	hwloc_obj_t device = child_of_type(function, HWLOC_OBJ_OSDEV_OPENFABRICS);

	if (!device && is_slingshot(&function->attr->pcidev))
		device = child_of_type(function, HWLOC_OBJ_OSDEV_NETWORK);
	if (!device)
		return;

	struct fm_pci_device *card = add_function(topology, function, cards);

	fm_set_text(&card->name, device->name);
	card->unfit = has_only_down_ports(device);
	for (hwloc_obj_t child = function->io_first_child; child; child = child->next_sibling)
		if (child->name)
			fm_texts_add(&card->aliases, child->name);
}

json_t *fm_pci_tree_describe(const struct fm_topology *topology, hwloc_topology_t hwloc)
{
	struct fm_pairing tree;

	FM_INIT(fm_pairing, &tree);
	for (hwloc_obj_t each = NULL; (each = hwloc_get_next_pcidev(hwloc, each));)
		if (is_gpu(&each->attr->pcidev))
			add_function(topology, each, &tree.gpus);
	for (hwloc_obj_t each = NULL;
	     tree.gpus.count > 0 && (each = hwloc_get_next_pcidev(hwloc, each));)
		add_if_card(topology, each, &tree.cards);

	json_t *json = FM_ENCODE(fm_pairing, &tree);

	FM_CLEAR(fm_pairing, &tree);
	return json;
}
