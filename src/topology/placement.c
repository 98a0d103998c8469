/*
 * Requests that no stack joins are refused first. Then tasks whose NUMA node is already settled get
 * their CPUs, the most tightly bound first, and look for a device from there. The others choose a
 * device and move to it. Rails come with their devices, and take the CPUs near them. GPUs are
 * chosen before devices, which are then chosen near them.
 */
#include "fabmark/placement.h"

#include <stdlib.h>
#include <string.h>

#include "topology/draft.h"
#include "topology/gpu_choice.h"
#include "topology/stack.h"

static struct fm_port_cost cost_of(void *context, size_t index, const struct fm_offer *offer)
{
	const struct fm_draft *draft = context;
	const struct fm_claim *claim = &draft->claims[index];
	const struct fm_site *site = claim->placement->site;
	struct fm_port_cost cost = {
		.users = fm_ledger_device_users(draft->ledger, claim->placement, offer),
		.gpu = fm_placement_gpu_cost(claim->placement, offer)};

	if (claim->settled) {
		cost.distance = fm_layout_nearness(&site->layout, &claim->taken, offer->node).cost;
	} else {
		struct fm_cpu_set spare =
			fm_ledger_spare_cpus(draft->ledger, site, &claim->binding);

		cost.distance = fm_layout_nearness(&site->layout, &spare, offer->node).cost_to_move;
		free(spare.cpus);
	}
	return cost;
}

/* Devices that the user named at both ends are not probed: the case itself will tell. */
static bool passes_probe(const struct fm_trial *trial, const struct fm_network *network)
{
	return network->path.reach != FM_REACH_UNKNOWN || trial->request->no_probes ||
	       (fm_trial_wish(trial, 0) && fm_trial_wish(trial, network->remote)) ||
	       fm_path_probe(&network->path);
}

/* If no probe passes, it takes the best path anyway, so that the case can say why it fails. */
static struct fm_network choose_network(struct fm_draft *draft)
{
	struct fm_trial *trial = &draft->trial;
	struct fm_network network;
	struct fm_error none;

	trial->cost = cost_of;
	trial->context = draft;
	trial->heeds_probes = true;
	while (fm_stack_choose(trial, &network, &none) == 0)
		if (passes_probe(trial, &network))
			return network;
	trial->heeds_probes = false;
	fm_stack_choose(trial, &network, &draft->request->error);
	return network;
}

static void take_cpus(struct fm_claim *claim, int near_node, struct fm_ledger *ledger)
{
	struct fm_placement *placement = claim->placement;

	while (claim->taken.count < placement->threads)
		claim->taken.cpus[claim->taken.count++] =
			fm_ledger_take_cpu(ledger, placement->site, &claim->binding, near_node);
}

static void take_device(struct fm_draft *draft, size_t index, const struct fm_offer *offer)
{
	struct fm_claim *claim = &draft->claims[index];
	const struct fm_pci_device *gpu = fm_placement_gpu(claim->placement);

	claim->placement->offer = offer;
	fm_ledger_take_device(draft->ledger, claim->placement);
	if (!claim->settled)
		take_cpus(claim, gpu && gpu->node != FM_UNKNOWN ? (int)gpu->node : offer->node,
			  draft->ledger);
	fm_draft_describe(draft, index);
	fm_placement_describe_gpu(claim->placement, &draft->request->notices);
}

/* The kernel's route to a peer on another host, which the proof of the path checks. */
static struct fm_route route_of_rail(const struct fm_place_request *request, size_t index)
{
	const struct fm_site *site = request->placements[index].site;
	size_t peer = fm_sites_share_host(site, request->placements[0].site)
			      ? fm_request_remote(request)
			      : 0;
	const struct fm_site *far = request->placements[peer].site;
	struct fm_terminal own = {site, fm_site_port(site, request->pinned[index])};

	fm_paths_prefetch(site, own.port, far, own.port->offer->medium);
	return fm_path_between(own,
			       (struct fm_terminal){far, fm_site_port(far, request->pinned[peer])})
		.routes[0];
}

static void place_devices(struct fm_draft *draft)
{
	struct fm_place_request *request = draft->request;

	if (request->pinned) {
		for (size_t i = 0; i < request->agent_count; i++) {
			if (request->is_rail)
				request->placements[i].route = route_of_rail(request, i);
			take_device(draft, i, request->pinned[i]);
		}
		return;
	}

	struct fm_network network = choose_network(draft);

	if (!request->error.fault)
		fm_choice_explain(&draft->trial, &network, &request->notices);
	for (size_t i = 0; !request->error.fault && i < request->agent_count; i++) {
		struct fm_path path;

		/* Only if a kernel has changed its answer since the network was chosen. */
		if (!fm_network_join(&draft->trial, &network, i, &path)) {
			fm_stack_refuse(&draft->trial, &request->error);
			return;
		}
		fm_choice_explain_address(&draft->trial, &network, &path.ends[0],
					  &request->notices);
		request->placements[i].route = path.routes[0];
		take_device(draft, i, path.ends[0].port->offer);
	}
}

static bool spans_nodes(const struct fm_cpu_set *set)
{
	for (size_t i = 1; i < set->count; i++)
		if (set->cpus[i].node != set->cpus[0].node)
			return true;
	return false;
}

static int prepare(struct fm_draft *draft, struct fm_place_request *request)
{
	const struct fm_settings *settings = request->settings;

	draft->request = request;
	draft->trial = (struct fm_trial){.request = request, .devices = &draft->devices};
	draft->claims = fm_alloc(request->agent_count, sizeof(*draft->claims));
	request->error.fault = FM_NO_FAULT;
	if (request->agent_count == 0)
		return fm_fail(&request->error, FM_UNSUPPORTED, "no agent takes part");
	for (size_t i = 0; i < request->agent_count; i++) {
		struct fm_placement *placement = &request->placements[i];

		*placement = (struct fm_placement){.site = placement->site,
						   .agent = placement->agent,
						   .threads = placement->threads};
		draft->claims[i].placement = placement;
		draft->claims[i].taken.cpus = fm_alloc(placement->threads, sizeof(struct fm_cpu));
	}
	for (struct fm_claim *claim = draft->claims; claim < draft->claims + request->agent_count;
	     claim++) {
		const struct fm_site *site = claim->placement->site;

		if (fm_layout_select(&site->layout, settings->cpus, &claim->binding,
				     &request->error)) {
			fm_error_locate(&request->error, "%s", site->name);
			return -1;
		}
		claim->settled =
			!request->is_rail && (settings->cpus[0] || !spans_nodes(&claim->binding));
	}
	if (fm_device_list_parse(settings->device, &draft->devices, &request->error))
		return -1;

	struct fm_network network;

	return request->pinned ? 0 : fm_stack_choose(&draft->trial, &network, &request->error);
}

struct turn {
	struct fm_claim *claim;
	size_t order;
};

static int tightest_first(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	if (a->claim->binding.count != b->claim->binding.count)
		return a->claim->binding.count < b->claim->binding.count ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static bool is_placeable(const struct fm_draft *draft)
{
	return draft->request->error.fault == FM_NO_FAULT;
}

static void place_settled_cpus(const struct fm_draft *drafts, size_t count,
			       struct fm_ledger *ledger)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += drafts[i].request->agent_count;

	struct turn *turns = fm_alloc(total, sizeof(*turns));

	total = 0;
	for (const struct fm_draft *draft = drafts; draft < drafts + count; draft++) {
		for (size_t i = 0; is_placeable(draft) && i < draft->request->agent_count; i++) {
			turns[total] = (struct turn){&draft->claims[i], total};
			total += draft->claims[i].settled;
		}
	}
	qsort(turns, total, sizeof(*turns), tightest_first);
	for (size_t i = 0; i < total; i++)
		take_cpus(turns[i].claim, FM_UNKNOWN, ledger);
	free(turns);
}

/* Without `must`, only idle CPUs near a card are taken, so that no rail loses one to a far rail. */
static void place_rail_cpus(const struct fm_draft *drafts, size_t count, bool must)
{
	size_t first_owner = 1;

	for (const struct fm_draft *draft = drafts; draft < drafts + count; draft++) {
		const struct fm_place_request *request = draft->request;

		if (draft > drafts && draft[-1].request->settings != request->settings)
			first_owner += draft[-1].request->agent_count;
		for (size_t i = 0;
		     request->is_rail && is_placeable(draft) && i < request->agent_count; i++) {
			struct fm_claim *claim = &draft->claims[i];
			struct fm_cpu_set *taken = &claim->taken;

			claim->placement->offer = request->pinned[i];
			while (taken->count < claim->placement->threads &&
			       fm_ledger_take_rail_cpu(draft->ledger, claim->placement,
						       &claim->binding, first_owner + i, must,
						       &taken->cpus[taken->count]))
				taken->count++;
		}
	}
}

static void free_draft(struct fm_draft *draft)
{
	for (size_t i = 0; i < draft->request->agent_count; i++) {
		struct fm_placement *placement = &draft->request->placements[i];

		if (!is_placeable(draft)) {
			free(placement->cpus);
			placement->cpus = NULL;
			placement->offer = NULL;
		}
		free(draft->claims[i].binding.cpus);
		free(draft->claims[i].taken.cpus);
	}
	free(draft->claims);
}

void fm_place(struct fm_place_request *requests, size_t count)
{
	struct fm_draft *drafts = fm_alloc(count, sizeof(*drafts));
	struct fm_ledger *ledger = fm_ledger_new();

	for (size_t i = 0; i < count; i++) {
		drafts[i].ledger = ledger;
		prepare(&drafts[i], &requests[i]);
	}
	place_settled_cpus(drafts, count, ledger);
	fm_drafts_choose_gpus(drafts, count);
	place_rail_cpus(drafts, count, false);
	place_rail_cpus(drafts, count, true);
	for (size_t i = 0; i < count; i++)
		if (is_placeable(&drafts[i]))
			place_devices(&drafts[i]);
	for (size_t i = 0; i < count; i++) {
		if (is_placeable(&drafts[i]))
			fm_draft_mark_crowding(&drafts[i]);
		free_draft(&drafts[i]);
	}
	fm_ledger_free(ledger);
	free(drafts);
}
