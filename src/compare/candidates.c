/* Which stacks are compared, and why the others are not. */
#include <stdlib.h>
#include <string.h>

#include "compare/compare.h"

static void add_absent(struct fm_comparison *comparison, const char *provider, const char *reason)
{
	struct fm_left_out *absent = FM_APPEND(fm_left_out, &comparison->absent);

	fm_set_text(&absent->provider, provider);
	fm_set_text(&absent->reason, reason);
}

static void add_candidate(struct fm_comparison *comparison, const struct fm_candidate *candidate)
{
	comparison->candidates =
		fm_resize(comparison->candidates, comparison->count + 1, sizeof(*candidate));
	comparison->candidates[comparison->count++] = *candidate;
}

static void add_named(struct fm_comparison *comparison)
{
	size_t count = 0;
	struct fm_settings *named = fm_options_each(comparison->options, "provider", &count);

	for (size_t i = 0; i < count; i++) {
		named[i].op = comparison->settings.op;

		struct fm_candidate candidate = {.settings = named[i]};
		struct fm_error why = {0};

		if (fm_session_place_pair(comparison->session, &named[i], NULL, candidate.offers,
					  &why))
			add_absent(comparison, named[i].provider, why.text);
		add_candidate(comparison, &candidate);
	}
	free(named);
}

/* What an agent's survey says of a provider that it lacks, or NULL. */
static const struct fm_survey_absence *absence(const struct fm_comparison *comparison,
					       uint32_t agent, const char *stack)
{
	FM_FOR(absent, fm_session_summary(comparison->session, agent)->absent) {
		char name[64];

		fm_stack_name(absent->provider, name, sizeof(name));
		if (strcmp(name, stack) == 0)
			return absent;
	}
	return NULL;
}

/* A cause that both ends have in common needs no agent's name. A hook is not listed. */
static void leave_out(struct fm_comparison *comparison, const char *stack, const char *reason)
{
	const struct fm_survey_absence *here = absence(comparison, 0, stack);
	const struct fm_survey_absence *there = absence(comparison, 1, stack);
	const struct fm_survey_absence *either = here ? here : there;
	bool same = here && there && strcmp(here->reason, there->reason) == 0;

	if (!either || strcmp(either->kind, "unfit") != 0)
		add_absent(comparison, stack, same ? here->reason : reason);
}

static void add_stack(struct fm_comparison *comparison, const struct fm_stack *stack)
{
	struct fm_candidate candidate = {.settings = comparison->settings};
	struct fm_error why = {0};

	fm_copy(candidate.settings.provider, sizeof(candidate.settings.provider), stack->name);
	if (!stack->offer)
		fm_error_set(&why, FM_UNSUPPORTED, "%s", stack->reason);
	else if (fm_session_place_pair(comparison->session, &candidate.settings, NULL,
				       candidate.offers, &why) == 0 &&
		 strcmp(candidate.offers[0]->provider, stack->offer->provider) != 0)
		fm_error_set(&why, FM_UNSUPPORTED, "it supports %s only through a utility layer",
			     fm_op_names[candidate.settings.op]);
	fm_session_refuse(comparison->session, &why);
	if (!why.fault)
		add_candidate(comparison, &candidate);
	else
		leave_out(comparison, stack->name, why.text);
}

static void add_all(struct fm_comparison *comparison)
{
	const struct fm_site *sites[] = {fm_session_site(comparison->session, 0),
					 fm_session_site(comparison->session, 1)};
	size_t count = 0;
	struct fm_stack *stacks =
		fm_list_stacks(sites, FM_COUNT(sites), &comparison->settings, &count);

	for (size_t i = 0; i < count; i++)
		add_stack(comparison, &stacks[i]);
	free(stacks);
}

void fm_comparison_add_candidates(struct fm_comparison *comparison)
{
	if (fm_options_given(comparison->options, "provider"))
		add_named(comparison);
	else
		add_all(comparison);
}
