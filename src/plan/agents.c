/* Lists of agents, by number, range and alias. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "experiment.h"

struct gathering {
	const struct fm_agent_scope *scope;
	struct fm_agent_list *list;
	uint64_t seen[FM_MAX_AGENTS / 64];
};

/* "3", "1-3" or "1..3". */
static bool parse_span(const char *text, unsigned long *first, unsigned long *last)
{
	char *end = NULL;

	if (!isdigit((unsigned char)*text))
		return false;
	*first = *last = strtoul(text, &end, 10);
	end += strspn(end, " ");
	if (*end == '-' || strncmp(end, "..", 2) == 0) {
		end += *end == '-' ? 1 : 2;
		end += strspn(end, " ");
		if (!isdigit((unsigned char)*end))
			return false;
		*last = strtoul(end, &end, 10);
	}
	return *end == '\0';
}

static int add_span(struct gathering *gathering, unsigned long first, unsigned long last,
		    struct fm_error *error)
{
	uint32_t count = gathering->scope->agent_count;

	if (first > last)
		return fm_fail(error, FM_BAD_INPUT, "%lu-%lu runs backwards; write %lu-%lu", first,
			       last, last, first);
	if (last >= count)
		return fm_fail(error, FM_BAD_INPUT,
			       "there is no agent %lu: the %u agents are numbered 0 to %u; name "
			       "one of those, or use more agents",
			       last, count, count - 1);
	for (uint32_t agent = (uint32_t)first; agent <= last; agent++) {
		uint64_t bit = UINT64_C(1) << agent % 64;

		if (gathering->seen[agent / 64] & bit)
			return fm_fail(error, FM_BAD_INPUT, "agent %u is listed twice; keep one",
				       agent);
		gathering->seen[agent / 64] |= bit;
		fm_agent_list_add(gathering->list, agent);
	}
	return 0;
}

static int add_word(struct gathering *gathering, const char *word, struct fm_error *error)
{
	const struct fm_agent_scope *scope = gathering->scope;
	json_t *number = json_object_get(scope->aliases, word);
	unsigned long first = (unsigned long)json_integer_value(number);
	unsigned long last = first;

	if (strcasecmp(word, "all") == 0)
		return add_span(gathering, 0, scope->agent_count - 1, error);
	if (number || parse_span(word, &first, &last))
		return add_span(gathering, first, last, error);

	struct fm_guess guess = {.word = word};
	const char *alias = NULL;

	json_object_foreach((json_t *)scope->aliases, alias, number)
		fm_guess_offer(&guess, alias);
	fm_error_set(error, FM_BAD_INPUT, "'%.64s' is not an agent", word);
	fm_guess_advise(&guess, "",
			"give all, a number, a range such as 1-3, or an alias listed under agents",
			error);
	return -1;
}

static int add_words(struct gathering *gathering, const json_t *value, struct fm_error *error)
{
	if (!json_is_string(value))
		return fm_fail(error, FM_BAD_INPUT, "give all, or a list such as [0, 2-3]");
	for (const char *at = json_string_value(value);; at++) {
		size_t length = strcspn(at, ",");
		char *word = fm_trimmed(at, length);
		int status = add_word(gathering, word, error);

		free(word);
		at += length;
		if (status || !*at)
			return status;
	}
}

static int gather(const struct fm_agent_scope *scope, const char *key, const json_t *value,
		  struct fm_agent_list *list, struct fm_error *error)
{
	struct gathering gathering = {scope, list, {0}};
	const char *text = json_string_value(value);
	bool counts = fm_same_key(key, "participants") || fm_same_key(key, "members");

	if (counts && text && *text && text[strspn(text, "0123456789")] == '\0') {
		unsigned long count = strtoul(text, NULL, 10);

		if (count < 2)
			return fm_fail(error, FM_BAD_INPUT,
				       "a single number here is a count of agents, and must be at "
				       "least 2");
		return add_span(&gathering, 0, count - 1, error);
	}
	if (json_array_size(value) == 0)
		return add_words(&gathering, value, error);
	for (size_t i = 0; i < json_array_size(value); i++)
		if (add_words(&gathering, json_array_get(value, i), error))
			return -1;
	return 0;
}

int fm_agents_read(const struct fm_agent_scope *scope, const char *key, const json_t *value,
		   struct fm_agent_list *list, struct fm_error *error)
{
	*list = (struct fm_agent_list){0};
	if (!value || gather(scope, key, value, list, error) == 0)
		return 0;
	fm_error_locate(error, "%s", key);
	fm_document_locate(scope->document, value, error);
	return -1;
}

static uint32_t count_to_cover(const char *key, const json_t *value)
{
	static const char *const keys[] = {
		"participants", "members", "sources", "sinks", "from", "to", "initiators", NULL,
	};
	const struct fm_agent_scope anyone = {.agent_count = FM_MAX_AGENTS};
	struct fm_agent_list list = {0};
	struct fm_error told_later;
	uint32_t count = 0;

	if (fm_key_among(keys, key))
		gather(&anyone, key, value, &list, &told_later);
	/* "all" does not imply a number of agents. */
	for (size_t i = 0; i < list.count && list.count < FM_MAX_AGENTS; i++)
		count = FM_MAX(count, list.agents[i] + 1);
	free(list.agents);
	return count;
}

uint32_t fm_agents_named(const struct fm_document *document)
{
	json_t *queue = json_pack("[O]", document->root);
	uint32_t count = 0;

	for (size_t i = 0; i < json_array_size(queue); i++) {
		const char *key = NULL;
		json_t *value = NULL;

		json_array_extend(queue, json_array_get(queue, i));
		json_object_foreach(json_array_get(queue, i), key, value) {
			uint32_t needed = count_to_cover(key, value);

			count = FM_MAX(count, needed);
			json_array_append(queue, value);
		}
	}
	json_decref(queue);
	return count;
}

int fm_aliases_read(const struct fm_document *document, const json_t *names, json_t *aliases,
		    struct fm_error *error)
{
	if (json_array_size(names) < 2 || json_array_size(names) > FM_MAX_AGENTS)
		return fm_fail_at(document, names, error, "agents needs from 2 to %d aliases",
				  FM_MAX_AGENTS);
	for (size_t i = 0; i < json_array_size(names); i++) {
		const json_t *value = json_array_get(names, i);
		const char *name = json_string_value(value);
		unsigned long number = 0;

		if (!name || !*name || strlen(name) > FM_MAX_NAME || strchr(name, ',') ||
		    strcasecmp(name, "all") == 0 || parse_span(name, &number, &number))
			return fm_fail_at(
				document, value, error,
				"an alias is a word such as client; to try several numbers "
				"of agents, list them under sweep");
		if (json_object_get(aliases, name))
			return fm_fail_at(document, value, error,
					  "two agents are called '%.64s'; rename one", name);
		json_object_set_new(aliases, name, json_integer((json_int_t)i));
	}
	return 0;
}
