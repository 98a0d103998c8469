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
	int port;	    /* Of an RDMA device, from 1; 0 if it has none or it is not known. */
};

/*
 * This machine, or with a path the machine that an hwloc XML file describes. It changes the
 * environment, so call it before starting threads.
 */
int fm_topology_load(const char *xml_path, struct fm_topology **topology, struct fm_error *error);
void fm_topology_free(struct fm_topology *topology);

/* The operating system's number of the device's NUMA node, or FM_UNKNOWN. */
int fm_topology_device_node(const struct fm_topology *topology, const struct fm_device_id *device);

/* The machine's identity, the CPUs that this process may use and the distances, for placement. */
json_t *fm_topology_describe(const struct fm_topology *topology);

/* A device in a ranking. */
struct fm_card {
	struct fm_device_id device;
	int node; /* Or FM_UNKNOWN. */
	bool down;
	uint64_t speed; /* Bits a second; 0 if unknown. */

	/* The rest is filled in by the ranking. */
	int distance; /* From the nearest of the CPUs, 10 being local; or FM_UNKNOWN. */
	int rank;     /* From 1. Cards that tie have the same. */
	char reason[160];
};

/* The network and RDMA devices that hwloc knows of, for a machine read from XML. Free the list. */
struct fm_card *fm_topology_cards(const struct fm_topology *topology, size_t *count);

/*
 * Sorts cards: the fastest first, and of those the nearest, as seen from a --cpus list or, for "",
 * from the inherited binding.
 */
int fm_topology_rank(const struct fm_topology *topology, const char *cpus, struct fm_card *cards,
		     size_t count, struct fm_error *error);

enum { FM_MAX_CPUS = 16384 };

struct fm_cpu_list {
	int *cpus;
	size_t count;
};

/* "3,0-2,8-15:2", in the order given. Fails with FM_BAD_INPUT. The caller frees list->cpus. */
int fm_cpu_list_parse(const char *text, struct fm_cpu_list *list, struct fm_error *error);

/* Binds the calling thread. Safe to call from several threads. */
int fm_topology_bind_thread(const struct fm_topology *topology, int cpu, struct fm_error *error);

/* Makes the pages that the calling thread touches from now on come from a node, if it can. */
void fm_topology_prefer_node(const struct fm_topology *topology, int node);

/* Undoes both for the calling thread, back to the binding that the process inherited. */
void fm_topology_unbind_thread(const struct fm_topology *topology);

#endif
