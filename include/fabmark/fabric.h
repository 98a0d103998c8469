/*
 * Domains, completion queues, endpoints, memory and transfers, the same over every provider.
 * Nothing here waits or counts credits: callers keep deadlines and stay within the grant.
 */
#ifndef FABMARK_FABRIC_H
#define FABMARK_FABRIC_H

#include <sys/types.h>

#include "fabmark/offer.h"
#include "fabmark/row.h"

struct fm_size_need {
	uint64_t requested; /* By the user, or 0: gives the smaller of this and the maximum. */
	uint64_t wanted;    /* Otherwise the default is raised to this, as far as it goes. */
};

struct fm_needs {
	unsigned ops; /* Plain sends are always available as well. */
	struct fm_size_need tx, rx, iov, inject;
	enum fm_wait wait;
	uint64_t contexts; /* Of scalable endpoints; 0 for ordinary ones. */
	bool shared_rx, multi_recv;
	bool selective;	   /* Some transfers will be FM_STYLE_UNSIGNALLED. */
	bool many_threads; /* Several threads will use the domain. */
	/* These three are asked for, not required: see the grant. */
	bool ordered_writes, cq_data, sources;
	bool gpu_memory; /* At this end or at a peer: a provider's protocols depend on it. */
	enum fm_dmabuf dmabuf;
	const char *traffic_class; /* NULL or "" for the provider's own. */
};

struct fm_size_grant {
	uint64_t requested, granted;
	bool enforced; /* False where no real queue stands behind the number. */
};

struct fm_grant {
	struct fm_size_grant tx, rx, iov, inject;
	uint64_t max_message;  /* Payload bytes, like inject. */
	uint64_t max_cq_size;  /* UINT64_MAX if the device has no known cap. */
	uint64_t max_peers;    /* In one address vector. UINT64_MAX if there is no known cap. */
	uint64_t max_receives; /* Posted on all endpoints of the device together. Likewise. */
	uint64_t max_eager;    /* A longer message takes a rendezvous. Likewise. */
	bool costly_receives;  /* Each one that is posted takes kilobytes in the provider. */
	/* Transfers that need their target's reply complete in order, even to different peers. */
	bool one_reply_queue;
	bool cq_enforced;
	size_t tx_prefix, rx_prefix; /* Bytes that the provider owns before each message. */
	bool reliable, connected;
	bool direct;	   /* As fm_offer_is_direct. */
	bool over_ip_link; /* Reliable, through the kernel's sockets, and not direct. */
	bool write_data_takes_receive;
	bool cq_data;		   /* Messages can carry 32 bits of it. */
	bool sources;		   /* fm_cq_poll_from works. */
	bool ordered_writes;	   /* Writes to one peer land in the order posted. */
	bool ordered_bytes;	   /* The last byte of a write lands last. */
	bool ordered_completions;  /* A completion proves that earlier transfers are complete. */
	bool selective;		   /* FM_STYLE_UNSIGNALLED really suppresses the completion. */
	bool completes_on_arrival; /* Any send or write has landed when it completes. */
	bool write_levels;	   /* Writes honour the transmit and delivery levels. */
	bool send_levels;	   /* So do sends. */
	bool registers_memory;	   /* Otherwise fm_region_register does nothing. */
};

/* Its data crosses no link and cannot be dropped. */
static inline bool fm_offer_is_direct(const struct fm_offer *offer)
{
	return (offer->medium == FM_MEDIUM_MEMORY || offer->loopback) &&
	       offer->endpoint != FM_ENDPOINT_DGRAM;
}

struct fm_domain;
struct fm_cq;
struct fm_endpoint;
struct fm_region;

/* Fails with FM_UNSUPPORTED, naming the need, if the offer cannot meet one. */
int fm_domain_open(const struct fm_offer *offer, const struct fm_needs *needs,
		   struct fm_domain **domain, struct fm_error *error);
const struct fm_grant *fm_domain_grant(const struct fm_domain *domain);
/* What is particular to this provider when control works and no data arrives; or "". */
const char *fm_offer_silence_advice(const struct fm_offer *offer);
/* Also closes all that was opened in the domain, in a safe order. Takes NULL. */
void fm_domain_close(struct fm_domain *domain);

/* Every transfer that completes, receives too, needs one of these to itself until it has. */
struct fm_context {
	void *provider_use[8];
};

struct fm_completion {
	void *context; /* Meaningless for a write-data arrival that took no receive. */
	uint64_t flags;
	size_t length; /* Of a received message, with its prefix. */
	void *buffer;  /* Only in a multi-receive buffer. */
	uint64_t data; /* Only the low 32 bits are portable. */
};

/* Completion flags, with libfabric's values so that entries need no translation. */
#define FM_DONE_RECEIVE (UINT64_C(1) << 10)
#define FM_DONE_REMOTE_WRITE (UINT64_C(1) << 13)
#define FM_DONE_BUFFER_FULL (UINT64_C(1) << 16)
#define FM_DONE_WITH_DATA (UINT64_C(1) << 17)

/* The results of posts and polls, besides success and other negative error numbers. */
enum { FM_AGAIN = -11, FM_ERROR_ENTRY = -259 };

struct fm_cq_fault {
	void *context;
	bool fatal; /* The connection is gone. */
	char cause[160];
};

/* Reads a queue without a call through this layer. */
struct fm_cq_reader {
	ssize_t (*read)(void *queue, struct fm_completion *completions, size_t count);
	ssize_t (*read_from)(void *queue, struct fm_completion *completions, size_t count,
			     uint64_t *sources);
	void *queue;
};

/* Few devices say how large a queue can be, so this tries: `wanted`, or the most below it. */
uint64_t fm_cq_largest(struct fm_domain *domain, uint64_t wanted);
int fm_cq_open(struct fm_domain *domain, uint64_t size, struct fm_cq **cq, struct fm_error *error);
/*
 * Only once all of the queue's endpoints are ready: opx has no way to read it until the first is
 * enabled, and usnic changes its way as more are bound.
 */
struct fm_cq_reader fm_cq_reader(const struct fm_cq *cq);

/* Also drives the provider's progress. Gives a count, FM_AGAIN, FM_ERROR_ENTRY or an error. */
static inline ssize_t fm_cq_poll(const struct fm_cq_reader *reader,
				 struct fm_completion *completions, size_t count)
{
	return reader->read(reader->queue, completions, count);
}

/* Also gives the sender of each message, as fm_endpoint_connect numbered it: from 0 up. */
static inline ssize_t fm_cq_poll_from(const struct fm_cq_reader *reader,
				      struct fm_completion *completions, size_t count,
				      uint64_t *sources)
{
	return reader->read_from(reader->queue, completions, count, sources);
}

/* Takes the error entry. Returns false if there was none after all. */
bool fm_cq_take_fault(struct fm_cq *cq, struct fm_cq_fault *fault);

/* With FM_WAIT_EVENT, once an endpoint is ready: a descriptor to sleep on if `may_sleep`. */
int fm_cq_descriptor(const struct fm_cq *cq);
bool fm_cq_may_sleep(struct fm_cq *cq);

/* Words for a negative result of a post or a poll. */
const char *fm_fabric_strerror(ssize_t result);

struct fm_endpoint_spec {
	struct fm_cq *cq;	       /* For both directions. */
	bool accepts;		       /* Connected endpoints: true at exactly one end. */
	struct fm_endpoint *shared_rx; /* Or NULL. */
	/* With needs.contexts: NULL for context 0, and that endpoint for each further context. */
	struct fm_endpoint *first_context;
	uint32_t context;
	size_t multi_receive_margin; /* Or 0. Some providers take it only as the endpoint opens. */
	/* Connected endpoints, or NULL: posts receives, just before the connection is made. */
	int (*post_receives)(void *argument, struct fm_error *error);
	void *argument;
};

int fm_endpoint_open(struct fm_domain *domain, const struct fm_endpoint_spec *spec,
		     struct fm_endpoint **endpoint, struct fm_error *error);
/* A receive queue that endpoints share. It serves only to post receives. */
int fm_endpoint_open_shared_rx(struct fm_domain *domain, struct fm_endpoint **shared,
			       struct fm_error *error);

/* What the peer needs in order to reach this endpoint, as a JSON string. */
int fm_endpoint_address(struct fm_endpoint *endpoint, json_t **address, struct fm_error *error);

/*
 * Gives the handle by which transfers name a peer. An endpoint that is not connected may have any
 * number of peers. A connected one has one, and sends nothing until fm_endpoint_ready.
 */
int fm_endpoint_connect(struct fm_endpoint *endpoint, const json_t *address, uint64_t *peer,
			struct fm_error *error);
bool fm_endpoint_ready(const struct fm_endpoint *endpoint);
/* Moves connections on. Call it on each domain, at both ends, until all endpoints are ready. */
int fm_domain_progress_connections(struct fm_domain *domain, struct fm_error *error);

/* Zeroed and touched pages. Unmap them only after closing the domains that they were used in. */
struct fm_memory {
	char *start;
	size_t size;
	char *mirror; /* Of a GPU's memory that is staged: the host memory that transfers use. */
};

int fm_memory_map(size_t size, bool huge_pages, struct fm_memory *memory, struct fm_error *error);
void fm_memory_unmap(struct fm_memory *memory);

struct fm_region {
	void *descriptor;
	uint64_t key;
	uint64_t remote_start; /* What a peer adds an offset to. */
	bool by_dmabuf;
};

/* Every buffer of a transfer must lie in a region, registered for the endpoint that uses it. */
int fm_region_register(struct fm_endpoint *endpoint, void *start, size_t size,
		       struct fm_region *region, struct fm_error *error);

/* Whether a region that was registered for one of them also serves the other. */
bool fm_endpoints_share_regions(const struct fm_endpoint *a, const struct fm_endpoint *b);

struct fm_gpu;
struct fm_gpu_device;

/* The same for a GPU's memory, given `gpu_memory` in the needs. The error names the cure. */
int fm_region_register_gpu(struct fm_endpoint *endpoint, struct fm_gpu_device *device,
			   const struct fm_memory *memory, struct fm_region *region,
			   struct fm_error *error);
/* How such an operation reaches that GPU's memory, once some of it has been registered. */
enum fm_gpu_transfer fm_domain_gpu_transfer(const struct fm_domain *domain,
					    const struct fm_gpu *gpu, enum fm_op op, size_t size);

enum fm_style {
	FM_STYLE_INJECT = 1,	  /* The buffer is free at once and there is no completion. */
	FM_STYLE_UNSIGNALLED = 2, /* No completion, except for an error. */
	FM_STYLE_MORE = 4,	  /* Another transfer follows at once. */
	FM_STYLE_WITH_DATA = 8,	  /* A send, tagged or not, carries CQ data. */
};

struct fm_transfer_spec {
	enum fm_op op;
	size_t size; /* Payload bytes. */
	unsigned style;
	enum fm_level level; /* Left out where the provider would not honour it. */
	unsigned segments;   /* 0 or 1 for a single piece. */
	uint64_t peer;
	void *descriptor;
};

/* An atomic's buffer. */
struct fm_atomic_words {
	uint64_t operand, compare, result;
};

/*
 * A transfer whose libfabric call was chosen at set-up. Between posts its user may change the
 * descriptor, remote address, key and data, and the length, in which a prefix counts.
 */
struct fm_transfer {
	/* `buffer` starts with the prefix, if any. Gives 0, FM_AGAIN or an error. */
	ssize_t (*call)(const struct fm_transfer *transfer, void *buffer, void *context);
	void *endpoint;
	size_t length;
	void *descriptor;
	uint64_t peer, remote_address, key, data;
	uint64_t flags;
	enum fm_op op;
	uint16_t segments, prefix;
};

enum { FM_MAX_SEGMENTS = 64 };

/* The endpoint must be ready to send. Remote memory operations have no prefix. */
void fm_transfer_prepare(struct fm_transfer *transfer, struct fm_endpoint *endpoint,
			 const struct fm_transfer_spec *spec);

enum fm_receive_kind { FM_RECEIVE_MESSAGE, FM_RECEIVE_TAGGED, FM_RECEIVE_MULTI };

/* Uses only the spec's size, segments and descriptor. */
void fm_transfer_prepare_receive(struct fm_transfer *transfer, struct fm_endpoint *endpoint,
				 enum fm_receive_kind kind, const struct fm_transfer_spec *spec);

/* A multi-receive buffer is full once less than this is left. Call it before posting one. */
int fm_endpoint_set_multi_receive_margin(struct fm_endpoint *endpoint, size_t bytes,
					 struct fm_error *error);

static inline ssize_t fm_post(const struct fm_transfer *transfer, void *buffer, void *context)
{
	return transfer->call(transfer, buffer, context);
}

/* A result's `queues`. */
struct fm_row_queues fm_grant_queues(const struct fm_grant *grant, const struct fm_size_grant *cq);

#endif
