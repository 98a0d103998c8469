/* One agent as a member of a table that runs a workload. */
#ifndef FABMARK_SST_MEMBER_H
#define FABMARK_SST_MEMBER_H

#include "fabmark/sst.h"
#include "fabmark/task.h"
#include "sst/rounds.h"

struct fm_sst_member;

struct fm_sst_workload {
	enum fm_latency_kind kind;
	const char *timed;
	bool shares_rounds; /* Every member counts the same rounds, so tallies must not be added. */
	/* Adds its fields to the layout, and sets put_bytes. */
	void (*lay_out)(struct fm_sst_member *member, struct fm_sst_layout *layout);
	/* Adds its predicates, and begins. */
	void (*start)(struct fm_sst_member *member);
	/* Takes up the work of the lowest live member, after that one has changed. May be NULL. */
	void (*follow_leader)(struct fm_sst_member *member);
	void (*describe)(const struct fm_sst_member *member, json_t *details);
};

extern const struct fm_sst_workload fm_sst_count, fm_sst_detect, fm_sst_multicast, fm_sst_stopping;

enum fm_sst_member_phase {
	FM_MEMBER_NEW,
	FM_MEMBER_PROBING,
	FM_MEMBER_READY,
	FM_MEMBER_DELAYED,
	FM_MEMBER_WORKING,
	FM_MEMBER_HELPING, /* Its window is over, but the others' rounds still need it. */
	FM_MEMBER_DONE,
	FM_MEMBER_SILENT,
	FM_MEMBER_FAILED,
};

struct fm_sst_member {
	struct fm_sst *table;
	const struct fm_sst_view *view;
	const struct fm_clock *clock;
	const struct fm_settings *settings;
	uint32_t leader, live; /* The lowest live row, and how many are live. */
	enum fm_sst_member_phase phase;
	struct fm_rounds rounds;
	uint64_t put_bytes;

	struct fm_sst_field finished;
	struct fm_sst_field payload, counter, received;
	uint64_t began_at;    /* Lock step: the current round. */
	uint64_t *sent_at;    /* Multicast: the message in each slot. */
	uint64_t rounds_base; /* Multicast: the rounds of senders that have failed. */

	const struct fm_task_setup *setup;
	const struct fm_sst_workload *workload;
	uint64_t failure_timeout_ns;
	uint64_t start_at;
	uint64_t progress, stuck_ns;
	uint32_t awaited_row;	/* While connecting and probing. */
	uint64_t seen_progress; /* signals->progress at the last look. */
	uint64_t verified_bytes, retries_before;
	bool excluded;
	bool spoilt; /* Data was wrong, so the figures must not be given. */
	struct fm_upcall {
		uint32_t row;
		uint64_t silence_ns;
		const char *cause;
	} * upcalls;
	uint32_t upcall_count;
	struct fm_failure failure;
};

#define FM_EACH_LIVE_ROW(row, view) \
	for (uint32_t row = 0; (row) < (view)->members; (row)++) \
		if (!(view)->frozen[row])

static inline uint64_t *fm_sst_member_words(const struct fm_sst_member *member, uint32_t row,
					    struct fm_sst_field field)
{
	return fm_sst_at(member->view, row, field);
}

static inline uint32_t fm_sst_member_agent(const struct fm_sst_member *member, uint32_t row)
{
	return member->setup->task->members.agents[row];
}

static inline const char *fm_sst_member_name(const struct fm_sst_member *member, uint32_t row)
{
	return fm_task_peer_name(member->setup, fm_sst_member_agent(member, row));
}

static inline void fm_sst_member_whenever(struct fm_sst_member *member, fm_sst_test_fn *test,
					  fm_sst_trigger_fn *trigger)
{
	fm_sst_when(fm_sst_predicates(member->table), FM_SST_RECURRENT, test, trigger, member);
}

/* Checks a payload in another member's row, and fails this member if it is wrong. */
void fm_sst_member_verify(struct fm_sst_member *member, uint32_t row, struct fm_sst_range payload,
			  uint64_t least_version, uint64_t most_version);

/* Waits for a row to connect or answer. Progress by anyone renews the wait. */
void fm_sst_member_await(struct fm_sst_member *member, uint32_t row);

void fm_sst_member_upcall(const struct fm_sst_failure *failure, void *argument);
enum fm_thread_state fm_sst_member_step(void *state, uint32_t thread, struct fm_failure *failure);
void fm_sst_member_report(void *state, json_t *report);

#endif
