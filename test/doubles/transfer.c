/* What each operation puts on the wire, and what it does where it arrives. */
#include "device.h"

struct operation *operation_new(struct endpoint *endpoint, enum kind kind)
{
	struct operation *operation = zeroed(sizeof(*operation));

	operation->endpoint = endpoint;
	operation->request.kind = kind;
	operation->serial = ++endpoint->serial;
	operation->result.flags = kinds[kind].flags;
	return operation;
}

void operation_free(struct operation *operation)
{
	free(operation->packet);
	free(operation);
}

void operations_free(struct operations *list)
{
	for (struct operation *next = TAILQ_FIRST(list); next;) {
		struct operation *operation = next;

		next = TAILQ_NEXT(operation, entry);
		operation_free(operation);
	}
}

static bool fetches(const struct operation *operation)
{
	return (kinds[operation->request.kind].flags & FI_READ) != 0;
}

static void damage(const struct operation *operation, struct packet *packet)
{
	const struct strike *strike = &operation->strike;
	struct domain *domain = operation->endpoint->domain;
	size_t length = packet->header.length;

	if (strike->by[FAULT_REPLAY] && domain->last_payload) {
		memcpy(packet->payload, domain->last_payload,
		       length < domain->last_length ? length : domain->last_length);
	} else if (strike->remember) {
		free(domain->last_payload);
		domain->last_payload = memcpy(zeroed(length), packet->payload, length);
		domain->last_length = length;
	}
	if (strike->by[FAULT_FLIP] && length > 0) {
		uint64_t place = strike->value[FAULT_FLIP];

		packet->payload[place < length ? place : length - 1] ^= 0x10;
	}
	packet->header.blank = strike->by[FAULT_BLANK];
}

static struct packet *packet_new(const struct endpoint *from, enum kind kind, size_t length,
				 uint64_t delay_ns)
{
	struct packet *packet = zeroed(sizeof(*packet) + length);

	packet->header.source = from->name;
	packet->header.kind = kind;
	packet->header.length = length;
	packet->header.delay_ns = delay_ns;
	return packet;
}

void transfer_pack(struct operation *operation)
{
	const struct request *request = &operation->request;
	const struct strike *strike = &operation->strike;
	struct packet *packet = packet_new(operation->endpoint, request->kind,
					   fetches(operation) ? 0 : operation->length,
					   strike->value[FAULT_DELAY] * 1000);
	struct header *header = &packet->header;
	bool confirmed = !model.datagrams &&
			 (request->flags & (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE));

	operation->packet = packet;
	header->serial = fetches(operation) || confirmed ? operation->serial : 0;
	header->wanted = operation->length;
	header->address = request->address;
	header->key = request->key;
	header->data = (uint32_t)request->data;
	header->has_data = request_has_data(request);
	header->tag = request->tag;
	if (request->operand)
		header->operand =
			strike->by[FAULT_WRONG] ? (uintptr_t)request->operand : *request->operand;
	if (request->compare)
		header->compare = *request->compare;
	if (fetches(operation))
		return;
	for (size_t i = 0, done = 0; i < request->count; done += request->iov[i++].iov_len)
		if (request->iov[i].iov_len > 0)
			memcpy(packet->payload + done, request->iov[i].iov_base,
			       request->iov[i].iov_len);
	damage(operation, packet);
}

void transfer_sent(struct operation *operation, int error)
{
	bool awaits_reply = operation->packet->header.serial &&
			    (fetches(operation) || !operation->strike.by[FAULT_LOSE]);

	operation->result.len = operation->length + operation->endpoint->prefix;
	if (operation->request.kind == KIND_REPLY)
		operation_free(operation);
	else if (awaits_reply && !error)
		TAILQ_INSERT_TAIL(&operation->endpoint->unanswered, operation, entry);
	else
		queue_complete(operation, error);
}

static void scatter(const struct operation *operation, const struct packet *packet)
{
	size_t left = packet->header.blank ? 0 : packet->header.length;
	const char *from = packet->payload;

	for (size_t i = 0; i < operation->request.count && left > 0; i++) {
		size_t part = left < operation->iov[i].iov_len ? left : operation->iov[i].iov_len;

		if (part > 0)
			memcpy(operation->iov[i].iov_base, from, part);
		from += part;
		left -= part;
	}
}

static bool matches(const struct request *receive, const struct header *header)
{
	if (header->kind != KIND_TAGGED)
		return receive->kind == KIND_RECEIVE;
	return receive->kind == KIND_TAGGED_RECEIVE &&
	       ((receive->tag ^ header->tag) & ~receive->ignore) == 0;
}

static void deliver_message(struct endpoint *endpoint, const struct packet *packet)
{
	const struct header *header = &packet->header;
	struct operation *receive = TAILQ_FIRST(&endpoint->posted);

	while (receive && !matches(&receive->request, header))
		receive = TAILQ_NEXT(receive, entry);
	if (!receive && model.datagrams)
		return;
	if (!receive)
		violation("a %s of %ju bytes found no posted receive", kinds[header->kind].name,
			  (uintmax_t)header->length);
	TAILQ_REMOVE(&endpoint->posted, receive, entry);
	scatter(receive, packet);
	if (endpoint->prefix)
		memset((char *)receive->iov[0].iov_base - 42, 0xee, 42); /* Ethernet, IP and UDP. */
	if (header->length > receive->length)
		receive->result.olen = header->length - receive->length;
	receive->result.len = header->length - receive->result.olen + endpoint->prefix;
	receive->result.tag = header->tag;
	receive->result.data = header->has_data ? header->data : UINT64_MAX;
	receive->result.flags |= header->has_data ? FI_REMOTE_CQ_DATA : 0;
	queue_complete(receive, receive->result.olen ? FI_ETRUNC : 0);
}

static int deliver_write(struct endpoint *endpoint, const struct packet *packet)
{
	const struct header *header = &packet->header;
	char *target = rules_find_target(endpoint, header, header->length, FI_REMOTE_WRITE);

	if (!target)
		return FI_EACCES;
	if (!header->blank)
		memcpy(target, packet->payload, header->length);
	if (header->kind == KIND_WRITE_DATA) {
		struct operation *notice = operation_new(endpoint, header->kind);

		notice->signalled = true;
		notice->result.flags = FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA;
		notice->result.data = header->data;
		queue_complete(notice, 0);
	}
	return 0;
}

static int serve_fetch(const struct endpoint *endpoint, const struct header *header, char *old)
{
	uint64_t access = header->kind == KIND_READ ? FI_REMOTE_READ : FI_REMOTE_WRITE;
	char *target = rules_find_target(endpoint, header, header->wanted, access);

	if (!target)
		return FI_EACCES;
	if (header->kind == KIND_READ) {
		memcpy(old, target, header->wanted);
		return 0;
	}
	if ((uintptr_t)target % sizeof(uint64_t))
		violation("the target of an atomic operation is not aligned");

	uint64_t *word = (void *)target;
	uint64_t value = header->compare;

	if (header->kind == KIND_FETCH_ADD)
		value = __atomic_fetch_add(word, header->operand, __ATOMIC_SEQ_CST);
	else
		__atomic_compare_exchange_n(word, &value, header->operand, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST);
	memcpy(old, &value, sizeof(value));
	return 0;
}

static void deliver_reply(struct endpoint *endpoint, struct packet *packet)
{
	struct operation *operation = TAILQ_FIRST(&endpoint->unanswered);

	while (operation && operation->serial != packet->header.serial)
		operation = TAILQ_NEXT(operation, entry);
	if (!operation)
		return; /* The second reply to a duplicate. */
	TAILQ_REMOVE(&endpoint->unanswered, operation, entry);
	if (fetches(operation) && !packet->header.error) {
		damage(operation, packet);
		scatter(operation, packet);
	}
	queue_complete(operation, packet->header.error);
}

void transfer_deliver(struct endpoint *endpoint, struct packet *packet)
{
	const struct header *header = &packet->header;
	uint64_t flags = kinds[header->kind].flags;

	if (header->kind == KIND_REPLY) {
		deliver_reply(endpoint, packet);
		return;
	}

	struct operation *reply = operation_new(endpoint, KIND_REPLY);

	reply->packet = packet_new(endpoint, KIND_REPLY, flags & FI_READ ? header->wanted : 0,
				   header->delay_ns);
	reply->packet->header.serial = header->serial;
	if (flags & FI_SEND)
		deliver_message(endpoint, packet);
	else if (flags & FI_WRITE)
		reply->packet->header.error = deliver_write(endpoint, packet);
	else
		reply->packet->header.error = serve_fetch(endpoint, header, reply->packet->payload);
	if (!header->serial) {
		operation_free(reply);
		return;
	}

	struct link *link = wire_link(endpoint, &header->source);

	TAILQ_INSERT_TAIL(&link->unsent, reply, entry);
}
