#include "report/comparison.h"

#include <stdlib.h>

#include "report/devices.h"

const struct fm_test_kind fm_tests[FM_TEST_COUNT] = {
	[FM_TEST_LATENCY] = {"latency", "x p50", "lowest median latency",
			     &fm_metrics[FM_METRIC_P50]},
	[FM_TEST_RATE] = {"rate", "x rate", "highest message rate", &fm_metrics[FM_METRIC_RATE]},
	[FM_TEST_BANDWIDTH] = {"bandwidth", "x bw", "highest bandwidth",
			       &fm_metrics[FM_METRIC_BANDWIDTH]},
};

static struct fm_phrase baseline_of(const struct fm_compare_section *section, const char *op)
{
	/* Older results have one baseline for all operations, and no list. */
	if (!section->baselines.items)
		return fm_stack_words(section->baseline.provider, section->baseline.endpoint);
	FM_FOR(baseline, section->baselines)
		if (strcmp(baseline->op, op) == 0)
			return fm_stack_words(baseline->provider, baseline->endpoint);
	return fm_phrase("%s", "");
}

static struct fm_phrase key_of(const struct fm_comparison_table *all, const char *stack,
			       const struct fm_row *row)
{
	return fm_phrase("%s %s %s", stack, fm_row_memory(row).text,
			 all->by_size ? fm_show_bytes(row->size).text : "");
}

static const struct fm_row *row_named(const struct fm_group *line, const char *name)
{
	FM_ROWS(row, line->members)
		if (fm_row_is_named(row, name))
			return row;
	return NULL;
}

/* Returns false if the row has no cell of its own. */
static bool place(struct fm_comparison_table *all, const struct fm_row *row)
{
	struct fm_phrase stack = fm_stack_of(row);
	struct fm_group *line = fm_groups_at(&all->lines, key_of(all, stack.text, row).text);
	size_t test = 0;

	while (test < FM_TEST_COUNT && !fm_row_is_named(row, fm_tests[test].name))
		test++;
	if (test == FM_TEST_COUNT || row_named(line, row->name))
		return false;
	fm_select(&line->members, row);
	if (!fm_row_ok(row))
		return true;
	if (!all->largest[test] || row->size > all->largest[test]->size)
		all->largest[test] = row;
	if (test == FM_TEST_LATENCY && (!all->timed || strcmp(stack.text, all->baseline.text) == 0))
		all->timed = row;
	return true;
}

static void arrange(struct fm_comparison_table *all, const struct fm_result *result,
		    const struct fm_selection *rows)
{
	const struct fm_row *first = rows->items[0];

	*all = (struct fm_comparison_table){.op = first->op,
					    .baseline = baseline_of(&result->compare, first->op),
					    .fits = true,
					    .by_size = true};
	FM_ROWS(row, *rows) {
		fm_select(&all->rows, row);
		all->has_gpu |= *row->memory != '\0';
		all->by_size &= !fm_row_is_named(row, fm_tests[FM_TEST_RATE].name);
	}
	FM_ROWS(row, *rows)
		all->fits &= place(all, row);
}

struct fm_comparisons fm_comparisons_of(const struct fm_result *result)
{
	struct fm_groups ops = {0};

	FM_FOR(row, result->results)
		fm_groups_add(&ops, row->op, row);

	struct fm_comparisons comparisons = {fm_alloc(ops.count, sizeof(*comparisons.items)),
					     ops.count, ops.count};

	for (size_t i = 0; i < ops.count; i++)
		arrange(&comparisons.items[i], result, &ops.items[i].members);
	fm_groups_free(&ops);
	return comparisons;
}

void fm_comparisons_free(struct fm_comparisons *comparisons)
{
	FM_FOR(all, *comparisons) {
		fm_selection_free(&all->rows);
		fm_groups_free(&all->lines);
	}
	free(comparisons->items);
}

const struct fm_row *fm_line_row(const struct fm_comparison_table *all, const struct fm_group *line,
				 enum fm_test test)
{
	return row_named(
		line,
		fm_tests[all->by_size && test == FM_TEST_RATE ? FM_TEST_BANDWIDTH : test].name);
}

const struct fm_row *fm_baseline_row(const struct fm_comparison_table *all,
				     const struct fm_row *row, enum fm_test test)
{
	const struct fm_group *line =
		fm_groups_find(&all->lines, key_of(all, all->baseline.text, row).text);

	return line ? fm_line_row(all, line, test) : NULL;
}

double fm_ratio_to_baseline(const struct fm_comparison_table *all, const struct fm_row *row,
			    enum fm_test test)
{
	const struct fm_metric *metric = fm_tests[test].metric;
	const struct fm_row *base = fm_row_ok(row) ? fm_baseline_row(all, row, test) : NULL;

	if (!fm_row_ok(base) || (test == FM_TEST_LATENCY && !fm_rows_time_alike(row, base)))
		return NAN;
	return fm_metric_value(metric, &row->figures) / fm_metric_value(metric, &base->figures);
}

/* The notice is given before the run, when it is not yet known that data will take another way. */
bool fm_is_on_other_link(const struct fm_comparison_table *all, const struct fm_row *row,
			 enum fm_test test)
{
	const struct fm_row *base = fm_baseline_row(all, row, test);

	if (fm_row_notices_have(&row->notices, "different-link"))
		return true;
	if (!base)
		return false;

	const enum fm_path_status paths[] = {fm_row_path_status(row), fm_row_path_status(base)};
	bool any_rerouted = false;

	for (size_t i = 0; i < FM_COUNT(paths); i++) {
		if (paths[i] == FM_PATH_UNCHECKED || paths[i] == FM_PATH_LOCAL)
			return false;
		any_rerouted |= paths[i] == FM_PATH_REROUTED;
	}
	return any_rerouted && strcmp(fm_row_devices(row).text, fm_row_devices(base).text) != 0;
}
