#include "fabmark/topology.h"
#include "fabmark/memory_limits.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sites.h"
#include "topology/layout.h"
#include "unit.h"

static const struct {
	struct fm_device_id device;
	int node;
} places[] = {
	{{.pci = "0000:c0:00.0"}, 3},
	{{.name = "mlx5_2"}, 3},
	{{.name = "usnic_0", .interface = "eth2"}, 3},
	{{.name = "mlx5_1", .pci = "0000:ff:00.0"}, 0},
	{{.name = "soft0"}, FM_UNKNOWN},
	{{.name = "lo", .interface = "lo"}, FM_UNKNOWN},
};

START_TEST(a_device_is_found_by_any_of_its_names)
{
	struct fm_topology *topology = fm_test_topology("four-nodes.xml");

	ck_assert_int_eq(fm_topology_device_node(topology, &places[_i].device), places[_i].node);
	fm_topology_free(topology);
}

/* "RANK:INTERFACE@DISTANCE". The RDMA device of each interface has a place in the ranking too. */
static const struct {
	const char *file, *cpus, *ranking, *first_reason;
} rankings[] = {
	{"four-nodes.xml", "6", "1:eth2@10 3:eth0@32 3:eth1@32", "on node 3, at distance 10"},
	/* A node without a card. */
	{"four-nodes.xml", "4,5", "1:eth2@12 3:eth0@32 3:eth1@32", "distance 12 from CPUs 4-5"},
	{"four-nodes.xml", "2", "1:eth0@12 1:eth1@12 5:eth2@32", "tied for nearest"},
	/* Across nodes, the card that more of the CPUs are near to. */
	{"four-nodes.xml", "0,6,7", "1:eth2@10 3:eth0@10 3:eth1@10", "distance 10 to 32"},
	{"four-nodes.xml", "", "1:eth0@10 1:eth1@10 1:eth2@10", "CPUs 0-15"},
	{"no-matrix.xml", "1", "1:eth1@10 2:eth0@20", "no distance matrix"},
	{"one-node.xml", "", "1:eth0@10", "one NUMA node"},
	{"no-cpus.xml", "2", "1:eth1@10 2:eth0@20", "on node 1, at distance 10 from CPU 2"},
	{"no-cpus.xml", "", "1:eth0@10 1:eth1@10", "CPUs 0-3"},
	{"gpu-nodes.xml", "", "1:eth0@10 1:eth1@10", "on node 0, at distance 10"},
};

START_TEST(cards_rank_by_distance)
{
	struct fm_topology *topology = fm_test_topology(rankings[_i].file);
	struct fm_error error;
	char ranking[256] = "";
	size_t count;
	struct fm_card *cards = fm_topology_cards(topology, &count);

	ck_assert_int_eq(fm_topology_rank(topology, rankings[_i].cpus, cards, count, &error), 0);
	for (size_t i = 0; i < count; i++) {
		size_t length = strlen(ranking);

		if (cards[i].device.interface[0])
			fm_print(ranking + length, sizeof(ranking) - length, "%s%d:%s@%d",
				 length ? " " : "", cards[i].rank, cards[i].device.name,
				 cards[i].distance);
	}
	ck_assert_str_eq(ranking, rankings[_i].ranking);
	ck_assert_msg(strstr(cards[0].reason, rankings[_i].first_reason), "%s", cards[0].reason);
	free(cards);
	fm_topology_free(topology);
}

START_TEST(unknown_places_rank_after_far_ones_and_down_cards_last)
{
	struct fm_topology *topology = fm_test_topology("four-nodes.xml");
	struct fm_card cards[] = {
		{.device.name = "down", .node = 0, .down = true},
		{.device.name = "nowhere", .node = FM_UNKNOWN},
		{.device.name = "far", .node = 3},
	};
	struct fm_error error;

	ck_assert_int_eq(fm_topology_rank(topology, "0", cards, FM_COUNT(cards), &error), 0);
	ck_assert_str_eq(cards[0].device.name, "far");
	ck_assert_str_eq(cards[1].reason, "last: its NUMA node is unknown");
	ck_assert_int_eq(cards[1].distance, FM_UNKNOWN);
	ck_assert_str_eq(cards[2].device.name, "down");

	ck_assert_int_eq(fm_topology_rank(topology, "16", cards, FM_COUNT(cards), &error), -1);
	ck_assert_str_eq(error.text, "--cpus names CPU 16, but only 0-15 can be used");
	fm_topology_free(topology);
}

#define SETS "cpuset=\"0xf\" complete_cpuset=\"0xf\" nodeset=\"0x1\" complete_nodeset=\"0x1\""
#define FACT(name, value) "<info name=\"" name "\" value=\"" value "\"/>"
#define KIND(cpus, rank, facts) \
	"<cpukind cpuset=\"" cpus "\" forced_efficiency=\"" rank "\">" facts "</cpukind>"

/* Four CPUs on one node. */
static int load_small_machine(const char *allowed, const char *kinds, struct fm_topology **topology,
			      struct fm_error *error)
{
	int file = memfd_create("topology", MFD_CLOEXEC);
	char path[32];

	dprintf(file,
		"<topology version=\"2.0\"><object type=\"Machine\" " SETS " allowed_cpuset=\"%s\">"
		"<object type=\"NUMANode\" os_index=\"0\" " SETS "/></object>%s</topology>\n",
		allowed, kinds);
	fm_print(path, sizeof(path), "/proc/self/fd/%d", file);

	int status = fm_topology_load(path, topology, error);

	close(file);
	return status;
}

/* The order in which threads get the CPUs, with "e" for an efficiency core. */
static const struct {
	const char *kinds, *cpus, *order;
} hybrids[] = {
	{"", "", "0 1 2 3"},
	{KIND("0x3", "0", "") KIND("0xc", "1", ""), "", "2 3 0e 1e"},
	{KIND("0x3", "0", "") KIND("0xc", "1", ""), "1,3", "1e 3"},
	{KIND("0x1", "0", FACT("LinuxCapacity", "718"))
		 KIND("0x2", "1", FACT("LinuxCapacity", "731"))
			 KIND("0x4", "2", FACT("LinuxCapacity", "997"))
				 KIND("0x8", "3", FACT("LinuxCapacity", "1024")),
	 "", "2 3 0e 1e"},
	{KIND("0x5", "0", FACT("FrequencyMaxMHz", "3300"))
		 KIND("0xa", "1", FACT("FrequencyMaxMHz", "5100")),
	 "", "1 3 0e 2e"},
	{KIND("0x1", "0", FACT("CoreType", "IntelAtom") FACT("FrequencyMaxMHz", "4600"))
		 KIND("0xe", "1", FACT("CoreType", "IntelCore") FACT("FrequencyMaxMHz", "5200")),
	 "", "1 2 3 0e"},
	/* Like cores, of which some boost a little higher. */
	{KIND("0x3", "0", FACT("FrequencyMaxMHz", "4600"))
		 KIND("0xc", "1", FACT("FrequencyMaxMHz", "4800")),
	 "", "0 1 2 3"},
};

START_TEST(performance_cores_come_first_unless_cpus_are_named)
{
	struct fm_topology *topology;
	struct fm_layout layout;
	struct fm_cpu_set set;
	struct fm_error error;
	char order[32] = "";

	ck_assert_int_eq(load_small_machine("0xf", hybrids[_i].kinds, &topology, &error), 0);

	json_t *description = fm_topology_describe(topology);

	ck_assert_int_eq(fm_layout_from_json(description, &layout, &error), 0);
	ck_assert_int_eq(fm_layout_select(&layout, hybrids[_i].cpus, &set, &error), 0);
	for (size_t i = 0; i < set.count; i++)
		fm_print(order + strlen(order), sizeof(order) - strlen(order), "%s%d%s",
			 i ? " " : "", set.cpus[i].number, set.cpus[i].efficiency ? "e" : "");
	ck_assert_str_eq(order, hybrids[_i].order);
	free(set.cpus);
	fm_layout_free(&layout);
	json_decref(description);
	fm_topology_free(topology);
}

START_TEST(a_cpu_list_keeps_its_order)
{
	static const int expected[] = {3, 0, 1, 8, 11, 14, 3};
	struct fm_cpu_list list;
	struct fm_error error;

	ck_assert_int_eq(fm_cpu_list_parse(" 3, 0 - 1,8-15:3,3 ", &list, &error), 0);
	ck_assert_uint_eq(list.count, FM_COUNT(expected));
	ck_assert_mem_eq(list.cpus, expected, sizeof(expected));
	free(list.cpus);
}

static const char *const bad_lists[] = {
	"",
	"a",
	"-1",
	"1,",
	"3-1",
	"0-",
	"0-4:0",
	"1:2",
	"0x3",
	"1 2",
	"99999999999999999999",
	"0-16383,0",
};

START_TEST(a_malformed_cpu_list_is_refused)
{
	struct fm_cpu_list list;
	struct fm_error error;

	ck_assert_int_eq(fm_cpu_list_parse(bad_lists[_i], &list, &error), -1);
	ck_assert_int_eq(error.fault, FM_BAD_INPUT);
}

START_TEST(a_file_that_is_no_topology_is_bad_input)
{
	struct fm_topology *topology;
	struct fm_error error;

	ck_assert_int_eq(fm_topology_load("/nonexistent.xml", &topology, &error), -1);
	ck_assert_str_eq(error.text, "/nonexistent.xml: No such file or directory");
	ck_assert_int_eq(fm_topology_load("/dev/null", &topology, &error), -1);
	ck_assert_int_eq(error.fault, FM_BAD_INPUT);
	ck_assert_ptr_nonnull(strstr(error.text, "lstopo"));
	ck_assert_int_eq(load_small_machine("0x0", "", &topology, &error), -1);
	ck_assert_int_eq(error.fault, FM_BAD_INPUT);
	ck_assert_ptr_nonnull(strstr(error.text, "allows no CPU"));
}

START_TEST(binding_takes_effect_and_can_be_undone)
{
	struct fm_topology *topology;
	struct fm_error error;
	cpu_set_t before, now;
	int cpu = sched_getcpu();

	setenv("HWLOC_SYNTHETIC", "core:1 pu:1", true);
	ck_assert_int_eq(sched_getaffinity(0, sizeof(before), &before), 0);
	ck_assert_int_eq(fm_topology_load(NULL, &topology, &error), 0);
	ck_assert_int_eq(fm_topology_bind_thread(topology, cpu, &error), 0);
	ck_assert_int_eq(sched_getaffinity(0, sizeof(now), &now), 0);
	ck_assert(CPU_COUNT(&now) == 1 && CPU_ISSET((size_t)cpu, &now));
	fm_topology_unbind_thread(topology);
	ck_assert_int_eq(sched_getaffinity(0, sizeof(now), &now), 0);
	ck_assert(CPU_EQUAL(&before, &now));
	ck_assert_int_eq(fm_topology_bind_thread(topology, FM_MAX_CPUS, &error), -1);
	fm_topology_free(topology);
}

START_TEST(a_memory_policy_that_hwloc_cannot_name_is_kept)
{
	struct fm_topology *topology;
	struct fm_error error;
	unsigned long first_allowed = 1;
	/* A container may forbid policies, and then there must be none to keep. */
	bool set = syscall(SYS_set_mempolicy, MPOL_BIND | MPOL_F_RELATIVE_NODES, &first_allowed,
			   sizeof(first_allowed) * 8) == 0;

	ck_assert_int_eq(fm_topology_load(NULL, &topology, &error), 0);

	json_t *description = fm_topology_describe(topology);

	ck_assert(set == (json_object_get(description, "memory_node") != NULL));
	ck_assert_ptr_nonnull(json_object_get(description, "memory"));
	ck_assert_uint_gt(fm_memory_available(), 1 << 24);
	json_decref(description);
	fm_topology_free(topology);
}

START_TEST(a_faster_card_goes_before_a_nearer_one_but_a_bridge_does_not)
{
	struct fm_topology *topology = fm_test_topology("four-nodes.xml");
	struct fm_card cards[] = {
		{.device.name = "bridge", .node = FM_UNKNOWN, .speed = 800},
		{.device.name = "dead", .node = 0, .down = true, .speed = 800},
		{.device.name = "near", .node = 0, .speed = 25},
		{.device.name = "fast", .node = 3, .speed = 400},
	};
	struct fm_error error;

	ck_assert_int_eq(fm_topology_rank(topology, "0", cards, FM_COUNT(cards), &error), 0);
	ck_assert_str_eq(cards[0].device.name, "fast");
	ck_assert_str_eq(cards[1].reason, "slower: on node 0, at distance 10 from CPU 0");
	ck_assert_str_eq(cards[2].device.name, "bridge");
	fm_topology_free(topology);
}

FM_SUITE(topology)
{
	tcase_add_test(tests, a_faster_card_goes_before_a_nearer_one_but_a_bridge_does_not);
	tcase_add_loop_test(tests, a_device_is_found_by_any_of_its_names, 0, FM_COUNT(places));
	tcase_add_loop_test(tests, cards_rank_by_distance, 0, FM_COUNT(rankings));
	tcase_add_test(tests, unknown_places_rank_after_far_ones_and_down_cards_last);
	tcase_add_loop_test(tests, performance_cores_come_first_unless_cpus_are_named, 0,
			    FM_COUNT(hybrids));
	tcase_add_test(tests, a_cpu_list_keeps_its_order);
	tcase_add_loop_test(tests, a_malformed_cpu_list_is_refused, 0, FM_COUNT(bad_lists));
	tcase_add_test(tests, a_file_that_is_no_topology_is_bad_input);
	tcase_add_test(tests, binding_takes_effect_and_can_be_undone);
	tcase_add_test(tests, a_memory_policy_that_hwloc_cannot_name_is_kept);
}
