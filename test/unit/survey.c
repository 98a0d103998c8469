#include <stdlib.h>
#include <string.h>

#include "fabmark/clock.h"
#include "fabmark/offer.h"
#include "fake_root.h"
#include "unit.h"

static const struct fm_offer sample = {
	.provider = "verbs;ofi_rxm",
	.endpoint = FM_ENDPOINT_RDM,
	.medium = FM_MEDIUM_IP,
	.layered = true,
	.preference = 211,
	.fabric = "IB-1",
	.domain = "mlx5_0",
	.device = {"mlx5_0", "ib0", .pci = "0000:3b:00.0"},
	.address = "192.0.2.1",
	.prefix_length = 24,
	.up = true,
	.link_speed = 400000000000,
	.node = 1,
	.ops = FM_OPS_MESSAGE,
	.max_message = INT64_MAX,
};

START_TEST(a_stack_has_several_spellings)
{
	static const char *const right[] = {"verbs", "verbs+rxm", "verbs;ofi_rxm", "VERBS+OFI_RXM",
					    " verbs + rxm "};
	static const char *const wrong[] = {"", "verb", "verbs+rxd", "verbs+", "rxm", "tcp+rxm"};
	char name[6];

	for (size_t i = 0; i < FM_COUNT(right); i++)
		ck_assert_msg(fm_offer_matches(&sample, right[i]), "%s", right[i]);
	for (size_t i = 0; i < FM_COUNT(wrong); i++)
		ck_assert_msg(!fm_offer_matches(&sample, wrong[i]), "%s", wrong[i]);
	ck_assert(!fm_offer_matches(&(struct fm_offer){.provider = "verbs"}, "verbs+rxm"));
	fm_stack_name("tcp;ofi_rxm", name, sizeof(name));
	ck_assert_str_eq(name, "tcp+r");
}
END_TEST

START_TEST(an_offer_survives_the_wire)
{
	json_t *sent = fm_offer_to_json(&sample);
	struct fm_offer offer;
	struct fm_error error;

	ck_assert_int_eq(fm_offer_from_json(sent, &offer, &error), 0);

	json_t *again = fm_offer_to_json(&offer);

	ck_assert(json_equal(sent, again));
	ck_assert(offer.link_speed == sample.link_speed && offer.max_message == sample.max_message);
	json_decref(again);
	json_decref(sent);
}
END_TEST

START_TEST(a_malformed_offer_is_refused)
{
	json_t *sound = fm_offer_to_json(&sample), *value = NULL;
	const char *key = NULL;
	struct fm_offer offer;
	struct fm_error error;

	json_object_foreach(sound, key, value) {
		json_t *spoilt = json_copy(sound);

		json_object_set_new(spoilt, key,
				    strcmp(key, "preference") ? json_integer(-2) : json_null());
		ck_assert_msg(fm_offer_from_json(spoilt, &offer, &error) == -1, "%s", key);
		json_decref(spoilt);
	}
	ck_assert_int_eq(fm_offer_from_json(NULL, &offer, &error), -1);
	json_decref(sound);
}
END_TEST

static void count_beat(void *count)
{
	++*(int *)count;
}

static int survey_beside(const char *failure, struct fm_offers *offers, int *beats,
			 struct fm_error *error)
{
	struct fm_survey_watch watch = {2 * FM_SECOND, count_beat, beats};
	struct fm_topology *topology = NULL;

	fm_test_load_double("broken");
	setenv("BROKEN_DOUBLE", failure, true);

	ck_assert_int_eq(fm_topology_load(NULL, &topology, error), 0);

	int status = fm_survey_watched(topology, &watch, offers, error);

	fm_topology_free(topology);
	return status;
}

static size_t count_on_loopback(const struct fm_offers *offers, const char *stack)
{
	size_t count = 0;

	for (const struct fm_offer *each = offers->items; each < offers->items + offers->count;
	     each++)
		count += fm_offer_matches(each, stack) && each->loopback && each->up &&
			 strcmp(each->address, "127.0.0.1") == 0 && each->prefix_length == 8;
	return count;
}

static const char *const failures[][2] = {{"crash", "crashed"}, {"hang", "hung"}};

START_TEST(a_broken_provider_costs_only_itself)
{
	struct fm_offers offers;
	struct fm_error error;
	int beats = 0, broken = 0;

	ck_assert_msg(survey_beside(failures[_i][0], &offers, &beats, &error) == 0, "%s",
		      error.text);
	for (const struct fm_absence *each = offers.absent;
	     each < offers.absent + offers.absent_count; each++)
		if (each->kind == FM_ABSENCE_BROKEN) {
			ck_assert_str_eq(each->provider, "opx");
			ck_assert_ptr_nonnull(strstr(each->reason, failures[_i][1]));
			broken++;
		}
	ck_assert_int_eq(broken, 1);
	ck_assert_int_gt(beats, 2);
	ck_assert_uint_eq(count_on_loopback(&offers, "sockets"), 3);
	ck_assert_uint_eq(count_on_loopback(&offers, "udp"), 2);
	ck_assert_uint_eq(count_on_loopback(&offers, "tcp+rxm"), 1);
	for (size_t i = 1; i < offers.count; i++)
		ck_assert_int_le(offers.items[i - 1].preference, offers.items[i].preference);
	free(offers.items);
}
END_TEST

START_TEST(a_crash_while_loading_is_an_error)
{
	struct fm_offers offers;
	struct fm_error error;
	int beats = 0;

	ck_assert_int_eq(survey_beside("crash-on-load", &offers, &beats, &error), -1);
	ck_assert_ptr_nonnull(strstr(error.text, "crashed while loading"));
}
END_TEST

FM_SUITE(survey)
{
	tcase_add_test(tests, a_stack_has_several_spellings);
	tcase_add_test(tests, an_offer_survives_the_wire);
	tcase_add_test(tests, a_malformed_offer_is_refused);
	tcase_add_loop_test(tests, a_broken_provider_costs_only_itself, 0, FM_COUNT(failures));
	tcase_add_test(tests, a_crash_while_loading_is_an_error);
}
