/* Measuring again, in little company, until each cause is confirmed or cleared. */
#include <stdlib.h>

#include "scan/planner.h"

enum {
	ENOUGH_PAIRS = 3,     /* That confirm a host or a cut, which spares a try with each peer. */
	FRUITLESS_ROUNDS = 4, /* After which suspects that have found no group stop looking. */
	LINKS_AT_A_TIME = 8,  /* Of one host, which a few confirmed ones may show to be bad. */
	MOST_CONGESTED = 48,  /* Pairs of a congested group that are each measured again. */
	MOST_LAST_BATCHES = 16, /* Hundreds of links, each on its own, would take many minutes. */
	HOSTS_PER_RETRY = 64,	/* So few streams at once hardly ever meet on an uplink. */
};

struct retries {
	FM_ITEMS(struct fm_scan_try);
};

static void add_retry(struct retries *retries, const struct fm_planner *planner,
		      const struct fm_scan_pair *pair, unsigned cell)
{
	if (retries->count == retries->capacity) {
		retries->capacity = 2 * retries->count + 16;
		retries->items =
			fm_resize(retries->items, retries->capacity, sizeof(*retries->items));
	}
	retries->items[retries->count++] = fm_planner_try(
		planner, (uint32_t)(pair - planner->evidence.pairs.items), cell, FM_TRY_AGAIN);
}

/* The hosts behind a suspect uplink have one number, as only one of them may run at a time. */
static uint32_t uplink_of(const struct fm_planner *planner, uint32_t host)
{
	uint32_t congested = planner->evidence.hosts[host].congested;
	uint32_t side = planner->causes.hosts[host].side;

	return side != planner->causes.rest ? side : congested ? congested - 1 : host;
}

static void show_batch(const struct fm_planner *planner, const struct fm_scan_try *batch,
		       size_t count)
{
	char *step = count > 1 ? fm_format("measuring %zu suspects again", count)
			       : fm_format("measuring %s and %s again on their own",
					   fm_planner_name(planner, batch->way.from),
					   fm_planner_name(planner, batch->way.to));

	planner->measurer->progress(planner->context, 0.9, step);
	free(step);
}

/* Frees the list. Returns whether it had anything. */
static bool run_retries(struct fm_planner *planner, struct retries *retries, size_t width)
{
	uint32_t *batches = fm_alloc(planner->evidence.size, sizeof(*batches));
	struct fm_scan_try *tries = retries->items;

	for (size_t done = 0, count = 0, batch = 1;
	     done < retries->count && !fm_planner_interrupted(planner); done += count, batch++) {
		count = 0;
		for (size_t i = done; i < retries->count && count < FM_MAX(width, 1U); i++) {
			struct fm_scan_try next = tries[i];
			uint32_t *from = &batches[uplink_of(planner, next.way.from)];
			uint32_t *to = &batches[uplink_of(planner, next.way.to)];

			if (*from == batch || *to == batch)
				continue;
			*from = *to = (uint32_t)batch;
			tries[i] = tries[done + count];
			tries[done + count++] = next;
		}
		show_batch(planner, tries + done, count);
		planner->measurer->run(planner->context, tries + done, count);
	}
	free(batches);
	free(tries);
	return retries->count > 0;
}

static bool is_due(const struct fm_scan_pair *pair, unsigned cell, bool for_link)
{
	return fm_cell_retries_due(&pair->cells[cell], for_link) > 0 &&
	       (cell == 0 || !fm_pair_is_silent(pair));
}

/* The bad cell that is nearest to being confirmed, or else the worst; FM_PAIR_CELLS for none. */
static unsigned telling_cell(const struct fm_scan_pair *pair, uint32_t host)
{
	unsigned best = FM_PAIR_CELLS, most = 0;

	for (unsigned i = 0; i < FM_PAIR_CELLS; i++) {
		const struct fm_scan_cell *cell = &pair->cells[i];
		unsigned weight = 32U * cell->retries + 4U * cell->finding +
				  2U * (fm_cell_metric(i) == FM_SCAN_BANDWIDTH) +
				  (fm_pair_way(pair, i).from == host);

		if (fm_finding_is_bad(cell->finding) && is_due(pair, i, false) && weight > most) {
			most = weight;
			best = i;
		}
	}
	return best;
}

/* The pairs that speak for a bad host or a cut, and the best of those that are not confirmed. */
struct choice {
	uint32_t confirmed, count;
	struct pick {
		const struct fm_scan_pair *pair;
		unsigned cell;
		double weight;
	} picks[ENOUGH_PAIRS];
};

/* Pairs that have begun go on. Then come those that ran and did best: they clear a host soonest. */
static void consider(struct choice *choice, const struct fm_scan_pair *pair, uint32_t host)
{
	if (fm_pair_is_confirmed(pair, false)) {
		choice->confirmed++;
		return;
	}

	struct pick pick = {pair, telling_cell(pair, host), 0};

	if (pick.cell == FM_PAIR_CELLS)
		return;
	pick.weight = 4.0 * pair->cells[pick.cell].retries +
		      2.0 * (pair->cells[0].state != FM_CELL_GIVEN_UP) -
		      1 / (2 + fm_pair_bandwidth(pair));
	for (uint32_t i = 0; i < choice->count; i++) {
		if (pick.weight > choice->picks[i].weight) {
			struct pick displaced = choice->picks[i];

			choice->picks[i] = pick;
			pick = displaced;
		}
	}
	if (choice->count < ENOUGH_PAIRS)
		choice->picks[choice->count++] = pick;
}

static void add_cause(struct retries *retries, const struct fm_planner *planner, uint32_t first,
		      bool is_cut)
{
	struct fm_cause_walk walk = {&planner->causes, first, is_cut, 0};
	struct choice choice = {0};

	for (const struct fm_scan_pair *pair; (pair = fm_cause_next_pair(&walk));)
		consider(&choice, pair, walk.host);
	for (uint32_t i = 0; i < choice.count && choice.confirmed + i < ENOUGH_PAIRS; i++)
		add_retry(retries, planner, choice.picks[i].pair, choice.picks[i].cell);
}

static bool is_cleared(const struct fm_scan_pair *pair)
{
	for (unsigned i = 2 * FM_SCAN_BANDWIDTH; i < FM_PAIR_CELLS; i++)
		if (pair->cells[i].retries > 0 && pair->finding == FM_FINDING_OK)
			return true;
	return false;
}

/* A cut that a stream crosses at full speed on its own was slowed by the scan's other streams. */
static void mark_congestion(struct fm_planner *planner, uint32_t cut)
{
	const struct fm_causes *causes = &planner->causes;
	struct fm_evidence *evidence = &planner->evidence;
	struct fm_cause_walk walk = {causes, cut, true, 0};
	uint32_t cleared = 0, slow = 0;

	for (const struct fm_scan_pair *pair; (pair = fm_cause_next_pair(&walk));) {
		slow += pair->finding == FM_FINDING_SLOW;
		cleared += is_cleared(pair);
	}
	for (uint32_t host = cut; cleared > 0 && host != FM_NO_HOST;
	     host = causes->hosts[host].next) {
		evidence->hosts[host].congested = cut + 1;
		evidence->hosts[host].excused = slow > MOST_CONGESTED;
	}
}

static bool retry_causes(struct fm_planner *planner)
{
	const struct fm_causes *causes = &planner->causes;
	uint32_t hosts = planner->evidence.size;
	struct retries retries = {0};

	for (uint32_t host = 0; host < hosts; host++) {
		if (fm_causes_is_cut(causes, host))
			add_cause(&retries, planner, host, true);
		if (causes->hosts[host].round > 0)
			add_cause(&retries, planner, host, false);
	}
	if (!run_retries(planner, &retries, hosts / HOSTS_PER_RETRY))
		return false;
	fm_evidence_grade(&planner->evidence);
	for (uint32_t host = 0; host < hosts; host++)
		if (fm_causes_is_cut(causes, host))
			mark_congestion(planner, host);
	return true;
}

/* By host: its cases that stayed inconclusive. After a few, more tries would only repeat that. */
static uint32_t *count_inconclusive(const struct fm_planner *planner)
{
	uint32_t *counts = fm_alloc(planner->evidence.size, sizeof(*counts));

	FM_FOR(pair, planner->evidence.pairs) {
		for (unsigned i = 0; pair->finding > FM_FINDING_OK && i < FM_PAIR_CASES; i++) {
			if (pair->cells[i].finding == FM_FINDING_INCONCLUSIVE &&
			    !is_due(pair, i, true)) {
				counts[pair->a]++;
				counts[pair->b]++;
			}
		}
	}
	return counts;
}

/* Lists the unexplained cells that have had `done` retries, and need more. */
static void add_links(struct retries *retries, const struct fm_planner *planner, unsigned done)
{
	uint32_t *busy = count_inconclusive(planner);
	uint32_t *listed = fm_alloc(planner->evidence.size, sizeof(*listed));

	FM_FOR(pair, planner->evidence.pairs) {
		if (pair->finding <= FM_FINDING_OK ||
		    !fm_causes_pair_is_unexplained(&planner->causes, pair))
			continue;
		for (unsigned i = 0; i < FM_PAIR_CELLS; i++) {
			bool unsure = pair->cells[i].finding == FM_FINDING_INCONCLUSIVE;

			if (pair->cells[i].retries != done || !is_due(pair, i, true) ||
			    FM_MAX(listed[pair->a], listed[pair->b]) >= LINKS_AT_A_TIME ||
			    (unsure && FM_MAX(busy[pair->a], busy[pair->b]) >= ENOUGH_PAIRS))
				continue;
			listed[pair->a]++;
			listed[pair->b]++;
			add_retry(retries, planner, pair, i);
		}
	}
	free(listed);
	free(busy);
}

/*
 * Cells that have begun go on. The first retry clears most, so it has company. Those that are left
 * may have slowed each other, so they run ever fewer at a time, and at last alone if they are few.
 */
static bool retry_links(struct fm_planner *planner)
{
	size_t few = planner->evidence.size / HOSTS_PER_RETRY;

	for (unsigned done = FM_RETRIES_FOR_LINK; done-- > 0;) {
		struct retries retries = {0};

		add_links(&retries, planner, done);

		size_t width = FM_MIN(few, done > 2 ? retries.count / MOST_LAST_BATCHES
						    : retries.count >> 2 * done);

		if (run_retries(planner, &retries,
				done == 0 ? FM_MAX(few, planner->width / 4) : width))
			return true;
	}
	return false;
}

/* Each pass measures a new pair or uses up a retry, so this ends. */
void fm_planner_follow_suspects(struct fm_planner *planner)
{
	uint32_t fruitless = 0;

	fm_planner_review(planner);
	while (!fm_planner_interrupted(planner)) {
		uint32_t parts = planner->causes.parts;
		bool met = fm_planner_meet(planner, fruitless < FRUITLESS_ROUNDS);

		if (!met && !retry_causes(planner) && !retry_links(planner))
			break;
		fm_planner_review(planner);
		if (met)
			fruitless = planner->causes.parts < parts ? 0 : fruitless + 1;
	}
}
