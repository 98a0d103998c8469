/*
 * A peer is the other end of one stream of a flow. Data goes from the initiator to the target, and
 * credits come back. Two agents that send to each other are two peers at each end.
 */
#ifndef FABMARK_ENGINE_PEER_H
#define FABMARK_ENGINE_PEER_H

#include "engine/endpoint.h"
#include "fabmark/histogram.h"
#include "fabmark/progress.h"

/* Variants of each part's transfer. */
enum { FM_VARIANT_QUIET = 1, FM_VARIANT_MORE = 2, FM_VARIANTS = 4 };

/* A peer's part of an endpoint's send queue. */
struct fm_peer_tx {
	struct fm_transfer *transfers; /* FM_VARIANTS per part. */
	char *source;
	struct fm_slot *free;
	uint32_t in_flight; /* Entries that may be in use, control messages included. */
	uint32_t quiet;	    /* Of those, the ones that no completion to come vouches for. */
	uint64_t posted;    /* Operations of all kinds. */
	bool refused;	    /* The last post was. */
	uint32_t controls_out;
	struct fm_slot *free_controls, *unsignalled;
	struct fm_transfer control;
	struct fm_slot *slots;
	uint32_t slot_count, control_count; /* Operations come first. */
	size_t control_stride;		    /* From one control buffer to the next. */
};

/* What an initiator remembers of an operation until the target has counted it. */
struct fm_sent {
	struct fm_tally *tally;
	struct fm_slot *waiting; /* For its receipt, or NULL. */
	uint32_t size;		 /* A drawn one, if its receipt is to count it. */
};

/* Operations of one part that are offered together. */
struct fm_batch {
	uint64_t scheduled;
	uint32_t left;
	uint8_t part;
	bool measured;
	uint16_t place; /* In its class, if sizes are drawn. */
};

/* What a generator has for a peer and has not yet posted. */
struct fm_peer_queue {
	struct fm_batch batch;	  /* The rest of one that the provider refused. */
	struct fm_batch *backlog; /* An open loop's ring. */
	uint32_t capacity, head, count;
	enum fm_control_type probe; /* To be sent once all of this is posted. */
	uint64_t drawn;		    /* A closed loop's operations, if it draws its peers. */
};

/* The initiator's half. */
struct fm_sender {
	uint64_t sent;	    /* Operations that the target will count. */
	uint64_t allowance; /* Operations left in this batch window or step. */
	struct fm_peer *next_ready;
	bool ready;

	/* A probe is confirmed once it is acknowledged and all operations have completed. */
	bool unconfirmed, awaiting, acknowledged;
	enum fm_control_type probe;
	uint64_t confirmations, confirmed_at;
	/* With datagrams: probes sent, the last known to be past, and `sent` at the latest. */
	uint64_t probes, past_probe, sent_at_probe;

	struct fm_slot *checks;	 /* Writes that have landed, and have yet to be announced. */
	char *check_buffers;	 /* One control buffer per slot. */
	struct fm_sent *awaited; /* A ring, by sequence number. NULL for plain traffic. */
	uint64_t awaited_mask;
};

/* The target's half. */
struct fm_receiver {
	uint64_t credit_due;  /* The position at which to send a credit. */
	uint64_t credit_step; /* How far the position moves between one credit and the next. */
	uint64_t credited, credited_at, probes;
	uint32_t heard; /* A bit per type of probe. */
	bool expecting; /* A step waits on this peer, until it reaches `goal`. */
	uint64_t goal;
	struct fm_sequencer *sequencer; /* NULL unless messages are stamped. */
	struct fm_loss_report *losses;	/* NULL unless messages can be lost. */
};

/* A request or a reply. */
struct fm_call_message {
	uint64_t sequence;
	uint32_t size, part;
};

struct fm_peer_calls {
	/* A client's unanswered requests, in order. Those from `unposted` on were refused. */
	struct fm_slot *oldest, *newest, *unposted;
	uint64_t probed; /* With datagrams: the server has passed the requests before this one. */
	struct fm_call_message *replies; /* A server's ring of those that it has yet to post. */
	uint32_t capacity, head, count;
};

struct fm_peer_counts {
	struct fm_tally *tally; /* `window` while measuring, else `unmeasured`. */
	/* Each has a tally per part. They lie in this order in one allocation. */
	struct fm_tally *warm, *scrap, *window;
	struct fm_tally *unmeasured;	   /* `warm`, and once the window has closed, `scrap`. */
	struct fm_histogram *flow_latency; /* NULL if there is only one flow. */
	uint64_t closed_at;
};

/* With several flows: when this one's bytes arrived. */
struct fm_peer_overlap {
	struct fm_progress arrivals;
	uint64_t sampled_bytes;
	uint64_t drained_at;		/* Of its warm-up. */
	bool loaded;			/* Its window opened with the warm-up still in flight. */
	uint64_t warm_sent;		/* `sent` at that time. */
	uint64_t *delivered_at_opening; /* Per part, and then their bytes. */
	/*
	 * A marker is a write of one byte that completes on delivery. It shows that the plain
	 * writes before it have landed, which their own completions may not.
	 */
	struct fm_transfer marker;
	struct fm_slot *markers, *free_markers;
	uint64_t landed_bytes, marked_at, marker_period;
};

/* What the other end has said of itself. */
struct fm_remote {
	uint64_t address; /* In the address vector of the endpoint that sends to it. */
	uint32_t handle;  /* Its number for this end. */
	uint32_t spare;	  /* Its receives for probes. */
	struct fm_control_bits control_bits;
	bool wants_cq_data; /* It cannot otherwise tell whose a message is. */
	struct fm_area areas[FM_USES];
	struct fm_region *regions; /* NULL until its address has come. */
};

/* What a peer may be owed besides control messages, which take the bits below these. */
enum {
	FM_OWES_VOLLEY = 1 << FM_CONTROL_TYPES, /* A ping, pong, request or reply. */
	FM_OWES_PROBES = 1 << FM_CONTROL_SYNC | 1 << FM_CONTROL_OPEN | 1 << FM_CONTROL_CLOSE |
			 1 << FM_CONTROL_TURN,
};

struct fm_peer {
	uint64_t position; /* How many the target has counted, as far as this end knows. */
	uint64_t credits;  /* How far `sent` may run ahead of `position`. */
	bool outgoing;
	bool pending; /* It is in line to be sent what it is owed. */
	uint32_t owed;
	struct fm_peer *next_pending;
	uint64_t argument; /* The sequence field of the next GO or TURN. */

	struct fm_peer_tx tx;
	struct fm_sender sender;
	struct fm_peer_counts counts;
	struct fm_receiver receiver;
	struct fm_peer_queue queue;
	struct fm_peer_overlap overlap;
	struct {
		struct fm_peer *next;
		const char *watched; /* The last byte of the landing buffer. */
		uint8_t mark;	     /* What was last seen there. */
	} pingpong;
	struct {
		uint64_t progress, quiet_since, nudge_at, patience;
		bool was_waiting;
	} watchdog;

	const struct fm_peer_plan *plan;
	struct fm_thread *thread;
	uint32_t handle;
	uint64_t secret;
	struct fm_ep *tx_ep, *rx_ep;
	const struct fm_buffer *payloads; /* Of its data endpoint. */
	struct fm_area areas[FM_USES];
	struct fm_remote remote;
	struct fm_peer_calls calls;
	struct fm_stage_peer *stage; /* NULL unless its thread has a stage. */
	char margin[FM_CACHE_LINE];  /* The next peer may be another thread's. */
};

/* Its plan, handle and endpoints are set, and the endpoints are allocated. */
void fm_peer_allocate(struct fm_peer *peer, const struct fm_place *place,
		      const struct fm_task *task, const struct fm_shape *shape);
void fm_peer_make_tallies(struct fm_peer *peer, const struct fm_shape *shape);
/* Prepares the transfers, once the endpoints are ready and `remote` is known. */
void fm_peer_arm(struct fm_peer *peer, const struct fm_shape *shape);
void fm_peer_free(struct fm_peer *peer);

static inline bool fm_peer_carries_data(const struct fm_peer *peer)
{
	return peer->plan->flow != FM_NO_FLOW;
}

static inline bool fm_peer_initiates(const struct fm_peer *peer)
{
	return peer->plan->outgoing && fm_peer_carries_data(peer);
}

static inline char *fm_peer_buffer(const struct fm_peer *peer, enum fm_use use, uint64_t turn)
{
	return peer->payloads->memory.start + fm_area_at(&peer->areas[use], turn);
}

/* The stamp of the readable buffer that the read with this number fetches. */
static inline struct fm_stamp fm_readable_stamp(const struct fm_area *readable, uint64_t turn)
{
	return (struct fm_stamp){.sequence = 1 + turn % readable->count};
}

/* How many operations the peer's queue, allowance and (if they are seen) credits have room for. */
FM_HOT uint64_t fm_peer_room(const struct fm_shape *shape, const struct fm_peer *peer, bool seen)
{
	uint64_t room = peer->tx.in_flight < shape->depth ? shape->depth - peer->tx.in_flight : 0;

	room = FM_MIN(room, peer->sender.allowance);
	return seen ? FM_MIN(room, peer->credits - (peer->sender.sent - peer->position)) : room;
}

/*
 * With datagrams a probe cannot wait for a credit. Those that the spare receives cannot hold take
 * the place of data until they are known to be past, or else the target would drop the data.
 */
FM_HOT bool fm_peer_probes_block(const struct fm_shape *shape, const struct fm_peer *peer,
				 uint64_t count)
{
	uint64_t probes = peer->sender.probes - peer->sender.past_probe;

	return shape->lossy &&
	       peer->sender.sent - peer->position + probes + count > peer->credits + shape->spare;
}

FM_HOT bool fm_peer_measures(const struct fm_peer *peer, const struct fm_tally *tally)
{
	return tally >= peer->counts.window;
}

FM_HOT struct fm_tally *fm_batch_tally(const struct fm_peer *peer, const struct fm_batch *batch)
{
	return (batch->measured ? peer->counts.window : peer->counts.unmeasured) + batch->part;
}

FM_HOT uint32_t fm_batch_size(const struct fm_shape *shape, const struct fm_batch *batch,
			      uint64_t sequence)
{
	if (shape->sizes && !shape->sizes_by_sequence)
		return fm_distribution_size(shape->sizes, batch->part, batch->place);
	return fm_written_size(shape, &(struct fm_stamp){.sequence = sequence, .part = batch->part},
			       false);
}

FM_HOT void fm_slot_release(struct fm_slot *slot)
{
	slot->next = slot->peer->tx.free;
	slot->peer->tx.free = slot;
}

/* Makes the completion of this slot vouch for the peer's quiet operations. */
FM_HOT void fm_slot_cover(const struct fm_shape *shape, struct fm_slot *slot)
{
	struct fm_peer_tx *tx = &slot->peer->tx;

	slot->injects = shape->unsignalled ? 0 : tx->quiet;
	slot->unsignalled = tx->unsignalled;
	tx->unsignalled = NULL;
	tx->quiet = 0;
}

FM_HOT void fm_slot_make_plain(struct fm_slot *slot)
{
	slot->kind = FM_SLOT_PLAIN_OP;
	slot->group = slot->peer;
}

#endif
