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

#include "fabmark/clock.h"
#include "fabmark/fabric.h"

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

/* From one row to the next: whole cache lines. */
size_t fm_sst_layout_stride(const struct fm_sst_layout *layout);

static inline struct fm_sst_range fm_sst_whole_row(const struct fm_sst_layout *layout)
{
	return (struct fm_sst_range){0, (uint32_t)layout->size};
}

static inline struct fm_sst_range fm_sst_whole_field(struct fm_sst_field field)
{
	return (struct fm_sst_range){field.offset, field.element_size * field.count};
}

static inline struct fm_sst_range fm_sst_element(struct fm_sst_field field, uint32_t index)
{
	return (struct fm_sst_range){field.offset + field.element_size * index, field.element_size};
}

/* Some members, by row. NULL stands for all. The caller's own and frozen rows are passed over. */
struct fm_sst_group {
	const uint32_t *rows;
	uint32_t count;
};

struct fm_sst_failure {
	uint32_t row;
	uint64_t silence_ns; /* Since the member was last heard. */
	const char *cause;
	/* This member had itself been stopped for so long that the others will have frozen it. */
	bool excluded;
};

struct fm_sst_spec {
	const struct fm_offer *offer;
	const struct fm_clock *clock; /* Outlives the table. */
	struct fm_sst_layout layout;
	uint32_t members, self;
	/* Frozen from the start, with no upcall; NULL for none. */
	const struct fm_sst_group *failed;
	uint64_t failure_timeout_ns;
	uint64_t tx_size, rx_size; /* 0 to leave them to the table. */
	const char *traffic_class; /* As in struct fm_needs. */
	bool crowded;		   /* Yield the CPU whenever idle. */
	/* Called once for each member that gets frozen, from fm_sst_poll, before any predicate. */
	void (*upcall)(const struct fm_sst_failure *failure, void *argument);
	void *argument;
};

struct fm_sst;

/* Uses one-sided writes if the offer has them, and messages otherwise. All rows start zeroed. */
int fm_sst_open(const struct fm_sst_spec *spec, struct fm_sst **table, struct fm_error *error);
/* Takes NULL. Closing can hurt a member that still sends, so agree on it first. */
void fm_sst_close(struct fm_sst *table);

/* Each pair of members that are not frozen swaps introductions, by any means. */
int fm_sst_introduce(struct fm_sst *table, uint32_t to, json_t **introduction,
		     struct fm_error *error);
int fm_sst_meet(struct fm_sst *table, uint32_t from, const json_t *introduction,
		struct fm_error *error);
/* Then all call this until it gives 1. It gives 0 while row *waiting_for is not connected. */
int fm_sst_connect(struct fm_sst *table, uint32_t *waiting_for, struct fm_error *error);

/* What there is to read. It stays valid, and current, until the table is closed. */
struct fm_sst_view {
	char *rows;
	size_t stride;
	uint32_t members, self;
	bool *frozen;
	uint64_t now; /* The clock as of a few dozen polls ago. */
	bool over_messages;
	uint64_t retries, retransmissions;
	size_t buffer_bytes;
	const struct fm_grant *grant;
	struct fm_size_grant cq;
};

const struct fm_sst_view *fm_sst_view(const struct fm_sst *table);

static inline void *fm_sst_at(const struct fm_sst_view *view, uint32_t row,
			      struct fm_sst_field field)
{
	return view->rows + row * view->stride + field.offset;
}

/*
 * Sends a copy of part of the caller's row. Members with room get it at once. It waits for those
 * without, and freezes any that makes no room in two failure timeouts. Gives false, and sends
 * nothing, for a range or a member outside the table.
 */
bool fm_sst_put(struct fm_sst *table, struct fm_sst_range range, const struct fm_sst_group *to);

/* Also waits until each member shows the put, and freezes those that do not in time. */
bool fm_sst_put_with_completion(struct fm_sst *table, struct fm_sst_range range,
				const struct fm_sst_group *to, uint64_t timeout_ns);

/* The puts between these two travel together, as far as they fit. */
void fm_sst_hold(struct fm_sst *table);
void fm_sst_release(struct fm_sst *table);

/*
 * Waits until every member of the group has entered a barrier with this one, or is frozen. Puts
 * made before it then show, both ways. It gives false if time runs out, and stays entered:
 * fm_sst_barrier_passed tells, between polls, when it is over.
 */
bool fm_sst_barrier(struct fm_sst *table, const struct fm_sst_group *with, uint64_t timeout_ns);
bool fm_sst_barrier_passed(const struct fm_sst *table, const struct fm_sst_group *with,
			   uint32_t *waiting_for);

/*
 * Moves data and heartbeats, makes upcalls and evaluates each predicate once. Gives false if there
 * was nothing to do. A member that stops calling it goes silent. Not for use in a trigger.
 */
bool fm_sst_poll(struct fm_sst *table);

/*
 * From now on, a member that is silent for the failure timeout is frozen. Call it once all are
 * polling, on the thread that polls. Over shared memory that thread then gets SIGRTMIN regularly.
 */
int fm_sst_watch(struct fm_sst *table, struct fm_error *error);

/* The row keeps its last values, and nothing more passes either way. Ignores the caller's own. */
void fm_sst_freeze(struct fm_sst *table, uint32_t row);

/* A pass takes the kinds in this order, and those of a kind in the order they were added. */
enum fm_sst_firing {
	FM_SST_ONCE,	   /* Fires once and is removed. */
	FM_SST_RECURRENT,  /* Fires in every pass while it is true. */
	FM_SST_TRANSITION, /* Fires when it turns true. It starts out false. */
	FM_SST_FIRINGS,
};

/* A test only reads. A trigger may put, wait, freeze, and add or remove any predicate. */
typedef bool fm_sst_test_fn(void *argument);
typedef void fm_sst_trigger_fn(void *argument);

struct fm_sst_predicates;

/* Passes are made only between a start and a stop. */
struct fm_sst_predicates *fm_sst_predicates(struct fm_sst *table);
void fm_sst_start_predicates(struct fm_sst_predicates *predicates);
void fm_sst_stop_predicates(struct fm_sst_predicates *predicates);

/* Gives a handle, which is never 0 or used again. The next pass is the first to test it. */
uint64_t fm_sst_when(struct fm_sst_predicates *predicates, enum fm_sst_firing firing,
		     fm_sst_test_fn *test, fm_sst_trigger_fn *trigger, void *argument);

/* Both give false if the predicate is gone. A firing runs all the triggers it started with. */
bool fm_sst_add_trigger(struct fm_sst_predicates *predicates, uint64_t handle,
			fm_sst_trigger_fn *trigger, void *argument);
bool fm_sst_remove(struct fm_sst_predicates *predicates, uint64_t handle);

#endif
