/* The shape of a task's traffic: its settings, reconciled once with what the provider granted. */
#ifndef FABMARK_ENGINE_SHAPE_H
#define FABMARK_ENGINE_SHAPE_H

#include "engine/buffer.h"
#include "engine/control.h"
#include "engine/iterated.h"
#include "fabmark/random.h"

enum fm_drive {
	FM_DRIVE_CLOSED, /* Post whenever there is room. */
	FM_DRIVE_OPEN,	 /* Post on a schedule. */
	FM_DRIVE_ECHO,	 /* Post when the last one has come back. */
	FM_DRIVE_STEPS,	 /* Post what a list of steps allows. */
};

struct fm_shaped_part {
	enum fm_op op;
	size_t size, least;   /* They differ only in a class of drawn sizes. */
	size_t reply_size;    /* 0: as large as the request. */
	size_t shortest;      /* Of its messages, replies included. */
	double weight_so_far; /* Of this part and those before it, as a fraction. */
	bool injected;
	bool checked; /* A verified plain write, which a CHECK has to announce. */
	bool seen;    /* The target counts it, so it takes a credit. */
};

/* How a receiver tells whose message has arrived. */
enum fm_demux {
	FM_DEMUX_NONE,	  /* Only one peer's data comes to each pool of receives. */
	FM_DEMUX_SOURCE,  /* By FI_SOURCE. */
	FM_DEMUX_CQ_DATA, /* The sender is asked to put its flow there. */
	FM_DEMUX_STAMP,
};

struct fm_sharing {
	bool per_thread; /* Otherwise each peer has an endpoint of its own. */
	bool two_way;	 /* A thread has a flow to an agent and one from it. */
	uint32_t peers;	 /* The most on one side of an endpoint. See fm_shape_side. */
	/* 2 if both sides use its queues. Otherwise two sides need a second endpoint, for credits.
	 */
	uint32_t sides;
	bool per_direction; /* That second endpoint takes the incoming flows instead. */
	bool coupled;	    /* The provider lets a stalled peer hold up transfers to the others. */
	enum fm_demux demux;
};

/* Its depth and receives are each peer's. Those of all peers fit the endpoint's queues together. */
struct fm_shape {
	enum fm_drive drive;
	enum fm_latency_kind kind; /* FM_LATENCY_NONE if operations are not timed. */
	enum fm_level level;
	unsigned ops;
	bool one_at_a_time; /* A ping-pong, whether or not anything is sent back. */
	bool calls;	    /* An operation is a request and its reply. See calls.h. */
	bool replies;	    /* Data comes back, in calls or a ping-pong, and credits do not. */
	bool plain;	    /* Every operation is like the last, so the short loops will do. */
	bool bare_calls;    /* Their messages have one buffer, which nothing reads or writes. */
	bool replies_first; /* A reply goes before its request's receive is posted again. */
	bool lossy;	    /* Messages may be lost, repeated or reordered. */
	bool verify;	    /* Payloads are checked where they land. */
	bool stamped;	    /* Payloads start with their sender and sequence number. */
	bool filled;	    /* All of a payload is written before each post. */
	bool receipts;	    /* What the target sees is complete only when it acknowledges it. */
	bool watched;	    /* A ping is a plain write, noticed by its last byte. */
	bool unsignalled;   /* Quiet operations keep their slot; otherwise they are injects. */
	bool private_tx;    /* A buffer to each operation in flight. */
	bool private_cq;
	bool control_in_header; /* Rather than in CQ data. */
	bool concurrent;	/* As in the task. */
	bool buffers_writes;	/* Plain writes complete long before they land, and it matters. */
	bool write_data_takes_receive, registers_memory, costly_receives; /* As granted. */

	uint32_t depth, total_depth, batch, segments;
	uint32_t fan_out;  /* Servers per call. */
	uint32_t run;	   /* One operation in this many gives a completion. */
	uint32_t receives; /* For data, and so the most credits that a peer can have. */
	uint32_t spare;	   /* Further receives, for probes. */
	uint32_t slack;	   /* More still, so that a stalled target's probes take no other flow's. */
	uint32_t markers;  /* The most in flight to a peer, besides the depth. See peer.h. */
	uint32_t tx_size;  /* A peer's part of the send queue. */
	const char *receives_limit; /* What lowered them, if that deserves a notice. */
	uint64_t inject_limit;
	size_t largest, tx_prefix, rx_prefix;
	size_t control_length;
	struct fm_control_bits control_bits;
	struct fm_sharing sharing;
	const struct fm_memory_kind *memory; /* Of payloads. */
	bool staged;			     /* At any agent of the entry. */
	struct fm_size_grant cq;

	const struct fm_distribution
		*sizes; /* NULL unless they are drawn. Its classes are the parts. */
	/* No completion tells a write's size, so both ends derive it from its sequence number. */
	bool sizes_by_sequence;
	uint64_t seed;
	uint64_t leap; /* From one operation's buffer in a working set to the next one's. */

	size_t part_count;
	struct fm_shaped_part parts[FM_MAX_PARTS];
	struct fm_iterated iterated;
};

/* The grant of a provider without limits, for what must be worked out before one is asked. */
struct fm_grant fm_shape_ample_grant(enum fm_endpoint_type type);
void fm_shape_needs(const struct fm_task *task, const struct fm_offer *offer,
		    struct fm_needs *needs);

/* Fails with FM_UNSUPPORTED if the grant cannot carry the task at all. */
int fm_shape_make(const struct fm_task *task, const struct fm_memory_kind *memory,
		  const struct fm_grant *grant, struct fm_shape *shape, struct fm_notices *notices,
		  struct fm_error *error);

/* Once the parts have their sizes. */
void fm_shape_choose_sizes(const struct fm_task *task, struct fm_shape *shape);
int fm_shape_check_sizes(const struct fm_shape *shape, const struct fm_grant *grant,
			 struct fm_error *error);

/* Once its queues are fitted. `one_buffer`: all that a peer is sent comes from the same one. */
void fm_shape_choose_call_paths(const struct fm_task *task, bool one_buffer,
				struct fm_shape *shape);

static inline uint64_t fm_working_set_buffers(const struct fm_task *task, size_t bytes)
{
	uint64_t stride = FM_MAX(fm_round_up(bytes, FM_CACHE_LINE), (uint64_t)FM_CACHE_LINE);

	return FM_MAX((task->settings.working_set + stride - 1) / stride, 1U);
}

static inline bool fm_shape_part_holds(const struct fm_shape *shape, size_t part, size_t size)
{
	return part < shape->part_count && size >= shape->parts[part].least &&
	       size <= shape->parts[part].size;
}

static inline uint32_t fm_reply_size(const struct fm_shape *shape, size_t part, uint32_t request)
{
	return shape->parts[part].reply_size ? (uint32_t)shape->parts[part].reply_size : request;
}

/* The size of a write, or of the reply to it, as the end where it lands knows it. */
static inline uint32_t fm_written_size(const struct fm_shape *shape, const struct fm_stamp *stamp,
				       bool is_reply)
{
	uint32_t size = (uint32_t)shape->parts[stamp->part].size;

	if (shape->sizes_by_sequence)
		size = fm_distribution_size(
			shape->sizes, stamp->part,
			(uint16_t)fm_random_stream(shape->seed, stamp->sequence).state);
	return is_reply ? fm_reply_size(shape, stamp->part, size) : size;
}

/* Refuses what cannot be done with a GPU's memory, and says what is done differently. */
int fm_shape_check_gpu(const struct fm_task *task, const struct fm_shape *shape,
		       struct fm_notices *notices, struct fm_error *error);

void fm_shape_notice_unused(const struct fm_task *task, const struct fm_shape *shape,
			    struct fm_notices *notices);

void fm_shape_choose_sharing(const struct fm_task *task, const struct fm_grant *grant,
			     struct fm_shape *shape, struct fm_notices *notices);

/* Once the completion level is known. */
void fm_shape_choose_directions(const struct fm_task *task, const struct fm_grant *grant,
				struct fm_shape *shape, struct fm_notices *notices);

/* What a peer is given of `wanted`, so that an endpoint's queues do not grow with their number. */
uint32_t fm_shape_budget_depth(const struct fm_task *task, const struct fm_shape *shape,
			       uint32_t wanted);
uint32_t fm_shape_budget_receives(const struct fm_task *task, const struct fm_shape *shape,
				  uint32_t wanted);

/* The depth, and then the receives, that the settings ask for. */
uint32_t fm_shape_wanted_depth(const struct fm_task *task, const struct fm_shape *shape);
uint32_t fm_shape_wanted_receives(const struct fm_task *task, const struct fm_shape *shape);

/* Peers are dealt to the threads in turn, so some threads may get none that initiates. */
uint32_t fm_initiating_threads(const struct fm_task *task);

/* Lowers the depth and the receives until no queue can be overrun. */
int fm_shape_fit(const struct fm_task *task, const struct fm_grant *grant, struct fm_shape *shape,
		 struct fm_notices *notices, struct fm_error *error);

/* Once the peers' credits are known, and only if the agent's own receives limit some of them. */
void fm_shape_notice_receives(const struct fm_shape *shape, const char *agent,
			      struct fm_notices *notices);

/* A batch is posted whole, so it must fit the peer that has the fewest credits. */
void fm_shape_fit_batch(const struct fm_task *task, uint64_t credits, struct fm_shape *shape,
			struct fm_notices *notices);

/* Gives markers what room the queues have left. */
void fm_shape_fit_markers(const struct fm_task *task, const struct fm_grant *grant,
			  struct fm_shape *shape);

uint32_t fm_shape_most_markers(const struct fm_shape *shape);

enum { FM_SPARE_RECEIVES = 2, FM_SLACK_RECEIVES = 14 };

/* Tagged messages need a full set of receives of their own. */
static inline uint32_t fm_shape_receive_sets(const struct fm_shape *shape)
{
	return fm_op_in(FM_OP_TAGGED, shape->ops) ? 2 : 1;
}

static inline uint64_t fm_shape_peers_per_queue(const struct fm_shape *shape)
{
	return (uint64_t)shape->sharing.peers * shape->sharing.sides;
}

/* The most that one peer can have in flight. */
static inline uint32_t fm_shape_depth(const struct fm_shape *shape)
{
	return FM_MIN(shape->depth, shape->total_depth);
}

static inline bool fm_shape_sends_data(const struct fm_shape *shape,
				       const struct fm_peer_plan *plan)
{
	return plan->flow != FM_NO_FLOW && (plan->outgoing || shape->replies);
}

static inline bool fm_shape_takes_data(const struct fm_shape *shape,
				       const struct fm_peer_plan *plan)
{
	return plan->flow != FM_NO_FLOW && (!plan->outgoing || shape->replies);
}

/* Peers of one side use the same queues. With replies all send and receive, so all do. */
static inline unsigned fm_shape_side(const struct fm_shape *shape, const struct fm_peer_plan *plan)
{
	return plan->outgoing && !shape->replies;
}

static inline bool fm_shape_is_incast(const struct fm_shape *shape)
{
	return shape->drive == FM_DRIVE_STEPS && !shape->iterated.on;
}

static inline bool fm_shape_timed(const struct fm_shape *shape)
{
	return shape->kind != FM_LATENCY_NONE;
}

#endif
