#include "fabmark/placement.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/plan.h"
#include "sites.h"
#include "unit.h"

#define CARDS_A "mlx5_0=10.0.0.1/24 mlx5_1=10.0.0.2/24 mlx5_2=10.0.0.3/24"
#define CARDS_B "mlx5_0=10.0.0.11/24 mlx5_1=10.0.0.12/24 mlx5_2=10.0.0.13/24"
#define RAILS_A "mlx5_0=10.0.0.1/24 mlx5_1=10.0.1.1/24 mlx5_2=10.0.2.1/24"
#define RAILS_B "mlx5_0=10.0.0.2/24 mlx5_1=10.0.1.2/24 mlx5_2=10.0.2.2/24"
#define LOCAL(...) \
	{ \
		{.name = "a", .machine = "m", __VA_ARGS__}, \
		{ \
			.name = "b", .machine = "m", __VA_ARGS__ \
		} \
	}
#define TWO_HOSTS \
	{ \
		{.name = "a", .devices = CARDS_A}, \
		{ \
			.name = "b", .control = "10.0.0.11", .devices = CARDS_B \
		} \
	}

struct scene {
	struct fm_test_host hosts[2];
	struct fm_settings settings;
	const char *outcome;
};

static const struct scene scenes[] = {
	/* Stacks. */
	{LOCAL(.devices = CARDS_A), {.provider = ""}, "verbs/msg mlx5_0:0 mlx5_1:1"},
	{LOCAL(.devices = "eth0=10.0.0.1/24"), {.provider = ""}, "shm/rdm shm:0 shm:1"},
	{{{.name = "a", .devices = "eth0=10.0.0.1/24"},
	  {.name = "b", .devices = "eth0=10.0.0.2/24"}},
	 {.provider = ""},
	 "tcp/msg eth0:0 eth0:0"},
	{LOCAL(),
	 {.provider = "tcp", .endpoint = FM_ENDPOINT_RDM},
	 "tcp+rxm/rdm lo:0 lo:1 layered"},
	{LOCAL(), {.provider = "tcp", .op = FM_OP_TAGGED}, "tcp+rxm/rdm lo:0 lo:1 layered"},
	{LOCAL(), {.provider = "tcp+rxm"}, "tcp+rxm/rdm lo:0 lo:1"},
	{TWO_HOSTS,
	 {.provider = "verbs", .endpoint = FM_ENDPOINT_DGRAM},
	 "verbs/dgram mlx5_0:0 mlx5_0:0"},
	{{{.name = "a", .devices = CARDS_A}, {.name = "b", .devices = "eth0=10.0.0.9/24"}},
	 {.provider = ""},
	 "tcp/msg eth0:0 eth0:0 fallback"},
	{{{.name = "a", .machine = "m", .shm = "1"}, {.name = "b", .machine = "m", .shm = "2"}},
	 {.provider = ""},
	 "tcp/msg lo:0 lo:1"},

	/* Loopback. */
	{LOCAL(.devices = CARDS_A), {.provider = "tcp"}, "tcp/msg lo:0 lo:1"},
	{LOCAL(.devices = CARDS_A, .control = "::ffff:127.0.0.1"),
	 {.provider = "tcp"},
	 "tcp/msg lo:0 lo:1"},
	{LOCAL(.devices = CARDS_A, .control = "10.0.0.3"),
	 {.provider = "tcp"},
	 "tcp/msg eth2:6 eth2:7"},
	{{{.name = "a", .machine = "m", .network = "1", .devices = "veth=10.0.0.1/24"},
	  {.name = "b", .machine = "m", .network = "2", .devices = "veth=10.0.0.2/24"}},
	 {.provider = ""},
	 "tcp/msg veth:0 veth:1"},
	{{{.name = "a", .machine = "m", .network = "1"},
	  {.name = "b", .machine = "m", .network = "2"}},
	 {.provider = "shm"},
	 "shm/rdm shm:0 shm:1"},

	/* Reach. */
	{{{.name = "a", .devices = "eth0=172.17.0.1/16 eth2=10.0.0.1/24"},
	  {.name = "b", .devices = "eth0=172.17.0.1/16 eth2=10.0.0.2/24"}},
	 {.provider = "tcp", .cpus = "0"},
	 "tcp/msg eth2:0 eth2:0 far-device"},
	{{{.name = "a",
	   .control = "10.1.0.1",
	   .devices = "eth0=10.9.0.1/24 eth1=10.1.0.1/24",
	   .routes = "0.0.0.0/0>eth1"},
	  {.name = "b",
	   .control = "10.2.0.1",
	   .devices = "eth0=10.2.0.1/24 eth1=10.8.0.1/24",
	   .routes = "0.0.0.0/0>eth0"}},
	 {.provider = "tcp"},
	 "tcp/msg eth1:0 eth0:0"},
	{{{.name = "a", .devices = "eth0=10.0.0.1/24 eth1=fd00::1/64"},
	  {.name = "b", .devices = "eth0=fd00::2/64"}},
	 {.provider = "tcp"},
	 "tcp/msg eth1:0 eth0:0"},
	{{{.name = "a", .binding = "0", .devices = "!mlx5_0=10.0.0.1/24 mlx5_2=10.0.0.3/24"},
	  {.name = "b", .binding = "0", .devices = CARDS_B}},
	 {.provider = ""},
	 "verbs/msg mlx5_2:0 mlx5_0:0 far-device"},
	/* Peers stay on one rail, the one that is nearest for both together. */
	{{{.name = "a", .binding = "6", .devices = RAILS_A},
	  {.name = "b", .binding = "2", .devices = RAILS_B}},
	 {.provider = ""},
	 "verbs/msg mlx5_2:6 mlx5_2:2 far-device"},
	{{{.name = "a", .binding = "6", .devices = RAILS_A},
	  {.name = "b", .binding = "2", .devices = RAILS_B}},
	 {.provider = "verbs", .endpoint = FM_ENDPOINT_DGRAM},
	 "verbs/dgram mlx5_2:6 mlx5_2:2 far-device"},

	/* Nearness. */
	{{{.name = "a", .binding = "4-5", .devices = CARDS_A},
	  {.name = "b", .binding = "3,7", .devices = CARDS_B}},
	 {.provider = ""},
	 "verbs/msg mlx5_2:4 mlx5_2:7 far-device"},
	{TWO_HOSTS, {.cpus = "7,0"}, "verbs/msg mlx5_2:7 mlx5_2:7"},
	{LOCAL(.topology = "no-matrix.xml", .devices = "eth0=10.0.0.1/24 eth1=10.0.0.2/24"),
	 {.provider = "tcp", .device = "eth1,eth0"},
	 "tcp/msg eth1:1 eth0:0"},
	{{{.name = "a", .topology = "one-node.xml", .devices = "soft0=10.0.0.1/24"},
	  {.name = "b", .devices = "eth2=10.0.0.3/24 soft0=10.0.0.2/24", .binding = "0"}},
	 {.provider = "tcp"},
	 "tcp/msg soft0:0 eth2:0 far-device"},

	/* --device. */
	{TWO_HOSTS, {.device = "mlx5_2"}, "verbs/msg mlx5_2:6 mlx5_2:6"},
	{TWO_HOSTS, {.device = "auto, ETH2"}, "verbs/msg mlx5_2:6 mlx5_2:6"},
	{TWO_HOSTS, {.provider = "tcp", .device = "mlx5_1"}, "tcp/msg eth1:0 eth1:0"},
	{TWO_HOSTS,
	 {.provider = "tcp", .device = "eth1,verbs=mlx5_0,1=10.0.0.13"},
	 "tcp/msg eth1:0 eth2:6"},
	{TWO_HOSTS, {.device = "eth0,verbs=mlx5_2,mlx5_1"}, "verbs/msg mlx5_2:6 mlx5_1:0"},
	{TWO_HOSTS, {.device = "mlx5_2", .cpus = "0"}, "verbs/msg mlx5_2:0 mlx5_2:0 far-device"},
	{LOCAL(.devices = "eth0=10.0.0.1/24"), {.device = "eth0"}, "tcp/msg eth0:0 eth0:1"},
	{LOCAL(), {.provider = "shm", .device = "lo"}, "shm/rdm shm:0 shm:1 device-ignored"},
	{{{.name = "a", .devices = RAILS_A}, {.name = "b", .devices = RAILS_B}},
	 {.device = "mlx5_0,mlx5_1"},
	 "verbs/msg mlx5_0:0 mlx5_1:0"},

	/* CPUs. */
	{LOCAL(), {.cpus = "5,2"}, "shm/rdm shm:5 shm:2"},
	{LOCAL(), {.cpus = "0,8,1"}, "shm/rdm shm:0 shm:1"},
	{LOCAL(.binding = "0-1,8-9"), {.threads = 2}, "shm/rdm shm:0,1 shm:8,9"},
	{LOCAL(.binding = "3"), {.provider = ""}, "shm/rdm shm:3 shm:3 crowded"},
	{LOCAL(.binding = "3"), {.cpus = "0-1"}, "shm/rdm shm:0 shm:1"},
	{{{.name = "a", .machine = "m"}, {.name = "b", .machine = "m", .binding = "0"}},
	 {.provider = ""},
	 "shm/rdm shm:1 shm:0"},
	{{{.name = "a", .machine = "m", .binding = "0-1"},
	  {.name = "b", .machine = "m", .binding = "0"}},
	 {.provider = ""},
	 "shm/rdm shm:1 shm:0"},
	{LOCAL(.efficiency_cpus = "0-1,8-9"), {.provider = ""}, "shm/rdm shm:2 shm:3"},
	{LOCAL(.efficiency_cpus = "0-1,8-9"),
	 {.cpus = "0,2"},
	 "shm/rdm shm:0 shm:2 efficiency-core"},

	/* Refusals. */
	{LOCAL(), {.provider = "verbs"}, "there is no verbs on a: no such card"},
	{{{.name = "a", .devices = CARDS_A}, {.name = "b"}},
	 {.provider = "verbs"},
	 "there is no verbs on b: no such card"},
	{LOCAL(),
	 {.provider = "tpc"},
	 "there is no provider tpc on a, which has tcp, tcp+rxm, shm"},
	{LOCAL(),
	 {.provider = "shm", .endpoint = FM_ENDPOINT_MSG},
	 "shm has no msg endpoint on a, which has shm/rdm"},
	{LOCAL(),
	 {.provider = "tcp", .endpoint = FM_ENDPOINT_MSG, .op = FM_OP_TAGGED},
	 "tcp/msg cannot do tagged on a; the stacks that can are: tcp+rxm/rdm, shm/rdm"},
	{TWO_HOSTS,
	 {.provider = "shm"},
	 "shm needs shared memory, and a and b are different machines"},
	{TWO_HOSTS,
	 {.provider = "verbs", .device = "auto,mlx5_7"},
	 "verbs has no device mlx5_7 that is up on b; it has mlx5_0, mlx5_1, mlx5_2"},
	{TWO_HOSTS,
	 {.provider = "tcp", .device = "lo"},
	 "tcp has no network that joins a (lo) and b (lo)"},
	{{{.name = "a", .devices = "docker0=172.17.0.1/16"},
	  {.name = "b", .devices = "docker0=172.17.0.1/16"}},
	 {.provider = ""},
	 "tcp has no network that joins a (docker0 172.17.0.1/16, lo) and b (docker0"},
	{LOCAL(), {.cpus = "0,40"}, "bad input: a: --cpus names CPU 40"},
	{LOCAL(), {.device = "eth0,,eth1"}, "bad input: \"eth0,,eth1\" is not a list of devices"},
};

START_TEST(two_agents_are_placed)
{
	const struct scene *scene = &scenes[_i];
	struct fm_test_cluster cluster = {.hosts = {scene->hosts[0], scene->hosts[1]}};
	uint32_t threads = FM_MAX((uint32_t)scene->settings.threads, 1U);

	fm_test_cluster_open(&cluster);

	struct fm_placement placements[] = {{cluster.sites[0], 0, .threads = threads},
					    {cluster.sites[1], 1, .threads = threads}};
	struct fm_place_request request = fm_test_request(&scene->settings, placements, 2);

	fm_place(&request, 1);
	fm_test_expect(&request, scene->outcome);
	fm_test_cluster_close(&cluster);
}

START_TEST(requests_spread_over_rails_and_a_refused_one_takes_nothing)
{
	static const struct fm_settings any = {0}, lacking = {.provider = "efa"};
	struct fm_site *a = fm_test_site((struct fm_test_host){.name = "a", .devices = RAILS_A});
	struct fm_site *b = fm_test_site((struct fm_test_host){.name = "b", .devices = RAILS_B});
	struct fm_placement placements[][2] = {
		{{a, 0, .threads = 1}, {b, 1, .threads = 1}},
		{{a, 2, .threads = 1}, {b, 3, .threads = 1}},
	};
	struct fm_placement again[2] = {placements[0][0], placements[0][1]},
			    refused[2] = {again[0], again[1]};
	struct fm_place_request requests[] = {
		fm_test_request(&lacking, refused, 2), fm_test_request(&any, placements[0], 2),
		fm_test_request(&any, placements[1], 2), fm_test_request(&any, again, 2)};

	fm_place(requests, FM_COUNT(requests));
	fm_test_expect(&requests[0], "there is no efa on a");
	fm_test_expect(&requests[1], "verbs/msg mlx5_0:0 mlx5_0:0");
	fm_test_expect(&requests[2], "verbs/msg mlx5_1:1 mlx5_1:1");
	/* Node 0 has no free core left. */
	fm_test_expect(&requests[3], "verbs/msg mlx5_2:6 mlx5_2:6");
	fm_site_free(a);
	fm_site_free(b);
}

START_TEST(another_stack_stays_on_the_baselines_port)
{
	static const struct fm_settings tcp = {.provider = "tcp"};
	static const struct fm_offer baseline = {.device = {"mlx5_2", .interface = "eth2"}};
	const struct fm_offer *beside[] = {&baseline, &baseline};
	struct fm_site *a = fm_test_site((struct fm_test_host){.name = "a", .devices = RAILS_A});
	struct fm_site *b = fm_test_site(
		(struct fm_test_host){.name = "b", .control = "10.0.0.2", .devices = RAILS_B});
	struct fm_placement placements[] = {{a, 0, .threads = 1}, {b, 1, .threads = 1}};
	struct fm_place_request request = fm_test_request(&tcp, placements, 2);

	request.beside = beside;
	fm_place(&request, 1);
	ck_assert_int_eq(placements[0].node, 3);
	ck_assert_int_eq(placements[0].distance, 10);
	ck_assert_str_eq(placements[0].reason,
			 "the baseline's port: on node 3, at distance 10 from CPU 6");
	fm_test_expect(&request, "tcp/msg eth2:6 eth2:6");
	fm_site_free(a);
	fm_site_free(b);
}

START_TEST(the_most_agents_share_cpus_evenly)
{
	static const struct fm_settings any = {0};
	struct fm_site *site = fm_test_site((struct fm_test_host){.name = "a", .devices = CARDS_A});
	struct fm_placement *placements = fm_alloc(FM_MAX_AGENTS, sizeof(*placements));
	struct fm_place_request request = fm_test_request(&any, placements, FM_MAX_AGENTS);
	int threads[16] = {0};

	for (uint32_t i = 0; i < FM_MAX_AGENTS; i++)
		placements[i] = (struct fm_placement){site, i, .threads = 1};
	fm_place(&request, 1);
	for (size_t i = 0; i < FM_MAX_AGENTS; i++) {
		ck_assert(placements[i].crowded && placements[i].distance <= 12);
		threads[placements[i].cpus[0]]++;
		free(placements[i].cpus);
	}
	for (size_t cpu = 0; cpu < FM_COUNT(threads); cpu++)
		ck_assert_int_eq(threads[cpu], FM_MAX_AGENTS / 16);
	free(placements);
	fm_site_free(site);
}

START_TEST(stacks_are_listed_best_first_and_the_rest_with_reasons)
{
	static const struct fm_settings any = {0};
	static const char *const names[] = {"tcp", "tcp+rxm", "efa", "shm", "verbs", "verbs+rxm"};
	struct fm_site *a = fm_test_site((struct fm_test_host){.name = "a", .devices = CARDS_A});
	struct fm_site *b =
		fm_test_site((struct fm_test_host){.name = "b", .devices = "eth0=10.0.0.9/24"});
	size_t count;
	struct fm_stack *stacks = fm_list_stacks((const struct fm_site *[]){a, b}, 2, &any, &count);

	ck_assert_uint_eq(count, FM_COUNT(names));
	for (size_t i = 0; i < count; i++) {
		ck_assert_str_eq(stacks[i].name, names[i]);
		ck_assert((stacks[i].offer != NULL) == (i < 2));
	}
	ck_assert_str_eq(stacks[5].reason, "there is no verbs+rxm on b: no such card");
	free(stacks);
	fm_site_free(a);
	fm_site_free(b);
}

static const char *const bad_cpus[] = {"[]", "[[0,0,0,false]]", "[[-1,0,0,true]]",
				       "[[0,99999,0,true]]", "7"};

START_TEST(a_malformed_survey_is_refused)
{
	json_t *survey =
		json_pack("{s{ss ss ss ss s[i] s[] so}}", "topology", "machine", "", "network", "",
			  "processes", "", "shm", "", "nodes", 0, "distances", "cpus",
			  json_loads(bad_cpus[_i], JSON_DECODE_ANY, NULL));
	struct fm_site *site;
	struct fm_error error;

	ck_assert_ptr_nonnull(survey);
	ck_assert_int_eq(fm_site_from_survey(survey, "a", "", &site, &error), -1);
	ck_assert_str_eq(error.text, "a: its description of its CPUs is malformed");
	json_decref(survey);
}

FM_SUITE(placement)
{
	tcase_add_loop_test(tests, two_agents_are_placed, 0, FM_COUNT(scenes));
	tcase_add_test(tests, requests_spread_over_rails_and_a_refused_one_takes_nothing);
	tcase_add_test(tests, another_stack_stays_on_the_baselines_port);
	tcase_add_test(tests, the_most_agents_share_cpus_evenly);
	tcase_add_test(tests, stacks_are_listed_best_first_and_the_rest_with_reasons);
	tcase_add_loop_test(tests, a_malformed_survey_is_refused, 0, FM_COUNT(bad_cpus));
}
