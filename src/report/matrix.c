#include "report/matrix.h"

#include <stdlib.h>

enum { MIN_SIDE = 32, PAIRS_PER_CELL = 2 };

const struct fm_scan_measure fm_scan_measures[FM_PAIR_CASE_COUNT] = {
	{FM_PAIR_BANDWIDTH, "Bandwidth", FM_METRIC_BANDWIDTH},
	{FM_PAIR_LATENCY, "Median latency", FM_METRIC_P50},
};

struct fm_groups fm_rows_by_rail(const struct fm_result *result)
{
	struct fm_groups rails = {0};

	FM_FOR(row, result->results) {
		struct fm_phrase key =
			fm_phrase("%s%s", *row->pair.rail ? " on " : "", row->pair.rail);

		if (rails.count < FM_MAX_SCAN_RAILS || fm_groups_find(&rails, key.text))
			fm_groups_add(&rails, key.text, row);
	}
	return rails;
}

struct ordering {
	struct fm_matrix *matrix;
	size_t placed;
	bool new_group;
};

static void place(struct ordering *ordering, int64_t agent)
{
	struct fm_matrix *matrix = ordering->matrix;

	if (agent < 0 || (size_t)agent >= matrix->hosts || matrix->place_of[agent] != SIZE_MAX)
		return;

	bool starts_group = ordering->new_group && ordering->placed > 0;

	matrix->places[ordering->placed] = (struct fm_matrix_place){(size_t)agent, starts_group};
	matrix->place_of[agent] = ordering->placed++;
	matrix->groups += starts_group;
	ordering->new_group = false;
}

static void place_group(struct ordering *ordering, const struct fm_host_group *group,
			const char *rail)
{
	ordering->new_group = true;
	FM_FOR(agent, group->agents)
		if (strcmp(group->rail, rail) == 0)
			place(ordering, *agent);
}

static int by_key(const void *left, const void *right)
{
	const struct fm_group *a = left, *b = right;

	return strverscmp(a->key, b->key);
}

static void place_by_switch(struct ordering *ordering, const struct fm_result *result)
{
	struct fm_groups switches = {0};

	FM_FOR(agent, result->agents)
		fm_groups_add(&switches, agent->switches, agent);
	if (switches.count > 1)
		qsort(switches.items, switches.count, sizeof(*switches.items), by_key);
	FM_FOR(leaf, switches) {
		ordering->new_group = true;
		FM_MEMBERS(struct fm_result_agent, agent, leaf->members)
			place(ordering, agent - result->agents.items);
	}
	fm_groups_free(&switches);
}

static void order_hosts(struct fm_matrix *matrix, const struct fm_result *result, const char *rail)
{
	struct ordering ordering = {.matrix = matrix};

	matrix->places = fm_alloc(matrix->hosts, sizeof(*matrix->places));
	matrix->place_of = fm_alloc(matrix->hosts, sizeof(*matrix->place_of));
	for (size_t agent = 0; agent < matrix->hosts; agent++)
		matrix->place_of[agent] = SIZE_MAX;
	if (result->verdict) {
		FM_FOR(group, result->verdict->groups)
			place_group(&ordering, &group->group, rail);
		FM_FOR(cut, result->verdict->bad_cuts)
			place_group(&ordering, &cut->side, rail);
	}
	place_by_switch(&ordering, result);
}

static size_t count_cells(const struct fm_rail_pairs *rail)
{
	size_t count = 0;

	FM_FOR(cells, rail->senders)
		count += cells->count;
	return count;
}

static size_t least_span(size_t hosts, size_t side)
{
	return FM_MAX((hosts + side - 1) / side, 1U);
}

static void size_grid(struct fm_matrix *matrix, size_t measured, size_t max_side)
{
	size_t hosts = matrix->hosts;
	size_t span = least_span(hosts, max_side);

	/* Where few of the pairs were measured, fine cells would leave the grid almost blank. */
	if (span > 1 && 2 * measured < hosts * hosts)
		span = FM_MAX(span, least_span(hosts, FM_MAX((size_t)sqrt((double)measured /
									  PAIRS_PER_CELL),
							     (size_t)MIN_SIDE)));
	/* A power of two more often ends where a switch's hosts do. */
	for (matrix->span = 1; matrix->span < span;)
		matrix->span *= 2;
	matrix->side = (matrix->hosts + matrix->span - 1) / matrix->span;
	matrix->cells = fm_alloc(matrix->side * matrix->side, sizeof(*matrix->cells));
}

/* Returns the pair's value, or 0. */
static double enter(struct fm_matrix *matrix, size_t from, const struct fm_pair_cell *pair,
		    const struct fm_scan_measure *measure)
{
	struct fm_matrix_cell *cell =
		&matrix->cells[matrix->place_of[from] / matrix->span * matrix->side +
			       matrix->place_of[pair->to] / matrix->span];
	double value = measure ? pair->values[measure->kind] : 0;
	bool judged = false;

	for (enum fm_pair_case kind = 0; kind < FM_PAIR_CASE_COUNT; kind++) {
		if (measure && measure->kind != kind)
			continue;
		judged |= pair->marks[kind].finding != FM_FINDING_NONE;
		cell->finding = FM_MAX(cell->finding, (enum fm_finding)pair->marks[kind].finding);
		cell->rerouted |= pair->marks[kind].rerouted;
		matrix->rerouted += pair->marks[kind].rerouted;
	}
	matrix->pairs += judged || value > 0;
	matrix->worst = FM_MAX(matrix->worst, cell->finding);
	if (value > 0 &&
	    (cell->value == 0 || (value > cell->value) == (measure->kind == FM_PAIR_LATENCY)))
		cell->value = value;
	return value;
}

static void fill(struct fm_matrix *matrix, const struct fm_rail_pairs *rail,
		 const struct fm_scan_measure *measure)
{
	double *values = fm_alloc(measure ? count_cells(rail) : 0, sizeof(*values));
	size_t count = 0;

	for (size_t from = 0; from < FM_MIN(rail->senders.count, matrix->hosts); from++)
		FM_FOR(pair, rail->senders.items[from]) {
			double value =
				pair->to < matrix->hosts ? enter(matrix, from, pair, measure) : 0;

			if (value > 0)
				values[count++] = value;
		}
	matrix->median = count ? fm_estimate_median(values, count).median : 0;
	free(values);
}

/* The verdict's own, so that a page gives one median. */
static void take_reference(struct fm_matrix *matrix, const struct fm_verdict *verdict,
			   const char *rail, enum fm_pair_case kind)
{
	FM_FOR(reference, verdict->references) {
		double median = kind == FM_PAIR_LATENCY ? reference->median_latency_ns
							: reference->median_bytes_per_second;

		if (strcmp(reference->rail, rail) == 0 && median > 0 && matrix->median > 0)
			matrix->median = median;
	}
}

static struct fm_phrase describe_timing(const struct fm_selection *rows)
{
	struct fm_groups kinds = {0};

	FM_ROWS(row, *rows)
		if (fm_row_ok(row) && fm_row_is_named(row, fm_pair_case_names[FM_PAIR_LATENCY]) &&
		    row->figures.latency.p50_ns > 0)
			fm_groups_at(&kinds, fm_row_timed(row));

	struct fm_phrase timed = fm_join_keys(&kinds, ", or for some pairs ");

	fm_groups_free(&kinds);
	return timed;
}

struct fm_matrix fm_matrix_of(const struct fm_result *result, const struct fm_selection *rows,
			      const struct fm_scan_measure *measure, size_t max_side)
{
	const struct fm_row *first = rows->items[0];
	struct fm_scan_pairs scratch;
	const struct fm_rail_pairs *rail =
		fm_pairs_rail(fm_pairs_of(result, &scratch), first->pair.rail);
	struct fm_matrix matrix = {.hosts = result->agents.count, .groups = 1};

	order_hosts(&matrix, result, first->pair.rail);
	size_grid(&matrix, rail ? count_cells(rail) : 0, max_side);
	if (rail)
		fill(&matrix, rail, measure);
	if (measure && result->verdict)
		take_reference(&matrix, result->verdict, first->pair.rail, measure->kind);
	if (measure && measure->kind == FM_PAIR_LATENCY)
		matrix.timed = describe_timing(rows);
	FM_CLEAR(fm_scan_pairs, &scratch);
	return matrix;
}

void fm_matrix_release(struct fm_matrix *matrix)
{
	free(matrix->cells);
	free(matrix->places);
	free(matrix->place_of);
}
