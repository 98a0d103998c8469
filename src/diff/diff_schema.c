/* The keys of a diff's outcome, in the order in which they are written. */
#include "diff/diff.h"

const char *const fm_case_verdict_names[] = {
	[FM_CASE_UNJUDGED] = "",
	[FM_CASE_BETTER] = "better",
	[FM_CASE_WORSE] = "worse",
	[FM_CASE_NOT_DISTINGUISHABLE] = "not distinguishable",
	[FM_CASE_TOO_FEW_REPEATS] = "too few repeats",
	[FM_CASE_NOT_COMPARABLE] = "not comparable",
	[FM_CASE_NOW_FAILS] = "now fails",
	[FM_CASE_NO_LONGER_RUNS] = "no longer runs",
	[FM_CASE_NOW_RUNS] = "now runs",
	[FM_CASE_RAN_IN_NEITHER] = "ran in neither",
	[FM_CASE_INTERRUPTED] = "interrupted",
	[FM_CASE_ONLY_IN_OLD] = "only in old",
	[FM_CASE_ONLY_IN_NEW] = "only in new",
	NULL,
};

const char *const fm_cause_change_names[] = {"", "new", "gone", "changed", NULL};

static const char *const verdict_names[] = {
	"", "none", "no regression", "regression", "different", NULL,
};

/* clang-format off */
static const struct fm_field side_fields[] = {
	FM_FIELD(fm_diff_side, median),
	FM_FIELD(fm_diff_side, repeats),
	FM_FIELD(fm_diff_side, uncertain),
};
FM_SCHEMA(fm_diff_side, side_fields);

static const struct fm_field case_fields[] = {
	FM_FIELD_AS(fm_diff_case, key, "case"),
	FM_FIELD(fm_diff_case, label),
	FM_FIELD(fm_diff_case, metric),
	FM_STRUCT(fm_diff_case, old, fm_diff_side),
	FM_STRUCT(fm_diff_case, new, fm_diff_side),
	FM_FIELD(fm_diff_case, change),
	FM_FIELD(fm_diff_case, low),
	FM_FIELD(fm_diff_case, high),
	FM_ENUM(fm_diff_case, verdict, fm_case_verdict_names),
	FM_FIELD(fm_diff_case, regression),
	FM_FIELD(fm_diff_case, reason),
	FM_FIELD(fm_diff_case, different),
	FM_FIELD(fm_diff_case, method_differs),
};
FM_SCHEMA(fm_diff_case, case_fields);

static const struct fm_field difference_fields[] = {
	FM_FIELD(fm_difference, what),
	FM_FIELD(fm_difference, old),
	FM_FIELD(fm_difference, new),
	FM_FIELD(fm_difference, cases),
};
FM_SCHEMA(fm_difference, difference_fields);

static const struct fm_field cause_fields[] = {
	FM_ENUM(fm_diff_cause, change, fm_cause_change_names),
	FM_FIELD(fm_diff_cause, what),
	FM_FIELD(fm_diff_cause, reason),
	FM_FIELD(fm_diff_cause, regression),
};
FM_SCHEMA(fm_diff_cause, cause_fields);

static const struct fm_field pairs_fields[] = {
	FM_FIELD(fm_diff_pairs, rail),
	FM_FIELD(fm_diff_pairs, name),
	FM_FIELD(fm_diff_pairs, compared),
	FM_FIELD(fm_diff_pairs, old),
	FM_FIELD(fm_diff_pairs, new),
	FM_FIELD(fm_diff_pairs, change),
	FM_FIELD(fm_diff_pairs, worse),
	FM_FIELD(fm_diff_pairs, better),
};
FM_SCHEMA(fm_diff_pairs, pairs_fields);

static const struct fm_field file_fields[] = {
	FM_FIELD(fm_diff_file, file),
	FM_FIELD(fm_diff_file, command),
	FM_FIELD(fm_diff_file, started),
	FM_ENUM(fm_diff_file, status, fm_result_status_names),
};
static FM_SCHEMA(fm_diff_file, file_fields);

static const struct fm_field diff_fields[] = {
	FM_FIELD(fm_diff, format),
	FM_FIELD(fm_diff, command),
	FM_STRUCT(fm_diff, old, fm_diff_file),
	FM_STRUCT(fm_diff, new, fm_diff_file),
	FM_FIELD(fm_diff, tolerance),
	FM_FIELD(fm_diff, level),
	FM_FIELD(fm_diff, compared),
	FM_FIELD(fm_diff, repeats_needed),
	FM_STRUCTS(fm_diff, cases, fm_diff_case),
	FM_STRUCTS(fm_diff, differences, fm_difference),
	FM_FIELD(fm_diff, regressions),
	FM_FIELD(fm_diff, different),
	FM_FIELD(fm_diff, method_differs),
	FM_ENUM(fm_diff, verdict, verdict_names),
	FM_FIELD(fm_diff, reason),
	FM_STRUCTS(fm_diff, causes, fm_diff_cause, FM_OMIT),
	FM_STRUCTS(fm_diff, pairs, fm_diff_pairs, FM_OMIT),
};
FM_SCHEMA(fm_diff, diff_fields);
/* clang-format on */

void fm_render_diff_json(FILE *out, const void *diff)
{
	json_t *json = fm_struct_encode(&fm_diff_schema, diff);

	fm_render_json(out, json);
	json_decref(json);
}
