#include "topology/stack.h"

#include <stdlib.h>
#include <string.h>

bool fm_stack_is_asked_for(const struct fm_trial *trial, const struct fm_offer *offer)
{
	const struct fm_settings *settings = trial->party->settings;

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

/* The first site's best stack that is worse than trial->stack and can do what is asked. */
static const struct fm_offer *next_stack(const struct fm_trial *trial)
{
	const struct fm_party *party = trial->party;
	const struct fm_offers *offers = &party->seats[0].site->offers;
	const struct fm_offer *best = NULL;

	for (size_t i = 0; i < offers->count; i++) {
		const struct fm_offer *offer = &offers->items[i];

		if (fm_stack_is_asked_for(trial, offer) &&
		    (offer->ops & party->ops) == party->ops &&
		    (!trial->stack || compare_stacks(trial->stack, offer) < 0) &&
		    (!best || compare_stacks(offer, best) < 0))
			best = offer;
	}
	return best;
}

static void note_fallbacks(const struct fm_trial *trial, const struct fm_trial *best,
			   struct fm_notices *notices)
{
	const struct fm_settings *settings = trial->party->settings;
	char name[sizeof(settings->provider)];
	struct fm_error why;

	fm_stack_name(trial->stack->provider, name, sizeof(name));
	if (trial->stack->layered && !strpbrk(settings->provider, "+;"))
		fm_notice(
			notices, "layered",
			"ran on %s: only with that utility layer does %.*s have this endpoint type "
			"and operation",
			name, (int)strcspn(name, "+"), name);
	if (best->stack->medium == FM_MEDIUM_RDMA && trial->stack->medium != FM_MEDIUM_RDMA &&
	    !settings->device[0]) {
		fm_stack_refuse(best, &why);
		fm_notice(notices, "fallback", "ran on %s, not on RDMA: %s", name, why.text);
	}
}

int fm_stack_choose(struct fm_trial *trial, struct fm_notices *notices, struct fm_error *error)
{
	trial->stack = NULL;
	trial->stack = next_stack(trial);

	struct fm_trial best = *trial;

	for (; trial->stack; trial->stack = next_stack(trial)) {
		if (fm_trial_is_usable(trial)) {
			note_fallbacks(trial, &best, notices);
			return 0;
		}
		/* That memory does not span hosts explains little when another stack failed too. */
		if (best.stack->medium == FM_MEDIUM_MEMORY)
			best = *trial;
	}
	return fm_stack_refuse(&best, error);
}

struct stack_list {
	struct fm_stack *stacks;
	size_t count;
	struct fm_party party;
	struct fm_device_list devices;
	const struct fm_settings *settings;
};

static void consider(struct stack_list *list, const char *provider)
{
	struct fm_settings settings = *list->settings;
	struct fm_trial trial = {&list->party, &list->devices, provider, NULL};
	struct fm_stack stack = {0};
	struct fm_notices ignored = {0};
	struct fm_error error;

	fm_stack_name(provider, stack.name, sizeof(stack.name));
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->stacks[i].name, stack.name) == 0)
			return;
	fm_copy(settings.provider, sizeof(settings.provider), stack.name);
	list->party.settings = &settings;
	if (fm_stack_choose(&trial, &ignored, &error))
		fm_copy(stack.reason, sizeof(stack.reason), error.text);
	stack.offer = trial.stack;
	list->party.settings = NULL;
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
	struct fm_seat *seats = fm_alloc(site_count, sizeof(*seats));
	struct stack_list list = {
		.stacks = fm_alloc(0, sizeof(struct fm_stack)),
		.party = {.ops = FM_OP_BIT(FM_OP_SEND), .seats = seats, .seat_count = site_count},
		.settings = settings,
	};
	struct fm_error malformed;

	/* fm_place reports a malformed list, when a stack is used. */
	if (fm_device_list_parse(settings->device, &list.devices, &malformed))
		list.devices.count = 0;
	for (size_t i = 0; i < site_count; i++)
		seats[i] = (struct fm_seat){.site = sites[i], .agent = (uint32_t)i};
	for (size_t i = 0; i < site_count; i++)
		consider_site(&list, sites[i]);
	qsort(list.stacks, list.count, sizeof(*list.stacks), usable_and_best_first);
	free(seats);
	*count = list.count;
	return list.stacks;
}
