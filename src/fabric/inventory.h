/* The parts of a survey: what one provider offers, and why another offers nothing. */
#ifndef FABMARK_FABRIC_INVENTORY_H
#define FABMARK_FABRIC_INVENTORY_H

#include "fabmark/offer.h"

/* Adds the offers of a core provider and of the layers over it. Leaves their nodes unknown. */
void fm_inventory_take(const char *provider, struct fm_offers *offers);

/* The offer's stack and device, on the address and interface of another. */
struct fm_offer fm_offer_at(const struct fm_offer *offer, const struct fm_offer *address);

/*
 * Makes true offers of those that libfabric listed for one provider, and adds them. Frees those of
 * `listed`. `addresses` is as for a profile's `revise`.
 */
void fm_inventory_complete(const char *root, const struct fm_offers *addresses,
			   struct fm_offers *listed, struct fm_offers *offers);

void fm_offers_add(struct fm_offers *offers, const struct fm_offer *offer);
/* Keeps the first reason for each provider. */
void fm_offers_add_absence(struct fm_offers *offers, const char *provider,
			   enum fm_absence_kind kind, const char *reason);

/* For a provider without an offer. `built` says whether libfabric lists it. */
void fm_offers_explain_absence(struct fm_offers *offers, const char *root, const char *provider,
			       bool built);

#endif
