/* Compares two results. The outcome is a document too; fabmark-result(5) explains its fields. */
#ifndef FABMARK_DIFF_DIFF_H
#define FABMARK_DIFF_DIFF_H

#include "fabmark/result.h"

struct fm_diff_spec {
	const struct fm_result *old, *new;
	const char *old_path, *new_path;
	const char *metric; /* NULL for each case's main figure. */
	double tolerance;   /* A fraction. */
	bool allow_different;
};

enum fm_case_verdict {
	FM_CASE_UNJUDGED,
	FM_CASE_BETTER,
	FM_CASE_WORSE,
	FM_CASE_NOT_DISTINGUISHABLE,
	FM_CASE_TOO_FEW_REPEATS,
	FM_CASE_NOT_COMPARABLE,
	FM_CASE_NOW_FAILS,
	FM_CASE_NO_LONGER_RUNS,
	FM_CASE_NOW_RUNS,
	FM_CASE_RAN_IN_NEITHER,
	FM_CASE_INTERRUPTED,
	FM_CASE_ONLY_IN_OLD,
	FM_CASE_ONLY_IN_NEW,
};
extern const char *const fm_case_verdict_names[];

struct fm_diff_side {
	double median;
	int64_t repeats;
	bool uncertain;
};

struct fm_diff_case {
	char *key; /* "case" in JSON. */
	char *label, *metric, *reason;
	struct fm_diff_side old, new;
	double change, low, high;
	enum fm_case_verdict verdict;
	bool regression, different, method_differs;
};

struct fm_difference {
	char *what;
	json_t *old, *new;
	int64_t cases; /* Absent for a difference between the results as a whole. */
};

enum fm_cause_change { FM_CAUSE_UNCHANGED, FM_CAUSE_NEW, FM_CAUSE_GONE, FM_CAUSE_CHANGED };
extern const char *const fm_cause_change_names[];

/* A bad cut, host or link, or an inconclusive host, that two scans disagree on. */
struct fm_diff_cause {
	enum fm_cause_change change;
	char *what, *reason;
	bool regression;
};

/* One figure of the pairs that two scans both measured on a rail. */
struct fm_diff_pairs {
	char *rail, *name;
	int64_t compared, worse, better;
	double old, new; /* The medians. */
	double change;
};

struct fm_diff_file {
	char *file, *command, *started;
	enum fm_result_status status;
};

enum fm_diff_verdict {
	FM_DIFF_UNJUDGED,
	FM_DIFF_NO_VERDICT,
	FM_DIFF_NO_REGRESSION,
	FM_DIFF_REGRESSION,
	FM_DIFF_DIFFERENT,
};

struct fm_diff {
	int64_t format;
	char *command;
	struct fm_diff_file old, new;
	double tolerance, level;
	int64_t compared, repeats_needed, regressions, different, method_differs;
	FM_LIST(struct fm_diff_case) cases;
	FM_LIST(struct fm_difference) differences;
	/* Only for two scans. */
	FM_LIST(struct fm_diff_cause) causes;
	FM_LIST(struct fm_diff_pairs) pairs;
	enum fm_diff_verdict verdict;
	char *reason;	     /* Why there is no verdict. */
	enum fm_units units; /* Not in JSON: for its table. */
};

FM_DECLARE_SCHEMA(fm_diff_side);
FM_DECLARE_SCHEMA(fm_diff_case);
FM_DECLARE_SCHEMA(fm_difference);
FM_DECLARE_SCHEMA(fm_diff_cause);
FM_DECLARE_SCHEMA(fm_diff_pairs);
FM_DECLARE_SCHEMA(fm_diff);

/* Free the outcome with FM_CLEAR. Fails with FM_BAD_INPUT for a metric that does not exist. */
int fm_diff_results(const struct fm_diff_spec *spec, struct fm_diff *diff, struct fm_error *error);

/* Sets the error if there is no verdict, and then returns FM_EXIT_USAGE. */
enum fm_exit fm_diff_status(const struct fm_diff *diff, struct fm_error *error);

/* Both take a struct fm_diff. */
fm_render_fn fm_render_diff, fm_render_diff_json;

#endif
