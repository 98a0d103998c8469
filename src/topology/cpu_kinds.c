#include "topology/cpu_kinds.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/base.h"
#include "fabmark/sysfs.h"

/* hwloc 2.9 learns Intel's core types only by visiting every CPU. The kernel lists them. */
static bool ask_kernel(hwloc_topology_t hwloc, hwloc_bitmap_t found)
{
	if (!hwloc_topology_is_thissystem(hwloc))
		return false;

	struct fm_sysfs_line performance = fm_sysfs_read("/sys/devices/cpu_core/cpus");

	if (!*performance.text || hwloc_bitmap_list_sscanf(found, performance.text) < 0)
		return false;
	hwloc_bitmap_not(found, found);
	return true;
}

#if HWLOC_API_VERSION >= 0x00020400
/* hwloc also makes kinds of like cores whose top speeds differ by a few percent. */
#define SLOW_FRACTION 0.8

struct kind {
	int rank; /* 0 for the slowest, or -1 if the kinds cannot be ranked. */
	const char *type;
	double capacity, frequency; /* 0 if unknown. */
};

static struct kind read_kind(hwloc_topology_t hwloc, int index, hwloc_bitmap_t cpus)
{
	struct kind kind = {.rank = -1, .type = ""};
	struct hwloc_info_s *facts = NULL;
	unsigned count = 0;

	hwloc_cpukinds_get_info(hwloc, (unsigned)index, cpus, &kind.rank, &count, &facts, 0);
	for (unsigned i = 0; i < count; i++) {
		if (strcmp(facts[i].name, "CoreType") == 0)
			kind.type = facts[i].value;
		else if (strcmp(facts[i].name, "LinuxCapacity") == 0)
			kind.capacity = strtod(facts[i].value, NULL);
		else if (strcmp(facts[i].name, "FrequencyMaxMHz") == 0)
			kind.frequency = strtod(facts[i].value, NULL);
	}
	return kind;
}

static bool is_slow(double figure, double best)
{
	return figure > 0 && figure < SLOW_FRACTION * best;
}

static bool is_efficiency_kind(const struct kind *kind, const struct kind *best)
{
	if (*kind->type && *best->type)
		return strcmp(kind->type, best->type) != 0;
	if (kind->capacity > 0 || kind->frequency > 0)
		return is_slow(kind->capacity, best->capacity) ||
		       is_slow(kind->frequency, best->frequency);
	return kind->rank == 0;
}

static void ask_hwloc(hwloc_topology_t hwloc, hwloc_bitmap_t found)
{
	int last = hwloc_cpukinds_get_nr(hwloc, 0) - 1;

	if (last < 1)
		return;

	hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
	struct kind best = read_kind(hwloc, last, cpus);

	for (int i = 0; best.rank > 0 && i < last; i++) {
		struct kind kind = read_kind(hwloc, i, cpus);

		if (is_efficiency_kind(&kind, &best))
			hwloc_bitmap_or(found, found, cpus);
	}
	hwloc_bitmap_free(cpus);
}
#endif

hwloc_bitmap_t fm_efficiency_cpus(hwloc_topology_t hwloc)
{
	hwloc_bitmap_t found = hwloc_bitmap_alloc();

	if (ask_kernel(hwloc, found))
		return found;
#if HWLOC_API_VERSION >= 0x00020400
	ask_hwloc(hwloc, found);
#endif
	return found;
}
