/* What is normal on a rail, and which cases fall short of it. docs/scan.md gives the rules. */
#include <limits.h>
#include <stdlib.h>

#include "scan/evidence.h"

/* A path through two more switches stays under this multiple of the median latency. */
static const double latency_factor = 2;

/* A card at half its width or speed lacks more than the second, however noisy the fleet. */
static const double least_tolerance = 0.06, most_tolerance = 0.3;

/* A third of a normal distribution lies within this many deviations, and a third below minus it. */
static const double third = 0.43;

enum {
	LEAST_PREEMPTION = 3, /* In percent. An idle machine has less. */

	MOST_SAMPLES = 1 << 14,
};

static unsigned find_plainest(const struct fm_evidence *evidence)
{
	unsigned plainest = UINT_MAX;

	FM_FOR(pair, evidence->pairs)
		for (unsigned i = 0; i < FM_PAIR_CASES; i++)
			if (pair->cells[i].state == FM_CELL_MEASURED)
				plainest = FM_MIN(plainest, (unsigned)pair->cells[i].oddities);
	return plainest;
}

static bool is_comparable(const struct fm_evidence *evidence, const struct fm_scan_cell *cell)
{
	return cell->state == FM_CELL_MEASURED && cell->oddities == evidence->norm.plainest;
}

/* What streams lose before a narrow uplink would hide a lossy host. */
static bool is_usual_loss(const struct fm_evidence *evidence, const struct fm_scan_cell *loss)
{
	const struct fm_scan_cell *stream = loss - 2;

	return loss->state == FM_CELL_MEASURED && !loss->gentle &&
	       !(stream->value < evidence->norm.limit[FM_SCAN_BANDWIDTH]);
}

/* Each host's own median of its figures from `least` up. Returns how many hosts have one. */
static size_t host_levels(const struct fm_evidence *evidence, enum fm_scan_metric metric,
			  double least, double *levels)
{
	double *values = fm_alloc(2 * (size_t)evidence->size, sizeof(*values));
	size_t hosts = 0;

	for (uint32_t host = 0; host < evidence->size; host++) {
		size_t count = 0;

		for (uint32_t i = 0; i < 2 * evidence->hosts[host].pair_count; i++) {
			const struct fm_scan_cell *cell =
				&fm_host_pair_at(evidence, host, i / 2)->cells[2 * metric + i % 2];
			bool counts = metric == FM_SCAN_LOSS ? is_usual_loss(evidence, cell)
							     : is_comparable(evidence, cell);

			if (counts && cell->value >= least)
				values[count++] = cell->value;
		}
		if (count > 0)
			levels[hosts++] = fm_scan_median(metric, values, count);
	}
	free(values);
	return hosts;
}

/* Each host's best pair, by its slower direction: one fast sender must not raise them all. */
static size_t host_bests(const struct fm_evidence *evidence, double *levels)
{
	size_t hosts = 0;

	for (uint32_t host = 0; host < evidence->size; host++) {
		double best = NAN;

		for (uint32_t i = 0; i < evidence->hosts[host].pair_count; i++) {
			const struct fm_scan_cell *both =
				fm_pair_streams(fm_host_pair_at(evidence, host, i));

			best = fmax(best,
				    fminf(is_comparable(evidence, both) ? both[0].value : NAN,
					  is_comparable(evidence, both + 1) ? both[1].value : NAN));
		}
		if (!isnan(best))
			levels[hosts++] = best;
	}
	return hosts;
}

/* The relative deviation of one try, from the two directions of each pair: most faults cancel. */
static double noise_of(const struct fm_evidence *evidence)
{
	size_t stride = evidence->pairs.count / MOST_SAMPLES + 1, count = 0;
	double *gaps = fm_alloc(MOST_SAMPLES, sizeof(*gaps));

	for (size_t i = 0; i < evidence->pairs.count; i += stride) {
		const struct fm_scan_pair *pair = &evidence->pairs.items[i];
		const struct fm_scan_cell *both = fm_pair_streams(pair);

		if (is_comparable(evidence, both) && is_comparable(evidence, both + 1) &&
		    fm_pair_bandwidth(pair) > 0)
			gaps[count++] = fabs(log((double)both[0].value / both[1].value));
	}

	/* One pair cannot tell noise from a fault. */
	double noise = count < 2 ? 1 : fm_scan_quantile(gaps, count, 0.33) / third / M_SQRT2;

	free(gaps);
	return noise;
}

/*
 * The median is over the hosts' own, and only of figures near what most hosts reach at their best.
 * So it holds even if most pairs cross a slow uplink.
 */
static void set_bandwidth_norm(struct fm_evidence *evidence, double *levels)
{
	struct fm_scan_norm *norm = &evidence->norm;
	double noise = noise_of(evidence), band = fmin(fmax(0.12, 7 * noise), 0.35);
	size_t count = host_bests(evidence, levels);
	double best = fm_scan_median(FM_SCAN_BANDWIDTH, levels, count);

	norm->fast_hosts = 0;
	for (size_t i = 0; evidence->asked[FM_SCAN_BANDWIDTH] == 0 && i < count; i++)
		norm->fast_hosts += levels[i] * (1 - fmax(band, 0.2)) > best;
	count = host_levels(evidence, FM_SCAN_BANDWIDTH, best * (1 - band), levels);

	double median = fm_scan_median(FM_SCAN_BANDWIDTH, levels, count);
	double spread = count > 0 ? (1 - levels[(count + 1) / 3] / median) / third : 0;

	/* Another try clears noise, but not the differences between healthy hosts. */
	norm->tolerance =
		fmin(fmax(fmax(2.5 * noise, 4.5 * spread), least_tolerance), most_tolerance);
	norm->median[FM_SCAN_BANDWIDTH] = median;
	norm->limit[FM_SCAN_BANDWIDTH] = median * (1 - norm->tolerance);
}

static void set_norm(struct fm_evidence *evidence)
{
	struct fm_scan_norm *norm = &evidence->norm;
	double *levels = fm_alloc(evidence->size, sizeof(*levels));
	const enum fm_scan_metric others[] = {FM_SCAN_LATENCY, FM_SCAN_LOSS};

	norm->plainest = find_plainest(evidence);
	set_bandwidth_norm(evidence, levels);
	for (size_t i = 0; i < FM_COUNT(others); i++)
		norm->median[others[i]] = fm_scan_median(
			others[i], levels, host_levels(evidence, others[i], 0, levels));
	norm->limit[FM_SCAN_LATENCY] = latency_factor * norm->median[FM_SCAN_LATENCY];
	/* What all streams lose is how the transport finds its rate. */
	norm->limit[FM_SCAN_LOSS] = fmax(3 * norm->median[FM_SCAN_LOSS], FM_LOSS_LIMIT);
	for (enum fm_scan_metric metric = 0; metric < FM_SCAN_METRICS; metric++)
		if (evidence->asked[metric] > 0)
			norm->limit[metric] = evidence->asked[metric];
	free(levels);
}

/* By percentage of preemption: the streams that had as much or more, and those that passed. */
struct resilience {
	size_t all[102], passed[102];
};

static struct resilience resilience_of(const struct fm_evidence *evidence)
{
	struct resilience resilience = {0};

	FM_FOR(pair, evidence->pairs) {
		for (unsigned i = 2 * FM_SCAN_BANDWIDTH; i < FM_PAIR_CASES; i++) {
			const struct fm_scan_cell *cell = &pair->cells[i];

			if (!is_comparable(evidence, cell))
				continue;
			resilience.all[cell->preempted]++;
			resilience.passed[cell->preempted] +=
				cell->value >= evidence->norm.limit[FM_SCAN_BANDWIDTH];
		}
	}
	for (int percent = 100; percent >= 0; percent--) {
		resilience.all[percent] += resilience.all[percent + 1];
		resilience.passed[percent] += resilience.passed[percent + 1];
	}
	return resilience;
}

/*
 * Buffers can carry a stream over its pauses. If they did so for other streams, preemption is not
 * the cause. For a large shortfall it is enough that some did, with nearly as little CPU time.
 */
static bool others_withstood(const struct resilience *resilience, unsigned preempted, bool large)
{
	double nearly = fmax(0.75 * preempted, 100 - 1.25 * (100 - preempted));
	size_t like = large ? (size_t)nearly : preempted;
	size_t passed = resilience->passed[like];

	return passed >= (large ? 2 : 3) &&
	       (double)passed >= (large ? 0.25 : 0.4) * (double)resilience->all[like];
}

/* An end that resumes must first fill its queues again, so a pause costs more than its length. */
static bool preemption_could_cause(const struct fm_scan_norm *norm, const struct fm_scan_cell *cell,
				   enum fm_scan_metric metric)
{
	double ran = 1 - cell->preempted / 100.0, left = fmax(ran * ran, 0.02);

	if (cell->preempted < LEAST_PREEMPTION)
		return false;
	if (metric == FM_SCAN_BANDWIDTH)
		return cell->value >= norm->limit[metric] * left;
	/* Ends that seldom run at the same time wait a whole time slice for each reply. */
	if (ran <= 0.9 && norm->median[metric] <= norm->limit[metric])
		return true;
	return !cell->missed_slo && cell->value * left <= norm->limit[metric];
}

static double usual_bandwidth(const struct fm_scan_norm *norm)
{
	return fmax(norm->median[FM_SCAN_BANDWIDTH], norm->limit[FM_SCAN_BANDWIDTH]);
}

bool fm_cell_is_doubtful(const struct fm_evidence *evidence, const struct fm_scan_cell *cell,
			 enum fm_scan_metric metric)
{
	return metric == FM_SCAN_BANDWIDTH && cell->finding == FM_FINDING_SLOW &&
	       preemption_could_cause(&evidence->norm, cell, metric) &&
	       cell->value >= 0.35 * usual_bandwidth(&evidence->norm);
}

static enum fm_finding grade_figure(const struct fm_evidence *evidence,
				    const struct resilience *resilience,
				    const struct fm_scan_cell *cell, enum fm_scan_metric metric)
{
	const struct fm_scan_norm *norm = &evidence->norm;

	if (cell->state == FM_CELL_FAILED || cell->state == FM_CELL_GIVEN_UP ||
	    (cell->state == FM_CELL_REFUSED && !isnan(norm->median[metric])))
		return FM_FINDING_DEAD;
	if (cell->state != FM_CELL_MEASURED)
		return FM_FINDING_NONE;
	if (!cell->missed_slo && evidence->asked[metric] == 0 && !is_comparable(evidence, cell))
		return FM_FINDING_NONE;
	if (!cell->missed_slo && !fm_scan_is_better(metric, norm->limit[metric], cell->value))
		return FM_FINDING_OK;
	if (!preemption_could_cause(norm, cell, metric))
		return FM_FINDING_SLOW;

	bool large = cell->value < (1 - most_tolerance) * usual_bandwidth(norm);

	return metric == FM_SCAN_BANDWIDTH && others_withstood(resilience, cell->preempted, large)
		       ? FM_FINDING_SLOW
		       : FM_FINDING_INCONCLUSIVE;
}

/* A stream into a narrower path overflows the queue before it. That is the same fault. */
static enum fm_finding grade_loss(const struct fm_scan_norm *norm, const struct fm_scan_cell *cell,
				  const struct fm_scan_cell *stream)
{
	if (cell->state != FM_CELL_MEASURED || stream->state != FM_CELL_MEASURED)
		return FM_FINDING_NONE;
	if (cell->value <= (cell->gentle ? FM_LOSS_LIMIT : norm->limit[FM_SCAN_LOSS]))
		return FM_FINDING_OK;
	return cell->gentle || !fm_finding_is_bad(stream->finding) ? FM_FINDING_LOSSY
								   : FM_FINDING_NONE;
}

static bool is_excused(const struct fm_evidence *evidence, const struct fm_scan_pair *pair,
		       const struct fm_scan_cell *cell)
{
	const struct fm_scan_host *a = &evidence->hosts[pair->a], *b = &evidence->hosts[pair->b];

	return (a->excused || b->excused) && a->congested != b->congested && !cell->gentle &&
	       cell->retries == 0 && cell->finding != FM_FINDING_DEAD &&
	       cell->finding > FM_FINDING_OK;
}

static void grade_pair(const struct fm_evidence *evidence, const struct resilience *resilience,
		       struct fm_scan_pair *pair)
{
	const struct fm_scan_norm *norm = &evidence->norm;
	double limit = norm->limit[FM_SCAN_BANDWIDTH];
	double clear = fmax(limit, (limit + norm->median[FM_SCAN_BANDWIDTH]) / 2);
	bool streams_pass = true;

	pair->finding = FM_FINDING_NONE;
	for (unsigned i = 0; i < FM_PAIR_CELLS; i++) {
		struct fm_scan_cell *cell = &pair->cells[i];
		enum fm_scan_metric metric = fm_cell_metric(i);

		cell->finding = (metric == FM_SCAN_LOSS
					 ? grade_loss(norm, cell, cell - 2)
					 : grade_figure(evidence, resilience, cell, metric)) &
				7U;
		if (metric != FM_SCAN_LATENCY && is_excused(evidence, pair, cell))
			cell->finding = FM_FINDING_NONE;
		if (metric == FM_SCAN_BANDWIDTH)
			streams_pass &= cell->finding == FM_FINDING_OK;
		pair->finding = (uint8_t)FM_MAX(pair->finding, cell->finding);
	}
	/* A pair whose streams say nothing is no sign that its hosts reach each other well. */
	if (pair->finding == FM_FINDING_OK && !streams_pass &&
	    !isnan(norm->median[FM_SCAN_BANDWIDTH]))
		pair->finding = FM_FINDING_NONE;
	pair->clear = streams_pass && !fm_finding_is_bad(pair->finding) &&
		      fm_pair_bandwidth(pair) >= clear;
}

void fm_evidence_grade(struct fm_evidence *evidence)
{
	set_norm(evidence);

	struct resilience resilience = resilience_of(evidence);

	FM_FOR(pair, evidence->pairs)
		grade_pair(evidence, &resilience, pair);
}
