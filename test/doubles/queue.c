/* Completion queues. Reading one is what moves its endpoints' traffic. */
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "device.h"

void queue_complete(struct operation *operation, int error)
{
	struct queue *queue = operation->endpoint->queue;
	struct operation *last = TAILQ_LAST(&queue->done, operations);

	if (!operation->signalled && !error) {
		operation_free(operation);
		return;
	}
	operation->result.err = error;
	operation->result.prov_errno = error;
	if (operation->signalled && ++queue->count > queue->attr.size)
		violation("a completion queue of %zu entries was overrun", queue->attr.size);
	if (!model.datagrams && last && next_random(&queue->domain->random) % 2)
		TAILQ_INSERT_BEFORE(last, operation, entry);
	else
		TAILQ_INSERT_TAIL(&queue->done, operation, entry);
}

static void take(struct queue *queue, struct operation *operation)
{
	TAILQ_REMOVE(&queue->done, operation, entry);
	queue->count -= operation->signalled;
}

void queue_forget(struct endpoint *endpoint)
{
	struct operation *next = TAILQ_FIRST(&endpoint->queue->done);

	while (next) {
		struct operation *operation = next;

		next = TAILQ_NEXT(operation, entry);
		if (operation->endpoint == endpoint) {
			take(endpoint->queue, operation);
			operation_free(operation);
		}
	}
	LIST_REMOVE(endpoint, entry);
}

/* Every format of entry is a leading part of the one for errors. */
static ssize_t hand_over(struct queue *queue, char *entries, size_t count, size_t size, bool errors)
{
	struct operation *next = TAILQ_FIRST(&queue->done);
	size_t given = 0;

	while (given < count && next && (next->result.err != 0) == errors) {
		struct operation *operation = next;

		next = TAILQ_NEXT(operation, entry);
		memcpy(entries + given++ * size, &operation->result, size);
		take(queue, operation);
		rules_release(operation);
		operation_free(operation);
	}
	if (given > 0)
		return (ssize_t)given;
	return next && next->result.err ? -FI_EAVAIL : -FI_EAGAIN;
}

static ssize_t queue_read(struct fid_cq *fid, void *entries, size_t count)
{
	struct queue *queue = (struct queue *)fid;

	domain_enter(queue->domain);
	for (struct endpoint *each = LIST_FIRST(&queue->endpoints); each;
	     each = LIST_NEXT(each, entry)) {
		wire_receive(each);
		wire_send(each);
		each->quiet_sends = 0;
	}

	ssize_t given = hand_over(queue, entries, count, entry_size(queue->attr.format), false);

	domain_leave(queue->domain);
	return given;
}

static ssize_t queue_read_error(struct fid_cq *fid, struct fi_cq_err_entry *entry, uint64_t flags)
{
	struct queue *queue = (struct queue *)fid;

	domain_enter(queue->domain);
	ssize_t given = hand_over(queue, (char *)entry, 1, sizeof(*entry), true);

	domain_leave(queue->domain);
	return given;
}

static const char *queue_explain(struct fid_cq *fid, int error, const void *data, char *text,
				 size_t size)
{
	if (!text)
		return fi_strerror(error);
	snprintf(text, size, "%s", fi_strerror(error));
	return text;
}

int queues_try_wait(struct fid_fabric *fabric, struct fid **fids, int count)
{
	bool busy = false;

	for (int i = 0; i < count; i++) {
		struct queue *queue = (struct queue *)fids[i];

		domain_enter(queue->domain);
		busy |= !TAILQ_EMPTY(&queue->done);
		for (const struct endpoint *each = LIST_FIRST(&queue->endpoints); each;
		     each = LIST_NEXT(each, entry))
			busy |= wire_busy(each);
		domain_leave(queue->domain);
	}
	return busy ? -FI_EAGAIN : 0;
}

static int queue_control(struct fid *fid, int command, void *argument)
{
	const struct queue *queue = (struct queue *)fid;

	if (command != FI_GETWAIT)
		return -FI_ENOSYS;
	if (queue->attr.wait_obj != FI_WAIT_FD)
		return -FI_EINVAL;
	if (model.datagrams && LIST_EMPTY(&queue->endpoints))
		violation("FI_GETWAIT came before the queue was bound to an endpoint");
	*(int *)argument = queue->poller;
	return 0;
}

static int queue_close(struct fid *fid)
{
	struct queue *queue = (struct queue *)fid;

	if (!LIST_EMPTY(&queue->endpoints))
		violation("a completion queue was closed before its endpoints");
	domain_count_child(queue->domain, -1);
	close(queue->poller);
	free(queue);
	return 0;
}

void queue_enable(struct queue *queue)
{
	static struct fi_ops_cq ops = {sizeof(ops), queue_read, .readerr = queue_read_error,
				       .strerror = queue_explain};

	queue->fid.ops = &ops;
}

int queue_open(struct fid_domain *owner, struct fi_cq_attr *attr, struct fid_cq **opened,
	       void *context)
{
	static struct fi_ops base = {sizeof(base), queue_close, .control = queue_control};
	struct domain *domain = (struct domain *)owner;

	if (model.datagrams && attr->format == FI_CQ_FORMAT_TAGGED)
		violation("a completion queue cannot have the tagged format");
	domain_enter(domain);
	bool capped = faults_strike(&domain->faults, KIND_QUEUE, attr->size, false).by[FAULT_ERROR];

	domain_leave(domain);
	if (capped || (model.datagrams && attr->size > UINT16_MAX))
		return -FI_EINVAL;

	struct queue *queue = zeroed(sizeof(*queue));

	queue->fid = (struct fid_cq){{FI_CLASS_CQ, context, &base}, NULL};
	queue->domain = domain;
	queue->attr = *attr;
	if (attr->size == 0)
		queue->attr.size = model.datagrams ? UINT16_MAX : 16;
	queue->poller = epoll_create1(EPOLL_CLOEXEC);
	TAILQ_INIT(&queue->done);
	domain_count_child(domain, 1);
	*opened = &queue->fid;
	return 0;
}
