#include "topology/gpu_choice.h"

#include <stdlib.h>
#include <string.h>

#include "report/text.h"

struct turn {
	struct fm_place_request *request;
	const struct fm_claim *claim;
	struct fm_memory_wish wish;
	const struct fm_offer *offer; /* Its device, if that is settled; otherwise NULL. */
	size_t choices;		      /* How many GPUs meet its wish. */
	size_t order;
};

/* What a GPU costs an agent, weightiest first. */
enum { USERS, CARD, CPUS, OUT_OF_TURN, CRITERIA };

struct gpu_cost {
	int64_t of[CRITERIA];
};

const struct fm_pci_device *fm_placement_gpu(const struct fm_placement *placement)
{
	if (placement->gpu.type == FM_MEMORY_HOST)
		return NULL;
	return fm_pairing_gpu(&placement->site->pairing, placement->gpu.pci);
}

static int pair_cost(const struct fm_pairing *pairing, const struct fm_pci_device *gpu,
		     const struct fm_offer *offer)
{
	const struct fm_pci_device *card = fm_pairing_card(pairing, &offer->device);
	int path = gpu && card ? (int)fm_pci_path_between(gpu, card) : FM_PCI_SYS + 1;

	return 2 * path + !fm_pairing_joins(pairing, gpu, card);
}

int fm_placement_gpu_cost(const struct fm_placement *placement, const struct fm_offer *offer)
{
	const struct fm_pci_device *gpu = fm_placement_gpu(placement);

	return gpu ? pair_cost(&placement->site->pairing, gpu, offer) : 0;
}

void fm_placement_describe_gpu(struct fm_placement *placement, struct fm_notices *notices)
{
	const struct fm_site *site = placement->site;
	const struct fm_pci_device *gpu = fm_placement_gpu(placement);
	const struct fm_pci_device *own = fm_pairing_first_card(&site->pairing, gpu);
	enum fm_pci_path path = fm_pci_path_between(
		gpu, fm_pairing_card(&site->pairing, &placement->offer->device));

	fm_copy(placement->gpu_path, sizeof(placement->gpu_path), fm_pci_path_names[path]);
	if (own && fm_pci_path_between(gpu, own) < path)
		fm_notice(notices, "far-gpu",
			  "GPU %s on %s used %s (%s), although %s is nearer (%s); run `fabmark "
			  "info` to choose --memory and --device",
			  gpu->pci, site->name, placement->offer->device.name, placement->gpu_path,
			  own->name, fm_pci_path_names[fm_pci_path_between(gpu, own)]);
}

static bool meets(const struct fm_gpu *gpu, struct fm_memory_wish wish)
{
	return gpu->type == wish.type &&
	       (wish.ordinal == FM_ANY_GPU || gpu->ordinal == wish.ordinal);
}

static size_t count_meeting(const struct fm_gpus *gpus, struct fm_memory_wish wish)
{
	size_t count = 0;

	for (size_t i = 0; i < gpus->count; i++)
		count += meets(&gpus->items[i], wish);
	return count;
}

static const struct fm_offer *settled_offer(const struct fm_draft *draft, size_t index)
{
	const struct fm_place_request *request = draft->request;

	if (request->pinned)
		return request->pinned[index];
	if (draft->trial.stack && fm_trial_wish(&draft->trial, index))
		FM_FOR(offer, request->placements[index].site->offers)
			if (fm_trial_admits(&draft->trial, index, offer))
				return offer;
	return request->beside ? request->beside[index] : NULL;
}

static void refuse(const struct turn *turn)
{
	const struct fm_site *site = turn->claim->placement->site;
	const struct fm_gpus *gpus = &site->gpu_host->drivers;
	const char *type = fm_memory_type_names[turn->wish.type];
	size_t count = count_meeting(gpus, (struct fm_memory_wish){turn->wish.type, FM_ANY_GPU});

	if (count == 0)
		fm_error_set(&turn->request->error, FM_UNSUPPORTED, "%s: %s", site->name,
			     gpus->absent[turn->wish.type]);
	else
		fm_error_set(&turn->request->error, FM_UNSUPPORTED,
			     "%s: there is no GPU %s:%d, because the driver shows %zu GPU%s, "
			     "numbered from 0; `fabmark info` lists them",
			     site->name, type, turn->wish.ordinal, count, fm_plural(count));
}

/* Returns the new count, which is the old one if the request is refused. */
static size_t add_turns(const struct fm_draft *draft, struct turn *turns, size_t before)
{
	struct fm_place_request *request = draft->request;
	size_t count = before;

	for (size_t i = 0; !request->error.fault && i < request->agent_count; i++) {
		const struct fm_placement *placement = &request->placements[i];
		struct turn turn = {request, &draft->claims[i],
				    fm_memory_wish_of(request->settings->memory, placement->agent),
				    .order = count};

		if (turn.wish.type == FM_MEMORY_HOST || !placement->site->gpu_host)
			continue;
		turn.offer = settled_offer(draft, i);
		turn.choices = count_meeting(&placement->site->gpu_host->drivers, turn.wish);
		if (turn.choices == 0)
			refuse(&turn);
		turns[count++] = turn;
	}
	return request->error.fault ? before : count;
}

static int least_free_first(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	if (a->choices != b->choices)
		return a->choices < b->choices ? -1 : 1;
	if (!a->offer != !b->offer)
		return a->offer ? -1 : 1;
	if (a->claim->binding.count != b->claim->binding.count)
		return a->claim->binding.count < b->claim->binding.count ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

/* The set of agents on a GPU. It goes by PCI address, as each agent has its own ordinals. */
static json_t *users_of(json_t *users, const struct fm_site *site, const struct fm_gpu *gpu)
{
	struct fm_phrase key = fm_phrase("%s %s", site->layout.machine, gpu->pci);

	if (!json_object_get(users, key.text))
		json_object_set_new_nocheck(users, key.text, json_object());
	return json_object_get(users, key.text);
}

static struct gpu_cost cost_of(const struct turn *turn, json_t *users, const struct fm_gpu *gpu,
			       size_t position)
{
	const struct fm_claim *claim = turn->claim;
	const struct fm_site *site = claim->placement->site;
	const struct fm_pci_device *in_tree = fm_pairing_gpu(&site->pairing, gpu->pci);
	const json_t *agents = users_of(users, site, gpu);
	bool is_own = json_object_get(agents, fm_phrase("%u", claim->placement->agent).text);
	struct fm_nearness nearness =
		fm_layout_nearness(&site->layout, claim->settled ? &claim->taken : &claim->binding,
				   in_tree ? (int)in_tree->node : FM_UNKNOWN);

	return (struct gpu_cost){{
		[USERS] = is_own ? -1 : (int64_t)json_object_size(agents),
		[CARD] = turn->offer ? pair_cost(&site->pairing, in_tree, turn->offer) : 0,
		[CPUS] = nearness.cost_to_move,
		/* So that requests that are not placed together still agree. */
		[OUT_OF_TURN] =
			(int64_t)((position + turn->choices - site->local_rank % turn->choices) %
				  turn->choices),
	}};
}

static bool costs_less(const struct gpu_cost *a, const struct gpu_cost *b)
{
	size_t i = 0;

	while (i + 1 < CRITERIA && a->of[i] == b->of[i])
		i++;
	return a->of[i] < b->of[i];
}

static void take_gpu(const struct turn *turn, json_t *users)
{
	struct fm_placement *placement = turn->claim->placement;
	const struct fm_gpus *gpus = &placement->site->gpu_host->drivers;
	struct gpu_cost least = {{INT64_MAX}};
	size_t position = 0;

	for (const struct fm_gpu *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++) {
		if (!meets(gpu, turn->wish))
			continue;

		struct gpu_cost cost = cost_of(turn, users, gpu, position++);

		if (costs_less(&cost, &least)) {
			least = cost;
			placement->gpu = *gpu;
		}
	}
	json_object_set_new(users_of(users, placement->site, &placement->gpu),
			    fm_phrase("%u", placement->agent).text, json_true());
}

static void note_sharing(const struct turn *turn, json_t *users)
{
	const struct fm_placement *placement = turn->claim->placement;
	size_t agents = json_object_size(users_of(users, placement->site, &placement->gpu));

	if (agents > 1 && turn->wish.ordinal == FM_ANY_GPU)
		fm_notice(&turn->request->notices, "shared-gpu",
			  "%zu agents share GPU %s of %s and its PCIe link, because they have too "
			  "few GPUs to choose from",
			  agents, placement->gpu.pci, placement->site->name);
}

void fm_drafts_choose_gpus(const struct fm_draft *drafts, size_t count)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += drafts[i].request->agent_count;

	struct turn *turns = fm_alloc(total, sizeof(*turns));
	json_t *users = json_object();

	total = 0;
	for (size_t i = 0; i < count; i++)
		total = add_turns(&drafts[i], turns, total);
	qsort(turns, total, sizeof(*turns), least_free_first);
	for (size_t i = 0; i < total; i++)
		take_gpu(&turns[i], users);
	for (size_t i = 0; i < total; i++)
		note_sharing(&turns[i], users);
	json_decref(users);
	free(turns);
}

int fm_request_choose_gpus(struct fm_place_request *request)
{
	struct fm_draft draft = {request,
				 .claims = fm_alloc(request->agent_count, sizeof(*draft.claims))};

	for (size_t i = 0; !request->error.fault && i < request->agent_count; i++) {
		const struct fm_site *site = request->placements[i].site;

		draft.claims[i].placement = &request->placements[i];
		if (fm_layout_select(&site->layout, request->settings->cpus,
				     &draft.claims[i].binding, &request->error))
			fm_error_locate(&request->error, "%s", site->name);
	}
	fm_drafts_choose_gpus(&draft, 1);
	for (size_t i = 0; i < request->agent_count; i++)
		free(draft.claims[i].binding.cpus);
	free(draft.claims);
	return request->error.fault ? -1 : 0;
}
