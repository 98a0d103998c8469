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
	*lead = found.share - shares[count - 2];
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

/* Data also waits for an end that does not poll. */
static bool explains(const struct fm_holdup_evidence *evidence, size_t rank,
		     const struct fm_link_evidence *link)
{
	return (rank == link->from || rank == link->to) &&
	       evidence->absent_shares[rank] >= 0.9 * link->busy_share;
}

struct fm_holdup fm_find_holdup(const struct fm_holdup_evidence *evidence)
{
	const struct fm_holdup nothing = {.link = FM_NO_HOLDUP, .rank = FM_NO_HOLDUP};
	struct fm_holdup found = nothing;
	double lead = 0;
	struct fm_holdup absent = most_absent(evidence, &lead);

	if (evidence->link_count > 1)
		find_slow_link(evidence, &found);
	if (found.link == FM_NO_HOLDUP) {
		/* Where links are busier than that, the others may not have had to wait for it. */
		double busy = evidence->link_count > 0 ? usual_busy_share(evidence) : 0;

		return lead >= least_lead && absent.share > busy ? absent : nothing;
	}

	const struct fm_link_evidence *link = &evidence->links[found.link];

	if (lead >= least_lead / 2 && explains(evidence, absent.rank, link))
		return absent;
	return explains(evidence, link->from, link) || explains(evidence, link->to, link) ? nothing
											  : found;
}
