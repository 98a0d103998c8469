/* An endpoint as the engine uses it: its buffers, its address vector and one pool of receives. */
#ifndef FABMARK_ENGINE_ENDPOINT_H
#define FABMARK_ENGINE_ENDPOINT_H

#include "engine/layout.h"
#include "engine/slot.h"
#include "fabmark/protocol.h"

/* Posted receives, which any of its peers may fill. Each peer has credits for its own part. */
struct fm_pool {
	struct fm_pool_layout layout;
	struct fm_buffer buffer;
	struct fm_transfer transfers[2]; /* Plain and tagged. */
	char *slots;			 /* FM_RECEIVE_SLOT_BYTES apart. */
	uint64_t turn;
	struct fm_load load;	    /* Of the endpoints that it serves. */
	struct fm_peer *only_taker; /* If no other peer's data comes to it. */
	struct fm_peer **by_source; /* By the sender's index in the address vector. */
	uint64_t source_count;
	struct fm_transfer mirrored[2]; /* Of a staged pool: the provider's own transfers. */
};

struct fm_ep {
	struct fm_endpoint *endpoint;
	struct fm_endpoint *shared_rx; /* Or NULL. */
	struct fm_thread *thread;
	struct fm_load load;
	struct fm_buffer_layout layout;
	struct fm_buffer payloads;
	const struct fm_ep *lender; /* Whose payloads it shares, or NULL. */
	struct fm_buffer controls;  /* In host memory. */
	struct fm_pool own_pool;
	struct fm_pool *pool; /* Its own, or with --shared-rx its thread's. */
	json_t *address;
	json_t *addressees;	    /* Who is sent the address. NULL until it is published. */
	json_t *known;		    /* What the address vector calls each address in it. */
	char margin[FM_CACHE_LINE]; /* The next endpoint may be another thread's. */
};

/* Allocates and registers what it sends from, and what one-sided operations reach. */
int fm_ep_allocate(struct fm_ep *ep, const struct fm_task *task, const struct fm_shape *shape,
		   struct fm_error *error);
/* Appends {to, body} to `addresses`, once for all peers. It takes `body` and adds the address. */
void fm_ep_publish(struct fm_ep *ep, json_t *body, struct fm_address_message *addresses);
/* Has the body sent to one more agent, with a detail for that agent alone. It takes `detail`. */
void fm_ep_add_addressee(struct fm_ep *ep, uint32_t agent, json_t *detail);
const json_t *fm_ep_address_in(const json_t *body);
/* Gives the handle of an address, which it inserts or connects to only the first time. */
int fm_ep_reach(struct fm_ep *ep, const json_t *address, uint64_t *handle, struct fm_error *error);
/* Frees all but the fabric's own objects, which their domain has closed. */
void fm_ep_free(struct fm_ep *ep);

/* How a pool's receives are made. */
struct fm_receive_spec {
	const struct fm_memory_kind *memory;
	bool huge_pages;
	size_t prefix;
	unsigned segments;
	enum fm_slot_kind kind;
};

/* Allocates the receives that the pool's layout gives, and posts them on `endpoint`. */
int fm_pool_post(struct fm_pool *pool, struct fm_endpoint *endpoint,
		 const struct fm_receive_spec *receives, struct fm_error *error);
/* Lays them out for a task's traffic and posts them, unless they are posted already. */
int fm_pool_open(struct fm_pool *pool, struct fm_endpoint *endpoint, const struct fm_task *task,
		 const struct fm_shape *shape, struct fm_error *error);
int fm_pool_add_source(struct fm_pool *pool, uint64_t source, struct fm_peer *peer,
		       struct fm_error *error);
void fm_pool_free(struct fm_pool *pool);

/* NULL if no peer sends data from that address. */
static inline struct fm_peer *fm_pool_sender(const struct fm_pool *pool, uint64_t source)
{
	return source < pool->source_count ? pool->by_source[source] : NULL;
}

static inline bool fm_pool_has_slot(const struct fm_pool *pool, const void *context)
{
	return ((uintptr_t)context - (uintptr_t)pool->slots) / FM_RECEIVE_SLOT_BYTES <
	       pool->layout.slot_count;
}

static inline char *fm_pool_next_buffer(struct fm_pool *pool)
{
	return pool->buffer.memory.start + fm_area_at(&pool->layout.buffers, pool->turn++);
}

#endif
