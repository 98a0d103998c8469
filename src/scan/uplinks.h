/* The scan's last stage, in which many pairs cross each uplink at once. */
#ifndef FABMARK_SCAN_UPLINKS_H
#define FABMARK_SCAN_UPLINKS_H

#include "scan/planner.h"

/* Not owned. */
struct fm_host_span {
	const uint32_t *hosts;
	uint32_t count;
};

/* What pairs that ran at once carried, in bytes per second. */
struct fm_load_sum {
	double total;
	uint32_t pairs;
	double preempted; /* The mean of their ends. */
};

struct fm_uplink {
	struct fm_host_span span;
	bool is_cut; /* It is bad even for one pair. */
	bool suspect;
	struct fm_load_sum carried[2]; /* The best so far, outward and inward. */
};

/* The hosts that can carry a load, in groups. */
struct fm_uplink_level {
	const struct fm_planner *planner;
	uint32_t *hosts, host_count;
	struct fm_uplink *uplinks;
	uint32_t count;
	double usual; /* Where load found the groups: a pair's rate within the largest. Else NAN. */
};

void fm_uplinks_list_hosts(struct fm_uplink_level *level, const bool *unfit, bool one_agent_each);

/* By the switches that are `height` above the leaves. */
void fm_uplinks_group_by_switch(struct fm_uplink_level *level, unsigned height);

/* The sides of the bad cuts, and with `search` what load shows within the rest. */
void fm_uplinks_group_by_measurement(struct fm_uplink_level *level, bool search);

/* Sets a stream up, and returns true, unless its pair is known to be a bad link. */
bool fm_uplinks_add_stream(const struct fm_planner *planner, uint32_t from, uint32_t to,
			   struct fm_scan_try *stream);

/* Runs streams at once. */
void fm_uplinks_run(const struct fm_planner *planner, struct fm_scan_try *streams, size_t count);

/*
 * Finds the groups among some hosts from how they slow each other. `groups` gets each one's number,
 * by its place in the span. `usual` gets what most pairs of the largest group carry under load,
 * or 0 if they too slow each other.
 */
uint32_t fm_uplinks_find_groups(const struct fm_planner *planner, struct fm_host_span span,
				uint32_t *groups, double *usual);

/* Drives a group to its partners and then back. Another `turn` pairs them differently. */
void fm_uplink_drive(const struct fm_planner *planner, struct fm_uplink *uplink,
		     struct fm_host_span partners, uint32_t turn);

/* Drives each second uplink to the one after it, all at once, and then back. */
void fm_uplinks_drive_all(const struct fm_planner *planner, struct fm_uplink *const *uplinks,
			  size_t count);

/* The worse direction. */
const struct fm_load_sum *fm_uplink_worst(const struct fm_uplink *uplink);

/* Of what as many pairs carry one at a time; NAN of no pairs. */
static inline double fm_load_sum_share(const struct fm_planner *planner,
				       const struct fm_load_sum *carried)
{
	return carried->pairs > 0 ? carried->total / carried->pairs /
					    planner->evidence.norm.median[FM_SCAN_BANDWIDTH]
				  : NAN;
}

#endif
