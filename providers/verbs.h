/* The parts of the verbs profile. Each is a member of struct fm_profile, and is described there. */
#ifndef FABMARK_PROVIDERS_VERBS_H
#define FABMARK_PROVIDERS_VERBS_H

#include "providers/rdma.h"

#define FM_VERBS_GID_VARIABLE "FI_VERBS_GID_IDX"

void fm_verbs_amend_result(const char *root, struct fi_info *info);
void fm_verbs_identify(const char *root, const struct fi_info *info, struct fm_offer *offer);
void fm_verbs_revise(const char *root, const struct fm_offers *addresses, struct fm_offers *offers);
void fm_verbs_locate(const char *root, struct fm_offer *offer);

extern const struct fm_steering fm_verbs_steering;

/* The index of the RoCE v2 GID that holds the offer's IP address on its port, or 0. */
int fm_verbs_find_gid(const char *root, const struct fm_offer *offer);

static inline bool fm_verbs_sends_datagrams(const struct fm_offer *offer)
{
	return offer->endpoint == FM_ENDPOINT_DGRAM ||
	       fm_layers_of(offer->provider).top == &fm_profile_rxd;
}

#endif
