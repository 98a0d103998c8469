#include "fabmark/memory_limits.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fabmark/sysfs.h"

static const struct fm_field limit_fields[] = {
	FM_FIELD(fm_memory_limit, id),
	FM_FIELD(fm_memory_limit, cgroup),
	FM_FIELD(fm_memory_limit, available_bytes),
};
static FM_SCHEMA(fm_memory_limit, limit_fields);

static const struct fm_field limits_fields[] = {
	FM_STRUCTS(fm_memory_limits, limits, fm_memory_limit),
};
FM_SCHEMA(fm_memory_limits, limits_fields);

/* Version 1 writes "no limit" as a number just below 2^63. */
#define UNLIMITED (UINT64_C(1) << 62)

static const struct hierarchy {
	const char *controllers; /* A pattern for that field of /proc/self/cgroup. */
	const char *mount;
	const char *limits[2], *usage, *caches[3];
} hierarchies[] = {
	/* Past memory.high a process is not killed, but stalled until it gives memory back. */
	{"",
	 "/sys/fs/cgroup",
	 {"memory.max", "memory.high"},
	 "memory.current",
	 {"active_file ", "inactive_file ", "slab_reclaimable "}},
	{"?(*,)memory?(,*)",
	 "/sys/fs/cgroup/memory",
	 {"memory.limit_in_bytes"},
	 "memory.usage_in_bytes",
	 {"total_active_file ", "total_inactive_file "}},
};

/* The number that follows `key` at the start of a line; `absent` if there is none. */
static uint64_t read_number(const char *folder, const char *name, const char *key, uint64_t absent)
{
	char *path = fm_format("%s/%s", folder, name);
	FILE *file = fopen(path, "re");
	uint64_t number = absent;
	char line[128];

	free(path);
	if (!file)
		return absent;
	while (number == absent && fgets(line, sizeof(line), file)) {
		char *end = NULL;

		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		uint64_t value = strtoull(line + strlen(key), &end, 10);

		if (end != line + strlen(key))
			number = value;
	}
	fclose(file);
	return number;
}

static void add_cgroup(const char *root, const struct hierarchy *hierarchy, const char *machine,
		       const char *cgroup, struct fm_memory_limits *memory)
{
	char folder[PATH_MAX];
	struct stat status;
	uint64_t most = UNLIMITED;

	fm_print(folder, sizeof(folder), "%s%s%s", root, hierarchy->mount, cgroup);
	for (size_t i = 0; i < FM_COUNT(hierarchy->limits) && hierarchy->limits[i]; i++) {
		uint64_t limit = read_number(folder, hierarchy->limits[i], "", UNLIMITED);

		most = FM_MIN(most, limit);
	}
	if (most == UNLIMITED || stat(folder, &status) < 0)
		return;

	struct fm_memory_limit *limit = FM_APPEND(fm_memory_limit, &memory->limits);
	uint64_t used = read_number(folder, hierarchy->usage, "", 0);

	for (size_t i = 0; i < FM_COUNT(hierarchy->caches) && hierarchy->caches[i]; i++) {
		uint64_t cached = read_number(folder, "memory.stat", hierarchy->caches[i], 0);

		used -= FM_MIN(used, cached);
	}
	fm_set_format(&limit->id, "%s/%ju", machine, (uintmax_t)status.st_ino);
	fm_set_text(&limit->cgroup, *cgroup ? cgroup : "/");
	limit->available_bytes = (int64_t)(most - FM_MIN(most, used));
}

/*
 * A container may have its own cgroup mounted as the top, while the path still starts at the
 * host's. The folders that do not exist are passed over, so the walk ends there too.
 */
static void add_ancestors(const char *root, const struct hierarchy *hierarchy, const char *machine,
			  char *cgroup, struct fm_memory_limits *memory)
{
	for (char *slash; (slash = strrchr(cgroup, '/')); *slash = '\0')
		if (slash[1])
			add_cgroup(root, hierarchy, machine, cgroup, memory);
	add_cgroup(root, hierarchy, machine, "", memory);
}

static void add_cgroups(const char *root, const char *machine, struct fm_memory_limits *memory)
{
	char line[PATH_MAX];

	fm_print(line, sizeof(line), "%s/proc/self/cgroup", root);
	FILE *file = fopen(line, "re");

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		char *rest = line;

		strsep(&rest, ":");
		const char *controllers = strsep(&rest, ":");
		char *cgroup = strsep(&rest, "\n");

		for (size_t i = 0; cgroup && i < FM_COUNT(hierarchies); i++)
			if (fnmatch(hierarchies[i].controllers, controllers, FNM_EXTMATCH) == 0)
				add_ancestors(root, &hierarchies[i], machine, cgroup, memory);
	}
	fclose(file);
}

struct fm_memory_limits fm_memory_limits_read(const char *root)
{
	struct fm_sysfs_line machine = fm_sysfs_read("%s/proc/sys/kernel/random/boot_id", root);
	uint64_t kib = read_number(root, "proc/meminfo", "MemAvailable:", 0);
	struct fm_memory_limits memory = {0};

	if (kib > 0) {
		struct fm_memory_limit *limit = FM_APPEND(fm_memory_limit, &memory.limits);

		fm_set_text(&limit->id, machine.text);
		limit->available_bytes = (int64_t)(kib << 10);
	}
	add_cgroups(root, machine.text, &memory);
	return memory;
}

uint64_t fm_memory_available(void)
{
	struct fm_memory_limits memory = fm_memory_limits_read("");
	uint64_t least = UINT64_MAX;

	FM_FOR(limit, memory.limits)
		least = FM_MIN(least, (uint64_t)limit->available_bytes);
	FM_CLEAR(fm_memory_limits, &memory);
	return least;
}
