/* Notices about what placement passed over. */
#include <string.h>
#include <sys/socket.h>

#include "fabmark/units.h"
#include "topology/stack.h"
#include "topology/words.h"

void fm_choice_explain_stack(const struct fm_trial *trial, const struct fm_network *network,
			     struct fm_notices *notices)
{
	const struct fm_offer *used = trial->stack;
	struct fm_trial best = *trial;
	struct fm_network slower;
	struct fm_error why;

	best.stack = NULL;
	best.stack = fm_stack_next(&best);
	if (fm_trial_fits(&best, used)) {
		struct fm_words name = fm_words_of_stack(used);

		if (used->layered && !strpbrk(trial->request->settings->provider, "+;"))
			fm_notice(notices, "layered",
				  "the case ran on %s, because %.*s needs that utility layer for "
				  "this "
				  "endpoint type and operation",
				  name.text, (int)strcspn(name.text, "+"), name.text);
		return;
	}
	if (best.stack->medium != FM_MEDIUM_RDMA ||
	    (used->medium != FM_MEDIUM_RDMA && trial->request->settings->device[0]))
		return;
	if (fm_network_choose(&best, &slower))
		fm_error_set(&why, FM_UNSUPPORTED,
			     "that would run on %s at %s, and this network has %s",
			     fm_offer_label(slower.path.ends[0].port->offer).text,
			     fm_show_bit_rate((double)slower.path.speed).text,
			     fm_show_bit_rate((double)network->path.speed).text);
	else
		fm_stack_refuse(&best, &why);
	if (used->medium != FM_MEDIUM_RDMA)
		fm_notice(notices, "fallback", "the case ran on %s, not on RDMA: %s",
			  fm_words_of_stack(used).text, why.text);
	else
		fm_notice(notices, "fallback", "the case ran on %s/%s, not on %s/%s: %s",
			  fm_words_of_stack(used).text, fm_endpoint_names[used->endpoint],
			  fm_words_of_stack(best.stack).text,
			  fm_endpoint_names[best.stack->endpoint], why.text);
}

static bool is_faster(const struct fm_port *port, const struct fm_path *used, size_t end)
{
	const struct fm_offer *offer = port->offer;

	return offer->up && offer->link_speed > used->speed &&
	       !fm_offers_share_port(offer, used->ends[end].port->offer);
}

/* An RDMA card counts even without a route. A mere interface may be a bridge that leads nowhere. */
static void consider(struct fm_path path, const struct fm_path *used, struct fm_path *fastest)
{
	bool rdma = path.ends[0].port->offer->medium == FM_MEDIUM_RDMA;

	if (path.reach < (rdma ? FM_REACH_DETOUR : FM_REACH_SILENT) || path.speed <= used->speed)
		return;
	if (path.speed > fastest->speed ||
	    (path.speed == fastest->speed && path.reach > fastest->reach))
		*fastest = path;
}

/* On any stack. Its speed is 0 if there is none. */
static struct fm_path find_faster(const struct fm_path *used)
{
	const struct fm_site *a = used->ends[0].site, *b = used->ends[1].site;
	struct fm_path fastest = {0};

	for (const struct fm_port *near = a->ports; near < a->ports + a->offers.count; near++) {
		if (!is_faster(near, used, 0))
			continue;
		fm_paths_prefetch(a, near, b, near->offer->medium);
		for (const struct fm_port *far = b->ports; far < b->ports + b->offers.count; far++)
			if (is_faster(far, used, 1) &&
			    far->offer->endpoint == near->offer->endpoint &&
			    strcmp(far->offer->provider, near->offer->provider) == 0)
				consider(fm_path_between((struct fm_terminal){a, near},
							 (struct fm_terminal){b, far}),
					 used, &fastest);
	}
	return fastest;
}

static bool can_use(const struct fm_trial *trial, const struct fm_terminal *end)
{
	const struct fm_offers *offers = &end->site->offers;

	for (const struct fm_offer *offer = offers->items; offer < offers->items + offers->count;
	     offer++)
		if (fm_stack_is_asked_for(trial, offer) &&
		    fm_offers_share_port(offer, end->port->offer) &&
		    (offer->ops & trial->request->ops) == trial->request->ops)
			return true;
	return false;
}

static const char *why_passed_over(const struct fm_trial *trial, const struct fm_network *network,
				   const struct fm_path *faster)
{
	const struct fm_terminal *used = network->path.ends;

	if (fm_trial_wish(trial, 0) || fm_trial_wish(trial, network->remote))
		return "--device chose the slower one";
	if (!can_use(trial, &faster->ends[0]))
		return "the requested provider, endpoint type or operation cannot use it";
	if (faster->reach == FM_REACH_DETOUR)
		return "the kernel has no route between its addresses; see `ip route get`";
	if (faster->reach == FM_REACH_SILENT)
		return "a probe got no answer on it; name it with --device to see why";
	if (used[0].port->named || used[1].port->named)
		return "the host was named by its address on the slower one; choose with --device";
	return "it does not join all agents";
}

static void note_faster(const struct fm_trial *trial, const struct fm_network *network,
			struct fm_notices *notices)
{
	const struct fm_path *used = &network->path;
	const struct fm_offer *offer = used->ends[0].port->offer;
	const struct fm_offer *const *beside = trial->request->beside;

	/* A scan lists what it left out, and in `compare` only the baseline's row says it. */
	if (used->speed == 0 || trial->request->no_probes ||
	    (beside && beside[0] && strcmp(beside[0]->provider, offer->provider) != 0 &&
	     fm_offers_share_port(offer, beside[0])))
		return;

	struct fm_path faster = find_faster(used);

	if (faster.speed > 0)
		fm_notice(notices, "faster-network",
			  "the case ran on %s at %s, although %s has %s: %s",
			  fm_offer_label(offer).text, fm_show_bit_rate((double)used->speed).text,
			  fm_offer_label(faster.ends[0].port->offer).text,
			  fm_show_bit_rate((double)faster.speed).text,
			  why_passed_over(trial, network, &faster));
}

void fm_choice_explain_address(const struct fm_trial *trial, const struct fm_network *network,
			       const struct fm_terminal *end, struct fm_notices *notices)
{
	const struct fm_offer *offer = end->port->offer;
	bool as_named = offer->address[0] ? fm_ips_equal(&end->port->address, &end->site->named)
					  : end->port->named;

	if (end->site->named.family == AF_UNSPEC || as_named || offer->medium == FM_MEDIUM_MEMORY ||
	    offer->loopback || fm_trial_wish(trial, 0) || fm_trial_wish(trial, network->remote))
		return;
	fm_notice(notices, "other-address",
		  "%s carried only control traffic, and the data went to %s%s%s; use --device "
		  "to choose another path",
		  end->site->name, offer->address, offer->address[0] ? " on " : "",
		  fm_offer_label(offer).text);
}

void fm_choice_explain(const struct fm_trial *trial, const struct fm_network *network,
		       struct fm_notices *notices)
{
	fm_choice_explain_stack(trial, network, notices);
	note_faster(trial, network, notices);
}
