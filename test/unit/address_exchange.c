/* The leader's part in the address exchange. */
#include <stdlib.h>

#include "json_path.h"
#include "leader/repeat.h"
#include "unit.h"

struct mesh {
	struct fm_session session;
	struct fm_repeat repeat;
};

static void set_up(struct mesh *mesh, uint32_t agents)
{
	mesh->session = (struct fm_session){.agents = fm_alloc(agents, sizeof(struct fm_surveyed)),
					    .agent_count = agents};
	mesh->repeat = (struct fm_repeat){
		.session = &mesh->session,
		.participants = fm_alloc(agents, sizeof(struct fm_participant)),
		.participant_count = agents,
	};
	for (uint32_t agent = 0; agent < agents; agent++) {
		mesh->repeat.participants[agent] = (struct fm_participant){
			&mesh->repeat, agent, fm_alloc(1, sizeof(struct fm_task_ref)),
			.task_count = 1};
		mesh->session.agents[agent].participant = &mesh->repeat.participants[agent];
	}
}

static void tear_down(struct mesh *mesh)
{
	fm_repeat_free(&mesh->repeat);
	free(mesh->session.agents);
}

static int take_opened(struct mesh *mesh, uint32_t agent, int task, json_t *to)
{
	json_t *opened = json_pack("{s[{si so s{si}}]}", "addresses", "task", task, "to", to,
				   "body", "address", (int)agent);
	int status = fm_repeat_take_addresses(&mesh->repeat.participants[agent], opened);

	json_decref(opened);
	return status;
}

START_TEST(all_to_all_holds_one_address_per_agent)
{
	enum { AGENTS = 256 };
	struct mesh mesh;
	size_t wrong = 0;

	set_up(&mesh, AGENTS);
	for (int agent = 0; agent < AGENTS; agent++) {
		json_t *to = json_array();

		for (int peer = 0; peer < AGENTS; peer++)
			if (peer != agent)
				json_array_append_new(
					to, json_pack("[ii]", peer, agent * AGENTS + peer));
		ck_assert_int_eq(take_opened(&mesh, (uint32_t)agent, 0, to), 0);
	}
	ck_assert_uint_eq(json_array_size(mesh.repeat.addresses), AGENTS);
	for (size_t agent = 0; agent < AGENTS; agent++) {
		json_t *connect = fm_participant_connect_request(&mesh.repeat.participants[agent]);

		ck_assert_uint_eq(fm_count_at(connect, "addresses"), AGENTS - 1);
		FM_EACH(item, fm_at(connect, "addresses")) {
			size_t from = item_index + (item_index >= agent);

			/* The very object, and not a copy of it. */
			wrong += fm_at(item, "body") !=
					 json_array_get(mesh.repeat.addresses, from) ||
				 fm_number_at(item, "body.address") != (double)from ||
				 fm_number_at(item, "from") != (double)from ||
				 fm_number_at(item, "detail") != (double)(from * AGENTS + agent);
		}
		json_decref(connect);
	}
	ck_assert_uint_eq(wrong, 0);
	tear_down(&mesh);
}

START_TEST(an_address_of_no_task_or_for_no_agent_is_refused)
{
	struct mesh mesh;

	set_up(&mesh, 2);
	ck_assert_int_eq(take_opened(&mesh, 0, 0, json_integer(1)), 0);
	ck_assert_int_eq(take_opened(&mesh, 0, 1, json_integer(1)), -1);
	ck_assert_int_eq(take_opened(&mesh, 0, 0, json_integer(2)), -1);
	ck_assert_int_eq(take_opened(&mesh, 0, 0, json_string("1")), -1);
	ck_assert_int_eq(take_opened(&mesh, 0, 0, json_pack("[[ii]]", -1, 0)), -1);
	tear_down(&mesh);
}

FM_SUITE(address_exchange)
{
	tcase_add_test(tests, all_to_all_holds_one_address_per_agent);
	tcase_add_test(tests, an_address_of_no_task_or_for_no_agent_is_refused);
}
