#include "planted.h"

#include <stdlib.h>

static const char *const kind_names[FAULT_KINDS] = {
	"",	     "slow host",  "slow sender", "slow receiver", "late host",	  "lossy host",
	"dead host", "busy host",  "slow uplink", "lossy uplink",  "dead uplink", "weak uplink",
	"slow link", "lossy link", "dead link",	  "lost host",	   "second agent"};

static bool is_of_host(enum fault_kind kind)
{
	return kind >= SLOW_HOST && kind <= BUSY_HOST;
}

static bool is_of_leaf(enum fault_kind kind)
{
	return kind >= SLOW_UPLINK && kind <= WEAK_UPLINK;
}

static double between(struct fm_random *random, double low, double high)
{
	return low + (high - low) * fm_random_unit(random);
}

static struct fault draw_fault(const struct fat_tree *tree, struct fm_random *random)
{
	/* A quick scan does not promise to find links. */
	enum fault_kind kind = 1 + fm_random_below(random, tree->quick ? WEAK_UPLINK : DEAD_LINK);
	struct fault fault = {
		kind, fm_random_below(random, is_of_leaf(kind) ? tree->leaves : tree->hosts),
		fm_random_below(random, tree->hosts), 0};
	bool steady = tree->noise <= 0.01;

	if (kind < SLOW_LINK)
		fault.to = kind == LOSSY_HOST || is_of_leaf(kind) ? fault.to % 3 : EITHER_WAY;
	if (kind == LOSSY_HOST || kind == LOSSY_UPLINK || kind == LOSSY_LINK)
		fault.amount = between(random, 0.002, 0.02);
	else if (kind == LATE_HOST)
		fault.amount = between(random, 4, 10);
	else if (kind == WEAK_UPLINK || kind == BUSY_HOST)
		fault.amount = between(random, 0.4, 0.55);
	else if (steady && kind != SLOW_UPLINK && fm_random_below(random, 2))
		fault.amount = 0.9;
	else
		fault.amount = between(random, 0.2, steady ? 0.8 : 0.55);
	return fault;
}

/* Whether the evidence can tell the faults apart, and from a fleet that is simply built so. */
static bool is_decidable(const struct fat_tree *tree, size_t count)
{
	uint32_t *leaf_of = fat_tree_leaves(tree), size = tree->hosts / tree->leaves;
	uint32_t hosts = 0, leaves = 0;
	bool decidable = true;

	for (const struct fault *one = tree->faults; one < tree->faults + count; one++) {
		bool link = one->kind >= SLOW_LINK;
		uint32_t left = size;

		hosts += !is_of_leaf(one->kind);
		leaves += is_of_leaf(one->kind);
		decidable &= !link || one->at != one->to;
		/* It needs two other groups as its like, and must still carry one pair. */
		if (one->kind == WEAK_UPLINK)
			decidable &= tree->leaves >= 3 &&
				     size * one->amount / fmax(tree->oversubscription, 1) >= 1.05;
		for (const struct fault *other = tree->faults; other < tree->faults + count;
		     other++) {
			bool other_link = other->kind >= SLOW_LINK;

			if (other == one)
				continue;
			if (is_of_leaf(one->kind) == is_of_leaf(other->kind))
				decidable &= one->at != other->at &&
					     (!link || one->to != other->at) &&
					     !(link && other_link && one->to == other->to);
			else if (is_of_leaf(one->kind) && other_link)
				decidable &= leaf_of[other->at] != one->at &&
					     leaf_of[other->to] != one->at;
			else if (is_of_leaf(one->kind))
				left -= leaf_of[other->at] == one->at;
		}
		decidable &= !is_of_leaf(one->kind) || left >= FM_MIN(size, 3U);
		decidable &= !is_of_leaf(one->kind) || count == 1 || size >= 3;
	}
	free(leaf_of);
	return decidable && 3 * hosts <= tree->hosts &&
	       2 * leaves < tree->leaves + (tree->leaves == 2);
}

struct fat_tree planted_fleet(uint64_t seed, uint32_t most_hosts, bool quick, bool faulty)
{
	struct fm_random random = fm_random_stream(seed, 0);
	struct fat_tree tree = {.seed = seed, .quick = quick};

	tree.hosts = (uint32_t)(4 * pow((most_hosts + 1) / 4.0, fm_random_unit(&random)));
	tree.leaves = 1 + fm_random_below(&random,
					  (uint32_t)fmin(tree.hosts / 2.0, 1.5 * sqrt(tree.hosts)));
	tree.oversubscription =
		1 + (tree.hosts / tree.leaves >= 3 && fm_random_below(&random, 3) == 0);
	tree.noise = fm_random_below(&random, 2) ? between(&random, 0.002, 0.01)
						 : between(&random, 0.02, 0.06);
	tree.spread = tree.noise / 3;
	tree.dips = between(&random, 0, 0.03);
	tree.shuffled = fm_random_below(&random, 2);
	tree.switches = fm_random_below(&random, 2);
	tree.one_at_a_time = tree.hosts <= 12 && fm_random_below(&random, 2);
	for (size_t count = 0, wanted = faulty ? 1 + fm_random_below(&random, 3) : 0, draws = 0;
	     count < wanted && draws < 100; draws++) {
		tree.faults[count] = draw_fault(&tree, &random);
		if (is_decidable(&tree, count + 1))
			count++;
		else
			tree.faults[count] = (struct fault){.kind = NO_FAULT};
	}
	return tree;
}

static enum fm_finding finding_for(enum fault_kind kind)
{
	if (kind == DEAD_HOST || kind == DEAD_UPLINK || kind == DEAD_LINK)
		return FM_FINDING_DEAD;
	return kind == LOSSY_HOST || kind == LOSSY_UPLINK || kind == LOSSY_LINK ? FM_FINDING_LOSSY
										: FM_FINDING_SLOW;
}

static bool has_own_fault(const struct fat_tree *tree, uint32_t host)
{
	for (size_t i = 0; i < MOST_FAULTS; i++)
		if (is_of_host(tree->faults[i].kind) && tree->faults[i].at == host)
			return true;
	return false;
}

/* Of two leaves, either is the side of their one cut. A host with its own fault may be on any. */
static bool is_leaf(const struct fat_tree *tree, const struct fm_host_group *side, uint32_t leaf)
{
	uint32_t named = 0, healthy = 0;

	FM_FOR(agent, side->agents) {
		if (has_own_fault(tree, (uint32_t)*agent))
			continue;
		if (named++ == 0 && tree->leaves == 2)
			leaf = tree->leaf_of[*agent];
		if (tree->leaf_of[*agent] != leaf)
			return false;
	}
	for (uint32_t host = 0; host < tree->hosts; host++)
		healthy += tree->leaf_of[host] == leaf && !has_own_fault(tree, host);
	return named == healthy && tree->switches == (*side->switch_name != '\0');
}

/* How many entries of the verdict name a fault. */
static size_t count_entries(const struct fat_tree *tree, const struct fault *fault,
			    const struct fm_verdict *verdict)
{
	enum fm_finding finding = finding_for(fault->kind);
	size_t count = 0;

	FM_FOR(host, verdict->inconclusive)
		count += fault->kind == BUSY_HOST && host->agent == fault->at;
	FM_FOR(host, verdict->bad_hosts)
		count += is_of_host(fault->kind) && fault->kind != BUSY_HOST &&
			 host->agent == fault->at && host->finding == finding;
	FM_FOR(cut, verdict->bad_cuts)
		count += is_of_leaf(fault->kind) && cut->finding == finding &&
			 cut->under_load == (fault->kind == WEAK_UPLINK) &&
			 is_leaf(tree, &cut->side, fault->at);
	FM_FOR(link, verdict->bad_links) {
		bool there = link->pair.from == fault->at && link->pair.to == fault->to;
		bool back = link->pair.from == fault->to && link->pair.to == fault->at;

		count += fault->kind >= SLOW_LINK && link->pair.finding == finding &&
			 (there || (back && fault->kind == DEAD_LINK));
	}
	return count;
}

static void describe(const struct fat_tree *tree, const struct fm_verdict *verdict, FILE *log)
{
	fprintf(log, "seed %ju: %u hosts, %u leaves at %.0f:1, noise %.3f%s%s%s%s\n",
		(uintmax_t)tree->seed, tree->hosts, tree->leaves, fmax(tree->oversubscription, 1),
		tree->noise, tree->quick ? ", quick" : "", tree->shuffled ? ", shuffled" : "",
		tree->switches ? ", switches" : "", tree->one_at_a_time ? ", one at a time" : "");
	for (const struct fault *fault = tree->faults; fault->kind != NO_FAULT; fault++)
		fprintf(log, "  planted %s %u (%u, %.3f)%s\n", kind_names[fault->kind], fault->at,
			fault->to, fault->amount,
			count_entries(tree, fault, verdict) ? "" : ": missed");
	FM_FOR(host, verdict->bad_hosts)
		fprintf(log, "  %s: %s\n", host->host, host->reason);
	FM_FOR(host, verdict->inconclusive)
		fprintf(log, "  %s: %s\n", host->host, host->reason);
	FM_FOR(cut, verdict->bad_cuts)
		fprintf(log, "  %s\n", cut->reason);
	FM_FOR(link, verdict->bad_links)
		fprintf(log, "  %s -> %s: %s\n", link->pair.from_host, link->pair.to_host,
			link->reason);
}

bool planted_verdict_is_exact(const struct fat_tree *tree, const struct fm_verdict *verdict,
			      FILE *log)
{
	size_t entries = 0;
	bool named = true;

	for (const struct fault *fault = tree->faults; fault->kind != NO_FAULT; fault++) {
		if (fault->kind >= LOST_HOST)
			continue;

		size_t due = (fault->kind == DEAD_LINK ? 2 : 1) * (size_t)FM_MAX(tree->rails, 1U);

		named &= count_entries(tree, fault, verdict) == due;
		entries += due;
	}
	named &= entries == verdict->bad_hosts.count + verdict->bad_cuts.count +
				    verdict->bad_links.count + verdict->inconclusive.count;
	if (!named && log)
		describe(tree, verdict, log);
	return named;
}

bool planted_faults_are_named(struct fat_tree *tree, FILE *log)
{
	struct fm_result result;

	fat_tree_scan(tree, &result);

	bool named = planted_verdict_is_exact(tree, result.verdict, log);

	FM_CLEAR(fm_result, &result);
	free(tree->leaf_of);
	return named;
}
