#include "report/origin.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/groups.h"
#include "report/text.h"

enum { MAX_HOST_WORDS = 16, MAX_DIGITS = 9 };

static const struct fm_field origin_fields[] = {
	FM_FIELD(fm_origin, started),
	FM_VALUES(fm_origin, hosts),
	FM_FIELD(fm_origin, host_count),
	FM_FIELD(fm_origin, tags, FM_OR_EMPTY),
};
FM_SCHEMA(fm_origin, origin_fields);

/* A name around the last number of its first label: "r2n", 7 and ".site" in r2n007.site. */
struct numbered {
	int stem, digits;
	long number;
	const char *tail;
};

static struct numbered split_name(const char *name)
{
	bool is_address = !name[strspn(name, "0123456789.")];
	int end = (int)(is_address ? strlen(name) : strcspn(name, "."));

	while (end > 0 && !isdigit((unsigned char)name[end - 1]))
		end--;

	int stem = end;

	while (stem > 0 && end - stem < MAX_DIGITS && isdigit((unsigned char)name[stem - 1]))
		stem--;
	return (struct numbered){stem, end - stem, end ? strtol(name + stem, NULL, 10) : 0,
				 name + end};
}

/* Adds a word for the hosts from `first` on whose numbers count up, and returns how many. */
static size_t add_range(const struct fm_groups *hosts, size_t first, struct fm_texts *words)
{
	const char *name = hosts->items[first].key;
	struct numbered parts = split_name(name);
	size_t count = 1;

	while (parts.digits && first + count < hosts->count &&
	       strcmp(hosts->items[first + count].key,
		      fm_phrase("%.*s%0*ld%s", parts.stem, name, parts.digits,
				parts.number + (long)count, parts.tail)
			      .text) == 0)
		count++;

	struct fm_phrase range =
		fm_phrase("%.*s[%0*ld-%0*ld]%s", parts.stem, name, parts.digits, parts.number,
			  parts.digits, parts.number + (long)count - 1, parts.tail);

	fm_texts_add(words, count > 1 ? range.text : name);
	return count;
}

struct fm_origin fm_origin_of(const struct fm_result *result)
{
	struct fm_origin origin;
	struct fm_groups hosts = {0};
	size_t listed = 0;

	FM_INIT(fm_origin, &origin);
	fm_set_text(&origin.started, result->started);
	origin.tags = json_incref(result->tags);
	FM_FOR(agent, result->agents)
		fm_groups_at(&hosts, *agent->host ? agent->host : agent->name);
	origin.host_count = (int64_t)hosts.count;
	while (listed < hosts.count && origin.hosts.count < MAX_HOST_WORDS)
		if (hosts.count > MAX_HOST_WORDS)
			listed += add_range(&hosts, listed, &origin.hosts);
		else
			fm_texts_add(&origin.hosts, hosts.items[listed++].key);
	if (listed < hosts.count)
		fm_texts_add(&origin.hosts, "...");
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
		struct fm_phrase text = fm_phrase_of(value);
		const char *quote = strpbrk(text.text, " \"'\\") ? "\"" : "";
		char escaped[2 * sizeof(text.text)] = "";
		char *end = escaped;

		for (const char *at = text.text; *at; at++) {
			if (*at == '"' || *at == '\\')
				*end++ = '\\';
			*end++ = *at;
		}

		char *word = fm_format("%s=%s%s%s", key, quote, escaped, quote);

		add_word(&words, word);
		free(word);
	}
	return words;
}
