/* The stack that the ratios are taken against. */
#include <string.h>

#include "compare/compare.h"

/* The best that can cross a wire: RDMA where there is some, or else tcp. */
static bool makes_better_baseline(const struct fm_offer *offer, const struct fm_offer *other)
{
	if ((offer->medium == FM_MEDIUM_MEMORY) != (other->medium == FM_MEDIUM_MEMORY))
		return other->medium == FM_MEDIUM_MEMORY;
	if (offer->preference != other->preference)
		return offer->preference < other->preference;
	return other->layered && !offer->layered;
}

static int refuse_baseline(const struct fm_comparison *comparison, const char *name,
			   struct fm_error *error)
{
	char usable[400] = "";

	for (size_t i = 0; i < comparison->count; i++) {
		size_t used = strlen(usable);

		if (comparison->candidates[i].offers[0])
			fm_print(usable + used, sizeof(usable) - used, "%s%s", used ? ", " : "",
				 comparison->candidates[i].settings.provider);
	}
	return fm_fail(error, FM_BAD_INPUT,
		       "--baseline %s is not among the usable providers that are compared: %s",
		       name, *usable ? usable : "there are none");
}

/* `asked` has the provider and endpoint of --baseline, or the defaults. */
static void choose_baseline(struct fm_comparison *comparison, const struct fm_settings *asked)
{
	for (size_t i = 0; i < comparison->count; i++) {
		const struct fm_offer *offer = comparison->candidates[i].offers[0];

		if (!offer || (*asked->provider && !fm_offer_matches(offer, asked->provider)) ||
		    (asked->endpoint != FM_ENDPOINT_AUTO && asked->endpoint != offer->endpoint))
			continue;
		if (!comparison->baseline ||
		    makes_better_baseline(offer, comparison->baseline->offers[0]))
			comparison->baseline = &comparison->candidates[i];
	}
}

/* An operation that the named baseline lacks has no ratios. Only lacking them all is an error. */
int fm_comparisons_choose_baselines(struct fm_comparison *comparisons, size_t count,
				    struct fm_error *error)
{
	const char *name = comparisons->options->baseline;
	struct fm_settings asked;
	bool found = false;

	fm_settings_init(&asked);
	if (name && fm_settings_set(&asked, "provider", name, error) < 0) {
		fm_error_locate(error, "--baseline");
		return -1;
	}
	for (size_t i = 0; i < count; i++) {
		choose_baseline(&comparisons[i], &asked);
		found |= comparisons[i].baseline != NULL;
	}
	return name && !found ? refuse_baseline(comparisons, name, error) : 0;
}

/* Providers are compared, not wires: each stays on the baseline's ports if it can. */
void fm_candidate_move_beside_baseline(const struct fm_comparison *comparison,
				       struct fm_candidate *candidate)
{
	const struct fm_candidate *baseline = comparison->baseline;
	struct fm_error never;

	if (!candidate->offers[0] || !baseline || candidate == baseline)
		return;
	fm_session_place_pair(comparison->session, &candidate->settings, baseline->offers,
			      candidate->offers, &never);
	for (size_t end = 0; candidate->offers[0] && end < FM_COUNT(candidate->offers); end++) {
		const struct fm_offer *own = candidate->offers[end];

		if (own->medium != FM_MEDIUM_MEMORY &&
		    baseline->offers[end]->medium != FM_MEDIUM_MEMORY &&
		    !fm_offers_share_port(own, baseline->offers[end]))
			fm_print(candidate->other_link, sizeof(candidate->other_link),
				 "this case ran on %s and the baseline ran on %s, so the ratio "
				 "compares links as well as providers",
				 own->device.name, baseline->offers[end]->device.name);
	}
}
