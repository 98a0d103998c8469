/* Whatever else differs between two results, and might explain a change. */
#include <stdlib.h>

#include "report/diff.h"
#include "report/text.h"

enum { MAX_DEPTH = 6 };

static const char *const of_result[] = {"command", "version", "settings", NULL};
static const char *const of_agent[] = {"host", "libfabric", "variables", NULL};
static const char *const of_row[] = {
	"provider", "endpoint",		 "device", "depth", "op", "size",
	"window",   "details.transport", NULL,
};
static const char *const of_end[] = {
	"device", "link_speed", "cpus",		"numa_node",	   "distance",	  "crowded",
	"queues", "applied",	"clock.source", "longest_rest_ns", "memory.kind", NULL,
};

struct search {
	json_t *found;
	bool in_case;
};

static void record(const struct search *search, const char *what, const json_t *old,
		   const json_t *new)
{
	char *key = fm_format("%s\n%s\n%s", what, fm_phrase_of(old).text, fm_phrase_of(new).text);
	json_t *entry = json_object_get(search->found, key);

	if (!entry) {
		entry = json_pack("{ss sO? sO? sn}", "what", what, "old", old, "new", new, "cases");
		json_object_set_new_nocheck(search->found, key, entry);
	}
	if (search->in_case)
		json_object_set_new(entry, "cases",
				    json_integer(json_integer_value(fm_at(entry, "cases")) + 1));
	free(key);
}

static bool same(const json_t *old, const json_t *new)
{
	if (json_is_number(old) && json_is_number(new))
		return json_number_value(old) == json_number_value(new);
	return old == new || json_equal(old, new);
}

static void compare(const struct search *search, const char *what, const json_t *old,
		    const json_t *new, int depth)
{
	old = fm_at(old, "");
	new = fm_at(new, "");
	if (same(old, new))
		return;
	if (depth == MAX_DEPTH || (old && !json_is_object(old)) || (new && !json_is_object(new))) {
		record(search, what, old, new);
		return;
	}
	json_t *keys = json_object();
	const char *key;
	const json_t *value;

	json_object_update(keys, (json_t *)old);
	json_object_update(keys, (json_t *)new);
	/* The flags as typed only repeat the settings in effect. */
	json_object_del(keys, "given");
	json_object_foreach(keys, key, value)
		compare(search, fm_phrase("%s.%s", what, key).text, json_object_get(old, key),
			json_object_get(new, key), depth + 1);
	json_decref(keys);
}

static void compare_fields(const struct search *search, const char *prefix,
			   const char *const *paths, const json_t *old, const json_t *new)
{
	for (; *paths; paths++)
		compare(search, fm_phrase("%s%s", prefix, *paths).text, fm_at(old, *paths),
			fm_at(new, *paths), 0);
}

static void compare_agents(const struct search *search, const char *list, const char *const *paths,
			   const json_t *old, const json_t *new)
{
	size_t count = FM_MAX(fm_count_at(old, list), fm_count_at(new, list));

	for (size_t i = 0; i < count; i++) {
		const json_t *before = json_array_get(fm_at(old, list), i);
		const json_t *after = json_array_get(fm_at(new, list), i);
		double agent = fm_number_at(before ? before : after, "agent");

		compare_fields(search,
			       fm_phrase("agent %.0f ", isnan(agent) ? (double)i : agent).text,
			       paths, before, after);
	}
}

void fm_differences_of_results(json_t *found, const json_t *old, const json_t *new)
{
	const struct search search = {found, false};

	compare_fields(&search, "", of_result, old, new);
	compare_agents(&search, "agents", of_agent, old, new);
}

void fm_differences_of_rows(json_t *found, const json_t *old, const json_t *new)
{
	const struct search search = {found, true};

	compare_fields(&search, "", of_row, old, new);
	compare_agents(&search, "ends", of_end, old, new);
}
