/* How much of its links' speed a row's payload used. */
#ifndef FABMARK_LEADER_LINK_SHARE_H
#define FABMARK_LEADER_LINK_SHARE_H

#include "leader/record.h"

/*
 * Sets `link_share` of a row that has its ends and flows, and adds a notice if a link carried more
 * than it can. Links are full duplex, so each direction is judged alone and the busier one counts.
 */
void fm_record_set_link_shares(const struct fm_record *record, struct fm_row *row);

#endif
