/* Tells a misspelt provider from one that is only absent. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabmark/guess.h"

#include "leader/session.h"

/* The keys of both are stacks as users type them. */
struct names {
	json_t *offered, *absent;
};

static void add_name(json_t *names, const char *provider)
{
	char name[64];

	fm_stack_name(provider, name, sizeof(name));
	json_object_set_new_nocheck(names, name, json_true());
}

static struct names gather_names(const struct fm_session *session)
{
	struct names names = {json_object(), json_object()};

	for (uint32_t agent = 0; agent < fm_session_size(session); agent++) {
		const struct fm_site *site = fm_session_site(session, agent);

		for (size_t i = 0; site && i < fm_site_offers(site)->count; i++)
			add_name(names.offered, fm_site_offers(site)->items[i].provider);
		FM_FOR(absent, fm_session_summary(session, agent)->absent)
			add_name(names.absent, absent->provider);
	}
	return names;
}

/* Whether some name has this core provider or, for a word that starts with a plus, this layer. */
static bool has_part(json_t *names, const char *word, size_t length)
{
	const char *name = NULL;
	json_t *value = NULL;

	json_object_foreach(names, name, value) {
		const char *layer = strchrnul(name, '+');
		const char *part = *word == '+' ? layer : name;
		size_t part_length = *word == '+' ? strlen(layer) : (size_t)(layer - name);

		if (part_length == length && strncasecmp(part, word, length) == 0)
			return true;
	}
	return false;
}

static bool is_known(const struct names *names, const char *stack)
{
	size_t core = strcspn(stack, "+");
	const char *layer = stack + core;

	return has_part(names->absent, stack, core) ||
	       (has_part(names->offered, stack, core) &&
		(!*layer || has_part(names->offered, layer, strlen(layer))));
}

static int check(const struct names *names, const char *provider, struct fm_error *error)
{
	char stack[64];
	char usable[400] = "";
	struct fm_guess guess = {.word = stack};
	const char *name = NULL;
	json_t *value = NULL;

	fm_stack_name(provider, stack, sizeof(stack));
	/* Where nothing is usable, the trouble is not the name. */
	if (!*stack || json_object_size(names->offered) == 0 || is_known(names, stack))
		return 0;
	json_object_foreach(names->offered, name, value) {
		size_t used = strlen(usable);

		fm_guess_offer(&guess, name);
		fm_print(usable + used, sizeof(usable) - used, "%s%s", used ? ", " : "", name);
	}
	json_object_foreach(names->absent, name, value)
		fm_guess_offer(&guess, name);
	fm_error_set(error, FM_BAD_INPUT, "unknown provider '%s': the agents have %s", provider,
		     usable);
	fm_guess_advise(&guess, "", "see `fabmark info`", error);
	return -1;
}

int fm_session_check_providers(const struct fm_session *session, const struct fm_plan *plan,
			       struct fm_error *error)
{
	struct names names = gather_names(session);
	size_t count = 0;
	struct fm_settings *named = fm_options_each(session->options, "provider", &count);
	int status = 0;

	for (size_t i = 0; status == 0 && i < count; i++)
		status = check(&names, named[i].provider, error);
	for (size_t at = 0; plan && at < plan->point_count; at++)
		for (size_t i = 0; status == 0 && i < plan->points[at].entry_count; i++)
			status =
				check(&names, plan->points[at].entries[i].settings.provider, error);
	free(named);
	json_decref(names.offered);
	json_decref(names.absent);
	return status;
}
