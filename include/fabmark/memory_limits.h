/* How much more memory a process can have: the machine's, and that of each cgroup above it. */
#ifndef FABMARK_MEMORY_LIMITS_H
#define FABMARK_MEMORY_LIMITS_H

#include "fabmark/schema.h"

struct fm_memory_limit {
	char *id;     /* Equal for all processes that draw on it, even in other containers. */
	char *cgroup; /* Its path; "" for the machine. */
	int64_t available_bytes; /* Without swapping. File caches count as available. */
};

/* A cgroup without a limit is left out, and so is whatever cannot be read. */
struct fm_memory_limits {
	FM_LIST(struct fm_memory_limit) limits;
};
FM_DECLARE_SCHEMA(fm_memory_limits);

/* Reads /proc and /sys below `root`, which is "" for this machine. Clear the result. */
struct fm_memory_limits fm_memory_limits_read(const char *root);

/* Under the tightest of this process's limits; UINT64_MAX if none is known. */
uint64_t fm_memory_available(void);

#endif
