#include "sst_group.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "unit.h"

static const struct {
	const char *stack;
	enum fm_endpoint_type endpoint;
	bool hides_writes;
} stacks[TEST_STACKS] = {
	{"shm", FM_ENDPOINT_RDM, false},     {"udp", FM_ENDPOINT_DGRAM, false},
	{"tcp", FM_ENDPOINT_MSG, false},     {"tcp", FM_ENDPOINT_RDM, false},
	{"sockets", FM_ENDPOINT_RDM, false}, {"tcp", FM_ENDPOINT_MSG, true},
};

static void find_offer(int stack, struct fm_offer *found)
{
	struct fm_topology *topology = NULL;
	struct fm_offers offers = {0};
	struct fm_error error;

	fm_fabric_prepare_process();
	ck_assert_msg(fm_topology_load(NULL, &topology, &error) == 0 &&
			      fm_survey(topology, &offers, &error) == 0,
		      "%s", error.text);
	for (size_t i = offers.count; i-- > 0;) {
		const struct fm_offer *offer = &offers.items[i];

		if (fm_offer_matches(offer, stacks[stack].stack) &&
		    offer->endpoint == stacks[stack].endpoint &&
		    (offer->medium == FM_MEDIUM_MEMORY || strcmp(offer->address, "127.0.0.1") == 0))
			*found = *offer;
	}
	free(offers.items);
	fm_topology_free(topology);
	ck_assert_msg(found->ops != 0, "%s is not offered on loopback", stacks[stack].stack);
	if (stacks[stack].hides_writes)
		found->ops = FM_OP_BIT(FM_OP_SEND);
}

static void count_upcall(const struct fm_sst_failure *failure, void *argument)
{
	struct test_member *member = argument;

	member->upcalls[failure->row]++;
	member->failure = *failure;
}

void test_group_init(struct test_group *group, int stack)
{
	*group = (struct test_group){.clock.read = fm_monotonic, .agents = {7, 2, 4}};
	find_offer(stack, &group->offer);
	group->spec = (struct fm_sst_spec){
		.failure_timeout_ns = TEST_PATIENCE,
		.upcall = count_upcall,
	};
	group->counter = fm_sst_layout_add(&group->spec.layout, "counter", sizeof(uint64_t), 1);
	group->words =
		fm_sst_layout_add(&group->spec.layout, "words", sizeof(uint64_t), TEST_WORDS);
	group->meetings = fm_sst_layout_add(&group->spec.layout, "meetings", sizeof(uint64_t), 1);
}

static void beat(void *argument)
{
	(void)argument;
}

void test_group_open(struct test_group *group, uint32_t row)
{
	struct test_member *member = &group->members[row];
	struct fm_error error;

	*member = (struct test_member){.group = group, .row = row};
	member->task.agent = group->agents[row];
	member->task.members =
		(struct fm_agent_list){.agents = group->agents, .count = TEST_MEMBERS};
	member->setup = (struct fm_task_setup){.task = &member->task,
					       .offer = &group->offer,
					       .clock = &group->clock,
					       .signals = &group->signals,
					       .crowded = true,
					       .beat = beat};
	FM_INIT(fm_address_message, &member->opened);
	group->spec.setup = &member->setup;
	group->spec.argument = member;
	ck_assert_msg(fm_sst_open(&group->spec, &member->table, &member->opened, &error) == 0, "%s",
		      error.text);
	member->view = fm_sst_view(member->table);
}

int test_member_deliver(const struct test_member *from, struct test_member *to,
			struct fm_error *error)
{
	FM_FOR(address, from->opened.addresses) {
		const json_t *addressees = address->to;

		for (size_t j = 0; j < json_array_size(addressees); j++) {
			const json_t *each = json_array_get(addressees, j);

			if (json_integer_value(json_array_get(each, 0)) == to->task.agent)
				return fm_sst_deliver(to->table, from->task.agent, address->body,
						      json_array_get(each, 1), error);
		}
	}
	return fm_fail(error, FM_FAILED, "there is no address for row %u", to->row);
}

void test_member_close(struct test_member *member)
{
	fm_sst_close(member->table);
	FM_CLEAR(fm_address_message, &member->opened);
}

void test_member_meet_all(struct test_member *member)
{
	const struct fm_sst_view *view = member->view;
	struct fm_sst_field field = member->group->meetings;
	uint64_t meeting = ++*(uint64_t *)fm_sst_at(view, member->row, field.offset);

	fm_sst_put(member->table, fm_sst_whole_field(field));
	for (uint32_t row = 0; row < TEST_MEMBERS; row++)
		POLL_UNTIL(member,
			   view->frozen[row] ||
				   *(uint64_t *)fm_sst_at(view, row, field.offset) >= meeting);
}

static void connect_all(struct test_member *members, uint32_t count)
{
	struct fm_error error;
	uint32_t waiting_for = 0;

	for (uint32_t pair = 0; pair < count * count; pair++)
		if (pair / count != pair % count)
			ck_assert_msg(test_member_deliver(&members[pair / count],
							  &members[pair % count], &error) == 0,
				      "%s", error.text);
	for (uint32_t connected = 0; connected < count;) {
		connected = 0;
		for (uint32_t row = 0; row < count; row++) {
			int result = fm_sst_connect(members[row].table, &waiting_for, &error);

			if (result < 0)
				ck_abort_msg("%s", error.text);
			connected += (uint32_t)result;
		}
	}
}

static void *run_member(void *argument)
{
	struct test_member *member = argument;

	test_member_meet_all(member);
	member->group->script(member);
	member->group->running--;
	POLL_UNTIL(member, member->group->running == 0);
	return NULL;
}

void test_group_run(struct test_group *group, void (*script)(struct test_member *member))
{
	uint32_t count = TEST_MEMBERS;
	pthread_t threads[TEST_MEMBERS];

	for (uint32_t row = 0; row < count; row++)
		test_group_open(group, row);
	connect_all(group->members, count);
	group->script = script;
	group->running = count;
	for (uint32_t row = 0; row < count; row++)
		ck_assert_int_eq(
			pthread_create(&threads[row], NULL, run_member, &group->members[row]), 0);
	for (uint32_t row = 0; row < count; row++)
		pthread_join(threads[row], NULL);
	for (uint32_t row = 0; row < count; row++)
		test_member_close(&group->members[row]);
}
