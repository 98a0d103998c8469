#include "topology/stack.h"

#include <stdlib.h>
#include <string.h>

bool fm_stack_is_asked_for(const struct fm_trial *trial, const struct fm_offer *offer)
{
	const struct fm_settings *settings = trial->request->settings;

	/* Rails are devices, so they rule out shared memory unless it is named. */
	if (settings->rails[0] && !settings->provider[0] && offer->medium == FM_MEDIUM_MEMORY)
		return false;
	return (!trial->exact || strcmp(trial->exact, offer->provider) == 0) &&
	       (!settings->provider[0] || fm_offer_matches(offer, settings->provider)) &&
	       (settings->endpoint == FM_ENDPOINT_AUTO || settings->endpoint == offer->endpoint);
}

/* 0 only for offers of one stack and endpoint type. */
static int compare_stacks(const struct fm_offer *a, const struct fm_offer *b)
{
	if (a->preference != b->preference)
		return a->preference < b->preference ? -1 : 1;
	if (a->layered != b->layered)
		return a->layered ? 1 : -1;
	if (a->endpoint != b->endpoint)
		return a->endpoint < b->endpoint ? -1 : 1;
	return strcmp(a->provider, b->provider);
}

const struct fm_offer *fm_stack_next(const struct fm_trial *trial)
{
	const struct fm_place_request *request = trial->request;
	const struct fm_offers *offers = &request->placements[0].site->offers;
	const struct fm_offer *best = NULL;

	for (size_t i = 0; i < offers->count; i++) {
		const struct fm_offer *offer = &offers->items[i];

		if (fm_stack_is_asked_for(trial, offer) &&
		    (offer->ops & request->ops) == request->ops &&
		    (!trial->stack || compare_stacks(trial->stack, offer) < 0) &&
		    (!best || compare_stacks(offer, best) < 0))
			best = offer;
	}
	return best;
}

/* Avoids route queries for a stack that cannot win. */
static bool has_port_above(const struct fm_trial *trial, uint64_t speed)
{
	const struct fm_offers *offers = &trial->request->placements[0].site->offers;

	for (size_t i = 0; i < offers->count; i++)
		if (offers->items[i].link_speed > speed && fm_trial_fits(trial, &offers->items[i]))
			return true;
	return false;
}

/* A worse stack wins only on another port that is known to be faster, and is no less asked for. */
static void look_for_faster(struct fm_trial *trial, struct fm_network *network)
{
	struct fm_trial worse = *trial;
	struct fm_network other;

	while (network->path.speed > 0 && (worse.stack = fm_stack_next(&worse))) {
		if (has_port_above(&worse, network->path.speed) &&
		    fm_network_choose(&worse, &other) && other.path.speed > network->path.speed &&
		    other.unasked <= network->unasked &&
		    !fm_offers_share_port(other.path.ends[0].port->offer,
					  network->path.ends[0].port->offer)) {
			trial->stack = worse.stack;
			*network = other;
		}
	}
}

int fm_stack_choose(struct fm_trial *trial, struct fm_network *network, struct fm_error *error)
{
	trial->stack = NULL;
	trial->stack = fm_stack_next(trial);

	struct fm_trial best = *trial;

	for (; trial->stack; trial->stack = fm_stack_next(trial)) {
		if (fm_network_choose(trial, network)) {
			look_for_faster(trial, network);
			return 0;
		}
		/* Another stack's refusal says more than that memory does not span hosts. */
		if (best.stack->medium == FM_MEDIUM_MEMORY)
			best = *trial;
	}
	return fm_stack_refuse(&best, error);
}

struct stack_list {
	struct fm_stack *stacks;
	size_t count;
	struct fm_place_request request;
	struct fm_device_list devices;
	const struct fm_settings *settings;
};

static void consider(struct stack_list *list, const char *provider)
{
	struct fm_settings settings = *list->settings;
	struct fm_trial trial = {
		.request = &list->request, .devices = &list->devices, .exact = provider};
	struct fm_stack stack = {0};
	struct fm_network network;
	struct fm_error error;

	fm_stack_name(provider, stack.name, sizeof(stack.name));
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->stacks[i].name, stack.name) == 0)
			return;
	fm_copy(settings.provider, sizeof(settings.provider), stack.name);
	list->request.settings = &settings;
	if (fm_stack_choose(&trial, &network, &error))
		fm_copy(stack.reason, sizeof(stack.reason), error.text);
	stack.offer = trial.stack;
	list->request.settings = NULL;
	list->stacks = fm_resize(list->stacks, list->count + 1, sizeof(stack));
	list->stacks[list->count++] = stack;
}

static int usable_and_best_first(const void *left, const void *right)
{
	const struct fm_stack *a = left, *b = right;

	if (a->offer && b->offer)
		return compare_stacks(a->offer, b->offer);
	if (a->offer || b->offer)
		return a->offer ? -1 : 1;
	return strcmp(a->name, b->name);
}

static void consider_site(struct stack_list *list, const struct fm_site *site)
{
	for (size_t i = 0; i < site->offers.count; i++)
		consider(list, site->offers.items[i].provider);
	for (size_t i = 0; i < json_array_size(site->absent); i++) {
		const char *provider;

		if (json_unpack(json_array_get(site->absent, i), "{ss}", "provider", &provider) ==
		    0)
			consider(list, provider);
	}
}

struct fm_stack *fm_list_stacks(const struct fm_site *const *sites, size_t site_count,
				const struct fm_settings *settings, size_t *count)
{
	struct fm_placement *placements = fm_alloc(site_count, sizeof(*placements));
	struct stack_list list = {
		.stacks = fm_alloc(0, sizeof(struct fm_stack)),
		.request = {.ops = FM_OP_BIT(FM_OP_SEND),
			    .placements = placements,
			    .agent_count = site_count},
		.settings = settings,
	};
	struct fm_error malformed;

	/* fm_place reports a malformed list, when a stack is used. */
	if (fm_device_list_parse(settings->device, &list.devices, &malformed))
		list.devices.count = 0;
	for (size_t i = 0; i < site_count; i++)
		placements[i] = (struct fm_placement){.site = sites[i], .agent = (uint32_t)i};
	for (size_t i = 0; i < site_count; i++)
		consider_site(&list, sites[i]);
	qsort(list.stacks, list.count, sizeof(*list.stacks), usable_and_best_first);
	free(placements);
	*count = list.count;
	return list.stacks;
}
