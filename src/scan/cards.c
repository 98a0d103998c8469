#include "scan/cards.h"

#include <stdlib.h>
#include <string.h>

#include "report/text.h"

enum trait { SPEED, PCIE, MTU, TRAITS };

static double trait_of(const struct fm_scan_card *card, enum trait trait)
{
	if (trait == PCIE)
		return card->pcie_width * card->pcie_gigatransfers;
	return trait == SPEED ? card->bits_per_second : card->mtu;
}

struct ranked {
	double value;
	const struct fm_scan_card *card;
};

static int highest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return (a->value < b->value) - (a->value > b->value);
}

/*
 * The card that more than half are at least as good as, so that a cluster with two kinds of host
 * in equal numbers has no fault. Of two, it is the better. NULL if fewer are known.
 */
static const struct fm_scan_card *usual_card(const struct fm_scan_card *cards, size_t count,
					     enum trait trait)
{
	struct ranked *ranked = fm_alloc(count, sizeof(*ranked));
	size_t known = 0;

	for (size_t i = 0; i < count; i++)
		if (trait_of(&cards[i], trait) > 0)
			ranked[known++] = (struct ranked){trait_of(&cards[i], trait), &cards[i]};
	qsort(ranked, known, sizeof(*ranked), highest_first);

	const struct fm_scan_card *usual =
		known < 2 ? NULL : ranked[known > 2 ? known / 2 : 0].card;

	free(ranked);
	return usual;
}

static struct fm_phrase describe(const struct fm_scan_card *card, const struct fm_scan_card *usual,
				 enum trait trait)
{
	if (trait == SPEED)
		return fm_phrase("%s trained at a port speed of %s, against %s on its peers",
				 card->device, fm_show_bit_rate(card->bits_per_second).text,
				 fm_show_bit_rate(usual->bits_per_second).text);
	if (trait == PCIE)
		return fm_phrase(
			"%s has a PCIe link of %g GT/s x%.0f, against %g GT/s x%.0f on its "
			"peers",
			card->device, card->pcie_gigatransfers, card->pcie_width,
			usual->pcie_gigatransfers, usual->pcie_width);
	return fm_phrase("%s has an MTU of %.0f, against %.0f on its peers", card->device,
			 card->mtu, usual->mtu);
}

static void blame(struct fm_result *result, size_t agent, const char *rail, const char *cause)
{
	FM_FOR(bad, result->verdict->bad_hosts)
		if (bad->agent == (int64_t)agent && strcmp(bad->rail, rail) == 0) {
			fm_set_format(&bad->reason, "%s; %s", bad->reason, cause);
			return;
		}

	struct fm_bad_host *bad = FM_APPEND(fm_bad_host, &result->verdict->bad_hosts);

	bad->agent = (int64_t)agent;
	bad->finding = FM_FINDING_SLOW;
	fm_set_text(&bad->host, result->agents.items[agent].name);
	fm_set_text(&bad->rail, rail);
	fm_set_text(&bad->reason, cause);
}

void fm_verdict_add_cards(struct fm_result *result, const char *rail,
			  const struct fm_scan_card *cards)
{
	for (enum trait trait = 0; trait < TRAITS; trait++) {
		const struct fm_scan_card *usual = usual_card(cards, result->agents.count, trait);

		for (size_t agent = 0; usual && agent < result->agents.count; agent++) {
			double own = trait_of(&cards[agent], trait);

			if (own > 0 && own < trait_of(usual, trait))
				blame(result, agent, rail,
				      describe(&cards[agent], usual, trait).text);
		}
	}
}
