/* Matches the cases of two results, and judges each by a rank test over its repeats. */
#include "report/diff.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/json.h"
#include "report/view.h"

/* The chance of calling any of the cases changed when none has. It is shared among them. */
static const double overall_risk = 0.05;

struct judge {
	const struct fm_diff_spec *spec;
	const struct fm_metric *metric; /* Or NULL. */
	struct fm_traits traits;
	bool needs_size; /* In labels, to tell the cases apart. */
	double risk;	 /* Of one case. */
	size_t needed;
};

static const struct fm_metric *metric_for(const struct judge *judge, const json_t *old)
{
	return judge->metric ? judge->metric : fm_row_shown_headline(old);
}

static bool is_different(const struct judge *judge, const json_t *old, const json_t *new)
{
	return !judge->spec->allow_different && fm_unlike_setup(judge->spec, old, new).text[0];
}

/* Why two rows that both ran cannot be compared, or "". */
static struct fm_phrase obstacle(const struct judge *judge, const json_t *old, const json_t *new)
{
	if (is_different(judge, old, new))
		return fm_unlike_setup(judge->spec, old, new);
	return fm_unlike_figure(metric_for(judge, old), old, new);
}

static bool is_comparable(const struct judge *judge, const json_t *old, const json_t *new)
{
	return fm_json_row_ok(old) && fm_json_row_ok(new) && !obstacle(judge, old, new).text[0];
}

static void set_verdict(json_t *entry, const char *verdict, bool regression, const char *reason)
{
	json_object_set_new(entry, "verdict", json_string(verdict));
	json_object_set_new(entry, "regression", json_boolean(regression));
	if (reason && *reason)
		json_object_set_new(entry, "reason", fm_json_string(reason));
}

/* A row without repeats is its own only one. The caller frees the values. */
static struct fm_sample describe_side(json_t *entry, const char *side, const json_t *row,
				      const struct fm_metric *metric)
{
	struct fm_sample sample = fm_row_sample(row, metric);
	bool uncertain = fm_json_metric_uncertain(metric, fm_at(row, "latency"));

	if (sample.count == 0)
		sample.values[sample.count++] = fmax(fm_json_metric_value(metric, row), 0);
	FM_EACH(repeat, fm_at(row, "repeats"))
		uncertain |= fm_json_metric_uncertain(metric, fm_at(repeat, "latency"));
	json_object_set_new(entry, side,
			    json_pack("{sf sI sb}", "median",
				      fm_estimate_median(sample.values, sample.count).median,
				      "repeats", (json_int_t)sample.count, "uncertain", uncertain));
	return sample;
}

static void judge_change(const struct judge *judge, json_t *entry, const json_t *old,
			 const json_t *new)
{
	const struct fm_metric *metric = metric_for(judge, old);
	struct fm_sample before = describe_side(entry, "old", old, metric);
	struct fm_sample after = describe_side(entry, "new", new, metric);
	struct fm_estimate ratio = fm_estimate_ratio(before, after, judge->risk);
	bool enough = ratio.has_interval && FM_MIN(before.count, after.count) >= FM_MIN_REPEATS;
	bool is_time = fm_metric_is_time(metric);

	json_object_set_new(entry, "metric", json_string(metric->field));
	json_object_set_new(entry, "change", fm_json_number(ratio.median - 1));
	json_object_set_new(entry, "low", fm_json_number(enough ? ratio.low - 1 : NAN));
	json_object_set_new(entry, "high", fm_json_number(enough ? ratio.high - 1 : NAN));
	if (!enough)
		set_verdict(entry, "too few repeats", false, NULL);
	else if (ratio.low <= 1 && ratio.high >= 1)
		set_verdict(entry, "not distinguishable", false, NULL);
	else if ((ratio.low > 1) != is_time)
		set_verdict(entry, "better", false, NULL);
	else /* The whole interval must lie beyond the tolerance, which allows for drift. */
		set_verdict(entry, "worse",
			    (is_time ? ratio.low - 1 : 1 - ratio.high) > judge->spec->tolerance,
			    NULL);
	free(before.values);
	free(after.values);
}

/* Says what was unlike about a case that was judged. The end of the pauses is no regression. */
static void qualify(const struct judge *judge, json_t *entry, const json_t *old, const json_t *new)
{
	struct fm_phrase reason = fm_unlike_setup(judge->spec, old, new);
	struct fm_phrase method = fm_unlike_method(old, new);

	fm_phrase_add(&reason, "; ", method.text);
	fm_phrase_add(&reason, "; ", fm_unlike_timing(metric_for(judge, old), old, new).text);
	if (reason.text[0])
		json_object_set_new(entry, "reason", fm_json_string(reason.text));
	if (!method.text[0])
		return;
	json_object_set_new(entry, "method_differs", json_true());
	json_object_set_new(entry, "regression", json_false());
}

/* Why the new result has no provider for an old row, or NULL if it does not say so. */
static const char *cause_of_absence(const json_t *result, const json_t *old)
{
	struct fm_phrase stack = fm_stack_of(old);

	FM_EACH(absent, fm_at(result, "absent")) {
		struct fm_phrase name = fm_stack_of(absent);
		size_t length = strlen(name.text);

		if (fm_at(absent, "op") && !fm_text_is(absent, "op", fm_text_at(old, "op")))
			continue;
		if (length > 0 && strncmp(stack.text, name.text, length) == 0 &&
		    strchr("+/", stack.text[length]))
			return fm_text_at(absent, "reason");
	}
	return NULL;
}

/* `load --slo` adds steps between its regular ones, at rates that differ from run to run. */
static bool was_searched_for(const json_t *result, const json_t *row)
{
	FM_EACH(curve, fm_at(result, "load"))
		FM_EACH(step, fm_at(curve, "steps")) {
			double place = fm_number_at(step, "fraction") *
				       fm_number_at(result, "settings.steps");

			if (fm_text_is(step, "case", fm_text_at(row, "case")))
				return fabs(place - round(place)) > 1e-6;
		}
	return false;
}

static void judge_absence(const struct judge *judge, json_t *entry, const json_t *old)
{
	const struct fm_diff_spec *spec = judge->spec;
	const char *cause = cause_of_absence(spec->new, old);

	if (cause) {
		set_verdict(entry, "no longer runs", !spec->allow_different, cause);
	} else if (fm_at(spec->new, "error")) {
		set_verdict(entry, "no longer runs", true, fm_text_at(spec->new, "error"));
	} else if (was_searched_for(spec->old, old)) {
		set_verdict(entry, "only in old", false,
			    "each run chooses its own steps for --slo");
	} else {
		set_verdict(entry, "only in old", false, NULL);
		json_object_set_new(entry, "different", json_boolean(!spec->allow_different));
	}
}

static void judge_loss(const struct judge *judge, json_t *entry, const json_t *old,
		       const json_t *new)
{
	if (fm_text_is(new, "status", "failed"))
		set_verdict(entry, "now fails", true, fm_text_at(new, "reason"));
	else if (fm_text_is(judge->spec->new, "status", "interrupted"))
		set_verdict(entry, "interrupted", false, NULL);
	else if (new)
		set_verdict(entry, "no longer runs", true, fm_text_at(new, "reason"));
	else
		judge_absence(judge, entry, old);
}

static void judge_pair(const struct judge *judge, json_t *entry, const json_t *old,
		       const json_t *new)
{
	struct fm_phrase reason = obstacle(judge, old, new);

	if (reason.text[0]) {
		set_verdict(entry, "not comparable", false, reason.text);
		json_object_set_new(entry, "different",
				    json_boolean(is_different(judge, old, new)));
		return;
	}
	judge_change(judge, entry, old, new);
	qualify(judge, entry, old, new);
}

static struct fm_phrase label_of(const struct judge *judge, const json_t *row)
{
	struct fm_phrase label =
		fm_traits_label(&judge->traits, row, judge->needs_size ? NULL : "size");

	return label.text[0] ? label : fm_row_title(row);
}

static bool size_tells_apart(const struct fm_traits *traits, const json_t *result)
{
	json_t *labels = json_object();

	FM_EACH(row, fm_at(result, "results"))
		fm_group(labels, fm_traits_label(traits, row, "size").text);

	bool repeated = json_object_size(labels) < fm_count_at(result, "results");

	json_decref(labels);
	return repeated;
}

/* Either row may be NULL. */
static json_t *judge_case(const struct judge *judge, const json_t *old, const json_t *new)
{
	const json_t *row = old ? old : new;
	json_t *entry = json_pack(
		"{ss ss sn sn sn sn sn sn sn sn sn sb sb}", "case", fm_text_at(row, "case"),
		"label", label_of(judge, row).text, "metric", "old", "new", "change", "low", "high",
		"verdict", "regression", "reason", "different", false, "method_differs", false);

	if (!old)
		set_verdict(entry, "only in new", false, NULL);
	else if (!fm_json_row_ok(old))
		set_verdict(entry, fm_json_row_ok(new) ? "now runs" : "ran in neither", false,
			    fm_text_at(new, "reason"));
	else if (!fm_json_row_ok(new))
		judge_loss(judge, entry, old, new);
	else
		judge_pair(judge, entry, old, new);
	return entry;
}

/* Rows by case. A key that comes again is numbered, so that such rows pair up in their order. */
static json_t *index_rows(const json_t *result)
{
	json_t *index = json_object();
	json_t *seen = json_object();

	FM_EACH(row, fm_at(result, "results")) {
		const char *name = fm_text_at(row, "case");
		char *key = fm_format("%zu %s", json_array_size(fm_group(seen, name)), name);

		fm_group_add(seen, name, row);
		json_object_set_nocheck(index, key, (json_t *)row);
		free(key);
	}
	json_decref(seen);
	return index;
}

static void judge_all(struct judge *judge, json_t *diff)
{
	json_t *olds = index_rows(judge->spec->old);
	json_t *news = index_rows(judge->spec->new);
	json_t *differences = json_object();
	size_t compared = 0;
	const char *key;
	json_t *item;

	json_object_foreach(olds, key, item)
		compared += is_comparable(judge, item, json_object_get(news, key));
	judge->risk = overall_risk / (double)FM_MAX(compared, 1U);
	judge->needed = FM_MAX(fm_rank_test_needs(judge->risk), (size_t)FM_MIN_REPEATS);
	json_object_set_new(diff, "compared", json_integer((json_int_t)compared));
	json_object_set_new(diff, "repeats_needed", json_integer((json_int_t)judge->needed));

	json_t *cases = fm_group(diff, "cases");

	fm_differences_of_results(differences, judge->spec->old, judge->spec->new);
	json_object_foreach(olds, key, item) {
		const json_t *new = json_object_get(news, key);

		json_array_append_new(cases, judge_case(judge, item, new));
		if (fm_json_row_ok(item) && fm_json_row_ok(new))
			fm_differences_of_rows(differences, item, new);
	}
	json_object_foreach(news, key, item)
		if (!json_object_get(olds, key))
			json_array_append_new(cases, judge_case(judge, NULL, item));
	fm_group(diff, "differences");
	json_object_foreach(differences, key, item)
		fm_group_add(diff, "differences", item);
	json_decref(differences);
	json_decref(news);
	json_decref(olds);
}

static json_t *describe_file(const char *path, const json_t *result)
{
	char *plain = fm_plain(path);
	json_t *file = json_pack(
		"{ss ss ss ss}", "file", plain, "command", fm_text_at(result, "command"), "started",
		fm_text_at(result, "started"), "status", fm_text_at(result, "status"));

	free(plain);
	return file;
}

static size_t count_verdicts(const json_t *diff, const char *verdict)
{
	size_t count = 0;

	FM_EACH(entry, fm_at(diff, "cases"))
		count += fm_text_is(entry, "verdict", verdict);
	return count;
}

static size_t count_marked(const json_t *diff, const char *mark)
{
	size_t count = 0;

	FM_EACH(entry, fm_at(diff, "cases"))
		count += json_is_true(fm_at(entry, mark));
	return count;
}

/* "" if there is a verdict. */
static struct fm_phrase why_no_verdict(const json_t *diff)
{
	size_t needed = (size_t)fm_number_at(diff, "repeats_needed");
	size_t compared = (size_t)fm_number_at(diff, "compared");
	bool any_in_both = count_verdicts(diff, "not comparable") > 0;

	if (count_verdicts(diff, "too few repeats") > 0)
		return fm_phrase("too few repeats: to judge %zu case%s, each result needs %zu; "
				 "measure both with --repeat %zu",
				 compared, fm_plural(compared), needed, needed);
	if (count_verdicts(diff, "interrupted") > 0)
		return fm_phrase("the new run was interrupted before it measured every case");
	if (compared > 0 || count_marked(diff, "regression") > 0 ||
	    (any_in_both && count_marked(diff, "different") > 0))
		return fm_phrase("%s", "");
	if (any_in_both)
		return fm_phrase("no case has that figure, of one kind, in both results; try "
				 "another --metric");
	return fm_phrase("no case ran in both results; `fabmark run OLD.json --json NEW.json` "
			 "measures the same cases again");
}

static void conclude(json_t *diff)
{
	size_t regressions = count_marked(diff, "regression");
	size_t different = count_marked(diff, "different");
	struct fm_phrase reason = why_no_verdict(diff);
	const char *verdict = "no regression";

	if (reason.text[0])
		verdict = "none";
	else if (regressions > 0)
		verdict = "regression";
	else if (different > 0)
		verdict = "different";
	json_object_update_new(
		diff, json_pack("{sI sI sI ss ss?}", "regressions", (json_int_t)regressions,
				"different", (json_int_t)different, "method_differs",
				(json_int_t)count_marked(diff, "method_differs"), "verdict",
				verdict, "reason", reason.text[0] ? reason.text : NULL));
}

int fm_diff(const struct fm_diff_spec *spec, json_t **diff, struct fm_error *error)
{
	struct judge judge = {spec,
			      .metric = spec->metric ? fm_json_metric_named(spec->metric) : NULL};

	if (spec->metric && !judge.metric) {
		struct fm_phrase names = {""};

		for (size_t i = 0; i < FM_METRIC_COUNT; i++)
			fm_phrase_add(&names, ", ", fm_json_metrics[i].name);
		return fm_fail(error, FM_BAD_INPUT,
			       "--metric: there is no figure \"%s\"; choose from %s", spec->metric,
			       names.text);
	}
	json_t *rows = json_array();

	json_array_extend(rows, (json_t *)fm_at(spec->old, "results"));
	json_array_extend(rows, (json_t *)fm_at(spec->new, "results"));
	judge.traits = fm_traits_survey(rows);
	judge.needs_size = size_tells_apart(&judge.traits, spec->old) ||
			   size_tells_apart(&judge.traits, spec->new);
	*diff = json_pack("{si ss so so sf sf}", "format", FM_RESULT_FORMAT, "command", "diff",
			  "old", describe_file(spec->old_path, spec->old), "new",
			  describe_file(spec->new_path, spec->new), "tolerance", spec->tolerance,
			  "level", 1 - overall_risk);
	judge_all(&judge, *diff);
	conclude(*diff);
	fm_traits_free(&judge.traits);
	json_decref(rows);
	return 0;
}

enum fm_exit fm_diff_status(const json_t *diff, struct fm_error *error)
{
	if (fm_at(diff, "reason")) {
		fm_error_set(error, FM_BAD_INPUT, "no verdict: %s", fm_text_at(diff, "reason"));
		return FM_EXIT_USAGE;
	}
	return fm_text_is(diff, "verdict", "no regression") ? FM_EXIT_OK : FM_EXIT_VERDICT;
}
