/* What a rail's scan could not decide, and what it remarks on without blaming anything. */
#include <stdlib.h>

#include "scan/planner.h"

/* Headers and gaps take less of a link than this leaves. */
static const double least_share_of_nominal = 0.8;

struct busy_host {
	uint32_t cases;	    /* That are inconclusive, and in which it was busy. */
	uint32_t explained; /* Those of them that it is named for. */
	unsigned preempted;
};

/* The end that a cell is put down to: of two busy ones, that which is busy in more cases. */
static uint32_t busier_end(const struct busy_host *hosts, struct fm_way way, unsigned busy)
{
	if (busy != (FM_SENDER_BUSY | FM_RECEIVER_BUSY))
		return busy == FM_SENDER_BUSY ? way.from : way.to;
	if (hosts[way.from].cases == hosts[way.to].cases)
		return FM_MIN(way.from, way.to);
	return hosts[way.from].cases > hosts[way.to].cases ? way.from : way.to;
}

static void count_busy_hosts(const struct fm_causes *causes, struct busy_host *hosts, bool choose)
{
	FM_FOR(pair, causes->evidence->pairs) {
		if (pair->finding != FM_FINDING_INCONCLUSIVE ||
		    !fm_causes_pair_is_unexplained(causes, pair))
			continue;
		for (unsigned i = 0; i < FM_PAIR_CASES; i++) {
			const struct fm_scan_cell *cell = &pair->cells[i];
			struct fm_way way = fm_pair_way(pair, i);

			if (cell->finding != FM_FINDING_INCONCLUSIVE)
				continue;
			if (choose) {
				struct busy_host *host = &hosts[busier_end(hosts, way, cell->busy)];

				host->explained++;
				host->preempted =
					FM_MAX(host->preempted, (unsigned)cell->preempted);
			} else {
				hosts[way.from].cases += (cell->busy & FM_SENDER_BUSY) != 0;
				hosts[way.to].cases += (cell->busy & FM_RECEIVER_BUSY) != 0;
			}
		}
	}
}

static void add_busy_hosts(const struct fm_planner *planner, bool *unfit)
{
	struct busy_host *hosts = fm_alloc(planner->evidence.size, sizeof(*hosts));

	count_busy_hosts(&planner->causes, hosts, false);
	count_busy_hosts(&planner->causes, hosts, true);
	for (uint32_t host = 0; host < planner->evidence.size; host++) {
		if (hosts[host].explained == 0)
			continue;

		struct fm_inconclusive *busy =
			FM_APPEND(fm_inconclusive, &planner->result->verdict->inconclusive);

		unfit[host] = true;
		busy->agent = host;
		fm_set_text(&busy->host, fm_planner_name(planner, host));
		fm_set_text(&busy->rail, planner->rail);
		fm_set_format(
			&busy->reason,
			"its CPU was busy: %u case%s looked slow, with the threads preempted for "
			"up to %u%% of the time; scan it again when it is idle",
			hosts[host].explained, fm_plural(hosts[host].explained),
			hosts[host].preempted);
	}
	free(hosts);
}

void fm_planner_report_doubts(const struct fm_planner *planner, bool *unfit)
{
	const struct fm_scan_norm *norm = &planner->evidence.norm;
	double bits = 8 * norm->median[FM_SCAN_BANDWIDTH];
	uint32_t excused = 0;

	add_busy_hosts(planner, unfit);
	if (!(norm->plainest & FM_PAIR_ON_ONE_HOST) &&
	    bits < least_share_of_nominal * planner->link_speed)
		fm_planner_notice(
			planner, "below-nominal",
			"the median pair carries %s, which is %.2g%% of the links' %s. That "
			"singles out no host; if you expect more, try a larger -s, -t or -q, "
			"and `fabmark doctor`",
			fm_show_bit_rate(bits).text, 100 * bits / planner->link_speed,
			fm_show_bit_rate(planner->link_speed).text);
	if (norm->fast_hosts > 0 && !(norm->plainest & FM_PAIR_ON_ONE_HOST))
		fm_planner_notice(
			planner, "fast-minority",
			"%u hosts have a pair far above the median of %s, so the fault may be "
			"with most hosts or uplinks; --min-bandwidth would name them",
			norm->fast_hosts, fm_show_bit_rate(bits).text);
	for (uint32_t host = 0; host < planner->evidence.size; host++)
		excused += planner->evidence.hosts[host].excused;
	if (excused > 0)
		fm_planner_notice(
			planner, "congested-rounds",
			"the scan's own streams filled the uplinks of %u hosts, so a slow link "
			"between one of them and a host elsewhere may have been missed",
			excused);
}
