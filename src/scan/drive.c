/* Loading uplinks with streams, and adding up what they carry. */
#include <stdlib.h>

#include "scan/uplinks.h"

bool fm_uplinks_add_stream(const struct fm_planner *planner, uint32_t from, uint32_t to,
			   struct fm_scan_try *stream)
{
	const struct fm_standing *hosts = planner->causes.hosts;
	uint32_t place = fm_evidence_find(&planner->evidence, from, to);
	const struct fm_scan_pair *pair = FM_ITEM(planner->evidence.pairs, place);

	*stream = (struct fm_scan_try){.way = {from, to, FM_SCAN_BANDWIDTH}, .kind = FM_TRY_TRIAL};
	if (planner->measurer->loss(planner->context, from) ||
	    planner->measurer->loss(planner->context, to))
		return false;
	if (pair && (pair->finding == FM_FINDING_DEAD ||
		     (fm_finding_is_bad(pair->finding) &&
		      fm_causes_pair_is_unexplained(&planner->causes, pair))))
		return false;
	return hosts[from].side == hosts[to].side ||
	       !(hosts[from].side_is_dead || hosts[to].side_is_dead);
}

void fm_uplinks_run(const struct fm_planner *planner, struct fm_scan_try *streams, size_t count)
{
	if (count == 0 || fm_planner_interrupted(planner))
		return;
	planner->measurer->progress(planner->context, 0.95, "loading the uplinks");
	planner->measurer->load(planner->context, streams, count);
}

static void keep_better(struct fm_load_sum *best, const struct fm_scan_try *streams, size_t count)
{
	struct fm_load_sum carried = {0};

	for (const struct fm_scan_try *each = streams; each < streams + count; each++) {
		const double *preempted = each->reading.signs.preempted;

		if (each->reading.state != FM_CELL_MEASURED)
			continue;
		carried.pairs++;
		carried.total += each->reading.value;
		carried.preempted += (fmax(preempted[0], 0) + fmax(preempted[1], 0)) / 2;
	}
	if (carried.total > best->total) {
		carried.preempted /= carried.pairs;
		*best = carried;
	}
}

/* Returns how many streams it has set up. */
static size_t pair_up(const struct fm_planner *planner, struct fm_host_span own,
		      struct fm_host_span partners, uint32_t turn, struct fm_scan_try *streams)
{
	uint32_t pairs = FM_MIN(own.count, partners.count);
	size_t count = 0;

	/* A bad link would leave a host out, so it tries a few other pairings first. */
	for (uint32_t shift = turn; count < pairs && shift <= turn + 3; shift++) {
		count = 0;
		for (uint32_t i = 0; i < pairs; i++)
			count += fm_uplinks_add_stream(planner, own.hosts[i],
						       partners.hosts[(i + shift) % partners.count],
						       &streams[count]);
	}
	return count;
}

static void reverse(struct fm_scan_try *streams, size_t count)
{
	for (struct fm_scan_try *each = streams; each < streams + count; each++) {
		each->way = (struct fm_way){each->way.to, each->way.from, each->way.metric};
		each->reading = (struct fm_scan_reading){0};
	}
}

void fm_uplink_drive(const struct fm_planner *planner, struct fm_uplink *uplink,
		     struct fm_host_span partners, uint32_t turn)
{
	struct fm_scan_try *streams = fm_alloc(uplink->span.count, sizeof(*streams));
	size_t count = pair_up(planner, uplink->span, partners, turn, streams);

	for (size_t way = 0; way < 2; way++, reverse(streams, count)) {
		fm_uplinks_run(planner, streams, count);
		keep_better(&uplink->carried[way], streams, count);
	}
	free(streams);
}

void fm_uplinks_drive_all(const struct fm_planner *planner, struct fm_uplink *const *uplinks,
			  size_t count)
{
	struct fm_scan_try *streams = fm_alloc(planner->evidence.size, sizeof(*streams));
	size_t *starts = fm_alloc(count / 2 + 1, sizeof(*starts));

	for (size_t i = 0; i < count / 2; i++)
		starts[i + 1] =
			starts[i] + pair_up(planner, uplinks[2 * i]->span, uplinks[2 * i + 1]->span,
					    0, streams + starts[i]);
	for (size_t way = 0; way < 2; way++, reverse(streams, starts[count / 2])) {
		fm_uplinks_run(planner, streams, starts[count / 2]);
		for (size_t i = 0; i < count / 2 * 2; i++)
			keep_better(&uplinks[i]->carried[way ^ i % 2], streams + starts[i / 2],
				    starts[i / 2 + 1] - starts[i / 2]);
	}
	free(starts);
	free(streams);
}

const struct fm_load_sum *fm_uplink_worst(const struct fm_uplink *uplink)
{
	const struct fm_load_sum *both = uplink->carried;

	return both[1].pairs > 0 && (both[0].pairs == 0 || both[1].total < both[0].total) ? both + 1
											  : both;
}
