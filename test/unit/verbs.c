/* The ports of RDMA devices, as sysfs shows them. */
#include <stdlib.h>
#include <string.h>

#include "fake_root.h"
#include "providers/rdma.h"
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

static struct fm_port_traffic traffic_of(const char *provider, const char *device, int port)
{
	struct fm_offer offer = offer_on(provider, device, port);
	struct fm_port_traffic traffic;

	ck_assert(fm_offer_traffic(fm_fake_root(), &offer, &traffic));
	return traffic;
}

START_TEST(infiniband_counts_words_and_sticks_at_its_maximum)
{
	struct fm_offer offer = offer_on("verbs;ofi_rxm", "mlx4_0", 2);
	struct fm_port_traffic traffic;

	port_file("mlx4_0", 1, "counters/port_xmit_data", "1");
	port_file("mlx4_0", 1, "counters/port_rcv_data", "1");
	ck_assert(!fm_offer_traffic(fm_fake_root(), &offer, &traffic));
	port_file("mlx4_0", 2, "counters/port_xmit_data", "5000000000");
	port_file("mlx4_0", 2, "counters/port_rcv_data", "N/A (no PMA)");
	ck_assert(!fm_offer_traffic(fm_fake_root(), &offer, &traffic));
	port_file("mlx4_0", 2, "counters/port_rcv_data", "7");
	traffic = traffic_of("verbs;ofi_rxm", "mlx4_0", 2);
	ck_assert(traffic.sent == 20000000000 && traffic.received == 28);
	ck_assert(!traffic.packets && !traffic.saturated);
	port_file("mlx4_0", 2, "counters/port_rcv_data", "4294967295");
	ck_assert(traffic_of("verbs", "mlx4_0", 2).saturated);
}

START_TEST(each_driver_names_its_counters)
{
	port_file("rxe0", 1, "hw_counters/sent_pkts", "3");
	port_file("rxe0", 1, "hw_counters/rcvd_pkts", "4");
	port_file("rdmap0s6", 1, "hw_counters/tx_bytes", "5");
	port_file("rdmap0s6", 1, "hw_counters/rx_bytes", "6");
	port_file("irdma0", 1, "hw_counters/ip4OutOctets", "10");
	port_file("irdma0", 1, "hw_counters/ip6OutOctets", "20");
	port_file("irdma0", 1, "hw_counters/ip4InOctets", "40");
	fm_fake_file("/sys/class/cxi/cxi1/device/telemetry/hni_sts_tx_ok_octets", "8@1700.25");
	fm_fake_file("/sys/class/cxi/cxi1/device/telemetry/hni_sts_rx_ok_octets", "9@1700.25");

	struct fm_port_traffic soft = traffic_of("verbs", "rxe0", 1);

	ck_assert(soft.packets && soft.sent == 3 && soft.received == 4);
	ck_assert_uint_eq(traffic_of("efa", "rdmap0s6", 0).received, 6);
	ck_assert_uint_eq(traffic_of("psm3", "irdma0", 1).sent, 30);
	ck_assert_uint_eq(traffic_of("cxi", "cxi1", 0).sent, 8);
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

FM_SUITE(verbs)
{
	tcase_add_test(tests, infiniband_counts_words_and_sticks_at_its_maximum);
	tcase_add_test(tests, each_driver_names_its_counters);
	tcase_add_test(tests, a_port_and_its_subnet_cross_the_wire);
}
