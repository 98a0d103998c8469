/* The speeds of links before a case has run, for a limit that is a share of line rate. */
#include <stdlib.h>

#include "fabmark/rails.h"
#include "leader/session.h"

static double speed_of(const struct fm_offer *offer)
{
	return offer->loopback || offer->medium == FM_MEDIUM_MEMORY ? 0 : (double)offer->link_speed;
}

/* Of the port by which an agent would reach the next one that answers; NAN if it cannot. */
static double speed_towards_next(const struct fm_session *session,
				 const struct fm_settings *settings, uint32_t agent)
{
	uint32_t peer = agent;

	if (!fm_session_site(session, agent))
		return NAN;
	do
		peer = (peer + 1) % fm_session_size(session);
	while (!fm_session_site(session, peer));

	struct fm_placement placements[] = {
		{.site = fm_session_site(session, agent), .agent = agent, .threads = 1},
		{.site = fm_session_site(session, peer), .agent = peer, .threads = 1},
	};
	struct fm_place_request request = {.settings = settings,
					   .ops = FM_OP_BIT(settings->op),
					   .no_probes = true,
					   .placements = placements,
					   .agent_count = FM_COUNT(placements)};

	if (peer == agent)
		return NAN;
	fm_place(&request, 1);
	free(placements[0].cpus);
	free(placements[1].cpus);
	return request.error.fault ? NAN : speed_of(placements[0].offer);
}

/* NAN if no agent has a path at all. */
static double median_speed(const struct fm_session *session, const struct fm_settings *settings,
			   const struct fm_rail_ports *rail)
{
	double *speeds = fm_alloc(fm_session_size(session), sizeof(*speeds));
	double median = NAN;
	size_t known = 0;

	for (uint32_t i = 0; i < fm_session_size(session); i++) {
		if (rail && !rail->offers[i])
			continue;

		double speed =
			rail ? speed_of(rail->offers[i]) : speed_towards_next(session, settings, i);

		if (speed > 0)
			speeds[known++] = speed;
		median = fmin(median, speed);
	}
	if (known > 0)
		median = fm_estimate_median(speeds, known).median;
	free(speeds);
	return median;
}

double fm_session_link_speed(const struct fm_session *session, const struct fm_settings *settings,
			     const struct fm_rail_ports *rail)
{
	return fmax(median_speed(session, settings, rail), 0);
}

/* Within one host, only RDMA ports have a link between them. */
static bool may_cross_known_link(const struct fm_session *session)
{
	const struct fm_site *first = NULL;
	bool several_hosts = false, any = false, rdma = false;
	uint32_t answered = 0;

	for (uint32_t agent = 0; agent < fm_session_size(session); agent++) {
		const struct fm_site *site = fm_session_site(session, agent);

		if (!site)
			continue;
		answered++;
		first = first ? first : site;
		several_hosts |= !fm_sites_share_host(site, first);
		for (size_t i = 0; i < fm_site_offers(site)->count; i++) {
			const struct fm_offer *offer = &fm_site_offers(site)->items[i];

			any |= speed_of(offer) > 0;
			rdma |= speed_of(offer) > 0 && offer->medium == FM_MEDIUM_RDMA;
		}
	}
	/* If the agents did not answer, that is the failure to report. */
	return answered < 2 || rdma || (any && several_hosts);
}

int fm_session_check_line_rate(const struct fm_session *session, const struct fm_plan *plan,
			       struct fm_error *error)
{
	const struct fm_options *options = session->options;
	double share = options->settings.min_bandwidth.link_share;

	for (size_t at = 0; plan && at < plan->point_count; at++)
		for (size_t i = 0; i < plan->points[at].entry_count; i++)
			share = fmax(share,
				     plan->points[at].entries[i].settings.min_bandwidth.link_share);
	if (share == 0)
		return 0;
	/* A scan's rows do not carry the limit, so nothing would tell afterwards. */
	if (may_cross_known_link(session) &&
	    !(options->command == FM_COMMAND_SCAN &&
	      median_speed(session, &options->settings, NULL) == 0))
		return 0;
	return fm_fail(
		error, FM_BAD_INPUT,
		"--min-bandwidth %g%% cannot be judged, because no link whose speed is known "
		"joins these agents; give a rate, such as 90Gb/s",
		100 * share);
}
