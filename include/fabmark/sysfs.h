/* The kernel's one-line files under /sys and /proc. Paths are given as to printf. */
#ifndef FABMARK_SYSFS_H
#define FABMARK_SYSFS_H

#include <glob.h>

#include "fabmark/base.h"

struct fm_sysfs_line {
	char text[128];
};

/* The first line without its end, or "" if there is none. */
struct fm_sysfs_line fm_sysfs_read(const char *format, ...) FM_PRINTF(1, 2);

/* The paths that match a pattern, sorted, and their count. The caller calls globfree. */
size_t fm_sysfs_find(glob_t *paths, const char *format, ...) FM_PRINTF(2, 3);

#endif
