/* What a consumer must keep to. Hardware would mostly corrupt data or hang instead. */
#include "device.h"

static bool is_receive(enum kind kind)
{
	return (kinds[kind].flags & FI_RECV) != 0;
}

static bool holds(const struct region *region, const void *start, size_t length)
{
	uintptr_t offset = (uintptr_t)start - (uintptr_t)region->start;

	return offset <= region->size && length <= region->size - offset;
}

static void check_region(const struct endpoint *endpoint, const struct region *region,
			 uint64_t access)
{
	if (!region->enabled)
		violation("a region was used before it was enabled");
	if (region->endpoint && region->endpoint != &endpoint->fid.fid)
		violation("a region was used through an endpoint that it is not bound to");
	if (!model.datagrams && !(region->access & access))
		violation("a region was not registered for this kind of access");
}

static void check_buffer(const struct endpoint *endpoint, const void *start, size_t length,
			 const void *descriptor, uint64_t access)
{
	const struct region *region = LIST_FIRST(&endpoint->domain->regions);

	if (length == 0 || !(endpoint->info->domain_attr->mr_mode & FI_MR_LOCAL))
		return;
	while (region && !(region->fid.mem_desc == descriptor && holds(region, start, length)))
		region = LIST_NEXT(region, entry);
	if (!region)
		violation("a buffer of %zu bytes is not registered, or has the wrong descriptor",
			  length);
	check_region(endpoint, region, access);
}

static void check_buffers(const struct endpoint *endpoint, const struct request *request)
{
	uint64_t access = kinds[request->kind].flags & (FI_SEND | FI_RECV | FI_READ | FI_WRITE);

	for (size_t i = 0; i < request->count; i++)
		check_buffer(endpoint, request->iov[i].iov_base, request->iov[i].iov_len,
			     request->desc ? request->desc[i] : NULL, access);
	if (request->operand)
		check_buffer(endpoint, request->operand, 8, request->operand_desc, FI_WRITE);
	if (request->compare)
		check_buffer(endpoint, request->compare, 8, request->compare_desc, FI_WRITE);
}

static void check_inject(const struct endpoint *endpoint, const struct request *request)
{
	for (const struct region *region = LIST_FIRST(&endpoint->domain->regions);
	     endpoint->domain->device_regions > 0 && region; region = LIST_NEXT(region, entry))
		if (region->on_device && holds(region, request->iov->iov_base, 1))
			violation("an inject was made from memory that the CPU cannot read");
}

static void check_sizes(const struct endpoint *endpoint, const struct request *request)
{
	const struct fi_info *info = endpoint->info;
	bool receive = is_receive(request->kind);
	size_t segments = receive ? info->rx_attr->iov_limit : info->tx_attr->iov_limit;
	size_t length = request_length(request);

	if (request->count > segments || request->count > MOST_SEGMENTS)
		violation("%zu segments are more than the limit of %zu", request->count, segments);
	if (endpoint->prefix && (request->count == 0 || request->iov->iov_len < endpoint->prefix))
		violation("the first segment has no room for the prefix");
	if (!receive && length > info->ep_attr->max_msg_size)
		violation("%zu bytes are more than the largest message", length);
	if ((request->flags & FI_INJECT) && length - endpoint->prefix > info->tx_attr->inject_size)
		violation("%zu bytes are too many to inject", length - endpoint->prefix);
}

void rules_admit(struct endpoint *endpoint, const struct request *request)
{
	const struct fi_info *info = endpoint->info;

	if (!endpoint->enabled)
		violation("an endpoint was used before it was enabled");
	if ((kinds[request->kind].flags & ~info->caps) ||
	    (request_has_data(request) && info->domain_attr->cq_data_size == 0))
		violation("%s is not among the endpoint's capabilities", kinds[request->kind].name);
	check_sizes(endpoint, request);
	if (request->flags & FI_INJECT)
		check_inject(endpoint, request);
	else
		check_buffers(endpoint, request);
	if (is_receive(request->kind) && endpoint->receives >= info->rx_attr->size)
		violation("a receive queue of %zu entries was overrun", info->rx_attr->size);
	if (is_receive(request->kind) && model.most_receives &&
	    endpoint->domain->receives >= model.most_receives)
		violation("the card's %zu receive entries were used up", model.most_receives);
	if (!is_receive(request->kind) &&
	    endpoint->sends + endpoint->quiet_sends >= info->tx_attr->size)
		violation("a send queue of %zu entries was overrun", info->tx_attr->size);
}

static void count_receives(struct endpoint *endpoint, int change)
{
	endpoint->receives += (size_t)change;
	endpoint->domain->receives += (size_t)change;
}

static bool uses_context(const struct operation *operation)
{
	return operation->holds_slot && (operation->endpoint->info->mode & FI_CONTEXT2);
}

/* The first word says that a context is in flight, and the others for which operation. */
static void scribble(const struct operation *operation, uint64_t words[8])
{
	words[0] = operation->endpoint->domain->mark ^ (uintptr_t)operation->request.context;
	for (size_t i = 1; i < 8; i++)
		words[i] = ~(operation->serial * i) ^ (uintptr_t)operation->endpoint;
}

static void claim_context(const struct operation *operation)
{
	uint64_t words[8];

	if (!operation->request.context)
		violation("an operation has no context, in spite of FI_CONTEXT2");
	scribble(operation, words);
	if (memcmp(operation->request.context, words, sizeof(words[0])) == 0)
		violation("a context was used again while in flight");
	memcpy(operation->request.context, words, sizeof(words));
}

static void claim_prefix(struct operation *operation)
{
	enum { HEADERS_START = 22 };
	struct endpoint *endpoint = operation->endpoint;
	char *prefix = (char *)operation->iov[0].iov_base - endpoint->prefix;

	for (const struct operation *other = LIST_FIRST(&endpoint->sending); other;
	     other = LIST_NEXT(other, sending))
		if (other->prefix == prefix)
			violation("two sends in flight share a buffer, and so their headers");
	memset(prefix + HEADERS_START, 0xee, endpoint->prefix - HEADERS_START);
	if (operation->signalled) {
		operation->prefix = prefix;
		LIST_INSERT_HEAD(&endpoint->sending, operation, sending);
	}
}

void rules_claim(struct operation *operation)
{
	struct endpoint *endpoint = operation->endpoint;
	bool receive = is_receive(operation->request.kind);

	operation->holds_slot = operation->signalled;
	if (receive)
		count_receives(endpoint, 1);
	else if (operation->signalled)
		endpoint->sends++;
	else
		endpoint->quiet_sends++;
	if (uses_context(operation))
		claim_context(operation);
	if (endpoint->prefix && !receive && !(operation->request.flags & FI_INJECT))
		claim_prefix(operation);
}

void rules_release(struct operation *operation)
{
	uint64_t words[8];

	if (!operation->holds_slot)
		return;
	if (is_receive(operation->request.kind))
		count_receives(operation->endpoint, -1);
	else
		operation->endpoint->sends--;
	if (operation->prefix)
		LIST_REMOVE(operation, sending);
	if (!uses_context(operation))
		return;
	scribble(operation, words);
	if (memcmp(operation->request.context, words, sizeof(words)) != 0)
		violation("a context was changed while in flight");
	memset(operation->request.context, 0xdd, sizeof(words));
}

char *rules_find_target(const struct endpoint *endpoint, const struct header *header, size_t length,
			uint64_t access)
{
	const struct region *region = LIST_FIRST(&endpoint->domain->regions);

	if (header->key - FIRST_KEY >= endpoint->domain->keys_issued)
		violation("the key %#jx is not one that the provider gave", (uintmax_t)header->key);
	while (region && region->key != header->key)
		region = LIST_NEXT(region, entry);
	if (!region)
		return NULL;
	check_region(endpoint, region, access);
	if (header->address > region->size || length > region->size - header->address)
		violation("a remote access lies outside its region, where addresses are offsets");
	return region->start + header->address;
}
