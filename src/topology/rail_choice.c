/* From the value of --rails to the rails that a case runs on. */
#include <stdlib.h>
#include <string.h>

#include "topology/gpu_choice.h"
#include "topology/rail_fabric.h"
#include "topology/rail_wish.h"
#include "topology/stack.h"
#include "topology/words.h"

struct choice {
	struct fm_place_request *request;
	struct fm_rail_wish wish;
	const struct fm_offer *best; /* The first site's port in a run without rails. */
	struct fm_rail_candidate *candidates;
	size_t count;
	struct fm_rail_list chosen; /* It takes over their offers. */
};

/* Chooses as --device would. Returns -1 with the request's error if no stack joins the agents. */
static int choose_stack(struct choice *choice, const char *device)
{
	struct fm_place_request *request = choice->request;
	struct fm_device_list devices = {.items = {{"", device}}, .count = device != NULL};
	struct fm_trial trial = {.request = request, .devices = &devices};
	struct fm_network network;

	if (fm_stack_choose(&trial, &network, &request->error))
		return -1;
	request->error.fault = FM_NO_FAULT;
	choice->best = network.path.ends[0].port->offer;
	fm_choice_explain_stack(&trial, &network, &request->notices);
	return 0;
}

/* The first named rail that works decides the stack. */
static int choose_any_stack(struct choice *choice)
{
	for (size_t i = 0; i < choice->wish.name_count; i++)
		if (choose_stack(choice, choice->wish.names[i]) == 0)
			return 0;
	return choose_stack(choice, NULL);
}

static void add_rail(struct choice *choice, struct fm_rail_ports rail)
{
	struct fm_rail_list *list = &choice->chosen;

	list->items = fm_resize(list->items, list->count + 1, sizeof(rail));
	list->items[list->count++] = rail;
}

static void take(struct choice *choice, struct fm_rail_candidate *candidate)
{
	add_rail(choice, candidate->ports);
	candidate->ports.offers = NULL;
}

/* The names of the fast fabric's rails, or of the others with their reasons. */
static struct fm_words list_candidates(const struct choice *choice, bool outside)
{
	struct fm_words words = {""};

	for (const struct fm_rail_candidate *rail = choice->candidates;
	     rail < choice->candidates + choice->count; rail++) {
		if (outside && rail->outside)
			fm_words_add(&words, "%s (%s)", rail->ports.name.text, rail->outside);
		else if (!outside && !rail->outside)
			fm_words_add(&words, "%s", rail->ports.name.text);
	}
	return words;
}

/* Ends an error with what there is. */
static int show_rails(const struct choice *choice)
{
	struct fm_error *error = &choice->request->error;
	struct fm_words others = list_candidates(choice, true);
	struct fm_words rails = list_candidates(choice, false);

	fm_error_advise(error, "its rails are: %s", fm_words_or_none(&rails));
	if (*others.text)
		fm_error_advise(error, "these are used only if named: %s", others.text);
	return -1;
}

static struct fm_rail_candidate *find_named(const struct choice *choice, const char *name)
{
	const struct fm_place_request *request = choice->request;

	for (size_t site = 0; site < request->agent_count; site++) {
		for (size_t i = 0; i < choice->count; i++) {
			const struct fm_offer *offer = choice->candidates[i].ports.offers[site];

			if (offer &&
			    fm_site_names_offer(request->placements[site].site, offer, name))
				return &choice->candidates[i];
		}
	}
	return NULL;
}

/* An interface that is down everywhere has no offer, but it is still a rail that failed. */
static int take_unknown(struct choice *choice, const char *name)
{
	struct fm_place_request *request = choice->request;
	const struct fm_site *site = request->placements[0].site;
	struct fm_words stack = fm_words_of_stack(choice->best);
	struct fm_rail_ports rail = {0};

	if (!fm_site_has_interface(site, name)) {
		fm_error_set(&request->error, FM_UNSUPPORTED, "%s has no rail %.64s", stack.text,
			     name);
		return show_rails(choice);
	}
	fm_copy(rail.name.text, sizeof(rail.name.text), name);
	fm_print(rail.failure, sizeof(rail.failure),
		 "it is down or has no address on %s, or %s cannot use it", site->name, stack.text);
	add_rail(choice, rail);
	return 0;
}

static int take_named(struct choice *choice)
{
	struct fm_rail_candidate *found[FM_MAX_RAILS];
	const struct fm_rail_wish *wish = &choice->wish;

	for (size_t i = 0; i < wish->name_count; i++) {
		found[i] = find_named(choice, wish->names[i]);
		for (size_t earlier = 0; found[i] && earlier < i; earlier++)
			if (found[earlier] == found[i])
				return fm_fail(&choice->request->error, FM_BAD_INPUT,
					       "--rails names one port twice, as %.64s and %.64s",
					       wish->names[earlier], wish->names[i]);
	}
	for (size_t i = 0; i < wish->name_count; i++) {
		if (found[i])
			take(choice, found[i]);
		else if (take_unknown(choice, wish->names[i]))
			return -1;
	}
	return 0;
}

enum { FAILED, OFF_BASELINE, SLOWNESS, FROM_GPU, DISTANCE, CRITERIA };

struct standing {
	struct fm_rail_candidate *rail;
	double of[CRITERIA]; /* Lower is better. */
};

static int best_first(const void *left, const void *right)
{
	const struct standing *a = left, *b = right;

	for (size_t i = 0; i < CRITERIA; i++)
		if (a->of[i] != b->of[i])
			return a->of[i] < b->of[i] ? -1 : 1;
	return a->rail < b->rail ? -1 : 1;
}

static struct standing standing_of(const struct fm_place_request *request,
				   const struct fm_cpu_set *cpus, struct fm_rail_candidate *rail)
{
	const struct fm_layout *layout = &request->placements[0].site->layout;
	const struct fm_offer *offer = rail->ports.offers[0];
	const struct fm_offer *beside = request->beside ? request->beside[0] : NULL;

	if (*rail->ports.failure)
		return (struct standing){rail, {[FAILED] = 1}};
	return (struct standing){
		rail,
		{[OFF_BASELINE] = beside && !fm_offers_share_port(offer, beside),
		 [SLOWNESS] = -(double)rail->speed,
		 [FROM_GPU] = fm_placement_gpu_cost(request->placements, offer),
		 [DISTANCE] = (double)fm_layout_nearness(layout, cpus, offer->node).cost_to_move}};
}

/* Marks as spare all but the best `wanted` of the fast fabric, as seen from the first site. */
static int rank_fabric(struct choice *choice, size_t wanted, bool *spare)
{
	struct fm_place_request *request = choice->request;
	const struct fm_site *site = request->placements[0].site;
	struct fm_cpu_set cpus;
	size_t count = 0;

	if (fm_layout_select(&site->layout, request->settings->cpus, &cpus, &request->error)) {
		fm_error_locate(&request->error, "%s", site->name);
		return -1;
	}

	struct standing *standings = fm_alloc(choice->count, sizeof(*standings));

	for (size_t i = 0; i < choice->count; i++)
		if (!choice->candidates[i].outside)
			standings[count++] = standing_of(request, &cpus, &choice->candidates[i]);
	qsort(standings, count, sizeof(*standings), best_first);
	for (size_t i = wanted; wanted > 0 && i < count; i++)
		spare[standings[i].rail - choice->candidates] = true;
	free(standings);
	free(cpus.cpus);
	if (count >= FM_MAX(wanted, 1U))
		return 0;
	fm_error_set(&request->error, FM_UNSUPPORTED,
		     "%s has %zu rail%s here, too few for --rails %s",
		     fm_words_of_stack(choice->best).text, count, fm_plural(count),
		     request->settings->rails);
	return show_rails(choice);
}

static int take_fabric(struct choice *choice)
{
	bool *spare = fm_alloc(choice->count, sizeof(*spare));
	struct fm_words others = list_candidates(choice, true);
	int status = rank_fabric(choice, choice->wish.count, spare);

	for (size_t i = 0; status == 0 && i < choice->count; i++) {
		struct fm_rail_candidate *rail = &choice->candidates[i];

		if (spare[i] && *rail->ports.failure)
			fm_words_add(&others, "%s (%.100s)", rail->ports.name.text,
				     rail->ports.failure);
		if (!spare[i] && !rail->outside)
			take(choice, rail);
	}
	if (status == 0 && *others.text)
		fm_notice(&choice->request->notices, "rails-left-out", "--rails %s left out %s",
			  choice->request->settings->rails, others.text);
	free(spare);
	return status;
}

static bool answers_probe(const struct fm_place_request *request, const struct fm_rail_ports *rail)
{
	size_t remote = fm_request_remote(request);
	const struct fm_site *near = request->placements[0].site;
	const struct fm_site *far = request->placements[remote].site;
	struct fm_path path =
		fm_path_between((struct fm_terminal){near, fm_site_port(near, rail->offers[0])},
				(struct fm_terminal){far, fm_site_port(far, rail->offers[remote])});

	return fm_path_answers(&path);
}

/* If every probe fails, one rail runs all the same, so that the case can say why it fails. */
static void probe_rails(const struct choice *choice)
{
	const struct fm_place_request *request = choice->request;
	struct fm_rail_ports *first = NULL;
	bool answered = false;

	for (struct fm_rail_ports *rail = choice->chosen.items;
	     rail < choice->chosen.items + choice->chosen.count; rail++) {
		if (*rail->failure)
			continue;
		first = first ? first : rail;
		if (answers_probe(request, rail))
			answered = true;
		else
			fm_print(rail->failure, sizeof(rail->failure),
				 "a probe from %s to %s got no answer; run with --rails %s to see "
				 "why",
				 request->placements[0].site->name,
				 request->placements[fm_request_remote(request)].site->name,
				 rail->name.text);
	}
	if (first && !answered)
		first->failure[0] = '\0';
}

static int check_any_works(const struct choice *choice)
{
	const struct fm_rail_list *list = &choice->chosen;
	struct fm_error *error = &choice->request->error;

	for (size_t i = 0; i < list->count; i++)
		if (!*list->items[i].failure)
			return 0;
	fm_error_set(error, FM_UNSUPPORTED, "no rail can be used");
	for (size_t i = 0; i < list->count; i++)
		fm_error_advise(error, "%s: %s", list->items[i].name.text, list->items[i].failure);
	return -1;
}

struct fm_rail_list fm_rails_choose(struct fm_place_request *request)
{
	struct choice choice = {.request = request};

	if (fm_rail_wish_parse(request->settings->rails, &choice.wish, &request->error) ||
	    choose_any_stack(&choice) ||
	    (choice.wish.name_count == 0 && fm_request_choose_gpus(request)))
		return choice.chosen;
	if (choice.best->medium == FM_MEDIUM_MEMORY) {
		fm_notice(&request->notices, "rails-unused",
			  "--rails has no effect: %s uses no device", choice.best->provider);
		return choice.chosen;
	}
	choice.candidates = fm_rails_survey(request, choice.best, &choice.count);
	fm_rails_keep_to_gpus(request, choice.wish.count, &choice.candidates, &choice.count);
	if ((choice.wish.name_count ? take_named(&choice) : take_fabric(&choice)) ||
	    check_any_works(&choice))
		fm_rail_list_free(&choice.chosen);
	if (choice.chosen.count > 1 && !request->no_probes)
		probe_rails(&choice);
	for (size_t i = 0; i < choice.count; i++)
		free((void *)choice.candidates[i].ports.offers);
	free(choice.candidates);
	return choice.chosen;
}
