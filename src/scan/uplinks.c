/* Each group's oversubscription, the groups that are worse than their like, and the bisection. */
#include "scan/uplinks.h"

#include <stdlib.h>

enum {
	FEW_GROUPS = 4,	    /* So few are each driven on their own. */
	MOST_SUSPECTS = 32, /* Of more, only these are. */
	CONFIRMATIONS = 2,
};

/* One uplink lost of four is past this. */
static const double least_margin = 0.15;

static double share_of(const struct fm_uplink_level *level, const struct fm_uplink *uplink)
{
	return fm_load_sum_share(level->planner, fm_uplink_worst(uplink));
}

static double margin_of(const struct fm_uplink_level *level)
{
	return 1 - fmax(least_margin, level->planner->evidence.norm.tolerance);
}

/* Takes a host from each group in turn, so that no partner's uplink is the limit. */
static uint32_t list_partners(const struct fm_uplink_level *level, const struct fm_uplink *own,
			      bool with_doubtful, uint32_t *partners)
{
	uint32_t count = 0;

	for (uint32_t rank = 0, before = UINT32_MAX; count != before; rank++) {
		before = count;
		for (const struct fm_uplink *each = level->uplinks;
		     each < level->uplinks + level->count; each++)
			if (each != own && rank < each->span.count &&
			    (with_doubtful || !(each->is_cut || each->suspect)))
				partners[count++] = each->span.hosts[rank];
	}
	return count;
}

static void drive_alone(const struct fm_uplink_level *level, struct fm_uplink *uplink,
			uint32_t turn)
{
	uint32_t *partners = fm_alloc(level->host_count, sizeof(*partners));
	uint32_t count = list_partners(level, uplink, false, partners);

	if (count == 0)
		count = list_partners(level, uplink, true, partners);
	fm_uplink_drive(level->planner, uplink, (struct fm_host_span){partners, count}, turn);
	free(partners);
}

/* What a group is compared with. */
struct like {
	double total, share, preempted;
};

/* The better middle one of the other groups, of which there must be two: one cut has no like. */
static struct like like_of(const struct fm_uplink_level *level, const struct fm_uplink *own)
{
	double *totals = fm_alloc(3 * (size_t)level->count, sizeof(*totals));
	double *shares = totals + level->count, *preempted = shares + level->count;
	size_t count = 0;

	for (const struct fm_uplink *each = level->uplinks; each < level->uplinks + level->count;
	     each++) {
		if (each == own || each->is_cut || fm_uplink_worst(each)->pairs == 0)
			continue;
		totals[count] = fm_uplink_worst(each)->total;
		preempted[count] = fm_uplink_worst(each)->preempted;
		shares[count++] = share_of(level, each);
	}
	count = count < 2 ? 0 : count;

	/* Up to half of the groups may be bad, and have slowed their partners. */
	struct like like = {fm_scan_quantile(totals, count, 0.6),
			    fm_scan_quantile(shares, count, 0.6),
			    fm_scan_quantile(preempted, count, 0.5)};

	free(totals);
	return like;
}

/* A larger group on the same uplink has a smaller share, and a smaller one a smaller total. */
static bool is_worse(const struct fm_uplink_level *level, const struct fm_uplink *uplink,
		     struct like like)
{
	const double busier = 0.25;
	const struct fm_load_sum *own = fm_uplink_worst(uplink);

	/* A host that was left out leaves more of its uplink to the others of its group. */
	if (level->host_count < level->planner->evidence.size)
		like.share *= uplink->span.count / (uplink->span.count + 1.0);
	return !uplink->is_cut && own->total < margin_of(level) * like.total &&
	       share_of(level, uplink) < margin_of(level) * like.share &&
	       own->preempted < like.preempted + busier;
}

static struct fm_uplink *largest_of(const struct fm_uplink_level *level)
{
	struct fm_uplink *largest = NULL;

	for (struct fm_uplink *each = level->uplinks; each < level->uplinks + level->count; each++)
		if (!each->is_cut && (!largest || each->span.count > largest->span.count))
			largest = each;
	return largest;
}

/* Load does not show the groups whose uplinks keep up. As many of their hosts stand in for one. */
static bool find_stand_in(const struct fm_uplink_level *level, const struct fm_uplink *own,
			  struct like *like)
{
	struct fm_host_span all = largest_of(level)->span;
	uint32_t count = own->span.count;
	struct fm_uplink stand_in = {.span = {all.hosts, count}};

	if (!(level->usual > 0) || all.count + 1 < 2 * count || all.count < 4)
		return false;
	stand_in.span.count = FM_MIN(count, all.count / 2);
	fm_uplink_drive(level->planner, &stand_in,
			(struct fm_host_span){all.hosts + all.count / 2, all.count - all.count / 2},
			0);

	double alone = level->planner->evidence.norm.median[FM_SCAN_BANDWIDTH];
	double usual = level->usual / alone;

	/* If those slowed each other too, it was with only part of each group on its uplink. */
	if (usual < 0.9)
		usual *= 1 - (double)count / level->host_count;

	double share = fmin(share_of(level, &stand_in), usual);

	*like = (struct like){share * alone * count, share, fm_uplink_worst(&stand_in)->preempted};
	return true;
}

static void describe(const struct fm_uplink_level *level, const struct fm_uplink *uplink,
		     struct fm_host_group *group)
{
	int8_t *marks = fm_alloc(level->planner->evidence.size, sizeof(*marks));

	for (uint32_t i = 0; i < level->host_count; i++)
		marks[level->hosts[i]] = -1;
	for (uint32_t i = 0; i < uplink->span.count; i++)
		marks[uplink->span.hosts[i]] = 1;
	fm_planner_describe_group(level->planner, marks, group);
	free(marks);
}

static void add_cut(const struct fm_uplink_level *level, const struct fm_uplink *uplink,
		    struct like like)
{
	struct fm_bad_cut *cut = FM_APPEND(fm_bad_cut, &level->planner->result->verdict->bad_cuts);
	const struct fm_load_sum *worst = fm_uplink_worst(uplink);
	bool one_way = worst->total < margin_of(level) * uplink->carried[0].total;
	char *evidence = fm_format("%s the rest at %s in all under load, against %s for their like",
				   one_way ? "receive from" : "reach",
				   fm_show_bit_rate(8 * worst->total).text,
				   fm_show_bit_rate(8 * like.total).text);

	describe(level, uplink, &cut->side);
	cut->finding = FM_FINDING_SLOW;
	cut->under_load = true;
	fm_bad_cut_explain(cut, evidence, "uplink");
	free(evidence);
}

/* The first figures. Among few groups, a weak one would slow too many of the others. */
static void screen(const struct fm_uplink_level *level)
{
	struct fm_uplink **fit = fm_alloc(level->count, sizeof(struct fm_uplink *));
	size_t count = 0;

	for (struct fm_uplink *each = level->uplinks; each < level->uplinks + level->count;
	     each++) {
		/* The others are too few to load it. */
		if (each->span.count > 4 * (level->host_count - each->span.count))
			continue;
		if (level->count > FEW_GROUPS && isnan(level->usual) && !each->is_cut)
			fit[count++] = each;
		else if (each < level->uplinks + MOST_SUSPECTS)
			drive_alone(level, each, 0);
	}
	fm_uplinks_drive_all(level->planner, fit, count);
	if (count % 2)
		drive_alone(level, fit[count - 1], 0);
	/* A group that was paired with a smaller one has not been loaded fully. */
	for (size_t i = 0, extra = 0; i < count && extra < FEW_GROUPS; i++) {
		if (4 * fit[i]->carried[0].pairs < 3 * fit[i]->span.count) {
			drive_alone(level, fit[i], 0);
			extra++;
		}
	}
	free((void *)fit);
}

static struct fm_uplink *worst_unjudged(const struct fm_uplink_level *level, const bool *judged)
{
	struct fm_uplink *worst = NULL;

	for (uint32_t i = 0; i < level->count; i++) {
		struct fm_uplink *each = &level->uplinks[i];

		if (!judged[i] && !each->is_cut && share_of(level, each) < margin_of(level) &&
		    (!worst || share_of(level, each) < share_of(level, worst)))
			worst = each;
	}
	return worst;
}

/* Then figures from before and after cannot be compared. */
static bool has_lost_a_host(const struct fm_uplink_level *level)
{
	for (uint32_t i = 0; i < level->host_count; i++)
		if (level->planner->measurer->loss(level->planner->context, level->hosts[i]))
			return true;
	return false;
}

/* Goes from the worst group up. Those that it slowed as partners do better without it. */
static void judge(const struct fm_uplink_level *level)
{
	bool *judged = fm_alloc(level->count, sizeof(*judged));
	uint32_t suspects = 0;

	for (struct fm_uplink *own;
	     suspects < MOST_SUSPECTS && (own = worst_unjudged(level, judged));) {
		struct like like = like_of(level, own);

		judged[own - level->uplinks] = true;
		if (!find_stand_in(level, own, &like) && level->count <= FEW_GROUPS &&
		    level->count > 2) {
			own->suspect = true;
			for (uint32_t i = 0; i < level->count; i++)
				if (!judged[i] && !level->uplinks[i].is_cut &&
				    share_of(level, &level->uplinks[i]) < margin_of(level) &&
				    suspects == 0)
					drive_alone(level, &level->uplinks[i], 1);
			like = like_of(level, own);
			suspects++;
		}
		suspects += is_worse(level, own, like);
		for (uint32_t turn = 1; turn <= CONFIRMATIONS && is_worse(level, own, like); turn++)
			drive_alone(level, own, turn);
		own->suspect = is_worse(level, own, like) &&
			       !fm_planner_interrupted(level->planner) && !has_lost_a_host(level);
		if (own->suspect)
			add_cut(level, own, like);
	}
	free(judged);
}

/* A group that only load suggested is dropped if its uplink then keeps up. */
static void add_groups(const struct fm_uplink_level *level)
{
	struct fm_verdict *verdict = level->planner->result->verdict;
	bool any = isnan(level->usual), faulty = false;

	for (uint32_t i = 0; i < level->count; i++) {
		any |= level->uplinks[i].is_cut ||
		       share_of(level, &level->uplinks[i]) < margin_of(level);
		faulty |= level->uplinks[i].is_cut || level->uplinks[i].suspect;
	}
	for (uint32_t i = 0; any && level->count > 1 && i < level->count; i++) {
		const struct fm_uplink *uplink = &level->uplinks[i];
		const struct fm_load_sum *carried = fm_uplink_worst(uplink);
		struct fm_scan_group *group = FM_APPEND(fm_scan_group, &verdict->groups);
		double share = share_of(level, uplink);
		bool shares_cut = level->count == 2 && !faulty && share < margin_of(level);

		describe(level, uplink, &group->group);
		/* With too few partners, they may have set the limit, unless there is only one cut.
		 */
		if (carried->pairs == 0 || (carried->pairs < uplink->span.count && !shares_cut))
			continue;
		group->bytes_per_second = carried->total;
		group->oversubscription =
			fmax((double)uplink->span.count / carried->pairs / share, 1);
	}
}

static void measure_bisection(const struct fm_uplink_level *level, struct fm_bisection *bisection)
{
	struct fm_bisection *sum = &level->planner->result->verdict->bisection;
	uint32_t half = level->host_count / 2;
	struct fm_uplink halves = {.span = {level->hosts, half}};

	fm_uplink_drive(level->planner, &halves,
			(struct fm_host_span){level->hosts + level->host_count - half, half}, 0);

	const struct fm_load_sum *carried = fm_uplink_worst(&halves);

	if (fm_planner_interrupted(level->planner))
		return;
	if (carried->pairs == 0) {
		fm_planner_notice(
			level->planner, "no-bisection",
			"no streams ran between the two halves of the hosts, so the bisection "
			"bandwidth is not known");
		return;
	}
	*bisection =
		(struct fm_bisection){carried->pairs, carried->total, share_of(level, &halves)};
	if (carried->preempted > 0.2 && bisection->share < margin_of(level))
		fm_planner_notice(
			level->planner, "load-preempted",
			"under load the threads were preempted for %.0f%% of the time, so the "
			"CPUs may have limited the bisection and the groups' figures",
			100 * carried->preempted);
	if (sum->pairs == FM_NO_COUNT) {
		*sum = *bisection;
		return;
	}

	double alone = sum->bytes_per_second / sum->share + carried->total / bisection->share;

	sum->pairs += bisection->pairs;
	sum->bytes_per_second += carried->total;
	sum->share = sum->bytes_per_second / alone;
}

/* The switches above the leaves. Hosts that are behind a weak leaf would count against them. */
static void judge_upper_levels(struct fm_uplink_level *level)
{
	uint32_t kept = 0;

	for (const struct fm_uplink *each = level->uplinks; each < level->uplinks + level->count;
	     each++)
		for (uint32_t i = 0; !each->is_cut && !each->suspect && i < each->span.count; i++)
			level->hosts[kept++] = each->span.hosts[i];
	level->host_count = kept;
	for (unsigned height = 1, below = level->count; below > 2; height++, below = level->count) {
		fm_uplinks_group_by_switch(level, height);
		if (level->count > 2 && level->count < below) {
			screen(level);
			judge(level);
		}
	}
}

void fm_planner_load_uplinks(struct fm_planner *planner, const bool *unfit,
			     struct fm_bisection *bisection)
{
	const struct fm_evidence *evidence = &planner->evidence;
	struct fm_uplink_level level = {
		.planner = planner,
		.hosts = fm_alloc(evidence->size, sizeof(uint32_t)),
		.uplinks = fm_alloc(evidence->size + 1, sizeof(struct fm_uplink)),
		.usual = NAN};
	/* Agents on one host cross no uplink. */
	bool networked = !(evidence->norm.plainest & FM_PAIR_ON_ONE_HOST);

	fm_uplinks_list_hosts(&level, unfit, networked);
	if (level.host_count >= 2 && evidence->norm.median[FM_SCAN_BANDWIDTH] > 0) {
		fm_uplinks_group_by_switch(&level, 0);

		bool has_switches = level.count > 1;

		if (!has_switches)
			fm_uplinks_group_by_measurement(&level, networked);
		if (networked && level.count > 1) {
			screen(&level);
			/* Groups whose own hosts slow each other were not told apart, and are no
			 * like. */
			if (level.usual != 0)
				judge(&level);
		}
		if (has_lost_a_host(&level))
			fm_planner_notice(
				planner, "load-cut-short",
				"a host was lost while the uplinks were loaded, so a weak one "
				"may have been missed; scan again without that host");
		else
			add_groups(&level);
		measure_bisection(&level, bisection);
		if (networked && has_switches)
			judge_upper_levels(&level);
	}
	free(level.uplinks);
	free(level.hosts);
}
