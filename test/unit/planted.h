/* Random fleets with planted faults, and whether a verdict names exactly those. */
#ifndef FABMARK_TEST_PLANTED_H
#define FABMARK_TEST_PLANTED_H

#include "fat_tree.h"

/* A fleet of 4 to `most_hosts` hosts; with `faulty`, with one to three faults. */
struct fat_tree planted_fleet(uint64_t seed, uint32_t most_hosts, bool quick, bool faulty);

/* Unless `log` is NULL, a wrong verdict is described there. */
bool planted_verdict_is_exact(const struct fat_tree *tree, const struct fm_verdict *verdict,
			      FILE *log);
/* Likewise, but it scans the fleet first. */
bool planted_faults_are_named(struct fat_tree *tree, FILE *log);

#endif
