#include "leader/holdup.h"

#include <math.h>
#include <stdlib.h>

#include "fabmark/estimate.h"

/* What is busy for less of the time than this does not set the pace. */
static const double least_share = 0.6;
/* How much longer than the others it must take for the same work. */
static const double least_ratio = 1.6;
/* Ranks that share a CPU are all absent in turn, so one must lead every other by this share. */
static const double least_lead = 0.3;
/* Where a second rank is absent for this long, all are short of CPU and the lead is chance. */
static const double overloaded_share = 0.5;
/* Of a rank whose flows take turns: how busy they are between them, and over any other rank's. */
static const double least_total = 0.9;
static const double least_total_ratio = 1.3;

/* The lower median of all but the highest. It sorts them. */
static double usual(double *values, size_t count)
{
	fm_sort_numbers(values, count);
	return values[count > 1 ? (count - 2) / 2 : 0];
}

/* The most absent rank, and in `lead` by how much. */
static struct fm_holdup most_absent(const struct fm_holdup_evidence *evidence, double *lead)
{
	size_t count = evidence->rank_count;
	double *shares = fm_alloc(count, sizeof(*shares));
	struct fm_holdup found = {.link = FM_NO_HOLDUP};

	for (size_t i = 0; i < count; i++) {
		shares[i] = evidence->absent_shares[i];
		found.rank = shares[i] > shares[found.rank] ? i : found.rank;
	}
	found.share = shares[found.rank];
	found.usual_share = usual(shares, count);
	*lead = shares[count - 2] < overloaded_share ? found.share - shares[count - 2] : 0;
	free(shares);
	return found;
}

/* The least that it can have taken per byte, if it waited for all other flows of its ports. */
static double cost_of(const struct fm_link_evidence *link)
{
	return link->busy_share / fmax(link->sent_bytes, link->received_bytes);
}

/* What a healthy link takes per byte, by the flows that had enough to send to show that. */
static double usual_cost(const struct fm_holdup_evidence *evidence)
{
	const struct fm_link_evidence *end = evidence->links + evidence->link_count;
	double *costs = fm_alloc(evidence->link_count, sizeof(*costs));
	double most = 0;
	size_t count = 0;

	for (const struct fm_link_evidence *link = evidence->links; link < end; link++)
		most = fmax(most, link->sent_bytes);
	for (const struct fm_link_evidence *link = evidence->links; link < end; link++)
		if (!link->relays && link->sent_bytes >= most / 4 &&
		    link->bytes >= 0.75 * link->largest_bytes)
			costs[count++] = link->busy_share / link->sent_bytes;

	double cost = count > 0 ? usual(costs, count) : INFINITY;

	free(costs);
	return cost;
}

static double usual_busy_share(const struct fm_holdup_evidence *evidence)
{
	double *shares = fm_alloc(evidence->link_count, sizeof(*shares));

	for (size_t i = 0; i < evidence->link_count; i++)
		shares[i] = evidence->links[i].busy_share;

	double share = usual(shares, evidence->link_count);

	free(shares);
	return share;
}

static void find_slow_link(const struct fm_holdup_evidence *evidence, struct fm_holdup *found)
{
	const struct fm_link_evidence *end = evidence->links + evidence->link_count;
	const struct fm_link_evidence *worst = NULL;
	double limit = least_ratio * usual_cost(evidence);
	bool at_sender = true;
	bool at_receiver = true;

	for (const struct fm_link_evidence *link = evidence->links; link < end; link++)
		if (link->busy_share >= least_share &&
		    cost_of(link) > (worst ? cost_of(worst) : limit))
			worst = link;
	if (!worst)
		return;
	*found = (struct fm_holdup){(size_t)(worst - evidence->links), FM_NO_HOLDUP, 0,
				    worst->busy_share, usual_busy_share(evidence)};
	for (const struct fm_link_evidence *link = evidence->links; link < end; link++) {
		if (link->busy_share < least_share * worst->busy_share || cost_of(link) <= limit)
			continue;
		found->slow_links++;
		at_sender &= link->from == worst->from || link->to == worst->from;
		at_receiver &= link->from == worst->to || link->to == worst->to;
	}
	if (at_sender != at_receiver)
		found->rank = at_sender ? worst->from : worst->to;
}

static bool touches(const struct fm_link_evidence *link, size_t rank)
{
	return link->from == rank || link->to == rank;
}

/* Whether all flows and all ports carry the same, so that their busy times can be compared. */
static bool is_even(const struct fm_holdup_evidence *evidence)
{
	const struct fm_link_evidence *first = evidence->links;

	for (const struct fm_link_evidence *link = first; link < first + evidence->link_count;
	     link++)
		if (link->relays || fabs(link->bytes / first->bytes - 1) > 0.1 ||
		    fabs(link->sent_bytes / first->sent_bytes - 1) > 0.1 ||
		    fabs(link->received_bytes / first->sent_bytes - 1) > 0.1)
			return false;
	return true;
}

/* The rank whose outflows, or inflows, were clearly the busiest between them; or FM_NO_HOLDUP. */
static size_t busiest_port(const struct fm_holdup_evidence *evidence, bool sends)
{
	double *totals = fm_alloc(evidence->rank_count, sizeof(*totals));
	size_t rank = 0;

	for (const struct fm_link_evidence *link = evidence->links;
	     link < evidence->links + evidence->link_count; link++)
		totals[sends ? link->from : link->to] += link->busy_share;
	for (size_t i = 0; i < evidence->rank_count; i++)
		rank = totals[i] > totals[rank] ? i : rank;

	double total = totals[rank];

	fm_sort_numbers(totals, evidence->rank_count);

	bool leads =
		total >= fmax(least_total, least_total_ratio * totals[evidence->rank_count - 2]);

	free(totals);
	return leads ? rank : FM_NO_HOLDUP;
}

/* In a pairwise exchange a rank's flows take turns, so even slow ones are not busy for long. */
static void find_slow_port(const struct fm_holdup_evidence *evidence, bool sends,
			   struct fm_holdup *found)
{
	size_t rank = busiest_port(evidence, sends);

	/* A sender's queue goes on draining for a while without it, but a receiver must poll. */
	if (rank == FM_NO_HOLDUP ||
	    evidence->absent_shares[rank] >= (sends ? least_total : least_lead))
		return;

	double *shares = fm_alloc(evidence->link_count, sizeof(*shares));
	struct fm_holdup port = {.rank = rank, .usual_share = usual_busy_share(evidence)};
	double elsewhere = 0;
	size_t others = 0;

	for (size_t i = 0; i < evidence->link_count; i++) {
		const struct fm_link_evidence *link = &evidence->links[i];

		if (!touches(link, rank)) {
			elsewhere += link->busy_share;
			others++;
		} else if ((link->from == rank) == sends) {
			shares[port.slow_links++] = link->busy_share;
			port.link = link->busy_share > port.share ? i : port.link;
			port.share = fmax(port.share, link->busy_share);
		}
	}
	if (port.slow_links > 1 && others > 1 &&
	    usual(shares, port.slow_links) > least_ratio * elsewhere / (double)others)
		*found = port;
	free(shares);
}

/* Whether a link that it has no part in was busy for longer than the rank was absent. */
static bool is_outlasted(const struct fm_holdup_evidence *evidence, const struct fm_holdup *absent)
{
	for (const struct fm_link_evidence *link = evidence->links;
	     link < evidence->links + evidence->link_count; link++)
		if (!touches(link, absent->rank) && link->busy_share >= absent->share)
			return true;
	return false;
}

/* Data also waits for an end that does not poll. */
static bool explains(const struct fm_holdup_evidence *evidence, size_t rank,
		     const struct fm_link_evidence *link)
{
	return touches(link, rank) && evidence->absent_shares[rank] >= 0.9 * link->busy_share;
}

struct fm_holdup fm_find_holdup(const struct fm_holdup_evidence *evidence)
{
	const struct fm_holdup nothing = {.link = FM_NO_HOLDUP, .rank = FM_NO_HOLDUP};
	struct fm_holdup found = nothing;
	double lead = 0;
	struct fm_holdup absent = most_absent(evidence, &lead);

	if (evidence->link_count > 1)
		find_slow_link(evidence, &found);
	if (found.link == FM_NO_HOLDUP && is_even(evidence)) {
		find_slow_port(evidence, true, &found);
		if (found.link == FM_NO_HOLDUP)
			find_slow_port(evidence, false, &found);
		if (found.link != FM_NO_HOLDUP)
			return found;
	}
	if (found.link == FM_NO_HOLDUP) {
		/* Where links are busier than that, the others may not have had to wait for it. */
		double busy = evidence->link_count > 0 ? usual_busy_share(evidence) : 0;

		return lead >= least_lead && absent.share > busy && !is_outlasted(evidence, &absent)
			       ? absent
			       : nothing;
	}

	const struct fm_link_evidence *link = &evidence->links[found.link];

	if (lead >= least_lead / 2 && explains(evidence, absent.rank, link))
		return absent;
	return explains(evidence, link->from, link) || explains(evidence, link->to, link) ? nothing
											  : found;
}
