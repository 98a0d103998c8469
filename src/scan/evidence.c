#include "scan/evidence.h"

#include <stdlib.h>

#include "fabmark/estimate.h"
#include "fabmark/plan.h"

_Static_assert(FM_MAX_AGENTS <= UINT16_MAX, "a pair holds its hosts in 16 bits");

void fm_evidence_init(struct fm_evidence *evidence, uint32_t size)
{
	*evidence = (struct fm_evidence){.size = size,
					 .hosts = fm_alloc(size, sizeof(struct fm_scan_host))};
	for (uint32_t host = 0; host < size; host++)
		evidence->hosts[host].switches = "";
}

void fm_evidence_free(struct fm_evidence *evidence)
{
	for (uint32_t host = 0; host < evidence->size; host++)
		free(evidence->hosts[host].pairs);
	free(evidence->hosts);
	free(evidence->pairs.items);
}

static void join(struct fm_scan_host *host, uint32_t pair)
{
	uint32_t count = host->pair_count++;

	if ((count & (count - 1)) == 0)
		host->pairs = fm_resize(host->pairs, 2 * (size_t)count + 1, sizeof(*host->pairs));
	host->pairs[count] = pair;
}

uint32_t fm_evidence_add(struct fm_evidence *evidence, uint32_t a, uint32_t b)
{
	uint32_t at = (uint32_t)evidence->pairs.count++;

	if (at == evidence->pairs.capacity) {
		evidence->pairs.capacity = at + at / 2 + evidence->size;
		evidence->pairs.items = fm_resize(evidence->pairs.items, evidence->pairs.capacity,
						  sizeof(struct fm_scan_pair));
	}
	evidence->pairs.items[at] =
		(struct fm_scan_pair){.a = (uint16_t)FM_MIN(a, b), .b = (uint16_t)FM_MAX(a, b)};
	join(&evidence->hosts[a], at);
	join(&evidence->hosts[b], at);
	return at;
}

uint32_t fm_evidence_find(const struct fm_evidence *evidence, uint32_t a, uint32_t b)
{
	for (uint32_t i = 0; i < evidence->hosts[a].pair_count; i++)
		if (fm_pair_peer(fm_host_pair_at(evidence, a, i), a) == b)
			return evidence->hosts[a].pairs[i];
	return FM_NO_PAIR;
}

/* A host's pairs with lower peers have it second, and the others first. */
static int by_hosts(const void *left, const void *right, void *pairs)
{
	const struct fm_scan_pair *a = (struct fm_scan_pair *)pairs + *(const uint32_t *)left;
	const struct fm_scan_pair *b = (struct fm_scan_pair *)pairs + *(const uint32_t *)right;

	return a->a != b->a ? a->a - b->a : a->b - b->b;
}

void fm_evidence_sort(struct fm_evidence *evidence)
{
	for (uint32_t host = 0; host < evidence->size; host++)
		if (evidence->hosts[host].pair_count > 0)
			qsort_r(evidence->hosts[host].pairs, evidence->hosts[host].pair_count,
				sizeof(uint32_t), by_hosts, evidence->pairs.items);
}

/* A stream may lose one packet by chance. Lighter traffic sends too few to wait for a second. */
static double loss_of(const struct fm_scan_signs *signs, enum fm_scan_metric metric)
{
	double least = metric == FM_SCAN_BANDWIDTH ? 2 : 1;
	double share =
		signs->lost >= least && signs->packets > 0 ? signs->lost / signs->packets : 0;

	return signs->errors[0] > 0 || signs->errors[1] > 0 ? fmax(share, FM_LOSS_OF_ERRORS)
							    : share;
}

/* A stream may overflow a queue by itself. Once lighter traffic has lost packets, that counts. */
static void take_loss(struct fm_scan_cell *cell, enum fm_scan_metric metric,
		      const struct fm_scan_reading *reading)
{
	double share = loss_of(&reading->signs, metric);

	/* Agents on one host read the same counters, and cross no network. */
	if (reading->state != FM_CELL_MEASURED || reading->oddities & FM_PAIR_ON_ONE_HOST ||
	    cell->gentle)
		return;
	cell->state = FM_CELL_MEASURED;
	cell->gentle = metric == FM_SCAN_LATENCY && share > FM_LOSS_LIMIT;
	cell->value = (float)share;
}

static void take_paced_loss(struct fm_scan_cell *cell, const struct fm_scan_reading *reading)
{
	double share =
		reading->state == FM_CELL_MEASURED ? loss_of(&reading->signs, FM_SCAN_LOSS) : 0;

	cell->value = (float)share;
	cell->gentle = true;
}

static void set_preemption(struct fm_scan_cell *cell, const struct fm_scan_signs *signs)
{
	double sender = fmin(fmax(signs->preempted[0], 0), 1);
	double receiver = fmin(fmax(signs->preempted[1], 0), 1);

	cell->preempted = (unsigned)lround(100 * (1 - (1 - sender) * (1 - receiver))) & 127U;
	cell->busy = (2 * sender >= receiver ? FM_SENDER_BUSY : 0U) |
		     (2 * receiver >= sender ? FM_RECEIVER_BUSY : 0U);
}

static bool is_improvement(const struct fm_scan_cell *old, enum fm_scan_metric metric,
			   const struct fm_scan_reading *reading)
{
	if (old->state != FM_CELL_MEASURED)
		return !old->has_row || old->state == FM_CELL_GIVEN_UP ||
		       reading->state != FM_CELL_UNTRIED;
	if (reading->state != FM_CELL_MEASURED)
		return false;
	if (reading->missed_slo != old->missed_slo)
		return old->missed_slo;
	return fm_scan_is_better(metric, reading->value, old->value);
}

static bool take_figure(struct fm_scan_cell *cell, enum fm_scan_metric metric,
			const struct fm_scan_reading *reading)
{
	const double alike = 0.03;
	bool measured = reading->state == FM_CELL_MEASURED;
	bool better = is_improvement(cell, metric, reading);
	bool repeats = measured && cell->state == FM_CELL_MEASURED &&
		       fabs(reading->value - cell->value) <= alike * cell->value;
	struct fm_scan_cell tried = {0};

	/* A figure that came out the same with less preemption owes no more than that to it. */
	set_preemption(&tried, &reading->signs);
	if (repeats ? tried.preempted < cell->preempted : better)
		set_preemption(cell, &reading->signs);
	if (better) {
		cell->state = reading->state & 7U;
		cell->value = measured ? (float)reading->value : 0;
		cell->oddities = reading->oddities & 7U;
		cell->missed_slo = reading->missed_slo;
		cell->has_row = true;
	}
	return better;
}

bool fm_evidence_take(struct fm_evidence *evidence, uint32_t pair, unsigned cell,
		      const struct fm_scan_reading *reading)
{
	struct fm_scan_pair *taker = &evidence->pairs.items[pair];
	struct fm_way way = fm_pair_way(taker, cell);

	if (way.metric == FM_SCAN_LOSS) {
		take_paced_loss(&taker->cells[cell], reading);
		return false;
	}

	struct fm_scan_cell *loss = &taker->cells[fm_cell_from(taker, way.from, FM_SCAN_LOSS)];

	bool first = taker->cells[cell].state != FM_CELL_MEASURED;
	bool best = take_figure(&taker->cells[cell], way.metric, reading);

	if (first || (best && way.metric == FM_SCAN_BANDWIDTH))
		take_loss(loss, way.metric, reading);
	return best;
}

double fm_scan_quantile(double *values, size_t count, double share)
{
	if (count == 0)
		return NAN;
	fm_sort_numbers(values, count);
	return values[FM_MIN((size_t)(share * (double)count), count - 1)];
}
