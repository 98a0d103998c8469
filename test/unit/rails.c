/* The choice, matching and placement of rails, on hosts that are given as data. */
#include "fabmark/rails.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sites.h"
#include "unit.h"

#define HOST(letter, number, ...) \
	{ \
		.name = letter, .control = "10.0.0." number, .topology = "switches.xml", \
		__VA_ARGS__ \
	}
#define A(...) HOST("a", "1", .devices = __VA_ARGS__)
#define B(...) HOST("b", "2", .devices = __VA_ARGS__)
#define C(...) HOST("c", "3", .devices = __VA_ARGS__)

#define ROCE(n) \
	"eno1=10.0.0." n "/24@1 mlx5_0=10.1.0." n "/24@400 mlx5_1=10.2.0." n "/24@400 " \
	"mlx5_5=10.3.0." n "/24@400"
#define PLAIN(n) "eth0=10.0.0." n "/24@10 hsi0=10.1.0." n "/24@10 hsi1=10.2.0." n "/24@10"

static const struct choice {
	struct fm_test_host hosts[3];
	struct fm_settings settings;
	const char *outcome; /* "STACK A/B A/B!": each rail's ports, with '!' for a failed one. */
	const char *said;    /* In a notice, a failure or the error. NULL for no notice at all. */
} choices[] = {
	{{A(ROCE("1")), B(ROCE("2"))},
	 {.rails = "all"},
	 "verbs mlx5_0/mlx5_0 mlx5_1/mlx5_1 mlx5_5/mlx5_5",
	 NULL},
	{{A(ROCE("1")), B(ROCE("2"))},
	 {.rails = " ALL ", .provider = "tcp"},
	 "tcp eth0/eth0 eth1/eth1 eth5/eth5",
	 "left out eno1 (the management network)"},
	{{A(PLAIN("1")), B(PLAIN("2"))},
	 {.rails = "all"},
	 "tcp hsi0/hsi0 hsi1/hsi1",
	 "eth0 (the management network)"},
	/* Control may run on a rail. */
	{{A("eth0=10.0.0.1/24@10 eth1=10.1.0.1/24@10"),
	  B("eth0=10.0.0.2/24@10 eth1=10.1.0.2/24@10")},
	 {.rails = "all"},
	 "tcp eth0/eth0 eth1/eth1",
	 NULL},
	/* A link that trained low is a rail, and a storage card is not. */
	{{A("mlx5_0@400 mlx5_1@100 mlx5_2@25 mlx5_10@400"),
	  B("mlx5_0@400 mlx5_1@100 mlx5_2@25 mlx5_10@400")},
	 {.rails = "all"},
	 "verbs mlx5_0/mlx5_0 mlx5_1/mlx5_1 mlx5_10/mlx5_10",
	 "mlx5_2 (less than a quarter as fast)"},
	{{A(PLAIN("1") " docker0=172.17.0.1/16@100"), B(PLAIN("2") " docker0=172.17.0.1/16@100")},
	 {.rails = "all"},
	 "tcp hsi0/hsi0 hsi1/hsi1",
	 "docker0 (the hosts have the same address"},
	/* The subnet outweighs the name, and one subnet still pairs each port once. */
	{{A("mlx5_0=10.1.0.1/24 mlx5_1=10.2.0.1/24"), B("mlx5_0=10.2.0.2/24 mlx5_1=10.1.0.2/24")},
	 {.rails = "mlx5_1, MLX5_0"},
	 "verbs mlx5_1/mlx5_0 mlx5_0/mlx5_1",
	 NULL},
	{{A("mlx5_0=10.1.0.1/24 mlx5_1=10.1.0.3/24"), B("mlx5_1=10.1.0.2/24 mlx5_2=10.1.0.4/24")},
	 {.rails = "2"},
	 "verbs mlx5_0/mlx5_2 mlx5_1/mlx5_1",
	 NULL},
	{{A("eth1=10.9.0.1/24 eth1=10.1.0.1/24"), B("ens1=10.1.0.2/24")},
	 {.rails = "all"},
	 "tcp eth1/ens1",
	 NULL},
	/* A count takes the nearest. */
	{{A(ROCE("1"), .binding = "4-7"), B(ROCE("2"))},
	 {.rails = "2"},
	 "verbs mlx5_0/mlx5_0 mlx5_5/mlx5_5",
	 NULL},
	{{A(ROCE("1")), B(ROCE("2"))},
	 {.rails = "eno1,eth1"},
	 "tcp eno1/eno1 eth1/eth1",
	 "not on RDMA"},
	{{A(ROCE("1")), B(ROCE("2"))},
	 {.rails = "4"},
	 "",
	 "verbs has 3 rails here, too few for --rails 4; its rails are: mlx5_0, mlx5_1, mlx5_5"},
	{{A(PLAIN("1")), B(PLAIN("2"))},
	 {.rails = "hsi0,hsi9"},
	 "",
	 "tcp has no rail hsi9; its rails are: hsi0, hsi1; these are used only if named: eth0"},
	{{A(ROCE("1")), B(ROCE("2"))}, {.rails = "mlx5_1,eth1"}, "", "names one port twice"},
	/* Dead rails. */
	{{A(ROCE("1")), B(ROCE("2")),
	  C("eno1=10.0.0.3/24@1 mlx5_0=10.1.0.3/24@400 !mlx5_1=10.2.0.3/24")},
	 {.rails = "all"},
	 "verbs mlx5_0/mlx5_0/mlx5_0 mlx5_1/mlx5_1/mlx5_1! mlx5_5/mlx5_5/-!",
	 "it is down on c"},
	{{A("efa_0 efa_1 !efa_2 efa_3"), B("efa_0 !efa_1 !efa_2")},
	 {.rails = "all"},
	 "efa efa_0/efa_0 efa_1/efa_1!",
	 "efa_2 (down on every host), efa_3 (not on most hosts)"},
	{{A(PLAIN("1")), B(PLAIN("2"), .dead = "hsi0")},
	 {.rails = "all"},
	 "tcp hsi0/hsi0! hsi1/hsi1",
	 "a probe from a to b got no answer"},
	{{A(PLAIN("1")), B(PLAIN("2"), .dead = "hsi0 hsi1")},
	 {.rails = "all"},
	 "tcp hsi0/hsi0 hsi1/hsi1!",
	 "run with --rails hsi1"},
	{{A(PLAIN("1")), B("eth0=10.0.0.2/24@10 hsi0=10.1.0.2/24@10 hsi1=10.7.0.2/24@10")},
	 {.rails = "all"},
	 "tcp hsi0/hsi0 hsi1/hsi1!",
	 "no route or common fabric joins"},
	{{A("efa_0 efa_1 efa_2 efa_3 efa_4 efa_5 efa_6"),
	  B("efa_0 efa_1 efa_2 efa_3 efa_4 efa_5 efa_6",
	    .dead = "efa_0 efa_1 efa_2 efa_3 efa_4 efa_5")},
	 {.rails = "all"},
	 "efa efa_0/efa_0! efa_1/efa_1! efa_2/efa_2! efa_3/efa_3! efa_4/efa_4! efa_5/efa_5! "
	 "efa_6/efa_6",
	 "no answer"},
	{{A("efa_0 efa_1"), B("efa_0 !efa_1")},
	 {.rails = "efa_1"},
	 "",
	 "no rail can be used; efa_1: it is down on b"},
	/* One host. */
	{{{"a", .devices = PLAIN("1")}, {"a", .devices = PLAIN("1")}},
	 {.rails = "all"},
	 "tcp lo/lo",
	 "sockets between agents of one host cross lo"},
	{{{"a", .devices = ""}, {"a", .devices = ""}},
	 {.rails = "2", .provider = "shm"},
	 "",
	 "--rails has no effect"},
};

static void show_rails(const struct fm_rail_list *rails, size_t hosts, FILE *out)
{
	for (const struct fm_rail_ports *rail = rails->items; rail < rails->items + rails->count;
	     rail++) {
		if (rail == rails->items)
			fputs(rail->model->provider, out);
		for (size_t i = 0; i < hosts; i++)
			fprintf(out, "%c%s", i ? '/' : ' ',
				rail->offers[i] ? fm_offer_label(rail->offers[i]).text : "-");
		fputs(*rail->failure ? "!" : "", out);
	}
}

START_TEST(rails_are_chosen_and_matched)
{
	const struct choice *choice = &choices[_i];
	struct fm_test_cluster cluster = {
		.hosts = {choice->hosts[0], choice->hosts[1], choice->hosts[2]}};
	struct fm_placement placements[3];
	size_t hosts = choice->hosts[2].name ? 3 : 2;
	char shown[512] = "", said[4096] = "";

	fm_test_cluster_open(&cluster);
	for (uint32_t i = 0; i < hosts; i++)
		placements[i] = (struct fm_placement){.site = cluster.sites[i], .agent = i};

	struct fm_place_request request = fm_test_request(&choice->settings, placements, hosts);
	struct fm_rail_list rails = fm_rails_choose(&request);
	FILE *out = fmemopen(shown, sizeof(shown), "w"), *words = fmemopen(said, sizeof(said), "w");

	show_rails(&rails, hosts, out);
	fputs(request.error.fault ? request.error.text : "", words);
	for (size_t i = 0; i < request.notices.count; i++)
		fputs(request.notices.items[i].text, words);
	for (size_t i = 0; i < rails.count; i++)
		fputs(rails.items[i].failure, words);
	fclose(out);
	fclose(words);
	ck_assert_str_eq(shown, choice->outcome);
	ck_assert_msg(choice->said ? strstr(said, choice->said) != NULL : !*said, "%s", said);
	fm_rail_list_free(&rails);
	fm_test_cluster_close(&cluster);
}

static const char *const malformed[] = {
	"0",	    "-1",	 "257",	     "99999999999999999999999",
	"a,,b",	    "a,",	 "all,eth0", "2,4",
	"tcp=eth0", "eth0 eth1", "eth0,ETH0"};

START_TEST(malformed_values_are_refused)
{
	struct fm_error error = {0};
	char text[64];

	fm_copy(text, sizeof(text), malformed[_i]);
	ck_assert_int_eq(fm_rails_check(text, &error), -1);
	ck_assert_int_eq(error.fault, FM_BAD_INPUT);
}

#define SIX "mlx5_0 mlx5_1 mlx5_2 mlx5_3 mlx5_4 mlx5_5"

static const struct spread {
	const char *rails, *cpus;
	bool one_host;
	/* Of each rail and agent: CPU, node of the buffers, '+' for a shared thread, '*' if
	 * crowded. */
	const char *outcome;
} spreads[] = {
	{"mlx5_5,mlx5_0,mlx5_1", "", false, "4n1 4n1 0n0 0n0 1n0 1n0"},
	/* Node 0 has four CPUs for five cards. The fifth does not take the sixth card's CPU. */
	{"all", "0-5", false, "0n0 0n0 1n0 1n0 2n0 2n0 3n0 3n0 5n0 5n0 4n1 4n1"},
	{"mlx5_0,mlx5_1,mlx5_5", "4,0", false, "0n0+ 0n0+ 0n0+ 0n0+ 4n1 4n1"},
	/* Two agents keep to a CPU each, unless that would take a rail away from its card. */
	{"3", "0,1", true, "0n0+ 1n0+ 0n0+ 1n0+ 0n0+ 1n0+"},
	{"mlx5_0,mlx5_5", "0,4", true, "0n0* 0n0* 4n1* 4n1*"},
};

START_TEST(each_rail_runs_beside_its_card)
{
	const struct spread *spread = &spreads[_i];
	struct fm_test_cluster cluster = {
		.hosts = {A(SIX), B(SIX, .machine = spread->one_host ? "a" : "b")}};
	struct fm_settings settings = {0};
	struct fm_placement placements[6][2];
	struct fm_place_request requests[6];
	char shown[256] = "";

	fm_copy(settings.rails, sizeof(settings.rails), spread->rails);
	fm_copy(settings.cpus, sizeof(settings.cpus), spread->cpus);
	fm_test_cluster_open(&cluster);
	for (size_t rail = 0; rail < FM_COUNT(requests); rail++) {
		for (uint32_t i = 0; i < 2; i++)
			placements[rail][i] = (struct fm_placement){
				.site = cluster.sites[i], .agent = i, .threads = 1};
		requests[rail] = fm_test_request(&settings, placements[rail], 2);
	}

	struct fm_rail_list rails = fm_rails_choose(requests);
	FILE *out = fmemopen(shown, sizeof(shown), "w");

	for (size_t rail = 0; rail < rails.count; rail++) {
		requests[rail].pinned = rails.items[rail].offers;
		requests[rail].is_rail = true;
	}
	fm_place(requests, rails.count);
	for (size_t i = 0; i < 2 * rails.count; i++) {
		struct fm_placement *each = &placements[i / 2][i % 2];

		fprintf(out, "%s%dn%d%s%s", i ? " " : "", each->cpus[0], each->node,
			each->thread_rails ? "+" : "", each->crowded ? "*" : "");
		free(each->cpus);
	}
	fclose(out);
	ck_assert_str_eq(shown, spread->outcome);
	fm_rail_list_free(&rails);
	fm_test_cluster_close(&cluster);
}

static const struct {
	const char *a, *b;
	struct fm_junction junction;
} junctions[] = {
	{"mlx5_0", "mlx5_1", {FM_JUNCTION_SWITCH, "0000:11:00.0", 31.5e9}},
	{"mlx5_2", "mlx5_3", {FM_JUNCTION_LINK, "0000:10:02.0", 15.75e9}},
	{"mlx5_1", "mlx5_2", {FM_JUNCTION_HOST_BRIDGE, "0000:10", 0}},
	{"mlx5_0", "mlx5_4", {FM_JUNCTION_NONE, "", 0}},
	{"veth0", "veth1", {FM_JUNCTION_NONE, "", 0}},
};

START_TEST(cards_meet_at_their_nearest_bridge)
{
	struct fm_site *site = fm_test_site((struct fm_test_host)A(SIX));
	struct fm_offer a = {0}, b = {0};

	fm_copy(a.device.name, sizeof(a.device.name), junctions[_i].a);
	fm_copy(b.device.name, sizeof(b.device.name), junctions[_i].b);

	struct fm_junction found = fm_site_junction(site, &a, &b);

	ck_assert_int_eq(found.kind, junctions[_i].junction.kind);
	ck_assert_str_eq(found.address, junctions[_i].junction.address);
	ck_assert_double_eq_tol(found.bytes_per_second, junctions[_i].junction.bytes_per_second,
				1e7);
	fm_site_free(site);
}

static const struct limit {
	const char *devices[3];
	double together[3]; /* GB/s, where each carries 20 alone. */
	int cpus[3], nodes[3];
	const char *said; /* NULL if they do not fall short. */
} limits[] = {
	{{"mlx5_0", "mlx5_1", "mlx5_5"}, {19.5, 19, 17.5}, {0, 1, 4}, {0, 0, 1}, NULL},
	{{"mlx5_0", "mlx5_1", "mlx5_5"},
	 {14, 14, 20},
	 {0, 1, 4},
	 {0, 0, 1},
	 "80% of the 60.0 GB/s that they carry one at a time, so mlx5_0, mlx5_1 share a limit; on "
	 "a, "
	 "mlx5_0, mlx5_1 share the PCIe switch 0000:11:00.0, and moved 28.0 GB/s of its 31.5 GB/s; "
	 "that link is the limit"},
	/* A link that is far from full is only a suspect. */
	{{"mlx5_0", "mlx5_1"}, {5, 5}, {0, 1}, {0, 0}, "NUMA node 0; it is not known whether"},
	{{"mlx5_2", "mlx5_3"}, {7, 7}, {0, 1}, {0, 0}, "share the PCIe link 0000:10:02.0"},
	/* Those behind the switch are not both slowed, so it explains nothing. */
	{{"mlx5_0", "mlx5_1", "mlx5_2"},
	 {20, 10, 10},
	 {0, 1, 2},
	 {0, 0, 0},
	 "mlx5_0, mlx5_1, mlx5_2 share the PCIe host bridge 0000:10;"},
	{{"mlx5_0", "mlx5_4"},
	 {10, 10},
	 {0, 1},
	 {0, 0},
	 "limit; on a, mlx5_0, mlx5_4 share the memory of NUMA node 0"},
	{{"mlx5_0", "mlx5_0"}, {10, 10}, {0, 0}, {0, 0}, "2 rails crossed one port, mlx5_0"},
	{{"mlx5_0", "mlx5_5"}, {10, 10}, {0, 0}, {0, 1}, "mlx5_0, mlx5_5 share CPU 0"},
	{{"mlx5_0", "mlx5_5"},
	 {19, 1},
	 {0, 4},
	 {0, 1},
	 "mlx5_5 must share a limit with another rail; they share no CPU, PCIe bridge or NUMA "
	 "node"},
};

START_TEST(a_shortfall_names_what_the_rails_share)
{
	const struct limit *limit = &limits[_i];
	struct fm_site *site = fm_test_site((struct fm_test_host)A(SIX));
	size_t count = limit->devices[2] ? 3 : 2;
	struct fm_offer offers[3] = {0};
	struct fm_rail_end ends[3];
	struct fm_rail_reading rails[3];
	struct fm_error words = {0};

	for (size_t i = 0; i < count; i++) {
		double rate = 1e9 * limit->together[i];

		fm_copy(offers[i].device.name, sizeof(offers[i].device.name), limit->devices[i]);
		ends[i] = (struct fm_rail_end){site, &offers[i], limit->cpus[i], limit->nodes[i],
					       rate};
		rails[i] = (struct fm_rail_reading){limit->devices[i], rate, 20e9, &ends[i]};
	}
	/* Rates that may be twenty times too low show nothing. */
	ck_assert(!fm_rails_fall_short(rails, count, 1, 20, &words));
	ck_assert_int_eq(fm_rails_fall_short(rails, count, 1, 0, &words), limit->said != NULL);
	ck_assert_msg(!limit->said || strstr(words.text, limit->said), "%s", words.text);
	fm_site_free(site);
}

FM_SUITE(rails)
{
	tcase_add_loop_test(tests, a_shortfall_names_what_the_rails_share, 0, FM_COUNT(limits));
	tcase_add_loop_test(tests, rails_are_chosen_and_matched, 0, FM_COUNT(choices));
	tcase_add_loop_test(tests, malformed_values_are_refused, 0, FM_COUNT(malformed));
	tcase_add_loop_test(tests, each_rail_runs_beside_its_card, 0, FM_COUNT(spreads));
	tcase_add_loop_test(tests, cards_meet_at_their_nearest_bridge, 0, FM_COUNT(junctions));
}
