/* Deals cards out to GPUs: a matching with as little sharing as can be, and then what is left. */
#include <stdlib.h>

#include "topology/pci_tree.h"

#define NONE SIZE_MAX

struct deal {
	const struct fm_pci_device *gpus, *cards;
	size_t gpu_count, card_count;
	bool *nearest;	/* By GPU and card: no card that is fit is nearer to that GPU. */
	size_t *first;	/* By GPU: its first card, or NONE. */
	size_t *users;	/* By card: the GPUs whose first it is. */
	size_t *wanted; /* By card, in a search: the GPU that would move to it, or NONE. */
	size_t *queue;	/* The GPUs of that search. */
};

/* Among SYS paths, one within a socket is nearer than one between sockets. */
static int64_t distance_between(const struct fm_layout *layout, const struct fm_pci_device *gpu,
				const struct fm_pci_device *card)
{
	enum fm_pci_path path = fm_pci_path_between(gpu, card);
	int nodes = path == FM_PCI_SYS ? fm_layout_distance(layout, (int)gpu->node, (int)card->node)
				       : 0;

	return (int64_t)path * (FM_MAX_DISTANCE + 1) +
	       (nodes == FM_UNKNOWN ? FM_MAX_DISTANCE : nodes);
}

static bool *nearest_to(const struct deal *deal, size_t gpu)
{
	return &deal->nearest[gpu * deal->card_count];
}

static void mark_nearest(const struct deal *deal, const struct fm_layout *layout, size_t gpu)
{
	int64_t least = INT64_MAX;

	for (size_t card = 0; card < deal->card_count; card++)
		if (!deal->cards[card].unfit)
			least = FM_MIN(least, distance_between(layout, &deal->gpus[gpu],
							       &deal->cards[card]));
	for (size_t card = 0; card < deal->card_count; card++)
		nearest_to(deal, gpu)[card] =
			!deal->cards[card].unfit &&
			distance_between(layout, &deal->gpus[gpu], &deal->cards[card]) == least;
}

/* Of its nearest cards that have room, the one that it shares most bridges with; or NONE. */
static size_t card_with_room(const struct deal *deal, size_t gpu, size_t room)
{
	size_t best = NONE, most = 0;

	for (size_t card = 0; card < deal->card_count; card++) {
		size_t common = fm_pci_common_bridges(&deal->gpus[gpu], &deal->cards[card]);

		if (nearest_to(deal, gpu)[card] && deal->users[card] < room &&
		    (best == NONE || common > most)) {
			best = card;
			most = common;
		}
	}
	return best;
}

/* Moves a GPU to a card, then the GPU that wanted its old card to that, and so on. */
static void shift(const struct deal *deal, size_t gpu, size_t card)
{
	deal->users[card]++;
	for (;;) {
		size_t freed = deal->first[gpu];

		deal->first[gpu] = card;
		if (freed == NONE)
			return;
		card = freed;
		gpu = deal->wanted[freed];
	}
}

/* Searches, breadth first, for other GPUs that can make room by taking an equally near card. */
static void find_first_card(const struct deal *deal, size_t newcomer, size_t room)
{
	size_t length = 0;

	for (size_t card = 0; card < deal->card_count; card++)
		deal->wanted[card] = NONE;
	deal->queue[length++] = newcomer;
	for (size_t next = 0; next < length; next++) {
		size_t gpu = deal->queue[next], open = card_with_room(deal, gpu, room);

		if (open != NONE) {
			shift(deal, gpu, open);
			return;
		}
		for (size_t card = 0; card < deal->card_count; card++) {
			if (!nearest_to(deal, gpu)[card] || deal->wanted[card] != NONE)
				continue;
			deal->wanted[card] = gpu;
			for (size_t other = 0; other < deal->gpu_count; other++)
				if (deal->first[other] == card)
					deal->queue[length++] = other;
		}
	}
}

static bool has_better_claim(const struct fm_pci_device *gpu, const struct fm_pci_device *rival,
			     const struct fm_pci_device *card)
{
	enum fm_pci_path own = fm_pci_path_between(gpu, card);
	enum fm_pci_path other = fm_pci_path_between(rival, card);

	if (own != other)
		return own < other;
	if (gpu->cards.count != rival->cards.count)
		return gpu->cards.count < rival->cards.count;
	return fm_pci_common_bridges(gpu, card) > fm_pci_common_bridges(rival, card);
}

static void give_spare_card(const struct deal *deal, struct fm_pci_device *gpus, size_t card)
{
	struct fm_pci_device *best = NULL;

	for (size_t gpu = 0; gpu < deal->gpu_count; gpu++)
		if (nearest_to(deal, gpu)[card] &&
		    (!best || has_better_claim(&gpus[gpu], best, &deal->cards[card])))
			best = &gpus[gpu];
	if (best)
		fm_counts_add(&best->cards, (int64_t)card);
}

void fm_pairing_deal(struct fm_pairing *pairing, const struct fm_layout *layout)
{
	size_t gpus = pairing->gpus.count, cards = pairing->cards.count;
	struct deal deal = {
		.gpus = pairing->gpus.items,
		.cards = pairing->cards.items,
		.gpu_count = gpus,
		.card_count = cards,
		.nearest = fm_alloc(gpus * cards, sizeof(bool)),
		.first = fm_alloc(gpus, sizeof(size_t)),
		.users = fm_alloc(cards, sizeof(size_t)),
		.wanted = fm_alloc(cards, sizeof(size_t)),
		.queue = fm_alloc(gpus, sizeof(size_t)),
	};

	for (size_t gpu = 0; gpu < gpus; gpu++) {
		pairing->gpus.items[gpu].cards.count = 0;
		deal.first[gpu] = NONE;
		mark_nearest(&deal, layout, gpu);
	}
	for (size_t room = 1; room <= gpus; room++)
		for (size_t gpu = 0; gpu < gpus; gpu++)
			if (deal.first[gpu] == NONE)
				find_first_card(&deal, gpu, room);
	for (size_t gpu = 0; gpu < gpus; gpu++)
		if (deal.first[gpu] != NONE)
			fm_counts_add(&pairing->gpus.items[gpu].cards, (int64_t)deal.first[gpu]);
	for (size_t card = 0; card < cards; card++)
		if (deal.users[card] == 0)
			give_spare_card(&deal, pairing->gpus.items, card);
	free(deal.nearest);
	free(deal.first);
	free(deal.users);
	free(deal.wanted);
	free(deal.queue);
}
