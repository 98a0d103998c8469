#include "providers/rdma.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/line_code.h"
#include "fabmark/route.h"

bool fm_rdma_is_iwarp(const char *root, const char *device)
{
	return strstr(fm_sysfs_read("%s" FM_RDMA_CLASS "/%s/node_type", root, device).text,
		      "RNIC") != NULL;
}

bool fm_rdma_is_emulated(const char *root, const char *pattern)
{
	glob_t devices;
	size_t count = fm_sysfs_find(&devices, "%s" FM_RDMA_CLASS "/%s", root, pattern);
	bool emulated = false;

	/* Users name such a device, and daemons rewrite its description, but it has a parent. */
	for (size_t i = 0; i < count; i++)
		emulated |= fm_sysfs_read("%s/parent", devices.gl_pathv[i]).text[0] &&
			    !fm_rdma_is_iwarp(root, strrchr(devices.gl_pathv[i], '/') + 1);
	globfree(&devices);
	return emulated;
}

bool fm_rdma_port_active(const char *port)
{
	return strstr(fm_sysfs_read("%s/state", port).text, "ACTIVE") != NULL;
}

struct fm_sysfs_line fm_rdma_port_folder(const struct fm_device_id *device)
{
	struct fm_sysfs_line folder;

	fm_print(folder.text, sizeof(folder.text), FM_RDMA_CLASS "/%s/ports/%d", device->name,
		 device->port);
	return folder;
}

struct fm_sysfs_line fm_rdma_port_read(const char *root, const struct fm_device_id *device,
				       const char *file)
{
	return fm_sysfs_read("%s%s/%s", root, fm_rdma_port_folder(device).text, file);
}

bool fm_rdma_is_infiniband(const char *root, const struct fm_device_id *device)
{
	return strcmp(fm_rdma_port_read(root, device, "link_layer").text, "InfiniBand") == 0;
}

int fm_rdma_count_ports(const char *root, const char *device)
{
	glob_t ports;
	size_t count = fm_sysfs_find(&ports, "%s" FM_RDMA_CLASS "/%s/ports/*", root, device);

	globfree(&ports);
	return (int)count;
}

/*
 * Not libfabric's figure, which before 2.0 is 0 for HDR and NDR and counts 10 Gb/s lanes as 8. On
 * Ethernet the port's rate is only the nearest InfiniBand one, so the interface's comes first.
 */
static uint64_t port_speed(const char *root, const struct fm_offer *offer)
{
	const struct fm_device_id *device = &offer->device;
	bool software = fm_sysfs_read("%s" FM_RDMA_CLASS "/%s/parent", root, device->name).text[0];
	uint64_t ethernet = device->interface[0] && !fm_rdma_is_infiniband(root, device)
				    ? fm_interface_speed(device->interface)
				    : 0;
	double gigabits = strtod(fm_rdma_port_read(root, device, "rate").text, NULL);

	/* Soft-RoCE claims a nominal speed, and comes nowhere near that of its interface. */
	if (fm_rdma_is_emulated(root, device->name))
		return 0;
	if (ethernet || software)
		return ethernet;
	if (!(gigabits > 0 && gigabits < 1e9))
		return offer->link_speed;

	char *port = fm_format("%s%s", root, fm_rdma_port_folder(device).text);
	double bits = 1e9 * gigabits * fm_data_fraction_of_port(port);

	free(port);
	return (uint64_t)bits;
}

void fm_rdma_describe_port(const char *root, struct fm_offer *offer)
{
	struct fm_device_id *device = &offer->device;

	if (!device->port && fm_rdma_count_ports(root, device->name) == 1)
		device->port = 1;

	struct fm_sysfs_line state = fm_rdma_port_read(root, device, "state");

	if (!state.text[0])
		return;
	offer->up &= strstr(state.text, "ACTIVE") != NULL;
	offer->link_speed = port_speed(root, offer);
}
