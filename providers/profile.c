#include "providers/profile.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "fabmark/sysfs.h"

const struct fm_profile *const fm_profiles[] = {
	&fm_profile_verbs,   &fm_profile_usnic, &fm_profile_efa, &fm_profile_cxi, &fm_profile_opx,
	&fm_profile_psm2,    &fm_profile_psm3,	&fm_profile_shm, &fm_profile_tcp, &fm_profile_net,
	&fm_profile_sockets, &fm_profile_udp,	&fm_profile_rxm, &fm_profile_rxd, NULL,
};

static const struct fm_unfit unfit[] = {
	{"ofi_hook", "hooks only observe other providers and move no data"},
	{"off_coll", "serves only collective operations"},
	{"ofi_coll", "serves only collective operations"},
	{"ofi_mrail", "bundles the devices of other providers; measure those one by one"},
	{"lnx", "links other providers; measure those one by one"},
	{"sm2", "experimental, and leaves a shared file in /dev/shm; measure shm instead"},
};

const struct fm_unfit *fm_provider_unfit(const char *name)
{
	for (size_t i = 0; i < FM_COUNT(unfit); i++)
		if (strncmp(name, unfit[i].family, strlen(unfit[i].family)) == 0)
			return &unfit[i];
	return NULL;
}

bool fm_profile_has_device(const struct fm_profile *profile, const char *root)
{
	glob_t devices;
	size_t count = fm_sysfs_find(&devices, "%s%s", root, profile->devices);
	bool found = false;

	for (size_t i = 0; i < count; i++)
		found |= !profile->foreign || !profile->foreign(devices.gl_pathv[i]);
	globfree(&devices);
	return found;
}

bool fm_provider_hidden(const char *filter, const char *name)
{
	if (!filter || !*filter)
		return false;

	bool excludes = *filter == '^';

	for (const char *at = filter + excludes; *at; at += strspn(at, ",;")) {
		size_t length = strcspn(at, ",;");

		if (length == strlen(name) && strncasecmp(at, name, length) == 0)
			return excludes;
		at += length;
	}
	return !excludes;
}

static const struct fm_profile *profile_named(const char *name, size_t length)
{
	for (const struct fm_profile *const *each = fm_profiles; *each; each++)
		if (strlen((*each)->name) == length && strncmp((*each)->name, name, length) == 0)
			return *each;
	return &fm_profile_generic;
}

struct fm_layers fm_layers_of(const char *provider)
{
	const char *layer = strrchr(provider, ';');
	const struct fm_profile *core = profile_named(provider, strcspn(provider, ";"));

	return (struct fm_layers){core, layer ? profile_named(layer + 1, strlen(layer + 1)) : core};
}

uint32_t fm_provider_colour(const char *provider)
{
	size_t core = strcspn(provider, ";+");
	uint32_t colour = profile_named(provider, core)->colour;
	uint32_t to_white = ~colour & 0xffffffU;

	/* Three eighths of the way, in each channel. */
	return provider[core] ? colour + 3 * (to_white >> 3 & 0x1f1f1fU) : colour;
}

static unsigned traits_of(const struct fm_profile *profile, const struct fm_subject *subject,
			  unsigned core)
{
	return profile->amend_traits ? profile->amend_traits(subject, profile->traits, core)
				     : profile->traits;
}

unsigned fm_stack_traits(const struct fm_subject *subject)
{
	struct fm_layers stack = fm_layers_of(subject->offer->provider);
	unsigned core = traits_of(stack.core, subject, 0);

	return subject->offer->layered ? traits_of(stack.top, subject, core) : core;
}

struct fm_memory_cost fm_stack_memory(const struct fm_subject *subject)
{
	struct fm_layers stack = fm_layers_of(subject->offer->provider);
	struct fm_memory_cost cost = {.per_thread = 1 << 20, .per_endpoint = 128 << 10};

	if (stack.core->amend_memory)
		stack.core->amend_memory(subject, &cost);
	if (subject->offer->layered && stack.top->amend_memory)
		stack.top->amend_memory(subject, &cost);
	return cost;
}

const char *fm_stack_fault(const struct fm_subject *subject, enum fm_op op)
{
	const struct fm_profile *top = fm_layers_of(subject->offer->provider).top;

	return top->fault ? top->fault(subject, op) : NULL;
}

static const char *advice_of(const struct fm_profile *profile, enum fm_stage stage)
{
	const char *const usual[FM_STAGE_COUNT] = {
		[FM_STAGE_DOMAIN] = profile->advice.domain,
		[FM_STAGE_QUEUE] = profile->advice.queue,
		[FM_STAGE_ENDPOINT] = profile->advice.endpoint,
		[FM_STAGE_REGISTER] = profile->advice.memory,
		[FM_STAGE_CONNECT] = profile->advice.connect,
		[FM_STAGE_SILENCE] = profile->advice.silence,
	};
	const char *advice = profile->advise ? profile->advise(stage) : NULL;

	return advice ? advice : usual[stage];
}

const char *fm_query_advice(const struct fm_offer *offer, enum fm_stage stage)
{
	struct fm_layers stack = fm_layers_of(offer->provider);
	const char *advice = advice_of(stack.top, stage);

	if (!advice)
		advice = advice_of(stack.core, stage);
	if (!advice)
		advice = advice_of(&fm_profile_generic, stage);
	return advice ? advice : "";
}

struct fm_ports fm_offer_ports(const struct fm_offer *offer)
{
	return fm_layers_of(offer->provider).core->ports;
}

void fm_fabric_prepare_process(void)
{
	for (const struct fm_profile *const *each = fm_profiles; *each; each++)
		if ((*each)->prepare_process)
			(*each)->prepare_process("");
}

static void remove_leftovers(const char *pattern, long pid)
{
	const char *mark = strstr(pattern, "PID");
	glob_t paths;
	size_t count = fm_sysfs_find(&paths, "%.*s%ld%s", (int)(mark - pattern), pattern, pid,
				     mark + strlen("PID"));

	for (size_t i = 0; i < count; i++)
		unlink(paths.gl_pathv[i]);
	globfree(&paths);
}

void fm_fabric_clean_up_after(long pid)
{
	for (const struct fm_profile *const *each = fm_profiles; *each; each++)
		if ((*each)->leftovers)
			remove_leftovers((*each)->leftovers, pid);
}

void fm_providers_examine(struct fm_checkup *checkup)
{
	for (const struct fm_profile *const *each = fm_profiles; *each; each++)
		if ((*each)->examine)
			(*each)->examine(checkup);
}
