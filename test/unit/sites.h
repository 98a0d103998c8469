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
	const char *efficiency_cpus;
	const char *control;
	const char *typed; /* The user's name for it, which stands for its control address. */
	/*
	 * "DEVICE=ADDRESS/PREFIX@GIGABITS ...", besides lo; all after the name may be left out. The
	 * name gives the providers: mlx5_N and usnic_N, which stand for ethN as well, hfi1_N, efa_N
	 * and cxiN. "mlx5_0:2" is a second port, and a device that starts with '!' is down. Every
	 * address has tcp, and every host has shm.
	 */
	const char *devices;
	const char *omni_path; /* The provider for hfi1_N, beside verbs. */
	const char *partition; /* Of its InfiniBand ports. */
	/* "NETWORK/PREFIX>INTERFACE ...": through a gateway. Those of the addresses come first. */
	const char *routes;
	const char *dead; /* Names of devices on which no probe passes. */
	const char *gpus; /* As for fm_test_gpus. */
};

/* What a CUDA driver shows of the GPUs on some PCI buses, such as "23 13". */
struct fm_gpus fm_test_gpus(const char *buses);

/* Hosts with a kernel that answers from their descriptions. */
struct fm_test_cluster {
	struct fm_test_host hosts[4];
	struct fm_site *sites[4];
	struct fm_paths *paths;
	unsigned probes, queries;
};

/* Makes the sites of the hosts that have a name. */
void fm_test_cluster_open(struct fm_test_cluster *cluster);
void fm_test_cluster_close(struct fm_test_cluster *cluster);

/* One that nobody can ask. */
struct fm_site *fm_test_site(struct fm_test_host host);

struct fm_place_request fm_test_request(const struct fm_settings *settings,
					struct fm_placement *placements, size_t count);

/*
 * Holds a placed request to "STACK/ENDPOINT DEVICE:CPUS DEVICE:CPUS NOTICE...", or to the start of
 * its refusal. Also frees the placements' CPUs.
 */
void fm_test_expect(struct fm_place_request *request, const char *outcome);

#endif
