/* Made-up hosts for the tests of placement. */
#ifndef FABMARK_TEST_SITES_H
#define FABMARK_TEST_SITES_H

#include "fabmark/placement.h"

/* Loads a file of test/unit/topologies. */
struct fm_topology *fm_test_topology(const char *name);

struct fm_test_host {
	const char *name;
	const char *topology; /* four-nodes.xml unless given. */
	const char *machine;  /* Its name unless given. */
	const char *network, *shm;
	const char *binding; /* As for taskset. */
	const char *control;
	/*
	 * "DEVICE=ADDRESS/PREFIX ...", besides lo. A DEVICE "mlx5_N" has verbs and stands for ethN
	 * as well; one that starts with '!' is down. Every interface has tcp, and every host has
	 * shm.
	 */
	const char *devices;
};

struct fm_site *fm_test_site(struct fm_test_host host);

#endif
