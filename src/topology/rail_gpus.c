/* With GPU memory, the n-th rail of a case joins the n-th card of each agent's own GPU. */
#include <stdlib.h>

#include "topology/gpu_choice.h"
#include "topology/rail_fabric.h"

struct fabric {
	const struct fm_place_request *request;
	const struct fm_rail_candidate *rails;
	size_t count;
};

static bool is_own(const struct fabric *fabric, size_t index, const struct fm_rail_candidate *rail)
{
	const struct fm_placement *placement = &fabric->request->placements[index];
	const struct fm_pairing *pairing = &placement->site->pairing;
	const struct fm_offer *offer = rail->ports.offers[index];

	return offer && !rail->outside &&
	       fm_pairing_joins(pairing, fm_placement_gpu(placement),
				fm_pairing_card(pairing, &offer->device));
}

/* Among the rails whose port at a placement is on a card of its GPU; NULL past the last. */
static const struct fm_rail_candidate *own_rail(const struct fabric *fabric, size_t index,
						size_t ordinal)
{
	for (size_t i = 0; i < fabric->count; i++)
		if (is_own(fabric, index, &fabric->rails[i]) && ordinal-- == 0)
			return &fabric->rails[i];
	return NULL;
}

/* Of the placements that have cards of their own. */
struct card_counts {
	size_t least, most;
	size_t poorest; /* The first with the least. */
};

static struct card_counts count_cards(const struct fabric *fabric)
{
	struct card_counts counts = {0};

	for (size_t index = 0; index < fabric->request->agent_count; index++) {
		size_t count = 0;

		while (own_rail(fabric, index, count))
			count++;
		if (count > 0 && (counts.least == 0 || count < counts.least)) {
			counts.least = count;
			counts.poorest = index;
		}
		counts.most = FM_MAX(counts.most, count);
	}
	return counts;
}

/* So that a card that is down on one host does not shift the others onto different rails. */
static bool has_all_of(const struct fabric *fabric, size_t index, size_t other)
{
	for (size_t i = 0; i < fabric->count; i++)
		if (is_own(fabric, other, &fabric->rails[i]) &&
		    !is_own(fabric, index, &fabric->rails[i]))
			return false;
	return true;
}

/* An agent without cards of its own follows the poorest. */
static struct fm_rail_candidate join_cards(const struct fabric *fabric, size_t poorest,
					   size_t ordinal)
{
	const struct fm_place_request *request = fabric->request;
	const struct fm_rail_candidate *model = own_rail(fabric, poorest, ordinal);
	struct fm_rail_candidate rail = {.ports = {.model = model->ports.offers[poorest]}};

	rail.ports.offers = fm_alloc(request->agent_count, sizeof(const struct fm_offer *));
	for (size_t index = 0; index < request->agent_count; index++) {
		const struct fm_rail_candidate *own = own_rail(fabric, index, ordinal);

		if (!own || has_all_of(fabric, index, poorest))
			own = model;
		rail.ports.offers[index] = own->ports.offers[index];
		if (index == 0)
			rail.ports.name = own->ports.name;
	}
	fm_rail_examine(&rail, request);
	rail.outside = NULL;
	return rail;
}

void fm_rails_keep_to_gpus(struct fm_place_request *request, size_t wanted,
			   struct fm_rail_candidate **rails, size_t *count)
{
	struct fabric fabric = {request, *rails, *count};
	struct card_counts cards = count_cards(&fabric);
	const struct fm_placement *poorest = &request->placements[cards.poorest];

	if (cards.least == 0 || cards.least < wanted)
		return;
	if (cards.least < cards.most && wanted == 0)
		fm_notice(
			&request->notices, "rails-left-out",
			"--rails all uses %zu of up to %zu cards per GPU, because GPU %s on %s has "
			"no more; `fabmark info` shows them",
			cards.least, cards.most, poorest->gpu.pci, poorest->site->name);

	struct fm_rail_candidate *own = fm_alloc(cards.least, sizeof(*own));

	for (size_t i = 0; i < cards.least; i++)
		own[i] = join_cards(&fabric, cards.poorest, i);
	for (size_t i = 0; i < *count; i++)
		free((void *)(*rails)[i].ports.offers);
	free(*rails);
	*rails = own;
	*count = cards.least;
}
