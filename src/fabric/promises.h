/* What the layers above may rely on, from a profile and from the attributes that came back. */
#ifndef FABMARK_FABRIC_PROMISES_H
#define FABMARK_FABRIC_PROMISES_H

#include "providers/profile.h"

struct fm_grant fm_grant_for(const struct fm_subject *subject, const struct fm_needs *needs,
			     const struct fi_info *info);

bool fm_info_orders_writes(const struct fi_info *info);

#endif
