/* The choice of a network on the hosts that people buy, and the kernel's own answers. */
#include <stdlib.h>
#include <string.h>

#include "sites.h"
#include "unit.h"

/*
 * Two hosts that are alike but for the last number of each address, which X stands for. The second
 * is dialled at `control`.
 */
struct fleet {
	const char *devices, *routes, *control;
	const char *omni_path;
};

static const struct fleet infiniband = {
	"mlx5_0@400 mlx5_1@400 mlx5_2@400 mlx5_3@400 mlx5_4=10.0.0.X/24@25", .control = "10.0.0.X"};
static const struct fleet ipoib = {"mlx5_0=10.1.0.X/24@400 mlx5_4=10.0.0.X/24@25",
				   .control = "10.0.0.X"};
static const struct fleet routed_roce = {
	"eno1=10.0.0.X/24@1 mlx5_0=10.1.X.1/31@400 mlx5_1=10.2.X.1/31@400",
	"0.0.0.0/0>eno1 10.1.0.0/16>eth0 10.2.0.0/16>eth1", .control = "10.0.0.X"};
/* Each rail has a default route, which only a sender that is bound to it takes. */
static const struct fleet roce_by_metric = {"eno1=10.0.0.X/24@1 mlx5_0=10.1.X.1/31@400",
					    "0.0.0.0/0>eno1 0.0.0.0/0>eth0", .control = "10.0.0.X"};
static const struct fleet unrouted_roce = {"eno1=10.0.0.X/24@1 mlx5_0=10.1.X.1/31@400",
					   "0.0.0.0/0>eno1", .control = "10.0.0.X"};
static const struct fleet efa = {"ens5=10.0.0.X/20 efa_0@100 efa_1@100", "0.0.0.0/0>ens5",
				 .control = "10.0.0.X"};
static const struct fleet slingshot = {
	"nmn0=10.0.0.X/17@1 hsn0=10.150.0.X/16@200 hsn1=10.150.1.X/16@200 cxi0@200 cxi1@200",
	.control = "10.0.0.X"};
static const struct fleet psm2 = {"eno1=10.0.0.X/24@1 hfi1_0=10.1.0.X/24@100", NULL, "10.0.0.X",
				  "psm2"};
static const struct fleet opx = {"eno1=10.0.0.X/24@1 hfi1_0@100", NULL, "10.0.0.X", "opx"};
static const struct fleet usnic = {"eno1=10.0.0.X/24@1 usnic_0=10.1.0.X/24@40",
				   .control = "10.0.0.X"};
static const struct fleet kubernetes = {
	"docker0=172.17.0.1/16@10 cni0=10.244.X.1/24@10 flannel.1=10.244.X.0/32@1 "
	"kube-ipvs0=10.96.0.1/32 eno1=10.0.0.X/24@1",
	"0.0.0.0/0>eno1 10.244.0.0/16>flannel.1", .control = "10.0.0.X"};
static const struct fleet two_ethernets = {"eno1=10.0.0.X/24@1 ens1=10.1.0.X/24@100",
					   .control = "10.0.0.X"};
static const struct fleet slow_rdma = {"mlx5_0=10.1.0.X/24@25 ens1=10.0.0.X/24@100",
				       .control = "10.0.0.X"};
static const struct fleet one_subnet = {"eno1=10.0.0.X/24@10 eno2=10.0.0.1X/24@10",
					.control = "10.0.0.X"};
static const struct fleet dual_stack = {"eno1=10.0.0.X/24 eno1=fd00::X/64", .control = "fd00::X"};
static const struct fleet on_lo = {"lo=10.9.0.X/32", "10.9.0.0/24>eno1", .control = "10.9.0.X"};
static const struct fleet link_local = {"", .control = "fe80::X%eno1"};
static const struct fleet two_ports = {"eno1=10.0.0.X/24@1 mlx5_0:1@56 mlx5_0:2@56",
				       .control = "10.0.0.X"};

enum naming { BY_ADDRESS, BY_HOST_NAME, BY_ALIAS };

static const struct scene {
	const struct fleet *fleet;
	struct fm_settings settings;
	const char *outcome;
	unsigned probes;
	enum naming naming;
	const char *dead, *partition; /* On the second host. */
	bool no_probes;
	const char *said; /* In a notice or the refusal. */
} scenes[] = {
	{&infiniband, {.cpus = "0"}, "verbs/msg mlx5_0:0 mlx5_0:0 other-address", .probes = 1},
	{&infiniband,
	 {.cpus = "0", .op = FM_OP_WRITE},
	 "verbs/msg mlx5_0:0 mlx5_0:0",
	 1,
	 .naming = BY_HOST_NAME},
	{&infiniband,
	 {.cpus = "0"},
	 "verbs/msg mlx5_1:0 mlx5_1:0",
	 2,
	 BY_HOST_NAME,
	 .dead = "mlx5_0"},
	{&infiniband,
	 {.cpus = "0"},
	 "verbs/msg mlx5_4:0 mlx5_4:0 faster-network",
	 6,
	 .dead = "mlx5_0 mlx5_1 mlx5_2 mlx5_3",
	 .said = "at 25.0 Gb/s, although mlx5_0 has 400 Gb/s: a probe got no answer"},
	{&infiniband, {.cpus = "0"}, "verbs/msg mlx5_4:0 mlx5_4:0", .partition = "8001"},
	{&infiniband,
	 {.cpus = "0", .provider = "tcp"},
	 "tcp/msg eth4:0 eth4:0 faster-network",
	 .said = "cannot use it"},
	{&infiniband,
	 {.cpus = "0", .device = "mlx5_4"},
	 "verbs/msg mlx5_4:0 mlx5_4:0 faster-network",
	 .said = "--device chose"},
	{&ipoib, {.cpus = "0"}, "verbs/msg mlx5_0:0 mlx5_0:0", .naming = BY_HOST_NAME},
	{&ipoib,
	 {.cpus = "0"},
	 "verbs/msg mlx5_4:0 mlx5_4:0 faster-network",
	 .said = "named by its address"},
	{&ipoib, {.cpus = "0"}, "verbs/msg mlx5_4:0 mlx5_4:0 faster-network", .naming = BY_ALIAS},

	{&routed_roce,
	 {.cpus = "0"},
	 "verbs/msg mlx5_0:0 mlx5_0:0 other-address",
	 1,
	 .said = "10.1.2.1 on mlx5_0"},
	{&routed_roce,
	 {.cpus = "0", .provider = "verbs", .op = FM_OP_WRITE},
	 "verbs/msg mlx5_0:0 mlx5_0:0",
	 1,
	 .naming = BY_HOST_NAME},
	{&routed_roce,
	 {.cpus = "0"},
	 "verbs/msg mlx5_1:0 mlx5_1:0",
	 2,
	 BY_HOST_NAME,
	 .dead = "mlx5_0"},
	{&routed_roce,
	 {.cpus = "0"},
	 "verbs/msg mlx5_0:0 mlx5_0:0",
	 0,
	 BY_HOST_NAME,
	 .dead = "mlx5_0",
	 .no_probes = true},
	{&routed_roce,
	 {.cpus = "0", .provider = "tcp"},
	 "tcp/msg eth0:0 eth0:0",
	 1,
	 .naming = BY_HOST_NAME},
	{&roce_by_metric, {.cpus = "0"}, "verbs/msg mlx5_0:0 mlx5_0:0", 1, .naming = BY_HOST_NAME},
	{&roce_by_metric,
	 {.cpus = "0", .provider = "tcp"},
	 "tcp/msg eno1:0 eno1:0 faster-network",
	 .naming = BY_HOST_NAME},
	{&unrouted_roce,
	 {.cpus = "0"},
	 "tcp/msg eno1:0 eno1:0 fallback faster-network",
	 1,
	 .dead = "mlx5_0",
	 .said = "no route"},
	{&unrouted_roce,
	 {.cpus = "0"},
	 "verbs/dgram mlx5_0:0 mlx5_0:0 fallback",
	 1,
	 BY_HOST_NAME,
	 .said = "not on verbs/msg"},
	{&unrouted_roce,
	 {.cpus = "0", .device = "mlx5_0"},
	 .outcome = "verbs/msg mlx5_0:0 mlx5_0:0"},

	{&efa, {.cpus = "0"}, "efa/rdm efa_0:0 efa_0:0", 1, .naming = BY_HOST_NAME},
	{&efa,
	 {.cpus = "0"},
	 "tcp/msg ens5:0 ens5:0 fallback",
	 4,
	 .dead = "efa_0 efa_1",
	 .said = "a probe got no answer"},
	/* With nothing to fall back on, the case is to fail and say why. */
	{&efa,
	 {.cpus = "0", .provider = "efa"},
	 "efa/rdm efa_0:0 efa_0:0",
	 4,
	 BY_HOST_NAME,
	 .dead = "efa_0 efa_1"},
	{&slingshot, {.cpus = "0"}, "cxi/rdm cxi0:0 cxi0:0", 1, .naming = BY_HOST_NAME},
	{&slingshot,
	 {.cpus = "0", .provider = "tcp"},
	 "tcp/msg hsn0:0 hsn0:0",
	 1,
	 .naming = BY_HOST_NAME},
	{&psm2, {.cpus = "0"}, "psm2/rdm hfi1_0:0 hfi1_0:0", .naming = BY_HOST_NAME},
	{&opx, {.cpus = "0"}, "opx/rdm hfi1_0:0 hfi1_0:0", 1, .naming = BY_HOST_NAME},
	{&usnic, {.cpus = "0"}, "usnic/dgram usnic_0:0 usnic_0:0", .naming = BY_HOST_NAME},
	{&usnic,
	 {.cpus = "0", .op = FM_OP_WRITE},
	 "tcp/msg eth0:0 eth0:0",
	 1,
	 .naming = BY_HOST_NAME},
	{&kubernetes, {.cpus = "0"}, .outcome = "tcp/msg eno1:0 eno1:0"},
	{&kubernetes, {.cpus = "0"}, "tcp/msg eno1:0 eno1:0", .naming = BY_HOST_NAME},
	{&kubernetes, {.device = "docker0"}, .outcome = "tcp has no network that joins"},

	{&two_ethernets, {.cpus = "0"}, "tcp/msg ens1:0 ens1:0", 1, .naming = BY_HOST_NAME},
	{&two_ethernets, {.cpus = "0"}, .outcome = "tcp/msg eno1:0 eno1:0 faster-network"},
	{&two_ethernets,
	 {.cpus = "0"},
	 "tcp/msg eno1:0 eno1:0 faster-network",
	 1,
	 BY_HOST_NAME,
	 .dead = "ens1"},
	{&two_ethernets,
	 {.cpus = "0"},
	 "tcp/msg eno1:0 eno1:0",
	 0,
	 BY_HOST_NAME,
	 .no_probes = true},
	{&slow_rdma,
	 {.cpus = "0"},
	 "tcp/msg ens1:0 ens1:0 fallback",
	 .said = "on mlx5_0 at 25.0 Gb/s"},
	{&one_subnet, {.cpus = "0"}, "tcp/msg eno1:0 eno1:0", .naming = BY_HOST_NAME},
	{&one_subnet, {.cpus = "0", .device = "eno2"}, .outcome = "tcp/msg eno2:0 eno2:0"},
	{&dual_stack, {.cpus = "0"}, .outcome = "tcp/msg eno1:0 eno1:0"},
	{&on_lo, {.cpus = "0"}, .outcome = "tcp/msg lo:0 lo:0"},
	{&link_local, {.cpus = "0"}, "tcp has no network that joins", .said = "link-local"},
	{&two_ports,
	 {.cpus = "0", .device = "mlx5_0:2"},
	 .outcome = "verbs/msg mlx5_0:2:0 mlx5_0:2:0"},
	{&two_ports,
	 {.cpus = "0", .device = "mlx5_0:2,mlx5_0:1"},
	 .outcome = "verbs/msg mlx5_0:2:0 mlx5_0:0"},
	{&two_ports,
	 {.device = "mlx5_0:3"},
	 "verbs has no device mlx5_0:3",
	 .said = "it has mlx5_0, mlx5_0:2"},
};

struct texts {
	char devices[256], control[64];
};

static void number_host(char *text, size_t size, const char *form, uint32_t number)
{
	fm_copy(text, size, form);
	for (char *at = text; (at = strchr(at, 'X'));)
		*at = (char)('0' + number);
}

static void build(struct fm_test_cluster *cluster, const struct scene *scene, struct texts *texts,
		  uint32_t count)
{
	static const char *const names[] = {"a", "b", "c", "d"};
	const struct fleet *fleet = scene->fleet;

	for (uint32_t i = 0; i < count; i++) {
		const char *typed[] = {texts[i].control, names[i], "b-data"};

		number_host(texts[i].devices, sizeof(texts[i].devices), fleet->devices, i + 1);
		number_host(texts[i].control, sizeof(texts[i].control), fleet->control, i + 1);
		cluster->hosts[i] = (struct fm_test_host){
			.name = names[i],
			.topology = "one-node.xml",
			.control = texts[i].control,
			.typed = i > 0 ? typed[scene->naming] : NULL,
			.devices = texts[i].devices,
			.omni_path = fleet->omni_path,
			.partition = i > 0 && scene->partition ? scene->partition : "ffff",
			.routes = fleet->routes,
			.dead = i > 0 ? scene->dead : NULL,
		};
	}
}

static bool says(const struct fm_place_request *request, const char *text)
{
	for (size_t i = 0; i < request->notices.count; i++)
		if (strstr(request->notices.items[i].text, text))
			return true;
	return request->error.fault && strstr(request->error.text, text);
}

START_TEST(the_best_stack_on_the_fastest_network_wins)
{
	const struct scene *scene = &scenes[_i];
	struct fm_test_cluster cluster = {0};
	struct texts texts[2];

	build(&cluster, scene, texts, 2);
	fm_test_cluster_open(&cluster);
	/* The second time, all is known. */
	for (unsigned pass = 0, queries = 0; pass < 2; pass++, queries = cluster.queries) {
		struct fm_placement placements[] = {{cluster.sites[0], 0, .threads = 1},
						    {cluster.sites[1], 1, .threads = 1}};
		struct fm_place_request request = fm_test_request(&scene->settings, placements, 2);

		request.no_probes = scene->no_probes;
		fm_place(&request, 1);
		fm_test_expect(&request, scene->outcome);
		ck_assert_msg(!scene->said || says(&request, scene->said), "%s",
			      request.notices.items[0].text);
		ck_assert_uint_eq(cluster.probes, scene->probes);
		ck_assert(pass == 0 || cluster.queries == queries);
	}
	fm_test_cluster_close(&cluster);
}

static const struct {
	const char *device, *address;
} spellings[] = {{"", "fd00::2"}, {"10.0.0.1,auto", "10.0.0.2"}, {"auto,FD00:0::2", "fd00::2"}};

START_TEST(a_named_address_is_the_one_used)
{
	struct fm_test_cluster cluster = {0};
	struct fm_settings settings = {0};
	struct texts texts[2];

	build(&cluster, &(struct scene){.fleet = &dual_stack}, texts, 2);
	fm_test_cluster_open(&cluster);
	fm_copy(settings.device, sizeof(settings.device), spellings[_i].device);

	struct fm_placement placements[] = {{cluster.sites[0], 0, .threads = 1},
					    {cluster.sites[1], 1, .threads = 1}};
	struct fm_place_request request = fm_test_request(&settings, placements, 2);

	fm_place(&request, 1);
	ck_assert_str_eq(placements[1].offer->address, spellings[_i].address);
	fm_test_expect(&request, "tcp/msg eno1:0 eno1:0");
	fm_test_cluster_close(&cluster);
}

START_TEST(a_network_must_join_every_host_and_one_probe_serves_all)
{
	static const struct fm_settings any = {.cpus = "0"};
	struct fm_test_cluster cluster = {0};
	struct fm_placement placements[4];
	struct texts texts[4];

	build(&cluster, &(struct scene){&routed_roce, .naming = BY_HOST_NAME}, texts, 4);
	cluster.hosts[3].routes = "0.0.0.0/0>eno1 10.2.0.0/16>eth1";
	fm_test_cluster_open(&cluster);
	for (uint32_t i = 0; i < FM_COUNT(placements); i++)
		placements[i] = (struct fm_placement){cluster.sites[i], i, .threads = 1};

	struct fm_place_request request = fm_test_request(&any, placements, FM_COUNT(placements));

	fm_place(&request, 1);
	fm_test_expect(&request, "verbs/msg mlx5_1:0 mlx5_1:0 mlx5_1:0 mlx5_1:0");
	ck_assert_uint_eq(cluster.probes, 1);
	fm_test_cluster_close(&cluster);
}

START_TEST(the_kernel_knows_its_own_address_and_interfaces)
{
	struct fm_route route = fm_route_get("127.0.0.1", "127.0.0.1", "");
	struct fm_interfaces list = fm_interfaces_list();

	ck_assert_int_eq(route.kind, FM_ROUTE_LOCAL);
	ck_assert_str_eq(route.interface, "lo");
	ck_assert_int_eq(fm_route_get("127.0.0.1", "::1", "").kind, FM_ROUTE_NONE);
	ck_assert_int_eq(fm_route_get("", "no address", "").kind, FM_ROUTE_NONE);
	ck_assert_uint_gt(fm_interfaces_find(&list, "lo")->mtu, 0);
	ck_assert_ptr_null(fm_interfaces_find(&list, "nonesuch0"));
	free(list.items);
}

START_TEST(a_vlan_on_a_bond_is_stacked_on_its_ports_but_not_on_another_vlan)
{
	struct fm_interface items[] = {
		{"eth0", 1, .master = 3},  {"eth1", 2, .master = 3},  {"bond0", .index = 3},
		{"vlan5", 4, .parent = 3}, {"vlan6", 5, .parent = 3},
	};
	struct fm_interfaces list = {items, FM_COUNT(items)};

	ck_assert(fm_interfaces_are_stacked(&list, &items[3], &items[1]));
	ck_assert(fm_interfaces_are_stacked(&list, &items[0], &items[4]));
	ck_assert(!fm_interfaces_are_stacked(&list, &items[0], &items[1]));
	ck_assert(!fm_interfaces_are_stacked(&list, &items[3], &items[4]));
}

FM_SUITE(routes)
{
	tcase_add_loop_test(tests, the_best_stack_on_the_fastest_network_wins, 0, FM_COUNT(scenes));
	tcase_add_loop_test(tests, a_named_address_is_the_one_used, 0, FM_COUNT(spellings));
	tcase_add_test(tests, a_network_must_join_every_host_and_one_probe_serves_all);
	tcase_add_test(tests, the_kernel_knows_its_own_address_and_interfaces);
	tcase_add_test(tests, a_vlan_on_a_bond_is_stacked_on_its_ports_but_not_on_another_vlan);
}
