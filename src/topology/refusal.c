/* Why a request cannot be placed. Each check looks for one missing thing, the broadest first. */
#include <string.h>

#include "topology/stack.h"
#include "topology/words.h"

static struct fm_words op_names(unsigned ops)
{
	struct fm_words names = {""};

	for (int op = 0; op < FM_OP_COUNT; op++)
		if (fm_op_in((enum fm_op)op, ops))
			fm_words_add(&names, "%s", fm_op_names[op]);
	return names;
}

static int lacks_provider(const struct fm_trial *trial, size_t index, struct fm_error *error)
{
	const struct fm_site *site = trial->request->placements[index].site;
	const char *asked = trial->request->settings->provider;
	struct fm_words present = {""}, wanted = {""};

	if (trial->stack)
		wanted = fm_words_of_stack(trial->stack);
	else
		fm_copy(wanted.text, sizeof(wanted.text), asked);
	for (size_t i = 0; i < site->offers.count; i++) {
		if (!wanted.text[0] || fm_offer_matches(&site->offers.items[i], wanted.text))
			return 0;
		fm_words_add(&present, "%s", fm_words_of_stack(&site->offers.items[i]).text);
	}
	if (!wanted.text[0])
		return fm_fail(error, FM_UNSUPPORTED,
			       "libfabric offers nothing on %s; run `fabmark doctor` there",
			       site->name);

	const char *reason = fm_site_absence(site, wanted.text);

	if (reason)
		return fm_fail(error, FM_UNSUPPORTED, "there is no %s on %s: %s", wanted.text,
			       site->name, reason);
	return fm_fail(error, FM_UNSUPPORTED, "there is no provider %s on %s, which has %s",
		       wanted.text, site->name, fm_words_or_none(&present));
}

static int lacks_endpoint(const struct fm_trial *trial, size_t index, struct fm_error *error)
{
	const struct fm_site *site = trial->request->placements[index].site;
	const struct fm_settings *settings = trial->request->settings;
	struct fm_words present = {""};

	if (trial->stack)
		return 0;
	for (size_t i = 0; i < site->offers.count; i++) {
		const struct fm_offer *offer = &site->offers.items[i];

		if (fm_stack_is_asked_for(trial, offer))
			return 0;
		if (!settings->provider[0] || fm_offer_matches(offer, settings->provider))
			fm_words_add(&present, "%s/%s", fm_words_of_stack(offer).text,
				     fm_endpoint_names[offer->endpoint]);
	}
	return fm_fail(error, FM_UNSUPPORTED, "%s has no %s endpoint on %s, which has %s",
		       settings->provider[0] ? settings->provider : "libfabric",
		       fm_endpoint_names[settings->endpoint], site->name,
		       fm_words_or_none(&present));
}

static int lacks_operation(const struct fm_trial *trial, size_t index, struct fm_error *error)
{
	const struct fm_place_request *request = trial->request;
	const struct fm_site *site = request->placements[index].site;
	struct fm_words able = {""}, tried = {""};
	const char *fault = "";

	for (size_t i = 0; i < site->offers.count; i++) {
		const struct fm_offer *offer = &site->offers.items[i];
		bool can = (offer->ops & request->ops) == request->ops;

		if (trial->stack && fm_trial_fits(trial, offer))
			return 0;
		if ((offer->faulty_ops & request->ops) && fm_stack_is_asked_for(trial, offer))
			fault = offer->fault;
		if (can || (!trial->stack && fm_stack_is_asked_for(trial, offer)))
			fm_words_add(can ? &able : &tried, "%s/%s", fm_words_of_stack(offer).text,
				     fm_endpoint_names[offer->endpoint]);
	}
	if (trial->stack)
		fm_words_add(&tried, "%s/%s", fm_words_of_stack(trial->stack).text,
			     fm_endpoint_names[trial->stack->endpoint]);
	return fm_fail(error, FM_UNSUPPORTED,
		       "%s cannot do %s on %s%s%s; the stacks that can are: %s", tried.text,
		       op_names(request->ops).text, site->name, *fault ? ": " : "", fault,
		       fm_words_or_none(&able));
}

static int lacks_device(const struct fm_trial *trial, size_t index, struct fm_error *error)
{
	const struct fm_site *site = trial->request->placements[index].site;
	const char *wish = fm_trial_wish(trial, index);
	const struct fm_offer *faulty = NULL;
	struct fm_words present = {""};

	for (size_t i = 0; i < site->offers.count; i++) {
		const struct fm_offer *offer = &site->offers.items[i];

		if (fm_trial_admits(trial, index, offer))
			return 0;
		if (wish && (offer->faulty_ops & trial->request->ops) &&
		    fm_stack_is_asked_for(trial, offer) && fm_site_names_offer(site, offer, wish))
			faulty = offer;
		if (fm_trial_fits(trial, offer))
			fm_words_add(&present, "%s%s", fm_offer_label(offer).text,
				     offer->up ? "" : " (down)");
	}
	if (faulty)
		return fm_fail(error, FM_UNSUPPORTED, "%s cannot use %s on %s: %s",
			       fm_words_of_stack(faulty).text, wish, site->name, faulty->fault);
	return fm_fail(error, FM_UNSUPPORTED, "%s has no device %s%sthat is up on %s; it has %s",
		       fm_words_of_stack(trial->stack).text, wish ? wish : "", wish ? " " : "",
		       site->name, present.text);
}

static struct fm_words addresses(const struct fm_trial *trial, size_t index)
{
	const struct fm_site *site = trial->request->placements[index].site;
	struct fm_words list = {""};

	for (size_t i = 0; i < site->offers.count; i++) {
		const struct fm_offer *offer = &site->offers.items[i];

		if (!fm_trial_admits(trial, index, offer))
			continue;
		if (offer->address[0] && !offer->loopback)
			fm_words_add(&list, "%s %s/%d", fm_offer_label(offer).text, offer->address,
				     offer->prefix_length);
		else
			fm_words_add(&list, "%s", fm_offer_label(offer).text);
	}
	return list;
}

/* The index of the first agent that no network joins to those before it. */
static size_t find_outsider(const struct fm_trial *trial)
{
	struct fm_place_request some = *trial->request;
	struct fm_trial shorter = *trial;
	struct fm_network network;
	size_t joined = 1, apart = some.agent_count;

	shorter.request = &some;
	while (joined + 1 < apart) {
		some.agent_count = (joined + apart) / 2;
		*(fm_network_choose(&shorter, &network) ? &joined : &apart) = some.agent_count;
	}
	return apart - 1;
}

static const char *why_apart(const struct fm_trial *trial, const struct fm_site *a,
			     const struct fm_site *b)
{
	struct fm_trial unprobed = *trial;
	struct fm_network network;

	unprobed.heeds_probes = false;
	if (fm_network_choose(&unprobed, &network))
		return "a probe got no answer; name the devices with --device to see why";
	if (fm_ip_is_link_local(&a->control) || fm_ip_is_link_local(&b->control))
		return "control uses link-local addresses, which libfabric cannot exchange between "
		       "hosts; give each interface an IPv4 or a global IPv6 address";
	if (fm_sites_share_host(a, b))
		return "these devices do not reach each other; choose others with --device";
	return "there is no route between these addresses, or they are on different fabrics; "
	       "run `ip route get ADDRESS from ADDRESS` on both hosts";
}

static int lacks_path(const struct fm_trial *trial, struct fm_error *error)
{
	size_t outsider = find_outsider(trial);
	const struct fm_site *a = trial->request->placements[0].site;
	const struct fm_site *b = trial->request->placements[outsider].site;
	struct fm_words name = fm_words_of_stack(trial->stack);

	if (trial->stack->medium == FM_MEDIUM_MEMORY &&
	    strcmp(a->layout.memory, b->layout.memory) == 0)
		return fm_fail(
			error, FM_UNSUPPORTED,
			"%s would bypass the network between the namespaces of %s and %s; use "
			"--provider to measure it anyway",
			name.text, a->name, b->name);
	if (trial->stack->medium == FM_MEDIUM_MEMORY)
		return fm_fail(error, FM_UNSUPPORTED, "%s needs shared memory, and %s and %s %s",
			       name.text, a->name, b->name,
			       strcmp(a->layout.machine, b->layout.machine) != 0
				       ? "are different machines"
				       : "have different /dev/shm mounts or PID namespaces");
	return fm_fail(error, FM_UNSUPPORTED, "%s%sno network that joins %s (%s) and %s (%s): %s",
		       trial->exact ? "" : name.text, trial->exact ? "" : " has ", a->name,
		       addresses(trial, 0).text, b->name, addresses(trial, outsider).text,
		       why_apart(trial, a, b));
}

int fm_stack_refuse(const struct fm_trial *trial, struct fm_error *error)
{
	/* Without a stack, one of the first three fails for the first placement. */
	static int (*const checks[])(const struct fm_trial *, size_t, struct fm_error *) = {
		lacks_provider,
		lacks_endpoint,
		lacks_operation,
		lacks_device,
	};

	for (size_t index = 0; index < trial->request->agent_count; index++)
		for (size_t i = 0; i < FM_COUNT(checks); i++)
			if (checks[i](trial, index, error))
				return -1;
	return lacks_path(trial, error);
}
