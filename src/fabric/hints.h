/* The one way in which libfabric is asked, shared by the survey and by queries. */
#ifndef FABMARK_FABRIC_HINTS_H
#define FABMARK_FABRIC_HINTS_H

#include "providers/profile.h"

#define FM_API_VERSION FI_VERSION(1, 17)
/* Providers read a dmabuf only from a program that has asked for this version. */
#define FM_DMABUF_API_VERSION FI_VERSION(1, 20)

/* For any endpoint of a provider that can do `ops` and plain sends. Free with fi_freeinfo. */
struct fi_info *fm_hints_new(const char *provider, unsigned ops);
void fm_hints_add_ops(struct fi_info *hints, unsigned ops);

/* Of one entry; never NULL. */
struct fi_info *fm_info_copy(const struct fi_info *info);

/* All results, or NULL, once the profile has amended the hints. The source address may be NULL. */
struct fi_info *fm_info_list(const struct fi_info *hints, const char *address);

/* Whether a result is one to measure, given what the hints asked for. */
bool fm_info_answers(const struct fi_info *info, const struct fi_info *hints);

/* The result for exactly the offer's stack, domain and address, or NULL. */
struct fi_info *fm_info_for(const struct fm_offer *offer, const struct fi_info *hints);

/* FM_ENDPOINT_AUTO for a type that is not ours. */
enum fm_endpoint_type fm_info_endpoint(const struct fi_info *info);
/* An offer with only what tells one result from another: names, address, port and subnet. */
struct fm_offer fm_info_identify(const struct fi_info *info);
/* Whether two offers of one device have the same port, subnet and kind of membership. */
bool fm_offers_share_partition(const struct fm_offer *a, const struct fm_offer *b);
size_t fm_info_prefix(const struct fi_info *info, uint64_t direction_mode);
bool fm_info_has_cq_data(const struct fi_info *info);
uint64_t fm_info_max_message(const struct fi_info *info);

static inline struct fm_subject fm_subject_here(const struct fm_offer *offer)
{
	return (struct fm_subject){offer, fi_version(), ""};
}

#endif
