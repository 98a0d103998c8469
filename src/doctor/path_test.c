/* With other hosts: does data pass, and as fast as the link allows? */
#include <stdlib.h>
#include <string.h>

#include "doctor/doctor.h"
#include "info/info.h"
#include "report/text.h"

#define MESSAGE_BYTES (UINT64_C(1) << 20)

enum { DEPTH = 16 };

struct path_test {
	struct fm_checkup_findings *findings;
	struct fm_session *session;
	const struct fm_offers *offers; /* The first agent's. */
	json_t *mtus;			/* By agent and interface. */
};

static struct fm_checkup about(const struct path_test *test, uint32_t agent, const char *peer)
{
	return (struct fm_checkup){.offers = test->offers,
				   .host = fm_session_name(test->session, agent),
				   .peer = peer,
				   .findings = test->findings};
}

/* Of the interface under an end's device; NAN on InfiniBand, whose MTU is not that of IPoIB. */
static double mtu_of(const struct path_test *test, uint32_t agent, const char *device)
{
	const struct fm_offers *offers = fm_site_offers(fm_session_site(test->session, agent));
	const struct fm_offer *offer = offers->items, *end = offer + offers->count;

	while (offer < end && strcmp(offer->device.name, device) != 0)
		offer++;
	if (offer == end || offer->subnet[0])
		return NAN;

	const json_t *mtu =
		json_object_get(json_array_get(test->mtus, agent), offer->device.interface);

	return json_is_number(mtu) ? json_number_value(mtu) : NAN;
}

static void check_ends(const struct path_test *test, uint32_t peer, const struct fm_row *row)
{
	if (row->ends.count < 2)
		return;

	struct fm_checkup near = about(test, 0, NULL), far = about(test, peer, NULL);
	struct fm_checkup path = about(test, 0, far.host);
	const char *own = row->ends.items[0].device, *other = row->ends.items[1].device;
	double own_mtu = mtu_of(test, 0, own), other_mtu = mtu_of(test, peer, other);

	fm_check_end_distance(&near, &row->ends.items[0]);
	fm_check_end_distance(&far, &row->ends.items[1]);
	if (own_mtu == other_mtu && fm_row_ok(row))
		fm_checkup_add(&path, "mtu", FM_SEVERITY_OK, NULL,
			       "the MTU is %.0f on %s of %s and on %s of %s", own_mtu, own,
			       near.host, other, far.host);
	else if (islessgreater(own_mtu, other_mtu))
		fm_checkup_add(&path, "mtu", FM_SEVERITY_WARNING,
			       "TCP copes with that, but UDP and RoCE need the same MTU on both",
			       "the MTU is %.0f on %s of %s, but %.0f on %s of %s", own_mtu, own,
			       near.host, other_mtu, other, far.host);
}

/* Returns whether data passed. */
static bool try_direction(const struct path_test *test, const struct fm_settings *settings,
			  const uint32_t ends[2], bool meant_to_fill)
{
	struct fm_checkup checkup = about(test, ends[0], fm_session_name(test->session, ends[1]));
	struct fm_phrase path =
		fm_phrase("%s from %s to %s", settings->provider, checkup.host, checkup.peer);
	struct fm_entry entry;
	struct fm_point point = {.entries = &entry, .entry_count = 1};

	fm_entry_init_pair(&entry, "doctor", settings, ends[0], ends[1]);

	struct fm_job *job = fm_job_new(&point);

	fm_session_run(test->session, &job, 1);

	struct fm_row row;
	bool passed = fm_job_error(job)->fault == FM_NO_FAULT;

	fm_job_row(job, 0, &row);
	if (!fm_session_interrupted(test->session))
		fm_check_row(&checkup, path.text, &row, meant_to_fill);
	if (meant_to_fill && ends[0] == 0)
		check_ends(test, ends[1], &row);
	FM_CLEAR(fm_row, &row);
	fm_job_free(job);
	fm_entry_free(&entry);
	return passed;
}

static void try_stack(const struct path_test *test, struct fm_settings settings, uint32_t peer,
		      bool meant_to_fill)
{
	const struct fm_offers *offers = test->offers;

	settings.pattern = FM_PATTERN_FLOWS;
	settings.size = MESSAGE_BYTES;
	settings.depth = DEPTH;
	for (size_t i = 0; i < offers->count; i++) {
		const struct fm_offer *offer = &offers->items[i];

		/* Offers come best first, so this is the endpoint type that will be used. */
		if (offer->ops && fm_stack_is_wanted(offer, &settings)) {
			settings.size = FM_MIN(settings.size, offer->max_message);
			break;
		}
	}
	if (try_direction(test, &settings, (uint32_t[]){0, peer}, meant_to_fill))
		try_direction(test, &settings, (uint32_t[]){peer, 0}, meant_to_fill);
}

/* Layers and shared memory add nothing, and only the preferred provider need fill its link. */
static void try_all_stacks(const struct path_test *test, struct fm_settings settings, uint32_t peer)
{
	struct fm_checkup checkup = about(test, 0, fm_session_name(test->session, peer));
	const struct fm_site *sites[] = {fm_session_site(test->session, 0),
					 fm_session_site(test->session, peer)};
	size_t count = 0, tried = 0;
	struct fm_stack *stacks = fm_list_stacks(sites, FM_COUNT(sites), &settings, &count);

	for (const struct fm_stack *stack = stacks; stack < stacks + count; stack++) {
		const struct fm_offer *here = fm_checkup_offer(&checkup, stack->name);

		if (!here || here->medium == FM_MEDIUM_MEMORY)
			continue;
		fm_copy(settings.provider, sizeof(settings.provider), stack->name);
		if (stack->offer && (!stack->offer->layered || !tried))
			try_stack(test, settings, peer, tried++ == 0);
		else if (!stack->offer && !here->layered)
			fm_checkup_add(&checkup, "data-path", FM_SEVERITY_WARNING, NULL,
				       "%s cannot be used between %s and %s: %s", stack->name,
				       checkup.host, checkup.peer, stack->reason);
	}
	if (!tried)
		fm_checkup_add(&checkup, "data-path", FM_SEVERITY_PROBLEM,
			       "compare `fabmark info` on both hosts",
			       "no provider can reach %s from %s", checkup.peer, checkup.host);
	free(stacks);
}

void fm_check_paths(const struct fm_checkup *checkup, struct fm_session *session,
		    const struct fm_options *options)
{
	uint32_t agents = fm_session_size(session);
	size_t count = 0;
	struct fm_settings *named = fm_options_each(options, "provider", &count);
	struct path_test test = {checkup->findings, session,
				 fm_site_offers(fm_session_site(session, 0)),
				 fm_check_hosts(checkup, session)};

	for (uint32_t peer = 1; peer < agents && !fm_session_interrupted(session); peer++) {
		fm_session_progress(session, (double)(peer - 1) / (agents - 1),
				    "trying the data path to %s", fm_session_name(session, peer));
		for (size_t i = 0; i < count; i++) {
			if (named[i].provider[0])
				try_stack(&test, named[i], peer, true);
			else
				try_all_stacks(&test, named[i], peer);
		}
	}
	json_decref(test.mtus);
	free(named);
}
