/* Judges one case by a rank test over its repeats, or says why it cannot be judged. */
#include "diff/case_verdict.h"

#include <stdlib.h>

#include "fabmark/pairs.h"

static const struct fm_metric *metric_for(const struct fm_diff_rules *rules,
					  const struct fm_row *old)
{
	if (rules->metric)
		return rules->metric;
	/* Its iterations are few, and their median would hide the stalls that lower busbw. */
	return fm_row_is_large_exchange(old) ? &fm_metrics[FM_METRIC_MEAN]
					     : fm_row_main_metric(old);
}

static bool is_different(const struct fm_diff_spec *spec, const struct fm_row *old,
			 const struct fm_row *new)
{
	return !spec->allow_different && fm_unlike_setup(spec, old, new).text[0];
}

/* Why two rows that both ran cannot be compared, or "". */
static struct fm_phrase obstacle(const struct fm_diff_rules *rules, const struct fm_row *old,
				 const struct fm_row *new)
{
	if (is_different(rules->spec, old, new))
		return fm_unlike_setup(rules->spec, old, new);
	return fm_unlike_figure(metric_for(rules, old), old, new);
}

/* One that worked in the old row and failed in the new; or NULL. */
static const struct fm_row_rail *lost_rail(const struct fm_row *old, const struct fm_row *new)
{
	FM_FOR(after, new->rails)
		FM_FOR(before, old->rails)
			if (*after->reason && !*before->reason &&
			    strcmp(before->device, after->device) == 0)
				return after;
	return NULL;
}

bool fm_case_is_comparable(const struct fm_diff_rules *rules, const struct fm_row *old,
			   const struct fm_row *new)
{
	return fm_row_ok(old) && fm_row_ok(new) && !lost_rail(old, new) &&
	       !obstacle(rules, old, new).text[0];
}

static void set_verdict(struct fm_diff_case *entry, enum fm_case_verdict verdict, bool regression,
			const char *reason)
{
	entry->verdict = verdict;
	entry->regression = regression;
	fm_set_text(&entry->reason, reason);
}

/* A row without repeats counts as one repeat. The caller frees the values. */
static struct fm_sample describe_side(struct fm_diff_side *side, const struct fm_row *row,
				      const struct fm_metric *metric)
{
	struct fm_sample sample = fm_row_values(row, metric);

	if (sample.count == 0)
		sample.values[sample.count++] = fmax(fm_metric_value(metric, &row->figures), 0);
	side->median = fm_estimate_median(sample.values, sample.count).median;
	side->repeats = (int64_t)sample.count;
	side->uncertain = fm_metric_uncertain(metric, &row->figures.latency.uncertain);
	FM_FOR(repeat, row->repeats)
		side->uncertain |= fm_metric_uncertain(metric, &repeat->figures.latency.uncertain);
	return sample;
}

static void judge_change(const struct fm_diff_rules *rules, const struct fm_row *old,
			 const struct fm_row *new, struct fm_diff_case *entry)
{
	const struct fm_metric *metric = metric_for(rules, old);
	struct fm_sample before = describe_side(&entry->old, old, metric);
	struct fm_sample after = describe_side(&entry->new, new, metric);
	struct fm_estimate ratio = fm_estimate_ratio(before, after, rules->risk);
	bool enough = ratio.has_interval && FM_MIN(before.count, after.count) >= FM_MIN_REPEATS;
	bool is_time = fm_metric_is_time(metric);

	fm_set_text(&entry->metric, metric->field.key);
	entry->change = isfinite(ratio.median) ? ratio.median - 1 : NAN;
	entry->low = enough && isfinite(ratio.low) ? ratio.low - 1 : NAN;
	entry->high = enough && isfinite(ratio.high) ? ratio.high - 1 : NAN;
	if (!enough)
		entry->verdict = FM_CASE_TOO_FEW_REPEATS;
	else if (ratio.low <= 1 && ratio.high >= 1)
		entry->verdict = FM_CASE_NOT_DISTINGUISHABLE;
	else
		entry->verdict = (ratio.low > 1) == is_time ? FM_CASE_WORSE : FM_CASE_BETTER;
	/* The whole interval must lie beyond the tolerance, which allows for drift. */
	entry->regression = entry->verdict == FM_CASE_WORSE &&
			    (is_time ? ratio.low - 1 : 1 - ratio.high) > rules->spec->tolerance;
	free(before.values);
	free(after.values);
}

/* Says what was unlike about a case that was judged. A change of method is no regression. */
static void qualify(const struct fm_diff_rules *rules, const struct fm_row *old,
		    const struct fm_row *new, struct fm_diff_case *entry)
{
	struct fm_phrase reason = fm_unlike_setup(rules->spec, old, new);
	struct fm_phrase method = fm_unlike_method(old, new);

	fm_phrase_add(&reason, "; ", method.text);
	fm_phrase_add(&reason, "; ", fm_unlike_timing(metric_for(rules, old), old, new).text);
	fm_set_text(&entry->reason, reason.text);
	entry->method_differs = method.text[0];
	entry->regression &= !entry->method_differs;
}

/* Why the new result has no provider for an old row, or NULL if it does not say so. */
static const char *cause_of_absence(const struct fm_result *result, const struct fm_row *old)
{
	struct fm_phrase stack = fm_stack_of(old);

	FM_FOR(absent, result->compare.absent) {
		struct fm_phrase name = fm_stack_words(absent->provider, "");
		size_t length = strlen(name.text);

		if (*absent->op && strcmp(absent->op, old->op) != 0)
			continue;
		if (length > 0 && strncmp(stack.text, name.text, length) == 0 &&
		    strchr("+/", stack.text[length]))
			return absent->reason;
	}
	return NULL;
}

/* `load --slo` adds steps between its regular ones, at rates that differ from run to run. */
static bool was_searched_for(const struct fm_result *result, const struct fm_row *row)
{
	double steps = json_number_value(json_object_get(result->settings, "steps"));

	FM_FOR(curve, result->load)
		FM_FOR(step, curve->steps) {
			double place = step->fraction * steps;

			if (strcmp(step->key, row->key) == 0)
				return fabs(place - round(place)) > 1e-6;
		}
	return false;
}

/* It chooses its pairs by what it finds. */
static bool is_quick_scan(const struct fm_result *result)
{
	return json_is_true(json_object_get(result->settings, FM_KEY(fm_options, quick)));
}

static bool has_host(const struct fm_result *result, const char *name)
{
	FM_FOR(agent, result->agents)
		if (strcmp(agent->name, name) == 0)
			return true;
	return false;
}

/* Whether the new scan did the same work on that rail and with those hosts, but in other pairs. */
static bool was_passed_over(const struct fm_result *new, const struct fm_row *old)
{
	int kind = fm_name_index(fm_pair_case_names, old->name);

	if (kind < 0 || !is_quick_scan(new) || new->pairs)
		return false;

	const struct fm_row *sample =
		fm_result_sample(new, old->pair.rail, (enum fm_pair_case)kind);

	return sample && sample->size == old->size && strcmp(sample->op, old->op) == 0 &&
	       has_host(new, old->pair.from_host) && has_host(new, old->pair.to_host);
}

static void judge_absence(const struct fm_diff_spec *spec, const struct fm_row *old,
			  struct fm_diff_case *entry)
{
	const char *cause = cause_of_absence(spec->new, old);

	if (cause) {
		set_verdict(entry, FM_CASE_NO_LONGER_RUNS, !spec->allow_different, cause);
	} else if (*spec->new->error) {
		set_verdict(entry, FM_CASE_NO_LONGER_RUNS, true, spec->new->error);
	} else if (was_searched_for(spec->old, old)) {
		set_verdict(entry, FM_CASE_ONLY_IN_OLD, false,
			    "each run chooses its own steps for --slo");
	} else if (was_passed_over(spec->new, old)) {
		set_verdict(entry, FM_CASE_ONLY_IN_OLD, false, "--quick measures only some pairs");
	} else {
		entry->verdict = FM_CASE_ONLY_IN_OLD;
		entry->different = !spec->allow_different;
	}
}

static void judge_loss(const struct fm_diff_spec *spec, const struct fm_row *old,
		       const struct fm_row *new, struct fm_diff_case *entry)
{
	if (new &&new->status == FM_ROW_FAILED)
		set_verdict(entry, FM_CASE_NOW_FAILS, true, new->reason);
	else if (spec->new->status == FM_RESULT_INTERRUPTED)
		entry->verdict = FM_CASE_INTERRUPTED;
	else if (new)
		set_verdict(entry, FM_CASE_NO_LONGER_RUNS, true, new->reason);
	else
		judge_absence(spec, old, entry);
}

static void judge_pair(const struct fm_diff_rules *rules, const struct fm_row *old,
		       const struct fm_row *new, struct fm_diff_case *entry)
{
	struct fm_phrase reason = obstacle(rules, old, new);
	const struct fm_row_rail *lost = lost_rail(old, new);

	/* One rail of 32 is within any usual tolerance. */
	if (lost) {
		set_verdict(entry, FM_CASE_NOW_FAILS, true,
			    fm_phrase("rail %s failed: %s", lost->device, lost->reason).text);
		return;
	}
	if (reason.text[0]) {
		set_verdict(entry, FM_CASE_NOT_COMPARABLE, false, reason.text);
		entry->different = is_different(rules->spec, old, new);
		return;
	}
	judge_change(rules, old, new, entry);
	qualify(rules, old, new, entry);
}

void fm_case_judge(const struct fm_diff_rules *rules, const struct fm_row *old,
		   const struct fm_row *new, struct fm_diff_case *entry)
{
	if (!old)
		entry->verdict = FM_CASE_ONLY_IN_NEW;
	else if (!fm_row_ok(old))
		set_verdict(entry, fm_row_ok(new) ? FM_CASE_NOW_RUNS : FM_CASE_RAN_IN_NEITHER,
			    false, new ? new->reason : NULL);
	else if (!fm_row_ok(new))
		judge_loss(rules->spec, old, new, entry);
	else
		judge_pair(rules, old, new, entry);
}
