#include "providers/rdma.h"

#include <string.h>

const struct fm_traffic_counters fm_rdma_traffic[] = {
	/* efa and bnxt_re */
	{FM_RDMA_CLASS, true, "hw_counters/tx_bytes", "hw_counters/rx_bytes", 1},
	/* irdma */
	{FM_RDMA_CLASS, true, "hw_counters/ip[46]OutOctets", "hw_counters/ip[46]InOctets", 1},
	/* InfiniBand's own, which mlx4, mlx5 and hfi1 keep on any link layer */
	{FM_RDMA_CLASS, true, "counters/port_xmit_data", "counters/port_rcv_data", 4},
	/* rxe */
	{FM_RDMA_CLASS, true, "hw_counters/sent_pkts", "hw_counters/rcvd_pkts", 0},
	{0},
};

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
