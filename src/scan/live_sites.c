#include "scan/live_sites.h"

#include <stdlib.h>

struct fm_live_sites fm_live_sites_of(const struct fm_session *session)
{
	struct fm_live_sites sites = {
		fm_alloc(fm_session_size(session), sizeof(const struct fm_site *)), 0};

	for (uint32_t agent = 0; agent < fm_session_size(session); agent++)
		if (!fm_session_loss(session, agent))
			sites.items[sites.count++] = fm_session_site(session, agent);
	return sites;
}

/* The offer that the first of some sites would use to reach the others, or NULL. */
static const struct fm_offer *offer_among(const struct fm_site *const *sites, size_t count,
					  const struct fm_settings *settings)
{
	struct fm_placement *placements = fm_alloc(count, sizeof(*placements));
	struct fm_place_request request = {.settings = settings,
					   .ops = FM_OP_BIT(settings->op),
					   .no_probes = true,
					   .placements = placements,
					   .agent_count = count};

	for (size_t i = 0; i < count; i++)
		placements[i] =
			(struct fm_placement){.site = sites[i], .agent = (uint32_t)i, .threads = 1};
	fm_place(&request, 1);

	const struct fm_offer *offer = placements[0].offer;

	for (size_t i = 0; i < count; i++)
		free(placements[i].cpus);
	free(placements);
	return offer;
}

enum { SAMPLE_PEERS = 3 };

/* A host's two neighbours and the host opposite: any one of them may be the broken one. */
static const struct fm_site *sample_peer(const struct fm_live_sites *sites, size_t host,
					 size_t number)
{
	const size_t steps[SAMPLE_PEERS] = {1, sites->count - 1, sites->count / 2};

	return sites->items[(host + steps[number]) % sites->count];
}

const struct fm_offer *fm_live_sites_vote(const struct fm_live_sites *sites, size_t host,
					  const struct fm_settings *settings)
{
	const struct fm_offer *best = NULL;

	for (size_t i = 0; i < SAMPLE_PEERS; i++) {
		const struct fm_site *pair[] = {sites->items[host], sample_peer(sites, host, i)};
		const struct fm_offer *offer = offer_among(pair, 2, settings);

		if (offer && offer->medium != FM_MEDIUM_MEMORY &&
		    (!best || offer->preference < best->preference))
			best = offer;
	}
	return best;
}

static int preferred_first(const void *left, const void *right)
{
	const struct fm_offer *const *a = left, *const *b = right;

	return ((*a)->preference > (*b)->preference) - ((*a)->preference < (*b)->preference);
}

const struct fm_offer *fm_live_sites_elect(const struct fm_live_sites *sites,
					   const struct fm_settings *settings)
{
	const struct fm_offer *common = offer_among(sites->items, sites->count, settings);
	const struct fm_offer **votes = fm_alloc(sites->count, sizeof(const struct fm_offer *));
	size_t count = 0;

	for (size_t host = 0; host < sites->count; host++)
		if ((votes[count] = fm_live_sites_vote(sites, host, settings)))
			count++;
	qsort(votes, count, sizeof(const struct fm_offer *), preferred_first);

	const struct fm_offer *elected = count > 0 ? votes[count / 2] : NULL;

	free(votes);
	return !elected || (common && common->preference <= elected->preference) ? common : elected;
}

/* Whether routes join a port of the first site to its match on the second. */
static bool joins_match(const struct fm_site *const pair[2], const struct fm_offer *offer)
{
	struct fm_rail_list list = fm_rails_match(pair, 2, offer);
	bool joined = false;

	for (const struct fm_rail_ports *rail = list.items; rail < list.items + list.count; rail++)
		joined |= rail->offers[0] && rail->offers[1] && !rail->model->loopback &&
			  fm_offers_share_port(rail->offers[0], offer) &&
			  fm_sites_are_joined(pair, rail->offers);
	fm_rail_list_free(&list);
	return joined;
}

static bool is_joined(const struct fm_live_sites *sites, size_t host, const struct fm_offer *offer)
{
	for (size_t i = 0; i < SAMPLE_PEERS; i++) {
		const struct fm_site *pair[] = {sites->items[host], sample_peer(sites, host, i)};

		if (joins_match(pair, offer))
			return true;
	}
	return false;
}

bool fm_scan_port_is_joined(const struct fm_session *session, uint32_t agent,
			    const struct fm_offer *offer)
{
	struct fm_live_sites sites = fm_live_sites_of(session);
	size_t host = 0;

	while (host < sites.count && sites.items[host] != fm_session_site(session, agent))
		host++;

	bool joined = host < sites.count && is_joined(&sites, host, offer);

	free(sites.items);
	return joined;
}

bool fm_live_sites_share(const struct fm_live_sites *sites, const struct fm_rail_ports *rail)
{
	size_t up = 0;

	for (size_t host = 0; host < sites->count; host++)
		up += rail->offers[host] && rail->offers[host]->up;
	for (size_t host = 0; 2 * up > sites->count && host < sites->count; host++)
		if (rail->offers[host] && is_joined(sites, host, rail->offers[host]))
			return true;
	return false;
}
