/* The best stack in each test of a comparison, in sentences. */
#include <stdlib.h>

#include "report/comparison.h"

/* A sentence on the stacks that a rank test cannot tell from the best, if there are any. */
static struct fm_phrase describe_ties(const struct fm_selection *rows, const struct fm_row *best,
				      const struct fm_metric *metric)
{
	struct fm_sample top = fm_row_values(best, metric);
	struct fm_phrase ties = {""};

	FM_ROWS(row, *rows) {
		struct fm_sample other = fm_row_values(row, metric);

		if (top.count > 0 && other.count > 0 &&
		    strcmp(fm_stack_of(row).text, fm_stack_of(best).text) != 0) {
			struct fm_estimate ratio = fm_estimate_ratio(top, other, 0.05);

			if (ratio.has_interval && ratio.low <= 1 && ratio.high >= 1)
				fm_phrase_add(&ties, ", ", fm_stack_of(row).text);
		}
		free(other.values);
	}
	free(top.values);
	return ties.text[0] ? fm_phrase(" Its lead over %s is within the noise of the repeats.",
					ties.text)
			    : ties;
}

/* ", 2.00x the 100 k/s of tcp/msg", or "" where there is no ratio. */
static struct fm_phrase against_baseline(enum fm_units units, const struct fm_comparison_table *all,
					 const struct fm_row *row, enum fm_test test)
{
	const struct fm_row *base = fm_baseline_row(all, row, test);
	struct fm_text ratio = fm_show(FM_UNIT_RATIO, fm_ratio_to_baseline(all, row, test));
	struct fm_phrase words = {""};

	if (!ratio.text[0] || row == base)
		return words;
	words = fm_phrase(", %s the %s of %s", ratio.text,
			  fm_show_metric(units, fm_tests[test].metric, &base->figures).text,
			  all->baseline.text);
	if (row->size != base->size)
		fm_phrase_add(&words, " at ", fm_show_bytes(base->size).text);
	fm_phrase_add(&words, ", ",
		      fm_is_on_other_link(all, row, test) ? "on a different link" : "");
	return words;
}

/* `among` says which rows these are, if they are not all. */
static void write_best(struct fm_page *page, const struct fm_comparison_table *all,
		       const struct fm_selection *rows, enum fm_test test, const char *among)
{
	const struct fm_metric *metric = fm_tests[test].metric;
	const struct fm_row *best = fm_rows_extreme(rows, metric, true);

	if (best)
		fm_page_text(page, "%s%s has the %s%s: %s at %s%s.%s", fm_stack_of(best).text,
			     fm_row_is_unreliable(best) ? " (unreliable)" : "",
			     fm_tests[test].superlative, among,
			     fm_show_metric(page->units, metric, &best->figures).text,
			     fm_show_bytes(best->size).text,
			     against_baseline(page->units, all, best, test).text,
			     describe_ties(rows, best, metric).text);
}

/* Each kind of latency has a winner of its own. */
static void write_kinds(struct fm_page *page, const struct fm_comparison_table *all,
			const struct fm_selection *rows, enum fm_test test, const char *which)
{
	struct fm_groups kinds = {0};

	FM_ROWS(row, *rows)
		fm_groups_add(&kinds, test == FM_TEST_LATENCY ? fm_row_timed(row) : "", row);
	FM_FOR(kind, kinds) {
		struct fm_phrase among = fm_phrase("%s", which);

		if (kinds.count > 1)
			among = fm_phrase("%s among those timed as %s", which, kind->key);
		else if (*kind->key)
			among = fm_phrase("%s (%s)", which, kind->key);
		write_best(page, all, &kind->members, test, among.text);
	}
	fm_groups_free(&kinds);
}

/* So has each kind of memory. */
static void write_test(struct fm_page *page, const struct fm_comparison_table *all,
		       enum fm_test test, bool names_op)
{
	struct fm_groups memories = {0};

	FM_ROWS(row, all->rows)
		if (fm_row_ok(row) && fm_row_is_named(row, fm_tests[test].name))
			fm_groups_add(&memories, fm_row_memory(row).text, row);
	FM_FOR(memory, memories) {
		struct fm_phrase which = {""};

		if (names_op)
			which = fm_phrase(" for %s", all->op);
		if (all->has_gpu)
			which = fm_phrase("%s with %s memory", which.text, memory->key);
		write_kinds(page, all, &memory->members, test, which.text);
	}
	fm_groups_free(&memories);
}

/* The same stack's row from other memory, or NULL. */
static const struct fm_row *counterpart(const struct fm_comparison_table *all,
					const struct fm_row *row, bool staged)
{
	FM_ROWS(other, all->rows)
		if (fm_row_ok(other) && fm_row_is_named(other, row->name) &&
		    other->size == row->size &&
		    (staged ? fm_row_is_staged(other) : !*other->memory) &&
		    strcmp(fm_stack_of(other).text, fm_stack_of(row).text) == 0)
			return other;
	return NULL;
}

void fm_write_gpu_gains(struct fm_page *page, const struct fm_comparison_table *all)
{
	const struct fm_row *largest = all->largest[FM_TEST_BANDWIDTH];

	FM_ROWS(row, all->rows) {
		struct fm_phrase ratios = {""};

		if (!fm_row_ok(row) || !*row->memory || fm_row_is_staged(row) ||
		    !fm_row_is_named(row, fm_tests[FM_TEST_BANDWIDTH].name) ||
		    row->size != largest->size)
			continue;
		for (int staged = 1; staged >= 0; staged--) {
			const struct fm_row *other = counterpart(all, row, staged);
			double ratio = other ? row->figures.bytes_per_second /
						       other->figures.bytes_per_second
					     : NAN;

			if (isfinite(ratio))
				fm_phrase_add(&ratios, " and ",
					      fm_phrase("%s that of %s",
							fm_show(FM_UNIT_RATIO, ratio).text,
							staged ? "staging" : "host memory")
						      .text);
		}
		if (ratios.text[0])
			fm_page_text(page,
				     "On %s, the %s bandwidth of %s memory (transfer: %s) is %s.",
				     fm_stack_of(row).text, all->op, row->memory, row->transfer,
				     ratios.text);
	}
}

void fm_write_winners(struct fm_page *page, const struct fm_result *result)
{
	struct fm_comparisons comparisons = fm_comparisons_of(result);

	FM_FOR(all, comparisons)
		for (enum fm_test test = 0; test < FM_TEST_COUNT; test++)
			write_test(page, all, test, comparisons.count > 1);
	fm_comparisons_free(&comparisons);
}
