/* The proof of a path, on counters that are given. */
#include <string.h>

#include "counters/counter_set.h"
#include "leader/path_proof.h"
#include "sites.h"
#include "unit.h"

/* A device, its traffic, and whether that is in packets. A table of them ends with an empty row. */
struct counted {
	const char *device;
	double sent, received;
	bool stacked, packets;
};

#define OWN(name, sent, received) \
	{ \
		name, sent, received, .stacked = true \
	}
#define OTHER(name, sent, received) \
	{ \
		name, sent, received, .stacked = false \
	}
#define PORT(name, sent, received, in_packets) \
	{ \
		name, sent, received, .packets = (in_packets) \
	}

/* The first host sends 1 MB in 100 messages to the second, both on eth1 or mlx5_1. */
static const struct scene {
	const char *provider;
	struct counted traffic[2][4];
	const char *route; /* The first host's, if it is not the device's own. */
	enum fm_path_status status;
	const char *carrier, *why_unproved;
} scenes[] = {
	{"tcp",
	 {{OWN("eth1", 1.1e6, 900), OTHER("eth0", 4e3, 4e3), OTHER("lo", 9e9, 9e9)}},
	 .status = FM_PATH_PROVED,
	 .carrier = "eth1"},
	/* A card below a VLAN counts the same packets. */
	{"tcp",
	 {{OWN("eth1", 1.1e6, 900), OWN("eth9", 1.2e6, 900)}},
	 .status = FM_PATH_PROVED,
	 .carrier = "eth1"},
	{"tcp",
	 {{OWN("eth1", 42, 42), OTHER("eth0", 1.1e6, 900)}},
	 "eth0",
	 FM_PATH_REROUTED,
	 .carrier = "eth0"},
	{"tcp",
	 {{OWN("eth1", 0, 0), OTHER("eth0", 1.1e6, 900), OTHER("eth2", 8e9, 0)}},
	 "eth0",
	 FM_PATH_REROUTED,
	 .carrier = "eth0"},
	/* A rule by port or mark, which the route does not show, and the peer's count does. */
	{"tcp",
	 {{OWN("eth1", 0, 0), OTHER("eth0", 1.1e6, 900)}, {OWN("eth1", 900, 1.12e6)}},
	 .status = FM_PATH_REROUTED,
	 .carrier = "eth0"},
	{"tcp",
	 {{OWN("eth1", 0, 0), OTHER("eth0", 1.4e6, 900)}, {OWN("eth1", 900, 1.12e6)}},
	 .status = FM_PATH_REROUTED,
	 .carrier = "eth0"},
	/* A driver that has not updated its counters yet, beside other traffic. */
	{"tcp",
	 {{OWN("eth1", 0, 0), OTHER("eth0", 7e6, 900)}, {OWN("eth1", 900, 1.12e6)}},
	 .why_unproved = "less than the payload"},
	{"tcp", {{OWN("eth1", 1.1e6, 900), OTHER("eth0", 7e6, 900)}}, .why_unproved = "swamped"},
	{"tcp",
	 {{OWN("eth1", 7e6, 900), OTHER("eth0", 1.1e6, 900)}},
	 "eth0",
	 .why_unproved = "swamped"},
	{"tcp", {{OWN("eth1", 7e6, 900)}}, "eth0", .why_unproved = "disagree"},
	{"tcp",
	 {{OWN("eth1", 6e5, 900), OTHER("eth0", 6e5, 900)}},
	 .why_unproved = "less than the payload"},
	{"tcp", {{OTHER("eth0", 1.1e6, 900)}}, "eth0", .why_unproved = "absent"},
	{"tcp", {{{0}}}, .why_unproved = "absent"},

	{"verbs",
	 {{PORT("mlx5_1", 1.1e6, 900, false), PORT("mlx5_0", 0, 0, false)}},
	 .status = FM_PATH_PROVED,
	 .carrier = "mlx5_1"},
	{"verbs", {{PORT("mlx5_1", 100, 3, true)}}, .status = FM_PATH_PROVED, .carrier = "mlx5_1"},
	{"verbs", {{PORT("mlx5_1", 99, 3, true)}}, .why_unproved = "less than the payload"},
	{"verbs",
	 {{PORT("mlx5_1", 0, 0, false), PORT("mlx5_0", 1.1e6, 0, false)},
	  {PORT("mlx5_1", 0, 1.1e6, false)}},
	 .status = FM_PATH_REROUTED,
	 .carrier = "mlx5_0"},
	{"verbs",
	 {{PORT("mlx5_0", 1.1e6, 0, false)}, {PORT("mlx5_1", 0, 1.1e6, false)}},
	 .why_unproved = "saturated"},
};

static void add_count(struct fm_counter_set *set, const struct fm_counter_rule *rule, double value)
{
	fm_counter_append(set, &(struct fm_counter){.value = (uint64_t)value, .rule = rule});
}

static struct fm_counters counters_of(const struct counted *counted)
{
	static const struct fm_counter_rule rules[2][FM_DIRECTIONS] = {
		{{.meaning = FM_MEANS_SENT_BYTES}, {.meaning = FM_MEANS_RECEIVED_BYTES}},
		{{.meaning = FM_MEANS_SENT_PACKETS}, {.meaning = FM_MEANS_RECEIVED_PACKETS}},
	};
	struct fm_counters counters = {0};

	for (; counted->device; counted++) {
		struct fm_counter_set *set = fm_counters_ensure(&counters, counted->device);

		set->stacked = counted->stacked;
		add_count(set, &rules[counted->packets][FM_SENT], counted->sent);
		add_count(set, &rules[counted->packets][FM_RECEIVED], counted->received);
	}
	return counters;
}

static struct fm_path_end path_end_on(const struct fm_site *site, const char *provider)
{
	const struct fm_offer *offer = fm_site_offers(site)->items;

	while (strcmp(offer->provider, provider) != 0 ||
	       strcmp(offer->device.interface, "eth1") != 0)
		offer++;
	return (struct fm_path_end){
		site, offer, {FM_ROUTE_ON_LINK, "eth1", .own_source = true}, .device_named = true};
}

START_TEST(counters_prove_a_path_or_leave_it_unproved)
{
	const struct scene *scene = &scenes[_i];
	struct fm_site *sites[] = {
		fm_test_site((struct fm_test_host){
			"a", .devices = "mlx5_0=10.0.0.1/24 mlx5_1=10.0.0.11/24"}),
		fm_test_site((struct fm_test_host){
			"b", .devices = "mlx5_0=10.0.0.2/24 mlx5_1=10.0.0.12/24"}),
	};
	struct fm_path_end path_ends[2];
	struct fm_counters counters[2];

	for (size_t i = 0; i < 2; i++) {
		path_ends[i] = path_end_on(sites[i], scene->provider);
		path_ends[i].counters = &counters[i];
		counters[i] = counters_of(scene->traffic[i]);
		path_ends[i].payload[i] = (struct fm_payload){1e6, 100};
	}
	if (scene->route)
		fm_copy(path_ends->route.interface, sizeof(path_ends->route.interface),
			scene->route);

	struct fm_path_proof proof = fm_path_prove(path_ends, 2, 0);

	ck_assert_int_eq(proof.status, scene->status ? scene->status : FM_PATH_UNPROVED);
	ck_assert_str_eq(proof.carriers[FM_SENT].text, scene->carrier ? scene->carrier : "");
	ck_assert_str_eq(proof.carriers[FM_RECEIVED].text, "");
	ck_assert_msg(scene->why_unproved ? strstr(proof.why_unproved, scene->why_unproved) != NULL
					  : !proof.why_unproved,
		      "%s", proof.why_unproved);
	fm_counters_free(&counters[0]);
	fm_counters_free(&counters[1]);
	fm_site_free(sites[0]);
	fm_site_free(sites[1]);
}

/* Two cards of one host, which count all of the payload or almost none. */
START_TEST(cards_of_one_host_must_count_what_they_exchange)
{
	struct fm_site *site = fm_test_site(
		(struct fm_test_host){"a", .devices = "mlx5_0=10.0.0.1/24 mlx5_1=10.0.0.11/24"});
	const struct counted counted[] = {PORT("mlx5_1", _i ? 1.1e6 : 900, 0, false), {0}};
	struct fm_counters counters = counters_of(counted);
	struct fm_path_end ends[] = {path_end_on(site, "verbs"), path_end_on(site, "verbs")};

	ends[1].offer = fm_site_offers(site)->items;
	for (size_t i = 0; i < FM_COUNT(ends); i++) {
		ends[i].counters = &counters;
		ends[i].stays_on_host = true;
		ends[i].payload[i] = (struct fm_payload){1e6, 100};
	}

	struct fm_path_proof proof = fm_path_prove(ends, 2, 0);

	ck_assert_int_eq(proof.status, _i ? FM_PATH_PROVED : FM_PATH_UNPROVED);
	ck_assert_int_eq(proof.off_wire, !_i);
	fm_counters_free(&counters);
	fm_site_free(site);
}

FM_SUITE(path)
{
	tcase_add_loop_test(tests, cards_of_one_host_must_count_what_they_exchange, 0, 2);
	tcase_add_loop_test(tests, counters_prove_a_path_or_leave_it_unproved, 0, FM_COUNT(scenes));
}
