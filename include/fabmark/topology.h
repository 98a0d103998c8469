/* Where CPUs, memory and devices are, and binding to them. */
#ifndef FABMARK_TOPOLOGY_H
#define FABMARK_TOPOLOGY_H

#include <jansson.h>

#include "fabmark/base.h"

enum { FM_UNKNOWN = -1 };

struct fm_topology;

/* All that a device may be found by; "" for what is not known. */
struct fm_device_id {
	char name[64];	    /* "mlx5_0", "eth0", "shm" */
	char interface[64]; /* The network interface that it is, or that it sits on. */
	char pci[16];	    /* "0000:3b:00.0" */
};

/* This machine, or with a path the machine that an hwloc XML file describes. */
int fm_topology_load(const char *xml_path, struct fm_topology **topology, struct fm_error *error);
void fm_topology_free(struct fm_topology *topology);

/* The operating system's number of the device's NUMA node, or FM_UNKNOWN. */
int fm_topology_device_node(const struct fm_topology *topology, const struct fm_device_id *device);

/* The machine's identity, the CPUs that this process may use and the distances, for placement. */
json_t *fm_topology_describe(const struct fm_topology *topology);

/* Binds the calling thread. Safe to call from several threads. */
int fm_topology_bind_thread(const struct fm_topology *topology, int cpu, struct fm_error *error);

/* Makes the pages that the calling thread touches from now on come from a node, if it can. */
void fm_topology_prefer_node(const struct fm_topology *topology, int node);

/* Undoes both for the calling thread, back to the binding that the process inherited. */
void fm_topology_unbind_thread(const struct fm_topology *topology);

#endif
