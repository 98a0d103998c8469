/* The context of one transfer, which comes back in its completion. */
#ifndef FABMARK_ENGINE_SLOT_H
#define FABMARK_ENGINE_SLOT_H

#include "fabmark/fabric.h"
#include "fabmark/tally.h"

enum fm_slot_kind {
	FM_SLOT_PLAIN_RECEIVE, /* Its data is not looked at. */
	FM_SLOT_PLAIN_OP,
	FM_SLOT_RECEIVE,
	FM_SLOT_MULTI_RECEIVE,
	FM_SLOT_OP,
	FM_SLOT_PING, /* A ping, a pong or a reply, whose own completion means nothing. */
	FM_SLOT_CONTROL,
	FM_SLOT_MARKER,
	FM_SLOT_CALL,	 /* A request, or all of a call that fans out. */
	FM_SLOT_WARM_OP, /* A plain operation of the warm-up, still in flight in the window. */
};

struct fm_slot {
	struct fm_context context;
	enum fm_slot_kind kind;
	uint32_t injects;     /* Earlier injects, which its completion shows to have left. */
	struct fm_peer *peer; /* NULL in a pool that takes the data of several peers. */
	void *group; /* Its pool, or an operation's peer: kind and peer in one comparison. */
	char *buffer;
	struct fm_slot *next;
	union {
		struct fm_transfer *transfer; /* Of a receive. */
		struct {
			union {
				struct fm_slot *unsignalled; /* Operations that complete with it. */
				struct fm_slot *call; /* Of a request that is one of several. */
			};
			struct fm_tally *tally;
			uint64_t scheduled, posted;
			uint64_t sequence;
			/* An atomic's word, bytes before a marker, or a call's requests. */
			uint64_t word;
			uint32_t size; /* Only of a request, and where sizes are drawn. */
			uint8_t part;
			uint8_t waits; /* For its completion, and perhaps for a receipt. */
			union {
				bool checking; /* Its write has landed, and it carries the CHECK. */
				bool lost;     /* A call. */
			};
			bool idle;
		};
	};
};

/* A receive uses no more of its slot than this, so a pool packs them closer. */
enum { FM_RECEIVE_SLOT_BYTES = offsetof(struct fm_slot, transfer) + sizeof(struct fm_transfer *) };

#endif
