/*
 * Which switches each host is behind. A host's path runs from the top of the tree down to its leaf
 * switch, with a dot between names, as in Slurm's SLURM_TOPOLOGY_ADDR: "core.spine1.leaf3".
 */
#ifndef FABMARK_SWITCHES_H
#define FABMARK_SWITCHES_H

#include "fabmark/base.h"

enum { FM_SWITCH_FILE_LIMIT = 4 << 20, FM_MAX_SWITCHES = 16384, FM_MAX_SWITCH_LEVELS = 16 };

/* A topology.conf of Slurm. */
struct fm_switches;

/* Both return NULL with FM_BAD_INPUT. `name` is what messages call the text. */
struct fm_switches *fm_switches_read(const char *path, struct fm_error *error);
struct fm_switches *fm_switches_parse(const char *text, const char *name, struct fm_error *error);
void fm_switches_free(struct fm_switches *switches);

/*
 * The path of a host, found by its full or short name; or NULL. The caller frees it. A dot in a
 * switch's own name becomes an underscore.
 */
char *fm_switches_path(const struct fm_switches *switches, const char *host);

/* The path in Slurm's two topology variables, either of which may be NULL; or NULL. Free it. */
char *fm_switches_path_from_slurm(const char *address, const char *pattern);

#endif
