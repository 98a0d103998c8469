/* The proof of a path, on counters that are given. */
#include <string.h>

#include "leader/path_proof.h"
#include "sites.h"
#include "unit.h"

#define OWN(sent, received) "{'sent':" #sent ",'received':" #received ",'stacked':true}"
#define OTHER(sent, received) "{'sent':" #sent ",'received':" #received "}"
#define PORT(sent, received, packets) \
	"{'sent':" #sent ",'received':" #received ",'packets':" #packets "}"

/* The first host sends 1 MB in 100 messages to the second, both on eth1 or mlx5_1. */
static const struct scene {
	const char *provider;
	const char *traffic[2];
	const char *route; /* The first host's, if it is not the device's own. */
	enum fm_path_status status;
	const char *carrier, *why_unproved;
} scenes[] = {
	{"tcp",
	 {"{'eth1':" OWN(1.1e6, 900) ",'eth0':" OTHER(4e3, 4e3) ",'lo':" OTHER(9e9, 9e9) "}"},
	 .status = FM_PATH_PROVED,
	 .carrier = "eth1"},
	/* A card below a VLAN counts the same packets. */
	{"tcp",
	 {"{'eth1':" OWN(1.1e6, 900) ",'eth9':" OWN(1.2e6, 900) "}"},
	 .status = FM_PATH_PROVED,
	 .carrier = "eth1"},
	{"tcp",
	 {"{'eth1':" OWN(42, 42) ",'eth0':" OTHER(1.1e6, 900) "}"},
	 "eth0",
	 FM_PATH_REROUTED,
	 .carrier = "eth0"},
	{"tcp",
	 {"{'eth1':" OWN(0, 0) ",'eth0':" OTHER(1.1e6, 900) ",'eth2':" OTHER(8e9, 0) "}"},
	 "eth0",
	 FM_PATH_REROUTED,
	 .carrier = "eth0"},
	/* A rule by port or mark, which the route does not show, and the peer's count does. */
	{"tcp",
	 {"{'eth1':" OWN(0, 0) ",'eth0':" OTHER(1.1e6, 900) "}", "{'eth1':" OWN(900, 1.12e6) "}"},
	 .status = FM_PATH_REROUTED,
	 .carrier = "eth0"},
	{"tcp",
	 {"{'eth1':" OWN(0, 0) ",'eth0':" OTHER(1.4e6, 900) "}", "{'eth1':" OWN(900, 1.12e6) "}"},
	 .status = FM_PATH_REROUTED,
	 .carrier = "eth0"},
	/* A driver that has not updated its counters yet, beside other traffic. */
	{"tcp",
	 {"{'eth1':" OWN(0, 0) ",'eth0':" OTHER(7e6, 900) "}", "{'eth1':" OWN(900, 1.12e6) "}"},
	 .why_unproved = "less than the payload"},
	{"tcp",
	 {"{'eth1':" OWN(1.1e6, 900) ",'eth0':" OTHER(7e6, 900) "}"},
	 .why_unproved = "swamped"},
	{"tcp",
	 {"{'eth1':" OWN(7e6, 900) ",'eth0':" OTHER(1.1e6, 900) "}"},
	 "eth0",
	 .why_unproved = "swamped"},
	{"tcp", {"{'eth1':" OWN(7e6, 900) "}"}, "eth0", .why_unproved = "disagree"},
	{"tcp",
	 {"{'eth1':" OWN(6e5, 900) ",'eth0':" OTHER(6e5, 900) "}"},
	 .why_unproved = "less than the payload"},
	{"tcp", {"{'eth0':" OTHER(1.1e6, 900) "}"}, "eth0", .why_unproved = "absent"},
	{"tcp", {NULL}, .why_unproved = "no payload"},

	{"verbs",
	 {"{'mlx5_1':" PORT(1.1e6, 900, false) ",'mlx5_0':" PORT(0, 0, false) "}"},
	 .status = FM_PATH_PROVED,
	 .carrier = "mlx5_1"},
	{"verbs",
	 {"{'mlx5_1':" PORT(100, 3, true) "}"},
	 .status = FM_PATH_PROVED,
	 .carrier = "mlx5_1"},
	{"verbs", {"{'mlx5_1':" PORT(99, 3, true) "}"}, .why_unproved = "less than the payload"},
	{"verbs",
	 {"{'mlx5_1':" PORT(0, 0, false) ",'mlx5_0':" PORT(1.1e6, 0, false) "}",
	  "{'mlx5_1':" PORT(0, 1.1e6, false) "}"},
	 .status = FM_PATH_REROUTED,
	 .carrier = "mlx5_0"},
	{"verbs",
	 {"{'mlx5_0':" PORT(1.1e6, 0, false) "}", "{'mlx5_1':" PORT(0, 1.1e6, false) "}"},
	 .why_unproved = "saturated"},
};

static json_t *parse(const char *text)
{
	char copy[512];

	fm_copy(copy, sizeof(copy), text);
	for (char *at = copy; (at = strchr(at, '\''));)
		*at = '"';

	json_t *json = json_loads(copy, 0, NULL);

	ck_assert((json != NULL) == (text != NULL));
	return json;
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
	struct fm_path_end *path_ends = fm_alloc(2, sizeof(*path_ends));

	for (size_t i = 0; i < 2; i++) {
		path_ends[i] = path_end_on(sites[i], scene->provider);
		path_ends[i].traffic = parse(scene->traffic[i]);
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
	fm_path_ends_free(path_ends, 2);
	fm_site_free(sites[0]);
	fm_site_free(sites[1]);
}

START_TEST(repeats_add_up_and_a_counter_that_fails_once_is_out)
{
	static const char *const repeats[] = {
		"{'eth1':" OWN(1.0, 2.0) ",'eth0':" OTHER(5.0, 5.0) ",'eth9':" OWN(1.0, 2.0) "}",
		"{'eth1':" OWN(10.0, 20.0) "}",
	};
	json_t *expected = parse("{'eth1':" OWN(11.0, 22.0) ",'eth0':" OTHER(5.0, 5.0) "}");
	struct fm_path_end path_end = {0};

	for (size_t i = 0; i < FM_COUNT(repeats); i++) {
		json_t *traffic = parse(repeats[i]);

		fm_path_end_add_traffic(&path_end, traffic, i == 0);
		json_decref(traffic);
	}
	ck_assert(json_equal(path_end.traffic, expected));
	fm_path_end_add_traffic(&path_end, NULL, false);
	fm_path_end_add_traffic(&path_end, expected, false);
	ck_assert_ptr_null(path_end.traffic);
	json_decref(expected);
}

FM_SUITE(path)
{
	tcase_add_loop_test(tests, counters_prove_a_path_or_leave_it_unproved, 0, FM_COUNT(scenes));
	tcase_add_test(tests, repeats_add_up_and_a_counter_that_fails_once_is_out);
}
