/* The estimate of a plan's memory must not count what a run would never take. */
#include "fabmark/footprint.h"

#include <stdlib.h>

#include "planning.h"

enum { MEBIBYTE = 1 << 20 };

static struct fm_footprint footprint_of(const char *line, uint32_t agent,
					const struct fm_offer *offer)
{
	struct planning p = {0};

	ck_assert_msg(planning_from_flags(&p, line) == 0, "%s", p.error.text);

	struct fm_task *tasks = fm_entry_tasks(p.plan.points->entries, p.plan.agent_count);
	struct fm_footprint footprint = fm_task_footprint(&tasks[agent], offer);

	fm_tasks_free(tasks, p.plan.agent_count);
	planning_free(&p);
	return footprint;
}

START_TEST(only_an_initiator_has_a_backlog_and_it_holds_batches)
{
	const char *single = "bandwidth -s 8 --rate 1000/s --backlog 8388608";
	const char *batched = "bandwidth -s 8 --rate 1000/s --backlog 8388608 --batch 8";

	ck_assert_uint_eq(footprint_of(single, 0, NULL).own / MEBIBYTE, 128);
	ck_assert_uint_eq(footprint_of(single, 1, NULL).own / MEBIBYTE, 0);
	ck_assert_uint_eq(footprint_of(batched, 0, NULL).own / MEBIBYTE, 16);
}
END_TEST

START_TEST(receives_that_a_queue_has_no_room_for_cost_nothing)
{
	const char *line = "bandwidth -s 8 -q 2 --receives 4000";
	struct fm_offer offer = {
		.provider = "tcp", .endpoint = FM_ENDPOINT_MSG, .memory.per_receive = 1};

	ck_assert_uint_eq(footprint_of(line, 1, &offer).provider, 8004);
	offer.memory.most_receives = 1024;
	ck_assert_uint_eq(footprint_of(line, 1, &offer).provider, 2048);
}
END_TEST

START_TEST(a_plan_is_refused_only_if_no_endpoint_type_left_open_would_fit)
{
	static const char *const flags[] = {"", "-e rdm", "-e msg", "--endpoint-per flow"};
	char *line = fm_format("bandwidth --pattern all-to-all --agents 40 -s 1GiB %s", flags[_i]);
	struct planning p = {0};

	ck_assert_int_eq(planning_from_flags(&p, line), _i < 2 ? 0 : -1);
	planning_free(&p);
	free(line);
}
END_TEST

START_TEST(a_table_in_shared_memory_has_an_endpoint_per_peer)
{
	struct fm_offer offer = {.endpoint = FM_ENDPOINT_RDM, .ops = FM_OPS_WRITE};

	offer.medium = FM_MEDIUM_IP;
	ck_assert_uint_eq(footprint_of("sst --agents 6", 0, &offer).endpoints, 1);
	offer.medium = FM_MEDIUM_MEMORY;
	ck_assert_uint_eq(footprint_of("sst --agents 6", 0, &offer).endpoints, 5);
}
END_TEST

FM_SUITE(footprint)
{
	tcase_add_test(tests, a_table_in_shared_memory_has_an_endpoint_per_peer);
	tcase_add_test(tests, only_an_initiator_has_a_backlog_and_it_holds_batches);
	tcase_add_test(tests, receives_that_a_queue_has_no_room_for_cost_nothing);
	tcase_add_loop_test(tests, a_plan_is_refused_only_if_no_endpoint_type_left_open_would_fit,
			    0, 4);
}
