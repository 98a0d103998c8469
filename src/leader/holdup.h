/* Which link or rank the others waited for in a collective, if one stands out. */
#ifndef FABMARK_LEADER_HOLDUP_H
#define FABMARK_LEADER_HOLDUP_H

#include "fabmark/base.h"

/* Shares are fractions of the time that the iterations took. */
struct fm_link_evidence {
	size_t from, to; /* Ranks. */
	double busy_share;
	double bytes;
	double sent_bytes,
		received_bytes; /* By all flows of its sender's port, and its receiver's. */
	double largest_bytes;	/* Of any one flow of its sender's port. */
	/* It only passes data on, so it is idle even if it is no faster than the link before. */
	bool relays;
};

struct fm_holdup_evidence {
	const struct fm_link_evidence *links; /* Those that carried payload between hosts. */
	size_t link_count;
	const double *absent_shares; /* Per rank: it was computing sums, or was not running. */
	size_t rank_count;	     /* At least two. */
};

#define FM_NO_HOLDUP SIZE_MAX

struct fm_holdup {
	size_t link, rank; /* With both, several slow links have that rank in common. */
	size_t slow_links;
	double share, usual_share;
};

struct fm_holdup fm_find_holdup(const struct fm_holdup_evidence *evidence);

#endif
