#include "topology/draft.h"

static bool has_place(const struct fm_offer *offer)
{
	return !offer->loopback && offer->medium != FM_MEDIUM_MEMORY;
}

/* A device is far if it is on another node than the CPUs. */
static void note_distance(struct fm_draft *draft, const struct fm_placement *placement,
			  const char *place)
{
	const struct fm_layout *layout = &placement->site->layout;

	if (placement->distance >
	    fm_layout_distance(layout, placement->offer->node, placement->offer->node))
		fm_notice(&draft->request->notices, "far-device",
			  "%s on %s is %s, so data crosses between NUMA nodes; run `fabmark info` "
			  "to choose --cpus and --device",
			  placement->offer->device.name, placement->site->name, place);
}

static void note_efficiency_core(struct fm_draft *draft, const struct fm_claim *claim)
{
	for (size_t i = 0; i < claim->taken.count; i++)
		if (claim->taken.cpus[i].efficiency)
			fm_notice(&draft->request->notices, "efficiency-core",
				  "CPU %d of %s is an efficiency core, which is slower than its "
				  "performance cores; use fewer threads, or name those with --cpus",
				  claim->taken.cpus[i].number, claim->placement->site->name);
}

/* A rail's buffers stay beside its card even if its CPU could not. */
static int node_for_buffers(const struct fm_draft *draft, const struct fm_claim *claim)
{
	const struct fm_placement *placement = claim->placement;

	if (placement->site->layout.has_memory_policy)
		return placement->site->layout.memory_node;
	if (draft->request->is_rail && placement->offer->node != FM_UNKNOWN)
		return placement->offer->node;
	return claim->taken.cpus[0].node;
}

static const char *why_chosen(const struct fm_draft *draft, size_t index)
{
	const struct fm_place_request *request = draft->request;
	const struct fm_placement *placement = &request->placements[index];
	const struct fm_offer *baseline = request->beside ? request->beside[index] : NULL;

	if (request->is_rail)
		return "chosen by --rails";
	if (placement->device_named)
		return "named by --device";
	if (baseline && fm_offers_share_port(placement->offer, baseline))
		return "the baseline's port";
	if (fm_site_port(placement->site, placement->offer)->named)
		return "it has the address that was named";
	if (placement->offer->medium == FM_MEDIUM_RDMA && fm_placement_gpu(placement))
		return "the nearest to its GPU on the fastest network";
	return "the nearest on the fastest network that reaches its peers";
}

void fm_draft_describe(struct fm_draft *draft, size_t index)
{
	const struct fm_claim *claim = &draft->claims[index];
	struct fm_placement *placement = claim->placement;
	const struct fm_layout *layout = &placement->site->layout;
	const char *wish = draft->request->pinned ? NULL : fm_trial_wish(&draft->trial, index);
	char place[sizeof(placement->reason)];

	placement->cpus = fm_alloc(placement->threads, sizeof(*placement->cpus));
	for (uint32_t i = 0; i < placement->threads; i++)
		placement->cpus[i] = claim->taken.cpus[i].number;
	placement->node = node_for_buffers(draft, claim);
	placement->distance = FM_UNKNOWN;
	placement->device_named = wish || draft->request->is_rail;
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
	fm_print(placement->reason, sizeof(placement->reason), "%s: %s", why_chosen(draft, index),
		 place);
	note_distance(draft, placement, place);
}

static void mark_cpu(struct fm_draft *draft, struct fm_placement *placement, int cpu)
{
	unsigned threads = fm_ledger_threads_on(draft->ledger, placement->site, cpu);

	if (threads < 2)
		return;
	/* A thread that sleeps can wait for only one rail. */
	if (placement->threads == 1 && draft->request->settings->wait == FM_WAIT_POLL &&
	    fm_ledger_has_one_owner(draft->ledger, placement->site, cpu)) {
		placement->thread_rails = threads;
		fm_notice(
			&draft->request->notices, "rails-share-thread",
			"one thread on CPU %d of %s serves %u rails, because there are fewer CPUs "
			"than rails; it may limit their total",
			cpu, placement->site->name, threads);
		return;
	}
	placement->crowded = true;
	fm_notice(&draft->request->notices, "crowded",
		  "%u threads share CPU %d of %s and take turns, so the figures include scheduling "
		  "delays; use fewer agents or threads, or allow more CPUs",
		  threads, cpu, placement->site->name);
}

void fm_draft_mark_crowding(struct fm_draft *draft)
{
	struct fm_place_request *request = draft->request;

	for (struct fm_placement *placement = request->placements;
	     placement < request->placements + request->agent_count; placement++)
		for (uint32_t i = 0; i < placement->threads; i++)
			mark_cpu(draft, placement, placement->cpus[i]);
}
