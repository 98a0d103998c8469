#include "leader/holdup.h"

#include <stdlib.h>

#include "fabmark/estimate.h"

/* What is busy for less of the time than this does not set the pace. */
static const double least_share = 0.6;
/* How much longer than the others it must take for the same work. */
static const double least_ratio = 1.6;

/* Of all but the highest. It reorders them. */
static double usual(double *values, size_t count)
{
	fm_sort_numbers(values, count);
	return values[(count - 2) / 2];
}

static bool find_absent_rank(const struct fm_holdup_evidence *evidence, struct fm_holdup *found)
{
	size_t count = evidence->rank_count;
	double *shares = fm_alloc(count, sizeof(*shares));
	size_t worst = 0;

	for (size_t i = 0; i < count; i++) {
		shares[i] = evidence->absent_shares[i];
		worst = shares[i] > shares[worst] ? i : worst;
	}

	double share = shares[worst];
	double usual_share = usual(shares, count);
	/* Ranks that share a CPU are all absent in turn, so it must stand out from every other. */
	bool stands_out = share >= least_share / 2 && share > 2 * least_ratio * shares[count - 2];

	if (stands_out)
		*found = (struct fm_holdup){FM_NO_HOLDUP, worst, 0, share, usual_share};
	free(shares);
	return stands_out;
}

static double cost_of(const struct fm_link_evidence *link)
{
	return link->busy_share / link->port_bytes;
}

static double usual_of_links(const struct fm_holdup_evidence *evidence, bool cost)
{
	double *values = fm_alloc(evidence->link_count, sizeof(*values));

	for (size_t i = 0; i < evidence->link_count; i++)
		values[i] = cost ? cost_of(&evidence->links[i]) : evidence->links[i].busy_share;

	double value = usual(values, evidence->link_count);

	free(values);
	return value;
}

static void find_slow_link(const struct fm_holdup_evidence *evidence, struct fm_holdup *found)
{
	double limit = least_ratio * usual_of_links(evidence, true);
	size_t *touching = fm_alloc(evidence->rank_count, sizeof(*touching));
	const struct fm_link_evidence *worst = NULL;
	size_t slow = 0;

	for (const struct fm_link_evidence *link = evidence->links;
	     link < evidence->links + evidence->link_count; link++) {
		if (link->busy_share < least_share || cost_of(link) <= limit)
			continue;
		slow++;
		touching[link->from]++;
		touching[link->to]++;
		worst = worst && cost_of(worst) >= cost_of(link) ? worst : link;
	}
	if (worst) {
		bool at_sender = touching[worst->from] == slow;
		bool at_receiver = touching[worst->to] == slow;

		*found = (struct fm_holdup){(size_t)(worst - evidence->links), FM_NO_HOLDUP, slow,
					    worst->busy_share, usual_of_links(evidence, false)};
		if (at_sender != at_receiver)
			found->rank = at_sender ? worst->from : worst->to;
	}
	free(touching);
}

/* Data also waits for a receiver that does not poll, so an absent rank explains a busy link. */
struct fm_holdup fm_find_holdup(const struct fm_holdup_evidence *evidence)
{
	struct fm_holdup found = {.link = FM_NO_HOLDUP, .rank = FM_NO_HOLDUP};

	if (evidence->rank_count > 1 && !find_absent_rank(evidence, &found) &&
	    evidence->link_count > 1)
		find_slow_link(evidence, &found);
	return found;
}
