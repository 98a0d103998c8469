/* One member's copy of a table, and what it keeps per peer. */
#ifndef FABMARK_SST_REPLICA_H
#define FABMARK_SST_REPLICA_H

#include "engine/domains.h"
#include "engine/endpoint.h"
#include "fabmark/sst.h"
#include "sst/frames.h"
#include "sst/guard.h"
#include "sst/ring.h"

enum {
	FM_SST_HEARTBEATS = 20, /* Per failure timeout. */
	FM_SST_HEARTBEAT_PLACES = 4,
};

/* It carries credit, and is written outside the ring so that it needs no credit itself. */
struct fm_sst_heartbeat {
	uint64_t check, beat, consumed, padding;
};

/* Starts every message. A message with no frame is a heartbeat. */
struct fm_sst_header {
	uint32_t token; /* The receiver's, so that strays from another table are ignored. */
	uint32_t row;
	uint64_t consumed;
	struct fm_frame_ack ack;
	uint64_t position;
	uint32_t sequence, length;
};

struct fm_sst_queue {
	struct fm_domain *domain;
	struct fm_cq *cq;
	struct fm_cq_reader reader;
	struct fm_sst_peer *only; /* The peer that has the domain to itself, or NULL. */
};

struct fm_sst_peer {
	bool live;
	bool heard;	    /* Since the last reading of the clock. */
	bool heartbeat_due; /* Whatever else is sent. */
	char *row;

	struct fm_ring in;   /* It starts the peer's part of the endpoint's buffer. */
	uint64_t consumed;   /* How much of `in` shows in the row. */
	uint64_t credited;   /* How much of that the peer knows of. */
	uint32_t uncredited; /* Records, or over messages frames, that it does not know of. */

	struct fm_ring out;
	uint64_t staged, sent, confirmed;
	uint64_t staged_credit; /* The credit in the last staged record. */
	struct fm_transfer inject, signalled;
	struct fm_slot *free_slots; /* Their `group` is this peer. */
	uint64_t remote_start;	    /* Of its `in` for this member. */
	struct fm_frames frames;
	uint64_t frame_bytes; /* 0 until its address has come. */

	/* Over writes. */
	struct fm_sst_heartbeat *beats_in, *beats_out;
	uint64_t beat_in, beat_out;

	/* Over messages. */
	struct fm_frame_ack ack;
	uint64_t uncredited_since;
	uint32_t token;

	bool awaited; /* By the put that is under way. */
	uint64_t heard_at, suspect_at;
	bool upcall_due;
	char cause[160];

	struct fm_sst_queue *queue;
	struct fm_ep *ep;
	uint64_t address, key;
};

/* How rings get across: by writes or in messages. */
struct fm_sst_transport {
	/* Sends what is staged, as far as credit and the provider allow. */
	void (*flush)(struct fm_sst *table, struct fm_sst_peer *peer);
	void (*send_heartbeat)(struct fm_sst *table, struct fm_sst_peer *peer);
	/* Whatever depends on time, or is too slow for every poll. */
	void (*run_timers)(struct fm_sst *table, struct fm_sst_peer *peer);
	/* A transfer has ended: with a completion, or else with a fault. */
	void (*finished)(struct fm_sst *table, void *context,
			 const struct fm_completion *completion, const struct fm_cq_fault *fault);
};

extern const struct fm_sst_transport fm_sst_writes, fm_sst_messages;

struct fm_sst {
	struct fm_sst_view view;
	const struct fm_sst_transport *transport;
	struct fm_sst_peer *peers; /* By row. The member's own is never live. */
	struct fm_sst_queue *queues;
	uint32_t queue_count;
	uint64_t effort; /* Since the timers last ran, in idle polls. */
	bool holding;
	bool unsettled; /* Some peer may be owed something. */
	bool crowded;
	struct fm_guard guard;
	const struct fm_sst_predicate *predicates;
	size_t predicate_count;
	struct fm_sst_spec spec;

	bool watching;
	uint64_t next_heartbeat;
	uint64_t excluded_until;

	bool isolated;	/* Each peer has a domain to itself. */
	uint32_t armed; /* Rows before this one are connected. */
	uint32_t token;
	uint32_t depth, receives; /* Queue entries per peer. */
	uint64_t ring_size, frame_bytes, inject_limit;
	struct fm_domains domains;
	struct fm_ep *eps;
	struct fm_slot *slots;	  /* `depth` per row. */
	struct fm_slot *unposted; /* Receives that the provider refused. */
	struct fm_buffer rows;
};

#define FM_EACH_LIVE_PEER(peer, table) \
	for (struct fm_sst_peer * (peer) = (table)->peers; \
	     (peer) < (table)->peers + (table)->view.members; (peer)++) \
		if ((peer)->live)

/* The number of members, if the agent is not one of them. */
uint32_t fm_sst_row_of(const struct fm_task *task, uint32_t agent);
/* Appends to `addresses` one description per endpoint. */
void fm_sst_publish(struct fm_sst *table, struct fm_address_message *addresses);

/* A poll without upcalls and predicates, for a put that waits. */
void fm_sst_keep_moving(struct fm_sst *table);

/* Reads the clock, schedules heartbeats, and freezes the peers that are silent. */
void fm_sst_run_timers(struct fm_sst *table);
void fm_sst_make_upcalls(struct fm_sst *table);
void fm_sst_freeze(struct fm_sst *table, struct fm_sst_peer *peer, const char *cause);
/* After a guard has had to leave a call on the peer's domain. */
void fm_sst_abandon(struct fm_sst *table, struct fm_sst_peer *peer);

/* Credit may come late and out of order. */
static inline void fm_sst_take_credit(struct fm_sst_peer *peer, uint32_t consumed)
{
	uint32_t gain = consumed - (uint32_t)peer->confirmed;

	if (gain <= peer->sent - peer->confirmed)
		peer->confirmed += gain;
}

static inline void fm_sst_gave_credit(struct fm_sst_peer *peer)
{
	peer->credited = peer->consumed;
	peer->uncredited = 0;
}

/* Frees the slot of a send or a write, and gives its peer. NULL if the context is no such slot. */
static inline struct fm_sst_peer *fm_sst_release_slot(struct fm_sst *table, void *context)
{
	struct fm_slot *slot = context;

	if (((uintptr_t)slot - (uintptr_t)table->slots) / sizeof(*slot) >=
	    (size_t)table->view.members * table->depth)
		return NULL;

	struct fm_sst_peer *peer = slot->group;

	slot->next = peer->free_slots;
	peer->free_slots = slot;
	return peer;
}

#endif
