/*
 * If two of three uplinks are slow, every group is slow to every other, and single pairs cannot
 * show which is healthy. But only that one can fill both of the others' uplinks at once.
 */
#include "scan/uplinks.h"

enum { MOST_SIDES = 6, HOSTS_PER_SIDE = 8, TRIES = 2 };

struct side {
	uint32_t hosts[HOSTS_PER_SIDE], count;
	struct fm_uplink uplink;
};

struct sides {
	struct side items[MOST_SIDES]; /* The rest is first. */
	uint32_t count;
	uint32_t least; /* Hosts on any side. Each is driven with so many. */
};

static void add_side(struct sides *sides, const struct fm_causes *causes, uint32_t part)
{
	struct side *side = &sides->items[sides->count++];

	for (uint32_t host = part; host != FM_NO_HOST && side->count < HOSTS_PER_SIDE;
	     host = causes->hosts[host].next)
		if (causes->hosts[host].round == 0)
			side->hosts[side->count++] = host;
	sides->least = FM_MIN(sides->least, side->count);
}

/* Returns false unless several cuts are large enough to be mistaken for the rest. */
static bool list_sides(struct sides *sides, const struct fm_causes *causes)
{
	if (causes->rest == FM_NO_HOST)
		return false;
	add_side(sides, causes, causes->rest);
	for (uint32_t host = 0; host < causes->evidence->size; host++) {
		const struct fm_standing *own = &causes->hosts[host];

		if (fm_causes_is_cut(causes, host) && !own->side_is_dead &&
		    4 * own->size >= causes->hosts[causes->rest].size && sides->count < MOST_SIDES)
			add_side(sides, causes, host);
	}
	/* Each side must load all the others. */
	return sides->count > 2 && sides->least >= sides->count - 1;
}

/* Drives a side to all the others, and returns the most that it has carried. */
static double drive(const struct fm_planner *planner, struct sides *sides, struct side *own)
{
	uint32_t partners[MOST_SIDES * HOSTS_PER_SIDE], count = 0;

	for (uint32_t rank = 0; rank < sides->least; rank++)
		for (const struct side *each = sides->items; each < sides->items + sides->count;
		     each++)
			if (each != own)
				partners[count++] = each->hosts[rank];
	own->uplink.span = (struct fm_host_span){own->hosts, sides->least};
	fm_uplink_drive(planner, &own->uplink, (struct fm_host_span){partners, count}, 0);
	return fm_uplink_worst(&own->uplink)->total;
}

bool fm_planner_weigh_sides(struct fm_planner *planner)
{
	const double markedly = 0.85;
	struct sides sides = {.least = HOSTS_PER_SIDE};
	struct side *best = sides.items;

	if (!list_sides(&sides, &planner->causes))
		return false;
	for (int i = 0; i < TRIES; i++)
		for (struct side *each = sides.items; each < sides.items + sides.count; each++)
			if (drive(planner, &sides, each) > fm_uplink_worst(&best->uplink)->total)
				best = each;

	double first = fm_uplink_worst(&sides.items->uplink)->total;

	/* If its uplink is at fault, all its hosts together carry less than one healthy pair. */
	if (!(first > 0 && first < planner->evidence.norm.limit[FM_SCAN_BANDWIDTH] &&
	      first < markedly * fm_uplink_worst(&best->uplink)->total))
		return false;
	planner->evidence.hosts[best->hosts[0]].carries_most = true;
	return true;
}
