/* Matches the cases of two results, has each judged, and draws the conclusion. */
#include <stdlib.h>
#include <string.h>

#include "diff/scans.h"

/* The chance of calling any of the cases changed when none has. It is shared among them. */
static const double overall_risk = 0.05;

struct labels {
	struct fm_traits traits;
	bool need_size; /* To tell the cases apart. */
};

static bool size_tells_apart(const struct fm_traits *traits, const struct fm_result *result)
{
	struct fm_groups labels = {0};

	FM_FOR(row, result->results)
		fm_groups_at(&labels, fm_traits_label(traits, row, "size").text);

	bool repeated = labels.count < result->results.count;

	fm_groups_free(&labels);
	return repeated;
}

static struct labels choose_labels(const struct fm_diff_spec *spec)
{
	struct fm_selection rows = fm_all_rows(&spec->old->results);

	fm_select_rows(&rows, &spec->new->results);

	struct labels labels = {.traits = fm_traits_survey(&rows)};

	labels.need_size = size_tells_apart(&labels.traits, spec->old) ||
			   size_tells_apart(&labels.traits, spec->new);
	fm_selection_free(&rows);
	return labels;
}

static struct fm_diff_case *add_case(struct fm_diff *diff, const struct labels *labels,
				     const struct fm_row *row)
{
	struct fm_diff_case *entry = FM_APPEND(fm_diff_case, &diff->cases);
	struct fm_phrase label =
		fm_traits_label(&labels->traits, row, labels->need_size ? NULL : "size");

	fm_set_text(&entry->key, row->key);
	fm_set_text(&entry->label, label.text[0] ? label.text : fm_row_title(row).text);
	return entry;
}

static bool has_one_memory(const struct fm_result *result)
{
	const struct fm_row *first = result->results.items;

	FM_FOR(row, result->results)
		if (strcmp(fm_row_memory(row).text, fm_row_memory(first).text) != 0)
			return false;
	return true;
}

/* Takes out the words that say where the buffers were. */
static void drop_memory(char *key, const struct fm_row *row)
{
	struct fm_phrase words = fm_phrase(" memory=%s", fm_row_memory(row).text);
	char *at = strstr(key, words.text);
	size_t length = strlen(words.text);

	if (at)
		memmove(at, at + length, strlen(at + length) + 1);
}

/* One group per row. A key that comes again is numbered, so that such rows pair up in order. */
static struct fm_groups index_rows(const struct fm_result *result, bool any_memory)
{
	struct fm_groups index = {0};
	struct fm_groups seen = {0};

	FM_FOR(row, result->results) {
		struct fm_selection *alike = &fm_groups_at(&seen, row->key)->members;
		char *key = fm_format("%zu %s", alike->count, row->key);

		if (any_memory)
			drop_memory(key, row);
		fm_select(alike, row);
		fm_groups_add(&index, key, row);
		free(key);
	}
	fm_groups_free(&seen);
	return index;
}

static const struct fm_row *row_at(const struct fm_groups *index, const char *key)
{
	const struct fm_group *group = fm_groups_find(index, key);

	return group ? group->members.items[0] : NULL;
}

static void judge_all(struct fm_diff_rules *rules, struct fm_diff *diff)
{
	/* Then a case that moved to other memory is matched, and found not to be comparable. */
	bool any_memory = has_one_memory(rules->spec->old) && has_one_memory(rules->spec->new);
	struct fm_groups olds = index_rows(rules->spec->old, any_memory);
	struct fm_groups news = index_rows(rules->spec->new, any_memory);
	struct labels labels = choose_labels(rules->spec);
	struct fm_difference_search search = {.diff = diff};

	diff->compared = 0;
	FM_FOR(each, olds)
		diff->compared += fm_case_is_comparable(rules, each->members.items[0],
							row_at(&news, each->key));
	rules->risk = overall_risk / (double)FM_MAX(diff->compared, 1);
	diff->repeats_needed =
		(int64_t)FM_MAX(fm_rank_test_needs(rules->risk), (size_t)FM_MIN_REPEATS);
	fm_differences_of_results(&search, rules->spec->old, rules->spec->new);
	FM_FOR(each, olds) {
		const struct fm_row *old = each->members.items[0];
		const struct fm_row *new = row_at(&news, each->key);

		fm_case_judge(rules, old, new, add_case(diff, &labels, old));
		if (fm_row_ok(old) && fm_row_ok(new))
			fm_differences_of_rows(&search, old, new);
	}
	FM_FOR(each, news) {
		const struct fm_row *new = each->members.items[0];

		if (!row_at(&olds, each->key))
			fm_case_judge(rules, NULL, new, add_case(diff, &labels, new));
	}
	fm_groups_free(&search.seen);
	fm_traits_free(&labels.traits);
	fm_groups_free(&news);
	fm_groups_free(&olds);
}

static void judge_scans(const struct fm_diff_rules *rules, struct fm_diff *diff)
{
	struct fm_difference_search search = {.diff = diff};

	if (fm_diff_lacks_rows(rules->spec)) {
		diff->compared = 0;
		fm_differences_of_results(&search, rules->spec->old, rules->spec->new);
	}
	fm_diff_pairs(rules, &search);
	fm_diff_causes(rules->spec, diff);
	fm_groups_free(&search.seen);
}

static void describe_file(struct fm_diff_file *file, const char *path,
			  const struct fm_result *result)
{
	char *plain = fm_plain(path);

	fm_set_text(&file->file, plain);
	fm_set_text(&file->command, result->command);
	fm_set_text(&file->started, result->started);
	file->status = result->status;
	free(plain);
}

static bool any_case_is(const struct fm_diff *diff, enum fm_case_verdict verdict)
{
	FM_FOR(entry, diff->cases)
		if (entry->verdict == verdict)
			return true;
	return false;
}

/* For two scans whose causes show no regression. "" if nothing else stands in the way of that. */
static struct fm_phrase doubt_of_scans(const struct fm_diff *diff)
{
	if (diff->old.status != FM_RESULT_OK || diff->new.status != FM_RESULT_OK)
		return fm_phrase("the %s scan is incomplete",
				 diff->new.status != FM_RESULT_OK ? "new" : "old");
	FM_FOR(pairs, diff->pairs) {
		bool is_time = strcmp(pairs->name, fm_pair_case_names[FM_PAIR_LATENCY]) == 0;
		double loss = is_time ? pairs->change : -pairs->change;

		if (loss > diff->tolerance)
			return fm_phrase(
				"the median pair's %s%s%s is %.0f%% worse, and one scan "
				"cannot tell that from chance; measure a pair with `fabmark "
				"%s --repeat %d`",
				pairs->name, *pairs->rail ? " on " : "", pairs->rail, 100 * loss,
				pairs->name, FM_MIN_REPEATS);
	}
	return fm_phrase("%s", "");
}

/* "" if there is a verdict. */
static struct fm_phrase why_no_verdict(const struct fm_diff *diff)
{
	size_t needed = (size_t)diff->repeats_needed;
	size_t compared = (size_t)diff->compared;
	bool any_in_both = any_case_is(diff, FM_CASE_NOT_COMPARABLE);

	if (diff->causes.items && (diff->regressions > 0 || diff->different > 0))
		return fm_phrase("%s", "");
	if (diff->causes.items && compared > 0)
		return doubt_of_scans(diff);
	if (any_case_is(diff, FM_CASE_TOO_FEW_REPEATS))
		return fm_phrase("too few repeats: comparing %zu case%s needs %zu repeats in each "
				 "result; measure both with --repeat %zu",
				 compared, fm_plural(compared), needed, needed);
	if (any_case_is(diff, FM_CASE_INTERRUPTED))
		return fm_phrase("the new run was interrupted before it measured every case");
	if (compared > 0 || diff->regressions > 0 || (any_in_both && diff->different > 0))
		return fm_phrase("%s", "");
	if (any_in_both)
		return fm_phrase("no case measured that figure in the same way in both results; "
				 "try another --metric");
	return fm_phrase("no case ran in both results; `fabmark run OLD.json --json NEW.json` "
			 "measures the same cases again");
}

static void conclude(struct fm_diff *diff)
{
	diff->regressions = diff->different = diff->method_differs = 0;
	FM_FOR(entry, diff->cases) {
		diff->regressions += entry->regression;
		diff->different += entry->different;
		diff->method_differs += entry->method_differs;
	}
	FM_FOR(cause, diff->causes)
		diff->regressions += cause->regression;
	fm_set_text(&diff->reason, why_no_verdict(diff).text);
	if (*diff->reason)
		diff->verdict = FM_DIFF_NO_VERDICT;
	else if (diff->regressions > 0)
		diff->verdict = FM_DIFF_REGRESSION;
	else
		diff->verdict = diff->different > 0 ? FM_DIFF_DIFFERENT : FM_DIFF_NO_REGRESSION;
}

int fm_diff_results(const struct fm_diff_spec *spec, struct fm_diff *diff, struct fm_error *error)
{
	struct fm_diff_rules rules = {.spec = spec};

	FM_INIT(fm_diff, diff);
	if (fm_choose_metric(spec->metric, &rules.metric, error))
		return -1;
	diff->format = FM_RESULT_FORMAT;
	fm_set_text(&diff->command, fm_command_names[FM_COMMAND_DIFF]);
	describe_file(&diff->old, spec->old_path, spec->old);
	describe_file(&diff->new, spec->new_path, spec->new);
	diff->tolerance = spec->tolerance;
	diff->level = 1 - overall_risk;
	if (!fm_diff_lacks_rows(spec))
		judge_all(&rules, diff);
	if (fm_diff_is_of_scans(spec))
		judge_scans(&rules, diff);
	conclude(diff);
	return 0;
}

enum fm_exit fm_diff_status(const struct fm_diff *diff, struct fm_error *error)
{
	if (diff->verdict == FM_DIFF_NO_VERDICT) {
		fm_error_set(error, FM_BAD_INPUT, "no verdict: %s", diff->reason);
		return FM_EXIT_USAGE;
	}
	return diff->verdict == FM_DIFF_NO_REGRESSION ? FM_EXIT_OK : FM_EXIT_VERDICT;
}
