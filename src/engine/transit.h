/*
 * How long a flow has data on its way. Each chunk carries the time since the last was posted, from
 * which the receiver knows how much later than the quickest each one came. Only intervals cross
 * between the two clocks. The sender could not tell this: its credits wait behind whatever else
 * the receiver sends, so the flows beside a slow link would look slow too.
 */
#ifndef FABMARK_ENGINE_TRANSIT_H
#define FABMARK_ENGINE_TRANSIT_H

#include "engine/iterated.h"

enum {
	FM_GAP_FRACTION_BITS = 5,
	/* The least delay is let rise by 1 part in 2^this of the time, since clocks drift apart. */
	FM_DRIFT_SHIFT = 12,
};

/* Starts zeroed, at both ends. */
struct fm_transit {
	uint64_t posted_at; /* The sum of the gaps so far. */
	uint64_t arrived_at, least_at;
	int64_t least; /* Of arrived_at - posted_at. */
};

static inline uint64_t fm_gap_decode(uint32_t code)
{
	uint32_t one = 1U << FM_GAP_FRACTION_BITS;
	uint32_t exponent = code >> FM_GAP_FRACTION_BITS;

	return exponent == 0 ? code : (uint64_t)(one | (code & (one - 1))) << (exponent - 1);
}

/* Rounds down, by at most 3%. What is left over goes into the next gap. */
static inline uint32_t fm_gap_encode(uint64_t ns)
{
	uint32_t top = 63U - (uint32_t)__builtin_clzll(ns | 1U << FM_GAP_FRACTION_BITS);
	uint32_t shift = top - FM_GAP_FRACTION_BITS;

	return FM_MIN((shift << FM_GAP_FRACTION_BITS) + (uint32_t)(ns >> shift),
		      (1U << FM_CHUNK_GAP_BITS) - 1);
}

/* At the sender: the gap for a chunk that is posted now. */
static inline uint32_t fm_transit_gap(struct fm_transit *transit, uint64_t now)
{
	if (transit->posted_at == 0)
		transit->posted_at = now;
	return fm_gap_encode(now - FM_MIN(transit->posted_at, now));
}

/* At the receiver, in the order of posting: the time that this chunk adds. */
static inline uint64_t fm_transit_arrive(struct fm_transit *transit, uint32_t gap, uint64_t at)
{
	uint64_t before = transit->arrived_at;

	transit->posted_at += fm_gap_decode(gap);
	transit->arrived_at = at = FM_MAX(at, before);

	int64_t delay = (int64_t)(at - transit->posted_at);
	int64_t least = transit->least + (int64_t)((at - transit->least_at) >> FM_DRIFT_SHIFT);

	if (before != 0 && delay > least)
		return FM_MIN((uint64_t)(delay - least), at - before);
	transit->least = delay;
	transit->least_at = at;
	return 0;
}

#endif
