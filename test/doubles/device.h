/* A network card in software that checks its consumer. Calls here need the domain's lock. */
#ifndef DEVICE_H
#define DEVICE_H

#include "double.h"

enum { MOST_SEGMENTS = 8, USNIC_PREFIX = 64, USNIC_CREDITS = 4095 };

struct header {
	union name source;
	enum kind kind;
	int error;
	uint64_t serial; /* Of the operation that waits for a reply, or 0. */
	uint64_t due_ns, delay_ns;
	uint64_t length, wanted; /* Bytes that follow, and bytes to read. */
	uint64_t address, key, data, tag, operand, compare;
	bool blank, has_data;
};

struct packet {
	TAILQ_ENTRY(packet) entry;
	size_t moved; /* Bytes sent or received so far. */
	struct header header;
	char payload[];
};

/* From its post until the consumer has read its completion. */
struct operation {
	TAILQ_ENTRY(operation) entry;
	struct endpoint *endpoint;
	struct request request;
	struct iovec iov[MOST_SEGMENTS]; /* Without the prefix. */
	size_t length;
	uint64_t serial;
	bool signalled, holds_slot, held_for_batch;
	struct strike strike;
	struct packet *packet;
	struct fi_cq_err_entry result;
	LIST_ENTRY(operation) sending; /* While it owns its prefix. */
	const char *prefix;
};

TAILQ_HEAD(operations, operation);
TAILQ_HEAD(packets, packet);

struct queue {
	struct fid_cq fid;
	struct domain *domain;
	struct fi_cq_attr attr;
	struct operations done;
	size_t count, bindings;
	int poller;
	LIST_HEAD(, endpoint) endpoints;
};

/* The way to one peer, with a socket of its own so that a stopped peer holds up no other. */
struct link {
	LIST_ENTRY(link) entry;
	union name peer;
	int socket;
	struct operations unsent;
};

struct endpoint {
	struct fid_ep fid;
	LIST_ENTRY(endpoint) entry;
	struct domain *domain;
	struct fi_info *info;
	struct queue *queue;
	struct av *av;
	uint64_t directions; /* Those that are bound to the queue. */
	bool enabled, selective, in_batch;
	size_t prefix;
	size_t sends, quiet_sends, receives; /* Slots in use. */
	uint64_t serial;
	union name name;
	int socket;
	LIST_HEAD(, link) links;
	LIST_HEAD(, operation) sending;
	struct operations posted, unanswered;
	struct packets partial, arrived;
};

/* queue.c */
void queue_complete(struct operation *operation, int error);
void queue_forget(struct endpoint *endpoint);
/* As on opx, a queue has no calls until one of its endpoints is enabled. */
void queue_enable(struct queue *queue);

/* rules.c: each aborts if its rule is broken. */
void rules_admit(struct endpoint *endpoint, const struct request *request);
void rules_claim(struct operation *operation);
void rules_release(struct operation *operation);
/* NULL if the region has been closed. */
char *rules_find_target(const struct endpoint *endpoint, const struct header *header, size_t length,
			uint64_t access);

/* transfer.c */
struct operation *operation_new(struct endpoint *endpoint, enum kind kind);
void operation_free(struct operation *operation);
void operations_free(struct operations *list);
void transfer_pack(struct operation *operation);
void transfer_sent(struct operation *operation, int error);
void transfer_deliver(struct endpoint *endpoint, struct packet *packet);

/* wire.c */
uint64_t wire_now_ns(void);
int wire_open(struct endpoint *endpoint);
void wire_close(struct endpoint *endpoint);
struct link *wire_link(struct endpoint *endpoint, const union name *peer);
void wire_send(struct endpoint *endpoint);
void wire_receive(struct endpoint *endpoint);
/* Whether there is work left that the socket will not announce. */
bool wire_busy(const struct endpoint *endpoint);

#endif
