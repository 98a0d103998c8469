/* The document of `fabmark info`; fabmark-providers(7) gives its fields. */
#ifndef FABMARK_INFO_INFO_H
#define FABMARK_INFO_INFO_H

#include <string.h>

#include "fabmark/offer_limits.h"
#include "fabmark/protocol.h"
#include "info/document_header.h"
#include "info/gpu_table.h"
#include "info/pcie.h"

/* One stack and endpoint type on one port. */
struct fm_info_device {
	char *provider, *endpoint, *device, *interface, *pci;
	int64_t port, link_speed, numa_node, distance, rank;
	bool up, chosen;
	char *reason;
	struct fm_offer_limits limits;
	struct fm_texts ops, addresses;
};

struct fm_info {
	struct fm_document_header header;
	char *topology; /* The file that describes another machine. */
	FM_LIST(struct fm_info_device) devices;
	FM_LIST(struct fm_survey_absence) absent;
	struct fm_pcie_cards pcie;
	struct fm_info_gpus gpus;
};

FM_DECLARE_SCHEMA(fm_info_device);
FM_DECLARE_SCHEMA(fm_info);

/* Fills in a started struct. Calls libfabric, unless the options name a topology. */
int fm_info_gather(const struct fm_options *options, struct fm_info *info, struct fm_error *error);

fm_render_fn fm_info_show;

/* Cards that can reach another host, nearest first. The caller frees them, after a failure too. */
struct fm_ranking {
	struct fm_card *cards;
	size_t count;
};

/* Those of one offer's stack and endpoint type. */
int fm_rank_offers(const struct fm_topology *topology, const char *cpus,
		   const struct fm_offers *offers, const struct fm_offer *stack,
		   struct fm_ranking *ranking, struct fm_error *error);
/* The RDMA devices that a topology holds, or its network interfaces. */
int fm_rank_cards(const struct fm_topology *topology, const char *cpus, bool rdma,
		  struct fm_ranking *ranking, struct fm_error *error);

static inline bool fm_same_stack(const struct fm_offer *a, const struct fm_offer *b)
{
	return a->endpoint == b->endpoint && strcmp(a->provider, b->provider) == 0;
}

static inline bool fm_same_port(const struct fm_device_id *a, const struct fm_device_id *b)
{
	return a->port == b->port && strcmp(a->name, b->name) == 0;
}

/* Whether a --device value names the device, in any scope. The offers may be NULL. */
bool fm_device_is_named(const char *list, const struct fm_offers *offers,
			const struct fm_device_id *device);
/* By provider and endpoint type. */
bool fm_stack_is_wanted(const struct fm_offer *offer, const struct fm_settings *wanted);
/* Whether an offer that is up has the provider, the endpoint type and the first agent's device. */
bool fm_offers_satisfy(const struct fm_offers *offers, const struct fm_settings *wanted);
/* That of a stack's core provider, or NULL. */
const struct fm_absence *fm_absence_of(const struct fm_offers *offers, const char *stack);
/* Refuses a stack that is neither offered nor known to be absent. */
int fm_offers_check_provider(const struct fm_offers *offers, const char *stack,
			     struct fm_error *error);

#endif
