/* What a row says of a case beside its figure: busy CPUs, lost packets and faulty ports. Pure. */
#ifndef FABMARK_SCAN_SIGNS_H
#define FABMARK_SCAN_SIGNS_H

#include "fabmark/row.h"

/* Index 0 is the sender. What is not known is NAN. */
struct fm_scan_signs {
	/*
	 * The share of the window in which an end's thread wanted a CPU and had none. Ends that
	 * take turns on one CPU both have the share that neither of them got.
	 */
	double preempted[2];
	double packets, lost; /* That the sender sent, and of those that never arrived. */
	double errors[2];     /* Of the link or the card, as an end's own port counted them. */
};

struct fm_scan_signs fm_scan_signs_of(const struct fm_row *row, uint32_t from, uint32_t to);

#endif
