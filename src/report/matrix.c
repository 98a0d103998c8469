#include "report/matrix.h"

#include <stdlib.h>

enum { MAX_RAILS = 64 };

const struct fm_scan_measure fm_scan_measures[FM_SCAN_MEASURES] = {
	{"bandwidth", "Bandwidth", FM_METRIC_BANDWIDTH},
	{"latency", "Median latency", FM_METRIC_P50},
};

struct fm_groups fm_scan_rails(const struct fm_result *result)
{
	struct fm_groups rails = {0};

	FM_FOR(row, result->results) {
		struct fm_phrase key =
			fm_phrase("%s%s", *row->pair.rail ? " on " : "", row->pair.rail);

		if (rails.count < MAX_RAILS || fm_groups_find(&rails, key.text))
			fm_groups_add(&rails, key.text, row);
	}
	return rails;
}

static enum fm_pair_state state_of(const struct fm_row *row)
{
	if (row->pair.finding == FM_FINDING_DEAD || row->status == FM_ROW_FAILED)
		return FM_PAIR_DEAD;
	if (row->pair.finding == FM_FINDING_SLOW)
		return FM_PAIR_SLOW;
	/* Its figure is another device's, and the scan has not judged it. */
	if (row->pair.finding == FM_FINDING_NONE && fm_row_path_status(row) == FM_PATH_REROUTED)
		return FM_PAIR_UNMEASURED;
	return fm_row_ok(row) ? FM_PAIR_OK : FM_PAIR_UNMEASURED;
}

static struct fm_matrix_cell *cell_of(const struct fm_matrix *matrix,
				      const struct fm_row_pair *pair)
{
	if (pair->from < 0 || pair->to < 0 || (size_t)FM_MAX(pair->from, pair->to) >= matrix->hosts)
		return NULL;
	return &matrix->cells[(size_t)pair->from / matrix->span * matrix->side +
			      (size_t)pair->to / matrix->span];
}

struct fm_matrix fm_matrix_of(const struct fm_result *result, const struct fm_selection *rows,
			      const struct fm_scan_measure *measure, size_t max_side)
{
	const struct fm_metric *metric = measure ? &fm_metrics[measure->metric] : NULL;
	struct fm_matrix matrix = {.hosts = result->agents.count};
	double *values = fm_alloc(rows->count, sizeof(*values));
	struct fm_groups kinds = {0};
	size_t count = 0;

	matrix.span = FM_MAX((matrix.hosts + max_side - 1) / max_side, 1U);
	matrix.side = (matrix.hosts + matrix.span - 1) / matrix.span;
	matrix.cells = fm_alloc(matrix.side * matrix.side, sizeof(*matrix.cells));
	FM_ROWS(row, *rows) {
		struct fm_matrix_cell *cell = cell_of(&matrix, &row->pair);
		double value =
			metric && fm_row_ok(row) ? fm_metric_value(metric, &row->figures) : NAN;

		if (!cell || (measure && !fm_row_is_named(row, measure->name)))
			continue;
		cell->state = FM_MAX(cell->state, state_of(row));
		if (fm_row_path_status(row) == FM_PATH_REROUTED) {
			cell->rerouted = true;
			matrix.rerouted++;
		}
		if (!metric || !(value > 0))
			continue;
		if (fm_metric_is_time(metric))
			fm_groups_at(&kinds, fm_row_timed(row));
		values[count++] = value;
		if (cell->value == 0 || (value > cell->value) == fm_metric_is_time(metric))
			cell->value = value;
	}
	matrix.median = count ? fm_estimate_median(values, count).median : 0;
	matrix.timed = fm_join_keys(&kinds, ", or for some pairs ");
	fm_groups_free(&kinds);
	free(values);
	return matrix;
}
