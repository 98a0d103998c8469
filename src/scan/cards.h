/* Cards that came up below their peers on a rail, in port speed, PCIe link or MTU. */
#ifndef FABMARK_SCAN_CARDS_H
#define FABMARK_SCAN_CARDS_H

#include "fabmark/result.h"

/* One host's card. What is not known is 0. */
struct fm_scan_card {
	char device[80];
	double bits_per_second, pcie_width, pcie_gigatransfers, mtu;
};

/*
 * `cards` has one per agent of the result. Adds each host whose card is below most others to the
 * verdict's bad hosts, or to the reason if it is there already. Pure.
 */
void fm_verdict_add_cards(struct fm_result *result, const char *rail,
			  const struct fm_scan_card *cards);

#endif
