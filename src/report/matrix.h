/* A scan's pairs on a square grid of bounded size, in time linear in their number. */
#ifndef FABMARK_REPORT_MATRIX_H
#define FABMARK_REPORT_MATRIX_H

#include "fabmark/pairs.h"
#include "report/view.h"

struct fm_matrix {
	size_t hosts, side;
	size_t span; /* Hosts per line or column. A cell holds the worst of its pairs. */
	struct fm_matrix_cell {
		enum fm_finding finding;
		double value; /* 0 for none. */
		bool rerouted;
	} * cells; /* By sender, then receiver. */

	/* The hosts of a group are next to each other. */
	struct fm_matrix_place {
		size_t agent;
		bool starts_group; /* False for the first place. */
	} * places;
	size_t *place_of; /* By agent. */
	size_t groups;

	enum fm_finding worst;
	size_t pairs;		/* That have a finding or a value. */
	double median;		/* Of all pairs; 0 if none has a value. */
	size_t rerouted;	/* Rows whose data crossed another device than was chosen. */
	struct fm_phrase timed; /* What the latencies are, if those are its values. */
};

struct fm_scan_measure {
	enum fm_pair_case kind;
	const char *title;
	enum fm_metric_id metric;
};

extern const struct fm_scan_measure fm_scan_measures[FM_PAIR_CASE_COUNT];

/* The rows of each rail, under " on RAIL", or under "" if there are no rails. */
struct fm_groups fm_rows_by_rail(const struct fm_result *result);

/* Of one measure on the rail of some rows, or with NULL the findings of both. */
struct fm_matrix fm_matrix_of(const struct fm_result *result, const struct fm_selection *rows,
			      const struct fm_scan_measure *measure, size_t max_side);
void fm_matrix_release(struct fm_matrix *matrix);

/* "n[1-4,7]", whatever the order in which the hosts were given. The caller frees it. */
char *fm_group_hosts(const struct fm_host_group *group);

/* "1 bad cut, 2 bad hosts and 1 bad link", or "". A host that is bad on several rails is one. */
struct fm_phrase fm_count_causes(const struct fm_verdict *verdict);

/* " on ib0", or "" for a rail without a name. */
struct fm_phrase fm_on_rail(const char *rail);

/* The causes that a scan found, and what it could not judge, in sentences. */
fm_view_fn fm_write_verdict;

/* What those rest on, beside the matrix: groups, the bisection and loss. */
fm_view_fn fm_write_evidence;

#endif
