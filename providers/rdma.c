#include "providers/rdma.h"

#include <string.h>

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
