/* Endpoints, and what becomes of a post. */
#include <sys/epoll.h>

#include "device.h"

/* The order that keeps an operation of the first class behind one of the second. */
static bool may_overtake(const struct operation *later, const struct operation *earlier)
{
	enum { SEND, WRITE, READ };
	static const uint64_t orders[3][3] = {
		[SEND] = {FI_ORDER_SAS, FI_ORDER_SAW, FI_ORDER_SAR},
		[WRITE] = {FI_ORDER_WAS, FI_ORDER_WAW | FI_ORDER_RMA_WAW,
			   FI_ORDER_WAR | FI_ORDER_RMA_WAR},
		[READ] = {FI_ORDER_RAS, FI_ORDER_RAW | FI_ORDER_RMA_RAW,
			  FI_ORDER_RAR | FI_ORDER_RMA_RAR | FI_ORDER_ATOMIC_WAW},
	};
	enum kind first = later->request.kind;
	enum kind second = earlier->request.kind;
	uint64_t order = orders[(first >= KIND_WRITE) + (first >= KIND_READ)]
			       [(second >= KIND_WRITE) + (second >= KIND_READ)];

	return !(later->endpoint->info->tx_attr->msg_order & order) &&
	       !(later->request.flags & FI_FENCE) && !(earlier->packet && earlier->packet->moved);
}

static void end_batch(struct endpoint *endpoint)
{
	if (!endpoint->in_batch)
		return;
	endpoint->in_batch = false;
	for (struct link *link = LIST_FIRST(&endpoint->links); link; link = LIST_NEXT(link, entry))
		for (struct operation *each = TAILQ_FIRST(&link->unsent); each;
		     each = TAILQ_NEXT(each, entry))
			each->held_for_batch = false;
}

static struct operation *accept_request(struct endpoint *endpoint, const struct request *request,
					bool signalled)
{
	struct operation *operation = operation_new(endpoint, request->kind);

	operation->request = *request;
	operation->request.iov = operation->iov;
	for (size_t i = 0; i < request->count; i++)
		operation->iov[i] = request->iov[i];
	if (endpoint->prefix) {
		operation->iov[0].iov_base = (char *)operation->iov[0].iov_base + endpoint->prefix;
		operation->iov[0].iov_len -= endpoint->prefix;
	}
	operation->length = request_length(&operation->request);
	operation->signalled = signalled;
	operation->result.op_context = request->context;
	rules_claim(operation);
	return operation;
}

static ssize_t post_transmit(struct endpoint *endpoint, const struct request *request)
{
	struct link *link = wire_link(endpoint, &av_peer(endpoint->av, request->peer)->name);
	struct strike strike =
		faults_strike(&endpoint->domain->faults, request->kind,
			      request_length(request) - endpoint->prefix, endpoint->in_batch);

	if (strike.by[FAULT_AGAIN]) {
		end_batch(endpoint);
		return -FI_EAGAIN;
	}

	bool wanted = !endpoint->selective || (request->flags & FI_COMPLETION);
	struct operation *operation = accept_request(endpoint, request, wanted && !request->silent);
	struct operation *last = TAILQ_LAST(&link->unsent, operations);

	operation->strike = strike;
	if (request->flags & FI_INJECT)
		transfer_pack(operation);
	if (!model.datagrams && last && may_overtake(operation, last) &&
	    next_random(&endpoint->domain->random) % 4 == 0)
		TAILQ_INSERT_BEFORE(last, operation, entry);
	else
		TAILQ_INSERT_TAIL(&link->unsent, operation, entry);
	if (model.datagrams)
		wire_send(endpoint);
	else if (request->flags & FI_MORE)
		operation->held_for_batch = endpoint->in_batch = true;
	else
		end_batch(endpoint);
	return 0;
}

ssize_t endpoint_post(struct fid_ep *fid, const struct request *request)
{
	struct endpoint *endpoint = (struct endpoint *)fid;
	struct request full = *request;
	bool receive = (kinds[request->kind].flags & FI_RECV) != 0;
	ssize_t status = 0;

	if (!request->own_flags && !receive)
		full.flags = endpoint->info->tx_attr->op_flags | (request->silent ? FI_INJECT : 0);
	domain_enter(endpoint->domain);
	rules_admit(endpoint, &full);
	if (receive) {
		/* What came before this receive was posted must not find it. */
		wire_receive(endpoint);

		struct operation *operation = accept_request(endpoint, &full, true);

		TAILQ_INSERT_TAIL(&endpoint->posted, operation, entry);
	} else {
		status = post_transmit(endpoint, &full);
	}
	domain_leave(endpoint->domain);
	return status;
}

static int bind_queue(struct endpoint *endpoint, struct queue *queue, uint64_t flags)
{
	if ((flags & FI_RECV) && (flags & FI_SELECTIVE_COMPLETION))
		return -FI_EOPNOTSUPP;
	if (endpoint->queue && endpoint->queue != queue)
		violation("this double needs one completion queue for both directions");
	if (model.most_bindings && ++queue->bindings > model.most_bindings)
		violation("a completion queue was bound more than %zu times", model.most_bindings);
	if (!endpoint->queue) {
		domain_enter(endpoint->domain);
		LIST_INSERT_HEAD(&queue->endpoints, endpoint, entry);
		domain_leave(endpoint->domain);
		epoll_ctl(queue->poller, EPOLL_CTL_ADD, endpoint->socket,
			  &(struct epoll_event){.events = EPOLLIN});
	}
	endpoint->queue = queue;
	endpoint->directions |= flags & (FI_SEND | FI_RECV);
	endpoint->selective |= (flags & FI_SELECTIVE_COMPLETION) != 0;
	return 0;
}

static int endpoint_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct endpoint *endpoint = (struct endpoint *)fid;

	if (other->fclass == FI_CLASS_CQ)
		return bind_queue(endpoint, (struct queue *)other, flags);
	if (other->fclass != FI_CLASS_AV)
		return -FI_EINVAL;
	endpoint->av = (struct av *)other;
	return 0;
}

static int endpoint_control(struct fid *fid, int command, void *argument)
{
	struct endpoint *endpoint = (struct endpoint *)fid;

	if (command != FI_ENABLE)
		return -FI_ENOSYS;
	if (!endpoint->av || endpoint->directions != (FI_SEND | FI_RECV))
		violation("an endpoint needs an address vector, and a queue for both directions");
	endpoint->enabled = true;
	queue_enable(endpoint->queue);
	return 0;
}

static int endpoint_name(fid_t fid, void *address, size_t *length)
{
	return name_copy(&((struct endpoint *)fid)->name, address, length);
}

static int endpoint_close(struct fid *fid)
{
	struct endpoint *endpoint = (struct endpoint *)fid;

	domain_enter(endpoint->domain);
	for (const struct region *region = LIST_FIRST(&endpoint->domain->regions); region;
	     region = LIST_NEXT(region, entry))
		if (region->endpoint == fid)
			violation("an endpoint was closed before a region that is bound to it");
	if (endpoint->queue)
		queue_forget(endpoint);
	endpoint->domain->endpoints--;
	endpoint->domain->receives -= endpoint->receives;
	domain_leave(endpoint->domain);
	domain_count_child(endpoint->domain, -1);
	wire_close(endpoint);
	operations_free(&endpoint->posted);
	operations_free(&endpoint->unanswered);
	fi_freeinfo(endpoint->info);
	free(endpoint);
	return 0;
}

static bool fits_usnic_ring(size_t size, size_t segments, uint64_t mode)
{
	/* usnic takes a limit of 0 for its default, and needs a segment for a missing prefix. */
	return size * ((segments ? segments : 4) + !(mode & FI_MSG_PREFIX)) <= USNIC_CREDITS;
}

static void count_endpoint(struct domain *domain)
{
	size_t most = domain->info->domain_attr->ep_cnt;

	domain_enter(domain);
	if (++domain->endpoints > most && most > 0)
		violation("a domain has more than its %zu endpoints", most);
	domain_leave(domain);
}

int endpoint_open(struct fid_domain *owner, struct fi_info *info, struct fid_ep **opened,
		  void *context)
{
	static struct fi_ops base = {sizeof(base), endpoint_close, endpoint_bind,
				     .control = endpoint_control};
	static struct fi_ops_cm names = {sizeof(names), .getname = endpoint_name};

	if (model.datagrams &&
	    !(fits_usnic_ring(info->tx_attr->size, info->tx_attr->iov_limit, info->mode) &&
	      fits_usnic_ring(info->rx_attr->size, info->rx_attr->iov_limit, info->mode)))
		return -FI_EINVAL;

	struct endpoint *endpoint = zeroed(sizeof(*endpoint));
	int status = wire_open(endpoint);

	if (status != 0) {
		free(endpoint);
		return status;
	}
	endpoint->fid = (struct fid_ep){{FI_CLASS_EP, context, &base}, .cm = &names};
	calls_install(&endpoint->fid);
	endpoint->domain = (struct domain *)owner;
	endpoint->info = fi_dupinfo(info);
	endpoint->prefix = info->mode & FI_MSG_PREFIX ? USNIC_PREFIX : 0;
	TAILQ_INIT(&endpoint->posted);
	TAILQ_INIT(&endpoint->unanswered);
	domain_count_child(endpoint->domain, 1);
	count_endpoint(endpoint->domain);
	*opened = &endpoint->fid;
	return 0;
}
