/* Each driver's counters on a fake sysfs, from the files to the words. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "counters/counter_set.h"
#include "counters/sources.h"
#include "fabmark/json.h"
#include "fake_root.h"
#include "unit.h"

#define PORT "/sys/class/infiniband/dev0/ports/1/counters/"
#define DRIVER "/sys/class/infiniband/dev0/ports/1/hw_counters/"
#define DEVICE "/sys/class/infiniband/dev0/hw_counters/"
#define CXI "/sys/class/cxi/dev0/device/telemetry/"

/* A file's text before and after a case of one second. Tables end with an empty row. */
struct file {
	const char *path, *before, *after;
};

static struct fm_offer offer_of(const char *provider)
{
	bool sockets = strcmp(provider, "tcp") == 0 || strcmp(provider, "udp") == 0;
	struct fm_offer offer = {.endpoint = FM_ENDPOINT_RDM,
				 .medium = sockets ? FM_MEDIUM_IP : FM_MEDIUM_RDMA,
				 .loopback = sockets,
				 .device = {"dev0", .port = 1}};

	fm_copy(offer.provider, sizeof(offer.provider), provider);
	return offer;
}

/* Takes over both readings. The change crosses the wire, as it does on its way to the leader. */
static struct fm_counters change_between(struct fm_counters before, struct fm_counters after,
					 const char *provider)
{
	after.ns = before.ns + FM_SECOND;

	struct fm_counters change = fm_counters_change(&before, &after);
	json_t *json = fm_counters_to_json(&change);

	fm_counters_free(&before);
	fm_counters_free(&after);
	fm_counters_free(&change);
	change = fm_counters_from_json(json, provider);
	json_decref(json);
	return change;
}

static struct fm_counters run_case(const char *provider, const struct file *files)
{
	struct fm_offer offer = offer_of(provider);
	json_t *watch = fm_counter_watch(&offer, "");

	for (const struct file *file = files; file->path; file++)
		fm_fake_file(file->path, file->before);

	struct fm_counters before = fm_counters_read(fm_fake_root(), watch);

	for (const struct file *file = files; file->path; file++)
		fm_fake_file(file->path, file->after);

	struct fm_counters after = fm_counters_read(fm_fake_root(), watch);

	json_decref(watch);
	return change_between(before, after, provider);
}

struct words {
	char codes[256], text[2048];
};

static void collect(void *context, const char *code, const char *text)
{
	struct words *words = context;
	size_t codes = strlen(words->codes), texts = strlen(words->text);

	fm_print(words->codes + codes, sizeof(words->codes) - codes, "%s%s", codes ? " " : "",
		 code);
	fm_print(words->text + texts, sizeof(words->text) - texts, "%s\n", text);
}

static void assert_words(const struct fm_counters *change, const struct fm_offer *offer,
			 const char *codes, const char *part)
{
	struct fm_counted_end end = {.host = "node7", .device = "dev0"};
	struct words words = {"", ""};

	fm_counters_total(change, offer, "dev0", &end.totals);
	fm_counters_explain(&end, 1, false, collect, &words);
	ck_assert_str_eq(words.codes, codes);
	ck_assert_msg(strstr(words.text, part), "%s", words.text);
}

/* The result's two objects, with ' for ". */
static void assert_listed(const struct fm_counters *change, const char *expected)
{
	json_t *both = json_pack("[{}{}]");

	fm_counters_list(change, "dev0", json_array_get(both, 0), json_array_get(both, 1));

	char *text = json_dumps(both, JSON_COMPACT | JSON_SORT_KEYS);

	for (char *quote = text; (quote = strchr(quote, '"'));)
		*quote = '\'';
	ck_assert_str_eq(text, expected);
	free(text);
	json_decref(both);
}

#define SNMP(out, retransmitted, open) \
	"Ip: Forwarding InReceives\nIp: 2 " #out "\nTcp: MaxConn CurrEstab OutSegs RetransSegs\n" \
	"Tcp: -1 " #open " " #out " " #retransmitted
#define NETSTAT(spurious) "TcpExt: TCPTimeouts TCPDSACKRecvSegs\nTcpExt: 0 " #spurious

static const struct {
	const char *provider;
	struct file files[8];
	double sent; /* Bytes, or if negative packets. */
	const char *codes, *words;
} drivers[] = {
	/* mlx5 on InfiniBand: healthy, and then with a bad cable and a congested fabric. */
	{"verbs;ofi_rxm",
	 {{PORT "port_xmit_data", "5000000000", "7500000000"},
	  {PORT "port_rcv_data", "0", "10"},
	  {PORT "port_xmit_wait", "0", "2000000"},
	  {PORT "symbol_error", "12", "12"},
	  {DRIVER "out_of_sequence", "0", "90000"}},
	 1e10,
	 "",
	 ""},
	{"verbs",
	 {{PORT "port_xmit_data", "0", "1000000"},
	  {PORT "port_rcv_data", "0", "10"},
	  {PORT "port_xmit_wait", "0", "2000000"},
	  {PORT "symbol_error", "12", "53"},
	  {PORT "link_error_recovery", "0", "1"}},
	 4e6,
	 "link-down symbol-errors credit-wait",
	 "on node7 (dev0), the port saw symbol errors (symbol_error rose by 41): suspect the cable "
	 "or its transceivers; the counter covers the whole port, other traffic included\n"},
	/* mlx5 on RoCE */
	{"verbs",
	 {{PORT "port_xmit_packets", "0", "100000"},
	  {PORT "port_rcv_packets", "0", "100000"},
	  {DRIVER "packet_seq_err", "5", "45"},
	  {DRIVER "roce_adp_retrans", "0", "30"},
	  {DRIVER "out_of_buffer", "0", "9"},
	  {DRIVER "np_ecn_marked_roce_packets", "0", "7000"},
	  {DRIVER "rp_cnp_ignored", "0", "500"}},
	 -1e5,
	 "transport-retries no-receive ecn-marks congestion-ignored",
	 "switches marked 7% of arriving packets as congested"},
	{"efa",
	 {{DRIVER "tx_bytes", "5", "8005"},
	  {DRIVER "rx_bytes", "6", "6"},
	  {DRIVER "tx_pkts", "0", "200000"},
	  {DRIVER "retrans_pkts", "0", "1000"},
	  {DRIVER "unresponsive_remote_events", "0", "1"},
	  {DEVICE "keep_alive_rcvd", "0", "1"}},
	 8000,
	 "retransmits retries-exceeded",
	 "0.5% of packets were retransmitted"},
	/* bnxt_re, which also has InfiniBand's counters in newer kernels. */
	{"verbs",
	 {{DRIVER "tx_bytes", "0", "4000"},
	  {DRIVER "rx_bytes", "0", "4000"},
	  {PORT "port_xmit_data", "0", "1000"},
	  {DRIVER "rx_pkts", "0", "980"},
	  {DRIVER "rx_roce_discards", "0", "20"},
	  {DRIVER "to_retransmits", "0", "2"},
	  {DRIVER "res_rx_pci_err", "0", "1"}},
	 4000,
	 "pcie-errors ack-timeouts receive-drops",
	 "2% of arriving packets were dropped"},
	/* irdma */
	{"psm3",
	 {{DRIVER "ip4OutOctets", "0", "10"},
	  {DRIVER "ip6OutOctets", "0", "20"},
	  {DRIVER "ip4InOctets", "0", "40"},
	  {DRIVER "ip4OutPkts", "0", "600"},
	  {DRIVER "ip6OutPkts", "0", "400"},
	  {DRIVER "tcpRetransSegs", "0", "15"},
	  {DRIVER "cnpHandled", "0", "50"}},
	 30,
	 "retransmits congestion-control",
	 "1.5% of packets were retransmitted"},
	/* rxe */
	{"verbs",
	 {{DRIVER "sent_pkts", "3", "1003"},
	  {DRIVER "rcvd_pkts", "4", "4"},
	  {DRIVER "rcvd_seq_err", "0", "7"},
	  {DRIVER "completer_retry_err", "0", "9"},
	  {DRIVER "rcvd_rnr_err", "0", "3"}},
	 -1000,
	 "transport-retries receiver-not-ready",
	 "(completer_retry_err rose by 9)"},
	/* hfi1 */
	{"opx",
	 {{PORT "port_xmit_data", "0", "25"},
	  {PORT "port_rcv_data", "0", "25"},
	  {DEVICE "DcRecvErr", "0", "2"},
	  {DEVICE "RcvHdrOvr3", "0", "6"},
	  {DEVICE "RcvHdrOvr4", "0", "7"}},
	 100,
	 "damaged-packets receive-drops",
	 "(DcRecvErr rose by 2)"},
	{"cxi",
	 {{CXI "hni_sts_tx_ok_octets", "8@1700.25", "108@1701.25"},
	  {CXI "hni_sts_rx_ok_octets", "9@1700.25", "9@1701.25"},
	  {CXI "hni_tx_paused_0", "0@1700.25", "120000000@1701.25"},
	  {CXI "hni_tx_paused_1", "0@1700.25", "90000000@1701.25"},
	  {CXI "hni_rx_paused_0", "0@1700.25", "900000@1701.25"}},
	 100,
	 "paused",
	 "the switch paused this port for 12% of the time"},
	{"tcp",
	 {{"/proc/net/snmp", SNMP(1000, 7, 1), SNMP(201000, 1007, 9)},
	  {"/proc/net/netstat", NETSTAT(0), NETSTAT(10)}},
	 NAN,
	 "tcp-retransmits",
	 "0.5% of TCP segments were retransmitted (TcpRetransSegs rose by 1000); the counter "
	 "covers "
	 "the whole host"},
	/* Nearly all had arrived the first time; and too few to matter. */
	{"tcp",
	 {{"/proc/net/snmp", SNMP(0, 0, 1), SNMP(200000, 1000, 1)},
	  {"/proc/net/netstat", NETSTAT(0), NETSTAT(990)}},
	 NAN,
	 "",
	 ""},
	{"tcp", {{"/proc/net/snmp", SNMP(0, 0, 1), SNMP(200000, 150, 1)}}, NAN, "", ""},
	{"udp",
	 {{"/proc/net/snmp", "Udp: InDatagrams RcvbufErrors\nUdp: 0 0",
	   "Udp: InDatagrams RcvbufErrors\nUdp: 50 10"},
	  {"/proc/net/snmp6", "Udp6InDatagrams \t0\nUdp6RcvbufErrors \t0",
	   "Udp6InDatagrams \t25\nUdp6RcvbufErrors \t15"}},
	 NAN,
	 "udp-overflows",
	 "25% of UDP datagrams were dropped"},
};

START_TEST(each_driver_is_read_and_explained)
{
	struct fm_offer offer = offer_of(drivers[_i].provider);
	struct fm_counters change = run_case(offer.provider, drivers[_i].files);
	struct fm_carried carried = fm_counters_carried(fm_counters_of(&change, "dev0"));

	if (isnan(drivers[_i].sent))
		ck_assert_double_nan(carried.sent);
	else
		ck_assert_double_eq(carried.packets ? -carried.sent : carried.sent,
				    drivers[_i].sent);
	assert_words(&change, &offer, drivers[_i].codes, drivers[_i].words);
	fm_counters_free(&change);
}

START_TEST(a_400g_slingshot_card_counts_faster_cycles)
{
	struct fm_offer offer = offer_of("cxi");
	struct fm_counters change =
		run_case("cxi", (struct file[]){{CXI "hni_rx_paused_1", "0@1.0", "550000000@2.0"},
						{CXI "one_of_the_many", "0@1.0", "5@2.0"},
						{0}});

	offer.link_speed = UINT64_C(400000000000);
	assert_words(&change, &offer, "pausing", "paused the switch for 50% of the time");
	assert_listed(&change, "[{'hni_rx_paused_1':550000000},{}]");
	fm_counters_free(&change);
}

static const struct {
	struct file files[4];
	const char *listed;
} oddities[] = {
	{{{PORT "port_xmit_data", "1", "11"}, {DRIVER "new_in_some_kernel", "1", "3"}},
	 "[{'new_in_some_kernel':2,'port_xmit_data':10,'port_xmit_data_bytes':40},{}]"},
	{{{DRIVER "lifespan", "10", "12"}, {DRIVER "active_qps", "1", "9"}}, "[{},{}]"},
	{{{PORT "symbol_error", "65535", "65535"}}, "[{},{'symbol_error':'saturated'}]"},
	{{{PORT "link_downed", "250", "255"}}, "[{'link_downed':5},{'link_downed':'saturated'}]"},
	{{{PORT "port_rcv_errors", "250", "255"}}, "[{'port_rcv_errors':5},{}]"},
	{{{PORT "port_rcv_data", "4294967295", "4294967295"}},
	 "[{},{'port_rcv_data':'saturated'}]"},
	{{{DRIVER "rx_bytes", "9223372036854775800", "9223372036854775820"}},
	 "[{'rx_bytes':20},{}]"},
	{{{DRIVER "out_of_buffer", "4294967290", "4"}}, "[{'out_of_buffer':10},{}]"},
	{{{DRIVER "out_of_buffer", "3000000000", "4"}}, "[{},{'out_of_buffer':'reset'}]"},
	{{{DRIVER "out_of_buffer", "4294967290", "4"}, {DRIVER "packet_seq_err", "70", "0"}},
	 "[{},{'out_of_buffer':'reset','packet_seq_err':'reset'}]"},
	{{{PORT "symbol_error", "65535", "2"}}, "[{},{'symbol_error':'reset'}]"},
	{{{PORT "symbol_error", "N/A (no PMA)", "N/A (no PMA)"}, {PORT "port_rcv_errors", "", "7"}},
	 "[{},{'port_rcv_errors':'unreadable','symbol_error':'unreadable'}]"},
};

START_TEST(odd_counters_give_no_wrong_number)
{
	struct fm_counters change = run_case("verbs", oddities[_i].files);

	assert_listed(&change, oddities[_i].listed);
	fm_counters_free(&change);
}

START_TEST(repeats_add_up_and_one_that_is_inexact_leaves_a_lower_bound)
{
	struct fm_offer offer = offer_of("verbs");
	struct fm_counters sum = {0};
	const struct file repeats[2][4] = {
		{{PORT "symbol_error", "0", "65535"},
		 {PORT "port_xmit_data", "0", "5"},
		 {PORT "port_rcv_data", "0", "5"}},
		{{PORT "port_xmit_data", "5", "7"}, {PORT "port_rcv_data", "5", "N/A"}},
	};

	for (size_t i = 0; i < FM_COUNT(repeats); i++) {
		struct fm_counters change = run_case("verbs", repeats[i]);

		fm_counters_add(&sum, &change);
		fm_counters_free(&change);
	}
	ck_assert_uint_eq(sum.ns, 2 * FM_SECOND);
	ck_assert_uint_eq(fm_counter_find(fm_counters_of(&sum, "dev0"), "port_xmit_data")->value,
			  7);
	ck_assert_double_nan(fm_counters_carried(fm_counters_of(&sum, "dev0")).received);
	assert_words(&sum, &offer, "symbol-errors", "rose by at least 65535");
	fm_counters_add(&sum, &(struct fm_counters){.missed = true});
	ck_assert(sum.missed && sum.count == 0);
}

/* What the ioctl would give, for a card that this machine lacks. */
static struct fm_counters ethtool_reading(const char *const *names, const uint64_t *values)
{
	struct fm_counters counters = {0};
	struct fm_counter_sink sink = {.set = fm_counters_ensure(&counters, "dev0")};

	while ((sink.source = fm_counter_source_of("tcp", sink.index))->origin != FM_ORIGIN_ETHTOOL)
		sink.index++;
	for (size_t i = 0; names[i]; i++)
		fm_sink_take(&sink, names[i], values ? values[i] : 0, true);
	return counters;
}

static const struct {
	const char *names[5];
	uint64_t values[4];
	const char *codes, *words;
} cards[] = {
	{{"rx_prio3_pause_duration", "rx_global_pause_duration", "rx_pause_ctrl_phy"},
	 {120000, 50000, 9000},
	 "paused",
	 "for 12% of the time (rx_prio3_pause_duration"},
	{{"eth2/tx_prio3_pause_duration", "eth3/tx_prio3_pause_duration"},
	 {600000, 700000},
	 "pausing",
	 "for 70% of the time (eth3/tx_prio3_pause_duration"},
	{{"rx_prio3_pause_duration", "rx_pause_ctrl_phy", "rx_corrected_bits_phy"},
	 {900, 900, 9000},
	 "",
	 ""},
	{{"rx_crc_errors_phy", "rx_pci_signal_integrity"},
	 {4, 1},
	 "damaged-packets pcie-errors",
	 "cable"},
	{{"pfc_pri5_rx_duration_us", "rx_fcs_err_frames"},
	 {996000, 1},
	 "damaged-packets paused",
	 "for 99.6% of"},
	{{"link_xoff_rx.nic", "rx_crc_errors.nic"},
	 {500, 0},
	 "pause-frames-received",
	 "rose by 500"},
	{{"bw_out_allowance_exceeded"}, {70000}, "throttled", "allowance"},
};

START_TEST(each_ethernet_driver_is_explained)
{
	struct fm_offer offer = offer_of("tcp");
	struct fm_counters change =
		change_between(ethtool_reading(cards[_i].names, NULL),
			       ethtool_reading(cards[_i].names, cards[_i].values), "tcp");

	assert_words(&change, &offer, cards[_i].codes, cards[_i].words);
	fm_counters_free(&change);
}

START_TEST(agents_that_share_a_port_or_a_host_count_once)
{
	struct fm_offer offer = offer_of("verbs");
	struct fm_counters few =
		run_case("verbs", (struct file[]){{DRIVER "to_retransmits", "0", "2"}, {0}});
	struct fm_counters many =
		run_case("verbs", (struct file[]){{DRIVER "to_retransmits", "0", "5"}, {0}});
	struct fm_counted_end ends[] = {{"a", "dev0", .host_id = 0},
					{"a", "dev0", .host_id = 0},
					{"b", "dev0", .host_id = 2},
					{"b", "dev0", .host_id = 2},
					{"b", "dev1", .host_id = 2}};
	struct words words = {"", ""}, lossless = words;

	for (size_t i = 0; i < FM_COUNT(ends); i++)
		fm_counters_total(i == 2 || i == 3 ? &many : &few, &offer, "dev0", &ends[i].totals);
	fm_counters_explain(ends, FM_COUNT(ends), false, collect, &words);
	ck_assert_msg(strstr(words.text, "on b (dev0)") && strstr(words.text, "rose by 5)") &&
			      strstr(words.text, " 2 other ports"),
		      "%s", words.text);
	fm_counters_explain(ends, FM_COUNT(ends), true, collect, &lossless);
	ck_assert_str_eq(lossless.codes, "");
	fm_counters_free(&few);
	fm_counters_free(&many);
}

START_TEST(a_counter_of_the_host_blames_none_of_several_devices)
{
	struct fm_offer offer = offer_of("tcp");
	struct fm_counters change = run_case(
		"tcp", (struct file[]){{"/proc/net/snmp", SNMP(0, 0, 1), SNMP(1000, 50, 1)}, {0}});
	struct fm_counted_end ends[] = {{"a", "dev0", .host_id = 0}, {"a", "dev1", .host_id = 0}};
	struct words words = {"", ""};

	for (size_t i = 0; i < FM_COUNT(ends); i++)
		fm_counters_total(&change, &offer, ends[i].device, &ends[i].totals);
	fm_counters_explain(ends, FM_COUNT(ends), false, collect, &words);
	ck_assert_msg(strstr(words.text, "on a (any of its devices), "), "%s", words.text);
	fm_counters_free(&change);
}

START_TEST(another_port_gives_only_its_traffic)
{
	struct fm_offer offer = offer_of("verbs");
	json_t *watch = fm_counter_watch(&offer, "");

	fm_fake_file("/sys/class/infiniband/dev0/ports/2/counters/port_xmit_data", "3");
	fm_fake_file("/sys/class/infiniband/dev0/ports/2/counters/symbol_error", "3");
	fm_counter_watch_port(watch, &(struct fm_device_id){"dev0", .port = 2});

	struct fm_counters reading = fm_counters_read(fm_fake_root(), watch);

	ck_assert_uint_eq(fm_counters_of(&reading, "dev0")->count, 0);
	ck_assert_uint_eq(fm_counters_of(&reading, "dev0:2")->count, 1);
	fm_counters_free(&reading);
	json_decref(watch);
}

static void count_beat(void *beats)
{
	++*(unsigned *)beats;
}

static uint64_t in(uint64_t ns)
{
	return fm_monotonic() + ns;
}

START_TEST(a_counter_that_never_answers_is_given_up_on_and_may_recover)
{
	struct fm_offer offer = offer_of("verbs");
	json_t *watch = fm_counter_watch(&offer, "");
	unsigned beats = 0;
	struct fm_counter_reader *reader =
		fm_counter_reader_new(fm_fake_root(), count_beat, &beats);
	char *stuck = fm_format("%s" PORT "symbol_error", fm_fake_root());

	fm_fake_file(PORT "port_xmit_data", "7");
	ck_assert_int_eq(mkfifo(stuck, 0600), 0);
	fm_counter_reader_prepare(reader, &offer);
	ck_assert(fm_counter_reader_read(reader, watch, in(50 * FM_MILLISECOND)).missed);
	/* This would outlast the test if it waited again. */
	ck_assert(fm_counter_reader_read(reader, watch, FM_NEVER).missed);

	int answer = open(stuck, O_WRONLY | O_CLOEXEC);
	struct fm_counters reading;

	fm_fake_file(PORT "port_xmit_data", "8");
	unlink(stuck);
	close(answer);
	while ((reading = fm_counter_reader_read(reader, watch, FM_NEVER)).missed)
		fm_sleep(FM_MILLISECOND);
	ck_assert_uint_eq(
		fm_counter_find(fm_counters_of(&reading, "dev0"), "port_xmit_data")->value, 8);
	fm_counters_free(&reading);
	fm_counter_reader_free(reader);
	json_decref(watch);
	free(stuck);
}

START_TEST(the_drivers_cache_is_waited_out_unless_that_takes_too_long)
{
	struct fm_offer offer = offer_of("verbs");
	json_t *watch = fm_counter_watch(&offer, "");
	unsigned beats = 0;
	struct fm_counter_reader *reader =
		fm_counter_reader_new(fm_fake_root(), count_beat, &beats);
	bool brief = _i == 0;

	fm_fake_file(DRIVER "lifespan", brief ? "40" : "10000");
	fm_fake_file(DRIVER "sent_pkts", "1");
	fm_fake_file(PORT "symbol_error", "1");

	struct fm_counters before = fm_counter_reader_read(reader, watch, FM_NEVER);
	struct fm_counters change =
		fm_counter_reader_since(reader, watch, &before, before.ns, in(4 * FM_SECOND));

	assert_listed(&change, brief ? "[{},{}]" : "[{},{'sent_pkts':'cached'}]");
	ck_assert(!brief || change.ns >= 40 * FM_MILLISECOND);
	fm_counters_free(&before);
	fm_counters_free(&change);
	fm_counter_reader_free(reader);
	json_decref(watch);
}

FM_SUITE(counters)
{
	tcase_add_loop_test(tests, each_driver_is_read_and_explained, 0, FM_COUNT(drivers));
	tcase_add_test(tests, a_400g_slingshot_card_counts_faster_cycles);
	tcase_add_loop_test(tests, odd_counters_give_no_wrong_number, 0, FM_COUNT(oddities));
	tcase_add_test(tests, repeats_add_up_and_one_that_is_inexact_leaves_a_lower_bound);
	tcase_add_loop_test(tests, each_ethernet_driver_is_explained, 0, FM_COUNT(cards));
	tcase_add_test(tests, agents_that_share_a_port_or_a_host_count_once);
	tcase_add_test(tests, a_counter_of_the_host_blames_none_of_several_devices);
	tcase_add_test(tests, another_port_gives_only_its_traffic);
	tcase_add_test(tests, a_counter_that_never_answers_is_given_up_on_and_may_recover);
	tcase_add_loop_test(tests, the_drivers_cache_is_waited_out_unless_that_takes_too_long, 0,
			    2);
}
