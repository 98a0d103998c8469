/* The ranking that `info` shows. Placement weighs speeds and distances in the same way. */
#include <stdlib.h>

#include "topology/layout.h"

struct entrant {
	struct fm_card card;
	uint64_t shortfall; /* Of its speed, behind the fastest. */
	int64_t cost;
	size_t order;
};

static int best_first(const void *left, const void *right)
{
	const struct entrant *a = left, *b = right;

	if (a->shortfall != b->shortfall)
		return a->shortfall < b->shortfall ? -1 : 1;
	if (a->cost != b->cost)
		return a->cost < b->cost ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static bool tie(const struct entrant *a, const struct entrant *b)
{
	return a->shortfall == b->shortfall && a->cost == b->cost;
}

/* A device without a place, such as a bridge, is no card, and its speed is made up. */
static void weigh_speeds(struct entrant *entrants, size_t count)
{
	uint64_t fastest = 0;

	for (size_t i = 0; i < count; i++)
		if (!entrants[i].card.down && entrants[i].card.distance != FM_UNKNOWN)
			fastest = FM_MAX(fastest, entrants[i].card.speed);
	for (struct entrant *each = entrants; each < entrants + count; each++)
		if (each->card.down || each->card.distance == FM_UNKNOWN)
			each->shortfall = UINT64_MAX;
		else if (each->card.speed > 0)
			each->shortfall = fastest - each->card.speed;
}

static const char *standing(const struct entrant *entrants, size_t count, size_t index)
{
	if (entrants[index].card.down)
		return "down";
	if (!tie(&entrants[index], entrants))
		return entrants[index].card.distance == FM_UNKNOWN ? "last"
		       : entrants[index].shortfall > 0		   ? "slower"
								   : "farther";
	return count > 1 && tie(&entrants[1], entrants) ? "tied for nearest" : "nearest";
}

static void rank(const struct fm_layout *layout, const struct fm_cpu_set *cpus, bool can_move,
		 struct fm_card *cards, size_t count)
{
	struct entrant *entrants = fm_alloc(count, sizeof(*entrants));

	for (size_t i = 0; i < count; i++) {
		struct fm_nearness nearness = fm_layout_nearness(layout, cpus, cards[i].node);
		int64_t cost = can_move ? nearness.cost_to_move : nearness.cost;

		entrants[i] = (struct entrant){
			.card = cards[i], .cost = cards[i].down ? INT64_MAX : cost, .order = i};
		entrants[i].card.distance = nearness.nearest;
	}
	weigh_speeds(entrants, count);
	qsort(entrants, count, sizeof(*entrants), best_first);
	for (size_t i = 0; i < count; i++) {
		bool tied = i > 0 && tie(&entrants[i], &entrants[i - 1]);
		char place[sizeof(cards->reason)];

		cards[i] = entrants[i].card;
		cards[i].rank = tied ? cards[i - 1].rank : (int)i + 1;
		fm_layout_explain(layout, cpus, cards[i].node, place, sizeof(place));
		fm_print(cards[i].reason, sizeof(cards[i].reason), "%s: %s",
			 standing(entrants, count, i), place);
	}
	free(entrants);
}

int fm_topology_rank(const struct fm_topology *topology, const char *cpus, struct fm_card *cards,
		     size_t count, struct fm_error *error)
{
	json_t *description = fm_topology_describe(topology);
	struct fm_layout layout;
	struct fm_cpu_set set = {0};
	int status = fm_layout_from_json(description, &layout, error);

	if (status == 0)
		status = fm_layout_select(&layout, cpus, &set, error);
	if (status == 0)
		rank(&layout, &set, !*cpus, cards, count);
	free(set.cpus);
	fm_layout_free(&layout);
	json_decref(description);
	return status;
}
