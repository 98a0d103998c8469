#include "scan/verdict.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

/*
 * Limits as multiples of the median. A card at half its width or speed falls below the second,
 * and a path through two more switches stays under the first.
 */
static const double tolerated[FM_SCAN_METRICS] = {2.0, 0.7};

/* A host is bad if it is in trouble with more than this share of its peers, and with two. */
static const double everyone = 0.75;

void fm_matrix_init(struct fm_scan_matrix *matrix, uint32_t size)
{
	*matrix = (struct fm_scan_matrix){
		.size = size,
		.cells = fm_alloc((size_t)size * size * FM_SCAN_METRICS,
				  sizeof(struct fm_scan_cell)),
		.hosts = fm_alloc(size, sizeof(struct fm_matrix_host)),
	};
}

void fm_matrix_free(struct fm_scan_matrix *matrix)
{
	free(matrix->cells);
	free(matrix->hosts);
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

double fm_scan_median(enum fm_scan_metric metric, double *values, size_t count)
{
	if (count == 0)
		return NAN;
	qsort(values, count, sizeof(*values), ascending);
	return values[metric == FM_SCAN_LATENCY ? (count - 1) / 2 : count / 2];
}

static bool both_live(const struct fm_scan_matrix *matrix, uint32_t a, uint32_t b)
{
	return !matrix->hosts[a].lost && !matrix->hosts[b].lost;
}

static unsigned find_plainest(const struct fm_scan_matrix *matrix)
{
	unsigned plainest = UINT_MAX;

	for (size_t i = 0; i < fm_matrix_index(matrix, matrix->size, 0, 0); i++)
		if (matrix->cells[i].state == FM_CELL_MEASURED)
			plainest = FM_MIN(plainest, matrix->cells[i].oddities);
	return plainest;
}

static bool is_comparable(const struct fm_scan_matrix *matrix, const struct fm_scan_cell *cell)
{
	return cell->state == FM_CELL_MEASURED && cell->oddities == matrix->plainest;
}

/* Over the hosts' own medians: among three hosts, a single bad one spoils most of the links. */
static double fleet_median(const struct fm_scan_matrix *matrix, enum fm_scan_metric metric)
{
	double *medians = fm_alloc(matrix->size, sizeof(*medians));
	double *values = fm_alloc(2 * (size_t)matrix->size, sizeof(*values));
	size_t hosts = 0;

	for (uint32_t host = 0; host < matrix->size; host++) {
		size_t count = 0;

		for (uint32_t peer = 0; peer < matrix->size; peer++) {
			const struct fm_scan_cell *both[] = {
				fm_matrix_cell(matrix, host, peer, metric),
				fm_matrix_cell(matrix, peer, host, metric)};

			for (size_t i = 0; i < FM_COUNT(both); i++)
				if (is_comparable(matrix, both[i]))
					values[count++] = both[i]->value;
		}
		if (count > 0)
			medians[hosts++] = fm_scan_median(metric, values, count);
	}

	double median = fm_scan_median(metric, medians, hosts);

	free(values);
	free(medians);
	return median;
}

static enum fm_finding classify_cell(const struct fm_scan_matrix *matrix,
				     const struct fm_scan_cell *cell, enum fm_scan_metric metric)
{
	if (cell->state == FM_CELL_FAILED)
		return FM_FINDING_DEAD;
	if (cell->state == FM_CELL_REFUSED && !isnan(matrix->median[metric]))
		return FM_FINDING_DEAD;
	if (cell->state != FM_CELL_MEASURED ||
	    (matrix->asked[metric] == 0 && !is_comparable(matrix, cell)))
		return FM_FINDING_NONE;
	return fm_scan_is_better(metric, matrix->limit[metric], cell->value) ? FM_FINDING_SLOW
									     : FM_FINDING_OK;
}

/* The worst of a pair, in either direction. */
static enum fm_finding pair_finding(const struct fm_scan_matrix *matrix, uint32_t a, uint32_t b)
{
	enum fm_finding worst = FM_FINDING_NONE;

	for (enum fm_scan_metric metric = 0; metric < FM_SCAN_METRICS; metric++) {
		worst = FM_MAX(worst, fm_matrix_cell(matrix, a, b, metric)->finding);
		worst = FM_MAX(worst, fm_matrix_cell(matrix, b, a, metric)->finding);
	}
	return worst;
}

bool fm_matrix_peer_counts(const struct fm_scan_matrix *matrix, uint32_t host, uint32_t peer)
{
	uint32_t own = matrix->hosts[host].round, other = matrix->hosts[peer].round;

	return both_live(matrix, host, peer) && (other == 0 || (own != 0 && other >= own)) &&
	       pair_finding(matrix, host, peer) != FM_FINDING_NONE;
}

struct trouble {
	double share; /* Of its peers; 0 if that says nothing about the host. */
	double dead_share;
};

static bool is_worse(struct trouble a, struct trouble b)
{
	return a.share != b.share ? a.share > b.share : a.dead_share > b.dead_share;
}

static struct trouble trouble_of(const struct fm_scan_matrix *matrix, uint32_t host)
{
	uint32_t peers = 0, troubled = 0, dead = 0;

	for (uint32_t peer = 0; peer < matrix->size; peer++) {
		if (!fm_matrix_peer_counts(matrix, host, peer))
			continue;

		enum fm_finding finding = pair_finding(matrix, host, peer);

		peers++;
		troubled += finding != FM_FINDING_OK;
		dead += finding == FM_FINDING_DEAD;
	}
	if (troubled < 2)
		return (struct trouble){0};
	return (struct trouble){(double)troubled / peers, (double)dead / peers};
}

/* The worst go first, so that a good host is not marked bad for having mostly bad peers. */
static bool mark_worst_hosts(struct fm_scan_matrix *matrix, uint32_t round)
{
	struct trouble *troubles = fm_alloc(matrix->size, sizeof(*troubles));
	struct trouble worst = {0};

	for (uint32_t host = 0; host < matrix->size; host++) {
		if (matrix->hosts[host].finding == FM_FINDING_OK)
			troubles[host] = trouble_of(matrix, host);
		if (is_worse(troubles[host], worst))
			worst = troubles[host];
	}
	for (uint32_t host = 0; worst.share > everyone && host < matrix->size; host++) {
		if (is_worse(worst, troubles[host]))
			continue;
		matrix->hosts[host].round = round;
		matrix->hosts[host].finding =
			worst.dead_share == worst.share ? FM_FINDING_DEAD : FM_FINDING_SLOW;
	}
	free(troubles);
	return worst.share > everyone;
}

void fm_matrix_classify(struct fm_scan_matrix *matrix)
{
	uint32_t round = 1;

	matrix->plainest = find_plainest(matrix);
	for (enum fm_scan_metric metric = 0; metric < FM_SCAN_METRICS; metric++) {
		matrix->median[metric] = fleet_median(matrix, metric);
		matrix->limit[metric] = matrix->asked[metric] > 0
						? matrix->asked[metric]
						: matrix->median[metric] * tolerated[metric];
	}
	for (size_t i = 0; i < fm_matrix_index(matrix, matrix->size, 0, 0); i++)
		matrix->cells[i].finding = classify_cell(
			matrix, &matrix->cells[i], (enum fm_scan_metric)(i % FM_SCAN_METRICS));
	for (struct fm_matrix_host *host = matrix->hosts; host < matrix->hosts + matrix->size;
	     host++)
		*host = (struct fm_matrix_host){host->lost,
						host->lost ? FM_FINDING_DEAD : FM_FINDING_OK, 0};
	while (mark_worst_hosts(matrix, round))
		round++;
}

bool fm_matrix_is_bad_link(const struct fm_scan_matrix *matrix, uint32_t from, uint32_t to,
			   enum fm_scan_metric *metric)
{
	enum fm_finding latency = fm_matrix_cell(matrix, from, to, FM_SCAN_LATENCY)->finding;
	enum fm_finding there = fm_matrix_cell(matrix, from, to, FM_SCAN_BANDWIDTH)->finding;
	enum fm_finding back = fm_matrix_cell(matrix, to, from, FM_SCAN_BANDWIDTH)->finding;

	if (matrix->hosts[from].finding != FM_FINDING_OK ||
	    matrix->hosts[to].finding != FM_FINDING_OK)
		return false;
	/* A round trip crosses both directions, so the way back may be what slows it. */
	if (latency == FM_FINDING_SLOW && there == FM_FINDING_OK && back > FM_FINDING_OK)
		return false;
	*metric =
		latency == FM_FINDING_DEAD || latency > there ? FM_SCAN_LATENCY : FM_SCAN_BANDWIDTH;
	return FM_MAX(latency, there) > FM_FINDING_OK;
}
