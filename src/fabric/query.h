/* Inside the fabric layer: from an offer and needs to the fi_info that a domain is opened with. */
#ifndef FABMARK_FABRIC_QUERY_H
#define FABMARK_FABRIC_QUERY_H

#include <rdma/fabric.h>

#include "fabmark/fabric.h"

/*
 * Negotiates capabilities and sizes, on exactly the offer's stack, domain and source address, and
 * fills in the whole grant. domain_attr->av_type is the type to open. Free with fi_freeinfo.
 */
int fm_query(const struct fm_offer *offer, const struct fm_needs *needs, struct fi_info **info,
	     struct fm_grant *grant, struct fm_error *error);

enum fm_stage {
	FM_STAGE_DOMAIN,
	FM_STAGE_QUEUE,
	FM_STAGE_ENDPOINT,
	FM_STAGE_REGISTER,
	FM_STAGE_CONNECT,
	FM_STAGE_SILENCE,
	FM_STAGE_COUNT,
};

/* What the provider's profile suggests when a stage fails. "" if it has nothing to add. */
const char *fm_query_advice(const struct fm_offer *offer, enum fm_stage stage);

#endif
