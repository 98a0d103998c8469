/* A scan's pairs on a square grid of bounded size, in time linear in their number. */
#ifndef FABMARK_REPORT_MATRIX_H
#define FABMARK_REPORT_MATRIX_H

#include "report/view.h"

/* From best to worst. */
enum fm_pair_state { FM_PAIR_UNMEASURED, FM_PAIR_OK, FM_PAIR_SLOW, FM_PAIR_DEAD };

struct fm_matrix {
	size_t hosts, side;
	size_t span; /* Hosts per line or column. A cell holds the worst of its pairs. */
	struct fm_matrix_cell {
		enum fm_pair_state state;
		double value; /* 0 for none. */
		bool rerouted;
	} * cells;		/* By sender, then receiver. The caller frees them. */
	double median;		/* Of all pairs; 0 if none has a value. */
	size_t rerouted;	/* Rows whose data crossed another device than was chosen. */
	struct fm_phrase timed; /* What the latencies are, if those are its values. */
};

struct fm_scan_measure {
	const char *name, *title;
	enum fm_metric_id metric;
};

enum { FM_SCAN_MEASURES = 2 };
extern const struct fm_scan_measure fm_scan_measures[FM_SCAN_MEASURES];

/* The rows of each rail, under " on RAIL", or under "" if there are no rails. */
struct fm_groups fm_scan_rails(const struct fm_result *result);

/* Of the rows of one measure, or with NULL the states of all. */
struct fm_matrix fm_matrix_of(const struct fm_result *result, const struct fm_selection *rows,
			      const struct fm_scan_measure *measure, size_t max_side);

/* Which hosts and links are bad, and what was not tested, in sentences. */
fm_view_fn fm_write_verdict;

#endif
