#include "report/matrix.h"

#include <stdlib.h>
#include <string.h>

#include "report/devices.h"

enum { MAX_RAILS = 64 };

const struct fm_scan_measure fm_scan_measures[FM_SCAN_MEASURES] = {
	{"bandwidth", "Bandwidth", FM_METRIC_BANDWIDTH},
	{"latency", "Median latency", FM_METRIC_P50},
};

json_t *fm_scan_rails(const json_t *result)
{
	json_t *rails = json_object();

	FM_EACH(row, fm_at(result, "results")) {
		const char *rail = fm_text_at(row, "rail");
		struct fm_phrase key = fm_phrase("%s%s", *rail ? " on " : "", rail);

		if (json_object_size(rails) < MAX_RAILS || json_object_get(rails, key.text))
			fm_group_add(rails, key.text, row);
	}
	return rails;
}

static enum fm_pair_state state_of(const json_t *row)
{
	if (fm_text_is(row, "finding", "dead") || fm_text_is(row, "status", "failed"))
		return FM_PAIR_DEAD;
	if (fm_text_is(row, "finding", "slow"))
		return FM_PAIR_SLOW;
	/* Its figure is another device's, and the scan has not judged it. */
	if (!fm_at(row, "finding") && strcmp(fm_row_path(row), "rerouted") == 0)
		return FM_PAIR_UNMEASURED;
	return fm_json_row_ok(row) ? FM_PAIR_OK : FM_PAIR_UNMEASURED;
}

static struct fm_matrix_cell *cell_of(const struct fm_matrix *matrix, const json_t *row)
{
	double from = fm_number_at(row, "from");
	double to = fm_number_at(row, "to");

	if (!(from >= 0 && to >= 0 && fmax(from, to) < (double)matrix->hosts))
		return NULL;
	return &matrix->cells[(size_t)from / matrix->span * matrix->side +
			      (size_t)to / matrix->span];
}

struct fm_matrix fm_matrix_of(const json_t *result, const json_t *rows,
			      const struct fm_scan_measure *measure, size_t max_side)
{
	const struct fm_metric *metric = measure ? &fm_json_metrics[measure->metric] : NULL;
	struct fm_matrix matrix = {.hosts = fm_count_at(result, "agents")};
	double *values = fm_alloc(json_array_size(rows), sizeof(*values));
	json_t *kinds = json_object();
	const char *kind;
	const json_t *unused;
	size_t count = 0;

	matrix.span = FM_MAX((matrix.hosts + max_side - 1) / max_side, 1U);
	matrix.side = (matrix.hosts + matrix.span - 1) / matrix.span;
	matrix.cells = fm_alloc(matrix.side * matrix.side, sizeof(*matrix.cells));
	FM_EACH(row, rows) {
		struct fm_matrix_cell *cell = cell_of(&matrix, row);
		double value =
			metric && fm_json_row_ok(row) ? fm_json_metric_value(metric, row) : NAN;

		if (!cell || (measure && !fm_text_is(row, "name", measure->name)))
			continue;
		cell->state = FM_MAX(cell->state, state_of(row));
		if (strcmp(fm_row_path(row), "rerouted") == 0) {
			cell->rerouted = true;
			matrix.rerouted++;
		}
		if (!metric || !(value > 0))
			continue;
		if (fm_metric_is_time(metric))
			fm_group(kinds, fm_row_timed(row));
		values[count++] = value;
		if (cell->value == 0 || (value > cell->value) == fm_metric_is_time(metric))
			cell->value = value;
	}
	matrix.median = count ? fm_estimate_median(values, count).median : 0;
	json_object_foreach(kinds, kind, unused)
		fm_phrase_add(&matrix.timed, ", or for some pairs ", kind);
	json_decref(kinds);
	free(values);
	return matrix;
}
