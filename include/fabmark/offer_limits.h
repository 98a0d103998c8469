/* An offer's limits and features, as `fabmark info` shows them. A count is absent if unlimited. */
#ifndef FABMARK_OFFER_LIMITS_H
#define FABMARK_OFFER_LIMITS_H

#include "fabmark/offer.h"
#include "fabmark/row.h"

struct fm_size_limit {
	int64_t usual, max;
	struct fm_row_queue asked;
};

struct fm_offer_limits {
	struct fm_size_limit tx, rx, iov, inject;
	int64_t max_message, max_cq_size;
	struct fm_texts features; /* Named after the flags that need them. */
};

FM_DECLARE_SCHEMA(fm_offer_limits);

struct fm_needs;

/* Asks libfabric. `limits` must have been started, and stays as it is after a failure. */
int fm_offer_read_limits(const struct fm_offer *offer, const struct fm_needs *asked,
			 struct fm_offer_limits *limits, struct fm_error *error);

#endif
