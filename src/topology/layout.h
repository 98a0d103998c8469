/* A machine as one process sees it, read back from fm_topology_describe. */
#ifndef FABMARK_TOPOLOGY_LAYOUT_H
#define FABMARK_TOPOLOGY_LAYOUT_H

#include "fabmark/topology.h"

/* As ACPI counts. Without a matrix every other node is FM_REMOTE away. */
enum { FM_LOCAL = 10, FM_REMOTE = 20, FM_MAX_DISTANCE = 65535 };

struct fm_cpu {
	int number;
	int core; /* The number of its core's first CPU. */
	int node;
	bool efficiency; /* It is of a hybrid processor's slower cores. */
};

struct fm_cpu_set {
	struct fm_cpu *cpus;
	size_t count;
};

struct fm_layout {
	char machine[64];
	char network[128]; /* Equal where two processes have one loopback interface. */
	char memory[192];  /* Equal where they can share memory. */

	struct fm_cpu_set allowed;   /* By the cgroup. */
	struct fm_cpu_set inherited; /* From taskset or a launcher; without those, all allowed. */
	int cpu_limit;		     /* Above every CPU's number. */
	bool has_memory_policy;
	int memory_node; /* The only node of that policy, or FM_UNKNOWN. */

	int *nodes;
	size_t node_count;
	int *distances; /* Row by row in the order of `nodes`, or NULL. */
};

/* Free the layout even if this fails. */
int fm_layout_from_json(const json_t *json, struct fm_layout *layout, struct fm_error *error);
void fm_layout_free(struct fm_layout *layout);

/* FM_UNKNOWN for an unknown device node, unless the machine has only one. */
int fm_layout_distance(const struct fm_layout *layout, int cpu_node, int device_node);

/*
 * The CPUs of a --cpus list in its order, or for "" the inherited ones, with those of efficiency
 * cores last. Free set->cpus.
 */
int fm_layout_select(const struct fm_layout *layout, const char *list, struct fm_cpu_set *set,
		     struct fm_error *error);

struct fm_nearness {
	int nearest, farthest; /* Or FM_UNKNOWN. */

	/* Lower is nearer, and unknown is last. */
	int64_t cost_to_move; /* For threads that can move to the nearest of the CPUs. */
	int64_t cost;	      /* For threads that stay: the mean distance breaks ties. */
};

struct fm_nearness fm_layout_nearness(const struct fm_layout *layout, const struct fm_cpu_set *from,
				      int device_node);

/* "on node 1, at distance 21 from CPU 0" */
void fm_layout_explain(const struct fm_layout *layout, const struct fm_cpu_set *from,
		       int device_node, char *text, size_t size);

#endif
