/* The ranking that `info` shows. Placement weighs distances in the same way. */
#include <stdlib.h>

#include "topology/layout.h"

struct entrant {
	struct fm_card card;
	int64_t cost;
	size_t order;
};

static int nearest_first(const void *left, const void *right)
{
	const struct entrant *a = left, *b = right;

	if (a->cost != b->cost)
		return a->cost < b->cost ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static const char *standing(const struct entrant *entrants, size_t count, size_t index)
{
	if (entrants[index].card.down)
		return "down";
	if (entrants[index].cost != entrants[0].cost)
		return entrants[index].card.distance == FM_UNKNOWN ? "last" : "farther";
	return count > 1 && entrants[1].cost == entrants[0].cost ? "tied for nearest" : "nearest";
}

static void rank(const struct fm_layout *layout, const struct fm_cpu_set *cpus, bool can_move,
		 struct fm_card *cards, size_t count)
{
	struct entrant *entrants = fm_alloc(count, sizeof(*entrants));

	for (size_t i = 0; i < count; i++) {
		struct fm_nearness nearness = fm_layout_nearness(layout, cpus, cards[i].node);
		int64_t cost = can_move ? nearness.cost_to_move : nearness.cost;

		entrants[i] = (struct entrant){cards[i], cards[i].down ? INT64_MAX : cost, i};
		entrants[i].card.distance = nearness.nearest;
	}
	qsort(entrants, count, sizeof(*entrants), nearest_first);
	for (size_t i = 0; i < count; i++) {
		bool tied = i > 0 && entrants[i].cost == entrants[i - 1].cost;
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
