/* The table's interface. Row 0 usually acts, and the others check what they see. */
#include <string.h>

#include "sst/replica.h"
#include "sst/workload.h"
#include "sst_group.h"
#include "unit.h"

static void set_row(struct test_member *member, uint64_t value)
{
	*test_counter(member, member->row) = value;
	for (size_t i = 0; i < TEST_WORDS; i++)
		test_words(member, member->row)[i] = value;
}

static void put_counter(struct test_member *member, uint64_t value)
{
	*test_counter(member, member->row) = value;
	fm_sst_put(member->table, fm_sst_whole_field(member->group->counter));
}

static void put_row(struct test_member *member)
{
	fm_sst_put(member->table,
		   (struct fm_sst_range){0, (uint32_t)member->group->spec.layout.size});
}

static void put_parts(struct test_member *member)
{
	const struct test_group *group = member->group;
	unsigned char expected[8 * TEST_WORDS] = {0};

	ck_assert_uint_eq((uintptr_t)test_counter(member, 1) % FM_CACHE_LINE, 0);
	if (member->row == 0) {
		set_row(member, UINT64_MAX);
		fm_sst_put(member->table, (struct fm_sst_range){group->words.offset + 8 * 5, 8});
		fm_sst_put(member->table,
			   (struct fm_sst_range){group->words.offset + 8 * 9 + 3, 11});
		*test_counter(member, 0) = 7;
		fm_sst_put_to(member->table, fm_sst_whole_field(group->counter), 2);
	}
	test_member_meet_all(member);
	memset(expected + 8 * 5, 0xff, 8);
	memset(expected + 8 * 9 + 3, 0xff, 11);
	if (member->row != 0) {
		ck_assert(memcmp(test_words(member, 0), expected, sizeof(expected)) == 0);
		ck_assert_uint_eq(*test_counter(member, 0), member->row == 2 ? 7 : 0);
	}
	test_member_meet_all(member);
}

enum { FLOOD = 300 };

static void check_whole_and_in_order(const struct test_member *member, uint32_t row)
{
	const uint64_t *words = test_words(member, row);

	if (words[0] - *test_counter(member, row) > 1)
		ck_abort_msg("a counter and the words before it are out of order");
	for (size_t i = 0; i < TEST_WORDS; i++)
		if (words[i] != words[0])
			ck_abort_msg("a put showed in part");
}

/* All put far more than a ring holds, at once, so each waits for credit from one that waits. */
static void flood(struct test_member *member)
{
	uint32_t next = (member->row + 1) % TEST_MEMBERS;

	for (uint64_t value = 1; value <= FLOOD; value++) {
		set_row(member, value);
		if (value % 7 == 0)
			fm_sst_hold(member->table);
		fm_sst_put(member->table, fm_sst_whole_field(member->group->words));
		for (uint64_t i = 0; i <= (value % 50 == 0 ? 100 : 0); i++)
			put_counter(member, value);
		fm_sst_release(member->table);
		check_whole_and_in_order(member, next);
	}
	test_member_meet_all(member);
	for (uint32_t row = 0; row < TEST_MEMBERS; row++)
		ck_assert_uint_eq(test_words(member, row)[TEST_WORDS - 1], FLOOD);
	test_member_meet_all(member);
}

static bool holds_token(void *argument)
{
	const struct test_member *member = argument;
	uint64_t before = *test_counter(member, (member->row + TEST_MEMBERS - 1) % TEST_MEMBERS);

	return before + (member->row == 0) > *test_counter(member, member->row);
}

static void pass_token(void *argument)
{
	struct test_member *member = argument;

	put_counter(member, *test_counter(member, member->row) + 1);
}

/* It comes after pass_token in the same poll, so it never finds the token here. */
static void keep_token(void *argument)
{
	(void)argument;
	ck_abort_msg("predicates ran out of order");
}

static void pass_a_token(struct test_member *member)
{
	const struct fm_sst_predicate predicates[] = {{holds_token, pass_token},
						      {holds_token, keep_token}};

	put_counter(member, 0);
	test_member_meet_all(member);
	fm_sst_set_predicates(member->table, predicates, FM_COUNT(predicates));
	POLL_UNTIL(member, *test_counter(member, member->row) == 20);
	fm_sst_set_predicates(member->table, NULL, 0);
	test_member_meet_all(member);
	fm_sst_poll(member->table);
	ck_assert_uint_eq(*test_counter(member, member->row), 20);
}

static void freeze_a_live_member(struct test_member *member)
{
	if (member->row == 2) {
		member->group->stage++;
		POLL_UNTIL(member, member->group->stage == 3);
		put_counter(member, 21);
		member->group->stage++;
		POLL_UNTIL(member, member->group->stage == 6);
		ck_assert_uint_eq(*test_counter(member, 0), 20);
		return;
	}
	POLL_UNTIL(member, member->group->stage >= 1);
	fm_sst_freeze(member->table, &member->table->peers[2], "a test");
	fm_sst_freeze(member->table, &member->table->peers[2], "a test");
	member->group->stage++;
	POLL_UNTIL(member, member->group->stage >= 4);
	put_counter(member, 22);
	test_member_meet_all(member);
	fm_sst_poll(member->table);
	ck_assert(member->view->frozen[2] && !member->view->frozen[member->row]);
	ck_assert_uint_eq(*test_counter(member, 2), 20);
	ck_assert_uint_eq(*test_counter(member, 1 - member->row), 22);
	ck_assert(member->upcalls[0] + member->upcalls[1] == 0 && member->upcalls[2] == 1);
	member->group->stage++;
}

static void use_everything(struct test_member *member)
{
	const struct fm_offer *offer = &member->group->offer;
	bool per_peer = offer->endpoint == FM_ENDPOINT_MSG || offer->medium == FM_MEDIUM_MEMORY;

	ck_assert_uint_eq(member->view->endpoints, per_peer ? TEST_MEMBERS - 1 : 1);
	ck_assert_uint_eq(member->opened.addresses.count, member->view->endpoints);
	put_parts(member);
	if (member->row == 0) {
		set_row(member, 0);
		put_row(member);
	}
	test_member_meet_all(member);
	flood(member);
	pass_a_token(member);
	freeze_a_live_member(member);
}

START_TEST(puts_predicates_and_freezing)
{
	struct test_group group;

	test_group_init(&group, _i);
	test_group_run(&group, use_everything);
}
END_TEST

static void stop_polling_until(struct test_member *member, unsigned stage)
{
	while (member->group->stage < stage)
		fm_sleep(FM_MILLISECOND);
}

/* Row 0 finds out by a put that finds no room, and row 1 by the silence. */
static void notice_a_stopped_member(struct test_member *member)
{
	const struct fm_sst_spec *spec = &member->group->spec;
	struct fm_error error;

	if (member->row != 0)
		ck_assert_int_eq(fm_sst_watch(member->table, &error), 0);
	if (member->row == 2) {
		member->group->stage++;
		stop_polling_until(member, 3);
		POLL_UNTIL(member, member->upcalls[0] == 1);
		ck_assert(member->failure.excluded);
		return;
	}
	POLL_UNTIL(member, member->group->stage > 0);
	while (member->row == 0 && !member->view->frozen[2])
		put_row(member);
	POLL_UNTIL(member, member->upcalls[2] > 0);
	ck_assert(!member->failure.excluded);
	if (member->row == 1)
		ck_assert_uint_ge(member->failure.silence_ns, spec->failure_timeout_ns);
	ck_assert_str_eq(member->failure.cause, member->row == 0 ? "it did not take a put in time"
								 : "its heartbeats stopped");
	test_member_meet_all(member);
	ck_assert(member->upcalls[0] + member->upcalls[1] == 0 && member->upcalls[2] == 1);
	member->group->stage++;
}

START_TEST(a_stopped_member_is_frozen_and_finds_out)
{
	struct test_group group;

	test_group_init(&group, _i);
	group.spec.failure_timeout_ns = 600 * FM_MILLISECOND;
	test_group_run(&group, notice_a_stopped_member);
}
END_TEST

START_TEST(members_with_different_layouts_refuse_each_other)
{
	struct test_group group;
	struct test_member *members = group.members;
	struct fm_error error;

	test_group_init(&group, 1);
	test_group_open(&group, 0);
	test_group_open(&group, 1);
	fm_sst_layout_add(&group.spec.layout, "extra", 1, 1);
	test_group_open(&group, 2);
	ck_assert_int_eq(test_member_deliver(&members[0], &members[2], &error), -1);
	ck_assert_ptr_nonnull(strstr(error.text, "differs in fields"));
	ck_assert_int_eq(test_member_deliver(&members[0], &members[1], &error), 0);
	ck_assert_int_eq(test_member_deliver(&members[0], &members[1], &error), -1);
	ck_assert_ptr_nonnull(strstr(error.text, "not expected"));
	members[1].task.agent = 100;
	ck_assert_int_eq(test_member_deliver(&members[1], &members[0], &error), -1);
	members[1].task.agent = group.agents[1];
	json_object_del(members[1].opened.addresses.items->body, "table");
	ck_assert_int_eq(test_member_deliver(&members[1], &members[0], &error), -1);
	ck_assert_ptr_nonnull(strstr(error.text, "malformed"));
	for (uint32_t row = 0; row < TEST_MEMBERS; row++)
		test_member_close(&members[row]);
}
END_TEST

/* As when it was stopped until after the window: it must not pass for the last survivor. */
START_TEST(a_member_finishes_only_after_its_upcalls)
{
	uint64_t stages[2] = {UINT64_MAX, 0};
	struct fm_sst_view view = {.rows = (char *)stages,
				   .stride = sizeof(*stages),
				   .members = 2,
				   .frozen = (bool[]){false, true},
				   .upcalls_due = true};
	struct fm_sst_member member = {
		.view = &view,
		.settings = &(struct fm_settings){.timeout_ns = FM_SECOND},
		.setup = &(struct fm_task_setup){.signals = &(struct fm_signals){0}},
		.phase = FM_PHASE_FINISH,
		.silent = true, /* It has no table to poll. */
	};
	struct fm_failure failure;

	ck_assert_int_eq(fm_sst_member_step(&member, 0, &failure), FM_THREAD_READY);
}
END_TEST

static ssize_t wait_for_lock(void *queue, struct fm_completion *completions, size_t count)
{
	(void)completions;
	(void)count;
	while (atomic_load((atomic_bool *)queue))
		fm_sleep(FM_MILLISECOND);
	return FM_AGAIN;
}

START_TEST(a_guard_leaves_only_a_call_that_never_returns)
{
	atomic_bool locked = false;
	struct fm_cq_reader reader = {.read = wait_for_lock, .queue = &locked};
	struct fm_guard guard = {0};
	struct fm_error error;

	ck_assert_int_eq(fm_guard_arm(&guard, 16 * FM_MILLISECOND, &error), 0);
	for (int i = 0; i < 4; i++) {
		locked = i % 2;
		ck_assert_int_eq(fm_guarded_poll(&reader, NULL, 0), locked ? FM_WEDGED : FM_AGAIN);
		fm_sleep(30 * FM_MILLISECOND);
	}
	fm_guard_disarm(&guard);
}
END_TEST

FM_SUITE(sst_table)
{
	tcase_add_loop_test(tests, puts_predicates_and_freezing, 0, TEST_STACKS);
	tcase_add_loop_test(tests, a_stopped_member_is_frozen_and_finds_out, 0, 3);
	tcase_add_test(tests, members_with_different_layouts_refuse_each_other);
	tcase_add_test(tests, a_member_finishes_only_after_its_upcalls);
	tcase_add_test(tests, a_guard_leaves_only_a_call_that_never_returns);
}
