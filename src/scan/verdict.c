/* On each side of the cuts, a host with many bad pairs is bad, and what is left are bad links. */
#include "scan/verdict.h"

#include <stdlib.h>

enum {
	RETRIES_IF_DEAD = 1, /* Each may take the whole timeout. */
	RETRIES_FOR_HOST = 2,

	MANY_LINKS = 4, /* So many bad links at one host have one cause. */
};

unsigned fm_cell_retries_due(const struct fm_scan_cell *cell, bool for_link)
{
	unsigned retries = for_link ? FM_RETRIES_FOR_LINK : RETRIES_FOR_HOST;

	if (cell->finding == FM_FINDING_DEAD)
		retries = RETRIES_IF_DEAD;
	return cell->finding <= FM_FINDING_OK ? 0 : retries - FM_MIN(retries, cell->retries);
}

bool fm_cell_is_confirmed(const struct fm_scan_cell *cell, bool for_link)
{
	return fm_finding_is_bad(cell->finding) && fm_cell_retries_due(cell, for_link) == 0;
}

bool fm_pair_is_confirmed(const struct fm_scan_pair *pair, bool for_link)
{
	for (unsigned i = 0; fm_finding_is_bad(pair->finding) && i < FM_PAIR_CELLS; i++)
		if (fm_cell_is_confirmed(&pair->cells[i], for_link))
			return true;
	return false;
}

bool fm_causes_pair_counts(const struct fm_causes *causes, uint32_t host,
			   const struct fm_scan_pair *pair)
{
	const struct fm_standing *own = &causes->hosts[host];
	const struct fm_standing *other = &causes->hosts[fm_pair_peer(pair, host)];

	return pair->finding != FM_FINDING_NONE && fm_pair_is_live(causes->evidence, pair) &&
	       own->side == other->side &&
	       (other->round == 0 || (own->round != 0 && other->round >= own->round));
}

static bool pair_crosses(const struct fm_causes *causes, uint32_t host,
			 const struct fm_scan_pair *pair)
{
	const struct fm_standing *other = &causes->hosts[fm_pair_peer(pair, host)];

	return pair->finding != FM_FINDING_NONE && fm_pair_is_live(causes->evidence, pair) &&
	       causes->hosts[host].round == 0 && other->side == causes->rest &&
	       (other->round == 0 || other->part == causes->rest);
}

const struct fm_scan_pair *fm_cause_next_pair(struct fm_cause_walk *walk)
{
	const struct fm_causes *causes = walk->causes;

	while (walk->host != FM_NO_HOST) {
		if (walk->index == causes->evidence->hosts[walk->host].pair_count) {
			walk->host = walk->is_cut ? causes->hosts[walk->host].next : FM_NO_HOST;
			walk->index = 0;
			continue;
		}

		const struct fm_scan_pair *pair =
			fm_host_pair_at(causes->evidence, walk->host, walk->index++);

		if (walk->is_cut ? pair_crosses(causes, walk->host, pair)
				 : fm_causes_pair_counts(causes, walk->host, pair))
			return pair;
	}
	return NULL;
}

bool fm_causes_pair_is_unexplained(const struct fm_causes *causes, const struct fm_scan_pair *pair)
{
	return causes->hosts[pair->a].round == 0 && fm_causes_pair_counts(causes, pair->a, pair);
}

/* Of the pairs that count for a host. */
struct trouble {
	int32_t peers, bad, dead, unsure, confirmed;
};

static void count_pair(struct trouble *trouble, const struct fm_scan_pair *pair, int32_t step)
{
	if (pair->finding == FM_FINDING_INCONCLUSIVE)
		trouble->unsure += step;
	else
		trouble->peers += step;
	trouble->bad += step * fm_finding_is_bad(pair->finding);
	trouble->dead += step * (pair->finding == FM_FINDING_DEAD);
	trouble->confirmed += step * fm_pair_is_confirmed(pair, true);
}

/* 0 for a host that is not bad. Dead pairs only break ties. */
static double severity_of(const struct trouble *trouble)
{
	if (trouble->bad < FM_MAX(2, trouble->unsure) ||
	    (trouble->bad <= FM_EVERYONE * trouble->peers && trouble->confirmed < MANY_LINKS))
		return 0;
	return (trouble->bad + 1e-9 * trouble->dead) / trouble->peers;
}

/* The worst go first, so that a good host is not marked bad for having mostly bad peers. */
static bool mark_worst_hosts(struct fm_causes *causes, struct trouble *troubles, uint32_t round)
{
	const struct fm_evidence *evidence = causes->evidence;
	struct fm_standing *hosts = causes->hosts;
	double worst = 0;

	for (uint32_t host = 0; host < evidence->size; host++)
		if (hosts[host].round == 0)
			worst = fmax(worst, severity_of(&troubles[host]));
	for (uint32_t host = 0; worst > 0 && host < evidence->size; host++)
		if (hosts[host].round == 0 && severity_of(&troubles[host]) >= worst)
			hosts[host].round = round;
	for (uint32_t host = 0; host < evidence->size; host++) {
		for (uint32_t i = 0;
		     hosts[host].round == round && i < evidence->hosts[host].pair_count; i++) {
			const struct fm_scan_pair *pair = fm_host_pair_at(evidence, host, i);

			if (fm_causes_pair_counts(causes, host, pair))
				count_pair(&troubles[fm_pair_peer(pair, host)], pair, -1);
		}
	}
	return worst > 0;
}

static void find_bad_hosts(struct fm_causes *causes)
{
	struct trouble *troubles = fm_alloc(causes->evidence->size, sizeof(*troubles));

	FM_FOR(pair, causes->evidence->pairs) {
		if (fm_causes_pair_counts(causes, pair->a, pair)) {
			count_pair(&troubles[pair->a], pair, 1);
			count_pair(&troubles[pair->b], pair, 1);
		}
	}
	for (uint32_t round = 1; mark_worst_hosts(causes, troubles, round);)
		round++;
	free(troubles);
}

/* A link has only its own few tries, so it takes more to rule out preemption than for a host. */
static void spare_preempted_links(struct fm_causes *causes)
{
	FM_FOR(pair, causes->evidence->pairs) {
		if (pair->finding != FM_FINDING_SLOW ||
		    !fm_causes_pair_is_unexplained(causes, pair))
			continue;
		pair->finding = FM_FINDING_NONE;
		for (unsigned i = 0; i < FM_PAIR_CELLS; i++) {
			struct fm_scan_cell *cell = &pair->cells[i];

			if (fm_cell_is_doubtful(causes->evidence, cell, fm_cell_metric(i)))
				cell->finding = FM_FINDING_INCONCLUSIVE;
			pair->finding = (uint8_t)FM_MAX(pair->finding, cell->finding);
		}
	}
}

void fm_causes_find(struct fm_causes *causes, struct fm_evidence *evidence)
{
	fm_causes_free(causes);
	causes->evidence = evidence;
	causes->hosts = fm_alloc(evidence->size, sizeof(*causes->hosts));
	fm_evidence_grade(evidence);
	fm_causes_find_sides(causes);
	find_bad_hosts(causes);
	spare_preempted_links(causes);
}

void fm_causes_free(struct fm_causes *causes)
{
	free(causes->hosts);
	*causes = (struct fm_causes){0};
}

bool fm_causes_is_bad_link(const struct fm_causes *causes, const struct fm_scan_pair *pair,
			   uint32_t from, unsigned *cell)
{
	unsigned latency = fm_cell_from(pair, from, FM_SCAN_LATENCY);
	unsigned stream = fm_cell_from(pair, from, FM_SCAN_BANDWIDTH);
	unsigned loss = fm_cell_from(pair, from, FM_SCAN_LOSS);
	const struct fm_scan_cell *cells = pair->cells;

	if (!fm_finding_is_bad(pair->finding) || !fm_causes_pair_is_unexplained(causes, pair))
		return false;
	if (cells[latency].finding == FM_FINDING_DEAD)
		*cell = latency;
	else if (cells[loss].finding == FM_FINDING_LOSSY)
		*cell = loss;
	else
		*cell = fm_finding_is_bad(cells[stream].finding) ? stream : latency;
	/* A round trip crosses both directions, so the way back may be what slows it. */
	if (cells[*cell].finding == FM_FINDING_SLOW && *cell == latency &&
	    fm_finding_is_bad(cells[stream ^ 1].finding))
		return false;
	return fm_finding_is_bad(cells[*cell].finding);
}
