/* GPUs and cards in the PCI tree, and the rule that deals the cards out. */
#include <string.h>

#include "fabmark/gpu_host.h"
#include "fabmark/random.h"
#include "report/text.h"
#include "sites.h"
#include "topology/pci_tree.h"
#include "unit.h"

/* "BUS PATH CARD CARD; ..." */
static struct fm_phrase show(const struct fm_pairing *pairing)
{
	struct fm_phrase text = {""};

	FM_FOR(gpu, pairing->gpus) {
		const struct fm_pci_device *first = fm_pairing_first_card(pairing, gpu);

		fm_phrase_add(&text, "; ", fm_phrase("%.2s", gpu->pci + strlen("0000:")).text);
		fm_phrase_add(&text, " ", fm_pci_path_names[fm_pci_path_between(gpu, first)]);
		FM_FOR(card, gpu->cards)
			fm_phrase_add(&text, " ", pairing->cards.items[*card].name);
	}
	return text;
}

static const struct {
	const char *devices, *dealt;
} machines[] = {
	/* With no offer on a card, the tree alone decides. Neither console is a GPU. */
	{"",
	 "13 PIX mlx5_0 mlx5_1; 23 PIX mlx5_2 mlx5_3; 85 PXB mlx5_4; 90 PHB hsi0; a0 NODE hsi1"},
	/* A card that is down, far slower or not offered is not dealt. */
	{"!mlx5_0@400 mlx5_1@25 mlx5_2@400 mlx5_3@100 mlx5_9@400",
	 "13 NODE mlx5_9; 23 PIX mlx5_2; 85 SYS mlx5_3; 90 SYS mlx5_9; a0 SYS mlx5_2"},
	{"mlx5_4", "13 SYS mlx5_4; 23 SYS mlx5_4; 85 PXB mlx5_4; 90 NODE mlx5_4; a0 NODE mlx5_4"},
};

START_TEST(each_gpu_gets_its_nearest_working_cards)
{
	struct fm_site *site = fm_test_site((struct fm_test_host){
		"a", .topology = "gpu-switches.xml", .devices = machines[_i].devices});
	struct fm_phrase dealt = show(fm_site_pairing(site));

	ck_assert_str_eq(dealt.text, machines[_i].dealt);
	fm_site_free(site);
}

static void add_at_random(struct fm_pci_devices *list, struct fm_random *random)
{
	struct fm_pci_device *device = FM_APPEND(fm_pci_device, list);
	struct fm_phrase bridge = {""};

	device->node = fm_random_below(random, 4);
	device->unfit = fm_random_below(random, 8) == 0;
	fm_phrase_add(&bridge, "", fm_show_count(device->node).text);
	for (uint32_t depth = 1 + fm_random_below(random, 5); depth > 0; depth--) {
		fm_phrase_add(&bridge, ".", fm_random_below(random, 4) ? "0" : "1");
		fm_texts_add(&device->bridges, bridge.text);
	}
}

enum { MOST = 6 };

struct dealt {
	struct fm_pairing pairing;
	bool nearest[MOST][MOST];
};

/* A ring of four nodes, so that the sets of nearest cards overlap without nesting. */
static const int ring[] = {10, 20, 30, 20, 20, 10, 20, 30, 30, 20, 10, 20, 20, 30, 20, 10};

static int distance(const struct fm_pci_device *gpu, const struct fm_pci_device *card)
{
	return 100 * (int)fm_pci_path_between(gpu, card) + ring[4 * gpu->node + card->node];
}

static void find_nearest(struct dealt *dealt)
{
	const struct fm_pairing *pairing = &dealt->pairing;

	FM_FOR(gpu, pairing->gpus) {
		FM_FOR(card, pairing->cards) {
			bool nearest = !card->unfit;

			FM_FOR(other, pairing->cards)
				nearest &=
					other->unfit || distance(gpu, other) >= distance(gpu, card);
			dealt->nearest[gpu - pairing->gpus.items][card - pairing->cards.items] =
				nearest;
		}
	}
}

/* By trying every deal: the fewest pairs of GPUs, from this one on, that must share a card. */
static unsigned least_sharing(const struct dealt *dealt, size_t gpu, unsigned *users)
{
	unsigned least = UINT32_MAX;

	if (gpu == dealt->pairing.gpus.count)
		return 0;
	for (size_t card = 0; card < dealt->pairing.cards.count; card++) {
		if (!dealt->nearest[gpu][card])
			continue;

		unsigned sharing = users[card]++;

		sharing += least_sharing(dealt, gpu + 1, users);
		users[card]--;
		least = FM_MIN(least, sharing);
	}
	return least == UINT32_MAX ? 0 : least;
}

static bool keeps_the_rule(const struct dealt *dealt)
{
	unsigned users[MOST] = {0}, sharing = 0;
	bool kept = true, any_fit = false;

	FM_FOR(card, dealt->pairing.cards)
		any_fit |= !card->unfit;
	FM_FOR(gpu, dealt->pairing.gpus) {
		kept &= (gpu->cards.count > 0) == any_fit;
		FM_FOR(card, gpu->cards) {
			kept &= dealt->nearest[gpu - dealt->pairing.gpus.items][*card];
			sharing += users[*card]++;
		}
	}
	for (size_t gpu = 0; gpu < MOST; gpu++)
		for (size_t card = 0; card < MOST; card++)
			kept &= users[card] > 0 || !dealt->nearest[gpu][card];
	return kept && sharing == least_sharing(dealt, 0, (unsigned[MOST]){0});
}

START_TEST(random_machines_get_their_nearest_cards_with_the_least_sharing)
{
	struct fm_layout layout = {
		.nodes = (int[]){0, 1, 2, 3}, .node_count = 4, .distances = (int *)ring};

	for (uint64_t seed = 0; seed < 2000; seed++) {
		struct fm_random random = fm_random_stream(seed, 0);
		struct dealt dealt = {0};

		for (uint32_t count = 1 + fm_random_below(&random, MOST); count > 0; count--)
			add_at_random(&dealt.pairing.gpus, &random);
		for (uint32_t count = fm_random_below(&random, MOST + 1); count > 0; count--)
			add_at_random(&dealt.pairing.cards, &random);
		fm_pairing_deal(&dealt.pairing, &layout);
		find_nearest(&dealt);
		ck_assert_msg(keeps_the_rule(&dealt), "seed %ju", (uintmax_t)seed);
		FM_CLEAR(fm_pairing, &dealt.pairing);
	}
}

START_TEST(equally_near_cards_are_split_evenly)
{
	struct fm_pairing pairing = {0};

	for (int i = 0; i < 3; i++)
		FM_APPEND(fm_pci_device, &pairing.gpus)->node = 0;
	for (int i = 0; i < 8; i++)
		FM_APPEND(fm_pci_device, &pairing.cards)->node = 0;
	fm_pairing_deal(&pairing, &(struct fm_layout){0});
	for (size_t i = 0; i < 3; i++)
		ck_assert_uint_eq(pairing.gpus.items[i].cards.count, i < 2 ? 3 : 2);
	FM_CLEAR(fm_pairing, &pairing);
}

FM_SUITE(pairing)
{
	tcase_add_loop_test(tests, each_gpu_gets_its_nearest_working_cards, 0, FM_COUNT(machines));
	tcase_add_test(tests, random_machines_get_their_nearest_cards_with_the_least_sharing);
	tcase_add_test(tests, equally_near_cards_are_split_evenly);
}
