/*
 * First the requests that no stack joins are refused. Then the placements whose node is settled get
 * their CPUs, the most tightly bound first, and look for a device from there. The others take a
 * device and move to it.
 */
#include "fabmark/placement.h"

#include <stdlib.h>
#include <string.h>

#include "topology/ledger.h"
#include "topology/stack.h"

struct claim {
	struct fm_placement *placement;
	struct fm_cpu_set binding;
	struct fm_cpu_set taken; /* One to each thread, or none yet. */
	bool settled;
};

struct draft {
	struct fm_place_request *request;
	struct fm_device_list devices;
	struct fm_trial trial;
	struct claim *claims; /* One to each placement. */
	struct fm_ledger *ledger;
};

static bool has_place(const struct fm_offer *offer)
{
	return !offer->loopback && offer->medium != FM_MEDIUM_MEMORY;
}

static struct fm_port_cost cost_of(void *context, size_t index, const struct fm_offer *offer)
{
	const struct draft *draft = context;
	const struct claim *claim = &draft->claims[index];
	const struct fm_site *site = claim->placement->site;
	struct fm_port_cost cost = {
		.users = fm_ledger_device_users(draft->ledger, claim->placement, offer)};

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

/* Between devices that the user named there is nothing to settle: the case itself will tell. */
static bool passes_probe(const struct fm_trial *trial, const struct fm_network *network)
{
	return network->path.reach != FM_REACH_UNKNOWN || trial->request->no_probes ||
	       (fm_trial_wish(trial, 0) && fm_trial_wish(trial, network->witness)) ||
	       fm_path_probe(&network->path);
}

/* If no probe passes, the best path is taken all the same, so that the case can say why it fails.
 */
static struct fm_network choose_network(struct draft *draft)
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

static void take_cpus(struct claim *claim, int near_node, struct fm_ledger *ledger)
{
	struct fm_placement *placement = claim->placement;

	claim->taken = (struct fm_cpu_set){fm_alloc(placement->threads, sizeof(struct fm_cpu)),
					   placement->threads};
	placement->cpus = fm_alloc(placement->threads, sizeof(*placement->cpus));
	for (uint32_t i = 0; i < placement->threads; i++) {
		claim->taken.cpus[i] =
			fm_ledger_take_cpu(ledger, placement->site, &claim->binding, near_node);
		placement->cpus[i] = claim->taken.cpus[i].number;
	}
}

/* A device is far if it is on another node than the CPUs. */
static void note_distance(struct draft *draft, const struct fm_placement *placement,
			  const char *place)
{
	const struct fm_layout *layout = &placement->site->layout;

	if (placement->distance >
	    fm_layout_distance(layout, placement->offer->node, placement->offer->node))
		fm_notice(&draft->request->notices, "far-device",
			  "%s on %s is %s, so data crosses between NUMA nodes; see `fabmark info` "
			  "for the choice of --cpus and --device",
			  placement->offer->device.name, placement->site->name, place);
}

static void note_efficiency_core(struct draft *draft, const struct claim *claim)
{
	for (size_t i = 0; i < claim->taken.count; i++)
		if (claim->taken.cpus[i].efficiency)
			fm_notice(&draft->request->notices, "efficiency-core",
				  "CPU %d of %s is an efficiency core, which is slower than its "
				  "performance cores; use fewer threads, or name those with --cpus",
				  claim->taken.cpus[i].number, claim->placement->site->name);
}

static void describe_placement(struct draft *draft, size_t index)
{
	const struct claim *claim = &draft->claims[index];
	struct fm_placement *placement = claim->placement;
	const struct fm_layout *layout = &placement->site->layout;
	const char *wish = draft->request->pinned ? NULL : fm_trial_wish(&draft->trial, index);
	const struct fm_offer *baseline =
		draft->request->beside ? draft->request->beside[index] : NULL;
	bool beside = baseline && fm_offers_share_port(placement->offer, baseline);
	char place[sizeof(placement->reason)];

	placement->node =
		layout->has_memory_policy ? layout->memory_node : claim->taken.cpus[0].node;
	placement->distance = FM_UNKNOWN;
	placement->device_named = wish != NULL;
	note_efficiency_core(draft, claim);
	if (!has_place(placement->offer)) {
		fm_copy(placement->reason, sizeof(placement->reason),
			"all agents are on one machine");
		if (wish && !fm_site_names_offer(placement->site, placement->offer, wish))
			fm_notice(&draft->request->notices, "device-ignored",
				  "%s uses no device, so --device %s does not apply",
				  placement->offer->provider, wish);
		return;
	}
	placement->distance =
		fm_layout_nearness(layout, &claim->taken, placement->offer->node).farthest;
	fm_layout_explain(layout, &claim->taken, placement->offer->node, place, sizeof(place));
	fm_print(placement->reason, sizeof(placement->reason), "%s: %s",
		 wish	  ? "named by --device"
		 : beside ? "the baseline's port"
		 : fm_site_port(placement->site, placement->offer)->named
			 ? "it has the address that was named"
			 : "the nearest on the fastest network that reaches its peers",
		 place);
	note_distance(draft, placement, place);
}

static void take_device(struct draft *draft, size_t index, const struct fm_offer *offer)
{
	struct claim *claim = &draft->claims[index];

	claim->placement->offer = offer;
	fm_ledger_take_device(draft->ledger, claim->placement);
	if (!claim->settled)
		take_cpus(claim, offer->node, draft->ledger);
	describe_placement(draft, index);
}

static void place_devices(struct draft *draft)
{
	struct fm_place_request *request = draft->request;

	if (request->pinned) {
		for (size_t i = 0; i < request->agent_count; i++)
			take_device(draft, i, request->pinned[i]);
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

static void mark_crowding(struct fm_place_request *request, struct fm_ledger *ledger)
{
	for (struct fm_placement *placement = request->placements;
	     placement < request->placements + request->agent_count; placement++) {
		for (uint32_t i = 0; i < placement->threads && !placement->crowded; i++) {
			unsigned threads =
				fm_ledger_threads_on(ledger, placement->site, placement->cpus[i]);

			placement->crowded = threads > 1;
			if (placement->crowded)
				fm_notice(&request->notices, "crowded",
					  "%u threads share CPU %d of %s and take turns, so the "
					  "figures show the scheduler too; use fewer agents or "
					  "threads, or allow more CPUs",
					  threads, placement->cpus[i], placement->site->name);
		}
	}
}

static bool spans_nodes(const struct fm_cpu_set *set)
{
	for (size_t i = 1; i < set->count; i++)
		if (set->cpus[i].node != set->cpus[0].node)
			return true;
	return false;
}

static int prepare(struct draft *draft, struct fm_place_request *request)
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
	}
	for (struct claim *claim = draft->claims; claim < draft->claims + request->agent_count;
	     claim++) {
		const struct fm_site *site = claim->placement->site;

		if (fm_layout_select(&site->layout, settings->cpus, &claim->binding,
				     &request->error)) {
			fm_error_locate(&request->error, "%s", site->name);
			return -1;
		}
		claim->settled = settings->cpus[0] || !spans_nodes(&claim->binding);
	}
	if (fm_device_list_parse(settings->device, &draft->devices, &request->error))
		return -1;

	struct fm_network network;

	return request->pinned ? 0 : fm_stack_choose(&draft->trial, &network, &request->error);
}

struct turn {
	struct claim *claim;
	size_t order;
};

static int tightest_first(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	if (a->claim->binding.count != b->claim->binding.count)
		return a->claim->binding.count < b->claim->binding.count ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static bool is_placeable(const struct draft *draft)
{
	return draft->request->error.fault == FM_NO_FAULT;
}

static void place_settled_cpus(const struct draft *drafts, size_t count, struct fm_ledger *ledger)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += drafts[i].request->agent_count;

	struct turn *turns = fm_alloc(total, sizeof(*turns));

	total = 0;
	for (const struct draft *draft = drafts; draft < drafts + count; draft++) {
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

static void free_draft(struct draft *draft)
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
	struct draft *drafts = fm_alloc(count, sizeof(*drafts));
	struct fm_ledger *ledger = fm_ledger_new();

	for (size_t i = 0; i < count; i++) {
		drafts[i].ledger = ledger;
		prepare(&drafts[i], &requests[i]);
	}
	place_settled_cpus(drafts, count, ledger);
	for (size_t i = 0; i < count; i++)
		if (is_placeable(&drafts[i]))
			place_devices(&drafts[i]);
	for (size_t i = 0; i < count; i++) {
		if (is_placeable(&drafts[i]))
			mark_crowding(&requests[i], ledger);
		free_draft(&drafts[i]);
	}
	fm_ledger_free(ledger);
	free(drafts);
}
