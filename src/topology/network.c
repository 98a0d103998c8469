#include "topology/network.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* What a path is judged by, weightiest first. Lower is better. */
enum {
	OFF_BASELINE,
	CROSSED,
	OFF_NAMED_PORT,
	OFF_NAMED_IP,
	WRONG_SIDE_OF_LOOPBACK,
	DETOUR,
	SLOWNESS,
	OFF_NAMED_ADDRESS,
	FROM_GPU,
	INDIRECT,
	DISTANCE,
	OFF_CONTROL_IP,
	USERS,
	CROSS_RAIL,
	OFF_CONTROL,
	SECONDARY_ADDRESS,
	NOT_IPV4,
	CRITERIA,
};

struct score {
	double of[CRITERIA];
};

struct candidate {
	struct fm_path path;
	struct score score;
	size_t order;
};

const char *fm_trial_wish(const struct fm_trial *trial, size_t index)
{
	return fm_device_list_find(trial->devices, trial->stack,
				   trial->request->placements[index].agent);
}

bool fm_trial_fits(const struct fm_trial *trial, const struct fm_offer *offer)
{
	return offer->endpoint == trial->stack->endpoint &&
	       (offer->ops & trial->request->ops) == trial->request->ops &&
	       strcmp(offer->provider, trial->stack->provider) == 0;
}

bool fm_trial_admits(const struct fm_trial *trial, size_t index, const struct fm_offer *offer)
{
	if (!offer->up || !fm_trial_fits(trial, offer))
		return false;

	const char *wish = fm_trial_wish(trial, index);
	/* One --device may serve a list of providers, of which some use no device. */
	bool exempt = offer->medium == FM_MEDIUM_MEMORY && trial->request->settings->provider[0];

	return !wish || exempt ||
	       fm_site_names_offer(trial->request->placements[index].site, offer, wish);
}

static struct score score_port(const struct fm_trial *trial, size_t index,
			       const struct fm_port *port)
{
	const struct fm_site *site = trial->request->placements[index].site;
	const struct fm_offer *offer = port->offer;
	const struct fm_offer *beside =
		trial->request->beside ? trial->request->beside[index] : NULL;
	bool is_named = site->named.family != AF_UNSPEC;
	bool off_address = is_named && !fm_ips_equal(&port->address, &site->named);
	struct fm_port_cost cost =
		trial->cost ? trial->cost(trial->context, index, offer) : (struct fm_port_cost){0};

	return (struct score){{
		[OFF_BASELINE] = beside && !fm_offers_share_port(offer, beside),
		/* Naming an address says nothing against a port that has none. */
		[OFF_NAMED_PORT] = is_named && !port->named && port->address.family != AF_UNSPEC,
		[OFF_NAMED_IP] = offer->medium == FM_MEDIUM_IP && off_address,
		[OFF_NAMED_ADDRESS] = off_address,
		[FROM_GPU] = offer->medium == FM_MEDIUM_RDMA ? cost.gpu : 0,
		[DISTANCE] = (double)cost.distance,
		[OFF_CONTROL_IP] = offer->medium == FM_MEDIUM_IP && !port->carries_control,
		[USERS] = cost.users,
		[OFF_CONTROL] = !port->carries_control,
		[NOT_IPV4] = port->address.family != AF_INET,
	}};
}

/* Sockets leave control's network only for one that is known to be faster, and can be probed. */
static double slowness(const struct fm_trial *trial, const struct fm_path *path)
{
	bool stays = trial->stack->medium == FM_MEDIUM_IP && path->is_control &&
		     (path->speed == 0 || trial->request->no_probes);

	return stays ? -INFINITY : -(double)path->speed;
}

static void add_path_score(const struct fm_trial *trial, const struct fm_path *path,
			   struct score *score)
{
	const struct fm_terminal *ends = path->ends;
	const struct fm_offer *a = ends[0].port->offer, *b = ends[1].port->offer;
	/* A run that never leaves the leader's machine should use loopback. */
	bool stays_home = a->medium == FM_MEDIUM_IP && ends[0].site->local && ends[1].site->local;

	/* Two hosts were named on different networks, and each would answer on the other's. */
	score->of[CROSSED] = path->astray[0] && path->astray[1] &&
			     !fm_ips_share_subnet(&ends[0].port->address, &ends[1].port->address);
	score->of[WRONG_SIDE_OF_LOOPBACK] = a->loopback != stays_home;
	score->of[DETOUR] = path->reach == FM_REACH_DETOUR;
	score->of[SLOWNESS] = slowness(trial, path);
	score->of[INDIRECT] = path->indirect && !(path->is_control && a->medium == FM_MEDIUM_IP);
	score->of[CROSS_RAIL] = strcmp(fm_offer_label(a).text, fm_offer_label(b).text) != 0;
	if (a->medium == FM_MEDIUM_IP)
		score->of[SECONDARY_ADDRESS] =
			!path->routes[0].own_source + !path->routes[1].own_source;
}

/* A detour is taken only from a port that the user chose, or whose address control is using. */
static bool may_stray(const struct fm_trial *trial, size_t index, const struct fm_terminal *end)
{
	const struct fm_ip *address = &end->port->address;

	return fm_trial_wish(trial, index) || (end->port->offer->medium == FM_MEDIUM_IP &&
					       (fm_ips_equal(address, &end->site->named) ||
						fm_ips_equal(address, &end->site->control)));
}

static bool is_usable(const struct fm_trial *trial, const size_t pair[2],
		      const struct fm_path *path)
{
	bool named = trial->request->settings->provider[0] && !trial->exact;

	/* Hosts in namespaces of their own are meant to use the network, unless -p says not. */
	if (trial->stack->medium == FM_MEDIUM_MEMORY && !named &&
	    !fm_sites_share_host(path->ends[0].site, path->ends[1].site))
		return false;
	for (size_t i = 0; i < FM_COUNT(path->ends); i++)
		if (path->astray[i] && !may_stray(trial, pair[i], &path->ends[i]))
			return false;
	return path->reach != FM_REACH_NONE &&
	       !(trial->heeds_probes && path->reach == FM_REACH_SILENT);
}

static int best_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	for (size_t i = 0; i < CRITERIA; i++)
		if (a->score.of[i] != b->score.of[i])
			return a->score.of[i] < b->score.of[i] ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

/* The best path from any port of the first placement of a pair to a given port of the second. */
static bool find_best(const struct fm_trial *trial, const size_t pair[2], struct fm_terminal far,
		      struct candidate *best)
{
	const struct fm_site *site = trial->request->placements[pair[0]].site;
	bool found = false;

	for (size_t i = 0; i < site->offers.count; i++) {
		const struct fm_port *port = &site->ports[i];

		if (!fm_trial_admits(trial, pair[0], port->offer))
			continue;

		struct candidate candidate = {
			.path = fm_path_between((struct fm_terminal){site, port}, far), .order = i};

		if (!is_usable(trial, pair, &candidate.path))
			continue;
		candidate.score = score_port(trial, pair[0], port);
		add_path_score(trial, &candidate.path, &candidate.score);
		if (!found || best_first(&candidate, best) < 0)
			*best = candidate;
		found = true;
	}
	return found;
}

static struct fm_path reversed(struct fm_path path)
{
	struct fm_path back = path;

	for (size_t i = 0; i < FM_COUNT(path.ends); i++) {
		back.ends[i] = path.ends[!i];
		back.routes[i] = path.routes[!i];
		back.astray[i] = path.astray[!i];
	}
	return back;
}

bool fm_network_join(const struct fm_trial *trial, const struct fm_network *network, size_t index,
		     struct fm_path *path)
{
	const struct fm_site *site = trial->request->placements[index].site;
	const struct fm_terminal *ends = network->path.ends;
	/* What counts is the way to another host. */
	bool to_remote =
		fm_sites_share_host(site, ends[0].site) && !fm_sites_share_host(site, ends[1].site);
	const size_t pair[] = {index, to_remote ? network->remote : 0};
	struct candidate best;

	if (index == 0) {
		*path = network->path;
		return true;
	}
	fm_paths_prefetch(ends[to_remote].site, ends[to_remote].port, site, trial->stack->medium);
	if (!find_best(trial, pair, ends[to_remote], &best))
		return false;
	*path = best.path;
	return true;
}

size_t fm_request_remote(const struct fm_place_request *request)
{
	for (size_t index = 1; index < request->agent_count; index++)
		if (!fm_sites_share_host(request->placements[0].site,
					 request->placements[index].site))
			return index;
	return request->agent_count > 1;
}

/* One per port of the first placement that reaches the remote one, best first. Free the list. */
static struct candidate *list_candidates(const struct fm_trial *trial, size_t remote, size_t *count)
{
	const struct fm_site *first = trial->request->placements[0].site;
	struct candidate *candidates = fm_alloc(first->offers.count, sizeof(*candidates));
	const struct fm_site *far = trial->request->placements[remote].site;
	const size_t pair[] = {remote, 0};
	/* A scan places every pair, and two hosts with eight cards have 64 routes each way. */
	bool only_named = trial->request->no_probes && fm_trial_wish(trial, 0);

	*count = 0;
	if (!only_named)
		fm_paths_prefetch(first, NULL, far, trial->stack->medium);
	for (const struct fm_port *port = first->ports; port < first->ports + first->offers.count;
	     port++) {
		struct candidate *candidate = &candidates[*count];

		if (!fm_trial_admits(trial, 0, port->offer))
			continue;
		if (only_named)
			fm_paths_prefetch(first, port, far, trial->stack->medium);
		if (!find_best(trial, pair, (struct fm_terminal){first, port}, candidate))
			continue;

		struct score own = score_port(trial, 0, port);

		for (size_t i = 0; i < CRITERIA; i++)
			candidate->score.of[i] += own.of[i];
		candidate->path = reversed(candidate->path);
		candidate->order = (*count)++;
	}
	qsort(candidates, *count, sizeof(*candidates), best_first);
	return candidates;
}

static bool joins_all(const struct fm_trial *trial, const struct fm_network *network)
{
	struct fm_trial by_reach = *trial;
	struct fm_path path;

	by_reach.cost = NULL;
	for (size_t index = 1; index < trial->request->agent_count; index++)
		if (index != network->remote && !fm_network_join(&by_reach, network, index, &path))
			return false;
	return true;
}

bool fm_network_choose(const struct fm_trial *trial, struct fm_network *network)
{
	size_t remote = fm_request_remote(trial->request), count = 0;
	struct candidate *candidates = list_candidates(trial, remote, &count);
	bool found = false;

	for (size_t i = 0; !found && i < count; i++) {
		const double *score = candidates[i].score.of;

		*network = (struct fm_network){candidates[i].path, remote,
					       (int)(score[OFF_BASELINE] + score[OFF_NAMED_PORT])};
		found = joins_all(trial, network);
	}
	free(candidates);
	return found;
}
