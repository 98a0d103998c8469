/* A link is one end of a pair of endpoints. Data goes one way on it, and notes come back. */
#ifndef FABMARK_ENGINE_LINK_H
#define FABMARK_ENGINE_LINK_H

#include "engine/note.h"
#include "engine/payload.h"
#include "engine/shape.h"
#include "fabmark/histogram.h"
#include "fabmark/progress.h"
#include "fabmark/tally.h"

enum fm_slot_kind {
	FM_SLOT_PLAIN_RECEIVE, /* Its data need only be counted. */
	FM_SLOT_PLAIN_OP,
	FM_SLOT_RECEIVE,
	FM_SLOT_SLAB,
	FM_SLOT_OP,
	FM_SLOT_PING, /* A ping or a pong, whose own completion means nothing. */
	FM_SLOT_NOTE,
	FM_SLOT_MARKER,
	FM_SLOT_WARM_OP, /* A plain operation of the warm-up, still in flight in the window. */
};

/* The context of one transfer. */
struct fm_slot {
	struct fm_context context;
	enum fm_slot_kind kind;
	uint32_t injects;     /* Earlier injects, which its completion shows to have left. */
	struct fm_link *link; /* NULL in a shared inbox. */
	void *group; /* Its inbox, or an operation's link: kind and link in one comparison. */
	char *buffer;
	struct fm_slot *next;
	union {
		struct fm_transfer *transfer; /* Of a receive. */
		struct {
			struct fm_slot *unsignalled; /* Earlier operations that complete with it. */
			struct fm_tally *tally;
			uint64_t scheduled, posted;
			uint64_t sequence;
			uint64_t word; /* An atomic's remote word, or the bytes before a marker. */
			uint8_t part;
			uint8_t waits; /* For its completion, and perhaps for a receipt. */
			bool checking; /* Its write has completed, and it now carries the CHECK. */
			bool idle;
		};
	};
};

/* Equal buffers side by side. */
struct fm_area {
	size_t offset, stride;
	uint32_t count;
};

static inline size_t fm_area_at(const struct fm_area *area, uint64_t turn)
{
	return area->offset + (area->count > 1 ? turn % area->count * area->stride : 0);
}

/* Posted receives. */
struct fm_inbox {
	struct fm_memory memory;
	struct fm_area buffers;
	struct fm_transfer transfers[2]; /* Plain and tagged. */
	struct fm_slot *slots;
	uint32_t slot_count, untagged_count;
	size_t longest; /* Payload bytes of the longest message that may come. */
	bool slabs;
	bool rotates; /* Each new receive takes the next buffer of a working set. */
	uint64_t turn;
};

/* A link's own memory. The peer reaches the last three. */
struct fm_layout {
	struct fm_area notes, marker, sources, landing, readable, words;
	size_t size;
};

/* What an initiator remembers of an operation until the target has counted it. */
struct fm_sent {
	struct fm_tally *tally;
	struct fm_slot *waiting; /* For its receipt, or NULL. */
};

/* Variants of each part's transfer. */
enum { FM_VARIANT_QUIET = 1, FM_VARIANT_MORE = 2, FM_VARIANTS = 4 };

/* What a link may owe besides notes, which take the bits below these. */
enum {
	FM_OWES_VOLLEY = 1 << FM_NOTE_KINDS, /* A ping or pong that the provider refused. */
	FM_OWES_QUESTIONS =
		1 << FM_NOTE_SYNC | 1 << FM_NOTE_OPEN | 1 << FM_NOTE_CLOSE | 1 << FM_NOTE_TURN,
};

struct fm_link {
	/* Sending. */
	struct fm_transfer *transfers; /* FM_VARIANTS to each part. */
	char *source;
	struct fm_slot *free;
	uint32_t in_flight;	/* Entries of the send queue that may be in use, notes included. */
	uint32_t quiet;		/* Of those, the ones that no completion to come vouches for. */
	uint64_t posted;	/* Operations of all kinds. */
	uint64_t sent;		/* Those that the target will count. */
	uint64_t credits;	/* How far `sent` may run ahead of `position`. */
	uint64_t allowance;	/* Operations left in this batch window or incast round. */
	struct fm_tally *tally; /* `window` while measuring, else `unmeasured`. */
	struct fm_link *next_ready;
	bool ready;
	bool refused; /* The last post was. */
	bool outgoing;

	/* Both ends. */
	uint64_t position;   /* How many the target has counted, as far as this end knows. */
	uint64_t credit_due; /* At the target: the position at which to send a credit. */
	uint32_t owed, notes_out;
	bool pending;
	struct fm_link *next_pending;
	struct fm_slot *free_notes;
	struct fm_transfer note;

	/* The initiator's question. */
	bool unconfirmed, awaiting, answered;
	enum fm_note_kind question;
	uint64_t confirmations, confirmed_at;
	/* On a lossy link: the last question that is known to be past, and `sent` at the latest. */
	uint64_t past_question, sent_at_question;

	struct fm_slot *unsignalled, *checks;
	struct fm_sent *awaited; /* A ring, by sequence number. NULL for plain traffic. */
	uint64_t awaited_mask;
	/* Each has a tally per part. They lie in this order in one allocation. */
	struct fm_tally *warm, *scrap, *window;
	struct fm_tally *unmeasured;	   /* `warm`, and once the window has closed, `scrap`. */
	struct fm_histogram *flow_latency; /* NULL if there is only one flow. */
	uint64_t closed_at;

	/* With several flows: when its bytes arrived. */
	struct fm_progress arrivals;
	uint64_t sampled_bytes;
	uint64_t drained_at;		/* Of its warm-up. */
	bool loaded;			/* Its window opened with the warm-up still in flight. */
	uint64_t warm_sent;		/* `sent` at that time. */
	uint64_t *delivered_at_opening; /* Per part. */
	/*
	 * A marker is a write of one byte that completes on delivery. It shows that the plain
	 * writes before it have landed, which their own completions may not.
	 */
	struct fm_transfer marker;
	struct fm_slot *markers, *free_markers;
	uint64_t landed_bytes, marked_at, marker_period;

	/* The target's view. */
	uint64_t credit_step; /* How far the position moves between one credit and the next. */
	uint64_t credited, credited_at, asked, questions;
	uint32_t heard; /* A bit to each kind of note. */
	struct fm_sequencer *sequencer;
	struct fm_note next_note; /* Where the counts of a lossy link are kept. */
	uint64_t detail;	  /* Of the next note, at either end. */
	uint64_t round_goal;
	bool expecting; /* An incast's sink waits on this link. */
	struct fm_link *next_to_ping;
	const uint8_t *watched; /* The last byte of the landing buffer. */
	uint8_t mark;		/* What was last seen there. */

	/* The watchdog's. */
	uint64_t progress, quiet_since, nudge_at, patience;
	bool was_waiting;

	const struct fm_link_plan *plan;
	struct fm_lane *lane;
	uint32_t handle, peer_handle;
	uint64_t peer, secret;
	struct fm_domain *domain;
	struct fm_endpoint *endpoint;
	struct fm_inbox inbox;
	struct fm_memory memory;
	struct fm_layout layout, peer_layout;
	struct fm_region *regions, *peer_regions;
	uint32_t region_count;
	struct fm_slot *slots;
	uint32_t slot_count;	    /* Operations, which come first; the rest are notes. */
	char margin[FM_CACHE_LINE]; /* The next link may be another thread's. */
};

static inline bool fm_link_carries_data(const struct fm_link *link)
{
	return link->plan->flow != FM_NO_FLOW;
}

static inline bool fm_link_initiates(const struct fm_link *link)
{
	return link->plan->outgoing && fm_link_carries_data(link);
}

/* The lengths of a link's areas. */
struct fm_layout fm_layout_plan(const struct fm_share *share, const struct fm_shape *shape,
				const struct fm_link_plan *plan);
/* Sets the counts and buffers of an inbox that serves this many links like `plan`. */
void fm_inbox_plan(struct fm_inbox *inbox, const struct fm_share *share,
		   const struct fm_shape *shape, const struct fm_link_plan *plan, uint32_t links);

/* Allocates and registers. The link's plan, handle, domain and endpoint are set already. */
int fm_link_allocate(struct fm_link *link, const struct fm_share *share,
		     const struct fm_shape *shape, struct fm_error *error);
/* What the other end needs to know of this one. */
int fm_link_card(struct fm_link *link, const struct fm_shape *shape, json_t **card,
		 struct fm_error *error);
int fm_link_meet(struct fm_link *link, const struct fm_shape *shape, const json_t *card,
		 struct fm_error *error);
/* Prepares the transfers, once the endpoint is ready. */
void fm_link_arm(struct fm_link *link, const struct fm_shape *shape);
void fm_link_free(struct fm_link *link);

/* Posts the receives of a planned inbox. `link` is NULL for a shared one. */
int fm_inbox_open(struct fm_inbox *inbox, struct fm_endpoint *endpoint, struct fm_link *link,
		  const struct fm_share *share, const struct fm_shape *shape,
		  struct fm_error *error);
void fm_inbox_free(struct fm_inbox *inbox);

/* The stamp of the readable buffer that the read with this number fetches. */
static inline struct fm_stamp fm_readable_stamp(const struct fm_area *readable, uint64_t turn)
{
	return (struct fm_stamp){.sequence = 1 + turn % readable->count};
}

#endif
