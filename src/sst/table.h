/* The inside of a table. */
#ifndef FABMARK_SST_TABLE_H
#define FABMARK_SST_TABLE_H

#include "sst/frames.h"
#include "sst/guard.h"
#include "sst/predicates.h"
#include "sst/ring.h"

enum {
	FM_SST_HEARTBEATS = 20, /* In one failure timeout. */
	FM_SST_NOTES = 4,
};

/* A heartbeat with credit, written outside the ring so that it needs no credit itself. */
struct fm_sst_note {
	uint64_t check, beat, consumed, padding;
};

/* Starts every message. One with no frame is a heartbeat. */
struct fm_sst_envelope {
	uint32_t token; /* The addressee's, so that strays from another table are ignored. */
	uint32_t row;
	uint64_t consumed;
	struct fm_receipt receipt;
	uint64_t position;
	uint32_t sequence, length;
};

/* A domain and its completion queue. */
struct fm_sst_port {
	struct fm_domain *domain;
	struct fm_cq *cq;
	struct fm_cq_reader reader;
	struct fm_endpoint *endpoint; /* The last one opened. */
	struct fm_sst_link *only;     /* The link that has this port to itself, or NULL. */
	bool wedged;
};

struct fm_sst_slot {
	struct fm_context context;
	struct fm_sst_link *link;
	struct fm_sst_slot *next;
	char *buffer; /* Only for messages. */
	bool receives;
};

/* All that concerns one peer. */
struct fm_sst_link {
	bool live;
	bool heard;	/* Since the last look at the clock. */
	bool must_tell; /* A heartbeat is due, whatever else is sent. */
	char *row;

	struct fm_ring in;
	uint64_t consumed; /* How far `in` is published. */
	uint64_t told;	   /* How much of that the peer knows. */
	uint32_t untold;   /* Records, or over messages frames, that it does not know of. */

	struct fm_ring out;
	uint64_t staged, sent, confirmed;
	uint64_t staged_credit; /* What the last staged record tells. */
	struct fm_transfer inject, signalled, receive;
	struct fm_sst_slot *free_slots, *unposted;
	uint64_t remote_start;
	struct fm_frames frames;
	uint64_t frame_bytes;

	struct fm_sst_note *notes_in, *notes_out;
	uint64_t beat_in, beat_out;

	struct fm_receipt receipt;
	uint64_t untold_since;
	uint32_t token;

	bool awaited; /* By the put that is under way. */
	uint64_t barriers_in, barriers_out, barrier_end;
	uint64_t heard_at, suspect_at;
	bool upcall_due;
	char cause[160];

	bool met;
	uint64_t peer;
	struct fm_sst_port *port;
	struct fm_endpoint *endpoint;
	struct fm_memory memory;
	struct fm_region region;
};

/* How rings get across: by writes or in messages. */
struct fm_sst_carrier {
	/* Once the link's endpoint is ready. */
	void (*prepare)(struct fm_sst *table, struct fm_sst_link *link);
	/* Sends what is staged, as far as credit and the provider allow. */
	void (*flush)(struct fm_sst *table, struct fm_sst_link *link);
	/* Tries to send a heartbeat. */
	void (*tell)(struct fm_sst *table, struct fm_sst_link *link);
	/* Whatever depends on time, or is too slow for every poll. */
	void (*tend)(struct fm_sst *table, struct fm_sst_link *link);
	/* A slot's transfer has ended: with a completion, or else with a fault. */
	void (*finished)(struct fm_sst *table, struct fm_sst_slot *slot,
			 const struct fm_completion *completion, const struct fm_cq_fault *fault);
};

extern const struct fm_sst_carrier fm_sst_writes, fm_sst_messages;

struct fm_sst {
	struct fm_sst_view view;
	const struct fm_sst_carrier *carrier;
	struct fm_sst_link *links; /* By row. The member's own is never live. */
	struct fm_sst_port *ports;
	uint32_t port_count;
	uint64_t effort; /* Since the last tending, in idle polls. */
	bool holding;
	bool unsettled; /* Some link may have something to send. */
	bool upcalls_due;
	struct fm_guard guard;
	struct fm_sst_predicates predicates;
	struct fm_sst_spec spec;

	bool watching;
	uint64_t next_heartbeat;
	uint64_t excluded_until;

	bool isolated; /* Each link has a port to itself. */
	bool connected;
	uint32_t token;
	uint32_t window, receives; /* Slots to each link, for sending and for receiving. */
	uint64_t ring_size, frame_bytes, inject_limit;
	struct fm_sst_slot *slots;
	size_t slot_count;
	struct fm_memory memory;
};

#define FM_EACH_LIVE_LINK(link, table) \
	for (struct fm_sst_link * (link) = (table)->links; \
	     (link) < (table)->links + (table)->view.members; (link)++) \
		if ((link)->live)

/* All of a poll but upcalls and predicates, for calls that wait. */
void fm_sst_keep_moving(struct fm_sst *table);

/* Reads the clock, sends heartbeats when they are due, and freezes the silent. */
void fm_sst_tend(struct fm_sst *table);
void fm_sst_make_upcalls(struct fm_sst *table);
void fm_sst_freeze_link(struct fm_sst *table, struct fm_sst_link *link, const char *cause);
void fm_sst_abandon_port(struct fm_sst *table, struct fm_sst_port *port);

/* Credit may come late and out of order. */
static inline void fm_sst_take_credit(struct fm_sst_link *link, uint32_t consumed)
{
	uint32_t gain = consumed - (uint32_t)link->confirmed;

	if (gain <= link->sent - link->confirmed)
		link->confirmed += gain;
}

static inline void fm_sst_push_slot(struct fm_sst_slot **list, struct fm_sst_slot *slot)
{
	slot->next = *list;
	*list = slot;
}

#endif
