/* All pairs of N hosts, in rounds in which no host appears twice. */
#ifndef FABMARK_SCAN_ROUNDS_H
#define FABMARK_SCAN_ROUNDS_H

#include "fabmark/base.h"

struct fm_host_pair {
	uint32_t a, b; /* a < b */
};

static inline uint32_t fm_round_count(uint32_t hosts)
{
	return hosts - 1 + hosts % 2;
}

/* Fills in hosts / 2 pairs. Hosts stand in a circle, with one in the middle if they are even. */
static inline void fm_round_pairs(uint32_t hosts, uint32_t round, struct fm_host_pair *pairs)
{
	uint32_t circle = fm_round_count(hosts);

	for (uint32_t step = 1; step <= circle / 2; step++) {
		uint32_t ahead = (round + step) % circle, behind = (round + circle - step) % circle;

		pairs[step - 1] =
			(struct fm_host_pair){FM_MIN(ahead, behind), FM_MAX(ahead, behind)};
	}
	if (circle < hosts)
		pairs[circle / 2] = (struct fm_host_pair){round, circle};
}

/*
 * The rounds in another order: from the last, and a third of the circle apart. A host's first three
 * peers are then far from each other, and so unlikely to be behind one switch.
 */
static inline uint32_t fm_round_scattered(uint32_t hosts, uint32_t turn)
{
	uint32_t circle = fm_round_count(hosts), third = turn % 3;

	return circle - 1 - (third * (circle / 3) + FM_MIN(third, circle % 3) + turn / 3);
}

#endif
