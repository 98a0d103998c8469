/* The rows of `compare` for one operation, arranged in one line per provider stack. */
#ifndef FABMARK_REPORT_COMPARISON_H
#define FABMARK_REPORT_COMPARISON_H

#include "report/view.h"

enum fm_test { FM_TEST_LATENCY, FM_TEST_RATE, FM_TEST_BANDWIDTH, FM_TEST_COUNT };

extern const struct fm_test_kind {
	const char *name; /* Of its rows. */
	const char *ratio_header, *superlative;
	const struct fm_metric *metric;
} fm_tests[FM_TEST_COUNT];

struct fm_comparison_table {
	const char *op;
	struct fm_selection rows;
	struct fm_phrase baseline; /* Its stack, or "". */
	struct fm_groups lines;
	bool fits; /* Every row has a cell of its own in the table. */
	/* Sizes were asked for: each has its own line, and one stream gives rate and bandwidth. */
	bool by_size;
	bool has_gpu; /* Each kind of memory has its own line, and its own baseline. */
	const struct fm_row *largest[FM_TEST_COUNT]; /* A row with the size that was asked for. */
	/* Has the kind of latency that gets no mark: the baseline's, if that ran. */
	const struct fm_row *timed;
};

struct fm_comparisons {
	FM_ITEMS(struct fm_comparison_table);
};

/* One per operation. */
struct fm_comparisons fm_comparisons_of(const struct fm_result *result);
void fm_comparisons_free(struct fm_comparisons *comparisons);

/* Both may return NULL. */
const struct fm_row *fm_line_row(const struct fm_comparison_table *all, const struct fm_group *line,
				 enum fm_test test);
const struct fm_row *fm_baseline_row(const struct fm_comparison_table *all,
				     const struct fm_row *row, enum fm_test test);

/* NAN unless both ran and measured the same kind of figure. */
double fm_ratio_to_baseline(const struct fm_comparison_table *all, const struct fm_row *row,
			    enum fm_test test);

bool fm_is_on_other_link(const struct fm_comparison_table *all, const struct fm_row *row,
			 enum fm_test test);

/* The best stack in each test, in sentences. */
fm_view_fn fm_write_winners;
/* The bandwidth from a GPU against that of staging and of host memory, at the largest size. */
void fm_write_gpu_gains(struct fm_page *page, const struct fm_comparison_table *all);

#endif
