/* A whole table in one process, over a real provider, with a thread to each member. */
#ifndef FABMARK_TEST_SST_GROUP_H
#define FABMARK_TEST_SST_GROUP_H

#include <stdatomic.h>

#include "fabmark/sst.h"

enum { TEST_MEMBERS = 3, TEST_WORDS = 700, TEST_STACKS = 6 };

#define TEST_PATIENCE (20 * FM_SECOND)

struct test_member {
	struct test_group *group;
	uint32_t row;
	struct fm_task task;
	struct fm_task_setup setup;
	struct fm_address_message opened; /* What it sent the leader. */
	struct fm_sst *table;
	const struct fm_sst_view *view;
	unsigned upcalls[TEST_MEMBERS];
	struct fm_sst_failure failure; /* The last. */
};

struct test_group {
	struct fm_offer offer;
	struct fm_clock clock;
	struct fm_sst_spec spec;
	struct fm_sst_field counter, words, meetings;
	struct fm_signals signals;
	uint32_t agents[TEST_MEMBERS];
	struct test_member members[TEST_MEMBERS];
	void (*script)(struct test_member *member);
	atomic_uint running;
	atomic_uint stage; /* For a script to order its members without the table. */
};

/* Fills in the spec, which a test may then change. */
void test_group_init(struct test_group *group, int stack);
void test_group_open(struct test_group *group, uint32_t row);
/* Forwards to a member what another has for it, as the leader would. */
int test_member_deliver(const struct test_member *from, struct test_member *to,
			struct fm_error *error);
void test_member_close(struct test_member *member);
/* A barrier of the live members. Their earlier puts then show. */
void test_member_meet_all(struct test_member *member);
/* Opens and connects all members, runs the script at each, and closes them. */
void test_group_run(struct test_group *group, void (*script)(struct test_member *member));

static inline uint64_t *test_words(const struct test_member *member, uint32_t row)
{
	return fm_sst_at(member->view, row, member->group->words.offset);
}

static inline uint64_t *test_counter(const struct test_member *member, uint32_t row)
{
	return fm_sst_at(member->view, row, member->group->counter.offset);
}

/* Check's own time limit ends a test that waits for ever. */
#define POLL_UNTIL(member, condition) \
	while (!(condition)) \
	fm_sst_poll((member)->table)

#endif
