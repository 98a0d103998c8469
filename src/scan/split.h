/* Finds groups from which pairs were slow under load. Pure. */
#ifndef FABMARK_SCAN_SPLIT_H
#define FABMARK_SCAN_SPLIT_H

#include "fabmark/schema.h"

struct fm_loaded_pair {
	uint32_t a, b;
	double bytes_per_second; /* Of its slower direction. */
};

struct fm_loaded_pairs {
	FM_ITEMS(struct fm_loaded_pair);
};

/*
 * Gives each of `size` hosts a group in `groups`, from 0 for the largest, so that pairs below
 * `slow` join different groups and the others mostly do not. Returns the number of groups. `weight`
 * is how many fast pairs a slow one outweighs: a slow pair crosses an uplink, but a fast one may
 * have had it alone.
 */
uint32_t fm_split_hosts(const struct fm_loaded_pairs *pairs, uint32_t size, double slow, int weight,
			uint32_t *groups);

#endif
