/* Performance and efficiency cores. */
#ifndef FABMARK_TOPOLOGY_CPU_KINDS_H
#define FABMARK_TOPOLOGY_CPU_KINDS_H

#include <hwloc.h>

/* The CPUs of a hybrid processor's efficiency cores; none on any other. The caller frees it. */
hwloc_bitmap_t fm_efficiency_cpus(hwloc_topology_t hwloc);

#endif
