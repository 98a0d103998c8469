/* The one rule for queue sizes, segments and the inject size. */
#ifndef FABMARK_FABRIC_SIZES_H
#define FABMARK_FABRIC_SIZES_H

#include "fabric/hints.h"

/* In the order of negotiation: more segments can leave room for fewer entries. */
enum fm_size { FM_SIZE_IOV, FM_SIZE_INJECT, FM_SIZE_TX, FM_SIZE_RX, FM_SIZE_COUNT };

/* Hints that the offer meets, and its answer to them. */
struct fm_bargain {
	const struct fm_offer *offer;
	struct fi_info *hints, *info;
};

/* Takes over hints that differ from the bargain's, and keeps them if the offer meets them too. */
bool fm_bargain_try(struct fm_bargain *bargain, struct fi_info *hints);

/*
 * Settles on the smaller of a request and the maximum; without a request, on the default raised
 * towards what is wanted.
 */
void fm_bargain_size(struct fm_bargain *bargain, enum fm_size size, struct fm_size_need need);

uint64_t fm_info_size(const struct fi_info *info, enum fm_size size);

#endif
