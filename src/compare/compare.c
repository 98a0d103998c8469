#include "compare/compare.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/clock.h"

#define BUDGET (30 * FM_SECOND)

/* Every operation gets windows of one length, which the one with the most stacks decides. */
static size_t most_usable(const struct fm_comparison *comparisons, size_t count)
{
	size_t most = 0;

	for (const struct fm_comparison *comparison = comparisons; comparison < comparisons + count;
	     comparison++) {
		size_t usable = 0;

		for (size_t i = 0; i < comparison->count; i++)
			usable += comparison->candidates[i].offers[0] != NULL;
		most = FM_MAX(most, usable);
	}
	return most;
}

static void run_comparison(struct fm_comparison *comparison, size_t stacks,
			   struct fm_series_rules rules, struct fm_result *result)
{
	const struct fm_options *options = comparison->options;
	bool own_length = fm_options_given(options, "repeat") ||
			  fm_options_given(options, "duration") ||
			  fm_options_given(options, "size") || options->precision > 0;

	rules.budget_ns = own_length ? 0 : BUDGET;
	rules.one_chance = true;
	fm_comparison_add_cases(comparison, stacks, result->settings);
	fm_pairs_run(comparison->session, comparison->pairs, comparison->pair_count, &rules);
	for (size_t i = 0; i < comparison->pair_count; i++) {
		fm_job_add_rows(comparison->pairs[i].job, &result->results);
		fm_pair_free(&comparison->pairs[i]);
	}
	free(comparison->pairs);
}

static void set_baseline(const struct fm_candidate *candidate, struct fm_baseline *baseline)
{
	fm_set_text(&baseline->provider, candidate->offers[0]->provider);
	fm_set_text(&baseline->endpoint, fm_endpoint_names[candidate->offers[0]->endpoint]);
}

static bool is_absent_from_all(const struct fm_comparison *comparisons, size_t count,
			       const struct fm_left_out *absent)
{
	size_t lacking = 0;

	for (size_t i = 0; i < count; i++) {
		bool listed = false;

		FM_FOR(other, comparisons[i].absent)
			listed |= strcmp(other->provider, absent->provider) == 0 &&
				  strcmp(other->reason, absent->reason) == 0;
		lacking += listed;
	}
	return lacking == count;
}

static void describe(const struct fm_comparison *comparisons, size_t count,
		     struct fm_compare_section *section)
{
	FM_START_LIST(&section->baselines);
	FM_START_LIST(&section->absent);
	for (size_t i = 0; i < count; i++) {
		const struct fm_candidate *baseline = comparisons[i].baseline;
		const char *op = fm_op_names[comparisons[i].settings.op];

		if (baseline && baseline->offers[0]) {
			struct fm_baseline *listed = FM_APPEND(fm_baseline, &section->baselines);

			set_baseline(baseline, listed);
			fm_set_text(&listed->op, op);
			if (i == 0)
				set_baseline(baseline, &section->baseline);
		}
		FM_FOR(absent, comparisons[i].absent) {
			bool from_all = is_absent_from_all(comparisons, count, absent);

			if (from_all && i > 0)
				continue;

			struct fm_left_out *listed = FM_APPEND(fm_left_out, &section->absent);

			FM_COPY(fm_left_out, listed, absent);
			fm_set_text(&listed->op, from_all ? NULL : op);
		}
	}
}

/* Otherwise the providers that use no device would be all that is left, and pass for a result. */
static int check_device(const struct fm_comparison *comparisons, size_t count,
			struct fm_error *error)
{
	const struct fm_options *options = comparisons->options;
	const struct fm_offer *offers[2];
	struct fm_error why = {0};
	const char *rails = options->settings.rails;

	if ((!*options->settings.device && !*rails) || fm_options_given(options, "provider"))
		return 0;
	for (size_t i = 0; i < count; i++)
		if (fm_session_place_pair(comparisons->session, &comparisons[i].settings, NULL,
					  offers, &why) == 0)
			return 0;
	return fm_fail(error, why.fault == FM_BAD_INPUT ? FM_BAD_INPUT : FM_FAILED,
		       "nothing could be measured on --%s %s: %s", *rails ? "rails" : "device",
		       *rails ? rails : options->settings.device, why.text);
}

/* One per operation, even if that is listed twice. */
static struct fm_comparison *new_comparisons(struct fm_session *session, size_t *count)
{
	size_t listed = 0;
	struct fm_settings *each = fm_options_each(fm_session_options(session), "op", &listed);
	struct fm_comparison *comparisons = fm_alloc(listed, sizeof(*comparisons));
	unsigned seen = 0;

	*count = 0;
	for (size_t i = 0; i < listed; i++) {
		if (!fm_op_in(each[i].op, seen))
			comparisons[(*count)++] =
				(struct fm_comparison){.session = session,
						       .options = fm_session_options(session),
						       .settings = each[i]};
		seen |= FM_OP_BIT(each[i].op);
	}
	free(each);
	return comparisons;
}

static int compare_all(struct fm_comparison *comparisons, size_t count, struct fm_result *result,
		       struct fm_error *error)
{
	if (check_device(comparisons, count, error) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		fm_comparison_add_candidates(&comparisons[i]);
	if (fm_comparisons_choose_baselines(comparisons, count, error) < 0)
		return -1;
	describe(comparisons, count, &result->compare);

	size_t stacks = most_usable(comparisons, count);

	for (size_t i = 0; i < count; i++)
		run_comparison(
			&comparisons[i], stacks,
			(struct fm_series_rules){.done_before = (double)i / (double)count,
						 .done_after = (double)(i + 1) / (double)count},
			result);
	return 0;
}

int fm_lead_compare(struct fm_session *session, struct fm_result *result, void *context,
		    struct fm_error *error)
{
	(void)context;
	if (fm_pair_check_session(session, error) < 0)
		return -1;

	size_t count = 0;
	struct fm_comparison *comparisons = new_comparisons(session, &count);
	int status = compare_all(comparisons, count, result, error);

	for (size_t i = 0; i < count; i++) {
		FM_CLEAR_LIST(fm_left_out, &comparisons[i].absent);
		free(comparisons[i].candidates);
	}
	free(comparisons);
	return status;
}
