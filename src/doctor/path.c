/* With other hosts: does data pass, and as fast as the link allows? */
#include <stdlib.h>
#include <string.h>

#include "doctor/doctor.h"
#include "info/info.h"
#include "report/text.h"

#define MESSAGE_BYTES (UINT64_C(1) << 20)

enum { DEPTH = 16 };

/* Returns whether data passed. */
static bool try_direction(struct fm_checkup *checkup, struct fm_session *session,
			  const struct fm_settings *settings, const uint32_t ends[2],
			  bool meant_to_fill)
{
	struct fm_phrase path =
		fm_phrase("%s from %s to %s", settings->provider, fm_session_name(session, ends[0]),
			  fm_session_name(session, ends[1]));
	struct fm_entry entry;
	struct fm_point point = {.entries = &entry, .entry_count = 1};

	fm_entry_init_pair(&entry, "doctor", settings, ends[0], ends[1]);

	struct fm_job *job = fm_job_new(&point);

	fm_session_run(session, &job, 1);

	json_t *row = fm_job_row(job, 0);
	bool passed = fm_job_error(job)->fault == FM_NO_FAULT;

	if (!fm_session_interrupted(session))
		fm_check_row(checkup, path.text, row, meant_to_fill);
	json_decref(row);
	fm_job_free(job);
	fm_entry_free(&entry);
	return passed;
}

static void try_stack(struct fm_checkup *checkup, struct fm_session *session,
		      struct fm_settings settings, uint32_t peer, bool meant_to_fill)
{
	const struct fm_offers *offers = fm_site_offers(fm_session_site(session, 0));

	settings.pattern = FM_PATTERN_FLOWS;
	settings.size = MESSAGE_BYTES;
	settings.depth = DEPTH;
	for (size_t i = 0; i < offers->count; i++) {
		const struct fm_offer *offer = &offers->items[i];

		/* Offers come best first, so this is the endpoint type that will be used. */
		if (fm_stack_is_wanted(offer, &settings)) {
			settings.size = FM_MIN(settings.size, offer->max_message);
			break;
		}
	}
	if (try_direction(checkup, session, &settings, (uint32_t[]){0, peer}, meant_to_fill))
		try_direction(checkup, session, &settings, (uint32_t[]){peer, 0}, meant_to_fill);
}

/* Layers and shared memory add nothing, and only the preferred provider need fill its link. */
static void try_all_stacks(struct fm_checkup *checkup, struct fm_session *session,
			   struct fm_settings settings, uint32_t peer)
{
	const struct fm_site *sites[] = {fm_session_site(session, 0),
					 fm_session_site(session, peer)};
	size_t count = 0, tried = 0;
	struct fm_stack *stacks = fm_list_stacks(sites, FM_COUNT(sites), &settings, &count);

	for (const struct fm_stack *stack = stacks; stack < stacks + count; stack++) {
		const struct fm_offer *here = fm_checkup_offer(checkup, stack->name);

		if (!here || here->medium == FM_MEDIUM_MEMORY)
			continue;
		fm_copy(settings.provider, sizeof(settings.provider), stack->name);
		if (stack->offer && (!stack->offer->layered || !tried))
			try_stack(checkup, session, settings, peer, tried++ == 0);
		else if (!stack->offer && !here->layered)
			fm_checkup_add(checkup, "data-path", FM_SEVERITY_WARNING, NULL,
				       "%s cannot be used with %s: %s", stack->name,
				       fm_session_name(session, peer), stack->reason);
	}
	if (!tried)
		fm_checkup_add(checkup, "data-path", FM_SEVERITY_PROBLEM,
			       "compare `fabmark info` on both hosts", "no provider reaches %s",
			       fm_session_name(session, peer));
	free(stacks);
}

static void check_host(struct fm_checkup *checkup, const struct fm_session *session, uint32_t agent)
{
	const json_t *survey = fm_session_survey(session, agent);
	const char *version = fm_text_at(survey, "libfabric");
	const char *first = fm_text_at(fm_session_survey(session, 0), "libfabric");
	struct fm_checkup there = {
		.offers = fm_site_offers(fm_session_site(session, agent)),
		.absent = fm_at(survey, "absent"),
		.variables = fm_at(survey, "variables"),
		.host = fm_session_name(session, agent),
		.findings = checkup->findings,
	};

	fm_check_survey(&there);
	if (strcmp(version, first) != 0)
		fm_checkup_add(&there, "libfabric", FM_SEVERITY_WARNING,
			       "use one version on all hosts, since protocols change between them",
			       "it has libfabric %s, and %s has %s", version,
			       fm_session_name(session, 0), first);
}

void fm_check_paths(struct fm_checkup *checkup, struct fm_session *session,
		    const struct fm_options *options)
{
	uint32_t agents = fm_session_size(session);
	size_t count = 0;
	struct fm_settings *named = fm_options_each(options, "provider", &count);

	checkup->offers = fm_site_offers(fm_session_site(session, 0));
	/* With a HOST operand the first agent is this machine, which has been examined. */
	for (uint32_t agent = options->operand_count ? 1 : 0; agent < agents; agent++)
		check_host(checkup, session, agent);
	for (uint32_t peer = 1; peer < agents && !fm_session_interrupted(session); peer++) {
		fm_session_progress(session, (double)(peer - 1) / (agents - 1),
				    "trying the data path to %s", fm_session_name(session, peer));
		for (size_t i = 0; i < count; i++) {
			if (named[i].provider[0])
				try_stack(checkup, session, named[i], peer, true);
			else
				try_all_stacks(checkup, session, named[i], peer);
		}
	}
	free(named);
}
