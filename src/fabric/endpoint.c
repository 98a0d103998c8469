/* Endpoints of every kind: ordinary, scalable, and receive queues that several share. */
#include <inttypes.h>
#include <rdma/fi_atomic.h>

#include "fabric/hints.h"
#include "fabric/objects.h"

static int check(const struct fm_endpoint *endpoint, ssize_t result, const char *call,
		 struct fm_error *error)
{
	return fm_domain_check(endpoint->domain, result, call, FM_STAGE_ENDPOINT, error);
}

static struct fm_endpoint *new_endpoint(struct fm_domain *domain)
{
	struct fm_endpoint *endpoint = fm_alloc(1, sizeof(*endpoint));

	fm_domain_own(domain, FM_RANK_HANDLE, endpoint);
	endpoint->domain = domain;
	return endpoint;
}

int fm_domain_context_bits(const struct fm_domain *domain)
{
	int bits = 0;

	while (domain->needs.contexts >> bits)
		bits++;
	return bits;
}

/* One per endpoint: shm maps every address of a table into all the endpoints that use it. */
static int open_address_table(struct fm_endpoint *endpoint, struct fm_error *error)
{
	struct fm_domain *domain = endpoint->domain;
	struct fi_av_attr attr = {
		.type = domain->info->domain_attr->av_type,
		.rx_ctx_bits = fm_domain_context_bits(domain),
	};

	if (check(endpoint, fi_av_open(domain->domain, &attr, &endpoint->peers, NULL), "fi_av_open",
		  error))
		return -1;
	fm_domain_own(domain, FM_RANK_QUEUE, endpoint->peers);
	return 0;
}

static int bind_cq(struct fm_endpoint *endpoint, struct fm_error *error)
{
	struct fid *cq = &endpoint->spec.cq->queue->fid;
	bool selective = fm_domain_is_selective(endpoint->domain);
	/* opx gives the endpoint another slot of the queue with each call. */
	bool at_once = !selective && endpoint->tx == endpoint->rx;
	uint64_t flags =
		FI_TRANSMIT | (at_once ? FI_RECV : 0) | (selective ? FI_SELECTIVE_COMPLETION : 0);

	endpoint->spec.cq->bound = true;
	if (check(endpoint, fi_ep_bind(endpoint->tx, cq, flags), "binding a completion queue",
		  error) ||
	    fm_cq_find_descriptor(endpoint->spec.cq, error))
		return -1;
	if (at_once)
		return 0;
	return check(endpoint, fi_ep_bind(endpoint->rx, cq, FI_RECV), "binding a receive queue",
		     error);
}

/* A provider may grant FI_ATOMIC and then have no atomics. */
static int check_atomics(const struct fm_endpoint *endpoint, struct fm_error *error)
{
	unsigned ops = endpoint->domain->needs.ops;
	struct fid_ep *tx = endpoint->tx;
	size_t count = 0;

	if (!(ops & FM_OPS_ATOMIC))
		return 0;
	if (!tx->atomic ||
	    (fm_op_in(FM_OP_FETCH_ADD, ops) &&
	     fi_fetch_atomicvalid(tx, FI_UINT64, FI_SUM, &count)) ||
	    (fm_op_in(FM_OP_COMPARE_SWAP, ops) &&
	     fi_compare_atomicvalid(tx, FI_UINT64, FI_CSWAP, &count)))
		return fm_fail(
			error, FM_UNSUPPORTED,
			"%s has no such atomic on 64-bit words; see `fabmark info` for stacks "
			"that do",
			endpoint->domain->offer.provider);
	return 0;
}

static int set_early_margin(struct fm_endpoint *endpoint, struct fm_error *error)
{
	struct fm_subject subject = fm_subject_here(&endpoint->domain->offer);
	size_t margin = endpoint->spec.multi_receive_margin;

	if (margin == 0 || !(fm_stack_traits(&subject) & FM_TRAIT_EARLY_MARGIN))
		return 0;
	return fm_endpoint_set_multi_receive_margin(endpoint, margin, error);
}

int fm_endpoint_create(struct fm_endpoint *endpoint, struct fi_info *info, struct fm_error *error)
{
	struct fm_domain *domain = endpoint->domain;
	struct fm_endpoint *shared = endpoint->spec.shared_rx;
	struct fid *peers = endpoint->peers ? &endpoint->peers->fid : &domain->events->fid;

	if (domain->needs.shared_rx)
		info->ep_attr->rx_ctx_cnt = shared ? FI_SHARED_CONTEXT : 1;
	if (check(endpoint, fi_endpoint(domain->domain, info, &endpoint->tx, endpoint),
		  "fi_endpoint", error))
		return -1;
	fm_domain_own(domain, FM_RANK_ENDPOINT, endpoint->tx);
	endpoint->rx = endpoint->named = endpoint->tx;
	if (check(endpoint, fi_ep_bind(endpoint->tx, peers, 0), "fi_ep_bind", error) ||
	    (shared && check(endpoint, fi_ep_bind(endpoint->tx, &shared->rx->fid, 0),
			     "binding a shared receive queue", error)) ||
	    bind_cq(endpoint, error) || set_early_margin(endpoint, error))
		return -1;
	fm_endpoint_require_peer_access(endpoint);
	fm_domain_start_steering(domain);
	if (fm_domain_check_steered(domain, fi_enable(endpoint->tx), "fi_enable", FM_STAGE_ENDPOINT,
				    error))
		return -1;
	return check_atomics(endpoint, error);
}

static int create_scalable(struct fm_endpoint *endpoint, struct fm_error *error)
{
	struct fm_domain *domain = endpoint->domain;

	if (open_address_table(endpoint, error) ||
	    check(endpoint, fi_scalable_ep(domain->domain, domain->info, &endpoint->named, NULL),
		  "fi_scalable_ep", error))
		return -1;
	fm_domain_own(domain, FM_RANK_ENDPOINT, endpoint->named);
	return check(endpoint, fi_scalable_ep_bind(endpoint->named, &endpoint->peers->fid, 0),
		     "fi_scalable_ep_bind", error);
}

static int create_context(struct fm_endpoint *endpoint, struct fm_error *error)
{
	const struct fm_endpoint *first = endpoint->spec.first_context;
	int index = (int)endpoint->spec.context;

	if (first) {
		endpoint->named = first->named;
		endpoint->peers = first->peers;
	} else if (create_scalable(endpoint, error)) {
		return -1;
	}
	if (check(endpoint, fi_tx_context(endpoint->named, index, NULL, &endpoint->tx, NULL),
		  "fi_tx_context", error))
		return -1;
	fm_domain_own(endpoint->domain, FM_RANK_CONTEXT, endpoint->tx);
	if (check(endpoint, fi_rx_context(endpoint->named, index, NULL, &endpoint->rx, NULL),
		  "fi_rx_context", error))
		return -1;
	fm_domain_own(endpoint->domain, FM_RANK_CONTEXT, endpoint->rx);
	if (bind_cq(endpoint, error) ||
	    check(endpoint, fi_enable(endpoint->tx), "fi_enable", error) ||
	    check(endpoint, fi_enable(endpoint->rx), "fi_enable", error))
		return -1;
	if (endpoint->spec.context + 1 == endpoint->domain->needs.contexts &&
	    check(endpoint, fi_enable(endpoint->named), "fi_enable", error))
		return -1;
	return check_atomics(endpoint, error);
}

static int create_connectionless(struct fm_endpoint *endpoint, struct fm_error *error)
{
	endpoint->ready = true;
	if (endpoint->domain->needs.contexts)
		return create_context(endpoint, error);
	if (open_address_table(endpoint, error))
		return -1;
	return fm_endpoint_create(endpoint, endpoint->domain->info, error);
}

static int count_endpoint(struct fm_domain *domain, const struct fm_endpoint_spec *spec,
			  struct fm_error *error)
{
	const struct fm_offer *offer = &domain->offer;
	uint32_t per_cq = fm_layers_of(offer->provider).top->endpoints_per_cq;

	if (!spec->first_context && domain->endpoint_count == domain->max_endpoints)
		return fm_fail(error, FM_UNSUPPORTED,
			       "%s on %s has at most %" PRIu64 " endpoints per domain, and this "
			       "case needs more; use %sfewer --endpoints or agents",
			       offer->provider, offer->device.name, domain->max_endpoints,
			       domain->grant.connected ? "" : "--endpoint-per thread, or ");
	if (per_cq && spec->cq->endpoint_count == per_cq)
		return fm_fail(
			error, FM_UNSUPPORTED,
			"%s has at most %" PRIu32 " endpoints per completion queue, and "
			"this case needs more; use --endpoint-per thread, --cq private, more "
			"--threads or fewer --endpoints",
			offer->provider, per_cq);
	domain->endpoint_count += !spec->first_context;
	spec->cq->endpoint_count++;
	return 0;
}

int fm_endpoint_open(struct fm_domain *domain, const struct fm_endpoint_spec *spec,
		     struct fm_endpoint **endpoint, struct fm_error *error)
{
	struct fm_endpoint *opened = new_endpoint(domain);

	opened->spec = *spec;
	if (count_endpoint(domain, spec, error))
		return -1;
	if (domain->grant.connected ? fm_connection_prepare(opened, error)
				    : create_connectionless(opened, error))
		return -1;
	*endpoint = opened;
	return 0;
}

int fm_endpoint_open_shared_rx(struct fm_domain *domain, struct fm_endpoint **shared,
			       struct fm_error *error)
{
	struct fm_endpoint *opened = new_endpoint(domain);

	if (check(opened, fi_srx_context(domain->domain, domain->info->rx_attr, &opened->rx, NULL),
		  "opening a receive queue for --shared-rx", error))
		return -1;
	fm_domain_own(domain, FM_RANK_SHARED, opened->rx);
	*shared = opened;
	return 0;
}

bool fm_endpoint_ready(const struct fm_endpoint *endpoint)
{
	return endpoint->ready;
}

int fm_endpoint_set_multi_receive_margin(struct fm_endpoint *endpoint, size_t bytes,
					 struct fm_error *error)
{
	return check(endpoint,
		     fi_setopt(&endpoint->rx->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &bytes,
			       sizeof(bytes)),
		     "setting up --multi-recv", error);
}
