/* Seeded random numbers (SplitMix64): the same on every machine, and not for keys. */
#ifndef FABMARK_RANDOM_H
#define FABMARK_RANDOM_H

#include <stdint.h>

#define FM_RANDOM_STEP UINT64_C(0x9e3779b97f4a7c15)

struct fm_random {
	uint64_t state;
};

static inline uint64_t fm_scramble(uint64_t value)
{
	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

/* The streams of one seed are independent of each other. */
static inline struct fm_random fm_random_stream(uint64_t seed, uint64_t stream)
{
	return (struct fm_random){fm_scramble(fm_scramble(seed + FM_RANDOM_STEP) + stream)};
}

static inline uint64_t fm_random_next(struct fm_random *random)
{
	return fm_scramble(random->state += FM_RANDOM_STEP);
}

static inline uint32_t fm_random_below(struct fm_random *random, uint32_t bound)
{
	return (uint32_t)((fm_random_next(random) >> 32) * bound >> 32);
}

/* In [0, 1). */
static inline double fm_random_unit(struct fm_random *random)
{
	return (double)(fm_random_next(random) >> 11) * 0x1p-53;
}

#endif
