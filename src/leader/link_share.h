/* How much of its links' speed a row's payload used. */
#ifndef FABMARK_LEADER_LINK_SHARE_H
#define FABMARK_LEADER_LINK_SHARE_H

#include "leader/path_proof.h"
#include "leader/record.h"

/*
 * Sets `link_share` of a row that has its ends and flows, and adds a notice if a link carried more
 * than it can. Links are full duplex, so each direction is judged alone and the busier one counts.
 */
void fm_record_set_link_shares(const struct fm_record *record, struct fm_row *row);

/* The fractions of a flow's bandwidth that its initiator sends and receives. */
void fm_record_split_by_direction(const struct fm_record *record, double fractions[FM_DIRECTIONS]);

/*
 * After that, the row's total as a share of the speeds of all ports that send, or of all that
 * receive if that is less. Unlike the busiest link's share, it falls when any flow is slow.
 */
double fm_record_total_link_share(const struct fm_record *record, struct fm_row *row);

#endif
