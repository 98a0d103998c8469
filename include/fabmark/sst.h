/*
 * A shared state table. Every member holds all rows, changes only its own, and puts changes to the
 * others, where predicates over the whole table fire triggers.
 *
 * One thread at a time uses a table, and other members' rows change only inside its calls. A put
 * shows whole or not at all, and after all earlier puts from the same member. A predicate may miss
 * values that were overwritten, and there is no order between different members' puts.
 */
#ifndef FABMARK_SST_H
#define FABMARK_SST_H

#include "fabmark/task.h"

enum { FM_SST_MAX_ROW = 32 << 20 };

/* The same at every member, or they refuse each other. Starts zeroed. */
struct fm_sst_layout {
	uint64_t size; /* Past FM_SST_MAX_ROW, no table opens with it. */
	uint64_t fingerprint;
};

struct fm_sst_field {
	uint32_t offset, element_size, count;
};

struct fm_sst_range {
	uint32_t offset, length;
};

/* Adds a field after the others, on an 8-byte boundary. A scalar has a count of 1. */
struct fm_sst_field fm_sst_layout_add(struct fm_sst_layout *layout, const char *name,
				      uint64_t element_size, uint64_t count);

static inline struct fm_sst_range fm_sst_whole_field(struct fm_sst_field field)
{
	return (struct fm_sst_range){field.offset, field.element_size * field.count};
}

/* A member that has been frozen: its row keeps its last values, and nothing more passes. */
struct fm_sst_failure {
	uint32_t row;
	uint64_t silence_ns; /* Since the member was last heard. */
	const char *cause;   /* Valid until the table is closed. */
	/* This member had itself been stopped for so long that the others will have frozen it. */
	bool excluded;
};

struct fm_sst_spec {
	const struct fm_task_setup *setup; /* Its task's members have the rows, in order. */
	struct fm_sst_layout layout;
	uint64_t failure_timeout_ns;
	/* Called once per member that gets frozen, from fm_sst_poll, before any predicate. */
	void (*upcall)(const struct fm_sst_failure *failure, void *argument);
	void *argument; /* Also that of every predicate. */
};

struct fm_sst;

/*
 * These four do as open, deliver, connect and close of a struct fm_task_kind. A table uses
 * one-sided writes if the offer has them, and messages otherwise. All rows start zeroed.
 */
int fm_sst_open(const struct fm_sst_spec *spec, struct fm_sst **opened,
		struct fm_address_message *addresses, struct fm_error *error);
int fm_sst_deliver(struct fm_sst *table, uint32_t from, const json_t *body, const json_t *detail,
		   struct fm_error *error);
int fm_sst_connect(struct fm_sst *table, uint32_t *waiting_for, struct fm_error *error);
void fm_sst_close(struct fm_sst *table);

/* What there is to read. It stays valid, and current, until the table is closed. */
struct fm_sst_view {
	char *rows;
	size_t stride; /* Whole cache lines. */
	uint32_t members, self;
	bool *frozen;
	bool upcalls_due; /* A row is frozen, and the next poll will say why. */
	uint64_t now;	  /* The clock as of a few dozen polls ago. */
	bool over_messages;
	uint64_t retries, retransmissions;
	size_t buffer_bytes;
	uint32_t endpoints;
	const struct fm_grant *grant;
	struct fm_size_grant cq;
};

const struct fm_sst_view *fm_sst_view(const struct fm_sst *table);

static inline void *fm_sst_at(const struct fm_sst_view *view, uint32_t row, uint32_t offset)
{
	return view->rows + row * view->stride + offset;
}

/*
 * Sends a copy of part of the caller's row to every live member, or to one. Members with room get
 * it at once. It waits for the others, and freezes any that makes no room in two failure timeouts.
 */
void fm_sst_put(struct fm_sst *table, struct fm_sst_range range);
void fm_sst_put_to(struct fm_sst *table, struct fm_sst_range range, uint32_t row);

/* The puts between these two travel together, as far as they fit. */
void fm_sst_hold(struct fm_sst *table);
void fm_sst_release(struct fm_sst *table);

/* The trigger runs in every poll in which the test is true. A test only reads. */
struct fm_sst_predicate {
	bool (*test)(void *argument);
	void (*trigger)(void *argument);
};

/* Replaces the predicates, of which there are none at first. The caller keeps the array. */
void fm_sst_set_predicates(struct fm_sst *table, const struct fm_sst_predicate *predicates,
			   size_t count);

/*
 * Moves data and heartbeats, makes upcalls and evaluates each predicate once, in order. A member
 * that stops calling it goes silent. Not for use in a trigger.
 */
void fm_sst_poll(struct fm_sst *table);

/*
 * From now on, a member that is silent for the failure timeout is frozen. Call it once all are
 * polling, on the thread that polls. Over shared memory that thread then gets SIGRTMIN regularly.
 */
int fm_sst_watch(struct fm_sst *table, struct fm_error *error);

/*
 * Whether a member opens a queue and an endpoint per peer. In shared memory, a member that dies
 * during a post ruins the queue that it was in.
 */
static inline bool fm_sst_isolates_peers(const struct fm_offer *offer)
{
	return fm_op_in(FM_OP_WRITE, offer->ops) && offer->medium == FM_MEDIUM_MEMORY;
}

#endif
