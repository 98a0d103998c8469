/* One agent as a member of a table that runs a workload. */
#ifndef FABMARK_SST_WORKLOAD_H
#define FABMARK_SST_WORKLOAD_H

#include "engine/lifecycle.h"
#include "fabmark/sst.h"
#include "sst/round_tally.h"

enum {
	FM_SST_LEAST_PAYLOAD = 16, /* For --verify: a stamp, and a word that must agree with it. */
	FM_SST_MOST_PREDICATES = 3,
};

struct fm_sst_member;

struct fm_sst_workload {
	enum fm_latency_kind kind;
	const char *timed;
	bool shares_rounds; /* Every member counts the same rounds, so tallies must not be added. */
	/* Adds its fields to the layout, and sets put_bytes. May be NULL. */
	void (*lay_out)(struct fm_sst_member *member, struct fm_sst_layout *layout);
	struct fm_sst_predicate predicates[FM_SST_MOST_PREDICATES];
	/* Takes up the work of the lowest live member, after that one has changed. May be NULL. */
	void (*follow_leader)(struct fm_sst_member *member);
	void (*describe)(const struct fm_sst_member *member, struct fm_row_details *details);
};

extern const struct fm_sst_workload fm_sst_count, fm_sst_detect, fm_sst_multicast, fm_sst_silence;

struct fm_sst_member {
	struct fm_sst *table;
	const struct fm_sst_view *view;
	const struct fm_clock *clock;
	const struct fm_settings *settings;
	uint32_t leader, live; /* The lowest live row, and how many are live. */
	enum fm_thread_phase phase;
	struct fm_rounds rounds;
	uint64_t put_bytes;

	struct fm_sst_field stage; /* How far each member has come. */
	struct fm_sst_field payload, counter, received;
	uint64_t began_at;    /* Lock step: the current round. */
	uint64_t *sent_at;    /* Multicast: the message in each slot. */
	uint64_t rounds_base; /* Multicast: the rounds of senders that have failed. */

	const struct fm_task_setup *setup;
	const struct fm_sst_workload *workload;
	struct fm_sst_predicate *predicates;
	size_t predicate_count;
	struct fm_probe_wait probe_wait;
	uint64_t failure_timeout_ns;
	uint64_t starts_at; /* Of the warm-up, or FM_NEVER. */
	uint64_t progress, stuck_ns;
	uint64_t verified_bytes, retries_before;
	bool silent; /* It no longer polls. */
	bool excluded;
	bool spoilt; /* Data was wrong, so the figures must not be given. */
	struct fm_sst_failure *upcalls;
	uint32_t upcall_count;
	struct fm_failure failure;
};

#define FM_EACH_LIVE_ROW(row, view) \
	for (uint32_t row = 0; (row) < (view)->members; (row)++) \
		if (!(view)->frozen[row])

static inline uint64_t *fm_sst_member_words(const struct fm_sst_member *member, uint32_t row,
					    struct fm_sst_field field)
{
	return fm_sst_at(member->view, row, field.offset);
}

static inline uint32_t fm_sst_member_agent(const struct fm_sst_member *member, uint32_t row)
{
	return member->setup->task->members.agents[row];
}

static inline const char *fm_sst_member_name(const struct fm_sst_member *member, uint32_t row)
{
	return fm_task_peer_name(member->setup, fm_sst_member_agent(member, row));
}

/* For --verify: fills a payload in the member's own row with a pattern that names its version. */
void fm_sst_member_fill(struct fm_sst_member *member, struct fm_sst_range payload,
			uint64_t version);
/* Fails the member unless a payload in another row is wholly one of these versions. */
void fm_sst_member_verify(struct fm_sst_member *member, uint32_t row, struct fm_sst_range payload,
			  uint64_t least_version, uint64_t most_version);

/* Lists the predicates that --predicates adds, and then the workload's own. */
void fm_sst_member_list_predicates(struct fm_sst_member *member);
void fm_sst_member_upcall(const struct fm_sst_failure *failure, void *argument);
enum fm_thread_state fm_sst_member_step(void *state, uint32_t thread, struct fm_failure *failure);
void fm_sst_member_report(void *state, struct fm_report *report);

#endif
