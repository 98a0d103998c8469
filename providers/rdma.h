/* What sysfs says of the devices of the kernel's RDMA subsystem, which several providers drive. */
#ifndef FABMARK_PROVIDERS_RDMA_H
#define FABMARK_PROVIDERS_RDMA_H

#include "fabmark/sysfs.h"
#include "providers/profile.h"

#define FM_RDMA_CLASS "/sys/class/infiniband"
#define FM_OMNI_PATH_DEVICES FM_RDMA_CLASS "/hfi1_*"

/* What the profiles of opx and psm2 have in common. */
#define FM_OMNI_PATH_MEMBERS \
	.counters = fm_rdma_counters, .devices = FM_OMNI_PATH_DEVICES, \
	.no_device = "no Omni-Path device on this host", \
	.absence = "it lists no Omni-Path device; `opainfo` shows whether the port is active", \
	.advice.endpoint = \
		"each endpoint takes one of the card's contexts; try fewer --endpoints or agents"

extern const struct fm_counter_source fm_rdma_counters[];

/* Hardware or not, by a device's name. */
bool fm_rdma_is_iwarp(const char *root, const char *device);

/* Soft-RoCE, by a device's name; with "*", whether any device is. */
bool fm_rdma_is_emulated(const char *root, const char *pattern);

/* `port` is its folder in sysfs. */
bool fm_rdma_port_active(const char *port);

int fm_rdma_count_ports(const char *root, const char *device);

/* These go by a device's name and port. The folder is relative to the root. */
struct fm_sysfs_line fm_rdma_port_folder(const struct fm_device_id *device);
struct fm_sysfs_line fm_rdma_port_read(const char *root, const struct fm_device_id *device,
				       const char *file);
bool fm_rdma_is_infiniband(const char *root, const struct fm_device_id *device);

/* Gives an offer of any provider the state and speed of its port, if it is on such a device. */
void fm_rdma_describe_port(const char *root, struct fm_offer *offer);

#endif
