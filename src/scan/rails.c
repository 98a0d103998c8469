/* Chooses the rails of a scan. */
#include "scan/rails.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/pairs.h"
#include "scan/live_sites.h"

enum { PROBED_PAIRS = 3, MAX_VOTERS = 15 };

static const struct fm_offer **by_agent(const struct fm_session *session,
					const struct fm_offer *const *by_live_host)
{
	const struct fm_offer **offers =
		fm_alloc(fm_session_size(session), sizeof(const struct fm_offer *));

	for (uint32_t agent = 0; agent < fm_session_size(session); agent++)
		if (!fm_session_loss(session, agent))
			offers[agent] = *by_live_host++;
	return offers;
}

/* In place of a reason, for a rail whose ports are explained one by one. */
static const char no_reason[] = "-";

static void leave_out(struct fm_rail_ports *rail, const char *why)
{
	fm_copy(rail->failure, sizeof(rail->failure), why);
}

/* Every rail but the loopback one. One that is not worth scanning has a failure. */
static struct fm_rail_list list_rails(const struct fm_session *session,
				      const struct fm_live_sites *sites,
				      const struct fm_offer *stack)
{
	struct fm_rail_list all = fm_rails_match(sites->items, sites->count, stack);
	struct fm_rail_list kept = {fm_alloc(all.count, sizeof(*kept.items)), 0};

	/* Before any question to the agents, during which one may be lost. */
	for (size_t i = 0; i < all.count; i++) {
		if (all.items[i].model->loopback)
			continue;
		kept.items[kept.count] = all.items[i];
		kept.items[kept.count++].offers = by_agent(session, all.items[i].offers);
	}
	for (size_t i = 0, next = 0; i < all.count; i++)
		if (!all.items[i].model->loopback)
			leave_out(&kept.items[next++],
				  fm_live_sites_share(sites, &all.items[i]) ? "" : no_reason);
	fm_rail_list_free(&all);
	return kept;
}

/* A real network that is dead is a fault. A bridge on each host that joins nothing is none. */
static bool leads_nowhere(const struct fm_session *session, const struct fm_rail_ports *rail)
{
	uint32_t *holders = fm_alloc(fm_session_size(session), sizeof(*holders));
	size_t count = 0, local = 0;

	for (uint32_t agent = 0; agent < fm_session_size(session); agent++) {
		if (!rail->offers[agent] || !rail->offers[agent]->up)
			continue;

		const struct fm_survey_port *port =
			fm_survey_port_of(fm_session_summary(session, agent),
					  fm_offer_label(rail->offers[agent]).text);

		holders[count++] = agent;
		local += port && port->may_be_local;
	}

	bool silent = count >= 2 && local == count;

	/* Pairs that are spread over the hosts, since any one host may be the broken one. */
	for (size_t i = 0, tries = count > 2 ? PROBED_PAIRS : 1; silent && i < tries; i++) {
		uint32_t a = holders[i * count / tries],
			 b = holders[(i * count / tries + 1) % count];
		const struct fm_site *pair[] = {fm_session_site(session, a),
						fm_session_site(session, b)};

		silent = fm_sites_share_host(pair[0], pair[1]) ||
			 !fm_sites_exchange_data(pair, (const struct fm_offer *[]){
							       rail->offers[a], rail->offers[b]});
	}
	free(holders);
	return silent;
}

static bool has_port(const struct fm_session *session, const struct fm_rail_ports *rail,
		     const struct fm_site *site, const struct fm_offer *offer)
{
	for (uint32_t agent = 0; offer && !offer->loopback && agent < fm_session_size(session);
	     agent++)
		if (rail->offers[agent] && fm_session_site(session, agent) == site)
			return fm_offers_share_port(rail->offers[agent], offer);
	return false;
}

/* Such an address is no rail: the kernel routes it through any card. */
static bool is_on_lo(const struct fm_rail_ports *rail)
{
	return strcmp(rail->model->device.interface, "lo") == 0;
}

/* The rail that placement picks for most of some hosts, or NULL if it picks none of these. */
static struct fm_rail_ports *find_default(const struct fm_session *session,
					  const struct fm_live_sites *sites,
					  const struct fm_settings *settings,
					  const struct fm_rail_list *list)
{
	size_t voters = FM_MIN(sites->count, (size_t)MAX_VOTERS), most = 0;
	const struct fm_offer *votes[MAX_VOTERS];
	struct fm_rail_ports *elected = NULL;

	for (size_t i = 0; i < voters; i++)
		votes[i] = fm_live_sites_vote(sites, i * sites->count / voters, settings);
	for (struct fm_rail_ports *rail = list->items; rail < list->items + list->count; rail++) {
		size_t count = 0;

		for (size_t i = 0; i < voters; i++)
			count += has_port(session, rail, sites->items[i * sites->count / voters],
					  votes[i]);
		if (count > most && !*rail->failure) {
			most = count;
			elected = rail;
		}
	}
	return elected && !is_on_lo(elected) ? elected : NULL;
}

static void leave_out_slow(const struct fm_session *session, struct fm_rail_list *list,
			   struct fm_rail_ports *usual)
{
	const struct fm_site **sites =
		fm_alloc(fm_session_size(session), sizeof(const struct fm_site *));
	struct fm_rail_list judged = {fm_alloc(list->count, sizeof(*list->items)), list->count};

	for (uint32_t agent = 0; agent < fm_session_size(session); agent++)
		sites[agent] = fm_session_site(session, agent);
	memcpy(judged.items, list->items, list->count * sizeof(*list->items));
	fm_rails_find_fast(&judged, sites, fm_session_size(session));
	for (size_t i = 0; i < list->count; i++)
		if (&list->items[i] != usual && !*list->items[i].failure &&
		    *judged.items[i].failure)
			fm_print(
				list->items[i].failure, sizeof(list->items[i].failure),
				"it is not part of the fast fabric (%s); name it with --device, or "
				"use --all-devices",
				judged.items[i].failure);
	usual->is_default = true;
	free(judged.items);
	free((void *)sites);
}

static size_t count_scanned(const struct fm_rail_list *list)
{
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++)
		count += !*list->items[i].failure;
	return count;
}

static void choose_afresh(const struct fm_session *session, const struct fm_live_sites *sites,
			  const struct fm_settings *settings, struct fm_rail_list *list)
{
	bool all_devices = fm_session_options(session)->all_devices;
	struct fm_rail_ports *usual =
		all_devices ? NULL : find_default(session, sites, settings, list);

	for (struct fm_rail_ports *rail = list->items; rail < list->items + list->count; rail++)
		if (!all_devices && (!usual || is_on_lo(rail)))
			leave_out(rail, no_reason);
		else if (rail != usual && !*rail->failure && leads_nowhere(session, rail))
			leave_out(rail, "it is a bridge or the like, and no data passes through it "
					"to the other hosts");
	if (!usual)
		return;
	leave_out_slow(session, list, usual);
	/* The only rail has no name, and placement picks its devices. */
	if (count_scanned(list) == 1)
		leave_out(usual, no_reason);
}

/* A saved rail is scanned even if it is down. Returns false if these hosts have none of them. */
static bool choose_as_saved(const struct fm_result *saved, struct fm_rail_list *list,
			    struct fm_texts *missing)
{
	bool *wanted = fm_alloc(list->count, sizeof(*wanted));
	bool any = false;

	FM_FOR(reference, saved->verdict->references) {
		size_t i = 0;

		while (i < list->count &&
		       (wanted[i] || strcmp(list->items[i].name.text, reference->rail) != 0))
			i++;
		if (i < list->count)
			any = wanted[i] = true;
		else
			fm_texts_add(missing, reference->rail);
	}
	for (size_t i = 0; any && i < list->count; i++) {
		struct fm_rail_ports *rail = &list->items[i];

		if (wanted[i] || !*rail->failure)
			leave_out(rail, wanted[i] ? "" : "the saved scan did not have it");
		rail->is_default = wanted[i] && fm_result_rail_is_default(saved, rail->name.text);
	}
	free(wanted);
	return any;
}

/* NULL unless this is a replay that asks for no other devices than the saved scan did. */
static const struct fm_result *saved_scan(const struct fm_options *options)
{
	const struct fm_result *saved = options->replayed;

	if (!saved || !saved->verdict || saved->verdict->references.count == 0)
		return NULL;
	return json_is_true(json_object_get(saved->settings, FM_KEY(fm_options, all_devices))) ==
			       options->all_devices
		       ? saved
		       : NULL;
}

static int by_name(const void *left, const void *right)
{
	const struct fm_rail_ports *a = left, *b = right;

	return strverscmp(a->name.text, b->name.text);
}

static void sort_out(struct fm_rail_list *list, struct fm_scan_rails *rails)
{
	rails->scanned.items = fm_alloc(list->count, sizeof(*list->items));
	rails->left_out.items = fm_alloc(list->count, sizeof(*list->items));
	for (struct fm_rail_ports *rail = list->items; rail < list->items + list->count; rail++) {
		struct fm_rail_list *to = *rail->failure ? &rails->left_out : &rails->scanned;

		if (strcmp(rail->failure, no_reason) == 0)
			free((void *)rail->offers);
		else
			to->items[to->count++] = *rail;
	}
	qsort(rails->scanned.items, rails->scanned.count, sizeof(*list->items), by_name);
	free(list->items);
}

struct fm_scan_rails fm_scan_choose_rails(const struct fm_session *session,
					  const struct fm_options *options,
					  struct fm_settings *settings)
{
	struct fm_live_sites sites = fm_live_sites_of(session);
	const struct fm_offer *stack =
		sites.count >= 2 ? fm_live_sites_elect(&sites, settings) : NULL;
	const struct fm_result *saved = saved_scan(options);
	bool saved_had_one = saved && !*saved->verdict->references.items->rail;
	struct fm_scan_rails rails = {0};

	if (stack) {
		fm_stack_name(stack->provider, settings->provider, sizeof(settings->provider));
		settings->endpoint = stack->endpoint;
		if (!fm_options_given(options, "size") && stack->max_message > 0)
			settings->size = FM_MIN(settings->size, stack->max_message);
	}
	if (stack && !*settings->device && !saved_had_one &&
	    (options->all_devices || saved ||
	     (!stack->loopback && stack->medium != FM_MEDIUM_MEMORY))) {
		struct fm_rail_list list = list_rails(session, &sites, stack);

		if (!saved || !choose_as_saved(saved, &list, &rails.missing))
			choose_afresh(session, &sites, settings, &list);
		sort_out(&list, &rails);
	}
	free(sites.items);
	return rails;
}

void fm_scan_rails_free(struct fm_scan_rails *rails)
{
	fm_rail_list_free(&rails->scanned);
	fm_rail_list_free(&rails->left_out);
	fm_texts_free(&rails->missing);
}
