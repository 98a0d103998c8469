/*
 * A provider that does next to nothing, for counting a consumer's own instructions. Every
 * operation completes at once. Reads and writes touch no memory. A message passes its length and
 * CQ data through a ring in shared memory, and its bytes only if they are few, which is enough for
 * control messages. An empty read waits up to a millisecond for a message, so that idle polling
 * adds little to the consumer's count. There are no knobs and next to no checks.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "double.h"

enum { RING_SLOTS = 4096, SMALL = 256, NAPS = 16, NAP_NS = 10000 };

struct slot {
	_Atomic uint64_t filled; /* One more than the slot's place in the stream. */
	uint64_t endpoint, length, data;
	enum kind kind;
	bool has_data;
	char bytes[SMALL];
};

/* One for each completion queue, whatever the number of its endpoints. Any peer may fill it. */
struct ring {
	_Alignas(64) _Atomic uint64_t claimed;
	_Alignas(64) _Atomic uint64_t consumed;
	_Alignas(64) struct slot slots[RING_SLOTS];
};

struct mapping {
	struct mapping *next;
	union name owner;
	struct ring *ring;
};

struct queue {
	struct fid_cq fid;
	struct ring *ring;
	int descriptor;
	struct mapping *mappings;
	size_t entry_size, mask, head, tail;
	struct fi_cq_tagged_entry local[];
};

struct receive {
	void *context;
	struct iovec first;
};

struct receives {
	struct receive *posted;
	size_t mask, head, tail;
};

struct endpoint {
	struct fid_ep fid;
	struct queue *queue;
	struct av *av;
	bool selective;
	uint64_t flags;
	struct receives plain, tagged;
};

static size_t mask_for(size_t size)
{
	size_t mask = 1;

	while (mask < size)
		mask = mask * 2 + 1;
	return mask;
}

static struct ring *map_ring(int descriptor)
{
	void *ring =
		mmap(NULL, sizeof(struct ring), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);

	if (ring == MAP_FAILED)
		violation("cannot map a ring");
	return ring;
}

static struct ring *find_ring(struct queue *queue, const union name *name)
{
	struct mapping *mapping = queue->mappings;
	char path[64];

	for (; mapping; mapping = mapping->next)
		if (mapping->owner.local.process == name->local.process &&
		    mapping->owner.local.descriptor == name->local.descriptor)
			return mapping->ring;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", name->local.process, name->local.descriptor);

	int descriptor = open(path, O_RDWR | O_CLOEXEC);

	mapping = zeroed(sizeof(*mapping));
	*mapping = (struct mapping){queue->mappings, *name, map_ring(descriptor)};
	queue->mappings = mapping;
	close(descriptor);
	return mapping->ring;
}

static bool announce(const struct endpoint *endpoint, const struct request *request)
{
	struct peer *peer = av_peer(endpoint->av, request->peer);

	if (!peer->route)
		peer->route = find_ring(endpoint->queue, &peer->name);

	struct ring *ring = peer->route;
	uint64_t place = ring->claimed;

	do {
		if (place >= ring->consumed + RING_SLOTS)
			return false;
	} while (!atomic_compare_exchange_weak(&ring->claimed, &place, place + 1));

	struct slot *slot = &ring->slots[place % RING_SLOTS];

	slot->endpoint = peer->name.local.endpoint;
	slot->length = request_length(request);
	slot->data = request->data;
	slot->kind = request->kind;
	slot->has_data = request_has_data(request);
	if (slot->length > 0 && slot->length <= SMALL)
		memcpy(slot->bytes, request->iov->iov_base, request->iov->iov_len);
	atomic_store_explicit(&slot->filled, place + 1, memory_order_release);
	return true;
}

ssize_t endpoint_post(struct fid_ep *fid, const struct request *request)
{
	struct endpoint *endpoint = (struct endpoint *)fid;
	struct queue *queue = endpoint->queue;
	enum kind kind = request->kind;

	if (kind >= KIND_RECEIVE) {
		struct receives *list = kind == KIND_RECEIVE ? &endpoint->plain : &endpoint->tagged;

		if (list->tail - list->head > list->mask)
			return -FI_EAGAIN;
		list->posted[list->tail++ & list->mask] =
			(struct receive){request->context, *request->iov};
		return 0;
	}
	if (queue->tail - queue->head > queue->mask ||
	    (kind != KIND_WRITE && kind != KIND_READ && !announce(endpoint, request)))
		return -FI_EAGAIN;

	uint64_t flags = request->own_flags ? request->flags : endpoint->flags;

	if (!request->silent && (!endpoint->selective || (flags & FI_COMPLETION)))
		queue->local[queue->tail++ & queue->mask] =
			(struct fi_cq_tagged_entry){request->context, .flags = kinds[kind].flags};
	return 0;
}

/* A message waits in the ring until a receive is posted for it. */
static bool take_arrival(const struct slot *slot, struct fi_cq_tagged_entry *entry)
{
	struct endpoint *endpoint = (struct endpoint *)(uintptr_t)slot->endpoint;
	bool tagged = slot->kind == KIND_TAGGED;
	struct receives *list = tagged ? &endpoint->tagged : &endpoint->plain;

	*entry = (struct fi_cq_tagged_entry){.len = slot->length, .data = slot->data};
	if (slot->kind == KIND_WRITE_DATA) {
		entry->flags = FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA;
		return true;
	}
	if (list->head == list->tail)
		return false;

	const struct receive *receive = &list->posted[list->head++ & list->mask];

	entry->op_context = receive->context;
	entry->flags =
		FI_RECV | (tagged ? FI_TAGGED : FI_MSG) | (slot->has_data ? FI_REMOTE_CQ_DATA : 0);
	if (slot->length <= SMALL && slot->length <= receive->first.iov_len)
		memcpy(receive->first.iov_base, slot->bytes, slot->length);
	return true;
}

static size_t take_entries(struct queue *queue, char *entries, size_t count)
{
	struct ring *ring = queue->ring;
	uint64_t place = ring->consumed;
	size_t size = queue->entry_size;
	size_t given = 0;

	for (; given < count; given++, place++) {
		const struct slot *slot = &ring->slots[place % RING_SLOTS];
		struct fi_cq_tagged_entry entry;

		if (slot->filled != place + 1 || !take_arrival(slot, &entry))
			break;
		memcpy(entries + given * size, &entry, size);
	}
	if (given > 0)
		atomic_store_explicit(&ring->consumed, place, memory_order_release);
	for (; given < count && queue->head != queue->tail; given++)
		memcpy(entries + given * size, &queue->local[queue->head++ & queue->mask], size);
	return given;
}

static ssize_t null_read(struct fid_cq *fid, void *entries, size_t count)
{
	for (int nap = 0; nap < NAPS; nap++) {
		size_t given = take_entries((struct queue *)fid, entries, count);

		if (given > 0)
			return (ssize_t)given;
		nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
	}
	return -FI_EAGAIN;
}

static int null_close_queue(struct fid *fid)
{
	struct queue *queue = (struct queue *)fid;

	while (queue->mappings) {
		struct mapping *mapping = queue->mappings;

		queue->mappings = mapping->next;
		munmap(mapping->ring, sizeof(struct ring));
		free(mapping);
	}
	munmap(queue->ring, sizeof(struct ring));
	close(queue->descriptor);
	free(queue);
	return 0;
}

int queue_open(struct fid_domain *owner, struct fi_cq_attr *attr, struct fid_cq **opened,
	       void *context)
{
	static struct fi_ops base = {sizeof(base), .close = null_close_queue};
	static struct fi_ops_cq ops = {sizeof(ops), .read = null_read};

	if (attr->wait_obj != FI_WAIT_NONE)
		return -FI_ENOSYS;

	size_t mask = mask_for(attr->size ? attr->size : RING_SLOTS);
	struct queue *queue = zeroed(sizeof(*queue) + (mask + 1) * sizeof(queue->local[0]));

	queue->fid = (struct fid_cq){{FI_CLASS_CQ, context, &base}, &ops};
	queue->entry_size = entry_size(attr->format);
	queue->mask = mask;
	queue->descriptor = memfd_create("null-ring", MFD_CLOEXEC);
	if (ftruncate(queue->descriptor, sizeof(struct ring)) != 0)
		violation("cannot make a ring");
	queue->ring = map_ring(queue->descriptor);
	*opened = &queue->fid;
	return 0;
}

int queues_try_wait(struct fid_fabric *fabric, struct fid **fids, int count)
{
	return -FI_EINVAL;
}

static int null_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct endpoint *endpoint = (struct endpoint *)fid;

	if (other->fclass == FI_CLASS_AV)
		endpoint->av = (struct av *)other;
	else
		endpoint->queue = (struct queue *)other;
	endpoint->selective |= (flags & FI_SEND) && (flags & FI_SELECTIVE_COMPLETION);
	return 0;
}

static int null_control(struct fid *fid, int command, void *argument)
{
	return command == FI_ENABLE ? 0 : -FI_ENOSYS;
}

static int null_name(fid_t fid, void *address, size_t *length)
{
	const struct endpoint *endpoint = (struct endpoint *)fid;
	union name name = {.local = {getpid(), endpoint->queue->descriptor, (uintptr_t)endpoint}};

	return name_copy(&name, address, length);
}

static int null_close_endpoint(struct fid *fid)
{
	struct endpoint *endpoint = (struct endpoint *)fid;

	free(endpoint->plain.posted);
	free(endpoint);
	return 0;
}

int endpoint_open(struct fid_domain *owner, struct fi_info *info, struct fid_ep **opened,
		  void *context)
{
	static struct fi_ops base = {sizeof(base), null_close_endpoint, null_bind,
				     .control = null_control};
	static struct fi_ops_cm names = {sizeof(names), .getname = null_name};
	struct endpoint *endpoint = zeroed(sizeof(*endpoint));
	size_t mask = mask_for(info->rx_attr->size - 1);
	struct receive *posted = zeroed(2 * (mask + 1) * sizeof(*posted));

	endpoint->fid = (struct fid_ep){{FI_CLASS_EP, context, &base}, .cm = &names};
	calls_install(&endpoint->fid);
	endpoint->flags = info->tx_attr->op_flags;
	endpoint->plain = (struct receives){posted, .mask = mask};
	endpoint->tagged = (struct receives){posted + mask + 1, .mask = mask};
	*opened = &endpoint->fid;
	return 0;
}

static int describe(const struct fi_info *hints, const char *node, struct fi_info *info)
{
	/* Its queues have no locks. */
	if (hints->domain_attr->threading == FI_THREAD_SAFE)
		return -FI_ENODATA;
	return describe_rdm(hints, FI_MSG | FI_TAGGED | FI_RMA, 0, 0, info);
}

const struct model model = {"null", NULL, describe, .datagrams = false, .most_size = 65536};
