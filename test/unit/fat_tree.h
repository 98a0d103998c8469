/* A simulated two-level fat tree with faults, behind the real planner, verdict and store. */
#ifndef FABMARK_TEST_FAT_TREE_H
#define FABMARK_TEST_FAT_TREE_H

#include "fabmark/random.h"
#include "scan/planner.h"

enum fault_kind {
	NO_FAULT,
	SLOW_HOST,
	SLOW_SENDER,
	SLOW_RECEIVER,
	LATE_HOST, /* Its latency is high. */
	LOSSY_HOST,
	DEAD_HOST,
	BUSY_HOST,
	SLOW_UPLINK, /* Even for one pair. */
	LOSSY_UPLINK,
	DEAD_UPLINK,
	WEAK_UPLINK, /* Only under load. */
	SLOW_LINK,
	LOSSY_LINK,
	DEAD_LINK,
	LOST_HOST,    /* After `amount` batches. */
	SECOND_AGENT, /* No fault: agent `at` is on the host of agent `to`. */
	FAULT_KINDS,
};

/* Of a host's loss or an uplink's fault. */
enum fault_way { EITHER_WAY, OUTWARD_ONLY, INWARD_ONLY };

struct fault {
	enum fault_kind kind;
	uint32_t at, to; /* A host or a leaf; a link's far end, or else an enum fault_way. */
	double amount;	 /* The share of the speed that is left, of packets lost, or a factor. */
};

enum { MOST_FAULTS = 32 };

#define HOST_BYTES_PER_SECOND 12e9

struct fat_tree {
	uint32_t hosts, leaves;	 /* Host h is on leaf h * leaves / hosts, unless shuffled. */
	double oversubscription; /* 0 for 1. */
	double noise, spread;	 /* Relative deviations: of one try, and between healthy hosts. */
	double dips;		 /* The share of tries that something else slows by up to half. */
	double preempted;	 /* On every host, at some cost to a few tries. */
	bool shuffled, switches, quick;
	bool one_at_a_time; /* As when all hosts share two CPUs. */
	uint32_t rails;	    /* 0 for 1. Each has the same faults. */
	double min_bytes_per_second, max_latency_ns, link_speed;
	struct fault faults[MOST_FAULTS];
	uint64_t seed;
	/* Rows for the ping-pong and the stream, to stand for every case's; or NULL. */
	const struct fm_row *samples[2];

	/* Set by fat_tree_scan. */
	uint32_t *leaf_of;
	double seconds; /* That the scan would have taken, with the default -D, -w and --timeout. */
	uint64_t cases, batches;
};

/* Starts `result`, and scans the tree into it. The caller clears it, and frees `leaf_of`. */
void fat_tree_scan(struct fat_tree *tree, struct fm_result *result);

/* As fat_tree_scan will place them. The caller frees the list. */
uint32_t *fat_tree_leaves(const struct fat_tree *tree);

#endif
