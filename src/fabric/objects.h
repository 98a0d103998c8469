/* Inside the fabric layer: the libfabric objects behind its handles. */
#ifndef FABMARK_FABRIC_OBJECTS_H
#define FABMARK_FABRIC_OBJECTS_H

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "providers/profile.h"

/* Objects are closed rank by rank, since each may be bound to those of later ranks. */
enum fm_rank {
	FM_RANK_ATTACHED_REGION, /* With FI_MR_ENDPOINT, it keeps its endpoint from closing. */
	FM_RANK_CONTEXT,
	FM_RANK_ENDPOINT,
	FM_RANK_SHARED,
	FM_RANK_REGION,
	FM_RANK_QUEUE,
	FM_RANK_DOMAIN,
	FM_RANK_FABRIC,
	FM_RANK_DESCRIPTOR, /* An int on the heap, which goes to close(). */
	FM_RANK_HANDLE,	    /* Our own structures, which go to free(). */
	FM_RANK_COUNT,
};

struct fm_owned {
	struct fm_owned *next;
	void *object;
};

struct fm_domain {
	struct fm_offer offer;
	struct fm_needs needs;
	struct fm_grant grant;
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	uint64_t next_key;
	const char *variable;		  /* Of the environment, which it has set; or NULL. */
	enum fm_gpu_transfer peer_access; /* What its endpoints have said of themselves. */
	const struct fm_steering *steering;
	struct fm_steer *steer; /* NULL unless this domain needs its profile's steering. */
	uint64_t endpoint_count, max_endpoints;

	/* For connected endpoints. A request names its endpoint by the place in `accepting`. */
	struct fid_eq *events;
	struct fid_pep *listener;
	struct fm_endpoint **accepting;
	uint32_t accepting_count;

	struct fm_owned *owned[FM_RANK_COUNT];
};

struct fm_cq {
	struct fm_domain *domain;
	struct fid_cq *queue;
	int descriptor;
	uint32_t endpoint_count;
	bool bound; /* To at least one endpoint. */
};

/* To be called once the queue is bound: until then usnic has no descriptor. */
int fm_cq_find_descriptor(struct fm_cq *cq, struct fm_error *error);

struct fm_endpoint {
	struct fm_domain *domain;
	struct fm_endpoint_spec spec;
	struct fid_ep *tx, *rx; /* The same, except for the contexts of a scalable endpoint. */
	struct fid_ep *named;	/* The object that has the address. */
	struct fid_av *peers;
	fi_addr_t last_peer;
	uint32_t ticket; /* Its place in the domain's `accepting`. */
	bool ready;
};

void fm_domain_own(struct fm_domain *domain, enum fm_rank rank, void *object);

/* Gives 0 for a libfabric call that succeeded, and else fails with its cause and advice. */
int fm_domain_check(const struct fm_domain *domain, ssize_t result, const char *call,
		    enum fm_stage stage, struct fm_error *error);

uint64_t fm_domain_access(const struct fm_domain *domain);
/* Makes a new registration the domain's, enables it and describes it. */
int fm_region_adopt(struct fm_endpoint *endpoint, struct fid_mr *registered, const void *start,
		    struct fm_region *region, struct fm_error *error);
/* Before fi_enable. A provider that knows the option then never copies in place of a card. */
void fm_endpoint_require_peer_access(struct fm_endpoint *endpoint);

/* Around the calls in which a provider settles how it sends: fi_enable and fi_av_insert. */
void fm_domain_start_steering(struct fm_domain *domain);
/* Then does as fm_domain_check with that call's result, and also fails if the steering did. */
int fm_domain_check_steered(struct fm_domain *domain, ssize_t result, const char *call,
			    enum fm_stage stage, struct fm_error *error);

static inline bool fm_domain_is_selective(const struct fm_domain *domain)
{
	return domain->needs.selective && domain->grant.selective;
}

/* How many bits of a peer's handle choose a context of its scalable endpoint. */
int fm_domain_context_bits(const struct fm_domain *domain);

/* Creates, binds and enables an ordinary endpoint. */
int fm_endpoint_create(struct fm_endpoint *endpoint, struct fi_info *info, struct fm_error *error);

/* A connected endpoint is created only when its peer is known. */
int fm_connection_prepare(struct fm_endpoint *endpoint, struct fm_error *error);
int fm_connection_request(struct fm_endpoint *endpoint, const void *address, size_t length,
			  uint32_t ticket, struct fm_error *error);

#endif
