/* The ports of RDMA devices, as sysfs shows them. */
#include <arpa/inet.h>
#include <rdma/fi_endpoint.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/hints.h"
#include "fabric/inventory.h"
#include "fake_root.h"
#include "providers/verbs.h"
#include "unit.h"

static struct fm_offer offer_on(const char *provider, const char *device, int port)
{
	struct fm_offer offer = {.endpoint = FM_ENDPOINT_MSG, .device.port = port, .up = true};

	fm_copy(offer.provider, sizeof(offer.provider), provider);
	fm_copy(offer.device.name, sizeof(offer.device.name), device);
	return offer;
}

static void port_file(const char *device, int port, const char *name, const char *line)
{
	char *path = fm_format(FM_RDMA_CLASS "/%s/ports/%d/%s", device, port, name);

	fm_fake_file(path, line);
	free(path);
}

START_TEST(a_port_and_its_subnet_cross_the_wire)
{
	struct fm_offer offer = offer_on("verbs", "mlx4_0", 2), copy;
	struct fm_error error;

	fm_copy(offer.subnet, sizeof(offer.subnet), "ib:fe80000000000000/ffff");

	json_t *json = fm_offer_to_json(&offer);

	ck_assert_int_eq(fm_offer_from_json(json, &copy, &error), 0);
	ck_assert_int_eq(copy.device.port, 2);
	ck_assert_str_eq(copy.subnet, offer.subnet);
	json_decref(json);
}

#define ACTIVE "4: ACTIVE"

static void add_port(const char *device, int port, const char *link_layer, const char *state)
{
	char *type = fm_format(FM_RDMA_CLASS "/%s/node_type", device);
	char *gid = fm_format("fe80:0000:0000:0000:0002:c903:%04zx:%04x", strlen(device), port);

	fm_fake_file(type, "1: CA");
	port_file(device, port, "link_layer", link_layer);
	port_file(device, port, "state", state);
	port_file(device, port, "rate", "400 Gb/sec (4X NDR)");
	port_file(device, port, "gids/0", gid);
	port_file(device, port, "pkeys/0", "0xffff");
	free(type);
	free(gid);
}

static void add_gid(const char *device, int port, int index, const char *type, const char *gid)
{
	char name[32];

	fm_print(name, sizeof(name), "gids/%d", index);
	port_file(device, port, name, gid);
	fm_print(name, sizeof(name), "gid_attrs/types/%d", index);
	port_file(device, port, name, type);
}

/* What libfabric lists and this machine's addresses, and the offers that come of them. */
struct host {
	struct fm_offers listed, addresses, offers;
};

static struct fm_offer *list(struct host *host, const char *device, enum fm_endpoint_type endpoint)
{
	struct fm_offer offer = offer_on("verbs", device, 0);

	offer.endpoint = endpoint;
	offer.ops = FM_OP_BIT(FM_OP_SEND);
	offer.link_speed = 8;
	fm_copy(offer.domain, sizeof(offer.domain), device);
	fm_offers_add(&host->listed, &offer);
	return &host->listed.items[host->listed.count - 1];
}

/* `device` is the one that libfabric lists the address for, or NULL. */
static void add_address(struct host *host, const char *address, const char *interface,
			const char *device)
{
	struct fm_offer own = {.up = true};

	fm_copy(own.address, sizeof(own.address), address);
	fm_copy(own.device.interface, sizeof(own.device.interface), interface);
	fm_offers_add(&host->addresses, &own);
	if (device) {
		struct fm_offer *offer = list(host, device, FM_ENDPOINT_MSG);

		*offer = fm_offer_at(offer, &own);
	}
}

/* As libfabric lists a port without IPoIB: once for each of its partition keys. */
static void list_by_gid(struct host *host, const char *device, int port, uint16_t pkey,
			struct in6_addr *gid)
{
	struct fi_info *info = fm_info_copy(NULL);
	uint8_t *address = info->src_addr = fm_alloc(1, 48);
	uint64_t scope = (uint64_t)port;

	info->addr_format = FI_SOCKADDR_IB;
	info->src_addrlen = 48;
	info->domain_attr->name = fm_format("%s", device);
	address[2] = (uint8_t)(pkey >> 8);
	address[3] = (uint8_t)pkey;
	inet_pton(AF_INET6, "fe80::1", address + 8);
	memcpy(address + 40, &scope, sizeof(scope));
	fm_verbs_amend_result(fm_fake_root(), info);
	fm_verbs_identify(fm_fake_root(), info, list(host, device, FM_ENDPOINT_MSG));
	if (gid)
		memcpy(gid, address + 8, sizeof(*gid));
	fi_freeinfo(info);
}

/* A line for each offer. */
static void assert_offers(struct host *host, const char *expected)
{
	char text[1024] = "";

	fm_inventory_complete(fm_fake_root(), &host->addresses, &host->listed, &host->offers);
	for (size_t i = 0; i < host->offers.count; i++) {
		const struct fm_offer *offer = &host->offers.items[i];

		fm_print(text + strlen(text), sizeof(text) - strlen(text),
			 "%s %s:%d %s%s%s gid%d%s%s\n", fm_endpoint_names[offer->endpoint],
			 offer->device.name, offer->device.port, offer->address, offer->subnet,
			 offer->limited ? " limited" : "", offer->gid_index,
			 offer->up ? "" : " down", offer->ops ? "" : " refused");
	}
	ck_assert_str_eq(text, expected);
	free(host->addresses.items);
	free(host->offers.items);
}

START_TEST(without_ipoib_every_port_and_partition_is_offered)
{
	struct host host = {0};

	add_port("mlx4_0", 1, "InfiniBand", "1: DOWN");
	add_port("mlx4_0", 2, "InfiniBand", ACTIVE);
	list_by_gid(&host, "mlx4_0", 1, 0xffff, NULL);
	list_by_gid(&host, "mlx4_0", 2, 0x7fff, NULL);
	list_by_gid(&host, "mlx4_0", 2, 0x0012, NULL);
	list_by_gid(&host, "mlx4_0", 2, 0x8012, NULL);
	list(&host, "mlx4_0", FM_ENDPOINT_DGRAM);
	assert_offers(&host, "msg mlx4_0:1 ib:fe80000000000000/ffff gid0 down\n"
			     "msg mlx4_0:2 ib:fe80000000000000/8012 gid0\n"
			     "dgram mlx4_0:1 ib:fe80000000000000/ffff gid0 down\n"
			     "dgram mlx4_0:2 ib:fe80000000000000/ffff gid0 refused\n"
			     "msg mlx4_0:2 ib:fe80000000000000/ffff limited gid0\n");
}

START_TEST(ipoib_on_one_port_leaves_the_other_offered)
{
	struct host host = {0};

	add_port("mlx4_0", 1, "InfiniBand", ACTIVE);
	add_port("mlx4_0", 2, "InfiniBand", ACTIVE);
	fm_fake_file("/sys/class/net/ib1/address",
		     "80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:06:00:02");
	fm_fake_file("/sys/class/net/ib1/pkey", "0xffff");
	add_address(&host, "192.0.2.1", "ib1", "mlx4_0");
	list_by_gid(&host, "mlx4_0", 1, 0xffff, NULL);
	list_by_gid(&host, "mlx4_0", 2, 0xffff, NULL);
	assert_offers(&host, "msg mlx4_0:2 192.0.2.1ib:fe80000000000000/ffff gid0\n"
			     "msg mlx4_0:1 ib:fe80000000000000/ffff gid0\n");
}

static void add_roce_with_a_vlan(struct host *host)
{
	add_port("mlx4_0", 1, "Ethernet", ACTIVE);
	add_port("mlx4_0", 2, "Ethernet", ACTIVE);
	add_gid("mlx4_0", 1, 2, "IB/RoCE v1", "0000:0000:0000:0000:0000:ffff:c000:0201");
	add_gid("mlx4_0", 1, 3, "RoCE v2", "0000:0000:0000:0000:0000:ffff:c000:0201");
	add_gid("mlx4_0", 1, 41, "RoCE v2", "2001:0db8:0000:0000:0000:0000:0000:0001");
	add_gid("mlx4_0", 2, 5, "RoCE v2", "0000:0000:0000:0000:0000:ffff:c633:6401");
	add_address(host, "192.0.2.1", "rail0", NULL);
	add_address(host, "2001:db8::1", "rail0.100", NULL);
	add_address(host, "203.0.113.1", "management", NULL);
}

START_TEST(roce_datagrams_have_an_offer_for_each_gid)
{
	struct host host = {0};

	unsetenv(FM_VERBS_GID_VARIABLE);
	add_roce_with_a_vlan(&host);
	add_address(&host, "198.51.100.1", "rail1.100", "mlx4_0");
	list(&host, "mlx4_0", FM_ENDPOINT_DGRAM);
	assert_offers(&host, "msg mlx4_0:2 198.51.100.1 gid0\n"
			     "dgram mlx4_0:1 192.0.2.1 gid3\n"
			     "dgram mlx4_0:1 2001:db8::1 gid41\n"
			     "dgram mlx4_0:2  gid0 refused\n");
}

START_TEST(the_users_gid_is_the_only_one)
{
	struct host host = {0};

	setenv(FM_VERBS_GID_VARIABLE, _i ? "41" : "2", true);
	add_roce_with_a_vlan(&host);
	list(&host, "mlx4_0", FM_ENDPOINT_DGRAM);
	assert_offers(&host, _i ? "dgram mlx4_0:1 2001:db8::1 gid41\ndgram mlx4_0:2  gid0 refused\n"
				: "dgram mlx4_0:1  gid0\ndgram mlx4_0:2  gid0 refused\n");
}

START_TEST(a_device_does_not_take_the_addresses_of_a_shorter_name)
{
	struct host host = {0};
	struct in6_addr gid;

	add_port("mlx5_1", 1, "Ethernet", ACTIVE);
	add_port("mlx5_10", 1, "Ethernet", ACTIVE);
	add_port("mlx5_11", 1, "InfiniBand", ACTIVE);
	add_gid("mlx5_10", 1, 3, "RoCE v2", "0000:0000:0000:0000:0000:ffff:c633:6401");
	add_address(&host, "192.0.2.1", "rail1", "mlx5_1");
	add_address(&host, "192.0.2.1", "rail1", "mlx5_10");
	add_address(&host, "198.51.100.1", "rail10", NULL);
	list_by_gid(&host, "mlx5_11", 1, 0xffff, &gid);
	ck_assert_uint_eq(gid.s6_addr[13], strlen("mlx5_11"));
	assert_offers(&host, "msg mlx5_1:1 192.0.2.1 gid0\n"
			     "msg mlx5_10:1 198.51.100.1 gid0\n"
			     "msg mlx5_11:1 ib:fe80000000000000/ffff gid0\n");
}

static uint64_t speed_of(const char *provider, const char *device)
{
	struct fm_offer offer = offer_on(provider, device, 0);
	const struct fm_profile *profile = fm_layers_of(provider).core;

	offer.link_speed = 8;
	if (profile->locate)
		profile->locate(fm_fake_root(), &offer);
	fm_rdma_describe_port(fm_fake_root(), &offer);
	return offer.link_speed;
}

static const struct {
	const char *link_layer, *rate;
	uint64_t megabits;
} data_rates[] = {
	{"InfiniBand", "10 Gb/sec (4X)", 8000},	       {"InfiniBand", "10 Gb/sec (4X SDR)", 8000},
	{"InfiniBand", "20 Gb/sec (4X DDR)", 16000},   {"InfiniBand", "40 Gb/sec (4X QDR)", 32000},
	{"InfiniBand", "40 Gb/sec (4X FDR10)", 40000}, {"InfiniBand", "56 Gb/sec (4X FDR)", 54545},
	{"InfiniBand", "100 Gb/sec (4X EDR)", 100000}, {"Ethernet", "40 Gb/sec (4X QDR)", 40000},
};

START_TEST(the_speed_leaves_out_the_line_code)
{
	add_port("mlx4_0", 1, data_rates[_i].link_layer, ACTIVE);
	port_file("mlx4_0", 1, "rate", data_rates[_i].rate);
	ck_assert_uint_eq(speed_of("verbs", "mlx4_0") / 1000000, data_rates[_i].megabits);
}

START_TEST(sockets_over_infiniband_have_the_data_rate_of_their_port)
{
	struct fm_offer offer = {.provider = "tcp",
				 .medium = FM_MEDIUM_IP,
				 .device.interface = "ib1",
				 .link_speed = 40000000000};
	struct fm_offers addresses = {0}, listed = {0}, offers = {0};

	fm_fake_file("/sys/class/net/ib1/type", "32");
	fm_fake_file("/sys/class/net/ib1/dev_port", "1");
	fm_fake_file("/sys/class/net/ib1/device/infiniband/mlx4_0/ports/2/link_layer",
		     "InfiniBand");
	fm_fake_file("/sys/class/net/ib1/device/infiniband/mlx4_0/ports/2/rate",
		     "40 Gb/sec (4X QDR)");
	fm_offers_add(&listed, &offer);
	fm_inventory_complete(fm_fake_root(), &addresses, &listed, &offers);
	ck_assert_uint_eq(offers.count, 1);
	ck_assert_uint_eq(offers.items->link_speed, 32000000000);
	free(offers.items);
}

START_TEST(the_speed_is_the_ports_rate)
{
	add_port("mlx5_0", 1, "InfiniBand", ACTIVE);
	add_port("hfi1_0", 1, "InfiniBand", ACTIVE);
	port_file("hfi1_0", 1, "rate", "2.5 Gb/sec (1X SDR)");
	add_port("soft", 1, "Ethernet", ACTIVE);
	fm_fake_file(FM_RDMA_CLASS "/soft/parent", "rail0");
	ck_assert_uint_eq(speed_of("verbs", "mlx5_0"), 400000000000);
	ck_assert_uint_eq(speed_of("psm3", "mlx5_0"), 400000000000);
	ck_assert_uint_eq(speed_of("opx", "hfi1"), 2000000000);
	ck_assert_uint_eq(speed_of("verbs", "soft"), 0);
	ck_assert_uint_eq(speed_of("cxi", "cxi0"), 8);
}

static const char *obstacle_to_dscp(const char *device, const char *address)
{
	struct fm_offer offer = offer_on("verbs", device, 1);

	fm_copy(offer.address, sizeof(offer.address), address);

	const char *obstacle = fm_verbs_steering.cannot_mark(
		&(struct fm_subject){&offer, fi_version(), fm_fake_root()});

	return obstacle ? obstacle : "";
}

START_TEST(only_roce_v2_takes_a_dscp)
{
	fm_fake_rdma_device("roce", "Ethernet", ACTIVE);
	fm_fake_rdma_device("ib", "InfiniBand", ACTIVE);
	fm_fake_rdma_device("iwarp", "Ethernet", ACTIVE);
	fm_fake_file(FM_RDMA_CLASS "/iwarp/node_type", "4: RNIC");
	ck_assert_str_eq(obstacle_to_dscp("roce", "192.0.2.1"), "");
	ck_assert_ptr_nonnull(strstr(obstacle_to_dscp("roce", ""), "GID"));
	ck_assert_ptr_nonnull(strstr(obstacle_to_dscp("ib", "192.0.2.1"), "InfiniBand"));
	ck_assert_ptr_nonnull(strstr(obstacle_to_dscp("iwarp", "192.0.2.1"), "iWARP"));
}

/* As with a libfabric that has rdma-core linked into it. */
START_TEST(a_mark_that_libfabric_never_comes_for_is_a_failure)
{
	struct fm_offer offer = offer_on("verbs", "mlx5_0", 1);
	struct fi_info *info = fm_info_copy(NULL);
	struct fm_steer *steer = NULL;
	struct fm_error error;

	offer.gid_index = 3;
	info->tx_attr->tclass = fi_tc_dscp_set(26);
	ck_assert_int_eq(fm_verbs_steering.open(&offer, info, &steer, &error), 0);
	fm_verbs_steering.enter(steer);
	ck_assert_int_eq(fm_verbs_steering.leave(steer, &error), -1);
	ck_assert(error.fault == FM_FAILED && strstr(error.text, "cannot set DSCP 26 on mlx5_0"));
	fm_verbs_steering.close(steer);
	fi_freeinfo(info);
}

FM_SUITE(verbs)
{
	tcase_add_test(tests, without_ipoib_every_port_and_partition_is_offered);
	tcase_add_test(tests, ipoib_on_one_port_leaves_the_other_offered);
	tcase_add_test(tests, roce_datagrams_have_an_offer_for_each_gid);
	tcase_add_loop_test(tests, the_users_gid_is_the_only_one, 0, 2);
	tcase_add_test(tests, a_device_does_not_take_the_addresses_of_a_shorter_name);
	tcase_add_test(tests, the_speed_is_the_ports_rate);
	tcase_add_loop_test(tests, the_speed_leaves_out_the_line_code, 0, FM_COUNT(data_rates));
	tcase_add_test(tests, sockets_over_infiniband_have_the_data_rate_of_their_port);
	tcase_add_test(tests, only_roce_v2_takes_a_dscp);
	tcase_add_test(tests, a_mark_that_libfabric_never_comes_for_is_a_failure);
	tcase_add_test(tests, a_port_and_its_subnet_cross_the_wire);
}
