#include "topology/bridges.h"

#include "fabmark/rails.h"
#include "topology/site.h"

static bool is_host_bridge(hwloc_obj_t object)
{
	return object->type == HWLOC_OBJ_BRIDGE &&
	       object->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST;
}

/* A host bridge is on no bus, so it goes by the bus below it, as in sysfs. */
struct fm_pci_address fm_pci_address_of(hwloc_obj_t object)
{
	const struct hwloc_pcidev_attr_s *pci = &object->attr->pcidev;
	struct fm_pci_address address;

	if (is_host_bridge(object))
		fm_print(address.text, sizeof(address.text), "%04x:%02x",
			 object->attr->bridge.downstream.pci.domain,
			 object->attr->bridge.downstream.pci.secondary_bus);
	else
		fm_print(address.text, sizeof(address.text), "%04x:%02x:%02x.%x", pci->domain,
			 pci->bus, pci->dev, pci->func);
	return address;
}

json_t *fm_bridges_above(hwloc_obj_t function)
{
	json_t *bridges = json_array();

	for (hwloc_obj_t up = function->parent; up->type == HWLOC_OBJ_BRIDGE; up = up->parent) {
		double speed = is_host_bridge(up) ? 0 : 1e9 * up->attr->pcidev.linkspeed;

		json_array_insert_new(bridges, 0,
				      json_pack("[sf]", fm_pci_address_of(up).text, speed));
	}
	return bridges;
}

json_t *fm_bridges_describe(hwloc_topology_t hwloc)
{
	json_t *cards = json_object();

	for (hwloc_obj_t device = NULL; (device = hwloc_get_next_osdev(hwloc, device));) {
		hwloc_obj_osdev_type_t type = device->attr->osdev.type;

		if ((type != HWLOC_OBJ_OSDEV_NETWORK && type != HWLOC_OBJ_OSDEV_OPENFABRICS) ||
		    device->parent->type != HWLOC_OBJ_PCI_DEVICE)
			continue;

		json_t *bridges = fm_bridges_above(device->parent);

		json_object_set(cards, device->name, bridges);
		json_object_set_new(cards, fm_pci_address_of(device->parent).text, bridges);
	}
	return cards;
}

static const json_t *bridges_above(const struct fm_site *site, const struct fm_device_id *device)
{
	const char *const names[] = {device->pci, device->name, device->interface};
	const json_t *found = NULL;

	for (size_t i = 0; !found && i < FM_COUNT(names); i++)
		found = json_object_get(site->bridges, names[i]);
	return found;
}

struct fm_junction fm_site_junction(const struct fm_site *site, const struct fm_offer *a,
				    const struct fm_offer *b)
{
	const json_t *one = bridges_above(site, &a->device);
	const json_t *other = bridges_above(site, &b->device);
	struct fm_junction junction = {.kind = FM_JUNCTION_NONE};
	size_t common = 0;

	while (json_equal(json_array_get(one, common), json_array_get(other, common)))
		common++;
	if (common == 0)
		return junction;

	const json_t *bridge = json_array_get(one, common - 1);

	if (common == 1)
		junction.kind = FM_JUNCTION_HOST_BRIDGE;
	else
		junction.kind = json_equal(one, other) ? FM_JUNCTION_LINK : FM_JUNCTION_SWITCH;
	fm_copy(junction.address, sizeof(junction.address),
		json_string_value(json_array_get(bridge, 0)));
	junction.bytes_per_second = json_number_value(json_array_get(bridge, 1));
	return junction;
}
