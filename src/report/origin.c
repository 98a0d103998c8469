#include "report/origin.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/hosts.h"
#include "report/groups.h"
#include "report/text.h"

enum { MAX_LISTED_HOSTS = 16, MAX_FOLDED_BYTES = 256 };

static const struct fm_field origin_fields[] = {
	FM_FIELD(fm_origin, started),
	FM_VALUES(fm_origin, hosts),
	FM_FIELD(fm_origin, host_count),
	FM_FIELD(fm_origin, tags, FM_OR_EMPTY),
};
FM_SCHEMA(fm_origin, origin_fields);

/* Returns false if even the ranges would be too long. */
static bool add_folded(const struct fm_groups *hosts, struct fm_texts *words)
{
	const char **names = (const char **)fm_alloc(hosts->count, sizeof(*names));

	for (size_t i = 0; i < hosts->count; i++)
		names[i] = hosts->items[i].key;

	char *folded = fm_hosts_fold(names, hosts->count);
	bool fits = strlen(folded) <= MAX_FOLDED_BYTES;

	if (fits)
		fm_texts_add(words, folded);
	free(folded);
	free((void *)names);
	return fits;
}

struct fm_origin fm_origin_of(const struct fm_result *result)
{
	struct fm_origin origin;
	struct fm_groups hosts = {0};

	FM_INIT(fm_origin, &origin);
	fm_set_text(&origin.started, result->started);
	origin.tags = json_incref(result->tags);
	FM_FOR(agent, result->agents)
		fm_groups_at(&hosts, *agent->host ? agent->host : agent->name);
	origin.host_count = (int64_t)hosts.count;
	if (hosts.count <= MAX_LISTED_HOSTS || !add_folded(&hosts, &origin.hosts))
		for (size_t i = 0; i < hosts.count && i <= MAX_LISTED_HOSTS; i++)
			fm_texts_add(&origin.hosts,
				     i < MAX_LISTED_HOSTS ? hosts.items[i].key : "...");
	fm_groups_free(&hosts);
	return origin;
}

static void add_word(char **words, const char *word)
{
	char *longer = fm_format("%s%s%s", *words, **words ? " " : "", word);

	free(*words);
	*words = longer;
}

char *fm_host_words(const struct fm_origin *origin)
{
	char *words = fm_format("%s", "");

	FM_FOR(host, origin->hosts)
		add_word(&words, *host);
	return words;
}

char *fm_tag_words(const json_t *tags)
{
	char *words = fm_format("%s", "");
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach((json_t *)tags, key, value) {
		/* This spells a line break with a backslash, which is then escaped. */
		char *text = fm_plain(fm_phrase_of(value).text);
		const char *quote = strpbrk(text, " \"'\\") ? "\"" : "";
		char *escaped = fm_alloc(strlen(text) + 1, 2);
		char *end = escaped;

		for (const char *at = text; *at; at++) {
			if (*at == '"' || *at == '\\')
				*end++ = '\\';
			*end++ = *at;
		}

		char *word = fm_format("%s=%s%s%s", key, quote, escaped, quote);

		add_word(&words, word);
		free(word);
		free(escaped);
		free(text);
	}
	return words;
}
