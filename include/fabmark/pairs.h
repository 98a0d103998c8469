/*
 * The pairs of a scan, in 12 bytes each. A large scan's result has them in place of most of its
 * rows, which are either in a temporary file or were never kept.
 */
#ifndef FABMARK_PAIRS_H
#define FABMARK_PAIRS_H

#include "fabmark/result.h"

enum {
	FM_MAX_RESULT_BYTES = 1 << 30,
	FM_MAX_SCAN_RAILS = 64,
	FM_ROWS_IN_MEMORY = 1024, /* A scan with more is a large one. */
};

/* The two cases of an ordered pair. Their rows have these names. */
enum fm_pair_case { FM_PAIR_LATENCY, FM_PAIR_BANDWIDTH, FM_PAIR_CASE_COUNT };
extern const char *const fm_pair_case_names[];

struct fm_pair_cell {
	uint16_t to;
	struct fm_pair_marks {
		uint8_t finding : 3, rerouted : 1, has_row : 1;
	} marks[FM_PAIR_CASE_COUNT];
	float values[FM_PAIR_CASE_COUNT]; /* The median in ns, and bytes per second; 0 for none. */
};

struct fm_pair_cells {
	FM_ITEMS(struct fm_pair_cell); /* In the order of their receivers. */
};

struct fm_rail_pairs {
	char *name;
	FM_LIST(struct fm_pair_cells) senders; /* By agent. */
};

struct fm_scan_pairs {
	FM_LIST(struct fm_rail_pairs) rails;
	bool compact;		/* Most cases have no row, so the JSON lists the pairs. */
	struct fm_spool *spool; /* Every row, unless the result has them all; or NULL. */
};

/* Only for FM_CLEAR. In JSON they are what fm_pairs_encode makes. */
FM_DECLARE_SCHEMA(fm_scan_pairs);

/* NULL if there is none. */
const struct fm_rail_pairs *fm_pairs_rail(const struct fm_scan_pairs *pairs, const char *name);
const struct fm_pair_cell *fm_pairs_find(const struct fm_rail_pairs *rail, size_t from, size_t to);

/* Adds the pair if it is new. NULL if it is beyond the limits on hosts or rails. */
struct fm_pair_cell *fm_pairs_at(struct fm_scan_pairs *pairs, const char *rail, int64_t from,
				 int64_t to);

void fm_pair_cell_set(struct fm_pair_cell *cell, enum fm_pair_case kind, double value,
		      enum fm_finding finding);

/* Enters a row's figure and finding, if it is a pair's. */
void fm_pairs_enter(struct fm_scan_pairs *pairs, const struct fm_row *row);

/* The result's own, or else `scratch`, which is filled from its rows. Clear `scratch` after. */
const struct fm_scan_pairs *fm_pairs_of(const struct fm_result *result,
					struct fm_scan_pairs *scratch);

/* An element of the result's `pairs`: one sender's on one rail. */
json_t *fm_pairs_encode(const struct fm_rail_pairs *rail, size_t from);
void fm_pairs_decode(struct fm_scan_pairs *pairs, const json_t *element);

/* The first row of such a case that ran, or else one that did not; or NULL. */
const struct fm_row *fm_result_sample(const struct fm_result *result, const char *rail,
				      enum fm_pair_case kind);

/* Whether it is the rail whose cases have no rail in their keys. */
bool fm_result_rail_is_default(const struct fm_result *result, const char *rail);

typedef void fm_row_fn(const struct fm_row *row, void *context);

/* Every row of the result, in memory or not. */
void fm_result_each_row(const struct fm_result *result, fm_row_fn *visit, void *context);

/* A row for each case that has none, with only what names it, its figure and its finding. */
void fm_result_each_compact_case(const struct fm_result *result, fm_row_fn *visit, void *context);

/* Like fm_result_read, with another limit than FM_ROWS_IN_MEMORY. */
int fm_result_read_keeping(const char *path, size_t rows, struct fm_result *result,
			   struct fm_error *error);

#endif
